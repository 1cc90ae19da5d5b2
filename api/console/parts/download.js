// Saving what the ledger hands out.

import { sessionPath } from "../ledger/reads.js";
import { unreachable } from "../ledger/transport.js";
import { h } from "./dom.js";
import { action, done } from "./forms.js";
import { verifierLink } from "./layout.js";

/** @import { Api } from "../ledger/api.js" */

/**
 * Under the name that the ledger gave it, which holds nothing unsafe.
 * @param {Response} response @param {string} [name]
 */
export async function save(response, name) {
  const disposition = response.headers.get("content-disposition") ?? "";
  const download = name ?? /filename="([^"]+)"/.exec(disposition)?.[1] ?? "download";
  const bytes = await response.blob().catch(() => Promise.reject(unreachable()));
  // Whatever it is, the browser must not open it with this page's origin.
  const href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  h("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  return download;
}

/** @param {Response} response */
export async function saveEvidence(response) {
  const name = await save(response);
  const isUnlogged = response.headers.has("counterfoil-fresh-cut-off");
  const doubt = isUnlogged ? ", with NO FRESH CUT-OFF: the ledger cannot write, so that nothing later was deposited is taken on trust" : "";
  done(`Downloaded ${name}${doubt}. Anyone who has the ledger's key can check it offline, with `, verifierLink("the verifier"), ".");
}

/** @param {Api} api @param {string} key @param {string} [style] */
export function bundleButton(api, key, style) {
  return action("Download evidence", async () => saveEvidence(await api.request("POST", `${sessionPath(key)}/evidence`)), style);
}
