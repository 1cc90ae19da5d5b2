// Admitting a DID, and vouching for its keys.

import { address, go } from "../address.js";
import { h } from "../dom.js";
import { asking, done, field, input } from "../forms.js";
import { hint } from "../layout.js";
import { asDid } from "../names.js";
import { seatFields, seatOf } from "./seat.js";

/** @import { Api } from "../../ledger/api.js" */
/** @import { PersonView } from "../../ledger/types.js" */

const picker = (/** @type {boolean} */ required) => input("document", { type: "file", required });

/**
 * The ledger keeps even what it refuses, so a private key must never be sent.
 * @param {HTMLInputElement} chosen @returns {Promise<{ id: string } | undefined>}
 */
async function readDocument(chosen) {
  const file = chosen.files?.[0];
  if (!file) return undefined;
  let [document, isSecret] = [/** @type {{ id?: unknown } | null} */ (null), false];
  try {
    document = JSON.parse(await file.text(), (name, value) => {
      isSecret ||= value !== null && /^(d$|privateKey|secretKey)/.test(name);
      return value;
    });
  } catch {
    // The cause could quote a key.
  }
  if (isSecret) throw new Error("This file holds a private key, so it was not sent. Choose the DID document, which has only public keys.");
  if (typeof document?.id !== "string") throw new Error("This file is not a DID document: that is JSON, with the DID as its id.");
  return { ...document, id: document.id };
}

/** @param {Api} api @param {string} did @param {object} order @param {string} outcome */
async function give(api, did, order, outcome) {
  const { index } = await api.deposit(order);
  done(`${outcome}, in entry ${index}.`);
  go(address("people", did));
}

/** @param {import("../../visit.js").Visit} visit @param {Partial<PersonView>} [now] If its DID is settled. */
export function enrol(visit, now = {}) {
  let file = picker(false);
  const label = now.role ? "Change enrolment" : now.did ? "Enrol" : "Enrol a DID";
  return asking(label, {
    title: label,
    fields: () => [
      !now.did && field("DID", input("did", { required: true, placeholder: "did:key:… or did:web:…" }), "For a person who has none, make an invitation."),
      seatFields(visit, ["agent", "officer", "auditor", "arbiter"], now),
      field("DID document (optional)", (file = picker(false)), "Pins its keys, so that its host is not asked for them."),
      h("fieldset", {}, h("label", {},
        h("input", { type: "checkbox", name: "anchor", checked: now.role === "agent" && now.anchor }),
        h("span", {}, "If it is an agent, trust its word on other agents from the start"))),
    ],
    confirm: "Sign and enrol",
    submit: async (values) => {
      const did = now.did ?? asDid(values.did);
      if (!/^did:[a-z0-9]+:\S+$/.test(did)) throw new Error("This is no DID. One starts with did:key:, did:web: or did:jwk:, and has no spaces.");
      await give(visit.api, did, { type: "enrol", did, ...seatOf(values), anchor: Boolean(values.anchor), document: await readDocument(file) }, "Enrolled");
    },
  });
}

/** @param {Api} api @param {string} [did] Else it is the document's own. */
export function pin(api, did) {
  let file = picker(true);
  return asking("Pin a document", {
    title: "Pin a DID document",
    fields: () => [
      hint("You vouch that its keys are the DID's, and its host is no longer asked. This enrols nobody."),
      field("DID document", (file = picker(true))),
    ],
    confirm: "Sign and pin",
    submit: async () => {
      const document = await readDocument(file);
      const whose = did ?? document?.id ?? "";
      await give(api, whose, { type: "pin", did: whose, document }, "Pinned");
    },
  });
}
