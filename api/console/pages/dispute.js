// One dispute: what each side says, the exhibits, and the ruling.

import { unless } from "../ledger/api.js";
import { readEntries, readSession, sessionPath } from "../ledger/reads.js";
import { address, refresh } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { bundleButton, save } from "../parts/download.js";
import { count, minute, words } from "../parts/format.js";
import { action, asking, choice, done, field } from "../parts/forms.js";
import { back, card, code, empty, facts, heading, hint, notice, quote } from "../parts/layout.js";
import { complaintStatus, standing } from "../parts/sessions.js";
import { table } from "../parts/table.js";

/** @import { ComplaintView, DisputeView, EntryView, Exhibit, SessionView } from "../ledger/types.js" */
/** @import { Child } from "../parts/dom.js" */
/** @import { Visit } from "../visit.js" */
/** @typedef {(index: number | null) => Child} Said The words of an entry, with who signed them and when. */

/** @param {Visit} visit @param {SessionView} session */
function rule({ api, names }, session) {
  const parties = [session.initiator, session.responder ?? ""];
  return asking("Rule on this dispute", {
    title: `Ruling on ${session.id}`,
    style: "primary",
    fields: () => [
      choice("Who prevails?", "prevailing", [...parties.map((did) => /** @type {[string, Child]} */ ([did, names.name(did)])), ["neither", "Neither party"]]),
      field("Reasons", h("textarea", { name: "text", rows: 5, required: true }), "Both parties can read them, and they become part of the evidence."),
      notice("doubt", "You rule once. A ruling cannot be withdrawn, and it can change the parties' reputations."),
    ],
    confirm: "Sign the ruling",
    submit: async ({ prevailing, text }) => {
      const message = prevailing === "neither" ? { type: "settlement", text } : { type: "resolution", prevailing, text };
      const { index } = await api.deposit(message, session);
      done(`Your ruling is logged, in entry ${index}.`);
      refresh();
    },
  });
}

/** @param {Visit} visit @param {ComplaintView} complaint @param {Said} said */
function pleadings({ names }, complaint, said) {
  const { entry, ground, by, against, answer, answer_by_ms, lapses_ms, doubtful, status } = complaint;
  const due = status === "open" && answer_by_ms ? ` One is due by ${minute(answer_by_ms)} UTC.` : "";
  return card([`Complaint: ${words(ground).toLowerCase()}`, complaintStatus(complaint)],
    doubtful && notice("doubt", "Its message names no sender, and its depositor may only have passed it on. It counts against nobody."),
    lapses_ms != null && hint(`The accused has signed nothing in this session. If that stays so, the complaint lapses at ${minute(lapses_ms)} UTC.`),
    h("div", { class: "sides" },
      h("div", {}, h("h3", {}, names.name(by), " complains"), said(entry)),
      h("div", {}, h("h3", {}, names.name(against), " answers"), answer == null ? hint(`No answer.${due}`) : said(answer))));
}

/** @param {Visit} visit @param {DisputeView} dispute @param {Said} said */
function outcome({ names }, { open, resolution, arbiter, referrals, proposals, closing }, said) {
  const winner = (/** @type {string | null | undefined} */ did) => (did ? [names.name(did), " prevails"] : "Neither party prevails");
  const appointed = arbiter?.appointment === "terms" ? "named in the signed terms" : "accepted by both parties";
  return card(resolution?.by === "parties" ? "Agreed by both parties" : "Ruling",
    resolution && [h("h3", {}, winner(resolution.prevailing)), said(resolution.entry)],
    !resolution && hint(open ? "None yet. It takes the arbiter's signature, or that of both parties." : "The dispute ended without one."),
    closing && [notice("doubt", `The operator will close this dispute at ${minute(closing.due_ms)} UTC, unless a party objects.`), said(closing.entry)],
    facts({
      Arbiter: arbiter ? [names.name(arbiter.did), `, ${appointed}`, h("br"), code(arbiter.did)] : "None",
      "Proposed arbiters": referrals.length > 0 && referrals.map((it) => h("div", {}, names.name(it.by), " proposes ", names.name(it.arbiter))),
      "Proposed endings": proposals.length > 0 && proposals.map((it) => h("div", {}, winner(it.prevailing), said(it.entry))),
    }));
}

/** @param {Visit} visit @param {string} key @param {Exhibit[]} exhibits @param {Said} said */
function exhibitList({ api, names }, key, exhibits, said) {
  const fetchFile = async (/** @type {Exhibit} */ { sha256 }) => save(await api.request("GET", `${sessionPath(key)}/exhibits/${sha256}`));
  return exhibits.length > 0 && card("Exhibits", table([
    ["File", ({ name, entry }) => [h("strong", {}, name), said(entry)], "wide"],
    ["From", ({ by }) => names.name(by)],
    ["SHA-256", ({ sha256, bytes }) => [code(sha256), h("small", {}, count(bytes, "byte"))]],
    ["Copy", (it) => (it.held == null ? "Hash only" : action("Download", () => fetchFile(it))), "figure"],
  ], exhibits));
}

/** @param {Visit} visit */
export async function dispute(visit) {
  const { api, me, names } = visit;
  const session = await readSession(api, visit.argument);
  const { key, dispute: found, description: { title, price } } = session;
  const timelineLink = h("a", { href: address("sessions", key) }, "Timeline and record");
  if (!found) return [heading(session.id), card("", empty("No dispute", "Nobody has complained of this deal. ", timelineLink))];

  /** @type {EntryView[] | null} */
  const entries = await readEntries(api, key).catch(unless("OUT_OF_SCOPE"));
  /** @type {Said} */
  const said = (index) => {
    const entry = entries?.find((it) => it.index === index);
    if (!entry) return hint("Your grant does not cover the text.");
    return [quote(entry.description.quotation ?? ""), h("small", {}, "Deposited by ", names.name(entry.signer), `, ${minute(entry.time_ms)} UTC, in entry ${index}`)];
  };
  return [
    back(address("disputes"), "Disputes"),
    heading(`Dispute over ${session.id}`, title?.text,
      entries && bundleButton(api, key), found.open && found.arbiter?.did === me.did && rule(visit, session)),
    card("", facts({ Deal: standing(session), ...(price && { [price.label]: price.text }), "Opened (UTC)": minute(session.opened_ms), Session: timelineLink }, "strip")),
    found.complaints.map((complaint) => pleadings(visit, complaint, said)),
    exhibitList(visit, key, found.exhibits, said),
    outcome(visit, found, said),
  ];
}
