// One session: where it stands, what was offered and agreed, and who said what.

import { unless } from "../ledger/api.js";
import { readEntries, readSession } from "../ledger/reads.js";
import { address } from "../parts/address.js";
import { h } from "../parts/dom.js";
import { bundleButton } from "../parts/download.js";
import { minute } from "../parts/format.js";
import { speakingCard } from "../parts/grants.js";
import { back, card, code, columns, facts, heading, hint, notice } from "../parts/layout.js";
import { offers } from "../parts/offers.js";
import { record } from "../parts/record.js";
import { erasureWarning, readOptions, retentionCard } from "../parts/retention.js";
import { standing } from "../parts/sessions.js";
import { timeline } from "../parts/timeline.js";
import { inWords } from "../parts/wording.js";

/** @import { SessionView } from "../ledger/types.js" */
/** @import { Visit } from "../visit.js" */

/** What a reader must know before relying on the rest. @param {Visit} visit @param {SessionView} session */
function caveats({ names }, { key, dispute, superseded_by, provisional, contested, unheard, equivocators, objectors, findings, description }) {
  const seeDispute = h("a", { href: address("disputes", key) }, "See the dispute");
  return [
    dispute && (dispute.open ? notice("bad", "This deal is in dispute. ", seeDispute) : notice("quiet", "A dispute over this deal has ended. ", seeDispute)),
    superseded_by && notice("quiet", "It goes on as ", h("a", { href: address("sessions", superseded_by) }, "another session"), "."),
    contested && notice("bad", "Two signed acts claimed the same place. The first stands, and the second is kept below as refused."),
    equivocators.map((did) => notice("bad", names.name(did), " deposited two different acts of its own for one place.")),
    unheard.map((did) => notice("doubt", names.name(did), " has deposited nothing here. ", description.if_unheard)),
    objectors.map((did) => notice("doubt", names.name(did), " has lodged an objection.")),
    provisional && notice("doubt", "The state rests on one party's word or on silence. A signed act may yet change it."),
    description.cautions?.map((caution) => notice("doubt", caution)),
    findings.map((finding) => notice("doubt", inWords(finding.detail))),
  ];
}

const erased = () => [
  back(address("sessions"), "Sessions"),
  heading("This session has been erased", "Nobody can read it any more. Evidence that was downloaded before still verifies."),
  h("p", {}, h("a", { href: address("retention") }, "See when and why")),
];

/** @param {Visit} visit */
export async function session(visit) {
  const { api, names } = visit;
  const found = await readSession(api, visit.argument).catch(unless("ERASED"));
  if (!found) return erased();
  const [entries, options, speaking] = await Promise.all([
    readEntries(api, found.key).catch(unless("OUT_OF_SCOPE")),
    readOptions(api, found.key),
    speakingCard(visit, found),
  ]);
  const kept = { session: found, options };
  const { title, roles, protocol, outcome } = found.description;
  return [
    back(address("sessions"), "Sessions"),
    heading(found.id, title?.text, entries && bundleButton(api, found.key, "primary")),
    erasureWarning(visit, kept),
    caveats(visit, found),
    card("", facts({
      State: standing(found),
      [roles[0]]: names.agent(found.initiator),
      [roles[1]]: found.responder && names.agent(found.responder),
      Protocol: protocol,
      "Opened (UTC)": minute(found.opened_ms),
    }, "strip"), hint(outcome)),
    columns(entries && offers(visit, found, entries), record(visit, found)),
    speaking,
    retentionCard(visit, kept),
    entries ? timeline(visit, found, entries) : notice("quiet", "Your grant covers the record, and not the messages."),
    hint("Session key ", code(found.key)),
  ];
}
