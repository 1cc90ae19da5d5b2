// The ledger's ordinary API, as one signer: tokens for reads, statements for acts.

import { sign } from "./keys.js";

/** @import { Identity, Receipt, SessionView } from "./types.js" */
/** @typedef {Record<string, string | number | boolean | null | undefined>} Query */
/** @template T @typedef {{ rows: T[], next: string | null }} Page */
/** @typedef {{ identity: Identity, now: () => number }} Ledger */

const TOKEN_SECONDS = 300;

/** What the ledger answered in place of what was asked for. */
export class Problem extends Error {
  /** @param {string} code @param {string} detail */
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }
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

/** @param {string} path @param {RequestInit} [options] */
async function send(path, options) {
  const response = await fetch(`..${path}`, options).catch(() => {
    throw new Problem("UNREACHABLE", "The ledger did not answer. Check your connection, and try again.");
  });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const cause = body.findings?.[0] ?? body;
  throw new Problem(cause.code ?? `HTTP_${response.status}`, cause.detail ?? "The answer did not come from the ledger.");
}

/** @returns {Promise<Ledger>} */
export async function connect() {
  const response = await send("/v1/log");
  // The ledger refuses what is signed by a clock that is five minutes off, so we sign by its own.
  const offset = Date.parse(response.headers.get("date") ?? "") - Date.now() || 0;
  return { identity: await response.json(), now: () => Date.now() + offset };
}

export class Api {
  /** @param {Ledger} ledger @param {import("./keys.js").Signer} signer */
  constructor(ledger, signer) {
    this.ledger = ledger;
    this.signer = signer;
  }

  #claims() {
    return { aud: this.ledger.identity.origin, iat: Math.floor(this.ledger.now() / 1000) };
  }

  /** @param {string} method @param {string} path @param {object} [body] A Blob goes as its bytes, and all else as JSON. */
  async request(method, path, body) {
    const claims = this.#claims();
    const token = await sign(this.signer, "counterfoil-access+jwt", { ...claims, exp: claims.iat + TOKEN_SECONDS });
    const type = body instanceof Blob ? "application/octet-stream" : "application/json";
    const headers = { authorization: `Bearer ${token}`, ...(body && { "content-type": type }) };
    return send(path, { method, headers, body: body instanceof Blob ? body : body && JSON.stringify(body) });
  }

  /**
   * @template T
   * @param {string} path @param {Blob} file
   * @returns {Promise<T>}
   */
  async upload(path, file) {
    return (await this.request("PUT", path, file)).json();
  }

  /**
   * @template T
   * @param {string} path @param {Query} [query]
   * @returns {Promise<T>}
   */
  async get(path, query = {}) {
    return (await this.request("GET", path + search(query))).json();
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
   * Fails unless the ledger accepts it.
   * @param {object} message
   * @param {SessionView} [within] Without it, the message is an order.
   * @param {object} [members] Further members of the statement's payload.
   * @returns {Promise<Receipt>}
   */
  async deposit(message, within, members) {
    const session = within && { id: within.id, initiator: within.initiator, responder: within.responder };
    const payload = { ...this.#claims(), jti: crypto.randomUUID(), protocol: within?.protocol ?? "ledger", session, message, voice: "own", ...members };
    const body = await sign(this.signer, "counterfoil-statement+jwt", payload);
    const headers = { "content-type": "application/jose" };
    return (await send("/v1/statements", { method: "POST", headers, body })).json();
  }
}
