// A file of JSON lines that only grows. A line is written at once, and callers share each sync.
import * as fs from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { causeOf } from "./errors.js";

const CHUNK_BYTES = 1 << 20;

export type Span = readonly [offset: number, length: number];

export function syncFolder(path: string): void {
  const folder = fs.openSync(path, "r");
  try {
    fs.fsyncSync(folder);
  } finally {
    fs.closeSync(folder);
  }
}

export class Journal<Line> {
  #file: number | undefined;
  #size = 0;
  #synced = 0;
  #syncing?: Promise<void>;
  #failure?: Error;

  constructor(readonly path: string) {
    this.#file = fs.openSync(path, fs.constants.O_RDWR | fs.constants.O_CREAT, 0o600);
    syncFolder(dirname(path));
  }

  get #open(): number {
    if (this.#file === undefined) throw new Error("this client is closed");
    return this.#file;
  }

  /** Call it once, before any append. A line that is not JSON comes as undefined. */
  *replay(): Generator<[Line | undefined, Span]> {
    let rest = Buffer.alloc(0);
    for (const chunk = Buffer.alloc(CHUNK_BYTES); ;) {
      const read = fs.readSync(this.#open, chunk, 0, CHUNK_BYTES, this.#size + rest.length);
      if (read === 0) break;
      rest = Buffer.concat([rest, chunk.subarray(0, read)]);
      for (let end; (end = rest.indexOf("\n")) >= 0; rest = rest.subarray(end + 1)) {
        yield [parse<Line>(rest.toString("utf8", 0, end)), [this.#size, end]];
        this.#size += end + 1;
      }
    }
    // A last line without its end was torn by a crash, so no caller was told that it is kept.
    if (rest.length > 0) fs.ftruncateSync(this.#open, this.#size);
  }

  read([offset, length]: Span): Line {
    const bytes = Buffer.alloc(length);
    fs.readSync(this.#open, bytes, 0, length, offset);
    return JSON.parse(bytes.toString()) as Line;
  }

  /** Takes JSON texts. They survive the process at once, and the machine after `sync`. */
  append(texts: string[]): Span[] {
    if (this.#failure) throw this.#failure;
    const [file, bytes] = [this.#open, Buffer.from(texts.map((text) => `${text}\n`).join(""))];
    try {
      for (let done = 0; done < bytes.length;)
        done += fs.writeSync(file, bytes, done, bytes.length - done, this.#size + done);
    } catch (error) {
      fs.ftruncateSync(file, this.#size);
      throw new Error(`${this.path} cannot be written: ${causeOf(error)}`, { cause: error });
    }
    return texts.map((text) => {
      const span = [this.#size, Buffer.byteLength(text)] as const;
      this.#size += span[1] + 1;
      return span;
    });
  }

  isSynced([offset]: Span): boolean {
    return offset < this.#synced;
  }

  async sync(): Promise<void> {
    for (const wanted = this.#size; this.#synced < wanted; await (this.#syncing ??= this.#syncOnce())) {
      if (this.#failure) throw this.#failure;
    }
  }

  async #syncOnce(): Promise<void> {
    const size = this.#size;
    try {
      await promisify(fs.fdatasync)(this.#file!);
      this.#synced = size;
    } catch (error) {
      // The system may have dropped those pages, and a second sync would then succeed without them.
      this.#failure = new Error(
        `${this.path} could not be synced, and takes no more until it is opened again: ${causeOf(error)}`,
      );
    }
    this.#syncing = undefined;
  }

  async close(): Promise<void> {
    try {
      while (this.#synced < this.#size) await this.sync();
    } finally {
      fs.closeSync(this.#open);
      this.#file = undefined;
    }
  }
}

function parse<Line>(text: string): Line | undefined {
  try {
    return JSON.parse(text) as Line;
  } catch {
    return undefined;
  }
}
