// Compact JWS (RFC 7515) on node:crypto, whose calls are synchronous and so keep the caller's order.
import { type KeyObject, sign, verify } from "node:crypto";
import { base64urlnopad } from "@scure/base";
import { didOf, isUsable } from "./did.js";
import { type Json, canonical, isObject } from "./json.js";

export interface Jws {
  header: Json;
  payload: Json;
  /** The signing input: the JWS up to its second dot. */
  input: string;
  signature: Uint8Array;
}

const isEdwards = (key: KeyObject) => key.asymmetricKeyType === "ed25519";
const digestFor = (key: KeyObject) => (isEdwards(key) ? null : "sha256");
const utf8 = new TextDecoder("utf-8", { fatal: true });

export const segment = (text: string): string => Buffer.from(text).toString("base64url");

/** No signature is checked. */
export function readJws(text: string): Jws {
  const parts = text.split(".");
  if (parts.length !== 3) throw new Error("a compact JWS has three parts");
  const [header, payload] = parts
    .slice(0, 2)
    .map((part) => JSON.parse(utf8.decode(base64urlnopad.decode(part))) as unknown);
  if (!isObject(header) || !isObject(payload)) throw new Error("its header and its payload must be JSON objects");
  return { header, payload, input: text.slice(0, text.lastIndexOf(".")), signature: base64urlnopad.decode(parts[2]!) };
}

export function hasType({ header }: Jws, typ: string): boolean {
  return typeof header.typ === "string" && header.typ.toLowerCase().replace(/^application\//, "") === typ;
}

/** The DID URL of its key. If `iss` is a DID, `kid` may be a fragment or absent. */
export function keyIdOf({ header: { kid = "" }, payload: { iss } }: Jws): string {
  const issuer = typeof iss === "string" && iss.startsWith("did:") ? iss : undefined;
  const id = typeof kid !== "string" ? "" : kid === "" || kid.startsWith("#") ? `${issuer}${kid}` : kid;
  if (!id.startsWith("did:")) throw new Error("its kid must be a DID URL");
  if (issuer && issuer !== didOf(id)) throw new Error("its iss is not its signer");
  return id;
}

export function isSignedBy({ header, input, signature }: Jws, key: KeyObject): boolean {
  const algorithms: unknown[] = isEdwards(key) ? ["EdDSA", "Ed25519"] : ["ES256"];
  if (!isUsable(key) || !algorithms.includes(header.alg) || "crit" in header) return false;
  return verify(digestFor(key), Buffer.from(input), { key, dsaEncoding: "ieee-p1363" }, signature);
}

export function signJws(key: KeyObject, header: Json, payload: string): string {
  const input = `${segment(canonical({ alg: isEdwards(key) ? "EdDSA" : "ES256", ...header }))}.${segment(payload)}`;
  return `${input}.${sign(digestFor(key), Buffer.from(input), { key, dsaEncoding: "ieee-p1363" }).toString("base64url")}`;
}
