// A session's holds and erasure, and the buttons for them. The ledger says which of those to offer.

import { sessionPath } from "../ledger/reads.js";
import { h } from "./dom.js";
import { minute } from "./format.js";
import { card, hint, notice, quote } from "./layout.js";
import { ground, ordering, tick } from "./orders.js";
import { table } from "./table.js";

/** @import { HoldView, RetentionAct, RetentionOptions, SessionView } from "../ledger/types.js" */
/** @import { Child } from "./dom.js" */
/** @import { Visit } from "../visit.js" */
/** @typedef {{ session: SessionView, options: RetentionOptions }} Kept A session, and what the visitor can do about keeping it. */

const READ_BY_BOTH = "The other party can read it, and will see that you signed it.";

/** @type {(api: import("../ledger/api.js").Api, key: string) => Promise<RetentionOptions>} */
export const readOptions = (api, key) => api.get(`${sessionPath(key)}/retention`);

/** The fields of an order to erase. @param {...Child} loss What goes. */
export function forGood(...loss) {
  return [
    notice("bad", h("b", {}, "This cannot be undone. "), loss),
    ground("It stays in the log for ever, so give a reference, such as a ticket's number, and no name.", true),
    h("fieldset", {}, tick("understood", "I understand that nobody can bring it back", { required: true })),
  ];
}

/** @type {Record<RetentionAct, (visit: Visit, session: SessionView) => HTMLElement>} */
const BUTTONS = {
  hold: (visit, { key, id }) => ordering(visit, "Place a hold", {
    title: `Place a hold on ${id}`,
    fields: () => [
      hint("Nobody can erase the session until the hold is released. The other party is not told."),
      ground("It outlives the session, so give a reference, such as a claim's number, and no terms.", true),
    ],
    confirm: "Sign the hold",
    message: ({ ground }) => ({ type: "hold", session: key, ground }),
    outcome: "The hold is placed",
  }),
  request: (visit, { key, id }) => ordering(visit, "Request erasure", {
    title: `Request the erasure of ${id}`,
    fields: () => [
      notice("doubt", "Both parties get notice. Unless one of them stops it in that time, the session is erased, and that cannot be undone. Download its evidence first if you may need it."),
      ground(READ_BY_BOTH, false),
    ],
    confirm: "Sign the request",
    message: ({ ground }) => ({ type: "request_erasure", session: key, ground: ground || undefined }),
    outcome: "Erasure is requested",
  }),
  withdraw: (visit, { key, id }) => ordering(visit, "Withdraw the request", {
    title: `Withdraw the request to erase ${id}`,
    fields: () => ground(READ_BY_BOTH, false),
    confirm: "Sign the withdrawal",
    message: ({ ground }) => ({ type: "object_to_erasure", session: key, ground: ground || undefined }),
    outcome: "The request is withdrawn",
  }),
  object: (visit, { key, id }) => ordering(visit, "Object to erasure", {
    title: `Object to the erasure of ${id}`,
    style: "primary",
    fields: () => [hint("The session is then kept. An objection does not stop the operator from erasing it; a hold does."), ground(READ_BY_BOTH, false)],
    confirm: "Sign the objection",
    message: ({ ground }) => ({ type: "object_to_erasure", session: key, ground: ground || undefined }),
    outcome: "Your objection is logged",
  }),
  erase: (visit, { key, id }) => ordering(visit, "Erase this session", {
    title: `Erase ${id}`,
    fields: () => forGood("Its messages, record, dispute and exhibits go at once, with no notice to the parties. How the deal ended still counts for their reputation."),
    confirm: "Erase for ever",
    message: ({ ground }) => ({ type: "erase", session: key, ground }),
    outcome: "The session is erased",
  }),
};

/** Those of `wanted` that the ledger offers. @param {Visit} visit @param {Kept} kept @param {...RetentionAct} wanted */
export function retentionButtons(visit, { session, options }, ...wanted) {
  return wanted.filter((act) => options.acts.includes(act)).map((act) => BUTTONS[act](visit, session));
}

/** @param {Visit} visit @param {Kept} kept @param {HoldView} hold */
function release(visit, { session, options }, hold) {
  return options.acts.includes("hold") && ordering(visit, "Release", {
    title: `Release this hold on ${session.id}`,
    fields: () => [
      h("div", {}, quote(hold.ground), h("small", {}, "Placed by ", visit.names.name(hold.signer))),
      hint("With no other hold, the session can then be erased."),
      ground("It outlives the session, so give a reference and no terms.", false),
    ],
    confirm: "Sign the release",
    message: ({ ground }) => ({ type: "release_hold", session: session.key, hold_hash: hold.hash, placed_by: hold.signer, ground: ground || undefined }),
    outcome: "The hold is released",
  });
}

/** @param {Visit} visit @returns {import("./table.js").Column<Kept & { item: HoldView }>[]} */
export function holdColumns(visit) {
  return [
    ["Ground", ({ item }) => h("bdi", {}, item.ground), "wide"],
    ["Placed by", ({ item }) => visit.names.name(item.signer)],
    ["Placed (UTC)", ({ item }) => minute(item.time_ms), "figure"],
    ["Action", (row) => release(visit, row, row.item), "figure"],
  ];
}

/** When the session is to be erased, and why. @param {Visit} visit @param {Kept} kept */
export function erasureWarning(visit, kept) {
  const { erasure_request: request, retention_notice: policy, holds } = kept.session;
  const pending = request && !request.objection && request;
  if (!pending && !policy) return null;
  const due = (/** @type {number} */ ms) => [holds?.length ? "But for the hold, it would be erased at " : "It will be erased at ", h("b", {}, `${minute(ms)} UTC`), ", unless a party stops that. "];
  return [
    notice(holds?.length ? "doubt" : "bad",
      pending && [visit.names.name(pending.party), " has asked that this session be erased. ",
        pending.suspended ? "That waits while it is open or in dispute, and both parties will get new notice. " : due(pending.due_ms)],
      policy && ["The ledger's period for keeping this session is ending. ", due(policy.due_ms)]),
    h("div", { class: "actions" }, retentionButtons(visit, kept, "object", "withdraw")),
  ];
}

/** Nothing for a visitor who has nothing to see or do here. @param {Visit} visit @param {Kept} kept */
export function retentionCard(visit, kept) {
  const { session: { holds = [], erasure_request: request }, options } = kept;
  const buttons = retentionButtons(visit, kept, "hold", "request", "erase");
  if (!(holds.length || request?.objection || buttons.length || options.obstacle)) return null;
  return card(["Holds and erasure", h("div", { class: "actions" }, buttons)],
    holds.length ? table(holdColumns(visit), holds.map((item) => ({ ...kept, item }))) : options.acts.includes("hold") && hint("You know of no hold on this session."),
    request?.objection && hint(visit.names.name(request.party), ` asked for its erasure on ${minute(request.time_ms)} UTC. The other party objected on ${minute(request.objection.time_ms)} UTC.`),
    options.obstacle && hint(options.obstacle));
}
