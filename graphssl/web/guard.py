"""Keeps other users of the machine, and other sites in the user's browser, away from the server."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MOST_BYTES = 1_000_000
_HOSTS = ("127.0.0.1", "localhost")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Lets a request through only if it has the cookie, and comes from the page itself.

    Attributes:
        token: An address with `?token=` and this gets the cookie.
        launch_token: The same, but only once. It is for a browser's command line, which other users can read.
    """

    def __init__(self, app: ASGIApp, port: int) -> None:
        self.token, self.launch_token, self._secret = (secrets.token_urlsafe(24) for _ in range(3))
        # A browser sends a host's cookies to all of its ports, so each server names its own.
        self._app, self._cookie = app, f"graphssl-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        await (self._own_answer(Request(scope)) or self._app)(scope, receive, send_with_headers)

    def _own_answer(self, request: Request) -> Response | None:
        """A refusal, or the exchange of a token for the cookie. None lets the request through."""
        headers, is_entry = request.headers, request.method == "GET" and request.scope["path"] == "/"
        host = headers.get("host", "")
        # Another name that leads here is a site that has pointed its own at 127.0.0.1.
        if host.rsplit(":", 1)[0] not in _HOSTS:
            return _refusal(403, "graphssl answers only as 127.0.0.1 or localhost.")
        # A link may lead to the page from anywhere. Requests for pictures name no origin, but say where they come from.
        is_foreign = not is_entry and headers.get("sec-fetch-site", "none") not in ("same-origin", "none")
        if is_foreign or headers.get("origin") not in (None, f"http://{host}"):
            return _refusal(403, "graphssl answers only its own page.")
        is_known = _is_same(request.cookies.get(self._cookie, ""), self._secret)
        if is_entry and (token := request.query_params.get("token")) and (self._takes(token) or is_known):
            response = RedirectResponse("/", 303)
            response.set_cookie(self._cookie, self._secret, httponly=True, samesite="lax")
            return response
        if not is_known:
            return _refusal(403, "Open the whole address that `graphssl serve` printed, with its token.")
        if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BYTES:
            return _refusal(413, f"A request must state its length, and have at most {MOST_BYTES:,} bytes.")
        return None

    def _takes(self, token: str) -> bool:
        if _is_same(token, self.launch_token):
            self.launch_token = secrets.token_urlsafe(24)
            return True
        return _is_same(token, self.token)


def _is_same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(), secret.encode())


def _refusal(status: int, reason: str) -> Response:
    return PlainTextResponse(reason, status)
