// The requests for erasure, the holds in force, and what has been erased.

import { unless } from "../ledger/api.js";
import { readSession } from "../ledger/reads.js";
import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { minute } from "../parts/format.js";
import { field, filters, input } from "../parts/forms.js";
import { back, badge, card, code, empty, facts, heading, hint } from "../parts/layout.js";
import { asDid } from "../parts/names.js";
import { ordering } from "../parts/orders.js";
import { forGood, holdColumns, readOptions, retentionButtons } from "../parts/retention.js";
import { sessionColumns, sessionLink } from "../parts/sessions.js";
import { pagedTable } from "../parts/table.js";

/** @import { Page } from "../ledger/api.js" */
/** @import { ErasureRequest, ErasureView, HoldView, SessionView } from "../ledger/types.js" */
/** @import { Kept } from "../parts/retention.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Visit } from "../visit.js" */

/** Few, since each row's session is read too. */
const PAGE_ROWS = 15;

/** @type {Record<ErasureView["basis"], string>} */
const BASES = { order: "The operator's order", request: "A party's request", retention: "Its period of retention ended", restore: "Repeated after a restore" };

/** @template T @param {Visit} visit @param {string} list @param {string | null} cursor @returns {Promise<Page<T>>} */
async function read({ api }, list, cursor) {
  /** @type {{ items: T[], next?: number | null }} */
  const { items, next } = await api.get(`/v1/${list}`, { cursor, limit: PAGE_ROWS });
  return { rows: items, next: next == null ? null : String(next) };
}

/**
 * A list whose items each concern a session. One that is erased meanwhile is left out.
 * @template {{ session: string }} T
 * @param {Visit} visit @param {string} list @param {Column<Kept & { item: T }>[]} columns @param {import("../parts/dom.js").Child} ifEmpty
 */
function bySession(visit, list, columns, ifEmpty) {
  const withSession = async (/** @type {T} */ item) => {
    const [session, options] = await Promise.all([readSession(visit.api, item.session), readOptions(visit.api, item.session)]);
    return [{ item, session, options }];
  };
  const load = async (/** @type {string | null} */ cursor) => {
    /** @type {Page<T>} */
    const { rows, next } = await read(visit, list, cursor);
    const found = await Promise.all(rows.map((item) => withSession(item).catch(unless("ERASED", "SESSION_NOT_FOUND"))));
    return { rows: found.flatMap((row) => row ?? []), next };
  };
  return pagedTable([["Session", ({ session }) => sessionLink(session)], ...columns], load, ifEmpty);
}

/** @param {Visit} visit @returns {Column<Kept & { item: ErasureRequest }>[]} */
const requestColumns = (visit) => [
  ["Asked by", ({ item }) => [visit.names.name(item.party), h("small", {}, `${minute(item.time_ms)} UTC`)]],
  ["Erasure (UTC)", ({ item, session }) => [
    item.suspended ? "Waits while it is open or in dispute" : h("b", {}, minute(item.due_ms)),
    Boolean(session.holds?.length) && h("small", {}, "Not while it is on hold"),
  ]],
  ["Action", (row) => retentionButtons(visit, row, "object", "withdraw"), "figure"],
];

/** @type {Column<ErasureView>[]} */
const ERASURE_COLUMNS = [
  ["What", ({ of, subject }) => [of === "agent" ? "An agent" : "A session", h("small", { title: subject }, `Key ${subject.slice(0, 12)}…`)]],
  ["Why", ({ basis, ground }) => [BASES[basis], ground && h("small", {}, ground)], "wide"],
  ["Erased (UTC)", ({ time_ms, entry }) => [minute(time_ms), h("small", {}, `Entry ${entry}`)], "figure"],
  ["Files", ({ purged }) => (purged ? badge("quiet", "Purged") : badge("doubt", "Being purged")), "figure"],
];

/** Shows what would go before it offers the button, since a slip can name another agent. @param {Visit} visit @param {string} did */
async function agentErasure(visit, did) {
  const { api, names } = visit;
  /** @type {(cursor: string | null) => Promise<Page<SessionView>>} */
  const load = (cursor) => api.list("sessions", { party: did, cursor, limit: 25 });
  const erase = ordering(visit, "Erase this agent", {
    fields: () => forGood(names.name(did), " goes at once, with all its sessions, their outcomes and its incidents. The other parties get no notice, and its DID can never be used here again."),
    confirm: "Erase for ever",
    message: ({ ground }) => ({ type: "erase_agent", did, ground }),
    outcome: "The agent is erased",
    then: address("retention"),
  });
  return [
    back(address("retention"), "Holds and erasure"),
    heading("Erase an agent", "None of its sessions may be open, in dispute or on hold.", erase),
    card("", facts({ Agent: names.agent(did), DID: code(did) })),
    card("Sessions that go with it", await pagedTable(sessionColumns(visit), load, hint("It has none."))),
  ];
}

/** @param {Visit} visit */
export async function retention(visit) {
  const isOperator = visit.me.role === "operator";
  if (isOperator && visit.query.agent) return agentErasure(visit, asDid(visit.query.agent));
  /** @type {Column<Kept & { item: HoldView }>[]} */
  const held = holdColumns(visit);
  const [requests, holds, erasures] = await Promise.all([
    bySession(visit, "erasure-requests", requestColumns(visit), empty("No request is pending", "When a party asks that a session be erased, it is listed here with its date.")),
    bySession(visit, "holds", held, empty("No hold that you may know of", "A hold keeps a session from being erased. An officer or the operator places it on the session's page.")),
    pagedTable(ERASURE_COLUMNS, (cursor) => read(visit, "erasures", cursor), empty("Nothing has been erased")),
  ]);
  return [
    heading("Holds and erasure", ["To hold a session or have it erased, open it under ", h("a", { href: address("sessions") }, "Sessions"), "."]),
    card("Requests for erasure", requests),
    card("Holds in force", holds),
    card("Erased", erasures),
    isOperator && card("Erase an agent",
      filters(field("Agent", input("agent", { placeholder: "DID or host name", required: true })), "See what would go", (values) => address("retention", "", values))),
  ];
}
