"""The requests that an agent's own server has had, on their way into the outbox.

They are written in order, by one thread.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar

from .body import Body, Piece
from .contents import Contents

log = logging.getLogger("counterfoil")

# The bodies that may wait for the disk, and what each job counts for besides.
BACKLOG_BYTES, JOB_BYTES = 64 * 1024 * 1024, 1024

# The request that the current code is handling. A handler's tasks and threads inherit it.
ARRIVING: ContextVar[Body | None] = ContextVar("counterfoil_arriving", default=None)


class Inbound:
    def __init__(self, on_loss: Callable[[], None]) -> None:
        self._writer = ThreadPoolExecutor(1, "counterfoil-inbound")
        self._lock, self._bytes, self._on_loss = threading.Lock(), 0, on_loss
        self._last: Future[None] | None = None
        self._has_lost = False

    def later(self, job: Callable[[], None], size: int) -> Future[None] | None:
        """Returns at once. What there is no room for is lost, and `on_loss` is called behind it."""
        size += JOB_BYTES
        with self._lock:
            if self._bytes + size > BACKLOG_BYTES and self._bytes:
                self._has_lost = True
                return None
            self._bytes += size
            self._last = self._writer.submit(self._do, job, size)
            return self._last

    def _do(self, job: Callable[[], None], size: int) -> None:
        try:
            job()
        except Exception:
            self._has_lost = True
            log.exception("a request's messages could not be put in the outbox")
        with self._lock:
            self._bytes -= size
            has_lost, self._has_lost = self._has_lost, False
        try:
            if has_lost:
                self._on_loss()
        except Exception:  # noqa: BLE001
            # The disk may be full still, so the next job tries again.
            self._has_lost = True

    def drain(self) -> None:
        """Waits until what has come so far is in the outbox."""
        if last := self._last:
            last.result()

    def close(self) -> None:
        self._writer.shutdown()


def arriving() -> Callable[[], Contents]:
    """What the request that is being handled holds, to be read later and on any thread."""
    body = ARRIVING.get()
    piece = Piece() if body is None else body.so_far()
    return lambda: Contents.of(piece)
