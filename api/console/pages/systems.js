// The AI system behind each agent: its declaration, the people who stepped in, and its serious incidents.

import { unless } from "../ledger/api.js";
import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { minute } from "../parts/format.js";
import { choice, field, filters, input } from "../parts/forms.js";
import { byUrgency, incidentCard, incidentStatus, stateIncident } from "../parts/incidents.js";
import { back, card, empty, facts, failure, heading, hint, quote } from "../parts/layout.js";
import { ordering } from "../parts/orders.js";
import { findSession, sessionName } from "../parts/session-names.js";
import { longTable, pagedTable } from "../parts/table.js";
import { asWhose, readAgents, whoseFields } from "../parts/whose.js";
import { timeInWords } from "../parts/wording.js";

/** @import { SystemEntry, SystemHistory, SystemRole, SystemView } from "../ledger/types.js" */
/** @import { Column } from "../parts/table.js" */
/** @import { Visit } from "../visit.js" */

/** @type {Record<SystemRole, string>} */
const ROLES = { provider: "Provider", deployer: "Deployer", both: "Provider and deployer" };

/** @param {boolean | null | undefined} highRisk */
const risk = (highRisk) => (highRisk == null ? "Not assessed" : highRisk ? "Yes" : "No");

/** @type {(visit: Visit, whose: import("../parts/whose.js").Whose) => Promise<SystemView[]>} */
const readSystems = ({ api }, whose) => api.get("/v1/systems", { ...whose, all: true });

/** @param {Visit} visit @param {SystemView} system */
function declare(visit, { agent, declared }) {
  return ordering(visit, declared ? "Declare a new version" : "Declare the system", {
    style: declared ? undefined : "primary",
    fields: () => [
      hint("An export counts each later session of this agent under this version."),
      field("Name", input("name", { required: true, value: declared?.name })),
      field("Version", input("version", { required: true, value: declared?.version })),
      choice("Your organisation's role", "role", Object.entries(ROLES), declared?.role),
      choice("Is it high-risk, by your own assessment?", "risk", [true, false, null].map((it) => [JSON.stringify(it), risk(it)]), JSON.stringify(declared?.high_risk ?? null)),
    ],
    confirm: "Sign the declaration",
    message: ({ name, version, role, risk }) => ({ type: "declare_system", agent, name, version, role, high_risk: JSON.parse(risk) ?? undefined }),
    outcome: "The system is declared",
  });
}

/** @param {Visit} visit @param {SystemView} system */
function intervene(visit, { agent }) {
  return ordering(visit, "Record an intervention", {
    fields: () => [
      hint("This is only a record. It does not stop the agent, and changes no session."),
      choice("What did the person do?", "action", [["approve", "Approved"], ["override", "Overrode"], ["stop", "Stopped"]]),
      field("Person (optional)", input("person"), "Who stepped in, if not you: a name, a post or a staff number."),
      field("Session (optional)", input("session"), "Its id or its key."),
    ],
    confirm: "Sign the record",
    message: async ({ action, person, session }) => ({
      type: "intervention", agent, action, person: person || undefined, session: session ? await findSession(visit, agent, session) : undefined,
    }),
    outcome: "The intervention is recorded",
  });
}

/** @param {Visit} visit @param {string} agent */
function history(visit, agent) {
  const load = async (/** @type {string | null} */ cursor) => {
    /** @type {SystemHistory} */
    const { items, next } = await visit.api.get(`/v1/systems/${encodeURIComponent(agent)}/history`, { cursor, limit: 25 });
    return { rows: items, next: next == null ? null : String(next) };
  };
  /** @type {Column<SystemEntry>[]} */
  const columns = [
    ["Entry", ({ entry }) => entry, "tight faint"],
    ["What", ({ title, incident, facts, sessions, text }) => [
      h("strong", {}, title), incident && [" · ", h("bdi", {}, incident)],
      facts.map(({ label, text }) => h("small", {}, `${label}: `, h("bdi", {}, timeInWords(text)))),
      sessions.map((key) => h("small", {}, "Session: ", sessionName(visit, key))),
      quote(text ?? ""),
    ], "wide"],
    ["Stated by", ({ signer }) => visit.names.name(signer)],
    ["Arrived (UTC)", ({ time_ms }) => minute(time_ms), "figure"],
  ];
  return pagedTable(columns, load, empty("Nothing has been stated", "Declarations, interventions, incidents, notes and reports appear here."));
}

