// A `fetch` that deposits the acts that pass through it.
import { ACT_HEADER, BodyScanner, actsInHeader } from "./body.js";
import { type Captor, isOurs, keep, newActs } from "./capture.js";
import type { Voice } from "./statement.js";

// The longest that a response waits for the disk, or for a key from the ledger.
const HOLD_MS = 2_000;
// With these, the request never left.
const NOT_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

export function wrapFetch(captor: Captor, inner: typeof fetch): typeof fetch {
  return async (input, init) => {
    const outgoing = sentActs(input, init).catch(() => []);
    let work = Promise.resolve();
    /** In order, so that what was sent is deposited before its answer. */
    const hold = (step: () => Promise<void>) => atMost(HOLD_MS, (work = captor.track(work.then(step))));
    const receive = (texts: string[]) =>
      texts.length > 0 ? hold(() => keep(captor, newActs(captor, texts), "filed", () => true)) : undefined;
    const send = (voice: Voice) =>
      hold(async () => {
        const acts = newActs(captor, await outgoing);
        // To file another's act that was refused would give it its place.
        await keep(captor, voice === "refused" ? acts.filter((act) => isOurs(captor, act)) : acts, voice, () => true);
      });

    let response: Response;
    try {
      response = await inner(input, init);
    } catch (error) {
      if (!NOT_SENT.includes(String((error as { cause?: { code?: unknown } } | undefined)?.cause?.code)))
        await send("filed");
      throw error;
    }
    await send(response.ok ? "own" : response.status >= 400 && response.status < 500 ? "refused" : "filed");
    await receive(actsInHeader(response.headers.get(ACT_HEADER)));

    const scanner = BodyScanner.for(response.headers.get("content-type"));
    if (!scanner || !(response.body instanceof ReadableStream) || !response.ok) return response;
    // The body is seen only as its caller reads it, so back pressure and cancelling work as before.
    const tap = new TransformStream<Uint8Array, Uint8Array>({
      async transform(chunk, out) {
        await receive(scanner.push(chunk));
        out.enqueue(chunk);
      },
      flush: () => receive(scanner.end()),
    });
    return standIn(new Response(response.body.pipeThrough(tap), response), response);
  };
}

/** A body that can be read only once is left alone, unless it is a `Request`'s, which can be cloned. */
async function sentActs(input: string | URL | Request, init: RequestInit | undefined): Promise<string[]> {
  const request = input instanceof Request ? input : undefined;
  const headers = new Headers(init?.headers ?? request?.headers);
  const [acts, scanner, body] = [
    actsInHeader(headers.get(ACT_HEADER)),
    BodyScanner.for(headers.get("content-type")),
    init?.body,
  ];
  if (!scanner || scanner.isStream) return acts;
  if (typeof body === "string" || body instanceof Uint8Array) scanner.push(body);
  else if (!body && request?.body) {
    const reader = request.clone().body!.getReader();
    for (let read; !scanner.overflowed && !(read = await reader.read()).done;) scanner.push(read.value as Uint8Array);
    // A clone's cancel settles only with its twin's.
    reader.cancel().catch(() => {});
  }
  return [...acts, ...scanner.end()];
}

/** Gives a new response what the constructor cannot. */
function standIn(copy: Response, original: Response): Response {
  const { url, redirected, type } = original;
  const clone = () => standIn(Response.prototype.clone.call(copy), original);
  return Object.defineProperties(copy, {
    url: { value: url },
    redirected: { value: redirected },
    type: { value: type },
    clone: { value: clone },
  });
}

function atMost(ms: number, work: Promise<void>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    void work.then(() => (clearTimeout(timer), resolve()));
  });
}
