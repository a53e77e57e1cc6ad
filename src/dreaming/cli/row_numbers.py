"""How --store acts on the commands that take the ids of changes.

--store never says where a change is written: its run does, or `apply --to`. But in place of an id, these
commands take the number of a row that `review --save` wrote, and --store says in which vault.
"""

from dreaming.cli.common_options import Arguments, OptionUse


def _has_vault_and_row_number(arguments: Arguments) -> bool:
    from dreaming.pipeline.proposal_file import is_row_number
    from dreaming.stores.registry import VAULT

    if not any(store.partition(":")[0] == VAULT.name for store in arguments["stores"]):
        return False
    # `undo` takes one optional target, and the others any number of ids.
    ids = arguments.get("ids") or [arguments.get("target") or ""]
    return any(is_row_number(name) for name in ids)


STORE_OF_ROW_NUMBERS = OptionUse(
    "--store",
    help='Where "dreaming review --save" wrote its rows.',
    acts_if=_has_vault_and_row_number,
    condition="it is a vault and you give a row number",
)
