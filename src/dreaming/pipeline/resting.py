"""Which stores a run leaves alone, by the rules of their own systems."""

from dreaming.records.contents import StoreContents
from dreaming.records.times import days_between
from dreaming.settings import Options


def is_switched_off(contents: StoreContents, options: Options) -> bool:
    """Return whether the store's own setting switches dreams off, and no option overrides it."""
    return contents.store_settings.mode == "off" and not options.mode and not options.force


def skip_reason(contents: StoreContents, options: Options, now: str) -> str | None:
    """Return why a run should not tidy this store now, or None if it should."""
    settings = contents.store_settings
    if is_switched_off(contents, options):
        return f"{settings.settings} switches dreams off"
    if options.force:
        return None
    notes = [memory for memory in contents.memories if memory.kind == "note"]
    if len(notes) < settings.fewest:
        return f"it has fewer than {settings.fewest} entries"
    if contents.dreamed and 0 <= days_between(contents.dreamed, now) < settings.rest_days:
        return f"its last dream, on {contents.dreamed[:10]}, was under {settings.rest_days} days ago"
    return None
