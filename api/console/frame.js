// What stands around every page: the name, the navigation and who is signed in.

import { address } from "./parts/address.js";
import { h } from "./parts/dom.js";
import { minute } from "./parts/format.js";
import { notice, verifierLink } from "./parts/layout.js";
import { short, title } from "./parts/names.js";

/** @import { Child } from "./parts/dom.js" */
/** @import { Visit } from "./visit.js" */

const brand = () => h("div", { class: "brand" }, h("img", { src: "icon.svg", alt: "", width: 26, height: 26 }), "Counterfoil");

/** Says why the pages below it show less than there is. @param {Visit["me"]} me */
function banner({ standing, since, role }) {
  if (standing === "quarantined") {
    return notice("bad", h("b", {}, "You are in quarantine"), since && ` since ${minute(since.time_ms)} UTC`,
      ". Until the operator releases you, much is hidden from you or refused, so an empty page does not mean that nothing waits. Deadlines still run.");
  }
  return !role && notice("doubt", h("b", {}, "This key is not enrolled"), ". You see only the sessions that name it, or that a party has opened to it.");
}

/** @param {Visit} visit @param {{ name: string, label?: string }[]} menu @param {Child} content */
export function signedIn({ me, page, api }, menu, content) {
  const main = h("main", { tabindex: -1 }, banner(me), content);
  const current = (/** @type {string} */ name) => name === page && "page";
  return [
    h("button", { class: "skip", onclick: () => main.focus() }, "Skip to the content"),
    h("aside", {},
      brand(),
      h("p", { class: "origin" }, api.ledger.identity.origin),
      h("nav", { "aria-label": "Pages" },
        menu.map(({ name, label }) => h("a", { href: address(name), "aria-current": current(name) }, label)),
        verifierLink("Check evidence")),
      h("a", { class: "me", href: address("account"), "aria-current": current("account") },
        h("strong", {}, me.role === "operator" ? "Your account" : me.name ?? short(me.did)), h("small", {}, title(me)))),
    main,
  ];
}

/** @param {Child} content */
export const signedOut = (content) => h("main", { class: "door" }, brand(), h("div", { class: "card" }, content),
  h("p", { class: "hint" }, "Were you sent a bundle, an export or a receipt? ", verifierLink("Check evidence"), " without signing in."));
