"""Commits that were stored before an amend, a rebase or a squash gave them another hash."""

from collections.abc import Collection, Iterable, Iterator

from vecmory_mcp import words
from vecmory_mcp.importers import policies, reverts
from vecmory_mcp.records import Draft, Record

_Key = tuple[str, str, str]


class Rewrites:
    def __init__(self, stored: Iterable[Record], refs_in_history: Collection[str]) -> None:
        self._by_key: dict[_Key, Record] = {}
        self._by_title: dict[str, list[Record]] = {}
        for memory in stored:
            is_commit = memory.source == "import" and policies.is_commit(memory)
            if is_commit and memory.ref not in refs_in_history:
                self._by_key |= dict.fromkeys(_keys(memory), memory)
                self._by_title.setdefault(memory.text.partition("\n")[0], []).append(memory)

    def __bool__(self) -> bool:
        return bool(self._by_key)

    def earlier_form(self, draft: Draft) -> Record | None:
        """Any two of title, body and the author's time make it the same commit."""
        return next(filter(None, map(self._by_key.get, _keys(draft))), None)

    def squashed_into(self, draft: Draft, titles: Iterable[str]) -> Iterator[Record]:
        """The commits of a branch whose words this one repeats."""
        for title in titles:
            for memory in self._by_title.get(title, ()):
                body = memory.text.partition("\n")[2].split()
                if body and " ".join(body) in " ".join(draft.text.split()):
                    yield memory


def _keys(commit: Draft | Record) -> list[_Key]:
    title, _, body = commit.text.partition("\n")
    title, time = reverts.without_number(title), commit.created_at or ""
    if not body:
        return [(title, "", time)]
    body = words.sameness(body)
    return [(title, "", time), ("", body, time), (title, body, "")]
