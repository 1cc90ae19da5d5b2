// What the visitor, or the agents that it oversees, must do by when.

import { address } from "./address.js";
import { h } from "./dom.js";
import { DAY_MS, count, minute } from "./format.js";
import { badge, card, empty } from "./layout.js";
import { pagedTable } from "./table.js";

/** @import { Deadline } from "../ledger/types.js" */
/** @import { Column } from "./table.js" */

const HOUR_MS = 3_600_000;
const SHOWN = 10;

/** It rounds down, so that nobody counts on time that they do not have. @param {Deadline} deadline @param {number} now */
function timeLeft({ due_ms, overdue }, now) {
  const left = due_ms - now;
  if (overdue) return badge("bad", "Overdue");
  if (left < HOUR_MS) return badge("bad", "Under an hour");
  if (left < 2 * DAY_MS) return badge("bad", count(Math.floor(left / HOUR_MS), "hour"));
  return badge(left < 7 * DAY_MS ? "doubt" : "quiet", count(Math.floor(left / DAY_MS), "day"));
}

/** @param {Deadline} deadline */
const pageOf = ({ session, page, party, name }) => (session ? page : address("systems", party, { incident: name }));

/** @param {import("../visit.js").Visit} visit */
export async function deadlines({ api, names }) {
  /** @type {Column<Deadline>[]} */
  const columns = [
    ["Time left", (it) => timeLeft(it, api.ledger.now()), "tight"],
    ["To do", (it) => [h("a", { href: pageOf(it) }, h("strong", {}, it.title)), h("small", {}, it.detail)], "wide"],
    ["About", ({ name }) => h("bdi", {}, name)],
    ["Agent", ({ party }) => names.agent(party)],
    ["Due (UTC)", ({ due_ms }) => minute(due_ms), "figure"],
  ];
  return card(["Deadlines", h("a", { href: address("account") }, "Get reminders")],
    await pagedTable(columns, (cursor) => api.list("deadlines", { cursor, limit: SHOWN }),
      empty("Nothing is due", "Complaints to answer, erasures to object to, and reports and deliveries that are owed appear here.")));
}
