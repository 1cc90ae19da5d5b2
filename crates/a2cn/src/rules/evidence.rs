//! A party's own evidence record in custody. It is that party's account, and changes no state.

use std::collections::BTreeMap;

use counterfoil_session::{Claim, Session, Side, Step};
use counterfoil_statement::{Digest, Effect, Finding};
use serde_json::json;

use crate::{
    difference::{self, DERIVED, differs},
    message::record::{Account, EvidenceRecord, members},
    negotiation::{Move, Negotiation},
    refusal::{check_session, side_of},
    rules::judge::{Judge, Outcome},
    state::State,
};

impl Negotiation {
    pub(crate) fn claim_evidence(
        record: &EvidenceRecord,
        account: &Account,
        session: &Session,
    ) -> Result<Claim, Finding> {
        check_session(session, &record.session_id)?;
        record.parties.check(session)?;
        Ok(Claim {
            author: side_of(session, &record.producer.did, "producer")?,
            place: None,
            identity: account.hash,
        })
    }

    /// How `by`'s evidence record differs from the ledger's and, `with_other`, from the other party's.
    pub(crate) fn compare_account(
        &self,
        session: &Session,
        by: Side,
        account: &Account,
        with_other: bool,
    ) -> Vec<Finding> {
        let what = format!("The {by}'s evidence record");
        let other = self.accounts.iter().find(|it| with_other && it.0 != by);
        let compare = |whose: &str, members: &_| {
            differs(
                &what,
                whose,
                &difference::of_members(&account.members, members),
            )
        };
        let theirs = other.and_then(|(side, it)| compare(&format!("the {side}'s"), &it.members));
        let own = self.own_members(session, account);
        let ours = own.and_then(|members| compare(DERIVED, &members));
        theirs.into_iter().chain(ours).collect()
    }

    /// The ledger's account, once it has a transcript. Where it knows nothing it takes `account`'s word.
    fn own_members(
        &self,
        session: &Session,
        account: &Account,
    ) -> Option<BTreeMap<String, Digest>> {
        if self.moves.is_empty() || (self.custody.is_some() && self.acceptance.is_none()) {
            return None;
        }
        let known = |act: &Move| (json!(act.kind), Some(act.hash).filter(|_| !act.bare));
        let acts: Vec<_> = self.moves.iter().map(known).collect();
        let hash = self.record_hash(session);
        let mut own = members(
            &self.parties(&session.parties),
            &json!({"outcome": session.state()}),
            &json!(hash),
            &acts,
        );
        for (name, digest) in &account.members {
            if name.starts_with("terminal.") {
                own.entry(name.clone()).or_insert(*digest);
            }
        }
        Some(own)
    }

    /// That of the record that the ledger gives out.
    fn record_hash(&self, session: &Session) -> Option<Digest> {
        (session.reached == State::Completed).then_some(())?;
        self.derived_hash(&session.parties)
            .or_else(|| self.custody.as_ref()?.copies.first()?.1.hash)
    }

    /// A producer's later record takes the place of its earlier one.
    pub(crate) fn take_evidence(&mut self, step: &Step<'_>, account: &Account) {
        if step.entry.ruling.effect == Effect::Applies {
            self.accounts.retain(|(by, _)| *by != step.author);
            self.accounts.push((step.author, account.clone().into()));
        }
    }
}

impl Judge<'_> {
    pub(crate) fn of_evidence(&mut self, account: &Account) -> Outcome {
        let (session, by) = (self.ctx.session, self.ctx.claim.author);
        let differences = self.deal.compare_account(session, by, account, true);
        self.findings.extend(differences);
        Ok(self.reached())
    }
}
