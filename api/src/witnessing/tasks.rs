//! The writer's tasks: one opens rounds, and one asks each outside party.

use std::{sync::Arc, time::Duration};

use tokio::{
    task::JoinSet,
    time::{sleep, timeout},
};

use super::{
    Witnessing, cosign,
    rounds::{Round, size_of},
    stamp,
};

/// However many bundles ask, a witness is sent no more than one new checkpoint in this time.
const ROUND_PAUSE: Duration = Duration::from_secs(1);

pub(crate) fn spawn(witnessing: &Arc<Witnessing>, background: &mut JoinSet<()>) {
    if witnessing.is_configured() {
        let (role, shared) = (witnessing.ledger.role(), witnessing.clone());
        background.spawn(role.while_writer(move || run(shared.clone())));
    }
}

async fn run(witnessing: Arc<Witnessing>) {
    let mut tasks = JoinSet::new();
    // The last writer may have gathered more since this node started.
    if !witnessing.ledger.role().is_alone()
        && let Ok(kept) = witnessing.restore(&witnessing.ledger.view())
    {
        witnessing.state.send_modify(|state| {
            (state.rounds, state.witnesses, state.authority) =
                (kept.rounds, kept.witnesses, kept.authority);
        });
    }
    tasks.spawn(open_rounds(witnessing.clone()));
    tasks.spawn(stamp::run(witnessing.clone()));
    for place in 0..witnessing.witnesses.members.len() {
        tasks.spawn(cosign::run(witnessing.clone(), place));
    }
    while tasks.join_next().await.is_some() {}
}

async fn open_rounds(witnessing: Arc<Witnessing>) {
    let mut checkpoints = witnessing.ledger.watch();
    loop {
        let size = size_of(witnessing.state.borrow().rounds.newest());
        let wanted = witnessing.until(|state| state.round_wanted > size);
        let until_due = witnessing.witnesses.every.saturating_sub(ROUND_PAUSE);
        let _ = timeout(until_due, wanted).await;
        // Moving on sooner would leave fast and slow witnesses on different checkpoints for ever.
        witnessing
            .until(|state| state.rounds.newest().is_none_or(|it| state.is_settled(it)))
            .await;
        let grown = checkpoints.wait_for(|it| it.head().size > size).await;
        let Ok(round) = grown.map(|it| Round::of(&it)) else {
            return;
        };
        witnessing.change(|rounds| rounds.open(round)).await;
        sleep(ROUND_PAUSE).await;
    }
}
