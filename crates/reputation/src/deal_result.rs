//! What one deal says of each of its parties, and how a later outcome replaces it.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::event::{Allegation, Outcome, Role};

/// Something that counts against a party.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Open,
    Contested,
    Conceded,
    Unanswered,
    Upheld,
    /// The party's own allegation, which an arbiter dismissed.
    Unfounded,
    Equivocation,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum DealResult {
    #[default]
    Nothing,
    Praised,
    /// Was praised, then complained. The credit goes, so a complaint is not free; the
    /// vouch stays, or a victim would lose its voice by using it.
    Complained,
    /// An allegation against it was dismissed: credit, though the accuser vouches for nothing.
    Cleared,
    Charged(Fault),
}

impl DealResult {
    pub(crate) fn is_vouch(self) -> bool {
        matches!(self, Self::Praised | Self::Complained)
    }

    pub(crate) fn is_established(self) -> bool {
        use Fault::{Conceded, Equivocation, Unanswered, Upheld};
        matches!(
            self,
            Self::Charged(Conceded | Unanswered | Upheld | Equivocation)
        )
    }

    /// It rests on an arbiter or on proof, and not on a party's word.
    pub(crate) fn is_beyond_doubt(self) -> bool {
        self.is_ruled() || self == Self::Charged(Fault::Equivocation)
    }

    /// The party itself signed it, or signed for the arbiter who said it. It needs no accuser's word.
    pub(crate) fn is_own_doing(self) -> bool {
        use Fault::{Conceded, Equivocation, Unfounded, Upheld};
        matches!(
            self,
            Self::Charged(Conceded | Upheld | Unfounded | Equivocation)
        )
    }

    fn is_ruled(self) -> bool {
        matches!(self, Self::Cleared | Self::Charged(Fault::Upheld))
    }
}

/// The results after `outcome`, indexed by role.
pub(crate) fn after(before: [DealResult; 2], outcome: Outcome) -> [DealResult; 2] {
    let mut next = before;
    match outcome {
        Outcome::Completed => next = [DealResult::Praised; 2],
        Outcome::Delivered { by } if before[by as usize].is_ruled() => {}
        Outcome::Delivered { by } => next[by as usize] = DealResult::Praised,
        Outcome::Equivocated { by } => next[by as usize] = DealResult::Charged(Fault::Equivocation),
        Outcome::Alleged { against, state } => allege(&mut next, against, state),
    }
    for (next, before) in next.iter_mut().zip(before) {
        if before == DealResult::Charged(Fault::Equivocation) {
            *next = before;
        }
    }
    next
}

fn allege(results: &mut [DealResult; 2], against: Role, state: Allegation) {
    use DealResult::{Charged, Cleared, Complained, Nothing, Praised};

    let is_ruling = matches!(state, Allegation::Upheld | Allegation::Dismissed);
    if results[against as usize].is_ruled() && !is_ruling {
        return;
    }
    results[against as usize] = match state {
        Allegation::Open => Charged(Fault::Open),
        Allegation::Contested => Charged(Fault::Contested),
        Allegation::Conceded => Charged(Fault::Conceded),
        Allegation::Unanswered => Charged(Fault::Unanswered),
        Allegation::Upheld => Charged(Fault::Upheld),
        Allegation::Dismissed => Cleared,
    };
    let accuser = &mut results[against.other() as usize];
    *accuser = match (*accuser, state) {
        (Nothing | Praised | Complained, Allegation::Dismissed) => Charged(Fault::Unfounded),
        (Charged(Fault::Unfounded), Allegation::Upheld) => Nothing,
        (Praised, _) => Complained,
        (kept, _) => kept,
    };
}
