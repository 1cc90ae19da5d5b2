"""The outbox's tables. A new file is made in the first format, and brought up as an old one is."""

from __future__ import annotations

import json
import sqlite3
from dataclasses import dataclass
from itertools import groupby

from . import a2cn
from .receipt import cause_of
from .statement import Deposit, Voice
from .tlog import HandOver

# "cfo" and the format's version.
FIRST_ID, SECOND_ID = 0x63666F01, 0x63666F02
FIRST = """
CREATE TABLE owner (did TEXT NOT NULL, origin TEXT NOT NULL, announcements TEXT NOT NULL);
CREATE TABLE deposits (
    ticket INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL,  -- an outbox.State
    lane TEXT NOT NULL,   -- the deposits of a lane go in order
    digest BLOB UNIQUE,   -- set if a copy is the same deposit
    cause TEXT,           -- why it does not stand in the ledger
    claims BLOB NOT NULL
);
CREATE INDEX unsettled ON deposits (state, ticket, lane) WHERE state != 'recorded';
-- Statements that may have reached the ledger.
CREATE TABLE sent (ticket INTEGER PRIMARY KEY, signed REAL NOT NULL, statement TEXT NOT NULL);
CREATE TABLE receipts (
    ticket INTEGER NOT NULL,
    origin TEXT NOT NULL,
    entry INTEGER NOT NULL,
    accepted INTEGER NOT NULL,
    session TEXT,
    lost INTEGER NOT NULL DEFAULT 0,  -- its log has ended, and the successor lacks the entry
    receipt TEXT NOT NULL
);
CREATE INDEX receipts_of_ticket ON receipts (ticket);
CREATE INDEX receipts_of_session ON receipts (session);
-- What later messages need in order to find their session.
CREATE TABLE notes (name TEXT PRIMARY KEY, note TEXT NOT NULL)
"""
SECOND = """
-- The newest origin that the log is known to have.
ALTER TABLE owner ADD latest TEXT;
-- While it is held, the voice that it gets if no answer comes.
ALTER TABLE deposits ADD voice TEXT;
-- The log whose entry indexes it means.
ALTER TABLE deposits ADD origin TEXT;
-- If it is held, when its answer is given up. If early or stalled, when to try it again.
ALTER TABLE deposits ADD due REAL NOT NULL DEFAULT 0;
ALTER TABLE deposits ADD tries INTEGER NOT NULL DEFAULT 0;
-- Its `a2cn.mark`, or the hash of an agreement's act whose signature has been checked.
ALTER TABLE deposits ADD mark BLOB;
-- Whether it came from the counterparty before the signer ever sent it.
ALTER TABLE deposits ADD received INTEGER NOT NULL DEFAULT 0;
-- Of the signer's own act, its sequence number.
ALTER TABLE deposits ADD place INTEGER;
-- How often it was sent with no word of whether the counterparty took it.
ALTER TABLE deposits ADD doubts INTEGER NOT NULL DEFAULT 0;
ALTER TABLE receipts ADD waiting INTEGER NOT NULL DEFAULT 0;
CREATE INDEX receipts_of_entry ON receipts (entry);
CREATE INDEX lanes ON deposits (lane, state);
CREATE INDEX held ON deposits (due) WHERE state = 'held';
CREATE INDEX marks ON deposits (mark) WHERE mark IS NOT NULL;
CREATE INDEX places ON deposits (lane, place) WHERE place IS NOT NULL;
-- The `a2cn.likeness` of what each counterparty has sent in the signer's name, or in none.
CREATE TABLE heard (
    counterparty TEXT NOT NULL,
    number INTEGER NOT NULL,  -- the lowest is forgotten first
    likeness BLOB NOT NULL,
    PRIMARY KEY (counterparty, number),
    UNIQUE (counterparty, likeness)
) WITHOUT ROWID;
UPDATE deposits SET state = 'queued' WHERE state = 'waiting';
-- These were signed with no voice.
DELETE FROM sent
"""


def set_up(db: sqlite3.Connection, did: str, origin: str) -> bool:
    """Within a transaction. Says whether the file is new."""
    if is_new := not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        _run(db, FIRST, FIRST_ID)
        db.execute("INSERT INTO owner VALUES (?, ?, '[]')", (did, origin))
    [version] = db.execute("PRAGMA application_id").fetchone()
    if version not in (FIRST_ID, SECOND_ID):
        raise ValueError("it is another program's database, or a later release's")
    owner, origin, notes = db.execute("SELECT did, origin, announcements FROM owner").fetchone()
    if owner != did:
        raise ValueError(f"it belongs to {owner}")
    if version == FIRST_ID:
        in_doubt = {ticket for [ticket] in db.execute("SELECT ticket FROM sent")}
        _run(db, SECOND, SECOND_ID)
        latest = [origin, *(HandOver.parse(note).new.origin for note in json.loads(notes))][-1]
        db.execute("UPDATE owner SET latest = ?", (latest,))
        first = "SELECT origin FROM receipts WHERE ticket = deposits.ticket ORDER BY rowid LIMIT 1"
        db.execute(f"UPDATE deposits SET origin = ifnull(({first}), ?)", (latest,))
        _mark_refusals(db)
        _give_voices(db, did, in_doubt)
    return is_new


