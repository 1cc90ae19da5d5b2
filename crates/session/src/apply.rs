//! A session takes in a message of its deal, by what the ruling recorded.

use counterfoil_statement::{Effect, Entry};

use crate::{
    phase::SessionState,
    rules::{Envelope, Rules, Step},
    session::Session,
    side::Side,
};

pub(crate) fn apply<R: Rules>(
    deal: &mut R,
    session: &mut Session,
    message: &R::Message,
    (envelope, entry): (Envelope<'_>, &Entry),
    state: SessionState,
) -> Result<(), String> {
    let ruling = &entry.ruling;
    let depositor = Side::of(&session.parties, &ruling.signer).ok_or("its signer is no party")?;
    let author = Side::of(&session.parties, ruling.author()).ok_or("its author is no party")?;
    let refers = || ruling.refers.ok_or("it refers to no entry");
    let copy = || (envelope.digest, entry.index);
    match ruling.effect {
        Effect::Applies | Effect::Replaces => {
            let claim = deal
                .claim(message, envelope, session)
                .map_err(|finding| finding.detail)?;
            if ruling.effect == Effect::Replaces {
                session.testimony.remove(refers()?);
            }
            session
                .testimony
                .add(claim, ruling.attribution, depositor, copy());
            (session.reached, session.lapsed) = (state, false);
        }
        Effect::Corroborates => {
            session
                .testimony
                .corroborate(refers()?, ruling.attribution, depositor, copy());
            if state != session.state() {
                (session.reached, session.lapsed) = (state, false);
            }
        }
        Effect::Contests => session
            .testimony
            .contest(refers()?, (author == depositor).then_some(author)),
        Effect::None => {}
    }
    let step = Step {
        parties: &session.parties,
        envelope,
        entry,
        author,
        depositor,
        state: session.reached,
    };
    if ruling.accepted() {
        deal.evolve(&step, message, &mut session.testimony);
        session.dealt[depositor as usize] = true;
    } else {
        deal.on_refusal(&step, message);
    }
    Ok(())
}
