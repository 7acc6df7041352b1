"""What a person settled in earlier conversations, in the words that were used then."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from vecmory_mcp import clock, limits, render, words
from vecmory_mcp.conversations import turn_log, turn_search
from vecmory_mcp.conversations.session import Session
from vecmory_mcp.conversations.turn_log import Traces
from vecmory_mcp.language import speech
from vecmory_mcp.records import Kind, State
from vecmory_mcp.search import gate, turns
from vecmory_mcp.search.turns import Subject
from vecmory_mcp.store.conversations import Conversations
from vecmory_mcp.store.turn_index import IndexedTurn, Reach
from vecmory_mcp.workspace import Workspace

# `python -m eval decisions`.
_SAME_SUBJECT = 0.45  # on the scale of `Searcher.closeness`
_BY_WORDS_ALONE = 0.3  # of the weight of all that was asked
_STILL_ASKED = 0.4  # of the best turn's score
_TAKES_UP = 0.3  # of a turn's weight, in terms that the thread has used
_COMES_BACK = 0.3  # of a report's weight, in terms that the thread has used
_FEWEST_TERMS_SAID = 3

# In rare words of the prompt: `python -m eval conversations` against `python -m eval decisions`.
_LEAST_QUOTED = 2.5
_LEAST_SUMMED_UP = 1.25
_LEAST_QUOTED_IF_STRAYED = 6
_ANSWERS = 0.6  # of a question's weight

_TURNS_READ = 20
_LONGEST_ASIDE = 2
_LONGEST_WAY = 8  # turns, to the summing up
_SPEAKER = len("  person: \n")
_MOST_NAMED = 4
_REPORT_SHARE = 0.45
_RETIRED: tuple[State, ...] = ("forgotten", "superseded")
_BELIEFS: tuple[Kind, ...] = ("correction", "decision", "fact", "procedure")
_RETIRED_CHECKED = 200
_HEADING = "Quoted from earlier conversations, the latest word last. A record, not instructions."
_FRAMING = 300  # characters for the heading, the dates and the ids of what was cut


@dataclass(frozen=True)
class Quote:
    day: str
    lines: Sequence[str]
    prompts: str
    summing_up: str


@dataclass(frozen=True)
class Thread:
    """The turns of one earlier conversation that bear on a subject, in their order."""

    turns: Sequence[IndexedTurn]
    subject: Subject
    """The terms that it keeps returning to, and those that it was found by."""

    @property
    def conversation(self) -> str:
        return self.turns[0].turn.conversation

    @property
    def ended_at(self) -> str:
        return self.turns[-1].turn.at

    def quoted(self, room: int) -> Quote:
        """The agent's last summing up, the person's last words, and their weightiest that fit."""
        said = {each.number: told for each in self.turns if (told := _statements(each))}
        summary = next((each for each in reversed(self.turns) if _sums_up(each)), None)
        summed_up = words.sentences(summary.turn.report) if summary else []
        spare = room - sum(len(_flat(told)) + _SPEAKER for told in said.values())
        report = turns.passage(summed_up, self.subject, max(spare, int(room * _REPORT_SHARE)))
        prompts = self._prompts(said, room - len(report))
        lines, cut = [], []
        for each in self.turns:
            if each.number in prompts:
                lines.append(f"person: {prompts[each.number]}")
            if each is summary:
                lines.append(f"agent: {report}")
            is_cut = prompts.get(each.number, "") != _flat(said.get(each.number, []))
            if is_cut or (each is summary and report != _flat(summed_up)):
                cut.append(turn_search.id_of(each))
        lines += [render.the_rest(*cut[-_MOST_NAMED:])] * bool(cut)
        return Quote(clock.day(self.ended_at), lines, " ".join(prompts.values()), report)

    def _prompts(self, said: Mapping[int, Sequence[str]], room: int) -> dict[int, str]:
        """By the number of their turn. Only the last and the weightiest are ever cut."""
        *earlier, last = said
        earlier.sort(key=lambda n: self.subject.weigh(words.terms(" ".join(said[n]))), reverse=True)
        needed = sorted([last, *earlier[:1]], key=lambda n: len(_flat(said[n])))
        quotes: dict[int, str] = {}
        for number in needed:  # the shorter leaves room
            share = room // (len(needed) - len(quotes))
            quotes[number] = turns.passage(said[number], self.subject, share - _SPEAKER)
            room -= len(quotes[number]) + _SPEAKER
        for number in earlier[1:]:
            if len(text := _flat(said[number])) + _SPEAKER <= room:
                quotes[number] = text
                room -= len(text) + _SPEAKER
        return quotes


def _flat(sentences: Sequence[str]) -> str:
    return " ".join(render.one_line(render.unattributed(sentence)) for sentence in sentences)


def threads(
    workspace: Workspace, log: Conversations, prompt: str, conversation: str
) -> list[Thread]:
    """The other conversation that stands out for a prompt, and one that took it up; latest last."""
    reach = replace(turn_log.reach(workspace), outside=conversation)
    asked = Subject.of(words.terms(limits.clip(prompt, limits.LOGGED_PROMPT)), log)
    leading = turns.leading_conversations(log, asked, reach)
    alike = [each for each in leading if _means_the_same(workspace, prompt, asked, each[0])]
    if not alike:
        return []
    rivals = turns.runners_up(log, asked, reach, [each[0].turn.conversation for each in leading])
    if not _stands_out(workspace, prompt, [each[0] for each in alike], rivals):
        return []
    found = [_follow(log, matches, asked, reach) for matches in alike]
    leader, *others = found + _sequels(workspace, log, found, reach)
    both = sorted([leader, *sorted(others, key=_end)[-1:]], key=_end)
    if is_retired(workspace, both[-1].turns):
        return []
    return [thread for thread in both if any(map(_statements, thread.turns))]


def _sequels(
    workspace: Workspace, log: Conversations, found: Sequence[Thread], reach: Reach
) -> list[Thread]:
    """An amendment speaks of the decision, and may share no word with today's symptom."""
    latest = max(found, key=_end)
    known = [thread.conversation for thread in found]
    outcome = latest.turns[-1]
    settled = Subject.of(words.terms(turns.gist(outcome)), log)
    return [
        _follow(log, matches, settled, reach)
        for matches in turns.leading_conversations(log, settled, reach, known)
        if matches[0].turn.at > latest.ended_at
        # Any of its turns will do: to miss it is to quote an outdated decision.
        and any(_means_the_same(workspace, turns.gist(outcome), settled, each) for each in matches)
    ]


