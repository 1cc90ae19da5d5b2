// Deposits, which go through the outbox, and what became of them.
import type { Connection } from "./connection.js";
import { Courier } from "./courier.js";
import { NotRecorded } from "./errors.js";
import type { Outbox, Row, Ticket } from "./outbox.js";
import { Reader } from "./reader.js";
import type { Receipt } from "./receipt.js";
import type { Deposit } from "./statement.js";

const WAIT_MS = 30_000;
const CLOSE_MS = 5_000;

/** A deposit that does not stand in the ledger. */
export interface Unsettled {
  ticket: Ticket;
  state: "queued" | "waiting" | "refused" | "aside";
  cause: string;
  deposit: Deposit;
  receipt?: Receipt;
}

export class Depositor extends Reader {
  #post?: { outbox: Outbox; courier: Courier };
  #closing?: Promise<void>;
  /** Captured traffic that is on its way to the outbox. */
  protected readonly arriving = new Set<Promise<void>>();

  protected constructor(connection: Connection, warn: (text: string) => void, outbox?: Outbox) {
    super(connection, warn);
    this.#post = outbox && { outbox, courier: new Courier(outbox, connection, warn) };
  }

  protected get post(): { outbox: Outbox; courier: Courier } {
    if (!this.#post) throw new Error("this client is closed, or was made without an outbox");
    return this.#post;
  }

  /** Sends what waits, unless that fails or takes too long. The rest goes when the outbox is next opened. */
  close(timeoutMs = CLOSE_MS): Promise<void> {
    return (this.#closing ??= this.#close(timeoutMs));
  }

  async #close(timeoutMs: number): Promise<void> {
    await Promise.all(this.arriving);
    const post = this.#post;
    this.#post = undefined;
    // A failed sync is reported by the outbox's own close.
    await post?.outbox.sync().catch(() => {});
    await post?.courier.stop(timeoutMs);
    this.connection.close();
    await post?.outbox.close();
  }

  /** Resolves once the message is on this machine's disk, and never waits for the ledger. */
  async deposit(deposit: Deposit): Promise<Ticket> {
    return (await this.depositAll([deposit]))[0]!;
  }

  /** The same for many, with one write to disk. */
  async depositAll(deposits: Iterable<Deposit>): Promise<Ticket[]> {
    const { outbox, courier } = this.post;
    const tickets = await outbox.add([...deposits]);
    courier.wake();
    return tickets;
  }

  /** Waits for a checked receipt, which may be a refusal. Throws `Waiting` or `NotRecorded`, with the cause. */
  async receipt(ticket: Ticket, timeoutMs = WAIT_MS): Promise<Receipt> {
    const { outbox, courier } = this.post;
    const row = outbox.row(ticket);
    if (outbox.pending.has(row)) await courier.answers([row], timeoutMs);
    const receipt = outbox.receipt(row);
    if (!receipt)
      throw new NotRecorded(`deposit ${ticket} is ${row.state === "aside" ? `set aside: ${row.cause}` : "dismissed"}`);
    return receipt;
  }

  /** Waits for the ledger's answer to each deposit so far. They all stand if `unsettled` is then empty. Throws `Waiting`. */
  async flush(timeoutMs = WAIT_MS): Promise<void> {
    await Promise.all(this.arriving);
    await this.post.courier.flush(timeoutMs);
  }

  /** Those that the outbox keeps, oldest first: all, or those of one session's key. */
  *receipts(session?: string): Generator<Receipt> {
    const { outbox } = this.post;
    for (const row of outbox.rows.values()) {
      if (row.receipt && (session === undefined || row.receipt.session === session)) yield outbox.receipt(row)!;
    }
  }

  /** Oldest first. */
  unsettled(): Unsettled[] {
    const { outbox, courier } = this.post;
    return [...outbox.rows.values()].flatMap((row) => {
      const { ticket, state } = row;
      if (state === "accepted" || state === "dismissed") return [];
      return {
        ticket,
        state,
        cause: courier.causeFor(row),
        deposit: outbox.deposit(row),
        receipt: outbox.receipt(row),
      };
    });
  }

  /** Deposits again what was refused, set aside or dismissed. */
  retry(ticket: Ticket): Promise<void> {
    return this.#move(ticket, ["refused", "aside", "dismissed"], "queued");
  }

  /** Stops trying a deposit, and takes it off `unsettled`. The ledger keeps what it has. */
  dismiss(ticket: Ticket): Promise<void> {
    return this.#move(ticket, ["queued", "waiting", "refused", "aside"], "dismissed");
  }

  async #move(ticket: Ticket, from: Row["state"][], state: Row["state"]): Promise<void> {
    const { outbox, courier } = this.post;
    const row = outbox.row(ticket);
    if (state === "queued" && row.cause?.startsWith("STALE_INDEX")) throw new NotRecorded(row.cause);
    if (from.includes(row.state))
      outbox.settle([{ ticket, state, cause: state === "dismissed" ? row.cause : undefined }]);
    await outbox.sync();
    courier.wake();
  }
}
