// Speaking in a session: as a party, as its officer, or as the arbiter. The ledger says who may say what.

import { sessionPath } from "../ledger/reads.js";
import { refresh } from "./address.js";
import { h } from "./dom.js";
import { asking, done, field } from "./forms.js";
import { code, hint, notice } from "./layout.js";

/** @import { Move, SessionView, Speaker } from "../ledger/types.js" */
/** @import { Child } from "./dom.js" */
/** @import { Values } from "./forms.js" */
/** @import { Visit } from "../visit.js" */
/**
 * @typedef {object} Question
 * @property {string} title
 * @property {() => Child} fields
 * @property {string} confirm
 * @property {(values: Values) => object | Promise<object>} message
 * @property {string} logged What the person is told, before "is logged".
 * @property {() => Promise<unknown>} [then]
 * @property {string} [style]
 */
/** @typedef {ReturnType<typeof part>} Part */

/** @param {Visit} visit @param {SessionView} session @param {Speaker} speaker */
function part(visit, session, { party, authorisation, may, lacks_authorisation }) {
  const isOfficer = authorisation.length > 0;
  return {
    visit, session, party, lacksAuthorisation: lacks_authorisation,
    may: (/** @type {Move} */ move) => may.includes(move),
    /** A button that asks, signs and tells. @param {string} opener @param {Question} question */
    asks: (opener, { title, fields, confirm, message, logged, then, style }) => asking(opener, {
      title, confirm, style,
      fields: () => [fields(), isOfficer && party && hint("You sign for ", visit.names.name(party), ". The evidence names you.")],
      submit: async (values) => {
        const { index } = await visit.api.deposit(await message(values), session, isOfficer ? { authorisation } : {});
        await then?.();
        done(`${logged} is logged, in entry ${index}.`);
        refresh();
      },
    }),
  };
}

/** Each part that the visitor has in the session. @param {Visit} visit @param {SessionView} session */
export async function readParts(visit, session) {
  /** @type {Speaker[]} */
  const speakers = await visit.api.get(`${sessionPath(session.key)}/actions`);
  return speakers.map((speaker) => part(visit, session, speaker));
}

/** The one command that lets the visitor speak for an agent. @param {Visit} visit */
export function authoriseCommand({ me }) {
  // Whoever chose the name must not be able to add to the command.
  const name = /^[\p{L}\p{N} .,-]+$/u.test(me.name ?? "") ? me.name : "YOUR NAME";
  return code(`counterfoil authorise ${me.did} --name '${name}'`);
}

/** @param {Part} part */
export function unauthorised({ visit, party, lacksAuthorisation }) {
  return lacksAuthorisation && party && notice("doubt",
    "You can read this, but ", visit.names.name(party), " has not authorised you to speak for it. Whoever holds its key can do that once, for all its deals: ",
    authoriseCommand(visit));
}

/** @param {string} label @param {boolean} required */
export function words(label, required) {
  return field(label, h("textarea", { name: "text", rows: 5, required }), "Both parties and the arbiter can read this, and it becomes part of the evidence.");
}

/**
 * Each party's DID, and how to show it to someone who must tell the two apart: with its role, and
 * any name that it has given itself in the session.
 * @param {Visit} visit @param {SessionView} session @returns {[did: string, label: Child][]}
 */
export function parties({ names }, { initiator, responder, description }) {
  return [initiator, responder ?? ""].map((did, side) => {
    const stated = description.names[side];
    const own = stated && !stated.filed && stated.by === ["initiator", "responder"][side] && [", which calls itself ", h("bdi", {}, `“${stated.text}”`)];
    return [did, [names.name(did), h("small", {}, description.roles[side], own)]];
  });
}
