"""Every page of `vecmory ui`, over HTTP, in a large store and a small one that take turns."""

import math
import random
import statistics
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit
from urllib.request import ProxyHandler, build_opener

from eval import figures, scratch
from eval.corpus import corpora
from eval.timing import Texts, ratio
from vecmory_mcp.records import MODES, Actor, Draft
from vecmory_mcp.store import operations
from vecmory_mcp.store.activity import Act
from vecmory_mcp.team import membership, sync
from vecmory_mcp.workspace import Workspace

_LARGE = 30_000
_SMALL = 1_000
_TURNS = 15
_A_PAGE = 50
_MEMORIES_FOR_EACH_ACT = 6
_ACTS = ("injection", "injection", "objection")


@dataclass(frozen=True)
class Served:
    link: str
    size: int
    linked: list[str]
    """The memories that have a fix."""
    unlinked: list[str]
    import_name: str
    folder: Path

    def milliseconds(self, address: str, form: dict[str, str] | None = None) -> float:
        """Of one request, with the page that a form leads to. Any fault raises."""
        server, wanted = urlsplit(self.link), urlsplit(address)
        query = urlencode(parse_qsl(server.query) + parse_qsl(wanted.query))
        url = server._replace(path=wanted.path, query=query).geturl()
        browser = build_opener(ProxyHandler({}))
        start = time.perf_counter()
        with browser.open(url, urlencode(form).encode() if form else None) as response:
            response.read()
        return (time.perf_counter() - start) * 1000


def run(options: Namespace) -> None:
    texts = Texts.of(list(corpora(options)))
    large = min(_LARGE, len(texts.memories))
    small = min(_SMALL, large // 2)
    with scratch.home(options.model), ExitStack() as cleanup:
        sites = [cleanup.enter_context(_serving(texts, size)) for size in (small, large)]
        times = _timed(sites, texts.queries[:_TURNS])
    rows = []
    for name, (in_small, in_large) in times.items():
        baseline, median = statistics.median(in_small), statistics.median(in_large)
        rows.append(
            [
                name,
                f"{baseline:,.0f}",
                f"{median:,.0f}",
                ratio(median, baseline),
                f"{max(in_large):,.0f}",
            ]
        )
    header = ["Page", f"At {small:,}", f"At {large:,}", "Ratio", f"Slowest at {large:,}"]
    figures.table("The review page, in ms", header, rows)


def _timed(sites: list[Served], queries: list[str]) -> dict[str, list[list[float]]]:
    """For each request, its times on each site."""
    times = {}

    def measure(name: str, place: int, address: str, form: dict[str, str] | None = None) -> None:
        of_sites = times.setdefault(name, [[] for _ in sites])
        of_sites[place].append(sites[place].milliseconds(address, form))

    for turn, query in enumerate(queries):
        for place, site in enumerate(sites):
            memory = site.linked[turn % len(site.linked)]
            for name, address in _addresses(site, query, memory).items():
                measure(name, place, address)
            edit = {"text": f"Again: {query}"}
            measure("Saving an edit", place, f"/memories/{site.unlinked[turn]}/edit", edit)
    for place, site in enumerate(sites):
        with _in_a_team(site.folder):
            measure("Team, with all of the import waiting, once", place, "/team")
        form = {"entry": site.import_name, "confirmed": "yes"}
        measure("Reverting the whole import, once", place, "/revert", form)
    return times


def _addresses(site: Served, query: str, memory: str) -> dict[str, str]:
    searches = {
        f"Search, `{mode}`": f"/search?{urlencode({'q': query, 'mode': mode})}" for mode in MODES
    }
    return {
        "Overview": "/",
        "Overview, 90 days": "/?days=90",
        **searches,
        "Memories": "/memories",
        "Memories, last page": f"/memories?page={math.ceil(site.size / _A_PAGE)}",
        "Memories, only the superseded": "/memories?state=superseded",
        "Memories, only the stale": "/memories?stale=1",
        "A memory with its fix": f"/memories/{memory}",
        "The form for adding": "/add",
        "The form for editing": f"/memories/{memory}/edit",
        "Dead ends": "/dead-ends",
        "Failed calls": "/failed-calls",
        "Activity": "/activity",
        "Activity, only objections": "/activity?kind=objection",
        "Journal": "/journal",
        "Asking before a revert": f"/revert?entry={site.import_name}",
    }


@contextmanager
def _serving(texts: Texts, size: int) -> Iterator[Served]:
    lines = list(texts.lines(size))
    with scratch.cached_vectors():
        folder = scratch.project(lines)
        with Workspace(folder) as workspace:
            import_name = workspace.store().journal.latest(1)[0].run
            _use(workspace, lines, texts.queries)
        scratch.command(folder, "reindex")
    _commit(folder)
    linked = [line["id"] for line in lines if line["links"]]
    unlinked = [line["id"] for line in lines if not line["links"]]
    command = [sys.executable, "-m", "vecmory_mcp", "--project", folder, "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Served(
                server.stdout.readline().strip(), size, linked, unlinked, import_name, folder
            )
        finally:
            server.terminate()  # not a kill, so that it still prints a fault


@contextmanager
def _in_a_team(folder: Path) -> Iterator[None]:
    remote = f"{folder}.git"
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    subprocess.run(["git", "-C", folder, "remote", "add", "origin", remote], check=True)
    with Workspace(folder) as workspace:
        membership.join(workspace, membership.plan(workspace, "git"))
        sync.sync(workspace)  # as `vecmory team join` does
        yield
        membership.leave(workspace)


def _commit(folder: Path) -> None:
    """Only in a repository are memories checked for being stale."""
    git = ["git", "-C", folder, "-c", "user.name=Eval", "-c", "user.email=eval@example.com"]
    subprocess.run([*git, "init", "--quiet"], check=True)
    subprocess.run([*git, "commit", "--quiet", "--allow-empty", "-m", "Begin"], check=True)


def _use(workspace: Workspace, lines: list[dict], queries: list[str]) -> None:
    """A page of corrections and of journal rows, and activity in proportion to the store."""
    for query in queries[-_A_PAGE:]:
        added = operations.add(Draft(f"Never again: {query}", "correction"), "human")
        workspace.store().apply("remember", Actor("human", "library"), [added])
    chance = random.Random(figures.SEED)
    for _ in range(len(lines) // _MEMORIES_FOR_EACH_ACT):
        line = chance.choice(lines)
        kind, query = chance.choice(_ACTS), chance.choice(queries)
        sentences = {line["id"]: query} if kind == "objection" else {}
        act = Act(kind, [line["id"]], query, len(line["text"]), "eval", sentences=sentences)
        workspace.activity().record(act)
