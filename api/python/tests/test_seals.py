"""Scores and screenings come back only under the ledger's seal, and for the question asked."""

import json
from datetime import datetime, timedelta, timezone
from hashlib import sha256

import pytest
from relay import Server
from test_receipts import rotate

from counterfoil import Client, Unverified, check_seal
from counterfoil.tlog import Head, is_consistent


def test_every_form_of_question_gets_its_answer(buyers, seller):
    buyers.receipt(buyers.propose(seller.did, document=1).ticket)
    as_of = buyers.reputation(seller.did, role="provider", capability=None)["as_of"]
    assert buyers.reputation(seller.did, size=2)["as_of"]["log_size"] == 2
    moment = datetime.fromtimestamp(as_of["time_ms"] / 1000, timezone(timedelta(hours=1)))
    assert buyers.reputation(seller.did, time=moment.isoformat())["as_of"] == as_of
    screening = buyers.screen(
        capability="translation",
        constraints={"to": ["fr"], "words": {"max": 9}, "pages": 3},
        preferences={"legal": True},
        security={"min_level": "basic"},
        max_cost={"amount": 400, "currency": "EUR"},
        min_earned=0,
        stake={"amount": 400, "currency": "chf"},
        trusts=[],
        max_chance=None,
    )
    staked = buyers.reputation(seller.did, stake=1250.5, currency="CHF", trusts=buyers.signer.did)
    assert staked["judged_at"]["stake"] == {"amount": 1250.5, "currency": "CHF"}
    assert screening["as_of"]["log_size"] == as_of["log_size"]


def test_a_changed_or_replayed_answer_is_refused(relay, buyers, buyer, seller):
    score, screening = buyers.reputation(seller.did), buyers.screen(candidates=[seller.did])
    replies = []

    def answer(method, path, body):
        is_keys = path == "/v1/log/keys"
        return (
            relay.answer(method, path, body)
            if is_keys
            else (200, json.dumps(replies.pop()).encode())
        )

    server = Server(answer)
    with Client(server.url) as client:
        replies.append(score)
        assert client.reputation(seller.did) == score
        for reply, ask, cause in [
            (score | {"earned": 1}, lambda: client.reputation(seller.did), "changed"),
            ({"earned": 1}, lambda: client.reputation(seller.did), "missing"),
            (score, lambda: client.reputation(buyer.did), "another question"),
            (
                score,
                lambda: client.reputation(seller.did, stake=5000, currency="EUR"),
                "another question",
            ),
            (screening, lambda: client.reputation(seller.did), "another question"),
            (score, lambda: client.screen(candidates=[seller.did]), "another question"),
        ]:
            replies.append(reply)
            with pytest.raises(Unverified, match=cause):
                ask()
    server.close()


def test_the_check_follows_a_rotation_and_then_takes_no_retired_key(ledger, buyer, seller):
    with Client() as client:
        before = client.reputation(seller.did)
        rotate(ledger)
        after = client.reputation(seller.did)
        with pytest.raises(Unverified, match="not signed"):
            client._sealed(before)
    check_seal(before, "trusted.vkey")
    check_seal(after, "data/log.vkey")
    with pytest.raises(Unverified, match="not signed"):
        check_seal(after, "trusted.vkey")


def test_a_consistency_proof_holds_between_any_two_sizes_and_no_others():
    """The proofs are made by the recursion of RFC 6962, section 2.1.2."""

    def split(leaves):
        half = 1 << (len(leaves) - 1).bit_length() - 1
        return leaves[:half], leaves[half:]

    def root(leaves):
        return (
            leaves[0]
            if len(leaves) == 1
            else sha256(b"\1" + b"".join(map(root, split(leaves)))).digest()
        )

    def proof(size, leaves, is_known=True):
        if size == len(leaves):
            return [] if is_known else [root(leaves)]
        left, right = split(leaves)
        if size <= len(left):
            return [*proof(size, left, is_known), root(right)]
        return [*proof(size - len(left), right, False), root(left)]

    leaves = [bytes([it]) * 32 for it in range(18)]
    for new in range(1, len(leaves)):
        for old in range(1, new + 1):
            first, second = (Head(size, root(leaves[:size])) for size in (old, new))
            path = proof(old, leaves[:new])
            assert is_consistent(first, second, path)
            assert not is_consistent(Head(old, leaves[-1]), second, path)
            assert not is_consistent(first, Head(new, leaves[-1]), path)
            assert not is_consistent(first, second, [*path, leaves[-1]])
