"""A seller's server under the middleware, in uvicorn and Starlette, and a buyer with the hooks."""

import asyncio
import json
import threading

import asgi_seller
import httpx
import jwt
import pytest
from deal import Deal, moment
from ledger import view, voices
from relay import serving
from starlette.applications import Starlette
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from counterfoil import AsyncClient, Client, Middleware

OPENING = [
    ("session_init", "filed"),
    ("session_ack", "own"),
    ("offer", "filed"),
    ("counteroffer", "own"),
]
EXPIRED = {"error": {"code": "OFFER_EXPIRED"}}


@pytest.fixture
def sellers(ledger, seller):
    with Client(signer=ledger.enrol(seller), outbox="sellers") as client:
        yield client


def bearer(signer):
    return {
        "authorization": f"Bearer {signer.jws('JWT', json.dumps({'iss': signer.did}).encode())}"
    }


def checks_tokens(*signers):
    def authenticate(request):
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        for signer in signers:
            try:
                return jwt.decode(token, signer._key.public_key(), ["EdDSA"])["iss"]
            except jwt.PyJWTError:
                continue
        return None

    return authenticate


class Script:
    """An application that gives the next reply to anyone, and names whoever has a good token."""

    def __init__(self, *signers):
        self.replies, self.authenticate = [], checks_tokens(*signers)
        self.app = Starlette(routes=[Route("/", self.take, methods=["GET", "POST"])])

    async def take(self, request):
        await request.body()
        request.state.counterparty = self.authenticate(request)
        reply = self.replies.pop(0)
        if callable(reply) and not isinstance(reply, Response):
            reply = await reply(request)
        return reply if isinstance(reply, Response) else JSONResponse(reply[1], reply[0])

    def post(self, url, signer, body, reply):
        self.replies.append(reply)
        headers = bearer(signer) if signer else {}
        return httpx.post(url, json=body, headers=headers, trust_env=False)

    def negotiate(self, url, buyer, deal):
        self.post(url, buyer, deal.init, (201, deal.ack))
        self.post(url, buyer, deal.offer, (200, deal.counteroffer))


@pytest.mark.parametrize("outage", [False, True])
def test_the_example_and_a_buyer_with_hooks_each_deposit_the_deal(
    ledger, agents, sellers, deal, buyer, seller, outage
):
    too_late = deal.acceptance
    again = deal.instead_of_accepting(buyer)
    named = {
        "accepted_offer_id": again["message_id"],
        "accepted_protocol_act_hash": again["protocol_act_hash"],
    }
    closing = deal.act(seller, "acceptance", 3, named)
    replies = [
        (201, deal.ack),
        (200, {"message": deal.counteroffer}),
        (422, EXPIRED),
        (200, closing),
    ]
    if outage:
        ledger.kill()
    with serving(
        asgi_seller.seller(sellers, checks_tokens(buyer), lambda *_: replies.pop(0))
    ) as url:
        agent = agents(url, headers=bearer(buyer))
        assert agent.post(deal.init, path="/sessions").json() == deal.ack
        for act in (deal.offer, too_late, again):
            agent.post(act, path="/sessions/deal-1/messages")
    if outage:
        ledger.start()
    sellers.flush()
    agent.flush()
    session = view(sellers)
    assert (session["state"], session["unheard"]) == ("COMPLETED", [])
    assert not (session["contested"] or session["equivocators"] or session["provisional"])
    assert voices(sellers) == [*OPENING, ("counteroffer", "filed"), ("acceptance", "own")]
    assert ("acceptance", "refused") in voices(agent.client)
    assert sellers.unsettled() == agent.client.unsettled() == sellers.unrecognised() == []


