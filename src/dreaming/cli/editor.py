"""Editing a long text in the user's own editor."""

import os

import click

from dreaming.errors import DreamingError


def editor_command() -> str:
    """Return the editor that the user has chosen, or "" if they have chosen none."""
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""


def edit_in_editor(text: str) -> str:
    """Return the text as it was when the editor closed."""
    try:
        edited = click.edit(f"{text}\n", editor=editor_command(), extension=".md", require_save=False)
    except click.ClickException as error:
        raise DreamingError(
            f'Your editor, "{editor_command()}", failed or did not start. The wording is as it was. '
            "Check $VISUAL and $EDITOR."
        ) from error
    except UnicodeDecodeError as error:
        raise DreamingError("Your editor did not save the text as UTF-8. The wording is as it was.") from error
    return (edited or "").strip()
