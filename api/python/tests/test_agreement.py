"""Agreements between an enrolled buyer and a seller that is only a guest."""

import asyncio
import json
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import jwt
import pytest
from jwt.utils import base64url_decode, base64url_encode
from ledger import eventually, view, voices
from relay import Server
from test_successor import lose_all_since_the_backup

from counterfoil import AsyncClient, Client, Deposit, Session, Signer, Unverified, Waiting, a2a

ORDER = {"item": "Bolts, M8", "quantity": 500}
P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


def order(buyers, seller, **terms):
    return buyers.propose(seller.did, **{"document": ORDER, "id": "deal-1"} | terms)


def public_jwk(signer):
    return jwt.get_algorithm_by_name(signer._algorithm).to_jwk(signer.public_key, as_dict=True)


def test_an_order_is_proposed_accepted_delivered_and_confirmed(ledger, buyers, guests, seller):
    due = datetime(2099, 1, 1, 9, tzinfo=timezone(timedelta(hours=1)))
    proposal = order(buyers, seller, amount="1250.50 CHF", due=due, capability="bolts")
    assert buyers.receipt(proposal.ticket).state == "PROPOSED"
    assert proposal.payload["due"] == "2099-01-01T08:00:00Z"
    assert proposal.payload["ledger"] == "ledger.example/test"

    acceptance = guests.accept(proposal.jws)
    delivery = guests.deliver(acceptance, sha256="ab" * 32)
    guests.flush()
    assert buyers.receive(acceptance.jws).signer == seller.did
    receipt = buyers.receipt(buyers.confirm(delivery.jws).ticket)

    assert (receipt.state, receipt.findings) == ("COMPLETED", ())
    assert [voice for _, voice in voices(buyers)] == ["own", "filed", "filed", "own"]
    assert [voice for _, voice in voices(guests)] == ["filed", "own", "own"]
    assert buyers.record(receipt.session).record["acceptance"] == acceptance.jws
    assert buyers.reputation(seller.did, capability="bolts")["earned"] > 0
    buyers.save_bundle(receipt.session, "evidence.zip")
    ledger.run("verify", "evidence.zip")


def test_a_counter_proposal_stays_in_its_session(buyers, guests, buyer, seller):
    first = order(buyers, seller, amount=(Decimal("1E+2"), "EUR"))
    assert first.payload["amount"] == {"value": "100", "currency": "EUR"}
    counter = guests.propose(document=ORDER, amount=(120, "EUR"), replaces=first.jws, ledger=None)
    assert (counter.session, counter.payload["replaces"]) == (first.session, first.hash)
    assert "ledger" not in counter.payload
    assert buyers.receipt(buyers.accept(counter.jws).ticket).state == "AGREED"
    with pytest.raises(ValueError, match="replaces"):
        buyers.propose(buyer.did, document=ORDER, replaces=counter)


def test_a_proposal_is_declined_or_withdrawn_and_the_ledger_judges_who_may(buyers, guests, seller):
    one, other = (buyers.propose(seller.did, document_sha256="0f" * 32) for _ in range(2))
    assert one.session.id != other.session.id
    assert buyers.receipt(buyers.accept(one).ticket).findings[0].code == "NOT_AUTHOR"
    assert guests.receipt(guests.decline(one.jws).ticket).state == "REJECTED"
    assert buyers.receipt(buyers.withdraw(other).ticket).state == "WITHDRAWN"


@pytest.mark.parametrize(
    ("terms", "error", "cause"),
    [
        ({"amount": 12.5}, TypeError, "float"),
        ({"amount": (12.5, "EUR")}, TypeError, "float"),
        ({"amount": {"value": 12.5, "currency": "EUR"}}, TypeError, "float"),
        ({"amount": "12.50"}, ValueError, "currency"),
        ({"due": datetime.fromisoformat("2099-01-01T09:00")}, ValueError, "time zone"),
        ({"document_sha256": "0f" * 32}, ValueError, "either"),
    ],
)
def test_terms_that_could_be_misread_are_not_signed(buyers, seller, terms, error, cause):
    with pytest.raises(error, match=cause):
        order(buyers, seller, **terms)
    assert not buyers._post.outbox.newest()


