// Whether someone has access, and who speaks for an agent.

import { address } from "../address.js";
import { h } from "../dom.js";
import { date, words } from "../format.js";
import { badge } from "../layout.js";

/** @import { OfficerView, PersonView } from "../../ledger/types.js" */

/** @type {Record<PersonView["status"], import("../layout.js").Tone>} */
const TONES = { active: "good", quarantined: "doubt", revoked: "bad", open: "info", used: "quiet", expired: "quiet", cancelled: "quiet" };

/** @param {Pick<PersonView, "status" | "role">} person */
export function accessBadge({ status, role }) {
  return status === "active" && !role ? badge("quiet", "Not enrolled") : badge(TONES[status], words(status));
}

/** The names are on the agent's word. @param {import("../../ledger/api.js").Api} api @param {OfficerView[]} officers */
export function speakers(api, officers) {
  return officers.map(({ did, name, expires_ms }) => h("div", {},
    h("a", { href: address("people", did) }, h("bdi", {}, name)),
    expires_ms && h("small", {}, expires_ms > api.ledger.now() ? "Until " : "Ended ", date(expires_ms))));
}
