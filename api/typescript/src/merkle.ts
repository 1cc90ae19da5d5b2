// Proofs in the tree of RFC 9162. Sizes may pass 32 bits, so nothing here shifts.
import { sha256 } from "./json.js";

export interface Head {
  size: number;
  root: Buffer;
}

const parent = (left: Buffer, right: Buffer) => sha256("\x01", left, right);
const half = (index: number) => Math.floor(index / 2);

/** From node `index` of a level that ends at `last`: the root, and the root of all up to that node. */
function climb(
  node: Buffer,
  index: number,
  last: number,
  path: Buffer[],
): { whole: Buffer; prefix: Buffer } | undefined {
  let [whole, prefix] = [node, node];
  for (const sibling of path) {
    if (last === 0 || sibling.length !== 32) return undefined;
    if (index % 2 === 1 || index === last) {
      const above = parent(sibling, whole);
      [whole, prefix] = [above, prefix === whole ? above : parent(sibling, prefix)];
      // The last node of a level rises unpaired until it is a right child.
      while (index > 0 && index % 2 === 0) [index, last] = [half(index), half(last)];
    } else {
      whole = parent(whole, sibling);
    }
    [index, last] = [half(index), half(last)];
  }
  return last === 0 ? { whole, prefix } : undefined;
}

/** Section 2.1.3.2. */
export function isIncluded(leaf: Buffer, index: number, path: Buffer[], head: Head): boolean {
  return index < head.size && climb(sha256("\x00", leaf), index, head.size - 1, path)?.whole.equals(head.root) === true;
}

/** Section 2.1.4.2, for an older tree that is not empty. */
export function isConsistent(older: Head, newer: Head, path: Buffer[]): boolean {
  if (!Number.isSafeInteger(older.size) || older.size < 1 || older.size > newer.size) return false;
  if (older.size === newer.size) return path.length === 0 && older.root.equals(newer.root);
  let [index, last] = [older.size - 1, newer.size - 1];
  while (index % 2 === 1) [index, last] = [half(index), half(last)];
  const [first, ...rest] = index === 0 ? [older.root, ...path] : path;
  const roots = first?.length === 32 ? climb(first, index, last, rest) : undefined;
  return roots !== undefined && roots.prefix.equals(older.root) && roots.whole.equals(newer.root);
}
