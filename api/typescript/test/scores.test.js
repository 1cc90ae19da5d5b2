import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { checkSeal } from "counterfoil-client";
import { Ledger, ORDER } from "./ledger.js";

test("scores and shortlists are sealed, now and for every earlier size", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  for (let deals = 0; deals < 3; deals++) {
    const acceptance = await seller.accept((await buyer.propose(seller.did, { ...ORDER, capability: "bolts" })).jws);
    await seller.flush();
    await buyer.receipt((await buyer.confirm(acceptance.jws)).ticket);
  }
  const score = await buyer.reputation(seller.did, { role: "provider", capability: "bolts", stake: 50.5, currency: "CHF" });
  assert.ok(score.evidence.good > 0);
  writeFileSync(ledger.path("score.json"), JSON.stringify(score));
  ledger.run("verify", "score.json");
  checkSeal(JSON.parse(JSON.stringify(score)), ledger.path("data/log.vkey"));
  for (const size of [1, 2, 3, 4, 6, 7, 8, 13])
    assert.equal((await buyer.reputation(seller.did, { size })).seal.size, size);

  const request = {
    candidates: [seller.did],
    preferences: { days: { max: 3 }, to: ["fr"] },
    weights: { risk: 0.5 },
    limit: undefined,
    stake: { amount: 50, currency: "EUR" },
    trusts: [],
  };
  const { shortlist, excluded } = await buyer.screen(request);
  assert.deepEqual(
    [...shortlist, ...excluded].map((it) => it.did),
    [seller.did],
  );
});

test("a sealed answer to another question is refused", async (t) => {
  const ledger = await Ledger.open(t);
  const url = await ledger.relay(t, ({ path }, pass) => pass(path.replace("provider", "requester").replace("=5000", "=5")));
  const buyer = await ledger.client("buyer", { url, outbox: undefined });
  await assert.rejects(buyer.reputation(buyer.did, { role: "provider" }), /another question/);
  await assert.rejects(buyer.reputation(buyer.did, { stake: 5000, currency: "EUR" }), /another question/);
});
