"""Who sent a request: by a token, a session's cookie, a trusted proxy's word, or by being on this machine."""

import hmac
import ipaddress
import re

from starlette.datastructures import Headers
from starlette.requests import Request

from stepwell.assistant.users import Users, checked_name, hash_of
from stepwell.errors import ConfigurationError
from stepwell.people import KEY_HOLDER, Role, User, system_user
from stepwell.server.refusals import Refusal
from stepwell.settings import Settings

_HOST = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:]+))(?::(?P<port>\d*))?", re.ASCII)


def is_loopback(host: str) -> bool:
    """By its text alone: a name that merely resolves to loopback is how DNS rebinding works."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def bearer_of(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def cookie_name(request: Request) -> str:
    """A browser sends a host's cookies to all its ports, so each server on it needs a name of its own."""
    host = _HOST.fullmatch(request.headers.get("host", ""))
    return f"stepwell_session{(host and host['port']) or ''}"


class Identities:
    def __init__(self, settings: Settings, users: Users) -> None:
        self._users = users
        self._key_hash = _key_hash(settings)
        self._header, self._role = settings.proxy_user_header, settings.proxy_role
        self._proxies = _trusted_proxies(settings)
        self._local = system_user("http")
        self.has_key = self._key_hash is not None
        self.is_open = not (self.has_key or self._header)
        """Whether it asks nobody who they are, as last looked up."""

    async def look_up_users(self) -> None:
        """The first user may be added while the server runs."""
        self.is_open = self.is_open and not await self._users.were_added()

    def check_public(self, request: Request) -> None:
        """For what needs no user. A link on another site may lead to the page, and may do nothing more."""
        if self.is_open:
            _demand_loopback_name(request.headers)
            if request.headers.get("sec-fetch-mode") != "navigate":
                _demand_own_origin(request.headers)

    async def identify(self, request: Request) -> User:
        """Raises Refusal. What a browser sends by itself counts only from the server's own page."""
        await self.look_up_users()
        if self.is_open:
            _demand_loopback_name(request.headers)
            _demand_own_origin(request.headers)
            return self._local
        if (token := bearer_of(request)) and (user := await self._holder_of(hash_of(token))):
            return user
        if user := await self._named_by_proxy(request) or (None if token else await self._signed_in(request)):
            _demand_own_origin(request.headers)
            return user
        message = "Send a user's token, or the server's STEPWELL_API_KEY, as `Authorization: Bearer TOKEN`."
        raise Refusal(401, "invalid_api_key", message, {"WWW-Authenticate": "Bearer"})

    async def _holder_of(self, token_hash: str) -> User | None:
        if self._key_hash and hmac.compare_digest(token_hash, self._key_hash):
            return self._user(KEY_HOLDER, "admin")
        account = await self._users.with_token(token_hash)
        return self._user(account.name, account.role) if account else None

    async def _signed_in(self, request: Request) -> User | None:
        secret = request.cookies.get(cookie_name(request))
        token_hash = secret and await self._users.token_of_session(secret)
        return await self._holder_of(token_hash) if token_hash else None

    async def _named_by_proxy(self, request: Request) -> User | None:
        if not (self._header and request.client and (names := request.headers.getlist(self._header))):
            return None
        if not any(ipaddress.ip_address(request.client.host) in network for network in self._proxies):
            return None
        try:
            name = checked_name(", ".join(names).encode("latin-1").decode())  # two headers are no name
        except ValueError as error:
            raise Refusal(403, "unknown_user", f"{self._header}: {error}") from None
        account = await self._users.named(name)
        role = self._role if account is None else None if account.revoked else account.role
        if role is None:
            raise Refusal(403, "unknown_user", f"{name} is no user of this server. An admin can add them.")
        return self._user(name, role)

    def _user(self, name: str, role: Role) -> User:
        return User(name, role, "http", is_namesake=name.casefold() == self._local.identity)


def _key_hash(settings: Settings) -> str | None:
    if settings.api_key is None:
        return None
    key = settings.api_key.get_secret_value().strip()
    if not (key and key.isascii() and key.isprintable()):
        raise ConfigurationError("STEPWELL_API_KEY must be printable ASCII and not blank, since it goes in a header.")
    return hash_of(key)


def _trusted_proxies(settings: Settings) -> list[ipaddress.IPv4Network | ipaddress.IPv6Network]:
    try:
        networks = [ipaddress.ip_network(one) for one in settings.trusted_proxies.replace(",", " ").split()]
    except ValueError as error:
        raise ConfigurationError(f"STEPWELL_TRUSTED_PROXIES is not valid: {error}.") from None
    if settings.proxy_user_header and not networks:
        raise ConfigurationError(
            "With STEPWELL_PROXY_USER_HEADER alone, anyone could name themselves. "
            "Set STEPWELL_TRUSTED_PROXIES to the proxy's address."
        )
    return networks


def _demand_loopback_name(headers: Headers) -> None:
    host = _HOST.fullmatch(headers.get("host", ""))
    if not host or not is_loopback(host["bracketed"] or host["plain"]):
        message = "With no users and no STEPWELL_API_KEY, the server answers only as localhost or a loopback address."
        raise Refusal(403, "host_not_allowed", message)


def _demand_own_origin(headers: Headers) -> None:
    """Browsers send `Sec-Fetch-Site` to loopback and over TLS, and `Origin` with whatever can make a change."""
    site, origin = headers.get("sec-fetch-site"), headers.get("origin")
    hosts = (headers.get("host", ""), *headers.getlist("x-forwarded-host"))
    is_elsewhere = origin is not None and origin.lower().partition("://")[2] not in map(str.lower, filter(None, hosts))
    if is_elsewhere or site not in (None, "same-origin", "none"):  # `none` is an address that the user typed
        raise Refusal(403, "origin_not_allowed", "The server refuses requests from other sites' pages.")
