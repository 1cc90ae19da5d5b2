"""The log's keys, checkpoints and proofs.

The formats are https://c2sp.org/signed-note, https://c2sp.org/tlog-checkpoint and
https://c2sp.org/tlog-proof, over the tree of RFC 6962. Cosignatures are not checked. What is
malformed raises ValueError.
"""

from __future__ import annotations

import os
from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from .errors import Unverified
from .files import FileName, read_text

ROTATION = "counterfoil log key rotation v1"
SUCCESSION = "counterfoil log succession v1"


def decode(text: str) -> bytes:
    return b64decode(text, validate=True)


@dataclass(frozen=True)
class Head:
    size: int
    root: bytes


@dataclass(frozen=True)
class LogKey:
    origin: str
    id: bytes
    public: bytes

    @classmethod
    def parse(cls, vkey: str) -> LogKey:
        origin, key_id, encoded = vkey.strip().split("+", 2)
        typed = decode(encoded)
        due = sha256(f"{origin}\n".encode() + typed).digest()[:4]
        if len(typed) != 33 or typed[0] != 1 or due.hex() != key_id.lower():
            raise ValueError("its id is not that of its name and an Ed25519 key")
        return cls(origin, due, typed[1:])

    @classmethod
    def load(cls, given: FileName) -> LogKey:
        """From a vkey, or its file."""
        is_text = isinstance(given, str) and "+" in given and not os.path.exists(given)
        text = str(given) if is_text else read_text(given)
        try:
            return cls.parse(text)
        except ValueError:
            # The text is not quoted, since it may be a private key given by mistake.
            name = "the key" if is_text else given
            raise ValueError(f"{name} is not a ledger's key, as in log.vkey") from None

    def signed_text(self, note: str) -> list[str]:
        """The lines of a note that this key has signed."""
        text, _, signatures = note.rpartition("\n\n")
        for line in signatures.split("\n"):
            name, _, encoded = line.rpartition(" ")
            if name == f"— {self.origin}" and (signature := decode(encoded))[:4] == self.id:
                key = Ed25519PublicKey.from_public_bytes(self.public)
                try:
                    key.verify(signature[4:], f"{text}\n".encode())
                except InvalidSignature:
                    break
                return text.split("\n")
        raise Unverified(f"it is not signed by the ledger's key {self.origin}+{self.id.hex()}")


@dataclass(frozen=True)
class HandOver:
    """`old` signs the trees up to `head`, and `new` the larger ones."""

    old: LogKey
    new: LogKey
    head: Head

    @property
    def ends_log(self) -> bool:
        """Whether `new` is a successor's, which lacks the old log's entries past `head`."""
        return self.old.origin != self.new.origin

    @classmethod
    def parse(cls, note: str) -> HandOver:
        old, new = map(LogKey.parse, note.split("\n")[1:3])
        old.signed_text(note)
        title, _, _, size, root = new.signed_text(note)
        link = cls(old, new, Head(int(size), decode(root)))
        if title != (SUCCESSION if link.ends_log else ROTATION):
            raise ValueError("it announces no change of key")
        return link


class LogKeys:
    """Every key that a log has had. `trusted` may be any of them: both ends sign each link."""

    def __init__(self, trusted: LogKey, announcements: Sequence[str] = ()) -> None:
        self.announcements = list(announcements)
        self.links = [HandOver.parse(note) for note in announcements]
        self.all = [self.links[0].old if self.links else trusted]
        size = -1
        for link in self.links:
            revives = link.ends_log and link.new.origin in self.origins
            if (
                link.old != self.current
                or link.head.size <= size
                or link.new in self.all
                or revives
            ):
                raise Unverified("an announcement of a new key does not follow the one before")
            self.all.append(link.new)
            size = link.head.size
        if trusted not in self.all:
            raise Unverified("no announcement of a new key names the key that is trusted")

    @property
    def current(self) -> LogKey:
        return self.all[-1]

    @property
    def origins(self) -> set[str]:
        return {key.origin for key in self.all}

    def followed(self, announcements: Sequence[str]) -> LogKeys:
        """Goes on from the newest key, so that whoever finds a retired one cannot lead astray."""
        later = LogKeys(self.current, announcements)
        return later if later.links[: len(self.links)] == self.links else self

    def open(self, checkpoint: str) -> Head:
        """The tree of a checkpoint that the key of its time has signed."""
        origin, size, root = checkpoint.split("\n")[:3]
        head = Head(int(size), decode(root))
        link = next((link for link in self.links if head.size <= link.head.size), None)
        if link and head.size == link.head.size and head != link.head:
            raise Unverified("its root is not the one that the old key handed over at that size")
        key = link.old if link else self.current
        if key.signed_text(checkpoint)[:3] != [key.origin, size, root]:
            raise Unverified(f"it is a checkpoint of {origin}, and not of {key.origin}")
        return head


@dataclass(frozen=True)
class Proof:
    index: int
    path: list[bytes]
    checkpoint: str

    @classmethod
    def parse(cls, text: str) -> Proof:
        lines, checkpoint = text.split("\n\n", 1)
        header, index, *path = lines.split("\n")
        if header != "c2sp.org/tlog-proof@v1" or not index.startswith("index "):
            raise ValueError("its proof is not a tlog-proof")
        return cls(int(index.removeprefix("index ")), list(map(decode, path)), checkpoint)


def leaf_hash(leaf: bytes) -> bytes:
    return sha256(b"\0" + leaf).digest()


def _climb(node: bytes, index: int, last: int, path: Sequence[bytes]) -> tuple[bytes, bytes] | None:
    """From node `index` of a level that ends at `last`: the root of all up to it, and the root."""
    prefix = whole = node
    for sibling in path:
        if last == 0:
            return None
        if index & 1 or index == last:
            above = sha256(b"\1" + sibling + whole).digest()
            prefix = above if prefix == whole else sha256(b"\1" + sibling + prefix).digest()
            whole = above
            # The last node of a level rises unpaired until it is a right child.
            while index and not index & 1:
                index, last = index >> 1, last >> 1
        else:
            whole = sha256(b"\1" + whole + sibling).digest()
        index, last = index >> 1, last >> 1
    return (prefix, whole) if last == 0 else None


def is_included(node: bytes, index: int, path: Sequence[bytes], head: Head) -> bool:
    """RFC 9162, section 2.1.3.2."""
    if not 0 <= index < head.size or any(len(each) != 32 for each in [node, *path]):
        return False
    roots = _climb(node, index, head.size - 1, path)
    return roots is not None and roots[1] == head.root


def is_consistent(old: Head, new: Head, path: Sequence[bytes]) -> bool:
    """RFC 9162, section 2.1.4.2."""
    if old.size == new.size:
        return old == new and not path
    if not 0 < old.size < new.size or not path or any(len(it) != 32 for it in [old.root, *path]):
        return False
    # A proof leaves out the old root if that is a node of the new tree.
    first, *rest = [old.root, *path] if old.size.bit_count() == 1 else path
    index, last = old.size - 1, new.size - 1
    while index & 1:
        index, last = index >> 1, last >> 1
    return _climb(first, index, last, rest) == (old.root, new.root)
