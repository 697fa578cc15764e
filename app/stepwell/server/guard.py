"""What a request must pass before it reaches a route: who sent it, and how large it is."""

import asyncio
import hashlib
import hmac
import ipaddress
import re

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from stepwell.server.refusals import Refusal

HEALTH = "/health"
_BODY_SECONDS = 60
_HOST = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:]+))(?::\d*)?")
_JSON = re.compile(r"application/([\w.-]+\+)?json\s*(;.*)?", re.IGNORECASE)
_INERT = [
    (b"content-security-policy", b"sandbox; default-src 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    """By its text alone: a name that merely resolves to loopback is how DNS rebinding works."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """Middleware around every route. It also marks each reply so that a browser runs nothing in it."""

    def __init__(self, app: ASGIApp, key: str | None, max_body: int) -> None:
        self._app = app
        self._key_digest = None if key is None else _digest(key)
        self._max_body = max_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_inert(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_INERT]
            await send(message)

        # Route by the path as it was sent, or the %2F in a thread's id would split it in two.
        scope["path"] = scope["raw_path"].decode("latin-1")
        request = Request(scope, receive)
        try:
            if self._key_digest is None:
                _refuse_web_pages(request.headers)
            elif scope["path"] != HEALTH:
                _demand_key(request.headers, self._key_digest)
            unread = [{"type": "http.request", "body": await self._body(request)}]
        except Refusal as refusal:
            return await refusal.response()(scope, receive, send_inert)
        except ClientDisconnect:
            return None

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return await self._app(scope, replay, send_inert)

    async def _body(self, request: Request) -> bytes:
        self._check_size(int(request.headers.get("content-length", 0)))
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.stream():
                    self._check_size(len(body) + len(chunk))  # a chunked body states no length
                    body += chunk
        except TimeoutError:
            raise Refusal(408, "body_too_slow", f"The body did not arrive in {_BODY_SECONDS} s.") from None
        # A page can send a form or plain text to any site unasked, but not JSON.
        kind = request.headers.get("content-type", "")
        if (body or (kind and request.method == "POST")) and not _JSON.fullmatch(kind):
            raise Refusal(415, "not_json", "Send the body as JSON, with `Content-Type: application/json`.")
        return bytes(body)

    def _check_size(self, size: int) -> None:
        if size > self._max_body:
            limit = f"{self._max_body:,} bytes (STEPWELL_MAX_BODY_BYTES)"
            raise Refusal(413, "body_too_large", f"The body is over the limit of {limit}.")


def _digest(key: str) -> bytes:
    """Digests are compared, so that not even the key's length shows in the time taken."""
    return hashlib.sha256(key.encode()).digest()


def _demand_key(headers: Headers, expected: bytes) -> None:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if not hmac.compare_digest(_digest(given.strip()), expected) or scheme.lower() != "bearer":
        message = "Send the server's STEPWELL_API_KEY as `Authorization: Bearer KEY`."
        raise Refusal(401, "invalid_api_key", message, {"WWW-Authenticate": "Bearer"})


def _refuse_web_pages(headers: Headers) -> None:
    host = _HOST.fullmatch(headers.get("host", ""))
    if not host or not is_loopback(host["bracketed"] or host["plain"]):
        message = "Without STEPWELL_API_KEY, the server answers only as localhost or a loopback address."
        raise Refusal(403, "host_not_allowed", message)
    # The server has no pages, so no origin is its own. `none` is an address that the user typed.
    if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
        raise Refusal(
            403, "origin_not_allowed", "Without STEPWELL_API_KEY, the server refuses requests from web pages."
        )
