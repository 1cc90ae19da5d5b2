//! Artefacts as people have kept them, sorted into purchases by the hashes that tie them together.

use std::collections::HashMap;

use counterfoil_session::{Given, Messages, Side, Sorted, SortedMessage, Sorter};
use counterfoil_statement::{Did, SessionRef};
use itertools::Itertools;
use serde_json::Value;

use crate::{
    artefact::{Artefact, Body},
    checkout::Checkout,
    constraint::Kind,
    mandate::Mandate,
};

pub(crate) const SORTER: Sorter = Sorter { knows, sort };

/// An artefact with its position among those given.
pub(crate) type Found<'a> = &'a (usize, Artefact);

/// One try at buying a checkout.
pub(crate) struct Try<'a> {
    /// The artefact that is, or that discloses, its checkout.
    brought_by: &'a Artefact,
    pub checkout: &'a Checkout,
    /// From 0, among the tries at that checkout.
    number: usize,
    /// Each after those that it names.
    pub artefacts: Vec<Found<'a>>,
}

pub(crate) fn knows(value: &Value) -> bool {
    Artefact::knows(value) && value.get("jwt").or(value.get("token")).is_some()
}

fn mandate((_, artefact): Found<'_>) -> Option<&Mandate> {
    match &artefact.body {
        Body::Mandate(mandate, ..) => Some(mandate),
        _ => None,
    }
}

/// The tries, oldest first, and the artefacts that belong to none. With only one checkout all belong
/// to it, so that a broken link is reported as that.
pub(crate) fn tries(all: &[(usize, Artefact)]) -> (Vec<Try<'_>>, Vec<usize>) {
    // A bare checkout comes first, so that it is the one that is deposited.
    let bringers = all.iter().sorted_by_key(|it| mandate(it).is_some());
    let checkouts = bringers.filter_map(|it| Some((it, &*it.1.checkout.as_ref()?.1)));
    let checkouts = Vec::from_iter(checkouts.unique_by(|(_, it)| &it.jwt));
    let only = (checkouts.len() == 1).then_some(0);
    let hashes = checkouts
        .iter()
        .enumerate()
        .flat_map(|(at, (_, it))| it.hashes.iter().map(move |hash| (hash, at)));
    let (hashes, mut strays) = (HashMap::<_, _>::from_iter(hashes), Vec::new());

    let mut mandates = vec![[Vec::new(), Vec::new()]; checkouts.len()];
    let all_mandates = all.iter().filter_map(|it| Some((it, mandate(it)?)));
    for (found, it) in all_mandates
        .unique_by(|(_, it)| it.identity)
        .sorted_by_key(|(_, it)| it.closed_ms)
    {
        match hashes.get(&it.checkout.1).copied().or(only) {
            Some(at) => mandates[at][it.kind as usize].push(found),
            None => strays.push(found.0),
        }
    }
    let (mut tries, mut answered) = (Vec::new(), HashMap::new());
    for ((first, checkout), mandates) in checkouts.into_iter().zip(mandates) {
        // A second payment for one checkout mandate is a try of its own, with that mandate again.
        for number in 0..mandates.iter().map(Vec::len).fold(1, Ord::max) {
            let own = Vec::from_iter(
                mandates
                    .iter()
                    .filter_map(|it| it.get(number).or(it.last()).copied()),
            );
            let references = own
                .iter()
                .filter_map(|it| mandate(it))
                .flat_map(|it| &it.references);
            answered.extend(references.map(|it| (it, tries.len())));
            let bare = Some(first).filter(|it| mandate(it).is_none());
            tries.push(Try {
                brought_by: &first.1,
                checkout,
                number,
                artefacts: bare.into_iter().chain(own).collect(),
            });
        }
    }
    let receipts = all.iter().filter_map(|found| match &found.1.body {
        Body::Receipt(it, ..) => Some((found, it)),
        _ => None,
    });
    for (found, it) in receipts
        .unique_by(|(_, it)| &it.jwt)
        .sorted_by_key(|(_, it)| (it.kind as u8, it.time_ms))
    {
        match answered.get(&it.reference).copied().or(only) {
            Some(at) => tries[at].artefacts.push(found),
            None => strays.push(found.0),
        }
    }
    tries.sort_by_key(|it| it.artefacts.iter().find_map(|it| mandate(it)?.closed_ms));
    (tries, strays)
}

