"""The calls of a turn that went ahead although a guard rules them out.

A call that was let through is no breach yet: the person may still refuse it. A command has run
once the host reports its result, and an edit once the file has changed. What a script did
is known only afterwards, from the work record.
"""

import json
import re
from pathlib import Path

from vecmory_mcp import limits, redaction
from vecmory_mcp.conversations import work
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.records import Record
from vecmory_mcp.store.state import Breach

_RUNS_A_SCRIPT = r"python|node|bun|deno|ruby|perl|php|(?:ba|z|da)?sh|pwsh|sed|g?awk|ed|patch"


def note_command(session: Session, rule: Record) -> None:
    command = limits.clip(redaction.redact(session.event.command), limits.LABEL)
    _breach(session, rule).command.set(command)


def note_edit(session: Session, rule: Record, file: Path) -> None:
    first_edit = _breach(session, rule).first_edit
    if not first_edit.get():
        first_edit.set(json.dumps([str(file), _stamp(file)]))


def take(session: Session, rules: list[Record]) -> dict[str, str]:
    """What went against a guard, by the id of each rule that has such a call."""
    noted = Breach.under(session.activity, session.event.session) if rules else []
    return {rule.id: call for rule in rules if rule.id in noted and (call := _take(session, rule))}


def _take(session: Session, rule: Record) -> str:
    if command := _breach(session, rule).command.take():
        return command
    if edit := _breach(session, rule).first_edit.take():
        file, stamp = json.loads(edit)
        if _stamp(Path(file)) != stamp and not _is_mended(rule, Path(file)):
            return str(file)
    return ""


def by_scripts(session: Session, rules: list[Record]) -> dict[str, str]:
    """A guarded file that this turn's scripts changed, by the id of each rule that has one."""
    began = work.turn_began(session)
    runs = {run.call: run for run in work.runs(session, began) if not run.tool}
    if not (rules and runs):
        return {}
    from vecmory_mcp.corrections import orders
    from vecmory_mcp.guards import paths
    from vecmory_mcp.guards.calls import Call
    from vecmory_mcp.guards.form import Guard

    guards = [(rule, Guard.read(rule.text, rule.avoid, rule.unless)) for rule in rules]
    guards = [(rule, guard) for rule, guard in guards if paths.may_name_files(guard)]
    scripts = {call: run for call, run in runs.items() if guards and _scripts(run)}
    if not scripts:
        return {}
    found = {}
    for change in work.changed_since(session, began):
        if change.call not in scripts:
            continue
        root = Path(change.worktree)
        call = Call("", [root / change.path], root, root)
        for rule, guard in guards:
            is_guarded = call.offending_files(
                guard, rule.paths, in_any_project=rule.scope == "user"
            )
            if not is_guarded or _is_its_generator(rule, scripts[change.call], change.path):
                continue
            from vecmory_mcp.corrections import standing

            was_asked = orders.current(session).ask_to_edit(guard, root / change.path)
            if not was_asked and standing.holds(session.workspace, rule, call):
                found[rule.id] = str(root / change.path)
    return found


def _scripts(run: work.Run) -> list[tuple[str, ...]]:
    """Build tools, package managers and git write guarded files as they should, and are none."""
    return [
        command.words
        for command in work.commands(run)
        if (re.fullmatch(_RUNS_A_SCRIPT, command.program) or command.program.endswith(".sh"))
        and not (command.program == "python" and "-m" in command.words[:2])
        and not (command.program == "bun" and not re.search(r"\.[jt]s| -e ", run.line))
    ]


def _is_its_generator(rule: Record, run: work.Run, path: str) -> bool:
    """A rule against editing a file does not forbid making it anew."""
    if Path(path).name in run.line:
        return False
    names = [Path(word).name for words in _scripts(run) for word in words[:3] if "." in word]
    return any(name in rule.text or re.search(r"(?i)gen|build|compile", name) for name in names)


def _is_mended(rule: Record, file: Path) -> bool:
    """Text can be taken out again. An edit to a guarded path cannot be told from its undoing."""
    if rule.avoid or not rule.avoid_text:
        return False
    from vecmory_mcp.corrections import text_guard  # few rules have one

    return text_guard.is_gone(file, rule.avoid_text)


def _breach(session: Session, rule: Record) -> Breach:
    return Breach(session.activity, session.event.session, rule.id)


def _stamp(file: Path) -> str:
    try:
        status = file.stat()
    except OSError:
        return "missing"
    return f"{status.st_mtime_ns} {status.st_size}"
