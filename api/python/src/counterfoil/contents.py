"""The acts, A2CN messages, records and errors in a body, however they are wrapped."""

from __future__ import annotations

import re
import reprlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from . import a2a, a2cn
from .a2cn import Message
from .body import Piece, read_values
from .exact import encode, members

# The members in which envelopes, JSON-RPC, A2A and MCP carry what they are sent for.
CARRIERS = re.compile(
    r"(message|param|part|argument|artifact|result|record|receipt)s?"
    r"|data|payload|body|envelope|content|text|task|status|structuredContent|.*a2cn.*"
    r"|(status|artifact)Update"
)
# Of one body. More would keep the agent and the other sessions waiting.
MOST_MESSAGES = 2_000
# Fewer, since each has a signature to check. A task's whole history has room.
MOST_ACTS = 256
MARKED = re.compile("|".join([*a2cn.MARKS, "paused_party", rf'{a2a.URI}"\s*:']))
# What a server may say of a message that it has already taken, as it may with a 409.
CONFLICT = re.compile(rb"SESSION_WRONG_STATE|SEQUENCE_ERROR|NOT_YOUR_TURN|REPLAYED|(?i:duplicate)")
# The states of an A2A task, as 0.3 and 1.0 spell them.
TASK_REFUSED = ("rejected", "failed", "TASK_STATE_REJECTED", "TASK_STATE_FAILED")
TASK_PENDING = ("submitted", "working", "TASK_STATE_SUBMITTED", "TASK_STATE_WORKING")


@dataclass(frozen=True)
class Found:
    message: Message
    carried: bool
    """It is what the body is sent for, and not something that the body refers to."""
    call: object
    """The id of the JSON-RPC call that it is in."""


@dataclass(frozen=True)
class Refusal:
    """An error object of A2CN or JSON-RPC, an MCP tool's error, or an A2A task that has failed."""

    code: str | None
    message_id: str | None
    call: object

    def is_of(self, found: Found) -> bool:
        is_named = not self.message_id or self.message_id == found.message.get("message_id")
        return is_named and (self.call is None or found.call in (None, self.call))


