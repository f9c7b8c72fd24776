"""Who may ask, and what a browser may do with the answer."""

import hashlib
import secrets
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eventlens.present.templates import render
from eventlens.present.web.token import check_token

HEADERS = {
    # Items may name pictures on any site, which the browser loads and we never do.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: http: https:; "
    "media-src 'self' http: https:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "strict-origin",
    "Cache-Control": "private, no-cache",
}
LARGEST_BODY = 1 << 18
COOKIE_SECONDS = 30 * 86_400
_LOGIN_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'self'; "
    "frame-ancestors 'none'"
)


class Guard:
    """Admits only requests that carry the token."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        check_token(token)
        self._app, self._token = app, token
        # Browsers share a host's cookies among its ports, and a tunnel hides the port from us.
        self._cookie = f"eventlens-{hashlib.sha256(token.encode()).hexdigest()[:8]}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        instead = None
        if scope["type"] == "http":
            instead = self._intercept(Request(scope)) or _refuse_write(Request(scope))
        await (instead or self._app)(scope, receive, send_guarded)

    def _intercept(self, request: Request) -> Response | None:
        if self._is_token(request.query_params.get("token", "")):
            return None if _is_for_programs(request) else self._log_in(request)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.cookies.get(self._cookie, "")
        return None if self._is_token(given) else _ask_for_token(request)

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.strip().encode(), self._token.encode())

    def _log_in(self, request: Request) -> Response:
        """Move the token from the address bar into a cookie."""
        query = urlencode(_other_parameters(request))
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(
            self._cookie, self._token, COOKIE_SECONDS, httponly=True, samesite="lax", secure=secure
        )
        return response


def _is_for_programs(request: Request) -> bool:
    # Only a browser that opens an address asks for XHTML.
    is_opened = "application/xhtml+xml" in request.headers.get("accept", "")
    return request.scope["path"].startswith(("/api/", "/openapi.json")) and not is_opened


def _other_parameters(request: Request) -> list[tuple[str, str]]:
    return [pair for pair in request.query_params.multi_items() if pair[0] != "token"]


def _ask_for_token(request: Request) -> Response:
    headers = {"WWW-Authenticate": "Bearer"}
    if "text/html" in request.headers.get("accept", "") and not _is_for_programs(request):
        wrong = "token" in request.query_params
        page = render("web/login.html", wrong=wrong, kept=_other_parameters(request))
        return HTMLResponse(page, 401, headers | {"Content-Security-Policy": _LOGIN_POLICY})
    detail = (
        "this server needs its token: open the link that `eventlens serve` printed, or send "
        "`Authorization: Bearer TOKEN`, with the text of the file `token` in the store's folder"
    )
    return JSONResponse({"detail": detail}, 401, headers)


def _refuse_write(request: Request) -> Response | None:
    """Only this server's own pages, and programs that are no browser, may change the store."""
    if request.method in ("GET", "HEAD"):
        return None
    headers = request.headers
    origin, site = headers.get("origin"), headers.get("sec-fetch-site", "same-origin")
    # Behind a proxy the scheme differs, so only host and port are compared.
    own = origin is None or origin.partition("://")[2].lower() == headers.get("host", "").lower()
    length = headers.get("content-length", "")
    if site != "same-origin" or not own:
        status, detail = 403, "edits are taken only from this server's own pages"
    # No form sends this type, and a script of another site would need CORS, which we never grant.
    elif headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        status, detail = 415, "send the body as application/json"
    elif not length.isdecimal() or "transfer-encoding" in headers:
        status, detail = 411, "state the body's Content-Length"
    elif len(length) > 18 or int(length) > LARGEST_BODY:
        status, detail = 413, f"a body takes at most {LARGEST_BODY:,} bytes"
    else:
        return None
    return JSONResponse({"detail": detail}, status)
