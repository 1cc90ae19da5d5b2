// The operator's rare orders: about the clock, its own key, and the registry.

import { choose, forget } from "../ledger/keyring.js";
import { fromFile, generateFile, sign } from "../ledger/keys.js";
import { refresh } from "./address.js";
import { h } from "./dom.js";
import { save } from "./download.js";
import { DAY_MS, second } from "./format.js";
import { action, asking, choice, done, field, input } from "./forms.js";
import { card, code, facts, hint, notice } from "./layout.js";
import { asDid } from "./names.js";

/** @import { Api } from "../ledger/api.js" */

const REGISTRY = { protocol: "registry" };

/** @param {Api} api */
const confirmClock = (api) => asking("Confirm the clock", {
  title: "Confirm the ledger's clock",
  fields: () => [
    facts({ "The ledger": `${second(api.ledger.now())} UTC`, "This computer": `${second(Date.now())} UTC` }),
    hint("Confirm only if this is the true time. The log's time never goes back, and deadlines and erasures go by it."),
  ],
  confirm: "Sign and confirm",
  submit: async () => {
    // By this computer's clock, or the ledger would only vouch for itself.
    const { index } = await api.deposit({ type: "confirm_clock" }, undefined, { iat: Math.floor(Date.now() / 1000) });
    done(`The clock is confirmed, in entry ${index}.`);
  },
});

/** The new key comes from a file, so that no ledger is left to a key that was never saved. @param {Api} api */
function changeKey(api) {
  const picker = input("key", { type: "file", required: true });
  return asking("Change the operator's key", {
    title: "Change the operator's key",
    fields: () => [
      notice("doubt", "The present key loses its powers at once, and a lost operator's key cannot be replaced. Keep the old file too, for older backups."),
      h("p", {}, action("Download a new key", async () => save(new Response(await generateFile()), "operator-next.jwk"))),
      field("The new key's file", picker, "Put it somewhere safe first. It is not uploaded."),
    ],
    confirm: "Sign and change the key",
    submit: async () => {
      const { origin, ledger } = api.ledger.identity;
      const signer = await fromFile((await picker.files?.[0].text()) ?? "");
      const proof = await sign(signer, "counterfoil-operator+jwt", { aud: origin, replaces: api.signer.did });
      const { index } = await api.deposit({ type: "rotate_operator", operator: signer.did, proof });
      await choose({ signer, ledger, label: "Operator", usedMs: 0 });
      await forget(ledger, api.signer.did);
      done(`The key is changed, in entry ${index}. For the command line, put its file in the data folder as `, code("operator.jwk"), ".");
      refresh();
    },
  });
}

const agentField = () => field("Agent", input("agent", { required: true, placeholder: "DID or host name" }));

/** @param {Api} api */
const attest = (api) => asking("State a credential", {
  title: "State a credential",
  fields: () => [
    agentField(),
    field("Credential", input("credential", { required: true })),
    choice("The agent", "holds", [["yes", "Holds it"], ["no", "No longer holds it"]], "yes"),
    field("Last day, UTC", input("until", { type: "date" }), "Leave it empty if the credential does not expire."),
  ],
  confirm: "Sign and state",
  submit: async ({ agent, credential, holds, until }) => {
    const expires = until ? new Date(Date.parse(until) + DAY_MS).toISOString() : undefined;
    const { index } = await api.deposit({ type: "attest", did: asDid(agent), credential, expires, revoked: holds === "no" }, undefined, REGISTRY);
    done(`Stated, in entry ${index}.`);
  },
});

/** @param {Api} api */
const releaseNames = (api) => asking("Release an agent's names", {
  title: "Release an agent's names",
  fields: () => [agentField(), hint("Its record is withdrawn from the registry, and others may take its names.")],
  confirm: "Sign and release",
  submit: async ({ agent }) => {
    const { index } = await api.deposit({ type: "release_names", did: asDid(agent) }, undefined, REGISTRY);
    done(`Released, in entry ${index}.`);
  },
});

/** @param {import("../visit.js").Visit} visit */
export const operatorOrders = ({ api }) => [
  card("The ledger", hint("After an outage of over a day, no deadline comes until the clock is confirmed."), h("div", { class: "actions" }, confirmClock(api), changeKey(api))),
  card("The registry", h("div", { class: "actions" }, attest(api), releaseNames(api))),
];
