"""A private key, as any tool writes it, and the DID URL that it signs as."""

from __future__ import annotations

import json
import secrets
import time
from typing import Any

import base58
import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    PublicFormat,
    load_pem_private_key,
)
from jwt.utils import base64url_decode

from .exact import encode
from .files import FileName, read_text
from .statement import Json, Voice

PrivateKey = Ed25519PrivateKey | ec.EllipticCurvePrivateKey

# Longer than the clock skew that the ledger allows, so that no token arrives expired.
TOKEN_SECONDS = 600
WRONG_KIND = "the key must be a private key, on Ed25519 or P-256"


class Signer:
    """An Ed25519 or P-256 key. `kid` is a DID or a DID URL, and by default its own did:key."""

    def __init__(self, key: PrivateKey, kid: str | None = None) -> None:
        is_p256 = isinstance(key, ec.EllipticCurvePrivateKey) and key.curve.name == "secp256r1"
        if not (is_p256 or isinstance(key, Ed25519PrivateKey)):
            raise ValueError(WRONG_KIND)
        self._key, self._algorithm = key, "ES256" if is_p256 else "EdDSA"
        self.public_key = key.public_key()
        self.kid = _key_id(key, kid or _did_key(key))
        self.did = self.kid.partition("#")[0]

    @classmethod
    def generate(cls) -> Signer:
        """A new did:key that is saved nowhere, for trials. `counterfoil keygen` makes a file."""
        return cls(Ed25519PrivateKey.generate())

    @classmethod
    def load(cls, path: FileName, did: str | None = None) -> Signer:
        """Reads PEM, a JWK, or a JWK Set with one private key.

        It signs as `did`, or else as the DID URL in the JWK's `kid`, or else as its own did:key.
        """
        # Naming the file in an error would then print the key.
        if str(path).lstrip().startswith("{") or "-----BEGIN" in str(path):
            raise ValueError("give the name of the file that holds the key, and not the key itself")
        text = read_text(path).strip()
        try:
            key, kid = _from_jwk(text) if text.startswith("{") else (_from_pem(text), None)
            is_did = isinstance(kid, str) and kid.startswith("did:")
            return cls(key, did or (kid if is_did else None))
        except ValueError as error:
            raise ValueError(f"{path} cannot be the signer's key: {error}") from None

    def statement(self, origin: str, claims: bytes, voice: Voice | None = None) -> str:
        """Signs what `Deposit.claims` gave. The ledger takes it for the next 300 s."""
        envelope = {"aud": origin, "iat": int(time.time()), "jti": secrets.token_hex(12)}
        head = encode(envelope | ({"voice": voice} if voice else {}))
        return self.jws("counterfoil-statement+jwt", head[:-1] + b"," + claims[1:])

    def token(self, origin: str) -> str:
        """The bearer token of a read."""
        now = int(time.time())
        claims = {"aud": origin, "iat": now, "exp": now + TOKEN_SECONDS}
        return self.jws("counterfoil-access+jwt", encode(claims))

    def jws(self, typ: str | None, payload: bytes) -> str:
        header = {"kid": self.kid, "typ": typ}
        return jwt.api_jws.encode(payload, self._key, self._algorithm, header)

    def payload_of(self, jws: str) -> bytes | None:
        """None unless this key signed it, under whichever name its header gives the algorithm."""
        algorithm = jwt.get_algorithm_by_name(self._algorithm)
        try:
            header, payload, signature = jws.encode().split(b".")
            signed, key = header + b"." + payload, self.public_key
            is_valid = algorithm.verify(signed, key, base64url_decode(signature))
            return base64url_decode(payload) if is_valid else None
        except ValueError:
            return None


def _did_key(key: PrivateKey) -> str:
    """https://w3c-ccg.github.io/did-key-spec: a multicodec prefix and the key, in base58."""
    if isinstance(key, Ed25519PrivateKey):
        typed = b"\xed\x01" + key.public_key().public_bytes_raw()
    else:
        point = key.public_key().public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
        typed = b"\x80\x24" + point
    return f"did:key:z{base58.b58encode(typed).decode()}"


def _key_id(key: PrivateKey, name: str) -> str:
    """A DID that spells a key must spell this one, and has one fragment for it."""
    did, _, fragment = name.strip().partition("#")
    scheme, method, rest = [*did.split(":", 2), "", ""][:3]
    if scheme != "did" or not rest:
        raise ValueError("its DID must be one such as did:web:buyer.example, or a DID URL")
    try:
        is_spelled = method != "jwk" or _is_public_half(json.loads(base64url_decode(rest)), key)
    except (ValueError, TypeError, LookupError):
        is_spelled = False
    if not is_spelled or (method == "key" and did != _did_key(key)):
        raise ValueError(f"that did:{method} does not spell this key")
    return f"{did}#{fragment or {'key': rest, 'jwk': '0'}.get(method, 'key-1')}"


def _is_public_half(jwk: Json, key: PrivateKey) -> bool:
    """Coordinates are compared as numbers, since some libraries drop or add leading zeros."""
    if isinstance(key, Ed25519PrivateKey):
        return base64url_decode(jwk["x"]) == key.public_key().public_bytes_raw()
    point = key.public_key().public_numbers()
    return (_number(jwk["x"]), _number(jwk["y"])) == (point.x, point.y)


def _number(text: str) -> int:
    return int.from_bytes(base64url_decode(text), "big")


def _from_jwk(text: str) -> tuple[PrivateKey, Any]:
    """With its `kid`. Its `alg`, `use` and `key_ops` are passed over, and no error quotes it."""
    try:
        whole = json.loads(text)
    except ValueError as error:
        raise ValueError(f"it is not JSON: {error}") from None
    keys = whole["keys"] if isinstance(whole.get("keys"), list) else [whole]
    private = [jwk for jwk in keys if isinstance(jwk, dict) and "d" in jwk]
    if len(private) != 1:
        raise ValueError("it holds several private keys: keep one" if private else WRONG_KIND)
    [jwk] = private
    kind = jwk.get("kty"), jwk.get("crv")
    if kind not in (("OKP", "Ed25519"), ("EC", "P-256")):
        raise ValueError("its kty and crv must be OKP and Ed25519, or EC and P-256")
    try:
        key: PrivateKey
        if kind[0] == "OKP":
            # NaCl's secret is the seed and then the public key.
            key = Ed25519PrivateKey.from_private_bytes(base64url_decode(jwk["d"])[:32])
        else:
            key = ec.derive_private_key(_number(jwk["d"]), ec.SECP256R1())
        if _is_public_half(jwk, key):
            return key, jwk.get("kid")
    except (ValueError, TypeError, LookupError):
        pass
    raise ValueError("its members are damaged, or are not those of one key")


def _from_pem(text: str) -> Any:
    if text.count("PRIVATE KEY-----") > 2:
        raise ValueError("it holds several private keys: keep one")
    try:
        return load_pem_private_key(text.encode(), None)
    except TypeError:
        raise ValueError("it is encrypted: `openssl pkey -in FILE` prints it decrypted") from None
    except (ValueError, UnsupportedAlgorithm):
        raise ValueError(
            f"it is neither a JWK nor whole PEM (PKCS#8 or SEC1); {WRONG_KIND}"
        ) from None
