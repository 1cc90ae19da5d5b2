"""Every message from the moment that it is handed over, and then its receipts: one SQLite file.

Any number of threads and processes may add to it. Only the holder of its turn sends.
"""

from __future__ import annotations

import json
import os
import sqlite3
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Literal, NewType

from . import schema
from .errors import Error, NotRecorded
from .exact import encode, parse_json
from .files import FileName
from .receipt import Receipt, origin_of
from .statement import Deposit, Json, Voice
from .tlog import LogKeys, Proof

Ticket = NewType("Ticket", int)

State = Literal[
    "held",  # It is on its way to the counterparty, whose answer will give its voice.
    "queued",  # It goes to the ledger next, in its lane's order.
    "behind",  # It is queued once nothing else in its lane is.
    "stalled",  # It is filed or refused and keeps failing, so it is tried apart from its lane.
    "early",  # The ledger has it, and waits for what it follows.
    "refused",  # The ledger has it, as refused.
    "aside",  # The ledger does not have it, and it is not tried.
    "dismissed",
    "recorded",
]

BUSY_SECONDS = 30
# The first term lets SQLite use the index that leaves out what is recorded.
UNSETTLED = "state != 'recorded' AND state"
# Set aside before it was ever sent, as `NOT_PLACED` or `NOT_READ`.
STRAY = f"{UNSETTLED} = 'aside' AND cause GLOB 'NOT_*'"


@dataclass(frozen=True)
class Unsettled:
    """A deposit that does not stand in the ledger. Unless set aside, the outbox is still trying."""

    ticket: Ticket
    deposit: Deposit
    set_aside: bool
    cause: str | None
    receipt: Receipt | None = None
    """The ledger's refusal, if that is the cause. It may be `waiting`."""


@dataclass
class Parcel:
    """A deposit on its way."""

    ticket: Ticket
    state: State
    lane: str
    claims: bytes
    voice: Voice | None
    origin: str
    due: float
    tries: int
    signed: float
    statement: str


@dataclass(frozen=True)
class Outcome:
    parcel: Parcel
    state: State
    cause: str | None = None
    receipt: Json | None = None
    in_doubt: bool = False
    """The ledger may have kept its statement after all."""
    due: float = 0


