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

    /// A short run at each concurrency chooses one. Returns it with its rate.
    async fn tune(&self, name: &str, mix: &mut Mix) -> Result<(usize, f64)> {
        let candidates = match self {
            Self::Postgres(_) => [1, 2, 4, 16],
            _ => [64, 256, 1_024, 4_096],
        };
        let (mut connections, mut rate) = (0, 0.0);
        for candidate in candidates {
            let found = self.time(mix, candidate, (rate, 2), false).await?.rate();
            eprintln!("{name}: {found:.0} a second on {candidate} connections");
            if found > rate {
                (connections, rate) = (candidate, found);
            }
        }
        Ok((connections, rate))
    }
}

/// The systems take turns, so that a machine which slows for a while slows them all.
pub async fn measure(
    systems: &[(&str, System<'_>)],
    mix: &mut Mix,
    seconds: u32,
) -> Result<Vec<Curve>> {
    let mut tuned = Vec::new();
    for (name, system) in systems {
        tuned.push(system.tune(name, mix).await?);
    }
    let at_peak = async |at: usize| {
        let (connections, rate) = tuned[at];
        systems[at]
            .1
            .time(mix, connections, (rate, seconds), false)
            .await
    };
    let peaks = Runs::in_turns(systems.len(), at_peak).await?;
    let curve = |(at, peak): (usize, Runs)| Curve {
        name: systems[at].0.into(),
        connections: tuned[at].0,
        peak,
        paced: Vec::new(),
    };
    let mut curves = Vec::from_iter(peaks.into_iter().enumerate().map(curve));
    for share in SHARES {
        let paced = async |at: usize| {
            let rate = curves[at].peak.rate() * share;
            // Few connections suffice at a low rate, and a run with all of them would be long.
            let lanes = curves[at].connections.min((rate / 2.0) as usize).max(1);
            systems[at].1.time(mix, lanes, (rate, seconds), true).await
        };
        let points = Runs::in_turns(systems.len(), paced).await?;
        for (curve, point) in curves.iter_mut().zip(points) {
            curve.paced.push(point);
        }
    }
    Ok(curves)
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
