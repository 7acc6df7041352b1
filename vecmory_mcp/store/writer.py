"""Puts operations into the journal, and brings the view in line. Always inside a transaction."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeGuard

from vecmory_mcp.records import Link, is_item
from vecmory_mcp.store.database import Database
from vecmory_mcp.store.operation_log import OperationLog, texts_in
from vecmory_mcp.store.operations import (
    Added,
    Changed,
    Heading,
    Linked,
    Muted,
    Operation,
    Purged,
    Recorded,
    Said,
    Text,
    Unlinked,
    Written,
)
from vecmory_mcp.store.texts import Texts
from vecmory_mcp.store.view import View

if TYPE_CHECKING:
    from vecmory_mcp.store.store import Store

_HAS_CYCLE = "has cycle"
"""Set in the store's meta while a link is left out of the view, as it would close a cycle."""


class Writer:
    def __init__(self, db: Database, store: "Store") -> None:
        self._store = store
        self.texts = Texts(db)
        self.log = OperationLog(db, self.texts)
        self.view = View(db, self.texts, store.keywords, store.vectors)

    def write(self, heading: Heading, operations: Iterable[Operation]) -> Written:
        """These are newer than all that the store knows, so each simply takes effect."""
        meta = self._store.meta
        replica, clock = meta.replica(), meta.clock()
        written: list[Operation] = []
        for asked in operations:
            if (operation := self._completed(asked)) is None:
                continue
            if isinstance(operation, Linked):
                link = Link(operation.memory, operation.relation, operation.target)
                self._store.links.check(link)
            for text in texts_in(operation):
                self.texts.put(text)
            id = f"{heading.id}.{len(written)}"
            clock += 1
            self.log.append(Recorded(id, replica, clock, heading, operation))
            view = self._store.items if is_item(operation.memory) else self.view
            view.show(operation)
            written.append(operation)
            if isinstance(operation, Unlinked) and self._store.meta.get(_HAS_CYCLE):
                self._show_supersessions()
        if written:
            meta.advance_clock(clock)
        if any(isinstance(operation, Purged) for operation in written):
            self._reindex()
        return Written(heading, tuple(written))

    def receive(self, records: Iterable[Recorded]) -> set[str]:
        """Take in other replicas' operations, in any order. Returns the memories concerned."""
        arrived = []
        for recorded in records:
            for text in texts_in(recorded.operation):
                self.texts.put(text)
            if not self.log.has(recorded):
                self.log.append(recorded)
                self._store.meta.advance_clock(recorded.clock)
                arrived.append(recorded.operation)
        memories = dict.fromkeys(operation.memory for operation in arrived)
        histories = {memory: self.log.of_memory(memory) for memory in memories}
        # Every memory first, as a link is shown only once both of its ends are.
        was_rewritten = [self._show_memory(history) for history in histories.values()]
        for added in (operation for operation in arrived if isinstance(operation, Added)):
            for source in set(self.log.linking_to(added.memory)) - histories.keys():
                histories[source] = self.log.of_memory(source)
        links = [each for history in histories.values() for each in history if _is_link(each)]
        self._show_links(links)
        if any(was_rewritten):
            self._store.vectors.reset(self._store.vectors.model())
        if any(was_rewritten) or any(isinstance(operation, Purged) for operation in arrived):
            self._reindex()
        return set(histories)

    def _completed(self, asked: Operation) -> Operation | None:
        if is_item(asked.memory):
            return self._store.items.completed(asked)
        match asked:
            case Said(text=text) | Muted(text=text):
                asked = replace(asked, text=self.texts.unerased(text))
            case Changed(value=Text() as text):
                asked = replace(asked, value=self.texts.unerased(text))
            case Unlinked(newer, "supersedes", older) if self._store.meta.get(_HAS_CYCLE):
                link = self._supersessions().get((newer, older))  # it may not be in the view
                return replace(asked, at=link.at) if link else None
        return self.view.completed(asked)

    def _show_memory(self, history: list[Operation]) -> bool:
        """Replay all but a memory's links, and say whether that gave it another text."""
        added = next((each for each in history if isinstance(each, Added)), None)
        purges = [each for each in history if isinstance(each, Purged)]
        former_text = added and self.view.value(added.memory, "text")
        if added:
            self.view.show(added)  # the first counts, where two replicas imported one export
            for operation in history:
                if not (isinstance(operation, Added | Purged) or _is_link(operation)):
                    self.view.show(operation)
        for purge in purges:  # last, as a purge always wins
            self.view.show(purge)
        return bool(added and former_text and former_text != added.text)

    def _show_links(self, links: list[Linked | Unlinked]) -> None:
        for link in filter(self._has_both_ends, links):
            self.view.show(link)
        supersessions = [link for link in links if link.relation == "supersedes"]
        leads_to = self._store.links.leads_to
        has_cycle = any(leads_to(link.target, link.memory) for link in supersessions)
        if has_cycle or (supersessions and self._store.meta.get(_HAS_CYCLE)):
            self._show_supersessions()

    def _supersessions(self) -> dict[tuple[str, str], Linked]:
        """Those that were not taken back, by their ends; oldest first."""
        standing: dict[tuple[str, str], Linked] = {}
        for operation in filter(self._has_both_ends, self.log.supersessions()):
            if _is_link(operation):
                standing.pop((operation.memory, operation.target), None)
            if isinstance(operation, Linked):
                standing[operation.memory, operation.target] = operation
        return standing

    def _show_supersessions(self) -> None:
        """Two replicas can each make half of a cycle. The half that came later is left out."""
        self.view.drop_supersessions()
        has_cycle = False
        for link in self._supersessions().values():
            if self._store.links.leads_to(link.target, link.memory):
                has_cycle = True
            else:
                self.view.show(link)
        self._store.meta.put(_HAS_CYCLE, "yes" if has_cycle else "")

    def _has_both_ends(self, link: Operation) -> bool:
        return _is_link(link) and self.view.has(link.memory) and self.view.has(link.target)

    def _reindex(self) -> None:
        self._store.keywords.rebuild()
        self._store.meta.begin_epoch()


def _is_link(operation: Operation) -> TypeGuard[Linked | Unlinked]:
    return isinstance(operation, Linked | Unlinked)
