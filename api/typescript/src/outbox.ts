// What a signer has handed over, and what became of it. The journal holds the messages and the
// receipts, and memory only a small row for each deposit.
import { mkdirSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { CounterfoilError } from "./errors.js";
import { Journal, type Span, syncFolder } from "./journal.js";
import { encode, sha256 } from "./json.js";
import { lock } from "./lock.js";
import { type Receipt, checkpointOf } from "./receipt.js";
import { type Deposit, claimsOf, laneOf } from "./statement.js";
import type { LogKeys } from "./tlog.js";

const FORMAT = 1;

/** A deposit's number in its outbox. */
export type Ticket = number;

export type State = "queued" | "waiting" | "accepted" | "refused" | "aside" | "dismissed";

export interface Outcome {
  ticket: Ticket;
  state: State;
  cause?: string;
  receipt?: Receipt;
}

export interface Row {
  readonly ticket: Ticket;
  readonly lane: string;
  readonly deposit: Span;
  state: State;
  cause?: string;
  receipt?: { span: Span; index: number; origin: string; session?: string | null };
}

interface Owner {
  format: number;
  signer: string;
  origin: string;
}

type Line = Partial<Outcome & { owner: Owner; deposit: Deposit; checkpoint: string; announcements: string[] }>;

/** A successor log gives the indexes of lost entries to others. These messages may name one, in this member. */
const INDEXES: Record<string, string> = {
  grant_revocation: "grant",
  objection: "entry",
  release_hold: "hold",
  acknowledge: "type",
};
const STALE_INDEX =
  "STALE_INDEX: it names an entry by its index, and the log has since had a successor. Deposit it anew, with the hash";

const actId = (jws: string) => sha256(jws).toString("base64", 0, 18);

export class Outbox {
  readonly rows = new Map<Ticket, Row>();
  /** Those that are queued or waiting. */
  readonly pending = new Set<Row>();
  announcements: string[] = [];
  checkpoint?: string;
  newest: Ticket = 0;
  readonly #acts = new Map<string, Ticket>();
  readonly #laneSizes = new Map<string, number>();
  #owner?: Owner;

  private constructor(
    private readonly journal: Journal<Line>,
    private readonly unlock: () => void,
  ) {}

  static async open(path: string, signer: string, origin: string, warn: (text: string) => void): Promise<Outbox> {
    const folder = resolve(path);
    if (statSync(folder, { throwIfNoEntry: false })?.isFile())
      throw new CounterfoilError(`${folder} is a file, and an outbox is a folder`);
    const first = mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (let made = folder; first && made.length >= first.length; made = dirname(made)) syncFolder(dirname(made));
    const unlock = await lock(folder);
    let outbox;
    try {
      outbox = new Outbox(new Journal(join(folder, "journal.jsonl")), unlock);
      for (const [line, span] of outbox.journal.replay()) {
        if (line) outbox.#apply(line, span);
        else warn(`${outbox.journal.path} has a damaged line at byte ${span[0]}, which is passed over`);
      }
      if (!outbox.#owner) outbox.#write([{ owner: { format: FORMAT, signer, origin } }]);
      const owner = outbox.#owner!;
      if (owner.format !== FORMAT) throw new CounterfoilError(`the outbox ${folder} was written by a newer client`);
      if (owner.signer !== signer)
        throw new CounterfoilError(`the outbox ${folder} is for ${owner.signer}, and not ${signer}`);
      await outbox.journal.sync();
      return outbox;
    } catch (error) {
      if (outbox) await outbox.close();
      else unlock();
      throw error;
    }
  }

  close(): Promise<void> {
    return this.journal.close().finally(this.unlock);
  }

  /** Resolves once they are on disk. */
  async add(deposits: Deposit[]): Promise<Ticket[]> {
    const lines = deposits.map((deposit, at) => ({ ticket: this.newest + 1 + at, deposit: claimsOf(deposit) }));
    this.#write(lines);
    await this.journal.sync();
    return lines.map((line) => line.ticket);
  }

  sync(): Promise<void> {
    return this.journal.sync();
  }

  /** A crash before the next sync loses only answers, which the same deposits fetch again. */
  settle(outcomes: Outcome[], checkpoint?: string): void {
    this.#write([...(checkpoint ? [{ checkpoint }] : []), ...outcomes]);
  }

  /** Takes note of the log's keys, queues again what an ended log has lost, and says how much that is. */
  follow(keys: LogKeys): number {
    const { origin } = this.#owner!;
    if (!keys.all.some((key) => key.origin === origin))
      throw new CounterfoilError(`the outbox is for the ledger ${origin}, and not ${keys.current.origin}`);
    if (keys.announcements.length <= this.announcements.length) return 0;
    const ends = keys.changes.slice(this.announcements.length).filter(({ from, to }) => from.origin !== to.origin);
    const outcomes: Outcome[] = [];
    for (const row of ends.length > 0 ? this.rows.values() : []) {
      const { ticket, state, receipt } = row;
      const isLost =
        ["accepted", "waiting"].includes(state) &&
        ends.some(({ from, head }) => from.origin === receipt?.origin && receipt.index >= head.size);
      const isUnsent = state === "queued" && this.checkpoint !== undefined;
      if (!isLost && !isUnsent) continue;
      const { message } = this.deposit(row);
      if ((INDEXES[String(message.type)] ?? "") in message)
        outcomes.push({ ticket, state: "aside", cause: STALE_INDEX });
      else if (isLost) outcomes.push({ ticket, state: "queued" });
    }
    // The announcements go last, so that a torn write leaves the rest to be done again.
    this.#write([...outcomes, { announcements: keys.announcements }]);
    return outcomes.length;
  }

  row(ticket: Ticket): Row {
    const row = this.rows.get(ticket);
    if (!row) throw new RangeError(`this outbox has no ticket ${ticket}`);
    return row;
  }

  isOnDisk(row: Row): boolean {
    return this.journal.isSynced(row.deposit);
  }

  deposit(row: Row): Deposit {
    return this.journal.read(row.deposit).deposit!;
  }

  receipt(row: Row): Receipt | undefined {
    return row.receipt && this.journal.read(row.receipt.span).receipt;
  }

  /** That of the latest deposit of this act, in any voice. */
  ticketOf(jws: string): Ticket | undefined {
    return this.#acts.get(actId(jws));
  }

  depositsIn(lane: string): number {
    return this.#laneSizes.get(lane) ?? 0;
  }

  #write(lines: Line[]): void {
    this.journal.append(lines.map(encode)).forEach((span, at) => this.#apply(lines[at]!, span));
  }

  #apply({ owner, announcements, checkpoint, ticket, deposit, state, cause, receipt }: Line, span: Span): void {
    this.#owner ??= owner;
    this.announcements = announcements ?? this.announcements;
    this.checkpoint = checkpoint ?? this.checkpoint;
    if (ticket === undefined) return;
    this.newest = Math.max(this.newest, ticket);
    if (deposit) {
      const lane = laneOf(deposit);
      this.rows.set(ticket, { ticket, lane, deposit: span, state: "queued" });
      this.#laneSizes.set(lane, this.depositsIn(lane) + 1);
      if (deposit.protocol === "agreement" && typeof deposit.message.jws === "string")
        this.#acts.set(actId(deposit.message.jws), ticket);
    }
    const row = this.rows.get(ticket);
    if (!row) return;
    [row.state, row.cause] = [state ?? "queued", cause];
    if (receipt)
      row.receipt = {
        span,
        index: receipt.index,
        origin: checkpointOf(receipt).split("\n", 1)[0]!,
        session: receipt.session,
      };
    else if (row.state !== "dismissed") row.receipt = undefined;
    if (row.state === "queued" || row.state === "waiting") this.pending.add(row);
    else this.pending.delete(row);
  }
}
