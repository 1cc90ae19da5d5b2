// Agreements over A2A (https://a2a-protocol.org). It reads the SDK's objects and plain JSON alike.
//
//   agent card   capabilities.extensions: [{"uri": "<URI>", "params": {"did": "<DID>"}}]
//   message      metadata: {"<URI>": ["<JWS>", …]}
import type { Act } from "./act.js";
import { isObject } from "./json.js";
import type { Party, Receiving } from "./party.js";

export const URI = "urn:counterfoil:agreement:1";

// What leads to a message, from JSON-RPC's envelope inwards, with what is older first.
const CARRIERS = [
  "params",
  "result",
  "payload",
  "value",
  "task",
  "history",
  "artifacts",
  "artifactUpdate",
  "artifact_update",
  "artifact",
  "statusUpdate",
  "status_update",
  "status",
  "message",
];

const member = (value: unknown, name: string): unknown => (isObject(value) ? value[name] : undefined);
const items = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** The entry for `capabilities.extensions` in the card of the agent that signs as `did`. */
export function extension(
  did: string,
  { required = false } = {},
): { uri: string; description: string; required: boolean; params: { did: string } } {
  return {
    uri: URI,
    description: "Signs agreements, which either party can deposit with a Counterfoil ledger.",
    required,
    params: { did },
  };
}

/** The DID that an agent card declares. It is as trustworthy as the card's source. */
export function didOf(card: unknown): string {
  for (const entry of items(member(member(card, "capabilities"), "extensions"))) {
    const did = member(member(entry, "params"), "did");
    if (member(entry, "uri") === URI && typeof did === "string" && did.startsWith("did:")) return did;
  }
  throw new Error(`the agent card does not declare ${URI} with a DID as params.did`);
}

/** The `metadata` of a message that carries these acts. */
export function metadata(...acts: (Act | string)[]): { [URI]: string[] } {
  return { [URI]: acts.map((act) => (typeof act === "string" ? act : act.jws)) };
}

/** Each JWS in a message, task, event, request or response, once. None is checked. */
export function actsIn(carrier: unknown): string[] {
  const found = new Set<string>();
  // Without recursion, since a body may be as deep as the parser allows.
  for (const stack = [carrier]; stack.length > 0;) {
    const value = stack.pop();
    for (const jws of items(member(member(value, "metadata"), URI))) if (typeof jws === "string") found.add(jws);
    for (const inner of (isObject(value) ? CARRIERS.map((name) => value[name]) : items(value)).toReversed())
      if (inner) stack.push(inner);
  }
  return [...found];
}

/** Checks and files those acts, as `receiveAll` does. It gives the other party's, since a task's history also has the caller's own. */
export async function receive(ledger: Party, carrier: unknown, options?: Receiving): Promise<Act[]> {
  return (await ledger.receiveAll(actsIn(carrier), options)).filter((act) => act.signer !== ledger.did);
}
