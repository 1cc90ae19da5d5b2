// The orders that limit or end someone's access, or restore it.

import { refresh } from "../address.js";
import { asking, done, field, textarea } from "../forms.js";
import { hint } from "../layout.js";

/** @import { Api } from "../../ledger/api.js" */

const MEASURES = {
  quarantine: {
    type: "quarantine", label: "Quarantine", outcome: "Quarantined",
    effect: "An agent can then only answer, withdraw and read. An officer or an auditor no longer sees the organisation's affairs. You can release it later.",
  },
  release: { type: "release", label: "Release", outcome: "Released", effect: "This ends the quarantine." },
  unpin: { type: "unpin", label: "Unpin", outcome: "Unpinned", effect: "The pinned keys are retired, and the DID's host is asked for its keys again." },
  revoke: {
    type: "revoke_agent", label: "Revoke", outcome: "Revoked",
    effect: "None of its keys counts from now on, and this cannot be undone. What it signed before stays in the log.",
  },
  revokeKey: {
    type: "revoke_key", label: "Revoke key", outcome: "The key is revoked",
    effect: "Nothing signed with this key counts from now on, and this cannot be undone. If the DID is itself this key, that revokes the DID.",
  },
  cancel: {
    type: "revoke_agent", label: "Cancel invitation", outcome: "The invitation is cancelled",
    effect: "The link stops working. If someone has just used it, their access ends too.",
  },
  unseat: {
    type: "revoke_agent", label: "Revoke access", outcome: "The invitation is cancelled",
    effect: "Whoever has used this link loses their access, and this cannot be undone. What they signed stays in the log.",
  },
};

/**
 * @param {Api} api @param {keyof typeof MEASURES} which
 * @param {string} whom In words. @param {{ did: string, key?: string }} subject
 */
export function measure(api, which, whom, subject) {
  const { type, label, outcome, effect } = MEASURES[which];
  return asking(label, {
    title: `${label}: ${whom}`,
    fields: () => [
      hint(effect),
      field("Ground (optional)", textarea("ground", { rows: 2 }), "It is logged. Whom it is about, their organisation and the operator can read it."),
    ],
    confirm: `Sign and ${label.toLowerCase()}`,
    submit: async ({ ground }) => {
      const { index, findings } = await api.deposit({ type, ...subject, ground: ground || undefined });
      done([`${outcome}, in entry ${index}.`, ...findings.map((it) => it.detail)].join(" "));
      refresh();
    },
  });
}
