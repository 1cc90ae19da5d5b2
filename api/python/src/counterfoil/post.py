"""An open outbox with all that fills and empties it."""

from __future__ import annotations

import time
from contextlib import suppress

from .capture import Capture
from .connection import Connection
from .courier import Courier
from .errors import Waiting
from .files import FileName
from .hooks import Hooks
from .inbound import Inbound
from .outbox import Outbox, Ticket
from .receipt import Receipt
from .signer import Signer
from .tlog import LogKey


class Post:
    def __init__(self, path: FileName, connection: Connection, signer: Signer, key: LogKey) -> None:
        self.outbox = Outbox(path, signer.did, key.origin)
        connection.newest_checkpoint = self.outbox.newest_checkpoint
        self.courier = Courier(self.outbox, connection, signer, key)
        self.capture = Capture(self.outbox, signer)
        self.inbound = Inbound(self._note_loss)
        self.hooks = Hooks(self.capture, self.inbound, self.courier.wake)
        self.courier.start(self._give_up)

    def _note_loss(self) -> None:
        self.capture.keep_unread(None, "", "the disk could not keep up with the server")

    def _give_up(self) -> None:
        self.hooks.look()
        self.hooks.give_up()

    def receipt(self, ticket: Ticket, timeout: float) -> Receipt:
        deadline = time.monotonic() + timeout
        self._give_up()
        if (receipt := self.outbox.receipt(ticket)) and receipt.waiting:
            self._ask_again(ticket, ticket, deadline)
        while not (receipt := self.outbox.receipt(ticket)):
            self.courier.wait(ticket, ticket, deadline)
            if receipt := self.outbox.receipt(ticket):
                # What it lacked may have been in the same batch.
                with suppress(Waiting):
                    self.courier.wait(ticket, ticket, deadline, hopeful=False)
        return receipt

    def flush(self, timeout: float, within: Ticket | None) -> None:
        """`within` is what `Hooks.look` gave the caller: no answer to that can come meanwhile."""
        deadline = time.monotonic() + timeout
        self.inbound.drain()
        self.hooks.give_up()
        until = within - 1 if within else self.outbox.newest()
        self.courier.catch_up(deadline)
        while True:
            self.courier.wait(-1, until, deadline)
            self._ask_again(-1, until, deadline)
            if not self.outbox.first_unanswered(-1, until):
                return

    def _ask_again(self, since: int, until: int, deadline: float) -> None:
        self.outbox.ask_again(since, until)
        with suppress(Waiting):
            self.courier.wait(since, until, deadline, hopeful=False)

    def close(self, timeout: float) -> None:
        self.inbound.close()
        self.hooks.give_up(everything=True)
        with suppress(Waiting):
            self.courier.wait(-1, self.outbox.newest(), time.monotonic() + timeout, hopeful=False)
        self.courier.stop()
        self.outbox.close()
