"""An act of an agreement: a compact JWS that names both parties, and that either may deposit.

    header   {"alg": …, "kid": "<DID URL>", "typ": "counterfoil-act+jwt"}
    payload  {"session": {"id": …, "initiator": …, "responder": …}, "iat": …, "type": …, …}

Only its form and its signature are checked here. Whether it counts is for the ledger to say.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256

from jwt.utils import base64url_encode

from .errors import Unverified
from .exact import encode
from .jws import Jws, PublicKey, json_object, spelled_key
from .outbox import Outbox, Ticket
from .passage import lane_of
from .signer import Signer
from .statement import Deposit, Json, Session, Voice

PROTOCOL = "agreement"
TYP = "counterfoil-act+jwt"


@dataclass(frozen=True)
class Act:
    """One that this client has signed or checked, and has in its outbox."""

    jws: str = field(repr=False)
    """What the other party is sent."""
    hash: str
    """By which later acts name it."""
    session: Session
    type: str
    signer: str
    """The DID of the party that signed it."""
    payload: Json = field(compare=False)
    terms: Json = field(compare=False)
    """All that accepting a proposal would sign, to compare whole with what you expect."""
    ticket: Ticket


@dataclass(frozen=True)
class ParsedAct:
    """Signed in the name of one of its parties. Its signature is not checked yet."""

    text: str
    jws: Jws
    payload: Json
    session: Session
    kid: str

    @classmethod
    def parse(cls, text: str) -> ParsedAct:
        try:
            jws = Jws.parse(text, TYP)
            payload = json_object(jws.payload, "payload")
            if not (payload.get("type") and isinstance(payload["type"], str)):
                raise ValueError("it has no type")
            act = cls(text, jws, payload, _session(payload), _key_id(jws.header, payload))
        except ValueError as error:
            raise Unverified(f"the act cannot be read: {error}") from None
        if act.signer not in act.parties:
            raise Unverified("the act is signed by neither of the parties that it names")
        return act

    @classmethod
    def sign(cls, signer: Signer, session: Session, iat: int, members: Json) -> ParsedAct:
        """Members that are None are left out."""
        payload = {name: value for name, value in members.items() if value is not None}
        return cls.parse(signer.jws(TYP, encode(payload | {"session": vars(session), "iat": iat})))

    @property
    def signer(self) -> str:
        return self.kid.partition("#")[0]

    @property
    def parties(self) -> set[str | None]:
        return {self.session.initiator, self.session.responder}

    @property
    def hash(self) -> str:
        """Of its signing input, since anyone can turn one ES256 signature into another."""
        return base64url_encode(sha256(self.jws.signing_input).digest()).decode()

    def spelled_key(self) -> PublicKey | None:
        try:
            return spelled_key(self.signer)
        except (ValueError, RecursionError) as error:
            raise Unverified(f"the DID of the act's signer is no key: {error}") from None

    def verify(self, keys: Iterable[PublicKey]) -> None:
        if not any(map(self.jws.is_signed_by, keys)):
            raise Unverified(f"the act's signature is not that of {self.signer}")

    def is_signed_by(self, signer: Signer) -> bool:
        return self.signer == signer.did and self.jws.is_signed_by(signer.public_key)

    def is_checked_in(self, outbox: Outbox) -> bool:
        query = "SELECT 1 FROM deposits WHERE digest = ? AND mark IS NOT NULL"
        return bool(outbox.query(query, sha256(self._deposit().claims()).digest()))

    def put(self, outbox: Outbox, voice: Voice, is_checked: bool = True) -> Ticket:
        """One that is there already keeps its ticket and its voice.

        Only a checked act stands for others of its hash, so that no forgery keeps the true one out.
        """
        deposit = self._deposit()
        claims, mark = deposit.claims(), self.hash.encode() if is_checked else None
        digest = sha256(claims).digest()
        with outbox.writing():
            same = "SELECT ticket FROM deposits WHERE digest = ? OR mark = ? ORDER BY ticket"
            if rows := outbox.query(same, digest, mark):
                if mark:
                    outbox.query("UPDATE deposits SET mark = ? WHERE digest = ?", mark, digest)
                return Ticket(rows[0][0])
            lane = lane_of(deposit, outbox)
            return outbox.add(claims, lane, voice, "queued", digest=digest, mark=mark)

    def kept(self, ticket: Ticket, origin: str) -> Act:
        """`origin` is the client's own ledger, which it is no term to name."""
        payload, kind = self.payload, self.payload["type"]
        usual = ["session", "iat", "type", *["ledger"] * (payload.get("ledger") == origin)]
        terms = {name: value for name, value in payload.items() if name not in usual}
        # The proposer chooses the initiator too, so one that names no buyer still says who pays.
        if kind == "propose":
            terms["buyer"] = terms.get("buyer") or self.session.initiator
        return Act(self.text, self.hash, self.session, kind, self.signer, payload, terms, ticket)

    def _deposit(self) -> Deposit:
        return Deposit(PROTOCOL, {"type": "act", "jws": self.text}, self.session)


def _session(payload: Json) -> Session:
    named = payload.get("session")
    parts = (
        [named.get(it) for it in ("id", "initiator", "responder")]
        if isinstance(named, dict)
        else []
    )
    texts = [it for it in parts if isinstance(it, str)]
    if len(texts) != 3 or texts[1] == texts[2]:
        raise ValueError("its session needs an id and two parties")
    return Session(*texts)


def _key_id(header: Json, payload: Json) -> str:
    """With a DID as `iss`, `kid` may be only a fragment, or absent."""
    kid, issuer = str(header.get("kid", "")), payload.get("iss")
    if isinstance(issuer, str) and issuer.startswith("did:"):
        kid = issuer + kid if kid[:1] in ("", "#") else kid
        if kid.partition("#")[0] != issuer:
            raise ValueError("its iss and its kid name two signers")
    if not kid.startswith("did:"):
        raise ValueError("its kid is not a DID URL")
    return kid
