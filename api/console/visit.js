// Who is looking. It decides only what is offered: the ledger decides what is allowed.

import { Api, Problem } from "./ledger/api.js";
import { holds } from "./ledger/keyring.js";
import { readAgent } from "./ledger/reads.js";
import { here } from "./parts/address.js";
import { confirms } from "./parts/drafts.js";
import { naming } from "./parts/names.js";

/** @typedef {Awaited<ReturnType<typeof begin>>} Visit */

/** @param {import("./ledger/api.js").Ledger} ledger @param {import("./ledger/keys.js").Signer} signer */
export async function begin(ledger, signer) {
  const place = here();
  const api = new Api(ledger, signer, {
    hasKey: () => holds(ledger.identity.ledger, signer.did),
    insists: (doubt) => confirms("Give the order all the same?", doubt, "Give it all the same", "Go back"),
  });
  const me = await readAgent(api, signer.did);
  const role = signer.did === ledger.identity.operator ? "operator" : me.role;
  return {
    ...place,
    api,
    me: { ...me, role },
    names: naming(api),
    /** May acknowledge and hold. */
    acts: role === "operator" || (role === "officer" && me.standing === "active"),
  };
}

/** @type {Record<string, string>} */
const REFUSALS = {
  AGENT_REVOKED: "The access of this key has been revoked, for good. To come back, ask the ledger's operator for a new invitation.",
  KEY_REVOKED: "This key has been revoked, for good. Sign in with another, or ask the ledger's operator for an invitation.",
  UNKNOWN_KEY: "The ledger no longer knows this key. Sign in with another.",
  INVALID_SIGNATURE: "The ledger now knows another key under this one's name. Sign in with that.",
};

/** Why the ledger takes nothing from the visitor's key, if that is what `error` says. @param {unknown} error */
export const turnedAway = (error) => (error instanceof Problem ? REFUSALS[error.code] : undefined);
