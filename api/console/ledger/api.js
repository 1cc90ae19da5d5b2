// The ledger's ordinary API, as one signer: tokens for reads, statements for acts.

import { deliver } from "./delivery.js";
import { sign } from "./keys.js";
import { Problem, json, send } from "./transport.js";

export { Problem };

/** @import { Identity, Receipt, SessionView } from "./types.js" */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */
/** @template T @typedef {{ rows: T[], next: string | null }} Page */
/** @typedef {{ identity: Identity, now: () => number }} Ledger */
/**
 * @typedef {object} Holder The person whose key it is.
 * @property {() => Promise<boolean>} hasKey False once the key is removed, also in another tab.
 * @property {(doubt: string) => Promise<boolean>} insists
 */

const TOKEN_SECONDS = 300;
/** A ledger's clock may be this far from the browser's, as when a computer is set to the wrong time zone. */
const CLOCKS_APART_MS = 26 * 3_600_000;
/** How the ledger ends its refusal of an order that names something unknown to it. */
const MAY_INSIST = / To give the order all the same.*/;

/** Has a `denied` event whenever the ledger turns a signer away. */
export const denials = new EventTarget();

/** @param {unknown} error @returns {never} */
function noteDenial(error) {
  if (error instanceof Problem && (error.status === 401 || error.status === 403)) denials.dispatchEvent(new Event("denied"));
  throw error;
}

/**
 * For `.catch`: these problems mean that there is nothing to show.
 * @param {...string} codes
 */
export function unless(...codes) {
  return (/** @type {unknown} */ error) => {
    if (error instanceof Problem && codes.includes(error.code)) return null;
    throw error;
  };
}

/** Leaves out what is empty. @param {Query} query */
export function search(query) {
  const given = Object.entries(query).filter(([, value]) => value || value === 0);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @returns {Promise<Ledger>} */
export async function connect() {
  const response = await send("/v1/log");
  // The ledger refuses what is signed by a clock that is five minutes off, so we sign by its own.
  const offset = Date.parse(response.headers.get("date") ?? "") - Date.now() || 0;
  return { identity: await json(response), now: () => Date.now() + offset };
}

export class Api {
  /** @param {Ledger} ledger @param {import("./keys.js").Signer} signer @param {Holder} [holder] */
  constructor(ledger, signer, holder) {
    this.ledger = ledger;
    this.signer = signer;
    this.holder = holder;
  }

  async #checkKey() {
    if (this.holder && !(await this.holder.hasKey())) noteDenial(new Problem("KEY_REMOVED", "This key has been removed from the browser.", 401));
  }

  #claims(nowMs = this.ledger.now()) {
    return { aud: this.ledger.identity.origin, iat: Math.floor(nowMs / 1000) };
  }

  /** @param {string} method @param {string} path @param {object} [body] A Blob goes as its bytes, and all else as JSON. */
  async request(method, path, body) {
    if (method !== "GET") await this.#checkKey();
    const claims = this.#claims();
    const token = await sign(this.signer, "counterfoil-access+jwt", { ...claims, exp: claims.iat + TOKEN_SECONDS });
    const type = body instanceof Blob ? "application/octet-stream" : "application/json";
    const headers = { authorization: `Bearer ${token}`, ...(body && { "content-type": type }) };
    return send(path, { method, headers, body: body instanceof Blob ? body : body && JSON.stringify(body) }).catch(noteDenial);
  }

  /**
   * @template T
   * @param {string} path @param {Blob} file
   * @returns {Promise<T>}
   */
  async upload(path, file) {
    return json(await this.request("PUT", path, file));
  }

  /**
   * @template T
   * @param {string} path @param {Query} [query]
   * @returns {Promise<T>}
   */
  async get(path, query = {}) {
    return json(await this.request("GET", path + search(query)));
  }

  /**
   * One page of the list at `/v1/<name>`. A narrow filter can leave pages empty, and those are passed over.
   * @template T
   * @param {string} name @param {Query} query
   * @returns {Promise<Page<T>>}
   */
  async list(name, query) {
    for (let cursor = query.cursor; ; ) {
      /** @type {{ next: string | null } & Record<string, T[]>} */
      const page = await this.get(`/v1/${name}`, { ...query, cursor });
      if (page[name].length || !page.next) return { rows: page[name], next: page.next };
      cursor = page.next;
    }
  }

  /**
   * Fails unless the ledger accepts it. After a lost reply, a second call is not a second act.
   * @param {object} message
   * @param {SessionView} [within] Without it, the message is an order.
   * @param {object} [members] Further members of the statement's payload.
   * @returns {Promise<Receipt>}
   */
  async deposit(message, within, members) {
    await this.#checkKey();
    const session = within && { id: within.id, initiator: within.initiator, responder: within.responder };
    const act = { protocol: within?.protocol ?? "ledger", session, message, voice: "own", ...members };
    const kind = JSON.stringify([this.signer.did, act.protocol, session, "type" in message && message.type]);
    // A fresh statement confirms the ledger's clock for good, so one that is far off is not signed by.
    const nowMs = Math.abs(this.ledger.now() - Date.now()) > CLOCKS_APART_MS ? Date.now() : this.ledger.now();
    const signed = (/** @type {string} */ jti) => sign(this.signer, "counterfoil-statement+jwt", { ...this.#claims(nowMs), jti, ...act });
    try {
      return await deliver(kind, JSON.stringify(message), signed).catch(noteDenial);
    } catch (error) {
      if (!(error instanceof Problem && MAY_INSIST.test(error.message))) throw error;
      error.message = error.message.replace(MAY_INSIST, "");
      if (await this.holder?.insists(error.message)) return this.deposit({ ...message, insist: true }, within, members);
      throw error;
    }
  }
}