/** @param {Visit} visit */
export async function system(visit) {
  const up = back(address("systems"), "AI systems");
  const [found] = (await readSystems(visit, { agent: visit.argument }).catch(unless("NOT_AUTHORISED", "NOT_FOUND"))) ?? [];
  if (!found) return [up, heading("No such system", "The address names no agent whose system you may read.")];
  const { agent, declared, incidents, may_state } = found;
  // An alert or a mail links to one incident, which then comes first.
  const isAsked = (/** @type {{ id: string }} */ { id }) => Number(id === visit.query.incident);
  return [
    up,
    heading(declared?.name ?? "Undeclared system", ["The AI system of ", visit.names.agent(agent)],
      may_state && [declare(visit, found), intervene(visit, found), stateIncident(visit, found)]),
    declared && card("", facts({ Version: declared.version, Role: ROLES[declared.role], "High-risk": risk(declared.high_risk) }, "strip")),
    incidents.sort((a, b) => isAsked(b) - isAsked(a) || byUrgency(a, b)).map((it) => incidentCard(visit, found, it)),
    card("History", await history(visit, agent)),
  ];
}

/** @param {Visit} visit @param {SystemView[]} found */
function listing({ names }, found) {
  const incidents = found.flatMap((of) => of.incidents.map((it) => ({ ...it, of }))).sort(byUrgency);
  return [
    incidents.length > 0 && card("Serious incidents", longTable([
      ["Incident", ({ id, kind, of }) => [h("a", { href: address("systems", of.agent, { incident: id }), class: "strong" }, id), h("small", {}, kind)]],
      ["Agent", ({ of }) => [names.name(of.agent), h("small", {}, of.declared?.name)]],
      ["Status", incidentStatus],
      ["Deadline (UTC)", ({ deadline_ms }) => minute(deadline_ms), "figure"],
    ], incidents, "incidents")),
    card("Systems", found.length ? longTable([
      ["System", ({ agent, declared }) => h("a", { href: address("systems", agent), class: "strong" }, declared?.name ?? "Not declared")],
      ["Agent", ({ agent }) => names.name(agent)],
      ["Version", ({ declared }) => declared?.version],
      ["Role", ({ declared }) => declared && ROLES[declared.role]],
      ["High-risk", ({ declared }) => declared && risk(declared.high_risk)],
    ], found, "systems") : empty("No agent", "Each enrolled agent is listed here, so that its system can be declared.")),
  ];
}

/** The operator has no systems of its own, and chooses whose to see. @param {Visit} visit */
async function directory(visit) {
  return card("Whose systems?", await pagedTable([
    ["Agent", ({ did }) => h("a", { href: address("systems", did), class: "strong" }, visit.names.name(did))],
    ["Organisation", ({ organisation }) => organisation && h("a", { href: address("systems", "", { organisation }) }, organisation)],
  ], (cursor) => readAgents(visit, 25, cursor), empty("No agent is enrolled")));
}

/** @param {Visit} visit */
export async function systems(visit) {
  const [whose, isOperator] = [asWhose(visit.query), visit.me.role === "operator"];
  const shown = isOperator && !whose.organisation && !whose.agent ? directory(visit) : readSystems(visit, whose).then((found) => listing(visit, found));
  return [
    heading("AI systems", "The system behind each agent. Open one for its declaration, interventions and serious incidents."),
    isOperator && filters(whoseFields(visit, visit.query), "Show", (values) => address("systems", "", values)),
    await shown.catch(failure),
  ];
}
