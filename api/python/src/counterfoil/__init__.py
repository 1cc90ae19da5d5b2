"""The client of a Counterfoil ledger. It trusts the log key that it is given, not the server."""

from . import a2a, acnbp
from .act import Act
from .asgi import Middleware
from .async_client import AsyncClient
from .capture import Unrecognised
from .client import Client, Record
from .errors import Error, NotRecorded, Problem, Unreachable, Unverified, Waiting
from .exact import message_hash, parse_json
from .outbox import Ticket, Unsettled
from .receipt import Finding, Receipt
from .seal import check_seal
from .signer import Signer
from .statement import Deposit, Json, Session, Voice

__all__ = [
    "Act",
    "AsyncClient",
    "Client",
    "Deposit",
    "Error",
    "Finding",
    "Json",
    "Middleware",
    "NotRecorded",
    "Problem",
    "Receipt",
    "Record",
    "Session",
    "Signer",
    "Ticket",
    "Unreachable",
    "Unrecognised",
    "Unsettled",
    "Unverified",
    "Voice",
    "Waiting",
    "a2a",
    "acnbp",
    "check_seal",
    "message_hash",
    "parse_json",
]
