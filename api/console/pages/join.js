// Taking up an invitation: the link's one-time key hands its seat to a new key of this browser's.

import { Api, unless } from "../ledger/api.js";
import { choose, keep, keysFor } from "../ledger/keyring.js";
import { fromSecret, generate } from "../ledger/keys.js";
import { readAgent } from "../ledger/reads.js";
import { address, refresh } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { minute } from "../parts/format.js";
import { form } from "../parts/forms.js";
import { facts, heading, hint } from "../parts/layout.js";
import { title } from "../parts/names.js";

/** @import { Ledger } from "../ledger/api.js" */
/** @import { Seat } from "../ledger/types.js" */

/** @type {Record<string, string>} */
const POWERS = {
  officer: "Read and export your organisation's sessions, place holds, report incidents, acknowledge alerts, and speak in the disputes of an agent that has authorised you.",
  auditor: "Read your organisation's sessions, and export them.",
  arbiter: "Read a dispute and rule on it, once both of its parties have accepted you.",
};

/** @param {string} why @param {string} [advice] */
function unusable(why, advice = "Ask the ledger's operator for a new one.") {
  return [heading(why, advice), h("p", {}, h("a", { href: address("") }, "Go to the console"))];
}

/**
 * Each step can be done again, so a second try finishes what a lost connection left half done.
 * @param {Api} link @param {Seat} seat
 */
async function accept(link, seat) {
  const [ledger, invitation] = [link.ledger.identity.ledger, link.signer.did];
  const begun = (await keysFor(ledger)).find((it) => it.invitation === invitation);
  const label = [seat.name, title(seat)].filter(Boolean).join(" · ");
  const kept = begun ?? { signer: await generate(), ledger, label, usedMs: 0, invitation };
  if (!kept.usedMs) {
    await keep(kept);
    await link.deposit({ type: "redeem", did: kept.signer.did });
    await new Api(link.ledger, kept.signer).deposit({ type: "join", invitation, seat });
  }
  await choose(kept);
  // Going back must not bring the secret into view again.
  location.replace(address(""));
}

/**
 * The invitation as it stands now, or the page that says why it cannot be used.
 * @param {Api} link
 */
async function examine(link) {
  const agent = await readAgent(link, link.signer.did).catch(unless("AGENT_REVOKED", "KEY_REVOKED"));
  if (!agent) return unusable("This invitation was cancelled");
  if (!agent.invitation) return unusable("This ledger has no such invitation");
  const { expires_ms, redeemed_by } = agent.invitation;
  const isOurs = (await keysFor(link.ledger.identity.ledger)).some((it) => it.signer.did === redeemed_by);
  if (redeemed_by && !isOurs) {
    return unusable("This invitation has been used", "It works once, in one browser. If it was not you who used it, tell the ledger's operator at once.");
  }
  if (!isOurs && expires_ms <= link.ledger.now()) return unusable("This invitation has expired");
  return { ...agent.invitation, isOurs };
}

/** @param {Ledger} ledger @param {string} argument */
export async function join(ledger, argument) {
  // Mail programs take the punctuation after a link for part of it.
  const secret = /^[\w-]{43}(?![\w-])/.exec(argument)?.[0];
  if (!secret) return unusable("This link is incomplete", "Copy the whole of it into the address bar.");
  const link = new Api(ledger, await fromSecret(secret));
  const invitation = await examine(link);
  if (Array.isArray(invitation)) return invitation;

  const { seat, expires_ms, isOurs } = invitation;
  /** Someone else may have used the link while this page was open. @param {unknown} error */
  const lookAgain = async (error) => (Array.isArray(await examine(link).catch(() => null)) ? refresh() : Promise.reject(error));
  return [
    heading("You are invited", `To the ledger ${ledger.identity.origin}.`),
    form([
      facts({ Name: seat.name, Role: title(seat), "You can": POWERS[seat.role], "Link expires": `${minute(expires_ms)} UTC` }),
      hint("Accepting makes a key that never leaves this browser. It signs you in from now on, and signs what you do here. Use your own computer, and not a private window."),
    ], isOurs ? "Sign in" : "Accept and sign in", () => accept(link, seat).catch(lookAgain)),
  ];
}
