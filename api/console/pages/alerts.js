// The alerts.

import { address } from "../parts/address.js";
import { alertColumns, effect, hidden, isBlind } from "../parts/alerts.js";
import { field, filters, select } from "../parts/forms.js";
import { card, empty, heading } from "../parts/layout.js";
import { pagedTable } from "../parts/table.js";

/** @param {import("../visit.js").Visit} visit */
export async function alerts(visit) {
  if (isBlind(visit)) return [heading("Alerts"), card("", hidden(visit))];
  const { status = "open", order = "worst", severity } = visit.query;
  const load = (/** @type {string | null} */ cursor) => visit.api.list("alerts", { status: status !== "all" && status, severity, order, cursor, limit: 25 });
  const nothing = status === "open" && !severity
    ? empty("No open alerts", "New disputes, requests for erasure, incidents and refused handshakes appear here.")
    : empty("No alert matches", "Try another status or severity.");
  return [
    heading("Alerts", effect(visit)),
    filters([
      field("Status", select("status", [["open", "Open"], ["acknowledged", "Acknowledged or settled"], ["all", "All"]], status)),
      field("Severity", select("severity", [["", "Any"], ["medium", "Medium and above"], ["high", "High and above"], ["critical", "Critical"]], severity)),
      field("Order", select("order", [["worst", "Worst first"], ["newest", "Newest first"]], order)),
    ], "Filter", (values) => address("alerts", "", values)),
    card("", await pagedTable(alertColumns(visit), load, nothing)),
  ];
}
