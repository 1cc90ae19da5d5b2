// Conditions on an offer's attributes, as rows of a form.

import { h } from "./dom.js";
import { field, input, select } from "./forms.js";

/** @typedef {Record<string, string>} Values */
/** @typedef {string[] | number | boolean | { min?: number, max?: number }} Constraint */

/** @type {[string, string][]} */
const TESTS = [["", "is"], ["min", "is at least"], ["max", "is at most"]];

/** @param {string} name @param {Values} values */
function rowsIn(name, values) {
  const places = Object.keys(values).flatMap((key) => new RegExp(`^${name}-(\\d+)$`).exec(key)?.[1] ?? []);
  const rows = places.map((at) => ({ attribute: values[`${name}-${at}`], test: values[`${name}-${at}-test`], value: values[`${name}-${at}-value`] ?? "" }));
  return rows.filter((it) => it.attribute);
}

/** @param {string} legend @param {string} name @param {Values} values */
export function conditionFields(legend, name, values) {
  const rows = h("div", { class: "conditions" });
  /** @param {{ attribute?: string, test?: string, value?: string }} row */
  function add({ attribute, test, value }) {
    const id = `${name}-${rows.children.length}`;
    rows.append(h("div", { class: "row" },
      field("Attribute", input(id, { value: attribute, placeholder: "pages" })),
      field("Test", select(`${id}-test`, TESTS, test)),
      field("Value", input(`${id}-value`, { value, placeholder: "50" }))));
  }
  rowsIn(name, values).forEach(add);
  const onclick = () => {
    add({});
    rows.lastElementChild?.querySelector("input")?.focus();
  };
  return h("fieldset", { class: "whole-row" }, h("legend", {}, legend), rows, h("button", { type: "button", class: "small", onclick }, "Add a condition"));
}

/** As the API takes them. @param {string} name @param {Values} values */
export function asConstraints(name, values) {
  /** @type {Map<string, Constraint>} */
  const all = new Map();
  for (const { attribute, test, value } of rowsIn(name, values)) {
    if (!value) throw new Error(`The condition on “${attribute}” needs a value.`);
    const [held, figure] = [all.get(attribute), /^-?\d+(\.\d+)?$/.test(value) ? Number(value) : null];
    if (test && figure === null) throw new Error(`The limit on “${attribute}” must be a number, such as 50 or 0.95.`);
    const exact = figure ?? (/^(true|false)$/i.test(value) ? value.toLowerCase() === "true" : [value]);
    if (held === undefined) all.set(attribute, test ? { [test]: figure } : exact);
    else if (!test && Array.isArray(held) && Array.isArray(exact)) held.push(value);
    else if (test && typeof held === "object" && !Array.isArray(held) && !(test in held)) Object.assign(held, { [test]: figure });
    else throw new Error(`Two conditions on “${attribute}” conflict.`);
  }
  return Object.fromEntries(all);
}
