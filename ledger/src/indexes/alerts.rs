//! Alerts by whom they concern. These rows follow from single entries, and not from a stream's state.
//!
//! ```text
//! Alerts       entry, finding → the alert
//! AlertLists   owner, 1 if acknowledged for that owner or else 0, entry, finding
//! AlertHashes  its hash, entry, finding
//! AlertCounts  → how many of each severity were raised, and how many are open
//! ```

use std::{collections::BTreeMap, sync::Arc};

use counterfoil_governance::{Alert, AlertId, AlertQuery, AlertStatus};
use counterfoil_rules::{Command, Message, Parsed};
use counterfoil_session::{World, access::Reach};
use counterfoil_statement::{Digest, Entry, EntryIndex, Severity, codec};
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
    /// Those that the operator has not acknowledged.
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

fn list_key(owner: &Owner, closed: bool, id: AlertId) -> Vec<u8> {
    Family::AlertLists.key(&[owner, &[closed.into()], &sortable(id)])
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

/// Each list that an alert is in, and whether it is closed there.
fn places(alert: &Alert) -> impl Iterator<Item = (Owner, bool)> {
    (alert.concerns.iter()).map(|concern| {
        let owner = concern.agent.map_or(EVERYONE, |agent| prefix(agent.0));
        (owner, concern.closed.is_some())
    })
}

pub(crate) fn get(rows: Rows<'_>, id: AlertId) -> Result<Option<Alert>, Error> {
    rows.get(Table::Index, &Family::Alerts.key(&[&sortable(id)]))
}

pub(crate) fn counts(rows: Rows<'_>) -> Result<AlertCounts, Error> {
    let stored = rows.get(Table::Index, &Family::AlertCounts.key(&[]))?;
    Ok(stored.unwrap_or_default())
}

/// The alerts that `entry` raises or acknowledges, as it leaves them.
pub(crate) fn changed_by(
    world: &dyn World,
    entry: &Entry,
    parsed: &Parsed,
) -> Vec<(AlertId, Alert)> {
    let raises = entry.ruling.findings.iter().any(|it| it.alert.is_some());
    let message = raises.then(|| parsed.statement.message_digest());
    let mut changed = Alert::raised_by(world, entry, message);
    if let Some((id, mut alert)) = acknowledged_by(world, entry, parsed) {
        alert.acknowledge(world, &parsed.statement, entry.index);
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
        let lists = places(alert).map(|(owner, closed)| list_key(&owner, closed, id));
        for key in lists.chain([hash_key(alert.hash, id)]) {
            writes.set(Table::Index, key, is_kept.then(Vec::new));
        }
        let row = is_kept.then(|| codec::encode(alert));
        writes.set(Table::Index, Family::Alerts.key(&[&sortable(id)]), row);
    }
    counts.retain(|_, count| count.raised > 0);
    let row = (!counts.is_empty()).then(|| codec::encode(counts));
    writes.set(Table::Index, Family::AlertCounts.key(&[]), row);
}

/// One page, newest first, and where the next one starts.
#[derive(Debug, Default)]
pub struct FoundAlerts {
    pub alerts: Vec<(AlertId, Alert, AlertStatus)>,
    pub next: Option<AlertId>,
}

impl View {
    pub fn alert_counts(&self) -> Result<BTreeMap<Severity, AlertCount>, Error> {
        counts(self.rows())
    }

    /// Up to `limit` of those within `reach`.
    pub fn alerts(
        &self,
        reach: &Reach,
        query: &AlertQuery,
        limit: usize,
    ) -> Result<FoundAlerts, Error> {
        let (rows, blinding) = (self.rows(), self.index_key());
        let party = query.party.as_ref().map(|did| owner(blinding, did));
        let own = owners(rows, blinding, reach, None)?;
        let searched = owners(rows, blinding, reach, party)?;
        // The operator's alert may be open where its party's is not.
        let closed: &[bool] = match query.status {
            Some(AlertStatus::Open) if party.is_none() => &[false],
            Some(AlertStatus::Acknowledged) => &[true],
            _ => &[false, true],
        };
        let (mut alerts, mut next) = (Vec::new(), query.cursor);
        for _ in 0..SCAN / STRIDE {
            let before = next.unwrap_or(AlertId::new(EntryIndex(u64::MAX), 0));
            let ends = [AlertId::new(EntryIndex(0), 0), before];
            let lists = searched.iter().flat_map(|owner| {
                let range = move |&closed: &bool| ends.map(|id| list_key(owner, closed, id)).into();
                closed.iter().map(range)
            });
            let ids = newest(rows, lists, STRIDE, |key, _| Ok((id_in(key)?, Some(()))))?;
            for &id in ids.keys().rev() {
                let alert = get(rows, id)?
                    .ok_or_else(|| Error::Damaged(format!("alert {id} is listed but missing")))?;
                let is_open = places(&alert).any(|(owner, closed)| !closed && own.contains(&owner));
                let status = match is_open {
                    true => AlertStatus::Open,
                    false => AlertStatus::Acknowledged,
                };
                let wanted = query.status.is_none_or(|wanted| wanted == status)
                    && query.severity <= Some(alert.severity)
                    && (query.code.as_ref())
                        .is_none_or(|code| code.eq_ignore_ascii_case(&alert.code))
                    && query.session.is_none_or(|key| alert.session == Some(key))
                    && party.is_none_or(|party| places(&alert).any(|(owner, _)| owner == party));
                if wanted && alerts.len() == limit {
                    return Ok(FoundAlerts { alerts, next });
                }
                alerts.extend(wanted.then_some((id, alert, status)));
                next = Some(id);
            }
            if ids.len() < STRIDE {
                return Ok(FoundAlerts { alerts, next: None });
            }
        }
        Ok(FoundAlerts { alerts, next })
    }
}
