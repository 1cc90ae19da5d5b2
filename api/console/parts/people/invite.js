// Inviting a person. The link's one-time key is made here, and only its DID goes to the ledger.

import { fromSecret, toBase64url } from "../../ledger/keys.js";
import { address, refresh } from "../address.js";
import { fill, h } from "../dom.js";
import { DAY_MS, minute } from "../format.js";
import { action, asking, field, input } from "../forms.js";
import { code, hint } from "../layout.js";
import { title } from "../names.js";
import { seatFields, seatOf } from "./seat.js";

/** So that the longest invitation is still taken if our reading of the ledger's clock is ahead. */
const MARGIN_MS = 60_000;

/** @param {string} link @param {string} whom @param {number} expiresMs @param {import("../dom.js").Child} more */
function showLink(link, whom, expiresMs, more) {
  const [dialog, shown, copied] = [h("dialog", { "aria-label": "The invitation's link" }), code(link), h("small", { role: "status" })];
  const copy = () => navigator.clipboard.writeText(link).then(
    () => fill(copied, "Copied."),
    () => {
      getSelection()?.selectAllChildren(shown);
      fill(copied, "The browser did not allow that. The link is selected, so copy it with the keyboard.");
    });
  dialog.oncancel = (event) => event.preventDefault();
  dialog.onclose = () => dialog.remove();
  fill(dialog, h("h2", {}, "Send this link privately"), h("form", { method: "dialog" },
    h("p", {}, `It is shown only now. Whoever opens it first, before ${minute(expiresMs)} UTC, signs in as ${whom}.`),
    h("p", { class: "notice info" }, shown),
    hint("If it is lost, cancel the invitation and make another."),
    more,
    h("div", { class: "actions" }, action("Copy the link", copy, "primary"), h("button", { type: "button", onclick: () => dialog.close() }, "Done")),
    copied));
  document.body.append(dialog);
  dialog.showModal();
}

/** @param {import("../../visit.js").Visit} visit */
export function invite(visit) {
  const { api } = visit;
  return asking("Invite a person", {
    title: "Invite a person",
    style: "primary",
    fields: () => [
      seatFields(visit, ["officer", "auditor", "arbiter"]),
      field("Days until the link expires", input("days", { type: "number", min: 1, max: 30, value: 7, required: true })),
    ],
    confirm: "Sign and make the link",
    submit: async (values) => {
      const [secret, seat] = [toBase64url(crypto.getRandomValues(new Uint8Array(32))), seatOf(values)];
      const expiresMs = api.ledger.now() + Number(values.days) * DAY_MS - MARGIN_MS;
      const invitation = (await fromSecret(secret)).did;
      await api.deposit({ type: "invite", invitation, seat, expires: new Date(expiresMs).toISOString() });
      const whom = [seat.name, title(seat)].filter(Boolean).join(", ");
      showLink(new URL(address("join", secret), location.href).href, whom, expiresMs, seat.role === "officer" &&
        hint("Once this officer has joined, their first page shows the one command by which an agent lets them speak for it."));
      refresh();
    },
  });
}
