"""How a call ended, from its output and what the host says of it. See `python -m eval outcomes`."""

import re
from typing import NamedTuple

from vecmory_mcp.store.work import Cause, Outcome

# Patterns stay strings, and most outputs meet few of them: a hook has no time to compile all.
_STOPPED: tuple[tuple[Outcome, Cause, str], ...] = (
    (
        "refused",
        "person",
        r"The user doesn't want to|.*\b(?:rejected by (?:the )?user|user rejected)",
    ),
    ("refused", "hook", r"(?:Hook )?PreToolUse:|Blocked: |Permission (?:to use|for this) .*denied"),
    ("interrupted", "", r"\[Request interrupted|Command (?:timed out|was aborted)|aborted by user"),
    ("interrupted", "", r"Exit code:? (?:124|130|137|143)\b"),
)
_RED = (
    r"(?<![\w.:/-])[1-9]\d* (?:(?:tests? )?failed|failing|fail$|failures?\b"
    r"|errors?(?:$|[,.)]| in | gen| occurred))"
    r"|^(?:--- )?FAIL(?:ED)?\b|^not ok\b|^\(fail\)|^[#\u2139] fail [1-9]|^panic: "
    r"|\b(?:Failures|Errors|Failed): +[1-9]|^\[ERROR\] Failed to execute|\bfixed, [1-9]\d* remain"
    r"|\bBUILD FAIL|^error: test failed|^error\[E\d+\]|\berror [A-Z]{2,3}\d+:"
    r"|:\d+(?::\d+)?: error\b"
    r"|^\S+\.go:\d+:\d+: |^error: could not compile|^[1-9]\d* issues?:"
)
_BROKEN = (
    r"^Traceback \(|^(?:error|fatal|Error|ERROR): |^make.*\*\*\*|^npm (?:ERR!|error)"
    r"|\bELIFECYCLE\b|\bERROR task failed|exited with code [1-9]"
)
_TESTS_RAN = (
    r"\b[1-9]\d* (?:tests? )?(?:passed|failed|passing|failing|pass$|fail$)"
    r"|^--- FAIL|^FAILED |^not ok"
)
_GREEN = r"(?i)\bpass(?:ed|ing)?\b|^ok\b|\bsuccess|\b0 (?:issues|errors|fail)"
_LACKING: tuple[tuple[Cause, str], ...] = (
    (
        "tool",
        r"command not found|^\S*sh: (?:\d+: )?\S+: not found|is not recognized as"
        r"|executable file not found|^env: .*No such file|Failed to spawn|[Mm]issing script"
        r"|(?:Script|Command) (?:\S+ )?not found|No rule to make target|no task \S+ found"
        r"|No version is set for|could not determine executable",
    ),
    ("module", r"No module named|Cannot find (?:module|package) '[^.]|cannot load such file"),
    (
        "flag",
        r"(?i:\b(?:unknown|unrecognized|invalid|illegal|no such|bad) (?:shorthand |json )?"
        r"(?:flag|option|switch|argument|command|subcommand|choice|field:))|unexpected argument '"
        r"|flag provided but not defined|is not a \w+ command|accepts (?:at most )?\d+ arg"
        r"|arguments are required|InputValidationError",
    ),
    ("name", r"Unknown skill|No such tool available|Agent type \S+ not found"),
    (
        "path",
        r"[Nn]o such file or directory|(?:File|Path|Directory) does not exist|\bEISDIR\b"
        r"|[Ff]ile (?:or directory )?not found|did not match any file|[Ii]s a directory"
        r"|[Nn]ot a directory|cannot find the path|not a git repository",
    ),
    (
        "access",
        r"[Pp]ermission denied|[Oo]peration not permitted|Read-only file system|Sandbox\(Denied"
        r"|Could not resolve host|[Aa]uthentication (?:required|failed)|HTTP 40[13]"
        r"|Cannot connect to the Docker|^error connecting to|Failed to log in",
    ),
    ("syntax", r"^\S+ (?:.*: )?(?:parse error near|syntax error near|no matches found|bad subst)"),
)
_MACHINE = (
    r"\bE(?:NOTFOUND|AI_AGAIN|CONNREFUSED|(?:NET|HOST)UNREACH|ADDRINUSE|NOSPC)\b|\bgaierror\b"
    r"|UnknownHostException|CERTIFICATE_VERIFY_FAILED|\bx509: |(?i:name resolution|no such host"
    r"|name or service not known|nodename nor servname|(?:not|n't) (?:resolve|translate) host"
    r"|network is (?:unreachable|down)|no route to host|connection refused|failed to connect"
    r"|(?:not|n't) connect to|handshake time|certificate (?:verify failed|has expired)"
    r"|local issuer certificate|address already in use|port is already allocated"
    r"|no space left on device|disk quota exceeded)"
)
# A program logs errors also in a run that passes, so such a line seldom names the failure.
# One that ends in a colon goes on in the next.
_LOGGED = r"\[?\d[\d:/.T -]{7}|(?:ERROR|WARNING):[\w.]+:\S|\[?WARN|time=|\{\"(?:level|time)"
# How a shell or a program begins a complaint of its own, unlike a log or a file that it shows.
_OWN_WORDS = r"(?:\(eval\)|[\w./-]+)(?::\d+)?: |ModuleNotFoundError|(?i:unknown|unrecognized) "
_SHELLS_WORDS = r"(?:\(eval\)|\S*sh)(?::\d+)?: "
_MISUSE = r"(?i)(?:error: )?(?:unknown|unrecognized|unexpected) "
_DROPS_OUTPUT = r"\| *(?:e?grep|rg|wc)\b|(?<!2)> ?[^&\s]+(?: 2>&1)? *\|\| *(?:true|:)"
_ONLY_SHOWS = (
    "cat head tail less grep egrep rg ag find fd ls tree wc sort uniq cut tr sed awk jq diff echo "
    "printf cd pwd which true gh git curl sleep nl env printenv tee xargs test ["
)
_TELLING = (
    r"\w(?:Error|Exception)\b(?::|$)|\bpanic(?::|ked)",
    r"(?i)\b(?:error|fatal)(?:\[\w+\]| \w+\d)?:|^E {2,}\S",
    # Jest's failing test, and Go's message or compiler error. Their "FAIL" lines say less.
    r"^● (?!Console)|^\S+\.go:\d+(?::\d+)?: \S",
    r"(?i)\bfail|\berror|\bexpected\b|\bnot ok\b|timed out|denied|refused",
)
_NOT_OUTPUT = r"(?i)exit code:? \d+$|process group|</?untrusted_context>|traceback |>\s|\d+\s*[|│]"
_LONGEST_LINE = 400
_LINES_READ = 150  # at each end of the output


