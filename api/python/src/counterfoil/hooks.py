"""httpx's event hooks, which deposit the acts and A2CN messages of requests and their answers.

A body is watched as the agent or the transport reads it, so neither sees any change.
"""

from __future__ import annotations

import asyncio
import sys
import threading
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import FrameType
from typing import Any

import httpx

from . import a2cn, doubts
from .body import ACT_HEADER, Body, Piece
from .capture import Capture, Fate, fate
from .contents import Contents, Found
from .inbound import Inbound, arriving
from .outbox import Ticket

EventHooks = dict[str, list[Callable[..., Any]]]
Job = Callable[[], None]

# How long an answer is taken to be on its way, where its request sets no shorter limit.
LONGEST_ANSWER = 900


class Caller:
    """Who waits for an answer. No hook is told of a time-out, but this shows that it is over."""

    def __init__(self) -> None:
        self._thread, self._task = threading.get_ident(), _task()
        self._frame: FrameType | None = None
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if str(frame.f_globals.get("__name__")).startswith("httpx."):
                self._frame = frame
            elif self._frame:
                break

    def is_here(self) -> bool:
        """Whether the code that asks is running within the request, as a transport does."""
        return self._thread == threading.get_ident() and self._is_in_httpx()

    def has_left(self) -> bool:
        is_suspended = self._task and not self._task.done() and self._task is not _task()
        return not (is_suspended or self._is_in_httpx())

    def _is_in_httpx(self) -> bool:
        top = sys._current_frames().get(self._thread)
        return bool(top) and any(it is self._frame for it, _ in traceback.walk_stack(top))


def _task() -> asyncio.Task[Any] | None:
    with suppress(RuntimeError):
        return asyncio.current_task()
    return None


class Exchange:
    """One request and its answer. The methods that take a `Piece` write to the outbox."""

    def __init__(self, hooks: Hooks, request: httpx.Request, counterparty: str) -> None:
        self._hooks, self._capture, self.counterparty = hooks, hooks.capture, counterparty
        self._where = f"{request.method} {request.url.copy_with(userinfo=b'', query=None)}"
        limits = request.extensions.get("timeout", {}).values()
        seconds = sum(LONGEST_ANSWER if it is None else it for it in limits) or LONGEST_ANSWER
        self.until = time.time() + min(seconds, LONGEST_ANSWER)
        self.caller, self._arriving = Caller(), arriving()
        self._asked, self.held = Contents(), list[tuple[Found, Ticket]]()
        self._has_answer = self._has_acts = False
        self.status: int | None = None
        self.is_over = False
        self.was_sent: bool | None = None
        """Whether any of the request has left this machine, if its transport says."""

    def trace(self, event: str) -> None:
        self.was_sent = self.was_sent or ".send_request_" in event

    def send(self, piece: Piece) -> None:
        contents = Contents.of(piece)
        self._asked = contents if contents.found or not self._asked.found else self._asked
        if contents.acts:
            self._has_acts = True
            self._hooks.inbound.drain()
            self._capture.acts.outgoing(self.counterparty, contents, self._arriving(), self._where)
            self._hooks.watch(self)
        if contents.found:
            # What the agent's server has had comes first, so that it is known when quoted.
            self._hooks.inbound.drain()
            handling = self._arriving()
            self.held += self._capture.outgoing(
                self.counterparty, contents, handling, until=self.until
            )
            self._hooks.watch(self)

    def receive_head(self, piece: Piece) -> None:
        self._file_acts(Contents.of(piece))

    def _file_acts(self, answer: Contents) -> None:
        """Under any status, since a decline may come in an error."""
        if answer.acts:
            self._has_acts = True
            self._capture.acts.incoming(self.counterparty, answer.acts, self._where)
            self._hooks.watch(self)

    def receive(self, piece: Piece, is_last: bool) -> None:
        answer, status = Contents.of(piece), self.status or 0
        self._file_acts(answer)
        self._capture.hear(self.counterparty, answer)
        if is_last or answer.tells_of(self._asked):
            with self._hooks.lock:
                held, self.held = self.held, []
            fates = [(ticket, fate(status, answer, found)) for found, ticket in held]
            # An error may quote what it refuses, which does not show that it was taken.
            found = answer.found
            if status >= 300 or answer.refusals:
                asked, did = self._asked.likenesses, self._capture.outbox.did
                found = [it for it in found if a2cn.likeness(it.message) not in asked]
                found = [it for it in found if a2cn.author(it.message) != did]
            if fates or found:
                with self._capture.outbox.writing():
                    for ticket, its_fate in fates:
                        self._settle(ticket, its_fate)
                    self._capture.incoming(self.counterparty, found, self._asked)
            self._hooks.watch(self)
        if answer.missed or not (self._has_answer or (self._has_acts and not self._asked.missed)):
            self._capture.report(self.counterparty, self._where, self._asked, answer)
        self._has_answer = self._has_answer or bool(answer.found)

    def give_up(self) -> None:
        """Nobody waits for the answer. If it comes after all, it still counts."""
        for found, ticket in list(self.held):
            # A success is not yet sure, since its body may hold an error.
            by_status = fate(self.status, Contents(), found) if self.status else "unknown"
            is_untaken = by_status not in ("taken", "unknown") or self.was_sent is False
            self._settle(ticket, "turned away" if is_untaken else "unknown")
        if self._asked.missed:
            self._capture.report(self.counterparty, self._where, self._asked)

    def _settle(self, ticket: Ticket, its_fate: Fate) -> None:
        outbox = self._capture.outbox
        if its_fate == "taken":
            doubts.taken(outbox, ticket)
        elif its_fate == "unknown":
            doubts.unanswered(outbox, ticket)
        elif its_fate == "conflict":
            doubts.conflicted(outbox, ticket)
        else:
            doubts.refused(outbox, ticket, for_good=its_fate == "refused")


