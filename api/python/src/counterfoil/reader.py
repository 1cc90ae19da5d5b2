"""Reads of the ledger, as a signer. They are the server's word."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import quote

import httpx

from .connection import PATIENCE_SECONDS, Connection
from .signer import Signer
from .statement import Json

# The most that the ledger puts on one page.
PAGE = 1_000


class Reader:
    def __init__(
        self,
        connection: Connection,
        signer: Signer,
        origin: str,
        patience: float = PATIENCE_SECONDS,
    ) -> None:
        self._patience = patience
        self._connection, self.signer, self._origin = connection, signer, origin

    def request(self, /, method: str, path: str, **request: Any) -> httpx.Response:
        """Any route, as the signer. It takes httpx's `params`, `json` and `content`."""
        headers = self._authorisation() | request.pop("headers", {})
        request.setdefault("patience", self._patience)
        return self._connection.send(method, path, headers=headers, **request)

    def _authorisation(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.signer.token(self._origin)}"}

    def _get(self, path: str, params: Json | None = None) -> Json:
        return self._connection.json(self.request("GET", path, params=params))

    def _pages(self, path: str, member: str, cursor: str, params: Json) -> Iterator[Json]:
        while True:
            page = self._get(path, params)
            yield from page[member]
            if page["next"] is None:
                return
            params = params | {cursor: page["next"]}

    def sessions(self, /, *, limit: int | None = None, **filters: str | bool) -> list[Json]:
        """Newest first. The filters are the API's: `party`, `id`, `state`, `since`, `until`."""
        params = {**filters, "limit": min(limit or PAGE, PAGE)}
        return list(islice(self._pages("/v1/sessions", "sessions", "cursor", params), limit))

    def session(self, key: str) -> Json:
        return self._get(path_of("sessions", key))

    def entries(self, key: str) -> list[Json]:
        """Oldest first, each with its statement."""
        return list(self._pages(path_of("sessions", key, "entries"), "entries", "from", {}))


def path_of(*steps: str) -> str:
    return "/v1/" + "/".join(quote(step, safe=":") for step in steps)
