"""Real tool calls, replayed in order through the hooks. No command in them is ever run."""

import argparse
import os
import tempfile
from pathlib import Path
from unittest import mock

from eval import scratch
from eval.calls import cost, rows
from eval.calls.checks import Checks
from eval.calls.claims import Claims
from eval.calls.failed_calls import FailedCalls
from eval.calls.history import History
from eval.calls.replay import Replay
from eval.calls.totals import Totals
from eval.calls.watcher import Watcher
from eval.calls.writing import Writing

FIGURES: dict[str, type[Watcher]] = {
    "checks": Checks,
    "claims": Claims,
    "failed-calls": FailedCalls,
    "history": History,
}
"""Sets of figures, by their names in `--figures`."""

_RAM_DISK = Path("/dev/shm")
_CALLS_ONLY = "prompt_recall = false\nreport_check = false\n"


def run(options: argparse.Namespace) -> None:
    if "cost" in options.figures:  # real processes, on the real clock
        if len(options.figures) > 1:
            raise SystemExit("ask for the figures 'cost' in a run of their own")
        cost.run(options)
        return
    if unknown := set(options.figures) - set(FIGURES):
        known = ", ".join([*FIGURES, "cost"])
        raise SystemExit(f"there are no figures {min(unknown)!r}; there are: {known}")
    kinds = [Totals, *(FIGURES[name] for name in options.figures or ["failed-calls"])]
    watchers = [kind(options) for kind in ([*kinds, Writing] if options.out else kinds)]
    folder = str(_RAM_DISK) if os.access(_RAM_DISK, os.W_OK) else None
    with scratch.cached_vectors(), mock.patch.object(tempfile, "tempdir", folder):
        for name, path in rows.files(options.data, options.corpus).items():
            if played := rows.read(path):
                _replay(name, played, watchers, options)
    for watcher in watchers:
        watcher.report()


def _replay(
    name: str, played: list[rows.Row], watchers: list[Watcher], options: argparse.Namespace
) -> None:
    with (
        scratch.home(options.model) as home,
        scratch.set_clock(played[0].time) as move_to,
        Replay(name, played, home) as replay,
    ):
        if options.calls_only:
            (replay.workspace.home / "settings.toml").write_text(_CALLS_ONLY, encoding="utf-8")
        replay.workspace.embedder()  # as a server does before the first event
        for watcher in watchers:
            watcher.begin(replay)
        asked_for = [each for each in watchers if type(each) in FIGURES.values()]
        for row in played:
            if asked_for and all(watcher.has_enough() for watcher in asked_for):
                break
            move_to(row.time)
            for watcher in watchers:
                watcher.before(replay, row)
            answers = replay.play(row)
            for watcher in watchers:
                watcher.see(replay, row, answers)
        for watcher in watchers:
            watcher.end(replay)
