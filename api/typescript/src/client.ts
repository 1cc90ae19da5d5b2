import { type ParsedAct, depositOf } from "./act.js";
import type { Captor } from "./capture.js";
import { Connection } from "./connection.js";
import { causeOf } from "./errors.js";
import { wrapFetch } from "./fetch.js";
import { type Middleware, type MiddlewareOptions, middleware } from "./middleware.js";
import { Outbox } from "./outbox.js";
import { type Keys, Party } from "./party.js";
import { Signer } from "./signer.js";
import { laneOf } from "./statement.js";
import { LogKey, LogKeys } from "./tlog.js";

/** What is not given is taken from the command line's `COUNTERFOIL_*` variables. */
export interface ClientOptions {
  url?: string;
  /** The ledger's vkey or its file, from its operator. */
  key?: string;
  /** A private key, or its file. */
  signer?: Signer | string;
  /** What that key signs as. */
  did?: string;
  /** A private CA's PEM file. */
  ca?: string;
  /** A folder on a local disk, made if need be. A client without one can only read. */
  outbox?: string;
  /** Told of trouble in the background. By default that is a process warning. */
  onWarning?: (text: string) => void;
}

/** One signer's way to one ledger. */
export class Client extends Party {
  static async open(options: ClientOptions = {}): Promise<Client> {
    const { COUNTERFOIL_URL, COUNTERFOIL_CA } = process.env;
    const [key, signer] = [LogKey.load(options.key ?? variable("key")), signerOf(options)];
    const warn = options.onWarning ?? ((text: string) => process.emitWarning(text, "CounterfoilWarning"));
    const url = options.url || COUNTERFOIL_URL || "http://127.0.0.1:8470";
    const connection = new Connection(url.trim(), signer, new LogKeys(key), options.ca ?? COUNTERFOIL_CA);
    if (!options.outbox) return new Client(connection, warn);

    const outbox = await Outbox.open(options.outbox, signer.did, key.origin, warn);
    connection.checkpoint = outbox.checkpoint;
    try {
      connection.keys = connection.keys.followed(outbox.announcements);
    } catch {
      // What the outbox knows does not lead to a key that was handed out anew, after a theft.
    }
    return new Client(connection, warn, outbox);
  }

  /** A `fetch` that deposits the acts in its requests and responses, and changes neither. */
  wrapFetch(inner: typeof fetch = fetch, { keys }: { keys?: Keys } = {}): typeof fetch {
    return wrapFetch(this.#captor(keys), inner);
  }

  /** The same for a server of Node's http, Express or Connect. */
  middleware(options: MiddlewareOptions & { keys?: Keys } = {}): Middleware {
    return middleware(this.#captor(options.keys), options);
  }

  #captor(keys?: Keys): Captor {
    const { outbox } = this.post;
    return {
      signer: this.signer,
      holds: (jws) => outbox.ticketOf(jws) !== undefined,
      depositsIn: ({ session }: ParsedAct) => outbox.depositsIn(laneOf({ protocol: "agreement", session })),
      verify: (act) => this.verify(act, keys),
      deposit: (acts) => this.depositAll(acts.map(([act, voice]) => depositOf(act, voice))),
      track: (work) => {
        const done = work.catch((error: unknown) => this.warn(`captured acts are not kept: ${causeOf(error)}`));
        this.arriving.add(done);
        return done.finally(() => this.arriving.delete(done));
      },
    };
  }
}

function signerOf({ signer, did }: ClientOptions): Signer {
  if (signer instanceof Signer) return did ? signer.signingAs(did) : signer;
  // The variables go together, so that no other key signs under that DID.
  return signer ? Signer.load(signer, did) : Signer.load(variable("signer"), did ?? process.env.COUNTERFOIL_DID);
}

function variable(name: string): string {
  const value = process.env[`COUNTERFOIL_${name.toUpperCase()}`];
  if (!value) throw new Error(`no ${name}: pass the option \`${name}\`, or set COUNTERFOIL_${name.toUpperCase()}`);
  return value;
}
