mod args;
mod exhibits;
mod show;

use std::path::PathBuf;

use anyhow::Result;
use counterfoil_client::{Command, Deposit, Did, SessionView, Verbatim, Voice};
use counterfoil_custody::{
    Answer, Aside, CloseDispute, Complain, ComplaintStatus, ComplaintView, Objection, Plea, Refer,
    Remark, Remedy, Resolve, Settle,
};
use counterfoil_session::{DealRole, Ground};
use counterfoil_statement::Statement;

use self::args::{AsideArgs, RemedyArgs, SessionArgs, SpeakerArgs, send};
use crate::{
    exit::Exit,
    flags::{SendArgs, choice},
    output,
    receipts::Receipts,
};

/// Complain of a deal, answer, add exhibits, refer to an arbiter, and resolve
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil dispute open renewal-7 --ground wrong-quantity --text 'Forty seats are missing.'
  counterfoil dispute notice renewal-7 > notice.txt
  counterfoil dispute show renewal-7
  counterfoil dispute answer renewal-7 --contest --text 'All were delivered.'
  counterfoil dispute exhibit renewal-7 seats.csv
  counterfoil dispute fetch renewal-7 58 --out seats.csv
  counterfoil dispute refer renewal-7 did:web:arbiter.example
  counterfoil dispute accept renewal-7 did:web:arbiter.example
  counterfoil dispute resolve renewal-7 --prevailing did:web:buyer.example --text 'The terms say 100.'
  counterfoil dispute settle renewal-7 --text 'Forty seats are credited.' --pay '4200 USD' --owed-by did:web:seller.example --due 2027-03-31
  counterfoil dispute agree renewal-7 61
  counterfoil dispute withdraw renewal-7
  counterfoil dispute close renewal-7 --ground 'Nothing since March' --data ledger
  counterfoil dispute object renewal-7 --text 'The hearing is in June.'
  counterfoil sessions --disputed")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Complain of the other party, which puts the session on hold
    #[command(mut_arg("text", |text| text.required(true)))]
    Open {
        /// non-delivery, refused-delivery, wrong-quantity, quality, deadline, payment-failure,
        /// security, terms-violation or other
        #[arg(long, value_parser = choice::<Ground>, default_value = "other")]
        ground: Ground,
        /// buyer or seller: your part, if the terms do not give it
        #[arg(long, value_parser = choice::<DealRole>)]
        role: Option<DealRole>,
        #[command(flatten)]
        at: AsideArgs,
    },
    /// Print the notice to forward to the other party
    Notice(SessionArgs),
    /// Show where the dispute stands, and what each side has said
    Show {
        /// Print JSON, for scripts
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        at: SessionArgs,
    },
    /// Answer the complaint against you
    Answer {
        /// It is right. This is final
        #[arg(long, conflicts_with = "contest", required_unless_present = "contest")]
        concede: bool,
        /// It is wrong
        #[arg(long)]
        contest: bool,
        #[command(flatten)]
        at: AsideArgs,
    },
    /// Withdraw your complaint
    Withdraw(AsideArgs),
    /// Commit to a file by its hash, and upload it
    Exhibit {
        #[command(flatten)]
        at: AsideArgs,
        #[arg(help_heading = None)]
        file: PathBuf,
        /// Commit to the hash, and keep the file to yourself
        #[arg(long, help_heading = None)]
        hash_only: bool,
    },
    /// Save an exhibit's file, checked against its hash
    Fetch {
        #[command(flatten)]
        at: SessionArgs,
        /// Its entry, or its SHA-256
        #[arg(help_heading = None)]
        exhibit: String,
        /// A new file [default: exhibit-<entry>-<name>]
        #[arg(long, short, value_name = "FILE", help_heading = None)]
        out: Option<PathBuf>,
    },
    /// Propose an arbiter, who may read and rule once the other party accepts
    Refer(ArbiterArgs),
    /// Accept the arbiter that the other party proposed
    Accept(ArbiterArgs),
    /// As the arbiter, rule for a party. As a party, propose that ruling
    Resolve {
        /// The party that prevails
        #[arg(long, value_name = "DID")]
        prevailing: Did,
        #[command(flatten)]
        remedy: RemedyArgs,
        #[command(flatten)]
        at: AsideArgs,
    },
    /// As a party, propose a settlement. As the arbiter, end it with neither prevailing
    Settle {
        #[command(flatten)]
        remedy: RemedyArgs,
        #[command(flatten)]
        at: AsideArgs,
    },
    /// As the operator, give 30 days' notice that a dispute which nobody pursues will be closed
    Close {
        /// Its key, the start of its key, or its id
        session: String,
        /// Why. Both parties can read it
        #[arg(long, value_name = "TEXT")]
        ground: String,
        /// Take the notice back
        #[arg(long)]
        cancel: bool,
        #[command(flatten)]
        send: SendArgs,
    },
    /// Object, which keeps open a dispute that the operator is closing
    Object(AsideArgs),
    /// Sign the resolution or settlement that the other party proposed
    Agree {
        #[command(flatten)]
        at: SpeakerArgs,
        /// The proposal's entry, as `show` gives it
        #[arg(help_heading = None)]
        entry: u64,
        #[command(flatten)]
        receipts: Receipts,
    },
}

