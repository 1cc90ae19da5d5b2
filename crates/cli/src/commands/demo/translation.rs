//! The ACNBP paper's translation example, played twice: to a commit, and to an abort.

use anyhow::{Context, Result};
use counterfoil_acnbp::Outcome;
use counterfoil_client::{Client, Command, Deposit, Enrol, Protocol, SessionQuery, SessionView};
use counterfoil_testkit::acnbp::{Cast, translation};

use super::{
    screening,
    stage::{Stage, accepted, scene},
};
use crate::{
    table::{Table, cell},
    timeline,
};

const REQUESTER: &str = "LegalBot";
const SIDES: [&str; 2] = [REQUESTER, Cast::TRANSLATORS[0]];

pub async fn play(stage: &Stage) -> Result<()> {
    let cast = Cast::generate();
    let enrol = Enrol {
        organisation: Some(REQUESTER.into()),
        ..Enrol::new(cast.requester.did().clone())
    };
    accepted(&stage.operator, Command::Enrol(enrol)).await?;
    let requester = stage.operator.acting_as(cast.requester.clone());
    screening::before(stage, &requester, &cast).await?;

    let (sessions, bound) = negotiate(
        &requester,
        &cast,
        "contract-translation",
        Outcome::Committed,
    )
    .await?;
    scene(
        "One requester, four translators",
        "LegalBot needs a contract in French. In ACNBP it screens four agents and asks\n\
         three. It sees all of its sessions; each translator sees only its own.",
    );
    let mut table = Table::new(&["WITH", "STATE", "FINDINGS"]);
    for session in sessions.iter().rev() {
        let provider = session.parties.responder.as_ref();
        let rank = cast
            .translators
            .iter()
            .position(|it| Some(it.did()) == provider);
        let entries = requester.entries(session.key).await?;
        let mut codes: Vec<_> = entries
            .iter()
            .flat_map(|entry| &entry.findings)
            .map(|it| &*it.code)
            .collect();
        codes.dedup();
        let with = rank.map_or("(pre-screening)", |rank| Cast::TRANSLATORS[rank]);
        table.row([
            cell(with),
            cell(timeline::state(session)),
            cell(codes.join(", ")),
        ]);
    }
    table.print();

    scene(
        "The binding",
        "Both sign the same skills and terms. The work meets its guarantees, LegalBot\n\
         commits, and the ledger itself writes the last step.",
    );
    timeline::print_entries(&bound, &requester.entries(bound.key).await?, SIDES);
    say!();
    timeline::print_deal(&requester.session(bound.key).await?);
    let lead = "The commit is an outcome that both signed for. It is the only way to earn.";
    screening::after(&requester, &cast, "A record", lead).await?;

    let (_, aborted) = negotiate(&requester, &cast, "annex-translation", Outcome::Aborted).await?;
    scene(
        "An abort",
        "On a second job LegalBot finds more errors than were guaranteed. It aborts,\n\
         and claims the penalty that both had signed.",
    );
    let mut entries = requester.entries(aborted.key).await?;
    entries.retain(|entry| {
        entry
            .message
            .get("bindingId")
            .or(entry.message.get("binding"))
            .is_some()
    });
    timeline::print_entries(&aborted, &entries, SIDES);

    let lead = "The abort counts against the translator at once, though for less while it can\n\
                still answer. No claim of its own makes up for that.";
    screening::after(&requester, &cast, "The same screening again", lead).await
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
    let bound = sessions
        .iter()
        .find(|it| !it.deal["binding"].is_null())
        .cloned();
    Ok((sessions, bound.context("no session has a binding")?))
}
