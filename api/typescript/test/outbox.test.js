import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { NotRecorded, Waiting } from "counterfoil-client";
import { Ledger, ORDER, end, eventually, firstLine, payloadOf, said, serve } from "./ledger.js";

const objection = ({ session }, text, more) => ({
  protocol: "agreement",
  session,
  voice: "own",
  message: { type: "objection", text, ...more },
});

/** Another process, in which `client` is open on the buyer's outbox. */
function agent(t, ledger, code, { url = ledger.url, under = [] } = {}) {
  const start = `import { Client } from "${import.meta.resolve("counterfoil-client")}";
    const client = await Client.open({ url: "${url}", outbox: "buyer.outbox", onWarning() {} });
    const propose = () => client.propose("${ledger.signer("seller").did}", { document: {} });`;
  const options = { cwd: ledger.folder, env: ledger.environment("buyer"), stdio: ["ignore", "pipe", "inherit"] };
  const [program, ...words] = [...under, process.execPath, "--input-type=module", "--eval", start + code];
  const child = spawn(program, words, options);
  t.after(() => end(child));
  return child;
}

test("what is handed over while the ledger is down goes in by itself, in order", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  await ledger.stop();
  const order = await buyer.propose(seller.did, ORDER);
  await buyer.withdraw(order);
  await assert.rejects(buyer.flush(0), Waiting);
  await eventually(() => /no answer from/.test(buyer.unsettled()[0].cause));
  await ledger.start();
  await eventually(() => buyer.unsettled().length === 0);
  assert.deepEqual(
    [...buyer.receipts()].map((it) => it.state),
    ["PROPOSED", "WITHDRAWN"],
  );
});

test("a second process is refused, and after kill -9 and a torn write nothing that was taken is lost", async (t) => {
  const ledger = await Ledger.open(t);
  await ledger.stop();
  const child = agent(t, ledger, "for (let n = 1; ; n++) { await propose(); if (n === 20) console.log(n); }");
  assert.equal(await firstLine(child), "20");
  await assert.rejects(ledger.client("buyer"), /open in another client/);
  await end(child);
  appendFileSync(ledger.path("buyer.outbox/journal.jsonl"), '{"ticket":9999,"deposit":{"proto');
  await ledger.start();

  const buyer = await ledger.client("buyer");
  const last = await buyer.propose(ledger.signer("seller").did, ORDER);
  assert.ok(last.ticket > 20);
  assert.deepEqual(await said(buyer), Array(last.ticket).fill("propose own"));
  await buyer.close();
  assert.equal([...(await ledger.client("buyer")).receipts()].length, last.ticket);
  assert.deepEqual(ledger.warnings, []);
});

test("a process ends by itself while the ledger is silent, and its deposit is kept", async (t) => {
  const ledger = await Ledger.open(t);
  let requests = 0;
  const silent = await serve(t, () => requests++);
  assert.deepEqual(await once(agent(t, ledger, "await propose();", { url: silent }), "exit"), [0, null]);
  assert.ok(requests <= 1);
  assert.deepEqual(await said(await ledger.client("buyer")), ["propose own"]);
});

test("a process that waits for a receipt stays until it has it", async (t) => {
  const ledger = await Ledger.open(t);
  const child = agent(
    t,
    ledger,
    "console.log((await client.receipt((await propose()).ticket)).state); await client.close();",
  );
  assert.deepEqual(await Promise.all([firstLine(child), once(child, "exit")]), ["PROPOSED", [0, null]]);
});

test("a deposit fails if its sync does, and so does every later one", async (t) => {
  const ledger = await Ledger.open(t);
  const code = `fs.fdatasync = (_, done) => done(new Error("EIO"));
    (await import("node:module")).syncBuiltinESMExports();
    const first = await propose().catch((error) => error.message);
    console.log(first, await propose().catch((error) => error.message === first));`;
  assert.match(await firstLine(agent(t, ledger, code)), /could not be synced.*EIO true$/);
  assert.deepEqual(await (await ledger.client("buyer", { outbox: undefined })).sessions(), []);
});

test("a write that does not fit fails whole, and the outbox goes on", async (t) => {
  const ledger = await Ledger.open(t);
  const code = `const large = { protocol: "ledger", voice: "own", message: { text: "x".repeat(200_000) } };
    const failure = await client.deposit(large).catch((error) => error.message);
    console.log(failure, (await propose()).ticket);`;
  const child = agent(t, ledger, code, { under: ["sh", "-c", 'ulimit -f 64 && exec "$@"', "sh"] });
  assert.match((await Promise.all([firstLine(child), once(child, "exit")]))[0], /cannot be written: EFBIG.* 1$/);
  assert.deepEqual([await said(await ledger.client("buyer")), ledger.warnings], [["propose own"], []]);
});

