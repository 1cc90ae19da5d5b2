// Deposits the acts of a server's requests and responses. It only watches them, and delays nothing.
import type { IncomingMessage, ServerResponse } from "node:http";
import { actsIn } from "./a2a.js";
import { type ParsedAct, otherParty } from "./act.js";
import { ACT_HEADER, BodyScanner, actsInHeader } from "./body.js";
import { type Captor, isOurs, keep, newActs } from "./capture.js";
import { isObject } from "./json.js";

export type Middleware = (request: IncomingMessage, response: ServerResponse, next?: () => void) => void;

export interface MiddlewareOptions {
  /** The DID of the caller, if your server has authenticated one. It is asked once the response is under way. */
  counterparty?: (request: IncomingMessage) => string | undefined;
}

export function middleware(captor: Captor, { counterparty }: MiddlewareOptions): Middleware {
  return (request, response, next) => {
    const incoming = BodyScanner.for(request.headers["content-type"]);
    const received = new Set(actsInHeader(request.headers[ACT_HEADER]));
    let outgoing: BodyScanner | undefined;
    let sent: string[] = [];
    let work = Promise.resolve();

    const deposit = async (answered: string[], isTaken: boolean) => {
      // A body parser may have read the request first, or have decompressed it.
      for (const jws of [...(incoming?.end() ?? []), ...actsIn((request as { body?: unknown }).body)])
        received.add(jws);
      const caller = received.size + answered.length > 0 ? counterparty?.(request) : undefined;
      const isCallers = (act: ParsedAct) => otherParty(act.session, captor.signer.did) === caller;
      // What the caller sent first is only an echo, whoever signed it.
      const said = newActs(
        captor,
        answered.filter((jws) => !received.has(jws)),
      );
      const sessions = said.filter((act) => isOurs(captor, act)).map((act) => JSON.stringify(act.session));
      // Any stranger can sign an act, and get a 200 from some page. So it must be of a deal that this server has taken up.
      const isWanted = (act: ParsedAct) =>
        isCallers(act) || captor.depositsIn(act) > 0 || sessions.includes(JSON.stringify(act.session));
      if (isTaken) await keep(captor, newActs(captor, [...received]).filter(isWanted), "filed", isCallers);
      await keep(
        captor,
        said.filter((act) => isWanted(act) && (isTaken || isOurs(captor, act))),
        "own",
        isCallers,
      );
    };
    const settle = () => {
      const [answered, isTaken] = [sent, response.statusCode >= 200 && response.statusCode < 300 && !outgoing?.isError];
      sent = [];
      work = captor.track(work.then(() => deposit(answered, isTaken)));
    };
    const see = (chunk: unknown) => {
      if (typeof chunk === "string" || chunk instanceof Uint8Array) sent = sent.concat(outgoing?.push(chunk) ?? []);
    };

    // A listener for "data" would start the flow before the server reads.
    if (incoming)
      after(request, "emit", ([event, chunk]) => event === "data" && incoming.push(chunk as Buffer | string));
    after(response, "writeHead", (given) => {
      const header = (name: string) => response.getHeader(name) ?? headerIn(given.at(-1), name);
      sent.push(...actsInHeader(header(ACT_HEADER)));
      outgoing = BodyScanner.for(header("content-type"));
    });
    let events = 0;
    after(response, "write", ([chunk]) => {
      see(chunk);
      // A stream may stay open for days.
      if (outgoing?.isStream && (sent.length > 0 || events++ === 0)) settle();
    });
    after(response, "end", ([chunk]) => see(chunk));
    response.once("close", () => {
      if (!response.headersSent) return;
      sent = sent.concat(outgoing?.end() ?? []);
      settle();
    });
    next?.();
  };
}

/** Shows `watch` the arguments of each call of a method, once that has returned. */
function after<Name extends string>(
  target: Record<Name, (...given: never[]) => unknown>,
  name: Name,
  watch: (given: unknown[]) => unknown,
): void {
  const original = target[name];
  target[name] = function (this: unknown, ...given) {
    const result = original.apply(this, given);
    watch(given);
    return result;
  };
}

/** Node keeps no copy of headers that are given only to `writeHead`, as an object, as pairs or as a flat list. */
function headerIn(headers: unknown, name: string): string | undefined {
  const list: unknown[] = isObject(headers)
    ? Object.entries(headers).flat()
    : Array.isArray(headers)
      ? Array.isArray(headers[0])
        ? headers.flat()
        : headers
      : [];
  return list.filter((_, at) => at % 2 === 1 && String(list[at - 1]).toLowerCase() === name).join() || undefined;
}
