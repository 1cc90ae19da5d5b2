// A period of whole days in a time zone. The list of sessions and the export read it by one rule.

import { h } from "./dom.js";
import { field, input } from "./forms.js";
import { hint } from "./layout.js";

/** @typedef {{ since?: string, until?: string, zone?: string }} Days Both are included. */

export const browserZone = () => Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {Days} days */
export function periodFields({ since, until, zone }) {
  const date = { type: "date", min: "1970-01-01", max: "9998-12-31" };
  const zones = ["UTC", ...Intl.supportedValuesOf("timeZone")].map((value) => h("option", { value }));
  return [
    h("div", { class: "period" }, field("From", input("since", { ...date, value: since })), field("To", input("until", { ...date, value: until }))),
    field("Time zone", input("zone", { required: true, value: zone || browserZone(), list: "zones" })),
    h("datalist", { id: "zones" }, zones),
  ];
}

export const periodRule = () => hint("A session counts if one of its entries arrived in the period. Both days are included, from midnight to midnight in the time zone given.");

/** As the API takes it. @param {Days} days @returns {{ from?: string, to?: string, zone?: string }} */
export function asPeriod({ since, until, zone }) {
  if (since && until && until < since) throw new Error("The period ends before it begins.");
  return since || until ? { from: since || undefined, to: until || undefined, zone: zone || browserZone() } : {};
}
