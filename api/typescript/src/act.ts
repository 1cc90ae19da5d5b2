// An act of an agreement: a compact JWS that names both parties. Only its form is read here.
//
//   header   {"alg": …, "kid": "<DID URL>", "typ": "counterfoil-act+jwt"}
//   payload  {"session": {"id": …, "initiator": …, "responder": …}, "iat": …, "type": …, …}
import { didOf } from "./did.js";
import { Unverified, causeOf } from "./errors.js";
import { type Json, encodeCanonical, isObject, sha256 } from "./json.js";
import { type Jws, hasType, keyIdOf, readJws } from "./jws.js";
import type { Ticket } from "./outbox.js";
import type { Signer } from "./signer.js";
import type { Deposit, Voice } from "./statement.js";

const ACT_TYP = "counterfoil-act+jwt";
// No statement could hold a longer one.
const LONGEST_ACT = 256 << 10;

export interface Amount {
  /** A decimal number, such as `1250.50`. */
  value: string;
  currency: string;
}

/** One that this client has signed or checked, and has in its outbox. */
export interface Act {
  /** What the other party is sent. */
  readonly jws: string;
  /** By which later acts name it. */
  readonly hash: string;
  readonly session: Readonly<{ id: string; initiator: string; responder: string }>;
  readonly type: string;
  /** The DID of the party that signed it. */
  readonly signer: string;
  /** As its signer wrote it, so check the type of a member before you rely on it. */
  readonly payload: Json;
  /** All that accepting a proposal would sign, to compare whole with what you expect. */
  readonly terms: Json;
  readonly ticket: Ticket;
}

/** Signed in the name of one of its parties. Its signature is not checked yet. */
export type ParsedAct = Omit<Act, "ticket" | "terms"> & { kid: string; parts: Jws };

export const otherParty = ({ initiator, responder }: Act["session"], did: string): string =>
  did === initiator ? responder : initiator;

export const isParty = ({ initiator, responder }: Act["session"], did: string): boolean =>
  did === initiator || did === responder;

export function parseAct(jws: string): ParsedAct {
  try {
    if (typeof jws !== "string") throw new Error("it is not a string");
    if (jws.length > LONGEST_ACT) throw new Error("it is over 256 KiB, so give its document by its hash");
    const parts = readJws(jws);
    if (!hasType(parts, ACT_TYP)) throw new Error(`its typ must be ${ACT_TYP}`);
    const [{ payload }, kid] = [parts, keyIdOf(parts)];
    if (typeof payload.type !== "string") throw new Error("it has no type");
    const { id, initiator, responder }: Json = isObject(payload.session) ? payload.session : {};
    if (
      typeof id !== "string" ||
      typeof initiator !== "string" ||
      typeof responder !== "string" ||
      initiator === responder
    )
      throw new Error("its session needs an id and two parties");
    const session = Object.freeze({ id, initiator, responder });
    if (!isParty(session, didOf(kid))) throw new Error("it is signed by neither of the parties that it names");
    // Of its signing input, since anyone can turn one ES256 signature into another.
    return {
      jws,
      hash: sha256(parts.input).toString("base64url"),
      session,
      type: payload.type,
      signer: didOf(kid),
      payload,
      kid,
      parts,
    };
  } catch (error) {
    throw new Unverified(`the act cannot be read: ${causeOf(error)}`);
  }
}

/** Members that are null or undefined are left out. */
export function signAct(signer: Signer, members: Json): ParsedAct {
  const payload = Object.fromEntries(Object.entries(members).filter(([, value]) => value != null));
  return parseAct(signer.jws(ACT_TYP, encodeCanonical(payload)));
}

/** The payload without what every act has, and without a `ledger` among `origins`. */
export function termsOf({ type, session, payload }: ParsedAct, origins: unknown[]): Json {
  const usual = ["session", "iat", "type", ...(origins.includes(payload.ledger) ? ["ledger"] : [])];
  const terms = Object.fromEntries(Object.entries(payload).filter(([name]) => !usual.includes(name)));
  // The proposer chooses the initiator too, so a proposal that names no buyer still says who pays.
  return type === "propose" ? { ...terms, buyer: terms.buyer ?? session.initiator } : terms;
}

export const depositOf = ({ jws, session }: ParsedAct, voice: Voice): Deposit => ({
  protocol: "agreement",
  session,
  voice,
  message: { type: "act", jws },
});

export function writtenAmount(amount: string | Amount): Amount {
  const parts: unknown[] = typeof amount === "string" ? amount.trim().split(/\s+/) : [amount.value, amount.currency];
  const [value, currency] = parts;
  if (parts.length === 2 && typeof value === "string" && typeof currency === "string") return { value, currency };
  throw new TypeError(
    'an amount is a value and a currency in text, as in "1250.50 CHF", since a number may be rounded',
  );
}

/** RFC 3339, in UTC. Anything but a date is left as it is. */
export const writtenTime = <Other>(time: Date | Other): string | Other =>
  time instanceof Date ? time.toISOString().replace(".000Z", "Z") : time;
