use std::{
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use counterfoil_client::Did;
use counterfoil_evidence::Trust;
use counterfoil_governance::ExportRequest;

use crate::{
    exit::{Exit, Refusal},
    flags::ReadArgs,
    progress, verdict,
    zone::Zone,
};

/// Save a compliance export, a zip with tables and a report for an auditor, and verify it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil export --period 'Q1 2026' --zone Europe/Berlin --signer officer.jwk --key log.vkey
  counterfoil export --organisation Acme --from 2026-03-01 --to '31 March 2026' --with-terms --data ledger")]
pub struct Args {
    /// All agents enrolled under this name [default: your own organisation, or you]
    #[arg(
        long,
        visible_alias = "org",
        alias = "organization",
        value_name = "NAME",
        conflicts_with = "agent"
    )]
    organisation: Option<String>,
    /// One agent
    #[arg(long, value_name = "DID")]
    agent: Option<Did>,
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
    /// A new file [default: export-<entry>.zip]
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
    // An export is logged, so a path that cannot take it is found out before it is asked for.
    if let Some(path) = args.out.as_ref().filter(|path| path.exists()) {
        bail!("{} exists, and is never overwritten", path.display());
    }
    let folder = args
        .out
        .as_deref()
        .and_then(Path::parent)
        .filter(|it| *it != Path::new(""));
    let folder = folder.unwrap_or(Path::new("."));
    let unwritten = || format!("cannot write in {}", folder.display());
    let mut file = tempfile::Builder::new()
        .prefix("export-")
        .suffix(".part")
        .tempfile_in(folder)
        .with_context(unwritten)?;

    let request = ExportRequest {
        organisation: args.organisation,
        agent: args.agent,
        from: period.from,
        to: period.until,
        zone: Some(calendar.name),
        terms: args.with_terms,
    };
    let mut download = client.export(&request).await?;
    let (bar, mut bytes) = (progress::bar("Exporting", download.parts as usize), 0);
    loop {
        let chunk = tokio::select! {
            chunk = download.chunk() => chunk?,
            _ = tokio::signal::ctrl_c() => bail!(Refusal("interrupted; nothing was saved".into())),
        };
        let Some(chunk) = chunk else { break };
        file.write_all(&chunk).with_context(unwritten)?;
        bytes += chunk.len() as u64;
        bar.set_position(download.part);
    }
    drop(bar);
    file.as_file().sync_all().with_context(unwritten)?;
    let path = args
        .out
        .clone()
        .unwrap_or_else(|| format!("export-{}.zip", download.entry).into());
    let name = path.display();
    let file = file
        .persist_noclobber(&path)
        .with_context(|| format!("cannot write {name}"))?;
    note!(
        "Saved {name} ({}). Open report.html in it to read it.",
        indicatif::HumanBytes(bytes)
    );
    if args.no_verify {
        return Ok(Exit::Done);
    }

    let trust = Trust {
        policy: Some(client.key().clone().into()),
        ..Trust::default()
    };
    let verified = tokio::select! {
        verified = super::verify::export(file, trust) => verified?,
        // The work cannot be called off, and the runtime would wait for it.
        _ = tokio::signal::ctrl_c() => std::process::exit(Exit::Undecided as i32),
    };
    if let Ok(said) = &verified {
        let has = |label, value: &str| said.facts.iter().any(|it| (it.0, &*it.1) == (label, value));
        let of = request
            .organisation
            .map(|name| name.trim().to_owned())
            .or(request.agent.map(|did| did.to_string()));
        ensure!(
            has(
                "Terms",
                if request.terms {
                    "included"
                } else {
                    "left out"
                }
            ) && [("Of", of), ("From", request.from), ("Before", request.to)]
                .into_iter()
                .all(|(label, asked)| asked.is_none_or(|asked| has(label, &asked))),
            Refusal(format!(
                "the ledger sent {name}, which is not the export that was asked for"
            ))
        );
    }
    verdict::print(verified, verdict::ReportTo::Beside(&path), args.read.json)
}
