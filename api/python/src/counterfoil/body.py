"""An HTTP body as it passes, and the JSON values in it.

Servers label JSON in every way, so its first byte counts and its content type does not. Only a
stream of events or of lines is known by its type, and is read as it comes.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message

import httpx

from .exact import DECODER

# Room for a page of 50 messages of the largest size that the ledger takes.
LARGEST = 16 * 1024 * 1024
# Compressed bytes go in this many at a time, so that little can come out at once.
SIP = 256
ACT_HEADER = "counterfoil-act"

# JSON, after any byte order mark of UTF-8 or UTF-16.
OPENING = re.compile(rb"[\s\x00\x1e\xef\xbb\xbf\xfe\xff]*([\[{\"]|\Z)")
BETWEEN_VALUES = re.compile(r"[\s\x1e]*")
LINE_TYPES = re.compile(r"ndjson|jsonl|json-seq|stream\+json")
LINE_END = re.compile(r"\r\n|\n|\r")


@dataclass(frozen=True)
class Piece:
    """A whole body, or the events of a stream that have come whole."""

    data: bytes = b""
    content_type: str = ""
    encoding: str = ""
    limit: int = LARGEST
    cut: bool = False
    """There was more, past the limit."""
    acts: str = ""
    """The header `Counterfoil-Act` that came before it."""

    def read(self) -> tuple[list[object], str, str | None]:
        """Its values, and if some of it is unread, that text and the cause."""
        data, cause = self.data, "it is too large" if self.cut else None
        for coding in reversed(re.findall(r"[^\s,]+", self.encoding)):
            data, failure = _decompressed(data, coding.removeprefix("x-"), self.limit)
            cause = cause or failure
        text, values, unread = _text(data, self.content_type), list[object](), ""
        for document in _events(text) if "event-stream" in self.content_type else [text]:
            unread += read_values(document, values)
        return values, unread, cause or ("it cannot be read as JSON" if unread else None)


class Body:
    """Keeps at most `limit` bytes, and nothing of a download."""

    def __init__(
        self, headers: httpx.Headers, limit: int = LARGEST, in_pieces: bool = True
    ) -> None:
        self._type = headers.get("content-type", "").lower()
        self._encoding = headers.get("content-encoding", "").lower().replace("identity", "")
        self._limit, self._data, self._cut = limit, bytearray(), False
        self._acts = headers.get(ACT_HEADER, "")
        self._ends: tuple[bytes, ...] = ()
        in_pieces = in_pieces and not self._encoding
        if in_pieces and "event-stream" in self._type:
            self._ends = (b"\n\n", b"\r\n\r\n", b"\r\r")
        elif in_pieces and LINE_TYPES.search(self._type):
            self._ends = (b"\n",)

    def __len__(self) -> int:
        return len(self._data)

    def feed(self, chunk: bytes, room: int | None = None) -> Piece | None:
        """Gives the events that `chunk` completes. `room` is how much more it may keep just now."""
        kept = len(self._data)
        if kept and not (self._ends or self._encoding or OPENING.match(self._data)):
            return None
        room = self._limit - kept if room is None else min(room, self._limit - kept)
        taken = b"" if self._cut else chunk[: max(room, 0)]
        self._data += taken
        self._cut = self._cut or len(taken) < len(chunk)
        if self._ends and self._cut:
            return self.rest()
        found = [(self._data.rfind(it, max(kept - 3, 0)), len(it)) for it in self._ends]
        end = max((at + size for at, size in found if at >= 0), default=0)
        return self._take(end) if end else None

    def head(self) -> Piece | None:
        """The acts of its headers, if any, for a caller that cannot wait for the body."""
        acts, self._acts = self._acts, ""
        return Piece(acts=acts) if acts else None

    def whole(self, data: bytes) -> Piece:
        cut = len(data) > self._limit
        return Piece(data[: self._limit], self._type, self._encoding, self._limit, cut, self._acts)

    def rest(self) -> Piece:
        return self._take(len(self._data))

    def so_far(self) -> Piece:
        data = bytes(self._data)
        return Piece(data, self._type, self._encoding, self._limit, self._cut, self._acts)

    def _take(self, end: int) -> Piece:
        piece = Piece(bytes(self._data[:end]), self._type, self._encoding, self._limit, self._cut)
        self._data, self._cut = self._data[end:], False
        return piece


def read_values(text: str, values: list[object]) -> str:
    """Adds those that follow one another from its start, and gives the text that is left."""
    at = 0
    with suppress(ValueError, RecursionError):
        while (gap := BETWEEN_VALUES.match(text, at)) and (at := gap.end()) < len(text):
            value, at = DECODER.raw_decode(text, at)
            values.append(value)
    return text[at:]


def _decompressed(data: bytes, coding: str, limit: int) -> tuple[bytes, str | None]:
    sips = (data[at : at + SIP] for at in range(0, len(data), SIP))
    plain = bytearray()
    try:
        for chunk in httpx.Response(
            200, headers={"content-encoding": coding}, content=sips
        ).iter_bytes():
            plain += chunk
            if len(plain) > limit:
                return bytes(plain[:limit]), "it is too large"
    except httpx.DecodingError:
        return bytes(plain), "it cannot be decompressed"
    return bytes(plain), None


def _text(data: bytes, content_type: str) -> str:
    """JSON is Unicode whatever its label says, so a charset counts only if that fails."""
    label = Message()
    label["content-type"] = content_type
    for charset in (json.detect_encoding(data), label.get_content_charset("utf-8")):
        with suppress(ValueError, LookupError):
            return data.decode(charset, "surrogatepass")
    # The ledger refuses a lone surrogate, so no byte is guessed at and then recorded.
    return data.decode(errors="surrogateescape")


def _events(text: str) -> Iterator[str]:
    """The data of each server-sent event."""
    data: list[str] = []
    for line in [*LINE_END.split(text), ""]:
        if line.startswith("data:"):
            data.append(line.removeprefix("data:"))
        elif data and not line:
            yield "\n".join(data)
            data = []
