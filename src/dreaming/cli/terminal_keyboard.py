"""Single keys, and a line that can be edited, in a terminal."""

import shutil
from collections.abc import Sequence

import click
from prompt_toolkit import PromptSession
from prompt_toolkit.application import Application
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.layout import FormattedTextControl, Layout, Window
from prompt_toolkit.output import Output, create_output

from dreaming.cli.keyboard import Answer

# Escape also starts the codes of other keys. If no more comes within so many seconds, it was Escape itself.
_ESCAPE_SECONDS = 0.1


class TerminalKeyboard:
    """Takes each answer from one key, with no Enter."""

    is_terminal = True

    def __init__(self) -> None:
        self._output: Output = create_output()
        # Asking where the cursor is only serves menus, and not every terminal answers.
        self._output.enable_cpr = False  # type: ignore[attr-defined]

    def choose(self, answers: Sequence[Answer], default: str) -> str:
        """Wait for the key of an answer. Any other key does nothing, and nor does pasted text."""
        bindings = KeyBindings()
        for answer in answers:
            _bind(bindings, answer)

        @bindings.add("escape", Keys.Any)  # Alt and a letter is not that letter.
        @bindings.add(Keys.BracketedPaste)
        def ignore(event: KeyPressEvent) -> None:
            pass

        @bindings.add("c-c")
        @bindings.add("c-d")
        def stop(event: KeyPressEvent) -> None:
            event.app.exit(exception=click.Abort())

        question = Window(FormattedTextControl(_question(answers), show_cursor=False), wrap_lines=True)
        application: Application[str] = Application(
            Layout(question), key_bindings=bindings, output=self._output, erase_when_done=True
        )
        application.ttimeoutlen = _ESCAPE_SECONDS
        application.timeoutlen = _ESCAPE_SECONDS
        try:
            return application.run()
        except EOFError as error:
            raise click.Abort from error

    def ask(self, question: str) -> str:
        """Return a line that a person has typed."""
        click.echo(f"{question}:")
        return self._edit("")

    def reword(self, text: str) -> str:
        """Return the text as a person has edited it, or "" if they pressed Escape."""
        click.echo(click.style("Enter accepts this wording. Alt-Enter starts a new line. Esc goes back.", dim=True))
        return self._edit(text)

    def _edit(self, text: str) -> str:
        bindings = KeyBindings()

        @bindings.add("enter")
        def finish(event: KeyPressEvent) -> None:
            event.current_buffer.validate_and_handle()

        @bindings.add("escape", "enter")
        def break_the_line(event: KeyPressEvent) -> None:
            event.current_buffer.insert_text("\n")

        @bindings.add("escape")
        def go_back(event: KeyPressEvent) -> None:
            event.app.exit(result="")

        session: PromptSession[str] = PromptSession(
            "> ", multiline=True, prompt_continuation="  ", key_bindings=bindings, output=self._output
        )
        session.app.ttimeoutlen = _ESCAPE_SECONDS
        session.app.timeoutlen = _ESCAPE_SECONDS
        try:
            return session.prompt(default=text).strip()
        except (KeyboardInterrupt, EOFError) as error:
            raise click.Abort from error


def _bind(bindings: KeyBindings, answer: Answer) -> None:
    @bindings.add(answer.key)
    def give(event: KeyPressEvent) -> None:
        event.app.exit(result=answer.name)


def _question(answers: Sequence[Answer]) -> str:
    """Return the labels, in lines that break only between two of them."""
    columns = shutil.get_terminal_size().columns
    lines = [""]
    for answer in answers:
        if answer.label and len(lines[-1]) + len(answer.label) >= columns:
            lines.append("")
        if answer.label:
            lines[-1] += f"{answer.label}  "
    return "\n".join(line.rstrip() for line in lines)
