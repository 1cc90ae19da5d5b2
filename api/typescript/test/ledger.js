// The real binary, serving a new ledger in a folder of its own. COUNTERFOIL_BINARY names another than the debug build.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Client, Signer } from "counterfoil-client";

export const REPOSITORY = fileURLToPath(new URL("../../..", import.meta.url));

const { COUNTERFOIL_BINARY, CARGO_TARGET_DIR = "target" } = process.env;
const BINARY = COUNTERFOIL_BINARY
  ? resolve(COUNTERFOIL_BINARY)
  : resolve(REPOSITORY, CARGO_TARGET_DIR, "debug/counterfoil");
for (const name of Object.keys(process.env)) if (name.startsWith("COUNTERFOIL_")) delete process.env[name];

export class Ledger {
  folder = mkdtempSync(join(tmpdir(), "counterfoil-"));
  url = "http://127.0.0.1:0";
  warnings = [];
  #clients = [];
  #server;

  /** With the keys `buyer`, which is enrolled, and `seller`, which is not. All of it ends with the test. */
  static async open(test) {
    const ledger = new Ledger();
    test.after(() => ledger.#close());
    ledger.run("init", "--data", "data", "--origin", "ledger.example/test");
    // Clients go on with this copy, whatever becomes of the log's key.
    ledger.key = readFileSync(ledger.path("data/log.vkey"), "utf8");
    await ledger.start();
    ledger.enrol(ledger.keygen("buyer").did);
    ledger.keygen("seller", "--alg", "ES256");
    return ledger;
  }

  /** The same, with a client for each. */
  static async withParties(test) {
    const ledger = await Ledger.open(test);
    return { ledger, buyer: await ledger.client("buyer"), seller: await ledger.client("seller") };
  }

  path(name) {
    return join(this.folder, name);
  }

  /** For a program in the ledger's folder. */
  environment(signer) {
    const own = { XDG_DATA_HOME: this.path("home"), COUNTERFOIL_URL: this.url, COUNTERFOIL_KEY: this.key };
    return { ...process.env, ...own, COUNTERFOIL_SIGNER: signer && `${signer}.jwk` };
  }

  run(...words) {
    const env = words.includes("--data") ? { ...this.environment(), COUNTERFOIL_KEY: undefined } : this.environment();
    const done = spawnSync(BINARY, words, { cwd: this.folder, env, encoding: "utf8" });
    assert.equal(done.status, 0, `${done.error ?? done.stdout + done.stderr}`);
    return done.stdout;
  }

  /** On the port that it had before. */
  async start() {
    const words = ["serve", "--no-did-lookups", "--data", "data", "--log", "error", "--listen", new URL(this.url).host];
    this.#server = spawn(BINARY, words, {
      cwd: this.folder,
      env: { ...process.env, XDG_DATA_HOME: this.path("home") },
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.url = (await firstLine(this.#server)).split(" ").at(-1);
  }

  async stop(signal = "SIGKILL") {
    await end(this.#server, signal);
  }

  keygen(name, ...flags) {
    this.run("keygen", `${name}.jwk`, ...flags);
    return this.signer(name);
  }

  signer(name) {
    return Signer.load(this.path(`${name}.jwk`));
  }

  enrol(did, ...flags) {
    this.run("enrol", did, "--anchor", "--data", "data", ...flags);
  }

  async client(name, options) {
    const { url, key } = this;
    const onWarning = (text) => this.warnings.push(text);
    const client = await Client.open({
      url,
      key,
      signer: this.path(`${name}.jwk`),
      outbox: this.path(`${name}.outbox`),
      onWarning,
      ...options,
    });
    this.#clients.push(client);
    return client;
  }

  /** A proxy in front of the ledger. `handle` is given each request, and `pass`, which gets the ledger's answer. */
  relay(test, handle) {
    return serve(test, async (request, response) => {
      const body = request.method === "GET" ? undefined : (await buffer(request)).toString();
      const pass = async (path = request.url) => {
        const headers = Object.entries(request.headers).filter(([name]) =>
          /^(authorization|content-type|counterfoil-)/.test(name),
        );
        const answer = await fetch(this.url + path, { method: request.method, headers, body });
        return { status: answer.status, text: await answer.text() };
      };
      try {
        const { status, text, headers } = await handle({ path: request.url, headers: request.headers, body }, pass);
        response.writeHead(status, headers).end(text);
      } catch {
        response.destroy();
      }
    });
  }

  async #close() {
    await Promise.all(this.#clients.map((client) => client.close(0)));
    await this.stop();
    rmSync(this.folder, { recursive: true });
  }
}

/** Gives the URL of a server on loopback, which ends with the test. */
export async function serve(test, handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  test.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

export async function firstLine(child) {
  for await (const line of createInterface(child.stdout)) return line;
  assert.fail(`${child.spawnargs.join(" ")} printed nothing`);
}

export async function end(child, signal = "SIGKILL") {
  if (child?.kill(signal)) await once(child, "exit");
}

/** The limit only turns a hang into a failure. */
export async function eventually(ask) {
  for (const deadline = Date.now() + 90_000; !(await ask()); await sleep(20)) assert.ok(Date.now() < deadline);
}

export const payloadOf = (jws) => JSON.parse(Buffer.from(jws.split(".")[1], "base64url"));

/** The type and the voice of all that a client has receipts for, after a flush. */
export async function said(client) {
  await client.flush();
  return [...client.receipts()].map(({ statement }) => {
    const { message, voice } = payloadOf(statement);
    return `${message.jws ? payloadOf(message.jws).type : message.type} ${voice}`;
  });
}

export const ORDER = { document: { sku: "A-7", quantity: 40 }, amount: "1250.50 CHF" };
