"""A ledger that is restored from an old backup goes on as a successor, and its clients follow."""

import shutil
from hashlib import sha256

import pytest
from deal import Deal, moment
from jwt.utils import base64url_encode
from ledger import eventually, view

from counterfoil import Client, Deposit, Session, Waiting, message_hash
from counterfoil.statement import deposit_in


@pytest.mark.parametrize("stays_open", [True, False])
def test_what_an_ended_log_lost_goes_into_its_successor_in_order(ledger, buyer, seller, stays_open):
    init, ack, offer, counteroffer, acceptance = Deal(buyer, seller).deposits()
    client = Client(outbox="outbox")
    kept = [client.receipt(ticket) for ticket in client.deposit_all([init, ack])]
    ledger.run("backup", "--data", "data", "--to", "backup")
    client.deposit_all([offer, counteroffer])
    client.flush()
    if not stays_open:
        client.close()

    lose_all_since_the_backup(ledger)

    if not stays_open:
        client = Client(outbox="outbox")
        client.flush()
        assert len(client.entries(kept[0].session)) == 4
    with client:
        assert client.receipt(client.deposit(acceptance)).state == "COMPLETED"
        accepted = [receipt for receipt in client.receipts() if receipt.accepted]
    assert accepted[:2] == kept
    assert ["ledger.example/2" in it.json for it in accepted] == [False] * 2 + [True] * 3


def test_an_outbox_stops_a_ledger_that_was_rolled_back_and_then_follows_its_successor(ledger, deal):
    *first, last = deal.deposits()
    ledger.run("backup", "--data", "data", "--to", "backup")
    with Client(outbox="outbox") as client:
        client.deposit_all(first)
        client.flush()
    ledger.kill()
    for folder in ("data", "data.outside"):
        shutil.rmtree(folder)
    ledger.run("restore", "--from", "backup", "--data", "data")
    ledger.run("adopt", "--data", "data", "--outside-is-lost")
    ledger.start()

    with Client(outbox="outbox") as client:
        ticket = client.deposit(last)
        eventually(lambda: client._post.courier.setback)
        with pytest.raises(Waiting, match="rolled back"):
            client.receipt(ticket, timeout=0)
        ledger.kill()
        ledger.run("succeed", "--data", "data", "--origin", "ledger.example/2")
        ledger.start()
        client.flush(90)
        assert view(client)["state"] == "COMPLETED"


def lose_all_since_the_backup(ledger):
    ledger.kill()
    shutil.rmtree("data")
    ledger.run("restore", "--from", "backup", "--data", "data")
    ledger.run("succeed", "--data", "data", "--origin", "ledger.example/2")
    ledger.start()


@pytest.fixture
def say(ledger, deal):
    """Deposits a message in a deal that the backup has, and gives its receipt."""
    with Client(outbox="opening") as client:
        client.deposit_all(deal.deposits())
    ledger.run("backup", "--data", "data", "--to", "backup")
    return lambda client, **it: client.receipt(client.deposit(Deposit("a2cn", it, deal.session)))


def said(receipt):
    return deposit_in(receipt.statement).message


def grant(did):
    return {"type": "grant", "grantee": did, "scope": "full", "expires": moment(86_400)}


def grantees(client):
    answer = client.request("GET", f"/v1/sessions/{view(client)['key']}/grants")
    return [it["grantee"] for it in answer.json()]


@pytest.mark.parametrize("when", ["before", "after", "by another outbox", "with no hashes"])
def test_a_revoked_grant_stays_revoked(ledger, relay, say, when):
    relay.is_released = when == "with no hashes"
    kept, ended = grant("did:web:counsel.example"), grant("did:web:former.example")
    with Client(relay.url, outbox="outbox") as client, Client(outbox="other") as other:
        index = say(other if when == "by another outbox" else client, **ended).index
        assert say(client, **kept).accepted
        if when != "after":
            revocation = say(client, type="grant_revocation", grant=index)
            named = {"grant": index} if relay.is_released else {"grant_hash": message_hash(ended)}
            assert said(revocation) == {"type": "grant_revocation"} | named
        lose_all_since_the_backup(ledger)
        if when == "after":
            client.flush()
            assert say(client, type="grant_revocation", grant=index).accepted
        for each in (client, other, client):
            each.flush()
        assert (grantees(client), client.unsettled()) == ([kept["grantee"]], [])


