//! Alerts by whom they concern. These rows follow from single entries, and not from a stream's state.
//!
//! ```text
//! Alerts       entry, finding → the alert
//! AlertLists   owner, its progress for that owner, severity, entry, finding
//! AlertHashes  its hash or its matter's, entry, finding
//! AlertCounts  → how many of each severity were raised, and how many are open
//! ```

use std::{cmp::Ordering, collections::BTreeMap, sync::Arc};

use counterfoil_governance::{Alert, AlertId, AlertOrder, AlertQuery, AlertStatus};
use counterfoil_rules::{Command, Message, Parsed};
use counterfoil_session::{World, access::Reach};
use counterfoil_statement::{Digest, Entry, EntryIndex, Severity, codec};
use itertools::iproduct;
use serde::{Deserialize, Serialize};

use super::{
    keys::{Family, end_of, newest, prefix},
    lists::{EVERYONE, Owner, owner, owners},
};
use crate::{
    Error, View,
    store::{Rows, Table, Writes},
};

/// The most alerts that one page looks at, so that a filter which matches few is still quick.
const SCAN: usize = 10_000;

/// Ids taken from the lists at a time.
const STRIDE: usize = 256;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct AlertCount {
    pub raised: u64,
    /// Those that are not settled, and that the operator has not acknowledged.
    pub open: u64,
}

pub(crate) type AlertCounts = BTreeMap<Severity, AlertCount>;

fn sortable(id: AlertId) -> Vec<u8> {
    [&id.entry().0.to_be_bytes()[..], &id.finding().to_be_bytes()].concat()
}

fn id_in(key: &[u8]) -> Result<AlertId, Error> {
    let [entry @ .., high, low] = end_of::<10>(key)?;
    let entry = EntryIndex(u64::from_be_bytes(entry));
    Ok(AlertId::new(entry, u16::from_be_bytes([high, low])))
}

/// How far an alert is dealt with, for one owner.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    Open,
    Closed,
    /// Closed for the agent, and open for those who oversee it.
    Seen,
}

impl Progress {
    const ALL: [Self; 3] = [Self::Open, Self::Closed, Self::Seen];

    fn status(self, reach: &Reach) -> AlertStatus {
        match (self, reach) {
            (Self::Closed, _) | (Self::Seen, Reach::Own(_)) => AlertStatus::Acknowledged,
            _ => AlertStatus::Open,
        }
    }
}

fn list_key(owner: &Owner, progress: Progress, severity: Severity, id: AlertId) -> Vec<u8> {
    Family::AlertLists.key(&[owner, &[progress as u8, severity as u8], &sortable(id)])
}

/// The severity and the id in a [`list_key`].
fn listed(key: &[u8]) -> Result<(u8, AlertId), Error> {
    let [severity, ..] = end_of::<11>(key)?;
    Ok((severity, id_in(key)?))
}

fn hash_key(hash: Digest, id: AlertId) -> Vec<u8> {
    Family::AlertHashes.key(&[&hash.0, &sortable(id)])
}

pub(crate) fn hashed(rows: Rows<'_>, hash: Digest) -> Result<Vec<AlertId>, Error> {
    let ends = [0, u64::MAX].map(|entry| hash_key(hash, AlertId::new(EntryIndex(entry), 0)));
    let ids = newest(rows, [ends.into()], SCAN, |key, _| {
        Ok((id_in(key)?, Some(())))
    })?;
    Ok(ids.into_keys().collect())
}

/// Each list that an alert is in.
fn places(alert: &Alert) -> impl Iterator<Item = (Owner, Progress)> {
    (alert.concerns.iter()).map(|concern| {
        let owner = concern.agent.map_or(EVERYONE, |agent| prefix(agent.0));
        match (concern.closed.or(alert.settled), concern.seen) {
            (Some(_), _) => (owner, Progress::Closed),
            (None, Some(_)) => (owner, Progress::Seen),
            (None, None) => (owner, Progress::Open),
        }
    })
}

pub(crate) fn get(rows: Rows<'_>, id: AlertId) -> Result<Option<Alert>, Error> {
    rows.get(Table::Index, &Family::Alerts.key(&[&sortable(id)]))
}

pub(crate) fn counts(rows: Rows<'_>) -> Result<AlertCounts, Error> {
    let stored = rows.get(Table::Index, &Family::AlertCounts.key(&[]))?;
    Ok(stored.unwrap_or_default())
}

/// The alerts that `entry` raises, settles or acknowledges, as it leaves them.
pub(crate) fn changed_by(
    world: &dyn World,
    entry: &Entry,
    parsed: &Parsed,
) -> Vec<(AlertId, Alert)> {
    let mut changed = Alert::raised_by(world, entry, Some(&parsed.statement));
    changed.extend(Alert::settled_by(world, entry, &parsed.statement));
    if let Some((id, mut alert)) = acknowledged_by(world, entry, parsed) {
        alert.acknowledge(world, &parsed.statement, entry);
        changed.push((id, alert));
    }
    changed
}

pub(crate) fn acknowledged_by(
    world: &dyn World,
    entry: &Entry,
    parsed: &Parsed,
) -> Option<(AlertId, Alert)> {
    match &parsed.message {
        Ok(Message::Command(Command::Acknowledge(it))) if entry.ruling.accepted() => {
            let (id, alert) = it.closed(world, &entry.ruling)?;
            Some((id, Arc::unwrap_or_clone(alert)))
        }
        _ => None,
    }
}

