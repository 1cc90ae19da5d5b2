// From a session's key to the id that people know it by, and back.

import { Problem, unless } from "../ledger/api.js";
import { readSession } from "../ledger/reads.js";
import { address } from "./address.js";
import { fill, h } from "./dom.js";

/** @import { SessionView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** A link, which shows the start of the key until the id has arrived. @param {Visit} visit @param {string} key */
export function sessionName({ api }, key) {
  const link = h("a", { href: address("sessions", key) }, `${key.slice(0, 12)}…`);
  readSession(api, key).then(
    ({ id }) => fill(link, id),
    (error) => error instanceof Problem && error.code === "ERASED" && fill(link, "An erased session"));
  return link;
}

/** The key of the one session of `party` that has this id or key. @param {Visit} visit @param {string} party @param {string} name */
export async function findSession({ api }, party, name) {
  // An id may look like a key.
  const byKey = /^[0-9a-f]{64}$/i.test(name) && (await readSession(api, name).catch(unless("SESSION_NOT_FOUND")));
  if (byKey) return byKey.key;
  /** @type {import("../ledger/api.js").Page<SessionView>} */
  const { rows } = await api.list("sessions", { id: name, party });
  if (rows.length === 1) return rows[0].key;
  throw new Error(rows.length
    ? `Several of this agent's sessions have the id "${name}". Give the key, which is at the foot of the session's page.`
    : `This agent has no session with the id or key "${name}".`);
}
