// On a session's page: who else may read it, and the first step of a dispute.

import { unless } from "../ledger/api.js";
import { sessionPath } from "../ledger/reads.js";
import { h } from "./dom.js";
import { DAY_MS, minute } from "./format.js";
import { choice, field, input } from "./forms.js";
import { card, code, hint } from "./layout.js";
import { asDid } from "./names.js";
import { complain, object } from "./pleading.js";
import { readParts, unauthorised } from "./speaking.js";
import { table } from "./table.js";

/** @import { Grant, GrantScope, SessionView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */
/** @import { Part } from "./speaking.js" */

/** @type {Record<GrantScope, string>} */
const SCOPES = { record: "The record of the deal", evidence: "Every message, and the evidence bundle", full: "All that, and the exhibits' files" };

/** @param {Part} part */
function give(part) {
  return part.may("grant") && part.asks("Let someone read it", {
    title: "Let someone read this session",
    fields: () => [
      field("The reader's DID", input("grantee", { required: true }), "The reader need not be enrolled. The other party can see the grant."),
      choice("What may they read?", "scope", Object.entries(SCOPES), "evidence"),
      field("For how many days?", input("days", { type: "number", min: 1, value: 30, required: true })),
    ],
    confirm: "Sign the grant",
    logged: "Your grant",
    message: ({ grantee, scope, days }) => ({ type: "grant", grantee: asDid(grantee), scope, expires: new Date(part.visit.api.ledger.now() + Number(days) * DAY_MS - 60_000).toISOString() }),
  });
}

/** @param {Part} part @param {Grant} grant */
function revoke(part, { grantor, grantee, hash }) {
  return part.may("grant") && grantor === part.party && part.asks("End", {
    title: "End this grant?",
    fields: () => hint(part.visit.names.name(grantee), " can then read no more of this session, and keeps what it has downloaded."),
    confirm: "Sign and end it",
    logged: "The end of your grant",
    message: () => ({ type: "grant_revocation", grant_hash: hash }),
  });
}

/** @param {Visit} visit @param {SessionView} session */
export async function speakingCard(visit, session) {
  const { api, names } = visit;
  /** @type {[Part[], Grant[] | null]} */
  const [all, grants] = await Promise.all([readParts(visit, session), api.get(`${sessionPath(session.key)}/grants`).catch(unless("OUT_OF_SCOPE"))]);
  const parts = all.filter((it) => it.party);
  const buttons = (/** @type {Part} */ part) => [
    parts.length > 1 && h("h3", {}, "For ", names.name(part.party ?? "")),
    unauthorised(part),
    h("div", { class: "actions" }, complain(part), object(part), give(part)),
  ];
  return Boolean(parts.length || grants?.length) && card("Complaints and access",
    parts.map(buttons),
    grants && grants.length > 0 && table([
      ["Open to", ({ grantee }) => [names.name(grantee), h("small", {}, code(grantee))], "wide"],
      ["Reads", ({ scope }) => SCOPES[scope]],
      ["Given by", ({ grantor }) => names.name(grantor)],
      ["Until (UTC)", ({ expires_ms }) => minute(expires_ms)],
      ["Grant", (grant) => parts.map((part) => revoke(part, grant)), "figure"],
    ], grants));
}
