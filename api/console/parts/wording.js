// Text of the ledger's that was written for programs too, as a person reads it.

import { minute, sentence, words } from "./format.js";

const TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

/** An RFC 3339 time as the console writes times. Any other text stays. @param {string} text */
export const timeInWords = (text) => (TIME.test(text) && Date.parse(text) >= 0 ? `${minute(Date.parse(text))} UTC` : text);

/**
 * A finding's sentence is signed and cannot be reworded in the log. It may hold a protocol's names
 * for messages, members and states, or a time. Quoted text and ids stay as they are.
 * @param {string} text
 */
export function inWords(text) {
  const raw = /"[^"]*"|(?<=^|\s)(?:([a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+)|\d{4}-\S+Z)(?=(?:'s)?[.,:;]?(?:\s|$))/g;
  return sentence(text.replace(raw, (whole, name) => (name ? words(name).toLowerCase() : timeInWords(whole))));
}
