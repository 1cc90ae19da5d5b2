"""The hooks and the middleware deposit acts that their agents sign and read with no client."""

import json
import time

import httpx
import pytest
from ledger import view, voices
from relay import Server, serving
from starlette.responses import JSONResponse, Response, StreamingResponse
from test_asgi import Script, bearer

from counterfoil import Client, Middleware, Session, Signer, Unverified, a2a
from counterfoil.act import ParsedAct
from counterfoil.contents import MOST_ACTS

HEADER = "Counterfoil-Act"


class Order:
    def __init__(self, buyer, seller, id="deal-1"):
        self.session = Session(id, buyer.did, seller.did)
        proposal = self.sign(buyer, type="propose", document="Bolts")
        self.proposal = proposal.text
        steps = [(seller, "accept"), (seller, "decline"), (seller, "deliver"), (buyer, "confirm")]
        self.acceptance, self.decline, self.delivery, self.confirmation = (
            self.sign(by, type=kind, proposal=proposal.hash).text for by, kind in steps
        )

    def sign(self, signer, **members):
        return ParsedAct.sign(signer, self.session, int(time.time()), members)


@pytest.fixture
def order(buyer, seller):
    return Order(buyer, seller)


def message(*acts):
    return {
        "messageId": "m-1",
        "parts": [{"text": "See the acts."}],
        "metadata": a2a.metadata(*acts),
    }


def call(*acts):
    return {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "SendMessage",
        "params": {"message": message(*acts)},
    }


def result(**members):
    return {"jsonrpc": "2.0", "id": 1, "result": members}


def task(state, *history):
    return result(task={"status": {"state": f"TASK_STATE_{state}"}, "history": list(history)})


def events(*values):
    return [f"data: {json.dumps(it)}\r\n\r\n".encode() for it in values]


def stream(*values):
    return StreamingResponse(iter(events(*values)), media_type="text/event-stream")


def forged(act, other):
    return f"{act.rpartition('.')[0]}.{other.rpartition('.')[2]}"


def said(client):
    client.flush()
    return [voice for _, voice in voices(client)]


def is_empty(client):
    client.flush()
    return not client._post.outbox.newest() and not client.sessions()


def test_hooks_deposit_the_acts_of_headers_both_ways(agents, order):
    replies = [{HEADER: f"{order.acceptance}, {order.delivery}"}, {}]
    server = Server(lambda *_: (200, b'{"ok": true}', replies.pop(0)))
    agent = agents(server.url)
    for act in (order.proposal, order.confirmation):
        agent.wait(agent.http.post("/orders", json={"n": 1}, headers={HEADER: act}))
    server.close()
    assert said(agent.client) == ["own", "filed", "filed", "own"]
    assert (view(agent.client)["state"], agent.client.unrecognised()) == ("COMPLETED", [])


def test_hooks_keep_the_headers_acts_before_either_body_is_read(buyers, seller, order):
    class Transport(httpx.BaseTransport):
        def handle_request(self, request):
            assert buyers._post.outbox.newest() == 1
            return httpx.Response(200, headers={HEADER: order.acceptance}, content=iter([b"PDF"]))

    hooks = buyers.hooks({"https://seller.example": seller.did})
    request = {"content": iter([b"PDF"]), "headers": {HEADER: order.proposal}}
    with (
        httpx.Client(transport=Transport(), event_hooks=hooks) as http,
        http.stream("POST", "https://seller.example", **request),
    ):
        assert said(buyers) == ["own", "filed"]


def test_hooks_deposit_the_acts_of_a2a_in_json_and_in_events_once(agent, order):
    history = [message(order.proposal), message(order.acceptance)]
    agent.post(call(order.proposal), (200, task("WORKING", *history)))
    update = result(statusUpdate={"status": {"message": message(order.delivery)}})
    body = b"".join(events(task("WORKING", *history), update))
    agent.post({}, httpx.Response(200, content=body, headers={"content-type": "text/event-stream"}))
    agent.post(call(order.delivery, order.confirmation), (200, result(message={"parts": []})))
    assert said(agent.client) == ["own", "filed", "filed", "own"]
    assert (view(agent.client)["state"], agent.client.unrecognised()) == ("COMPLETED", [])


def test_hooks_add_nothing_to_what_the_calls_have_deposited(agent, guests, seller):
    proposal = agent.client.propose(seller.did, document="Bolts", id="deal-1")
    decline = guests.decline(proposal.jws).jws
    agent.post(call(proposal), httpx.Response(409, headers={HEADER: f"{proposal.jws},{decline}"}))
    assert agent.client.receive(decline).ticket == agent.client._post.outbox.newest() == 2
    assert said(agent.client) == ["own", "filed"]


def test_an_act_under_our_key_that_came_from_the_counterparty_stays_filed(agent, order):
    agent.hears(message(order.proposal))
    agent.post(call(order.proposal), (200, {}))
    assert said(agent.client) == ["filed"]


