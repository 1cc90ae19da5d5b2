// What a party or the arbiter can say in a dispute, each as a button with its dialog.

import { readSession, sessionPath } from "../ledger/reads.js";
import { h } from "./dom.js";
import { words as inWords } from "./format.js";
import { choice, field, input, select } from "./forms.js";
import { code, hint, notice, quote } from "./layout.js";
import { asDid } from "./names.js";
import { readRemedy, remedyFacts, remedyFields } from "./remedy.js";
import { parties, words } from "./speaking.js";

/** @import { EntryView, Ground, ReferralView } from "../ledger/types.js" */
/** @import { Child } from "./dom.js" */
/** @import { Part } from "./speaking.js" */

/** @type {Ground[]} */
const GROUNDS = ["non_delivery", "refused_delivery", "wrong_quantity", "quality", "deadline", "payment_failure", "security", "terms_violation", "other"];

/** Those that stand, oldest first. @param {Part} part */
const complaints = ({ session }) => (session.dispute?.complaints ?? []).filter((it) => it.status !== "withdrawn");

/** @param {Part} part */
export function complain(part) {
  return part.may("complaint") && part.asks("Complain", {
    title: `Complaint about ${part.session.id}`,
    fields: () => [
      field("Ground", select("ground", GROUNDS.map((it) => [it, inWords(it)]), "other")),
      field("Your part in the deal", select("role", [["", "As the signed terms say"], ["requester", "Buyer"], ["provider", "Seller"]])),
      words("What went wrong", true),
    ],
    confirm: "Sign the complaint",
    logged: "Your complaint",
    message: ({ ground, role, text }) => ({ type: "complaint", ground, text, role: role || undefined }),
  });
}

/** @param {Part} part */
function answer(part) {
  const complaint = complaints(part).find((it) => it.against === part.party);
  /** @type {["contest" | "concede", string][]} */
  const all = [["contest", "The complaint is wrong"], ["concede", "The complaint is right. This is final, and counts against your reputation"]];
  const pleas = all.filter(([plea]) => part.may(plea));
  return pleas.length > 0 && part.asks(complaint?.answer == null ? "Answer the complaint" : "Answer again", {
    title: "Answer to the complaint",
    style: complaint?.answer == null ? "primary" : undefined,
    fields: () => [choice("Your answer", "plea", pleas), words("Your account", false)],
    confirm: "Sign the answer",
    logged: "Your answer",
    message: ({ plea, text }) => ({ type: "complaint_answer", plea, complaint_hash: complaint?.hash, text: text || undefined }),
  });
}

/** @param {Part} part */
function withdraw(part) {
  return part.may("complaint_withdrawal") && part.asks("Withdraw your complaint", {
    title: "Withdraw your complaint?",
    fields: () => words("Why", false),
    confirm: "Sign the withdrawal",
    logged: "Your withdrawal",
    message: ({ text }) => ({ type: "complaint_withdrawal", text: text || undefined }),
  });
}