@dataclass
class Contents:
    values: list[object] = field(default_factory=list)
    found: list[Found] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    acts: list[str] = field(default_factory=list)
    """Each JWS in its header and in A2A's metadata. None is checked."""
    is_pending: bool = False
    """It has an A2A task that may yet fail."""
    missed: str | None = None
    """Why a message may have been missed."""
    unread: str = ""
    """Text that could not be read, and that has the mark of a message."""
    shape: str | None = None
    """A few words on a body that is not empty, with none of its values."""

    @classmethod
    def of(cls, piece: Piece) -> Contents:
        values, unread, cause = piece.read()
        contents = cls(values, unread=unread if MARKED.search(unread) else "")
        for value in values:
            contents._search(value)
        if len(contents.found) > MOST_MESSAGES:
            contents.unread = encode(contents.found[MOST_MESSAGES].message).decode()
            cause = f"it has over {MOST_MESSAGES} messages"
            del contents.found[MOST_MESSAGES:]
        listed = [it.strip() for it in piece.acts.split(",")] + a2a.acts_in(values)
        contents.acts = list(dict.fromkeys(filter(None, listed)))
        if len(contents.acts) > MOST_ACTS:
            # A history has the oldest first, and those have been seen before.
            contents.missed = f"it has over {MOST_ACTS} acts"
            del contents.acts[:-MOST_ACTS]
        contents.found.sort(key=lambda found: a2cn.order(found.message))
        if contents.unread or piece.cut or piece.encoding:
            # What was not read at all may have had the mark.
            contents.missed = cause or contents.missed
        shapes = [_shape(value) for value in values]
        contents.shape = next(filter(None, shapes), "no JSON" if unread else None)
        return contents

    @cached_property
    def likenesses(self) -> set[bytes]:
        """Of all that lies anywhere in it."""
        return {a2cn.likeness(it) for it in messages_inside(self.values)}

    @cached_property
    def kinds(self) -> Counter[str | None]:
        return Counter(a2cn.kind(it.message) for it in self.found)

    @cached_property
    def is_conflict(self) -> bool:
        """Anywhere, since a tool's error or a task's has its code only in a text."""
        return bool(CONFLICT.search(encode(self.values)))

    def tells_of(self, asked: Contents) -> bool:
        """Whether this much of a streamed answer gives the fate of its request."""
        is_echo = self.is_pending and self.likenesses <= asked.likenesses
        return bool(self.refusals or (self.found and not is_echo))

    def is_sole(self, found: Found) -> bool:
        """Whether it is the one message of its session that the body carries."""
        return found.carried and self._carried[a2cn.session_id(found.message)] == 1

    @cached_property
    def _carried(self) -> Counter[str | None]:
        return Counter(a2cn.session_id(it.message) for it in self.found if it.carried)

    def _search(self, root: object) -> None:
        # Without recursion, since the wrapping may be as deep as the parser allows.
        stack: list[tuple[object, bool, object]] = [(root, True, None)]
        while stack and len(self.found) <= MOST_MESSAGES:
            value, carried, call = stack.pop()
            if isinstance(value, list):
                stack += [(item, carried, call) for item in reversed(value)]
            elif isinstance(value, str):
                stack += [(item, carried, call) for item in reversed(_values_in(value))]
            elif isinstance(value, _Unknown):
                if len(self.found) == value.found_before:
                    self.found.append(Found(value.message, carried, call))
            elif isinstance(value, dict) and value.get("log_type") != "a2cn_audit_log":
                # An audit log lists summaries, which look like messages and are not.
                if "jsonrpc" in value and isinstance(value.get("id"), str | int):
                    call = value["id"]
                if (kind := a2cn.kind(value)) in a2cn.KINDS:
                    self.found.append(Found(value, carried, call))
                    continue
                self._note_outcome(value, value is root, carried, call)
                has_sender = {"sender_did", "initiator", "responder"} & set(value)
                if kind is not None and "session_id" in value:
                    stack.append((_Unknown(value, len(self.found)), carried, call))
                elif "message_id" in value and has_sender:
                    self.missed = "a message in it has no message_type"
                stack += [
                    (member, carried and _carries(name, member), call)
                    for name, member in reversed(list(members(value)))
                    if not name.startswith("expected")
                ]

    def _note_outcome(self, value: Message, is_root: bool, carried: bool, call: object) -> None:
        if not carried:
            return
        error, state = value.get("error"), a2cn.text(value, "status", "state")
        has_error = (error and is_root) or (isinstance(error, dict) and "code" in error)
        if has_error or value.get("isError") is True or state in TASK_REFUSED:
            code, about = a2cn.text(error, "code"), a2cn.text(error, "message_id")
            self.refusals.append(Refusal(code, about, call))
        self.is_pending |= state in TASK_PENDING


@dataclass(frozen=True)
class _Unknown:
    """Of a type that A2CN lacks. It is an envelope if a message is found in it, and else is one."""

    message: Message
    found_before: int


def messages_inside(root: object) -> Iterator[Message]:
    """All that could be taken for one, were any part of `root` sent by itself."""
    stack = [root]
    while stack:
        value = stack.pop()
        if isinstance(value, list):
            stack += value
        elif isinstance(value, str):
            stack += _values_in(value)
        elif isinstance(value, dict):
            stack += [part for pair in members(value) for part in pair]
            if a2cn.kind(value) is not None:
                yield value


def _values_in(text: str) -> list[object]:
    """A2A's and MCP's text parts hold JSON as a string."""
    values: list[object] = []
    if text.lstrip().startswith(("{", "[")):
        read_values(text, values)
    return values


def _carries(name: str, member: object) -> bool:
    return name == a2cn.kind(member) or bool(CARRIERS.fullmatch(name[:64]))


def _shape(value: object) -> str | None:
    if isinstance(value, dict):
        return f"the members {reprlib.repr(sorted(value))}" if any(value.values()) else None
    return "JSON that is no object" if value else None
