// The fields for a name, a role and an organisation, which an invitation and an enrolment share.

import { fill, h } from "../dom.js";
import { field, input, select } from "../forms.js";
import { readAgents } from "../whose.js";

/** @import { Role } from "../../ledger/types.js" */
/** @typedef {{ name?: string | null, role?: Role | null, organisation?: string | null }} Seated */

/** @type {Record<Role, string>} */
const ROLES = {
  agent: "Agent: makes deals",
  officer: "Officer: reads and acts for an organisation",
  auditor: "Auditor: only reads for an organisation",
  arbiter: "Arbiter: rules where both parties accept",
};

/** @param {import("../../visit.js").Visit} visit @param {Role[]} roles @param {Seated} [now] */
export function seatFields(visit, roles, now = {}) {
  const known = h("datalist", { id: "organisations" });
  // Without suggestions, the name can still be typed.
  readAgents(visit, 1000).then(({ rows }) => fill(known, [...new Set(rows.map((it) => it.organisation))].sort().map((value) => value && h("option", { value }))), () => {});
  const role = select("role", roles.map((it) => [it, ROLES[it]]), now.role ?? undefined);
  const organisation = input("organisation", { list: known.id, value: now.organisation });
  const fit = () => {
    organisation.disabled = role.value === "arbiter";
    organisation.required = role.value !== "agent";
  };
  role.onchange = fit;
  fit();
  return [
    field("Name", input("name", { value: now.name }), "What others see in place of the DID. It is logged."),
    field("Role", role),
    field("Organisation", organisation, "Spelled exactly as for its agents. An arbiter has none."),
    known,
  ];
}

/** @param {import("../forms.js").Values} values */
export const seatOf = ({ name, role, organisation }) => ({ role, name: name || undefined, organisation: organisation || undefined });
