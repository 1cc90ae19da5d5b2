"""ASGI middleware, which deposits the acts and A2CN messages that a server takes and answers with.

https://asgi.readthedocs.io/en/latest/specs/www.html. It checks no credential: the application
does, and says whose the request was. WebSockets pass unseen.
"""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, MutableMapping
from concurrent.futures import Future
from functools import partial
from typing import Any

import httpx

from .async_client import AsyncClient
from .body import Body, Piece
from .capture import fate
from .client import Client
from .contents import MARKED, Contents
from .inbound import ARRIVING

log = logging.getLogger("counterfoil")

Scope = MutableMapping[str, Any]
Event = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]

LARGEST_BODY = 4 * 1024 * 1024
# Each body may keep the first, so that strangers who fill the second crowd out no usual message.
OWN_BYTES, SHARED_BYTES = 64 * 1024, 64 * 1024 * 1024
# A disk that hangs must not take the agent's server with it.
WRITE_SECONDS = 2.0


def _from_state(scope: Scope) -> str | None:
    did: str | None = scope["state"].get("counterparty")
    return did


class Middleware:
    """`counterparty` gives the DID that the application has authenticated for a request, or None.

    It is called as the response starts. By default it reads `scope["state"]["counterparty"]`,
    which is Starlette's `request.state.counterparty`. Of a request with none, nothing is kept.
    """

    def __init__(
        self,
        app: App,
        ledger: Client | AsyncClient,
        counterparty: Callable[[Scope], str | None] = _from_state,
        largest_body: int = LARGEST_BODY,
    ) -> None:
        self.app, self.counterparty, self.largest_body = app, counterparty, largest_body
        self.post = (ledger.sync if isinstance(ledger, AsyncClient) else ledger)._depositing()
        self.shared_room = SHARED_BYTES

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # Made here, so that it is the same in any copy of the scope that is made further in.
        scope.setdefault("state", {})
        visit = Visit(self, scope)

        async def watched_receive() -> Event:
            event = await receive()
            visit.see(event)
            return event

        async def watched_send(event: Event) -> None:
            visit.see(event)
            # Written first, so that no crash loses what the counterparty has been told.
            await visit.written()
            await send(event)

        token = ARRIVING.set(visit.request)
        try:
            await self.app(scope, watched_receive, watched_send)
        finally:
            ARRIVING.reset(token)
            visit.end()
            self.shared_room += visit.borrowed


