//! A message as plain text.

use std::fmt::Write;

use counterfoil_deadlines::ACCOUNT_PAGE;
use counterfoil_outbound::Mail;
use counterfoil_session::time::format_ms;

use crate::compose::Message;

fn minute(time_ms: i64) -> String {
    jiff::Timestamp::from_millisecond(time_ms).map_or_else(
        |_| format_ms(time_ms),
        |time| time.strftime("%-d %B %Y, %H:%M UTC").to_string(),
    )
}

fn subject(message: &Message) -> String {
    let Some(first) = message.notices.first() else {
        return format!("{} notices", message.more);
    };
    let mut subject = first.title.to_owned();
    if let (None, Some(duty)) = (first.event, &first.deadline) {
        subject += &format!(": {}", duty.title);
    }
    match message.notices.len() as u64 - 1 + message.more {
        0 => subject,
        others => format!("{subject} (and {others} more)"),
    }
}

/// `console` is the address of the console, and `origin` the ledger's name.
pub(crate) fn render(message: &Message, origin: &str, console: &str) -> Mail {
    let mut text = String::new();
    let mut line = |line: &str| writeln!(text, "{line}").expect("a string takes any text");
    for notice in &message.notices {
        line(&format!("{}.", notice.title));
        if let Some(duty) = &notice.deadline {
            let tense = if duty.overdue { "Was due" } else { "Due" };
            line(&format!("{tense} {}: {}.", minute(duty.due_ms), duty.title));
            line(&duty.detail);
        }
        line(&format!("{}\n", notice.link));
    }
    if message.more > 0 {
        let more = message.more;
        line(&format!("{more} more did not fit here. See the console:"));
        line(&format!("{console}\n"));
    }
    line("-- ");
    line(&format!("Sent by the ledger {origin},"));
    line("because one of its users gave this address for notices.");
    line("To change or end these notices, go to");
    line(&format!("{console}{ACCOUNT_PAGE}"));
    line("If you did not ask for them, tell the ledger's operator.");
    Mail {
        id: message.id.to_string(),
        subject: subject(message),
        text,
    }
}