test("an outbox is its owner's alone, also under a long path, and a damaged line spares the rest", async (t) => {
  const ledger = await Ledger.open(t);
  const outbox = ledger.path(`${"deep ".repeat(30)}/outbox`);
  const [buyer, journal] = [await ledger.client("buyer", { outbox }), `${outbox}/journal.jsonl`];
  assert.deepEqual([statSync(outbox).mode & 0o777, statSync(journal).mode & 0o777], [0o700, 0o600]);
  await assert.rejects(ledger.client("buyer", { outbox }), /open in another client/);
  for (const id of ["first", "second"]) await buyer.propose(ledger.signer("seller").did, { ...ORDER, id });
  await buyer.close();
  await assert.rejects(buyer.flush(), /closed/);
  await assert.rejects(ledger.client("buyer", { outbox: journal }), /is a folder/);
  await assert.rejects(ledger.client("seller", { outbox }), /is for did:key/);

  writeFileSync(journal, readFileSync(journal, "utf8").replace('"first"', "\0".repeat(7)));
  assert.deepEqual(await said(await ledger.client("buyer", { outbox })), ["propose own"]);
  assert.match(ledger.warnings[0], /damaged line/);
});

test("a guest keeps trying until the session is opened, and its other sessions go on", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  let isCut = true;
  const url = await ledger.relay(t, (_, pass) => (isCut ? { status: 502, text: "Bad Gateway" } : pass()));
  const slow = await ledger.client("buyer", { url, outbox: ledger.path("slow") });
  const early = await seller.accept((await slow.propose(seller.did, ORDER)).jws);
  const other = await seller.accept((await buyer.propose(seller.did, ORDER)).jws);
  assert.equal((await seller.receipt(other.ticket)).state, "AGREED");
  assert.deepEqual(
    seller.unsettled().map((it) => it.cause.split(":")[0]),
    ["NOT_ENROLLED", "NOT_ENROLLED"],
  );
  isCut = false;
  await eventually(() => seller.unsettled().length === 0);
  assert.equal((await seller.receipt(early.ticket)).state, "AGREED");
});

test("a message that waits in the ledger is followed up", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const order = await buyer.propose(seller.did, ORDER);
  const delivery = await seller.deliver(order.jws);
  assert.equal((await seller.receipt(delivery.ticket)).waiting, true);
  await seller.accept(order.jws);
  await eventually(() => seller.unsettled().length === 0);

  const answer = await seller.answer(delivery, "contest");
  await seller.flush();
  assert.deepEqual(
    seller.unsettled().map((it) => [it.ticket, it.state]),
    [[answer, "waiting"]],
  );
  await buyer.receipt(await buyer.complain(order, "quality", "Bent."));
  await eventually(() => seller.unsettled().length === 0);
  assert.equal((await seller.receipt(answer)).verdict, "accepted");
});

test("what is malformed is set aside, the rest goes on, and each can be retried or dismissed", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const order = await buyer.propose(seller.did, ORDER);
  await assert.rejects(buyer.deposit({ ...objection(order, "No voice."), voice: undefined }), /needs a voice/);
  const [large, huge, refused, sound] = await buyer.depositAll([
    objection(order, "x".repeat(300_000)),
    objection(order, "x".repeat(20_000_000)),
    { ...objection(order, "Not mine."), voice: "filed" },
    objection(order, "Sound."),
  ]);
  assert.equal((await buyer.receipt(sound)).verdict, "accepted");
  await assert.rejects(
    buyer.receipt(large),
    (error) => error instanceof NotRecorded && /STATEMENT_TOO_LARGE/.test(error.message),
  );
  assert.deepEqual(
    buyer.unsettled().map((it) => it.state),
    ["aside", "aside", "refused"],
  );

  const first = await buyer.receipt(refused);
  await buyer.retry(refused);
  assert.ok((await buyer.receipt(refused)).index > first.index);
  for (const ticket of [large, huge, refused]) await buyer.dismiss(ticket);
  assert.deepEqual(buyer.unsettled(), []);
  assert.equal((await buyer.receipt(refused)).findings[0].code, "NOT_OWN_WORD");
});

test("many deposits share batches, and pass a busy ledger and a proxy's lower limit in order", async (t) => {
  const ledger = await Ledger.open(t);
  let batches = 0;
  const url = await ledger.relay(t, ({ path, body }, pass) => {
    if (path !== "/v1/batches") return pass();
    if (++batches === 1) return { status: 503, text: '{"status": 503, "code": "OVERLOADED", "detail": ""}' };
    return body.length > 100_000 ? { status: 413, text: "<h1>Too large</h1>" } : pass();
  });
  const buyer = await ledger.client("buyer", { url });
  const order = await buyer.propose(ledger.signer("seller").did, ORDER);
  await Promise.all(Array.from({ length: 300 }, (_, n) => buyer.deposit(objection(order, `${n}`))));
  await buyer.flush(90_000);
  const indexes = [...buyer.receipts()].map((it) => it.index);
  assert.deepEqual([indexes.length, buyer.unsettled()], [301, []]);
  assert.deepEqual(
    indexes,
    indexes.toSorted((a, b) => a - b),
  );
  assert.ok(batches < 30);
});

