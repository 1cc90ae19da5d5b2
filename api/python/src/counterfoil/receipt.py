"""A receipt, and the check that ties it to a statement and to a signed checkpoint."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from hashlib import sha256

import cbor2

from .errors import Unverified
from .statement import Json, Voice, deposit_in, what_it_says
from .tlog import Head, Proof, decode, is_included, leaf_hash


@dataclass(frozen=True)
class Finding:
    code: str
    detail: str
    alert: str | None = None


@dataclass(frozen=True)
class Receipt:
    """Proof that the log holds a statement, accepted or refused."""

    index: int
    accepted: bool
    findings: tuple[Finding, ...]
    """If it was refused, the first is the cause."""
    session: str | None
    """The session's key, which reads take."""
    state: str | None
    """The session's state just after this entry."""
    json: str = field(repr=False)
    """The whole receipt with its statement, on one line, as `counterfoil verify` takes it."""
    waiting: bool = False
    """It is refused only for want of an earlier message, and is taken up when that arrives."""

    @property
    def statement(self) -> str:
        return str(json.loads(self.json)["statement"])

    @property
    def voice(self) -> Voice | None:
        """That of the statement in the log, which for a repeat is the first."""
        return deposit_in(self.statement).voice

    @property
    def origin(self) -> str:
        """The log whose checkpoint proves it."""
        return origin_of(json.loads(self.json))

    @classmethod
    def kept(cls, text: str) -> Receipt:
        """One that was checked before it was stored."""
        kept = json.loads(text)
        findings = tuple(Finding(f["code"], f["detail"], f.get("alert")) for f in kept["findings"])
        accepted = kept["verdict"] == "accepted"
        where = kept.get("session"), kept.get("state")
        return cls(kept["index"], accepted, findings, *where, text, "waiting" in kept)


def origin_of(receipt: Json) -> str:
    return Proof.parse(receipt["proof"]).checkpoint.partition("\n")[0]


def cause_of(refusal: Json) -> str:
    return " ".join(f"{finding['code']}: {finding['detail']}" for finding in refusal["findings"])


def check(answer: Json, sent: str, open_checkpoint: Callable[[str], Head]) -> Json:
    """The receipt to keep, if `answer` proves that the log holds `sent` or the same deposit."""
    try:
        return _check(answer, sent, open_checkpoint)
    except Unverified as error:
        raise Unverified(f"the ledger's receipt does not hold: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, cbor2.CBORError) as error:
        raise Unverified(f"the ledger's receipt is malformed: {error!r}") from None


def proven_entry(answer: Json, open_checkpoint: Callable[[str], Head]) -> tuple[int, bytes, Json]:
    """The index, stream and ruling that a receipt's proof covers."""
    leaf, ruling_bytes = decode(answer["leaf"]), decode(answer["ruling"])
    proof = Proof.parse(answer["proof"])
    if not is_included(leaf_hash(leaf), proof.index, proof.path, open_checkpoint(proof.checkpoint)):
        raise Unverified("its proof does not lead from its leaf to the checkpoint")
    version, stream, _, _, ruling_hash = cbor2.loads(leaf)
    if version != 1 or ruling_hash != sha256(ruling_bytes).digest():
        raise Unverified("its ruling is not the one that its leaf commits to")
    return proof.index, stream, cbor2.loads(ruling_bytes)


def _check(answer: Json, sent: str, open_checkpoint: Callable[[str], Head]) -> Json:
    index, stream, ruling = proven_entry(answer, open_checkpoint)
    # A repeat is answered with the statement that came first.
    recorded = answer.get("statement", sent)
    is_ours = recorded == sent or _stands_for(recorded, sent)
    if ruling["statement"] != sha256(recorded.encode()).digest() or not is_ours:
        raise Unverified("it is for another statement")

    proven = {
        "index": index,
        "verdict": ruling["verdict"],
        "findings": ruling["findings"],
        "session": stream.hex() if "state" in ruling else None,
        "state": ruling.get("state"),
        "waiting": ruling.get("waiting") or None,
    }
    for name, value in proven.items():
        if answer.get(name) != value:
            raise Unverified(f"its {name} is not the one that its proof covers")
    proven |= {name: answer[name] for name in ("leaf", "ruling", "proof")}
    return {k: v for k, v in proven.items() if v is not None} | {"statement": recorded}


def _stands_for(recorded: str, sent: str) -> bool:
    """What was only filed, or sent and refused, does not stand for the signer's own word."""
    is_less = deposit_in(sent).voice == "own" and deposit_in(recorded).voice in ("filed", "refused")
    return not is_less and what_it_says(recorded) == what_it_says(sent)
