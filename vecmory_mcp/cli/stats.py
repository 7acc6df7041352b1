"""The account of a period, in plain words."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import click

from vecmory_mcp import clock, render
from vecmory_mcp.account import Account, account
from vecmory_mcp.account.figures import Ground, Intervention, Noisy, Outcomes, Remedy, Teacher
from vecmory_mcp.cli.shared import json_option, opened, project_option, say, say_json
from vecmory_mcp.errors import InputError
from vecmory_mcp.records import Record

_DAYS = 30
_MOST_DAYS = 3650
_MOST_SHOWN = 5
_MOST_LEARNED = 3
_TEACHERS: dict[Teacher, str] = {
    "person": "From you",
    "agent": "From the agent and its work",
    "import": "From imports",
    "teammate": "From teammates",
}
_GROUNDS: dict[Ground, str] = {
    "guard": "Calls stopped by a guard",
    "check": "Lines pointed out, and steps demanded, by a check",
    "dead_end": "Second tries at a dead end, stopped",
    "claim": "Claims of success that the work record did not bear out",
    "objection": "Reports and plans objected to",
    "failed_call": "Failed calls answered with a form that had worked",
}
_REMEDIES: dict[Remedy, str] = {
    "narrow": "If it fires where it should not, narrow its guard or check in `vecmory ui`.",
    "reword": "Reword it, or limit it to some paths, in `vecmory ui`.",
    "edit_file": "Reword it in {ref}.",
    "drop": "To drop it for yourself alone: vecmory forget {id}",
    "forget": "If it no longer holds: vecmory forget {id}",
    "restore": "The rule still holds. To have its check back: vecmory revert {entry}",
    "none": "It has been changed or ended since, so there is nothing to do.",
}


@click.command()
@click.option("--days", type=click.IntRange(1, _MOST_DAYS), help=f"[default: {_DAYS}]")
@click.option("--since", metavar="DATE", help="From this day or time, in place of --days.")
@json_option
@project_option
def stats(days: int | None, since: str | None, as_json: bool) -> None:
    """Show what memory learned and stopped, whether that helped, and what it cost.

    \b
    Examples:
      vecmory stats --days 7
      vecmory stats --since 2026-03-01
    """
    start = _start(days, since)
    with opened() as workspace:
        found = account(workspace, start)
    if as_json:
        say_json(_as_json(found))
        return
    say(f"Since {clock.minute(found.since)}")
    if found.kept_since:
        day = clock.day(found.kept_since)
        say(f"Activity is kept only since {day}. Before that, only what was learned is complete.")
    for part in (_learned, _stepped_in, _repeated, _noise, _cost, _trend):
        if lines := list(part(found)):
            say("", *lines)


def _start(days: int | None, since: str | None) -> str:
    if since is None:
        return clock.ago(days=days or _DAYS)
    if days:
        raise InputError("give --days or --since, not both")
    if (start := clock.parse(since, is_local=True)) > clock.now():
        raise InputError(f"--since must be in the past, and {clock.minute(start)} is not")
    return start


def _as_json(found: Account) -> dict[str, Any]:
    cost = found.cost
    return asdict(found) | {
        **cost.said,
        "llm": cost.llm,
        "repeated": [asdict(each.memory) | {"again": each.times} for each in found.repeated],
        "cost": {
            "characters": cost.characters,
            "extra_turns": cost.extra_turns,
            "denied_calls": cost.denied_calls,
        },
    }


def _learned(found: Account) -> Iterator[str]:
    total = sum(each.count for each in found.learned.values())
    yield f"Learned, and still kept: {render.memories(total) if total else 'nothing'}"
    for teacher, learned in found.learned.items():
        if learned.count:
            yield f"  {_TEACHERS[teacher]}: {learned.count:,}"
            yield from (f"    {_words(each)}" for each in learned.examples[:_MOST_LEARNED])
            yield from _more(learned.count - _MOST_LEARNED, "    ")


def _stepped_in(found: Account) -> Iterator[str]:
    total = _outcomes(found.outcomes) if found.outcomes.times else "nothing"
    yield f"Stopped, pointed out or objected to: {total}"
    if not found.outcomes.times and found.cost.characters:
        yield "  Briefs and reminders are not counted here, as nothing shows what came of them."
    for ground, outcomes in found.by_ground.items():
        own = [each for each in found.interventions if each.ground == ground]
        if outcomes.times:
            yield f"  {_GROUNDS[ground]}: {_outcomes(outcomes)}"
        elif own:
            yield f"  {_GROUNDS[ground]}: only together with one of the above"
        for each in own[:_MOST_SHOWN]:
            yield from _intervention(each, is_alone=len(own) == 1 and each.outcomes == outcomes)
        yield from _more(len(own) - _MOST_SHOWN, "    ")


def _intervention(each: Intervention, *, is_alone: bool) -> Iterator[str]:
    on = f": {render.one_line(each.last_on, 160)}" if each.last_on else ""
    latest = f"Last on {clock.day(each.last_at)}{on}"
    if each.ground == "claim":
        yield f"    {latest}"
        return
    yield f"    {_words(each.memory) if each.memory else '(not kept as a memory)'}"
    if not is_alone:
        yield f"      {_outcomes(each.outcomes)}"
    yield f"      {latest}"


def _outcomes(outcomes: Outcomes) -> str:
    parts = _counted(
        ("changed course", outcomes.changed),
        ("went ahead", outcomes.went_ahead),
        ("unknown", outcomes.unknown),
        ("marked not relevant", outcomes.not_relevant),
    )
    return f"{render.count(outcomes.times, 'time')} ({', '.join(parts)})"


def _repeated(found: Account) -> Iterator[str]:
    yield f"Rules that you had to repeat:{'' if found.repeated else ' none noticed'}"
    for each in found.repeated[:_MOST_SHOWN]:
        yield f"  {render.count(each.times, 'time')}: {_words(each.memory)}"
    yield from _more(len(found.repeated) - _MOST_SHOWN, "  ")


def _noise(found: Account) -> Iterator[str]:
    yield f"Noise:{'' if found.noise else ' nothing marked not relevant, overridden or turned off'}"
    for each in found.noise[:_MOST_SHOWN]:
        rule = each.memory
        remedy = _REMEDIES[each.remedy].format(id=rule.id, ref=rule.ref, entry=each.demotion)
        yield from (f"  {_words(rule)}", f"    {_signs(each)}", f"    {render.one_line(remedy)}")
    yield from _more(len(found.noise) - _MOST_SHOWN, "  ")


def _signs(noisy: Noisy) -> str:
    signs = ["its check was turned off"] if noisy.demotion else []
    signs += _counted(
        ("marked not relevant", noisy.not_relevant),
        ("overridden", noisy.overridden),
        ("changed course", noisy.changed),
    )
    return f"{', '.join(signs).capitalize()}."


def _cost(found: Account) -> Iterator[str]:
    cost, llm = found.cost, found.cost.llm
    yield "Cost:"
    yield f"  Characters that hooks put into context: {cost.characters:,}"
    for kind, said in cost.said.items():
        if said.times:
            noun = "note" if kind == "injection" else kind
            yield f"    {said.characters:,} in {render.count(said.times, noun)}"
    yield f"  Extra turns: {cost.extra_turns:,}"
    yield f"  Calls denied: {cost.denied_calls:,}"
    sizes = f"{llm.characters_sent:,} characters sent, {llm.characters_received:,} received"
    yield f"  Model calls: {llm.calls:,}" + f" ({llm.failed:,} failed; {sizes})" * bool(llm.calls)


def _trend(found: Account) -> Iterator[str]:
    rows = [
        (each.first_day, (each.learned, each.outcomes.times, each.outcomes.changed, each.repeated))
        for each in found.trend
    ]
    rows = [(day, counts) for day, counts in rows if any(counts)]
    if len(rows) > 1:
        names = ("learned", "stepped in", "changed course", "repeated")
        yield f"{'Day' if found.step == 'day' else 'Week from':<10}  " + "  ".join(names)
        for day, counts in rows:
            cells = (f"{count:>{len(name)},}" for count, name in zip(counts, names, strict=True))
            yield "  ".join([day, *cells])
        if len(rows) < len(found.trend):
            yield f"{found.step.capitalize()}s with none of these are left out."


def _words(memory: Record) -> str:
    state = "" if memory.state == "active" else f" ({memory.state})"
    return f"[{memory.id}] {render.one_line(memory.text, 120)}{state}"


def _counted(*counts: tuple[str, int]) -> list[str]:
    return [f"{name}: {count:,}" for name, count in counts if count]


def _more(count: int, indent: str) -> list[str]:
    return [f"{indent}and {count:,} more"] if count > 0 else []


COMMANDS = (stats,)
