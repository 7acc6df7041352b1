"""Uses an installed copy from end to end. newcomer.py runs it, with that copy's Python."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from urllib.request import ProxyHandler, build_opener

import anyio
from mcp import Client, StdioServerParameters

from vecmory_mcp import hosts

HOSTS = [host.name for host in hosts.HOSTS]
PAGES = ("/", "/search?q=parcels", "/memories", "/activity", "/journal")
RULE = "Weigh parcels in grams, never in ounces."
RULE_IN_A_FILE = "Never print a label twice."
HANG = 120


def main() -> None:
    if not Path(sys.prefix).is_relative_to(Path.home() / "tools"):
        sys.exit("This changes the agents' settings in HOME, so only newcomer.py may run it.")
    checks = (
        the_demo_plays_every_story,
        every_host_is_set_up,
        the_registered_server_remembers_and_recalls,
        the_registered_hook_briefs_a_session,
        the_registered_server_imports_the_repository_unasked,
        stats_counts_what_was_learned,
        the_doctor_finds_nothing_wrong,
        the_review_page_has_its_templates_and_static_files,
        importing_the_langgraph_store_names_the_extra,
    )
    project = Path.home() / "project"
    project.mkdir()
    os.chdir(project)
    output_of("git init")
    for check in checks:
        check()
        print("ok:", check.__name__.replace("_", " "), flush=True)


def the_demo_plays_every_story() -> None:
    played = output_of("vecmory demo")
    for words in ("stopped this call", "vecmory objects", "the history of", "stopped this edit"):
        assert words in played, played
    assert "by keyword only" not in played, played


def every_host_is_set_up() -> None:
    options = " ".join(f"--host {host}" for host in HOSTS)
    said = output_of(f"vecmory install {options}")
    for host in HOSTS:
        assert f"{host}:\n  changed" in said, said


def the_registered_server_remembers_and_recalls() -> None:
    async def converse() -> None:
        with anyio.fail_after(HANG):
            async with Client(registered_server(), mode="legacy") as client:
                tools = {tool.name for tool in (await client.list_tools()).tools}
                assert tools >= {"recall", "remember", "link", "forget"}, tools
                await client.call_tool("remember", {"text": RULE, "kind": "correction"})
                # It shares no word with the rule, so only the model can find it.
                found = await client.call_tool("recall", {"query": "unit of mass for shipments"})
                assert RULE in found.content[0].text, found

    anyio.run(converse)


def the_registered_hook_briefs_a_session() -> None:
    entry = claude_code_file("settings.json")["hooks"]["SessionStart"][0]["hooks"][0]
    assert sys.prefix in entry["command"], entry
    payload = {"hook_event_name": "SessionStart", "session_id": "first", "cwd": str(Path.cwd())}
    reply = output_of(entry["command"], json.dumps(payload))
    assert RULE in json.loads(reply)["hookSpecificOutput"]["additionalContext"], reply


def the_registered_server_imports_the_repository_unasked() -> None:
    Path("AGENTS.md").write_text(f"- {RULE_IN_A_FILE}\n", "utf-8")

    async def wait_for_the_rule() -> None:
        with anyio.fail_after(HANG):
            async with Client(registered_server(), mode="legacy"):
                while RULE_IN_A_FILE not in output_of("vecmory list"):
                    await anyio.sleep(0.5)

    anyio.run(wait_for_the_rule)


def stats_counts_what_was_learned() -> None:
    account = output_of("vecmory stats")
    for words in ("Learned, and still kept: 2 memories", RULE, RULE_IN_A_FILE, "in 1 brief"):
        assert words in account, account


def the_doctor_finds_nothing_wrong() -> None:
    findings = output_of("vecmory doctor")
    for host in HOSTS:
        assert f"ok   {host}" in findings, findings


def the_review_page_has_its_templates_and_static_files() -> None:
    command = ["vecmory", "ui", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().strip()
            pages = {address: fetched(link, address) for address in PAGES}
            assert RULE in pages["/"], pages["/"]
            after_the_token = r'"/[\w-]+(/(?:static/[\w.]+|memories/\w+))"'
            linked = set(re.findall(after_the_token, pages["/"]))
            assert "/static/style.css" in linked, linked
            for address in linked:
                assert fetched(link, address), address
        finally:
            server.kill()


def importing_the_langgraph_store_names_the_extra() -> None:
    command = [sys.executable, "-c", "import vecmory_mcp.langgraph"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=HANG)
    assert "install vecmory-mcp[langgraph]" in done.stderr, done


def output_of(command: str, given: str = "") -> str:
    done = subprocess.run(
        command, shell=True, input=given, capture_output=True, text=True, timeout=HANG
    )
    assert done.returncode == 0, done
    return done.stdout


def registered_server() -> StdioServerParameters:
    entry = claude_code_file(".claude.json")["mcpServers"]["vecmory"]
    assert Path(entry["command"]).is_relative_to(sys.prefix), entry
    return StdioServerParameters(command=entry["command"], args=entry["args"], env=os.environ)


def claude_code_file(name: str) -> dict:
    return json.loads(Path(os.environ["CLAUDE_CONFIG_DIR"], name).read_bytes())


def fetched(link: str, address: str) -> str:
    joint = "&" if "?" in address else "?"
    url = f"{urljoin(link, address)}{joint}{urlsplit(link).query}"
    with build_opener(ProxyHandler({})).open(url, timeout=HANG) as response:
        return response.read().decode()


if __name__ == "__main__":
    main()
