//! The ACNBP paper's translation example, played twice: to a commit, and to an abort.
//! LegalBot screens the four translators before it knows any, and again after each deal.

use anyhow::{Context, Result};
use counterfoil_acnbp::Outcome;
use counterfoil_client::{Client, Deposit, Protocol, RegistryMessage, SessionQuery, SessionView};
use counterfoil_reputation::SecurityLevel;
use counterfoil_testkit::acnbp::{Cast, translation};
use itertools::Itertools;
use serde_json::Value;

use super::stage::{Stage, accepted, scene};
use crate::{shortlist, table, timeline};

const REQUESTER: &str = "LegalBot";
const SIDES: [&str; 2] = [REQUESTER, Cast::TRANSLATORS[0]];

pub async fn play(stage: &Stage) -> Result<()> {
    let cast = Cast::generate();
    stage.enrol(&cast.requester, Some(REQUESTER)).await?;
    let requester = stage.operator.acting_as(cast.requester.clone());
    let named = Cast::records().into_iter().zip(Cast::TRANSLATORS);
    for (translator, (mut record, name)) in cast.translators.iter().zip(named) {
        record.title = name.into();
        stage.enrol(translator, None).await?;
        let translator = requester.acting_as(translator.clone());
        accepted(&translator, RegistryMessage::register(record)).await?;
    }
    scene(
        "Whom to trust",
        "Four translators are in the registry. LegalBot asks for French, prefers legal\n\
         training, and requires basic security. None has a record yet.",
    );
    screen(&requester).await?;

    let id = "contract-translation";
    let (sessions, bound) = negotiate(&requester, &cast, id, Outcome::Committed).await?;
    scene(
        "One requester, four translators",
        "LegalBot needs a contract in French. In ACNBP it screens four agents and asks\n\
         three. It sees all of its sessions; each translator sees only its own.",
    );
    let mut rows = Vec::new();
    for session in sessions.iter().rev() {
        rows.push((session, requester.entries(session.key).await?));
    }
    table::list(rows, |row, (session, entries)| {
        let provider = session.parties.responder.as_ref();
        let with = provider.and_then(|did| translator(&cast, did.as_str()));
        let findings = entries.iter().flat_map(|entry| &entry.findings);
        row.column("WITH", with.unwrap_or("(pre-screening)"))
            .column("STATE", timeline::state(session))
            .column("FINDINGS", findings.map(|it| &it.code).dedup().join(", "));
    });

    scene(
        "The binding",
        "Both sign the same skills and terms. The work meets its guarantees, LegalBot\n\
         commits, and the ledger itself writes the last step.",
    );
    timeline::print_entries(&bound, &requester.entries(bound.key).await?, SIDES);
    say!();
    timeline::print_deal(&requester.session(bound.key).await?);
    let lead = "The commit is an outcome that both signed for. It is the only way to earn.";
    scene("A record", lead);
    screen(&requester).await?;

    let (_, aborted) = negotiate(&requester, &cast, "annex-translation", Outcome::Aborted).await?;
    scene(
        "An abort",
        "On a second job LegalBot finds more errors than were guaranteed. It aborts,\n\
         and claims the penalty that both had signed.",
    );
    let mut entries = requester.entries(aborted.key).await?;
    let binds = |message: &Value| {
        message
            .get("bindingId")
            .or(message.get("binding"))
            .is_some()
    };
    entries.retain(|entry| binds(&entry.message));
    timeline::print_entries(&aborted, &entries, SIDES);

    let lead = "For LegalBot its own abort counts at once and in full. No claim makes up for it.\n\
                Others see it after midnight UTC, and for less while it can be answered.";
    scene("The same screening again", lead);
    screen(&requester).await
}

fn translator(cast: &Cast, did: &str) -> Option<&'static str> {
    let mut named = cast.translators.iter().zip(Cast::TRANSLATORS);
    Some(named.find(|(it, _)| it.did().as_str() == did)?.1)
}

async fn screen(requester: &Client) -> Result<()> {
    let mut request = Cast::screening();
    request.security.min_level = SecurityLevel::Basic;
    let answer = requester.screen(&request).await?;
    shortlist::print(&answer);
    Ok(())
}

/// Returns the negotiation's sessions, and the one that was bound.
async fn negotiate(
    requester: &Client,
    cast: &Cast,
    id: &str,
    ending: Outcome,
) -> Result<(Vec<SessionView>, SessionView)> {
    for step in translation(cast, id, jiff::Timestamp::now().as_millisecond(), ending) {
        let deposit = Deposit::in_session(Protocol::Acnbp, &step.session, step.message);
        accepted(&requester.acting_as(step.signer), deposit).await?;
    }
    let query = SessionQuery {
        id: Some(id.into()),
        ..SessionQuery::default()
    };
    let sessions = requester.all_sessions(query).await?;
    let bound = sessions.iter().find(|it| !it.deal["binding"].is_null());
    let bound = bound.cloned().context("no session has a binding")?;
    Ok((sessions, bound))
}
