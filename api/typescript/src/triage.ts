// Which deposits go next, and what becomes of each after the ledger's answer.
import { Problem } from "./errors.js";
import type { Outbox, Outcome, Row } from "./outbox.js";
import type { Receipt } from "./receipt.js";

/** A checked receipt, or why there is none. */
export type Answer = Receipt | Error;

// The wait after a failure doubles between these. A guest's first 403 is often only a race with the opener.
const FIRST_WAIT_MS = 50;
const LONGEST_WAIT_MS = 15_000;
// And between these for a message that waits in the ledger.
const FIRST_POLL_MS = 2_000;
const LONGEST_POLL_MS = 300_000;

export const longer = (wait = 0, first = FIRST_WAIT_MS, longest = LONGEST_WAIT_MS): number =>
  Math.min(Math.max(wait * 2, first), longest);

export const isLoad = ({ code }: Problem): boolean =>
  ["CLOCK_UNCONFIRMED", "OVERLOADED", "RATE_LIMITED", "WRITING_STOPPED"].includes(code);

/** The DID whose document the ledger cannot get, if that is the cause. */
function lackingDid(error: Error): string | undefined {
  const lacks = error instanceof Problem && ["UNRESOLVABLE_DID", "DID_RESOLUTION_FAILURE"].includes(error.code);
  return lacks ? /did:\S*[\w%-]/.exec(error.detail)?.[0] : undefined;
}

export class Triage {
  readonly #pauses = new Map<string, { due: number; wait: number; cause: string }>();
  readonly #polls = new WeakMap<Row, { due: number; wait: number }>();
  /** Waiting deposits whose fate a caller wants to know now. */
  readonly #asked = new Set<Row>();

  constructor(
    private readonly outbox: Outbox,
    private readonly signer: string,
    private readonly warn: (text: string) => void,
  ) {}

  isOpen(row: Row): boolean {
    return row.state === "queued" || (row.state === "waiting" && this.#asked.has(row));
  }

  causeFor(row: Row): string | undefined {
    return this.#pauses.get(row.lane)?.cause;
  }

  hurry(rows: Iterable<Row>): void {
    for (const row of rows) {
      if (row.state === "waiting") this.#asked.add(row);
      const pause = this.#pauses.get(row.lane);
      if (pause) Object.assign(pause, { due: 0, wait: 0 });
    }
  }

  stopAsking(): void {
    this.#asked.clear();
  }

  nextDue(): number {
    return [...this.outbox.pending].reduce((due, row) => Math.min(due, this.#due(row)), Infinity);
  }

  #due(row: Row): number {
    if (!this.outbox.isOnDisk(row)) return Infinity;
    return (
      (row.state === "queued" ? this.#pauses.get(row.lane) : this.#asked.has(row) ? undefined : this.#polls.get(row))
        ?.due ?? 0
    );
  }

  /** Oldest first. A session that is put off sends only its first deposit, until that has an answer. */
  nextBatch(count: number, bytes: number): Row[] {
    const [batch, tried, now] = [[] as Row[], new Set<string>(), Date.now()];
    for (const row of [...this.outbox.pending].sort((a, b) => a.ticket - b.ticket)) {
      const isPutOff = row.state === "queued" && this.#pauses.has(row.lane);
      if (this.#due(row) > now || (isPutOff && tried.has(row.lane))) continue;
      bytes -= row.deposit[1];
      if (batch.length >= count || (bytes < 0 && batch.length > 0)) break;
      if (isPutOff) tried.add(row.lane);
      batch.push(row);
    }
    return batch;
  }

  sort(batch: Row[], answers: Answer[]): Outcome[] {
    const outcomes: Outcome[] = [];
    const [behind, moved, lacking] = [new Set<string>(), new Set<string>(), new Set<string>()];
    for (const [at, row] of batch.entries()) {
      const [answer, { ticket, lane }] = [answers[at]!, row];
      this.#asked.delete(row);
      if (row.state === "waiting" || (!(answer instanceof Error) && answer.waiting)) {
        const wait = longer(this.#polls.get(row)?.wait, FIRST_POLL_MS, LONGEST_POLL_MS);
        this.#polls.set(row, { due: Date.now() + wait, wait });
      }
      if (row.state === "dismissed") {
        if (!(answer instanceof Error)) outcomes.push({ ticket, state: "dismissed", receipt: answer });
      } else if (answer instanceof Error) {
        const did = lackingDid(answer);
        // The ledger holds back the rest of a batch behind a line whose DID it lacks.
        const isHeldBack = did !== undefined && did !== this.signer && lacking.has(did) && !lane.includes(did);
        if (did) lacking.add(did);
        if (!isHeldBack && this.#isFinal(answer, row)) {
          this.warn(`deposit ${ticket} is set aside: ${answer.message}`);
          outcomes.push({ ticket, state: "aside", cause: answer.message });
        } else if (row.state === "queued" && !behind.has(lane)) {
          behind.add(lane);
          if (!isHeldBack) this.#putOff(lane, answer);
        }
      } else if (answer.verdict === "accepted" || !behind.has(lane)) {
        // Behind a failure, it may be refused only for want of that message, and so stays queued.
        if (row.state === "queued" && !behind.has(lane)) this.#pauses.delete(lane);
        if (answer.verdict === "accepted") moved.add(lane);
        if (!answer.waiting || answer.index !== row.receipt?.index) outcomes.push(this.#answered(row, answer));
      }
    }
    // What a waiting deposit lacked may just have gone in.
    const waiting = new Set(outcomes.filter(({ state }) => state === "waiting").map(({ ticket }) => ticket));
    const settled = new Set(outcomes.map(({ ticket }) => ticket));
    for (const row of this.outbox.pending) {
      if (moved.has(row.lane) && (settled.has(row.ticket) ? waiting.has(row.ticket) : row.state === "waiting"))
        this.#asked.add(row);
    }
    return outcomes;
  }

  #answered({ ticket }: Row, receipt: Receipt): Outcome {
    if (receipt.verdict === "accepted") return { ticket, state: "accepted", receipt };
    if (!receipt.waiting) this.warn(`deposit ${ticket} was recorded as refused: ${receipt.findings[0]?.code}`);
    const cause = receipt.findings.map(({ code, detail }) => `${code}: ${detail}`).join(" ");
    return { ticket, state: receipt.waiting ? "waiting" : "refused", cause, receipt };
  }

  #putOff(lane: string, error: Error): void {
    const before = this.#pauses.get(lane)?.wait ?? 0;
    const wait = longer(before);
    // What passes within a second is not worth a warning.
    if (before < 1_000 && wait >= 1_000) this.warn(`a session waits in the outbox: ${error.message}`);
    this.#pauses.set(lane, { due: Date.now() + wait, wait, cause: error.message });
  }

  /** Whether the fault is the message's own. Enrolment, keys, clocks and load can all change. */
  #isFinal(error: Error, { lane }: Row): boolean {
    if (!(error instanceof Problem)) return false;
    // The operator will pin a party's document, since its whole deal needs that.
    if (error.code === "UNRESOLVABLE_DID") return !`${lane}${this.signer}`.includes(lackingDid(error) ?? "");
    if (["SESSION_LIMIT_EXCEEDED", "ERASED"].includes(error.code)) return true;
    return [400, 413].includes(error.status) && !["STALE_IAT", "WRONG_AUD", "UNUSABLE_KEY"].includes(error.code);
  }
}
