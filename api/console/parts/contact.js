// Where the visitor is told of complaints, erasures and deadlines, and whether that arrives.

import { refresh } from "./address.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { asking, done, field, input, tell } from "./forms.js";
import { card, facts, hint, notice } from "./layout.js";

/** @import { AddressStatus, ContactStatus } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** @param {AddressStatus | null | undefined} given */
function shown(given) {
  if (!given) return "None";
  const { address, waiting, problem } = given;
  return [
    h("bdi", {}, address),
    problem && notice("bad", h("strong", {}, "Notices do not arrive. "), problem,
      waiting > 0 && ` The ledger keeps ${count(waiting, "notice")} for you.`),
  ];
}

/** @param {Visit} visit @param {ContactStatus} status */
function change({ api }, { sends_mail, email, webhook }) {
  return asking(email || webhook ? "Change addresses" : "Give an address", {
    title: "Where to tell you",
    fields: () => [
      (sends_mail || email) && field("Email address", input("email", { inputmode: "email", value: email?.address })),
      field("Webhook", input("webhook", { inputmode: "url", value: webhook?.address }), "For a program of yours: an https address that takes a POST."),
      hint("Leave a field empty to get nothing that way. The addresses are logged under your key, and the operator can read them."),
    ],
    confirm: "Sign and save",
    submit: async (typed) => {
      const given = { email: typed.email || undefined, webhook: typed.webhook || undefined };
      if (given.email === email?.address && given.webhook === webhook?.address) return;
      await api.deposit({ type: "notify", ...given });
      /** @type {ContactStatus} */
      const saved = await api.get("/v1/contact");
      if (saved.email?.problem || saved.webhook?.problem) tell();
      else done(given.email || given.webhook ? "Saved. A first notice follows, so that you can see that they arrive." : "Saved. You get no more notices.");
      refresh();
    },
  });
}

/** @param {Visit} visit */
export async function contactCard(visit) {
  /** @type {ContactStatus} */
  const status = await visit.api.get("/v1/contact");
  const { sends_mail, email, webhook } = status;
  return card(["Notices", change(visit, status)],
    !sends_mail && !email && notice("doubt", "This ledger sends no mail, since its operator has set up no mail server. It can call a webhook."),
    facts({ Email: (sends_mail || email) && shown(email), Webhook: shown(webhook) }),
    hint(email || webhook ? "You are told" : "With an address here, you are told",
      " of complaints, answers, arbiters and rulings, of erasures, and of each deadline a week and a day ahead. A notice holds no terms: only what happened, the date, and a link."));
}