class Watched(httpx.SyncByteStream, httpx.AsyncByteStream):
    """A stream whose chunks pass through unchanged, each after what it completes is on disk."""

    def __init__(
        self,
        stream: Any,
        body: Body,
        take: Callable[[Piece, bool], None],
        run: Callable[[Job], Awaitable[None]] | None,
    ) -> None:
        # A redirect sends the same stream again.
        self._stream: Any = stream._stream if isinstance(stream, Watched) else stream
        self._body, self._take, self._run, self._has_ended = body, take, run, False

    def _job(self, chunk: bytes | None) -> Job | None:
        if chunk is not None:
            piece = self._body.feed(chunk)
            return partial(self._take, piece, False) if piece else None
        has_ended, self._has_ended = self._has_ended, True
        return None if has_ended else partial(self._take, self._body.rest(), True)

    def _see(self, chunk: bytes | None) -> None:
        if job := self._job(chunk):
            job()

    async def _asee(self, chunk: bytes | None) -> None:
        if self._run and (job := self._job(chunk)):
            await self._run(job)

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            self._see(chunk)
            yield chunk
        self._see(None)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._stream:
            await self._asee(chunk)
            yield chunk
        await self._asee(None)

    def close(self) -> None:
        self._stream.close()
        self._see(None)

    async def aclose(self) -> None:
        await self._stream.aclose()
        await self._asee(None)


class Trace:
    """httpcore's `trace` extension, in front of any that the agent has set."""

    def __init__(self, exchange: Exchange, other: Any) -> None:
        self.exchange = exchange
        earlier = getattr(other, "__self__", None)
        self._other: Any = earlier._other if isinstance(earlier, Trace) else other

    def call(self, event: str, info: object) -> None:
        self.exchange.trace(event)
        if self._other:
            self._other(event, info)

    async def acall(self, event: str, info: object) -> None:
        self.exchange.trace(event)
        if self._other:
            await self._other(event, info)


