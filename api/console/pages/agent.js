// One agent: its standing, its reputation over time with its reasons, and its record in the registry.

import { unless } from "../ledger/api.js";
import { agentPath, readAgent } from "../ledger/reads.js";
import { address } from "../parts/address.js";
import { answerButton, cutOffNote, ifMistyped, offerLine, readScore, stakeFields, typedAgents } from "../parts/agents.js";
import { legend, lineChart } from "../parts/chart.js";
import { h } from "../parts/dom.js";
import { date, day, minute, words } from "../parts/format.js";
import { field, filters, input, select } from "../parts/forms.js";
import { back, badge, card, code, columns, empty, facts, failure, heading, hint, notice, quote, source } from "../parts/layout.js";
import { short } from "../parts/names.js";
import { assessment, chance, earned, exposure, figure, money, percent } from "../parts/score.js";
import { pagedTable } from "../parts/table.js";

/** @import { AgentView, ChargeView, HistoryPoint, RegistrationView } from "../ledger/types.js" */
/** @import { Api } from "../ledger/api.js" */
/** @import { Reputation } from "../parts/agents.js" */
/** @import { Visit } from "../visit.js" */

/** @param {HistoryPoint[]} points */
function history(points) {
  if (points.length < 2) return card("Over time", empty("Too little history to plot", "It grows with each deal that both sides have signed and concluded."));
  const [first, last] = [points[0], points[points.length - 1]];
  const span = last.time_ms - first.time_ms || 1;
  const line = (/** @type {"score" | "earned"} */ name) => points.map((it) =>
    ({ at: 0.04 + (0.92 * (it.time_ms - first.time_ms)) / span, value: it[name], title: `${minute(it.time_ms)}: ${name} ${it[name].toFixed(2)}` }));
  return card("Over time",
    legend("Score", "Earned"),
    lineChart(`The score went from ${first.score.toFixed(2)} on ${date(first.time_ms)} to ${last.score.toFixed(2)}`,
      [line("score"), line("earned")], [0, 0.5, 1].map((part) => [0.04 + 0.92 * part, day(first.time_ms + part * span)]), [0, 1]),
    hint("Each past report is weighed by the standing that its author has today."));
}

/** Only the agent and those who oversee it may see them. @param {Api} api @param {string} did */
async function charges(api, did) {
  const load = async (/** @type {string | null} */ from) => {
    /** @type {{ charges: ChargeView[], next: string | null }} */
    const page = await api.get(`${agentPath(did)}/reputation/charges`, { from });
    return { rows: page.charges, next: page.next };
  };
  const shown = await pagedTable([
    ["Session", ({ sessions }) => sessions.map((key) => h("div", {}, h("a", { href: address("sessions", key) }, key.slice(0, 12))))],
    ["Fault", ({ fault, has_weight }) => [words(fault), !has_weight && h("small", {}, "Has no weight yet")]],
    ["As", ({ role }) => words(role)],
    ["Since", ({ since_ms }) => date(since_ms), "figure"],
  ], load, empty("Nothing", "No deal counts against this agent.")).catch(unless("NOT_AUTHORISED"));
  return shown && card("What counts against it", shown);
}

/** @param {RegistrationView} listed */
function registration(listed) {
  const { record, attested } = listed;
  const credentials = Object.entries(attested).map(([name, it]) =>
    h("div", {}, name, it.revoked ? [" ", badge("bad", "Revoked")] : it.expires_ms && `, until ${date(it.expires_ms)}`));
  const attributes = (/** @type {object} */ all = {}) => Object.entries(all).map(([name, value]) => `${name}: ${[value].flat().join(", ")}`).join("; ");
  return card("In the registry",
    facts({ Name: record.name, Expires: date(listed.expires_ms), "Last seen": listed.last_seen_ms ? minute(listed.last_seen_ms) : null, "The operator attests": credentials.length > 0 && credentials }),
    h("h3", {}, "Its own claims"),
    facts({
      Title: record.title,
      Description: quote(record.description ?? ""),
      Offers: record.capabilities?.map((it) => h("div", {}, offerLine(it), h("small", {}, attributes(it.attributes)))),
      Tags: record.tags?.join(", "),
      Protocols: attributes(record.protocols),
      Security: words(record.security_level ?? "none"),
      Credentials: record.credentials?.map((it) => it.name).join(", "),
    }),
    source("The whole record", record));
}

