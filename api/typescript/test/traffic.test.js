// The `fetch` wrapper and the middleware. Their acts are signed outside the client, so only capture can deposit them.
import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { a2a } from "counterfoil-client";
import express from "express";
import { signAct } from "../dist/act.js";
import { Ledger, eventually, said, serve } from "./ledger.js";

function deal(buyer, seller, id = "order-7") {
  const common = { session: { id, initiator: buyer.did, responder: seller.did }, iat: Math.floor(Date.now() / 1000) };
  const { jws: order, hash: proposal } = signAct(buyer.signer, { ...common, type: "propose", document: {} });
  const [acceptance, delivery] = ["accept", "deliver"].map(
    (type) => signAct(seller.signer, { ...common, type, proposal }).jws,
  );
  return { order, acceptance, delivery };
}

const message = (...acts) => ({ message: { parts: [{ text: "Grüezi" }], metadata: a2a.metadata(...acts) } });
const post = (json) => ({
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify(json),
});
const carrying = (...acts) => ({ headers: { "Counterfoil-Act": acts.join(", ") } });

function watched(t, client, handler, options) {
  const watch = client.middleware(options);
  return serve(t, (request, response) => watch(request, response, () => handler(request, response)));
}

async function assertBothHaveTheDeal(buyer, seller) {
  assert.deepEqual(await said(buyer), ["propose own", "accept filed", "deliver filed"]);
  assert.deepEqual(await said(seller), ["propose filed", "accept own", "deliver own"]);
}

test("acts in headers are deposited both ways, and once", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const { order, acceptance, delivery } = deal(buyer, seller);
  const url = await watched(t, seller, (_, response) =>
    response.writeHead(201, { "Counterfoil-Act": [acceptance, delivery] }).end("Thanks"),
  );
  for (let tries = 0; tries < 2; tries++)
    assert.equal(await (await buyer.wrapFetch()(url, carrying("junk", order))).text(), "Thanks");
  await assertBothHaveTheDeal(buyer, seller);
});

for (const parser of ["before", "after"]) {
  test(`acts in A2A's JSON are deposited both ways, with Express's parser ${parser} the middleware`, async (t) => {
    const { buyer, seller } = await Ledger.withParties(t);
    const { order, acceptance, delivery } = deal(buyer, seller);
    const app = express().use(
      parser === "before" ? [express.json(), seller.middleware()] : [seller.middleware(), express.json()],
    );
    app.post("/a2a", (request, response) =>
      response.json({ result: { history: [request.body.params.message], ...message(acceptance, delivery) } }),
    );
    const url = `${await serve(t, app)}/a2a`;
    const request = post({ params: message(order) });
    const response = await buyer.wrapFetch()(...(parser === "before" ? [url, request] : [new Request(url, request)]));
    assert.deepEqual([response.url, response.clone().url, response.status], [url, url, 200]);
    assert.deepEqual((await response.json()).result.history, [message(order).message]);
    await assertBothHaveTheDeal(buyer, seller);
  });
}

test("acts in a stream are deposited while it is open, and cancelling it reaches the server", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const { order, acceptance, delivery } = deal(buyer, seller);
  const events = Buffer.from(
    [acceptance, delivery].map((act) => `data: ${JSON.stringify({ result: message(act) })}\r\n\r\n`).join(""),
  );
  let [body, isClosed] = [];
  const url = await watched(t, seller, async (request, response) => {
    await new Promise(setImmediate);
    body = await text(request);
    response.on("close", () => (isClosed = true)).setHeader("content-type", "text/event-stream");
    for (let at = 0; at < events.length; at += 7) response.write(events.subarray(at, at + 7));
  });
  const request = post({ params: message(order) });
  const reader = (await buyer.wrapFetch()(url, request)).body.getReader();
  let read = Buffer.alloc(0);
  while (read.length < events.length) read = Buffer.concat([read, (await reader.read()).value]);
  assert.deepEqual([read, body], [events, request.body]);
  await assertBothHaveTheDeal(buyer, seller);
  await reader.cancel();
  await eventually(() => isClosed);
});

test("a server keeps nothing that it refused, that is forged, or that a stranger only showed it", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const { order, acceptance } = deal(buyer, seller);
  const handler = (request, response) => {
    const body =
      request.url === "/error"
        ? { jsonrpc: "2.0", error: { code: -32602 } }
        : message(request.headers["counterfoil-act"]);
    response
      .writeHead(request.url === "/refuse" ? 422 : 200, { "content-type": "application/json" })
      .end(JSON.stringify(body));
  };
  const open = await watched(t, seller, handler);
  const signedIn = await watched(t, seller, handler, { counterparty: () => buyer.did });
  const forged = order.replace(/[^.]+$/, acceptance.split(".")[2]);
  for (const [url, act] of [
    [open, order],
    [open, acceptance],
    [`${signedIn}/refuse`, order],
    [`${signedIn}/error`, order],
    [signedIn, forged],
  ]) {
    await (await fetch(url, carrying(act))).text();
  }
  await seller.flush(0);
  assert.deepEqual(seller.unsettled(), []);

  await buyer.receipt((await buyer.receive(order)).ticket);
  for (const act of [order, acceptance]) await (await fetch(signedIn, carrying(act))).text();
  assert.deepEqual(await said(seller), ["propose filed", "accept filed"]);
});

test("an act that was sent is refused or only filed, as the answer shows", async (t) => {
  const { buyer, seller } = await Ledger.withParties(t);
  const url = await serve(t, (request, response) =>
    request.url === "/cut" ? response.destroy() : response.writeHead(422).end(),
  );
  const send = (path) => buyer.wrapFetch()(url + path, carrying(deal(buyer, seller, path).order));
  assert.equal((await send("/refuse")).status, 422);
  await assert.rejects(send("/cut"), /fetch failed/);
  assert.deepEqual(await said(buyer), ["propose refused", "propose filed"]);
});

test("traffic passes whole when it is too large to read, is not JSON, or the client is closed", async (t) => {
  const { ledger, buyer, seller } = await Ledger.withParties(t);
  const echo = (request, response) => request.pipe(response.setHeader("content-type", "application/json"));
  const [url, wrapped] = [await watched(t, seller, echo), buyer.wrapFetch()];
  const passes = async (body) =>
    assert.ok((await (await wrapped(new Request(url, { ...post(), body }))).text()) === body);
  await passes(JSON.stringify({ filler: "x".repeat(5 << 20), ...message(deal(buyer, seller).order) }));
  await passes(`{"${a2a.URI}`);
  assert.deepEqual([await said(buyer), ledger.warnings], [[], []]);
  await Promise.all([buyer.close(), seller.close()]);
  await passes(JSON.stringify(message(deal(buyer, seller).order)));
  assert.match(ledger.warnings[0], /not kept: this client is closed/);
});