@pytest.mark.parametrize("plea", ["contest", "concede"])
def test_an_answer_and_an_objection_still_name_their_complaint(ledger, say, seller, plea):
    complaint = {"type": "complaint", "ground": "quality", "text": "Bad."}
    with Client(outbox="buyers") as buyers, Client(signer=seller, outbox="sellers") as sellers:
        index = say(buyers, **complaint).index
        objection = say(sellers, type="objection", text="Untrue.", entry=index)
        answer = say(sellers, type="complaint_answer", plea=plea)
    assert (
        said(objection)["message_hash"] == said(answer)["complaint_hash"] == message_hash(complaint)
    )
    assert "entry" not in said(objection)
    lose_all_since_the_backup(ledger)
    with Client(signer=seller, outbox="sellers") as sellers:
        sellers.flush()
        assert [it.receipt.waiting for it in sellers.unsettled()] == [True]
        with Client(outbox="buyers") as buyers:
            buyers.flush()
        sellers.flush()
        assert sellers.unsettled() == []
        assert view(sellers)["dispute"]["complaints"][0]["status"].startswith(plea)


def test_a_message_that_was_waiting_goes_in_again(ledger, deal, seller):
    ledger.enrol(seller)
    ledger.run("backup", "--data", "data", "--to", "backup")
    with Client(signer=seller, outbox="sellers") as sellers:
        sellers.deposit_all(deal.deposits()[1::2])
        sellers.flush()
        assert [it.waiting for it in sellers.receipts()] == [True, True]
    lose_all_since_the_backup(ledger)
    with Client(signer=seller, outbox="sellers") as sellers, Client(outbox="buyers") as buyers:
        sellers.flush()
        assert [it.origin for it in sellers.receipts()] == ["ledger.example/2"] * 2
        assert buyers.receipt(buyers.deposit_all(deal.deposits()[::2])[-1]).state == "COMPLETED"


def test_an_index_that_the_successor_has_given_away_is_never_signed(ledger, say, deal):
    with Client(outbox="other") as other:
        lost = say(other, **grant("did:web:former.example")).index
        key = view(other)["key"]
    in_session = [
        {"type": "objection", "text": "Kept.", "entry": lost - 1},
        {"type": "objection", "text": "Lost.", "entry": lost},
        {"type": "grant_revocation", "grant": lost},
    ]
    commands = [
        {"type": "acknowledge", "alert": f"{lost}-1"},
        {"type": "release_hold", "session": key, "hold": lost},
    ]
    ledger.kill()
    with Client(outbox="outbox") as client:
        kept, *_ = client.deposit_all(Deposit("a2cn", it, deal.session) for it in in_session)
        client.deposit_all(Deposit("ledger", it) for it in commands)
    lose_all_since_the_backup(ledger)
    with Client(outbox="outbox") as client:
        client.flush()
        assert [it.cause.partition(":")[0] for it in client.unsettled()] == ["STALE_INDEX"] * 4
        assert list(client.receipts()) == [client.receipt(kept)]
    # An outbox that is made now means the successor's entries, whichever key it trusts.
    with Client(outbox="new") as client:
        assert say(client, type="objection", text="New.", entry=lost).accepted


