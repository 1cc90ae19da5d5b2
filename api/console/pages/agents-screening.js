// Screening: whom to trust with a task.

import { address } from "../parts/address.js";
import { answerButton, commaList, cutOffNote, ifMistyped, stakeFields, typedAgents } from "../parts/agents.js";
import { asConstraints, conditionFields } from "../parts/conditions.js";
import { h } from "../parts/dom.js";
import { count, words } from "../parts/format.js";
import { field, filters, input, select } from "../parts/forms.js";
import { card, empty, failure, hint, notice } from "../parts/layout.js";
import { assessment, chance, exposure } from "../parts/score.js";
import { table } from "../parts/table.js";

/** @import { RegisteredNames, ReputationView, Screening, Shortlisted, UnknownAgent } from "../ledger/types.js" */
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
  const price = (/** @type {string} */ name) => (query[name] ? { amount: figure(name), currency: query.currency || "EUR" } : undefined);
  const candidates = typedAgents(query.candidates);
  return {
    capability: query.capability,
    candidates: candidates.length ? candidates : undefined,
    constraints: asConstraints("where", query),
    preferences: asConstraints("prefer", query),
    security: { min_level: query.security, credentials: commaList(query.credentials), verified_only: Boolean(query.attested) },
    stake: price("stake"),
    trusts: typedAgents(query.trusts),
    max_cost: price("max_cost"),
    weights: Object.fromEntries(Object.keys(PHASES).map((phase) => [phase, figure(`weight-${phase}`)])),
    ...Object.fromEntries(["min_earned", "min_score", "max_risk", "max_chance", "max_seconds", "limit"].map((name) => [name, figure(name)])),
  };
}

/** @param {Values} query */
function fields(query) {
  const text = (/** @type {string} */ label, /** @type {string} */ name, placeholder = "") => field(label, input(name, { value: query[name], placeholder }));
  /** @param {string} label @param {string} name @param {import("../parts/dom.js").Attributes} range */
  const figure = (label, name, range) => field(label, input(name, { type: "number", value: query[name], ...range }));
  const isRefined = Object.keys(query).some((name) => !["view", "capability", "candidates", "stake", "currency", "trusts"].includes(name));
  return [
    h("div", { class: "row" },
      text("Capability", "capability", "translation"),
      h("div", { class: "broad" }, text("Only these agents", "candidates", "a.example, did:web:b.example"))),
    h("div", { class: "row" }, stakeFields(query)),
    h("details", { class: "whole-row", open: isRefined }, h("summary", {}, "Requirements and weights"),
      h("div", { class: "row" },
        text("Highest price", "max_cost"),
        figure("Longest time, in seconds", "max_seconds", { min: 0 }),
        figure("Length of the shortlist", "limit", { min: 1 })),
      h("div", { class: "row" },
        field("Least security level", select("security", [["", "None"], ...LEVELS.map((it) => /** @type {[string, string]} */ ([it, words(it)]))], query.security)),
        text("Credentials", "credentials", "iso-27001, soc2"),
        field("On whose word", select("attested", [["", "The agent's will do"], ["yes", "Only the operator's"]], query.attested))),
      h("div", { class: "row" }, figure("Least earned, 0 to 1", "min_earned", SHARE), figure("Least score, 0 to 1", "min_score", SHARE), figure("Greatest risk, 0 to 1", "max_risk", SHARE),
        figure("Greatest chance of a fault, 0 to 1", "max_chance", SHARE)),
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
  /** @type {Screening & { view: ReputationView, unknown?: UnknownAgent[], suggestions?: string[] }} */
  const answer = await (await api.request("POST", "/v1/screenings", asRequest(query))).json();
  const { shortlist, excluded, unknown = [], suggestions = [] } = answer;
  // A title is quoted, so that it cannot pose as another's name.
  const link = (/** @type {{ did: string } & RegisteredNames} */ { did, name, title }) =>
    [h("a", { href: address("agents", did), class: "strong" }, name ?? names.name(did)), title && h("small", {}, `“${title}”`)];
  const offered = suggestions.map((capability) => [" ", h("a", { href: address("agents", "", { ...query, capability }) }, capability)]);
  const barred = [[answer.revoked_count, "revoked"], [answer.quarantined_count, "in quarantine"]].filter(([many]) => many);
  return [
    unknown.map((it) => notice("doubt", h("b", {}, it.did), " is unknown to the ledger. ", ifMistyped(it))),
    barred.map(([many, why]) => notice("bad", `Left out as ${why}: ${count(Number(many), "agent")} that you named.`)),
    card(["Shortlist", answerButton("Download the signed answer", "screening.json", answer)],
      shortlist.length ? [
        table([
          ["Agent", (row) => [link(row), row.capability && row.capability !== query.capability && h("small", {}, `Offers ${row.capability}`)]],
          ["Assessment", (row) => [assessment({ ...row, unknown: unknown.find((it) => it.did === row.did) }), h("small", {}, row.explanation)]],
          ["Chance of a fault", chance, "figure"],
          ["Good for", exposure, "figure"],
          ["Total", ({ total }) => h("b", {}, total.toFixed(2)), "figure"],
          ...Object.entries(PHASES).map(phaseColumn),
        ], shortlist),
        hint("Best first. From Total on, more is better. * is the agent's own claim.",
          !query.stake && " With no stake, agents with a good record come first. A newcomer can win a small stake.",
          answer.eligible > shortlist.length && ` Below the shortlist: ${count(answer.eligible - shortlist.length, "more agent")}.`),
      ] : empty("No agent meets the request", excluded.length ? "The reasons are below." : "No agent in good standing offers this."),
      offered.length > 0 && h("p", {}, "Others offer:", offered),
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
      : card("", empty("Whom can you trust with a task?", "Name a capability, or describe it in a few words, to rank all who offer it, or name the agents to compare.")),
  ];
}
