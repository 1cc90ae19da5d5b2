// DIDs as people read them. A name comes from the operator's enrolment, never from an agent's own message.

import { readAgent } from "../ledger/reads.js";
import { address } from "./address.js";
import { fill, h } from "./dom.js";
import { sentence } from "./format.js";

/** @import { Api } from "../ledger/api.js" */
/** @import { AgentView } from "../ledger/types.js" */

/** Part of a did:jwk's key, since its two ends may be anyone's. @param {string} did */
function withinKey(did) {
  const id = did.slice("did:jwk:".length);
  const decodable = /^[\w-]*$/.test(id) && id.length % 4 !== 1;
  const at = decodable ? atob(id.replaceAll("-", "+").replaceAll("_", "/")).indexOf('"x"') : -1;
  return id.slice(Math.floor(((at + 9) * 4) / 3)).slice(0, 13);
}

/** A did:web by its host and path, and a did:key or a did:jwk by part of its key. @param {string} did */
export function short(did) {
  if (did.startsWith("did:web:")) return did.slice("did:web:".length);
  if (did.startsWith("did:jwk:")) return `jwk:…${withinKey(did)}…`;
  return did.startsWith("did:key:") ? `${did.slice(8, 14)}…${did.slice(-8)}` : did;
}

/** "Officer of TechCorp". @param {{ role?: string | null, organisation?: string | null }} seat */
export function title({ role, organisation }) {
  return sentence(role ?? "not enrolled") + (organisation ? ` of ${organisation}` : "");
}

/** Looks each did:key and did:jwk up once for a page. @param {Api} api */
export function naming(api) {
  const { ledger, operator } = api.ledger.identity;
  /** @type {Map<string, Promise<AgentView | null>>} */
  const asked = new Map();

  /** @param {string} did */
  function name(did) {
    const known = { [ledger]: "The ledger", [operator]: "The operator" }[did];
    const label = h("bdi", { title: did }, known ?? short(did));
    if (known || !/^did:(key|jwk):/.test(did)) return label;
    const part = did.startsWith("did:jwk:") ? withinKey(did) : did;
    // The DID alone will do if the caller may not ask.
    if (!asked.has(did)) asked.set(did, readAgent(api, did).catch(() => null));
    void asked.get(did)?.then((agent) => {
      const given = agent?.name ?? agent?.organisation;
      if (given) fill(label, given, " ", h("span", { class: "faint whole" }, `…${part.slice(-6)}`));
    });
    return label;
  }

  /** @param {string} did */
  const agent = (did) => h("a", { href: address("agents", did), class: "plain" }, name(did));

  return { name, agent };
}

/** A DID, or what `short` shows of a did:web. @param {string} typed */
export const asDid = (typed) => (typed.startsWith("did:") ? typed : `did:web:${typed}`);
