"""What `remember` answers."""

from collections.abc import Sequence

from vecmory_mcp import redaction, render
from vecmory_mcp.guards import checks
from vecmory_mcp.memory.remember import Remembered
from vecmory_mcp.memory.workspace import Workspace

_CLOSE = 0.45  # on the scale of `Searcher.closeness`; it only decides what a reply mentions
_MOST_CLOSE = 3


def lines(workspace: Workspace, result: Remembered, batch: Sequence[Remembered]) -> list[str]:
    """What was stored, and the close memories that it might replace."""
    from vecmory_mcp.search.searcher import Filter

    memory, stored = result.memory, {each.memory.id for each in batch}
    said = [f"{'Remembered' if result.is_new else 'Already known:'} {render.line(memory, 200)}"]
    said += [f"  It supersedes [{id}]." for id in result.superseded]
    if memory.avoid:
        said.append(f"  {checks.promise(memory.text, memory.avoid, memory.unless)}")
    if memory.paths:
        bearing = "holds only in" if memory.kind == "correction" else "is about"
        said.append(f"  It {bearing} {render.one_line(', '.join(memory.paths), 200)}")
    if memory.avoid_text:
        said.append(f"  {checks.literal_promise(memory.avoid_text)}")
    guards = ((result.former_avoid, memory.avoid), (result.former_avoid_text, memory.avoid_text))
    for former, present in guards:
        if former and former != present:
            shown = render.one_line(former)
            said.append(f"  It no longer stops `{shown}`; that needs a correction of its own.")
    if redaction.MARK in memory.text:
        said.append("  A secret was left out of it.")
    alike = workspace.searcher().alike(memory.text, result.vector, Filter())
    if close := [m for m, near in alike if m.id not in stored and (near or 0) >= _CLOSE]:
        said.append("  Close to it; if it replaces one of them, link it with `supersedes`:")
        said += [f"  - {render.line(other, 160)}" for other in close[:_MOST_CLOSE]]
    return said
