"""What the person has asked for in this turn, which no guard or requirement stands against.

A word counts only where it is the action: "commit it" asks, "fix the last commit" does not.
Only digests of single words are kept, and only until the person speaks again.
"""

import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vecmory_mcp import words
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.language import speech
from vecmory_mcp.records import Record

if TYPE_CHECKING:
    from vecmory_mcp.guards.form import Guard

_LONGEST = 12_000  # characters read
_FILLER = (
    r"(?:(?:please|pls|plz|ok|okay|yes|yeah|yep|now|just|also|so|first|finally|next|lgtm|great"
    r"|go ahead|let'?s|lets|(?:can|could|would|will) (?:you|u|we)|you (?:can|may|should|must)"
    r"|we (?:can|should|need to)|i (?:want|need|would like|'d like) (?:you )?to|feel free to"
    r"|(?:it'?s |it is )?(?:fine|ok|okay|time) to|this time|for now|for once|this once|por favor"
    r"|i allow you to|make sure to|(?:don'?t|do not) forget to|only) +)*"
)
_CLAUSE_END = r"([,;:—–&]+(?= |$)| - | \(| (?:and|then|but|y)(?= ))"
_NEGATION = (
    r"(?<![\w-])(?:not|never|no|don'?t|\w+n't|cannot|stop|avoid|without|instead of|rather than"
    r"|nunca|sin)(?![\w-])"
)
_PUT_OFF = r"\b(?:later|tomorrow|(?:when|if|after|until) i)\b"
_STATEMENT = (
    r"^(?:\S+ ){1,4}(?:is|was|are|were|has|fails?|failed|broke|breaks|hangs|gives|looks|seems"
    r"|works|worked|keeps|takes|did|does)\b"
)
_GOVERNING = (
    rf"(?:(?:we|you|i) )?(?:(?:do|must|should) )?{_NEGATION} \w"
    r"|(?:why|how|did|before|should i|i'?ll|i will|(?:and |what )?if i)\b"
)
_ADDING_NOTHING = ("git", "it", "this", "that", "yet", "now", "anything", "though", "to", "use")
_OBJECT_BEGINS = r" (?:it|this|that|what|whatever|which|if|when|once|so|because|as|the)\b.*"
_LEADS_TO_ACTION = (
    r"(?:(?:use|run|rerun|do|try|execute|make|create|open|raise|submit|usa|haz|ejecuta|git|gh"
    r"|force|squash|sudo|an?|the|new|single|one|draft)[ -]+)*"
)
_BY_MEANS_OF = r"^(?:install|add|run|build|do|try|test|start)\b.*? (?:with|using|via) (\S+)"
_EDITING = (
    r"(?:hand-)?(?:edit|change|update|fix|modify|patch|add|remove|delete|write|rewrite|put|bump"
    r"|create|rename|use|keep|edita|cambia)\b"
)
_ADDING = ("add", "write", "put", "use", "keep", "create")
_ONLY_CONTEXT = r" (?:like|from|of|that|which|so|using|for|as|based|to match|to use|because)\b.*"
_WAIVER = (
    r"(?:^(?:skip|forget(?: about)?|no need (?:to run|for|to)|never ?mind|no"
    r"|(?:don'?t|do not) (?:need to run|run|rerun|bother(?: with)?|worry about))"
    r"|\b(?:without|skipping|sin)) (?:(?:running|the|any|all|full|unit) )*"
    r"(.+?)(?: (?:for|this|now|here|today|please|pls|first|again|though|suite|step|i|it)\b.*)?$"
)
_ASSENT = r"(?:y|yes|yep|yeah|sure|ok|okay|proceed|go ahead|go for it|do it|please|pls|si|[ ,.!])+"
_OFFER = r"(?i)^(?:(?:shall|should|can|may) i|(?:do you |would you )?(?:want|like) me to|ready to) "
_SLASH_COMMAND = r"(?:\A\s*|<command-name>)[/$]([\w:-]{1,80})(?![\w/.])"
_EXPANDED = r"\s*(?:Base directory for this skill|<skill>|<command-)"
# For waivers only: "skip the tests" names pytest, but "use vitest" does not ask for jest.
_STEP_OF = {
    **dict.fromkeys(("tests", "testing", "pytest", "jest", "vitest", "rspec", "specs"), "test"),
    **dict.fromkeys(("linting", "linter", "eslint", "ruff", "clippy", "biome"), "lint"),
    **dict.fromkeys(("types", "typecheck", "mypy", "pyright", "tsc"), "type"),
    **dict.fromkeys(("fmt", "formatting", "formatter", "prettier", "black"), "format"),
    **dict.fromkeys(("checks", "verification"), "check"),
    **dict.fromkeys(("hooks", "hook"), "verify"),
    "building": "build",
}
_SAME = {"master": "main", "-f": "force"}
_EVERYDAY_VERBS = ("add", "apply", "clean", "mv", "reset", "restore", "rm", "switch")
_NOT_ABOUT_GIT = (
    r"(?:commit|pr) (?:messages?|titles?|descriptions?|hooks?)\b"
    r"|(?:push|pull|merge) (?:the|these|those|both|two|an?) (?!.*\b(?:branch|change|commit|fix"
    r"|pr|tag|work|latest|main|master|origin|remote|upstream|github)(?:e?s)?\b)"
)
_GIT_ACTIONS = ("commit", "push", "pr", "merge")


