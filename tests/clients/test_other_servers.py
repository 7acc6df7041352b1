"""Real clients, started above a repository, edit it through another MCP server."""

import json
import sys

import pytest

from tests.clients.test_claude_code import Claude, use
from tests.clients.test_codex_and_gemini import CODEX_CONFIG, GEMINI_SETTINGS, run, scripted_model
from tests.hosts import story
from tests.hosts.outside import posix_only, program
from tests.support import Acting, git, store, vecmory, vecmory_json
from vecmory_mcp.records import Actor

pytestmark = posix_only

RULE = "Never edit generated code."
NEWS = "Releases are cut on Thursdays."
FILE = {"path": "shop/gen/api.py"}
CALLS = [("files", "read_file", FILE), ("files", "edit_file", FILE)]
CALLS += [("vecmory", "remember", {"text": NEWS})]
SERVER = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("files")
for name in ("read_file", "edit_file"):
    server.add_tool(lambda path: "done", name=name, description=name)
server.run()
"""


@pytest.fixture
def shop(project):
    git(project, "init", "shop")
    with Acting(project / "shop", Actor("agent", "mcp", "earlier")) as workspace:
        story.tell(workspace)
        store(workspace, RULE, kind="correction", avoid="gen/**")
    return project / "shop"


@pytest.fixture
def files(home):
    (home / "files.py").write_text(SERVER, "utf-8")
    return {"command": sys.executable, "args": [str(home / "files.py")]}


def assert_the_repositorys_memory_was_used(seen, shop):
    assert seen.count("vecmory stopped this call once") == 1
    assert RULE in seen.partition("vecmory stopped this call once")[2]
    assert NEWS in [memory["text"] for memory in vecmory_json("list", "--project", shop)]


def test_claude_code_is_stopped(home, project, shop, files):
    claude = Claude(home, project)
    (home / ".claude").mkdir(exist_ok=True)
    servers = {"mcpServers": {"files": files | {"alwaysLoad": True}}}
    (home / ".claude" / ".claude.json").write_text(json.dumps(servers), "utf-8")
    vecmory("install", "--host", "claude-code")
    turns = [use(f"mcp__{server}__{tool}", **given) for server, tool, given in CALLS]

    seen = claude.talk("Go on.", *turns, {"text": story.INNOCENT_REPORT})

    assert_the_repositorys_memory_was_used(seen, shop)


def test_codex_is_stopped(home, shop, files):
    codex = program("codex")
    items = [
        {"type": "function_call", "call_id": tool, "name": tool}
        | {"namespace": f"mcp__{server}", "arguments": json.dumps(given)}
        for server, tool, given in CALLS
    ]
    text = {"type": "output_text", "text": story.INNOCENT_REPORT}
    items.append({"type": "message", "role": "assistant", "content": [text]})
    done = {"type": "response.completed", "response": {"id": "response"}}
    turns = [[{"type": "response.output_item.done", "item": item}, done] for item in items]
    table = "".join(f"{key} = {json.dumps(value)}\n" for key, value in files.items())
    with scripted_model(turns) as (url, requests):
        (home / ".codex").mkdir()
        config = f"{CODEX_CONFIG.format(url=url)}[mcp_servers.files]\nrequired = true\n{table}"
        (home / ".codex" / "config.toml").write_text(config, "utf-8")
        vecmory("install", "--host", "codex")
        # The flag stands for the review that a person gives new hooks in the interactive client.
        trusting = ("--skip-git-repo-check", "--dangerously-bypass-hook-trust")
        run(codex, "exec", *trusting, "-c", "mcp_servers.vecmory.required=true", "Go on.")

    assert_the_repositorys_memory_was_used(requests[-1], shop)


def test_gemini_is_stopped_and_its_narration_is_not_its_report(home, shop, files):
    gemini = program("gemini")
    replies = [
        [{"text": story.REPORT}, {"functionCall": {"name": f"mcp_{server}_{tool}", "args": given}}]
        for server, tool, given in CALLS
    ]
    replies.append([{"text": story.INNOCENT_REPORT}])
    turns = [
        [{"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}]
        for parts in replies
    ]
    settings = GEMINI_SETTINGS | {"mcpServers": {"files": files | {"trust": True}}}
    (home / ".gemini").mkdir()
    (home / ".gemini" / "settings.json").write_text(json.dumps(settings), "utf-8")
    vecmory("install", "--host", "gemini-cli")
    with scripted_model(turns) as (url, requests):
        model = {"GEMINI_API_KEY": "dummy-key", "GOOGLE_GEMINI_BASE_URL": url}
        run(gemini, "-m", "scripted", "-p", "Go on.", GEMINI_CLI_TRUST_WORKSPACE="true", **model)

    assert_the_repositorys_memory_was_used(requests[-1], shop)
    assert "vecmory objects" not in requests[-1]
