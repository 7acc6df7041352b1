"""The addresses of the review page, and the way from a request to a page or a change."""

import re
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import URL
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from vecmory_mcp import invisible
from vecmory_mcp.errors import InputError, VecmoryError, describe
from vecmory_mcp.memory import purge
from vecmory_mcp.records import new_id
from vecmory_mcp.web import (
    changes,
    editing,
    overview,
    pages,
    team_asking,
    team_changes,
    team_page,
    wording,
)
from vecmory_mcp.web.changes import Done, Question
from vecmory_mcp.web.pages import Fields, Page
from vecmory_mcp.web.team_asking import Reach
from vecmory_mcp.web.team_syncing import Syncer
from vecmory_mcp.workspace import Workspace

_View = Callable[[Workspace, Fields], Page]
_Change = Callable[[Workspace, Fields], Done | Question | Page]

_PAGES: dict[str, _View] = {
    "/": overview.show,
    "/search": pages.search,
    "/memories": pages.memories,
    "/add": editing.blank,
    "/memories/{id}": pages.memory,
    "/memories/{id}/edit": partial(editing.opened, "edit"),
    "/memories/{id}/supersede": partial(editing.opened, "supersede"),
    "/memories/{id}/purge": team_page.purge,
    "/dead-ends": pages.thrown_away,
    "/failed-calls": pages.failed_calls,
    "/activity": pages.activity,
    "/journal": pages.changes,
    "/revert": pages.revert,
    "/team": team_page.team,
}
_CHANGES: dict[str, _Change] = {
    "/memories/{id}/accept": changes.accept,
    "/memories/{id}/forget": changes.forget,
    "/memories/{id}/purge": changes.purge,
    "/add": editing.add,
    "/memories/{id}/edit": editing.edit,
    "/memories/{id}/supersede": editing.supersede,
    "/memories/{id}/not-relevant": changes.not_relevant,
    "/memories/{id}/stop-enforcing": overview.stop_enforcing,
    "/revert": changes.revert,
    "/undo": changes.take_back,
    "/memories/{id}/drop": team_changes.drop,
    "/memories/{id}/propose": team_changes.propose,
    "/memories/{id}/take-back": team_changes.take_back,
    "/team/share": team_changes.share,
    "/team/keep-private": team_changes.keep_private,
    "/team/proposals/{proposal}/accept": team_changes.accept,
    "/team/proposals/{proposal}/decline": team_changes.decline,
    "/team/sync": team_changes.sync,
}
_LARGEST_FORM = 2**20
_SECONDS_FOR_A_LAST_SYNC = 5
# Pages and changes name addresses from "/", and get the site's root on their way out. Stored text
# cannot match, as its quotation marks are escaped.
_BEFORE_ADDRESS = re.compile(r'\s(?:href|src|action)="(?=/)')


class _Submission(NamedTuple):
    change: _Change
    form: Fields
    journals: list[int]
    """The head of each store's journal."""


class Site:
    def __init__(self, folder: Path) -> None:
        self._workspace = Workspace(folder)
        purge.finish_interrupted(self._workspace)
        self._lock = threading.Lock()  # a workspace serves one thread at a time
        self._templates = wording.templates()
        # A redirect names its message, so that no address can put words on the page.
        self._unread: dict[str, tuple[Done, str]] = {}
        self._last: tuple[_Submission, Done | Question] | None = None
        self._joined = team_page.joined(self._workspace)
        self.syncer = Syncer(folder)
        self.app = Starlette(
            routes=[
                *(Route(at, partial(self._get, view)) for at, view in _PAGES.items()),
                *(
                    Route(at, partial(self._post, c), methods=["POST"])
                    for at, c in _CHANGES.items()
                ),
                Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            ],
            exception_handlers={HTTPException: self._no_such_page},
        )

    def close(self) -> None:
        self.syncer.wait(_SECONDS_FOR_A_LAST_SYNC)
        with self._lock:
            self._workspace.close()

    def _get(self, view: _View, request: Request) -> Response:
        fields = {**request.query_params, **request.path_params}
        kept = {k: v for k, v in request.query_params.items() if k not in ("token", "done")}
        path = request.scope["path"].removeprefix(_root(request))
        with self._lock:
            done, undo_to = self._unread.pop(fields.get("done", ""), (None, "/"))
            return self._render(
                request,
                self._view(view, fields),
                here=str(URL(path=quote(path), query=urlencode(kept))),
                notices=self._workspace.take_notices(),
                done=done,
                undo_to=undo_to,
            )

    async def _post(self, change: _Change, request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_FORM:
                page = pages.fault("that is far too long to store; split it up", 413)
                return self._render(request, page)
        form = dict(parse_qsl(body.decode(errors="replace"), keep_blank_values=True))
        return await run_in_threadpool(self._change, request, change, form | request.path_params)

    def _change(self, request: Request, change: _Change, form: Fields) -> Response:
        back = pages.way_back(form)
        with self._lock:
            try:
                self._follow_project()
                done = self._once(change, form)
            except (VecmoryError, OSError) as error:
                page = pages.fault(describe(error), _status(error))
                return self._render(request, page, back=back)
            if isinstance(done, Page):  # the form again, with nothing saved
                return self._render(request, done, here=back)
            if isinstance(done, Reach):
                address = quote(request.scope["path"].removeprefix(_root(request)))
                return self._render(request, team_page.question(done, address, form))
            if isinstance(done, Question):
                return _redirect(request, done.address, back=back)
            if self._joined:
                self.syncer.ask(self._workspace.model)
            name = new_id()
            self._unread[name] = done, back
        return _redirect(request, done.go_to or back, done=name)

    def _once(self, change: _Change, form: Fields) -> Done | Question | Reach | Page:
        """A double click sends a form twice, and the browser shows only the second answer."""
        if self._last and self._last[0] == self._submission(change, form):
            return self._last[1]
        if self._joined:
            done = team_asking.carry_out(self._workspace, change, form)
        else:
            done = change(self._workspace, form)
        if not isinstance(done, Reach | Page):
            self._last = self._submission(change, form), done
        return done

    def _follow_project(self) -> None:
        self._workspace.follow_project()
        self._joined = team_page.joined(self._workspace)

    def _submission(self, change: _Change, form: Fields) -> _Submission:
        heads = [store.journal.head() for store in self._workspace.stores()]
        return _Submission(change, form, heads)

    def _view(self, view: _View, fields: Fields) -> Page:
        try:
            self._follow_project()
            return view(self._workspace, fields)
        except (VecmoryError, OSError) as error:
            return pages.fault(describe(error), _status(error))

    def _no_such_page(self, request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        page = pages.fault("there is no page at this address", error.status_code)
        return self._render(request, page, error.headers)

    def _render(
        self,
        request: Request,
        page: Page,
        headers: Mapping[str, str] | None = None,
        here: str = "/",
        **more: object,
    ) -> Response:
        html = self._templates.get_template(f"{page.template}.html").render(
            page.values,
            project=self._workspace.project.root,
            here=here,
            joined=self._joined,
            is_syncing=self.syncer.is_running,
            **more,
        )
        root = _root(request)
        html = _BEFORE_ADDRESS.sub(lambda start: start[0] + root, html)
        return HTMLResponse(invisible.removed(html).encode(errors="replace"), page.status, headers)


def _root(request: Request) -> str:
    return request.base_url.path.removesuffix("/")


def _redirect(request: Request, address: str, **query: str) -> Response:
    return RedirectResponse(URL(_root(request) + address).include_query_params(**query), 303)


def _status(error: Exception) -> int:
    return 400 if isinstance(error, InputError) else 503