class Ending(NamedTuple):
    outcome: Outcome
    cause: Cause = ""
    is_hidden: bool = False
    error: str = ""


def ending(line: str, output: str, *, has_failed: bool) -> Ending:
    """`line` is the command line, and empty for another tool. `has_failed` is the host's word."""
    if not has_failed and not _can_hide(line):
        return Ending("passed")
    lines = _lines(output)
    if has_failed:
        for outcome, cause, pattern in _STOPPED:
            if _first(f"^(?:{pattern})", lines[:2]):
                return Ending(outcome, cause)
        return _failure(lines, lines) or _failed(lines)
    if only_shows(line):  # an error in the output may be from the file or log that is shown
        names = "|".join(map(re.escape, _programs(line)))
        complaints = [each for each in lines if re.match(f"{_SHELLS_WORDS}|(?:{names}): ", each)]
        found = _lack([*complaints, *(each for each in lines[:1] if re.match(_MISUSE, each))])
        return found._replace(is_hidden=True) if found else Ending("passed")
    # `ls build/*; make` has run, whatever the look before it found.
    complaints = [each for each in lines if re.match(_OWN_WORDS, each) and not _is_a_look(each)]
    found = _failure(lines, complaints)
    if not found and not _first(_TESTS_RAN, lines) and _first(_BROKEN, lines):
        found = _failed(lines)
    if found:
        return found._replace(is_hidden=True)
    is_unreadable = re.search(_DROPS_OUTPUT, line) and not _first(_GREEN, lines)
    return Ending("unknown" if is_unreadable else "passed")


