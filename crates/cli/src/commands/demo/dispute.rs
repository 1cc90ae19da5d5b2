//! The renewal goes wrong: a complaint, an arbiter, its bundle, and a check of that with no server.

use anyhow::{Context, Result};
use counterfoil_client::{Algorithm, CheckedReceipt, Client, Deposit, Signer};
use counterfoil_custody::{Answer, Aside, Complain, FileHash, Plea, Refer, Resolve, Tender};
use counterfoil_evidence::{Trust, verify};
use counterfoil_session::{DealRole, Ground};

use super::stage::{BUYER, SELLER, Stage, accepted, scene};
use crate::{commands::bundle, timeline, verdict};

pub const BUNDLE: &str = "evidence.zip";
const EXHIBIT: &[u8] = b"month,seats_paid,seats_active\n2027-01,100,60\n";

/// Leaves the bundle in the ledger's folder, and returns the receipts that the parties kept.
pub async fn play(stage: &Stage, acceptance: CheckedReceipt) -> Result<Vec<CheckedReceipt>> {
    let (buyer, seller) = (&stage.buyer, &stage.seller);
    let arbiter = buyer.acting_as(Signer::generate(Algorithm::EdDsa));
    let key = acceptance.session.context("the receipt names no session")?;
    let (session, mut receipts) = (buyer.session(key).await?, vec![acceptance]);
    let mut say = async |who: &Client, aside: Aside| {
        let receipt = accepted(who, Deposit::aside(&session, &aside)).await;
        receipt.map(|receipt| receipts.push(receipt))
    };
    let complaint = Complain {
        ground: Ground::WrongQuantity,
        text: "We paid for 100 seats, and only 60 were switched on.".into(),
        role: Some(DealRole::Requester),
    };
    say(buyer, Aside::Complaint(complaint)).await?;
    let exhibit = Tender {
        name: "seats.csv".into(),
        sha256: FileHash::of(EXHIBIT),
        bytes: EXHIBIT.len() as u64,
        text: "The seat report for January.".into(),
    };
    say(buyer, Aside::Exhibit(exhibit)).await?;
    buyer.upload_exhibit(key, EXHIBIT.into()).await?;
    let dispute = seller.session(key).await?.dispute;
    let complaint_hash = dispute.and_then(|it| Some(it.complaints.first()?.hash));
    let answer = Answer {
        complaint_hash,
        plea: Plea::Contest,
        text: "The price that we agreed was for 60 seats.".into(),
    };
    say(seller, Aside::ComplaintAnswer(answer)).await?;
    let refer = Refer {
        arbiter: arbiter.signer().did().clone(),
        text: String::new(),
    };
    say(buyer, Aside::Referral(refer.clone())).await?;
    say(seller, Aside::ReferralAcceptance(refer)).await?;
    let ruling = Resolve {
        complaint_hash,
        prevailing: buyer.signer().did().clone(),
        text: "The terms that both signed are for 100 seats.".into(),
        remedy: None,
    };
    say(&arbiter, Aside::Resolution(ruling)).await?;

    scene(
        "A dispute",
        "TechCorp gets 60 of its 100 seats, and complains. Acme contests it. Both accept\n\
         an arbiter, who only then can read the session, and who rules for TechCorp.",
    );
    let mut entries = arbiter.entries(key).await?;
    entries.retain(|entry| entry.index > receipts[0].index);
    timeline::print_entries(&arbiter.session(key).await?, &entries, [BUYER, SELLER]);
    bundle::save(&arbiter, key, &stage.folder.join(BUNDLE)).await??;
    Ok(receipts)
}

/// Run once the server has stopped.
pub fn check(zip: &[u8], trust: &Trust) -> Result<()> {
    scene(
        "The evidence",
        "The arbiter saved the session as one zip, with a report that a lawyer can read.\n\
         The server is now stopped. This check uses only the zip, the ledger's public key\n\
         and the receipts that were kept.",
    );
    let said = verify(zip, trust).map_err(|it| refusal!("the bundle did not verify: {it}"))?;
    verdict::print(Ok(said), verdict::ReportTo::Beside(BUNDLE.as_ref()), false).map(drop)
}
