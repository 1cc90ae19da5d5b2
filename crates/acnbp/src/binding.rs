//! The binding as a record: what both parties signed, its hash, and the entries that prove it.
//!
//! The authors' acceptance names an offer by id and does not repeat its terms, so it does not sign
//! them. A term enters the binding only once the other party has signed it too: by naming its
//! hash, by repeating it, or by depositing the message that has it. Until then it is shown apart.

use std::collections::BTreeMap;

use counterfoil_session::{Place, Session, Side, Testimony, time};
use counterfoil_statement::{
    Did, Digest, SessionRef,
    json::{self, Hashable},
};
use serde_json::{Map, Value, json};

use crate::{
    claim::Kind,
    exact::Exact,
    kept::Proposed,
    message::{ChangeKind, NewTerms},
    negotiation::{Basis, Chain, Negotiation, Revision},
    slot::Held,
    terms::Clauses,
};

/// Raised only with a change of the record's shape, since its hash is cited elsewhere.
const RECORD_VERSION: u32 = 1;

fn members<const N: usize>(named: [(&str, Value); N]) -> Map<String, Value> {
    let present = named.into_iter().filter(|(_, value)| !value.is_null());
    present
        .map(|(name, value)| (name.to_owned(), value))
        .collect()
}

/// Parts of the terms, by their names in the record.
type Terms<'a> = Vec<(&'static str, &'a Hashable)>;

fn stated<'a, const N: usize>(parts: [(&'static str, Option<&'a Hashable>); N]) -> Terms<'a> {
    parts
        .into_iter()
        .filter_map(|(name, it)| Some((name, it?)))
        .collect()
}

fn text<T>(part: &Option<Exact<T>>) -> Option<&Hashable> {
    part.as_ref().map(|it| &it.json)
}

fn parsed(terms: Terms<'_>) -> Map<String, Value> {
    terms
        .into_iter()
        .map(|(name, it)| (name.into(), it.to_value()))
        .collect()
}

impl<'a> Chain<'a> {
    fn offer_terms(&self) -> Terms<'a> {
        let offer = self.offer;
        stated([
            ("costs", text(&offer.costs)),
            ("qos", text(&offer.quality)),
            ("clauses", text(&offer.clauses)),
        ])
    }

    fn context(&self) -> Terms<'a> {
        vec![("negotiationContext", &self.acceptance.context.json)]
    }
}

impl NewTerms {
    fn members(&self) -> Terms<'_> {
        stated([
            ("costs", text(&self.new_costs)),
            ("qos", text(&self.new_quality)),
            ("clauses", text(&self.new_clauses)),
            (
                "protocolExtension",
                text(&self.new_protocol_extension_snapshot),
            ),
        ])
    }
}

impl Negotiation {
    pub(crate) fn amendments_to(
        &self,
        chain: Chain<'_>,
    ) -> impl DoubleEndedIterator<Item = &Held<Proposed>> {
        let binding = chain.tag();
        self.amendments
            .iter()
            .filter(move |it| it.binding == binding)
    }

    pub(crate) fn basis(&self, chain: Chain<'_>, testimony: &Testimony) -> Basis {
        let accepted = chain.acceptance.head;
        Basis {
            offer_terms: chain.acceptance.signs_terms(chain.offer, testimony),
            context: chain.confirmation.context.is_some()
                || accepted.owned_by(Side::Responder, testimony),
            amendments: self.amendments_to(chain).count(),
        }
    }

    /// Adds a revision if both parties have now signed more than the last one holds.
    pub(crate) fn revise(&mut self, parties: &SessionRef, testimony: &Testimony) {
        let Some(chain) = self.binding() else { return };
        let basis = self.basis(chain, testimony);
        if self.revisions.last().is_none_or(|last| last.basis != basis) {
            let revision = (basis, self.revisions.len());
            let content = self.content(chain, parties, revision, Hashable::canonical);
            let hash = Digest::of_bytes(content.as_bytes());
            self.revisions.push(Revision { basis, hash });
        }
    }

