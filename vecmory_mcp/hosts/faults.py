"""A project's recent faults: the person hears of each kind once, and `doctor` lists them."""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from vecmory_mcp import clock, home, redaction, render
from vecmory_mcp.errors import VecmoryError, describe
from vecmory_mcp.project import locate
from vecmory_mcp.store.steady_clock import SteadyClock

HOOK = "a hook"

_MOST_KINDS = 20
_LONGEST_TEXT = 500
_DAYS_KEPT = 7
_DAYS_BETWEEN_NOTICES = 1
_SECONDS_BETWEEN_WRITES = 60  # a background loop may meet the same fault on every round
_PARTICULARS = re.compile(r"\([^()]*\)|'[^']*'|\b\w*\d\w*")


@dataclass(frozen=True)
class Fault:
    """The latest fault of one kind in one part of vecmory."""

    part: str
    kind: str
    text: str
    at: str
    told_at: str = ""


def record(folder: Path, part: str, error: Exception) -> None:
    fault, known = _as_fault(part, error), recent(folder)
    if earlier := _same_kind(known, fault):
        if _is_since(earlier.at, clock.ago(seconds=_SECONDS_BETWEEN_WRITES)):
            return
        fault = replace(fault, told_at=earlier.told_at)
    _write(folder, fault)


def is_news(folder: Path, error: Exception) -> bool:
    """Record a hook's fault, and say whether the person has yet to hear of its kind today."""
    fault, known = _as_fault(HOOK, error), recent(folder)
    earlier = _same_kind(known, fault)
    if earlier and _is_since(earlier.told_at, clock.ago(days=_DAYS_BETWEEN_NOTICES)):
        return False
    _write(folder, replace(fault, told_at=fault.at))
    return True


@contextmanager
def recording(folder: Path, part: str) -> Iterator[None]:
    """For work that nobody waits for: a fault ends the block and leaves a trace."""
    try:
        yield
    except Exception as error:
        if folder.is_dir():  # a worktree may be removed in the midst of it, which is no fault
            record(folder, part, error)


def recent(folder: Path) -> list[Fault]:
    """Newest first."""
    return _since(folder, clock.ago(days=_DAYS_KEPT))


def _since(folder: Path, oldest: str) -> list[Fault]:
    found: list[Fault] = []
    for log in _logs(folder):
        with suppress(OSError, ValueError, TypeError):  # a damaged log starts afresh
            logged = [Fault(**json.loads(line)) for line in log.read_bytes().splitlines()]
            found += [fault for fault in logged if fault.at > oldest]
    found.sort(key=lambda fault: fault.at, reverse=True)
    return [fault for fault in found if _same_kind(found, fault) is fault]


def clear(folder: Path) -> None:
    for log in _logs(folder):
        with suppress(OSError):
            log.unlink()


def _as_fault(part: str, error: Exception) -> Fault:
    kind = type(error).__name__
    if isinstance(error, VecmoryError | OSError):
        text = _loggable(describe(error))
        kind += f": {_PARTICULARS.sub('', text)}"
    else:
        text = _loggable(f"{kind}: {error}") + _origin(error)
    return Fault(part, kind, text, clock.now())


def _loggable(text: str) -> str:
    return render.one_line(redaction.redact(text), _LONGEST_TEXT)


def _origin(error: Exception) -> str:
    """Where a bug struck, for whoever reports it."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""


def _same_kind(known: list[Fault], fault: Fault) -> Fault | None:
    return next(
        (each for each in known if (each.part, each.kind) == (fault.part, fault.kind)), None
    )


def _is_since(at: str, since: str) -> bool:
    """A time in the future is a clock's mistake, and must not silence anything."""
    return since < at <= clock.now()


def _write(folder: Path, fault: Fault) -> None:
    known = _since(folder, SteadyClock(home.data_folder()).ago(days=_DAYS_KEPT))
    earlier = _same_kind(known, fault)
    kept = [fault, *(each for each in known if each is not earlier)][:_MOST_KINDS]
    lines = "".join(f"{json.dumps(asdict(each))}\n" for each in kept)
    for log in _logs(folder):
        try:
            with home.replacing(log) as draft:
                draft.write_text(lines, encoding="utf-8")
        except OSError:
            continue
        return


def _logs(folder: Path) -> list[Path]:
    """The second is for when the fault is that the data folder cannot be written."""
    import tempfile

    data = home.data_folder()
    with suppress(OSError, ValueError):
        folder = locate(folder)[0]
    name = f"{zlib.crc32(ascii((data, folder)).encode()):08x}.jsonl"
    logs = [data / "faults" / name]
    with suppress(OSError):  # on a full disk, no folder passes for a temporary one
        logs.append(Path(tempfile.gettempdir(), f"vecmory-fault-{name}"))
    return logs