/** @param {File} file */
export async function sha256Of(file) {
  const hash = new Uint8Array(await crypto.subtle.digest("SHA-256", await file.arrayBuffer()));
  return Array.from(hash, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** @param {Part} part */
function exhibit(part) {
  /** @type {HTMLInputElement} */
  let picker;
  /** @type {() => Promise<unknown>} */
  let upload;
  return part.may("exhibit") && part.asks("Add an exhibit", {
    title: "Add an exhibit",
    fields: () => [
      field("File", (picker = input("file", { type: "file", required: true }))),
      choice("Who keeps it?", "keeper", [["ledger", "The ledger, for both parties and the arbiter to read"], ["self", "I do. Only its name and hash are logged"]], "ledger"),
      words("What it shows", false),
    ],
    confirm: "Sign and add",
    logged: "Your exhibit",
    message: async ({ text, keeper }) => {
      const file = /** @type {File} */ (picker.files?.[0]);
      const sha256 = await sha256Of(file);
      upload = async () => keeper === "ledger" && part.visit.api.upload(`${sessionPath(part.session.key)}/exhibits/${sha256}`, file).catch((error) => {
        throw new Error(`The file's name and hash are logged, but the ledger does not have the file: ${error.message}`);
      });
      return { type: "exhibit", name: file.name, sha256, bytes: file.size, text: text || undefined };
    },
    then: () => upload(),
  });
}

const ARBITER_POWERS = "Once both parties accept, the arbiter reads the whole session and can rule on it.";

/** @param {Part} part */
function refer(part) {
  return part.may("referral") && part.asks("Propose an arbiter", {
    title: "Propose an arbiter",
    fields: () => [field("The arbiter's DID", input("arbiter", { required: true }), "Get it from the arbiter, and not from the ledger's operator."), words("Note", false), hint(ARBITER_POWERS)],
    confirm: "Sign the proposal",
    logged: "Your proposal",
    message: ({ arbiter, text }) => ({ type: "referral", arbiter: asDid(arbiter), text: text || undefined }),
  });
}

/** @param {Part} part @param {ReferralView} referral */
export function acceptArbiter(part, { by, arbiter }) {
  return part.may("referral") && by !== part.party && part.asks("Accept this arbiter", {
    title: "Accept this arbiter?",
    style: "primary",
    fields: () => [
      h("p", {}, part.visit.names.name(arbiter), h("br"), code(arbiter)),
      notice("doubt", "Check this DID with the arbiter. A name is only the operator's word. ", ARBITER_POWERS),
      words("Note", false),
    ],
    confirm: "Sign the acceptance",
    logged: "Your acceptance",
    message: ({ text }) => ({ type: "referral_acceptance", arbiter, text: text || undefined }),
  });
}

/** The arbiter's ruling, or a party's proposal of one. @param {Part} part */
function end(part) {
  const { visit, session } = part;
  const isRuling = !part.party;
  let seen = session.dispute?.history?.length;
  const checkNothingNew = async () => {
    // If the ledger cannot be reached, the deposit says so.
    const { dispute } = await readSession(visit.api, session.key).catch(() => session);
    if (!dispute?.open || dispute.history?.length === seen) return;
    seen = dispute.history?.length;
    throw new Error("More has been said in this dispute since you opened the page. Read it in another tab, and then sign.");
  };
  return part.may("resolution") && part.asks(isRuling ? "Rule on this dispute" : "Propose a settlement", {
    title: `${isRuling ? "Ruling on" : "Settlement of"} ${session.id}`,
    style: isRuling ? "primary" : undefined,
    fields: () => [
      choice("Who prevails?", "prevailing", [...parties(visit, session), ["neither", "Neither party"]], isRuling ? undefined : "neither"),
      words(isRuling ? "Reasons" : "Terms", true),
      remedyFields(visit, session),
      notice("doubt", isRuling
        ? "You rule once. A ruling cannot be withdrawn, and it can change the parties' reputations."
        : "It binds you as soon as the other party signs the same."),
    ],
    confirm: isRuling ? "Sign the ruling" : "Sign the proposal",
    logged: isRuling ? "Your ruling stands, and" : "Your proposal",
    message: async ({ prevailing, text, ...rest }) => {
      if (isRuling) await checkNothingNew();
      const complaint = complaints(part).find((it) => it.by === prevailing) ?? complaints(part).at(0);
      const ending = prevailing === "neither" ? { type: "settlement" } : { type: "resolution", prevailing, complaint_hash: complaint?.hash };
      return { ...ending, text, remedy: readRemedy(rest) };
    },
  });
}

/** Signs the very message that is shown. @param {Part} part @param {EntryView} proposal @param {Child} winner */
export function agree(part, { author, message, description }, winner) {
  return part.party && part.may("resolution") && author !== part.party && part.asks("Agree to this", {
    title: "End the dispute on these terms?",
    style: "primary",
    fields: () => [h("p", {}, h("strong", {}, winner)), quote(description.quotation ?? ""), remedyFacts(part.visit, message.remedy), notice("doubt", "Only both parties together can change it afterwards.")],
    confirm: "Sign the same",
    logged: "Your agreement",
    message: () => message,
  });
}

/** @param {Part} part */
export function object(part) {
  const isClosing = Boolean(part.session.dispute?.closing);
  return part.may("objection") && part.asks(isClosing ? "Keep the dispute open" : "Object", {
    title: isClosing ? "Keep the dispute open" : "Put an objection on record",
    style: isClosing ? "primary" : undefined,
    fields: () => [words("Your objection", true), !isClosing && hint("It is kept beside the deal, and changes nothing in it.")],
    confirm: "Sign the objection",
    logged: "Your objection",
    message: ({ text }) => ({ type: "objection", text }),
  });
}

/** @param {Part} part */
export const pleadingButtons = (part) => [answer, complain, exhibit, refer, end, object, withdraw].map((button) => button(part)).filter(Boolean);
