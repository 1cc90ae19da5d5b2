// What someone has typed and not yet sent. It is never thrown away unasked.

import { h } from "./dom.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */

/** The controls that were typed in since their form was last sent. @type {WeakSet<EventTarget>} */
const touched = new WeakSet();
document.addEventListener("input", ({ target }) => target && touched.add(target));

/** @param {ParentNode} within @returns {Control[]} */
const controls = (within) => [...within.querySelectorAll("input"), ...within.querySelectorAll("textarea"), ...within.querySelectorAll("select")];

/** @param {Control} control */
const isTyped = (control) => !(control instanceof HTMLSelectElement) && !["radio", "checkbox", "file"].includes(control.type);

/** A search is in the address, and is no draft. @param {ParentNode} within */
const changed = (within) => controls(within).filter((it) => touched.has(it) && it.form && !it.closest("search"));

/** @param {ParentNode} [within] */
export const hasDraft = (within = document) => changed(within).some((it) => isTyped(it) && it.value.trim());

/** The text of a form that is being sent is no draft, unless the function that this returns is called. @param {HTMLFormElement} form */
export function release(form) {
  const sent = changed(form);
  sent.forEach((it) => touched.delete(it));
  return () => sent.forEach((it) => touched.add(it));
}

/** The first required control that holds nothing to read. @param {HTMLFormElement} form */
export const blank = (form) => controls(form).find((it) => it.required && isTyped(it) && !/[^\s\p{Cc}\p{DI}]/u.test(it.value));

/** Returns a function that puts the drafts back, once `root` holds the same page anew. @param {HTMLElement} root */
export function carry(root) {
  const place = (/** @type {Control} */ it) => [it.form?.dataset.label, it.name, it.type === "radio" && it.value].join(" ");
  const drafts = new Map(changed(root).map((it) => [place(it), it]));
  return () => {
    for (const control of controls(root)) {
      const draft = drafts.get(place(control));
      if (draft) control.replaceWith(draft);
    }
  };
}

/**
 * Asks in a dialog, where Escape is no.
 * @param {string} title @param {string} text @param {string} yes @param {string} no
 * @returns {Promise<boolean>}
 */
export function confirms(title, text, yes, no) {
  /** @type {HTMLDialogElement} */
  const dialog = h("dialog", { role: "alertdialog", "aria-label": title }, h("h2", {}, title), h("p", {}, text), h("div", { class: "actions" },
    h("button", { class: "primary", onclick: () => dialog.close() }, no),
    h("button", { onclick: () => dialog.close(yes) }, yes)));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === yes);
  }));
}

const QUESTION = "Discard what you typed?";
let asked = Promise.resolve(false);

/** @param {ParentNode} [within] */
export async function mayDiscard(within = document) {
  if (!hasDraft(within)) return true;
  // A dialog's answer comes a frame after it closes, so a pending answer does not mean that it is still open.
  const isOpen = document.querySelector(`dialog[open][aria-label="${QUESTION}"]`);
  if (!isOpen) asked = confirms(QUESTION, "It is not kept anywhere else.", "Discard", "Keep editing");
  return asked;
}

addEventListener("beforeunload", (event) => hasDraft() && event.preventDefault());
