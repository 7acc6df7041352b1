"""The real `gh`, against a stand-in for GitHub on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.importers.samples import imported, issue, kinds, links, listed, need, pull
from tests.support import vecmory

PAGE = 2
MARKED = {
    2: {"files": {"nodes": [{"path": "upload.py"}]}},
    7: {"closedByPullRequestsReferences": {"nodes": [{"number": 8}]}, "duplicateOf": None},
    9: {"closedByPullRequestsReferences": {"nodes": []}, "duplicateOf": {"number": 7}},
}


class GitHub(BaseHTTPRequestHandler):
    def do_GET(self):
        server, url = self.server, urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        page = int(query.get("page", 1))
        if "made-up" not in self.headers.get("Authorization", ""):
            self.reply(401, {"message": "Requires authentication"})
        elif page in server.refusals:
            status, message = server.refusals[page]
            self.reply(status, {"message": message})
        elif url.path == "/repos/acme/app/issues/3/comments":
            self.reply(200, [{"body": "Duplicate of #1"}])
        elif url.path == "/repos/acme/app/issues" and query["state"] == "all":
            changed = [t for t in server.tickets if t["updated_at"] >= query.get("since", "")]
            shown = changed[(page - 1) * PAGE : page * PAGE]
            server.sent += [ticket["number"] for ticket in shown]
            following = url._replace(query=urlencode(query | {"page": page + 1})).geturl()
            self.reply(200, shown, following if page * PAGE < len(changed) else None)
        else:
            self.reply(404, {"message": "Not Found"})

    def do_POST(self):
        query = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["query"]
        if "graphql" in self.server.refusals:
            self.reply(200, {"errors": [{"message": self.server.refusals["graphql"]}]})
            return
        asked = {f"i{n}": {"number": n} | told for n, told in MARKED.items() if f"i{n}:" in query}
        self.reply(200, {"data": {"repository": asked}})

    def reply(self, status, value, following=None):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        if following:
            self.send_header("Link", f'<{following}>; rel="next"')
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def github(project, home, monkeypatch):
    need("gh")
    tickets = [
        issue(1, "Uploads hang — 日本語"),
        pull(2, "Stream the body", "Fixes #1"),
        issue(3, "Stuck", state_reason="duplicate", comments=1),
        issue(4, "Too dark"),
        pull(5, "Lighten it", "Closes #4"),
    ]
    with ThreadingHTTPServer(("127.0.0.1", 0), GitHub) as server:
        server.tickets = [t | {"updated_at": f"2024-04-0{t['number']}T00:00:00Z"} for t in tickets]
        server.refusals, server.sent = {}, []
        # For this host name gh speaks plain HTTP, and as its proxy the server gets every request.
        monkeypatch.setenv("GH_HOST", "github.localhost")
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{server.server_port}")
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("GH_TOKEN", "made-up")
        monkeypatch.setenv("GH_CONFIG_DIR", str(home / "gh"))
        monkeypatch.setenv("GH_NO_UPDATE_NOTIFIER", "1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def failure(repository="acme/app"):
    return vecmory("import", "github", repository, code=1).stderr


def test_every_page_is_read_and_the_next_run_asks_only_for_what_changed(github):
    assert imported("github", "acme/app")["added"] == 5
    assert {("#3", "followed_by", "#2"), ("#4", "followed_by", "#5")} < links()
    github.sent.clear()
    github.tickets.append(issue(6, "New", updated_at="2024-05-01T00:00:00Z"))
    assert imported("github", "Acme/App")["added"] == 1
    assert github.sent == [5, 6]


@pytest.mark.parametrize("refusal", [(403, "API rate limit exceeded"), (429, "Too many")])
def test_a_rate_limit_keeps_what_arrived_and_the_next_run_goes_on(github, refusal):
    github.refusals[3] = refusal
    message = failure()
    assert "rate limit is used up" in message
    assert "vecmory revert import-" in message
    assert set(kinds()) == {"#1", "#2", "#3", "#4"}
    github.refusals.clear()
    github.sent.clear()
    assert imported("github", "acme/app")["added"] == 1
    assert github.sent == [4, 5]
    assert ("#4", "followed_by", "#5") in links()


def test_after_a_revert_everything_is_fetched_again(github):
    vecmory("revert", imported("github", "acme/app")["id"])
    assert imported("github", "acme/app")["added"] == 5


def test_a_refused_or_missing_login_says_how_to_log_in(github, monkeypatch):
    github.refusals[1] = (401, "Bad credentials")
    assert "gh auth login" in failure()
    github.refusals.clear()
    monkeypatch.delenv("GH_TOKEN")
    assert "`gh` is not logged in" in failure()


def test_a_merged_pull_request_has_the_files_that_github_lists(github):
    imported("github", "acme/app")
    assert {m["ref"]: m["paths"] for m in listed() if m["paths"]} == {"#2": ["upload.py"]}


def test_an_unknown_repository_and_a_server_fault_are_explained(github):
    assert "GitHub has no acme/nothing" in failure("acme/nothing")
    github.refusals[1] = (500, "Out of order")
    assert "Out of order" in failure()


def test_a_missing_gh_is_explained(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project))
    assert "`gh` is not installed" in failure()


def test_a_sidebar_link_and_a_marked_duplicate_are_asked_for_also_after_a_rate_limit(github):
    later = [issue(7, "Leaks"), pull(8, "Free the buffer"), issue(9, "Grows")]
    github.tickets += [ticket | {"updated_at": "2024-05-01T00:00:00Z"} for ticket in later]
    github.tickets.append(issue(10, "Last", updated_at="2024-06-01T00:00:00Z"))
    github.refusals["graphql"] = "API rate limit exceeded"
    assert "rate limit is used up" in failure()
    github.refusals.clear()
    imported("github", "acme/app")
    assert {("#7", "followed_by", "#8"), ("#9", "similar_to", "#7")} < links()
    assert kinds()["#8"] == "fix"


def test_a_server_that_does_not_know_those_links_still_gives_its_tickets(github):
    github.refusals["graphql"] = "Field 'duplicateOf' doesn't exist on type 'Issue'"
    assert "did not tell" in vecmory("import", "github", "acme/app").stderr
    assert len(kinds()) == 5
