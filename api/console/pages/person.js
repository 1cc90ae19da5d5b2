// One person's or agent's access and keys, and the orders that change them.

import { unless } from "../ledger/api.js";
import { readAgent } from "../ledger/reads.js";
import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { minute } from "../parts/format.js";
import { back, badge, card, code, empty, facts, heading } from "../parts/layout.js";
import { short, title } from "../parts/names.js";
import { enrol, pin } from "../parts/people/enrol.js";
import { measure } from "../parts/people/measures.js";
import { accessBadge, speakers } from "../parts/people/status.js";
import { table } from "../parts/table.js";

/** @import { Page } from "../ledger/api.js" */
/** @import { AgentKey, AgentView, PersonView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** @param {AgentKey} key */
function keyStatus({ revoked, retired }) {
  const ended = revoked ?? retired;
  if (!ended) return badge("good", "In force");
  return [revoked ? badge("bad", "Revoked") : badge("quiet", "Retired"), h("small", {}, `${minute(ended.time_ms)} UTC`)];
}

/** @param {Visit} visit @param {AgentView} agent @param {PersonView | undefined} listed @param {string} whom */
function orders(visit, { did, standing, invitation }, listed, whom) {
  const { api } = visit;
  if (standing === "revoked") return [];
  if (invitation) return [measure(api, "cancel", whom, { did })];
  return [
    enrol(visit, listed ?? { did }),
    !did.startsWith("did:key:") && pin(api, did),
    listed?.pinned && measure(api, "unpin", whom, { did }),
    measure(api, standing === "quarantined" ? "release" : "quarantine", whom, { did }),
    measure(api, "revoke", whom, { did }),
  ];
}

/** @param {Visit} visit */
export async function person(visit) {
  const { api, me, argument: did } = visit;
  /** @type {[AgentView, Page<PersonView> | null]} */
  const [agent, page] = await Promise.all([readAgent(api, did), api.list("people", { did }).catch(unless("NOT_AUTHORISED"))]);
  const [listed, { ledger, operator }] = [page?.rows[0], api.ledger.identity];
  const whom = listed?.name ?? agent.name ?? { [ledger]: "The ledger", [operator]: "The operator" }[did] ?? short(did);
  const [mayOrder, isOwnKey] = [me.role === "operator", did === ledger || did === operator];
  const mayRevoke = (/** @type {AgentKey} */ key) => (mayOrder || me.did === did) && !isOwnKey && !key.revoked;
  const sinceMs = listed?.since_ms ?? agent.since?.time_ms;
  const seat = listed ?? agent;
  return [
    page && back(address("people"), "People"),
    heading(whom, seat.role && title(seat), mayOrder && !isOwnKey && orders(visit, agent, listed, whom)),
    card(["Access", agent.role === "agent" && h("a", { href: address("agents", did) }, "Reputation")], facts({
      Status: accessBadge(listed ?? { status: agent.standing, role: agent.enrolled || isOwnKey ? "agent" : null }),
      Since: sinceMs && `${minute(sinceMs)} UTC`,
      DID: code(did),
      Trust: listed?.role === "agent" && (listed.anchor ? "Its word on other agents counts from the start" : "Its word on other agents counts only as it earns a reputation"),
      "Has authorised": agent.officers?.length ? speakers(api, agent.officers) : null,
    })),
    card("Keys", agent.keys.length ? table([
      ["Key", (key) => [code(key.id), key.source && h("small", {}, key.source === "pinned" ? "Pinned by the operator" : "From its host")]],
      ["Status", keyStatus, "tight"],
      ["Action", (key) => mayRevoke(key) && measure(api, "revokeKey", key.id.slice(key.id.indexOf("#")), { did, key: key.key }), "figure"],
    ], agent.keys) : empty("No key is known", "The ledger has no document of this DID yet. Check its spelling.")),
  ];
}
