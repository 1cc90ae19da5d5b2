//! A webhook's settings, and the task that sends it its events.

use std::{collections::HashSet, sync::Arc, time::Duration};

use counterfoil_outbound::{Backoff, Claims, Destination};
use counterfoil_session::AgentStatus;
use counterfoil_statement::Did;
use ipnet::IpNet;
use prometheus::{IntCounter, IntGauge};
use serde::Deserialize;
use serde_json::json;
use tokio::task::JoinSet;

use super::cursor::Cursor;
use crate::{
    error::{StartError, unusable},
    feed::{self, Event, Feed},
    metrics::{counter, gauge},
    problem::Failure,
};

const TYP: &str = "counterfoil-webhook+jwt";
/// After a failure. No event is ever given up.
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// A cursor that has only passed over entries is saved this seldom, to leave the disk to the writer.
const UNSAVED_ENTRIES: u64 = 10_000;
const NAME_BYTES: usize = 64;

/// A `[[webhooks]]` table of the config.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhook {
    /// Names its cursor and its metrics. Lower-case letters, digits, `-` and `_`.
    pub name: String,
    pub url: String,
    /// Both by default.
    pub events: Option<Vec<EventKind>>,
    /// It gets only what this DID may read. By default, all that the operator may.
    pub reader: Option<Did>,
    /// The only networks in which its host may be. By default, public ones.
    pub allow: Option<Vec<IpNet>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventKind {
    Terminal,
    Alert,
}

impl Webhook {
    fn wants(&self, event: &Event) -> bool {
        let asks = |kind| self.events.iter().all(|events| events.contains(&kind));
        event.terminal && asks(EventKind::Terminal)
            || event.alert.is_some() && asks(EventKind::Alert)
    }

    fn check<'a>(&'a self, names: &mut HashSet<&'a str>) -> Result<Destination, String> {
        let plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
        if !(1..=NAME_BYTES).contains(&self.name.len()) || !self.name.bytes().all(plain) {
            Err(format!(
                "a name is 1 to {NAME_BYTES} lower-case letters, digits, - or _"
            ))
        } else if !names.insert(&self.name) {
            Err("two webhooks have this name".into())
        } else if self.events.as_ref().is_some_and(Vec::is_empty) {
            Err("events is empty, so nothing would be sent".into())
        } else {
            Destination::configured(&self.url, self.allow.as_deref())
        }
    }
}

/// Call it before any request is served: a new webhook starts at the log's end as it is now.
pub(crate) fn start(
    feed: &Arc<Feed>,
    webhooks: &[Webhook],
    tasks: &mut JoinSet<()>,
) -> Result<(), StartError> {
    let ledger = &feed.ledger;
    let known = Vec::from_iter(webhooks.iter().map(|it| &*it.name));
    let tally = |name, help| counter(ledger, name, help, "webhook", &known);
    let delivered = tally(
        "counterfoil_webhook_deliveries_total",
        "Events that a webhook's receiver took.",
    );
    let failed = tally(
        "counterfoil_webhook_failures_total",
        "Attempts that failed and will be made again.",
    );
    let help = "The first entry that a webhook has not dealt with.";
    let cursors = gauge(ledger, "counterfoil_webhook_cursor", help, "webhook");

    let mut names = HashSet::new();
    for webhook in webhooks {
        let name = &webhook.name;
        let invalid = |cause| unusable(&format!("webhook {name:?}"), cause);
        let task = Dispatcher {
            destination: webhook.check(&mut names).map_err(invalid)?,
            cursor: Cursor::open(ledger, name)?,
            delivered: delivered.with_label_values(&[name]),
            failed: failed.with_label_values(&[name]),
            position: cursors.with_label_values(&[name]),
            webhook: webhook.clone(),
            feed: feed.clone(),
        };
        tasks.spawn(ledger.role().while_writer(move || task.clone().run()));
    }
    Ok(())
}

#[derive(Clone)]
struct Dispatcher {
    feed: Arc<Feed>,
    webhook: Webhook,
    destination: Destination,
    cursor: Cursor,
    delivered: IntCounter,
    failed: IntCounter,
    position: IntGauge,
}

impl Dispatcher {
    async fn run(mut self) {
        let (mut checkpoints, mut backoff) = (self.feed.ledger.watch(), Backoff::default());
        let mut next = self.cursor.take_over(&self.feed.ledger);
        loop {
            self.position.set(next as i64);
            feed::reaches(&mut checkpoints, next).await;
            let before = self.delivered.get();
            let sent = self.send_page(&mut next).await;
            // A crash before this save sends the page's events again. None is ever skipped.
            let progressed = self.delivered.get() > before;
            if (progressed || next - self.cursor.saved >= UNSAVED_ENTRIES)
                && let Err(cause) = self.cursor.save(next).await
            {
                tracing::error!(%cause, "a webhook's cursor was not saved, so a restart will repeat events");
            }
            if progressed || sent.is_ok() {
                backoff = Backoff::default();
            }
            if let Err(cause) = sent {
                let wait = backoff.fail(LONGEST_WAIT);
                self.failed.inc();
                self.position.set(next as i64);
                tracing::warn!(webhook = self.webhook.name, entry = next, %cause, ?wait, "a webhook failed, and will be tried again");
                tokio::time::sleep(wait).await;
            }
        }
    }

    /// Leaves `next` at the first event that was not taken.
    async fn send_page(&self, next: &mut u64) -> Result<(), String> {
        let reader = self.webhook.reader.clone();
        let page = self.feed.page(*next, move |ledger| {
            let view = ledger.view();
            let reader = reader.unwrap_or_else(|| view.config().operator.clone());
            if view.consult(|world| world.status(&reader))? == AgentStatus::Revoked {
                return Err(Failure::not_authorised("its reader is revoked"));
            }
            Ok((reader, view))
        });
        let page = page.await.map_err(|failure| failure.detail)?;
        for event in page.events.iter().filter(|event| self.webhook.wants(event)) {
            *next = event.index.0;
            self.send(event).await?;
            self.delivered.inc();
        }
        *next = page.next;
        Ok(())
    }

    async fn send(&self, event: &Event) -> Result<(), String> {
        let (ledger, to, body) = (&self.feed.ledger, &self.destination, json!(event));
        let origin = ledger.checkpoint().config().origin.clone();
        let claims = Claims {
            typ: TYP,
            iss: &origin,
            aud: &to.url,
            jti: &event.index.to_string(),
            now_ms: ledger.now_ms(),
        };
        let sent = to.post(ledger.signer(), claims, &body).await;
        sent.map_err(|failure| failure.cause)
    }
}