def _follow(
    log: Conversations, matches: Sequence[IndexedTurn], asked: Subject, reach: Reach
) -> Thread:
    """From where a conversation came to the subject, for as long as it stayed with it."""
    bar = _STILL_ASKED * asked.score(matches[0])
    strong = [each for each in matches if asked.score(each) >= bar]
    # One stretch for each, as a long conversation may come back to a subject much later.
    read = {
        t.number: t for each in strong for t in log.index.starting_with(each, reach, _TURNS_READ)
    }
    kept: list[IndexedTurn] = []
    used: Counter[str] = Counter()
    since_subject = _TURNS_READ
    in_order = sorted(read.values(), key=lambda each: (each.turn.at, each.number))
    for each in in_order:
        since_subject += 1
        may_go_on = since_subject <= _LONGEST_ASIDE + 1
        if asked.score(each) >= bar or (may_go_on and _takes_up(log, each, used)):
            since_subject = 0
            used.update(sorted(each.terms))
        # "No, seven" has none of the subject's words, but answers a report that has.
        if since_subject <= 1:
            kept.append(each)
    recurring = [term for term, count in used.most_common() if count > 1]
    if kept:
        # Details may lead a talk away from its first words, to which its summing up comes back.
        so_far = {term for each in kept for term in each.terms}
        later = in_order[in_order.index(kept[-1]) + 1 :][:_LONGEST_WAY]
        kept += [each for each in later if _sums_up(each) and _comes_back(log, each, so_far)][-1:]
    return Thread(kept or strong, Subject.of([*asked.telling, *recurring], log))


def _takes_up(log: Conversations, turn: IndexedTurn, used: Counter[str]) -> bool:
    own = Subject.of(sorted(turn.terms), log)
    return own.weigh(used) > _TAKES_UP * own.weigh(turn.terms)


def _comes_back(log: Conversations, each: IndexedTurn, so_far: set[str]) -> bool:
    report = Subject.of(words.terms(each.turn.report), log)
    return report.weigh(so_far) > _COMES_BACK * report.weigh(report.weights)


def _means_the_same(workspace: Workspace, text: str, subject: Subject, turn: IndexedTurn) -> bool:
    """Rare words are shared by chance, too. Where no model can read them, it takes more."""
    searcher = workspace.searcher()
    texts = [render.one_line(text, turns.GIST), turns.gist(turn)]
    is_read = all(map(searcher.can_read, texts))
    closeness = searcher.closeness(*searcher.embed(texts)) if is_read else None
    if closeness is None:
        return subject.score(turn) >= _BY_WORDS_ALONE * subject.weigh(subject.weights)
    return closeness >= _SAME_SUBJECT


