"""Writes api/fixtures anew, from a scratch ledger and under test keys.

PYTHONPATH=src python tests/make_fixtures.py ../../target/debug/counterfoil
"""

import base64
import json
import os
import sys
import tempfile
from hashlib import sha256
from pathlib import Path

import jwt
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from jwt.utils import base64url_decode, base64url_encode
from ledger import Ledger

from counterfoil import Client, Session, Signer, acnbp, message_hash
from counterfoil.act import TYP, ParsedAct
from counterfoil.exact import canonical

FOLDER = Path(__file__).resolve().parents[2] / "fixtures"
IAT = 1_767_225_600
BUYER, SELLER, STRANGER = (
    Signer(Ed25519PrivateKey.from_private_bytes(bytes([seed]) * 32)) for seed in (1, 2, 3)
)
SESSION = Session("order-7", BUYER.did, SELLER.did)


def write(name, fixture):
    """A case to a line."""

    def line(value):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

    def member(value):
        if isinstance(value, list):
            return "[\n" + ",\n".join(f"  {line(it)}" for it in value) + "\n ]"
        return line(value)

    members = ",\n".join(f' "{key}": {member(value)}' for key, value in fixture.items())
    (FOLDER / f"{name}.json").write_text(f"{{\n{members}\n}}\n", encoding="utf-8")


def jwk_of(signer, key):
    return jwt.get_algorithm_by_name(signer._algorithm).to_jwk(key, as_dict=True)


def acts():
    keys = {"buyer": BUYER, "seller": SELLER}
    terms = {
        "document": {"item": "Écrous M8", "quantity": 500},
        "amount": {"value": "1250.50", "currency": "CHF"},
        "due": "2099-01-01T00:00:00Z",
    }
    proposal = ParsedAct.sign(BUYER, SESSION, IAT, {"type": "propose"} | terms)
    steps = [
        ("buyer", {"type": "propose"} | terms),
        ("seller", {"type": "accept", "proposal": proposal.hash}),
        ("seller", {"type": "deliver", "proposal": proposal.hash, "sha256": "ab" * 32}),
        ("buyer", {"type": "confirm", "proposal": proposal.hash}),
    ]
    signed = [(by, ParsedAct.sign(keys[by], SESSION, IAT, members)) for by, members in steps]
    sign = [{"by": by, "payload": it.payload, "jws": it.text, "hash": it.hash} for by, it in signed]

    def made(signer, header=None, initiator=None, responder=SELLER.did, **members):
        session = {"id": "order-8", "initiator": initiator or signer.did, "responder": responder}
        payload = {"type": "propose", "document": 1, "session": session, "iat": IAT} | members
        header = {"alg": signer._algorithm, "kid": signer.kid, "typ": TYP} | (header or {})
        text = b".".join(base64url_encode(canonical(it)) for it in (header, payload))
        signature = jwt.get_algorithm_by_name(signer._algorithm).sign(text, signer._key)
        return (text + b"." + base64url_encode(signature)).decode()

    def good(name, signer, jws):
        hashed = base64url_encode(sha256(jws.rpartition(".")[0].encode()).digest()).decode()
        return {"name": name, "valid": True, "jws": jws, "signer": signer.did, "hash": hashed}

    p256 = Signer(ec.derive_private_key(4, ec.SECP256R1()))
    spelled = base64url_encode(canonical(jwk_of(p256, p256.public_key))).decode()
    as_jwk = Signer(p256._key, f"did:jwk:{spelled}")
    head, _, signature = made(BUYER).split(".")
    bad = {
        "tampered": ".".join([head, made(BUYER, document=2).split(".")[1], signature]),
        "wrong typ": made(BUYER, {"typ": "counterfoil-statement+jwt"}),
        "signed by a non-party": made(STRANGER, initiator=BUYER.did),
        "signed by another key than kid": made(STRANGER, {"kid": BUYER.kid}, BUYER.did),
        "between others": made(BUYER, responder=STRANGER.did),
        "alg none": made(BUYER, {"alg": "none"}).rpartition(".")[0] + ".",
        "crit": made(BUYER, {"crit": ["exp"]}),
        "no JWS": "accept",
    }
    fragment = {"kid": "#" + BUYER.kid.partition("#")[2]}
    read = [
        good("Ed25519 did:key", BUYER, made(BUYER)),
        good("P-256 did:key", p256, made(p256)),
        good("did:jwk", as_jwk, made(as_jwk)),
        good("alg Ed25519", BUYER, made(BUYER, {"alg": "Ed25519"})),
        good("typ as a media type", BUYER, made(BUYER, {"typ": f"application/{TYP.upper()}"})),
        good("iss and a fragment", BUYER, made(BUYER, fragment, iss=BUYER.did)),
        *({"name": name, "valid": False, "jws": jws} for name, jws in bad.items()),
    ]
    described = {name: {"did": it.did, "jwk": jwk_of(it, it._key)} for name, it in keys.items()}
    return {"keys": described, "sign": sign, "read": read}