def test_many_deals_at_once_each_keep_their_order(sellers, buyer, seller):
    deals = [Deal(buyer, seller, f"deal-{n}") for n in range(20)]
    replies = {it.init["message_id"]: it.ack for it in deals}
    replies |= {it.offer["message_id"]: it.counteroffer for it in deals}

    def negotiate(_, message):
        return 200, replies.get(message["message_id"], {})

    async def play(url):
        async with AsyncClient(outbox="buyers") as buyers:
            settings = {"headers": bearer(buyer), "trust_env": False, "timeout": 60}
            async with httpx.AsyncClient(
                event_hooks=buyers.hooks({url: seller.did}), **settings
            ) as http:

                async def buy(deal):
                    for message in deal.messages[::2]:
                        await http.post(f"{url}/sessions", json=message)

                await asyncio.gather(*map(buy, deals))
            await buyers.flush()
            return await buyers.receipts()

    with serving(asgi_seller.seller(sellers, checks_tokens(buyer), negotiate)) as url:
        receipts = asyncio.run(play(url))
    sellers.flush()
    assert [it.accepted for it in (*receipts, *sellers.receipts())] == [True] * 240
    assert len(sellers.sessions(state="COMPLETED")) == 20


def test_what_the_seller_refuses_is_not_filed_however_it_comes_back(sellers, deal, buyer):
    script = Script(buyer)

    async def fails(_):
        raise RuntimeError("the application's own fault")

    with serving(Middleware(script.app, sellers)) as url:
        script.negotiate(url, buyer, deal)
        for reply in [(422, {"input": deal.acceptance}), (200, EXPIRED), (429, {}), fails]:
            script.post(url, buyer, deal.acceptance, reply)
        again = deal.instead_of_accepting(buyer)
        script.post(url, buyer, {"message": again, "previous": deal.acceptance}, (200, {}))
        script.post(url, buyer, {}, (200, {"refused": [deal.acceptance]}))
    sellers.flush()
    assert voices(sellers) == [*OPENING, ("counteroffer", "filed")]


def test_nothing_that_the_seller_hands_back_or_passes_on_is_its_own(sellers, deal, buyer, seller):
    script, hooks = Script(buyer), sellers.hooks({"https://buyer.example": buyer.did})
    transport = httpx.MockTransport(lambda _: httpx.Response(200))
    forged = {"message_type": "withdrawal", "message_id": "w", "session_id": "deal-1"}
    forged["sender_did"] = seller.did

    async def passes_on(request):
        with httpx.Client(transport=transport, event_hooks=hooks) as http:
            http.post("https://buyer.example/webhook", json=await request.json())
        return 200, await request.json() | {"received_at": "now"}

    with serving(Middleware(script.app, sellers)) as url:
        script.negotiate(url, buyer, deal)
        script.post(url, buyer, deal.acceptance, (200, {}))
        sellers.flush()
        record = sellers.record(view(sellers)["key"]).record
        notice, resolved = deal.dispute(record)
        delivery, thanks = deal.delivery(record)
        script.post(url, buyer, forged, (422, {"input": forged}))
        for message in (notice, forged):
            script.post(url, buyer, message, passes_on)
        for handed_back in (forged, resolved, thanks, delivery, record):
            script.post(url, buyer, {}, (200, handed_back))
    sellers.flush()
    own = [kind for kind, voice in voices(sellers) if voice != "filed"]
    assert own == ["session_ack", "counteroffer", "delivery_notice", "a2cn_transaction_record"]
    assert ("dispute_notice", "filed") in voices(sellers)


def withdrawal_of(signer):
    return {
        "message_type": "withdrawal",
        "message_id": "w",
        "session_id": "deal-1",
        "sender_did": signer.did,
        "timestamp": moment(),
        "round_number": 2,
        "sequence_number": 3,
        "reason_code": "STRATEGY_DECISION",
    }


def own(client):
    client.flush()
    return [kind for kind, voice in voices(client) if voice != "filed"]


HIDINGS = {
    "terms": lambda it: {"terms": {"custom_terms": {"note": it}}},
    "text": lambda it: {"message_id": json.dumps(it)},
    "escaped text": lambda it: {"note": json.dumps(it).replace("_", "\\u005f")},
    "name": lambda it: {json.dumps(it): 1},
    "expected": lambda it: {"expected": {"log_type": "a2cn_audit_log", "in": it}},
}


