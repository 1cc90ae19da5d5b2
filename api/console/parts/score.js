// A score in a word and in figures.

import { words } from "./format.js";
import { badge } from "./layout.js";

/** @import { ReputationScore } from "../ledger/types.js" */

/** @param {ReputationScore} score */
export function assessment(score) {
  const tones = /** @type {const} */ ({ favourable: "good", unfavourable: "bad", too_little_evidence: "quiet" });
  return badge(tones[score.assessment], words(score.assessment));
}

/** With too little evidence a score is only the prior, and showing it would suggest more. @param {ReputationScore} score */
export const figure = (score) => (score.assessment === "too_little_evidence" ? "–" : score.score.toFixed(2));
