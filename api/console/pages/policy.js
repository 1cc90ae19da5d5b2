// The policy under which statements are judged, and the operator's orders about the ledger itself.

import { h } from "../parts/dom.js";
import { count, words } from "../parts/format.js";
import { choice, field, input, textarea } from "../parts/forms.js";
import { card, heading, hint } from "../parts/layout.js";
import { operatorOrders } from "../parts/operator.js";
import { ordering } from "../parts/orders.js";

/** @import { Policy, PolicyView } from "../ledger/types.js" */
/** @import { Child } from "../parts/dom.js" */
/** @import { Visit } from "../visit.js" */
/**
 * How one member is shown and edited. What is typed is only split up here: the ledger checks it.
 * @typedef {object} Editor
 * @property {(value: any) => Child} show
 * @property {(value: any) => Child} fields
 * @property {(typed: string) => unknown} read
 */

/** @param {string} text */
const split = (text) => text.split(/[\s,]+/).filter(Boolean);

/** @param {string} none @returns {Editor} */
const list = (none) => ({
  show: (names) => names.join(", ") || none,
  fields: (names) => field("One on each line", textarea("value", {}, names.join("\n"))),
  read: split,
});

/** @param {string} example @param {boolean} [takesMany] @param {string} [advice] @returns {Editor} */
function rules(example, takesMany, advice = "A * on the left stands for all.") {
  const lines = (/** @type {object} */ table) => Object.entries(table).map(([name, rule]) => `${name} = ${[rule].flat().join(", ")}`);
  /** @param {string} line */
  function readLine(line) {
    const [name, ...values] = split(line.replace("=", " "));
    if (!values.length || (values.length > 1 && !takesMany)) throw new Error(`"${line.trim()}" is not a rule such as ${example}`);
    return [name, takesMany ? values : values[0]];
  }
  return {
    show: (table) => lines(table).join("; ") || "None",
    fields: (table) => field("One rule on each line", textarea("value", {}, lines(table).join("\n")), `Such as ${example}. ${advice}`),
    read(typed) {
      const given = typed.split("\n").filter((line) => line.trim()).map(readLine);
      const table = Object.fromEntries(given);
      if (Object.keys(table).length < given.length) throw new Error("Two lines begin with the same name. Make one of them.");
      return table;
    },
  };
}

/** @returns {Editor} */
function rates() {
  const { show, fields, read } = rules("USD = 0.9", false, "Any other currency keeps its built-in rate.");
  /** @param {[string, string]} rule */
  function readRate([code, typed]) {
    if (!Number.isFinite(Number(typed))) throw new Error(`The rate of ${code} is not a number such as 0.9`);
    return [code, Number(typed)];
  }
  return {
    show: (table) => (Object.keys(table).length ? show(table) : "The built-in ones"),
    fields,
    read: (typed) => Object.fromEntries(Object.entries(/** @type {Record<string, string>} */ (read(typed))).map(readRate)),
  };
}

/** @type {Record<string, [title: string, meaning: string, Editor]>} */
const MEMBERS = {
  enrolment: ["Who may open a session", "The other party needs no enrolment to read it and answer.", {
    show: (rule) => (rule === "open" ? "Anyone" : "Enrolled agents"),
    fields: (rule) => choice("Sessions are opened by", "value", [["closed", "Enrolled agents"], ["open", "Anyone whose signature can be checked"]], rule),
    read: String,
  }],
  retention_days: ["Retention", "A closed session is erased for good this long after its last deposit, with notice to its parties.", {
    show: (days) => (days ? count(days, "day") : "Nothing expires"),
    fields: (days) => field("Days", input("value", { type: "number", min: 0, required: true, value: days }), "With 0, nothing expires."),
    read: Number,
  }],
  require_handshake: ["Handshake required", "The protocols whose deals must cite a handshake.", list("For none")],
  floors: ["Lowest versions", "The lowest version allowed, by wire protocol.", rules("a2cn = 0.2")],
  classifications: ["Classifications", "The only classifications that may be stated.", list("Any")],
  mandatory: ["Mandatory capabilities", "Those that cannot be negotiated away, by classification.", rules("sensitive = redaction.pii, audit.log", true)],
  levels: ["Governance levels", "What both parties must show, by classification: basic, intermediate or advanced.", rules("sensitive = advanced")],
  proven: ["Proven capabilities", "Those for which each party needs another's word.", list("None")],
  attesters: ["Attesters", "The DIDs whose assertions count, beside the operator's.", list("The parties themselves")],
  extensions: ["ACNBP extensions", "The names that a protocol extension may hold.", list("None")],
  rates: ["Rates", "What one unit of a currency is worth in euros. They give each deal its order of magnitude.", rates()],
  newcomer_exposure: ["Stake on a newcomer", "What a screening lets a buyer stake on an agent with no record.", {
    show: (euros) => `EUR ${euros}`,
    fields: (euros) => field("Euros", input("value", { type: "number", min: 0, step: "any", required: true, value: euros })),
    read: Number,
  }],
};

/** @param {Visit} visit @param {string} member @param {Policy[keyof Policy]} value */
function row(visit, member, value) {
  if (!MEMBERS[member]) return h("li", {}, h("div", {}, h("strong", {}, words(member)), h("p", {}, JSON.stringify(value))));
  const [title, meaning, { show, fields, read }] = MEMBERS[member];
  const change = () => ordering(visit, "Change", {
    title,
    fields: () => [hint(meaning), fields(value)],
    confirm: "Sign and change",
    style: "small",
    message: (typed) => ({ type: "set_policy", [member]: read(typed.value) }),
    outcome: "The policy is changed",
  });
  return h("li", {}, h("div", {}, h("strong", {}, title), h("p", {}, show(value)), h("small", {}, meaning)), visit.me.role === "operator" && change());
}

/** @param {Visit} visit */
export async function policy(visit) {
  /** @type {PolicyView} */
  const { entry, policy } = await visit.api.get("/v1/policy");
  const members = /** @type {(keyof Policy)[]} */ ([...new Set([...Object.keys(MEMBERS), ...Object.keys(policy)])]);
  return [
    heading("Policy", "The operator sets it, and the ledger judges every later statement under it."),
    card(`In force since entry ${entry}`, h("ul", { class: "rows" }, members.map((member) => row(visit, member, policy[member])))),
    visit.me.role === "operator" && operatorOrders(visit),
  ];
}
