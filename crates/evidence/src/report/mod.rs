//! A bundle's report, written for a lawyer.
//!
//! A verifier renders it again and compares bytes, so it reads no clock or locale, and any change
//! of its wording raises [`crate::manifest::RENDERER`].

mod cast;
mod dispute;
mod keys;
mod signatures;
mod terms;

mod timeline;
mod wording;

use askama::Template;
use counterfoil_statement::{EntryIndex, Subject};

pub(crate) use self::dispute::in_short as dispute_in_short;
use self::{
    cast::{Cast, Party},
    keys::Holder,
    signatures::Signed,
    terms::{Agreement, Movement},
    timeline::Event,
};
use crate::{
    Refusal,
    archive::Members,
    manifest::{self, CHECKPOINT, TIMESTAMP},
    replayed::ReplayedBundle,
    text::{self, Rows, plain},
};

#[derive(Template)]
#[template(path = "report.html", whitespace = "minimize")]
struct Report<'a> {
    origin: String,
    key: String,
    id: String,
    protocol: &'static str,
    state: String,
    outcome: &'static str,
    /// The assertion that brought that state, if one did.
    hearsay: Option<EntryIndex>,
    parties: Vec<Party>,
    subject: Option<(String, String)>,
    cut_off: &'a Event,
    requester: String,
    cautions: Vec<String>,
    agreement: Option<Agreement>,
    dispute: Option<dispute::Dispute>,
    events: &'a [Event],
    movement: Movement,
    signed: Vec<Signed>,
    holders: Vec<Holder>,
    policy: Rows,
    policy_changes: Vec<keys::Change>,
    /// The checkpoint's size and root.
    tree: [String; 2],
    cosigners: Vec<String>,
    stamped: bool,
}

/// The checkpoint and the exhibits among `members` have been checked, or come from the ledger itself.
pub(crate) fn render(bundle: &ReplayedBundle, members: &Members) -> Result<String, Refusal> {
    let checkpoint = manifest::text(members, CHECKPOINT)?;
    let session = &bundle.session;
    let (record, policy) = (session.deal.record(session), bundle.policy());
    let cast = Cast::new(bundle);
    let (events, signed) = (
        timeline::events(bundle, &cast),
        signatures::list(bundle, &cast),
    );
    let line = |at| plain(checkpoint.lines().nth(at).unwrap_or_default());
    let signers = checkpoint
        .lines()
        .filter_map(|line| line.strip_prefix("— ")?.split(' ').next());
    let report = Report {
        origin: plain(bundle.origin()),
        key: bundle.scope.session.to_string(),
        id: plain(&session.parties.id),
        protocol: wording::protocol(session.protocol()),
        state: session.state().to_string(),
        outcome: wording::state(session.protocol(), session.state().as_str()),
        hearsay: signatures::state_rests_on(bundle),
        parties: cast.parties(),
        subject: cast.subject(),
        cut_off: &events[events.len() - 1],
        requester: cast.name(&bundle.cut_off.requester),
        cautions: signatures::cautions(bundle, &cast, &signed),
        agreement: terms::agreement(bundle, &cast, record.as_ref()),
        dispute: dispute::of(bundle, &cast, members),
        events: &events,
        movement: terms::movement(bundle, &cast),
        signed,
        holders: keys::holders(bundle, &cast),
        policy: Rows::of(&policy, text::WHOLE),
        policy_changes: keys::changes(bundle, &cast, Subject::Policy),
        tree: [line(1), line(2)],
        cosigners: signers
            .filter(|name| *name != bundle.origin())
            .map(plain)
            .collect(),
        stamped: members.contains_key(TIMESTAMP),
    };
    Ok(report
        .render()
        .expect("the template formats only text and numbers"))
}
