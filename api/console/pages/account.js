// Who is signed in, and what belongs to that person alone.

import { unless } from "../ledger/api.js";
import { forget } from "../ledger/keyring.js";
import { address, refresh } from "../parts/address.js";
import { authorityCard } from "../parts/authority.js";
import { contactCard } from "../parts/contact.js";
import { h } from "../parts/dom.js";
import { words } from "../parts/format.js";
import { asking, done, field, input } from "../parts/forms.js";
import { card, code, facts, failure, heading, hint } from "../parts/layout.js";
import { title } from "../parts/names.js";
import { keyFile, keys } from "./sign-in.js";

/** @import { Api } from "../ledger/api.js" */

/** @param {Api} api */
const revokeKey = (api) => asking("Revoke this key", {
  title: "Revoke this key?",
  fields: () => [
    hint("The ledger will refuse it for good, wherever a copy of it is. What it has signed stays in the log. If it is your only key, you will need a new invitation."),
    field("Why", input("ground"), "You may leave this empty."),
  ],
  confirm: "Sign and revoke",
  submit: async ({ ground }) => {
    const { did, kid } = api.signer;
    // After a lost reply, the ledger's refusal of the key is the answer.
    await api.deposit({ type: "revoke_key", did, key: kid, ground: ground || undefined }).catch(unless("AGENT_REVOKED", "KEY_REVOKED"));
    await forget(api.ledger.identity.ledger, did);
    done("The key is revoked, and removed from this browser.");
    refresh();
  },
});

/** @param {import("../visit.js").Visit} visit */
export async function account(visit) {
  const { api, me } = visit;
  return [
    heading("Your account", "What you do here is signed with your key, and logged."),
    card(["Signed in as", me.role !== "operator" && revokeKey(api)],
      facts({ Name: me.name, Role: title(me), Standing: (me.role || me.standing !== "active") && words(me.standing), DID: code(me.did) }),
      me.role === "agent" && h("p", {}, h("a", { href: address("people", me.did) }, "All your keys"))),
    // Whatever else fails, this page must let its visitor sign out.
    await contactCard(visit).catch((error) => card("Notices", failure(error))),
    authorityCard(visit),
    card(["Keys in this browser", keyFile(api.ledger)],
      await keys(api.ledger, me.did),
      hint("Whoever can use this browser profile can act as you. To sign out, remove the key. Clearing this site's data removes it too.")),
    card("The ledger's key", h("p", {}, code(api.ledger.identity.log_key)),
      hint("Evidence is checked with it. This is the server's own word, so compare it with a copy that you got another way.")),
  ];
}
