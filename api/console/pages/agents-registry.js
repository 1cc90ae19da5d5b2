// Searching the registry of what agents say that they can do.

import { address } from "../parts/address.js";
import { offerLine, scoreIfAny } from "../parts/agents.js";
import { asConstraints, conditionFields } from "../parts/conditions.js";
import { h } from "../parts/dom.js";
import { field, filters, input, select } from "../parts/forms.js";
import { card, empty, failure, hint } from "../parts/layout.js";
import { assessment } from "../parts/score.js";
import { pagedTable } from "../parts/table.js";

/** @import { RegistryPage } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** Each costs a request for its score. */
const ROWS = 20;
const OFFERS = 3;

/** @param {Visit} visit */
async function results({ api, names, query }) {
  const { text, capability, tag, protocol, seen } = query;
  const asked = { text, capability, tag, protocol, seen_within_seconds: seen, constraints: JSON.stringify(asConstraints("where", query)), limit: ROWS };
  const load = async (/** @type {string | null} */ cursor) => {
    for (;;) {
      /** @type {RegistryPage} */
      const { agents, next } = await api.get("/v1/registry", { ...asked, cursor });
      cursor = next == null ? null : String(next);
      if (!agents.length && cursor) continue;
      return { rows: await Promise.all(agents.map(async (it) => ({ ...it, score: await scoreIfAny(api, it.did) }))), next: cursor };
    }
  };
  return pagedTable([
    ["Agent", ({ did, record }) => [h("a", { href: address("agents", did), class: "strong" }, names.name(did)), record.name && h("small", {}, record.name)]],
    ["Calls itself", ({ record }) => h("bdi", {}, record.title)],
    ["Says it offers", ({ record: { capabilities = [] } }) => [
      capabilities.slice(0, OFFERS).map((it) => h("div", {}, offerLine(it))),
      capabilities.length > OFFERS && h("small", {}, `and ${capabilities.length - OFFERS} more`),
    ]],
    ["Assessment", ({ score }) => score && assessment(score)],
  ], load, empty("No listed agent matches", "Words must be whole. Revoked and quarantined agents are not listed."));
}

/** @param {Visit} visit */
export async function registry(visit) {
  const { query } = visit;
  return [
    filters([
      field("Words", input("text", { type: "search", value: query.text })),
      field("Capability", input("capability", { value: query.capability })),
      field("Tags", input("tag", { value: query.tag, placeholder: "legal, certified" })),
      field("Protocol", input("protocol", { value: query.protocol })),
      field("Last seen", select("seen", [["", "At any time"], ["300", "Within 5 minutes"], ["3600", "Within an hour"], ["86400", "Within a day"]], query.seen)),
      conditionFields("An offer must meet", "where", query),
    ], "Search", (values) => address("agents", "", { view: "registry", ...values })),
    card("Listed agents", await results(visit).catch(failure), hint("A record is the agent's own claim. The assessment is the ledger's.")),
  ];
}
