//! The ledger and its peers, each at its own best concurrency, and then at shares of that peak.

use std::time::Duration;

use anyhow::Result;

use crate::{
    drive::{Pace, Route, Runs, Timed, drive, send_load},
    mix::Mix,
    postgres::Chain,
    server::Server,
};

const SHARES: [f64; 4] = [0.1, 0.5, 0.75, 0.9];

pub enum System<'a> {
    Counterfoil(&'a Server),
    Peer(&'a str),
    Postgres(&'a Chain),
}

pub struct Curve {
    pub name: String,
    pub connections: usize,
    pub peak: Runs,
    /// At each of [`SHARES`].
    pub paced: Vec<Runs>,
}

impl Curve {
    pub fn at_half(&self) -> &Runs {
        &self.paced[1]
    }
}

impl System<'_> {
    /// About `rate` a second for `seconds`: on a schedule if `paced`, else as fast as they are taken.
    async fn time(
        &self,
        mix: &mut Mix,
        connections: usize,
        (rate, seconds): (f64, u32),
        paced: bool,
    ) -> Result<Timed> {
        let pace = if paced {
            Pace::Every(Duration::from_secs_f64(1.0 / rate))
        } else {
            Pace::Flat
        };
        let statements = (rate * f64::from(seconds)) as usize;
        let mut load = || mix.even_load(statements.max(connections * 8), connections);
        match self {
            Self::Counterfoil(server) => drive(server, &load(), 1, pace).await,
            Self::Peer(address) => send_load(address, &load(), Route::Peer, pace).await,
            Self::Postgres(chain) => chain.time(
                mix.mean_bytes(),
                connections,
                paced.then_some(rate),
                seconds,
            ),
        }
    }

    pub async fn measure(&self, name: &str, mix: &mut Mix, seconds: u32) -> Result<Curve> {
        let candidates = match self {
            Self::Postgres(_) => [1, 2, 4, 16],
            _ => [64, 256, 1_024, 4_096],
        };
        // A short run at each concurrency chooses one, and full runs then give its figure.
        let (mut connections, mut rate) = (0, 0.0);
        for candidate in candidates {
            let found = self.time(mix, candidate, (rate, 2), false).await?.rate();
            eprintln!("{name}: {found:.0} a second on {candidate} connections");
            if found > rate {
                (connections, rate) = (candidate, found);
            }
        }
        let peak =
            Runs::of(async || self.time(mix, connections, (rate, seconds), false).await).await?;
        let mut paced = Vec::new();
        for share in SHARES {
            // Few connections suffice at a low rate, and a run with all of them would be long.
            let lanes = connections.min((peak.rate() * share / 2.0) as usize).max(1);
            let pace = (peak.rate() * share, seconds);
            paced.push(Runs::of(async || self.time(mix, lanes, pace, true).await).await?);
        }
        Ok(Curve {
            name: name.into(),
            connections,
            peak,
            paced,
        })
    }
}

pub fn print(curves: &[Curve]) {
    println!("\n| System | Connections | Peak a second | p50 ms at half | p99 ms at half |");
    println!("|---|--:|--:|--:|--:|");
    for curve in curves {
        let (name, connections, peak) = (&curve.name, curve.connections, curve.peak.rate());
        let [p50, p99] = [0.5, 0.99].map(|share| curve.at_half().latency_ms(share));
        println!("| {name} | {connections} | {peak:.0} | {p50:.1} | {p99:.1} |");
    }
}
