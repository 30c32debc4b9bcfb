"""Who may ask, and how much. All of it is decided before a request's body is read."""

import asyncio
import ipaddress
from collections import Counter
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from descant.serving.settings import KEYS, Settings, digest
from descant.serving.store import Store

RETRY = {"Retry-After": "5"}
STORAGE_DOWN = "The service's storage does not answer. Try again later."
_QUEUED = ("/v1/songs", "/v1/accompaniments")
_SAFETY = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ipaddress.ip_address(host)
        return (getattr(address, "ipv4_mapped", None) or address).is_loopback
    return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings, store: Store, keys: frozenset[str]) -> None:
        self.app, self.settings, self.store, self.keys = app, settings, store, keys
        self._reading: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SAFETY)
            await send(message)

        if scope["type"] != "http" or not scope["path"].startswith("/v1/"):
            return await self.app(scope, receive, send_safely)
        owner = None
        try:
            scope.setdefault("state", {})["owner"] = found = self._owner(scope)
            if scope["method"] == "POST":
                self._reading[owner := found] += 1
                await self._admit(scope, owner)
            await self.app(scope, self._limited(receive), send_safely)
        except HTTPException as refusal:
            await JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)(
                scope, receive, send_safely
            )
        finally:
            if owner:
                self._reading[owner] -= 1

    def _owner(self, scope: Scope) -> str:
        headers = Headers(scope=scope)
        if self.keys:  # a browser adds no such header for another site's page
            scheme, _, key = headers.get("authorization", "").partition(" ")
            if (
                found := digest(key.strip() if scheme.lower() == "bearer" else headers.get("x-api-key", ""))
            ) not in self.keys:
                raise HTTPException(
                    401, "Send an API key, as Authorization: Bearer KEY.", {"WWW-Authenticate": "Bearer"}
                )
            return found
        host, name = headers.get("host", ""), ""
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
        # The name is checked too, since another site can point its own at 127.0.0.1.
        if not (is_loopback(name) and is_loopback((scope.get("client") or [""])[0])):
            raise HTTPException(403, f"This server has no API keys, so it answers only on localhost. Set {KEYS}.")
        foreign = headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
        if foreign or headers.get("origin", f"http://{host}") != f"http://{host}":
            raise HTTPException(403, "Pages of other sites may not use this server.")
        return "local"

    async def _admit(self, scope: Scope, owner: str) -> None:
        length = Headers(scope=scope).get("content-length", "")
        self._check_size(int(length) if length.isdecimal() else 0)
        own, everyone = self._reading[owner], self._reading.total()
        if scope["path"].rstrip("/") in _QUEUED:
            try:
                owners = [each for each, _ in await asyncio.to_thread(self.store.active)]
            except Exception:
                raise HTTPException(503, STORAGE_DOWN, RETRY) from None
            own, everyone = own + owners.count(owner), everyone + len(owners)
        if own > self.settings.queue_per_key:
            raise HTTPException(429, f"You have {self.settings.queue_per_key} songs under way. Wait for one.", RETRY)
        if everyone > self.settings.queue:
            raise HTTPException(503, "The queue is full. Try again later.", RETRY)

    def _limited(self, receive: Receive) -> Receive:
        """For a body that does not state its length."""
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            self._check_size(size := size + len(message.get("body", b"")))
            return message

        return counted

    def _check_size(self, size: int) -> None:
        if size > self.settings.upload_mb * 1e6:
            raise HTTPException(413, f"The upload is larger than {self.settings.upload_mb:g} MB. Send FLAC or MP3.")
