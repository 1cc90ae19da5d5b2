"""Files to verify, sound and tampered with. They are made in the folder of a running ledger."""

import json
import subprocess
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

from command import URL, counterfoil
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

GOLDEN = Path(__file__).resolve().parent.parent / "golden"
KEY = {"key": "data/log.vkey"}
DISPUTED = "renewal-2027"
VERIFIED, REFUSED, UNUSABLE, UNDECIDED = range(4)
NUMBERS = count()

Members = dict[str, bytes]


@dataclass(frozen=True)
class Case:
    file: str
    flags: dict[str, str] = field(default_factory=lambda: KEY)
    exit: int = VERIFIED
    """What the command must exit with, so that two verifiers cannot agree by both failing."""
    says: str = ""
    has_report: bool = False
    """Whether the two reports are compared too."""


def saved(name: str, content: bytes) -> str:
    path = f"{next(NUMBERS)}-{name.replace('/', '-')}"
    Path(path).write_bytes(content)
    return path


def unzipped(file: str) -> Members:
    with ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(name: str, members: Members, compression: int = ZIP_DEFLATED) -> str:
    path = saved(f"{name}.zip", b"")
    with ZipFile(path, "w", compression) as archive:
        for member, content in members.items():
            archive.writestr(member, content)
    return path


def flipped(content: bytes, at: int) -> bytes:
    return content[:at] + bytes([content[at] ^ 1]) + content[at:][1:]


def base64url(content: bytes) -> bytes:
    return urlsafe_b64encode(content).rstrip(b"=")


def forged(name: str, members: Members, **manifest: object) -> str:
    """As a dishonest ledger would make it: the manifest fits, and has the ledger's signature."""
    hashes = {name: sha256(it).hexdigest() for name, it in members.items() if not name.startswith("manifest.")}
    text = json.dumps(json.loads(members["manifest.json"]) | {"members": hashes} | manifest).encode()
    payload = json.dumps({"sha256": sha256(text).hexdigest()}, separators=(",", ":")).encode()
    signed = members["manifest.jws"].split(b".")[0] + b"." + base64url(payload)
    seed = urlsafe_b64decode(json.loads(Path("data/ledger.jwk").read_text())["d"] + "=")
    jws = signed + b"." + base64url(Ed25519PrivateKey.from_private_bytes(seed).sign(signed))
    return zipped(name, members | {"manifest.json": text, "manifest.jws": jws})


def golden() -> Iterator[Case]:
    flags = {"policy": "policy", "timestamp-roots": "roots.pem", "document": "seller.json", "receipts": "receipts.json"}
    files = sorted(GOLDEN.glob("*/*.zip"))
    assert len(files) >= 8
    for file in files:
        yield Case(str(file), {"key": str(next(file.parent.glob("*.vkey")))}, has_report=True)
        if given := {flag: str(path) for flag, name in flags.items() if (path := file.parent / name).exists()}:
            yield Case(str(file), given, says="stamped the tree at")
    bundle = GOLDEN / "bundle-v2"
    yield Case(str(bundle / "evidence.zip"), exit=REFUSED, says="does not meet the given key")


def shown(session: str) -> Any:
    return json.loads(counterfoil("show", session, "--json", "--data", "data"))


def first_receipt(session: str) -> dict[str, Any]:
    """The demo keeps no receipts, but an entry and its proof are one."""
    view = shown(session)
    entry = view["entries"][0]
    with build_opener(ProxyHandler({})).open(f"{URL}/v1/proofs/inclusion?index={entry['index']}") as answer:
        proof = answer.read().decode()
    members = ("index", "verdict", "findings", "state", "leaf", "ruling", "statement")
    return {name: entry[name] for name in members} | {"session": view["session"]["key"], "proof": proof}


