//! Who is told of what by mail, as the days pass.

use std::cell::Cell;

use counterfoil_client::Signer;
use serde_json::{Value, json};

use super::{
    PRIVATE,
    calendar::{Calendar, Gaps},
    smtp::Smtp,
};
use crate::{harness::stranger, outsiders::eventually};

const WELCOME: &str = "Notices now come to this address";
const COMPLAINT: &str = "A complaint has been made against your side";

struct Post {
    it: Calendar,
    smtp: Smtp,
    /// An agent that changes its address to mark a moment.
    marker: Signer,
    seen: Cell<usize>,
}

impl Post {
    async fn open(gaps: Gaps) -> Self {
        let (smtp, marker, seen) = (Smtp::plain(), stranger(), Cell::new(0));
        let it = Calendar::open_with(gaps, &smtp.config()).await;
        it.enrol(&marker, "Marker", "agent").await;
        Self {
            it,
            smtp,
            marker,
            seen,
        }
    }

    async fn subscribe(&self, signer: &Signer, name: &str) {
        let notify = json!({"type": "notify", "email": format!("{name}@firm.example")});
        self.it.orders(signer, notify).await;
    }

    async fn person(&self, name: &str, organisation: &str, role: &str) -> Signer {
        let signer = stranger();
        self.it.enrol(&signer, organisation, role).await;
        self.subscribe(&signer, name).await;
        signer
    }

    /// Waits until all that is due has been sent. Gives each new notice as `mailbox: first line`, sorted.
    async fn told(&self) -> Vec<String> {
        let mark = format!("mark{}", self.seen.get());
        self.subscribe(&self.marker, &mark).await;
        self.smtp.next(&format!("{mark}@firm.example")).await;
        eventually("an empty outbox", async || {
            let outbox = self.it.desk.read("data/notices/outbox.json");
            let outbox: Value = serde_json::from_str(&outbox).unwrap();
            (outbox["queues"] == json!([])).then_some(())
        })
        .await;
        let (mails, mut told) = (self.smtp.all(), Vec::new());
        for mail in &mails[self.seen.replace(mails.len())..] {
            let name = mail.to.split('@').next().unwrap();
            let notices = mail.text.split("\n\n").filter(|it| !it.starts_with("--"));
            let titles = notices.filter_map(|it| it.lines().next()?.strip_suffix('.'));
            told.extend(titles.map(|title| format!("{name}: {title}")));
        }
        told.retain(|it| !it.starts_with("mark"));
        told.sort();
        told
    }
}