class Orders(NamedTuple):
    """Each entry holds the digests of one clause's words."""

    actions: Sequence[tuple[list[int], list[int]]] = ()
    """The words that are its action, and all of them."""
    edits: Sequence[list[int]] = ()
    waivers: Sequence[list[int]] = ()
    bans: Sequence[list[int]] = ()

    def narrowed(self, guard: "Guard") -> "Guard":
        """Without the commands that they ask for."""
        kept = (pattern for pattern in guard.patterns if not self.ask_to_run(pattern))
        return guard._replace(patterns=tuple(kept))

    def ask_to_edit(self, guard: "Guard", file: Path) -> bool:
        """By the file's name, or that of the guarded folder which holds it."""
        folders = [each.rstrip("/*") for each in guard.patterns]
        holding = [each for each in folders if f"/{each}/" in file.as_posix()]
        return any(map(self.ask_to_write, [file.name, *holding]))

    def set_aside(self, rule: Record, sentence: str) -> bool:
        """Whether what a report's sentence tells against a rule was asked for."""
        from vecmory_mcp.guards import paths
        from vecmory_mcp.guards.form import Guard

        patterns = Guard.read(rule.text, rule.avoid, rule.unless).patterns
        told = [each for each in patterns if each in sentence] or patterns
        files = [each for each in told if paths.is_glob(each)]
        if any(map(self.ask_to_run, told)) or any(map(self.ask_to_write, files)):
            return True
        is_waived = bool(rule.requires) and self.waive([rule.requires or ""])
        return is_waived or self.ask_to_add(rule.avoid_text or "")

    def ask_to_run(self, prefix: str) -> bool:
        """Whether they ask for what a guard's pattern names."""
        from vecmory_mcp.guards import programs

        named = [word for word in _words(prefix) if word != "origin"]
        if named[-2:] == ["no", "verify"] and self.waive(["verify"]):
            return True
        if named[1:] and named[0] == "git" and named[1] in _EVERYDAY_VERBS:
            named = [*named[1:], "git"]  # "clean up the code" is no order to run `git clean`
        elif named[1:] and named[0] in ("git", "gh"):  # no one says "git" for a commit
            named = [word for word in named[1:] if word != "create"] or named
            if named[1:] and named[0] in ("pr", "issue", "release"):
                named = named[1:] if named[0] == "pr" else named[::-1]
        elif named and re.fullmatch(programs.INSTALLERS, named[0]) and "-" not in prefix:
            named = named[:1] if named[1:2] != ["publish"] else named[1:]
        marks = _marks(named)
        # "Do not commit secrets" takes back no order to commit, whereas "do not commit yet" does.
        outright = {*marks, *_marks(_ADDING_NOTHING)}
        if not marks or any(set(marks) <= set(ban) <= outright for ban in self.bans):
            return False
        options = set(_marks(_options(prefix))) if prefix.startswith("-") else set()
        return any(
            (marks[0] in action or options.intersection(clause)) and set(marks) <= set(clause)
            for action, clause in self.actions
            if action
        )

    def ask_to_write(self, name: str) -> bool:
        """Whether they ask for an edit that names this file, folder or text."""
        marks = set(_marks(_words(name)))
        is_banned = any(marks <= set(ban) for ban in self.bans)
        return bool(marks) and not is_banned and any(marks <= set(edit) for edit in self.edits)

    def ask_to_add(self, text: str) -> bool:
        """As "remove the print calls" names the text, but does not ask for more of it."""
        marks, adding = set(_marks(_words(text))), set(_marks(_ADDING))
        named = (action for action, clause in self.actions if marks <= set(clause))
        return self.ask_to_write(text) and any(adding.intersection(each) for each in named)

    def waive(self, prefixes: Iterable[str]) -> bool:
        named = set(_marks([*_steps(" ".join(prefixes)), "check"]))
        return any(waiver and set(waiver) <= named for waiver in self.waivers)


