import assert from "node:assert/strict";
import { statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { UnknownKey, Unverified, a2a, messageHash } from "counterfoil-client";
import { signAct } from "../dist/act.js";
import { Ledger, ORDER, payloadOf, said } from "./ledger.js";

const stateAfter = async (client, act) => (await client.receipt(act.ticket)).state;

test("an order is completed with a guest, and its bundle verifies with the receipts", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  const order = await buyer.propose(seller.did, { ...ORDER, id: "order-7", due: new Date("2099-01-31T09:00:00Z") });
  assert.deepEqual(order.session, { id: "order-7", initiator: buyer.did, responder: seller.did });
  assert.deepEqual([order.payload.ledger, order.payload.due], ["ledger.example/test", "2099-01-31T09:00:00Z"]);
  const { session } = await buyer.receipt(order.ticket);
  assert.equal(await buyer.record(session), undefined);

  const acceptance = await seller.accept(order.jws);
  const delivery = await seller.deliver(acceptance, { sha256: "ab".repeat(32) });
  assert.deepEqual(await said(seller), ["propose filed", "accept own", "deliver own"]);
  assert.equal(await stateAfter(buyer, await buyer.confirm(delivery.jws)), "COMPLETED");

  const record = { record_type: "counterfoil_agreement", proposal: order.jws, acceptance: acceptance.jws };
  assert.deepEqual(await buyer.record(session), { record, unheard: [] });
  assert.deepEqual(
    (await seller.sessions({ id: "order-7" })).map((it) => it.key),
    [session],
  );
  assert.equal((await seller.entries(session))[0].message.jws, order.jws);
  await buyer.saveBundle(session, ledger.path("evidence.zip"));
  assert.equal(statSync(ledger.path("evidence.zip")).mode & 0o777, 0o600);
  writeFileSync(ledger.path("receipts.jsonl"), [...buyer.receipts(session)].map((it) => JSON.stringify(it)).join("\n"));
  ledger.run("verify", "evidence.zip", "--receipts", "receipts.jsonl");
  await assert.rejects(buyer.saveBundle(session, ledger.path("evidence.zip")), /never overwritten/);
  assert.equal((await seller.bundle(session)).toString("latin1", 0, 2), "PK");
  await assert.rejects(buyer.session("0".repeat(64)), { name: "Problem", code: "SESSION_NOT_FOUND" });
});

test("a proposal is countered, declined or withdrawn, and the ledger judges who may", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const first = await buyer.propose(seller.did, { ...ORDER, ledger: null });
  assert.ok(!("ledger" in first.payload));
  const counter = await seller.propose(buyer.did, { ...ORDER, amount: "1300 CHF", replaces: first.jws });
  assert.deepEqual([counter.session, counter.payload.replaces], [first.session, first.hash]);
  assert.equal(await stateAfter(buyer, await buyer.accept(counter.jws)), "AGREED");

  assert.equal(await stateAfter(seller, await seller.decline(await buyer.propose(seller.did, ORDER))), "REJECTED");
  const third = await buyer.propose(seller.did, ORDER);
  assert.equal((await buyer.receipt((await buyer.accept(third)).ticket)).findings[0].code, "NOT_AUTHOR");
  assert.equal(await stateAfter(buyer, await buyer.withdraw(third)), "WITHDRAWN");
});

test("a proposal's terms show who would pay, and any ledger but this one", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const usual = await seller.receive((await buyer.propose(seller.did, { document: 1 })).jws);
  assert.deepEqual(usual.terms, { buyer: buyer.did, document: 1 });
  const session = { id: "turned", initiator: seller.did, responder: buyer.did };
  const turned = signAct(buyer.signer, { type: "propose", iat: 1, session, document: 1, ledger: "other.example" });
  assert.deepEqual((await seller.receive(turned.jws)).terms, {
    buyer: seller.did,
    document: 1,
    ledger: "other.example",
  });
});

test("a proposal that would sign something else than was meant is not signed", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  for (const [terms, cause] of [
    [{}, /either a document or/],
    [{ ...ORDER, price: 7 }, /no price/],
    [{ ...ORDER, amount: { value: 0.1, currency: "CHF" } }, /may be rounded/],
    [{ document: { quantity: NaN } }, /cannot hold "quantity"/],
    [{ document: "x".repeat(300_000) }, /by its hash/],
  ]) {
    await assert.rejects(buyer.propose(seller.did, terms), cause);
  }
  await assert.rejects(buyer.propose(buyer.did, ORDER), /another party's DID/);
  assert.deepEqual(await said(buyer), []);
});

