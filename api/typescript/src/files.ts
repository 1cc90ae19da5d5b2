import { readFileSync } from "node:fs";

/** Keys and certificates, as people save them: UTF-8, or the encoding that a byte order mark names. */
export function readText(path: string): string {
  const bytes = readFileSync(path);
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[bytes.toString("hex", 0, 2)] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new Error(`${path} is not UTF-8 text: save it as UTF-8`);
  }
}
