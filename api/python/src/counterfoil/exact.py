"""JSON that comes out as it went in.

`json` would round a long fraction and drop a repeated member, and what was deposited would no
longer be what was said. Whether such a message may be recorded is for the ledger to say.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from decimal import Decimal
from hashlib import sha256
from typing import Any

import rfc8785
from jwt.utils import base64url_encode

# What lies deeper is cut off, to spare the stack. The ledger refuses a message past 64 levels.
DEEPEST = 128
# Python may be set to refuse integers of more digits.
LONGEST_INTEGER = 640

_string = json.JSONEncoder(ensure_ascii=False).encode


class Number(float):
    """One that Python would write with other digits than it came with."""

    text: str


class Repeating(dict[str, Any]):
    """An object that has two members of one name."""

    pairs: list[tuple[str, Any]]


def _fraction(text: str) -> float:
    if repr(float(text)) == text:
        return float(text)
    number = Number(text)
    number.text = text
    return number


def _integer(text: str) -> float:
    return _fraction(text) if text == "-0" or len(text) > LONGEST_INTEGER else int(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(plain := dict(pairs)) == len(pairs):
        return plain
    repeating = Repeating(pairs)
    repeating.pairs = pairs
    return repeating


_OPTIONS: dict[str, Any] = {
    "parse_float": _fraction,
    "parse_int": _integer,
    "object_pairs_hook": _object,
}
DECODER = json.JSONDecoder(**_OPTIONS)


def parse_json(text: str | bytes) -> Any:
    """As `json.loads`, but the value is deposited with every digit that the text has."""
    return json.loads(text, **_OPTIONS)


def members(value: Mapping[Any, Any]) -> Iterable[tuple[Any, Any]]:
    return value.pairs if isinstance(value, Repeating) else value.items()


def encode(value: object) -> bytes:
    """Equal values give equal bytes. NaN and lone surrogates go through, and do not raise."""
    return _text(value, ()).encode(errors="backslashreplace")


def _text(value: object, within: tuple[int, ...]) -> str:
    if isinstance(value, str):
        return _string(value)
    if isinstance(value, Number):
        return value.text
    if isinstance(value, int | Decimal) and not isinstance(value, bool):
        return str(Decimal(value))
    if not isinstance(value, Mapping | list | tuple):
        return json.dumps(value)
    if id(value) in within:
        raise ValueError("a message that contains itself is not JSON")
    if len(within) == DEEPEST:
        return "null"
    within += (id(value),)
    if not isinstance(value, Mapping):
        return "[" + ",".join([_text(item, within) for item in value]) + "]"
    pairs = [(k if isinstance(k, str) else _text(k, within), v) for k, v in members(value)]
    pairs.sort(key=lambda pair: pair[0])
    return "{" + ",".join([f"{_string(k)}:{_text(v, within)}" for k, v in pairs]) + "}"


def canonical(value: object) -> bytes:
    """RFC 8785, in which every number is a double."""
    return rfc8785.dumps(json.loads(encode(value), parse_int=float))


def message_hash(message: Mapping[str, Any]) -> str:
    """The unpadded base64url SHA-256 of its RFC 8785 form, by which other messages name it."""
    return base64url_encode(sha256(canonical(message)).digest()).decode()