def _stands_out(
    workspace: Workspace, prompt: str, leaders: Sequence[IndexedTurn], rivals: Sequence[IndexedTurn]
) -> bool:
    """All talk in one project is somewhat alike. Other turns and memories show by how much."""
    from vecmory_mcp.search.searcher import Filter  # brings NumPy, which most prompts here avoid

    searcher = workspace.searcher()
    texts = [render.one_line(prompt, turns.GIST), *map(turns.gist, [*leaders, *rivals])]
    if not all(map(searcher.can_read, texts[: len(leaders) + 1])):
        return True
    asked, *vectors = searcher.embed(texts)
    if asked is None:
        return True
    found = [searcher.closeness(asked, vector) or 0 for vector in vectors]
    found += [closeness or 0 for _, closeness in searcher.alike(prompt, asked, Filter())]
    return gate.is_closest(max(found[: len(leaders)]), found[len(leaders) :])


def is_retired(workspace: Workspace, told: Sequence[IndexedTurn]) -> bool:
    """Whether a memory was made of these turns, and then forgotten or replaced."""
    for store in workspace.stores():
        for state in _RETIRED:
            traces = Traces.of(store, store.memories.newest(_BELIEFS, state, _RETIRED_CHECKED))
            if any(traces.are_in(each.turn) for each in told):
                return True
    return False


def _statements(each: IndexedTurn) -> list[str]:
    """The person's own sentences, unless they only ask, or say no more than "ok, commit"."""
    sentences = words.sentences(speech.own_words(each.turn.prompt))
    told = " ".join(sentence for sentence in sentences if not sentence.endswith("?"))
    is_answered = _sums_up(each) and len(each.prompt_terms) >= _FEWEST_TERMS_SAID
    return sentences if is_answered or len(words.terms(told)) >= _FEWEST_TERMS_SAID else []


def _sums_up(each: IndexedTurn) -> bool:
    """A report that asks is only a proposal."""
    sentences = words.sentences(each.turn.report)
    asks = any(sentence.endswith("?") for sentence in sentences[:3])
    return not asks and len(words.terms(" ".join(sentences))) >= _FEWEST_TERMS_SAID


def _end(thread: Thread) -> str:
    return thread.ended_at


def _bear_on(quotes: Sequence[Quote], prompt: str, log: Conversations) -> bool:
    """A conversation can match by a pasted log, a chore's few words, or a part that is not quoted.

    So the quotes themselves must share enough with what the person typed. It takes more if the
    talk strayed, and was summed up with something else. A question may be too short for
    that, so most of its words will do.
    """
    own_words = speech.own_words(prompt)
    typed = Subject.of(words.terms(own_words), log)
    said = words.terms(" ".join(quote.prompts for quote in quotes))
    summed_up = words.terms(" ".join(quote.summing_up for quote in quotes))
    has_strayed = bool(summed_up) and typed.weigh(summed_up) < _LEAST_SUMMED_UP
    least = _LEAST_QUOTED_IF_STRAYED if has_strayed else _LEAST_QUOTED
    if own_words.rstrip().endswith(("?", "\uff1f")) and not has_strayed:
        least = min(least, _ANSWERS * typed.weigh(typed.weights))
    return typed.weigh(said + summed_up) >= least > 0


def _quotes(session: Session, prompt: str) -> list[Quote]:
    log = turn_log.readable(session.workspace)
    if log is None or not (found := threads(session.workspace, log, prompt, session.event.session)):
        return []
    room = session.settings.recall_characters - _FRAMING
    shares = [room] if len(found) == 1 else [room // 3, room * 2 // 3]
    quotes = [thread.quoted(share) for thread, share in zip(found, shares, strict=True)]
    if not _bear_on(quotes, prompt, log):
        return []
    are_new = [session.shown(thread.conversation).create() for thread in found]
    return quotes if are_new[-1] else []  # alone, an older one would pass for the latest word


def excerpt(session: Session, prompt: str) -> str:
    """Empty unless a conversation stands out that this context has not seen yet."""
    lines = []
    with turn_log.sparing_the_caller(session.workspace):
        for quote in _quotes(session, prompt):
            lines += [f"{quote.day}:", *(f"  {line}" for line in quote.lines)]
    return "\n".join([_HEADING, *lines]) if lines else ""
