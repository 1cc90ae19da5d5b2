// Tables, which become lists on a narrow screen, and their further pages.

import { h } from "./dom.js";
import { number } from "./format.js";
import { action } from "./forms.js";
import { hint } from "./layout.js";
import { currentPlace } from "./place.js";

/** @import { Child } from "./dom.js" */
/** @import { Page } from "../ledger/api.js" */
/**
 * @template T
 * @typedef {[title: string, show: (row: T) => Child, style?: string]} Column
 */

/** A few screens of rows. A browser takes most of a second to lay out 2,000. */
const FIRST_ROWS = 50;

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
 * Shows the first rows, says how many there are in all, and lays out the rest when asked.
 * @template T
 * @param {Column<T>[]} columns @param {T[]} rows @param {string} noun What the rows are, in the plural.
 */
export function longTable(columns, rows, noun) {
  const [{ rows: lengths }, name] = [currentPlace(), listName(columns)];
  if (rows.length <= FIRST_ROWS || lengths.has(name)) return table(columns, rows);
  const shown = table(columns, rows.slice(0, FIRST_ROWS));
  const extent = hint(h("b", {}, `Only the first ${FIRST_ROWS} of ${number(rows.length)} ${noun} are shown.`), " The button below them shows the rest.");
  const more = h("div", { class: "more" }, action(`Show all ${number(rows.length)} ${noun}`, async () => {
    for (const row of rows.slice(FIRST_ROWS)) shown.tBodies[0].append(line(columns, row));
    lengths.set(name, rows.length);
    extent.remove();
    more.remove();
    const next = shown.tBodies[0].rows[FIRST_ROWS];
    next.tabIndex = -1;
    next.focus();
  }));
  return [extent, shown, more];
}

/**
 * What tells a list from the others on its page.
 * @template T
 * @param {Column<T>[]} columns @param {Child} [ifEmpty]
 */
const listName = (columns, ifEmpty) => [...columns.map(([title]) => title), ifEmpty instanceof Node && ifEmpty.textContent].join();

/**
 * On Back it has as many rows as it had.
 * @template T
 * @param {Column<T>[]} columns
 * @param {(cursor: string | null) => Promise<Page<T>>} load
 * @param {Child} ifEmpty
 */
export async function pagedTable(columns, load, ifEmpty) {
  const [{ rows: lengths }, name] = [currentPlace(), listName(columns, ifEmpty)];
  let page = await load(null);
  if (!page.rows.length) return ifEmpty;
  const rows = [...page.rows];
  while (page.next && rows.length < (lengths.get(name) ?? 0)) {
    page = await load(page.next);
    rows.push(...page.rows);
  }
  const shown = table(columns, rows);
  const more = h("div", { class: "more" }, action("Show more", async () => {
    page = await load(page.next);
    const lines = page.rows.map((row) => line(columns, row));
    shown.tBodies[0].append(...lines);
    lengths.set(name, shown.tBodies[0].rows.length);
    lines[0]?.querySelector("a")?.focus();
    if (!page.next) more.remove();
  }));
  return [shown, page.next && more];
}
