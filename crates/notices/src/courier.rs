//! The means of delivery, and one attempt by them.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use counterfoil_deadlines::{AddressStatus, ContactStatus};
use counterfoil_ledger::{Error, Ledger, View};
use counterfoil_outbound::{Claims, Destination, Guard, MailConfig, Mailer, Undelivered};
use counterfoil_session::access::Share;
use counterfoil_statement::{Did, Subject};
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter, clock::Clock};
use ipnet::IpNet;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use crate::{
    compose::{Message, address, compose},
    mail::render,
    outbox::{Channel, Medium, Outbox, Queue},
};

/// With the recipient's DID as `aud`, it keeps a user's notice from passing for an operator's event.
const TYP: &str = "counterfoil-notice+jwt";

/// How many attempts one mailbox gets at once, and the pause between further ones. Notices that
/// come meanwhile go into one message.
const MAIL_PACE: (u32, Duration) = (20, Duration::from_secs(300));
/// The same for one host.
const WEBHOOK_PACE: (u32, Duration) = (100, Duration::from_millis(100));

const NO_MAIL: &str = "This ledger sends no mail, since its operator has set up no mail server.";

/// The settings under `[notices]`.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NoticesConfig {
    /// The ledger's address as people's browsers reach it, for the links.
    pub url: Option<String>,
    /// Networks in which users' webhooks may be, beside public ones.
    pub allow: Vec<IpNet>,
}

/// By whose room it is as well as by the receiver, so that nobody can use up another organisation's
/// turns by naming its address.
type Pace = DefaultKeyedRateLimiter<(Share, String)>;

pub struct Courier {
    pub(crate) ledger: Arc<Ledger>,
    mailer: Option<Mailer>,
    guard: Guard,
    /// The console's address. It is relative unless the ledger's is known.
    console: String,
    mail_pace: Pace,
    webhook_pace: Pace,
}

pub(crate) enum Attempt {
    Delivered,
    /// Nothing in the queue is still to be told.
    Needless,
    Postponed(Duration),
    Failed(Undelivered),
}

fn pace((burst, pause): (u32, Duration)) -> Pace {
    let quota = Quota::with_period(pause).zip(NonZeroU32::new(burst));
    let (quota, burst) = quota.expect("neither is zero");
    RateLimiter::keyed(quota.allow_burst(burst))
}

fn console_at(url: &str) -> Option<String> {
    let url = Url::parse(url).ok()?;
    let is_plain = matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.query().or(url.fragment()).or(url.password()).is_none();
    is_plain.then(|| format!("{}/console/", url.as_str().trim_end_matches('/')))
}

/// Reads or writes the disk, off the threads that serve requests.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|panic| Error::Unfit(panic.to_string()))?
}

impl Courier {
    /// An error has the key of a setting, and what is wrong with it.
    pub fn new(
        ledger: Arc<Ledger>,
        config: &NoticesConfig,
        mail: Option<&MailConfig>,
    ) -> Result<Self, (&'static str, String)> {
        let console = match (&config.url, mail) {
            (Some(url), _) => console_at(url).ok_or("expected the form https://ledger.example.com"),
            (None, Some(_)) => Err("mail needs it for its links: give the ledger's public address"),
            (None, None) => Ok("/console/".into()),
        };
        Ok(Self {
            ledger,
            console: console.map_err(|why| ("notices.url", why.into()))?,
            mailer: mail.map(Mailer::new).transpose()?,
            guard: Guard::new(config.allow.clone()),
            mail_pace: pace(MAIL_PACE),
            webhook_pace: pace(WEBHOOK_PACE),
        })
    }

