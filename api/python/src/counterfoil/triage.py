"""What becomes of each deposit after the ledger's answer, and when a lane is tried again."""

from __future__ import annotations

import logging
import re
import time
from collections.abc import Sequence

from .errors import Error, NotRecorded, Problem, Unreachable, Unverified
from .exact import encode
from .outbox import Outcome, Parcel, State
from .receipt import cause_of
from .statement import Deposit, Json

log = logging.getLogger("counterfoil")

# The wait after a failure, which doubles up to the longest.
FIRST_WAIT, LONGEST_WAIT = 0.25, 15.0
# What is early or stalled is asked for again after 2 s, and then less often, up to this.
LONGEST_POLL = 300
# After this many failures, a message that is filed or refused no longer holds up its lane.
TRIES_IN_LANE = 3
LOAD = ("CLOCK_UNCONFIRMED", "OVERLOADED", "RATE_LIMITED", "WRITING_STOPPED")
# Any other message would have had the same answer.
NOT_THE_MESSAGES = (*LOAD, "NOT_ENROLLED", "AGENT_REVOKED", "STALE_IAT", "WRONG_AUD")


def _lacking(error: Error) -> str | None:
    """The DID whose document the ledger cannot get, if that is the cause."""
    if isinstance(error, Problem) and error.code in ("UNRESOLVABLE_DID", "DID_RESOLUTION_FAILURE"):
        return next(iter(re.findall(r"did:\S+", error.detail)), None)
    return None


def _is_final(problem: Problem, parcel: Parcel, signer: str) -> bool:
    """Whether the fault is the message's own. Enrolment, keys, clocks and load can all change."""
    if problem.code == "UNRESOLVABLE_DID":
        # The operator will pin a party's document, since its whole deal needs that.
        session = Deposit.of(parcel.claims).session
        parties = (session.initiator, session.responder) if session else ()
        return _lacking(problem) not in (None, signer, *parties)
    passing = problem.code in ("STALE_IAT", "WRONG_AUD", "UNUSABLE_KEY")
    closed = problem.code in ("SESSION_LIMIT_EXCEEDED", "ERASED")
    return closed or (problem.status in (400, 413) and not passing)


def longer(wait: float) -> float:
    return min(max(wait * 2, FIRST_WAIT), LONGEST_WAIT)


class Triage:
    def __init__(self, signer: str) -> None:
        self._signer = signer
        # For each lane that has been put off: until when, and how long that wait was.
        self._pauses: dict[str, tuple[float, float]] = {}

    def paused(self) -> dict[str, float]:
        """For how much longer."""
        now = time.monotonic()
        self._pauses = {k: v for k, v in self._pauses.items() if v[0] + LONGEST_POLL > now}
        return {lane: until - now for lane, (until, _) in self._pauses.items() if until > now}

    def sort(
        self, answers: Sequence[tuple[Parcel, Json | Error]], has_new_log: bool = False
    ) -> list[Outcome]:
        """Each answer is a checked receipt, or why there is none."""
        put_off: dict[str, str] = {}
        outcomes, lacking = [], set[str]()
        for parcel, answer in answers:
            if isinstance(answer, Error):
                if (did := _lacking(answer)) and did != self._signer:
                    if did in lacking and encode(did)[1:-1] not in parcel.claims:
                        # It was only held back behind an earlier line, and goes in the next batch.
                        continue
                    lacking.add(did)
                outcome = _failed(parcel, answer, self._signer)
                if outcome.state == "queued":
                    put_off.setdefault(parcel.lane, str(answer).partition(":")[0])
            else:
                # It may be refused only for want of an earlier message, which is yet to go in.
                outcome = _answered(parcel, answer, has_new_log or parcel.lane in put_off)
                if parcel.state == "queued":
                    self._pauses.pop(parcel.lane, None)
            outcomes.append(outcome)
        fresh = {cause for lane, cause in put_off.items() if lane not in self._pauses}
        for cause in fresh - {"RATE_LIMITED"}:
            log.warning("messages wait in the outbox: %s", cause)
        for lane in put_off:
            wait = longer(self._pauses.get(lane, (0, 0))[1])
            self._pauses[lane] = (time.monotonic() + wait, wait)
        return outcomes


def _answered(parcel: Parcel, receipt: Json, is_out_of_turn: bool) -> Outcome:
    if receipt["verdict"] == "accepted":
        return Outcome(parcel, "recorded", None, receipt)
    state: State = "behind" if is_out_of_turn else "early" if "waiting" in receipt else "refused"
    codes = ", ".join(finding["code"] for finding in receipt["findings"])
    if state == "refused":
        log.warning("deposit %d was recorded as refused: %s", parcel.ticket, codes)
    elif state != parcel.state:
        log.info("deposit %d waits for an earlier message: %s", parcel.ticket, codes)
    return Outcome(parcel, state, cause_of(receipt), receipt, due=_next_poll(parcel))


def _failed(parcel: Parcel, error: Error, signer: str) -> Outcome:
    problem = error if isinstance(error, Problem) else None
    if isinstance(error, NotRecorded) or (problem and _is_final(problem, parcel, signer)):
        log.error("deposit %d is set aside: %s", parcel.ticket, str(error).partition(":")[0])
        return Outcome(parcel, "aside", str(error))
    state, is_general = parcel.state, problem and problem.code in NOT_THE_MESSAGES
    if (
        state == "queued"
        and parcel.voice in ("filed", "refused")
        and not is_general
        and parcel.tries + 1 >= TRIES_IN_LANE
    ):
        log.warning("deposit %d keeps failing, and its session goes on without it", parcel.ticket)
        state = "stalled"
    in_doubt = problem.status >= 500 if problem else isinstance(error, Unreachable | Unverified)
    return Outcome(parcel, state, str(error), None, in_doubt, _next_poll(parcel))


def _next_poll(parcel: Parcel) -> float:
    return time.time() + min(2 << min(parcel.tries, 16), LONGEST_POLL)