test("a lost answer records nothing twice, and a forged one is not believed", async (t) => {
  const ledger = await Ledger.open(t);
  const faults = [() => assert.fail("cut"), (text) => text.replace("PROPOSED", "COMPLETED")];
  const url = await ledger.relay(t, async ({ path }, pass) => {
    const { status, text } = await pass();
    return { status, text: path === "/v1/batches" && faults.length > 0 ? faults.shift()(text) : text };
  });
  const buyer = await ledger.client("buyer", { url });
  const receipt = await buyer.receipt((await buyer.propose(ledger.signer("seller").did, ORDER)).ticket);
  assert.deepEqual([receipt.state, faults, (await buyer.entries(receipt.session)).length], ["PROPOSED", [], 1]);
});

test("a repeat gets the first statement, and under another ledger's key nothing is believed", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  const order = await buyer.propose(seller.did, ORDER);
  const first = await buyer.receipt(await buyer.deposit(objection(order, "Once.")));
  const again = await buyer.receipt(await buyer.deposit(objection(order, "Once.")));
  assert.deepEqual([again.index, again.statement], [first.index, first.statement]);

  ledger.run("init", "--data", "other", "--origin", "ledger.example/test");
  const misled = await ledger.client("buyer", { key: ledger.path("other/log.vkey"), outbox: ledger.path("misled") });
  await misled.deposit(objection(order, "Twice."));
  await eventually(() => /not signed by the ledger's key/.test(misled.unsettled()[0].cause));
  await assert.rejects(misled.reputation(seller.did), /not signed by the ledger's key/);
});

test("nothing is sent to a ledger that would take a filing for the signer's word", async (t) => {
  const ledger = await Ledger.open(t);
  const url = await ledger.relay(t, ({ path }, pass) =>
    path === "/v1/log" ? { status: 200, text: '{"rules": 1}' } : pass(),
  );
  const buyer = await ledger.client("buyer", { url });
  await buyer.propose(ledger.signer("seller").did, ORDER);
  await eventually(() => /know no voices/.test(buyer.unsettled()[0].cause));
  assert.deepEqual(await buyer.sessions(), []);
});

test("receipts and scores follow a rotation of the log's key", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  const order = await buyer.propose(seller.did, ORDER);
  await buyer.flush();
  await ledger.stop("SIGTERM");
  ledger.run("rotate-log-key", "--data", "data");
  await ledger.start();
  assert.equal((await buyer.receipt((await buyer.withdraw(order)).ticket)).state, "WITHDRAWN");
  assert.equal((await (await ledger.client("buyer", { outbox: undefined })).reputation(seller.did)).did, seller.did);
});

test("the newest checkpoint is shown, also after a restart", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  const { proof } = await buyer.receipt((await buyer.propose(seller.did, ORDER)).ticket);
  await buyer.close();
  const shown = new Set();
  const url = await ledger.relay(t, ({ headers }, pass) => (shown.add(headers["counterfoil-checkpoint"]), pass()));
  await (await ledger.client("buyer", { url })).sessions();
  assert.deepEqual([...shown], [Buffer.from(proof.slice(proof.indexOf("\n\n") + 2)).toString("base64")]);
});

test("a successor log is given what was lost, except a message that names an index", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  const order = await buyer.propose(seller.did, ORDER);
  const kept = await buyer.receipt(order.ticket);
  ledger.run("backup", "--data", "data", "--to", "backup");
  const withdrawal = await buyer.withdraw(order);
  const stale = await buyer.deposit(
    objection(order, "That one.", { entry: (await buyer.receipt(withdrawal.ticket)).index }),
  );
  await buyer.flush();
  await ledger.stop();
  rmSync(ledger.path("data"), { recursive: true });
  ledger.run("restore", "--from", "backup", "--data", "data");
  ledger.run("succeed", "--data", "data", "--origin", "ledger.example/2");
  await ledger.start();

  await buyer.flush();
  assert.equal((await buyer.session(kept.session)).state, "WITHDRAWN");
  assert.deepEqual(
    [...buyer.receipts()].map((it) => payloadOf(it.statement).aud),
    ["ledger.example/test", "ledger.example/2"],
  );
  await assert.rejects(buyer.receipt(stale), /STALE_INDEX/);
  await assert.rejects(buyer.retry(stale), /STALE_INDEX/);
});
