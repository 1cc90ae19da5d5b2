// What pages are laid out with.

import { h } from "./dom.js";
import { explain } from "./failures.js";

/** @import { Child } from "./dom.js" */
/** @typedef {"good" | "doubt" | "bad" | "info" | "quiet"} Tone */

/** @param {string} title @param {Child} [lead] @param {...Child} actions */
export function heading(title, lead, ...actions) {
  return h("header", { class: "heading" },
    h("div", {}, h("h1", { tabindex: -1 }, title), lead && h("p", { class: "lead" }, lead)),
    h("div", { class: "actions" }, actions));
}

/** @param {string} href @param {string} label */
export const back = (href, label) => h("a", { class: "back", href }, label);

/** @param {string | [string, Child]} title With what stands at its right. @param {...Child} children */
export function card(title, ...children) {
  const [name, aside] = typeof title === "string" ? [title] : title;
  return h("section", { class: "card" }, name && h("header", {}, h("h2", {}, name), aside), children);
}

/** @param {...Child} children */
export const columns = (...children) => h("div", { class: "columns" }, children);

/** @param {Tone} tone @param {string} label */
export const badge = (tone, label) => h("span", { class: `badge ${tone}` }, label);

/** @param {Tone} tone @param {...Child} children */
export const notice = (tone, ...children) => h("p", { class: `notice ${tone}` }, children);

/** @param {...Child} children */
export const hint = (...children) => h("p", { class: "hint" }, children);

/** Someone's own words. @param {string} text */
export const quote = (text) => text && h("blockquote", { dir: "auto" }, text);

/** @param {string} text */
export const code = (text) => h("code", {}, text);

/** A member with no value is left out. @param {Record<string, Child>} members @param {string} [style] */
export function facts(members, style = "facts") {
  const given = Object.entries(members).filter(([, value]) => value || value === 0);
  return h("dl", { class: style }, given.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))));
}

/** JSON, which is laid out only once it is opened. @param {Child} label @param {unknown} value */
export function source(label, value) {
  const ontoggle = () => details.children.length > 1 || details.append(h("pre", {}, JSON.stringify(value, null, 2)));
  const details = h("details", { ontoggle }, h("summary", {}, label));
  return details;
}

/** @param {string} title @param {...Child} advice */
export function empty(title, ...advice) {
  return h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, advice));
}

/** @param {unknown} error */
export const failure = (error) => h("p", { class: "notice bad", role: "alert" }, explain(error));

/** In a tab of its own, so that this page keeps its place. @param {string} label */
export const verifierLink = (label) => h("a", { href: "verify.html", target: "_blank" }, label);
