// Empties an outbox: it signs, sends in batches, checks receipts and keeps them.
// Nothing here keeps the process alive, except a caller that waits.
import { setImmediate as yieldTurn } from "node:timers/promises";
import type { Connection } from "./connection.js";
import { CounterfoilError, Problem, Unreachable, Unverified, Waiting, causeOf } from "./errors.js";
import type { Schemas } from "./json.js";
import type { Outbox, Row } from "./outbox.js";
import { checkAnswer, checkpointOf } from "./receipt.js";
import { VOICES, signStatement } from "./statement.js";
import { type Answer, Triage, isLoad, longer } from "./triage.js";

const BATCH_STATEMENTS = 1_000;
// Of messages. Signed and in base64, that is well under the ledger's 16 MiB.
const BATCH_BYTES = 8 << 20;
// Statements signed or checked between two turns of the event loop, which is the agent's too.
const SLICE = 64;
// A statement in doubt is sent again unchanged for this long, well inside the ledger's 300 s.
const FRESH_MS = 120_000;
// In this time the ledger's limit on a signer makes room for half a batch.
const RATE_WAIT_MS = 250;
// How often an idle outbox asks whether the log has a successor.
const LOOK_MS = 300_000;

export class Courier {
  /** Why nothing can be sent just now. */
  setback?: string;
  readonly #triage: Triage;
  readonly #signed = new Map<Row, { statement: string; time: number }>();
  readonly #watchers = new Set<() => void>();
  #limit = { count: BATCH_STATEMENTS, bytes: BATCH_BYTES };
  #nextLook = 0;
  // The numbers of the latest rounds: begun, ended, and ended with nothing more that could be sent.
  #begun = 0;
  #ended = 0;
  #stuck = 0;
  #hasWork = false;
  #isHurried = false;
  #isStopped = false;
  #rouse?: () => void;

  constructor(
    private readonly outbox: Outbox,
    private readonly connection: Connection,
    private readonly warn: (text: string) => void,
  ) {
    this.#triage = new Triage(outbox, connection.signer.did, warn);
    void this.#run();
  }

  wake(): void {
    this.#hasWork = true;
    this.#rouse?.();
  }

  /** Until these have the ledger's answer. Those that wait for an earlier message are asked for once more. */
  async answers(rows: Row[], timeoutMs: number): Promise<void> {
    this.#hurry(rows);
    await this.#until(() => !rows.some((row) => this.#triage.isOpen(row)), timeoutMs);
    const row = rows.find((it) => it.state === "queued");
    if (row) throw new Waiting(`deposit ${row.ticket} is still in the outbox: ${this.causeFor(row)}`);
  }

