import re

from tests.support import vecmory, vecmory_json


def stories():
    """Each on one line, as the demo wraps its text."""
    return [
        " ".join(story.split()) for story in re.split(r"(?m)^\d\. ", vecmory("demo").stdout)[1:]
    ]


def test_each_story_ends_in_the_hooks_reply_and_leaves_no_memories(project):
    rule, claim, decision, second_try = stories()

    assert "use uv instead of pip" in rule.partition("vecmory stopped this call")[2]
    assert "shown 4 USD" in claim.partition("vecmory objects")[2]
    assert "locks the card" in decision.partition("From the history of payments.py")[2]
    assert "shown 4 USD" in second_try.partition("vecmory stopped this edit")[2]
    assert vecmory_json("list") == []


def test_the_demo_plays_under_an_unattended_agent_and_any_git_settings(
    project, tmp_path, monkeypatch
):
    settings = tmp_path / "gitconfig"
    settings.write_text("[commit]\ngpgsign = true\n[gpg]\nprogram = false\n", "utf-8")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))

    assert "vecmory stopped this call" in stories()[0]
    assert vecmory_json("list") == []
