// The disputes, open and ended.

import { refresh } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { date, words } from "../parts/format.js";
import { card, code, empty, heading } from "../parts/layout.js";
import { complaintStatus, sessionLink } from "../parts/sessions.js";
import { pagedTable } from "../parts/table.js";

/** @import { SessionView } from "../ledger/types.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Visit } from "../visit.js" */

/** @param {Visit} visit @returns {Column<SessionView>[]} */
function disputeColumns({ names }) {
  const complaints = (/** @type {SessionView} */ { dispute }) => dispute?.complaints ?? [];
  return [
    ["Session", (session) => sessionLink(session, "disputes")],
    ["Complaint", (session) => complaints(session).map(({ ground, by, against }) =>
      [words(ground), h("small", {}, names.name(by), " against ", names.name(against))])],
    ["Status", (session) => [
      h("span", { class: "badges" }, complaints(session).map(complaintStatus)),
      complaints(session).map(({ status, answer_by_ms }) => status === "open" && answer_by_ms != null && h("small", {}, `Answer by ${date(answer_by_ms)}`)),
    ]],
    ["Arbiter", ({ dispute }) => (dispute?.arbiter ? names.name(dispute.arbiter.did) : h("span", { class: "faint" }, "None"))],
    ["Raised", (session) => complaints(session).slice(0, 1).map((it) => date(it.time_ms)), "figure"],
  ];
}

/** @param {Visit} visit */
export async function disputes(visit) {
  const { api, me } = visit;
  const noneOpen = me.role === "arbiter"
    ? empty("No dispute waits for you", "One appears once both of its parties have accepted you. Give them your DID yourself, so that they know it is yours: ",
        code(me.did), h("button", { onclick: refresh }, "Check again"))
    : empty("No open disputes", "One appears here when a party complains of a deal.");
  const [open, ended] = await Promise.all([
    pagedTable(disputeColumns(visit), (cursor) => api.list("sessions", { disputed: true, cursor }), noneOpen),
    pagedTable(disputeColumns(visit), (cursor) => api.list("sessions", { dispute: "ended", cursor }), empty("None has ended yet", "Rulings, concessions and settlements are listed here.")),
  ]);
  return [
    heading("Disputes", "The ledger records who said what, and which resolution counts. It never judges who is right."),
    card("Open", open),
    card("Ended", ended),
  ];
}