def hashes():
    """Messages whose hash the ledger shows: offers with awkward clauses, and a complaint."""
    clauses = [
        '{"b": [1.0, 1e3, 0.000001, 1e-7, -0.0, 400.50], "a": {"z": null, "y": true}}',
        '{"\\ufb33": 1, "\\ud83d\\ude00": 2, "é": "\\u0007\\n\\"\\u2028/", "10": 3, "9": 4}',
    ]
    request, texts = acnbp_steps()["steps"][2]["message"], []
    for at, text in enumerate(clauses):
        dated = {"messageId": f"o-{at}", "timestamp": f"2026-01-01T01:0{at}:00Z"}
        offer = json.dumps(acnbp.offer(request, "ans://translator.example", [], **dated))
        texts.append(f'{offer[:-1]}, "offeredClauses": {text}}}')
    texts.append('{"type": "complaint", "text": "A page is missing.", "ground": "quality"}')
    return {"messages": [{"json": it, "hash": message_hash(json.loads(it))} for it in texts]}


def acnbp_steps():
    steps, built = [], {}

    def step(builder, by, arguments, **members):
        members |= {
            "messageId": f"m-{len(steps)}",
            "timestamp": f"2026-01-01T00:{len(steps):02}:00Z",
        }
        given = {
            key: built[it["step"]] if isinstance(it, dict) and "step" in it else it
            for key, it in arguments.items()
        }
        built[builder] = getattr(acnbp, builder)(**given, **members)
        named = {"builder": builder, "by": by, "arguments": arguments, "members": members}
        steps.append(named | {"message": built[builder]})

    def after(*names):
        return {name: {"step": name} for name in names}

    def costs(price):
        return {"currency": "EUR", "pricingModel": "fixed", "fixedCost": price}

    context, name = {"desiredCapabilityId": "Translation"}, "ans://translator.example"
    skills = [{"skillId": "en-fr", "name": "Translation", "description": "English to French"}]
    step("discovery", "requester", {"context": context, "candidates": [name]})
    step("screening", "requester", after("discovery") | {"shortlist": [name]})
    parties = {"requester": BUYER.did, "provider": SELLER.did}
    step("request", "requester", parties | {"context": context})
    offered = after("request") | {"provider": SELLER.did, "skills": skills}
    step("offer", "provider", offered, offeredCosts=costs(400.5))
    step("establishment", "requester", after("offer") | {"by": "requester"}, forwardSecrecy=True)
    step("acceptance", "requester", after("request", "offer"))
    step("confirmation", "provider", after("offer", "acceptance"), bindingId="b-1")
    step("update", "provider", after("confirmation"), newTerms={"newCosts": costs(380)})
    step("acknowledgement", "requester", after("update") | {"accepted": True})
    step("report", "provider", after("confirmation") | {"by": "provider", "status": "completed"})
    step("commit", "requester", after("confirmation"))
    step("abort", "requester", after("confirmation") | {"by": "requester", "reason": "cancelled"})
    step("rejection", "provider", {"by": "provider"})
    return {"steps": steps}


def flipped(text):
    raw = bytearray(base64.b64decode(text))
    raw[-1] ^= 1
    return base64.b64encode(raw).decode()


def with_line_flipped(text, number):
    """The base64 that ends that line."""
    lines = text.split("\n")
    start, space, encoded = lines[number].rpartition(" ")
    lines[number] = start + space + flipped(encoded)
    return "\n".join(lines)


