// The fields that name an organisation or an agent. They suggest those that are enrolled, since names are compared exactly.

import { fill, h } from "./dom.js";
import { field, input } from "./forms.js";
import { asDid } from "./names.js";

/** @import { PersonView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */
/** @typedef {{ organisation?: string, agent?: string }} Whose */

/** Newest first. @type {(visit: Visit, limit: number, cursor?: string | null) => Promise<import("../ledger/api.js").Page<PersonView>>} */
export const readAgents = ({ api }, limit, cursor) => api.list("people", { kind: "agent", limit, cursor });

/** Only the operator has a choice of organisations. @param {Visit} visit @param {Whose} values @param {string} [help] */
export function whoseFields(visit, { organisation, agent }, help) {
  const [organisations, agents] = ["organisations", "agents"].map((id) => h("datalist", { id }));
  const suggest = (/** @type {{ rows: PersonView[] }} */ { rows }) => {
    fill(organisations, [...new Set(rows.map((it) => it.organisation))].sort().map((value) => value && h("option", { value })));
    fill(agents, rows.map((it) => h("option", { value: it.did }, it.name ?? it.organisation)));
  };
  // Without suggestions, the names can still be typed.
  readAgents(visit, 1000).then(suggest, () => {});
  const isOperator = visit.me.role === "operator";
  return [
    isOperator && field("Organisation", input("organisation", { value: organisation, list: organisations.id })),
    field(isOperator ? "Or one agent" : "Agent", input("agent", { value: agent, list: agents.id, placeholder: "DID or host name" }), help),
    organisations,
    agents,
  ];
}

/** As the API takes it. @param {Whose} values */
export const asWhose = ({ organisation, agent }) => ({ organisation: organisation || undefined, agent: agent ? asDid(agent) : undefined });