    /// The skills by id, after the first `amendments`.
    pub(crate) fn skills<'a>(
        &'a self,
        chain: Chain<'a>,
        amendments: usize,
    ) -> BTreeMap<&'a str, &'a Hashable> {
        let confirmed = chain.confirmation.skills.iter();
        let mut skills: BTreeMap<_, _> = confirmed
            .map(|skill| (&*skill.skill_id, &skill.json))
            .collect();
        for change in self
            .amendments_to(chain)
            .take(amendments)
            .flat_map(|it| &it.skills)
        {
            match (change.update_type, &change.new_skill_definition) {
                (ChangeKind::Removed, _) => skills.remove(&*change.skill_id),
                (_, Some(skill)) => skills.insert(&change.skill_id, &skill.json),
                (_, None) => None,
            };
        }
        skills
    }

    /// As JSON text, put together from the `form` of each part, so that the writer parses none.
    fn content(
        &self,
        chain: Chain<'_>,
        parties: &SessionRef,
        (basis, revision): (Basis, usize),
        form: fn(&Hashable) -> &str,
    ) -> String {
        let mut terms = Terms::new();
        if basis.offer_terms {
            terms.extend(chain.offer_terms());
        }
        if basis.context {
            terms.extend(chain.context());
        }
        let mut amendments = Vec::new();
        for amendment in self.amendments_to(chain).take(basis.amendments) {
            terms.extend(amendment.terms.iter().flat_map(|terms| terms.members()));
            amendments.push(json!({"update": amendment.head.digest, "effectiveFrom": time::format_ms(amendment.from_ms)}));
        }
        let skills = self.skills(chain, basis.amendments).into_values().map(form);
        let frame = json!({
            "negotiation": parties.id,
            "requester": parties.initiator,
            "provider": parties.responder,
            "capabilityId": chain.confirmation.capability,
            "amendments": amendments,
            "revision": revision,
            "previous": revision.checked_sub(1).map(|before| self.revisions[before].hash),
        });
        let frame = frame.as_object().into_iter().flatten();
        json::object_of(
            frame
                .map(|(name, it)| (name.as_str(), json::canonical_text(it)))
                .chain([
                    ("skills", format!("[{}]", Vec::from_iter(skills).join(","))),
                    (
                        "terms",
                        json::object_of(terms.into_iter().map(|(name, it)| (name, form(it)))),
                    ),
                ]),
        )
    }

    pub(crate) fn binding_record(&self, session: &Session) -> Option<Value> {
        let (chain, last) = (self.binding()?, self.revisions.last()?);
        let mut acts = vec![
            ("skill_set_offer", chain.offer.head.place),
            ("skill_set_acceptance", chain.acceptance.head.place),
            ("binding_confirmation", chain.confirmation.head.place),
        ];
        for amendment in self.amendments_to(chain) {
            let place = amendment.head.place;
            let answer = Place(Kind::Acknowledgement as u8, place.1);
            acts.extend([
                ("dynamic_capability_update", place),
                ("update_acknowledgement", answer),
            ]);
        }
        let signatures = acts.into_iter().flat_map(|(kind, place)| {
            Side::BOTH.into_iter().filter_map(move |side| {
                let said = session.testimony.at(place).filter(|it| it.owned_by(side))?;
let (hash, entry) = said.copy(side)?;
                Some(json!({"signer": session.party(side), "type": kind, "messageHash": hash, "entry": entry}))
            })
        });
        let confirmed = chain.confirmation;
        let mut provider = members([
            ("bindingId", json!(confirmed.binding_id)),
            ("effectiveFrom", json!(time::format_ms(confirmed.from_ms))),
            ("validUntil", json!(confirmed.until_ms.map(time::format_ms))),
        ]);
        if !last.basis.offer_terms {
            provider.extend(parsed(chain.offer_terms()));
        }
        let requester = if last.basis.context {
            Map::new()
        } else {
            parsed(chain.context())
        };
        let revision = (last.basis, self.revisions.len() - 1);
        let content = self.content(chain, &session.parties, revision, |it| it.as_str());
        Some(json!({
            "type": "acnbp_binding",
            "version": RECORD_VERSION,
            "hash": last.hash,
            "binding": serde_json::from_str::<Value>(&content).ok()?,
            "statedBy": {"provider": provider, "requester": requester},
            "signatures": signatures.collect::<Vec<_>>(),
        }))
    }

    /// The further clauses that both parties have signed.
    pub(crate) fn clauses(&self) -> Option<&Exact<Clauses>> {
        let (chain, last) = (self.binding()?, self.revisions.last()?);
        let amended = self
            .amendments_to(chain)
            .rev()
            .find_map(|it| it.terms.as_ref()?.new_clauses.as_ref());
        let offered = chain.offer.clauses.as_ref();
        amended.or(offered.filter(|_| last.basis.offer_terms))
    }

    /// The hash of the binding as it now stands. `None` until both parties have signed one.
    pub(crate) fn binding_hash(&self) -> Option<Digest> {
        self.revisions.last().map(|revision| revision.hash)
    }

    /// The arbiter named in terms that both parties have signed.
    pub fn arbiter(&self) -> Option<&Did> {
        self.clauses()?.arbiter.as_ref()
    }
}