def is_red(line: str, output: str) -> bool:
    """Whether a runner's output tells of a failure, for a host that gives no exit status."""
    return not only_shows(line) and bool(_first(_RED, _lines(output)))


def only_shows(line: str) -> bool:
    """Whether a line runs nothing but programs that look things up."""
    return set(_programs(line)) <= set(_ONLY_SHOWS.split())


def may_run_git_hook(line: str) -> bool:
    return bool(re.search(r"\bgit (?:commit|push)\b", line))


def is_worth_keeping(line: str, ending: Ending) -> bool:
    """Whether the output may say how something went, and does not just show files."""
    return ending.outcome != "passed" or not only_shows(line) or may_run_git_hook(line)


def _programs(line: str) -> list[str]:
    """A rough reading, which spares the hook after each command a shell parser."""
    unquoted = re.sub(r"""'[^']*'|"[^"]*"|\d?>&\d|\\.""", "", line)
    return re.findall(r"(?:^|[;&|\n(])[ \t]*(?:env +)?(?:\w+=\S* +)*([^\s;&|()#]+)", unquoted)


def _is_a_look(complaint: str) -> bool:
    return complaint.partition(":")[0] in _ONLY_SHOWS.split() or "no matches found" in complaint


def _can_hide(line: str) -> bool:
    return any(mark in line.strip() for mark in "|;\n")


def _failure(lines: list[str], complaints: list[str]) -> Ending | None:
    """A missing file within a test that ran is that test's failure."""
    if not _first(_TESTS_RAN, lines) and (lack := _lack(complaints)):
        is_the_codes = lack.cause not in ("tool", "flag") and _first(_RED, lines)
        if not is_the_codes:
            return lack
    if _first(_RED, lines):
        return _failed(lines)
    return _lack([each for each in complaints if re.match(_SHELLS_WORDS, each)])


def _failed(lines: list[str]) -> Ending:
    """Without a red test or build, any trouble of the network or the machine explains it."""
    error = _error_line(lines)
    if _first(_TESTS_RAN, lines) or _first(_RED, lines):
        is_the_machines = re.search(_MACHINE, error) or (
            not _first(_TESTS_RAN, lines) and _first(_MACHINE, lines)
        )
        return Ending("failed", "machine" if is_the_machines else "", error=error)
    if trouble := _first(_MACHINE, lines):
        return Ending("could not run", "machine", error=trouble)
    return Ending("failed", error=error)


def _lack(lines: list[str]) -> Ending | None:
    for cause, pattern in _LACKING:
        if found := _first(pattern, lines):
            return Ending("could not run", cause, error=found)
    return None


def _error_line(lines: list[str]) -> str:
    own = [line for line in lines if not re.match(_NOT_OUTPUT, line)]
    unlogged = [
        line
        for before, line in zip(["", *own], own, strict=False)
        if not (re.match(_LOGGED, line) or (before.endswith(":") and re.match(_LOGGED, before)))
    ]
    if ignored := _first("^The following paths are ignored by", lines[:-1]):
        return f"{ignored} {lines[lines.index(ignored) + 1]}"
    if _first("^Traceback", lines):
        own, unlogged = own[::-1], unlogged[::-1]
    telling = (_first(pattern, each) for each in (unlogged, own) for pattern in _TELLING)
    found = next(filter(None, telling), "") or _first(r"\w", own)
    return re.sub(r"^E {2,}", "", found)


def _first(pattern: str, lines: list[str]) -> str:
    return next(filter(re.compile(pattern).search, lines), "") if lines else ""


def _lines(output: str) -> list[str]:
    plain = re.sub(r"\x1b\[[\d;]*m|</?tool_use_error>", "", output)
    lines = [line.strip().removeprefix("Output: ") for line in plain.splitlines()]
    lines = [line[:_LONGEST_LINE] for line in lines if line]
    del lines[_LINES_READ:-_LINES_READ]
    return lines
