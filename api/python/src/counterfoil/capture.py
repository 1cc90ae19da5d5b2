"""Whose word each message of a body is, and what goes into the outbox for it.

The hooks and the middleware share this. What came from the counterparty is filed, and so is what
the agent only quotes.
"""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Literal

from . import a2cn, doubts, heard
from .a2cn import Message
from .act_capture import ActCapture
from .contents import Contents, Found, messages_inside
from .outbox import STRAY, Outbox, Ticket
from .passage import Passage, session_note
from .signer import Signer
from .statement import Deposit

log = logging.getLogger("counterfoil")

Fate = Literal["taken", "refused", "conflict", "turned away", "unknown"]

# The message was not looked at, and a client sends it again.
TURNED_AWAY = (301, 307, 308, 401, 407, 408, 421, 425, 429, 501, 503)
# An error says only these itself, unless they are signed.
SAID_IN_ERRORS = ("session_reject", "invitation_decline")
# With no sender named, a response says these itself. Any other it may only be handing back.
SAID_IN_RESPONSES = (*SAID_IN_ERRORS, "delivery_notice", a2cn.RECORD)
# Of captured traffic that has no session or cannot be read, the outbox keeps this many.
STRAYS = 1_000
UNREAD_CHARACTERS = 64 * 1024
KINDS_OF_UNRECOGNISED = 100


@dataclass(frozen=True)
class Unrecognised:
    """Captured traffic that gave nothing to deposit. `where` is that of the latest."""

    counterparty: str | None
    cause: str
    where: str
    count: int


def fate(status: int, answer: Contents, found: Found) -> Fate:
    """What an answer says of one message of its request."""
    kind = a2cn.kind(found.message)
    replies = [a2cn.ANSWERS.get(a2cn.kind(it.message) or "") for it in answer.found]
    refusals = [it for it in answer.refusals if it.is_of(found)]
    # A reject is an answer within the protocol, under whatever status.
    is_answered = any(reply and reply[0] == kind for reply in replies)
    # So is a rejection, though the task that carries it has failed.
    rejected = {a2cn.text(it.message, "rejected_offer_id") for it in answer.found if it.carried}
    is_answered |= status < 300 and a2cn.text(found.message, "message_id") in rejected - {None}
    # An approval may come before its act, and is the approver's word in any case.
    is_early = any(it.code == "NOT_IN_AWAITING_HUMAN_APPROVAL" for it in refusals)
    if is_answered or (is_early and kind == a2cn.APPROVAL):
        return "taken"
    if status in TURNED_AWAY or (status >= 500 and any(it.code for it in refusals)):
        return "turned away"
    if 400 <= status < 500 or (refusals and status < 300):
        return "conflict" if status == 409 or answer.is_conflict else "refused"
    return "taken" if status < 300 else "unknown"


@dataclass(frozen=True)
class Outgoing:
    """A body that the agent sends: with a `status` the response to `handling`, or a request."""

    contents: Contents
    handling: Contents
    status: int | None

    @property
    def is_error(self) -> bool:
        return bool(self.status and (self.status >= 300 or self.contents.refusals))

    def says(self, found: Found) -> bool:
        """Whether it is sent for that message, which then needs no signature."""
        kind = a2cn.kind(found.message) or ""
        # A part of the request that was not read may have had the message.
        if self.handling.missed or (self.is_error and kind not in SAID_IN_ERRORS):
            return False
        if self.contents.is_sole(found):
            return True
        # Under any member, a request opens a deal with its one message, and a reply answers that.
        if kind in a2cn.ANSWERS:
            return self.contents.kinds[kind] == 1 and self.handling.kinds[a2cn.ANSWERS[kind][0]] > 0
        return kind in a2cn.OPENINGS and not self.status and len(self.contents.found) == 1


