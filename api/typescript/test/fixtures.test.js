// The cases that every client shares.
import assert from "node:assert/strict";
import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { Signer, Unverified, acnbp, checkSeal, messageHash } from "counterfoil-client";
import { signAct } from "../dist/act.js";
import { checkAnswer } from "../dist/receipt.js";
import { answersQuery, answersRequest, withDefaults } from "../dist/seal.js";
import { LogKey, LogKeys } from "../dist/tlog.js";
import { Ledger, REPOSITORY } from "./ledger.js";

const [ACTS, HASHES, ACNBP, RECEIPTS, SEALS] = ["acts", "hashes", "acnbp", "receipts", "seals"].map((name) =>
  JSON.parse(readFileSync(`${REPOSITORY}api/fixtures/${name}.json`)),
);
const signerOf = (name) => new Signer(createPrivateKey({ key: ACTS.keys[name].jwk, format: "jwk" }));

/** Each builder's arguments in their order, under the fixtures' names. */
const ARGUMENTS = {
  discovery: ["context", "candidates"],
  screening: ["discovery", "shortlist"],
  request: ["requester", "provider", "context"],
  offer: ["request", "provider", "skills"],
  establishment: ["offer", "by"],
  acceptance: ["request", "offer"],
  rejection: ["by"],
  confirmation: ["offer", "acceptance"],
  report: ["confirmation", "by", "status"],
  update: ["confirmation"],
  acknowledgement: ["update", "accepted"],
  commit: ["confirmation"],
  abort: ["confirmation", "by", "reason"],
};

function build(membersOf) {
  const built = {};
  for (const step of ACNBP.steps) {
    const given = ARGUMENTS[step.builder].map((name) => step.arguments[name]);
    built[step.builder] = acnbp[step.builder](...given.map((it) => built[it.step] ?? it), membersOf(step));
  }
  return built;
}

test("an act is signed to the byte", () => {
  for (const { by, payload, jws, hash } of ACTS.sign) {
    const act = signAct(signerOf(by), payload);
    assert.deepEqual([act.jws, act.hash, act.signer], [jws, hash, ACTS.keys[by].did]);
  }
});

test("only the valid acts are taken", async (t) => {
  const seller = await (await Ledger.open(t)).client("seller", { signer: signerOf("seller") });
  for (const { name, jws, valid, signer, hash } of ACTS.read) {
    const act = valid ? await seller.receive(jws) : await assert.rejects(seller.receive(jws), Unverified, name);
    if (valid) assert.deepEqual([act.signer, act.hash], [signer, hash], name);
  }
});

test("a message has its hash", () => {
  for (const { json, hash } of HASHES.messages) assert.equal(messageHash(JSON.parse(json)), hash);
});

test("each builder gives its message", () => {
  assert.deepEqual(Object.keys(acnbp), ACNBP.steps.map((step) => step.builder).sort());
  const built = build((step) => step.members);
  for (const { builder, message } of ACNBP.steps) assert.deepEqual(built[builder], message);
  assert.throws(() => acnbp.commit(built.offer), /the skill_set_offer given has no bindingId/);
});

test("the ledger takes a freshly built deal with no finding, however it ends", async (t) => {
  const ledger = await Ledger.open(t);
  const requester = await ledger.client("buyer", { signer: signerOf("buyer") });
  const provider = await ledger.client("seller", { signer: signerOf("seller") });
  ledger.enrol(requester.did);
  for (const [count, ending, state] of [
    [10, "commit", "COMMITTED"],
    [10, "abort", "ABORTED"],
    [5, "rejection", "REJECTED"],
  ]) {
    const built = build((step) => ({
      ...step.members,
      messageId: undefined,
      timestamp: undefined,
      bindingId: undefined,
    }));
    let receipt;
    for (const { builder, by } of [
      ...ACNBP.steps.slice(0, count),
      ACNBP.steps.find((step) => step.builder === ending),
    ]) {
      const client = { requester, provider }[by];
      const session = {
        id: ending,
        initiator: requester.did,
        responder: ["discovery", "screening"].includes(builder) ? undefined : provider.did,
      };
      receipt = await client.receipt(
        await client.deposit({ protocol: "acnbp", session, voice: "own", message: built[builder] }),
      );
      assert.deepEqual([receipt.verdict, receipt.findings], ["accepted", []], builder);
    }
    assert.equal(receipt.state, state);
  }
});

test("a receipt holds only untouched, and under its ledger's key", () => {
  const check = (receipt, key = RECEIPTS.key) => checkAnswer(receipt, RECEIPTS.statement, new LogKeys(new LogKey(key)));
  assert.equal(check(RECEIPTS.receipt).index, RECEIPTS.receipt.index);
  assert.throws(() => check(RECEIPTS.receipt, RECEIPTS.other_key), Unverified);
  for (const { name, set } of RECEIPTS.tampered)
    assert.throws(() => check({ ...RECEIPTS.receipt, ...set }), Unverified, name);
});

test("a seal holds only untouched, under its ledger's key, and for its question", (t) => {
  const named = (name) => structuredClone(SEALS.answers.find((it) => it.name === name));
  const clock = t.mock.method(Date, "now");
  const answers = (answer, { asker, now_ms, did, query, request }) => {
    clock.mock.mockImplementation(() => now_ms);
    return request ? answersRequest(answer, asker, withDefaults(request)) : answersQuery(answer, asker, did, query);
  };
  for (const { name, answer, asked } of SEALS.answers) {
    checkSeal(answer, SEALS.key);
    assert.ok(answers(answer, asked), name);
    assert.throws(() => checkSeal(answer, SEALS.other_key), /not signed by the ledger's key/);
  }
  for (const { name, of, path, value } of SEALS.tampered) {
    const [{ answer }, steps] = [named(of), path.split(".")];
    steps.slice(0, -1).reduce((place, step) => place[step], answer)[steps.at(-1)] = value;
    assert.throws(() => checkSeal(answer, SEALS.key), Unverified, name);
  }
  for (const { name, of, asked } of SEALS.other_questions)
    assert.ok(!answers(named(of).answer, { ...named(of).asked, ...asked }), name);
});
