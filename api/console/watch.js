// An open page follows its visitor's access, and does not outlive it.

import { denials } from "./ledger/api.js";
import { holds, onRemoval } from "./ledger/keyring.js";
import { readAgent } from "./ledger/reads.js";
import { turnedAway } from "./visit.js";

/** @import { AgentView } from "./ledger/types.js" */
/** @import { Visit } from "./visit.js" */
/** @typedef {{ changed: () => void, lost: () => void }} Responses */

const EVERY_MS = 10_000;

/** @type {(Responses & { visit: Visit }) | undefined} */
let watched;

/** In place of the visit that was watched before. @param {Visit | undefined} visit @param {Responses} responses */
export function watch(visit, responses) {
  watched = visit && { visit, ...responses };
}

/** @param {AgentView | Visit["me"]} agent */
const access = ({ standing, enrolled, organisation, role }) => JSON.stringify([standing, enrolled, organisation, role]);

/** @param {Visit} visit @returns {Promise<keyof Responses | undefined>} */
async function news({ api, me }) {
  if (!(await holds(api.ledger.identity.ledger, me.did))) return "lost";
  try {
    const now = await readAgent(api, me.did);
    return me.role === "operator" || access(now) === access(me) ? undefined : "changed";
  } catch (error) {
    // A ledger that cannot be reached has revoked nothing.
    return turnedAway(error) ? "lost" : undefined;
  }
}

let isAsking = false;

async function check() {
  const asked = watched;
  if (!asked || isAsking) return;
  isAsking = true;
  const response = await news(asked.visit).catch(() => undefined);
  isAsking = false;
  if (!response || asked !== watched) return;
  watched = undefined;
  asked[response]();
}

setInterval(check, EVERY_MS);
document.addEventListener("visibilitychange", check);
denials.addEventListener("denied", check);
onRemoval(check);
