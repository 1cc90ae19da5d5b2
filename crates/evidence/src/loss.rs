//! What a succession may have lost, for the top of a page that a person reads.

use counterfoil_rules::Observation;
use counterfoil_tlog::Rotation;

use crate::{
    Logged,
    text::{clock, plain},
};

/// `None` unless this accepted entry of the policy's stream is a succession.
pub(crate) fn of(logged: &Logged) -> Option<String> {
    let Observation::Succession(succession) = logged.observation()? else {
        return None;
    };
    let ended: Rotation = succession.announcement.parse().ok()?;
    let (origin, kept) = (plain(ended.old.origin()), ended.head.size);
    let lost = match succession.reached.map(|it| it.saturating_sub(kept)) {
        None | Some(0) => "It is not known whether it had more".into(),
        Some(lost) => format!("It had at least {lost} more, which were lost"),
    };
    // The clock is not confirmed yet, so a succession is dated at about the copy's last entry.
    Some(format!(
        "Deposits may be missing. The log {origin} ended, and the ledger went on from a copy of its first {kept} entries, \
         which reach to about {}. {lost}. A later deposit is here only if it was deposited again, and then has the later time.",
        clock(logged.ruling.time_ms)
    ))
}