def test_hooks_pass_over_junk_and_say_so(agent, buyer, order):
    elsewhere = Order(Signer.generate(), buyer).proposal
    junk = ["x", forged(order.acceptance, order.decline), elsewhere]
    agent.post(call(forged(order.proposal, order.confirmation)), (200, message(*junk)))
    agent.hears({"metadata": {a2a.URI: 7}, "result": [None, {"metadata": "text"}]})
    agent.hears(message(*map(str, range(MOST_ACTS + 1))))
    assert is_empty(agent.client)
    causes = " ".join(it.cause for it in agent.client.unrecognised())
    assert all(it in causes for it in ("compact JWS", "signature", "not between", "over 256 acts"))


def test_an_act_that_the_hooks_could_not_check_is_not_taken_as_checked(buyers, buyer):
    maker = Signer(Signer.generate()._key, "did:web:maker.example")
    proposal = Order(maker, buyer).proposal
    transport = httpx.MockTransport(lambda _: httpx.Response(200, headers={HEADER: proposal}))
    hooks = buyers.hooks({"https://maker.example": maker.did})
    with httpx.Client(transport=transport, event_hooks=hooks) as http:
        http.get("https://maker.example")
    assert [it.deposit.voice for it in buyers.unsettled()] == ["filed"]
    with pytest.raises(Unverified, match="not checked"):
        buyers.accept(proposal)


@pytest.fixture
def shop(ledger, buyer, seller):
    """An enrolled seller's client, and a call that has its server answer a request."""
    script = Script(buyer)
    with Client(signer=ledger.enrol(seller), outbox="sellers") as sellers:
        script.app.add_middleware(Middleware, ledger=sellers)
        with serving(script.app) as url:

            def post(body, reply, acts="", by=buyer):
                script.replies.append(reply)
                headers = (bearer(by) if by else {}) | ({HEADER: acts} if acts else {})
                httpx.post(url, json=body, headers=headers, trust_env=False)

            yield sellers, post


def test_the_middleware_deposits_the_acts_of_headers_in_order(shop, order):
    sellers, post = shop
    post({"n": 1}, JSONResponse({"ok": 1}, 201, {HEADER: order.acceptance}), order.proposal)
    post({"n": 2}, Response(None, 204, {HEADER: order.delivery}))
    post({"n": 3}, (200, {"ok": 1}), order.confirmation)
    assert said(sellers) == ["filed", "own", "own", "filed"]
    assert (view(sellers)["state"], sellers.unrecognised()) == ("COMPLETED", [])


def test_the_middleware_deposits_the_acts_of_a2a_in_json_and_in_events(shop, order):
    sellers, post = shop
    artifact = result(artifactUpdate={"artifact": {"metadata": a2a.metadata(order.delivery)}})
    accepted = result(statusUpdate={"status": {"message": message(order.acceptance)}})
    post(
        call(order.proposal), stream(task("SUBMITTED", message(order.proposal)), accepted, artifact)
    )
    history = [message(order.proposal, order.acceptance), message(order.confirmation)]
    post(call(order.confirmation), (200, task("COMPLETED", *history)))
    assert said(sellers) == ["filed", "own", "own", "filed"]
    assert (view(sellers)["state"], sellers.unrecognised()) == ("COMPLETED", [])


def test_the_middleware_files_nothing_that_its_response_does_not_take(shop, order):
    sellers, post = shop
    echo = message(order.proposal)
    for reply in [
        (400, {"message": echo}),
        (503, {}),
        (200, {"jsonrpc": "2.0", "id": 1, "error": {"code": -32602}}),
        (200, task("REJECTED", echo)),
        stream(task("SUBMITTED", echo), task("FAILED", echo)),
    ]:
        post(call(order.proposal), reply)
    post({}, (200, task("FAILED", echo)))
    post(call(order.acceptance), (400, message(order.acceptance)))
    assert is_empty(sellers)


def test_a_decline_in_an_error_takes_the_proposal_that_it_answers(shop, buyer, seller, order):
    sellers, post = shop
    other = Order(buyer, seller, "deal-2").proposal
    post(call(order.proposal, other), (200, task("REJECTED", message(order.decline))))
    assert said(sellers) == ["filed", "own"]
    assert [it["state"] for it in sellers.sessions()] == ["REJECTED"]


def test_our_own_act_is_filed_if_the_response_only_hands_it_back(shop, order):
    sellers, post = shop
    both = order.proposal, order.acceptance
    post(call(*both), (200, task("COMPLETED", message(*both))))
    assert said(sellers) == ["filed", "filed"]


def test_strangers_acts_reach_neither_the_disk_nor_the_ledger(shop, seller, order):
    sellers, post = shop
    theirs = Order(Signer.generate(), seller).proposal
    post(call(theirs), (200, task("COMPLETED", message(theirs))), by=None)
    post({}, (200, {}), order.proposal, by=None)
    post(call(theirs, forged(order.proposal, order.confirmation)), (200, {}), "junk,,")
    assert is_empty(sellers)
    assert [it.count for it in sellers.unrecognised() if "no counterparty" in it.cause] == [2]
