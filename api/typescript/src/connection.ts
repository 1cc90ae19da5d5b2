// HTTP to one ledger, as one signer. It follows no redirect, which would hand terms to a host that the caller did not name.
import * as http from "node:http";
import * as https from "node:https";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Problem, Unreachable, causeOf, checking } from "./errors.js";
import { readText } from "./files.js";
import { type Json, type Schemas, isObject } from "./json.js";
import type { Signer } from "./signer.js";
import { now } from "./statement.js";
import type { LogKeys } from "./tlog.js";

const CONNECT_MS = 10_000;
// Room for a full batch on a slow link.
const SILENCE_MS = 60_000;
// How long a read goes on trying while the ledger asks it to wait.
const PATIENCE_MS = 30_000;
// Longer than the clock skew that the ledger allows, so that no token arrives expired.
const TOKEN_SECONDS = 600;

export interface Request {
  query?: Record<string, string | number | boolean | null | undefined>;
  json?: unknown;
  body?: string | Uint8Array;
  /** How long the ledger may be silent. */
  timeoutMs?: number;
  /** It does not keep the process alive, and is not tried again when the ledger is busy. */
  background?: boolean;
}

export class Connection {
  /** The newest that this client has checked. Each request shows it, which stops a ledger that was rolled back. */
  checkpoint?: string;
  readonly #base: string;
  readonly #name: string;
  readonly #agent: http.Agent;
  readonly #underWay = new Set<http.ClientRequest>();
  #token = { issued: 0, jws: "" };

  constructor(
    url: string,
    readonly signer: Signer,
    public keys: LogKeys,
    ca?: string,
  ) {
    const base = URL.canParse(url) ? new URL(url) : undefined;
    if (!base || !/^https?:$/.test(base.protocol) || base.search || base.hash)
      throw new Error("the ledger's URL must be http:// or https://, a host, and no query");
    this.#base = base.href.replace(/\/+$/, "");
    this.#name = base.origin;
    const roots = ca ? readText(ca) : undefined;
    if (roots?.includes("-----BEGIN CERTIFICATE-----") === false) throw new Error(`${ca} holds no certificate in PEM`);
    this.#agent =
      base.protocol === "https:"
        ? new https.Agent({ keepAlive: true, ca: roots })
        : new http.Agent({ keepAlive: true });
  }

