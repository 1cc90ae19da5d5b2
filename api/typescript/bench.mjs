// Times the client against the ledger in the COUNTERFOIL_* variables, as an enrolled signer.
//
//   node bench.mjs COUNTERPARTY_DID
//
// It prints rows of a name, the median and the longest time in milliseconds.
import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, Signer } from "counterfoil-client";

const WARM_UP = 2;
const ORDER = { document: { sku: "bolt-m8", quantity: 40 }, amount: "100.00 CHF" };

/** `prepare` is not timed, and `work` is given its result. */
async function time(name, runs, work, prepare) {
  const times = [];
  for (let run = -WARM_UP; run < runs; run++) {
    const [given, start] = [await prepare?.(), performance.now()];
    await work(given);
    if (run >= 0) times.push(performance.now() - start);
  }
  times.sort((a, b) => a - b);
  console.log(`| TypeScript: ${name} | ${times[runs >> 1].toFixed(2)} | ${times.at(-1).toFixed(2)} |`);
}

const counterparty = process.argv[2];
assert.ok(counterparty, "usage: node bench.mjs COUNTERPARTY_DID");
const folder = mkdtempSync(join(tmpdir(), "counterfoil-bench-"));
const client = await Client.open({ outbox: join(folder, "own") });
// An acceptance needs a second key, which needs no enrolment.
const guest = await Client.open({
  outbox: join(folder, "guest"),
  signer: new Signer(generateKeyPairSync("ed25519").privateKey),
});
const recorded = async (by, ticket) => assert.equal((await by.receipt(ticket)).verdict, "accepted");

let count = 0;
const objection = ({ session }) => ({
  protocol: "agreement",
  session,
  voice: "own",
  message: { type: "objection", text: `${count++}` },
});

/** After a pause in which the ledger's limit of 2,000 statements a second makes room. */
async function thousand() {
  const deals = await Promise.all(Array.from({ length: 10 }, () => client.propose(counterparty, ORDER)));
  await client.flush();
  await sleep(600);
  return deals.flatMap((deal) => Array.from({ length: 100 }, () => objection(deal)));
}

try {
  const deal = await client.propose(counterparty, ORDER);
  await time(
    "one deposit, to disk",
    100,
    () => client.deposit(objection(deal)),
    () => client.flush(),
  );
  await time("one deposit, to its checked receipt", 200, async () =>
    recorded(client, await client.deposit(objection(deal))),
  );
  await time(
    "1,000 deposits, to their checked receipts",
    5,
    async (deposits) => recorded(client, (await client.depositAll(deposits)).at(-1)),
    thousand,
  );
  await time("propose and accept, to both checked receipts", 100, async () => {
    const order = await client.propose(guest.did, ORDER);
    await recorded(client, order.ticket);
    await recorded(guest, (await guest.accept(order.jws)).ticket);
  });
  await client.flush();
  assert.deepEqual(client.unsettled(), []);
} finally {
  await Promise.all([client.close(), guest.close()]);
  rmSync(folder, { recursive: true });
}
