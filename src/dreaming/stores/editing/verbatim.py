"""The parts of Markdown that an agent takes letter for letter, and that a model may therefore not make up."""

from dreaming.stores.editing import markdown
from dreaming.stores.editing.lines import split
from dreaming.text.patterns import lazy_pattern

CODE_SPAN = lazy_pattern(r"`([^`\n]+)`")
_ADDRESS = lazy_pattern(r"https?://[^\s`<>()]*[\w/]")


def code_spans(text: str) -> list[str]:
    """Return what a text has in backticks, each once."""
    return list(dict.fromkeys(CODE_SPAN.findall(text)))


def addresses(text: str) -> list[str]:
    """Return the web addresses in a text."""
    return _ADDRESS.findall(text)


def names_in(text: str) -> list[str]:
    """Return a text's code spans, its web addresses, and the lines of its code blocks without their comments."""
    lines = split(text)
    code = [lines[index].partition("#")[0].strip() for index in sorted(markdown.parse(text).code)]
    commands = [line for line in code if not line.startswith(("```", "~~~"))]
    return [*code_spans(text), *addresses(text), *commands]
