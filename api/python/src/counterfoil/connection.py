"""HTTP to one ledger, with its answers turned into values or errors."""

from __future__ import annotations

import base64
import ipaddress
import json
import ssl
import time
from collections.abc import Callable, Sequence
from typing import IO, Any

import httpx

from .errors import Problem, Unreachable
from .files import FileName, read_text
from .statement import VOICES, Json

# Room for a full batch on a slow link.
TIMEOUT = httpx.Timeout(60, connect=10)
# A bundle begins only once its session has been replayed, and its witnesses have answered.
DOWNLOAD_TIMEOUT = httpx.Timeout(300, connect=10)
# How long a read goes on trying while the ledger asks it to wait.
PATIENCE_SECONDS = 30


class Connection:
    def __init__(self, url: str, ca: FileName | None) -> None:
        base = httpx.URL(url.strip())
        if base.scheme not in ("http", "https") or not base.host or base.query or base.fragment:
            raise ValueError("the ledger's URL must be http:// or https://, a host, and no query")
        self.newest_checkpoint: Callable[[], str | None] = lambda: None
        """Each request shows it to the ledger, which stops writing if it was rolled back."""
        self._name = str(base.copy_with(userinfo=b""))
        # It follows no redirect, which would hand terms to a host that the caller did not name.
        self._http = httpx.Client(
            base_url=base,
            timeout=TIMEOUT,
            verify=_trusting(ca) if ca else True,
            # A proxy's loopback is not ours.
            trust_env=not _is_loopback(base.host),
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        *,
        patience: float = PATIENCE_SECONDS,
        stream: bool = False,
        **request: Any,
    ) -> httpx.Response:
        """Only a success is returned."""
        deadline = time.monotonic() + patience
        if checkpoint := self.newest_checkpoint():
            shown = {"counterfoil-checkpoint": base64.b64encode(checkpoint.encode()).decode()}
            request["headers"] = request.get("headers", {}) | shown
        while True:
            try:
                built = self._http.build_request(method, path, **request)
                answer = self._http.send(built, stream=stream)
                if not answer.is_success:
                    answer.read()
            except httpx.HTTPError as error:
                raise Unreachable(f"no answer from {self._name}: {error!r}") from None
            if answer.is_success:
                return answer
            wait = _retry_after(answer)
            if not wait or time.monotonic() + wait > deadline:
                raise self._failure(answer)
            time.sleep(wait)

    def download(self, method: str, path: str, out: IO[bytes], **request: Any) -> httpx.Headers:
        """Writes the body of a success to `out` as it comes."""
        answer = self.send(method, path, stream=True, timeout=DOWNLOAD_TIMEOUT, **request)
        try:
            out.writelines(answer.iter_bytes())
        except httpx.HTTPError as error:
            raise Unreachable(f"the answer from {self._name} broke off: {error!r}") from None
        finally:
            answer.close()
        return answer.headers

    def json(self, answer: httpx.Response) -> Json:
        return self._object(answer, answer.content)

    def announcements(self) -> list[str]:
        """Of the log's new keys, oldest first. They are not checked."""
        answer = self.send("GET", "/v1/log/keys", patience=0)
        notes = self.json(answer).get("rotations")
        if not (isinstance(notes, list) and all(isinstance(note, str) for note in notes)):
            raise self._unexpected(answer)
        return notes

    def rules(self) -> tuple[int, bool]:
        """The version of the rules in force, and whether they know a statement's voice."""
        about = self.json(self.send("GET", "/v1/log", patience=0))
        rules, voices = about.get("rules"), about.get("voices")
        knows_all = isinstance(voices, list) and all(it in voices for it in VOICES)
        return rules if isinstance(rules, int) else 1, knows_all

    def batch(self, statements: Sequence[str], token: str) -> list[Json | Problem]:
        """An unchecked receipt or a problem for each statement."""
        body = "\n".join(statements)
        headers = {"content-type": "text/plain", "authorization": f"Bearer {token}"}
        answer = self.send("POST", "/v1/batches", patience=0, content=body, headers=headers)
        lines = [self._object(answer, line) for line in answer.content.splitlines()]
        if len(lines) != len(statements):
            raise self._unexpected(answer)
        return [_problem(line) or line for line in lines]

    def _object(self, answer: httpx.Response, text: bytes) -> Json:
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            value = None
        if not isinstance(value, dict):
            raise self._unexpected(answer)
        return value

    def _failure(self, answer: httpx.Response) -> Problem | Unreachable:
        if answer.status_code == 413:
            # A proxy's limit may be lower than the ledger's, and its answer has no code.
            return Problem(413, "BATCH_TOO_LARGE", f"{self._name} takes no request of this size")
        return _problem(self.json(answer)) or self._unexpected(answer)

    def _unexpected(self, answer: httpx.Response) -> Unreachable:
        return Unreachable(f"{self._name} answered {answer.status_code}, but not as a ledger does")


def _retry_after(answer: httpx.Response) -> int | None:
    seconds = answer.headers.get("retry-after", "")
    asks = answer.status_code in (429, 503) and seconds.isdecimal()
    return max(int(seconds), 1) if asks else None


def _problem(body: Json) -> Problem | None:
    status, code = body.get("status"), body.get("code")
    is_one = isinstance(status, int) and isinstance(code, str)
    return Problem(body["status"], body["code"], str(body.get("detail"))) if is_one else None


def _trusting(ca: FileName) -> ssl.SSLContext:
    # A bundle's comments may be in any script, and only ASCII is taken.
    pem = read_text(ca).encode("ascii", "ignore").decode()
    try:
        # Given nothing, it would trust the system's roots.
        return ssl.create_default_context(cadata=pem or "-")
    except ssl.SSLError:
        raise ValueError(f"{ca} holds no certificate in PEM") from None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
