// Getting a statement to the ledger at most once, also when its reply is lost.
//
// The ledger answers a statement that it has seen with that statement's receipt, and takes no second
// statement under one `jti`. So an act whose fate is unknown keeps its `jti` until that is known.

import { Problem, json, send } from "./transport.js";

/** @import { Receipt } from "./types.js" */
/** @typedef {{ jti: string, content: string, jws: string }} Sent */

const PAUSES_MS = [500, 1500];
const PATIENCE_MS = 30_000;

/** By signer, session and type of message. @type {Map<string, Sent[]>} */
const unsettled = new Map();

/** @type {Receipt | undefined} */
let lastReceipt;

/** That of the latest act, once. */
export function takeReceipt() {
  const taken = lastReceipt;
  lastReceipt = undefined;
  return taken;
}

/** @param {unknown} error @param {...string} codes */
const is = (error, ...codes) => error instanceof Problem && codes.includes(error.code);

/** @param {unknown} error @returns {error is Problem} */
const leavesDoubt = (error) => error instanceof Problem && (error.status === 0 || error.status >= 500);

/** A refusal is recorded too. @param {unknown} error */
const isRecorded = (error) => error instanceof Problem && error.status === 422;

/** @param {string} body @returns {Promise<Receipt>} */
async function post(body) {
  const headers = { "content-type": "application/jose" };
  for (let tries = 0; ; tries++) {
    try {
      return await json(await send("/v1/statements", { method: "POST", headers, body, signal: AbortSignal.timeout(PATIENCE_MS) }));
    } catch (error) {
      if (!leavesDoubt(error) || tries === PAUSES_MS.length) throw error;
      await new Promise((resolve) => setTimeout(resolve, PAUSES_MS[tries]));
    }
  }
}

/** @param {Problem} cause */
function unknownFate(cause) {
  const why = cause.status ? `The ledger could not confirm this: ${cause.message.replace(/\.$/, "")}.` : "The ledger's answer did not arrive.";
  return new Problem("FATE_UNKNOWN", `${why} What you signed may or may not be recorded. Send it again from this page to find out: it will not be done twice.`);
}

/**
 * The ledger has one of `earlier`, and so did not take `latest`.
 * @param {Sent[]} earlier @param {Sent} latest
 * @returns {Promise<Receipt>}
 */
async function recover(earlier, latest) {
  for (const { jws, content } of earlier) {
    const receipt = await post(jws).catch((error) => (is(error, "JTI_REUSED", "STALE_IAT") ? null : Promise.reject(error)));
    if (receipt && content === latest.content) return receipt;
    if (receipt) {
      throw new Problem("SUPERSEDED", `What you sent before did arrive, and stands as entry ${receipt.index}. This differs from it, and has not been recorded. Send it again only if you want both.`, 409);
    }
  }
  throw new Problem("SUPERSEDED", "What you sent before did arrive, so this has not been recorded a second time. Read this page again to see what came of it.", 409);
}

/**
 * Fails unless the ledger accepts it.
 * @param {string} kind Acts of one kind may be versions of each other.
 * @param {string} content Equal for the same act.
 * @param {(jti: string) => Promise<string>} signed
 * @returns {Promise<Receipt>}
 */
export async function deliver(kind, content, signed) {
  const earlier = unsettled.get(kind) ?? [];
  const jti = earlier.at(0)?.jti ?? crypto.randomUUID();
  // Signed anew, since a statement goes stale in five minutes.
  const latest = { jti, content, jws: await signed(jti) };
  let isOfEarlier = false;
  try {
    const receipt = await post(latest.jws).catch((error) => {
      isOfEarlier = is(error, "JTI_REUSED");
      return isOfEarlier ? recover(earlier, latest) : Promise.reject(error);
    });
    unsettled.delete(kind);
    // A receipt is checked with its statement, which the ledger sends back only for a repeat.
    lastReceipt = { ...receipt, statement: receipt.statement ?? latest.jws };
    return receipt;
  } catch (error) {
    if (leavesDoubt(error)) {
      unsettled.set(kind, [...earlier, latest]);
      throw unknownFate(error);
    }
    if (isRecorded(error) || is(error, "SUPERSEDED")) unsettled.delete(kind);
    // What arrived before was refused, so nothing stands in this one's way.
    if (isRecorded(error) && isOfEarlier) return deliver(kind, content, signed);
    throw error;
  }
}
