"""The thread that empties an outbox: it signs, sends in batches, checks receipts and keeps them."""

from __future__ import annotations

import logging
import random
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile

from . import a2cn
from .connection import Connection
from .errors import Error, NotRecorded, Problem, Unreachable, Unverified, Waiting
from .outbox import Outbox, Outcome, Parcel, Ticket
from .reader import Reader
from .receipt import check
from .references import References, may_refer
from .signer import Signer
from .statement import Deposit, Json
from .tlog import Head, LogKey, LogKeys
from .triage import FIRST_WAIT, LOAD, Triage, longer

log = logging.getLogger("counterfoil")

BATCH_STATEMENTS = 1_000
# Of claims. Signed and in base64, that is well under the ledger's 16 MiB.
BATCH_BYTES = 8 * 1024 * 1024
# A statement in doubt is sent again unchanged for this long, well inside the ledger's 300 s.
FRESH_SECONDS = 120
# In this time the ledger's limit of 2,000 statements a second makes room for a full batch.
RATE_WAIT = 0.5
# How soon the work of another process is noticed: while it sends, and while all is idle.
BUSY_POLL, IDLE_POLL = 0.02, 1.0
# How often an idle outbox asks whether the log has a successor, or new rules.
LOOK_SECONDS = 300
# How long a message that had no answer is held on, for a retry or a later act to tell its fate.
GRACE_SECONDS = 60
# A ledger without voices counts filings among the signer's 1,000 statements in a session.
FILINGS_WITHOUT_VOICES = 500
NO_VOICES = "NO_VOICES"


