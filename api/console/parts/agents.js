// What the pages about agents share.

import { unless } from "../ledger/api.js";
import { agentPath } from "../ledger/reads.js";
import { address } from "./address.js";
import { h } from "./dom.js";
import { save } from "./download.js";
import { count, minute } from "./format.js";
import { action, done, field, input } from "./forms.js";
import { hint } from "./layout.js";
import { money } from "./score.js";

/** @import { Api, Query } from "../ledger/api.js" */
/** @import { AgentCapability, ReputationScore, ReputationView, UnknownAgent } from "../ledger/types.js" */
/** @typedef {ReputationScore & { standing: string, unknown?: UnknownAgent | null, view: ReputationView }} Reputation */

/** @type {(api: Api, did: string, query?: Query) => Promise<Reputation>} */
export const readScore = (api, did, query) => api.get(`${agentPath(did)}/reputation`, query);

/** For a list, in which one that cannot be had is left blank. @param {Api} api @param {string} did */
export const scoreIfAny = (api, did) => readScore(api, did).catch(unless("NOT_ENROLLED", "ERASED"));

/** A DID stays as it is, since its capitals count. A host's name has no case. @param {string} typed */
export function typedAgent(typed) {
  const [, method, id] = /^(did:[a-z0-9]+:)(.*)$/i.exec(typed) ?? [];
  if (method) return method.toLowerCase() + id;
  const bare = typed.replace(/^https?:\/\//i, "").replace(/(\/\.well-known)?(\/did\.json)?\/?$/, "");
  const [host, ...path] = bare.replace(/^([^/:]+):(\d+)(?=$|[/:])/, "$1%3A$2").split(/[/:]/);
  return ["did:web", host.toLowerCase().replace("%3a", "%3A"), ...path].join(":");
}

/** @param {UnknownAgent} unknown */
export function ifMistyped({ meant }) {
  return meant
    ? ["Capitals count in a DID. The ledger does know ", h("a", { href: address("agents", meant) }, meant), "."]
    : "Check the spelling. If it is right, this agent has no record here that you may see, which says nothing for it or against it.";
}

/** @param {ReputationView | null | undefined} view */
export function cutOffNote(view) {
  const cut = view?.cut_off;
  return cut && hint(`This is your view: your own deals count at once and, with your organisation's, most. Other deals count up to ${minute(cut.deals_before_ms)}, and established faults up to ${minute(cut.faults_before_ms)}.`);
}

/** The answer that is on the screen, with the ledger's signature. @param {string} label @param {string} name @param {object} answer */
export function answerButton(label, name, answer) {
  return action(label, async () => done(`Downloaded ${await save(Response.json(answer), name)}. Anyone can check it with the verifier and the ledger's key.`));
}

/** In the largest unit that divides it. @param {number} seconds */
function duration(seconds) {
  const units = Object.entries({ day: 86_400, hour: 3_600, minute: 60 });
  const [unit, length] = units.find(([, length]) => seconds > 0 && seconds % length === 0) ?? ["second", 1];
  return count(seconds / length, unit);
}

/** @param {AgentCapability} offer */
export function offerLine({ name, cost, seconds }) {
  return [name, cost && money(cost), seconds != null && duration(seconds)].filter(Boolean).join(" · ");
}

/** @param {string} typed */
export const commaList = (typed = "") => typed.split(/[,\n]/).map((it) => it.trim()).filter(Boolean);

/** What the asker has at stake, and whom it trusts. @param {Record<string, string>} query */
export const stakeFields = (query) => [
  field("At stake", input("stake", { type: "number", min: 0, step: "any", value: query.stake, placeholder: "5000" })),
  field("Currency", input("currency", { value: query.currency, placeholder: "EUR" })),
  field("Agents you trust", input("trusts", { value: query.trusts, placeholder: "If they share" })),
];

/** @param {string} [typed] */
export const typedAgents = (typed) => commaList(typed).flatMap((it) => it.split(/\s+/)).map(typedAgent);
