// A private key, as any tool writes it, and the DID URL that it signs as.
import { type JsonWebKey, type KeyObject, createECDH, createPrivateKey, createPublicKey } from "node:crypto";
import { didKey, didOf, isUsable, pointJwk, publicKeyOf, scalar, spelledKey } from "./did.js";
import { causeOf } from "./errors.js";
import { readText } from "./files.js";
import { isObject } from "./json.js";
import { signJws } from "./jws.js";

const WRONG_KIND = "the key must be a private key, on Ed25519 or P-256";
const SEVERAL = "it holds several private keys: keep one";

export class Signer {
  readonly did: string;
  readonly kid: string;
  readonly publicKey: KeyObject;
  readonly #key: KeyObject;

  /** `did` is a DID or a DID URL, and by default the key's own did:key. */
  constructor(key: KeyObject, did?: string) {
    if (key.type !== "private" || !isUsable(key)) throw new Error(WRONG_KIND);
    this.#key = key;
    this.publicKey = createPublicKey(key);
    this.kid = keyId(this.publicKey, did?.trim() || didKey(this.publicKey));
    this.did = didOf(this.kid);
  }

  /** Reads PEM, a JWK, or a JWK Set with one private key. It signs as `did`, or else as the DID in the JWK's `kid`. */
  static load(path: string, did?: string): Signer {
    // Naming the file in an error would then print the key.
    if (/^\s*\{|-----BEGIN/.test(path))
      throw new Error("give the name of the file that holds the key, and not the key itself");
    const text = readText(path).trim();
    try {
      const [key, kid] = text.startsWith("{") ? fromJwk(text) : [fromPem(text)];
      return new Signer(key, did || (typeof kid === "string" && kid.startsWith("did:") ? kid : undefined));
    } catch (error) {
      throw new Error(`${path} cannot be the signer's key: ${causeOf(error)}`, { cause: error });
    }
  }

  /** The same key under another DID. */
  signingAs(did: string): Signer {
    return new Signer(this.#key, did);
  }

  /** A compact JWS of the JSON text `payload`. */
  jws(typ: string, payload: string): string {
    return signJws(this.#key, { kid: this.kid, typ }, payload);
  }
}

/** Parsers' errors are dropped, since they may quote the key. */
function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function keyId(key: KeyObject, name: string): string {
  const [, did, method, rest, fragment] = /^(did:([^:#]+):([^#]+))(?:#(.*))?$/.exec(name) ?? [];
  if (!did) throw new Error("its DID must be one such as did:web:buyer.example, or a DID URL");
  const only = method === "key" ? rest : method === "jwk" ? "0" : undefined;
  if (only && attempt(() => didKey(spelledKey(did)!)) !== didKey(key))
    throw new Error(`that did:${method} does not spell this key`);
  return `${did}#${fragment || only || "key-1"}`;
}

function fromJwk(text: string): [KeyObject, unknown] {
  const whole = attempt(() => JSON.parse(text) as { keys?: unknown });
  if (!whole) throw new Error("it is not JSON");
  const keys: unknown[] = Array.isArray(whole.keys) ? whole.keys : [whole];
  const [jwk, another] = keys.filter((it): it is JsonWebKey => isObject(it) && "d" in it);
  if (!jwk || another) throw new Error(jwk ? SEVERAL : WRONG_KIND);
  if (!["OKP Ed25519", "EC P-256"].includes(`${jwk.kty} ${jwk.crv}`))
    throw new Error("its kty and crv must be OKP and Ed25519, or EC and P-256");
  const key = attempt(() => {
    const derived = createPrivateKey({ key: fromSecret(jwk), format: "jwk" });
    return didKey(createPublicKey(derived)) === didKey(publicKeyOf(jwk)) ? derived : undefined;
  });
  if (!key) throw new Error("its members are damaged, or are not those of one key");
  return [key, jwk.kid];
}

/** The key that `d` alone makes, since Node takes a JWK's public half on trust. */
function fromSecret({ kty, crv, x, d }: JsonWebKey): JsonWebKey {
  // NaCl's secret is the seed and then the public key.
  if (kty === "OKP") return { kty, crv, x, d: Buffer.from(d!, "base64url").toString("base64url", 0, 32) };
  const curve = createECDH("prime256v1");
  curve.setPrivateKey(scalar(d));
  return { ...pointJwk(curve.getPublicKey()), d: scalar(d).toString("base64url") };
}

function fromPem(text: string): KeyObject {
  if (text.split("PRIVATE KEY-----").length > 3) throw new Error(SEVERAL);
  if (text.includes("ENCRYPTED")) throw new Error("it is encrypted: `openssl pkey -in FILE` prints it decrypted");
  const key = attempt(() => createPrivateKey(text.replace(/\s*[\r\n]\s*/g, "\n")));
  if (!key) throw new Error(`it is neither a JWK nor whole PEM (PKCS#8 or SEC1); ${WRONG_KIND}`);
  return key;
}
