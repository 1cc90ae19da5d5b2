// Reads of the ledger, as a signer. All but scores and shortlists are the server's word.
import { randomUUID } from "node:crypto";
import { createWriteStream, existsSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import type { IncomingMessage } from "node:http";
import { pipeline } from "node:stream/promises";
import type { Connection, Request } from "./connection.js";
import { Problem, Unreachable, Unverified, causeOf } from "./errors.js";
import type { Json, Schemas } from "./json.js";
import type { operations } from "./openapi.js";
import {
  type Reputation,
  type ReputationQuery,
  type Screening,
  type ScreeningRequest,
  answersQuery,
  answersRequest,
  checkSeal,
  withDefaults,
} from "./seal.js";
import type { Signer } from "./signer.js";

// The most that the ledger puts on one page.
const PAGE = 1_000;
// A bundle begins only once its session has been replayed, and its witnesses have answered.
const BUNDLE_MS = 300_000;
const OTHER_QUESTION = "the ledger signed the answer to another question, or an old one";

export type SessionFilters = Omit<NonNullable<operations["list_sessions"]["parameters"]["query"]>, "cursor">;

export const pathOf = (...steps: string[]): string =>
  `/v1/${steps.map((step) => encodeURIComponent(step).replaceAll("%3A", ":")).join("/")}`;

export class Reader {
  readonly signer: Signer;
  readonly did: string;

  protected constructor(
    protected readonly connection: Connection,
    protected readonly warn: (text: string) => void,
  ) {
    this.signer = connection.signer;
    this.did = this.signer.did;
  }

  /** Any route that answers in JSON, as the signer. */
  request<Answer = unknown>(
    method: string,
    path: string,
    request: Pick<Request, "query" | "json" | "body"> = {},
  ): Promise<Answer> {
    return this.connection.json(method, path, request);
  }

  /** Newest first. */
  async sessions(filters: SessionFilters = {}): Promise<Schemas["SessionPage"]["sessions"]> {
    const [sessions, limit] = [[] as Schemas["SessionPage"]["sessions"], filters.limit ?? Infinity];
    let page: Schemas["SessionPage"] | undefined;
    do {
      page = await this.request<Schemas["SessionPage"]>("GET", "/v1/sessions", {
        query: { ...filters, limit: Math.min(limit, PAGE), cursor: page?.next },
      });
      sessions.push(...page.sessions);
    } while (page.next != null && sessions.length < limit);
    return sessions.slice(0, limit);
  }

  session(key: string): Promise<Schemas["SessionView"]> {
    return this.request("GET", pathOf("sessions", key));
  }

  /** Oldest first, each with its statement. */
  async entries(key: string): Promise<Schemas["EntryView"][]> {
    const entries = [];
    let page: Schemas["EntryPage"] | undefined;
    do {
      page = await this.request<Schemas["EntryPage"]>("GET", pathOf("sessions", key, "entries"), {
        query: { from: page?.next },
      });
      entries.push(...page.entries);
    } while (page.next != null);
    return entries;
  }

  /** Undefined until the deal has one. `unheard` are the parties that have signed no statement in the session. */
  async record(key: string): Promise<{ record: Json; unheard: string[] } | undefined> {
    try {
      const answer = await this.connection.send("GET", pathOf("sessions", key, "record"));
      const unheard = String(answer.headers["counterfoil-unheard"] ?? "").match(/[^\s,]+/g) ?? [];
      return { record: this.connection.parse(await this.connection.bytes(answer)) as Json, unheard };
    } catch (error) {
      if (error instanceof Problem && error.code === "NO_RECORD") return undefined;
      throw error;
    }
  }

  /** The session's evidence, a zip for `counterfoil verify`. Call `flush` first. */
  async bundle(key: string): Promise<Buffer> {
    return this.connection.bytes(await this.#evidence(key));
  }

  /** As `bundle`, straight to a new file, which appears only once it is whole. */
  async saveBundle(key: string, path: string): Promise<void> {
    if (existsSync(path)) throw new Error(`${path} exists, and is never overwritten`);
    const [part, evidence] = [`${path}.${randomUUID()}.part`, await this.#evidence(key)];
    try {
      await pipeline(evidence, createWriteStream(part, { mode: 0o600, flags: "wx" }));
      await rename(part, path);
    } catch (error) {
      await rm(part, { force: true });
      throw (error as NodeJS.ErrnoException).code === "ECONNRESET"
        ? new Unreachable(`the bundle broke off: ${causeOf(error)}`)
        : error;
    }
  }

  async #evidence(key: string): Promise<IncomingMessage> {
    const answer = await this.connection.send("POST", pathOf("sessions", key, "evidence"), { timeoutMs: BUNDLE_MS });
    if ("counterfoil-fresh-cut-off" in answer.headers)
      this.warn(
        "the ledger cannot write, so this bundle has no fresh cut-off: that nothing later was deposited is taken on trust",
      );
    return answer;
  }

  /** An agent's score, if the ledger has just signed it for this question and this asker. */
  async reputation(did: string, query: ReputationQuery = {}): Promise<Reputation> {
    const answer = await this.#sealed(
      await this.request<Reputation>("GET", pathOf("agents", did, "reputation"), { query: { ...query } }),
    );
    if (!answersQuery(answer, this.did, did, query)) throw new Unverified(OTHER_QUESTION);
    return answer;
  }

  /** A ranked shortlist, of the providers of a `capability` or of named `candidates`. It is checked as a score is. */
  async screen(request: ScreeningRequest): Promise<Screening> {
    const json = withDefaults(request);
    const answer = await this.#sealed(await this.request<Screening>("POST", "/v1/screenings", { json }));
    if (!answersRequest(answer, this.did, json)) throw new Unverified(OTHER_QUESTION);
    return answer;
  }

  async #sealed<Answer extends Reputation | Screening>(answer: Answer): Promise<Answer> {
    try {
      checkSeal(answer, this.connection.keys.current);
    } catch {
      await this.connection.followKeys();
      checkSeal(answer, this.connection.keys.current);
    }
    this.connection.remember(answer.seal.checkpoint);
    return answer;
  }
}
