// The compliance export.

import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { saveEvidence } from "../parts/download.js";
import { choice, field, form, input } from "../parts/forms.js";
import { card, heading, hint } from "../parts/layout.js";
import { asDid } from "../parts/names.js";
import { asPeriod, periodFields, periodRule } from "../parts/period.js";

/** @param {import("../visit.js").Visit} visit */
export async function complianceExport({ api, me }) {
  const isOperator = me.role === "operator";
  const submit = async (/** @type {Record<string, string>} */ { organisation, agent, since, until, zone, terms }) => {
    const whose = { organisation: organisation || null, agent: agent ? asDid(agent) : null };
    await saveEvidence(await api.request("POST", "/v1/exports", { ...whose, ...asPeriod({ since, until, zone }), zone, terms: terms === "yes" }));
  };
  return [
    heading("Export", "Every session of a period with its oversight and incidents, as a printable report and as tables. It is evidence, and not a certificate."),
    card("", form([
      isOperator && field("Organisation", input("organisation"), "As it was enrolled. Or name one agent."),
      me.role !== "agent" && field("Agent", input("agent", { placeholder: "DID or host name" }), isOperator ? "" : "Leave it empty for your whole organisation."),
      periodFields({}),
      h("div", {}, periodRule(), hint("The list of sessions counts in the same way. With neither day, the export covers the whole log.")),
      choice("Commercial terms", "terms", [["no", "Leave them out. All figures stay the same"], ["yes", "Include prices and all other terms"]], "no"),
      hint("Each export is recorded in the log, with who asked for it."),
    ], "Download export", submit)),
    hint("It reports the systems and incidents that are stated under ", h("a", { href: address("systems") }, "AI systems"), "."),
  ];
}
