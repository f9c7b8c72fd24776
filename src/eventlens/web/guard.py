"""Who may ask, and what a browser may do with the answer."""

import secrets
from ipaddress import ip_address
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Admits requests that carry the token or, where there is none, that name this machine."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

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
        if self._token is None:
            # Another site can point its own name at this machine, but cannot change this header.
            if is_loopback(_without_port(request.headers.get("host", ""))):
                return None
            detail = "without a token, this server answers only to localhost"
            return JSONResponse({"detail": detail}, 400)

        # Browsers share a host's cookies among its ports.
        cookie = f"eventlens-{(request.scope.get('server') or ('', 0))[1]}"
        if self._is_token(request.query_params.get("token", "")):
            return self._log_in(request, cookie, self._token)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        given = bearer if scheme.lower() == "bearer" else request.cookies.get(cookie, "")
        if self._is_token(given):
            return None
        detail = "this server needs its token: open the link that `eventlens serve` printed"
        return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})

    def _is_token(self, given: str) -> bool:
        return bool(self._token and secrets.compare_digest(given.encode(), self._token.encode()))

    @staticmethod
    def _log_in(request: Request, cookie: str, token: str) -> Response:
        """Move the token from the address bar into a cookie."""
        query = urlencode([p for p in request.query_params.multi_items() if p[0] != "token"])
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(cookie, token, httponly=True, samesite="lax", secure=secure)
        return response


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


def _without_port(host: str) -> str:
    name, colon, port = host.rpartition(":")
    return (name if colon and port.isdecimal() else host).removeprefix("[").removesuffix("]")
