/** Why a call gave no result. A refusal is not among these: it comes as a receipt. */
export class CounterfoilError extends Error {
  override name = this.constructor.name;
}

/** There was no answer, or not a ledger's. */
export class Unreachable extends CounterfoilError {}

/** A proof or a signature fails, or could not be checked. */
export class Unverified extends CounterfoilError {}

/** An act's signature could not be checked, for want of its signer's key. */
export class UnknownKey extends Unverified {}

/** The time is up, and the outbox is still trying. */
export class Waiting extends CounterfoilError {}

/** The message cannot be recorded as it is. The outbox keeps it, set aside. */
export class NotRecorded extends CounterfoilError {}

/** The ledger's own reason for not doing what was asked. `code` is stable. */
export class Problem extends CounterfoilError {
  constructor(
    readonly status: number,
    readonly code: string,
    readonly detail: string,
  ) {
    super(`${code}: ${detail}`);
  }
}

export const causeOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** Runs a check of outside data, in which anything that is thrown means that the data does not hold. */
export function checking<T>(what: string, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw new Unverified(
      `${what} ${error instanceof Unverified ? "does not hold" : "is malformed"}: ${causeOf(error)}`,
    );
  }
}