@pytest.mark.parametrize("hiding", HIDINGS)
def test_nothing_that_lay_inside_a_request_is_ever_the_sellers_own(
    sellers, deal, buyer, seller, hiding
):
    script = Script(buyer)
    second = deal.ack | {"responder_mandate": {"mandate_type": "declared", "note": "None."}}
    elsewhere = Deal(buyer, seller).offers(seller, "counteroffer", 3, 1)
    with serving(Middleware(script.app, sellers)) as url:
        script.negotiate(url, buyer, deal)
        for forged in (withdrawal_of(seller), second, elsewhere):
            body = {"message_type": "offer", "session_id": "deal-1"} | HIDINGS[hiding](forged)
            script.post(url, buyer, body, (422, EXPIRED | {"message": forged}))
            script.post(url, buyer, body, (200, {"data": forged}))
            script.post(url, buyer, {}, (200, forged | {"seen": True}))
    assert own(sellers) == ["session_ack", "counteroffer"]
    assert not {"withdrawal", "session_ack"} & {
        it.deposit.message["message_type"]
        for it in sellers.unsettled()
        if it.deposit.voice == "own"
    }
    assert view(sellers)["equivocators"] == []


def test_the_sellers_name_alone_does_not_make_a_message_its_own(sellers, deal, buyer, seller):
    script, unsigned = Script(buyer), withdrawal_of(seller)
    signed = Deal(buyer, seller).offers(seller, "counteroffer", 3, 1)
    by_another = signed | {"protocol_act_signature": buyer.jws(None, b"x")}
    with serving(Middleware(script.app, sellers)) as url:
        script.post(url, buyer, deal.init, (201, {"session": deal.ack, "state": "ACTIVE"}))
        script.post(url, buyer, deal.offer, (200, {"history": deal.messages[:4]}))
        for reply in [
            (422, unsigned),
            (200, EXPIRED | {"message": unsigned}),
            (200, {"latest": unsigned}),
            (200, {"latest": deal.ack | {"message_id": "second"}}),
            (200, {"latest": by_another}),
            (200, {"latest": signed | {"terms": {"total_value": 2}}}),
        ]:
            script.post(url, buyer, {}, reply)
        assert own(sellers) == ["session_ack", "counteroffer"]
        script.post(url, buyer, {}, (200, {"message": unsigned | {"message_id": "meant"}}))
    assert own(sellers) == ["session_ack", "counteroffer", "withdrawal"]


def test_a_history_places_a_deal_whose_opening_was_not_seen(sellers, deal, buyer):
    script = Script(buyer)
    with serving(Middleware(script.app, sellers)) as url:
        script.post(url, buyer, {}, (200, {"messages": deal.messages}))
    assert own(sellers) == ["counteroffer"]
    assert (view(sellers)["state"], sellers.unsettled()) == ("COMPLETED", [])


def test_a_reject_is_the_sellers_own_under_any_status(sellers, deal, buyer):
    script = Script(buyer)
    reject = {"message_type": "session_reject", "message_id": "no", "in_reply_to": "deal-1-init"}
    reject |= {"error_code": "MANDATE_INVALID", "error_message": "No."}
    with serving(Middleware(script.app, sellers)) as url:
        script.post(url, buyer, deal.init, (403, {"detail": reject}))
    sellers.flush()
    assert voices(sellers, "deal-1-init") == [("session_init", "filed"), ("session_reject", "own")]


