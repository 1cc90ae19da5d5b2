use std::{
    io::{IsTerminal, stderr},
    net::{SocketAddr, ToSocketAddrs},
    path::PathBuf,
};

use anyhow::Result;
use clap::builder::BoolishValueParser;
use counterfoil_api::Server;
use counterfoil_ledger::Ledger;
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    prelude::*,
};

use crate::{exit::Exit, settings};

/// Run the ledger until SIGINT or SIGTERM
#[derive(clap::Args)]
#[command(after_help = "Examples:
  counterfoil serve --data ledger
  counterfoil serve --data ledger --listen 127.0.0.1:9000 --metrics-listen 127.0.0.1:9001
  counterfoil serve --data ledger --config counterfoil.toml --log-json")]
pub struct Args {
    /// The folder that `init` made
    #[arg(long, env = "COUNTERFOIL_DATA", value_name = "DIR")]
    data: PathBuf,
    /// Where to serve; port 0 takes any free port [default: 127.0.0.1:8470]
    #[arg(long, env = "COUNTERFOIL_LISTEN", value_name = "ADDR", value_parser = address)]
    listen: Option<SocketAddr>,
    /// Where to serve /metrics for Prometheus
    #[arg(long, env = "COUNTERFOIL_METRICS_LISTEN", value_name = "ADDR", value_parser = address)]
    metrics_listen: Option<SocketAddr>,
    /// Where to keep the newest head and the erasures from now on, best on another disk
    #[arg(long, env = "COUNTERFOIL_OUTSIDE", value_name = "DIR")]
    outside: Option<PathBuf>,
    /// Settings in TOML. COUNTERFOIL_<TABLE>__<KEY> outranks the file, and a flag outranks both
    #[arg(long, env = "COUNTERFOIL_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Fetch DID documents only from the hosts that the settings map to an address
    #[arg(long, env = "COUNTERFOIL_NO_DID_LOOKUPS", value_parser = BoolishValueParser::new())]
    no_did_lookups: bool,
    /// The least that is logged to standard error: error, warn, info, debug or off
    #[arg(
        long,
        env = "COUNTERFOIL_LOG",
        value_name = "LEVEL",
        default_value = "info"
    )]
    log: LevelFilter,
    /// Log a line of JSON for each event
    #[arg(long, env = "COUNTERFOIL_LOG_JSON", value_parser = BoolishValueParser::new())]
    log_json: bool,
}

pub async fn run(args: Args, program: fn() -> clap::Command) -> Result<Exit> {
    let mut config = settings::read(args.config.as_deref(), &program())?;
    config.did_web.look_up &= !args.no_did_lookups;
    config.listen = args.listen.unwrap_or(config.listen);
    config.metrics_listen = args.metrics_listen.or(config.metrics_listen);
    let scheme = config.tls.as_ref().map_or("http", |_| "https");

    start_log(args.log, args.log_json);
    let (outside, cluster) = (
        args.outside.or(config.outside.clone()),
        config.cluster.clone(),
    );
    let open = async || match &cluster {
        #[cfg(feature = "cluster")]
        Some(cluster) => counterfoil_kafka::open(&args.data, cluster).await,
        #[cfg(not(feature = "cluster"))]
        Some(never) => match *never {},
        None => Ledger::open_to_serve(&args.data, outside.as_deref()),
    };
    let server = Server::start(open().await?, config).await?;
    let (address, metrics_address) = (server.address(), server.metrics_address());
    let announce = async {
        say!("Listening on {scheme}://{address}");
        if let Some(address) = metrics_address {
            say!("Metrics on http://{address}/metrics");
        }
    };
    // In this order, signals are already caught when whoever waits for the address sends one.
    tokio::join!(biased; server.run(open), announce).0?;
    Ok(Exit::Done)
}

fn start_log(level: LevelFilter, json: bool) {
    // Below `warn`, libraries narrate the requests and frames that they handle, content and all.
    let filter = Targets::new()
        .with_default(level.min(LevelFilter::WARN))
        // It calls each malformed or abandoned request an error, so anyone could fill the log.
        .with_target("actix_http", LevelFilter::OFF)
        .with_target("counterfoil", level);
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(stderr)
        .with_ansi(stderr().is_terminal())
        .log_internal_errors(false);
    let lines = if json {
        lines.json().boxed()
    } else {
        lines.boxed()
    };
    tracing_subscriber::registry()
        .with(lines)
        .with(filter)
        .init();
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let unusable = |cause| format!("{cause}; expected a host and port, such as 127.0.0.1:8470");
    let addresses = text.to_socket_addrs().map_err(unusable)?;
    // IPv4 sorts first, and is where clients look for `localhost`.
    addresses.min().ok_or("the host has no address".into())
}