    /// Where the notices of `did` go, and whether they arrive. It reads the disk.
    pub fn status(&self, view: &View, did: &Did) -> Result<ContactStatus, Error> {
        let contact = view.consult(|world| world.agent(did)?.contact.clone())?;
        let to = view.stream_id(Subject::Agent(did))?;
        let outbox = match contact {
            Some(_) => Outbox::read(&self.ledger.side_files())?,
            None => Outbox::default(),
        };
        let status = |by| {
            let (contact, set) = contact.as_ref()?;
            let (address, queue) = (
                address(contact, by)?,
                outbox.queues.get(&Channel { to, by }),
            );
            let refusal = match by {
                Medium::Email => (!self.serves(by)).then(|| NO_MAIL.into()),
                Medium::Webhook => self.guard.check(address).err().map(|it| it.reason),
            };
            // Until the scan has met the new address, a failure is the old one's.
            let tried = queue.filter(|_| outbox.position.next > set.entry.0);
            Some(AddressStatus {
                address: address.clone(),
                waiting: queue.map_or(0, Queue::count),
                problem: refusal.or_else(|| tried?.problem.clone()),
            })
        };
        Ok(ContactStatus {
            sends_mail: self.serves(Medium::Email),
            email: status(Medium::Email),
            webhook: status(Medium::Webhook),
        })
    }

    pub(crate) fn serves(&self, by: Medium) -> bool {
        by == Medium::Webhook || self.mailer.is_some()
    }

    pub(crate) fn forget_idle_receivers(&self) {
        self.mail_pace.retain_recent();
        self.webhook_pace.retain_recent();
    }

    pub(crate) async fn attempt(self: Arc<Self>, channel: Channel, queue: Queue) -> Attempt {
        let courier = self.clone();
        let prepared = blocking(move || {
            let (ledger, console) = (&courier.ledger, &courier.console);
            let (view, now_ms) = (ledger.view(), ledger.log_time_ms());
            let message = view.consult(|it| compose(it, (channel, &queue), console, now_ms))?;
            let is_webhook = channel.by == Medium::Webhook;
            Ok(message.map(|it| (is_webhook.then(|| courier.guard.admit(&it.address)), it)))
        });
        let sent = match (prepared.await, &self.mailer) {
            (Ok(Some((Some(Ok(to)), message))), _) => self.post(&to, &message).await,
            (Ok(Some((Some(Err(refusal)), _))), _) => Err(Attempt::Failed(refusal)),
            (Ok(Some((None, message))), Some(mailer)) => self.mail(mailer, &message).await,
            (Ok(_), _) => Err(Attempt::Needless),
            (Err(cause), _) => Err(Attempt::Failed(Undelivered {
                reason: "The ledger could not read its own records. Tell its operator.".into(),
                cause: cause.to_string(),
            })),
        };
        sent.err().unwrap_or(Attempt::Delivered)
    }

    async fn mail(&self, mailer: &Mailer, message: &Message) -> Result<(), Attempt> {
        take_turn(&self.mail_pace, message, message.address.to_lowercase())?;
        let origin = self.ledger.checkpoint().config().origin.clone();
        let mail = render(message, &origin, &self.console);
        let sent = mailer.send(&message.address, mail).await;
        sent.map_err(Attempt::Failed)
    }

    async fn post(&self, to: &Destination, message: &Message) -> Result<(), Attempt> {
        let host = Url::parse(&to.url).map(|it| it.authority().to_owned());
        take_turn(&self.webhook_pace, message, host.unwrap_or_default())?;
        let origin = self.ledger.checkpoint().config().origin.clone();
        let claims = Claims {
            typ: TYP,
            iss: &origin,
            aud: message.to.as_str(),
            jti: &message.id.to_string(),
            now_ms: self.ledger.now_ms(),
        };
        let sent = to.post(self.ledger.signer(), claims, &json!(message)).await;
        sent.map_err(Attempt::Failed)
    }
}

fn take_turn(pace: &Pace, message: &Message, receiver: String) -> Result<(), Attempt> {
    let turn = pace.check_key(&(message.share.clone(), receiver));
    turn.map_err(|later| Attempt::Postponed(later.wait_time_from(pace.clock().now())))
}
