"""`python -m eval.prepare`: a data set, from a pinned commit of its public source."""

import argparse
import tempfile
from pathlib import Path

from eval.prepare import archives, locomo, tickets
from eval.prepare.clones import Clone, Source

SOURCES = {
    "rust": Source("brson/rust-issue-archive", "ea867f0669e90a93b114a63c0cae9f2cac42df69"),
    "bitcoin": Source(
        "bitcoin-data/github-meta-backup", "38ff838983b476d537ce8607870c58a1ea4fc74c"
    ),
    "locomo": Source("snap-research/locomo", "e76cdff4a04fce19090596d49862fe87a5c15aaa"),
    "sde-bench": Source("vectorize-io/sde-bench", "afcce15c1f608242e28e48832c301f39c5aed708"),
    "boltons": Source("mahmoud/boltons", "979fa9b613fa8c0a455ae16ea6f2ec91c11ecafe"),
    "git-sync": Source("entireio/git-sync", "298c7f1f1be36eea6401f9cc61701549ecee2983"),
    "code-insights": Source("melagiri/code-insights", "4177d3c496a4a517ff72aa2f4a813dd69865371c"),
    "angle": Source("google/angle", "80760643c85e1dfe07d389ee5c9baa9198e3f870"),
    "snuba": Source("getsentry/snuba", "61009262d9a0b81ba952265a7f245e502674cef2"),
}
_HISTORIES = ("boltons", "git-sync", "code-insights", "angle", "snuba")
_RUST_NAMES = ("rust-lang/rust", "mozilla/rust", "graydon/rust")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m eval.prepare",
        epilog="\n".join(f"{name:15}{s.repository} at {s.commit}" for name, s in SOURCES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("name", choices=SOURCES, metavar="NAME")
    parser.add_argument("--into", type=Path, required=True, metavar="FOLDER", help="for --data")
    parser.add_argument(
        "--from", type=Path, dest="clone", help="a clone that has the commit; default: GitHub"
    )
    options = parser.parse_args(arguments)
    try:
        _prepare(options.name, options.into, options.clone)
    except OSError as error:
        raise SystemExit(f"{options.name} could not be prepared: {error}") from None


def _prepare(name: str, into: Path, existing: Path | None) -> None:
    if (into / name).exists():
        raise SystemExit(f"{into / name} is there already; remove it to prepare it again")
    into.mkdir(parents=True, exist_ok=True)
    # Made aside and then moved, so that a failure leaves nothing that a suite would read.
    with tempfile.TemporaryDirectory(dir=into, prefix=".preparing-") as scratch:
        made = Path(scratch, "made")
        made.mkdir()
        folder = Path(scratch, "clone").resolve()
        if existing:
            clone = Clone.copy(existing, SOURCES[name], folder)
        else:
            clone = Clone.fetch(SOURCES[name], folder, with_history=name in _HISTORIES)
        for path in _make(name, clone, made):
            target = into / path.relative_to(made)
            target.parent.mkdir(exist_ok=True)
            path.replace(target)
            print(f"Wrote {target}")


def _make(name: str, clone: Clone, made: Path) -> list[Path]:
    match name:
        case "rust":
            return tickets.write(archives.rust(clone), _RUST_NAMES, made / "tickets", name)
        case "bitcoin":
            threads = archives.bitcoin(clone)
            return tickets.write(threads, ("bitcoin/bitcoin",), made / "tickets", name)
        case "locomo":
            return [locomo.write(clone, made)]
        case "sde-bench":
            clone.check_out()
            return [clone.folder.rename(made / name)]
        case _:  # a history is read through git, and needs no work tree
            return [clone.folder.rename(made / name)]
