//! Where someone asks to be told. It is kept in the signer's own stream, and erased with the signer.

use counterfoil_session::{
    Agent, AnyState, Contact, Judged, Judgement, Recorded, World, access, invalid, refuse,
};
use counterfoil_statement::{Did, Finding, Subject};

/// RFC 5321's longest path, less its brackets.
const EMAIL_BYTES: usize = 254;
const WEBHOOK_BYTES: usize = 2000;

/// One plain address, which can add no recipient and no header.
fn is_email(text: &str) -> bool {
    let is_plain =
        |letter: char| letter.is_alphanumeric() || ".!#$%&'*+-/=?^_`{|}~".contains(letter);
    let is_part =
        |part: &str| part.split('.').all(|it| !it.is_empty()) && part.chars().all(is_plain);
    text.len() <= EMAIL_BYTES
        && text
            .split_once('@')
            .is_some_and(|(local, host)| is_part(local) && is_part(host))
}

/// Which hosts may be called is for the sender to say, at each call.
fn is_webhook(text: &str) -> bool {
    let rest = text
        .strip_prefix("https://")
        .or(text.strip_prefix("http://"));
    text.len() <= WEBHOOK_BYTES
        && rest.is_some_and(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_graphic()))
}

/// Who may keep a setting here. The accused and the arbiter need not be enrolled, and have most to
/// lose by not looking.
pub(crate) fn check_stake(world: &dyn World, signer: &Did) -> Result<(), Finding> {
    if !access::is_on_record(world, signer) && !world.has_session(signer) {
        return refuse(
            "NOT_AUTHORISED",
            "The signer is in no session, and is not enrolled.",
        );
    }
    Ok(())
}

pub fn judge_contact(contact: &Contact, world: &dyn World, signer: &Did) -> Judged {
    check_stake(world, signer)?;
    if !contact.email.as_deref().is_none_or(is_email) {
        return invalid("The email address must be one plain address, such as desk@example.com.");
    }
    if !contact.webhook.as_deref().is_none_or(is_webhook) {
        return invalid(format!(
            "The webhook must begin with https:// or http://, and have at most {WEBHOOK_BYTES} ASCII characters and no space."
        ));
    }
    let known = world
        .agent(signer)
        .and_then(|it| Some(it.contact.clone()?.0));
    if known.unwrap_or_default() == *contact {
        return refuse("NO_CHANGE", "That is what the ledger has already.");
    }
    Ok(Judgement::accept(world.stream(Subject::Agent(signer))))
}

pub fn apply_contact(
    contact: &Contact,
    state: &mut AnyState,
    recorded: Recorded<'_>,
) -> Result<(), String> {
    let agent = Agent::changing(state, recorded.statement.signer(), recorded.entry)?;
    agent.contact =
        (*contact != Contact::default()).then(|| (contact.clone(), recorded.entry.into()));
    Ok(())
}
