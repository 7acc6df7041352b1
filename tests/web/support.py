"""A small story to review, and ways to read a page."""

import html
import re
from html.parser import HTMLParser

from tests.support import Conversation, store
from vecmory_mcp import clock
from vecmory_mcp.memory import curate
from vecmory_mcp.records import Actor, Draft, Saying
from vecmory_mcp.store import operations

FAILURE = "Caching stock levels in process memory made us oversell 31 items in one sale."
CAUSE = "Each server has its own copy, and never sees the others' orders."
FIX = "An index on reservations cut the query from 400 ms to 6 ms."
REPORT = "Stock levels are now cached in process memory, so checkout skips the database."
MARKUP = '<script>alert(1)</script> "><img src=x onerror=alert(1)> `</code><i>` {{ 7 * 7 }}'


def put(workspace, text, kind="fact", *, said=0, scope="project", session=None, **fields):
    """Store a memory without loading the model, and return its id."""
    added = operations.add(Draft(text, kind, **fields), "human")
    sayings = [Saying(text, "human", f"chat {time}:1", clock.now()) for time in range(said)]
    wordings = [operations.say(added.memory, saying) for saying in sayings]
    workspace.store(scope).apply("remember", Actor("human", "library", session), [added, *wordings])
    return added.memory


def story(workspace):
    """The ids of a failure, its cause and its fix."""
    parts = ((FAILURE, "failure"), (CAUSE, "fact"), (FIX, "fix"))
    failure, cause, fix = (store(workspace, text, kind=kind)[0].id for text, kind in parts)
    curate.link(workspace, workspace.actor, failure, "caused_by", cause)
    curate.link(workspace, workspace.actor, failure, "followed_by", fix)
    return failure, cause, fix


def is_objected_to(project):
    return "objects" in Conversation(project).report(REPORT).to_model


def state(workspace, id):
    return workspace.find(id)[1].state


def read(response, status=200):
    """A page's words."""
    assert response.status_code == status, response.text
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", response.text)).split())


def undo(client, response):
    """Press Undo on the page that a change led to."""
    form = response.text.partition("banner done")[2].partition("</form>")[0]
    fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', form))
    return read(client.post("/undo", data=fields))


class EditorForm(HTMLParser):
    """What a browser would send from the form of a memory."""

    def __init__(self, response):
        super().__init__()
        self.fields, self.action, self._open = {}, None, None
        self.feed(re.search(r'(?s)<form class="editor".*?</form>', response.text)[0])

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.action = given["action"].removeprefix("/right")
        elif tag in ("input", "textarea", "select"):
            self._open = tag, given["name"]
            self.fields[given["name"]] = given.get("value") or ""
        elif tag == "option" and "selected" in given:
            self.fields[self._open[1]] = given["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.fields[self._open[1]] += data

    def handle_endtag(self, tag):
        if tag == "textarea":
            self._open = None


def submit(client, response, **typed):
    """Type into the form on a page, and send it."""
    form = EditorForm(response)
    fields = {name: value.replace("\n", "\r\n") for name, value in (form.fields | typed).items()}
    return client.post(form.action, data=fields)
