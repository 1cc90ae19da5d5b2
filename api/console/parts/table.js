// Tables, which become lists on a narrow screen, and their further pages.

import { h } from "./dom.js";
import { action } from "./forms.js";

/** @import { Child } from "./dom.js" */
/** @import { Page } from "../ledger/api.js" */
/**
 * @template T
 * @typedef {[title: string, show: (row: T) => Child, style?: string]} Column
 */

/** @template T @param {Column<T>[]} columns @param {T} row */
function line(columns, row) {
  const cell = (/** @type {Column<T>} */ [title, show, style]) => h("td", { "data-title": title, class: style }, h("div", {}, show(row)));
  return h("tr", {}, columns.map(cell));
}

/** @template T @param {Column<T>[]} columns @param {T[]} rows */
export function table(columns, rows) {
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([title, , style]) => h("th", { scope: "col", class: style }, title)))),
    h("tbody", {}, rows.map((row) => line(columns, row))));
}

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {(cursor: string | null) => Promise<Page<T>>} load
 * @param {Child} ifEmpty
 */
export async function pagedTable(columns, load, ifEmpty) {
  let page = await load(null);
  if (!page.rows.length) return ifEmpty;
  const shown = table(columns, page.rows);
  const more = h("div", { class: "more" }, action("Show more", async () => {
    page = await load(page.next);
    const lines = page.rows.map((row) => line(columns, row));
    shown.tBodies[0].append(...lines);
    lines[0]?.querySelector("a")?.focus();
    if (!page.next) more.remove();
  }));
  return [shown, page.next && more];
}