/** @param {Visit} visit @param {AgentView} found @param {Reputation} today */
async function reputation({ api, argument: did, query }, found, today) {
  const { role, capability, size, stake } = query;
  const terms = { stake, currency: stake && (query.currency || "EUR"), trusts: typedAgents(query.trusts).join() || undefined };
  const time = query.time && `${query.time.slice(0, 16)}:00Z`;
  const [score, { points }] = await Promise.all([
    role || capability || time || size || stake || terms.trusts ? readScore(api, did, { role, capability, time, size, ...terms }) : today,
    /** @type {Promise<{ points: HistoryPoint[] }>} */ (api.get(`${agentPath(did)}/reputation/history`, { role, capability })),
  ]);
  return [
    card([time || size ? `Score on ${minute(score.as_of.time_ms)}` : "Score", answerButton("Download the signed score", `score-${short(did).replace(/[^\w.-]+/g, "-")}.json`, score)], facts({
      Assessment: assessment(score),
      "Chance of a fault": chance(score),
      "Good for up to": exposure(score),
      Score: figure(score),
      Earned: earned(score),
      Uncertainty: score.uncertainty.toFixed(2),
      Enrolment: found.enrolled ? found.organisation ?? "Enrolled" : badge("quiet", "Not enrolled"),
    }, "strip"),
    h("p", {}, score.explanation),
    hint(`This is for a stake of ${money(score.judged_at.stake)}. The chance ranges from ${percent(score.chance.low)} to ${percent(score.chance.high)}, and is ${percent(score.chance.usual)} for an agent with no record.`),
    cutOffNote(score.view)),
    columns(history(points), card("Reasons",
      h("ul", { class: "rows" }, score.reasons.map(({ detail }) => h("li", {}, detail))),
      hint("The score ranks risk from 0 to 1, and is not a probability. Earned is 0 for a newcomer, and grows only with deals that others vouch for."))),
  ];
}

/** @param {Visit} visit */
function narrowing({ argument: did, query }) {
  return h("details", { open: Object.keys(query).length > 0 }, h("summary", {}, "Your stake, only some deals, or an earlier score"), filters([
    ...stakeFields(query),
    field("Role", select("role", [["", "Either"], ["requester", "As buyer"], ["provider", "As seller"]], query.role)),
    field("Capability", input("capability", { value: query.capability })),
    field("As of (UTC)", input("time", { type: "datetime-local", value: query.time })),
    field("As of this many entries", input("size", { type: "number", min: 1, value: query.size })),
  ], "Show", (values) => address("agents", did, values)));
}

/** @param {Visit} visit */
export async function agent(visit) {
  const { api, me, argument: did } = visit;
  const way = back(address("agents"), "Agents");
  const today = await readScore(api, did).catch(unless("INVALID_PARAMETER"));
  if (!today) return [way, heading("Unknown agent", code(did)), notice("doubt", "This is no DID. Give one such as did:web:seller.example, or a host's name.")];
  if (today.unknown) return [way, heading("Unknown agent", code(did)), notice("doubt", "The ledger knows no such agent. ", ifMistyped(today.unknown))];
  const found = await readAgent(api, did);
  const [scored, against, listed] = await Promise.all([
    reputation(visit, found, today).catch(failure),
    charges(api, did),
    /** @type {Promise<RegistrationView | null>} */ (api.get(`/v1/registry/${encodeURIComponent(did)}`).catch(unless("NOT_REGISTERED", "NOT_ENROLLED"))),
  ]);
  return [
    way,
    heading(found.name ?? short(did), code(did),
      h("a", { href: address("sessions", "", { party: did }) }, "Sessions with this agent"),
      found.role === "agent" && h("a", { href: address("systems", did) }, "Its AI system"),
      me.role === "operator" && h("a", { href: address("retention", "", { agent: did }) }, "Erasure")),
    found.standing !== "active" && notice("bad", h("b", {}, `This agent is ${found.standing}`), found.since && `, since ${minute(found.since.time_ms)}`, ". Its past deals below do not outweigh that."),
    narrowing(visit),
    scored,
    against,
    listed && registration(listed),
  ];
}
