// Serious incidents: where each stands, and the dialogs that state, note and report one.

import { h } from "./dom.js";
import { minute, sentence } from "./format.js";
import { choice, field, input, textarea } from "./forms.js";
import { badge, card, facts, hint, notice } from "./layout.js";
import { ordering, tick } from "./orders.js";
import { browserZone } from "./period.js";
import { findSession, sessionName } from "./session-names.js";

/** @import { IncidentView, SystemView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** @type {Record<IncidentView["progress"], import("./layout.js").Tone>} */
const TONES = { pending: "doubt", urgent: "bad", done: "good", done_late: "doubt" };

/** @type {[IncidentView["class"], string][]} */
const CLASSES = [
  ["widespread", "A widespread infringement"],
  ["critical_infrastructure", "A disruption of critical infrastructure"],
  ["death", "A person's death"],
  ["other", "Another serious incident"],
];

/** @param {IncidentView} incident */
export const incidentStatus = ({ progress, status }) => badge(TONES[progress], sentence(status));

/** Those that are urgent, then those that are open, each by its deadline. @param {IncidentView} a @param {IncidentView} b */
export function byUrgency(a, b) {
  const rank = (/** @type {IncidentView} */ { progress }) => ["pending", "urgent"].indexOf(progress);
  return rank(b) - rank(a) || (rank(a) < 0 ? b.deadline_ms - a.deadline_ms : a.deadline_ms - b.deadline_ms);
}

/** As a field for a date and time holds it. @param {number} ms */
const local = (ms) => new Date(ms - new Date(ms).getTimezoneOffset() * 60_000).toISOString().slice(0, 16);

/** @param {string} label @param {string} name @param {string} help @param {{ ms?: number | null, required?: boolean }} [given] */
function timeField(label, name, help, { ms, required } = {}) {
  const control = input(name, { type: "datetime-local", min: "1970-01-02T00:00", max: "9998-12-31T00:00", value: ms != null && local(ms), required });
  return field(label, control, `${help} In ${browserZone()}, the time zone of this browser.`);
}

/**
 * In RFC 3339. A time that was left as it stood keeps its seconds, or a correction would move the deadline.
 * @param {string} typed @param {number | null} [beforeMs]
 */
function instant(typed, beforeMs) {
  if (!typed) return undefined;
  const ms = beforeMs != null && local(beforeMs) === typed ? beforeMs : new Date(typed).getTime();
  if (local(ms) !== typed) throw new Error(`${typed.replace("T", " ")} does not exist in ${browserZone()}, where the clocks went forward.`);
  return new Date(ms).toISOString();
}

/** States a new incident, or corrects `before`. @param {Visit} visit @param {SystemView} system @param {IncidentView} [before] */
export function stateIncident(visit, { agent, incidents }, before) {
  const kept = before?.sessions ?? [];
  return ordering(visit, before ? "Correct" : "State an incident", {
    title: before ? `Correct incident ${before.id}` : "State a serious incident",
    fields: () => [
      !before && field("Reference", input("id", { required: true }), "Your own, such as INC-17."),
      choice("What happened? If several fit, choose the first", "class", CLASSES, before?.class),
      timeField("Aware since", "aware", "When your organisation learnt of it. The deadline runs from then.", { ms: before?.aware_ms, required: true }),
      timeField("Causal link (optional)", "linked", "When a link to the system was found reasonably likely or, for a death, first suspected. The report is then due at once.", { ms: before?.linked_ms }),
      kept.length > 0 && h("fieldset", {}, h("legend", {}, "Named so far"), kept.map((key) => tick(key, sessionName(visit, key), { checked: true }))),
      field("Sessions (optional)", textarea("sessions", { rows: 2 }), "An id or a key on each line. Naming a session does not keep it from erasure; a hold does."),
    ],
    confirm: before ? "Sign the correction" : "Sign the incident",
    message: async (values) => {
      // The ledger would take it for a correction, and replace the other.
      if (!before && incidents.some(({ id }) => id === values.id)) throw new Error(`There is an incident ${values.id} already. Correct that one, or give another reference.`);
      const typed = values.sessions.split("\n").map((line) => line.trim()).filter(Boolean);
      const added = await Promise.all(typed.map((name) => findSession(visit, agent, name)));
      return {
        type: "incident", agent, id: before?.id ?? values.id, class: values.class,
        aware_at: instant(values.aware, before?.aware_ms),
        linked_at: instant(values.linked, before?.linked_ms),
        sessions: [...new Set([...kept.filter((key) => values[key]), ...added])],
      };
    },
    outcome: before ? "The incident is corrected" : "The incident is stated",
  });
}

/** @param {Visit} visit @param {string} agent @param {IncidentView} incident */
function report(visit, agent, { id, recipient, complete }) {
  return ordering(visit, "Record a report", {
    title: `Record a report of ${id}`,
    style: complete ? undefined : "primary",
    fields: () => [
      notice("info", "The ledger sends no report. Send it yourself, and record it here. The record cannot be taken back."),
      field("Recipient", input("recipient", { required: true, value: recipient }), "The authority, or for a deployer the provider."),
      timeField("Sent (optional)", "sent", "Leave it empty for now."),
      choice("Extent", "extent", [["partial", "Partial: a complete report will follow"], ["complete", "Complete: it closes the incident"]]),
    ],
    confirm: "Sign the record",
    message: ({ recipient, sent, extent }) => ({
      type: "incident_report", agent, id, recipient, partial: extent === "partial",
      reported_at: instant(sent) ?? new Date(visit.api.ledger.now()).toISOString(),
    }),
    outcome: "The report is recorded",
  });
}

/** @param {Visit} visit @param {string} agent @param {IncidentView} incident */
function note(visit, agent, { id }) {
  return ordering(visit, "Add a note", {
    title: `Add a note to ${id}`,
    fields: () => field("Note", textarea("text", { required: true }), "What happened, or what was done. An export without terms leaves it out."),
    confirm: "Sign the note",
    message: ({ text }) => ({ type: "incident_note", agent, id, text }),
    outcome: "The note is added",
  });
}

/** @param {Visit} visit @param {SystemView} system @param {IncidentView} incident */
export function incidentCard(visit, system, incident) {
  const { id, kind, next_step, progress, aware_ms, linked_ms, deadline_ms, reported_ms, completed_ms, recipient, sessions } = incident;
  const utc = (/** @type {number | null | undefined} */ ms) => ms != null && `${minute(ms)} UTC`;
  return card([`Incident ${id}`, incidentStatus(incident)],
    next_step && (progress === "urgent" ? notice("bad", next_step) : hint(next_step)),
    facts({
      Class: kind,
      "Aware since": utc(aware_ms),
      "Causal link": utc(linked_ms),
      Deadline: utc(deadline_ms),
      "First report": reported_ms != null && [utc(reported_ms), ", to ", h("bdi", {}, recipient)],
      Completed: utc(completed_ms),
      Sessions: sessions.length > 0 && sessions.map((key) => h("div", {}, sessionName(visit, key))),
    }),
    system.may_state && h("div", { class: "actions" }, report(visit, system.agent, incident), note(visit, system.agent, incident), stateIncident(visit, system, incident)));
}
