"""The Team page, and what every other page knows of the team."""

from dataclasses import dataclass
from functools import cached_property

from vecmory_mcp.records import Record
from vecmory_mcp.team import membership, proposals, sharing, standing, summary
from vecmory_mcp.team.progress import Progress
from vecmory_mcp.team.standing import Dropped, Standing
from vecmory_mcp.team.transport import TeamError
from vecmory_mcp.web import pages, team_asking, team_changes
from vecmory_mcp.web.pages import Fields, Page
from vecmory_mcp.web.team_asking import Reach
from vecmory_mcp.workspace import Workspace


@dataclass(frozen=True)
class Joined:
    """What a template may ask in a project that has a team."""

    _workspace: Workspace
    is_through_git: bool

    def standing(self, memory: Record) -> Standing:
        return standing.of(self._workspace.store(), self._progress, memory)

    @cached_property
    def _progress(self) -> Progress:
        return sharing.with_team(self._workspace)[1]

    def dropped(self, memory: Record) -> Dropped | None:
        return standing.as_dropped(self._workspace.store(memory.scope), memory)


def joined(workspace: Workspace) -> Joined | None:
    try:
        team = membership.current(workspace)
    except TeamError:  # nothing leaves for a mistyped team, and the overview names the fault
        return None
    return Joined(workspace, team.target == membership.GIT) if team else None


def team(workspace: Workspace, fields: Fields) -> Page:
    status = summary.of(workspace)
    if status is None:
        return pages.fault("there is no page at this address", 404)
    store = workspace.store()
    sheet = pages.sheet_of(fields, lambda start, end: sharing.waiting(workspace, most=end)[start:])
    values = {
        "status": status,
        "shares_all": sharing.with_team(workspace)[1].shares_all,
        "sheet": sheet,
        "seals": [team_changes.seal(each) for each in sheet.items],
        "replaced": [standing.shared_predecessors(store, each.memory) for each in sheet.items],
        "proposals": proposals.unanswered(store),
        "dropped": standing.dropped(store),
    }
    return Page("team", values)


def purge(workspace: Workspace, fields: Fields) -> Page:
    """The question before a purge, which also says what it does to teammates."""
    page = pages.purge(workspace, fields)
    reach = team_asking.of_purge(workspace, fields["id"]) if joined(workspace) else Reach([])
    return page._replace(values={**page.values, "reach": reach})


def question(reach: Reach, action: str, form: Fields) -> Page:
    values = {"reach": reach, "action": action, "form": form, "back": pages.way_back(form)}
    return Page("team_question", values)
