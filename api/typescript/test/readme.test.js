import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { acnbp } from "counterfoil-client";
import { Ledger, REPOSITORY } from "./ledger.js";

const PACKAGE = `${REPOSITORY}api/typescript`;
const programs = [...readFileSync(`${PACKAGE}/README.md`, "utf8").matchAll(/```js\n(.*?)```/gs)].map(
  (match) => match[1],
);

test("the first program completes an order, whose evidence verifies", async (t) => {
  const ledger = await Ledger.open(t);
  mkdirSync(ledger.path("node_modules"));
  symlinkSync(PACKAGE, ledger.path("node_modules/counterfoil-client"));
  const options = { cwd: ledger.folder, env: ledger.environment("buyer"), input: programs[0], encoding: "utf8" };
  assert.equal(execFileSync(process.execPath, ["--input-type=module"], options), "COMPLETED []\n");
  ledger.run("verify", "evidence.zip");
});

test("the four ACNBP messages make a binding", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const build = new Function(
    "acnbp",
    "buyer",
    "seller",
    `${programs.at(-1)} return [request, offer, acceptance, confirmation];`,
  );
  const session = { id: "1", initiator: buyer.did, responder: seller.did };
  let receipt;
  for (const [at, message] of build(acnbp, buyer, seller).entries()) {
    const client = at % 2 ? seller : buyer;
    receipt = await client.receipt(await client.deposit({ protocol: "acnbp", session, voice: "own", message }));
  }
  assert.deepEqual([receipt.state, receipt.findings], ["BOUND", []]);
});

test("an install by git URL is the same package as the tarball", () => {
  const [root, own] = [REPOSITORY, `${PACKAGE}/`].map((folder) => JSON.parse(readFileSync(`${folder}package.json`)));
  for (const member of ["name", "version", "license", "engines", "dependencies"])
    assert.deepEqual(root[member], own[member], member);
});