def current(session: Session) -> Orders:
    """A subagent works under the orders of its parent's turn."""
    event = session.event
    turn, *kept = json.loads(session.main_turn.orders.get() or '[""]')
    has_ended = turn and event.turn and turn != event.turn and not event.agent
    return Orders() if has_ended else Orders(*kept)


def keep(session: Session, prompt: str, offer: str) -> None:
    """`offer` is what `keep_offer` kept in the turn before."""
    if session.event.agent or not _has_checks(session):
        return
    prompt = prompt[:_LONGEST]
    if offer and re.fullmatch(_ASSENT, speech.plain(prompt)):
        given = Orders(*json.loads(offer))
    else:
        given = read("\n".join(_texts(prompt, session.workspace.project.root)))
    session.main_turn.orders.set(json.dumps([session.event.turn, *given]))


def keep_offer(session: Session, report: str) -> None:
    """A plain yes to "Shall I push?" is an order to push."""
    # The last line alone, as a longer cut could begin within fenced code.
    if _has_checks(session) and (said := words.sentences(report.rpartition("\n")[2][-500:])):
        question = said[-1]
        if re.match(_OFFER, question) and " or " not in question:
            session.main_turn.offer.set(json.dumps(read(re.sub(_OFFER, "", question))))


def is_slash_command(prompt: str) -> bool:
    return bool(re.search(_SLASH_COMMAND, prompt[:500]))


def read(text: str) -> Orders:
    actions, edits, waivers, bans = [], [], [], []
    for clause in _clauses(text):
        if waiver := re.search(_WAIVER, clause):
            is_refused = re.search(_NEGATION, clause[: waiver.start()])
            if not is_refused and not re.search(_STATEMENT, clause[: waiver.end(1)]):
                waivers += [_marks(_steps(each)) for each in waiver[1].split(" or ")]
        wanted, *banned = re.split(_NEGATION, clause, maxsplit=1)
        bans += [_marks(_words(re.sub(_ONLY_CONTEXT, "", each))) for each in banned]
        if not wanted.strip() or _is_no_order(wanted):
            continue
        if "--no-verify" in wanted:
            waivers.append(_marks(["check"]))
        lead = re.match(_LEADS_TO_ACTION, wanted)
        end = lead.end() if lead and not wanted.startswith(("the ", "a ", "an ")) else 0
        action = [*_words(wanted[:end]), *_words(wanted[end:])[:1]]
        action += re.findall(_BY_MEANS_OF, wanted)
        if wanted.startswith("gh "):
            action = _words(wanted)[:3]
        elif wanted.startswith("open the "):  # to look at it
            action = []
        elif re.match(_NOT_ABOUT_GIT, wanted[end:]):  # "merge these two functions"
            action = _words(wanted[:end])
        actions.append((_marks(action), _marks([*_words(wanted), *_options(wanted)])))
        if re.match(_EDITING, wanted):
            edits.append(_marks(_words(re.sub(_ONLY_CONTEXT, "", wanted))))
    return Orders(actions, edits, waivers, bans)


