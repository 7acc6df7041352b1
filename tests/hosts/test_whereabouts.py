"""Hooks and tools use the memory of the repository that the agent works in."""

import json
import os

import pytest
from mcp import Client, StdioServerParameters

from tests.hosts import story
from tests.hosts.cursor_chat import CursorChat
from tests.hosts.outside import HANG
from tests.server.calling import call
from tests.support import VECMORY, Acting, Conversation, git, store, vecmory, vecmory_json
from vecmory_mcp.records import Actor

NEWS = "Releases are cut on Thursdays."


@pytest.fixture
def blog(project):
    git(project, "init", "blog")
    return project / "blog"


@pytest.fixture
def shop(project, blog):
    git(project, "init", "team/shop")
    with Acting(project / "team/shop", Actor("agent", "mcp", "earlier")) as workspace:
        story.tell(workspace)
    return project / "team/shop"


def knows(folder, text=NEWS):
    return text in [memory["text"] for memory in vecmory_json("list", "--project", folder)]


def server(*arguments, cwd, env=None):
    program, *rest = [*VECMORY, "serve", *map(str, arguments)]
    started = StdioServerParameters(
        command=program, args=rest, cwd=cwd, env=env or dict(os.environ)
    )
    return Client(started, read_timeout_seconds=HANG)


async def remember(client, chat, text=NEWS):
    chat.send("preToolUse.MCP_remember", tool_input={"text": text})
    return await call(client, "remember", text=text)


@pytest.mark.parametrize(
    "work",
    [
        lambda chat, shop: chat.edit(shop / "src" / "new.py"),
        lambda chat, shop: chat.bash("cd team/shop && ls"),
        lambda chat, shop: chat.bash(f'git -C "{shop}" status'),
        lambda chat, shop: chat.bash("pytest team/shop/tests"),
        lambda chat, shop: chat.bash("ls", cwd=str(shop)),
        lambda chat, shop: chat.prompt("Tidy up team/shop/README.md and/or its links."),
    ],
    ids=["edit", "cd", "git -C", "argument", "cwd", "prompt"],
)
def test_from_the_folder_above_the_memory_follows_the_work(chat, shop, work, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(chat.project))
    assert story.RULE not in chat.start().to_model

    said = [work(chat, shop), chat.bash("ls"), chat.prompt(story.PROMPT), chat.prompt("Go on.")]

    heard = "\n".join(each.to_model for each in said)
    assert heard.count("corrections first") == 1
    assert story.RULE in heard
    assert story.FACT in heard
    assert story.FAILURE in chat.report(story.REPORT).to_model


def test_the_very_first_call_into_a_repository_meets_its_guards_and_no_others(chat, shop):
    chat.prompt("Set things up.")

    assert chat.bash(f"cd blog && {story.COMMAND}").to_model == ""
    assert story.RULE in chat.bash(f"cd team/shop && {story.COMMAND}").to_model
    assert chat.report(story.INNOCENT_REPORT).to_person == ""


def test_conversations_do_not_lead_each_other(chat, project, shop):
    chat.edit(shop / "a.py")

    assert Conversation(project).report(story.REPORT).to_model == ""


def test_a_plain_project_keeps_its_guards_and_memory_around_a_clone(chat, agent, project, blog):
    store(agent, "Never edit the vendored blog.", kind="correction", avoid="blog/**")
    store(agent, story.FACT)

    assert "vendored" in chat.edit(blog / "a.py").to_model
    chat.edit(project / "main.py")
    assert story.FACT in chat.prompt(story.PROMPT).to_model


def test_an_excluded_repository_stays_silent(chat, data, shop):
    (data / "settings.toml").write_text(f"exclude = ['{shop}']", encoding="utf-8")

    assert chat.bash(f"cd team/shop && {story.COMMAND}").to_model == ""
    assert chat.report(story.REPORT).to_model == ""


@pytest.mark.anyio
async def test_a_server_in_the_folder_above_follows_its_hooks(chat, project, shop, blog):
    edit = {"tool_name": "Edit", "tool_input": json.dumps({"file_path": str(shop / "a.py")})}
    async with server(cwd=project) as client:
        await call(client, "on_hook", hook_event_name="PreToolUse", session_id=chat.session, **edit)
        await call(client, "remember", text=NEWS)

    assert [knows(folder) for folder in (project, shop, blog)] == [False, True, False]
    assert story.FAILURE in chat.report(story.REPORT).to_model


@pytest.mark.anyio
async def test_with_two_roots_hooks_and_tools_use_the_one_that_is_worked_in(home, shop, blog):
    chat = CursorChat(blog, shop)
    async with server("--project", blog, cwd=home) as client:
        assert story.RULE in chat.shell(story.COMMAND, cwd=shop)["user_message"]
        await remember(client, chat)
        await call(client, "remember", text="No hook has seen this call.")
        chat.write(blog / "post.md")
        await remember(client, chat, "Posts are written in Markdown.")

    assert (knows(shop), knows(blog)) == (True, False)
    assert knows(blog, "No hook has seen this call.")
    assert knows(blog, "Posts are written in Markdown.")


@pytest.mark.anyio
@pytest.mark.parametrize("unset", ["left as it is", "emptied"])
async def test_as_installed_in_cursor_the_server_finds_each_windows_store(home, shop, blog, unset):
    vecmory("install", "--host", "cursor")
    entry = json.loads((home / ".cursor/mcp.json").read_bytes())["mcpServers"]["vecmory"]
    env = {
        name: os.environ.get(name, "" if unset == "emptied" else placeholder)
        for name, placeholder in entry["env"].items()
    }
    assert entry["env"]["VECMORY_HOME"] == "${env:VECMORY_HOME}"

    async with server(*entry["args"][-2:], cwd=home, env=env) as client:
        CursorChat(shop).send("sessionStart")
        assert story.FACT in await call(client, "recall", query=story.PROMPT)
        CursorChat(shop).send("preToolUse.MCP_remember", tool_input={"text": NEWS})
        CursorChat(blog, id="another window").send("sessionStart")
        await call(client, "remember", text=NEWS)

    assert [knows(folder) for folder in (home, shop, blog)] == [False, True, False]


@pytest.mark.anyio
async def test_a_lost_server_does_not_store_an_excluded_projects_words(home, data, shop, blog):
    (data / "settings.toml").write_text(f"exclude = ['{blog}']", encoding="utf-8")
    CursorChat(shop).send("sessionStart")
    CursorChat(blog, id="another window").send("sessionStart")

    async with server("--project", "${workspaceFolder}", cwd=home) as client:
        assert "switched off" in await call(client, "remember", text=NEWS, fails=True)
