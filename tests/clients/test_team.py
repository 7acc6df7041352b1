"""A CI agent: the real Claude Code client in a throwaway home, with a team's git remote."""

from tests.clients.test_claude_code import BRIEF, Claude, install, use
from tests.hosts.outside import posix_only
from tests.scripted_llm import eventually
from tests.support import vecmory
from tests.team.remote import LESSON, RULE, Teammate

pytestmark = posix_only


def test_a_one_shot_agent_is_briefed_by_the_team_and_its_lesson_reaches_the_remote(home, project):
    claude, teammate = Claude(home, project), Teammate(project)
    teammate.teaches(RULE)
    install()
    claude.env["VECMORY_TEAM"] = "git"

    seen = claude.talk("Go.", use("mcp__vecmory__remember", text=LESSON), {"text": "Noted."})

    assert RULE in seen.partition(BRIEF)[2]
    assert sorted(teammate.knows()) == [RULE, LESSON]


def test_a_lesson_reaches_a_joined_team_though_the_client_ends_at_once(home, project):
    claude, teammate = Claude(home, project), Teammate(project)
    install()
    vecmory("team", "join", "git", "--yes")

    claude.talk("Go.", use("mcp__vecmory__remember", text=LESSON), {"text": "Noted."})

    assert eventually(teammate.knows) == [LESSON]
