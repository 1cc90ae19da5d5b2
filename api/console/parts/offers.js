// The plot of a session's offers.

import { legend, lineChart } from "./chart.js";
import { h } from "./dom.js";
import { number } from "./format.js";
import { card, hint } from "./layout.js";
import { sequels } from "./timeline.js";

/** @import { EntryView, SessionView } from "../ledger/types.js" */
/** @import { Point, Tick } from "./chart.js" */

/** More labels than this would run into each other. */
const LABELLED = 8;

/** Those that stand and are one figure, in order. One that replaces another has its place. @param {EntryView[]} entries */
function standingOffers(entries) {
  const later = sequels(entries);
  return entries.filter((it) => it.effect === "applies").flatMap((entry) => {
    for (let next = later.get(entry.index); next?.effect === "replaces"; next = later.get(entry.index)) entry = next;
    const { amount, per } = entry.description.price ?? {};
    const asserted = entry.attribution === "asserted" && later.get(entry.index)?.attribution !== "signed";
    return amount ? [{ amount: Number(amount.value), unit: `${amount.currency} ${per ?? ""}`.trim(), author: entry.author, asserted }] : [];
  });
}

/** Nothing, unless there are two offers to compare. @param {import("../visit.js").Visit} visit @param {SessionView} session @param {EntryView[]} entries */
export function offers({ names }, { initiator, responder }, entries) {
  const all = standingOffers(entries);
  const unit = all.at(-1)?.unit;
  const shown = all.filter((it) => it.unit === unit);
  if (shown.length < 2 || !responder) return null;
  const [at, every] = [(/** @type {number} */ index) => (index + 0.5) / shown.length, Math.ceil(shown.length / LABELLED)];
  const highest = shown.reduce((best, it) => (it.amount > best.amount ? it : best)).author;
  const series = [initiator, responder].map((party) => shown.flatMap(({ amount, author, asserted }, index) => {
    const label = every === 1 || index === shown.length - 1 ? (author === highest ? "above" : "below") : undefined;
    /** @type {Point} */
    const point = { at: at(index), value: amount, hollow: asserted, label, title: `${number(amount)} ${unit}, ${asserted ? "asserted" : "signed"}` };
    return author === party ? [point] : [];
  }));
  const ticks = shown.map((_, index) => /** @type {Tick} */ ([at(index), `${index + 1}`])).filter((_, index) => index % every === 0);
  return card(["Offers", h("small", {}, `In ${unit}, in order`)],
    legend(names.name(initiator), names.name(responder)),
    lineChart(`Offers in ${unit}: ${shown.map((it) => number(it.amount)).join("; ")}`, series, ticks),
    shown.some((it) => it.asserted) && hint("A hollow point is only asserted."),
    shown.length < all.length && hint("Offers in another currency or unit are left out."));
}
