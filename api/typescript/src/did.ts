// The DIDs that spell a key: https://w3c-ccg.github.io/did-key-spec and did:jwk.
import { ECDH, type JsonWebKey, type KeyObject, createPublicKey } from "node:crypto";
import { base58 } from "@scure/base";

// Multicodec prefixes, in hex.
const ED25519 = "ed01";
const P256 = "8024";

export const didOf = (kid: string): string => kid.split("#", 1)[0]!;

export const isUsable = (key: KeyObject): boolean =>
  key.asymmetricKeyType === "ed25519" || key.asymmetricKeyDetails?.namedCurve === "prime256v1";

/** A P-256 number in 32 bytes, since some libraries drop or add leading zeros. */
export function scalar(encoded = ""): Buffer {
  const digits = Buffer.from(encoded, "base64url")
    .toString("hex")
    .replace(/^(00)+/, "");
  return Buffer.from(digits.padStart(64, "0"), "hex");
}

/** The JWK of an uncompressed P-256 point. */
export function pointJwk(point: Buffer): JsonWebKey {
  return { kty: "EC", crv: "P-256", x: point.toString("base64url", 1, 33), y: point.toString("base64url", 33) };
}

export function publicKeyOf({ kty, crv, x, y }: JsonWebKey): KeyObject {
  const key =
    kty === "EC"
      ? { kty, crv, x: scalar(x).toString("base64url"), y: scalar(y).toString("base64url") }
      : { kty, crv, x };
  return createPublicKey({ key, format: "jwk" });
}

export function didKey(key: KeyObject): string {
  const { x, y } = key.export({ format: "jwk" });
  const prefix = y ? `${P256}0${2 + (scalar(y)[31]! & 1)}` : ED25519;
  return `did:key:z${base58.encode(Buffer.concat([Buffer.from(prefix, "hex"), Buffer.from(x!, "base64url")]))}`;
}

/** Undefined for a DID of any other method. It throws if the DID is damaged. */
export function spelledKey(did: string): KeyObject | undefined {
  if (did.startsWith("did:jwk:"))
    return publicKeyOf(JSON.parse(Buffer.from(did.slice(8), "base64url").toString()) as JsonWebKey);
  if (!did.startsWith("did:key:")) return undefined;
  // Base58 takes quadratic time, and no key of ours is longer.
  const typed = Buffer.from(did[8] === "z" && did.length < 64 ? base58.decode(did.slice(9)) : []);
  const [prefix, bytes] = [typed.toString("hex", 0, 2), typed.subarray(2)];
  if (prefix === ED25519) return publicKeyOf({ kty: "OKP", crv: "Ed25519", x: bytes.toString("base64url") });
  if (prefix === P256) return publicKeyOf(pointJwk(ECDH.convertKey(bytes, "prime256v1") as Buffer));
  throw new Error("the did:key spells no key on Ed25519 or P-256");
}
