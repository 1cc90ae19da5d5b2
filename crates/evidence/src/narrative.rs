//! The sentence that tells of one entry, in a bundle's report and in an export alike.

use counterfoil_session::{Actor, Line, Side};
use counterfoil_statement::{Attribution, Did, Effect, Protocol, Ruling, SessionRef, Voice};

use crate::text::{capitalised, visible};

/// The party for whom the signer acted, if the signer is no party itself. Without that party's
/// authorisation a ruling calls the act asserted, but it is its signer's own and nobody's hearsay.
pub(crate) fn acted_for<'a>(ruling: &'a Ruling, parties: Option<&SessionRef>) -> Option<&'a Did> {
    let is_no_party = match parties {
        Some(parties) => Side::of(parties, &ruling.signer).is_none(),
        None => ruling.protocol == Protocol::Ledger,
    };
    let author = ruling.author.as_ref().filter(|_| is_no_party);
    ruling.speaks_for.as_ref().or(author)
}

/// Whoever can name those in an entry, each for the middle of a sentence.
pub(crate) trait Narrator {
    fn name(&self, did: &Did) -> String;

    /// The one whom a message names.
    fn object(&self, did: &Did) -> String {
        self.name(did)
    }

    /// One who signs for a party.
    fn officer(&self, did: &Did) -> String {
        self.name(did)
    }

    fn principal<'a>(&'a self, ruling: &'a Ruling) -> Option<&'a Did>;

    /// Who did what, such as `the Initiator made an offer of USD 95,000.00`.
    fn deed(&self, ruling: &Ruling, line: &Line) -> String {
        let actor = match (self.principal(ruling), line.actor) {
            (Some(party), _) => {
                let (signer, party) = (self.officer(&ruling.signer), self.name(party));
                format!("{signer}, acting for {party},")
            }
            (None, Actor::Author) => self.name(ruling.author()),
            (None, Actor::Depositor | Actor::Ledger) => self.name(&ruling.signer),
        };
        let deed = format!("{actor} {}", visible(&line.action));
        match &line.object {
            Some(did) => format!("{deed} {}", self.object(did)),
            None => deed,
        }
    }

    /// The deed, and on whose word it rests.
    fn sentence(&self, ruling: &Ruling, line: &Line) -> String {
        let (depositor, deed) = (self.name(&ruling.signer), self.deed(ruling, line));
        let is_hearsay =
            ruling.attribution == Attribution::Asserted && self.principal(ruling).is_none();
        let own_deed = deed.strip_prefix(&format!("{depositor} "));
        let own_deed = own_deed.filter(|_| *ruling.author() == ruling.signer);
        let is_copy = ruling.effect == Effect::Corroborates;
        capitalised(&match ruling.refers {
            Some(first) if is_copy && ruling.is_filed() => {
                format!("{depositor} filed a copy of entry {first}.")
            }
            Some(first) if is_copy => {
                format!("{depositor} deposited its own copy of entry {first}.")
            }
            _ if !ruling.accepted()
                && let Some(rest) = own_deed =>
            {
                format!("{depositor} deposited a message by which it {rest}.")
            }
            _ if !ruling.accepted() => format!("{depositor} deposited a message by which {deed}."),
            _ if ruling.voice == Some(Voice::Refused) => {
                format!("{depositor} says that the other party refused a message by which {deed}.")
            }
            _ if is_hearsay && ruling.is_filed() => {
                format!("{depositor} filed, without vouching for it, a message by which {deed}.")
            }
            _ if is_hearsay => format!("{depositor} says that {deed}."),
            _ => format!("{deed}."),
        })
    }
}
