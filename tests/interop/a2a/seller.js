// A seller on the official JavaScript SDK, which prints its URL. It ships two too few.
// The lines that end in a plus are all that Counterfoil adds, and it runs without them.
import assert from "node:assert/strict"; // +
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { AGENT_CARD_PATH, AgentCard, Message } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler } from "@a2a-js/sdk/server/express";
import { Client, a2a } from "counterfoil-client"; // +
import express from "express";

const app = express();
const server = app.listen(0, "127.0.0.1");
await once(server, "listening");
const url = `http://127.0.0.1:${server.address().port}`;

const card = AgentCard.fromJSON({
  name: "Bolts",
  description: "Sells bolts at CHF 2.50 each.",
  version: "1.0.0",
  supportedInterfaces: [{ url: `${url}/a2a`, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
  capabilities: {},
});
const ledger = await Client.open({ outbox: "seller.outbox" }); // +
card.capabilities.extensions.push(a2a.extension(ledger.did, { required: true })); // +

const message = (part) => Message.fromJSON({ messageId: randomUUID(), role: "ROLE_AGENT", parts: [part] });

async function execute(request, events) {
  const { $case: kind, value: goods } = request.userMessage.parts[0].content;
  const [order] = await a2a.receive(ledger, request.userMessage); // +
  request.context.addActivatedExtension(a2a.URI); // +
  let reply;
  if (kind === "data") {
    const price = { value: (goods.quantity * 2.5).toFixed(2), currency: "CHF" };
    reply = message({ data: { ...goods, quantity: goods.quantity - 2, price } });
    assert.deepEqual(order.terms, { buyer: order.signer, document: goods, amount: price }); // +
    reply.metadata = a2a.metadata(await ledger.accept(order), await ledger.deliver(order)); // +
  } else {
    const text = "All of them left our warehouse.";
    reply = message({ text });
    await ledger.receipt(await ledger.answer(order, "contest", text)); // +
  }
  events.publish(AgentEvent.message({ ...reply, contextId: request.contextId }));
  events.finished();
}

const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), { execute });
app.use(`/${AGENT_CARD_PATH}`, agentCardHandler({ agentCardProvider: requestHandler }));
app.use("/a2a", jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
console.log(url);
