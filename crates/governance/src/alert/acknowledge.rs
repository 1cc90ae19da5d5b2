//! The acknowledgement of an alert: a statement, so that the log shows who saw it and when.

use std::sync::Arc;

use counterfoil_session::{
    Judged, Judgement, Role, World,
    access::{self, Reach},
    check_repeat, invalid, refuse,
};
use counterfoil_statement::{Digest, EntryIndex, Ruling, Statement, Subject};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::alert::raised::{Alert, AlertId};

/// It is shown with its alert, on pages of up to 1,000.
const NOTE_BYTES: usize = 1_000;

/// The operator, or an officer of a party's organisation, has seen an alert.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acknowledge {
    pub alert: AlertId,
    /// The alert's `hash`. It outranks the id, which after a succession may be another alert's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alert_hash: Option<Digest>,
    /// What was found or done. All for whom this closes the alert can read it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Acknowledge {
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
        let signer = statement.signer();
        let reach = Reach::of(world, signer);
        if reach != Reach::Everyone && access::role(world, signer) != Some(Role::Officer) {
            let detail = "Only the operator or an officer may acknowledge an alert.";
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
            earlier.map(|(at, said, _)| (*said, *at)),
        )?;
        let is_open = |alert: &Alert| alert.within(world, &reach).any(|it| it.closed.is_none());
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
    pub fn acknowledge(&mut self, world: &dyn World, statement: &Statement, entry: EntryIndex) {
        let reach = Reach::of(world, statement.signer());
        let covered = self.concerns.iter().map(|it| it.is_within(world, &reach));
        self.acknowledged
            .push((entry, statement.signed_message_digest(), covered.collect()));
        self.close();
    }

    /// Leaves it as if the acknowledgement of `entry`, which is erased, had never been.
    pub fn forget(&mut self, entry: EntryIndex) {
        self.acknowledged.retain(|(own, ..)| *own != entry);
        self.close();
    }

    fn close(&mut self) {
        for (at, concern) in self.concerns.iter_mut().enumerate() {
            let first = self.acknowledged.iter().find(|(.., covered)| covered[at]);
            concern.closed = first.map(|(entry, ..)| *entry);
        }
    }
}