def _is_no_order(clause: str) -> bool:
    """As "npm install fails" is none, whereas "commit what is staged" is one."""
    opening = re.sub(_OBJECT_BEGINS, "", clause)
    return bool(re.search(_PUT_OFF, clause) or re.search(_STATEMENT, opening))


def _clauses(text: str) -> Iterator[str]:
    text = re.sub(r"[`\"“”]|\*\*", "", speech.plain(text)).replace("pull request", "pr")
    for sentence in re.split(r"\n|(?<=[.!?]) +", text):
        sentence = re.sub(r"^\s*(?:[-*+#$!>]+|\d+[.)]) *", "", " ".join(sentence.split())[:500])
        carried = ""
        pieces = ["", *re.split(_CLAUSE_END, sentence.rstrip(".!?"))]
        for joint, piece in zip(pieces[::2], pieces[1::2], strict=True):
            clause = re.sub(f"^{_FILLER}", "", piece.strip())
            is_listed = joint == " and" or (
                joint == "," and re.fullmatch(r"\w+(?: or .*)?", clause)
            )
            if carried == "skip" and is_listed and " " not in clause.removeprefix("the "):
                yield f"skip {clause}"  # "skip the tests and lint"
            if carried == "not" and is_listed and not clause.startswith(("pls", "please")):
                yield f"not {clause}"  # "don't commit and push"
                continue
            yield clause
            if re.match(_WAIVER, clause):
                carried = "skip"
            else:  # a question or a condition governs its whole list, too
                carried = "not" if re.match(_GOVERNING, clause) else ""


def _texts(prompt: str, root: Path) -> Iterator[str]:
    if found := re.search(_SLASH_COMMAND, prompt[:500]):
        name = re.split(r"[-_]", found[1].rpartition(":")[2])
        yield from name if set(name) <= set(_GIT_ACTIONS) else [" ".join(name)]
        yield _command_text(found[1], root)
        prompt = prompt[found.end() :]
    if found or re.match(_EXPANDED, prompt):
        yield re.sub(r"</?command-\w+>", "\n", prompt)
    else:
        yield speech.own_words(prompt)


def _command_text(name: str, root: Path) -> str:
    """Most hosts give a hook only the name."""
    home, moved = Path.home(), os.environ.get
    hosts = (".cursor", ".agents", ".codex", ".gemini", ".opencode")
    folders = [
        *(root / each for each in (".claude", *hosts, ".github")),
        Path(moved("CLAUDE_CONFIG_DIR") or home / ".claude"),
        *(home / each for each in hosts),
        Path(moved("COPILOT_HOME") or home / ".copilot"),
        Path(moved("XDG_CONFIG_HOME") or home / ".config") / "opencode",
    ]
    files = ("commands/{}.md", "command/{}.md", "skills/{}/SKILL.md", "commands/{}.toml")
    path = name.replace(":", "/").strip("/")
    for folder in folders:
        for file in (each.format(path) for each in files):
            with (
                suppress(OSError),
                (folder / file).open(encoding="utf-8-sig", errors="replace") as f,
            ):
                return f.read(_LONGEST)
    return ""


def _has_checks(session: Session) -> bool:
    return any(store.memories.enforceable() for store in session.workspace.stores())


def _words(text: str) -> list[str]:
    found = re.findall(r"(?<!\S)-f\b|[^\W_]+", speech.plain(text))
    return [_SAME.get(word, word) for word in found]


def _steps(text: str) -> list[str]:
    return [_STEP_OF.get(word, word) for word in _words(text)]


def _options(text: str) -> list[str]:
    return [f"-{_words(each)[0]}" for each in re.findall(r"(?<!\S)--?[a-zA-Z]+", text)]


def _marks(found: Iterable[str]) -> list[int]:
    return [zlib.crc32(word.encode(errors="replace")) for word in found]
