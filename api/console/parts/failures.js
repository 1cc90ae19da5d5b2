// What went wrong, in words. Neither a code nor a parser's message is ever shown.

import { Problem } from "../ledger/api.js";
import { inWords } from "./wording.js";

const BUSY = "The ledger is busy. Wait a moment, and try again.";
const UNREADABLE = "The ledger could not read this. Check the address and what you entered.";

/** For the problems whose own wording is for a programmer. @type {Record<string, string>} */
const WORDING = {
  INTERNAL_ERROR: "The ledger failed to answer. Try again, and tell its operator if it goes on.",
  OVERLOADED: BUSY,
  RATE_LIMITED: BUSY,
  INVALID_SIGNATURE: "This key is not the one that the ledger knows under its name.",
  STALE_IAT: "This computer's clock and the ledger's disagree, so nothing was recorded. If yours is right, tell the ledger's operator.",
  STATEMENT_TOO_LARGE: "This is too long for the ledger to record. Shorten it.",
  TOKEN_EXPIRED: "The ledger's clock has changed. Reload the page.",
  TOKEN_NOT_YET_VALID: "The ledger's clock has changed. Reload the page.",
  WRONG_AUD: "The ledger has changed its name. Reload the page.",
};

const FROM_A_PARSER = /deserializ|at line \d+ column \d+|(invalid (type|value|length|digit)|(unknown|missing|duplicate) (field|variant))\b/i;

/** @param {Problem} problem */
function reworded({ code, message }) {
  const noDid = /".*" is not a DID/.exec(message);
  if (noDid) return `${noDid[0]}, such as did:web:firm.example or did:key:z6Mk…`;
  const [, member, cause] = /^The \w+ is malformed: (\S+): (.*)/s.exec(message) ?? [];
  if (member && !FROM_A_PARSER.test(cause)) {
    return `What you entered under “${member.replace(/\[\d+\]/g, "").replaceAll("_", " ")}” cannot be used: ${cause.replaceAll("`", "")}`;
  }
  if (FROM_A_PARSER.test(message) || message.includes(" is malformed: ")) return UNREADABLE;
  return WORDING[code] ?? message;
}

/** A plain `Error` is one of ours, and already in words. @param {unknown} error */
export function explain(error) {
  if (error instanceof Problem || (error instanceof Error && error.constructor === Error)) {
    const text = inWords(error instanceof Problem ? reworded(error) : error.message);
    return text.replace(/^Did:/, "did:").replace(/(?<![.…?])$/, ".");
  }
  console.error(error);
  return "The console met something that it did not expect. Reload the page, and tell the ledger's operator if it goes on.";
}
