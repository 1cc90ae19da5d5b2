"""Agreements over A2A (https://a2a-protocol.org), as the extension `urn:counterfoil:agreement:1`.

    agent card   capabilities.extensions: [{"uri": "<URI>", "params": {"did": "<DID>"}}]
    message      metadata: {"<URI>": ["<JWS>", …]}

It reads the SDK's objects and plain JSON alike, and gives dicts that the SDK's constructors take.
"""

from __future__ import annotations

from collections.abc import Coroutine, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from .statement import Json

if TYPE_CHECKING:
    from .act import Act
    from .async_client import AsyncClient
    from .client import Client
    from .party import Keys

URI = "urn:counterfoil:agreement:1"

# What leads to a message, from JSON-RPC's envelope inwards, with what is older first.
_CARRIERS = (
    *("root", "params", "result", "task", "history", "artifacts"),
    *("artifactUpdate", "artifact_update", "artifact"),
    *("statusUpdate", "status_update", "status", "message"),
)


def extension(did: str, *, required: bool = False) -> Json:
    """The entry for `capabilities.extensions` in the card of the agent that signs as `did`."""
    description = "Signs agreements, which either party can deposit with a Counterfoil ledger."
    return {"uri": URI, "description": description, "required": required, "params": {"did": did}}


def did_of(card: object) -> str:
    """The DID that an agent card declares. It is as trustworthy as the card's source."""
    for entry in _member(_member(card, "capabilities"), "extensions") or []:
        did = _member(_member(entry, "params"), "did")
        if _member(entry, "uri") == URI and isinstance(did, str) and did.startswith("did:"):
            return did
    raise ValueError(f"the agent card does not declare {URI} with a DID as params.did")


def metadata(*acts: Act | str) -> Json:
    """The `metadata` of a message that carries these acts."""
    return {URI: [it if isinstance(it, str) else it.jws for it in acts]}


def acts_in(carrier: object) -> list[str]:
    """Each JWS in a message, task, event, request or response, once. None is checked."""
    found: dict[str, None] = {}
    # Without recursion, since a body may be as deep as the parser allows.
    stack: list[Any] = [carrier]
    while stack:
        value = stack.pop()
        if _is_list(value):
            stack += reversed(list(value))
        elif not isinstance(value, str | bytes | int | float | None):
            listed = _member(_member(value, "metadata"), URI)
            found |= {
                it: None for it in (listed if _is_list(listed) else []) if isinstance(it, str)
            }
            stack += [_member(value, name) for name in reversed(_CARRIERS)]
    return list(found)


@overload
def receive(
    ledger: Client, carrier: object, *, sender: str | None = None, keys: Keys | None = None
) -> list[Act]: ...
@overload
def receive(
    ledger: AsyncClient, carrier: object, *, sender: str | None = None, keys: Keys | None = None
) -> Coroutine[Any, Any, list[Act]]: ...
def receive(
    ledger: Client | AsyncClient,
    carrier: object,
    *,
    sender: str | None = None,
    keys: Keys | None = None,
) -> list[Act] | Coroutine[Any, Any, list[Act]]:
    """Checks and files the acts in a message, task or stream response, as `receive_all` does.

    Gives those of the other party, since a task's history also has the caller's own.
    """
    received = ledger.receive_all(acts_in(carrier), sender=sender, keys=keys)

    def theirs(acts: list[Act]) -> list[Act]:
        return [it for it in acts if it.signer != ledger.signer.did]

    async def later(acts: Coroutine[Any, Any, list[Act]]) -> list[Act]:
        return theirs(await acts)

    return theirs(received) if isinstance(received, list) else later(received)


def _is_list(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _member(value: object, name: str) -> Any:
    if isinstance(value, Mapping):
        # A protobuf Struct has no `get`.
        return value[name] if name in value else None  # noqa: SIM401
    return getattr(value, name, None)
