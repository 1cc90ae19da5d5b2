// The log's keys and checkpoints: https://c2sp.org/signed-note and https://c2sp.org/tlog-checkpoint.
// Cosignatures are not checked, nor that one checkpoint extends another.
import { type KeyObject, verify } from "node:crypto";
import { existsSync } from "node:fs";
import { publicKeyOf } from "./did.js";
import { Unverified } from "./errors.js";
import { readText } from "./files.js";
import { sha256 } from "./json.js";
import type { Head } from "./merkle.js";

const ROTATION = "counterfoil log key rotation v1";
const SUCCESSION = "counterfoil log succession v1";

export const decode = (text: string): Buffer => Buffer.from(text, "base64");

export function count(text = ""): number {
  if (!/^\d{1,15}$/.test(text)) throw new Error("a size or an index is not a number");
  return Number(text);
}

export class LogKey {
  readonly origin: string;
  readonly vkey: string;
  readonly #id: string;
  readonly #key: KeyObject;

  constructor(vkey: string) {
    const [, origin = "", id = "", encoded = ""] = /^([^+]+)\+([^+]+)\+(\S+)$/.exec(vkey.trim()) ?? [];
    const typed = decode(encoded);
    this.#id = sha256(`${origin}\n`, typed).toString("hex", 0, 4);
    if (typed.length !== 33 || typed[0] !== 1 || this.#id !== id.toLowerCase())
      throw new Error("a key's id is not that of its name and an Ed25519 key");
    this.#key = publicKeyOf({ kty: "OKP", crv: "Ed25519", x: typed.toString("base64url", 1) });
    this.origin = origin;
    this.vkey = `${origin}+${this.#id}+${typed.toString("base64")}`;
  }

  /** From a vkey, or from its file. */
  static load(given: string): LogKey {
    const isText = /\+[0-9a-f]{8}\+|^\s*\{|-----BEGIN/i.test(given) && !existsSync(given);
    const text = isText ? given : readText(given);
    try {
      return new LogKey(text);
    } catch {
      // The text is not quoted, since it may be a private key given by mistake.
      throw new Error(`${isText ? "the key" : given} is not a ledger's key, as in log.vkey`);
    }
  }

  /** The lines of a note that this key has signed. */
  signedLines(note: string): string[] {
    const end = note.lastIndexOf("\n\n");
    const [text, start] = [note.slice(0, end), `— ${this.origin} `];
    const signatures = note
      .slice(end + 2)
      .split("\n")
      .filter((line) => line.startsWith(start));
    const signature = signatures
      .map((line) => decode(line.slice(start.length)))
      .find((it) => it.toString("hex", 0, 4) === this.#id);
    if (signature && verify(null, Buffer.from(`${text}\n`), this.#key, signature.subarray(4))) return text.split("\n");
    throw new Unverified(`it is not signed by the ledger's key ${this.origin}+${this.#id}`);
  }

  open(checkpoint: string): Head {
    const [origin, size, root = ""] = this.signedLines(checkpoint);
    if (origin !== this.origin) throw new Unverified(`it is a checkpoint of ${origin}, and not of ${this.origin}`);
    return { size: count(size), root: decode(root) };
  }
}

/** `from` signs the trees up to `head`, and `to` the larger ones. A new origin is a successor log's. */
export interface KeyChange {
  from: LogKey;
  to: LogKey;
  head: Head;
}

function readAnnouncement(note: string): KeyChange {
  const [, first = "", second = ""] = note.split("\n");
  const [from, to] = [new LogKey(first), new LogKey(second)];
  from.signedLines(note);
  const [title, , , size, root = ""] = to.signedLines(note);
  if (title !== (from.origin === to.origin ? ROTATION : SUCCESSION))
    throw new Unverified("it announces no change of key");
  return { from, to, head: { size: count(size), root: decode(root) } };
}

/** Every key that a log has had. `trusted` may be any of them, since both ends sign each change. */
export class LogKeys {
  readonly changes: KeyChange[];
  readonly all: LogKey[];
  #opened?: { checkpoint: string; head: Head };

  constructor(
    trusted: LogKey,
    readonly announcements: string[] = [],
  ) {
    this.changes = announcements.map(readAnnouncement);
    this.all = [this.changes[0]?.from ?? trusted];
    let size = -1;
    for (const { from, to, head } of this.changes) {
      const revives = this.all.some(
        (key) => key.vkey === to.vkey || (from.origin !== to.origin && key.origin === to.origin),
      );
      if (from.vkey !== this.current.vkey || head.size <= size || revives)
        throw new Unverified("it does not follow the one before");
      this.all.push(to);
      size = head.size;
    }
    if (!this.all.some((key) => key.vkey === trusted.vkey)) throw new Unverified("none names the key that is trusted");
  }

  get current(): LogKey {
    return this.all.at(-1)!;
  }

  /** Goes on from the newest key, so that whoever finds a retired one cannot lead astray. */
  followed(announcements: string[]): LogKeys {
    if (announcements.length <= this.changes.length) return this;
    const later = new LogKeys(this.current, announcements);
    const agrees = this.changes.every(
      ({ to, head }, at) => to.vkey === later.changes[at]?.to.vkey && head.root.equals(later.changes[at].head.root),
    );
    return agrees ? later : this;
  }

  /** The tree of a checkpoint that the key of its time has signed. A batch's receipts mostly share one. */
  open(checkpoint: string): Head {
    if (this.#opened?.checkpoint === checkpoint) return this.#opened.head;
    const size = count(checkpoint.split("\n")[1]);
    const change = this.changes.find(({ head }) => size <= head.size);
    const head = (change?.from ?? this.current).open(checkpoint);
    if (change?.head.size === size && !change.head.root.equals(head.root))
      throw new Unverified("its root is not the one that the old key handed over at that size");
    this.#opened = { checkpoint, head };
    return head;
  }
}
