"""The ledger's signature on a score or a screening.

    log key ─ genesis receipt ─ the ledger's did:key ─ signature ─ the answer
            └ checkpoint ─ consistency ─ the tree that the answer covers

It shows what the ledger said, and not that the answer follows from the log.
"""

from __future__ import annotations

import cbor2
from jwt.utils import base64url_encode

from .errors import Unverified
from .exact import canonical
from .files import FileName
from .jws import Jws, spelled_key
from .receipt import proven_entry
from .statement import Json
from .tlog import Head, LogKey, LogKeys, decode, is_consistent

TYP = "counterfoil-answer+jws"


def check_seal(answer: Json, key: FileName) -> None:
    """Raises `Unverified` unless the ledger signed this saved score or screening.

    `key` is the vkey that the log had then, or its file. The answer says who asked, and when.
    """
    verify(answer, LogKey.load(key))


def verify(answer: Json, key: LogKey) -> None:
    """One key must have signed both checkpoints, so that a retired one can name no signer."""
    try:
        _verify(answer, LogKeys(key))
    except Unverified as error:
        raise Unverified(f"the answer's seal does not hold: {error}") from None
    except (ValueError, LookupError, TypeError, AttributeError, cbor2.CBORError) as error:
        raise Unverified(f"the answer's seal is missing or malformed: {error!r}") from None


def _verify(answer: Json, keys: LogKeys) -> None:
    seal = dict(answer["seal"])
    tree, path = Head(seal["size"], decode(seal["root"])), list(map(decode, seal["consistency"]))
    if not is_consistent(tree, keys.open(seal["checkpoint"]), path):
        raise Unverified("its checkpoint does not extend the tree that it covers")

    index, _, ruling = proven_entry(seal["genesis"], keys.open)
    if index != 0 or not (ledger := spelled_key(ruling["signer"])):
        raise Unverified("it names a key other than the did:key that signed entry 0")

    header, detached, signature = seal.pop("signature").split(".")
    payload = base64url_encode(canonical(answer | {"seal": seal})).decode()
    if detached or not Jws.parse(f"{header}.{payload}.{signature}", TYP).is_signed_by(ledger):
        raise Unverified("it has been changed since the ledger signed it")
