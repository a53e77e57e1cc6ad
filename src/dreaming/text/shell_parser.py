"""Parsing a shell command line into the simple commands that it runs.

Hooks use this, so it imports next to nothing until there is a line to parse.
"""

from functools import cache, lru_cache

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_SHELLS = ("sh", "bash", "zsh", "dash")
_MAX_NESTING = 3  # Of scripts that are given to a shell, as in `bash -c "make"`.
_WRITING_OPERATORS = (">", ">>", "&>", "&>>", ">|")
_ESCAPED_IN_QUOTES = '"\\$`'


class SimpleCommand:
    """One program with its arguments, as in `git commit -m "Fix"`."""

    def __init__(self, words: list[str], source: str) -> None:
        self.words = words  # Without their quotes, and without the variables that are set before the program.
        self.source = source  # As it was typed, with those variables and any here-document.
        self.written_files: list[str] = []  # That its output is redirected to.
        self.document: str | None = None  # The text of its here-document.


@lru_cache(maxsize=65536)
def parse(line: str, nesting: int = 0) -> list[SimpleCommand]:
    """Return the simple commands of a line, in the order in which they would run.

    A message, a comment or a here-document is text, and runs nothing. A line with a syntax error gives the commands
    that can still be made out.
    """
    tree = _parser().parse(line.encode(errors="replace"))
    commands = []
    for node in _command_nodes(tree.root_node):
        command = _simple_command(node)
        commands.append(command)
        script = _script_given_to_a_shell(command)
        if script and nesting < _MAX_NESTING:
            commands += parse(script, nesting + 1)
    return commands


@lru_cache(maxsize=65536)
def without_texts(line: str) -> str:
    """Return a command line with "…" for each message and each here-document that it carries."""
    data = bytearray(line.encode(errors="replace"))
    waiting = [_parser().parse(bytes(data)).root_node]
    while waiting:  # From the end of the line to its start, so that the offsets hold.
        node = waiting.pop()
        is_a_message = node.type in ("string", "raw_string") and len(_text(node).split()) > 1
        if is_a_message or node.type in ("heredoc_body", "comment"):
            data[node.start_byte : node.end_byte] = "…".encode()
        else:
            waiting += node.named_children
    return data.decode(errors="replace").replace("\\\n", " ")


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))


def _command_nodes(root: "Node") -> "list[Node]":
    """Return the nodes of all commands. A substitution, such as `$(date)`, comes before the command that it is in."""
    commands = []
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type == "command":
            commands.append(node)
        if node.type != "function_definition" and node.named_child_count:
            waiting += node.named_children
    commands.reverse()
    return commands


def _simple_command(node: "Node") -> SimpleCommand:
    word_nodes = node.children_by_field_name("name") + node.children_by_field_name("argument")
    redirects = node.children_by_field_name("redirect")
    source_end = node.end_byte
    statement = _statement_that_redirects(node)
    if statement:
        redirects += statement.children_by_field_name("redirect")
        source_end = statement.end_byte
    whole = statement or node
    source = (whole.text or b"")[node.start_byte - whole.start_byte : source_end - whole.start_byte]

    command = SimpleCommand([_word(word_node) for word_node in word_nodes], source.decode(errors="replace"))
    for redirect in redirects:
        _add_redirect(command, redirect)
    return command


def _statement_that_redirects(command: "Node") -> "Node | None":
    """Return the statement that holds a command's redirects. In `a && b > file`, the grammar gives them to the list."""
    node = command
    while node.parent and node.parent.type in ("list", "pipeline") and node.next_named_sibling is None:
        node = node.parent
    if node.parent and node.parent.type == "redirected_statement":
        return node.parent
    return None


def _add_redirect(command: SimpleCommand, redirect: "Node") -> None:
    destinations = [_word(node) for node in redirect.children_by_field_name("destination")]
    if destinations and any(child.type in _WRITING_OPERATORS for child in redirect.children):
        command.written_files.append(destinations[0])
    command.words += destinations[1:]  # The grammar takes the "-f" of `git push 2>/dev/null -f` for a file.
    command.words += [_word(node) for node in redirect.children_by_field_name("argument")]
    for child in redirect.named_children:
        if child.type == "heredoc_body":
            command.document = _text(child)
        elif child.type == "file_redirect":  # As in `cat <<EOF > file`.
            _add_redirect(command, child)


def _word(node: "Node") -> str:
    """Return a word as the program would get it. Variables and substitutions stay as they were typed."""
    kind = node.type
    if kind in ("command_name", "concatenation"):
        return "".join(map(_word, node.children))
    text = _text(node)
    if kind == "raw_string":
        return text[1:-1]
    if kind == "string":
        text = text[1:-1]
        if "\\" in text:
            for character in _ESCAPED_IN_QUOTES:
                text = text.replace(f"\\{character}", character)
        return text
    if kind == "word":
        return text.replace("\\", "")
    return text


def _text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


def _script_given_to_a_shell(command: SimpleCommand) -> str:
    """Return the script in `eval SCRIPT`, `bash -c SCRIPT` or `sudo sh <<EOF`, or "" if the command is no such."""
    words = command.words
    if words[:1] == ["eval"]:
        return " ".join(words[1:])
    for position, word in enumerate(words[:2]):
        if word.rpartition("/")[2] not in _SHELLS:
            continue
        arguments = words[position + 1 :]
        for option, script in zip(arguments, arguments[1:], strict=False):  # noqa: RUF007 - spares hooks an import
            if option.startswith("-") and option.endswith("c"):
                return script
        if not arguments:
            return command.document or ""
    return ""
