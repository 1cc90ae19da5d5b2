// A dialog that ends in one signed order, and the fields that such dialogs share.

import { refresh } from "./address.js";
import { h } from "./dom.js";
import { asking, done, field, textarea } from "./forms.js";

/** @import { Child } from "./dom.js" */
/** @import { Values } from "./forms.js" */

/**
 * @param {import("../visit.js").Visit} visit
 * @param {string} opener
 * @param {{ title?: string, fields: () => Child, confirm: string, message: (values: Values) => object | Promise<object>, outcome: string, style?: string, then?: string }} question
 *   `then` is the address to show afterwards, if the order does away with this page.
 */
export function ordering({ api }, opener, { title = opener, message, outcome, then, ...question }) {
  const submit = async (/** @type {Values} */ values) => {
    const { index } = await api.deposit(await message(values));
    done(`${outcome}, in entry ${index}.`);
    if (then) history.replaceState(null, "", then);
    refresh();
  };
  return asking(opener, { ...question, title, submit });
}

/** @param {string} help @param {boolean} required */
export function ground(help, required) {
  return field(required ? "Ground" : "Ground (optional)", textarea("ground", { rows: 2, required }), help);
}

/** Its value is sent only if it is ticked. @param {string} name @param {Child} label @param {import("./dom.js").Attributes} attributes */
export const tick = (name, label, attributes) => h("label", {}, h("input", { type: "checkbox", name, ...attributes }), h("span", {}, label));
