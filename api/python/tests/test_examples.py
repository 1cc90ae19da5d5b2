"""The examples, run as a new user runs them."""

import asyncio
import json
import re
import subprocess
from pathlib import Path

import httpx_agent
import pytest
from conftest import REPOSITORY
from deal import Deal
from relay import Server

from counterfoil import Client


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("outage", [False, True])
def test_the_httpx_example_deposits_an_unchanged_agents_deal(
    ledger, buyer, seller, outage, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    deal = Deal(buyer, seller)
    replies = iter([deal.ack, deal.counteroffer, {"state": "COMPLETED"}])
    server = Server(lambda *_: (200, json.dumps(next(replies)).encode()))

    async def agent(http):
        ack = (await http.post(f"{server.url}/sessions", json=deal.init)).json()
        for act in (deal.offer, deal.acceptance):
            await http.post(f"{server.url}/sessions/{ack['session_id']}/messages", json=act)

    if outage:
        ledger.kill()
    asyncio.run(httpx_agent.run(agent, server.url, seller.did))
    server.close()
    if outage:
        ledger.start()
    with Client(outbox="outbox.db") as client:
        client.flush()
    assert json.loads(ledger.run("show", "deal-1", "--json"))["session"]["state"] == "COMPLETED"


@pytest.fixture
def jose(ledger):
    """Saves the manual's programs where they find jose."""
    manual = (REPOSITORY / "docs/clients.md").read_text()
    for program, name in re.findall(r"```js\n(// node (\S+).*?)```", manual, re.DOTALL):
        Path(name).write_text(program)
    Path("node_modules").mkdir()
    Path("node_modules/jose").symlink_to(REPOSITORY / "api/typescript/node_modules/jose")


def test_the_jose_example_deposits_a_deal_under_either_algorithm(
    ledger, buyer, seller, jose, monkeypatch
):
    deal = Deal(buyer, seller)
    for message, author in zip(deal.messages, ["buyer", "seller"] * 2 + ["buyer"], strict=True):
        monkeypatch.setenv("COUNTERFOIL_SIGNER", f"{author}.jwk")
        Path("message.json").write_text(json.dumps(message))
        receipt = run("node", "deposit.mjs", "message.json", "deal-1", buyer.did, seller.did)
        Path("receipt.json").write_text(receipt)
        ledger.run("verify", "receipt.json")
    assert json.loads(receipt)["state"] == "COMPLETED"


def test_a_counterparty_accepts_with_only_jose(ledger, buyer, seller, jose):
    def accept(jws, proposer):
        public = json.loads(Path(f"{proposer}.jwk").read_text())
        Path("public.jwk").write_text(json.dumps({k: v for k, v in public.items() if k != "d"}))
        return run("node", "accept.mjs", jws, "public.jwk", "seller.jwk").strip()

    third = ledger.keygen("third")
    with Client(outbox="outbox.db") as client:
        order = client.propose(seller.did, document={"quantity": 40})
        acceptance = client.receive(accept(order.jws, "buyer"))
        assert client.receipt(acceptance.ticket).state == "AGREED"
        with pytest.raises(AssertionError, match="signature verification failed"):
            accept(order.jws, "third")
        with pytest.raises(AssertionError, match="not a proposal"):
            accept(client.propose(third.did, document={}).jws, "buyer")
