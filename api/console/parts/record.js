// What was agreed, as the ledger derives it from the log.

import { sessionPath } from "../ledger/reads.js";
import { save } from "./download.js";
import { action } from "./forms.js";
import { card, code, facts, hint, source } from "./layout.js";

/** @param {import("../visit.js").Visit} visit @param {import("../ledger/types.js").SessionView} session */
export function record({ api }, { key, agreed, description: { price, references, roles } }) {
  const summary = { ...(price && { [price.label]: price.text }), ...Object.fromEntries(references.map((it) => [it.label, it.text])) };
  if (!agreed) return card("No record", facts(summary), hint("A session has one once both parties have signed the same terms."));
  // The bytes as served, since parsing could round a number that a hash covers.
  const download = async () => save(await api.request("GET", `${sessionPath(key)}/record`), `record-${key.slice(0, 12)}.json`);
  return card(["Record", action("Download", download, "small")],
    facts({ ...summary, Hash: agreed.record_hash && code(agreed.record_hash) }),
    hint(agreed.lead),
    source("The agreed terms", agreed.terms),
    agreed.one_sided.map(({ by, terms }) => source(`Signed by the ${roles[by === "initiator" ? 0 : 1]} alone`, terms)));
}
