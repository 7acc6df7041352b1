"""Asking the person's model to reword raw rules, and to shorten a list that outgrows the brief."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from vecmory_mcp import clock, limits, render, words
from vecmory_mcp.admission import drafts, versions
from vecmory_mcp.corrections import briefing, precedence
from vecmory_mcp.errors import InputError, LlmError
from vecmory_mcp.language import speech, stance
from vecmory_mcp.llm import wire
from vecmory_mcp.llm.wire import Json
from vecmory_mcp.records import GUARDS, Actor, Draft, Record, new_id
from vecmory_mcp.redaction import redact
from vecmory_mcp.reflection import run, tidy_proposals
from vecmory_mcp.store import operations
from vecmory_mcp.store.operations import Operation
from vecmory_mcp.store.state import PROJECT, Told
from vecmory_mcp.workspace import Workspace, consult, lookup

_INSTRUCTIONS = Path(__file__).with_name("tidy.txt")
_AS_JSON = 'Reply with one JSON object and nothing else: {"changes": [...]}. The list may be empty.'
_MOST_RULES, _MOST_RAW = 150, 10
_PERSON, _AGENT_BEFORE = 1_600, 500
_LONGEST_TEXT = 600
_DAYS_BETWEEN_PROPOSALS = 7
_SECONDS_AFTER_REFLECTION = 300


class Tidying:
    """What there is to ask now. With no `rules`, there is nothing."""

    def __init__(self, workspace: Workspace, *, is_asked_for: bool = False) -> None:
        self._workspace = workspace
        own = tidy_proposals.own_rules(workspace)
        settings = workspace.settings()
        raw = filter(self._is_raw, own if settings.learn and settings.conversation_log else [])
        self._raw = {rule.id: rule for rule in islice(raw, _MOST_RAW)}
        self._asked = Told(workspace.activity(), PROJECT, "asked to shorten the rules")
        self._excess = excess(workspace)
        if tidy_proposals.waiting(workspace) or not (is_asked_for or self._is_time(own)):
            self._excess = 0
        in_brief = [rule for rule in own if not rule.paths][:_MOST_RULES] if self._excess else []
        self.rules = self._raw | {rule.id: rule for rule in in_brief}

    def request(self) -> str:
        sections = [
            _INSTRUCTIONS.read_text(encoding="utf-8").strip(),
            "\n".join(["Rules:", *map(self._as_data, self.rules.values())]),
            f"Characters too many: {self._excess}" if self._excess else "",
            _AS_JSON,
        ]
        return "\n\n".join(filter(None, sections)) + "\n"

    def ask(self) -> list[str]:
        """Use it within `run.alone`. Returns lines for the person."""
        if not self.rules:
            return []
        workspace = self._workspace
        items = consult.ask(workspace, "tidying", self.request(), run.SECONDS_FOR_A_REPLY)
        lines, proposed, free = [], 0, dict(self.rules)
        for item in items[:_MOST_RULES]:
            action, text, reason = (_text(item, name) for name in ("action", "text", "reason"))
            if not (rules := _named(item, free)):
                continue
            with suppress(InputError):  # what is malformed is dropped
                if action == "reword":
                    lines.append(self._reword(rules, text))
                elif action in ("merge", "retire") and self._excess:
                    merged = _checked(text, rules) if action == "merge" else ""
                    proposed += tidy_proposals.propose(workspace, rules, merged, reason)
                free = {id: rule for id, rule in free.items() if rule not in rules}
        for id in self._raw:
            self._shown_raw(id).create()
        if self._excess:
            self._asked.about.set(_fingerprint(tidy_proposals.own_rules(workspace)))
        if proposed:
            lines.append(
                f"your rules have outgrown the brief, and {render.count(proposed, 'proposal')} "
                "would shorten them. Nothing changes until you accept: vecmory tidy"
            )
        return lines

    def _is_time(self, own: Sequence[Record]) -> bool:
        is_recent = self._asked.exists(clock.ago(days=_DAYS_BETWEEN_PROPOSALS))
        return not is_recent and self._asked.about.get() != _fingerprint(own)

    def _is_raw(self, rule: Record) -> bool:
        """Whether a hook stored the person's words, which no model has looked at since."""
        store = self._workspace.store()
        if rule.source != "human" or self._shown_raw(rule.id).exists():
            return False
        entries = store.journal.about(rule.id)
        if not entries or entries[0].way != "hook":
            return False
        return all(other.state != "reverted" for other in store.memories.relatives(rule.id))

    def _shown_raw(self, id: str) -> Told:
        return Told(self._workspace.activity(), PROJECT, f"asked to reword {id}")

    def _as_data(self, rule: Record) -> str:
        fields: Json = {
            "id": rule.id,
            "date": clock.day(rule.created_at),
            "times_said": rule.repeats,
            "text": render.one_line(redact(rule.text), _PERSON),
            "guarded": any(getattr(rule, name) for name in GUARDS),
        }
        if rule.id in self._raw:
            fields["raw"] = True
            occasions = [saying.occasion for saying in self._workspace.store().sayings.of(rule.id)]
            for turn in self._workspace.conversations().by_occasion(occasions)[:1]:
                before = redact(run.backlog(self._workspace).report_before(turn))
                fields["agent_before"] = limits.clip(render.one_line(before), _AGENT_BEFORE)
                fields["person"] = render.one_line(speech.own_words(redact(turn.prompt)), _PERSON)
        return wire.as_data(fields)

    def _reword(self, rules: Sequence[Record], text: str) -> str:
        old, store = rules[0], self._workspace.store()
        if len(rules) > 1 or old.id not in self._raw:
            raise InputError("only a raw rule is reworded")
        draft = Draft(_checked(text, rules), "correction", id=new_id(), expires=old.expires)
        if store.memories.by_text(draft.text) or words.sameness(text) == words.sameness(old.text):
            raise InputError("those words are stored already")
        if stance.are_opposed(old.text, draft.text):  # unlike a merge, nobody reviews this first
            raise InputError("the text says the opposite")

        def rewording() -> Iterator[Operation]:
            now = store.memories.get(old.id)  # the model took a while
            if now is None or now.state != "active":
                raise InputError("the rule has ended")
            yield from versions.rewording(store, now, replace(draft, ref=now.ref), "human")
            yield operations.place(str(draft.id), now.paths)

        written = store.apply("learn", Actor("agent", "reflection"), rewording())
        precedence.follow(self._workspace, written)
        before = render.one_line(old.text, 80)
        told = f'reworded your rule "{before}" as [{draft.id}] "{draft.text}"'
        return f"{render.ended(told)} To undo: vecmory revert {written.id}"