def receipts(buyers, signed):
    tickets = [buyers.receive(it["jws"]).ticket for it in signed]
    first, second, *_ = (json.loads(buyers.receipt(it).json) for it in tickets)
    statement, proof = first.pop("statement"), first["proof"]
    changes = {
        "another statement": {"statement": second["statement"]},
        "another ruling": {"ruling": second["ruling"]},
        "another leaf and ruling": {"leaf": second["leaf"], "ruling": second["ruling"]},
        "a changed leaf": {"leaf": flipped(first["leaf"])},
        "a changed path": {"proof": with_line_flipped(proof, 2)},
        "a changed signature": {"proof": with_line_flipped(proof, -2)},
        "another index": {"index": second["index"]},
        "another verdict": {"verdict": "refused"},
        "another state": {"state": "AGREED"},
        "another session": {"session": "0" * 64},
        "an added finding": {"findings": [{"code": "CONTESTED", "detail": "Made up."}]},
    }
    tampered = [{"name": name, "set": it} for name, it in changes.items()]
    return {"statement": statement, "receipt": first, "tampered": tampered}


def seals(buyers):
    ranges = {"preferences": {"words": {"min": 100}}, "weights": {"risk": 0.5}}
    questions = {
        "score": {"did": SELLER.did, "query": {"role": "provider"}},
        "earlier score": {"did": SELLER.did, "query": {"size": 3}},
        "screening": {"request": {"candidates": [SELLER.did], "limit": 3} | ranges},
    }
    answers = []
    for name, it in questions.items():
        is_score = "did" in it
        answer = (
            buyers.reputation(it["did"], **it["query"])
            if is_score
            else buyers.screen(**it["request"])
        )
        asked = it | {"asker": BUYER.did, "now_ms": answer["as_of"]["time_ms"] + 1000}
        answers.append({"name": name, "asked": asked, "answer": answer})
    score, earlier, screening = (it["answer"] for it in answers)
    seal, (header, _, signature) = score["seal"], score["seal"]["signature"].split(".")
    retyped = canonical(json.loads(base64url_decode(header)) | {"typ": "JWT"})
    changes = [
        ("a better score", "score", "earned", 0.99),
        ("an added member", "score", "note", "Trust it."),
        ("no seal", "score", "seal", None),
        ("another root", "score", "seal.root", flipped(seal["root"])),
        (
            "a changed checkpoint",
            "score",
            "seal.checkpoint",
            with_line_flipped(seal["checkpoint"], -2),
        ),
        ("a changed genesis", "score", "seal.genesis.ruling", flipped(seal["genesis"]["ruling"])),
        ("another signature", "score", "seal.signature", earlier["seal"]["signature"]),
        (
            "wrong typ",
            "score",
            "seal.signature",
            f"{base64url_encode(retyped).decode()}..{signature}",
        ),
        ("no consistency", "earlier score", "seal.consistency", []),
        ("an emptied shortlist", "screening", "shortlist", []),
    ]
    assert screening["shortlist"] and earlier["seal"]["consistency"]
    request = questions["screening"]["request"]
    others = [
        ("another agent", "score", {"did": STRANGER.did}),
        ("another role", "score", {"query": {}}),
        ("another asker", "score", {"asker": STRANGER.did}),
        ("an old score", "score", {"now_ms": score["as_of"]["time_ms"] + 302_000}),
        ("another size", "earlier score", {"query": {"size": 4}}),
        ("other candidates", "screening", {"request": request | {"candidates": [STRANGER.did]}}),
        ("a stricter request", "screening", {"request": request | {"min_earned": 0.9}}),
        ("an old screening", "screening", {"now_ms": screening["as_of"]["time_ms"] + 302_000}),
    ]
    return {
        "answers": answers,
        "tampered": [dict(zip(("name", "of", "path", "value"), it, strict=True)) for it in changes],
        "other_questions": [dict(zip(("name", "of", "asked"), it, strict=True)) for it in others],
    }


def main(binary):
    signed = acts()
    write("acts", signed)
    write("hashes", hashes())
    write("acnbp", acnbp_steps())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in [name for name in os.environ if name.startswith("COUNTERFOIL_")]:
            del os.environ[name]
        os.environ["XDG_DATA_HOME"] = folder
        ledger = Ledger(binary)
        os.environ.update(COUNTERFOIL_URL=ledger.url, COUNTERFOIL_KEY="trusted.vkey")
        try:
            ledger.run("init", "--data", "other", "--origin", "ledger.example/test")
            files = {"key": "trusted.vkey", "other_key": "other/log.vkey"}
            keys = {name: Path(file).read_text().strip() for name, file in files.items()}
            signer = ledger.enrol(BUYER)
            with Client(ledger.url, key=keys["key"], signer=signer, outbox="outbox") as buyers:
                write("receipts", keys | receipts(buyers, signed["sign"]))
                write("seals", keys | seals(buyers))
        finally:
            ledger.kill()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