def test_nothing_is_accepted_or_filed_unless_its_signature_holds(buyers, guests, seller):
    proposal, other = order(buyers, seller), order(buyers, seller, title="Another")
    forged = ".".join([*proposal.jws.split(".")[:2], other.jws.split(".")[2]])
    elsewhere = buyers.propose(Signer.generate().did, document=ORDER)
    for given, cause in [
        (forged, "signature"),
        (replace(proposal, jws=forged), "signature"),
        (elsewhere.jws, "between others"),
        ("junk", "compact JWS"),
    ]:
        with pytest.raises(Unverified, match=cause):
            guests.accept(given)
    with pytest.raises(Unverified, match="signature"):
        guests.receive_all([proposal.jws, forged])
    with pytest.raises(Unverified, match="another party"):
        guests.receive(proposal.jws, sender="did:web:known.example")
    assert not guests._post.outbox.newest()
    with pytest.raises(ValueError, match="needs a proposal"):
        guests.accept(buyers.confirm(proposal).jws)


def test_an_act_is_kept_once_under_either_form_of_its_signature(buyers, guests, seller):
    proposal = order(buyers, seller)
    acceptance = guests.accept(proposal.jws)
    signed, _, signature = acceptance.jws.rpartition(".")
    raw = base64url_decode(signature)
    flipped = raw[:32] + (P256_ORDER - int.from_bytes(raw[32:], "big")).to_bytes(32, "big")
    twin = f"{signed}.{base64url_encode(flipped).decode()}"
    assert buyers.receive(acceptance.jws).ticket == buyers.receive(twin).ticket
    assert buyers.receive(proposal.jws).ticket == proposal.ticket
    buyers.flush()
    assert voices(buyers) == [("act", "own"), ("act", "filed")]


def test_a_did_web_is_checked_under_the_ledgers_key_or_the_callers(ledger, buyers, guests, buyer):
    did = "did:web:maker.example"
    maker = Signer(Signer.generate()._key, did)
    method = {"id": maker.kid, "type": "JsonWebKey2020", "publicKeyJwk": public_jwk(maker)}
    document = {"id": did, "verificationMethod": [method | {"controller": did}]}
    Path("did.json").write_text(
        json.dumps(document | {"assertionMethod": [maker.kid], "authentication": [maker.kid]})
    )
    with Client(signer=maker, outbox="makers") as makers:
        to_buyer = makers.propose(buyer.did, document=ORDER)
        to_guest = makers.propose(guests.signer.did, document=ORDER)
        with pytest.raises(Unverified, match="no key"):
            buyers.accept(to_buyer.jws)
        ledger.run("enrol", did, "--document", "did.json", "--data", "data")
        assert buyers.receipt(buyers.accept(to_buyer.jws).ticket).state == "AGREED"

        with pytest.raises(Unverified, match="keys="):
            guests.accept(to_guest.jws)
        with pytest.raises(Unverified, match="signature"):
            guests.receive(to_guest.jws, keys={did: public_jwk(buyer)})
        checked = guests.receive(to_guest.jws, keys={did: {"keys": [public_jwk(maker)]}})
        assert guests.receipt(guests.accept(checked).ticket).state == "AGREED"


def test_a_guests_acts_go_in_once_the_buyer_has_opened_the_session(ledger, guests, buyer, seller):
    ledger.kill()
    with Client(outbox="buyers") as buyers:
        proposal = order(buyers, seller)
    ledger.start()
    delivery = guests.deliver(guests.accept(proposal.jws))
    eventually(lambda: all(it.cause for it in guests.unsettled()))
    with pytest.raises(Waiting, match="NOT_ENROLLED"):
        guests.receipt(delivery.ticket, timeout=0)
    eventually(lambda: guests._post.outbox.query("SELECT 1 FROM deposits WHERE tries > 3"))
    assert not any(it.set_aside for it in guests.unsettled())
    with Client(outbox="buyers") as buyers:
        buyers.flush()
    guests.flush(90)
    assert (view(guests)["state"], guests.unsettled()) == ("DELIVERED", [])
    assert [voice for _, voice in voices(guests)] == ["filed", "own", "own"]


def test_an_act_waits_for_the_acceptance_that_it_follows(buyers, guests, seller):
    proposal = order(buyers, seller)
    confirmation = buyers.confirm(proposal)
    assert buyers.receipt(confirmation.ticket).waiting
    guests.accept(proposal.jws)
    guests.flush()
    buyers.flush()
    assert (buyers.receipt(confirmation.ticket).state, buyers.unsettled()) == ("COMPLETED", [])


