use anyhow::Result;
use counterfoil_client::DeadlineQuery;

use crate::{exit::Exit, flags::ReadArgs, output::Tone, session_name, table, timeline};

/// List what you, or your organisation's agents, must do by when
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil deadlines --signer officer.jwk
  counterfoil deadlines --all --json")]
pub struct Args {
    /// How many to list, soonest first
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
    /// List every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    #[command(flatten)]
    read: ReadArgs,
}

pub async fn run(Args { limit, all, read }: Args) -> Result<Exit> {
    let client = read.client()?;
    let query = DeadlineQuery {
        cursor: None,
        limit: (!all).then_some(limit),
    };
    read.print(&client.deadlines(query).await?, |page| {
        if page.deadlines.is_empty() {
            return note!("Nothing is due.");
        }
        table::list(&page.deadlines, |row, it| {
            let (due, title) = (timeline::time(it.duty.due_ms), &it.duty.title);
            let what = match it.duty.overdue {
                true => Tone::Bad.cell(format!("Overdue: {title}")),
                false => title.into(),
            };
            let is_own = it.party == *client.signer().did();
            row.column("DUE", due)
                .column("WHAT", what)
                .column("ID", &it.name)
                .column(
                    "SESSION",
                    table::or_dash(it.session.map(session_name::short)),
                )
                .column("WHO", if is_own { "you" } else { it.party.as_str() });
        });
        if page.next.is_some() {
            note!("There are more: add --all");
        }
    })
}
