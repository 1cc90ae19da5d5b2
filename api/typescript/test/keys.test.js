import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { test } from "node:test";
import { Client, Signer } from "counterfoil-client";
import { Ledger, ORDER } from "./ledger.js";

const SAVED = [
  (text) => text,
  (text) => `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`,
  (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
];

test("a key has the command line's DID, however it is saved", async (t) => {
  const ledger = await Ledger.open(t);
  const [file, vkey] = [ledger.path("key"), ledger.path("log+1.vkey")];
  for (const { privateKey, publicKey } of [
    generateKeyPairSync("ed25519"),
    generateKeyPairSync("ec", { namedCurve: "P-256" }),
  ]) {
    const jwk = { ...privateKey.export({ format: "jwk" }), kid: "2027" };
    const pems = (jwk.y ? ["pkcs8", "sec1"] : ["pkcs8"]).map((type) => privateKey.export({ format: "pem", type }));
    writeFileSync(file, pems[0]);
    const did = ledger.run("did", "key").trim();
    for (const text of [
      ...pems,
      JSON.stringify(jwk, null, 2),
      JSON.stringify({ keys: [publicKey.export({ format: "jwk" }), jwk] }),
    ]) {
      for (const save of SAVED) {
        writeFileSync(file, save(text));
        writeFileSync(vkey, save(ledger.key));
        assert.equal((await ledger.client("", { signer: file, key: vkey, outbox: undefined })).did, did);
      }
    }
  }
});

test("a key that cannot be used is named with the cause, and never quoted", async (t) => {
  const ledger = await Ledger.open(t);
  const [file, jwk, other] = [
    ledger.path("key"),
    ...["buyer", "seller"].map((name) => JSON.parse(readFileSync(ledger.path(`${name}.jwk`)))),
  ];
  const encrypted = generateKeyPairSync("ed25519").privateKey.export({
    format: "pem",
    type: "pkcs8",
    cipher: "aes-256-cbc",
    passphrase: "x",
  });
  for (const [content, cause] of [
    [{ ...jwk, d: undefined }, /must be a private key/],
    [{ ...jwk, d: other.d }, /not those of one key/],
    [{ ...other, d: jwk.d }, /not those of one key/],
    [{ ...jwk, kid: other.kid }, /does not spell this key/],
    [{ keys: [jwk, other] }, /several private keys/],
    [`{"d": ${jwk.d}`, /not JSON/],
    [encrypted, /encrypted/],
  ]) {
    writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content));
    assert.throws(
      () => Signer.load(file),
      ({ message }) => cause.test(message) && message.includes(file) && !message.includes(jwk.d),
    );
  }
  assert.throws(() => Signer.load(JSON.stringify(jwk)), /not the key itself/);
  await assert.rejects(ledger.client("buyer", { key: JSON.stringify(jwk) }), {
    message: "the key is not a ledger's key, as in log.vkey",
  });
  await assert.rejects(Client.open(), /set COUNTERFOIL_KEY/);
  await assert.rejects(ledger.client("buyer", { url: "ledger.example" }), /http:\/\/ or https:\/\//);
});

test("a key signs as its did:jwk", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  const did = `did:jwk:${Buffer.from(JSON.stringify(seller.signer.publicKey.export({ format: "jwk" }))).toString("base64url")}`;
  const bare = await ledger.client("seller", { did, outbox: ledger.path("bare") });
  const acceptance = await bare.accept((await buyer.propose(did, ORDER)).jws);
  assert.equal((await buyer.receipt((await buyer.receive(acceptance.jws)).ticket)).state, "AGREED");
});

test("a ledger under a private CA is trusted only with that CA's file", async (t) => {
  const ledger = await Ledger.open(t);
  const flags =
    "req -x509 -newkey ed25519 -noenc -keyout tls.pem -out ca.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", flags.split(" "), { cwd: ledger.folder, stdio: "ignore" });
  const [key, cert] = ["tls.pem", "ca.pem"].map((name) => readFileSync(ledger.path(name)));
  const server = createServer({ key, cert }, (_, response) => response.end('{"sessions": [], "next": null}')).listen(
    0,
    "127.0.0.1",
  );
  t.after(() => server.close());
  await once(server, "listening");
  const options = { url: `https://127.0.0.1:${server.address().port}`, outbox: undefined };
  await assert.rejects((await ledger.client("buyer", options)).sessions(), /self-signed/);
  assert.deepEqual(await (await ledger.client("buyer", { ...options, ca: ledger.path("ca.pem") })).sessions(), []);
});
