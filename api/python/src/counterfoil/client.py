"""The client. Deposits go through the outbox, and reads go straight to the ledger."""

from __future__ import annotations

import io
import os
import tempfile
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from . import seal
from .a2cn import Message
from .capture import Unrecognised
from .connection import Connection
from .errors import Problem, Unverified
from .files import FileName
from .hooks import EventHooks
from .outbox import Ticket, Unsettled
from .party import Party
from .passage import Passage, lane_of
from .post import Post
from .questions import answers_score, answers_screening, without_blanks
from .reader import path_of
from .receipt import Receipt
from .signer import Signer
from .statement import Deposit, Json, Voice
from .tlog import LogKey, LogKeys

OTHER_QUESTION = (
    "the sealed answer is to another question or asker, or is old by this machine's clock"
)


@dataclass(frozen=True)
class Record:
    """A protocol's own record of a finished deal."""

    record: Json
    unheard: tuple[str, ...]
    """The parties that have signed no statement in the session."""


class Client(Party):
    """One signer's way to one ledger. Threads may share it.

    `key` is the ledger's vkey or its file, from its operator. `did` is what the key in the file
    `signer` signs as. `ca` is a private CA's PEM file. These and `url` default to the command
    line's `COUNTERFOIL_*` variables. `outbox` is a file on a local disk, made if need be. A client
    without one can only read.
    """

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
        log_key, signer = LogKey.load(key or _variable("key")), _signer(signer, did)
        url = url or os.environ.get("COUNTERFOIL_URL") or "http://127.0.0.1:8470"
        ca = ca or os.environ.get("COUNTERFOIL_CA")
        super().__init__(Connection(url, ca), signer, log_key.origin)
        self._keys = LogKeys(log_key)
        self._post = Post(outbox, Connection(url, ca), signer, log_key) if outbox else None
        if self._post:
            self._connection.newest_checkpoint = self._post.outbox.newest_checkpoint

    def __enter__(self) -> Client:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self, timeout: float = 5) -> None:
        """Sends what waits, unless that fails or takes too long. The rest goes next time."""
        if self._post:
            self._post.close(timeout)
            self._post = None
        self._connection.close()

    def deposit(self, deposit: Deposit) -> Ticket:
        """Returns once the message is on this machine's disk, and never waits for the ledger."""
        return self.deposit_all([deposit])[0]

    def deposit_all(self, deposits: Iterable[Deposit]) -> list[Ticket]:
        """All or none, with one write to disk."""
        post = self._depositing()
        outbox, did = post.outbox, self.signer.did
        rows = [(it.claims(), lane_of(it, outbox), it.voice_of(did)) for it in deposits]
        with outbox.writing():
            tickets = [outbox.add(*row, "queued") for row in rows]
        post.courier.wake()
        return tickets

    def sent(
        self, message: Message, to: str, *, handshake: str | None = None, voice: Voice = "own"
    ) -> Ticket:
        """Deposits an A2CN message of the signer's own to the DID `to`, and finds its session.

        `voice` is `refused` if `to` refused it, and `filed` if the signer only passed it on.
        """
        return self._take(Passage(message, to, voice, True, handshake=handshake))

    def received(self, message: Message, sender: str, *, answers: Message | None = None) -> Ticket:
        """Files one from `sender`. `answers` is the init, if an ack does not name it."""
        return self._take(Passage(message, sender, "filed", False, True, answers))

    def _take(self, passage: Passage) -> Ticket:
        post = self._depositing()
        ticket = passage.add_to(post.outbox)
        post.courier.wake()
        return ticket

    def hooks(self, counterparties: Mapping[str, str]) -> EventHooks:
        """`event_hooks` for an `httpx.Client`, which deposit its acts and A2CN messages both ways.

        `counterparties` gives the DID for each base URL. Other traffic is left alone.
        """
        return self._depositing().hooks.event_hooks(counterparties)

    def receipt(self, ticket: Ticket, timeout: float = 30) -> Receipt:
        """Waits for a checked receipt. Raises `Waiting` or `NotRecorded`, with the cause."""
        return self._depositing().receipt(ticket, timeout)

    def flush(self, timeout: float = 30) -> None:
        """Waits for the ledger's answer to each deposit so far. Raises `Waiting`.

        They all stand in the ledger if `unsettled` is then empty.
        """
        post = self._depositing()
        post.flush(timeout, post.hooks.look())

    def receipts(self, session: str | None = None) -> Iterator[Receipt]:
        """Those that the outbox keeps, oldest first: all, or those of one session's key."""
        return self._depositing().outbox.receipts(session)

    def unsettled(self) -> list[Unsettled]:
        """The deposits that do not stand in the ledger, oldest first, each with any known cause."""
        post = self._depositing()
        post.inbound.drain()
        return post.outbox.unsettled()

    def unrecognised(self) -> list[Unrecognised]:
        """The kinds of traffic in which this client's hooks or middleware found no message."""
        post = self._depositing()
        post.inbound.drain()
        return post.capture.unrecognised()

    def retry(self, ticket: Ticket) -> None:
        """Deposits again what was refused or set aside."""
        post = self._depositing()
        post.outbox.again(ticket)
        post.courier.wake()

    def dismiss(self, ticket: Ticket) -> None:
        """Stops trying a deposit, and takes it off `unsettled`. The ledger keeps what it has."""
        post = self._depositing()
        post.outbox.dismiss(ticket)
        post.courier.wake()

    def record(self, key: str) -> Record | None:
        """None until the deal has one."""
        try:
            answer = self.request("GET", path_of("sessions", key, "record"))
        except Problem as problem:
            if problem.code == "NO_RECORD":
                return None
            raise
        unheard = answer.headers.get("counterfoil-unheard", "").replace(",", " ").split()
        return Record(self._connection.json(answer), tuple(unheard))

    def bundle(self, key: str) -> bytes:
        """The session's evidence, a zip for `counterfoil verify`. Call `flush` first."""
        with io.BytesIO() as out:
            self._bundle(key, out)
            return out.getvalue()

    def save_bundle(self, key: str, path: FileName) -> None:
        """As `bundle`, straight to a new file, which appears only once it is whole."""
        path = Path(path)
        if path.exists():
            raise FileExistsError(f"{path} exists, and is never overwritten")
        with tempfile.TemporaryDirectory(suffix=".part", dir=path.parent) as folder:
            part = Path(folder, path.name)
            part.touch(mode=0o600)
            with part.open("wb") as out:
                self._bundle(key, out)
            part.rename(path)

    def _bundle(self, key: str, out: IO[bytes]) -> None:
        path, token = path_of("sessions", key, "evidence"), self._authorisation()
        said = self._connection.download("POST", path, out, headers=token, patience=self._patience)
        if "counterfoil-fresh-cut-off" in said:
            warnings.warn(
                "the ledger cannot write, so this bundle has no fresh cut-off: "
                "that nothing later was deposited is taken on trust",
                stacklevel=3,
            )

    def reputation(self, /, did: str, **query: str | float | None) -> Json:
        """An agent's `assessment`, `chance` and `exposure`, with what they rest on.

        Raises `Unverified` unless the ledger sealed it for this question, this asker and this time.
        """
        asked = {name: value for name, value in query.items() if value is not None}
        answer = self._sealed(self._get(path_of("agents", did, "reputation"), asked))
        if not answers_score(answer, did, asked, self.signer.did, time.time()):
            raise Unverified(OTHER_QUESTION)
        return answer

    def screen(self, /, **requirements: object) -> Json:
        """A shortlist of a `capability`'s providers or of `candidates`, checked as a score is."""
        requirements = without_blanks(requirements)
        reply = self.request("POST", "/v1/screenings", json=requirements)
        answer = self._sealed(self._connection.json(reply))
        if not answers_screening(answer, requirements, self.signer.did, time.time()):
            raise Unverified(OTHER_QUESTION)
        return answer

    def _sealed(self, answer: Json) -> Json:
        """Only the newest key that is known counts, since a retired one may have been stolen."""
        if self._post:
            # What the outbox knows does not lead to a key that was handed out anew, after a theft.
            with suppress(Unverified):
                self._keys = self._keys.followed(self._post.outbox.announcements())
        with suppress(Unverified):
            seal.verify(answer, self._keys.current)
            return answer
        try:
            self._keys = self._keys.followed(self._connection.announcements())
        except ValueError as error:
            raise Unverified(f"an announcement of a new key is malformed: {error}") from None
        seal.verify(answer, self._keys.current)
        return answer


def _signer(signer: Signer | FileName | None, did: str | None) -> Signer:
    if isinstance(signer, Signer):
        return Signer(signer._key, did) if did else signer
    if signer:
        return Signer.load(signer, did)
    # The variables go together, so that no other key signs under that DID.
    return Signer.load(_variable("signer"), did or os.environ.get("COUNTERFOIL_DID"))


def _variable(name: str) -> str:
    value = os.environ.get(f"COUNTERFOIL_{name.upper()}")
    if not value:
        raise ValueError(f"no {name}: pass {name}=, or set COUNTERFOIL_{name.upper()}")
    return value
