// One request to the ledger, and what can go wrong with it.

/** What the ledger answered in place of what was asked for. Its code is for programs, and is never shown. */
export class Problem extends Error {
  /** @param {string} code @param {string} detail @param {number} [status] 0 if no answer came from the ledger itself. */
  constructor(code, detail, status = 0) {
    super(detail);
    this.code = code;
    this.status = status;
  }
}

export const unreachable = () => new Problem("UNREACHABLE", "The ledger did not answer. Check your connection, and try again.");

const intercepted = () => new Problem("INTERCEPTED",
  "Something between you and the ledger, such as a proxy, answered in its place. Try again, and tell the ledger's operator if it goes on.");

/** @param {string} path @param {RequestInit} [options] */
export async function send(path, options) {
  const response = await fetch(`..${path}`, options).catch(() => Promise.reject(unreachable()));
  // A proxy's sign-in page comes as a success. A page of the ledger's own is always a download.
  const isPage = response.headers.get("content-type")?.startsWith("text/html") && !response.headers.has("content-disposition");
  if (isPage) throw intercepted();
  if (response.ok) return response;
  const body = await response.json().catch(() => null);
  const cause = body?.findings?.[0] ?? body;
  throw cause?.code && cause.detail ? new Problem(cause.code, cause.detail, response.status) : intercepted();
}

/** @param {Response} response */
export const json = (response) => response.json().catch((error) => Promise.reject(error instanceof SyntaxError ? intercepted() : unreachable()));
