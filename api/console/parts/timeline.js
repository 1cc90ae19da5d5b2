// A session's entries, each with a plain mark for who can be held to it.

import { h } from "./dom.js";
import { second } from "./format.js";
import { badge, card, hint, quote, source } from "./layout.js";
import { longTable } from "./table.js";
import { inWords, timeInWords } from "./wording.js";

/** @import { EntryView, SessionView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** @type {Partial<Record<EntryView["effect"], string>>} */
const EFFECTS = { corroborates: "corroborates", replaces: "replaces", contests: "conflicts with" };

/** The entry that took up, replaced or corroborated each. @param {EntryView[]} entries */
export function sequels(entries) {
  const answers = entries.filter((it) => it.effect === "replaces" || it.effect === "corroborates");
  return new Map([
    ...answers.map((it) => /** @type {const} */ ([it.refers, it])),
    ...entries.filter((it) => it.taken_up != null).map((it) => /** @type {const} */ ([it.taken_up, it])),
  ]);
}

/** @param {EntryView} entry @param {boolean} byOfficer @param {EntryView} [sequel] */
function weight({ verdict, attribution, voice, waiting }, byOfficer, sequel) {
  if (waiting) return sequel ? badge("quiet", "Early") : badge("doubt", "Waiting");
  if (verdict === "refused") return badge("bad", "Refused");
  if (voice === "refused") return badge("quiet", "Sent and refused");
  if (byOfficer) return badge("good", "By an officer");
  if (attribution === "asserted") return badge("doubt", voice === "filed" ? "Only filed" : "Asserted");
  return badge("good", "Signed");
}

/** @param {Visit} visit @param {SessionView} session @param {EntryView} entry @param {EntryView} [sequel] */
function mark({ names }, { initiator, responder }, entry, sequel) {
  const { attribution, signer, author, effect, refers, voice, waiting, verdict, officer } = entry;
  const parties = [initiator, responder];
  // A request for erasure, or an objection, rests on her enrolment and names no `officer`.
  const byOfficer = Boolean(officer) || (verdict === "accepted" && parties.includes(author) && !parties.includes(signer));
  const by = byOfficer ? "signed for it by " : voice === "filed" ? "filed by " : attribution === "asserted" ? "on the word of " : "deposited by ";
  return [
    weight(entry, byOfficer, sequel),
    (byOfficer || signer !== author || voice === "filed") && h("small", {}, by, officer ? h("bdi", { title: signer }, officer.name) : names.name(signer)),
    refers != null && EFFECTS[effect] && h("small", {}, `${EFFECTS[effect]} entry ${refers}`),
    sequel && h("small", {}, `${waiting ? "taken up" : sequel.effect === "replaces" ? "replaced" : "corroborated"} by entry ${sequel.index}`),
  ];
}

/** @param {Visit} visit @param {EntryView} entry */
function content({ names }, { type, description: { noun, detail, object, quotation, decoded }, message, findings, verdict }) {
  const reword = (/** @type {import("../ledger/types.js").Finding} */ { code, detail: text }) => {
    if (code === "WRONG_MESSAGE_TYPE" && text.includes("must be one of")) return "Its protocol has no such message.";
    // The rest of that sentence is a parser's, and is for the sender's developer, who has it in the receipt.
    if (/^The \S+ is malformed: /.test(text)) return "It is not in the form that its protocol requires.";
    return inWords(text.replace(`The ${type}`, () => `The ${noun.toLowerCase()}`));
  };
  return [
    source([h("strong", {}, noun), detail && ` · ${timeInWords(detail)}`, object && [" · ", names.name(object)]], decoded ?? message),
    quote(quotation ?? ""),
    findings.map((finding, at) => h("small", { class: "finding" }, h("b", {}, verdict === "refused" && at === 0 ? "Why: " : "Note: "), reword(finding))),
  ];
}

/** @param {Visit} visit @param {SessionView} session @param {EntryView[]} entries */
export function timeline(visit, session, entries) {
  const later = sequels(entries);
  return card("Timeline",
    hint(h("b", {}, "Signed"), ": its author's own signature covers it. ", h("b", {}, "Asserted"), ": only the other party says so. ",
      h("b", {}, "Only filed"), ": nobody says who wrote it. ", h("b", {}, "By an officer"), ": an officer signed it for the party. ",
      h("b", {}, "Early"), ": it waited for a message that it follows. ",
      h("b", {}, "Refused"), ": kept, but it changed nothing. Open a message to read it whole."),
    longTable([
      ["Entry", ({ index }) => index, "tight faint"],
      ["Message", (entry) => content(visit, entry), "wide"],
      ["From", ({ author, signer, officer, description }) => visit.names.name(officer?.speaks_for ?? (description.actor === "author" ? author : signer))],
      ["Evidence", (entry) => mark(visit, session, entry, later.get(entry.index))],
      ["Arrived (UTC)", ({ time_ms }) => second(time_ms), "figure"],
    ], entries, "entries"));
}