@pytest.mark.parametrize("status", [409, 503, None])
def test_what_my_server_did_not_take_concedes_nothing_when_i_quote_it(agent, deal, seller, status):
    agent.negotiates(deal)
    agent.post(deal.acceptance, (200, {}))
    agent.flush()
    notice, resolved = deal.dispute(agent.client.record(view(agent.client)["key"]).record)
    agent.post(notice, (200, {}))

    async def app(scope, receive, send):
        if scope["type"] == "lifespan":
            return await Starlette()(scope, receive, send)
        await receive()
        if status:
            await Response(status_code=status)(scope, receive, send)

    with serving(Middleware(app, agent.client, counterparty=lambda _: seller.did)) as url:
        assert httpx.post(url, json=resolved, trust_env=False).status_code == (status or 500)
    agent.post({"note": "We do not accept this.", "message": resolved}, (200, {}))
    agent.flush()
    assert voices(agent.client)[-1] == ("dispute_resolved", "filed")


@pytest.mark.parametrize("answer", [200, 422])
@pytest.mark.parametrize("is_also_in_response", [False, True])
@pytest.mark.parametrize("is_answered_first", [False, True])
def test_an_ack_may_go_by_webhook_ahead_of_the_response(
    sellers, deal, buyer, is_answered_first, is_also_in_response, answer
):
    script, has_left, may_answer = Script(buyer), threading.Event(), threading.Event()

    def webhook(_):
        has_left.set()
        may_answer.wait()
        return httpx.Response(answer)

    hooks = sellers.hooks({"https://buyer.example": buyer.did})
    http = httpx.Client(transport=httpx.MockTransport(webhook), event_hooks=hooks, timeout=None)
    posting = threading.Thread(target=lambda: http.post("https://buyer.example", json=deal.ack))

    async def opens(_):
        posting.start()
        has_left.wait()
        if is_answered_first:
            may_answer.set()
            posting.join()
        return 202, deal.ack if is_also_in_response else {}

    with serving(Middleware(script.app, sellers)) as url:
        script.post(url, buyer, deal.init, opens)
        sellers.unsettled()
        may_answer.set()
        posting.join()
        is_taken = answer == 200 or is_also_in_response
        if is_taken:
            script.post(url, buyer, deal.offer, (200, deal.counteroffer))
            script.post(url, buyer, deal.acceptance, (200, {}))
    sellers.flush()
    assert sellers.unsettled() == []
    assert ("session_ack", "own" if is_taken else "refused") in voices(sellers)
    assert (view(sellers)["state"] == "COMPLETED") == is_taken


def test_a_stranger_writes_into_no_session_and_swells_no_outbox(
    ledger, sellers, deal, buyer, seller
):
    rival = ledger.keygen("rival")
    script = Script(buyer, rival)
    withdrawal = {"message_type": "withdrawal", "session_id": "deal-1", "sender_did": buyer.did}
    with serving(Middleware(script.app, sellers)) as url:
        script.negotiate(url, buyer, deal)
        other = Deal(buyer, seller, "deal-2")
        for body, reply in [
            (other.init, other.ack),
            (withdrawal, {}),
            ([deal.acceptance] * 99, {}),
        ]:
            assert script.post(url, None, body, (200, reply)).status_code == 200
        sellers.flush()
        assert sellers.unsettled() == []
        [noted] = sellers.unrecognised()
        assert (noted.counterparty, noted.count) == (None, 3) and "no counterparty" in noted.cause
        # Another customer has a good token, but is no party.
        script.post(url, rival, withdrawal, (200, {}))
        script.post(url, rival, other.init, (200, other.ack))
    sellers.flush()
    assert voices(sellers) == OPENING
    assert {it["id"] for it in sellers.sessions()} == {"deal-1-init", "deal-1"}
    assert [it.cause.partition(":")[0] for it in sellers.unsettled()] == ["NOT_PLACED"] * 3


