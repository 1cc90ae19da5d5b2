"""Whether a sealed answer is to the question that was asked: an old one is signed too."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from .exact import message_hash
from .statement import Json

# The ledger's own allowance for clocks that differ.
FRESH_SECONDS = 300

# A screening's answer has the hash of its request with these filled in.
_SECURITY = {"min_level": "none", "credentials": [], "verified_only": False}
_WEIGHTS = {
    "compatibility": 0.2,
    "security": 0.2,
    "reputation": 0.3,
    "cost_benefit": 0.15,
    "risk": 0.15,
}
_UNSET = (
    "capability",
    "candidates",
    "min_earned",
    "min_score",
    "max_cost",
    "max_seconds",
    "max_risk",
)
# These are left out of it unless they say something.
_OMITTED = ("stake", "trusts", "max_chance")


def without_blanks(request: Json) -> Json:
    return {
        name: it for name, it in request.items() if name not in _OMITTED or it not in (None, [], ())
    }


def answers_score(answer: Json, did: str, query: Mapping[str, Any], asker: str, now: float) -> bool:
    scope = {name: query.get(name) for name in ("role", "capability")}
    is_asked = answer.get("did") == did and answer.get("scope") == scope
    return (
        is_asked
        and _is_for(answer, asker)
        and _has_terms(answer, query)
        and _is_then(answer["as_of"], query, now)
    )


def _has_terms(answer: Json, query: Mapping[str, Any]) -> bool:
    """An answer for a smaller stake flatters."""
    view = answer.get("view") or {}
    stake = None
    if "stake" in query:
        stake = {"amount": float(query["stake"]), "currency": query.get("currency")}
    trusts = [did.strip() for did in query.get("trusts", "").split(",") if did.strip()]
    return bool(view.get("stake") == stake and view.get("trusts", []) == trusts)


def answers_screening(answer: Json, request: Json, asker: str, now: float) -> bool:
    whole = _with_defaults(request)
    return (
        answer.get("request_hash") == message_hash(whole)
        and message_hash(answer["request"]) == message_hash(whole | {"candidates": None})
        and _is_for(answer, asker)
        and _is_then(answer["as_of"], {}, now)
    )


def _is_for(answer: Json, asker: str) -> bool:
    """Another asker's view lacks this one's own deals. An answer with no view is exact."""
    return not answer.get("view") or answer["view"]["asker"] == asker


def _is_then(as_of: Json, query: Mapping[str, Any], now: float) -> bool:
    size = int(query["size"]) if "size" in query else None
    if "time" not in query:
        is_fresh = int(now) - as_of["time_ms"] // 1000 <= FRESH_SECONDS
        return bool(is_fresh if size is None else as_of["log_size"] == size)
    asked_ms = _milliseconds(query["time"])
    if asked_ms == as_of["time_ms"]:
        return bool(size is None or as_of["log_size"] <= size)
    # A time after the last entry of that size is brought back to it.
    return bool(asked_ms > as_of["time_ms"] and as_of["log_size"] == size)


def _milliseconds(time: str) -> int:
    # Python 3.10 reads neither Z nor every length of fraction.
    fraction = re.search(r"\.(\d+)", time)
    whole = datetime.fromisoformat(re.sub(r"\.\d+", "", time).upper().replace("Z", "+00:00"))
    return int(whole.timestamp()) * 1000 + int((fraction[1] if fraction else "")[:3].ljust(3, "0"))


def _with_defaults(request: Json) -> Json:
    whole: Json = dict.fromkeys(_UNSET) | {"limit": 10} | request
    whole["security"] = _SECURITY | request.get("security", {})
    whole["weights"] = _WEIGHTS | request.get("weights", {})
    for name in ("constraints", "preferences"):
        whole[name] = {
            attribute: {"min": None, "max": None} | it if isinstance(it, dict) else it
            for attribute, it in request.get(name, {}).items()
        }
    return whole