@pytest.mark.parametrize("placed_in", ["outbox", "other"])
def test_a_released_hold_stays_released(ledger, say, placed_in):
    def command(outbox, **it):
        with Client(signer="data/operator.jwk", outbox=outbox) as operator:
            it["session"] = view(operator)["key"]
            return operator.receipt(operator.deposit(Deposit("ledger", it)))

    ended, _ = (command(placed_in, type="hold", ground=it) for it in ("Ended", "Kept"))
    assert command("outbox", type="release_hold", hold=ended.index).accepted
    lose_all_since_the_backup(ledger)
    for outbox in (placed_in, "outbox"):
        with Client(signer="data/operator.jwk", outbox=outbox) as operator:
            operator.flush()
            holds = operator.request("GET", "/v1/holds").json()["items"]
    assert [it["ground"] for it in holds] == ["Kept"]


def test_a_release_that_named_no_hold_ends_no_other_in_the_successor(ledger, say):
    with Client(signer="data/operator.jwk", outbox="outbox") as operator:
        about = {"session": view(operator)["key"]}
        ledger.run("hold", "place", "deal-1", "--ground", "Ended", "--data", "data", "--no-keep")
        assert operator.receipt(
            operator.deposit(Deposit("ledger", about | {"type": "release_hold"}))
        ).accepted
    lose_all_since_the_backup(ledger)
    ledger.run("hold", "place", "deal-1", "--ground", "New", "--data", "data", "--no-keep")
    with Client(signer="data/operator.jwk", outbox="outbox") as operator:
        operator.flush()
        assert operator.unsettled()[0].cause.startswith("STALE_INDEX")
        assert len(operator.request("GET", "/v1/holds").json()["items"]) == 1


def test_an_acknowledgement_names_its_alert_by_hash(ledger, say, deal, buyer):
    with Client(outbox="buyers") as buyers:
        rival = Deposit("a2cn", deal.instead_of_accepting(buyer), deal.session)
        assert not buyers.receipt(buyers.deposit(rival)).accepted
    with Client(signer="data/operator.jwk", outbox="outbox") as operator:
        alert = operator.request("GET", "/v1/alerts").json()["alerts"][0]
        seen = {"type": "acknowledge", "alert": alert["id"]}
        receipt = operator.receipt(operator.deposit(Deposit("ledger", seen)))
    assert receipt.accepted and said(receipt) == seen | {"alert_hash": alert["hash"]}


def test_a_resolution_names_the_complaint_that_it_yields_to(ledger, say, buyer, seller):
    complaint = {"type": "complaint", "ground": "quality", "text": "Bad."}
    resolution = {"type": "resolution", "prevailing": buyer.did}
    with Client(outbox="buyers") as buyers, Client(signer=seller, outbox="sellers") as sellers:
        say(buyers, **complaint)
        yielded = said(say(sellers, **resolution))
        assert yielded == resolution | {"complaint_hash": message_hash(complaint)}
        assert said(say(buyers, **resolution)) == resolution
        assert view(buyers)["dispute"]["complaints"][0]["status"] == "upheld"


def test_a_lost_handshake_is_completed_again(ledger, buyer, seller):
    ledger.run("backup", "--data", "data", "--to", "backup")
    session, terms = Session("deal-1", buyer.did, seller.did), {"capabilities": ["audit.full"]}

    def step(client, **it):
        receipt = client.receipt(client.deposit(Deposit("handshake", it, session)))
        assert receipt.accepted and said(receipt) == it
        return base64url_encode(sha256(receipt.statement.encode()).digest()).decode()

    with Client(outbox="buyers") as buyers, Client(signer=seller, outbox="sellers") as sellers:
        hello = step(
            buyers, type="hello", wire="x", versions=["3.0"], classification="public", **terms
        )
        answer = step(sellers, type="answer", version="3.0", hello=hello, **terms)
        step(buyers, type="confirm", hello=hello, answer=answer)
        lose_all_since_the_backup(ledger)
        for client in (buyers, sellers, buyers):
            client.flush()
        assert (view(buyers)["state"], buyers.unsettled()) == ("COMPLETED", [])
