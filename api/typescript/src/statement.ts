// What is deposited, and in which voice.
import { randomUUID } from "node:crypto";
import { type Json, type Schemas, encode, isObject } from "./json.js";
import type { Signer } from "./signer.js";

export type Voice = Schemas["Voice"];
export const VOICES: readonly Voice[] = ["own", "filed", "refused"];

/** With its protocol, this names a session. Only ACNBP's discovery has no responder. */
export type Session = Schemas["SessionRef"];

export interface Deposit {
  protocol: Schemas["Protocol"];
  message: Json;
  session?: Session;
  /** `own` for the signer's words, `filed` for what it only holds, `refused` for what it sent and the other party refused. */
  voice: Voice;
  /** The key of a handshake that the deal rests on. */
  handshake?: string;
}

export const now = (): number => Math.floor(Date.now() / 1000);

/** Equal for the deposits of one session, which keep their order. */
export function laneOf({ protocol, session }: Pick<Deposit, "protocol" | "session">): string {
  return JSON.stringify([protocol, session?.id, session?.initiator, session?.responder]);
}

/** Only its own members, so that nothing else of the caller's object is signed. */
export function claimsOf({ protocol, message, session, voice, handshake }: Deposit): Deposit {
  if (!VOICES.includes(voice)) throw new TypeError(`a deposit needs a voice, which is one of ${VOICES.join(", ")}`);
  if (!isObject(message)) throw new TypeError("a deposit's message must be an object");
  return {
    protocol,
    session: session && { id: session.id, initiator: session.initiator, responder: session.responder ?? undefined },
    voice,
    handshake,
    message,
  };
}

/** The ledger takes it for the next 300 s. */
export function signStatement(signer: Signer, origin: string, deposit: Deposit): string {
  return signer.jws("counterfoil-statement+jwt", encode({ aud: origin, iat: now(), jti: randomUUID(), ...deposit }));
}
