"""Goes through the open changes in a terminal, and asks what to do with each."""

import shutil

import click
from msgspec.structs import replace

import dreaming
from dreaming.api.decide import as_sent
from dreaming.cli.applied import offer_pull_request
from dreaming.cli.console import Console, print_error, print_lines, print_warning
from dreaming.cli.editor import edit_in_editor, editor_command
from dreaming.cli.empty_results import nothing_waiting
from dreaming.cli.keyboard import Answer, Keyboard, open_keyboard
from dreaming.errors import DreamingError
from dreaming.records.changes import Change
from dreaming.reports import changes
from dreaming.reports.conversations import conversation_lines
from dreaming.reports.destinations import choice_lines, chosen_lines
from dreaming.reports.history import outcome_lines
from dreaming.text.display import count, escape_controls

_MAX_QUOTES = 3
_LONGEST_EDIT_LINE = 400  # Characters. A longer text goes to the user's editor.
_FEWEST_DIFF_LINES = 8
_LINES_FOR_THE_REST = 12  # Of the screen: what came of the last change, where this one goes, and the keys.

_HELP = """\
  a  Write it now.
  e  Edit its wording, and write it. A long text opens in $EDITOR, as any text does with E.
  r  Reject it. It is not proposed again.
  w  Choose where it goes: just you, your team, or all your projects.
  c  Show the conversation around a quote. Press it again for the next quote.
  m  Show all of the change, with every quote and the whole diff.
  d  Have the next run with a model look further into it.
  s  Skip it, as → does. ← goes back to one that you skipped.
  u  Take back your last accept or reject.
  q  Quit. What you have decided stays decided."""


def review_one_by_one(console: Console) -> None:
    """Show each open change and carry out the answer, until the last one or until the user quits.

    A change that cannot be written does not stop the review, but makes it fail at its end.
    """
    change_ids = [change.id for change in dreaming.pending(console.options)]
    if not change_ids:
        console.advise(nothing_waiting(console))
        return

    review = _Review(console, open_keyboard(), change_ids)
    review.go_through()
    accepted = [change_id for change_id, answer in review.decided.items() if answer == "accept"]
    console.advise(_summary(console, len(accepted), len(review.decided) - len(accepted), total=len(change_ids)))
    offer_pull_request(console, accepted)
    if review.failed:
        raise DreamingError(f"{count(len(review.failed), 'change')} could not be written: see above.")


class _Review:
    """The way through the changes: forwards, back to one that was skipped, or back by an undo."""

    def __init__(self, console: Console, keyboard: Keyboard, change_ids: list[str]) -> None:
        self._console = console
        self._keyboard = keyboard
        self._ids = change_ids
        self.decided: dict[str, str] = {}  # By id, "accept" or "reject", in the order of the decisions.
        self.failed: set[str] = set()

    def go_through(self) -> None:
        """Ask about each change that is still open when its turn comes."""
        position = 0
        while position < len(self._ids):
            # They are loaded afresh, because each accepted change alters the diffs of the others.
            open_by_id = {change.id: change for change in dreaming.pending(self._console.options)}
            change = open_by_id.get(self._ids[position])
            if change is None:
                position += 1
                continue
            earlier = [place for place in range(position) if self._ids[place] in open_by_id]
            outcome = self._ask(change, position, can_go_back=bool(earlier))
            if outcome == "quit":
                return
            if outcome == "back":
                position = earlier[-1]
            elif outcome == "undo":
                position = self._undo(position)
            else:
                position += 1

    def _ask(self, change: Change, position: int, *, can_go_back: bool) -> str:
        """Return what came of showing one change, and note any decision."""
        ways_back = []
        if self._keyboard.is_terminal and can_go_back:
            ways_back += [Answer("left", "back"), Answer("b", "back", "[b]ack")]
        if self._keyboard.is_terminal and self.decided:
            ways_back.append(Answer("u", "undo", "[u]ndo"))
        try:
            card = _Card(self._console, self._keyboard, change, f"{position + 1} of {len(self._ids)}")
            outcome = card.decide(ways_back)
        except click.Abort:  # Ctrl-C, or the end of a pipe.
            return "quit"
        except DreamingError as error:
            print_error(str(error))
            self.failed.add(change.id)
            return "failed"
        if outcome in ("accept", "reject"):
            self.decided[change.id] = outcome
            self.failed.discard(change.id)
        return outcome

    def _undo(self, position: int) -> int:
        """Make the change that was decided last open again, and return the position to go on from."""
        change_id = list(self.decided)[-1]
        try:
            if self.decided[change_id] == "accept":
                entry = dreaming.undo([change_id], self._console.options)
                self._console.show_entry(entry)
            dreaming.reopen([change_id], self._console.options)
        except DreamingError as error:
            print_error(str(error))
            return position
        del self.decided[change_id]
        return self._ids.index(change_id)


