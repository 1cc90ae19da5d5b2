// What was agreed, as the ledger derives it from the log.

import { sessionPath } from "../ledger/reads.js";
import { h } from "./dom.js";
import { save } from "./download.js";
import { sentence } from "./format.js";
import { action } from "./forms.js";
import { card, code, facts, hint } from "./layout.js";
import { longTable } from "./table.js";
import { timeInWords } from "./wording.js";

/** Each value of some JSON, under the names that lead to it. @param {unknown} value @param {string[]} path @returns {[string, string][]} */
function leaves(value, path) {
  const members = value && typeof value === "object" ? Object.entries(value) : [];
  const name = (/** @type {string} */ key) => (Array.isArray(value) ? `no. ${Number(key) + 1}` : key.replaceAll("_", " "));
  if (members.length) return members.flatMap(([key, member]) => leaves(member, [...path, name(key)]));
  const text = typeof value === "object" ? "None" : typeof value === "boolean" ? (value ? "Yes" : "No") : String(value);
  return [[sentence(path.join(" › ")) || "Terms", text]];
}

/** Laid out only once it is opened, since terms can be large. @param {string} label @param {unknown} value */
function terms(label, value) {
  const rows = () => longTable([["Term", ([name]) => name, "faint"], ["Value", ([, text]) => h("bdi", {}, text)]], leaves(value, []), "terms");
  const details = h("details", {}, h("summary", {}, label));
  details.addEventListener("toggle", () => details.append(h("div", {}, rows())), { once: true });
  return details;
}

/** @param {import("../visit.js").Visit} visit @param {import("../ledger/types.js").SessionView} session */
export function record({ api }, { key, agreed, description: { price, references, roles } }) {
  const summary = { ...(price && { [price.label]: price.text }), ...Object.fromEntries(references.map((it) => [it.label, timeInWords(it.text)])) };
  if (!agreed) return card("No record", facts(summary), hint("A session has one once both parties have signed the same terms."));
  // The bytes as served, since parsing could round a number that a hash covers.
  const download = async () => save(await api.request("GET", `${sessionPath(key)}/record`), `record-${key.slice(0, 12)}.json`);
  return card(["Record", action("Download", download, "small")],
    facts({ ...summary, Hash: agreed.record_hash && code(agreed.record_hash) }),
    hint(agreed.lead),
    terms("The agreed terms", agreed.terms),
    agreed.one_sided.map((it) => terms(`Signed by the ${roles[it.by === "initiator" ? 0 : 1]} alone`, it.terms)));
}
