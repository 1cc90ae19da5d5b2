// Alerts in a table, each with what closed it or the button to acknowledge it.

import { address, refresh } from "./address.js";
import { h } from "./dom.js";
import { minute, words } from "./format.js";
import { asking, done, field, textarea } from "./forms.js";
import { badge, empty, hint, quote } from "./layout.js";

/** @import { AlertView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */
/** @import { Column } from "./table.js" */

/** Quarantine takes an overseer's sight of the organisation, so an empty list proves nothing. @param {Visit} visit */
export const isBlind = ({ me }) => me.standing === "quarantined" && (me.role === "officer" || me.role === "auditor");

/** @param {Visit} visit */
export const hidden = ({ me }) =>
  empty("Hidden while you are in quarantine", `${me.organisation} may have open alerts and deadlines. Ask a colleague to look, or the ledger's operator to release you.`);

/** What an acknowledgement by this visitor does. @param {Visit} visit */
export function effect({ me }) {
  if (me.role === "operator") return "Your acknowledgement closes an alert for you only. The parties keep it, and cannot read your note.";
  if (me.role === "auditor") return "An officer's acknowledgement closes an alert for your organisation.";
  const closed = me.role === "officer" ? "your organisation only" : "you only, and not for your officers";
  return `Your acknowledgement closes an alert for ${closed}. Your organisation and the operator can read your note, and the other party cannot.`;
}

/** A DID or an RFC 3339 time, as the ledger writes them in a finding. */
const EXACT = /(did:[a-z0-9]+:[\w.:%-]*\w|\d{4}-\d\d-\d\dT[\d:.]+Z)/;

/** A finding's sentence, with names and times as the rest of the page has them. @param {Visit} visit @param {string} detail */
function readable({ names }, detail) {
  return detail.split(EXACT).map((part, at) => {
    if (at % 2 === 0) return part;
    if (part.startsWith("did:")) return names.name(part);
    return Number.isNaN(Date.parse(part)) ? part : `${minute(Date.parse(part))} UTC`;
  });
}

/** @param {Visit} visit @param {AlertView} alert */
function acknowledge(visit, alert) {
  return asking("Acknowledge", {
    title: `Acknowledge: ${alert.title}`,
    fields: () => [
      h("p", {}, readable(visit, alert.detail)),
      field("Note (optional)", textarea("note", { rows: 3 }), "What you found or did. It is logged under your key."),
      hint(effect(visit)),
    ],
    confirm: "Sign and acknowledge",
    submit: async ({ note }) => {
      const { index } = await visit.api.deposit({ type: "acknowledge", alert: alert.id, alert_hash: alert.hash, note: note || undefined });
      done(`Acknowledged, in entry ${index}.`);
      refresh();
    },
  });
}

/** @param {Visit} visit @param {AlertView} alert */
function subject({ names }, { incident, session, parties, of_dispute }) {
  if (incident) {
    const href = address("systems", incident.agent, { incident: incident.id });
    return [h("a", { href }, "Incident ", h("bdi", {}, incident.id)), h("small", {}, names.name(incident.agent))];
  }
  if (!session) return null;
  const name = h("bdi", {}, parties?.id ?? session.slice(0, 12));
  return [
    h("a", { href: address(of_dispute ? "disputes" : "sessions", session) }, of_dispute ? "Dispute in " : "Session ", name),
    parties && h("small", {}, "Initiator: ", names.name(parties.initiator)),
    parties?.responder && h("small", {}, "Responder: ", names.name(parties.responder)),
  ];
}

/** @param {Visit} visit @returns {Column<AlertView>[]} */
export function alertColumns(visit) {
  return [
    ["Severity", ({ severity }) => badge(severity === "low" ? "quiet" : severity === "medium" ? "doubt" : "bad", words(severity)), "tight"],
    ["Alert", ({ title, detail, acknowledgements, settled }) => [
      h("strong", {}, title),
      h("small", {}, readable(visit, detail)),
      acknowledgements.map(({ signer, time_ms, note }) => [
        quote(note ?? ""),
        h("small", {}, "Acknowledged by ", visit.names.name(signer), `, ${minute(time_ms)}`),
      ]),
      settled && h("small", {}, h("b", {}, `Settled ${minute(settled.time_ms)}. `), settled.detail),
    ], "wide"],
    ["About", (alert) => subject(visit, alert)],
    ["Raised (UTC)", ({ time_ms }) => minute(time_ms), "figure"],
    ["Status", (alert) => (alert.can_acknowledge ? acknowledge(visit, alert) : alert.settled ? "Settled" : words(alert.status)), "figure"],
  ];
}
