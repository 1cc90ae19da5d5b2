"""The acts of agreements that the hooks and the middleware see, and their voices.

An act is the signer's `own` only if its key signed it and its agent is the first to send it. No
answer changes that: whoever has been sent an act can deposit it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from .act import ParsedAct
from .contents import Contents
from .errors import Unverified
from .outbox import Outbox
from .signer import Signer


class ActCapture:
    """`note(counterparty, cause, where)` is told of each act that is passed over."""

    def __init__(
        self, outbox: Outbox, signer: Signer, note: Callable[[str, str, str], None]
    ) -> None:
        self._outbox, self._signer, self._note = outbox, signer, note

    def incoming(self, counterparty: str, acts: Sequence[str], where: str) -> None:
        """Files them, also any under the signer's own key."""
        checked = self._checked(counterparty, acts, where)
        if checked:
            with self._outbox.writing():
                for act, is_checked in checked:
                    act.put(self._outbox, "filed", is_checked)

    def outgoing(
        self,
        counterparty: str,
        body: Contents,
        handling: Contents,
        where: str,
        is_error: bool = False,
    ) -> None:
        """What the agent sends while it is `handling` a request, whose acts it can only quote.

        An error may quote what it refuses, so nothing is filed from one.
        """
        checked = self._checked(counterparty, _beyond(body, handling), where)
        if checked:
            with self._outbox.writing():
                for act, is_checked in checked:
                    # A part of the request that was not read may have had the act.
                    if act.is_signed_by(self._signer) and not handling.missed:
                        act.put(self._outbox, "own")
                    elif not is_error:
                        act.put(self._outbox, "filed", is_checked)

    def answered(self, asked: Contents, answer: Contents) -> list[str]:
        """The request's acts in whose session the response has a new one by the signer."""
        replies = _parsed(_beyond(answer, asked))
        sessions = {it.session for it in replies if it.is_signed_by(self._signer)}
        return [it.text for it in _parsed(asked.acts if sessions else []) if it.session in sessions]

    def _checked(
        self, counterparty: str, texts: Sequence[str], where: str
    ) -> list[tuple[ParsedAct, bool]]:
        """Those between the two parties, each with whether its signature could be checked here.

        Traffic never waits for the ledger, so a key that no DID spells is left for it to check.
        """
        acts = []
        for text in texts:
            try:
                act = ParsedAct.parse(text)
                if act.parties != {self._signer.did, counterparty}:
                    raise Unverified("it is not between this signer and the counterparty")
                is_checked = act.is_checked_in(self._outbox) or act.is_signed_by(self._signer)
                if not is_checked and (key := act.spelled_key()):
                    act.verify([key])
                    is_checked = True
                acts.append((act, is_checked))
            except Unverified as error:
                self._note(counterparty, f"an act was passed over: {error}"[:200], where)
        return acts


def _beyond(body: Contents, request: Contents) -> list[str]:
    """By signing input, so that no other form of a signature makes a quoted act a new one."""
    quoted = {it.rpartition(".")[0] for it in request.acts}
    return [it for it in body.acts if it.rpartition(".")[0] not in quoted]


def _parsed(texts: Collection[str]) -> list[ParsedAct]:
    acts = []
    for text in texts:
        with suppress(Unverified):
            acts.append(ParsedAct.parse(text))
    return acts