impl Try<'_> {
    /// `None` if the keys of `did` are not at hand.
    fn is_sold_by(&self, did: &Did, given: Given<'_>) -> Option<bool> {
        let (jwt, _) = self.brought_by.checkout.as_ref()?;
        Some(jwt.verify(given.keys(did).ok()?, "").is_ok())
    }

    /// Whoever closed its checkout mandate.
    fn closer(&self) -> Option<Did> {
        self.artefacts.iter().find_map(|(_, it)| match &it.body {
            Body::Mandate(it, _, issuer) if it.kind == Kind::Checkout => {
                Some(it.agent().unwrap_or_else(|| it.user(issuer)))
            }
            _ => None,
        })
    }

    /// Both parties arrive at the same id, and so at one session.
    fn session(
        &self,
        depositor: &Did,
        given: Given<'_>,
        is_one_merchant: bool,
    ) -> Result<SessionRef, &'static str> {
        let (initiator, responder) = match (self.is_sold_by(depositor, given), given.responder) {
            (Some(true), _) => {
                let agent = given.initiator.cloned().or_else(|| self.closer());
                (
                    agent.ok_or(
                        "nothing names the agent that this checkout was for; give --initiator DID",
                    )?,
                    depositor,
                )
            }
            (_, None) => {
                return Err("its checkout does not name the merchant's key; give --responder DID");
            }
            // Another merchant would then read this one's sale.
            (_, Some(named)) => match self.is_sold_by(named, given) {
                Some(false) => {
                    return Err(
                        "its checkout is not signed by the merchant that --responder names",
                    );
                }
                None if !is_one_merchant => {
                    return Err(
                        "the files hold several merchants' checkouts; deposit one merchant's at a time",
                    );
                }
                _ => (depositor.clone(), named),
            },
        };
        let suffix = if self.number == 0 {
            String::new()
        } else {
            format!("-{}", self.number + 1)
        };
        Ok(SessionRef {
            id: format!("purchase-{:.16}{suffix}", self.checkout.hashes[0]),
            initiator,
            responder: Some(responder.clone()),
        })
    }
}

/// Whether the depositor's key is the one that finished the artefact.
fn is_signed_by(artefact: &Artefact, depositor: &Did, given: Given<'_>) -> bool {
    let own = given.keys(depositor).unwrap_or_default();
    let last = match (&artefact.body, &artefact.checkout) {
        (Body::Mandate(_, proof, _), _) => {
            Some(proof.hops.last().map_or(&proof.root, |(hop, _)| hop))
        }
        (Body::Receipt(_, jwt, _), _) => Some(&**jwt),
        (Body::Checkout, checkout) => checkout.as_ref().map(|(jwt, _)| jwt),
    };
    last.is_some_and(|it| it.verify(own, "").is_ok())
}

fn sort(messages: &[&Value], depositor: &Did, given: Given<'_>) -> Sorted {
    let mut sorted = Sorted::default();
    let all = sorted.read::<Artefact>(messages);
    let (tries, strays) = tries(&all);
    let cause = "the checkout or the mandate that it names is not in the files; give a purchase's artefacts together";
    sorted
        .unplaced
        .extend(strays.into_iter().map(|it| (it, cause.into())));
    let mut merchants = tries
        .iter()
        .map(|it| it.checkout.merchant.as_ref().map(|it| (&it.id, &it.name)));
    let is_one_merchant = merchants.all_equal();
    for it in &tries {
        let message = |(position, artefact): &Found<'_>| SortedMessage {
            position: *position,
            author: match artefact.body {
                Body::Mandate(..) => Some(Side::Initiator),
                Body::Receipt(_, _, Some(_)) => None,
                _ => Some(Side::Responder),
            },
            is_signed: is_signed_by(artefact, depositor, given),
        };
        match it.session(depositor, given, is_one_merchant) {
            Ok(session) => sorted
                .sessions
                .push((session, it.artefacts.iter().map(message).collect())),
            Err(cause) => sorted
                .unplaced
                .extend(it.artefacts.iter().map(|it| (it.0, cause.into()))),
        }
    }
    sorted
}
