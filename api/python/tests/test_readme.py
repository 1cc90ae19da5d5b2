"""The examples of the README and of the A2CN page, as they are printed."""

import re
import shutil

import httpx
import pytest
from conftest import REPOSITORY
from ledger import view
from relay import serving
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route
from test_act_capture import HEADER, Order, said

import counterfoil


def examples(page):
    """By the heading that each stands under."""
    sections = (REPOSITORY / "api/python" / page).read_text(encoding="utf-8").split("\n## ")
    found = {
        it.partition("\n")[0]: re.search(r"```python\n(.*?)```", it, re.DOTALL) for it in sections
    }
    return {heading: block[1] for heading, block in found.items() if block}


def run(example, **names):
    names["counterfoil"] = counterfoil
    exec(example, names)  # noqa: S102
    return names


README = examples("README.md")


def test_the_first_example_completes_an_order_and_leaves_its_evidence(ledger, buyer, capsys):
    run(README["# Counterfoil for Python"])
    assert capsys.readouterr().out == "COMPLETED\n"
    ledger.run("verify", "evidence.zip")


@pytest.mark.parametrize(
    ("heading", "printed"),
    [
        ("Disputes", "True"),
        ("A2A", "AGREED"),
        ("ACNBP", "BOUND"),
        (
            "Scores",
            (
                "No outcome of a deal counts for it or against it."
                " {'amount': 100.0, 'currency': 'EUR'} []"
            ),
        ),
    ],
)
def test_an_example_prints_what_it_says(buyers, guests, seller, capsys, heading, printed):
    shutil.copy("trusted.vkey", "log.vkey")
    proposal = buyers.propose(seller.did, document="Bolts")
    run(README[heading], buyer=buyers, seller=guests, proposal=proposal)
    assert capsys.readouterr().out == f"{printed}\n"


def test_the_hooks_and_the_middleware_each_deposit_an_order(
    buyers, guests, buyer, seller, monkeypatch
):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    order = Order(buyer, seller)

    async def take(request):
        request.state.counterparty = buyer.did
        return Response(headers={HEADER: order.acceptance})

    app = Starlette(routes=[Route("/", take, methods=["POST"])])
    # The server must listen before its URL is known, and have its middleware before it is asked.
    outer = Starlette()
    outer.mount("/", app)
    with serving(outer) as url:
        names = {"buyer": buyers, "seller": guests, "seller_url": url, "app": app, "httpx": httpx}
        with run(README["Hooks and middleware"], **names)["http"] as http:
            http.post(url, headers={HEADER: order.proposal})
    assert (said(buyers), said(guests)) == (["own", "filed"], ["filed", "own"])
    assert view(guests)["state"] == "AGREED"


def test_the_a2cn_example_deposits_a_transcript(ledger, deal, seller, capsys):
    run(
        examples("a2cn.md")["Handing messages over"],
        transcript=deal.messages,
        seller_did=seller.did,
    )
    assert capsys.readouterr().out == "COMPLETED ()\n"
    ledger.run("verify", "evidence.zip")
