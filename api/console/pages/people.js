// Who has access, and who is invited.

import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { minute, words } from "../parts/format.js";
import { field, filters, input } from "../parts/forms.js";
import { card, empty, heading } from "../parts/layout.js";
import { short } from "../parts/names.js";
import { enrol, pin } from "../parts/people/enrol.js";
import { invite } from "../parts/people/invite.js";
import { measure } from "../parts/people/measures.js";
import { accessBadge, speakers } from "../parts/people/status.js";
import { pagedTable } from "../parts/table.js";

/** @import { PersonView } from "../ledger/types.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Visit } from "../visit.js" */

/** @param {string} did @param {import("../parts/dom.js").Child} label */
const link = (did, label) => h("a", { href: address("people", did), class: "strong" }, label);

/** @type {Column<PersonView>} */
const ORGANISATION = ["Organisation", (it) => it.organisation];
/** @type {Column<PersonView>} */
const ROLE = ["Role", (it) => it.role && words(it.role)];
/** @type {Column<PersonView>} */
const NAME = ["Name", ({ did, name }) => [link(did, h("bdi", {}, name ?? short(did))), name && h("small", {}, short(did))], "wide"];
/** @type {Column<PersonView>[]} */
const STATUS = [["Status", accessBadge], ["Since (UTC)", (it) => minute(it.since_ms), "figure"]];

/** @param {Visit} visit @returns {Column<PersonView>[]} */
function invitationColumns({ api, me, names }) {
  const whom = (/** @type {PersonView} */ it) => it.name ?? "No name";
  /** @type {Column<PersonView>} */
  const action = ["Action", (it) => !["expired", "cancelled"].includes(it.status) && measure(api, it.used_by ? "unseat" : "cancel", whom(it), { did: it.did }), "figure"];
  return [
    ["For", (it) => [
      h("strong", {}, h("bdi", {}, whom(it))),
      it.used_by && h("small", {}, "Used by ", h("a", { href: address("people", it.used_by) }, names.name(it.used_by))),
      it.status === "open" && it.expires_ms && h("small", {}, `Expires ${minute(it.expires_ms)}`),
    ]],
    ROLE, ORGANISATION, ...STATUS, ...(me.role === "operator" ? [action] : []),
  ];
}

/** @param {Visit} visit */
export async function people(visit) {
  const { api, me, query: { q = "" } } = visit;
  const isOperator = me.role === "operator";
  if (me.standing === "quarantined") {
    return [heading("People"), card("", empty("Hidden while you are in quarantine", "Ask the ledger's operator to release you."))];
  }
  /** @param {PersonView["kind"]} kind @param {Column<PersonView>[]} columns @param {string} none @param {string} advice */
  const list = (kind, columns, none, advice) => pagedTable(columns, (cursor) => api.list("people", { kind, q, cursor, limit: 25 }),
    q ? empty("None matches", "Try fewer words.") : empty(none, advice));
  const [persons, agents, invitations] = await Promise.all([
    list("person", [NAME, ROLE, ORGANISATION, ...STATUS], "Nobody yet", "Officers, auditors and arbiters appear here once they have joined."),
    list("agent", [NAME, ["Has authorised", (it) => (it.officers.length ? speakers(api, it.officers) : h("span", { class: "faint" }, "Nobody"))], ORGANISATION, ...STATUS], "No agents yet", "An agent is enrolled by its DID."),
    list("invitation", invitationColumns(visit), "No invitations", "The operator makes a link for each person who has no DID."),
  ]);
  return [
    heading("People", isOperator ? "Who has access to this ledger." : `Who has access for ${me.organisation}. Only the ledger's operator can change that.`,
      isOperator && [invite(visit), enrol(visit), pin(api)]),
    filters(field("Search", input("q", { type: "search", value: q, placeholder: "Name, role, organisation or DID" })), "Search", (values) => address("people", "", values)),
    isOperator && /^did:[a-z0-9]+:\S+$/.test(q) && h("p", {}, link(q, "Open this DID"), ", whether or not it is enrolled."),
    card("Officers, auditors and arbiters", persons),
    card("Agents", agents),
    card("Invitations", invitations),
  ];
}