def test_a_deal_goes_on_in_a_successor_log_and_still_counts(ledger, buyers, guests, seller):
    ledger.run("backup", "--data", "data", "--to", "backup")
    proposal = order(buyers, seller)
    buyers.flush()
    acceptance = guests.accept(proposal.jws)
    guests.flush()
    lose_all_since_the_backup(ledger)
    buyers.flush(90)
    guests.flush(90)
    assert buyers.receipt(buyers.confirm(acceptance.jws).ticket).state == "COMPLETED"
    assert buyers.unsettled() == guests.unsettled() == []
    assert buyers.reputation(seller.did)["earned"] > 0
    assert order(buyers, seller, id="deal-2").payload["ledger"] == "ledger.example/2"


def test_a_complaint_is_contested_and_then_conceded_by_its_hash(buyers, guests, seller):
    proposal = order(buyers, seller)
    buyers.flush()
    acceptance = guests.accept(proposal.jws)
    guests.flush()
    with pytest.raises(ValueError, match="no complaint"):
        guests.answer(acceptance, "concede")
    assert buyers.receipt(buyers.complain(proposal, "non_delivery", "Nothing came.")).accepted
    for plea, status in [("contest", "contested"), ("concede", "conceded")]:
        receipt = guests.receipt(guests.answer(acceptance.session, plea, "We looked."))
        [complaint] = view(guests)["dispute"]["complaints"]
        assert complaint["status"] == status
    said = json.loads(base64url_decode(receipt.statement.split(".")[1]))["message"]
    assert said["complaint_hash"] == complaint["hash"]


def test_a_concession_that_names_its_complaint_waits_for_it_in_any_protocol(buyers, guests, deal):
    buyers.deposit_all(deal.deposits())
    buyers.flush()
    with pytest.raises(ValueError, match="protocol="):
        buyers.complain(deal.session, "quality", "Late.")
    complaint = {"type": "complaint", "ground": "quality", "text": "Late."}
    early = guests.answer(deal.session, "concede", complaint=complaint, protocol="a2cn")
    assert guests.receipt(early).waiting
    buyers.receipt(buyers.complain(deal.session, "quality", "Late.", protocol="a2cn"))
    assert view(buyers)["dispute"]["complaints"][0]["status"] == "conceded"


def test_an_async_client_closes_an_order_over_a2a(buyer, guests, seller):
    card = {"capabilities": {"extensions": [{"uri": "urn:other"}, a2a.extension(seller.did)]}}

    async def buy():
        async with AsyncClient(outbox="buyers") as buyers:
            proposal = await buyers.propose(a2a.did_of(card), document=ORDER)
            message = {"messageId": "m-1", "metadata": a2a.metadata(proposal)}
            [received] = a2a.receive(guests, {"params": {"message": message}})
            reply = {"metadata": a2a.metadata(guests.accept(received), guests.deliver(received))}
            task = {"history": [message, reply], "status": {"message": reply}}
            acceptance, delivery = await a2a.receive(buyers, {"result": {"task": task}})
            assert acceptance.session == Session(proposal.session.id, buyer.did, seller.did)
            return await buyers.receipt((await buyers.confirm(delivery)).ticket)

    assert asyncio.run(buy()).state == "COMPLETED"
    with pytest.raises(ValueError, match="does not declare"):
        a2a.did_of({"capabilities": {}})


def test_a_withheld_entry_is_listed_and_can_be_objected_to(relay, buyer, seller):
    def withholding(method, path, body):
        status, content = relay.answer(method, path, body)
        if "/entries" in path:
            page = json.loads(content)
            page["entries"][0] |= {"withheld": True, "statement": "", "message": {"type": "act"}}
            content = json.dumps(page).encode()
        return status, content

    with Client(outbox="first") as first:
        proposal = order(first, seller)
        receipt = first.receipt(proposal.ticket)
    server = Server(withholding)
    with Client(server.url, outbox="second") as second:
        assert second.entries(receipt.session)[0]["withheld"]
        objection = {"type": "objection", "text": "Not so.", "entry": receipt.index}
        ticket = second.deposit(Deposit("agreement", objection, proposal.session))
        assert second.receipt(ticket).accepted
    server.close()


def test_the_terms_show_who_would_pay_and_any_other_ledger(buyers, guests, buyer, seller):
    usual = guests.receive(order(buyers, seller).jws)
    assert usual.terms == {"document": ORDER, "buyer": buyer.did}
    turned = order(buyers, seller, id="deal-2", buyer=seller.did, ledger="other.example")
    expected = {"document": ORDER, "buyer": seller.did, "ledger": "other.example"}
    assert guests.receive(turned.jws).terms == expected
