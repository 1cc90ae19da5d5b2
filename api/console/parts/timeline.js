// A session's entries, each with a plain mark for who can be held to it.

import { h } from "./dom.js";
import { second, words } from "./format.js";
import { badge, card, hint, quote, source } from "./layout.js";
import { longTable } from "./table.js";

/** @import { EntryView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** The entry that took up, replaced or corroborated each. @param {EntryView[]} entries */
export function sequels(entries) {
  const answers = entries.filter((it) => it.effect === "replaces" || it.effect === "corroborates");
  return new Map([
    ...answers.map((it) => /** @type {const} */ ([it.refers, it])),
    ...entries.filter((it) => it.taken_up != null).map((it) => /** @type {const} */ ([it.taken_up, it])),
  ]);
}

/** @param {EntryView} entry @param {EntryView} [sequel] */
function weight({ verdict, attribution, voice, waiting }, sequel) {
  if (waiting) return sequel ? badge("quiet", "Early") : badge("doubt", "Waiting");
  if (verdict === "refused") return badge("bad", "Refused");
  if (voice === "refused") return badge("quiet", "Sent and refused");
  if (attribution === "asserted") return badge("doubt", voice === "filed" ? "Only filed" : "Asserted");
  return badge("good", "Signed");
}

/** @param {Visit} visit @param {EntryView} entry @param {EntryView} [sequel] */
function mark({ names }, entry, sequel) {
  const { attribution, signer, author, effect, refers, voice, waiting } = entry;
  const by = voice === "filed" ? "filed by " : attribution === "asserted" ? "on the word of " : "deposited by ";
  return [
    weight(entry, sequel),
    (signer !== author || voice === "filed") && h("small", {}, by, names.name(signer)),
    refers != null && effect !== "applies" && effect !== "none" && h("small", {}, `${effect} entry ${refers}`),
    sequel && h("small", {}, `${waiting ? "taken up" : sequel.effect === "replaces" ? "replaced" : "corroborated"} by entry ${sequel.index}`),
  ];
}

/** @param {Visit} visit @param {EntryView} entry */
function content({ names }, { description: { noun, detail, object, quotation, decoded }, message, findings }) {
  return [
    source([h("strong", {}, noun), detail && ` · ${detail}`, object && [" · ", names.name(object)]], decoded ?? message),
    quote(quotation ?? ""),
    findings.map(({ code, detail }) => h("small", { class: "finding" }, h("b", {}, `${words(code)}. `), detail)),
  ];
}

/** @param {Visit} visit @param {EntryView[]} entries */
export function timeline(visit, entries) {
  const later = sequels(entries);
  return card("Timeline",
    hint(h("b", {}, "Signed"), ": its author's own signature covers it. ", h("b", {}, "Asserted"), ": only the other party says so. ",
      h("b", {}, "Only filed"), ": nobody says who wrote it. ", h("b", {}, "Early"), ": it waited for a message that it follows. ",
      h("b", {}, "Refused"), ": kept, but it changed nothing. Open a message to read it whole."),
    longTable([
      ["Entry", ({ index }) => index, "tight faint"],
      ["Message", (entry) => content(visit, entry), "wide"],
      ["From", ({ author, signer, description }) => visit.names.name(description.actor === "author" ? author : signer)],
      ["Evidence", (entry) => mark(visit, entry, later.get(entry.index))],
      ["Arrived (UTC)", ({ time_ms }) => second(time_ms), "figure"],
    ], entries, "entries"));
}
