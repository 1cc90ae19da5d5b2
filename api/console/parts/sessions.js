// A session in a line: its state, its doubts and its parties.

import { address } from "./address.js";
import { h } from "./dom.js";
import { minute, words } from "./format.js";
import { badge } from "./layout.js";

/** @import { SessionView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */
/** @import { Column } from "./table.js" */

/** @type {Record<SessionView["phase"], import("./layout.js").Tone>} */
const TONES = { open: "info", agreed: "good", performed: "good", failed: "bad", ended: "quiet" };

/** The state, and whatever should make a reader slow to rely on it. @param {SessionView} session */
export function standing({ state, phase, description: { status }, dispute, contested, provisional, unheard }) {
  return h("span", { class: "badges" },
    status ? badge("doubt", status) : badge(TONES[phase], words(state)),
    dispute?.open && badge("bad", "In dispute"),
    contested && badge("bad", "Contested"),
    provisional && badge("doubt", "Provisional"),
    unheard.length > 0 && badge("doubt", "One side only"));
}

/** @param {SessionView} session @param {string} [page] */
export function sessionLink(session, page = "sessions") {
  return [
    h("a", { href: address(page, session.key), class: "strong" }, session.id),
    h("small", {}, session.description.title?.text ?? session.description.protocol),
  ];
}

/** @param {Visit} visit @returns {Column<SessionView>[]} */
export function sessionColumns({ names }) {
  return [
    ["Session", (session) => sessionLink(session)],
    ["Parties", ({ initiator, responder }) => [names.agent(initiator), h("br"), responder && names.agent(responder)]],
    ["State", standing],
    ["Value", ({ description: { price } }) => price && [h("span", { class: "price" }, price.text), !price.agreed && h("small", {}, price.label)], "figure"],
    ["Opened (UTC)", ({ opened_ms }) => minute(opened_ms), "figure"],
  ];
}

/** @param {import("../ledger/types.js").ComplaintView} complaint */
export function complaintStatus({ status }) {
  return badge(["open", "contested", "unanswered"].includes(status) ? "doubt" : "quiet", words(status));
}
