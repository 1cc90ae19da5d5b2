// Screening: whom to trust with a task.

import { address } from "../parts/address.js";
import { answerButton, commaList, cutOffNote, ifMistyped, typedAgent } from "../parts/agents.js";
import { asConstraints, conditionFields } from "../parts/conditions.js";
import { h } from "../parts/dom.js";
import { count, words } from "../parts/format.js";
import { field, filters, input, select } from "../parts/forms.js";
import { card, empty, failure, hint, notice } from "../parts/layout.js";
import { assessment } from "../parts/score.js";
import { table } from "../parts/table.js";

/** @import { ReputationView, Screening, Shortlisted, UnknownAgent } from "../ledger/types.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Visit } from "../visit.js" */
/** @typedef {Record<string, string>} Values */

const PHASES = { compatibility: "Fit", security: "Security", reputation: "Earned", cost_benefit: "Cost", risk: "Safety" };
const LEVELS = ["minimal", "basic", "high", "highest"];
const SHARE = { min: 0, max: 1, step: "any" };

/** As the API takes it. What is left blank keeps the ledger's default. @param {Values} query */
function asRequest(query) {
  const figure = (/** @type {string} */ name) => {
    if (query[name] && !Number.isFinite(Number(query[name]))) throw new Error(`“${query[name]}” is not a number.`);
    return query[name] ? Number(query[name]) : undefined;
  };
  if (Boolean(query.max_cost) !== Boolean(query.currency)) throw new Error("Give the highest price together with its currency.");
  const candidates = commaList(query.candidates).flatMap((it) => it.split(/\s+/)).map(typedAgent);
  return {
    capability: query.capability,
    candidates: candidates.length ? candidates : undefined,
    constraints: asConstraints("where", query),
    preferences: asConstraints("prefer", query),
    security: { min_level: query.security, credentials: commaList(query.credentials), verified_only: Boolean(query.attested) },
    max_cost: query.max_cost ? { amount: figure("max_cost"), currency: query.currency } : undefined,
    weights: Object.fromEntries(Object.keys(PHASES).map((phase) => [phase, figure(`weight-${phase}`)])),
    ...Object.fromEntries(["min_earned", "min_score", "max_risk", "max_seconds", "limit"].map((name) => [name, figure(name)])),
  };
}

/** @param {Values} query */
function fields(query) {
  const text = (/** @type {string} */ label, /** @type {string} */ name, placeholder = "") => field(label, input(name, { value: query[name], placeholder }));
  /** @param {string} label @param {string} name @param {import("../parts/dom.js").Attributes} range */
  const figure = (label, name, range) => field(label, input(name, { type: "number", value: query[name], ...range }));
  const isRefined = Object.keys(query).some((name) => !["view", "capability", "candidates"].includes(name));
  return [
    h("div", { class: "row" },
      text("Capability", "capability", "translation"),
      h("div", { class: "broad" }, text("Only these agents", "candidates", "a.example, did:web:b.example"))),
    h("details", { class: "whole-row", open: isRefined }, h("summary", {}, "Requirements and weights"),
      h("div", { class: "row" },
        text("Highest price", "max_cost"),
        text("Currency", "currency", "EUR"),
        figure("Longest time, in seconds", "max_seconds", { min: 0 }),
        figure("Length of the shortlist", "limit", { min: 1 })),
      h("div", { class: "row" },
        field("Least security level", select("security", [["", "None"], ...LEVELS.map((it) => /** @type {[string, string]} */ ([it, words(it)]))], query.security)),
        text("Credentials", "credentials", "iso-27001, soc2"),
        field("On whose word", select("attested", [["", "The agent's will do"], ["yes", "Only the operator's"]], query.attested))),
      h("div", { class: "row" }, figure("Least earned, 0 to 1", "min_earned", SHARE), figure("Least score, 0 to 1", "min_score", SHARE), figure("Greatest risk, 0 to 1", "max_risk", SHARE)),
      conditionFields("An offer must meet", "where", query),
      conditionFields("An offer ranks higher if it meets", "prefer", query),
      h("div", { class: "row" }, Object.entries(PHASES).map(([phase, label]) => figure(`Weight: ${label}`, `weight-${phase}`, { min: 0, step: "any" }))),
      hint("A weight that is left blank keeps its usual value, and the usual ones add up to 1.")),
  ];
}

/** @param {[string, string]} phase @returns {Column<Shortlisted>} */
function phaseColumn([phase, label]) {
  return [label, ({ phases }) => phases.filter((it) => it.phase === phase).map(({ basis, value }) =>
    (basis === "too_little_evidence" ? "–" : value.toFixed(2) + (basis === "own_claim" ? "*" : ""))), "figure"];
}

/** @param {Visit} visit */
async function results({ api, names, query }) {
  /** @type {Screening & { view: ReputationView, unknown?: UnknownAgent[] }} */
  const answer = await (await api.request("POST", "/v1/screenings", asRequest(query))).json();
  const { shortlist, excluded, unknown = [] } = answer;
  const link = (/** @type {{ did: string }} */ { did }) => h("a", { href: address("agents", did), class: "strong" }, names.name(did));
  const barred = [[answer.revoked_count, "revoked"], [answer.quarantined_count, "in quarantine"]].filter(([many]) => many);
  return [
    unknown.map((it) => notice("doubt", h("b", {}, it.did), " is unknown to the ledger. ", ifMistyped(it))),
    barred.map(([many, why]) => notice("bad", `Left out as ${why}: ${count(Number(many), "agent")} that you named.`)),
    card(["Shortlist", answerButton("Download the signed answer", "screening.json", answer)],
      shortlist.length ? [
        table([
          ["Agent", link],
          ["Assessment", (row) => assessment({ ...row, unknown: unknown.find((it) => it.did === row.did) })],
          ["Total", ({ total }) => h("b", {}, total.toFixed(2)), "figure"],
          ...Object.entries(PHASES).map(phaseColumn),
        ], shortlist),
        hint("Best first. In each column, more is better. * is the agent's own claim.",
          answer.eligible > shortlist.length && ` Below the shortlist: ${count(answer.eligible - shortlist.length, "more agent")}.`),
      ] : empty("No agent meets the request", excluded.length ? "The reasons are below." : "No agent in good standing offers this."),
      cutOffNote(answer.view)),
    excluded.length > 0 && card("Excluded",
      table([["Agent", link], ["Why", ({ reasons }) => reasons.map(({ detail }) => h("div", {}, detail))]], excluded),
      answer.excluded_count > excluded.length && hint(`Also excluded: ${count(answer.excluded_count - excluded.length, "more agent")}.`)),
  ];
}

/** @param {Visit} visit */
export async function screening(visit) {
  const { query } = visit;
  return [
    filters(fields(query), "Screen", (values) => address("agents", "", { view: "screening", ...values })),
    query.capability || query.candidates
      ? await results(visit).catch((error) => card("", failure(error)))
      : card("", empty("Whom can you trust with a task?", "Name a capability to rank all who offer it, or name the agents to compare.")),
  ];
}