class _Card:
    """One change, from when it is shown until it is decided or left."""

    def __init__(self, console: Console, keyboard: Keyboard, change: Change, number: str) -> None:
        self._console = console
        self._options = console.options
        self._keyboard = keyboard
        self._change = change
        self._number = number
        self._destinations = dreaming.destinations(change.id, console.options)
        self._to: str | None = None  # None is the planned place.
        self._quotes = [item for item in change.evidence if item.session]
        self._quotes_opened = 0

    def decide(self, ways_back: list[Answer]) -> str:
        """Show the change, ask until an answer ends its turn, carry that out, and return it."""
        looks = {
            "conversation": self._show_conversation,
            "where": self._choose_place,
            "more": self._show_all,
            "editor": self._edit_at_length,
            "help": _show_help,
        }
        self._show()
        while True:
            answer = self._keyboard.choose(self._answers(ways_back), default="skip")
            if answer == "edit" and self._needs_an_editor():
                answer = "editor"
            if answer in looks:
                try:
                    looks[answer]()
                except DreamingError as error:  # Nothing was decided, so the question stands.
                    print_error(str(error))
            elif answer != "edit":
                self._carry_out(answer)
                return answer
            elif self._edit_in_place():
                self._carry_out("accept")
                return "accept"

    def _answers(self, ways_back: list[Answer]) -> list[Answer]:
        answers = [Answer("a", "accept", "[a]ccept")]
        if self._change.has_wording:
            answers.append(Answer("e", "edit", "[e]dit"))
        answers.append(Answer("r", "reject", "[r]eject"))
        if self._destinations:
            answers.append(Answer("w", "where", "[w]here"))
        if self._quotes:
            answers.append(Answer("c", "conversation", "[c]onversation"))
        answers += [Answer("d", "deepen", "[d]eepen"), Answer("s", "skip", "[s]kip"), *ways_back]
        answers.append(Answer("q", "quit", "[q]uit"))
        if self._keyboard.is_terminal:
            answers += [Answer("right", "skip"), Answer("m", "more"), Answer("?", "help", "[?]")]
        if self._keyboard.is_terminal and self._change.has_wording:
            answers.append(Answer("E", "editor"))
        return answers

    def _carry_out(self, answer: str) -> None:
        ids = [self._change.id]
        if answer == "accept":
            entry = dreaming.apply(ids, self._options, to=self._to)
        elif answer == "reject":
            entry = dreaming.reject(ids, self._options)
        elif answer == "deepen":
            note = self._keyboard.ask("What should a model look for (nothing for no note)")
            entry = dreaming.deepen(ids, self._options, note=note)
        else:
            return
        print_lines(outcome_lines(entry))
        for warning in entry.warnings:
            print_warning(warning)

    # Showing

    def _show(self) -> None:
        change = self._as_it_would_be_written()
        if self._keyboard.is_terminal:
            lines = _fitted_to_the_screen(change)
        else:
            lines = list(changes.details(change, max_quotes=_MAX_QUOTES))
        print_lines(["", click.style(self._number, fg="cyan", bold=True), *lines, ""])
        for destination in self._destinations:
            if destination.to == self._to or (self._to is None and destination.is_planned):
                print_lines([*chosen_lines(destination, self._destinations), ""])
                break

    def _show_all(self) -> None:
        lines = "\n".join(changes.details(self._as_it_would_be_written())).split("\n")
        if len(lines) < shutil.get_terminal_size().lines:
            print_lines([*lines, ""])
        else:
            click.echo_via_pager("\n".join(lines))

    def _as_it_would_be_written(self) -> Change:
        if self._to is None:
            return self._change
        return as_sent(self._change.id, self._to, self._options)

    def _show_conversation(self) -> None:
        position = self._quotes_opened % len(self._quotes)
        self._quotes_opened += 1
        quote = self._quotes[position]
        conversation = dreaming.conversation(
            quote.session, quote.message, self._options, at=quote.at, quote=quote.quote, around=2
        )
        heading = click.style(f"Quote {position + 1} of {len(self._quotes)}", fg="cyan", bold=True)
        print_lines(["", heading, *conversation_lines(conversation), ""])
        for warning in conversation.warnings:
            print_warning(warning)
        print_lines([*changes.reminder(self._change, self._number), ""])

    # Changing it

    def _choose_place(self) -> None:
        answers = []
        for number, destination in enumerate(self._destinations, start=1):
            print_lines(choice_lines(str(number), destination))
            if not destination.problem:
                answers.append(Answer(str(number), destination.to, f"[{number}] {destination.label}"))
        if self._keyboard.is_terminal:
            answers += [Answer("escape", "", "[Esc] back"), Answer("q", "")]
        print_lines([""])
        to = self._keyboard.choose(answers, default="")
        if to:
            as_sent(self._change.id, to, self._options)  # This raises an error if it cannot be written there.
            self._to = to
            self._show()

    def _needs_an_editor(self) -> bool:
        text = self._change.text
        is_long = "\n" in text or len(text) > _LONGEST_EDIT_LINE
        return is_long and self._keyboard.is_terminal and bool(editor_command())

    def _edit_in_place(self) -> bool:
        """Ask for a wording and keep it. Return False if the person went back."""
        wording = self._keyboard.reword(self._change.text)
        if wording and wording != self._change.text:
            self._change = dreaming.edit(self._change.id, wording, self._options)
        return bool(wording)

    def _edit_at_length(self) -> None:
        """Open the user's editor, and show the result. Closing an editor is no consent, so nothing is written yet."""
        if not editor_command():
            raise DreamingError("No editor is set. Set $EDITOR, or press e to edit the text here.")
        wording = edit_in_editor(self._change.text)
        if not wording or wording == self._change.text.strip():
            print_lines(["The wording is as it was.", ""])
            return
        try:
            self._change = dreaming.edit(self._change.id, wording, self._options)
        except DreamingError:
            print_lines(["Your wording, so that it is not lost:", "", escape_controls(wording), ""])
            raise
        self._show()


