// Session search.

import { unless } from "../ledger/api.js";
import { readSession } from "../ledger/reads.js";
import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { words } from "../parts/format.js";
import { field, filters, input, select } from "../parts/forms.js";
import { card, empty, failure, heading } from "../parts/layout.js";
import { asDid } from "../parts/names.js";
import { period, periodFields } from "../parts/period.js";
import { sessionColumns } from "../parts/sessions.js";
import { pagedTable } from "../parts/table.js";

/** @import { SessionView } from "../ledger/types.js" */
/** @import { Page } from "../ledger/api.js" */
/** @import { Visit } from "../visit.js" */

/** Kept between visits, since they come with the whole OpenAPI document. @type {string[] | undefined} */
let states;

/** @param {Visit} visit */
async function readStates({ api }) {
  /** @type {{ components: { schemas: { SessionState: { enum: string[] } } } }} */
  const { components } = await api.get("/openapi.json");
  return components.schemas.SessionState.enum.sort();
}

/** @param {Visit} visit @param {string | null} cursor @returns {Promise<Page<SessionView>>} */
async function find({ api, query }, cursor) {
  const { id = "", party, state } = query;
  // An id may look like a key.
  const byKey = /^[0-9a-f]{64}$/i.test(id) && (await readSession(api, id).catch(unless("SESSION_NOT_FOUND")));
  if (byKey) return { rows: [byKey], next: null };
  return api.list("sessions", { id, party: party && asDid(party), state, ...period(query), cursor, limit: 25 });
}

/** @param {Visit} visit */
export async function sessions(visit) {
  const { query } = visit;
  states ??= await readStates(visit);
  const nothing = Object.keys(query).length
    ? empty("No session matches", "An id or a party must be given in full. ", h("a", { href: address("sessions") }, "Clear the search"))
    : empty("No sessions yet", "A session appears here as soon as there is one that you may read.");
  return [
    heading("Sessions", "Every session that you may read, newest first."),
    filters([
      field("Id or key", input("id", { value: query.id })),
      field("Party", input("party", { value: query.party, placeholder: "DID or host name" })),
      field("State", select("state", [["", "Any"], ...states.map((it) => /** @type {[string, string]} */ ([it, words(it)]))], query.state)),
      periodFields(query),
    ], "Search", (values) => address("sessions", "", values)),
    card("", await pagedTable(sessionColumns(visit), (cursor) => find(visit, cursor), nothing).catch(failure)),
  ];
}
