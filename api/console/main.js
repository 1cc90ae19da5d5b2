// From the address to a page.

import { signedIn, signedOut } from "./frame.js";
import { Problem, connect } from "./ledger/api.js";
import { chosen } from "./ledger/keyring.js";
import { account, welcome } from "./pages/account.js";
import { join } from "./pages/join.js";
import { address, here, refresh } from "./parts/address.js";
import { fill, h } from "./parts/dom.js";
import { tell } from "./parts/forms.js";
import { failure, heading } from "./parts/layout.js";
import { begin } from "./visit.js";

/** @import { Child } from "./parts/dom.js" */
/** @typedef {(visit: import("./visit.js").Visit) => Promise<Child>} Show */

/**
 * In the order of the menu. `one` is shown when the address has an argument. Each page's modules are
 * fetched when it is first opened, since every file adds some milliseconds to a cold load.
 * @type {{ name: string, label?: string, all: () => Promise<Show>, one?: () => Promise<Show>, forArbiters?: boolean }[]}
 */
const PAGES = [
  { name: "overview", label: "Overview", all: async () => (await import("./pages/overview.js")).overview },
  {
    name: "sessions", label: "Sessions", forArbiters: true,
    all: async () => (await import("./pages/sessions.js")).sessions,
    one: async () => (await import("./pages/session.js")).session,
  },
  {
    name: "disputes", label: "Disputes", forArbiters: true,
    all: async () => (await import("./pages/disputes.js")).disputes,
    one: async () => (await import("./pages/dispute.js")).dispute,
  },
  {
    name: "agents", label: "Agents",
    all: async () => (await import("./pages/agents.js")).agents,
    one: async () => (await import("./pages/agent.js")).agent,
  },
  { name: "alerts", label: "Alerts", all: async () => (await import("./pages/alerts.js")).alerts },
  { name: "export", label: "Export", all: async () => (await import("./pages/export.js")).complianceExport },
  { name: "account", all: async () => account },
];

const root = h("div", { class: "console" });
document.body.prepend(root);

/** @param {string} title @param {string} advice */
const missing = (title, advice) => [heading(title, advice), h("p", {}, h("a", { href: address("sessions") }, "See the sessions that you may read"))];

/** @param {unknown} error */
function failed(error) {
  if (error instanceof Problem && error.code === "SESSION_NOT_FOUND") {
    return missing("No such session", "It does not exist, or it is not yours to read. The ledger does not say which.");
  }
  return [heading("This page could not be shown"), failure(error), h("p", {}, h("button", { onclick: refresh }, "Try again"))];
}

/** It offers a reload, since some browsers remember a failed import, and an upgraded ledger's modules may not fit this tab's. */
const unloaded = () => [
  heading("This page could not be loaded", "The ledger did not answer, or has been upgraded."),
  h("p", {}, h("button", { onclick: () => location.reload() }, "Reload")),
];

/** @param {string} page @param {string} argument @returns {Promise<Show>} */
async function load(page, argument) {
  const found = PAGES.find(({ name }) => name === page);
  const fetchPage = argument ? found?.one : found?.all;
  if (!fetchPage) return async () => missing("No such page", "Check the address.");
  return fetchPage().catch(() => async () => unloaded());
}

/** @returns {Promise<Child>} */
async function content() {
  if (!isSecureContext) throw new Error("A browser makes keys only over HTTPS or on localhost. Ask the operator for the ledger's https address.");
  const { page, argument } = here();
  // The page's modules arrive while the visitor is being signed in.
  void load(page, argument);
  const ledger = await connect();
  if (page === "join") return signedOut(await join(ledger, argument));
  const kept = await chosen(ledger.identity.ledger);
  if (!kept) return signedOut(await welcome(ledger));
  const visit = await begin(ledger, kept.signer).catch((error) => {
    if (error instanceof Problem && /REVOKED|UNKNOWN_KEY/.test(error.code)) return error;
    throw error;
  });
  if (visit instanceof Problem) return signedOut(await welcome(ledger, visit));

  const offered = PAGES.filter(({ forArbiters }) => forArbiters || visit.me.role !== "arbiter");
  visit.page ||= visit.me.role === "arbiter" ? "disputes" : "overview";
  const show = await load(visit.page, visit.argument);
  const body = await show(visit).catch(failed);
  return signedIn(visit, offered.flatMap(({ name, label }) => (label ? [[name, label]] : [])), body);
}

let latest = 0;

/** @param {HashChangeEvent} [event] */
async function render(event) {
  const [turn, moved] = [++latest, Boolean(event?.oldURL)];
  root.ariaBusy = "true";
  if (moved) {
    tell();
    document.querySelector("dialog")?.close();
  }
  const shown = await content().catch((error) => signedOut(failed(error)));
  // A slow answer must not cover the page that was asked for after it.
  if (turn !== latest) return;
  const focused = document.activeElement?.id ?? "";
  fill(root, shown);
  root.ariaBusy = null;
  const title = root.querySelector("h1");
  document.title = `${title?.textContent} · Counterfoil`;
  if (moved) scrollTo(0, 0);
  if (event) (document.getElementById(focused) ?? title)?.focus({ preventScroll: true });
}

addEventListener("hashchange", render);
void render();