def _show_help() -> None:
    print_lines([_HELP, ""])


def _fitted_to_the_screen(change: Change) -> list[str]:
    """Return a change's lines with its diff cut short, if that would push its heading off the screen."""
    if change.skill:  # Its text is only in the diff, which is never cut, and its quotes all say the same.
        return list(changes.details(change, max_quotes=1))
    if change.cut:  # Its one quote is the start of what the diff shows.
        change = replace(change, evidence=())
    lines = list(changes.details(change, max_quotes=_MAX_QUOTES))
    screen = shutil.get_terminal_size()
    height = 0
    for line in click.unstyle("\n".join(lines)).split("\n"):
        height += 1 + len(line) // screen.columns  # The terminal wraps a diff's long lines.
    too_many = height + _LINES_FOR_THE_REST - screen.lines
    diff_length = len(change.diff.splitlines())
    kept = max(_FEWEST_DIFF_LINES, diff_length - too_many - 1)
    if too_many <= 0 or kept >= diff_length - 1:
        return lines
    shortened = changes.details(change, max_quotes=_MAX_QUOTES, max_diff_lines=kept)
    return [*shortened, click.style("  Press m for the whole diff.", dim=True)]


def _summary(console: Console, accepted: int, rejected: int, *, total: int) -> str:
    still_open = total - accepted - rejected
    summary = f"\nAccepted {accepted}, rejected {rejected}, {still_open} still open."
    if accepted:
        summary += f' {console.command("log")} lists them, and "dreaming undo ID" takes one back.'
    return summary
