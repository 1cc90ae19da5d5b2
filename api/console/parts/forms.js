// Fields, and the buttons and dialogs by which something is done.

import { takeReceipt } from "../ledger/delivery.js";
import { go } from "./address.js";
import { fill, h } from "./dom.js";
import { blank, hasDraft, mayDiscard, release } from "./drafts.js";
import { failure, notice } from "./layout.js";

/** @import { Attributes, Child } from "./dom.js" */
/** @typedef {Record<string, string>} Values */

const messages = h("div", { class: "messages", "aria-live": "polite" });
document.body.append(messages);

/** Tells how an act ended, until the next one or the next page. @param {Child} [message] */
export function tell(message) {
  fill(messages, message && [message, h("button", { onclick: () => tell() }, "Dismiss")]);
}

/** With the receipt, if something was signed. @param {...Child} text */
export function done(...text) {
  const receipt = takeReceipt();
  const href = receipt && URL.createObjectURL(new Blob([`${JSON.stringify(receipt)}\n`], { type: "application/octet-stream" }));
  tell([notice("good", text), receipt && h("a", { href, download: `receipt-${receipt.index}.json`, class: "whole" }, "Keep the receipt")]);
}

/** @param {string} label @param {Child} control @param {string} [help] */
export function field(label, control, help) {
  return h("label", { class: "field" }, h("span", {}, label), control, help && h("small", {}, help));
}

/** @param {string} name @param {Attributes} [attributes] */
export function input(name, attributes = {}) {
  return h("input", { name, id: `field-${name}`, autocomplete: "off", spellcheck: "false", ...attributes });
}

/** @param {string} name @param {Attributes} [attributes] @param {string} [text] */
export function textarea(name, attributes = {}, text = "") {
  return h("textarea", { name, id: `field-${name}`, rows: 5, dir: "auto", ...attributes }, text);
}

/** @param {string} name @param {[value: string, label: string][]} options @param {string} [chosen] */
export function select(name, options, chosen) {
  const option = (/** @type {[string, string]} */ [value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", { name, id: `field-${name}` }, options.map(option));
}

/** @param {string} legend @param {string} name @param {[value: string, label: Child][]} options @param {string} [chosen] */
export function choice(legend, name, options, chosen) {
  return h("fieldset", {}, h("legend", {}, legend), options.map(([value, label]) =>
    h("label", {}, h("input", { type: "radio", name, value, required: true, checked: value === chosen }), h("span", {}, label))));
}

/**
 * Runs one `work` at a time. The element is not disabled meanwhile, since that would drop the focus.
 * @param {HTMLElement} element @param {() => Promise<unknown>} work @param {(failed: Child) => void} report
 */
async function busy(element, work, report) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  report(null);
  // An earlier act's receipt must not be offered as this one's.
  takeReceipt();
  await work().catch((error) => report(failure(error)));
  element.ariaBusy = null;
}

/** @param {string} label @param {() => Promise<unknown>} work @param {string} [style] */
export function action(label, work, style) {
  const button = h("button", { type: "button", class: style }, label);
  const outcome = h("div");
  /** A dialog covers the page's messages. @param {Child} failed */
  const report = (failed) => {
    if (!button.closest("dialog")) return tell(failed);
    fill(outcome, failed);
    button.after(outcome);
  };
  button.onclick = () => busy(button, work, report);
  return button;
}

/**
 * A failure is shown in the form, and what was typed stays.
 * @param {Child} fields @param {string} label @param {(values: Values) => Promise<unknown>} submit @param {...Child} buttons
 */
export function form(fields, label, submit, ...buttons) {
  const [outcome, button] = [h("div"), h("button", { class: "primary", id: `submit-${label.replaceAll(" ", "-")}` }, label)];
  const element = h("form", { "data-label": label }, fields, outcome, h("div", { class: "actions" }, button, buttons));
  const send = async () => {
    const empty = blank(element);
    if (empty) {
      empty.focus();
      throw new Error(`“${empty.closest(".field")?.firstChild?.textContent ?? "This field"}” needs more than spaces.`);
    }
    const values = Object.fromEntries([...new FormData(element)].map(([name, value]) => [name, String(value).trim()]));
    const reclaim = release(element);
    try {
      await submit(values);
    } catch (error) {
      reclaim();
      throw error;
    }
  };
  element.onsubmit = (event) => {
    event.preventDefault();
    // A failure must be seen also by someone who has left the form meanwhile.
    return busy(button, send, (failed) => (element.isConnected ? fill(outcome, failed) : tell(failed)));
  };
  return element;
}

/** A form that only leads to an address. @param {Child} fields @param {string} label @param {(values: Values) => string} to */
export function filters(fields, label, to) {
  return h("search", {}, form(fields, label, async (values) => go(to(values))));
}

/**
 * A button that asks first, in a dialog.
 * @param {string} opener
 * @param {{ title: string, fields: () => Child, confirm: string, submit: (values: Values) => Promise<unknown>, style?: string }} question
 */
export function asking(opener, { title, fields, confirm, submit, style }) {
  const onclick = () => {
    const dialog = h("dialog", { "aria-label": title });
    /** @param {Event} event */
    const leave = async (event) => {
      event.preventDefault();
      if (!hasDraft(dialog) || (await mayDiscard(dialog))) dialog.close();
    };
    const cancel = h("button", { type: "button", onclick: leave }, "Cancel");
    // A browser lets a page refuse only the first of two Escapes by `cancel`.
    dialog.onkeydown = (event) => void (event.key === "Escape" && !event.isComposing && leave(event));
    dialog.oncancel = (event) => void (event.target === dialog && leave(event));
    dialog.onclose = () => dialog.remove();
    fill(dialog, h("h2", {}, title), form(fields(), confirm, (values) => submit(values).then(() => dialog.close()), cancel));
    document.body.append(dialog);
    dialog.showModal();
  };
  return h("button", { type: "button", class: style, "aria-haspopup": "dialog", onclick }, opener);
}
