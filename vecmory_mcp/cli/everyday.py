"""Storing, finding and reading memories."""

from dataclasses import asdict
from functools import partial
from typing import Any, get_args

import click

from vecmory_mcp import clock, render
from vecmory_mcp.cli.shared import (
    actor,
    choice,
    json_option,
    opened,
    project_option,
    say,
    say_json,
    text_or_stdin,
)
from vecmory_mcp.conversations import turn_log
from vecmory_mcp.memory import browse, curate
from vecmory_mcp.memory import recall as recalling
from vecmory_mcp.memory import remember as remembering
from vecmory_mcp.places import staleness
from vecmory_mcp.records import KINDS, MODES, RELATIONS, SCOPES, Hit, Kind, State, Turn
from vecmory_mcp.workspace import lookup

_LONGEST_HIT = 2_000  # characters of one among several


def _at_most_one(_context: object, _option: object, values: tuple[str, ...]) -> str | None:
    """click would silently keep the last."""
    if len(values) > 1:
        raise click.BadParameter("a correction has one; store a correction for each")
    return next(iter(values), None)


_rule_option = partial(click.option, multiple=True, callback=_at_most_one)


@click.command()
@click.argument("text")
@click.option("--kind", type=choice(KINDS), default="fact", show_default=True)
@click.option("--scope", type=choice(SCOPES), default="project", show_default=True)
@click.option("--supersedes", metavar="ID", multiple=True, help="A memory that this replaces.")
@click.option("--expires", metavar="DATE", help="The last day on which it holds.")
@click.option("--key", help="A later memory with the same key replaces this one.")
@_rule_option("--avoid", help="For a correction: a command prefix or path glob to stop once.")
@_rule_option("--unless", help="An argument or path glob that makes --avoid acceptable.")
@_rule_option(
    "--avoid-text",
    metavar="LITERAL",
    help="For a correction: stop once a command, or an added line, that holds this text.",
)
@_rule_option(
    "--avoid-pattern",
    metavar="REGEX",
    help="For a correction: point out an added line that matches this.",
)
@_rule_option(
    "--requires",
    metavar="COMMANDS",
    help="For a correction: command prefixes, of which one must pass after the last change.",
)
@_rule_option(
    "--before",
    metavar="COMMANDS",
    help="What waits for --requires: command prefixes, or `report`. By default a commit, a push "
    "and a pull request.",
)
@click.option(
    "--path",
    "paths",
    metavar="GLOB",
    multiple=True,
    help="Files that it is about, from the project's top. A correction holds only there.",
)
@click.option("--private", is_flag=True, help="Never share it with the project's team.")
@json_option
@project_option
def remember(text: str, kind: str, scope: str, as_json: bool, **options: Any) -> None:
    """Store one fact. With - as TEXT, read it from standard input.

    \b
    Examples:
      vecmory remember "Caching by query text leaked results across tenants." --kind failure
      vecmory remember "Use uv, not pip." --kind correction --avoid "pip install"
    """
    request = remembering.Request.checked(text_or_stdin(text), kind, **options)
    with opened(changes=True) as workspace:
        [result] = remembering.remember(workspace, actor(), [request], scope)
        if as_json:
            say_json(result.memory)
        else:
            say(*remembering.confirmation(workspace, result, [result]))


@click.command()
@click.argument("query")
@click.option("--mode", type=choice(MODES), default="precise", show_default=True)
@click.option("-k", type=int, default=5, show_default=True, help="How many memories.")
@click.option("--kind", type=choice(KINDS))
@click.option("--as-of", metavar="DATE", help="Answer with what was believed then.")
@click.option("--explain", is_flag=True, help="Show each signal, and whether a hook would speak.")
@click.option("--team", is_flag=True, help="Search all of the team's projects, on its PostgreSQL.")
@json_option
@project_option
def recall(
    query: str, mode: str, k: int, explain: bool, team: bool, as_json: bool, **options: str
) -> None:
    """Search the project's memories and your own. With - as QUERY, read standard input.

    With the id of a memory or a turn as QUERY, print that one whole.

    \b
    Examples:
      vecmory recall "why not cache search results?"
      pytest 2>&1 | vecmory recall - --mode causal
      vecmory recall "what did we settle about retries?" --mode conversation
    """
    query = text_or_stdin(query)
    if team:
        if mode != "precise" or explain or any(options.values()):
            raise click.UsageError("--team does not go with --mode, --kind, --as-of or --explain")
        _recall_from_team(query, k, as_json)
        return
    with opened() as workspace:
        hits = recalling.recall(workspace, query, mode, k, **options)
        gate_scores = recalling.gate_scores(workspace, query, hits) if explain else {}
    if as_json:
        say_json(
            [asdict(h) | (asdict(gate_scores[h.id]) if h.id in gate_scores else {}) for h in hits]
        )
    elif not hits:
        say("No memories found.")
    else:
        width = _LONGEST_HIT if hits[1:] else None
        say(*(_shown(hit, gate_scores.get(hit.id), explain, width) for hit in hits))


