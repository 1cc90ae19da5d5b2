// Puts the acts of captured traffic in the outbox. Whatever is wrong with them, the traffic goes on.
import { type ParsedAct, isParty, parseAct } from "./act.js";
import { UnknownKey } from "./errors.js";
import { isSignedBy } from "./jws.js";
import type { Signer } from "./signer.js";
import type { Voice } from "./statement.js";

// New acts that are looked at in one header, body or event, since each costs a signature check.
const ACTS_AT_ONCE = 64;
// The ledger takes no more filings than this in one session.
const DEPOSITS_IN_SESSION = 1_000;

/** What capturing needs of a client. */
export interface Captor {
  signer: Signer;
  holds(jws: string): boolean;
  depositsIn(act: ParsedAct): number;
  verify(act: ParsedAct): Promise<void>;
  deposit(acts: [ParsedAct, Voice][]): Promise<unknown>;
  /** Has `flush` and `close` wait for this work, and turns its failure into a warning. */
  track(work: Promise<void>): Promise<void>;
}

/** Those that name this signer as a party, and that the outbox lacks. One that it holds keeps its voice. */
export function newActs(captor: Captor, texts: string[]): ParsedAct[] {
  const unheld = [...new Set(texts)].slice(0, DEPOSITS_IN_SESSION).filter((jws) => !captor.holds(jws));
  return unheld.slice(0, ACTS_AT_ONCE).flatMap((jws) => {
    try {
      const act = parseAct(jws);
      return isParty(act.session, captor.signer.did) ? [act] : [];
    } catch {
      return [];
    }
  });
}

export const isOurs = ({ signer }: Captor, act: ParsedAct): boolean =>
  act.signer === signer.did && isSignedBy(act.parts, signer.publicKey);

/**
 * Keeps those whose signatures hold: this key's in the voice `ours`, and the others as filed.
 * One whose key cannot be had is left for the ledger to judge, if its source `isKnown`.
 */
export async function keep(
  captor: Captor,
  acts: ParsedAct[],
  ours: Voice,
  isKnown: (act: ParsedAct) => boolean,
): Promise<void> {
  const kept = await Promise.all(
    acts.map(async (act): Promise<[ParsedAct, Voice][]> => {
      if (isOurs(captor, act)) return [[act, ours]];
      const holds = await captor.verify(act).then(
        () => true,
        (error) => error instanceof UnknownKey && isKnown(act),
      );
      return holds && captor.depositsIn(act) < DEPOSITS_IN_SESSION ? [[act, "filed"]] : [];
    }),
  );
  const fresh = kept.flat().filter(([act]) => !captor.holds(act.jws));
  if (fresh.length > 0) await captor.deposit(fresh);
}
