//! Turns a queue into a message, by the log as it is at the attempt.

use counterfoil_deadlines::{DeadlineKind, Duty, EventKind, Owed, events, owed_at};
use counterfoil_rules::State;
use counterfoil_session::{
    Agent, AgentStatus, Contact, World,
    access::{Reach, Share},
};
use counterfoil_statement::{Did, Digest, EntryIndex, SessionKey};
use serde::Serialize;

use crate::outbox::{Channel, Medium, Queue, Stage, Topic};

/// It holds no text that a party chose: no term, no session's id and no other DID.
#[derive(Serialize)]
pub(crate) struct Notice {
    /// The same each time that this notice is sent.
    pub id: Digest,
    /// Null for a reminder.
    pub event: Option<EventKind>,
    pub title: &'static str,
    pub session: Option<SessionKey>,
    pub entry: Option<EntryIndex>,
    pub deadline: Option<Duty>,
    pub link: String,
}

/// As JSON, it is a webhook's body.
#[derive(Serialize)]
pub(crate) struct Message {
    pub to: Did,
    pub notices: Vec<Notice>,
    /// How many more there are, which only the console shows.
    pub more: u64,
    #[serde(skip)]
    pub id: Digest,
    #[serde(skip)]
    pub address: String,
    #[serde(skip)]
    pub share: Share,
}

pub(crate) fn address(contact: &Contact, by: Medium) -> Option<&String> {
    match by {
        Medium::Email => contact.email.as_ref(),
        Medium::Webhook => contact.webhook.as_ref(),
    }
}

/// Whether `reader` is told of what concerns `concerned`.
pub(crate) fn is_told(world: &dyn World, reader: &Did, concerned: &Did, is_personal: bool) -> bool {
    let oversees = || !is_personal && Reach::of(world, reader).covers(world, concerned);
    (reader == concerned || oversees()) && world.status(reader) != AgentStatus::Revoked
}

/// `None` if nothing in the queue is still to be told. `console` is the address of the console.
pub(crate) fn compose(
    world: &dyn World,
    (channel, queue): (Channel, &Queue),
    console: &str,
    now_ms: i64,
) -> Option<Message> {
    let agent = world.any_state(channel.to).get::<Agent>()?;
    let reader = &agent.did;
    let address = address(&agent.contact.as_ref()?.0, channel.by)?.clone();
    let topics = queue.topics.iter();
    let notices = topics.filter_map(|&it| notice(world, reader, it, console, now_ms));
    let notices = Vec::from_iter(notices);
    let has_news = !notices.is_empty() || queue.more > 0 && is_told(world, reader, reader, true);
    let ids = Vec::from_iter(notices.iter().map(|it| it.id));
    let named = (
        "message",
        channel,
        &address,
        ids,
        queue.more,
        queue.since_ms,
    );
    has_news.then(|| Message {
        to: reader.clone(),
        notices,
        more: queue.more,
        id: world.index_key().blind(&named),
        address: address.clone(),
        share: Share::of(world, reader),
    })
}

fn notice(
    world: &dyn World,
    reader: &Did,
    topic: Topic,
    console: &str,
    now_ms: i64,
) -> Option<Notice> {
    let (Topic::Event(stream, ..) | Topic::Deadline(stream, ..)) = topic;
    let state = State::of(world, stream);
    let owed = owed_at(world, &state, now_ms);
    let mut owed = (owed.iter()).filter(|it| is_told(world, reader, it.party, false));
    let (event, entry, title, deadline, page) = match topic {
        Topic::Event(_, kind, entry) => {
            let mut all = events(&state).into_iter();
            all.find(|it| {
                (it.kind, it.entry) == (Some(kind), entry)
                    && is_told(world, reader, &it.to, kind.is_personal())
            })?;
            // The time for proof is the accuser's, and a complaint is told to the accused.
            let follows =
                |it: &&Owed<'_>| it.entry == Some(entry) && it.kind != DeadlineKind::Proof;
            let deadline = owed.find(follows).filter(|_| !kind.is_personal());
            let page = kind.page(stream);
            (Some(kind), Some(entry), kind.title(), deadline, page)
        }
        Topic::Deadline(_, kind, due_ms, entry, stage) => {
            let found = owed.find(|it| (it.kind, it.due_ms, it.entry) == (kind, due_ms, entry))?;
            // A later stage has a reminder of its own.
            if Stage::at(due_ms, now_ms) != stage {
                return None;
            }
            let title = match stage {
                Stage::Ahead => "A deadline lies ahead",
                Stage::Week => "A deadline is within a week",
                Stage::Day => "A deadline is within a day",
                Stage::Passed => "A deadline has passed",
            };
            (None, entry, title, Some(found), kind.page(stream))
        }
    };
    Some(Notice {
        id: world.index_key().blind(&("notice", reader, topic)),
        event,
        title,
        session: matches!(state, State::Session(_)).then_some(stream),
        entry,
        deadline: deadline.map(|it| Duty::new(it, now_ms)),
        link: format!("{console}{page}"),
    })
}
