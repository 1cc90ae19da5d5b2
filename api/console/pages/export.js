// The compliance export, and the systems and incidents that it will report.

import { saveEvidence } from "../parts/download.js";
import { minute } from "../parts/format.js";
import { choice, field, form, input } from "../parts/forms.js";
import { badge, card, code, empty, heading, hint } from "../parts/layout.js";
import { asDid } from "../parts/names.js";
import { periodFields } from "../parts/period.js";
import { table } from "../parts/table.js";

/** @import { Tracked, SystemView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** @param {Tracked} incident @param {number} nowMs */
function status({ reported_ms, deadline_ms }, nowMs) {
  if (reported_ms != null) return reported_ms > deadline_ms ? badge("doubt", "Reported late") : badge("good", "Reported in time");
  return nowMs > deadline_ms ? badge("bad", "Overdue") : badge("doubt", "Not yet reported");
}

/** @param {Visit} visit */
async function declarations({ api, names }) {
  /** @type {SystemView[]} */
  const systems = await api.get("/v1/systems");
  const declared = systems.flatMap((it) => it.declared ?? []);
  const incidents = systems.flatMap(({ agent, incidents }) => incidents.map((it) => ({ ...it, agent })));
  return [
    card("Declared systems", declared.length ? table([
      ["Agent", ({ agent }) => names.name(agent)],
      ["System", ({ name }) => name],
      ["Version", ({ version }) => version],
      ["Role", ({ role }) => role],
    ], declared) : empty("No system has been declared", "The export counts deals by version once an agent has run ", code("counterfoil system declare"), ".")),
    incidents.length > 0 && card("Serious incidents", table([
      ["Incident", ({ id }) => id],
      ["Agent", ({ agent }) => names.name(agent)],
      ["Deadline, UTC", ({ deadline_ms }) => minute(deadline_ms)],
      ["Status", (it) => status(it, api.ledger.now())],
    ], incidents.sort((a, b) => b.deadline_ms - a.deadline_ms))),
  ];
}

/** @param {Visit} visit */
export async function complianceExport(visit) {
  const { api, me } = visit;
  const isOperator = me.role === "operator";
  const submit = async (/** @type {Record<string, string>} */ { organisation, agent, since, until, zone, terms }) => {
    const asked = { organisation: organisation || null, agent: agent ? asDid(agent) : null, from: since || null, to: until || null, zone, terms: terms === "yes" };
    await saveEvidence(await api.request("POST", "/v1/exports", asked));
  };
  return [
    heading("Export", "Every session of a period with its oversight and incidents, as a printable report and as tables. It is evidence, and not a certificate."),
    card("", form([
      isOperator && field("Organisation", input("organisation"), "As it was enrolled. Or name one agent."),
      me.role !== "agent" && field("Agent", input("agent", { placeholder: "DID or host name" }), isOperator ? "" : "Leave it empty for your whole organisation."),
      periodFields({}),
      hint("Both days are included. With neither, the export covers the whole log."),
      field("Time zone", input("zone", { required: true, value: Intl.DateTimeFormat().resolvedOptions().timeZone })),
      choice("Commercial terms", "terms", [["no", "Leave them out. All figures stay the same"], ["yes", "Include prices and all other terms"]], "no"),
      hint("Each export is recorded in the log, with who asked for it."),
    ], "Download export", submit)),
    !isOperator && (await declarations(visit)),
  ];
}
