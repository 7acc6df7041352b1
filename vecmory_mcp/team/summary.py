"""How a project stands with its team, as `team status`, `doctor` and the review page tell it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from vecmory_mcp import render
from vecmory_mcp.errors import VecmoryError, describe
from vecmory_mcp.store.state import PROJECT, Told
from vecmory_mcp.team import membership, sync
from vecmory_mcp.workspace import Workspace


@dataclass(frozen=True)
class Summary(sync.Status):
    target: str = ""
    project: str = ""

    def headline(self) -> str:
        parts = [f"{self.project} through {self.target}"]
        if self.last_sync:
            local = datetime.fromisoformat(self.last_sync).astimezone()
            parts.append(f"last synced {local:%Y-%m-%d %H:%M}")
        else:
            parts.append("never synced")
        parts.append(f"{render.count(self.waiting, 'change')} waiting")
        if self.is_read_only:
            parts.append("this login may only pull")
        return ", ".join(parts)

    def what_waits(self) -> list[str]:
        """For after a fault, which one of these memories may be the cause of."""
        if not self.unsent:
            return []
        return [
            f"Still waiting: {render.count(self.waiting, 'change')}. `vecmory sync` tries again. "
            "If one of these is refused, forget it, and it never leaves:",
            *(render.line(memory, 120) for memory in self.unsent),
        ]

    def what_is_missing(self) -> str:
        return sync.what_is_missing(self.missing)

    def lines(self) -> list[str]:
        lines = [f"Team: {self.headline()}."]
        if self.fault:
            lines.append(f"The last sync failed: {self.fault}")
            lines += self.what_waits()
        if self.missing:
            lines.append(f"Not in step: {self.what_is_missing()}.")
        lines += [f"Skipped: {skipped}" for skipped in self.skipped]
        return [render.one_line(line) for line in lines]


def of(workspace: Workspace) -> Summary | None:
    team = membership.current(workspace)
    if team is None:
        return None
    return Summary(
        **vars(sync.status(workspace)), target=team.target, project=team.address or team.project
    )


def leave_fault_notice(workspace: Workspace, error: Exception) -> None:
    """For a sync that nobody watches. The person hears once, until a sync has worked again."""
    last_sync = None
    with suppress(VecmoryError):  # the fault may be that the team cannot be told
        state = membership.last_progress(workspace)
        if not (state and state.fault):
            return  # it only had to give way to another process's sync
        last_sync = state.last_sync
    if Told(workspace.activity(), PROJECT, "sync").about.claim(last_sync or "never"):
        workspace.activity().leave_notice(
            f"memory works on this machine, but cannot sync with the team: {describe(error)}"
        )
