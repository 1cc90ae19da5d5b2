//! Messages that are signed tokens. Their protocol says where each goes, and whose it is.

use counterfoil_rules::profiles;
use counterfoil_session::{Given, Side, SortedMessage};
use counterfoil_statement::{Digest, Protocol, Voice};
use itertools::Itertools;
use serde_json::Value;

use super::placement::{Message, Placed, Placement, Reason, Source, Unplaced};
use crate::{Did, Verbatim, kind::Sender};

#[derive(Debug)]
pub(super) struct Token {
    pub protocol: Protocol,
    pub source: Source,
    pub json: Verbatim,
}

pub(super) fn protocol_of(value: &Value) -> Option<Protocol> {
    let mut sorting =
        profiles().filter(|it| it.sorter.as_ref().is_some_and(|it| (it.knows)(value)));
    Some(sorting.next()?.protocol)
}

/// Adds their sessions to `placement`, in the order that their protocols give.
pub(super) fn place(
    tokens: &[Token],
    depositor: &Did,
    given: Given<'_>,
    placement: &mut Placement,
) {
    for (protocol, sorter) in profiles().filter_map(|it| Some((it.protocol, it.sorter.as_ref()?))) {
        let own = tokens.iter().filter(|it| it.protocol == protocol);
        let own = Vec::from_iter(own.unique_by(|it| Digest::of_json(&*it.json)));
        let sorted = (sorter.sort)(
            &Vec::from_iter(own.iter().map(|it| &*it.json)),
            depositor,
            given,
        );
        let unplaced = |position: usize, reason| Unplaced {
            source: own[position].source.clone(),
            reason,
        };
        let causes = sorted.unplaced.into_iter();
        placement
            .unplaced
            .extend(causes.map(|(position, cause)| unplaced(position, Reason::Unsorted(cause))));
        for (session, messages) in sorted.sessions {
            let Some(side) = Side::of(&session, depositor) else {
                let reason = Reason::NotAParty {
                    initiator: session.initiator.clone(),
                    responder: session.responder.unwrap_or(session.initiator),
                };
                placement.unplaced.extend(
                    messages
                        .iter()
                        .map(|it| unplaced(it.position, reason.clone())),
                );
                continue;
            };
            let message = |it: SortedMessage| Message {
                source: own[it.position].source.clone(),
                json: own[it.position].json.clone(),
                sender: match it.author {
                    Some(author) if author == side => Sender::You,
                    Some(_) => Sender::Other,
                    None => Sender::Signatures,
                },
                is_signed: it.is_signed,
                voice: if it.is_signed {
                    Voice::Own
                } else {
                    Voice::Filed
                },
            };
            placement.sessions.push(Placed {
                protocol,
                session,
                messages: messages.into_iter().map(message).collect(),
            });
        }
    }
}