  close(): void {
    for (const request of this.#underWay) request.destroy(new Error("the client is closed"));
    this.#agent.destroy();
  }

  /** Takes a checkpoint that has been checked, and says whether it is now the newest. */
  remember(checkpoint: string): boolean {
    const [[origin, size], [known, knownSize]] = [checkpoint.split("\n", 2), this.checkpoint?.split("\n", 2) ?? []];
    const isNewer = origin === known ? Number(size) > Number(knownSize) : origin === this.keys.current.origin;
    if (isNewer) this.checkpoint = checkpoint;
    return isNewer;
  }

  /** Learns of a rotation of the log's key, or of a successor log. */
  async followKeys(request?: Request): Promise<void> {
    const { rotations } = await this.json<Schemas["LogKeyChain"]>("GET", "/v1/log/keys", request);
    this.keys = checking("an announcement of a new key", () => this.keys.followed(rotations));
  }

  /** Only a success is returned. */
  async send(method: string, path: string, request: Request = {}): Promise<http.IncomingMessage> {
    const deadline = Date.now() + (request.background ? 0 : PATIENCE_MS);
    for (;;) {
      const answer = await this.#exchange(method, path, request);
      const status = answer.statusCode!;
      if (status >= 200 && status < 300) return answer;
      const body = await this.bytes(answer);
      const wait = status === 429 || status === 503 ? Math.max(Number(answer.headers["retry-after"]), 1) * 1000 : NaN;
      if (Date.now() + wait < deadline) await sleep(wait);
      // A proxy's limit may be lower than the ledger's, and its answer has no code.
      else if (status === 413)
        throw new Problem(413, "REQUEST_TOO_LARGE", `${this.#name} takes no request of this size`);
      else throw problemIn(this.parse(body, status)) ?? this.#unexpected(status);
    }
  }

  async bytes(answer: http.IncomingMessage): Promise<Buffer> {
    try {
      return await buffer(answer);
    } catch (error) {
      throw new Unreachable(`the answer from ${this.#name} broke off: ${causeOf(error)}`);
    }
  }

  async json<T>(method: string, path: string, request?: Request): Promise<T> {
    return this.parse(await this.bytes(await this.send(method, path, request))) as T;
  }

  parse(text: string | Buffer, status = 200): unknown {
    try {
      return JSON.parse(text.toString());
    } catch {
      throw this.#unexpected(status);
    }
  }

  /** An unchecked receipt or a problem for each statement. */
  async batch(statements: string[]): Promise<(Schemas["Receipt"] | Problem)[]> {
    const answer = await this.bytes(
      await this.send("POST", "/v1/batches", { body: statements.join("\n"), background: true }),
    );
    const lines = answer
      .toString()
      .trimEnd()
      .split("\n")
      .map((line) => this.parse(line));
    if (lines.length !== statements.length || !lines.every(isObject)) throw this.#unexpected(200);
    return lines.map((line) => problemIn(line) ?? (line as Schemas["Receipt"]));
  }

  #exchange(method: string, path: string, request: Request): Promise<http.IncomingMessage> {
    const url = new URL(this.#base + path);
    for (const [name, value] of Object.entries(request.query ?? {})) {
      if (value !== undefined && value !== null) url.searchParams.set(name, String(value));
    }
    const body = request.json === undefined ? request.body : JSON.stringify(request.json);
    const headers = {
      authorization: `Bearer ${this.#accessToken()}`,
      ...(body && {
        "content-type": request.json
          ? "application/json"
          : typeof body === "string"
            ? "text/plain"
            : "application/octet-stream",
      }),
      ...(this.checkpoint && { "counterfoil-checkpoint": Buffer.from(this.checkpoint).toString("base64") }),
    };
    return new Promise((resolve, reject) => {
      let isAnswered = false;
      const sent = (url.protocol === "https:" ? https : http).request(url, {
        method,
        headers,
        agent: this.#agent,
        timeout: CONNECT_MS,
      });
      this.#underWay.add(sent);
      sent.setTimeout(request.timeoutMs ?? SILENCE_MS, () => sent.destroy(new Error("it timed out")));
      sent.on("socket", (socket) => (request.background ? socket.unref() : socket.ref()));
      sent.on("close", () => this.#underWay.delete(sent));
      sent.on("response", (answer) => {
        isAnswered = true;
        resolve(answer);
      });
      sent.on("error", (error: NodeJS.ErrnoException) => {
        // The ledger closed an idle connection just as it was used again.
        if (!isAnswered && sent.reusedSocket && error.code === "ECONNRESET")
          resolve(this.#exchange(method, path, request));
        else reject(new Unreachable(`no answer from ${this.#name}: ${error.message || error.code}`));
      });
      sent.end(body);
    });
  }

  #accessToken(): string {
    const issued = now();
    if (Math.abs(issued - this.#token.issued) > 60) {
      const claims = { aud: this.keys.all[0]!.origin, iat: issued, exp: issued + TOKEN_SECONDS };
      this.#token = { issued, jws: this.signer.jws("counterfoil-access+jwt", JSON.stringify(claims)) };
    }
    return this.#token.jws;
  }

  #unexpected(status: number): Unreachable {
    return new Unreachable(`${this.#name} answered ${status}, but not as a ledger does`);
  }
}

function problemIn(body: unknown): Problem | undefined {
  const { status, code, detail }: Json = isObject(body) ? body : {};
  return typeof status === "number" && typeof code === "string" ? new Problem(status, code, String(detail)) : undefined;
}
