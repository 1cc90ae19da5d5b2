// Session search.

import { address } from "../parts/address.js";
import { fill, h } from "../parts/dom.js";
import { count, date, number, words } from "../parts/format.js";
import { field, filters, input, select } from "../parts/forms.js";
import { card, empty, failure, heading, hint } from "../parts/layout.js";
import { asDid } from "../parts/names.js";
import { asPeriod, periodFields, periodRule } from "../parts/period.js";
import { sessionColumns } from "../parts/sessions.js";
import { pagedTable } from "../parts/table.js";

/** @import { SessionPage, SessionTotal, SessionView } from "../ledger/types.js" */
/** @import { Api, Query } from "../ledger/api.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Visit } from "../visit.js" */

const ROWS = 25;
/** After this many requests, the rows that have been found are shown without waiting for more. */
const PATIENCE = 10;

/** Kept between visits, since they come with the whole OpenAPI document. @type {string[] | undefined} */
let states;

/** @param {Visit} visit */
async function readStates({ api }) {
  /** @type {{ components: { schemas: { SessionState: { enum: string[] } } } }} */
  const { components } = await api.get("/openapi.json");
  return components.schemas.SessionState.enum.sort();
}

/**
 * The ledger looks through a bounded stretch for each request. This goes on asking while its page is
 * open, and counts with the same requests wherever it can.
 * @param {Api} api @param {Query} asked
 */
function finder(api, asked) {
  const began = location.href;
  /** @type {SessionTotal} */
  const total = { sessions: 0, shared: 0, superseded: 0, rest: "" };

  /** @param {string} cursor @param {number} limit */
  async function ask(cursor, limit) {
    /** @type {SessionPage} */
    const page = await api.get("/v1/sessions", { ...asked, cursor, limit, total: cursor === total.rest });
    // Another request may have counted this stretch meanwhile.
    if (page.total && cursor === total.rest) {
      for (const name of /** @type {const} */ (["sessions", "shared", "superseded"])) total[name] += page.total[name];
      total.rest = page.total.rest;
    }
    return page;
  }

  /** @param {string | null} cursor */
  async function load(cursor) {
    /** @type {SessionView[]} */
    const rows = [];
    for (let requests = 1; ; requests++) {
      const page = await ask(cursor ?? "", ROWS - rows.length);
      rows.push(...page.sessions);
      cursor = page.next ?? null;
      const isEnough = rows.length >= (requests < PATIENCE ? ROWS : 1);
      if (!cursor || isEnough || location.href !== began) return { rows, next: cursor };
    }
  }

  /** @param {(total: SessionTotal) => void} show */
  async function countAll(show) {
    for (show(total); total.rest && location.href === began; show(total)) await ask(total.rest, 1);
  }

  return { load, countAll };
}

/** @param {SessionTotal} total @param {Record<string, string>} query */
function counted({ sessions, shared, superseded, rest }, query) {
  if (query.state === "SUPERSEDED") return [h("b", {}, count(superseded, "superseded session")), rest ? " so far…" : ". Each went on as another session, and is no deal of its own."];
  return [
    h("b", {}, count(sessions, "session")), rest ? " so far…" : ".",
    shared > 0 && ` Others let you read ${number(shared)} of them, which your export leaves out.`,
    superseded > 0 && [
      " Not counted: ", h("a", { href: address("sessions", "", { ...query, state: "SUPERSEDED" }) }, count(superseded, "superseded session")),
      ", which went on under another id.",
    ],
  ];
}

/** @param {{ from?: string, to?: string, zone?: string }} period */
function periodNote({ from, to, zone }) {
  const day = (/** @type {string} */ typed) => (Date.parse(typed) >= 0 ? date(Date.parse(typed)) : typed);
  const ends = [from && `from ${day(from)}`, to && `to ${day(to)}`].filter(Boolean).join(" ");
  return zone && [hint(`The period runs ${ends} in ${zone}, and is counted as an export counts it.`), periodRule()];
}

/**
 * Adds to each row the names and references in which a typed word appears, since no column has them.
 * @param {Visit} visit @returns {Column<SessionView>[]}
 */
function columns(visit) {
  const plain = (/** @type {string} */ text) => text.normalize("NFKD").replace(/[^\p{L}\p{N}]/gu, "").toUpperCase();
  const typed = (visit.query.text ?? "").split(/\s+/).map(plain).filter(Boolean);
  const matches = (/** @type {SessionView} */ { description: { names, references } }) =>
    [...names.flatMap((it) => (it ? [{ label: "Named in it", text: it.text }] : [])), ...references]
      .filter(({ text }) => typed.some((word) => plain(text).includes(word)))
      .map(({ label, text }) => h("small", {}, `${label}: `, h("bdi", {}, text)));
  const [[title, show], ...others] = sessionColumns(visit);
  return [[title, (session) => [show(session), matches(session)]], ...others];
}

/** @param {Visit} visit */
async function results(visit) {
  const { text, party, state, dispute, since, until } = visit.query;
  const period = asPeriod(visit.query);
  const { load, countAll } = finder(visit.api, { text, party: party && asDid(party), state, dispute, ...period, superseded: String(state === "SUPERSEDED") });
  const nothing = text || party || state || dispute || since || until
    ? empty("No session matches", text && "Each word must be in a session's id, title or references, or in a party's name. Try fewer. ", h("a", { href: address("sessions") }, "Clear the search"))
    : empty("No sessions yet", "A session appears here as soon as there is one that you may read.");
  const [rows, total] = [await pagedTable(columns(visit), load, nothing), h("p", { role: "status" })];
  countAll((it) => fill(total, it.sessions + it.superseded > 0 && counted(it, visit.query))).catch((error) => fill(total, failure(error)));
  return [total, periodNote(period), rows];
}

/** @param {Visit} visit */
export async function sessions(visit) {
  const { query, names } = visit;
  states ??= await readStates(visit);
  return [
    heading("Sessions", query.party
      ? ["Those with ", names.agent(asDid(query.party)), ", newest first. ", h("a", { href: address("sessions", "", { ...query, party: "" }) }, "Show everyone's")]
      : "Every session that you may read, newest first."),
    filters([
      h("div", { class: "row" },
        h("div", { class: "broad" }, field("Search for", input("text", { type: "search", value: query.text, placeholder: "Firm, title, order number or id" }))),
        field("State", select("state", [["", "Any"], ...states.map((it) => /** @type {[string, string]} */ ([it, words(it)]))], query.state)),
        field("Dispute", select("dispute", [["", "With or without"], ["open", "Open"], ["ended", "Ended"], ["any", "Open or ended"]], query.dispute))),
      periodFields(query),
    ], "Search", (values) => address("sessions", "", { ...values, party: query.party })),
    card("", await results(visit).catch(failure)),
  ];
}
