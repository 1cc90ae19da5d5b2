//! The notice of a complaint: plain text to forward to a party who may never have used the ledger.

use actix_web::{
    HttpRequest,
    http::Uri,
    web::{Path, Query},
};
use counterfoil_custody::{ANSWER_DAYS, ComplaintStatus, ComplaintView, DisputeView};
use counterfoil_session::{Side, Stated, time};
use counterfoil_statement::{Receipt, SessionKey};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{caller::Caller, problem::Failure};

/// A quoted line is cut here, so that no mail program wraps a part of it to the margin.
const QUOTE_WIDTH: usize = 72;

/// The server cannot tell who signed its certificate, least of all behind a proxy.
const PRIVATE_CA: &str = "
If the ledger's certificate is from a private CA, these commands will say that
they do not trust it. Get that CA's certificate from the ledger's operator, not
from whoever sent this notice, and add: export COUNTERFOIL_CA=ca.pem
";

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct Address {
    /// Where the other party reaches this ledger. By default, where this request did.
    url: Option<String>,
}

/// The notice of the caller's own complaint, or else of the first.
#[utoipa::path(get, path = "/v1/sessions/{key}/notice", params(("key" = SessionKey, Path), Address), security(("token" = [])),
    responses((status = 200, body = String, content_type = "text/plain")))]
pub(super) async fn notice(
    caller: Caller,
    key: Path<String>,
    Query(address): Query<Address>,
    request: HttpRequest,
) -> Result<String, Failure> {
    let (key, session) = caller.session(&key)?;
    let none = || Failure::missing("NO_DISPUTE", "nobody has complained in this session");
    let dispute = DisputeView::of(&session).ok_or_else(none)?;
    let party = caller.acts_for(&session.parties)?;
    let own = dispute.complaints.iter().find(|it| it.by == party);
    let complaint = own.or(dispute.complaints.first()).ok_or_else(none)?;
    let url = address.url.unwrap_or_else(|| {
        let reached = request.connection_info();
        format!("{}://{}", reached.scheme(), reached.host())
    });
    if !url
        .parse::<Uri>()
        .is_ok_and(|it| matches!(it.scheme_str(), Some("http" | "https")))
    {
        return Err(Failure::bad_request(
            "url must be http:// or https:// and then a host",
        ));
    }
    let (entry, statement) = caller.view.entry(complaint.entry)?;
    let proof = caller.view.prove(complaint.entry)?;
    let receipt = Receipt::new(&entry, &proof, Some(statement.jws().as_str().into()));
    let config = caller.view.config();
    let deal = session.deal.describe(&session);
    let side = Side::of(&session.parties, &complaint.by);
    let name = side.and_then(|side| deal.names[side as usize].as_ref());
    let unchecked = |lead: &str, stated: &Stated| {
        let whose = match (stated.filed, Some(stated.by) == side) {
            (true, _) => "in a message that was only filed",
            (false, true) => "in the accuser's words",
            (false, false) => "in your words",
        };
        format!("\n{lead:10}\"{}\", {whose}", stated.text.escape_debug())
    };
    Ok(format!(
        include_str!("notice.txt"),
        to = complaint.against,
        from = complaint.by,
        called = name.map_or_else(String::new, |it| unchecked("Called", it)),
        subject = (deal.title.as_ref()).map_or_else(String::new, |it| unchecked("Subject", it)),
        authority = if url.to_ascii_lowercase().starts_with("https:") {
            PRIVATE_CA
        } else {
            ""
        },
        verifier = format_args!("{}/console/verify.html", url.trim_end_matches('/')),
        origin = config.origin,
        session = key,
        protocol = session.deal.profile().name,
        id = session.parties.id.escape_debug(),
        entry = complaint.entry,
        time = time::format_ms(complaint.time_ms),
        ground = complaint.ground.to_string().replace('_', " "),
        words = quoted(
            counterfoil_custody::words(statement.message()).unwrap_or("(The message has no text.)")
        ),
        standing = standing(complaint),
        arbiter = arbiter(&dispute, key),
        url = word(&url)?,
        key = word(&config.log_key)?,
        receipt = serde_json::json!(receipt),
    ))
}

/// As one word of a shell command.
fn word(text: &str) -> Result<String, Failure> {
    shlex::try_quote(text)
        .map(Into::into)
        .map_err(Failure::bad_request)
}

/// Marks each line as the accuser's, so that none can pass for an instruction of the ledger's.
fn quoted(text: &str) -> String {
    let mut lines = Vec::new();
    for paragraph in text.lines() {
        let shown = |letter: char| match letter {
            '"' | '\'' | '\\' => letter.to_string(),
            // After a letter, an accent or a vowel sign is not escaped.
            _ => format!("a{letter}").escape_debug().skip(1).collect(),
        };
        let escaped: String = paragraph.chars().map(shown).collect();
        let letters = Vec::from_iter(escaped.chars());
        let mut rest = &letters[..];
        loop {
            let fits = &rest[..rest.len().min(QUOTE_WIDTH)];
            let space = fits
                .iter()
                .rposition(|it| *it == ' ')
                .filter(|_| rest.len() > QUOTE_WIDTH);
            let (line, after) = rest.split_at(space.map_or(fits.len(), |at| at + 1));
            lines.push(format!("> {}", String::from_iter(line).trim_end()));
            rest = after;
            if rest.is_empty() {
                break;
            }
        }
    }
    lines.join("\n")
}

fn standing(complaint: &ComplaintView) -> String {
    match (complaint.status, complaint.answer_by_ms) {
        (ComplaintStatus::Open, Some(by_ms)) => format!(
            "Answer by {}. After that, the complaint counts in full\nagainst your reputation on this ledger until you answer.",
            time::format_ms(by_ms)
        ),
        (ComplaintStatus::Open, None) if let Some(lapses_ms) = complaint.lapses_ms => format!(
            "The session holds nothing that you have signed, so the complaint does not count\nagainst you. If that stays so, it lapses at {}.",
            time::format_ms(lapses_ms)
        ),
        (ComplaintStatus::Open, None) => format!(
            "No time limit is running, and for now the complaint does not count against you.\nIf you deposit your own messages of the deal, it can, and you then have\n{ANSWER_DAYS} days to answer."
        ),
        (ComplaintStatus::Unanswered, _) => {
            "The time to answer has passed, but a late answer is still taken.".into()
        }
        (status, _) => format!("As this notice is written, the complaint is {status}."),
    }
}

fn arbiter(dispute: &DisputeView, session: SessionKey) -> String {
    match (&dispute.arbiter, dispute.referrals.first()) {
        (Some(arbiter), _) => format!("The arbiter, to whom both parties have agreed, is\n{}", arbiter.did),
        (None, Some(referral)) => format!(
            "An arbiter has been proposed. It can read and rule only if you accept it:\n\n    counterfoil dispute accept {session} {}",
            referral.arbiter
        ),
        (None, None) => "There is no arbiter, and nobody can rule unless both parties accept them.\n`counterfoil dispute --help` shows how to propose one, to settle, or to add a file.".into(),
    }
}