class Outbox:
    def __init__(self, path: FileName, did: str, origin: str) -> None:
        self.path, self.did = os.path.realpath(path), did
        self._process, self._lock = os.getpid(), threading.RLock()
        self._is_closed = False
        self._db = _connect(self.path, BUSY_SECONDS)
        try:
            self.is_new = self._set_up(origin)
            self.origin = str(self.query("SELECT origin FROM owner")[0][0])
            # Locks that the system lets go of when their process dies, wherever SQLite runs.
            self._turn = _connect(f"{self.path}-turn", 0)
            self._presence = self._join()
        except (sqlite3.DatabaseError, ValueError) as error:
            self._db.close()
            raise ValueError(f"{path} cannot be this signer's outbox: {error}") from None

    def _set_up(self, origin: str) -> bool:
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA fullfsync = ON")
        with self.writing() as db:
            is_new = schema.set_up(db, self.did, origin)
        # SQLite does not wait for this lock. If a rival has it, the rival makes the same change.
        with suppress(sqlite3.OperationalError):
            self._db.execute("PRAGMA journal_mode = WAL")
        return is_new

    def _join(self) -> sqlite3.Connection:
        """Each open outbox shares a lock. Whoever is alone knows that no answer is on its way."""
        presence = _connect(f"{self.path}-open", 0)
        with self.writing() as db:
            if _begins(presence, "EXCLUSIVE"):
                db.execute("UPDATE deposits SET due = ? WHERE state = 'held'", (time.time(),))
                presence.rollback()
            presence.execute("BEGIN")
            presence.execute("SELECT 1 FROM sqlite_master").fetchall()
        return presence

    def close(self) -> None:
        with self._held():
            self._is_closed = True
            for connection in (self._turn, self._presence, self._db):
                connection.close()

    @contextmanager
    def _held(self) -> Iterator[sqlite3.Connection]:
        if os.getpid() != self._process:
            raise Error("a client does not survive a fork: make one in each process, after it")
        with self._lock:
            if self._is_closed:
                raise ValueError("this client is closed")
            yield self._db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk at the end. A use within another joins it."""
        with self._held() as db:
            if db.in_transaction:
                yield db
                return
            with db:
                db.execute("BEGIN IMMEDIATE")
                yield db

    def query(self, sql: str, *values: object) -> list[Any]:
        with self._held() as db:
            return db.execute(sql, values).fetchall()

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Whether the caller may send. Two senders could overtake each other."""
        with self._held():
            mine = _begins(self._turn, "IMMEDIATE")
        try:
            yield mine
        finally:
            with self._held():
                self._turn.rollback()

    def add(self, claims: bytes, lane: str, voice: Voice, state: State, **more: object) -> Ticket:
        """`more` is further columns."""
        row = {"claims": claims, "lane": lane, "voice": voice, "state": state} | more
        add = f"""INSERT INTO deposits (origin, {", ".join(row)})
            SELECT latest, {", ".join(f":{name}" for name in row)} FROM owner"""
        with self.writing() as db:
            return Ticket(db.execute(add, row).lastrowid or 0)

    def change(self, ticket: Ticket, **columns: object) -> None:
        """A statement that was signed for it before is not sent again."""
        changes = ", ".join(f"{name} = :{name}" for name in columns)
        with self.writing() as db:
            db.execute(f"UPDATE deposits SET {changes} WHERE ticket = {ticket:d}", columns)
            if columns.keys() & {"voice", "claims"}:
                db.execute("DELETE FROM sent WHERE ticket = ?", (ticket,))

    def _move(self, change: str, which: str, *values: object) -> bool:
        """Takes the lock for writing only if there is something to change."""
        if not self.query(f"SELECT 1 FROM deposits AS it WHERE {which} LIMIT 1", *values):
            return False
        with self.writing() as db:
            db.execute(f"UPDATE deposits AS it SET {change} WHERE {which}", values)
        return True

    def note(self, name: str, note: object) -> None:
        """The first note of a name stands."""
        with self.writing() as db:
            db.execute("INSERT OR IGNORE INTO notes VALUES (?, ?)", (name, encode(note).decode()))

    def noted(self, name: str) -> Json | None:
        rows = self.query("SELECT note FROM notes WHERE name = ?", name)
        return parse_json(rows[0][0]) if rows else None

    def release(self, before: float, beside: Ticket | None = None) -> bool:
        """Queues what is held for an answer that was given up `before`: all, or in one lane."""
        lane = (
            "?2 IS NULL OR lane = (SELECT lane FROM deposits WHERE ticket = ?2 AND ?2 >= it.ticket)"
        )
        which = f"state = 'held' AND due <= ?1 AND ({lane})"
        return self._move("state = 'queued', cause = NULL", which, before, beside)

    def release_behind(self) -> None:
        ahead = "SELECT 1 FROM deposits WHERE lane = it.lane AND state = 'queued'"
        lanes = (
            f"SELECT lane FROM deposits AS it WHERE {UNSETTLED} = 'behind' AND NOT EXISTS ({ahead})"
        )
        self._move("state = 'queued', cause = NULL", f"state = 'behind' AND lane IN ({lanes})")

    def release_aside(self, code: str) -> None:
        which = f"{UNSETTLED} = 'aside' AND cause GLOB ?"
        self._move("state = 'queued', cause = NULL", which, f"{code}:*")

    def ask_again(self, since: int, until: int) -> None:
        """Makes due what is early or stalled. A `due` below 0 says that someone waits for that."""
        which = f"{UNSETTLED} IN ('early', 'stalled') AND ticket BETWEEN ? AND ?"
        self._move(f"due = {-time.time()!r}", which, since, until)

    def next_batch(self, paused: Collection[str], count: int, size: int) -> list[Parcel]:
        """The oldest that are due: one, and more up to `size` bytes of claims."""
        queued = f"""{UNSETTLED} = 'queued' AND lane NOT IN (SELECT value FROM json_each(:paused))
            AND NOT EXISTS (SELECT 1 FROM deposits AS held
                WHERE held.lane = it.lane AND held.state = 'held' AND held.ticket < it.ticket)"""
        due = [f"{UNSETTLED} = '{state}' AND due <= :now" for state in ("early", "stalled")]
        columns = """ticket, state, lane, claims, voice, origin, due, tries,
            ifnull(signed, 0), ifnull(statement, '')"""
        values = {"paused": json.dumps(list(paused)), "now": time.time(), "count": count}
        batch: list[Parcel] = []
        with self._held() as db:
            for which in (queued, *due):
                query = f"""SELECT {columns} FROM deposits AS it LEFT JOIN sent USING (ticket)
                    WHERE {which} ORDER BY ticket LIMIT :count"""
                rows = db.execute(query, values)
                for parcel in (Parcel(*row) for row in rows):
                    size -= len(parcel.claims)
                    if batch and size < 0:
                        break
                    batch.append(parcel)
                rows.close()
                if batch:
                    break
        return batch

    def sending(self, parcels: Sequence[Parcel]) -> None:
        keep = "REPLACE INTO sent SELECT ticket, ?, ? FROM deposits WHERE ticket = ? AND voice IS ?"
        rows = [(it.signed, it.statement, it.ticket, it.voice) for it in parcels]
        with self.writing() as db:
            db.executemany(keep, rows)

    def settle(self, outcomes: Sequence[Outcome]) -> None:
        """A deposit whose voice or state has changed on the way keeps only its receipt."""
        change = """UPDATE deposits SET state = ?1, cause = ?2,
                tries = CASE WHEN ?2 IS NULL THEN 0 ELSE tries + (?3 >= 0) END,
                due = CASE WHEN due < 0 AND due != ?3 THEN due ELSE ?4 END
            WHERE ticket = ?5 AND voice IS ?6 AND state = ?7"""
        with self.writing() as db:
            for outcome in outcomes:
                it = outcome.parcel
                if outcome.receipt:
                    self._keep(it.ticket, outcome.receipt)
                was = (it.ticket, it.voice, it.state)
                # SQLite takes no lone surrogate, which a cause may quote.
                cause = outcome.cause and outcome.cause.encode(errors="backslashreplace").decode()
                db.execute(change, (outcome.state, cause, it.due, outcome.due, *was))
                if not outcome.in_doubt:
                    db.execute("DELETE FROM sent WHERE ticket = ?", (it.ticket,))
            # What has gone in may be what an early message lacked.
            moved = {it.parcel.lane for it in outcomes if it.state == "recorded"}
            ask = "UPDATE deposits SET due = ? WHERE lane = ? AND state = 'early'"
            db.executemany(ask, [(-time.time(), lane) for lane in moved])
            # One that waits no more makes room for those that could not.
            over = [it for it in outcomes if it.parcel.state == "early" and it.state != "early"]
            again = """UPDATE deposits SET state = 'queued', cause = NULL
                WHERE lane = ? AND state = 'refused' AND cause GLOB '*TOO_MANY_WAITING*'"""
            db.executemany(again, {(it.parcel.lane,) for it in over})

    def _keep(self, ticket: Ticket, receipt: Json) -> None:
        """Asking again for the same entry adds nothing."""
        newest = "SELECT entry, lost FROM receipts WHERE ticket = ? ORDER BY rowid DESC LIMIT 1"
        if self.query(newest, ticket) == [(receipt["index"], 0)]:
            return
        row = (ticket, origin_of(receipt), receipt["index"], receipt["verdict"] == "accepted")
        rest = (receipt.get("session"), json.dumps(receipt, separators=(",", ":")))
        waiting = "waiting" in receipt
        self.query("INSERT INTO receipts VALUES (?, ?, ?, ?, ?, 0, ?, ?)", *row, *rest, waiting)

    def latest_origin(self) -> str:
        """That of the log's newest successor, as far as this outbox has learnt."""
        return str(self.query("SELECT latest FROM owner")[0][0])

    def announcements(self) -> list[str]:
        return list(json.loads(self.query("SELECT announcements FROM owner")[0][0]))

    def follow(self, keys: LogKeys) -> int:
        """Keeps the announcements, and queues again what an ended log lost. Says how many."""
        lost = "receipts WHERE origin = ? AND entry >= ? AND (accepted OR waiting) AND NOT lost"
        count, origin = 0, keys.current.origin
        with self.writing() as db:
            owner = (json.dumps(keys.announcements), origin)
            db.execute("UPDATE owner SET announcements = ?, latest = ?", owner)
            if self.is_new:
                # It has known no other log, whichever key it was given.
                db.execute("UPDATE deposits SET origin = ?1 WHERE origin != ?1", (origin,))
            self.is_new = False
            for end in [(it.old.origin, it.head.size) for it in keys.links if it.ends_log]:
                again = """UPDATE deposits SET state = 'queued', cause = NULL
                    WHERE state NOT IN ('held', 'dismissed') AND ticket IN (SELECT ticket FROM"""
                count += db.execute(f"{again} {lost})", end).rowcount
                mark = "UPDATE receipts SET lost = 1 WHERE rowid IN (SELECT rowid FROM"
                db.execute(f"{mark} {lost})", end)
        return count

    def again(self, ticket: Ticket) -> None:
        with self.writing():
            if self._state(ticket)[0] != "held":
                self.change(ticket, state="queued", cause=None, tries=0)

    def dismiss(self, ticket: Ticket) -> None:
        with self.writing():
            if self._state(ticket)[0] != "recorded":
                self.change(ticket, state="dismissed")

    def _state(self, ticket: Ticket) -> tuple[State, str | None]:
        rows = self.query("SELECT state, cause FROM deposits WHERE ticket = ?", ticket)
        if not rows:
            raise ValueError(f"this outbox has no ticket {ticket}")
        return rows[0][0], rows[0][1]

    def is_stray(self, ticket: Ticket) -> bool:
        return bool(self.query(f"SELECT 1 FROM deposits WHERE ticket = ? AND {STRAY}", ticket))

    def newest_checkpoint(self) -> str | None:
        query = "SELECT json_extract(receipt, '$.proof') FROM receipts ORDER BY rowid DESC LIMIT 1"
        return next((Proof.parse(proof).checkpoint for [proof] in self.query(query)), None)

    def _newest_receipt(self, ticket: Ticket) -> Receipt | None:
        query = "SELECT receipt FROM receipts WHERE ticket = ? ORDER BY rowid DESC LIMIT 1"
        return next((Receipt.kept(text) for [text] in self.query(query, ticket)), None)

    def receipt(self, ticket: Ticket) -> Receipt | None:
        """The newest, or None while the deposit is on its way."""
        with self._held():
            state, cause = self._state(ticket)
            answered = state in ("recorded", "early", "refused", "dismissed")
            receipt = self._newest_receipt(ticket) if answered else None
        if not receipt and state in ("aside", "dismissed"):
            raise NotRecorded(cause or "it was dismissed")
        return receipt

    def receipts(self, session: str | None) -> Iterator[Receipt]:
        """Oldest first, a page at a time, and without those of entries that were lost."""
        query = f"""SELECT rowid, receipt FROM receipts
            WHERE session {"= ?1" if session else "IS NOT ?1"} AND rowid > ?2 AND NOT lost
            ORDER BY rowid LIMIT 1000"""
        after = 0
        while rows := self.query(query, session or "", after):
            yield from (Receipt.kept(text) for _, text in rows)
            after = rows[-1][0]

    def newest(self) -> Ticket:
        return Ticket(self.query("SELECT max(ticket) FROM deposits")[0][0] or 0)

    def first_unanswered(
        self, since: int, until: int, asked: bool = False
    ) -> tuple[Ticket, str | None] | None:
        """In that range of tickets, with its cause. `asked` includes those of `ask_again`."""
        which = [f"= '{state}'" for state in ("queued", "held", "behind")]
        which += [f"= '{state}' AND due < 0" for state in ("early", "stalled") if asked]
        which += ["= 'stalled'"] if since == until else []
        query = """SELECT ticket, cause FROM deposits
            WHERE {} {} AND ticket BETWEEN ? AND ? ORDER BY ticket LIMIT 1"""
        with self._held():
            rows = [
                row for it in which for row in self.query(query.format(UNSETTLED, it), since, until)
            ]
        return min(rows, default=None)

    def unsettled(self) -> list[Unsettled]:
        query = f"""SELECT ticket, claims, voice, state, cause FROM deposits
            WHERE {UNSETTLED} != 'dismissed'"""
        with self._held():
            return [
                Unsettled(
                    ticket,
                    Deposit.of(claims, voice),
                    state in ("aside", "refused"),
                    cause,
                    self._newest_receipt(ticket) if state in ("early", "refused") else None,
                )
                for ticket, claims, voice, state, cause in sorted(self.query(query))
            ]


def _connect(path: str, busy_seconds: float) -> sqlite3.Connection:
    # It holds terms. An existing file is left unopened: closing it would drop this process's locks.
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    return sqlite3.connect(
        path, timeout=busy_seconds, isolation_level=None, check_same_thread=False
    )


def _begins(connection: sqlite3.Connection, lock: str) -> bool:
    try:
        connection.execute(f"BEGIN {lock}")
    except sqlite3.OperationalError as error:
        if "locked" not in str(error):
            raise
        return False
    return True
