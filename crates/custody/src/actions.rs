//! What a caller may say next in a session, so that a screen can offer it and hold no rule.

use counterfoil_session::{
    Role, Side, World,
    access::{self, Reach},
    authorisation::on_record,
};
use counterfoil_statement::Did;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    dispute::judge::{may_complain, may_withdraw},
    state::{dispute::ComplaintStatus, file::SessionFile},
};

/// A message's `type`, or for `contest` and `concede`, the plea of a `complaint_answer`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Move {
    Complaint,
    Contest,
    Concede,
    ComplaintWithdrawal,
    Exhibit,
    Referral,
    Resolution,
    Objection,
    Grant,
}

/// One part in which the caller can speak in a session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Speaker {
    /// Null for the arbiter.
    pub party: Option<Did>,
    /// What an officer's statements must carry as `authorisation`. Empty for the party and the arbiter.
    pub authorisation: Vec<String>,
    /// The caller is an officer of the party's organisation whom the party has not authorised.
    pub lacks_authorisation: bool,
    /// `referral` also stands for accepting one, `resolution` for a settlement, and `grant` for its end.
    pub may: Vec<Move>,
}

impl Speaker {
    pub fn all(world: &dyn World, caller: &Did, session: &SessionFile, now_ms: i64) -> Vec<Self> {
        let is_officer = access::role(world, caller) == Some(Role::Officer)
            && Side::of(&session.parties, caller).is_none();
        let reach = Reach::of(world, caller);
        let for_side = |side| {
            let party = session.party(side)?;
            let authorisation = match party == caller {
                true => Some(Vec::new()),
                false if is_officer && reach.covers(world, party) => {
                    on_record(world, party, caller, now_ms)
                }
                false => return None,
            };
            Some(Self {
                party: Some(party.clone()),
                may: authorisation
                    .iter()
                    .flat_map(|_| moves(session, side))
                    .collect(),
                lacks_authorisation: authorisation.is_none(),
                authorisation: authorisation.unwrap_or_default(),
            })
        };
        let as_arbiter = (session.arbiter() == Some(caller)).then(|| Self {
            party: None,
            authorisation: Vec::new(),
            lacks_authorisation: false,
            may: Vec::from_iter(
                [Move::Exhibit, Move::Resolution]
                    .into_iter()
                    .filter(|_| session.is_disputed()),
            ),
        });
        Side::BOTH
            .into_iter()
            .filter_map(for_side)
            .chain(as_arbiter)
            .collect()
    }
}

/// Those that would change something. The rules also take a few that crossed the dispute's end.
fn moves(session: &SessionFile, by: Side) -> impl Iterator<Item = Move> {
    let against = session.complaint_by(by.other()).map(|it| it.status);
    let must_answer = against.is_some_and(ComplaintStatus::is_pending);
    let offered = [
        (Move::Complaint, may_complain(session, by).is_ok()),
        (
            Move::Contest,
            must_answer || against == Some(ComplaintStatus::Closed),
        ),
        (
            Move::Concede,
            must_answer || against == Some(ComplaintStatus::Divided),
        ),
        (
            Move::ComplaintWithdrawal,
            session
                .complaint_by(by)
                .is_some_and(|it| may_withdraw(it.status)),
        ),
        (Move::Exhibit, session.is_disputed()),
        (Move::Referral, session.is_disputed()),
        (
            Move::Resolution,
            session
                .dispute
                .as_ref()
                .is_some_and(|it| it.can_be_agreed()),
        ),
        (Move::Objection, true),
        (Move::Grant, true),
    ];
    offered
        .into_iter()
        .filter_map(|(it, may)| may.then_some(it))
}