def fresh() -> Iterator[Case]:
    """Leaves a2cn.zip, a disputed deal, and export.zip."""
    sessions = json.loads(counterfoil("sessions", "--data", "data", "--json"))["sessions"]
    chosen = {it["protocol"]: it["key"] for it in sessions} | {"a2cn": DISPUTED}
    assert set(chosen) >= {"a2cn", "acnbp", "agreement", "ap2", "handshake"}
    outside = {"policy": "policy", "timestamp-roots": "roots.pem"}
    for protocol, session in chosen.items():
        bundle = f"{protocol}.zip"
        counterfoil("bundle", session, "--out", bundle, "--data", "data")
        receipt = saved("receipt.json", json.dumps(first_receipt(session)).encode())
        yield Case(bundle, outside | {"receipts": receipt}, says="quorum had cosigned", has_report=True)
        yield Case(receipt, says="signed it")
    for name, terms in [("export.zip", []), ("terms.zip", ["--with-terms"])]:
        counterfoil("export", "--out", name, "--signer", "data/buyer.jwk", "--zone", "Europe/Berlin", *terms)
        yield Case(name, outside, has_report=True)
    yield Case("bulk.zip", has_report=True)
    yield Case("unlogged.zip", says="NO FRESH CUT-OFF")
    counterfoil("monitor", "--once", "--state", "tiles")
    yield Case("a2cn.zip", KEY | {"tiles": "tiles"}, says="public leaves")
    yield Case("export.zip", KEY | {"tiles": "data/exhibits"}, UNDECIDED, "the tiles cannot be used")
    record = counterfoil("show", chosen["agreement"], "--record", "--data", "data")
    yield Case(saved("record.json", record.encode()), {})
    purchase = shown("lamps-Lumen")
    artefacts = [it["message"] for it in purchase["entries"] if it["type"].startswith(("checkout", "payment"))]
    file = saved("purchase.jsonl", "\n".join(map(json.dumps, artefacts)).encode())
    yield Case(file, {"merchant": purchase["session"]["responder"]})
    yield Case(file, {"merchant": json.loads(Path("data/seller.jwk").read_text())["kid"].split("#")[0]}, REFUSED)