#[derive(clap::Args)]
struct ArbiterArgs {
    #[command(flatten)]
    at: AsideArgs,
    /// The arbiter's DID, which need not be enrolled
    #[arg(help_heading = None)]
    arbiter: Did,
}

impl ArbiterArgs {
    async fn say(self, aside: fn(Refer) -> Aside) -> Result<Exit> {
        let arbiter = self.arbiter;
        self.at.say(|text| aside(Refer { arbiter, text })).await
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    match args.action {
        Action::Open { ground, role, at } => {
            at.say(|text| Aside::Complaint(Complain { ground, text, role }))
                .await
        }
        Action::Answer { concede, at, .. } => {
            answer(
                &at,
                if concede {
                    Plea::Concede
                } else {
                    Plea::Contest
                },
            )
            .await
        }
        Action::Withdraw(at) => {
            at.say(|text| Aside::ComplaintWithdrawal(Remark { text }))
                .await
        }
        Action::Close {
            session,
            ground,
            cancel,
            send,
        } => {
            let session = send.session(&session).await?.key;
            send.one(Command::CloseDispute(CloseDispute {
                session,
                ground,
                cancel,
            }))
            .await
        }
        Action::Object(at) => {
            at.say(|text| {
                Aside::Objection(Objection {
                    text,
                    message_hash: None,
                    entry: None,
                })
            })
            .await
        }
        Action::Refer(naming) => naming.say(Aside::Referral).await,
        Action::Accept(naming) => naming.say(Aside::ReferralAcceptance).await,
        Action::Resolve {
            prevailing,
            remedy,
            at,
        } => resolve(&at, prevailing, remedy.read()?).await,
        Action::Settle { remedy, at } => {
            let remedy = remedy.read()?;
            at.say(|text| Aside::Settlement(Settle { text, remedy }))
                .await
        }
        Action::Agree {
            at,
            entry,
            receipts,
        } => agree(&at, entry, &receipts).await,
        Action::Exhibit {
            at,
            file,
            hash_only,
        } => exhibits::add(&at, &file, hash_only).await,
        Action::Fetch { at, exhibit, out } => exhibits::fetch(&at, &exhibit, out).await,
        Action::Show { json, at } => show::run(&at, json).await,
        Action::Notice(at) => {
            let (client, session) = at.find().await?;
            output::lines(&client.notice(session.key).await?);
            Ok(Exit::Done)
        }
    }
}

/// Those that have not been withdrawn, oldest first.
fn complaints(session: &SessionView) -> impl Iterator<Item = &ComplaintView> {
    let all = session.dispute.iter().flat_map(|it| &it.complaints);
    all.filter(|it| it.status != ComplaintStatus::Withdrawn)
}

async fn answer(at: &AsideArgs, plea: Plea) -> Result<Exit> {
    at.say_in(|session, signer, text| {
        let complaint = complaints(session).find(|it| it.against == *signer);
        Aside::ComplaintAnswer(Answer {
            plea,
            text,
            complaint_hash: complaint.map(|it| it.hash),
        })
    })
    .await
}

async fn resolve(at: &AsideArgs, prevailing: Did, remedy: Option<Box<Remedy>>) -> Result<Exit> {
    at.say_in(|session, _, text| {
        let complaint = complaints(session).min_by_key(|it| it.by != prevailing);
        Aside::Resolution(Resolve {
            prevailing,
            text,
            remedy,
            complaint_hash: complaint.map(|it| it.hash),
        })
    })
    .await
}

/// The entry is named, so that a proposal changed a moment ago is not signed unread.
async fn agree(at: &SpeakerArgs, index: u64, receipts: &Receipts) -> Result<Exit> {
    let (client, speaking) = at.find().await?;
    let session = &speaking.session;
    let mut standing = session.dispute.iter().flat_map(|it| &it.proposals);
    let is_theirs = standing.any(|it| it.entry.0 == index && it.by != speaking.name);
    let mut found = Vec::new();
    client
        .each_entry(session.key, |it| {
            found.extend((it.index.0 == index && is_theirs).then_some(it))
        })
        .await?;
    let proposal = found
        .pop()
        .ok_or_else(|| refusal!("entry {index} is no standing proposal of the other party's"))?;
    let message = Verbatim::of(&Statement::parse(&proposal.statement)?);
    let deposit = Deposit::new(session.protocol, Some(&session.parties), message);
    send(
        &client,
        &speaking.vouch(deposit.voiced(Voice::Own)),
        receipts,
    )
    .await
}