class Courier:
    def __init__(self, outbox: Outbox, connection: Connection, signer: Signer, key: LogKey) -> None:
        self._outbox, self._connection, self._signer = outbox, connection, signer
        self._reader = Reader(connection, signer, key.origin, patience=0)
        self._keys, self._triage = LogKeys(key), Triage(signer.did)
        self._followed: list[str] | None = None
        self._has_voices = self._has_hashes = False
        self._next_look, self._look_after = 0.0, 0
        self._batch_count, self._batch_bytes = BATCH_STATEMENTS, BATCH_BYTES
        # Those that have failed a request by themselves, and so get one to themselves.
        self._alone: set[Ticket] = set()
        self._work, self._hurry, self._stopped = (threading.Event() for _ in range(3))
        self._progress = threading.Condition()
        # The numbers of the latest rounds: begun, ended, with a look, and with nothing to send.
        self._begun = self._ended = self._looked = self._idle = 0
        # Why nothing can be sent just now.
        self.setback: str | None = None

    def start(self, before_round: Callable[[], None]) -> None:
        name = "counterfoil-outbox"
        threading.Thread(target=self._run, args=[before_round], name=name, daemon=True).start()

    def wake(self) -> None:
        self._work.set()

    def stop(self) -> None:
        """A request under way is left to itself, as in a crash."""
        for event in (self._stopped, self._hurry, self._work):
            event.set()

    def catch_up(self, deadline: float) -> None:
        """Until it has asked for a successor, and queued again what an ended log has lost."""
        begun = self._look_after = self._begun
        self._hurry.set()
        self.wake()
        with self._progress:
            self._progress.wait_for(lambda: self._looked > begun, deadline - time.monotonic())

    def wait(self, since: int, until: int, deadline: float, hopeful: bool = True) -> None:
        """Until each deposit in that range has its answer.

        Unless `hopeful`, it includes those asked for again, and ends when no more can be sent.
        """
        begun, beside = None, Ticket(until) if since == until else None
        while True:
            seen = self._ended
            if self._outbox.release(time.time(), beside) or begun is None:
                begun = self._begun
                self.wake()
            waiting = self._outbox.first_unanswered(since, until, asked=not hopeful)
            if not waiting:
                return
            left = deadline - time.monotonic()
            is_stuck = not hopeful and (self.setback or self._idle > begun)
            if left <= 0 or self._stopped.is_set() or is_stuck:
                why = self.setback or waiting[1] or "the ledger has not answered yet"
                raise Waiting(f"deposit {waiting[0]} is still in the outbox: {why}")
            with self._progress:
                if self._ended == seen:
                    self._progress.wait(min(left, BUSY_POLL * 5))

    def _run(self, before_round: Callable[[], None]) -> None:
        wait = 0.0
        while not self._stopped.is_set():
            self._work.clear()
            self._hurry.clear()
            self._begun += 1
            has_looked = False
            try:
                before_round()
                with self._outbox.turn() as mine:
                    is_wanted = self._looked <= self._look_after
                    if has_looked := mine and (is_wanted or time.monotonic() >= self._next_look):
                        self._look()
                    rest = self._round() if mine else BUSY_POLL
                if self.setback:
                    log.info("the outbox is being emptied again")
                self.setback, wait = None, 0.0
            # Whatever it was, a thread that died would leave every later message unsent.
            except Exception as error:  # noqa: BLE001
                cause = str(error) if isinstance(error, Error) else repr(error)
                if cause != self.setback and not self._stopped.is_set():
                    log.warning("messages wait in the outbox: %s", cause)
                # A ledger that was away may come back as a successor.
                self.setback, wait, rest, self._next_look = cause, longer(wait), 0.0, 0.0
                has_looked, self._outbox.is_new = True, False
            with self._progress:
                self._ended, self._looked = self._begun, self._begun if has_looked else self._looked
                self._progress.notify_all()
            self._hurry.wait(wait * random.uniform(0.5, 1))
            self._work.wait(rest)
        # Closed from another thread, it would leak a socket that was being opened.
        self._connection.close()

    def _round(self) -> float:
        """Sends one batch, and says how long to rest unless more is added."""
        self._outbox.release(time.time() - GRACE_SECONDS)
        self._outbox.release_behind()
        paused = self._triage.paused()
        batch = self._outbox.next_batch(paused, self._batch_count, self._batch_bytes)
        if not batch:
            self._idle = self._begun
            return min([IDLE_POLL, *paused.values()])
        batch = list(takewhile(lambda it: it.ticket not in self._alone, batch)) or batch[:1]
        ready, outcomes = self._prepare(batch)
        answers = self._send(ready) if ready else []
        # A crash from here on loses only the answers. The same statements then fetch them again.
        if answers is not None:
            origin, checked = self._keys.current.origin, self._checked(ready, answers)
            outcomes += self._triage.sort(checked, self._keys.current.origin != origin)
        self._outbox.settle(outcomes)
        if any(isinstance(it, Problem) and it.status == 429 for it in answers or []):
            # The limit is the signer's, so its other lanes would fare no better.
            self._stopped.wait(RATE_WAIT)
        return 0

    def _prepare(self, batch: Sequence[Parcel]) -> tuple[list[Parcel], list[Outcome]]:
        """Those that can be sent, signed, and what becomes of the others."""
        if any(map(may_refer, batch)):
            # An index must not be signed for a successor that nobody has noticed.
            followed = self._followed
            self._look()
            if followed != self._followed:
                return [], []
        references = References(self._outbox, self._reader, self._keys, self._has_hashes)
        ready: list[Parcel] = []
        failed: list[tuple[Parcel, Json | Error]] = []
        put_off: set[str] = set()
        for parcel in (it for it in batch if it.lane not in put_off):
            try:
                if not self._has_voices:
                    self._check_without_voice(parcel, ready)
                if may_refer(parcel):
                    references.mend(parcel)
                ready.append(parcel)
            except NotRecorded as error:
                failed.append((parcel, error))
            # One deposit's trouble, of whatever kind, is only its own lane's.
            except Exception as error:  # noqa: BLE001
                put_off.add(parcel.lane)
                # What is ahead of it in its lane may be what it lacks.
                if all(it.lane != parcel.lane for it in ready):
                    failed.append(
                        (parcel, error if isinstance(error, Error) else Error(repr(error)))
                    )
        now, origin = time.time(), self._keys.current.origin
        due = [parcel for parcel in ready if abs(now - parcel.signed) > FRESH_SECONDS]
        for parcel in due:
            voice = parcel.voice if self._has_voices else None
            parcel.signed, parcel.statement = (
                now,
                self._signer.statement(origin, parcel.claims, voice),
            )
        self._outbox.sending(due)
        return ready, self._triage.sort(failed)

    def _check_without_voice(self, parcel: Parcel, ahead: Sequence[Parcel]) -> None:
        """Such a ledger takes every deposit for its signer's word."""
        if parcel.voice in ("own", None):
            return
        deposit = Deposit.of(parcel.claims)
        other = deposit.session.other(self._signer.did) if deposit.session else None
        is_theirs = deposit.protocol == "a2cn" and a2cn.is_word_of(deposit.message, other)
        used = "SELECT count(*) FROM deposits WHERE lane = ? AND state IN ('recorded', 'refused')"
        count = self._outbox.query(used, parcel.lane)[0][0]
        count += sum(it.lane == parcel.lane for it in ahead)
        if parcel.voice == "refused" or not is_theirs or count >= FILINGS_WITHOUT_VOICES:
            why = f"this ledger would count a {parcel.voice} message as our own word"
            raise NotRecorded(f"{NO_VOICES}: {why}. It goes in once the ledger is upgraded")

    def _send(self, batch: list[Parcel]) -> Sequence[Json | Error] | None:
        """None if it is to be tried in smaller batches, to find a statement that spoils them."""
        try:
            token = self._signer.token(self._keys.current.origin)
            answers = self._connection.batch([parcel.statement for parcel in batch], token)
        except (Problem, Unreachable) as error:
            if isinstance(error, Problem) and error.code in LOAD:
                raise
            if isinstance(error, Problem) and error.status == 413:
                if len(batch) == 1:
                    return [error]
                self._batch_bytes = sum(len(parcel.claims) for parcel in batch) // 2
                return None
            # This fails too if the ledger is away.
            self._look()
            if len(batch) > 1:
                self._batch_count = len(batch) // 2
                return None
            self._alone.add(batch[0].ticket)
            self._stopped.wait(FIRST_WAIT)
            # No status of a whole request says that the message can never be recorded.
            return [Unreachable(str(error))]
        self._alone.discard(batch[0].ticket)
        self._batch_count = min(self._batch_count * 2, BATCH_STATEMENTS)
        return answers

    def _checked(
        self, batch: Sequence[Parcel], answers: Sequence[Json | Error]
    ) -> list[tuple[Parcel, Json | Error]]:
        heads: dict[str, Head] = {}
        has_followed = False

        def opened(checkpoint: str) -> Head:
            nonlocal has_followed
            if checkpoint not in heads:
                with suppress(Unverified):
                    heads[checkpoint] = self._keys.open(checkpoint)
            if checkpoint not in heads and not has_followed:
                has_followed = True
                self._look()
            return heads.get(checkpoint) or self._keys.open(checkpoint)

        def checked(parcel: Parcel, answer: Json | Error) -> Json | Error:
            try:
                return (
                    answer if isinstance(answer, Error) else check(answer, parcel.statement, opened)
                )
            except Unverified as error:
                return error

        return [(it, checked(it, answer)) for it, answer in zip(batch, answers, strict=True)]

    def _look(self) -> None:
        """At the log's keys, and at what its rules take."""
        keys = self._keys
        # What the outbox knows does not lead to a key that was handed out anew, after a theft.
        with suppress(Unverified):
            keys = keys.followed(self._outbox.announcements())
        try:
            keys = keys.followed(self._connection.announcements())
        except ValueError as error:
            raise Unverified(f"an announcement of a new key is malformed: {error}") from None
        if self._outbox.origin not in keys.origins:
            raise Error(f"the outbox is for {self._outbox.origin}, and not {keys.current.origin}")
        rules, voices = self._connection.rules()
        if keys.announcements != self._followed and (lost := self._outbox.follow(keys)):
            log.warning("the log has a successor, and %d lost deposits go in again", lost)
        self._keys, self._followed = keys, keys.announcements
        self._has_voices, self._has_hashes = voices, rules >= 2
        if voices:
            self._outbox.release_aside(NO_VOICES)
        self._next_look = time.monotonic() + LOOK_SECONDS
