// Finds acts in the traffic of HTTP: in a header, and in A2A's metadata in JSON or server-sent events.
import { URI, actsIn } from "./a2a.js";
import { isObject } from "./json.js";

export const ACT_HEADER = "counterfoil-act";
// Of a JSON body, or of one event. A longer one passes unread.
const LONGEST_TEXT = 4 << 20;

export const actsInHeader = (value: string | number | readonly string[] | null | undefined): string[] =>
  String(value ?? "").match(/[^\s,]+/g) ?? [];

/** It is shown a body's chunks as they pass, and keeps no more than it needs. */
export class BodyScanner {
  /** The body was an error of JSON-RPC, which comes under status 200. */
  isError = false;
  /** It held more than could be read. */
  overflowed = false;
  readonly #decoder = new TextDecoder();
  #text = "";

  private constructor(readonly isStream: boolean) {}

  /** Undefined for a type that carries no A2A. */
  static for(contentType: unknown): BodyScanner | undefined {
    const type = String(contentType).split(";", 1)[0]!.trim().toLowerCase();
    return type === "text/event-stream"
      ? new BodyScanner(true)
      : /[/+]json$/.test(type)
        ? new BodyScanner(false)
        : undefined;
  }

  /** The acts of each event that this chunk completes. */
  push(chunk: string | Uint8Array): string[] {
    if (this.overflowed && !this.isStream) return [];
    const added = typeof chunk === "string" ? chunk : this.#decoder.decode(chunk, { stream: true });
    this.#text += added;
    const events = this.isStream && added.includes("\n") ? this.#text.split(/\r?\n\r?\n/) : [this.#text];
    this.#text = events.pop()!;
    if (this.#text.length > LONGEST_TEXT) [this.#text, this.overflowed] = ["", true];
    const data = (event: string) =>
      event.split(/\r?\n/).flatMap((line) => (line.startsWith("data:") ? line.slice(5) : []));
    return events.flatMap((event) => this.#scan(data(event).join("\n")));
  }

  end(): string[] {
    const text = this.#text;
    this.#text = "";
    return this.isStream ? [] : this.#scan(text);
  }

  #scan(text: string): string[] {
    if (!text.includes(URI) && !text.includes('"jsonrpc"')) return [];
    try {
      const value: unknown = JSON.parse(text);
      this.isError ||= isObject(value) && "jsonrpc" in value && value.error != null;
      return actsIn(value);
    } catch {
      return [];
    }
  }
}
