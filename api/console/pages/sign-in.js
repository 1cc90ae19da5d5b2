// Signing in, and the keys that this browser holds.

import { Api } from "../ledger/api.js";
import { choose, forget, keysFor } from "../ledger/keyring.js";
import { fromFile } from "../ledger/keys.js";
import { readAgent } from "../ledger/reads.js";
import { address, go, refresh } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { action, asking, field, input } from "../parts/forms.js";
import { failure, heading, hint } from "../parts/layout.js";
import { short, title } from "../parts/names.js";

/** @import { Ledger } from "../ledger/api.js" */

/** @param {Ledger} ledger */
export function keyFile(ledger) {
  const picker = input("key", { type: "file", required: true });
  return asking("Sign in with a key file", {
    title: "Sign in with a key file",
    fields: () => field("Private key", picker, "For those who already have a DID. The file is not uploaded, and this browser keeps the key until you remove it."),
    confirm: "Sign in",
    submit: async () => {
      const signer = await fromFile((await picker.files?.[0].text()) ?? "");
      const api = new Api(ledger, signer);
      const agent = await readAgent(api, signer.did);
      const isOperator = signer.did === ledger.identity.operator;
      // A party, an arbiter or a grantee needs no enrolment.
      if (!isOperator && !agent.enrolled && !(await api.list("sessions", { limit: 1 })).rows.length) {
        throw new Error(`This key, ${short(signer.did)}, is not enrolled here, and no session is open to it. Check that it is the right file, or ask the operator for an invitation.`);
      }
      const label = isOperator ? "Operator" : title(agent);
      await choose({ signer, ledger: ledger.identity.ledger, label, usedMs: 0 });
      go(address(""));
    },
  });
}

/** @param {Ledger} ledger @param {string} [current] */
export async function keys(ledger, current) {
  const usable = (await keysFor(ledger.identity.ledger)).filter((kept) => kept.usedMs > 0);
  return h("ul", { class: "rows" }, usable.map((kept) => h("li", {},
    h("div", {}, h("strong", {}, kept.label), h("small", {}, short(kept.signer.did), kept.signer.did === current && " · chosen")),
    h("div", { class: "actions" },
      kept.signer.did !== current && action("Use", () => choose(kept).then(() => go(address("")))),
      asking("Remove", {
        title: "Remove this key?",
        fields: () => hint(kept.invitation
          ? "It has no copy, so you will need a new invitation to sign in again. An arbiter must then be accepted anew. What you signed stays in the log."
          : "You will need its file to sign in again."),
        confirm: "Remove the key",
        submit: () => forget(kept.ledger, kept.signer.did).then(refresh),
      })))));
}

/** For a browser with no key, or with one that the ledger turns away. @param {Ledger} ledger @param {{ did: string, why: string }} [refusal] */
export async function welcome(ledger, refusal) {
  return [
    heading("Sign in", `To the ledger ${ledger.identity.origin}.`),
    refusal && [failure(new Error(refusal.why)), await keys(ledger, refusal.did)],
    h("p", {}, "There is no password. Open the invitation link that the ledger's operator sent you, and this browser is signed in from then on."),
    h("div", { class: "actions" }, keyFile(ledger)),
  ];
}
