//! The acknowledgement of an alert: a statement, so that the log shows who saw it and when.

use std::sync::Arc;

use counterfoil_session::{
    Judged, Judgement, Role, World,
    access::{self, Reach},
    check_repeat, invalid, refuse,
};
use counterfoil_statement::{Did, Digest, Entry, EntryIndex, Ruling, Statement, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::alert::raised::{Acknowledged, Alert, AlertId, Concern};

/// It is shown with its alert, on pages of up to 1,000.
const NOTE_BYTES: usize = 1_000;

/// The operator, an agent that it concerns, or an officer of that agent has seen an alert.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acknowledge {
    pub alert: AlertId,
    /// The alert's `hash`. It outranks the id, which after a succession may be another alert's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alert_hash: Option<Digest>,
    /// What was found or done. The signer's organisation and the operator can read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// The concerns of `alert` that an acknowledgement from within `reach` closes.
fn covered(alert: &Alert, world: &dyn World, reach: &Reach, rules: u32) -> Vec<bool> {
    let covers = |concern: &Concern| match reach {
        Reach::Everyone if rules >= 2 => concern.agent.is_none(),
        _ => concern.is_within(world, reach),
    };
    alert.concerns.iter().map(covers).collect()
}

impl Acknowledge {
    pub fn may_be_signed_by(world: &dyn World, signer: &Did, rules: u32) -> bool {
        match access::role(world, signer) {
            _ if *signer == world.config().operator => true,
            Some(Role::Officer) => true,
            Some(Role::Auditor) => false,
            _ => rules >= 2,
        }
    }

    /// Oldest first. There are several if one message has raised the same alert again.
    fn named(&self, world: &dyn World) -> Vec<(AlertId, Arc<Alert>)> {
        let find = |id| Some((id, Alert::of(world, id)?));
        let by_id = find(self.alert);
        match self.alert_hash {
            Some(hash) if by_id.as_ref().is_none_or(|(_, it)| it.hash != hash) => {
                let ids = world.alerts_hashed(hash).into_iter();
                ids.filter_map(|(entry, finding)| find(AlertId::new(entry, finding)))
                    .collect()
            }
            _ => Vec::from_iter(by_id),
        }
    }

    /// The alert that it closed under this `ruling`.
    pub fn closed(&self, world: &dyn World, ruling: &Ruling) -> Option<(AlertId, Arc<Alert>)> {
        let mut named = self.named(world).into_iter();
        named.find(|(id, _)| ruling.refers.is_none_or(|entry| entry == id.entry()))
    }

    pub fn judge(&self, world: &dyn World, statement: &Statement) -> Judged {
        let (signer, rules) = (statement.signer(), world.config().rules);
        let reach = Reach::of(world, signer);
        if !Self::may_be_signed_by(world, signer, rules) {
            let detail = match rules >= 2 {
                true => "An auditor only reads, and cannot acknowledge an alert.",
                false => "Only the operator or an officer may acknowledge an alert.",
            };
            return refuse("NOT_AUTHORISED", detail);
        }
        if self.note.as_ref().is_some_and(|it| it.len() > NOTE_BYTES) {
            return invalid(format!("A note is at most {NOTE_BYTES} bytes."));
        }
        let mut named = self.named(world);
        named.retain(|(_, alert)| alert.within(world, &reach).next().is_some());
        if named.is_empty() {
            return refuse("ALERT_NOT_FOUND", "There is no such alert.");
        }
        let earlier = named.iter().flat_map(|(_, alert)| &alert.acknowledged);
        check_repeat(
            statement.signed_message_digest(),
            earlier.map(|it| (it.message, it.entry)),
        )?;
        // One that is settled can still be acknowledged, since its signer may not know that yet.
        let is_open = |alert: &Alert| {
            let mut concerns = (alert.concerns.iter()).zip(covered(alert, world, &reach, rules));
            concerns.any(|(it, is_covered)| is_covered && !it.is_acknowledged_for(&reach))
        };
        let Some((id, _)) = named.iter().find(|(_, alert)| is_open(alert)) else {
            let detail = "The alert has been acknowledged already.";
            return refuse("ALREADY_ACKNOWLEDGED", detail);
        };
        Ok(Judgement {
            refers: self.alert_hash.map(|_| id.entry()),
            ..Judgement::accept(world.stream(Subject::Acknowledgements(signer)))
        })
    }
}

impl Alert {
    /// Takes in the accepted acknowledgement of `entry`.
    pub fn acknowledge(&mut self, world: &dyn World, statement: &Statement, entry: &Entry) {
        let (reach, rules) = (Reach::of(world, statement.signer()), entry.ruling.rules);
        self.acknowledged.push(Acknowledged {
            entry: entry.index,
            message: statement.signed_message_digest(),
            covers: covered(self, world, &reach, rules),
            is_agents_own: rules >= 2 && matches!(reach, Reach::Own(_)),
        });
        self.close();
    }

    /// Leaves it as if the acknowledgement of `entry`, which is erased, had never been.
    pub fn forget(&mut self, entry: EntryIndex) {
        self.acknowledged.retain(|it| it.entry != entry);
        self.close();
    }

    fn close(&mut self) {
        for (at, concern) in self.concerns.iter_mut().enumerate() {
            [concern.closed, concern.seen] = [false, true].map(|is_agents_own| {
                let mut all = self.acknowledged.iter();
                let first = all.find(|it| it.covers[at] && it.is_agents_own == is_agents_own);
                first.map(|it| it.entry)
            });
        }
    }
}
