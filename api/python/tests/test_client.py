"""Deposits, reads, and the files and settings that a client is made from."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest
from deal import Deal

from counterfoil import AsyncClient, Client, Deposit, Error, Problem, Signer, Unreachable


def test_a_deal_is_deposited_read_back_and_verified_by_the_command_line(ledger, buyer, seller):
    with Client(outbox="outbox") as client:
        tickets = client.deposit_all(Deal(buyer, seller).deposits())
        receipt = client.receipt(tickets[-1])
        key = receipt.session
        assert (receipt.accepted, receipt.state) == (True, "COMPLETED")
        assert client.session(key)["id"] == "deal-1"
        assert [entry["type"] for entry in client.entries(key)][-1] == "acceptance"
        record = client.record(key)
        assert record.record["agreed_terms"]["total_value"] == 10_500_000
        assert record.unheard == (seller.did,)
        client.save_bundle(key, "evidence.zip")
        assert Path("evidence.zip").read_bytes() == client.bundle(key)
        with pytest.raises(FileExistsError):
            client.save_bundle(key, "evidence.zip")
        with pytest.raises(Problem, match="SESSION_NOT_FOUND"):
            client.save_bundle("0" * 64, "none.zip")
        assert not [*Path().glob("none.zip"), *Path().glob("*.part")]
        kept = [receipt.json for receipt in client.receipts(key)]
    assert len(kept) == 5
    Path("receipts.jsonl").write_text("\n".join(kept))
    ledger.run("verify", "evidence.zip", "--receipts", "receipts.jsonl")
    assert {path.stat().st_mode & 0o077 for path in Path().glob("outbox*")} == {0}


def test_the_async_client_does_the_same_and_keeps_the_order_of_its_calls(ledger, buyer, seller):
    async def play():
        async with AsyncClient(outbox="outbox") as client:
            tickets = await asyncio.gather(*map(client.deposit, Deal(buyer, seller).deposits()))
            receipt = await client.receipt(tickets[-1])
            assert (await client.session(receipt.session))["state"] == "COMPLETED"
            assert [it.accepted for it in await client.receipts()] == [True] * 5

    asyncio.run(play())
    public = {name for name in dir(Client) if not name.startswith("_")}
    assert public <= set(vars(AsyncClient))


def test_a_refusal_is_a_receipt_and_is_unsettled_until_it_goes_in_or_is_dismissed(
    ledger, buyer, seller
):
    deal = Deal(buyer, seller)
    answer = Deposit("a2cn", {"type": "complaint_answer", "plea": "concede"}, deal.session)
    odd = Deposit("a2cn", {"message_type": "greeting"}, deal.session)
    with Client(outbox="buyers") as client, Client(signer=seller, outbox="sellers") as sellers:
        *_, early, never = client.deposit_all([*deal.deposits()[:4], answer, odd])
        client.flush()
        refusal = client.receipt(early)
        assert (refusal.accepted, refusal.waiting) == (False, False)
        assert client.record(refusal.session) is None
        first, second = client.unsettled()
        assert (first.ticket, first.set_aside, first.receipt) == (early, True, refusal)
        assert second.cause.startswith("WRONG_MESSAGE_TYPE")

        complaint = {"type": "complaint", "ground": "other", "text": "No answer."}
        sellers.receipt(sellers.deposit(Deposit("a2cn", complaint, deal.session)))
        client.retry(early)
        assert client.receipt(early).accepted
        assert refusal in client.receipts()
        client.dismiss(never)
        assert client.unsettled() == []


def test_lists_are_read_to_their_end_or_their_limit(ledger, buyer, seller, monkeypatch):
    monkeypatch.setattr("counterfoil.reader.PAGE", 2)
    with Client(outbox="outbox") as client:
        client.deposit_all(Deal(buyer, seller, f"d-{n}").deposits()[0] for n in range(5))
        client.flush()
        assert [it["id"] for it in client.sessions()] == ["d-4", "d-3", "d-2", "d-1", "d-0"]
        assert len(client.sessions(limit=3)) == 3
        assert len(client.sessions(id="d-1", party=seller.did)) == 1


def test_reputation_and_screening_need_no_outbox(ledger, buyer, seller):
    ledger.enrol(seller)
    deal = Deal(buyer, seller)
    deposits = deal.deposits()
    with Client(outbox="buyers") as buyers, Client(signer=seller, outbox="sellers") as sellers:
        key = buyers.receipt(buyers.deposit_all(deposits)[-1]).session
        sellers.deposit_all(deposits)
        delivery = deal.delivery(buyers.record(key).record)
        for client, message in zip((sellers, buyers), delivery, strict=True):
            own = Deposit("a2cn", message, deal.session, voice="own")
            assert client.receipt(client.deposit(own)).accepted
    with Client() as client:
        assert client.reputation(seller.did)["earned"] > 0
        port = "did:web:seller.example%3A8443"
        assert client.reputation(port)["did"] == port
        screening = client.screen(candidates=[port, seller.did])
        assert screening["shortlist"][0]["did"] == seller.did
        for answer in (screening, client.reputation(seller.did, role="provider")):
            Path("answer.json").write_text(json.dumps(answer))
            ledger.run("verify", "answer.json")
        with pytest.raises(Problem, match="candidate_list"):
            client.screen(candidate_list=[])
        with pytest.raises(ValueError, match="outbox"):
            client.deposit(deposits[0])


def test_a_read_fails_with_the_ledgers_code_or_as_unreachable(ledger, buyer):
    with Client() as client:
        with pytest.raises(Problem) as failure:
            client.session("0" * 64)
        assert (failure.value.status, failure.value.code) == (404, "SESSION_NOT_FOUND")
        ledger.kill()
        with pytest.raises(Unreachable, match=ledger.url):
            client.sessions()


def certify(name):
    def openssl(arguments):
        command = f"openssl req -x509 -newkey ed25519 -nodes -days 2 {arguments}"
        subprocess.run(command.split(), check=True, capture_output=True)

    openssl(f"-subj /CN=ca -keyout ca.key -out {name}.pem -addext keyUsage=keyCertSign")
    openssl(
        f"-subj /CN=host -keyout host.key -out host.pem -CA {name}.pem -CAkey ca.key "
        "-addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1"
    )


def test_a_ledger_under_a_private_ca_is_reached_only_with_that_ca(ledger, buyer, seller):
    certify("other")
    certify("ours")
    ledger.kill()
    ledger.start("tls = { certificate = 'host.pem', key = 'host.key' }")
    for ca in (None, "other.pem"):
        with Client(ledger.url, ca=ca) as client, pytest.raises(Error, match="CERTIFICATE_VERIFY"):
            client.sessions()
    with Client(ledger.url, ca="ours.pem", outbox="outbox") as client:
        assert client.receipt(client.deposit(Deal(buyer, seller).deposits()[0])).accepted


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_keys_are_read_as_windows_saves_them(ledger, buyer, encoding):
    for name in ("buyer.jwk", "trusted.vkey"):
        text = Path(name).read_text().replace("\n", "\r\n")
        Path(name).write_bytes(text.encode(encoding))
    with Client() as client:
        assert client.sessions() == []


def test_what_cannot_be_used_is_named_and_no_private_key_is_shown(ledger, buyer, seller):
    jwk = json.loads(Path("buyer.jwk").read_text())
    Path("public.jwk").write_text(json.dumps({k: v for k, v in jwk.items() if k != "d"}))
    Path("odd.jwk").write_text(json.dumps({k: v for k, v in jwk.items() if k != "kty"}))
    Path("empty.pem").write_text("")
    Client(signer=seller, outbox="sellers").close()
    for settings, said in [
        ({"signer": "public.jwk"}, "must be a private key"),
        ({"signer": "odd.jwk"}, "odd.jwk cannot be the signer's key: its kty"),
        ({"signer": json.dumps(jwk)}, "not the key itself"),
        ({"key": "buyer.jwk"}, "buyer.jwk is not a ledger's key"),
        ({"url": "ledger.example"}, "http:// or https://"),
        ({"ca": "empty.pem"}, "empty.pem holds no certificate"),
        ({"outbox": "sellers"}, f"belongs to {seller.did}"),
        ({"outbox": "buyer.jwk"}, "not a database"),
    ]:
        with pytest.raises(ValueError, match=said) as failure:
            Client(**settings)
        assert jwk["d"] not in str(failure.value)
    assert Signer.load("buyer.jwk").did == buyer.did


def test_an_order_needs_no_session(ledger, seller):
    with Client(signer="data/operator.jwk", outbox="outbox") as operator:
        ticket = operator.deposit(Deposit("ledger", {"type": "enrol", "did": seller.did}))
        receipt = operator.receipt(ticket)
    assert (receipt.accepted, receipt.session) == (True, None)
