// The agents of the latest sessions, and the way to any other.

import { unless } from "../ledger/api.js";
import { agentPath } from "../ledger/reads.js";
import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { date } from "../parts/format.js";
import { field, filters, input } from "../parts/forms.js";
import { card, empty, heading } from "../parts/layout.js";
import { asDid } from "../parts/names.js";
import { assessment, figure } from "../parts/score.js";
import { table } from "../parts/table.js";

/** @import { ReputationScore, SessionView } from "../ledger/types.js" */
/** @import { Page } from "../ledger/api.js" */

const SESSIONS = 100;
/** Each costs a request. */
const AGENTS = 25;

/** @param {import("../visit.js").Visit} visit */
export async function agents({ api, names }) {
  /** @type {Page<SessionView>} */
  const { rows } = await api.list("sessions", { limit: SESSIONS });
  const dids = new Set(rows.flatMap(({ initiator, responder }) => (responder ? [initiator, responder] : [initiator])));
  const recent = await Promise.all([...dids].slice(0, AGENTS).map(async (did) => ({
    did,
    lastMs: rows.find((it) => it.initiator === did || it.responder === did)?.opened_ms ?? 0,
    score: /** @type {ReputationScore | null} */ (await api.get(`${agentPath(did)}/reputation`).catch(unless("NOT_ENROLLED", "ERASED"))),
  })));
  return [
    heading("Agents", "Reputation counts only deals that both sides signed. Your own count at once, and others from the next UTC day."),
    filters(field("Agent", input("agent", { required: true, placeholder: "DID or host name" })), "Look up", ({ agent }) => address("agents", asDid(agent))),
    card("In your latest sessions", recent.length ? table([
      ["Agent", ({ did }) => h("a", { href: address("agents", did), class: "strong" }, names.name(did))],
      ["Assessment", ({ score }) => score && assessment(score)],
      ["Score", ({ score }) => score && figure(score), "figure"],
      ["Earned", ({ score }) => score?.earned.toFixed(2), "figure"],
      ["Last session", ({ lastMs }) => date(lastMs), "figure"],
    ], recent) : empty("No agents yet", "The parties of your sessions are listed here.")),
  ];
}