class Hooks:
    """All the hooks of one client, and the requests that they have seen no answer to."""

    def __init__(self, capture: Capture, inbound: Inbound, wake: Job) -> None:
        self.capture, self.inbound, self._wake = capture, inbound, wake
        self.lock, self._open = threading.Lock(), set[Exchange]()

    def watch(self, exchange: Exchange) -> None:
        with self.lock:
            (self._open.add if exchange.held else self._open.discard)(exchange)
        self._wake()

    def look(self) -> Ticket | None:
        """Marks the requests that are over. Gives the first ticket of any that the caller is in."""
        with self.lock:
            exchanges = [(it, list(it.held)) for it in self._open]
        for exchange, _ in exchanges:
            exchange.is_over |= exchange.caller.has_left() or exchange.until < time.time()
        here = [held for exchange, held in exchanges if exchange.caller.is_here()]
        return min((ticket for held in here for _, ticket in held), default=None)

    def give_up(self, everything: bool = False) -> None:
        """On the requests that `look` has marked."""
        if not any(everything or it.is_over for it in list(self._open)):
            return
        with self.capture.outbox.writing():
            with self.lock:
                over = {it for it in self._open if everything or it.is_over}
                self._open -= over
            for exchange in over:
                exchange.give_up()

    def event_hooks(
        self, counterparties: Mapping[str, str], run: Callable[[Job], Awaitable[None]] | None = None
    ) -> EventHooks:
        """With `run`, which does a job off the event loop, they are for an `httpx.AsyncClient`."""

        def on_request(request: httpx.Request) -> Job | None:
            # A redirect keeps the extensions, and with them the counterparty that gave it.
            earlier = _exchange(request)
            did = _counterparty(counterparties, request.url) or (earlier and earlier.counterparty)
            if not did:
                return None
            self.look()
            exchange = Exchange(self, request, did)
            trace = Trace(exchange, request.extensions.get("trace"))
            request.extensions = {**request.extensions, "trace": trace.acall if run else trace.call}
            body = Body(request.headers)

            def send(piece: Piece, _: bool = True) -> None:
                self.give_up()
                exchange.send(piece)

            if not isinstance(request.stream, httpx.ByteStream):
                request.stream = Watched(request.stream, body, send, run)
                return partial(send, head) if (head := body.head()) else self.give_up
            return partial(send, body.whole(request.read()))

        def on_response(response: httpx.Response) -> Job | None:
            if not (exchange := _exchange(response.request)):
                return None
            exchange.status = response.status_code
            with suppress(httpx.ResponseNotRead):
                # The transport has read it, and undone any compression.
                kept = ("content-type", ACT_HEADER)
                headers = httpx.Headers({it: response.headers.get(it, "") for it in kept}, "utf-8")
                return partial(exchange.receive, Body(headers).whole(response.content), True)
            body = Body(response.headers)
            response.stream = Watched(response.stream, body, exchange.receive, run)
            return partial(exchange.receive_head, head) if (head := body.head()) else None

        def hook(start: Callable[[Any], Job | None]) -> Callable[[Any], Any]:
            def plain(passing: object) -> None:
                if job := start(passing):
                    job()

            async def awaited(passing: object) -> None:
                if run and (job := start(passing)):
                    await run(job)

            return awaited if run else plain

        return {"request": [hook(on_request)], "response": [hook(on_response)]}


def _exchange(request: httpx.Request) -> Exchange | None:
    trace = getattr(request.extensions.get("trace"), "__self__", None)
    return trace.exchange if isinstance(trace, Trace) else None


def _counterparty(counterparties: Mapping[str, str], url: httpx.URL) -> str | None:
    """That of the longest base that `url` is under. The agent may add to them at any time."""
    bases = {_folder(httpx.URL(base)): did for base, did in dict(counterparties).items()}
    under = [base for base in bases if _folder(url).startswith(base)]
    return bases[max(under, key=len)] if under else None


def _folder(url: httpx.URL) -> str:
    return f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}/"
