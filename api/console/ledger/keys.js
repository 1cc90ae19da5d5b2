// Keys that can sign and cannot be read, and the compact JWS that they make.

/**
 * @typedef {object} Signer
 * @property {string} did
 * @property {string} kid
 * @property {CryptoKey} key
 */

const ED25519 = { name: "Ed25519" };
const P256 = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
/** RFC 8410: what stands before the seed in an Ed25519 private key. */
const PKCS8_PREFIX = [48, 46, 2, 1, 0, 48, 5, 6, 3, 43, 101, 112, 4, 34, 4, 32];
const BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz";

/** @param {Uint8Array} bytes */
export function toBase64url(bytes) {
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}

/** @param {string} text */
function fromBase64url(text) {
  return Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (it) => it.charCodeAt(0));
}

/**
 * @param {CryptoKey} key
 * @param {JsonWebKey} jwk Its public half, of Ed25519.
 * @returns {Signer}
 */
function asDidKey(key, jwk) {
  const bytes = [0xed, 0x01, ...fromBase64url(jwk.x ?? "")];
  let digits = "";
  for (let rest = bytes.reduce((sum, byte) => sum * 256n + BigInt(byte), 0n); rest > 0n; rest /= 58n) {
    digits = BASE58[Number(rest % 58n)] + digits;
  }
  return { did: `did:key:z${digits}`, kid: `did:key:z${digits}#z${digits}`, key };
}

/** Fails, in words, where no key can be made. */
export async function checkBrowser() {
  if (!isSecureContext) throw new Error("A browser makes keys only over HTTPS or on localhost. Ask the operator for the ledger's https address.");
  await generate().catch(() => Promise.reject(new Error("This browser is too old to make the console's kind of key. Use a current one.")));
}

/** A private JWK, as `counterfoil keygen` writes it. */
export async function generateFile() {
  const { privateKey } = /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey(ED25519, true, ["sign"]));
  const { kty, crv, x, d } = await crypto.subtle.exportKey("jwk", privateKey);
  return JSON.stringify({ kty, crv, x, d, kid: asDidKey(privateKey, { x }).kid });
}

export async function generate() {
  const pair = /** @type {CryptoKeyPair} */ (await crypto.subtle.generateKey(ED25519, false, ["sign"]));
  return asDidKey(pair.privateKey, await crypto.subtle.exportKey("jwk", pair.publicKey));
}

/** The one-time key of an invitation. @param {string} secret Its seed, in base64url. */
export async function fromSecret(secret) {
  const der = new Uint8Array([...PKCS8_PREFIX, ...fromBase64url(secret)]);
  const key = await crypto.subtle.importKey("pkcs8", der, ED25519, true, ["sign"]);
  return asDidKey(key, await crypto.subtle.exportKey("jwk", key));
}

/**
 * @param {string} text A private JWK, as `counterfoil keygen` writes it.
 * @returns {Promise<Signer>}
 */
export async function fromFile(text) {
  try {
    const { kid, kty, crv, x, y, d } = JSON.parse(text);
    const key = await crypto.subtle.importKey("jwk", { kty, crv, x, y, d }, kty === "EC" ? P256 : ED25519, false, ["sign"]);
    return { did: kid.split("#")[0], kid, key };
  } catch {
    // The cause could quote the key.
    throw new Error("This is not a private key as counterfoil keygen writes it: a JWK in UTF-8, with its d and its kid.");
  }
}

/**
 * @param {Signer} signer
 * @param {string} typ
 * @param {object} payload
 */
export async function sign({ kid, key }, typ, payload) {
  const [alg, algorithm] = key.algorithm.name === "ECDSA" ? ["ES256", P256] : ["EdDSA", ED25519];
  const utf8 = new TextEncoder();
  const input = [{ alg, kid, typ }, payload].map((part) => toBase64url(utf8.encode(JSON.stringify(part)))).join(".");
  return `${input}.${toBase64url(new Uint8Array(await crypto.subtle.sign(algorithm, key, utf8.encode(input))))}`;
}
