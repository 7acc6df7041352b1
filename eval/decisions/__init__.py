"""Whether a past decision comes back. The data is a clone of vectorize-io/sde-bench."""

from argparse import Namespace

from eval.decisions import chats, commits

_PARTS = ("chats", *commits.HALVES)


def run(options: Namespace) -> None:
    parts = options.corpus.split(",") if options.corpus else _PARTS
    if unknown := set(parts) - set(_PARTS):
        raise SystemExit(f"there is no part {min(unknown)!r}; there are: {', '.join(_PARTS)}")
    if "chats" in parts:
        chats.run(options)
    if halves := [half for half in commits.HALVES if half in parts]:
        commits.run(options, halves)
