use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use counterfoil_evidence::{Trust, Verification};
use counterfoil_governance::ExportRequest;

use crate::{
    download::{self, Unfinished},
    exit::Exit,
    flags::{ReadArgs, WhoseArgs, Zone},
    verdict,
};

/// Save a compliance export, a zip with tables and a report for an auditor, and verify it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil export --period 'Q1 2026' --zone Europe/Berlin --signer officer.jwk --key log.vkey
  counterfoil export --organisation Acme --from 2026-03-01 --to '31 March 2026' --with-terms --data ledger")]
pub struct Args {
    #[command(flatten)]
    whose: WhoseArgs,
    /// The first day, or an instant [default: the start of the log]
    #[arg(long, alias = "since", value_name = "DATE")]
    from: Option<String>,
    /// The last day, which is included, or an instant [default: now]
    #[arg(long, value_name = "DATE")]
    to: Option<String>,
    /// A whole day, month, quarter or year
    #[arg(long, value_name = "DATE", conflicts_with_all = ["from", "to"])]
    period: Option<String>,
    #[command(flatten)]
    zone: Zone,
    /// Include prices and all other commercial terms, which are left out by default
    #[arg(long)]
    with_terms: bool,
    /// A new file [default: export-<whose>-<period>-<entry>.zip]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Only save it
    #[arg(long, conflicts_with = "json")]
    no_verify: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (client, calendar) = (args.read.client()?, args.zone.calendar()?);
    let [from, to] = [&args.from, &args.to].map(|end| end.as_deref().or(args.period.as_deref()));
    let period = calendar.period(from, to).map_err(|cause| anyhow!(cause))?;
    let file = Unfinished::new(args.out.as_deref())?;
    let request = ExportRequest {
        organisation: args.whose.organisation,
        agent: args.whose.agent,
        from: period.from,
        to: period.until,
        zone: Some(calendar.name),
        terms: args.with_terms,
    };
    let download = client.export(&request).await?;
    let named = || download::default_path(&download, "export", download.entry.is_none());
    let path = args.out.clone().unwrap_or_else(named);
    let (name, has_fresh_cut_off) = (path.display(), download.has_fresh_cut_off);
    let file = file.finish(download, &path).await?;
    let size = indicatif::HumanBytes(file.metadata()?.len());
    note!("Saved {name} ({size}). Open report.html in it to read it.");
    if args.no_verify {
        if !has_fresh_cut_off {
            verdict::warn_of_no_cut_off();
        }
        return Ok(Exit::Done);
    }

    let verified = download::verify(file, Trust::under(client.key().clone())).await?;
    if verified.as_ref().is_ok_and(|said| !answers(said, request)) {
        bail!(refusal!(
            "the ledger sent {name}, which is not the export that was asked for"
        ));
    }
    verdict::print(verified, verdict::ReportTo::Beside(&path), args.read.json)
}

/// Whether a verified export has all that the request named.
fn answers(said: &Verification, asked: ExportRequest) -> bool {
    let organisation = asked.organisation.map(|name| name.trim().to_owned());
    let terms = if asked.terms { "included" } else { "left out" };
    let facts = [
        ("Terms", Some(terms.into())),
        ("Of", organisation.or(asked.agent.map(|it| it.to_string()))),
        ("From", asked.from),
        ("Before", asked.to),
    ];
    let mut facts = facts.into_iter();
    facts.all(|(label, value)| value.is_none_or(|value| said.facts.contains(&(label, value))))
}
