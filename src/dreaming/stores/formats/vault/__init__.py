"""The `vault` format: Claude Code's auto-memory, with the state that devground keeps in it."""

from pathlib import Path

from dreaming.agents.claude import CLAUDE
from dreaming.stores.store import Format, Store


def _open(path: Path) -> Store:
    # Imported late, so that only a project that has such a store waits for it.
    from dreaming.stores.formats.vault.adapter import Vault

    return Vault(path)


FORMAT = Format(
    name="vault",
    open=_open,
    usual_place=lambda location: location.vault,
    label="the vault's notes",
    agents=(CLAUDE,),
)
