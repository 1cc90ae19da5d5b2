"""The same client for asyncio. Each call is `Client`'s own, run off the event loop."""

from __future__ import annotations

import asyncio
import functools
from collections.abc import Callable, Coroutine, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Concatenate, ParamSpec, TypeVar

from .client import Client
from .files import FileName
from .hooks import EventHooks
from .receipt import Receipt
from .signer import Signer

P = ParamSpec("P")
T = TypeVar("T")

WAITING_CALLS = 64


def _awaited(
    call: Callable[Concatenate[Client, P], T], *, writes: bool = False
) -> Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]]:
    async def method(self: AsyncClient, /, *args: P.args, **kwargs: P.kwargs) -> T:
        work = functools.partial(call, self.sync, *args, **kwargs)
        if writes:
            return await self._write(work)
        if post := self.sync._post:
            # Only here can it be seen that this task's own requests are over.
            post.hooks.look()
        return await asyncio.get_running_loop().run_in_executor(self._waiters, work)

    functools.update_wrapper(method, call)
    return method


def _receipts(client: Client, session: str | None = None) -> list[Receipt]:
    """Those that the outbox keeps, oldest first: all, or those of one session's key."""
    return list(client.receipts(session))


class AsyncClient:
    """Takes what `Client` takes. `sync` is that client, for the program's threads."""

    def __init__(
        self,
        url: str | None = None,
        *,
        key: FileName | None = None,
        signer: Signer | FileName | None = None,
        did: str | None = None,
        outbox: FileName | None = None,
        ca: FileName | None = None,
    ) -> None:
        self.sync = Client(url, key=key, signer=signer, did=did, outbox=outbox, ca=ca)
        self.signer = self.sync.signer
        # Deposits have one thread of their own: they keep their order, and never queue behind
        # calls that wait for the ledger.
        self._writer = ThreadPoolExecutor(1, "counterfoil-writer")
        self._waiters = ThreadPoolExecutor(WAITING_CALLS, "counterfoil-waiter")

    async def __aenter__(self) -> AsyncClient:  # noqa: PYI034
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    deposit = _awaited(Client.deposit, writes=True)
    deposit_all = _awaited(Client.deposit_all, writes=True)
    sent = _awaited(Client.sent, writes=True)
    received = _awaited(Client.received, writes=True)
    complain = _awaited(Client.complain, writes=True)
    retry = _awaited(Client.retry, writes=True)
    close = _awaited(Client.close, writes=True)
    dismiss = _awaited(Client.dismiss, writes=True)

    # These may ask the ledger for a key or a complaint, so they stay off the writer's thread.
    propose = _awaited(Client.propose)
    accept = _awaited(Client.accept)
    decline = _awaited(Client.decline)
    withdraw = _awaited(Client.withdraw)
    deliver = _awaited(Client.deliver)
    confirm = _awaited(Client.confirm)
    receive = _awaited(Client.receive)
    receive_all = _awaited(Client.receive_all)
    answer = _awaited(Client.answer)

    receipt = _awaited(Client.receipt)
    receipts = _awaited(_receipts)
    unsettled = _awaited(Client.unsettled)
    unrecognised = _awaited(Client.unrecognised)
    request = _awaited(Client.request)
    sessions = _awaited(Client.sessions)
    session = _awaited(Client.session)
    entries = _awaited(Client.entries)
    record = _awaited(Client.record)
    bundle = _awaited(Client.bundle)
    save_bundle = _awaited(Client.save_bundle)
    reputation = _awaited(Client.reputation)
    screen = _awaited(Client.screen)

    async def flush(self, timeout: float = 30) -> None:
        """As `Client.flush`. It covers what a cancelled task has handed over."""
        post = self.sync._depositing()
        within = post.hooks.look()
        await self._write(lambda: None)
        await asyncio.get_running_loop().run_in_executor(self._waiters, post.flush, timeout, within)

    def hooks(self, counterparties: Mapping[str, str]) -> EventHooks:
        """As `Client.hooks`, for an `httpx.AsyncClient`."""
        return self.sync._depositing().hooks.event_hooks(counterparties, self._write)

    async def _write(self, work: Callable[[], T]) -> T:
        # A task that is cancelled has still handed its message over.
        return await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._writer, work))
