//! The voice of each message of one session. A sender's name can be forged, so only the
//! depositor's own signature makes a message its own word.

use std::collections::HashSet;

use counterfoil_a2cn::ActKind;
use counterfoil_rules::signed_by;
use counterfoil_session::World;
use counterfoil_statement::{Did, Protocol, SessionRef, Voice};
use itertools::Itertools;

use super::{
    item::Item,
    order,
    placement::{Message, Placed, Reason, Unplaced},
    refusals::{Errors, refused},
};
use crate::kind::Sender;

pub(super) struct Voices<'a> {
    pub depositor: &'a Did,
    /// It knows the depositor's keys.
    pub keys: &'a dyn World,
    pub errors: &'a Errors,
}

impl Voices<'_> {
    /// Drops copies, and moves to `left_out` the acts that were refused and are not the depositor's.
    pub fn give(
        &self,
        session: SessionRef,
        items: Vec<&Item>,
        left_out: &mut Vec<Unplaced>,
    ) -> Placed {
        let mut items = Vec::from_iter(items.into_iter().unique_by(|item| item.digest));
        let sender = |item: &Item| item.kind.sender(&item.message, &session, self.depositor);
        let is_signed = |item: &&&Item| {
            matches!(sender(item), Sender::You | Sender::Signatures)
                && signed_by(self.keys, Protocol::A2cn, &item.message).as_ref()
                    == Some(self.depositor)
        };
        let signed = HashSet::from_iter(items.iter().filter(is_signed).map(|item| item.digest));
        let refused = refused(&items, self.errors, self.depositor, &signed);
        order::sort(&mut items, |item| !refused.contains(&item.digest));

        let own = items
            .iter()
            .filter(|it| signed.contains(&it.digest) && !refused.contains(&it.digest));
        let last_signed = own.filter_map(|it| it.sequence()).max();

        let mut messages = Vec::new();
        for item in items {
            let source = item.source.clone();
            let voice = match (
                signed.contains(&item.digest),
                refused.contains(&item.digest),
            ) {
                (true, false) => Voice::Own,
                (true, true) => Voice::Refused,
                (false, false) => Voice::Filed,
                // Filed, it would take the place that it never had.
                (false, true) => {
                    // Its sender could have written every sign, unless the depositor went on.
                    let is_doubtful = ActKind::of(&item.message) == Some(ActKind::Acceptance)
                        && last_signed < item.sequence();
                    let reason = if is_doubtful {
                        Reason::SaidToBeRefused
                    } else {
                        Reason::Refused
                    };
                    left_out.push(Unplaced { source, reason });
                    continue;
                }
            };
            messages.push(Message {
                source,
                json: item.message.clone(),
                sender: sender(item),
                is_signed: signed.contains(&item.digest),
                voice,
            });
        }
        Placed {
            protocol: Protocol::A2cn,
            session,
            messages,
        }
    }
}