class Capture:
    def __init__(self, outbox: Outbox, signer: Signer) -> None:
        self.outbox, self._signer, self._lock = outbox, signer, threading.Lock()
        self._unrecognised: dict[tuple[str | None, str], Unrecognised] = {}
        self.acts = ActCapture(outbox, signer, self.note)

    def hear(self, counterparty: str, contents: Contents) -> None:
        """Any body that comes from the counterparty, whatever becomes of its messages."""
        heard.remember(self.outbox, counterparty, messages_inside(contents.values))

    def incoming(self, counterparty: str, found: Iterable[Found], asked: Contents) -> None:
        """Files what the counterparty sent. `asked` is the request, if this is an answer."""
        opening = _opening(asked)
        with self.outbox.writing():
            for it in found:
                passage = Passage(it.message, counterparty, "filed", False, True, opening)
                if put := self._put(passage):
                    doubts.learn(self.outbox, put[0], it.message)

    def served(self, counterparty: str, fates: list[tuple[Found, Fate]], asked: Contents) -> None:
        """Files what the agent's server took of a request.

        Filing a signed act gives it its place. So an act that the server has refused is noted, and
        is filed only if the server takes it by itself.
        """
        taken = []
        for found, its_fate in fates:
            name, is_sole = _refusal(found.message, counterparty), asked.is_sole(found)
            is_refused = its_fate in ("refused", "conflict")
            if its_fate == "taken" and (is_sole or not self.outbox.noted(name)):
                taken.append(found)
            elif is_refused and is_sole and self._has_place(found.message, counterparty):
                self.outbox.note(name, {"refused": True})
        self.incoming(counterparty, taken, Contents())

    def _has_place(self, message: Message, counterparty: str) -> bool:
        session = session_note(counterparty, a2cn.session_id(message))
        return bool(a2cn.sequence(message) and self.outbox.noted(session))

    def outgoing(
        self,
        counterparty: str,
        contents: Contents,
        handling: Contents,
        *,
        status: int | None = None,
        until: float = 0,
    ) -> list[tuple[Found, Ticket]]:
        """Takes what the agent sends while it is `handling` a request, which may be empty.

        That is the response, with its `status`, or a request of its own whose answer is due by
        `until`. Gives the messages whose voice depends on that answer.
        """
        body, answers, held = Outgoing(contents, handling, status), _opening(handling), []
        with self.outbox.writing():
            for found in contents.found:
                message = found.message
                # What becomes of these is for the response to say.
                if a2cn.likeness(message) in handling.likenesses:
                    continue
                passage = Passage(message, counterparty, "filed", True, answers=answers)
                is_quoted = heard.is_quoted(self.outbox, counterparty, message)
                if is_quoted or not self._is_own(found, body, counterparty):
                    self._quote(passage, may_open=not (is_quoted or body.is_error))
                    continue
                ticket, is_new = self._put(passage) or (None, False)
                # An earlier message that a body only refers to is not being sent again.
                is_sent = is_new or found.carried or len(contents.found) == 1
                if ticket and is_sent and doubts.hold(self.outbox, ticket, is_new, until):
                    held.append((found, ticket))
                    if status:
                        doubts.taken(self.outbox, ticket)
        return held

    def _is_own(self, found: Found, body: Outgoing, counterparty: str) -> bool:
        """Anyone can write the signer's name in a message, so that alone shows nothing."""
        message = found.message
        if author := a2cn.author(message):
            return author == self.outbox.did and (body.says(found) or self._has_signed(message))
        named = (a2cn.text(message, "sender_did"), a2cn.resolver(message))
        is_sayable = not body.status or a2cn.kind(message) in SAID_IN_RESPONSES
        # With a `type`, the ledger would read it as one of its own messages.
        is_plain = "type" not in message and counterparty not in named
        return is_sayable and is_plain and body.says(found)

    def _has_signed(self, message: Message) -> bool:
        payload = self._signer.payload_of(a2cn.signature(message))
        return payload is not None and a2cn.is_hash_of(payload, message)

    def _quote(self, passage: Passage, may_open: bool) -> None:
        """Files it. An opening or an answer in the signer's name may still place a deal."""
        message, quoted = passage.message, replace(passage, sent=False)
        is_opening = a2cn.kind(message) in (*a2cn.OPENINGS, *a2cn.ANSWERS)
        if may_open and is_opening and a2cn.author(message) == self.outbox.did:
            self._put(quoted if quoted.echo_of(self.outbox) else passage)
        elif not self.outbox.noted(_refusal(message, passage.counterparty)):
            self._put(quoted)

    def _put(self, passage: Passage) -> tuple[Ticket, bool] | None:
        ticket, is_new = passage.put(self.outbox)
        if is_new and self._drops_stray(ticket):
            self.note(passage.counterparty, "too many messages have had no session", "")
            return None
        return ticket, is_new

    def _drops_stray(self, ticket: Ticket) -> bool:
        if not self.outbox.is_stray(ticket):
            return False
        [[count]] = self.outbox.query(f"SELECT count(*) FROM deposits WHERE {STRAY}")
        if count > STRAYS:
            self.outbox.query("DELETE FROM deposits WHERE ticket = ?", ticket)
        return bool(count > STRAYS)

    def report(self, counterparty: str, where: str, *bodies: Contents) -> None:
        """Makes visible whatever an exchange may have held that was not deposited."""
        for body in bodies:
            if body.missed:
                self.note(counterparty, body.missed, where)
            if body.unread:
                self.keep_unread(counterparty, body.unread, str(body.missed))
        shapes = [body.shape for body in bodies if body.shape]
        if shapes and not any(it.found or it.acts or it.refusals or it.missed for it in bodies):
            self.note(counterparty, f"no act or A2CN message is in a body with {shapes[0]}", where)

    def keep_unread(self, counterparty: str | None, text: str, why: str) -> None:
        """Among the unsettled, since a message may be in it."""
        kept = {"counterparty": counterparty, "unread": text[:UNREAD_CHARACTERS]}
        claims = Deposit("a2cn", kept).claims()
        digest, cause = sha256(claims).digest(), f"NOT_READ: a body was passed over, since {why}"
        with self.outbox.writing():
            if not self.outbox.query("SELECT 1 FROM deposits WHERE digest = ?", digest):
                self._drops_stray(
                    self.outbox.add(claims, "", "filed", "aside", digest=digest, cause=cause)
                )

    def note(self, counterparty: str | None, cause: str, where: str) -> None:
        with self._lock:
            earlier = self._unrecognised.pop((counterparty, cause), None)
            count = earlier.count + 1 if earlier else 1
            noted = Unrecognised(counterparty, cause, where[:200], count)
            self._unrecognised[counterparty, cause] = noted
            if len(self._unrecognised) > KINDS_OF_UNRECOGNISED:
                del self._unrecognised[next(iter(self._unrecognised))]
        if not earlier:
            log.warning("traffic was not recognised at %r: %s", noted.where, cause)

    def unrecognised(self) -> list[Unrecognised]:
        with self._lock:
            return list(self._unrecognised.values())


def _refusal(message: Message, counterparty: str) -> str:
    return f"refused {a2cn.mark(message, counterparty).hex()}"


def _opening(asked: Contents) -> Message | None:
    """What an answer that names nothing is to."""
    openings = [it.message for it in asked.found if a2cn.kind(it.message) in a2cn.OPENINGS]
    return openings[0] if len(openings) == 1 else None
