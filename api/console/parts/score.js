// A score in a word and in figures. An agent's standing comes before either.

import { number, words } from "./format.js";
import { badge } from "./layout.js";

/** @import { Price, ReputationScore, UnknownAgent } from "../ledger/types.js" */
/** @typedef {{ standing?: string, unknown?: UnknownAgent | null }} Status A shortlist has none, since it names only active agents. */

/** @param {Status} status */
const isBarred = ({ standing }) => Boolean(standing) && standing !== "active";

/** @param {Pick<ReputationScore, "assessment"> & Status} score */
export function assessment(score) {
  if (isBarred(score)) return badge("bad", words(score.standing ?? ""));
  if (score.unknown) return badge("doubt", "Unknown to the ledger");
  const tones = /** @type {const} */ ({ favourable: "good", unfavourable: "bad", too_little_evidence: "quiet" });
  return badge(tones[score.assessment], words(score.assessment));
}

/** With too little evidence a score is only the prior, and showing it would suggest more. @param {ReputationScore & Status} score */
export const figure = (score) => (isBarred(score) || score.assessment === "too_little_evidence" ? "–" : score.score.toFixed(2));

/** @param {ReputationScore & Status} score */
export const earned = (score) => (isBarred(score) ? "–" : score.earned.toFixed(2));

/** It never reads as certain. @param {number} share */
export function percent(share) {
  const whole = Math.round(100 * share);
  return whole === 0 ? "under 1%" : whole === 100 ? "over 99%" : `${whole}%`;
}

/** @param {Price} price */
export const money = ({ amount, currency }) => `${currency} ${number(amount)}`;

/** @param {Pick<ReputationScore, "chance"> & Status} score */
export const chance = (score) => (isBarred(score) ? "–" : percent(score.chance.estimate));

/** @param {Pick<ReputationScore, "exposure">} score */
export const exposure = (score) => money(score.exposure);