@click.command()
@click.argument("source")
@click.argument("relation", type=choice(RELATIONS))
@click.argument("target")
@json_option
@project_option
def link(source: str, relation: str, target: str, as_json: bool) -> None:
    """Link effect to cause, problem to fix, or new to old.

    \b
    Example:
      vecmory link 7g2kq0m4xd followed_by c81vhz5tpe
    """
    with opened(changes=True) as workspace:
        made = curate.link(workspace, actor(), source, relation, target)
    if as_json:
        say_json(made)
    else:
        say(f"Linked [{made.source}] {made.relation} [{made.target}].")


@click.command("list")
@click.option("--kind", type=choice(KINDS))
@click.option("--state", type=choice(get_args(State)), default="active", show_default=True)
@click.option("--stale", is_flag=True, help="Only those with a moved file or an unmerged branch.")
@json_option
@project_option
def list_(kind: Kind | None, state: State, stale: bool, as_json: bool) -> None:
    """List every active memory, newest first.

    \b
    Examples:
      vecmory list --kind correction
      vecmory list --state candidate
    """
    with opened() as workspace:
        memories = lookup.newest(workspace, kind, state)
        if stale:
            memories = staleness.only_stale(workspace, memories)
        else:
            memories = staleness.marked(workspace, memories)
    if as_json:
        say_json(memories)
    else:
        say("\n".join(render.line(memory, 300) for memory in memories) or "No memories found.")


@click.command()
@click.argument("id")
@json_option
@project_option
def show(id: str, as_json: bool) -> None:
    """Show one memory whole, with its links, wordings, history and the turns that it came from.

    \b
    Example:
      vecmory show 7g2kq0m4xd
    """
    with opened() as workspace:
        details = browse.of(workspace, id)
        turns = turn_log.origins(workspace, [s.occasion for s in details.wordings])
    if as_json:
        parts = {name: part for name, part in vars(details).items() if name != "memory"}
        links = [link for link, _ in details.links]
        say_json(asdict(details.memory) | parts | {"links": links, "turns": turns})
    else:
        _say_whole(details, turns)


def _recall_from_team(query: str, k: int, as_json: bool) -> None:
    from vecmory_mcp.team import recall as team

    with opened() as workspace:
        hits = team.recall(workspace, query, k)
    if as_json:
        say_json(hits)
    else:
        say("\n".join(map(str, hits)) or "No memories found.")


def _say_whole(details: browse.Details, turns: list[Turn]) -> None:
    memory = details.memory
    fields = {
        name: ", ".join(map(str, value)) if isinstance(value, tuple) else value
        for name, value in asdict(memory).items()
    } | {
        "created_at": clock.minute(memory.created_at),
        "expires": memory.expires and clock.minute(memory.expires),
        "stale": "; ".join(memory.stale),
    }
    say(*(f"{name}: {value}" for name, value in fields.items() if value and name != "text"))
    say("", render.unlabelled(memory.text) or "(purged)")
    sections = {
        "Guards and checks": [f"{check.meaning} {check.record}" for check in details.checks],
        "Links": [
            f"{render.relation(link, memory.id)} {render.line(other, 120)}"
            for link, other in details.links
            if link.relation != "similar_to"
        ],
        "Most similar": [
            render.line(other, 120)
            for link, other in details.links
            if link.relation == "similar_to"
        ],
        "Versions": [render.line(m, 200) for m in details.versions if len(details.versions) > 1],
        "Wordings": [
            f"{clock.day(saying.at)} {saying.source}: {render.one_line(saying.text, 200)}"
            for saying in details.wordings
            if details.has_other_wordings
        ],
        "Said in": [line for turn in turns for line in _turn_lines(turn)],
        "History": [browse.describe(entry) for entry in details.history],
    }
    for title, lines in sections.items():
        if lines:
            say("", f"{title}:", *(f"  {line}" for line in lines))


def _turn_lines(turn: Turn) -> list[str]:
    lines = [
        f"{clock.day(turn.at)} conversation {render.one_line(turn.conversation)}",
        f"  prompt: {render.one_line(turn.prompt)}",
    ]
    if turn.report:
        lines.append(f"  report: {render.one_line(turn.report, 600)}")
    return lines


def _shown(
    hit: Hit, gate_score: recalling.GateScore | None, explain: bool, width: int | None
) -> str:
    entry = render.entry(hit, width)
    if not explain:
        return entry
    parts = " + ".join(f"{name} {value:.2f}" for name, value in hit.signals.items())
    explained = f"{entry}\n  score {hit.score:.2f} = {parts}"
    return f"{explained}\n  {gate_score}" if gate_score else explained


COMMANDS = (remember, recall, link, list_, show)