@pytest.mark.parametrize("shape", ["whole", "sized stream", "empty", "no content"])
def test_an_exchange_is_in_the_outbox_before_the_buyer_has_its_answer(
    sellers, deal, buyer, shape, monkeypatch
):
    monkeypatch.setattr("counterfoil.asgi.WRITE_SECONDS", 60)
    script, ack, kept = Script(buyer), json.dumps(deal.ack).encode(), []
    middleware = Middleware(script.app, sellers)
    reply, deciding_event = {
        "whole": (Response(ack), 1),
        "sized stream": (StreamingResponse([ack], headers={"content-length": str(len(ack))}), 1),
        "empty": (Response(status_code=202), 0),
        "no content": (Response(status_code=204), 0),
    }[shape]

    async def server(scope, receive, send):
        async def leaving(event):
            if scope["type"] == "http":
                kept.append(sellers._post.outbox.newest())
            await send(event)

        await middleware(scope, receive, leaving)

    with serving(server) as url:
        script.post(url, buyer, deal.init, reply)
    sellers._post.inbound.drain()
    assert kept[deciding_event] == sellers._post.outbox.newest() > 0


def test_a_response_is_the_same_and_outlasts_an_outbox_that_hangs(sellers, deal, buyer):
    script, is_read = Script(buyer), threading.Event()
    event = f"data: {json.dumps(deal.counteroffer)}\n\n".encode()

    async def events():
        yield event
        await asyncio.to_thread(is_read.wait)

    def seen(response):
        return response.status_code, response.content, {**response.headers, "date": ""}

    zipped = GZipMiddleware(script.app, minimum_size=1)
    with serving(zipped) as bare, serving(Middleware(zipped, sellers)) as url:
        # While this is held, nothing can be written.
        with sellers._post.outbox.writing():
            plain, watched = (
                script.post(it, buyer, deal.init, (201, deal.ack)) for it in (bare, url)
            )
            assert seen(plain) == seen(watched) and watched.headers["content-encoding"] == "gzip"
        script.replies.append(StreamingResponse(events(), media_type="text/event-stream"))
        with httpx.stream(
            "POST", url, json=deal.offer, headers=bearer(buyer), trust_env=False
        ) as stream:
            chunks = stream.iter_bytes()
            assert next(chunks) == event
            sellers.flush()
            assert voices(sellers) == OPENING
            is_read.set()
            assert list(chunks) == []


def test_what_there_is_no_room_for_is_passed_over_and_seen(sellers, deal, buyer, monkeypatch):
    monkeypatch.setattr("counterfoil.asgi.SHARED_BYTES", 50_000)
    monkeypatch.setattr("counterfoil.asgi.WRITE_SECONDS", 0)
    monkeypatch.setattr("counterfoil.inbound.BACKLOG_BYTES", 4_000)
    script = Script(buyer)
    middleware = Middleware(script.app, sellers, largest_body=100_000)
    with serving(middleware) as url:
        for limit in (100_000, 10**9):
            middleware.largest_body = limit
            large = deal.init | {"message_id": str(limit), "padding": "x" * 200_000}
            assert script.post(url, buyer, large, (200, {})).status_code == 200
            assert "too large" in sellers.unsettled()[-1].cause
        with sellers._post.outbox.writing():
            for _ in range(5):
                script.post(url, buyer, deal.init, (201, deal.ack))
    assert middleware.shared_room == 50_000
    sellers.flush()
    assert [it.cause.partition(":")[0] for it in sellers.unsettled()] == ["NOT_READ"] * 3
    assert "could not keep up" in sellers.unsettled()[-1].cause


def test_the_counterparty_may_come_from_a_function_that_fails(ledger, seller, deal, buyer):
    script, names = Script(), [lambda: 1 / 0, lambda: buyer.kid]

    async def play():
        async with AsyncClient(signer=ledger.enrol(seller), outbox="sellers") as client:
            app = Middleware(script.app, client, counterparty=lambda _: names.pop(0)())
            with serving(app) as url:
                for _ in range(2):
                    assert script.post(url, None, deal.init, (201, deal.ack)).json() == deal.ack
            await client.flush()
            assert voices(client.sync) == OPENING[:2]
            assert [it.cause for it in await client.unrecognised()] == ["the middleware failed"]

    asyncio.run(play())
