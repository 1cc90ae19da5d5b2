// The agents of the latest sessions, and the ways to any other.

import { address } from "../parts/address.js";
import { scoreIfAny, typedAgent } from "../parts/agents.js";
import { h } from "../parts/dom.js";
import { date } from "../parts/format.js";
import { field, filters, input } from "../parts/forms.js";
import { card, empty, heading } from "../parts/layout.js";
import { assessment, chance, earned, exposure, figure } from "../parts/score.js";
import { table } from "../parts/table.js";
import { registry } from "./agents-registry.js";
import { screening } from "./agents-screening.js";

/** @import { SessionView } from "../ledger/types.js" */
/** @import { Page } from "../ledger/api.js" */
/** @import { Visit } from "../visit.js" */

const SESSIONS = 100;
/** Each costs a request. */
const AGENTS = 25;

/** @param {Visit} visit */
async function recent({ api, names }) {
  /** @type {Page<SessionView>} */
  const { rows } = await api.list("sessions", { limit: SESSIONS });
  const dids = new Set(rows.flatMap(({ initiator, responder }) => (responder ? [initiator, responder] : [initiator])));
  const found = await Promise.all([...dids].slice(0, AGENTS).map(async (did) => ({
    did,
    lastMs: rows.find((it) => it.initiator === did || it.responder === did)?.opened_ms ?? 0,
    score: await scoreIfAny(api, did),
  })));
  return [
    filters(field("Agent", input("agent", { required: true, placeholder: "DID or host name" })), "Look up", ({ agent }) => address("agents", typedAgent(agent))),
    card("In your latest sessions", found.length ? table([
      ["Agent", ({ did }) => h("a", { href: address("agents", did), class: "strong" }, names.name(did))],
      ["Assessment", ({ score }) => score && assessment(score)],
      ["Chance of a fault", ({ score }) => score && chance(score), "figure"],
      ["Good for", ({ score }) => score && exposure(score), "figure"],
      ["Score", ({ score }) => score && figure(score), "figure"],
      ["Earned", ({ score }) => score && earned(score), "figure"],
      ["Last session", ({ lastMs }) => date(lastMs), "figure"],
    ], found) : empty("No agents yet", "The parties of your sessions are listed here.")),
  ];
}

const VIEWS = [
  { view: "", label: "Recent", show: recent },
  { view: "registry", label: "Registry", show: registry },
  { view: "screening", label: "Screening", show: screening },
];

/** @param {Visit} visit */
export async function agents(visit) {
  const chosen = VIEWS.find(({ view }) => view === visit.query.view) ?? VIEWS[0];
  return [
    heading("Agents", "Reputation counts only deals that both sides signed. Your own count at once, and others from the next UTC day."),
    h("div", { class: "tabs" }, VIEWS.map(({ view, label }) =>
      h("a", { href: address("agents", "", { view }), "aria-current": view === chosen.view && "true" }, label))),
    await chosen.show(visit),
  ];
}