def _run(db: sqlite3.Connection, script: str, version: int) -> None:
    # `executescript` would end the transaction.
    for statement in script.split(";\n"):
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {version}")


def _mark_refusals(db: sqlite3.Connection) -> None:
    """The first format counts a refusal as recorded."""
    newest = "SELECT max(rowid) FROM receipts GROUP BY ticket"
    refusals = f"SELECT ticket, receipt FROM receipts WHERE rowid IN ({newest}) AND NOT accepted"
    rows = [(cause_of(json.loads(text)), ticket) for ticket, text in db.execute(refusals)]
    change = (
        "UPDATE deposits SET state = 'refused', cause = ? WHERE ticket = ? AND state = 'recorded'"
    )
    db.executemany(change, rows)


@dataclass
class Old:
    """A deposit of the first format, which does not say whether it was sent or received."""

    ticket: int
    deposit: Deposit
    received: bool
    has_gone: bool


def _give_voices(db: sqlite3.Connection, did: str, in_doubt: set[int]) -> None:
    query = """SELECT lane, ticket, claims, digest IS NOT NULL, cause,
        EXISTS (SELECT 1 FROM receipts WHERE ticket = deposits.ticket AND accepted)
        FROM deposits WHERE ticket = ?"""
    tickets = db.execute("SELECT ticket FROM deposits ORDER BY lane, ticket").fetchall()
    rows = (db.execute(query, ticket).fetchone() for ticket in tickets)
    for _, lane in groupby(rows, lambda row: row[0]):
        olds = []
        for _, ticket, claims, was_placed, cause, accepted in lane:
            try:
                deposit = Deposit.of(claims)
            except RecursionError:
                # Too deep for any ledger, and for `unsettled` to show.
                db.execute("UPDATE deposits SET state = 'dismissed' WHERE ticket = ?", (ticket,))
                continue
            if not was_placed:
                voice = _voice(deposit, did)
                db.execute("UPDATE deposits SET voice = ? WHERE ticket = ?", (voice, ticket))
                continue
            was_doubted = (cause or "").startswith("NOT_THEIRS")
            if was_doubted and deposit.session:
                again = "UPDATE deposits SET state = 'queued', cause = NULL WHERE ticket = ?"
                db.execute(again, (ticket,))
            received = was_doubted or _is_others(deposit, did)
            olds.append(Old(ticket, deposit, received, accepted or ticket in in_doubt))
        for old in olds:
            message, session = old.deposit.message, old.deposit.session
            voice = "filed" if old.received else _voice(old.deposit, did)
            place = None if old.received else a2cn.sequence(message)
            voice = _voice_of_act(old, olds) if place and session else voice
            values = (
                voice,
                a2cn.mark(message, session.other(did) if session else None),
                old.received,
                place,
            )
            change = (
                "UPDATE deposits SET voice = ?, mark = ?, received = ?, place = ? WHERE ticket = ?"
            )
            db.execute(change, (*values, old.ticket))


def _voice(deposit: Deposit, did: str) -> Voice | None:
    """What names no sender keeps having no voice: it counts as before, and concedes nothing."""
    return "own" if deposit.voice_of(did) == "own" else None


def _is_others(deposit: Deposit, did: str) -> bool:
    author, kind = a2cn.author(deposit.message), a2cn.kind(deposit.message)
    if author is None and kind in a2cn.ANSWERS:
        return not deposit.session or deposit.session.responder != did
    return author != did and (author is not None or kind == a2cn.APPROVAL)


def _voice_of_act(act: Old, lane: list[Old]) -> Voice:
    """Hooks queued an act before its answer came. Of several for one place, only one was taken."""
    place = a2cn.sequence(act.deposit.message)
    rivals = [it for it in lane if a2cn.sequence(it.deposit.message) == place]
    replies = [it.deposit.message.get("in_reply_to") for it in lane if it.received]

    def standing(it: Old) -> tuple[bool, bool, int]:
        return it.deposit.message.get("message_id", "") in replies, it.received, it.ticket

    gone = [it for it in rivals if it.has_gone and not it.received]
    if act in gone:
        return "own"
    if act is not max(rivals, key=standing):
        return "refused"
    return "filed" if gone else "own"
