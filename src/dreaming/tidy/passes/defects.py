"""The pass that reports what each store found wrong with its own files as it read them, mostly as `bad-format`."""

from collections.abc import Iterator

from dreaming.records.findings import Diagnosis
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose_file, new_finding


def defects(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each defect. It has the store's repair only if all of the store could be read."""
    if not any(store.contents.texts or store.contents.defects for store in context.stores):
        raise NothingToDoError("There is no memory.")
    for store, contents in context.contents():
        for defect in contents.defects:
            id_parts = [defect.message]
            if defect.repair:
                id_parts.append(defect.repair.name)
            finding = new_finding(
                context, defect.kind, defect.message, store=store, path=defect.path, line=defect.line, id_parts=id_parts
            )
            if defect.repair and not contents.unread:
                yield diagnose_file(context, finding, defect.repair, quote=defect.message)
            else:
                yield Diagnosis(finding)
