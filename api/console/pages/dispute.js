// One dispute: where it stands, all that each side has said, the exhibits, and the ruling.

import { unless } from "../ledger/api.js";
import { readEntries, readSession, sessionPath } from "../ledger/reads.js";
import { address, refresh } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { bundleButton, save } from "../parts/download.js";
import { count, minute, words } from "../parts/format.js";
import { action, asking, done, field, input } from "../parts/forms.js";
import { back, card, code, empty, facts, heading, hint, notice, quote } from "../parts/layout.js";
import { ordering } from "../parts/orders.js";
import { acceptArbiter, agree, pleadingButtons, sha256Of } from "../parts/pleading.js";
import { remedyFacts } from "../parts/remedy.js";
import { complaintStatus, standing } from "../parts/sessions.js";
import { parties, readParts, unauthorised } from "../parts/speaking.js";
import { table } from "../parts/table.js";

/** @import { DisputeView, EntryView, Exhibit, SessionView } from "../ledger/types.js" */
/** @import { Part } from "../parts/speaking.js" */
/** @import { Visit } from "../visit.js" */
/**
 * @typedef {object} Case
 * @property {Visit} visit
 * @property {SessionView} session
 * @property {DisputeView} dispute
 * @property {Map<number, EntryView>} entries Empty if the visitor's grant does not cover them.
 * @property {Part[]} parts
 */

/** @param {Visit} visit @param {string | null | undefined} did */
const winner = ({ names }, did) => (did ? [names.name(did), " prevails"] : "Neither party prevails");

/** @param {Case} it */
function deadlines({ visit: { names }, dispute: { complaints, closing } }) {
  return [
    complaints.map(({ status, against, answer_by_ms, lapses_ms, doubtful }) => [
      status === "open" && answer_by_ms != null && notice("bad", names.name(against), ` must answer by ${minute(answer_by_ms)} UTC. Silence counts against it.`),
      lapses_ms != null && notice("doubt", names.name(against), ` has signed nothing in this session. If that stays so, the complaint lapses at ${minute(lapses_ms)} UTC.`),
      doubtful && notice("doubt", "The complaint's message names no sender, and its depositor may only have passed it on. It counts against nobody."),
    ]),
    closing && notice("bad", `The operator will close this dispute at ${minute(closing.due_ms)} UTC, unless a party objects.`),
  ];
}

/** @param {Case} it */
function closeButton({ visit, session, dispute: { open, closing } }) {
  return visit.me.role === "operator" && open && ordering(visit, closing ? "Take the notice back" : "Give notice of closing", {
    title: closing ? "Take back the notice of closing" : "Close a dispute that nobody pursues",
    fields: () => [field("Ground", input("ground", { required: true }), "Both parties can read it."), !closing && hint("Either party can keep it open by objecting. Closing decides nothing.")],
    confirm: "Sign",
    message: ({ ground }) => ({ type: "close_dispute", session: session.key, ground, cancel: closing ? true : undefined }),
    outcome: "It is logged",
  });
}

/** @param {Case} it */
function nextSteps(it) {
  const { visit: { api, names }, session, dispute, entries, parts } = it;
  const fetchNotice = async () => {
    const url = new URL("..", location.href).href.replace(/\/$/, "");
    await save(await api.request("GET", `${sessionPath(session.key)}/notice?${new URLSearchParams({ url })}`), `notice-${session.key.slice(0, 8)}.txt`);
    done("Downloaded. Forward it to the other party: it says how to check the complaint, and how to answer.");
  };
  const accuses = dispute.open && entries.size > 0 && parts.some(({ party }) => dispute.complaints.some(({ by }) => by === party));
  const rows = parts.map((part) => ({ part, buttons: pleadingButtons(part) })).filter(({ buttons }) => buttons.length);
  const others = [accuses && action("Download the notice", fetchNotice), closeButton(it)].filter(Boolean);
  return [
    parts.map(unauthorised),
    Boolean(rows.length || others.length) && card("What you can do",
      rows.map(({ part, buttons }) => [
        parts.length > 1 && h("h3", {}, part.party ? ["For ", names.name(part.party)] : "As the arbiter"),
        h("div", { class: "actions" }, buttons),
      ]),
      h("div", { class: "actions" }, others)),
  ];
}

/** @param {Case} it */
function complaintList({ visit: { names }, dispute }) {
  return card("Complaints", table([
    ["Ground", ({ ground }) => h("strong", {}, words(ground))],
    ["By", ({ by }) => names.name(by)],
    ["Against", ({ against }) => names.name(against)],
    ["Status", complaintStatus],
    ["Raised (UTC)", ({ time_ms }) => minute(time_ms), "figure"],
  ], dispute.complaints));
}

/** @param {Visit} visit @param {EntryView} entry */
function signature({ names }, { index, time_ms, signer, author, officer }) {
  const by = officer
    ? ["Signed by ", h("bdi", { title: signer }, officer.name), ", whom ", names.name(author), " has authorised and named"]
    : signer === author ? "Signed" : ["Deposited by ", names.name(signer)];
  return h("small", {}, by, `, ${minute(time_ms)} UTC, in entry ${index}`);
}

