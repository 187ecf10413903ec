"""Who may call, and how often."""

import hashlib
import time
from ipaddress import ip_address
from math import ceil
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from fda_api.replies import problem_reply
from fda_methods.problems import ProblemError
from fda_worker.settings import Settings

LOCAL_OWNER = "local"
GUARDED_PATHS = ("/v1", "/metrics")


class Gate:
    """Middleware that finds each request's owner, or turns it away."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._rate = app, settings.max_requests_per_second
        entries = (key.get_secret_value().partition(":") for key in settings.api_keys)
        self._owners = {_digest(secret): owner for owner, _, secret in entries}
        self._busy_until: dict[str, float] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = Headers(scope=scope)
            try:
                if not self._owners:
                    _check_local(headers)
                if scope["path"].startswith(GUARDED_PATHS):
                    scope["state"]["owner"] = self._admit(self._owner(headers))
            except ProblemError as error:
                return await problem_reply(error)(scope, receive, send)
        return await self._app(scope, receive, send)

    def _owner(self, headers: Headers) -> str:
        if not self._owners:
            return LOCAL_OWNER
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and (owner := self._owners.get(_digest(secret.strip()))):
            return owner
        detail = "This needs a valid key. Send its secret as 'Authorization: Bearer SECRET'."
        raise ProblemError(401, "unauthorized", detail, headers={"WWW-Authenticate": "Bearer"})

    def _admit(self, owner: str) -> str:
        """The generic cell rate algorithm, with a burst of one second's requests."""
        now = time.monotonic()
        busy_until = max(self._busy_until.get(owner, now), now)
        if busy_until - now >= 1:
            detail = (
                f"The limit is {self._rate:g} requests a second (FDA_MAX_REQUESTS_PER_SECOND). Slow down."
            )
            wait = max(1, ceil(busy_until - now - 1))
            raise ProblemError(429, "rate-limit", detail, headers={"Retry-After": str(wait)})
        self._busy_until[owner] = busy_until + 1 / self._rate
        return owner


def _digest(secret: str) -> bytes:
    """Looking up digests takes a time that says nothing about the secrets."""
    return hashlib.sha256(secret.encode()).digest()


def _check_local(headers: Headers) -> None:
    """Without keys, keep out web pages: they can reach loopback, but cannot forge Host or Origin."""
    host, origin = headers.get("host", ""), headers.get("origin")
    try:
        name = urlsplit(f"//{host}").hostname or ""
        local = "@" not in host and (name == "localhost" or ip_address(name).is_loopback)
    except ValueError:
        local = False
    if not local or origin not in (None, f"http://{host}"):
        detail = (
            "Without FDA_API_KEYS this service answers only on a loopback Host, and only its own Origin. "
            "Call it at 127.0.0.1, or set keys."
        )
        raise ProblemError(403, "foreign-request", detail)
