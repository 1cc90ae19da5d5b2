// The keys that this browser holds. It keeps several, since a key that is replaced is lost for good.

/**
 * @typedef {object} Kept
 * @property {import("./keys.js").Signer} signer
 * @property {string} ledger The DID of the ledger that it is for.
 * @property {string} label
 * @property {number} usedMs When it last signed in, or 0 while its invitation is not yet taken up.
 * @property {string} [invitation]
 */

const STORE = "keys";
/** Each tab remembers its own choice. */
const CHOSEN = "counterfoil.signer";
const removals = new BroadcastChannel("counterfoil.removals");
const NO_STORAGE = "This browser does not let the console keep a key. Allow this site to store data, and do not use a private window.";

/**
 * Ends only when the change is on disk.
 * @template T
 * @param {IDBTransactionMode} mode
 * @param {(store: IDBObjectStore) => IDBRequest<T>} act
 * @returns {Promise<T>}
 */
function transact(mode, act) {
  /** @type {Promise<T>} */
  const outcome = new Promise((resolve, reject) => {
    const opening = indexedDB.open("counterfoil", 1);
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE, { keyPath: ["ledger", "signer.did"] });
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction(STORE, mode, { durability: "strict" });
      const request = act(transaction.objectStore(STORE));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
      opening.result.close();
    };
  });
  return outcome.catch(() => Promise.reject(new Error(NO_STORAGE)));
}

/** The last used comes first. @param {string} ledger */
export async function keysFor(ledger) {
  /** @type {Kept[]} */
  const all = await transact("readonly", (store) => store.getAll());
  return all.filter((kept) => kept.ledger === ledger).sort((a, b) => b.usedMs - a.usedMs);
}

/** @param {string} ledger */
export async function chosen(ledger) {
  const usable = (await keysFor(ledger)).filter((kept) => kept.usedMs > 0);
  const kept = usable.find((it) => it.signer.did === sessionStorage.getItem(CHOSEN)) ?? usable.at(0);
  if (kept) sessionStorage.setItem(CHOSEN, kept.signer.did);
  return kept;
}

/** @param {Kept} kept */
export async function keep(kept) {
  await transact("readwrite", (store) => store.put(kept));
}

/** @param {Kept} kept */
export async function choose(kept) {
  await keep({ ...kept, usedMs: Date.now() });
  sessionStorage.setItem(CHOSEN, kept.signer.did);
  // A browser may otherwise evict the key when its disk runs low.
  void navigator.storage.persist();
}

/** @param {string} ledger @param {string} did */
export const holds = async (ledger, did) => (await transact("readonly", (store) => store.count([ledger, did]))) > 0;

/** @param {string} ledger @param {string} did */
export async function forget(ledger, did) {
  await transact("readwrite", (store) => store.delete([ledger, did]));
  removals.postMessage(null);
}

/** When another tab has removed a key. @param {() => unknown} listener */
export const onRemoval = (listener) => removals.addEventListener("message", listener);
