"""The cases that every client shares, and the real program's own word on them."""

import copy
import json
import subprocess
from pathlib import Path

import jwt
import pytest
from conftest import REPOSITORY

from counterfoil import (
    Client,
    Deposit,
    Session,
    Signer,
    Unverified,
    acnbp,
    check_seal,
    message_hash,
    parse_json,
    receipt,
)
from counterfoil.act import ParsedAct
from counterfoil.questions import answers_score, answers_screening
from counterfoil.tlog import LogKey, LogKeys

ACTS, HASHES, ACNBP, RECEIPTS, SEALS = (
    json.loads((REPOSITORY / f"api/fixtures/{name}.json").read_bytes())
    for name in ("acts", "hashes", "acnbp", "receipts", "seals")
)
KEYS = {name: Signer(jwt.PyJWK(it["jwk"]).key) for name, it in ACTS["keys"].items()}
ANSWERS = {it["name"]: it for it in SEALS["answers"]}
MESSAGES = {it["builder"]: it["message"] for it in ACNBP["steps"]}


def each(cases, name="name"):
    return pytest.mark.parametrize("case", cases, ids=lambda it: it[name])


@pytest.fixture
def parties(ledger):
    buyer, seller = map(ledger.enrol, (KEYS["buyer"], KEYS["seller"]))
    with Client(signer=buyer, outbox="b") as buyers, Client(signer=seller, outbox="s") as sellers:
        yield buyers, sellers


@pytest.fixture
def verifies(ledger):
    """Whether `counterfoil verify` takes it."""

    def ask(value, key):
        Path("it.json").write_text(json.dumps(value))
        Path("its.vkey").write_text(key)
        command = [ledger.binary, "verify", "it.json", "--key", "its.vkey"]
        return subprocess.run(command, capture_output=True, check=False).returncode == 0

    return ask


@each(ACTS["sign"], "hash")
def test_an_act_is_signed_to_the_byte(case):
    payload, signer = case["payload"], KEYS[case["by"]]
    act = ParsedAct.sign(signer, Session(**payload["session"]), payload["iat"], payload)
    assert (act.text, act.hash) == (case["jws"], case["hash"])
    assert signer.did == ACTS["keys"][case["by"]]["did"]


def test_the_ledger_completes_the_signed_deal(parties):
    buyers, _ = parties
    receipts = [buyers.receipt(buyers.receive(it["jws"]).ticket) for it in ACTS["sign"]]
    assert [it.state for it in receipts] == ["PROPOSED", "AGREED", "DELIVERED", "COMPLETED"]


def test_the_client_and_the_ledger_take_the_same_acts(parties):
    _, sellers = parties
    for case in ACTS["read"]:
        if case["valid"]:
            act = sellers.receive(case["jws"])
            assert (act.signer, act.hash) == (case["signer"], case["hash"]), case["name"]
            assert sellers.receipt(act.ticket).accepted, case["name"]
            assert sellers.receipt(sellers.decline(act).ticket).accepted, case["name"]
            continue
        with pytest.raises(Unverified):
            sellers.receive(case["jws"])
        session = Session("order-8", KEYS["buyer"].did, KEYS["seller"].did)
        unchecked = Deposit(
            "agreement", {"type": "act", "jws": case["jws"]}, session, voice="filed"
        )
        assert not sellers.receipt(sellers.deposit(unchecked)).accepted, case["name"]


@each(HASHES["messages"], "hash")
def test_a_message_has_its_hash(case):
    assert message_hash(json.loads(case["json"])) == case["hash"]


def test_the_ledger_shows_the_same_hashes(parties):
    buyers, sellers = parties
    session = Session("deal-1", buyers.signer.did, sellers.signer.did)
    key = buyers.receipt(buyers.deposit(Deposit("acnbp", MESSAGES["request"], session))).session
    for case in HASHES["messages"]:
        deposit = Deposit("acnbp", parse_json(case["json"]), session)
        assert sellers.receipt(sellers.deposit(deposit)).accepted
        assert case["hash"] in json.dumps(sellers.session(key))


@each(ACNBP["steps"], "builder")
def test_a_builder_gives_its_message(case):
    arguments = {
        name: MESSAGES[it["step"]] if isinstance(it, dict) and "step" in it else it
        for name, it in case["arguments"].items()
    }
    assert getattr(acnbp, case["builder"])(**arguments, **case["members"]) == case["message"]


@pytest.mark.parametrize(
    ("count", "ending", "state"),
    [(10, "commit", "COMMITTED"), (10, "abort", "ABORTED"), (5, "rejection", "REJECTED")],
)
def test_the_ledger_takes_the_built_deal_with_no_finding(parties, count, ending, state):
    buyers, sellers = parties
    steps = ACNBP["steps"][:count] + [it for it in ACNBP["steps"] if it["builder"] == ending]
    for step in steps:
        client = buyers if step["by"] == "requester" else sellers
        responder = None if step["builder"] in ("discovery", "screening") else sellers.signer.did
        session = Session("deal-1", buyers.signer.did, responder)
        answer = client.receipt(client.deposit(Deposit("acnbp", step["message"], session)))
        assert (answer.accepted, answer.findings) == (True, ()), step["builder"]
    assert answer.state == state


def check_receipt(answer, key):
    return receipt.check(answer, RECEIPTS["statement"], LogKeys(LogKey.parse(key)).open)


def test_a_receipt_holds_only_under_its_ledgers_key(verifies):
    kept = check_receipt(RECEIPTS["receipt"], RECEIPTS["key"])
    assert verifies(kept, RECEIPTS["key"]) and not verifies(kept, RECEIPTS["other_key"])
    with pytest.raises(Unverified):
        check_receipt(RECEIPTS["receipt"], RECEIPTS["other_key"])


@each(RECEIPTS["tampered"])
def test_a_tampered_receipt_is_refused(case, verifies):
    tampered = RECEIPTS["receipt"] | case["set"]
    with pytest.raises(Unverified):
        check_receipt(tampered, RECEIPTS["key"])
    assert not verifies({"statement": RECEIPTS["statement"]} | tampered, RECEIPTS["key"])


def answers(answer, asked):
    who_and_when = asked["asker"], asked["now_ms"] / 1000
    if "request" in asked:
        return answers_screening(answer, asked["request"], *who_and_when)
    return answers_score(answer, asked["did"], asked["query"], *who_and_when)


@each(SEALS["answers"])
def test_a_seal_holds_only_under_its_ledgers_key(case, verifies):
    answer = case["answer"]
    check_seal(answer, SEALS["key"])
    assert answers(answer, case["asked"])
    assert verifies(answer, SEALS["key"]) and not verifies(answer, SEALS["other_key"])
    with pytest.raises(Unverified, match="not signed by the ledger's key"):
        check_seal(answer, SEALS["other_key"])


@each(SEALS["tampered"])
def test_a_tampered_answer_is_refused(case, verifies):
    place = answer = copy.deepcopy(ANSWERS[case["of"]]["answer"])
    *way, member = case["path"].split(".")
    for name in way:
        place = place[name]
    place[member] = case["value"]
    with pytest.raises(Unverified):
        check_seal(answer, SEALS["key"])
    assert not verifies(answer, SEALS["key"])


@each(SEALS["other_questions"])
def test_an_answer_does_not_pass_for_that_to_another_question(case):
    good = ANSWERS[case["of"]]
    assert not answers(good["answer"], good["asked"] | case["asked"])
