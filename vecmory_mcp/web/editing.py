"""Adding, editing and superseding, through one form.

Only what the form showed is saved. Where anything else would be, the form comes back showing that.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

from vecmory_mcp import clock, redaction, render, words
from vecmory_mcp.corrections import rehearsal
from vecmory_mcp.errors import InputError, VecmoryError, describe
from vecmory_mcp.memory import browse, curate
from vecmory_mcp.places import placing
from vecmory_mcp.records import GUARDS, KINDS, Draft, Record, Scope, guards_of, is_enforced, one_of
from vecmory_mcp.store.work import DAYS_KEPT
from vecmory_mcp.web import form, pages
from vecmory_mcp.web.changes import PERSON, Done, latest, quoted
from vecmory_mcp.web.form import LABELS, Values
from vecmory_mcp.web.pages import Fields, Page
from vecmory_mcp.web.wording import address
from vecmory_mcp.workspace import Workspace

Purpose = Literal["add", "edit", "supersede"]

_BLANK = Draft("", "correction")


def blank(workspace: Workspace, _: Fields) -> Page:
    return _Editor(workspace, "add", None, {}).page()


def opened(purpose: Purpose, workspace: Workspace, fields: Fields) -> Page:
    memory = _in_force(workspace, fields["id"])
    if memory.state not in curate.EDITABLE:
        return pages.fault(f"this memory is {memory.state}, so it cannot be changed", 400)
    return _Editor(workspace, purpose, memory, {}).page()


def add(workspace: Workspace, sent: Fields) -> Done | Page:
    return _Editor(workspace, "add", None, sent).answer()


def edit(workspace: Workspace, sent: Fields) -> Done | Page:
    return _Editor(workspace, "edit", workspace.find(sent["id"])[1], sent).answer()


def supersede(workspace: Workspace, sent: Fields) -> Done | Page:
    return _Editor(workspace, "supersede", workspace.find(sent["id"])[1], sent).answer()


def _in_force(workspace: Workspace, id: str) -> Record:
    return curate.version_in_force(workspace, workspace.find(id)[1])


def _shown(memory: Record | None) -> Values:
    if memory is None:
        return form.shown(_BLANK, "project")
    return form.shown(curate.as_draft(memory), memory.scope)


@dataclass
class _Editor:
    """One showing of the form."""

    workspace: Workspace
    purpose: Purpose
    old: Record | None
    sent: Fields
    refusals: Values = field(default_factory=dict)
    remarks: Values = field(default_factory=dict)
    """Each stands beside its field, as refusals do."""
    alert: str = ""
    results: list[rehearsal.Result] | None = None

    def __post_init__(self) -> None:
        stored = _shown(self.old)
        start = stored | {"text": ""} if self.purpose == "supersede" else stored
        self.values = form.tidied(start | dict(self.sent))
        self.seen = self.sent.get("seen", "").split() or form.marks(stored)
        # The paths that the form last filled in by itself, and the words that they were for.
        self.basis = {
            name: self.sent.get(f"basis_{name}", stored[name]) for name in ("text", "kind", "paths")
        }

    def answer(self) -> Done | Page:
        try:
            return self._answer() or self.page()
        except (VecmoryError, OSError) as error:
            self.alert = describe(error)
            return self.page(400 if isinstance(error, InputError) else 503)

    def page(self, status: int = 200) -> Page:
        old, similar = self.old, []
        if old and self.purpose == "supersede":
            links = browse.of(self.workspace, old.id).links
            similar = [other for link, other in links if link.relation == "similar_to"]
        values = vars(self) | {
            "action": f"{address(old)}/{self.purpose}" if old else "/add",
            "similar": similar,
            "has_guards": old and is_enforced(old),
            "team_has_it": old and self.workspace.store(old.scope).exchange.is_shared(old.id),
            "LABELS": LABELS,
            "KIND_CHOICES": [(kind, kind.capitalize()) for kind in KINDS],
            "DAYS_KEPT": DAYS_KEPT,
            "COMMITS": rehearsal.COMMITS,
        }
        return Page("form", values, 400 if self.refusals else status)

    def _answer(self) -> Done | None:
        self._catch_up()
        old, button = self.old, self.sent.get("do")
        if button == "amend":  # back from the question whether it should reach the team
            return None
        if old and button == "replace":
            return self._replace_by_another(old)
        is_untouched = self.purpose == "edit" and self.values == _shown(old)
        if old and is_untouched and old.state == "active" and button != "try":
            return Done("Nothing was changed, so there is no new version.", go_to=address(old))
        draft, scope, self.refusals = form.read(self.values)
        if self.refusals:
            return None
        draft = self._as_it_will_be(draft, scope)
        if button == "try":
            self.results = rehearsal.rehearse(self.workspace, _unsaved(draft, scope))
        if button == "try" or self.remarks:
            return None
        with self.workspace.store(scope).exclusively():
            self._catch_up()  # again, now that no other process can come between
            self._refuse_rivals(draft, scope)
            return None if self.refusals else self._save(draft, scope)

    def _catch_up(self) -> None:
        """If the memory changed since the form was opened, show that before anything is saved."""
        if self.old is None:
            return
        now = _in_force(self.workspace, self.old.id)
        if now.state not in curate.EDITABLE:
            raise InputError(
                f"this memory was {now.state} since you opened the form, so nothing was saved"
            )
        stored = _shown(now)
        if now.id == self.old.id and self.seen == form.marks(stored):
            return
        for name, seen in zip(LABELS, self.seen, strict=False):
            if form.mark(stored[name]) == seen:
                continue
            if form.mark(self.values[name]) == seen:
                self.values[name] = stored[name]
                self.remarks[name] = "changed meanwhile, to what you now see here"
            else:
                theirs = f"“{render.one_line(stored[name], 300)}”" if stored[name] else "nothing"
                self.remarks[name] = f"changed meanwhile to {theirs}. Saving replaces that"
        self.old, self.seen = now, form.marks(stored)
        self.basis = {name: stored[name] for name in self.basis}
        raise InputError(
            "this memory was changed since you opened the form, so nothing was saved. "
            "Look at what differs, and save again"
        )

    def _as_it_will_be(self, draft: Draft, scope: Scope) -> Draft:
        """Puts into the form, with a remark, whatever would be saved other than as typed."""
        draft = self._with_paths_following(draft, scope)
        for name, value in form.shown(draft, scope).items():
            if value != self.values[name]:
                is_redacted = redaction.MARK in value and redaction.MARK not in self.values[name]
                why = "a secret was left out" if is_redacted else "this is how it will be saved"
                self.values[name] = value
                self.remarks.setdefault(name, why)
        if self.old and self.values["expires"] == _shown(self.old)["expires"]:
            return replace(draft, expires=curate.as_draft(self.old).expires)  # to the minute
        return draft

    def _with_paths_following(self, draft: Draft, scope: Scope) -> Draft:
        values = self.values
        basis = form.tidied(values | self.basis)
        self.basis |= {"text": draft.text, "kind": draft.kind}
        if basis == values or basis["paths"] != values["paths"] or self._has_evidence():
            return draft
        before = replace(draft, text=basis["text"], kind=one_of(KINDS, basis["kind"], "kind"))
        root = self.workspace.project.root if scope == "project" else None
        paths = placing.following(before, draft, root)
        if paths != draft.paths:
            were = f", in place of {', '.join(draft.paths)}" if draft.paths else ""
            done = "filled in" if paths else "emptied"
            self.remarks["paths"] = f"{done} to follow the text{were}"
        self.basis["paths"] = "\n".join(paths)
        return replace(draft, paths=paths)

    def _has_evidence(self) -> bool:
        """A dead end or a failed call is recognised by files and calls, whatever its words."""
        old = self.old if self.purpose == "edit" else None
        return bool(old and self.workspace.store(old.scope).memories.evidence(old.id))

    def _refuse_rivals(self, draft: Draft, scope: Scope) -> None:
        """Saving must not end or alter a memory that the form does not show."""
        memories, old = self.workspace.store(scope).memories, self.old
        if old and old.scope != scope and self._has_evidence():
            self.refusals["scope"] = "it comes from this project's work, and holds only here"
        for other in memories.by_key(draft.key) if draft.key else []:
            if other.state == "active" and other.id != (old and old.id):
                self.refusals["key"] = (
                    f"{quoted(other)} has this key; choose another, or supersede that memory"
                )
        for other in memories.by_text(draft.text):
            is_same = words.sameness(other.text) == words.sameness(draft.text)
            if not (is_same and other.state == "active" and other.kind == draft.kind):
                continue
            if old and other.id == old.id:
                if self.purpose == "supersede":
                    self.refusals["text"] = "this memory already says that; write what is true now"
                continue
            is_edit_in_place = old and self.purpose == "edit" and old.scope == scope
            becomes_that_one = is_edit_in_place and curate.as_draft(other) == draft
            has_other_key = None not in (other.key, draft.key) and other.key != draft.key
            if not (becomes_that_one or has_other_key):
                self.refusals["text"] = f"memory `{other.id}` already says that; edit that one"

    def _save(self, draft: Draft, scope: Scope) -> Done:
        workspace, old = self.workspace, self.old
        if old is None or self.purpose == "supersede":
            new, entries = curate.add_as_given(workspace, PERSON, draft, scope, old)
            message = f"This now stands in place of {quoted(old)}" if old else "Added."
        elif old.scope != scope:
            new, entries = curate.move(workspace, PERSON, old, draft, scope)
            where = "all your projects" if scope == "user" else "this project only"
            message = f"Saved for {where}. Any links stay with the former version."
        else:
            new = curate.revise(workspace, PERSON, old.id, **vars(draft))
            message, entries = "Saved as a new version.", latest(workspace, new, "edit")
        return Done(message + _differences(old, new), entries, address(new))

    def _replace_by_another(self, old: Record) -> Done | None:
        try:
            if not (id := self.sent.get("by", "").strip()):
                raise InputError("give the id of the memory that is to take this one's place")
            wanted = self.sent.get("guards") != "dropped"
            entry = curate.supersede_by(self.workspace, PERSON, old.id, id, with_guards=wanted)
        except InputError as error:
            self.refusals["by"] = str(error)
            return None
        _, new = self.workspace.find(id)
        message = f"This now stands in place of {quoted(old)}{_differences(old, new)}"
        return Done(message, [entry], address(new))


def _unsaved(draft: Draft, scope: Scope) -> Record:
    return Record(
        id="",
        text=draft.text,
        kind=draft.kind,
        source="human",
        scope=scope,
        created_at=clock.now(),
        paths=draft.paths,
        **guards_of(draft),
    )


def _differences(old: Record | None, new: Record) -> str:
    """What the old memory did and the new one does not."""
    if old is None:
        return ""
    verbs = {"avoid_pattern": "points out", "requires": "requires"}
    lost = [
        f" It no longer {verbs.get(name, 'stops')} “{former}”."
        for name in GUARDS
        if (former := getattr(old, name)) and not getattr(new, name)
    ]
    if old.key and old.key != new.key:
        lost.append(f" No memory has the key “{old.key}” now.")
    return "".join(lost)
