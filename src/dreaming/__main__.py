"""The entry point of the `dreaming` command, and of `python -m dreaming`."""

import sys


def main() -> None:
    """Run the command in `sys.argv`.

    A hook runs before every tool call, so it does not wait for the rest of the command line to load. Nor does the help.
    """
    arguments = sys.argv[1:]
    if arguments and arguments[0] == "hook" and "--help" not in arguments:
        import dreaming.hosts.hook

        dreaming.hosts.hook.main(arguments[1:])
    elif arguments in (["--help"], ["-h"]):
        import dreaming.cli.overview

        sys.stdout.write(dreaming.cli.overview.help_text() + "\n")
    else:
        import dreaming.cli.main

        dreaming.cli.main.main()


if __name__ == "__main__":
    main()
