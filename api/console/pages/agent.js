// One agent's reputation over time, with its reasons.

import { unless } from "../ledger/api.js";
import { agentPath, readAgent } from "../ledger/reads.js";
import { address } from "../parts/address.js";
import { legend, lineChart } from "../parts/chart.js";
import { h } from "../parts/dom.js";
import { date, day, minute, words } from "../parts/format.js";
import { back, badge, card, code, columns, empty, facts, heading, hint, notice } from "../parts/layout.js";
import { short } from "../parts/names.js";
import { assessment, figure } from "../parts/score.js";
import { pagedTable } from "../parts/table.js";

/** @import { ChargeView, ReputationScore, ReputationView, HistoryPoint } from "../ledger/types.js" */
/** @import { Api } from "../ledger/api.js" */

/** @param {HistoryPoint[]} points */
function history(points) {
  if (points.length < 2) return card("Over time", empty("No history yet", "It begins with the first deal that both sides have signed and concluded."));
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

/** @param {import("../visit.js").Visit} visit */
export async function agent({ api, argument: did }) {
  const [found, score, { points }, against] = await Promise.all([
    readAgent(api, did),
    /** @type {Promise<ReputationScore & { view: ReputationView }>} */ (api.get(`${agentPath(did)}/reputation`)),
    /** @type {Promise<{ points: HistoryPoint[] }>} */ (api.get(`${agentPath(did)}/reputation/history`)),
    charges(api, did),
  ]);
  return [
    back(address("agents"), "Agents"),
    heading(found.name ?? short(did), code(did), h("a", { href: address("sessions", "", { party: did }) }, "Sessions with this agent")),
    found.standing !== "active" && notice("bad", `This agent is ${found.standing}.`),
    card("", facts({
      Assessment: assessment(score),
      Score: figure(score),
      Earned: score.earned.toFixed(2),
      Uncertainty: score.uncertainty.toFixed(2),
      Enrolment: found.enrolled ? found.organisation ?? "Enrolled" : badge("quiet", "Not enrolled"),
    }, "strip")),
    score.view.cut_off && hint(`Your own deals count at once. Other deals count up to ${minute(score.view.cut_off.deals_before_ms)}, and established faults up to ${minute(score.view.cut_off.faults_before_ms)}.`),
    columns(history(points), card("Reasons",
      h("ul", { class: "rows" }, score.reasons.map(({ detail }) => h("li", {}, detail))),
      hint("The score ranks risk from 0 to 1, and is not a probability. Earned is 0 for a newcomer, and grows only with deals that others vouch for."))),
    against,
  ];
}