def tampered(sound: Case) -> Iterator[Case]:
    """By someone without the ledger's key."""
    members, content = unzipped(sound.file), Path(sound.file).read_bytes()
    refused = replace(sound, exit=REFUSED)
    # One of each kind, where an export has many.
    for name in {Path(name).suffix or name: name for name in members if members[name]}.values():
        changed = members | {name: flipped(members[name], len(members[name]) // 2)}
        yield replace(refused, file=zipped(f"changed-{name}", changed))
    for name in ("manifest.json", "checkpoint", "report.html"):
        yield replace(refused, file=zipped(f"without-{name}", {key: it for key, it in members.items() if key != name}))
    yield replace(refused, file=zipped("added", members | {"<img src=x>\u202e.txt": b"pay"}), says="has been added")
    yield replace(refused, file=saved("short.zip", content[:-30]), says="its end is missing")
    with ZipFile(sound.file) as archive:
        report = archive.getinfo("report.html")
    damaged = flipped(content, report.header_offset + report.compress_size // 2)
    yield replace(refused, file=saved("flipped.zip", damaged), says="report.html")


def repacked() -> Iterator[Case]:
    members = unzipped("a2cn.zip")
    finder = {f"Beweis März/{name}": it for name, it in members.items()} | {".DS_Store": b"\0"}
    yield Case(zipped("finder", finder), says="passed over")
    yield Case(zipped("nested", {"a2cn.zip": Path("a2cn.zip").read_bytes()}), exit=UNDECIDED)
    yield Case(zipped("bzip2", members, ZIP_BZIP2), exit=UNDECIDED)
    yield Case(zipped("outside", members | {"../up": b""}), exit=REFUSED)
    yield Case(zipped("keyed", members | {"log.vkey": Path("data/log.vkey").read_bytes()}), {}, UNUSABLE)
    wrong = {"is empty": b"", "neither": b"%PDF-1.7\xff", "web page": members["report.html"], "cut short": b'{"leaf": "'}
    for words, content in (wrong | {"nested deeper": b"[" * 100_000}).items():
        yield Case(saved("wrong", content), exit=REFUSED, says=words)


def dishonest() -> Iterator[Case]:
    """By the ledger itself, so that the checks behind the manifest's are reached."""
    members = unzipped("a2cn.zip")
    lines = members["entries.jsonl"].splitlines(keepends=True)
    yield Case(forged("same", members))
    changes = {
        "dropped": {"entries.jsonl": b"".join(lines[:-3] + lines[-2:])},
        "swapped": {"entries.jsonl": b"".join([*lines[:-3], lines[-2], lines[-3], lines[-1]])},
        "slanted": {"report.html": members["report.html"].replace(b"105,000", b"5,000")},
        "repriced": {"record.json": members["record.json"].replace(b"10500000", b"500000")},
        "unproven": {"streams.json": b"[]"},
        "exhibit": {next(name for name in members if name.startswith("exhibits/")): b"another"},
    }
    for name, change in changes.items():
        yield Case(forged(name, members | change), exit=REFUSED)
    yield Case(forged("newer", members, report=99), exit=UNDECIDED)
    yield Case(forged("older", members, report=1), exit=REFUSED)


def altered_json() -> Iterator[Case]:
    receipt = first_receipt(DISPUTED)
    yield Case(saved("utf-16.json", json.dumps(receipt).encode("utf-16")))
    for member in ("leaf", "ruling", "proof", "statement"):
        text = flipped(receipt[member].encode(), len(receipt[member]) - 10).decode()
        yield Case(saved(f"{member}.json", json.dumps(receipt | {member: text}).encode()), exit=REFUSED)
    # A bare record has no hash around it, so only the signature itself can fail: of EdDSA, and of ES256.
    record = json.loads(Path(next(Path().glob("*-record.json"))).read_text())
    for act in ("proposal", "acceptance"):
        signed, signature = record[act].rsplit(".", 1)
        other = base64url(flipped(urlsafe_b64decode(signature + "=="), 40)).decode()
        yield Case(saved(f"{act}.json", json.dumps(record | {act: f"{signed}.{other}"}).encode()), {}, REFUSED)


def openssl(arguments: str) -> None:
    subprocess.run(["openssl", *arguments.split()], check=True, capture_output=True)


def stamped() -> Iterator[Case]:
    """The browser checks these signatures with other libraries than the command does."""
    members = unzipped("agreement.zip")
    Path("stamped").write_bytes(members["checkpoint"].split(b"\n\n")[0] + b"\n")
    openssl("ts -query -data stamped -sha256 -cert -out query")
    p256, p384, p521 = (f"ec -pkeyopt ec_paramgen_curve:P-{bits}" for bits in (256, 384, 521))
    pss = "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest"
    authorities = [
        ("rsa:2048", "-sha256", "rsa:3072", "sha512", VERIFIED),
        ("rsa:2048", f"-sha384 {pss}", p384, "sha384", VERIFIED),
        (p521, "-sha256", p256, "sha512", VERIFIED),
        (p384, "-sha256", p521, "sha512", VERIFIED),
        ("ed25519", "", p256, "sha256", VERIFIED),
        ("rsa:1024", "-sha256", p256, "sha256", REFUSED),
    ]
    for at, (root, signing, own, digest, result) in enumerate(authorities):
        settings = f"serial=serial\nsigner_cert=tsa.pem\nsigner_key=tsa.key\nsigner_digest={digest}\ndigests=sha256"
        Path("tsa.cnf").write_text(f"[tsa]\ndefault_tsa=it\n[it]\n{settings}\ndefault_policy=1.2.3\n[req]\ndistinguished_name=tsa")
        certify, roots = "req -x509 -config tsa.cnf -noenc -newkey", f"root-{at}.pem"
        openssl(f"{certify} {root} -subj /CN=root -keyout root.key -out {roots} -addext basicConstraints=critical,CA:true")
        issuer = f"-CA {roots} -CAkey root.key {signing} -addext extendedKeyUsage=critical,timeStamping"
        openssl(f"{certify} {own} -subj /CN=tsa -keyout tsa.key -out tsa.pem {issuer}")
        openssl("ts -reply -config tsa.cnf -queryfile query -out reply")
        reply, flags = Path("reply").read_bytes(), KEY | {"timestamp-roots": roots}
        yield Case(forged("stamped", members | {"checkpoint.tsr": reply}), flags, result)
        yield Case(forged("misstamped", members | {"checkpoint.tsr": flipped(reply, -1)}), flags, REFUSED, "time-stamp")
    yield Case("agreement.zip", KEY | {"timestamp-roots": "root-2.pem"}, REFUSED, "none of them signed")


def badly_given() -> Iterator[Case]:
    key = Path("data/log.vkey").read_text()
    yield Case("a2cn.zip", {"key": saved("notepad.txt", f'"{key.strip()}"\r\n'.encode("utf-16"))})
    for flags in [{"key": "a2cn.zip"}, {"key": "data/operator.jwk"}, {"policy": "roots.pem"}]:
        yield Case("a2cn.zip", flags, UNUSABLE)
    for flag in ("receipts", "document", "timestamp-roots"):
        yield Case("a2cn.zip", KEY | {flag: "policy"}, UNUSABLE)


def cases() -> Iterator[Case]:
    yield from golden()
    yield from fresh()
    for file in ("a2cn.zip", "export.zip"):
        yield from tampered(Case(file))
    yield from tampered(Case(str(GOLDEN / "bundle-v1/evidence.zip"), {"key": str(GOLDEN / "bundle-v1/first.vkey")}))
    for more in (repacked, dishonest, altered_json, stamped, badly_given):
        yield from more()
