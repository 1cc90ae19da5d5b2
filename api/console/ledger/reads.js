// The reads that several pages share.

/** @import { Api } from "./api.js" */
/** @import { AgentView, EntryView, SessionView } from "./types.js" */

/** @param {string} key */
export const sessionPath = (key) => `/v1/sessions/${encodeURIComponent(key)}`;

/** @param {string} did */
export const agentPath = (did) => `/v1/agents/${encodeURIComponent(did)}`;

/** @type {(api: Api, key: string) => Promise<SessionView>} */
export const readSession = (api, key) => api.get(sessionPath(key));

/** @type {(api: Api, did: string) => Promise<AgentView>} */
export const readAgent = (api, did) => api.get(agentPath(did));

/** All of them, oldest first. @param {Api} api @param {string} key */
export async function readEntries(api, key) {
  /** @type {EntryView[]} */
  const entries = [];
  for (let from = /** @type {number | null} */ (0); from !== null; ) {
    /** @type {{ entries: EntryView[], next: number | null }} */
    const page = await api.get(`${sessionPath(key)}/entries`, { from });
    entries.push(...page.entries);
    from = page.next;
  }
  return entries;
}