/// The rows by which an alert changes. An erased one is `None`, and leaves the counts too.
pub(crate) fn write(
    id: AlertId,
    (before, after): (Option<&Alert>, Option<&Alert>),
    counts: &mut AlertCounts,
    writes: &mut Writes,
) {
    for (alert, is_kept) in [(before, false), (after, true)] {
        let Some(alert) = alert else { continue };
        let (count, step) = (
            counts.entry(alert.severity).or_default(),
            if is_kept { 1 } else { -1 },
        );
        count.raised = count.raised.saturating_add_signed(step);
        count.open = (count.open).saturating_add_signed(step * i64::from(alert.is_open()));
        let lists =
            places(alert).map(|(owner, progress)| list_key(&owner, progress, alert.severity, id));
        for key in lists.chain(alert.hashes().map(|hash| hash_key(hash, id))) {
            writes.set(Table::Index, key, is_kept.then(Vec::new));
        }
        let row = is_kept.then(|| codec::encode(alert));
        writes.set(Table::Index, Family::Alerts.key(&[&sortable(id)]), row);
    }
    counts.retain(|_, count| count.raised > 0);
    let row = (!counts.is_empty()).then(|| codec::encode(counts));
    writes.set(Table::Index, Family::AlertCounts.key(&[]), row);
}

/// One page, and where the next one starts.
#[derive(Debug, Default)]
pub struct FoundAlerts {
    pub alerts: Vec<(AlertId, Alert, AlertStatus)>,
    pub next: Option<AlertId>,
}

impl View {
    pub fn alert_counts(&self) -> Result<BTreeMap<Severity, AlertCount>, Error> {
        counts(self.rows())
    }

    /// Up to `limit` of those within `reach`. `None` if the worst are to come first, and the cursor
    /// is no alert within it.
    pub fn alerts(
        &self,
        reach: &Reach,
        query: &AlertQuery,
        limit: usize,
    ) -> Result<Option<FoundAlerts>, Error> {
        let (rows, blinding) = (self.rows(), self.index_key());
        let party = query.party.as_ref().map(|did| owner(blinding, did));
        let own = owners(rows, blinding, reach, None)?;
        let searched = owners(rows, blinding, reach, party)?;
        let status_of = |alert: &Alert| {
            let ours = places(alert).filter(|(owner, _)| own.contains(owner));
            ours.map(|(_, progress)| progress.status(reach)).min()
        };
        // The operator's status of an alert says nothing of its party's.
        let in_lists = query.status.filter(|_| party.is_none());
        let mut kinds = Vec::from_iter(iproduct!(Progress::ALL, Severity::ALL));
        kinds.retain(|(progress, severity)| {
            in_lists.is_none_or(|it| it == progress.status(reach))
                && query.severity <= Some(*severity)
        });
        // Alerts come by rank, and then by id, both falling.
        let is_ranked = query.order == Some(AlertOrder::Worst);
        let rank = |severity: u8| if is_ranked { severity } else { 0 };
        let [first, last] = [0, u64::MAX].map(|entry| AlertId::new(EntryIndex(entry), 0));
        let mut before = match query.cursor {
            None => (u8::MAX, last),
            Some(id) if !is_ranked => (0, id),
            Some(id) => match get(rows, id)?.filter(|it| status_of(it).is_some()) {
                Some(alert) => (alert.severity as u8, id),
                None => return Ok(None),
            },
        };
        let mut alerts = Vec::new();
        for _ in 0..SCAN / STRIDE {
            let lists =
                iproduct!(&searched, &kinds).filter_map(|(owner, &(progress, severity))| {
                    let end = match rank(severity as u8).cmp(&before.0) {
                        Ordering::Less => last,
                        Ordering::Equal => before.1,
                        Ordering::Greater => return None,
                    };
                    Some(
                        [first, end]
                            .map(|id| list_key(owner, progress, severity, id))
                            .into(),
                    )
                });
            let found = newest(rows, lists, STRIDE, |key, _| {
                listed(key).map(|(severity, id)| ((rank(severity), id), Some(())))
            })?;
            for &place @ (_, id) in found.keys().rev() {
                let damaged = || Error::Damaged(format!("alert {id} is listed but missing"));
                let alert = get(rows, id)?.ok_or_else(damaged)?;
                let status = status_of(&alert).ok_or_else(damaged)?;
                let wanted = query.status.is_none_or(|wanted| wanted == status)
                    && (query.code.as_ref())
                        .is_none_or(|code| code.eq_ignore_ascii_case(&alert.code))
                    && query.session.is_none_or(|key| alert.session == Some(key))
                    && party.is_none_or(|party| places(&alert).any(|(owner, _)| owner == party));
                if wanted && alerts.len() == limit {
                    let next = Some(before.1);
                    return Ok(Some(FoundAlerts { alerts, next }));
                }
                alerts.extend(wanted.then_some((id, alert, status)));
                before = place;
            }
            if found.len() < STRIDE {
                return Ok(Some(FoundAlerts { alerts, next: None }));
            }
        }
        let next = Some(before.1);
        Ok(Some(FoundAlerts { alerts, next }))
    }
}
