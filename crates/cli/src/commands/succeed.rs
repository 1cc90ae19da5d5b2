use std::path::PathBuf;

use anyhow::Result;
use counterfoil_ledger::Options;
use serde_json::json;

use crate::{
    exit::Exit,
    output,
    table::{self, Table, or_dash},
    timeline,
};

/// End a log that cannot go on, such as a restored one, and start its successor with the same entries
#[derive(clap::Args)]
#[command(after_help = "Example:
  counterfoil succeed --data ledger --origin ledger.example.com/2")]
pub struct Args {
    /// The ledger's folder
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// The successor's name, which this ledger has never had
    #[arg(long, value_name = "NAME")]
    origin: String,
    /// Where the ledger's outside record is [default: where the folder says, or beside it]
    #[arg(long, env = "COUNTERFOIL_OUTSIDE", value_name = "DIR")]
    outside: Option<PathBuf>,
    /// Go on although the outside record is gone or damaged. What was erased after this copy may come back
    #[arg(long)]
    outside_is_lost: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result<Exit> {
    let options = Options {
        outside: args.outside,
        ..Options::default()
    };
    let heir = counterfoil_ledger::succeed(&args.data, &args.origin, args.outside_is_lost, options)
        .await?;
    let log_key = heir.log_key.to_string();
    if !heir.is_record_whole {
        note!(
            "warning: the outside record is lost, or is a copy. Any session or agent that was erased \
             after this copy was made is back: order each such erasure again."
        );
    }
    if args.json {
        output::json(
            &json!({"origin": args.origin, "log_key": log_key, "kept": heir.kept, "lost": heir.lost, "erased": heir.erased, "orders": heir.orders, "outside_is_whole": heir.is_record_whole}),
        );
        return Ok(Exit::Done);
    }
    let at_least = |lost| format!("at least {}", output::entries(lost));
    Table::default()
        .field("Origin", &args.origin)
        .field("Ledger's key", log_key)
        .field("Kept", output::entries(heir.kept))
        .field("Lost", heir.lost.map_or("unknown".into(), at_least))
        .field("Erased again", heir.erased)
        .print();
    if !heir.orders.is_empty() {
        say!(
            Doubtful,
            "These orders are lost, and count only once they are given again:"
        );
        table::list(&heir.orders, |table, it| {
            table
                .column("ORDER", &it.kind)
                .column("ABOUT", or_dash(it.about.as_ref()))
                .column(
                    "BY",
                    if it.by_operator {
                        "you"
                    } else {
                        "an officer or agent"
                    },
                )
                .column("TIMES", it.count)
                .column("FIRST", timeline::time(it.time_ms));
        });
    }
    note!(
        "The outside record may not know of every lost order. Check revocations, holds, the policy \
         and the operator's key, which are as this copy has them."
    );
    note!(
        "Next: give the key to the witnesses, empty any cache of /tile, serve, and make a new backup. \
         Then you and the parties run `counterfoil redeposit`."
    );
    Ok(Exit::Done)
}
