// The compliance export.

import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { saveEvidence } from "../parts/download.js";
import { choice, form } from "../parts/forms.js";
import { card, heading, hint } from "../parts/layout.js";
import { asPeriod, periodFields, periodRule } from "../parts/period.js";
import { asWhose, whoseFields } from "../parts/whose.js";

/** @param {import("../visit.js").Visit} visit */
export async function complianceExport(visit) {
  const { api, me } = visit;
  const submit = async (/** @type {Record<string, string>} */ values) => {
    const asked = { ...asWhose(values), ...asPeriod(values), zone: values.zone, terms: values.terms === "yes" };
    await saveEvidence(await api.request("POST", "/v1/exports", asked));
  };
  return [
    heading("Export", "Every session of a period with its oversight and incidents, as a printable report and as tables. It is evidence, and not a certificate."),
    card("", form([
      me.role !== "agent" && whoseFields(visit, {}, me.role === "operator" ? "" : "Leave it empty for your whole organisation."),
      periodFields({}),
      h("div", {}, periodRule(), hint("The list of sessions counts in the same way. With neither day, the export covers the whole log.")),
      choice("Commercial terms", "terms", [["no", "Leave them out. All figures stay the same"], ["yes", "Include prices and all other terms"]], "no"),
      hint("Each export is recorded in the log, with who asked for it."),
    ], "Download export", submit)),
    hint("It reports the systems and incidents that are stated under ", h("a", { href: address("systems") }, "AI systems"), "."),
  ];
}
