"""Builders for ACNBP's messages (https://arxiv.org/abs/2506.13590).

Each takes the message that it answers, and copies the ids, skills and hashes that tie the two
together. Further keywords are members under the protocol's own names, and replace what the builder
would write; None leaves one out. `messageId` is by default a fresh UUID, and `timestamp` the
present. They hold no rules: the ledger judges.
"""

from __future__ import annotations

import uuid
from collections.abc import Mapping, Sequence
from datetime import datetime, timezone
from typing import Any, Literal

from .exact import encode, message_hash, parse_json
from .statement import Json
from .terms import written_time

Message = Mapping[str, Any]
Role = Literal["requester", "provider"]


def discovery(context: Message, candidates: Sequence[str | Message], **members: Any) -> Json:
    """A candidate is an ANS name, or an object with `ansName`."""
    found = [{"ansName": it} if isinstance(it, str) else it for it in candidates]
    return _message("discovery", members, negotiationContext=context, candidates=found)


def screening(discovery: Message, shortlist: Sequence[str], **members: Any) -> Json:
    return _reply("screening", discovery, members, shortlist=shortlist)


def request(requester: str, provider: str, context: Message, **members: Any) -> Json:
    """`context` has the `desiredCapabilityId`. `provider` is a DID or an ANS name."""
    return _message(
        "skill_set_request",
        members,
        requesterAgentId=requester,
        candidateProviderAgentAnsName=provider,
        targetCapabilityId=context["desiredCapabilityId"],
        negotiationContext=context,
        requesterProtocolExtension={},
    )


def offer(request: Message, provider: str, skills: Sequence[Message], **members: Any) -> Json:
    """Its terms are further members, such as `offeredCosts` and `offeredQoS`."""
    return _reply(
        "skill_set_offer",
        request,
        members,
        providerAgentId=provider,
        offerStatus="success",
        offeredCapabilityId=request["targetCapabilityId"],
        offeredSkillSet=skills,
        providerProtocolExtension={},
    )


def establishment(offer: Message, by: Role, **members: Any) -> Json:
    return _reply("session_establishment", offer, members, by=by)


def acceptance(request: Message, offer: Message, **members: Any) -> Json:
    """Of every skill offered. It has the offer's hash, without which the price is not signed."""
    return _reply(
        "skill_set_acceptance",
        offer,
        members,
        offerHash=message_hash(offer),
        requesterAgentId=request["requesterAgentId"],
        acceptedCapabilityId=offer["offeredCapabilityId"],
        acceptedSkillSet=offer.get("offeredSkillSet", []),
        confirmedNegotiationContext=request["negotiationContext"],
        confirmedRequesterProtocolExtension=request["requesterProtocolExtension"],
    )


def rejection(by: Role, **members: Any) -> Json:
    return _message("rejection", members, by=by)


def confirmation(offer: Message, acceptance: Message, **members: Any) -> Json:
    """It repeats the requester's context, so that both have signed it. `bindingId` is fresh."""
    members = _dated(members)
    return _reply(
        "binding_confirmation",
        acceptance,
        members,
        providerAgentId=offer["providerAgentId"],
        bindingId=str(uuid.uuid4()),
        confirmedCapabilityId=acceptance["acceptedCapabilityId"],
        confirmedSkillSet=acceptance["acceptedSkillSet"],
        confirmedNegotiationContextSnapshot=acceptance["confirmedNegotiationContext"],
        bindingEffectiveFrom=members["timestamp"],
    )


def report(
    confirmation: Message,
    by: Role,
    status: Literal["in_progress", "completed", "failed"],
    **members: Any,
) -> Json:
    binding = confirmation["bindingId"]
    return _message("execution_report", members, by=by, bindingId=binding, status=status)


def update(confirmation: Message, **members: Any) -> Json:
    """The provider's amendment: give `capabilityUpdates`, `newTerms` or both."""
    members = _dated(members)
    return _message(
        "dynamic_capability_update",
        members,
        bindingId=confirmation["bindingId"],
        providerAgentId=confirmation["providerAgentId"],
        updateEffectiveFrom=members["timestamp"],
    )


def acknowledgement(update: Message, accepted: bool, **members: Any) -> Json:
    hashed = message_hash(update)
    return _reply("update_acknowledgement", update, members, updateHash=hashed, accepted=accepted)


def commit(confirmation: Message, **members: Any) -> Json:
    return _message("commit", members, bindingId=confirmation["bindingId"])


def abort(
    confirmation: Message,
    by: Role,
    reason: Literal["failure", "quality", "deadline", "security", "cancelled"],
    **members: Any,
) -> Json:
    return _message("abort", members, by=by, bindingId=confirmation["bindingId"], reason=reason)


def _dated(members: Json) -> Json:
    return {"timestamp": datetime.now(timezone.utc)} | members


def _reply(kind: str, to: Message, given: Json, **built: object) -> Json:
    return _message(kind, given, inReplyToMessageId=to["messageId"], **built)


def _message(kind: str, given: Json, **built: object) -> Json:
    members = {"type": kind, "messageId": str(uuid.uuid4())} | built | _dated(given)
    message = {
        name: written_time(value) if isinstance(value, datetime) else value
        for name, value in members.items()
        if value is not None
    }
    # A copy, so that changing one message never changes another whose hash has been signed.
    copy: Json = parse_json(encode(message))
    return copy
