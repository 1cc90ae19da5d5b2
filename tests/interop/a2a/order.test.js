// A buyer on the official Python SDK and a seller on the official JavaScript one, each in its own process.
import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";
import { Ledger, ORDER, REPOSITORY, end, firstLine } from "../../../api/typescript/test/ledger.js";
import { a2a } from "counterfoil-client";

const HERE = `${REPOSITORY}tests/interop/a2a`;
const MARK = / +(#|\/\/) \+$/;
const ANSWER = "All of them left our warehouse.\n";

const linesOf = (file) => readFileSync(`${HERE}/${file}`, "utf8").split("\n");
const added = (file) =>
  linesOf(file)
    .filter((line) => MARK.test(line))
    .map((line) => line.replace(MARK, "").trim());

/** Copies both agents to the ledger's folder, with the lines that `keep` takes, and gives the seller's URL. */
async function startSeller(t, ledger, keep = () => true) {
  for (const file of ["buyer.py", "seller.js", "package.json"])
    writeFileSync(ledger.path(file), linesOf(file).filter(keep).join("\n"));
  symlinkSync(`${HERE}/node_modules`, ledger.path("node_modules"));
  const options = { cwd: ledger.folder, env: ledger.environment("seller"), stdio: ["ignore", "pipe", "inherit"] };
  const seller = spawn(process.execPath, ["seller.js"], options);
  t.after(() => end(seller));
  return firstLine(seller);
}

async function runBuyer(ledger, url) {
  const env = { ...ledger.environment("buyer"), PYTHONPATH: `${REPOSITORY}api/python/src` };
  return (await promisify(execFile)("python3", ["buyer.py", url], { cwd: ledger.folder, env })).stdout;
}

test("they close an order and dispute it, and the buyer's bundle verifies with no ledger", async (t) => {
  const ledger = await Ledger.open(t);
  assert.equal(await runBuyer(ledger, await startSeller(t, ledger)), ANSWER);

  const reader = await ledger.client("buyer", { outbox: undefined });
  const [{ key, state }] = await reader.sessions();
  assert.equal(state, "DELIVERED");
  assert.deepEqual((await reader.record(key)).unheard, []);
  const [complaint] = (await reader.session(key)).dispute.complaints;
  assert.deepEqual([complaint.by, complaint.ground, complaint.status], [reader.did, "wrong_quantity", "contested"]);
  await ledger.stop();
  assert.match(ledger.run("verify", "evidence.zip"), /contested/i);
});

test("the seller asks for the extension and activates it, and signs no other price than its own", async (t) => {
  const ledger = await Ledger.open(t);
  const [url, buyer] = [await startSeller(t, ledger), await ledger.client("buyer")];
  const seller = a2a.didOf(await (await fetch(`${url}/.well-known/agent-card.json`)).json());
  const send = async (amount, activation) => {
    const metadata = a2a.metadata(await buyer.propose(seller, { ...ORDER, amount }));
    const message = { messageId: amount, role: "ROLE_USER", parts: [{ data: ORDER.document }], metadata };
    const headers = { "content-type": "application/json", "A2A-Version": "1.0", ...activation };
    const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "SendMessage", params: { message } });
    const response = await fetch(`${url}/a2a`, { method: "POST", headers, body });
    const answer = await response.json();
    return [
      answer.error?.code,
      response.headers.get("A2A-Extensions"),
      (await a2a.receive(buyer, answer)).map((act) => act.type),
    ];
  };
  assert.deepEqual(await send("100.00 CHF"), [-32008, null, []]);
  assert.deepEqual(await send("100.00 CHF", { "A2A-Extensions": a2a.URI }), [
    undefined,
    a2a.URI,
    ["accept", "deliver"],
  ]);
  assert.deepEqual((await send("1.00 CHF", { "A2A-Extensions": a2a.URI }))[2], []);
});

test("without the marked lines they trade as before, and the ledger hears nothing", async (t) => {
  const ledger = await Ledger.open(t);
  assert.equal(await runBuyer(ledger, await startSeller(t, ledger, (line) => !MARK.test(line))), ANSWER);
  assert.deepEqual(await (await ledger.client("buyer")).sessions(), []);
});

test("each agent gains at most ten ordinary lines, which are the README's", () => {
  const readme = readFileSync(`${REPOSITORY}README.md`, "utf8");
  for (const [file, language] of [
    ["buyer.py", "python"],
    ["seller.js", "js"],
  ]) {
    assert.ok(added(file).length <= 10 && added(file).every((line) => line.length <= 100), file);
    const shown = readme.split(`\`\`\`${language}\n`)[1].split("```")[0].split("\n");
    assert.deepEqual(shown.map((line) => line.replace(/(^|\s)(#|\/\/) .*/, "").trim()).filter(Boolean), added(file));
  }
});
