"""What a party says in a deal: the acts of an agreement, and complaints and their answers.

These calls hold no rules. The receipt of each says whether it counts.
"""

from __future__ import annotations

import time
import uuid
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from . import doubts
from .act import PROTOCOL, Act, ParsedAct
from .errors import Problem, Unverified
from .exact import message_hash
from .jws import PublicKey, key_of_jwk, spelled_key
from .outbox import Ticket
from .passage import lane_of
from .post import Post
from .reader import Reader, path_of
from .statement import Deposit, Json, Session
from .terms import Amount, Time, written_amount, written_time

Keys = Mapping[str, Mapping[str, Any]]
"""For each DID, a public JWK or a JWK Set."""

Ground = Literal[
    "non_delivery",
    "refused_delivery",
    "wrong_quantity",
    "quality",
    "deadline",
    "payment_failure",
    "security",
    "terms_violation",
    "other",
]


class Party(Reader):
    """A call that follows an act takes it as an `Act` or a JWS, and first does as `receive`."""

    _post: Post | None

    def _depositing(self) -> Post:
        if not self._post:
            raise ValueError("this client is closed, or was made without an outbox")
        return self._post

    def propose(
        self,
        to: str | None = None,
        *,
        document: object = None,
        document_sha256: str | None = None,
        id: str | None = None,
        title: str | None = None,
        reference: str | None = None,
        buyer: str | None = None,
        amount: Amount | None = None,
        capability: str | None = None,
        arbiter: str | None = None,
        due: Time | None = None,
        expires: Time | None = None,
        ledger: str | Literal[True] | None = True,
        replaces: Act | str | None = None,
    ) -> Act:
        """Signs terms for the DID `to`: `document`, which is any JSON, or a file's hash in hex.

        It opens a session under `id` or a fresh one, unless it `replaces` a proposal, whole
        but for its buyer.
        `ledger` is the origin where the outcome is to count: this one's, unless it is None.
        """
        if (document is None) == (document_sha256 is None):
            raise ValueError("a proposal has either document= or document_sha256=")
        members = {
            "type": "propose",
            "document": document,
            "document_sha256": document_sha256,
            "title": title,
            "reference": reference,
            "buyer": buyer,
            "amount": None if amount is None else written_amount(amount),
            "capability": capability,
            "arbiter": arbiter,
            "due": None if due is None else written_time(due),
            "expires": None if expires is None else written_time(expires),
            "ledger": self._depositing().outbox.latest_origin() if ledger is True else ledger,
        }
        if replaces is not None:
            earlier = self._proposal(replaces)
            session = earlier.session
            if to not in (None, session.other(self.signer.did)) or id not in (None, session.id):
                raise ValueError("to= and id= must be those of the proposal that this replaces")
            buyer = buyer or earlier.payload.get("buyer")
            return self._sign(session, members | {"replaces": earlier.hash, "buyer": buyer})
        if not (isinstance(to, str) and to.startswith("did:")) or to == self.signer.did:
            raise ValueError(f"a proposal is made to another party's DID, and not to {to!r}")
        return self._sign(Session(id or str(uuid.uuid4()), self.signer.did, to), members)

    def accept(self, proposal: Act | str) -> Act:
        """Signs the proposal's terms. Raises `Unverified` unless its signature holds."""
        return self._follow("accept", self._proposal(proposal))

    def decline(self, proposal: Act | str) -> Act:
        return self._follow("decline", self._proposal(proposal))

    def withdraw(self, proposal: Act | str) -> Act:
        return self._follow("withdraw", self._proposal(proposal))

    def deliver(self, agreed: Act | str, *, sha256: str | None = None) -> Act:
        """After the proposal or its acceptance. `sha256` is that of a delivered file, in hex."""
        return self._follow("deliver", self.receive(agreed), sha256=sha256)

    def confirm(self, delivered: Act | str) -> Act:
        """After the delivery, or with none after the proposal or its acceptance."""
        return self._follow("confirm", self.receive(delivered))

    def receive(
        self, jws: Act | str, *, sender: str | None = None, keys: Keys | None = None
    ) -> Act:
        """Files an act, or raises `Unverified`. It must name this signer, and `sender` if given.

        A did:key or did:jwk spells the key that checks it. Any other DID's is taken from `keys`,
        or else on the ledger's word, which only an admitted caller is given.
        """
        return self.receive_all([jws], sender=sender, keys=keys)[0]

    def receive_all(
        self, acts: Iterable[Act | str], *, sender: str | None = None, keys: Keys | None = None
    ) -> list[Act]:
        """As `receive`: all or none, with one write to disk."""
        post = self._depositing()
        parsed = [ParsedAct.parse(it.jws if isinstance(it, Act) else it) for it in acts]
        for act in parsed:
            if self.signer.did not in act.parties:
                raise Unverified(f"the act is between others, and does not name {self.signer.did}")
            if sender not in (None, act.session.other(self.signer.did)):
                raise Unverified(f"the act is of a deal with another party than {sender}")
            if not (act.is_checked_in(post.outbox) or act.is_signed_by(self.signer)):
                act.verify(self._keys_for(act, keys or {}))
        with post.outbox.writing():
            origin = post.outbox.latest_origin()
            kept = [act.kept(act.put(post.outbox, "filed"), origin) for act in parsed]
        post.courier.wake()
        return kept

    def complain(
        self, about: Act | Session, ground: Ground, text: str, *, protocol: str | None = None
    ) -> Ticket:
        """Opens a dispute. A `Session` that is no agreement's needs its `protocol`."""
        message = {"type": "complaint", "ground": ground, "text": text}
        return self._say(*self._deal(about, protocol), message)

    def answer(
        self,
        about: Act | Session,
        plea: Literal["contest", "concede"],
        text: str | None = None,
        *,
        complaint: str | Mapping[str, Any] | None = None,
        protocol: str | None = None,
    ) -> Ticket:
        """Answers the other party's `complaint`, which is its message or its hash.

        A concession that is given neither asks the ledger now, so that it yields to no later one.
        """
        protocol, session = self._deal(about, protocol)
        hashed = message_hash(complaint) if isinstance(complaint, Mapping) else complaint
        if plea == "concede" and not (hashed := hashed or self._complaint_hash(protocol, session)):
            raise ValueError("the ledger shows no complaint against this signer in that session")
        message = {"type": "complaint_answer", "plea": plea, "text": text, "complaint_hash": hashed}
        return self._say(protocol, session, {k: v for k, v in message.items() if v is not None})

    def _proposal(self, given: Act | str) -> Act:
        # Any other act only names a proposal, whose terms the caller may never have seen.
        if (act := self.receive(given)).type != "propose":
            raise ValueError(f"this needs a proposal, and was given an act of type {act.type!r}")
        return act

    def _follow(self, kind: str, act: Act, **members: object) -> Act:
        proposal = act.hash if act.type == "propose" else act.payload.get("proposal")
        return self._sign(act.session, {"type": kind, "proposal": proposal, **members})

    def _sign(self, session: Session, members: Json) -> Act:
        post = self._depositing()
        act = ParsedAct.sign(self.signer, session, int(time.time()), members)
        with post.outbox.writing():
            ticket = act.put(post.outbox, "own")
            doubts.give_voice(post.outbox, ticket, "own")
        post.courier.wake()
        return act.kept(ticket, post.outbox.latest_origin())

    def _keys_for(self, act: ParsedAct, given: Keys) -> list[PublicKey]:
        if key := act.spelled_key():
            return [key]
        if jwks := given.get(act.signer):
            return [key_of_jwk(it) for it in jwks.get("keys", [jwks])]
        unchecked = f"the act is not checked, so pass the key of {act.signer} to receive() in keys="
        try:
            listed = self._get(path_of("agents", act.signer))["keys"]
        except Problem as problem:
            if problem.status >= 500 or problem.status == 429:
                raise
            raise Unverified(f"{unchecked}. The ledger does not give it: {problem}") from None
        in_force = [it for it in listed if not (it.get("retired") or it.get("revoked"))]
        keys = [spelled_key(it["key"]) for it in in_force if it["id"] == act.kid]
        if not keys:
            raise Unverified(f"{unchecked}. The ledger has no key {act.kid} in force")
        return [key for key in keys if key]

    def _deal(self, about: Act | Session, protocol: str | None) -> tuple[str, Session]:
        if isinstance(about, Act):
            return PROTOCOL, about.session
        if not isinstance(about, Session):
            raise TypeError("a deal is named by one of its acts, or by its Session")
        outbox = self._depositing().outbox
        lane = lane_of(Deposit(PROTOCOL, {}, about), outbox)
        # Under a wrong protocol it would wait in a session of its own, and nobody would be told.
        if not (protocol or outbox.query("SELECT 1 FROM deposits WHERE lane = ? LIMIT 1", lane)):
            raise ValueError(f"this outbox has no agreement {about.id!r}: name its protocol=")
        return protocol or PROTOCOL, about

    def _say(self, protocol: str, session: Session, message: Json) -> Ticket:
        post, deposit = self._depositing(), Deposit(protocol, message, session)
        ticket = post.outbox.add(deposit.claims(), lane_of(deposit, post.outbox), "own", "queued")
        post.courier.wake()
        return ticket

    def _complaint_hash(self, protocol: str, session: Session) -> str | None:
        meant = (protocol, session.initiator, session.responder)
        for view in self.sessions(id=session.id, party=session.initiator):
            if (view["protocol"], view["initiator"], view.get("responder")) == meant:
                dispute = self.session(view["key"]).get("dispute") or {}
                ours = (
                    it for it in dispute.get("complaints", []) if it["against"] == self.signer.did
                )
                return next((it.get("hash") for it in ours), None)
        return None
