// What needs attention, and whether the log is in good order.

import { address } from "../parts/address.js";
import { alertColumns, hidden, isBlind } from "../parts/alerts.js";
import { barChart } from "../parts/chart.js";
import { deadlines } from "../parts/deadlines.js";
import { h } from "../parts/dom.js";
import { DAY_MS, count, date, day, minute, number, sentence } from "../parts/format.js";
import { badge, card, code, columns, empty, facts, heading, hint, notice } from "../parts/layout.js";
import { authoriseCommand } from "../parts/speaking.js";
import { table } from "../parts/table.js";
import { readAgents } from "../parts/whose.js";

/** @import { AlertView, GrowthDay, OfficerView, SessionPage, WitnessingStatus } from "../ledger/types.js" */
/** @import { Page } from "../ledger/api.js" */

/** Past this many, the count of alerts is shown as "100+". */
const COUNTED = 100;
const ALERTS_SHOWN = 5;
const AGENTS_NAMED = 3;
const TOTAL = { total: true, limit: 1 };

/** @param {Page<unknown>} page */
const tally = ({ rows, next }) => `${rows.length}${next ? "+" : ""}`;

/** @param {SessionPage} page */
const counted = ({ total }) => `${number(total?.sessions ?? 0)}${total?.rest ? "+" : ""}`;

/** @param {string} label @param {string} value @param {string} [href] */
const figure = (label, value, href) => h(href ? "a" : "div", { href, class: "card" }, h("span", {}, label), h("strong", {}, value));

/** @param {import("../visit.js").Visit} visit @param {Page<AlertView>} alerts */
function worstAlerts(visit, alerts) {
  if (isBlind(visit)) return card("Deadlines and alerts", hidden(visit));
  if (!alerts.rows.length) return card("Open alerts", empty("No open alerts", "New disputes, requests for erasure, incidents and refused handshakes appear here."));
  const more = alerts.rows.length > ALERTS_SHOWN && h("a", { href: address("alerts") }, `See all ${tally(alerts)}`);
  return card([more ? `The ${ALERTS_SHOWN} worst open alerts` : "Open alerts", more], table(alertColumns(visit), alerts.rows.slice(0, ALERTS_SHOWN)));
}

/** So that an officer learns before a dispute that she could not answer it. @param {import("../visit.js").Visit} visit */
async function unauthorisedBy(visit) {
  const { api, me, names } = visit;
  if (me.role !== "officer" || isBlind(visit)) return null;
  const isMine = (/** @type {OfficerView} */ it) => it.did === me.did && (it.expires_ms ?? Infinity) > api.ledger.now();
  const agents = (await readAgents(visit, COUNTED)).rows.filter((it) => it.status !== "revoked" && !it.officers.some(isMine));
  if (!agents.length) return null;
  return notice("doubt", "You cannot yet speak in a dispute for ",
    agents.slice(0, AGENTS_NAMED).map((it, at) => [at > 0 && ", ", names.name(it.did)]),
    agents.length > AGENTS_NAMED && [" and ", h("a", { href: address("people") }, "others")],
    ". Give this command yourself to whoever holds an agent's key: ", authoriseCommand(visit));
}

/** @param {GrowthDay[]} days */
function growth(days) {
  const total = count(days.reduce((sum, it) => sum + it.entries, 0), "entry", "entries");
  const bars = days.map(({ day_ms, entries }, index) => ({
    value: entries,
    title: `${date(day_ms)}: ${count(entries, "entry", "entries")}`,
    tick: index % 7 === 0 ? day(day_ms) : undefined,
  }));
  return card(["Entries a day", h("small", {}, "The whole ledger")], barChart(`${total} in the last ${days.length} days`, bars));
}

/** @param {string} name @param {NonNullable<WitnessingStatus["timestamps"]>} cosigner */
function cosigner(name, { size, time, failure }) {
  return h("li", {},
    h("div", {}, name, h("small", {}, time ? `Signed ${count(size, "entry", "entries")}, ${minute(time * 1000)}` : "Has not signed yet"), failure && h("small", {}, sentence(failure))),
    failure ? badge("bad", "Failing") : time ? badge("good", "Signing") : badge("quiet", "Waiting"));
}

/** @param {WitnessingStatus} status */
function witnesses({ witnesses, timestamps, quorum }) {
  return [
    h("h3", {}, "Witnesses"),
    hint(quorum
      ? `A quorum has cosigned ${count(quorum.size, "entry", "entries")}.`
      : "None is set up, so only the operator vouches that everyone is shown the same history."),
    h("ul", { class: "rows" }, witnesses.map((it) => cosigner(it.name, it)), timestamps && cosigner("Time-stamp authority", timestamps)),
  ];
}

/** @param {import("../visit.js").Visit} visit */
export async function overview(visit) {
  const { api, me } = visit;
  const since = new Date(api.ledger.now() - 6 * DAY_MS).toISOString().slice(0, 10);
  /** @type {[string, GrowthDay[], WitnessingStatus, Page<AlertView>, SessionPage, SessionPage, Node | null, Node | null]} */
  const [checkpoint, days, witnessing, alerts, disputes, recent, due, unauthorised] = await Promise.all([
    api.request("GET", "/checkpoint").then((response) => response.text()),
    api.get("/v1/log/growth"),
    api.get("/v1/witnessing"),
    api.list("alerts", { status: "open", order: "worst", limit: COUNTED }),
    api.get("/v1/sessions", { disputed: true, ...TOTAL }),
    api.get("/v1/sessions", { since: `${since}T00:00:00Z`, ...TOTAL }),
    isBlind(visit) ? null : deadlines(visit),
    unauthorisedBy(visit),
  ]);
  const [, size, root] = checkpoint.split("\n");
  const seen = (/** @type {string} */ value) => (isBlind(visit) ? "Hidden" : value);
  return [
    heading("Overview", me.organisation ? `The deals of ${me.organisation}'s agents, and the state of the log.` : "The deals that you may read, and the state of the log."),
    witnessing.conflict && notice("bad", h("strong", {}, "The ledger has stopped. "), witnessing.conflict),
    due,
    unauthorised,
    h("div", { class: "figures" },
      figure("Open alerts", seen(tally(alerts)), address("alerts")),
      figure("Open disputes", seen(counted(disputes)), address("disputes")),
      figure("Sessions in 7 days", seen(counted(recent)), address("sessions", "", { since })),
      figure("Entries in the log", number(Number(size)))),
    worstAlerts(visit, alerts),
    columns(
      growth(days),
      card(["Checkpoint", h("a", { href: "../checkpoint" }, "Signed text")],
        facts({ Entries: number(Number(size)), "Root hash": code(root), "Ledger's key": code(api.ledger.identity.log_key) }),
        witnesses(witnessing))),
  ];
}