class Visit:
    """One request and its response."""

    def __init__(self, middleware: Middleware, scope: Scope) -> None:
        self._middleware, self._scope, self._post = middleware, scope, middleware.post
        self._where = f"{scope['method']} {scope['path']}"
        self.request = Body(_headers(scope), middleware.largest_body, in_pieces=False)
        self.borrowed, self._status = 0, 0
        self._response: Body | None = None
        self._counterparty: str | None = None
        self._asked: Contents | None = None
        self._writing: Future[None] | None = None
        self._unsent: int | None = None
        self._has_mark = bool(self.request.so_far().acts)
        self._is_settled = self._has_begun = self._has_judged_acts = self._has_acts = False

    def see(self, event: Event) -> None:
        try:
            self._see(event["type"], event, event.get("body", b""))
        except Exception:
            # The application's own function may fail, or the client may have been closed.
            self._response = None
            log.exception("the messages of %r were not deposited", self._where)
            self._post.capture.note(None, "the middleware failed", self._where)

    async def written(self) -> None:
        """Waits until what it has seen is in the outbox."""
        writing, self._writing = self._writing, None
        if writing:
            await asyncio.wait([asyncio.wrap_future(writing)], timeout=WRITE_SECONDS)

    def end(self) -> None:
        """The application is done. If it has not answered, the server does, with a 500."""
        if not self._status:
            self.see({"type": "http.response.start", "status": 500})
        self.see({"type": "http.response.body"})

    def _see(self, kind: str, event: Event, chunk: bytes) -> None:
        if not (self._counterparty or self._has_mark):
            self._has_mark = bool(MARKED.search(chunk[:OWN_BYTES].decode("latin-1")))
        if kind == "http.request":
            self._feed(self.request, chunk)
        elif kind == "http.response.start":
            self._status = event["status"]
            did = self._middleware.counterparty(self._scope)
            if isinstance(did, str) and did.startswith("did:"):
                self._counterparty = did.partition("#")[0]
            headers = _headers(event)
            self._response = Body(headers, self._middleware.largest_body)
            if head := self._response.head():
                self._has_mark = True
                if self._counterparty:
                    job = partial(self._write_head, self._counterparty, self.request.so_far(), head)
                    self._writing = self._post.inbound.later(
                        job, len(self.request) + len(head.acts)
                    )
            length = "0" if self._status == 204 else headers.get("content-length", "")
            self._unsent = int(length) if length.isdecimal() else None
            if self._unsent == 0:
                self._see("http.response.body", {}, b"")
        elif kind == "http.response.body" and (response := self._response) is not None:
            # The reader has it all at its stated length, whatever events follow.
            self._unsent = self._unsent and self._unsent - len(chunk)
            is_last = not event.get("more_body") or self._unsent == 0
            self._response = None if is_last else response
            if self._counterparty:
                if piece := self._feed(response, chunk):
                    self._write_later(self._counterparty, piece, False)
                if is_last:
                    self._write_later(self._counterparty, response.rest(), True)
            elif is_last and self._has_mark and self._status < 300:
                cause = "the application named no counterparty for acts or A2CN messages"
                self._post.capture.note(None, cause, self._where)

    def _feed(self, body: Body, chunk: bytes) -> Piece | None:
        middleware, had = self._middleware, max(len(body), OWN_BYTES)
        piece = body.feed(chunk, had - len(body) + middleware.shared_room)
        more = max(len(body), OWN_BYTES) - had
        self.borrowed += more
        middleware.shared_room -= more
        return piece

    def _write_later(self, counterparty: str, piece: Piece, is_last: bool) -> None:
        request = Piece() if self._has_begun else self.request.so_far()
        self._has_begun = True
        job = partial(self._write, counterparty, request, piece, is_last)
        self._writing = self._post.inbound.later(job, len(request.data) + len(piece.data))

    def _write(self, counterparty: str, request: Piece, piece: Piece, is_last: bool) -> None:
        capture, answer = self._post.capture, Contents.of(piece)
        if not self._asked:
            self._asked = Contents.of(request)
            capture.hear(counterparty, self._asked)
        asked = self._asked
        self._write_acts(counterparty, asked, answer, is_last)
        is_told = not self._is_settled and (is_last or answer.tells_of(asked))
        self._is_settled |= is_told
        fates = [(it, fate(self._status, answer, it)) for it in asked.found if is_told]
        if fates or answer.found:
            with capture.outbox.writing():
                capture.served(counterparty, fates, asked)
                capture.outgoing(counterparty, answer, asked, status=self._status)
            self._post.courier.wake()
        is_recognised = self._has_acts and not (asked.missed or answer.missed)
        if self._status < 300 and (is_told or answer.missed) and not is_recognised:
            capture.report(counterparty, self._where, asked, answer)

    def _write_head(self, counterparty: str, request: Piece, head: Piece) -> None:
        self._write_acts(counterparty, Contents.of(request), Contents.of(head), False)

    def _write_acts(
        self, counterparty: str, asked: Contents, answer: Contents, is_last: bool
    ) -> None:
        """A request's acts are taken by a success, and by any response that answers them."""
        acts, is_error = self._post.capture.acts, self._status >= 300 or bool(answer.refusals)
        is_told = is_last or is_error or bool(answer.values and not answer.is_pending)
        is_taken = is_told and not (is_error or self._has_judged_acts)
        self._has_judged_acts |= is_told
        taken = asked.acts if is_taken else acts.answered(asked, answer)
        if taken or answer.acts:
            self._has_acts = True
            with self._post.outbox.writing():
                acts.incoming(counterparty, taken, self._where)
                acts.outgoing(counterparty, answer, asked, self._where, is_error)
            self._post.courier.wake()


def _headers(event: Event) -> httpx.Headers:
    # Any other iterable could be read only once, and is left for the server.
    pairs = event.get("headers")
    listed = pairs if isinstance(pairs, list | tuple) else []
    return httpx.Headers([(bytes(name), bytes(value)) for name, value in listed], "latin-1")