test("nothing is filed or accepted unless its signature holds and it names this client", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  const order = await buyer.propose(seller.did, ORDER);
  const [header, , signature] = order.jws.split(".");
  const cheaper = Buffer.from(JSON.stringify({ ...order.payload, amount: { value: "1", currency: "CHF" } }));
  const forged = [header, cheaper.toString("base64url"), signature].join(".");
  await assert.rejects(seller.accept(forged), /signature is not that of/);
  await assert.rejects(seller.accept({ ...order, jws: forged }), Unverified);
  await assert.rejects(seller.receiveAll([order.jws, "junk"]), /cannot be read/);
  await assert.rejects(seller.receive(order.jws, { sender: "did:web:other.example" }), /another party/);
  await assert.rejects(seller.receive((await buyer.propose(ledger.keygen("third").did, ORDER)).jws), /between others/);
  assert.deepEqual(await said(seller), []);
  await assert.rejects(seller.accept((await buyer.withdraw(order)).jws), /needs a proposal/);
});

test("the key of a did:web comes from the caller or from the ledger", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  const web = ledger.keygen("web").signingAs("did:web:shop.example");
  const publicKeyJwk = web.publicKey.export({ format: "jwk" });
  const proposalTo = ({ did }) =>
    signAct(web, { type: "propose", iat: 1, document: {}, session: { id: "1", initiator: did, responder: web.did } })
      .jws;
  await assert.rejects(buyer.accept(proposalTo(buyer)), UnknownKey);
  await assert.rejects(seller.accept(proposalTo(seller)), /not checked.*`keys`/);
  await assert.rejects(
    seller.receive(proposalTo(seller), { keys: { [web.did]: buyer.signer.publicKey.export({ format: "jwk" }) } }),
    /not that of/,
  );
  const received = await seller.receive(proposalTo(seller), { keys: { [web.did]: { keys: [publicKeyJwk] } } });
  assert.equal((await seller.accept(received)).payload.proposal, received.hash);

  const method = { id: web.kid, type: "JsonWebKey2020", controller: web.did, publicKeyJwk };
  const document = { id: web.did, verificationMethod: [method], assertionMethod: [web.kid], authentication: [web.kid] };
  writeFileSync(ledger.path("did.json"), JSON.stringify(document));
  ledger.enrol(web.did, "--document", "did.json");
  assert.equal(await stateAfter(buyer, await buyer.accept(proposalTo(buyer))), "AGREED");
});

test("a complaint is contested and then conceded, by its hash", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const order = await buyer.propose(seller.did, ORDER);
  const acceptance = await seller.accept(order.jws);
  const { session } = await seller.receipt(acceptance.ticket);
  const status = async () => (await buyer.session(session)).dispute.complaints[0].status;
  await assert.rejects(seller.answer(acceptance, "concede"), /no complaint/);

  const complaint = await buyer.receipt(await buyer.complain(order, "quality", "Half are bent."));
  await seller.receipt(await seller.answer(acceptance, "contest", "They left straight."));
  assert.equal(await status(), "contested");
  const concession = await seller.receipt(
    await seller.answer({ protocol: "agreement", session: order.session }, "concede"),
  );
  assert.equal(
    payloadOf(concession.statement).message.complaint_hash,
    messageHash(payloadOf(complaint.statement).message),
  );
  assert.equal(await status(), "conceded");
});

test("A2A's card gives the DID, and a task gives the other party's acts once", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const extensions = [{ uri: "urn:other", params: { did: buyer.did } }, a2a.extension(seller.did)];
  const order = await buyer.propose(a2a.didOf({ capabilities: { extensions } }), ORDER);
  assert.throws(() => a2a.didOf({ capabilities: {} }), /does not declare/);
  const acceptance = await seller.accept(order.jws);
  const [asked, accepted, delivered] = [order, acceptance, await seller.deliver(acceptance)].map((act) => ({
    metadata: a2a.metadata(act),
  }));
  const task = { status: { message: delivered }, history: [asked, accepted, delivered] };
  for (const carrier of [{ result: { task } }, { payload: { $case: "task", value: task } }]) {
    assert.deepEqual(
      (await a2a.receive(buyer, carrier)).map((act) => act.type),
      ["accept", "deliver"],
    );
  }
  assert.deepEqual(await said(buyer), ["propose own", "accept filed", "deliver filed"]);
});