/** Nothing is folded away, so that nobody rules without the defence. @param {Case} it */
function history({ visit, dispute, entries }) {
  if (!entries.size) return notice("quiet", "Your grant covers where the dispute stands, and not what was said in it.");
  const said = (/** @type {EntryView} */ entry) => {
    const { actor, action: deed, object, quotation } = entry.description;
    return h("li", {}, h("div", {},
      h("p", {}, h("strong", {}, visit.names.name(actor === "author" ? entry.author : entry.signer)), ` ${deed}`, object && [" ", visit.names.name(object)], "."),
      quote(quotation ?? ""),
      signature(visit, entry)));
  };
  return card("All that was said", h("ol", { class: "rows" }, (dispute.history ?? []).flatMap((index) => entries.get(index) ?? []).map(said)));
}

/** @param {Case} it */
function outcome({ visit, dispute: { open, resolution, arbiter, referrals, proposals }, entries, parts }) {
  const { names } = visit;
  const terms = (/** @type {number} */ index) => {
    const entry = entries.get(index);
    return entry && [quote(entry.description.quotation ?? ""), remedyFacts(visit, entry.message.remedy), signature(visit, entry)];
  };
  const appointed = arbiter?.appointment === "terms" ? "named in the signed terms" : "accepted by both parties";
  return card(resolution?.by === "parties" ? "Agreed by both parties" : "Ruling",
    resolution && h("div", {}, h("h3", {}, winner(visit, resolution.prevailing)), terms(resolution.entry)),
    !resolution && hint(open ? "None yet. It takes the arbiter's signature, or that of both parties." : "The dispute ended without one."),
    facts({ Arbiter: arbiter ? [names.name(arbiter.did), `, ${appointed}`, h("br"), code(arbiter.did)] : "None" }),
    h("ul", { class: "rows" },
      open && referrals.map((referral) => h("li", {},
        h("div", {}, names.name(referral.by), " proposes the arbiter ", names.name(referral.arbiter)),
        h("div", { class: "actions" }, parts.map((part) => acceptArbiter(part, referral))))),
      proposals.map(({ by, prevailing, entry: index }) => {
        const entry = entries.get(index);
        return h("li", {},
          h("div", {}, h("h3", {}, names.name(by), " proposes: ", winner(visit, prevailing)), terms(index)),
          h("div", { class: "actions" }, entry && parts.map((part) => agree(part, entry, winner(visit, prevailing)))));
      })));
}

/** @param {Case} it */
function exhibitList({ visit: { api, names }, session, dispute: { exhibits }, parts }) {
  const path = (/** @type {Exhibit} */ { sha256 }) => `${sessionPath(session.key)}/exhibits/${sha256}`;
  const upload = (/** @type {Exhibit} */ exhibit) => {
    const picker = input("file", { type: "file", required: true });
    return asking("Upload", {
      title: `Upload ${exhibit.name}`,
      fields: () => field("File", picker, "Both parties and the arbiter can then read it."),
      confirm: "Upload the file",
      submit: async () => {
        const file = /** @type {File} */ (picker.files?.[0]);
        if ((await sha256Of(file)) !== exhibit.sha256) throw new Error("This is another file than the one whose hash was logged.");
        await api.upload(path(exhibit), file);
        done("The ledger holds the file.");
        refresh();
      },
    });
  };
  const speaks = parts.some((part) => !part.lacksAuthorisation);
  return exhibits.length > 0 && card("Exhibits", table([
    ["File", ({ name, entry }) => [h("strong", {}, name), h("small", {}, `Entry ${entry}`)], "wide"],
    ["From", ({ by }) => names.name(by)],
    ["SHA-256", ({ sha256, bytes }) => [code(sha256), h("small", {}, count(bytes, "byte"))]],
    ["Copy", (it) => (it.held == null ? [h("small", {}, "Hash only"), speaks && upload(it)] : action("Download", async () => save(await api.request("GET", path(it))))), "figure"],
  ], exhibits));
}

/** @param {Visit} visit */
export async function dispute(visit) {
  const { api } = visit;
  const session = await readSession(api, visit.argument);
  const { key, dispute: found, description: { title, price } } = session;
  const timelineLink = h("a", { href: address("sessions", key) }, "Timeline and record");
  if (!found) return [heading(session.id), card("", empty("No dispute", "Nobody has complained of this deal. ", timelineLink))];

  const [entries, parts] = await Promise.all([readEntries(api, key).catch(unless("OUT_OF_SCOPE")), readParts(visit, session)]);
  const it = { visit, session, dispute: found, parts, entries: new Map(entries?.map((entry) => [entry.index, entry])) };
  const [first, second] = parties(visit, session);
  // The arbiter's button comes after all that there is to read.
  const isArbiter = parts.some(({ party }) => !party);
  return [
    back(address("disputes"), "Disputes"),
    heading(`Dispute over ${session.id}`, title?.text, entries && bundleButton(api, key)),
    deadlines(it),
    card("", facts({ Between: first[1], And: second[1], Deal: standing(session), ...(price && { [price.label]: price.text }), "Opened (UTC)": minute(session.opened_ms), Session: timelineLink }, "strip")),
    !isArbiter && nextSteps(it),
    complaintList(it),
    history(it),
    exhibitList(it),
    outcome(it),
    isArbiter && nextSteps(it),
  ];
}
