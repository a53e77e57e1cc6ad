"""What a run proposed, and what it passed over."""


def pending_texts(result):
    """Return the text of each change that awaits a decision, best first."""
    return [change.text for change in result.changes if change.status == "pending"]


def skip_reasons(result):
    """Return, as one text, why each lesson was refused, reworded or left to wait."""
    return " ".join(skipped.reason for skipped in result.set_aside)
