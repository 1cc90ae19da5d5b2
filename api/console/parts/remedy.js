// What an ending orders one party to pay or to do.

import { h } from "./dom.js";
import { minute } from "./format.js";
import { field, input } from "./forms.js";
import { facts } from "./layout.js";
import { parties } from "./speaking.js";

/** @import { Remedy, SessionView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** @param {Visit} visit @param {Remedy | null | undefined} remedy */
export function remedyFacts({ names }, remedy) {
  return remedy && facts({
    "Owed by": names.name(remedy.by),
    "To pay": remedy.amount && `${remedy.amount.currency} ${remedy.amount.value.replace(/^\d+/, (whole) => BigInt(whole).toLocaleString("en-US"))}`,
    "To do": remedy.action,
    Due: `${minute(Date.parse(remedy.due))} UTC`,
  });
}

/** Closed until it is wanted. Once anything is typed in it, its party and date are needed. @param {Visit} visit @param {SessionView} session */
export function remedyFields(visit, session) {
  const owers = parties(visit, session).map(([value, label]) => [h("input", { type: "radio", name: "by", value }), h("span", {}, label)]);
  const [pay, act, due] = [input("pay", { inputmode: "decimal" }), input("action"), input("due", { type: "date" })];
  const oninput = () => {
    const isWanted = Boolean(pay.value.trim() || act.value.trim());
    due.required = isWanted;
    for (const radio of details.querySelectorAll("input[type=radio]")) radio.toggleAttribute("required", isWanted);
  };
  const details = h("details", { oninput }, h("summary", {}, "Add a remedy"),
    h("fieldset", {}, h("legend", {}, "Who owes it?"), owers.map((it) => h("label", {}, it))),
    field("Amount to pay", pay, "With a point for decimals, and nothing between thousands: 1250.50"),
    field("Currency", input("currency", { value: session.description.price?.amount?.currency, maxlength: 12 })),
    field("Something to do", act, "In place of an amount, or beside it."),
    field("Last day", due, "It ends at midnight UTC."));
  // A browser cannot point at a field that is folded away.
  details.addEventListener("invalid", () => (details.open = true), true);
  return details;
}

/** Half a remedy is sent too, for the ledger to say what it lacks. @param {import("./forms.js").Values} values */
export function readRemedy({ by, pay, currency, action, due }) {
  if (!(pay || action || due)) return undefined;
  if (!by || !due) throw new Error("A remedy needs the party that owes it, and its last day.");
  return { by, amount: pay ? { value: pay, currency: currency.toUpperCase() } : undefined, action: action || undefined, due: `${due}T23:59:59Z` };
}