def tidy_if_due(workspace: Workspace, *, is_starting: bool) -> None:
    """One call at most. What came of it is left as notices for the person."""
    if not (workspace.settings().learn and consult.is_available(workspace, "tidying")):
        return
    with consult.calls(workspace) as ledger:
        latest = ledger.latest(workspace.project.id, "reflection")
        is_failing = ledger.trouble("reflection").faults > 0
    may_have_news = is_starting or latest > clock.ago(seconds=_SECONDS_AFTER_REFLECTION)
    if is_failing or not may_have_news or workspace.has_pending_purge():
        return
    with suppress(run.BusyError, LlmError), run.alone(workspace):
        for line in Tidying(workspace).ask():
            workspace.activity().leave_notice(line)


def excess(workspace: Workspace) -> int:
    """Characters of rules that the brief has no room for. The imported give way by themselves."""
    rules = [r for r in lookup.corrections(workspace) if not r.paths and r.source != "import"]
    room = workspace.settings().brief_characters - briefing.FRAMING
    return max(0, briefing.size(rules) - room)


def _named(item: Json, rules: dict[str, Record]) -> list[Record]:
    """Nothing, unless each id is of a rule that the model was shown."""
    ids = item.get("rules")
    if not (isinstance(ids, list) and all(isinstance(id, str) and id in rules for id in ids)):
        return []
    return [rules[id] for id in dict.fromkeys(ids)]


def _checked(text: str, rules: Sequence[Record]) -> str:
    """New words must speak of each rule that they replace."""
    text = drafts.cleaned(Draft(text, "correction")).text
    terms = stance.content(text)
    if len(text) > _LONGEST_TEXT or not all(terms & stance.content(r.text) for r in rules):
        raise InputError("the text is too long, or about something else")
    return text


def _text(item: Json, name: str) -> str:
    value = item.get(name)
    return render.one_line(value) if isinstance(value, str) else ""


def _fingerprint(rules: Sequence[Record]) -> str:
    return str(zlib.crc32(" ".join(sorted(rule.id for rule in rules)).encode()))
