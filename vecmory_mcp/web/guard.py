"""Who may use the page: whoever has its link, and no other site that is open in their browser."""

import secrets
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

ADDRESS = "127.0.0.1"

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    # Not no-referrer: under it, a browser posts our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
}
_READING = ("GET", "HEAD")


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self.link = f"http://{ADDRESS}:{port}/?token={token}"
        self._app = app
        self._token = token
        self._hosts = (f"{ADDRESS}:{port}", f"localhost:{port}")
        self._cookie = f"vecmory-{port}"  # a host's ports share their cookies

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, app, headers = Request(scope), self._app, dict(_HEADERS)
        has_link = self._is_token(request.query_params.get("token"))
        if refusal := self._refusal(request, has_link):
            app = PlainTextResponse(refusal, 403)
        elif has_link:
            headers["Set-Cookie"] = (
                f"{self._cookie}={self._token}; Path=/; HttpOnly; SameSite=Strict"
            )
            headers["Referrer-Policy"] = "no-referrer"
            if request.method in _READING:
                # A redirect would lose the cookie in a client that keeps none, and in a browser
                # that came from another site. Both get the page, and the browser then moves on.
                if request.headers.get("sec-fetch-site") == "none":
                    app = RedirectResponse(_without_token(request), 303)
                else:
                    headers["Refresh"] = f"0; url={_without_token(request)}"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await app(scope, receive, send_with_headers)

    def _refusal(self, request: Request, has_link: bool) -> str | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self._hosts:
            return f"This page answers only as {self._hosts[0]}."
        if not (has_link or self._is_token(request.cookies.get(self._cookie))):
            return "Open the whole link that `vecmory ui` printed. It is new at every start."
        # A browser also sends the cookie for a page on another port, so it is not proof enough.
        needs_origin = origin is not None or not (has_link or request.method in _READING)
        if needs_origin and origin != f"http://{host}":
            return "This request did not come from the review page."
        return None

    def _is_token(self, given: str | None) -> bool:
        return secrets.compare_digest((given or "").encode(errors="replace"), self._token.encode())


def _without_token(request: Request) -> str:
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "token"])
    path = quote(request.scope["path"])
    return f"http://{request.headers['host']}{path}{'?' if query else ''}{query}"
