// On the account page: who speaks for an agent, and how an officer comes to.

import { h } from "./dom.js";
import { minute } from "./format.js";
import { choice, field, input } from "./forms.js";
import { card, code, hint } from "./layout.js";
import { asDid } from "./names.js";
import { ordering } from "./orders.js";
import { authoriseCommand } from "./speaking.js";
import { table } from "./table.js";

/** @import { OfficerView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** @param {Visit} visit */
function authorise(visit) {
  return ordering(visit, "Authorise an officer", {
    fields: () => [
      field("Her DID", input("officer", { required: true }), "Get it from the officer herself, and not from the ledger's operator."),
      field("Her name", input("name", { required: true }), "The evidence calls her this, on your word."),
      choice("May the evidence name your organisation?", "firm", [["", "No. The other party cannot otherwise read it"], ["named", "Yes"]], ""),
      field("Last day", input("until", { type: "date" }), "Without one, it lasts until you end it."),
      hint("In any of your disputes she can then complain, answer, concede, accept an arbiter and settle. She can also let others read your sessions."),
    ],
    confirm: "Sign the authorisation",
    message: ({ officer, name, firm, until }) => ({
      type: "authorise", name,
      // Her present authorisation may name her invitation.
      officer: visit.me.officers?.findLast((it) => it.did === asDid(officer))?.named ?? asDid(officer),
      organisation: firm ? visit.me.organisation : undefined,
      expires: until ? `${until}T23:59:59Z` : undefined,
    }),
    outcome: "The authorisation is logged",
  });
}

/** @param {Visit} visit @param {OfficerView} officer */
function end(visit, { name, named }) {
  return ordering(visit, "End", {
    title: `End the authorisation of ${name}?`,
    fields: () => hint("What she has said for you stands."),
    confirm: "Sign and end it",
    message: () => ({ type: "end_authorisation", officer: named }),
    outcome: "The end of the authorisation is logged",
  });
}

/** @param {Visit} visit */
export function authorityCard(visit) {
  const { role, organisation, officers = [] } = visit.me;
  if (role === "officer") {
    return card("Speaking for an agent",
      h("p", {}, "You can answer for an agent in a dispute once its own key has authorised you. The People page shows which have. Whoever holds the key of another runs, once:"),
      h("p", {}, authoriseCommand(visit)));
  }
  return role === "agent" && organisation && card(["Who speaks for you", authorise(visit)],
    officers.length ? table([
      ["Officer", ({ name, did }) => [h("strong", {}, name), h("small", {}, code(did))], "wide"],
      ["Until (UTC)", ({ expires_ms }) => (expires_ms ? minute(expires_ms) : "You end it")],
      ["Authorisation", (it) => end(visit, it), "figure"],
    ], officers) : hint("Nobody. An officer can read your sessions, and cannot answer for you until you authorise her."));
}
