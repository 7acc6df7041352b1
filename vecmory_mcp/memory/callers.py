"""Who is waiting for an answer, and so how much work may be done first."""

from dataclasses import dataclass

from vecmory_mcp.store.database import PATIENCE


@dataclass(frozen=True)
class Caller:
    patience: float
    """Seconds to wait for another writer."""
    fills_in: int
    """Missing vectors to compute before a search."""
    downloads: bool
    tends_caches: bool


HOOK = Caller(patience=0.6, fills_in=16, downloads=False, tends_caches=False)
SERVER_READS = Caller(patience=HOOK.patience, fills_in=16, downloads=False, tends_caches=True)
SERVER = Caller(patience=5, fills_in=16, downloads=False, tends_caches=True)
COMMAND = Caller(patience=PATIENCE, fills_in=500, downloads=True, tends_caches=True)
