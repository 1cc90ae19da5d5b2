"""A real SMTP server on loopback, which prints its port and adds each mail to mails.jsonl.

    smtp_server.py plain
    smtp_server.py starttls|tls CERTIFICATE KEY USER PASSWORD

While the file `closed` exists, it takes no mail. It knows no mailbox called nobody.
"""

import asyncio
import email.policy
import json
import ssl
import sys
from pathlib import Path

from aiosmtpd.smtp import SMTP, AuthResult, Envelope, LoginPassword, Session

MODE, *SECRETS = sys.argv[1:]


def keep(mail: dict[str, object]) -> None:
    with Path("mails.jsonl").open("a") as kept:
        kept.write(json.dumps(mail) + "\n")


class Keeper:
    async def handle_RCPT(self, _server: SMTP, _session: Session, envelope: Envelope, address: str, _options: list[str]) -> str:
        if Path("closed").exists():
            return "451 4.3.0 Try again later"
        if address.startswith("nobody@"):
            return f"550 5.1.1 <{address}> is unknown"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server: SMTP, _session: Session, envelope: Envelope) -> str:
        raw = envelope.original_content or b""
        mail = email.message_from_bytes(raw, policy=email.policy.SMTP)
        headers = {name.lower(): str(value) for name, value in mail.items()}
        text = mail.get_content().replace("\r\n", "\n")
        keep({"to": " ".join(envelope.rcpt_tos), "headers": headers, "text": text})
        return "250 OK"


def check_login(_server: SMTP, _session: Session, _envelope: Envelope, _mechanism: str, given: LoginPassword) -> AuthResult:
    return AuthResult(success=[given.login.decode(), given.password.decode()] == SECRETS[2:], handled=False)


async def main() -> None:
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    if SECRETS:
        tls.load_cert_chain(*SECRETS[:2])

    def connection() -> SMTP:
        upgrades = MODE == "starttls"
        return SMTP(Keeper(), hostname="localhost", tls_context=tls if upgrades else None, require_starttls=upgrades,
                    authenticator=check_login, auth_required=bool(SECRETS), auth_require_tls=upgrades)

    server = await asyncio.get_running_loop().create_server(connection, "127.0.0.1", 0, ssl=tls if MODE == "tls" else None)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
