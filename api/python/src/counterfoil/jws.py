"""A compact JWS (RFC 7515), and the keys that check one. What is malformed raises ValueError."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import base58
import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from jwt.utils import base64url_decode, base64url_encode

from .exact import Repeating, parse_json
from .statement import Json

PublicKey = Ed25519PublicKey | ec.EllipticCurvePublicKey


@dataclass(frozen=True)
class Jws:
    """Its signature is not checked yet."""

    header: Json
    payload: bytes
    signature: bytes
    signing_input: bytes

    @classmethod
    def parse(cls, text: str, typ: str) -> Jws:
        parts = text.encode().split(b".") if isinstance(text, str) else []
        if len(parts) != 3:
            raise ValueError("it is not a compact JWS")
        head, payload, signature = map(_segment, parts)
        header = json_object(head, "header")
        if str(header.get("typ")).lower().removeprefix("application/") != typ:
            raise ValueError(f"its typ is not {typ}")
        if "crit" in header:
            raise ValueError("its header has crit")
        return cls(header, payload, signature, b".".join(parts[:2]))

    def is_signed_by(self, key: PublicKey) -> bool:
        names = ("EdDSA", "Ed25519") if isinstance(key, Ed25519PublicKey) else ("ES256",)
        algorithm = jwt.get_algorithm_by_name(names[0])
        is_named = self.header.get("alg") in names
        return is_named and algorithm.verify(self.signing_input, key, self.signature)


def _segment(text: bytes) -> bytes:
    # Python's decoder passes over stray characters and bits, and the ledger's does not.
    if base64url_encode(decoded := base64url_decode(text)) != text:
        raise ValueError("a part of it is not unpadded base64url")
    return decoded


def json_object(text: bytes, part: str) -> Json:
    try:
        value = parse_json(text.decode())
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, dict) and not isinstance(value, Repeating):
        return value
    raise ValueError(f"its {part} is not a JSON object with one member of each name")


def spelled_key(did: str) -> PublicKey | None:
    """That of a did:key or did:jwk. Any other DID has its keys in a document."""
    if did.startswith("did:jwk:"):
        return key_of_jwk(json.loads(base64url_decode(did.removeprefix("did:jwk:"))))
    if not did.startswith("did:key:"):
        return None
    # Decoding base58 takes quadratic time, and either kind of key has under 60 digits.
    typed = base58.b58decode(did.removeprefix("did:key:z")) if len(did) < 100 else b""
    if typed.startswith(b"\xed\x01"):
        return Ed25519PublicKey.from_public_bytes(typed[2:])
    if typed.startswith(b"\x80\x24"):
        return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), typed[2:])
    raise ValueError("its did:key is on neither Ed25519 nor P-256")


def key_of_jwk(jwk: Mapping[str, Any]) -> PublicKey:
    try:
        kind, x = (jwk["kty"], jwk["crv"]), base64url_decode(jwk["x"])
        if kind == ("OKP", "Ed25519"):
            return Ed25519PublicKey.from_public_bytes(x)
        if kind == ("EC", "P-256"):
            point = (int.from_bytes(it, "big") for it in (x, base64url_decode(jwk["y"])))
            return ec.EllipticCurvePublicNumbers(
                next(point), next(point), ec.SECP256R1()
            ).public_key()
    except (ValueError, TypeError, LookupError):
        pass
    raise ValueError("a key must be a JWK on Ed25519 or P-256")