  /** As `answers` for every deposit so far, after asking whether the log has lost any. */
  async flush(timeoutMs: number): Promise<void> {
    const [deadline, begun, newest] = [Date.now() + timeoutMs, this.#begun, this.outbox.newest];
    this.#nextLook = 0;
    this.#hurry([...this.outbox.pending]);
    await this.#until(() => this.#ended > begun, timeoutMs);
    await this.answers(
      [...this.outbox.pending].filter((row) => row.ticket <= newest),
      deadline - Date.now(),
    );
  }

  /** Sends what can be sent now. A request that is then under way is left to itself, as in a crash. */
  async stop(timeoutMs: number): Promise<void> {
    const [begun, rows] = [this.#begun, [...this.outbox.pending].filter((row) => row.state === "queued")];
    this.#hurry(rows);
    await this.#until(() => this.#stuck > begun || rows.every((row) => row.state !== "queued"), timeoutMs);
    this.#isStopped = true;
    this.#hurry([]);
    this.#notify();
  }

  causeFor(row: Row): string {
    return row.cause ?? this.setback ?? this.#triage.causeFor(row) ?? "the ledger has not answered yet";
  }

  #hurry(rows: Row[]): void {
    this.#triage.hurry(rows);
    this.#isHurried = true;
    this.wake();
  }

  #until(isDone: () => boolean, timeoutMs: number): Promise<void> {
    return new Promise((resolve) => {
      const end = () => {
        clearTimeout(timer);
        this.#watchers.delete(watch);
        resolve();
      };
      const watch = () => (isDone() || this.#isStopped) && end();
      const timer = setTimeout(end, Math.min(Math.max(timeoutMs, 0), 2 ** 31 - 1));
      this.#watchers.add(watch);
      watch();
    });
  }

  #notify(): void {
    for (const watch of this.#watchers) watch();
  }

  #rest(ms: number, isOver: () => boolean): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, ms).unref();
      this.#rouse = () => {
        if (!isOver()) return;
        clearTimeout(timer);
        resolve();
      };
      this.#rouse();
    });
  }

  async #run(): Promise<void> {
    for (let backoff = 0; !this.#isStopped;) {
      this.#hasWork = this.#isHurried = false;
      this.#begun += 1;
      let hasSent = false;
      try {
        hasSent = await this.#round();
        [this.setback, backoff] = [undefined, 0];
      } catch (error) {
        if (this.#isStopped) return;
        if (causeOf(error) !== this.setback && this.outbox.pending.size > 0)
          this.warn(`messages wait in the outbox: ${causeOf(error)}`);
        // A ledger that was away may come back as a successor.
        [this.setback, backoff, this.#nextLook] = [causeOf(error), longer(backoff), 0];
        this.#triage.stopAsking();
      }
      this.#ended = this.#begun;
      if (!hasSent) this.#stuck = this.#begun;
      this.#notify();
      if (backoff) await this.#rest(backoff * (0.5 + Math.random() / 2), () => this.#isHurried);
      else if (!hasSent)
        await this.#rest(
          Math.max(Math.min(this.#triage.nextDue(), this.#nextLook) - Date.now(), 1),
          () => this.#hasWork,
        );
    }
  }

  /** Sends one batch, unless nothing is due. */
  async #round(): Promise<boolean> {
    if (Date.now() >= this.#nextLook) await this.#look();
    this.#follow();
    const batch = this.#triage.nextBatch(this.#limit.count, this.#limit.bytes);
    if (batch.length === 0) return false;
    const { keys } = this.connection;
    const statements = await inSlices(batch, (row) => this.#sign(row));
    const lines = await this.#send(batch, statements);
    if (!lines) return true;
    const answers = await inSlices(lines, (line, at): Answer => {
      try {
        return line instanceof Error ? line : checkAnswer(line, statements[at]!, keys);
      } catch (error) {
        return error as Unverified;
      }
    });
    if (answers.some((answer) => answer instanceof Unverified)) await this.#look();
    // Under a new key the batch goes again, after whatever the old log has lost.
    if (this.connection.keys !== keys || this.#isStopped) return true;

    let checkpoint;
    for (const [at, answer] of answers.entries()) {
      if (!(answer instanceof Error) && this.connection.remember(checkpointOf(answer)))
        checkpoint = this.connection.checkpoint;
      const isInDoubt = answer instanceof Problem ? isLoad(answer) : answer instanceof Error;
      if (!isInDoubt) this.#signed.delete(batch[at]!);
    }
    this.outbox.settle(this.#triage.sort(batch, answers), checkpoint);
    if (answers.some((answer) => answer instanceof Problem && isLoad(answer))) {
      // The limit is the signer's, so its other sessions would fare no better.
      this.#notify();
      await this.#rest(RATE_WAIT_MS, () => this.#isStopped);
    }
    return true;
  }

  #sign(row: Row): string {
    let signed = this.#signed.get(row);
    if (!signed || Math.abs(Date.now() - signed.time) > FRESH_MS) {
      signed = {
        statement: signStatement(this.connection.signer, this.connection.keys.current.origin, this.outbox.deposit(row)),
        time: Date.now(),
      };
      this.#signed.set(row, signed);
    }
    return signed.statement;
  }

  /** Undefined if it is to be tried in smaller batches, to find a statement that spoils them. */
  async #send(batch: Row[], statements: string[]): Promise<(Schemas["Receipt"] | Error)[] | undefined> {
    const size = batch.reduce((sum, row) => sum + row.deposit[1], 0);
    if (size > BATCH_BYTES) return [new Problem(413, "STATEMENT_TOO_LARGE", `the message has ${size} bytes`)];
    try {
      const lines = await this.connection.batch(statements);
      this.#limit.count = Math.min(this.#limit.count * 2, BATCH_STATEMENTS);
      return lines;
    } catch (error) {
      if (error instanceof Problem && isLoad(error)) throw error;
      if (error instanceof Problem && error.status === 413) {
        if (batch.length === 1) return [error];
        this.#limit.bytes = size / 2;
        return undefined;
      }
      // This fails too if the ledger is away.
      await this.#look();
      // No status of a whole request says that the message can never be recorded.
      if (batch.length === 1) return [new Unreachable(causeOf(error))];
      this.#limit.count = batch.length >> 1;
      return undefined;
    }
  }

  async #look(): Promise<void> {
    this.#nextLook = Date.now() + LOOK_MS;
    const { voices = [] } = await this.connection.json<Partial<Schemas["Identity"]>>("GET", "/v1/log", {
      background: true,
    });
    if (!VOICES.every((voice) => voices.includes(voice)))
      throw new CounterfoilError(
        "this ledger's rules know no voices, and would take what is only filed for your word: its operator must raise them",
      );
    await this.connection.followKeys({ background: true });
  }

  #follow(): void {
    const lost = this.outbox.follow(this.connection.keys);
    if (lost === 0) return;
    this.#signed.clear();
    this.warn(`the log has a successor, and ${lost} deposits go in again or are set aside`);
  }
}

async function inSlices<From, To>(items: From[], work: (item: From, at: number) => To): Promise<To[]> {
  const done: To[] = [];
  for (const [at, item] of items.entries()) {
    if (at > 0 && at % SLICE === 0) await yieldTurn();
    done.push(work(item, at));
  }
  return done;
}
