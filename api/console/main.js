// From the address to a page.

import { signedIn, signedOut } from "./frame.js";
import { Problem, connect } from "./ledger/api.js";
import { chosen } from "./ledger/keyring.js";
import { checkBrowser } from "./ledger/keys.js";
import { PAGES, menuFor } from "./menu.js";
import { join } from "./pages/join.js";
import { welcome } from "./pages/sign-in.js";
import { address, here, refresh } from "./parts/address.js";
import { fill, h } from "./parts/dom.js";
import { carry, hasDraft, mayDiscard } from "./parts/drafts.js";
import { tell } from "./parts/forms.js";
import { failure, heading } from "./parts/layout.js";
import { restoreScroll } from "./parts/place.js";
import { begin, turnedAway } from "./visit.js";
import { watch } from "./watch.js";

/** @import { Child } from "./parts/dom.js" */
/** @import { Visit } from "./visit.js" */

const root = /** @type {HTMLElement} */ (document.querySelector(".console"));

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

/** @param {string} page @param {string} argument @returns {Promise<import("./menu.js").Show>} */
async function load(page, argument) {
  const found = PAGES.find(({ name }) => name === page);
  const fetchPage = argument ? found?.one : found?.all;
  if (!fetchPage) return async () => missing("No such page", "Check the address.");
  return fetchPage().catch(() => async () => unloaded());
}

/** @returns {Promise<{ shown: Child, visit?: Visit }>} */
async function content() {
  await checkBrowser();
  const { page, argument } = here();
  // The page's modules arrive while the visitor is being signed in.
  void load(page, argument);
  const ledger = await connect();
  if (page === "join") return { shown: signedOut(await join(ledger, argument)) };
  const kept = await chosen(ledger.identity.ledger);
  if (!kept) return { shown: signedOut(await welcome(ledger)) };
  const visit = await begin(ledger, kept.signer).catch((error) => turnedAway(error) ?? Promise.reject(error));
  if (typeof visit === "string") return { shown: signedOut(await welcome(ledger, { did: kept.signer.did, why: visit })) };

  const menu = menuFor(visit.me);
  visit.page ||= visit.me.role === "arbiter" ? "disputes" : menu[0].name;
  const show = await load(visit.page, visit.argument);
  return { shown: signedIn(visit, menu, await show(visit).catch(failed)), visit };
}

/** The place in the history whose page is on the screen. */
let place = { url: location.href, state: history.state };
let latest = 0;

function clearOverlays() {
  tell();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/** Nothing stays readable while the ledger is asked why. */
function shutOut() {
  clearOverlays();
  fill(root, signedOut(heading("Signing out")));
  void render();
}

/** @param {HashChangeEvent} [event] */
async function render(event) {
  const [turn, moved] = [++latest, Boolean(event?.oldURL)];
  if (moved && hasDraft() && !(await mayDiscard())) {
    root.ariaBusy = null;
    // The browser has moved already, and does not say in which direction.
    if (turn === latest) history.pushState(place.state, "", place.url);
    return;
  }
  root.ariaBusy = "true";
  if (moved) clearOverlays();
  const { shown, visit } = await content().catch((error) => ({ shown: signedOut(failed(error)), visit: undefined }));
  // A slow answer must not cover the page that was asked for after it.
  if (turn !== latest) return;
  const focused = document.activeElement?.id ?? "";
  const restoreDrafts = place.url === location.href && carry(root);
  fill(root, shown);
  if (restoreDrafts) restoreDrafts();
  watch(visit, { changed: refresh, lost: shutOut });
  root.ariaBusy = null;
  const title = root.querySelector("h1");
  document.title = `${title?.textContent} · Counterfoil`;
  if (visit && (moved || !event)) restoreScroll();
  place = { url: location.href, state: history.state };
  if (event) (document.getElementById(focused) ?? title)?.focus({ preventScroll: true });
}

addEventListener("hashchange", render);
void render();
