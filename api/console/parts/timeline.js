// A session's entries, each with a plain mark for who can be held to it.

import { h } from "./dom.js";
import { second, words } from "./format.js";
import { badge, card, hint, quote, source } from "./layout.js";
import { table } from "./table.js";

/** @import { EntryView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** The entry that replaced or corroborated each. @param {EntryView[]} entries */
export function sequels(entries) {
  return new Map(entries.filter((it) => it.effect === "replaces" || it.effect === "corroborates").map((it) => [it.refers, it]));
}

/** @param {Visit} visit @param {EntryView} entry @param {EntryView} [sequel] */
function mark({ names }, { verdict, attribution, signer, author, effect, refers }, sequel) {
  return [
    verdict === "refused" ? badge("bad", "Refused") : attribution === "asserted" ? badge("doubt", "Asserted") : badge("good", "Signed"),
    signer !== author && h("small", {}, attribution === "asserted" ? "on the word of " : "deposited by ", names.name(signer)),
    refers != null && effect !== "applies" && effect !== "none" && h("small", {}, `${effect} entry ${refers}`),
    sequel && h("small", {}, `${sequel.effect === "replaces" ? "replaced" : "corroborated"} by entry ${sequel.index}`),
  ];
}

/** @param {Visit} visit @param {EntryView} entry */
function content({ names }, { description: { noun, detail, object, quotation }, message, findings }) {
  return [
    source([h("strong", {}, noun), detail && ` · ${detail}`, object && [" · ", names.name(object)]], message),
    quote(quotation ?? ""),
    findings.map(({ code, detail }) => h("small", { class: "finding" }, h("b", {}, `${words(code)}. `), detail)),
  ];
}

/** @param {Visit} visit @param {EntryView[]} entries */
export function timeline(visit, entries) {
  const later = sequels(entries);
  return card("Timeline",
    hint(h("b", {}, "Signed"), ": its author's own signature covers it. ", h("b", {}, "Asserted"), ": only the other party says so. ",
      h("b", {}, "Refused"), ": kept, but it changed nothing. Open a message to read it whole."),
    table([
      ["Entry", ({ index }) => index, "tight faint"],
      ["Message", (entry) => content(visit, entry), "wide"],
      ["From", ({ author, signer, description }) => visit.names.name(description.actor === "author" ? author : signer)],
      ["Evidence", (entry) => mark(visit, entry, later.get(entry.index))],
      ["Arrived (UTC)", ({ time_ms }) => second(time_ms), "figure"],
    ], entries));
}
