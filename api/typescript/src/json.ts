import { createHash } from "node:crypto";
import canonicalize from "canonicalize";
import type { components } from "./openapi.js";

/** The types of the ledger's OpenAPI document, such as `Schemas["SessionView"]`. */
export type Schemas = components["schemas"];

export type Json = Record<string, unknown>;

export const isObject = (value: unknown): value is Json =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function sha256(...parts: (string | Uint8Array)[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest();
}

/** RFC 8785. The package declares a default export, but is CommonJS. */
export const canonical = canonicalize as unknown as (value: unknown) => string;

/** As `JSON.stringify`, but it refuses what that would silently turn into `null` or `{}`. */
export function encode(value: unknown): string {
  return JSON.stringify(value, (name, member: unknown) => {
    const isLost =
      typeof member === "number" ? !Number.isFinite(member) : member instanceof Map || member instanceof Set;
    if (isLost || typeof member === "bigint")
      throw new TypeError(`JSON cannot hold "${name}": give a string, a finite number or a plain object`);
    return member;
  });
}

/** The RFC 8785 form of what `encode` gives. */
export const encodeCanonical = (value: unknown): string => canonical(JSON.parse(encode(value)));

/** The hash by which one message names another: the unpadded base64url SHA-256 of its RFC 8785 form. */
export const messageHash = (message: unknown): string => sha256(encodeCanonical(message)).toString("base64url");