fn each(names: &str, title: &str) -> Vec<String> {
    Vec::from_iter(names.split(' ').map(|name| format!("{name}: {title}")))
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn each_step_of_a_dispute_and_an_erasure_is_told_to_those_it_concerns_and_nobody_else() {
    let post = Post::open(Gaps::Served).await;
    let (it, buyer, seller) = (&post.it, &post.it.buyer, &post.it.seller);
    post.subscribe(buyer, "buyer").await;
    post.subscribe(seller, "seller").await;
    let officer = post.person("officer", "Seller", "officer").await;
    let suspended = post.person("suspended", "Seller", "officer").await;
    post.person("colleague", "Seller", "agent").await;
    let arbiter = post.person("arbiter", "Chambers", "agent").await;
    post.person("clerk", "Chambers", "officer").await;
    let everyone = "arbiter buyer clerk colleague officer seller suspended";
    assert_eq!(post.told().await, each(everyone, WELCOME));

    let quarantine = json!({"type": "quarantine", "did": suspended.did(), "ground": "Away."});
    it.orders(&it.operator, quarantine).await;
    let deal = it.deal(PRIVATE, json!({})).await;
    it.complain(&deal).await;
    assert_eq!(post.told().await, each("officer seller", COMPLAINT));
    let mail = post
        .smtp
        .all()
        .into_iter()
        .rfind(|it| it.to.starts_with("seller"));
    let (mail, key) = (mail.unwrap(), deal.key.as_str().unwrap());
    let due: jiff::Timestamp = it.day(14).parse().unwrap();
    for expected in [
        format!(
            "Due {}: Answer the complaint.",
            due.strftime("%-d %B %Y, %H:%M UTC")
        ),
        format!("\nhttps://ledger.example/at/console/#/disputes/{key}\n"),
    ] {
        assert!(mail.text.contains(&expected), "{mail:?}");
    }
    assert_eq!(mail.headers["subject"], COMPLAINT);
    assert_eq!(mail.headers["auto-submitted"], "auto-generated");

    let answer = json!({"type": "complaint_answer", "plea": "contest", "text": PRIVATE});
    it.says(seller, &deal.session, answer).await;
    let referral = json!({"type": "referral", "arbiter": arbiter.did()});
    it.says(buyer, &deal.session, referral).await;
    let told = [
        each("buyer", "Your side's complaint has been answered"),
        each("officer seller", "The other party proposes an arbiter"),
    ];
    assert_eq!(post.told().await, told.concat());

    let acceptance = json!({"type": "referral_acceptance", "arbiter": arbiter.did()});
    it.says(seller, &deal.session, acceptance).await;
    let appointed = "You have been appointed as arbiter of a dispute";
    assert_eq!(post.told().await, each("arbiter", appointed));

    let ruling = json!({"type": "resolution", "prevailing": buyer.did(), "text": PRIVATE});
    it.says(&arbiter, &deal.session, ruling).await;
    let resolved = "A dispute has been resolved";
    assert_eq!(post.told().await, each("buyer officer seller", resolved));

    // The officer is revoked while her notice waits.
    post.smtp.close();
    let ended = it.ended("walrus-2").await;
    let request = json!({"type": "request_erasure", "session": ended.key, "ground": PRIVATE});
    it.orders(buyer, request).await;
    eventually("a failure", async || {
        let status = it.get(&officer, "/v1/contact").await.json();
        status["email"]["problem"].as_str().map(drop)
    })
    .await;
    let revocation = json!({"type": "revoke_agent", "did": officer.did(), "ground": "Left."});
    it.orders(&it.operator, revocation).await;
    let failing = async || {
        let outbox = it.desk.read("data/notices/outbox.json");
        (outbox.matches("\"topics\"").count() == 1).then_some(())
    };
    eventually("the seller's queue alone", failing).await;
    post.smtp.reopen();
    let asked = "The other party asks that a session be erased";
    assert_eq!(post.told().await, each("seller", asked));
    post.it.close().await;
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn a_deadline_is_told_once_at_a_week_at_a_day_and_when_it_passes_unless_it_is_met() {
    let post = Post::open(Gaps::Served).await;
    let (it, seller) = (&post.it, &post.it.seller);
    let (ignored, met) = (it.deal("a", json!({})).await, it.deal("b", json!({})).await);
    it.complain(&ignored).await;
    it.complain(&met).await;
    // An address that comes after the complaints gets their deadlines.
    post.subscribe(seller, "seller").await;
    let mut first = each("seller seller", "A deadline lies ahead");
    first.extend(each("seller", WELCOME));
    assert_eq!(post.told().await, first);

    it.turn_to(6);
    assert_eq!(post.told().await, [""; 0]);
    it.turn_to(7);
    let week = each("seller seller", "A deadline is within a week");
    assert_eq!(post.told().await, week);
    let answer = json!({"type": "complaint_answer", "plea": "contest", "text": "No."});
    it.says(seller, &met.session, answer).await;
    it.turn_to(13);
    assert_eq!(post.told().await, ["seller: A deadline is within a day"]);
    it.turn_to(14);
    assert_eq!(post.told().await, ["seller: A deadline has passed"]);

    // Stages that go by together bring one reminder.
    it.deal("c", json!({"due": it.day(30)})).await;
    it.turn_to(29);
    assert_eq!(post.told().await, ["seller: A deadline is within a day"]);
    it.orders(seller, json!({"type": "notify"})).await;
    it.turn_to(30);
    assert_eq!(post.told().await, [""; 0]);
    post.it.close().await;
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn after_downtime_nobody_is_told_that_a_time_has_passed_which_is_given_back() {
    let post = Post::open(Gaps::Downtime).await;
    let (it, seller) = (&post.it, &post.it.seller);
    post.subscribe(seller, "seller").await;
    assert_eq!(post.told().await, each("seller", WELCOME));
    it.complain(&it.deal("a", json!({})).await).await;
    assert_eq!(post.told().await, each("seller", COMPLAINT));

    it.turn_to(20);
    assert_eq!(post.told().await, [""; 0]);
    let is_extended = async || (it.due_for(seller).await == ["34 answer a"]).then_some(());
    eventually("the extension", is_extended).await;
    assert_eq!(post.told().await, [""; 0]);
    post.it.close().await;
}

#[tokio::test]
#[ignore = "needs aiosmtpd"]
async fn a_date_that_is_near_when_it_is_set_is_told_at_once() {
    let post = Post::open(Gaps::Served).await;
    let (it, seller) = (&post.it, &post.it.seller);
    it.turn_to(1);
    post.subscribe(seller, "seller").await;
    assert_eq!(post.told().await, each("seller", WELCOME));

    let terms = json!({"expires": it.day(2), "due": it.day(5)});
    let near = it.proposal(seller, "near", terms).await;
    it.deal("far", json!({"due": it.day(30)})).await;
    assert_eq!(post.told().await, ["seller: A deadline is within a day"]);
    it.seller_does(&near, "accept").await;
    assert_eq!(post.told().await, ["seller: A deadline is within a week"]);
    assert_eq!(post.told().await, [""; 0]);
    post.it.close().await;
}
