//! Latency and memory with 100,000 agents and a million outcomes, where one agent has
//! 50,000 counterparties. Every query is timed just after a new outcome of its agent, and is asked
//! by the other party. The log is in memory here: `make bench` has the real store, and HTTP.

use std::hint::black_box;
use std::time::{Duration, Instant};

use counterfoil_reputation::{
    Allegation, AsOf, Candidate, CandidateStatus, Deal, Event, MemoryLog, Offer, Outcome,
    Perspective, Price, Profile, Reputation, Role, Scope, ScreeningRequest, Viewer, screen,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const AGENTS: u64 = 100_000;
const OUTCOMES: u64 = 1_000_000;
const DAY_MS: u64 = 86_400_000;
const END_MS: u64 = 365 * DAY_MS;
const BUSIEST: u64 = 0;
/// These have some 55 deals each, all of one kind.
const MIDDLING: std::ops::Range<u64> = 90_000..91_250;

/// As in the server.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

struct Log {
    rng: Xoshiro256PlusPlus,
    entries: MemoryLog,
}

impl Log {
    fn outcome(&mut self, time_ms: u64, requester: u64, provider: u64) {
        let mut deal = Deal::new(self.entries.size(), requester, provider);
        deal.magnitude = Some(self.rng.random_range(1..4));
        deal.capability = Some(format!(
            "task-{}",
            if MIDDLING.contains(&provider) {
                0
            } else {
                provider % 20
            }
        ));
        let outcome = match self.rng.random_range(0..50) {
            0 => Outcome::against_provider(Allegation::Contested),
            1 => Outcome::against_provider(Allegation::Unanswered),
            _ => Outcome::Completed,
        };
        self.entries.push(time_ms, Event::Outcome { deal, outcome });
    }

    /// Providers are skewed: the first hundred have a tenth of the ordinary deals.
    fn history(&mut self, number: u64) {
        let anyone = self.rng.random_range(0..AGENTS);
        let (requester, provider) = match number % 20 {
            0 => (number / 20 + 1, BUSIEST),
            1 => (anyone, self.rng.random_range(MIDDLING)),
            _ => (
                anyone,
                (self.rng.random::<f64>().powi(3) * AGENTS as f64) as u64,
            ),
        };
        self.outcome(number * (END_MS / OUTCOMES), requester, provider);
    }

    fn followed(&self, reputation: Reputation, time_ms: u64) -> (Duration, Reputation) {
        timed(|| {
            reputation
                .follow(&self.entries, self.entries.as_of(time_ms))
                .unwrap()
        })
    }
}

fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let result = black_box(work());
    (start.elapsed(), result)
}

fn report(name: &str, mut times: Vec<Duration>) {
    times.sort();
    let at = |percent| times[times.len() * percent / 100];
    println!("  {name}: p50 {:.1?}, p99 {:.1?}", at(50), at(99));
}

fn resident_mb() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let line = status.lines().find(|it| it.starts_with("VmRSS"));
    let kb = line.and_then(|it| it.split_whitespace().nth(1)?.parse::<u64>().ok());
    kb.unwrap_or(0) / 1024
}

fn candidate(agent: u64) -> Candidate {
    let offer = Offer {
        capability: "task-0".into(),
        cost: Some(Price {
            amount: (agent % 97) as f64,
            currency: "EUR".into(),
        }),
        seconds: Some(agent % 3600),
        ..Offer::default()
    };
    Candidate {
        did: format!("did:web:agent-{agent}.example"),
        agent: agent.into(),
        status: CandidateStatus::Active,
        profile: Some(Profile {
            offers: vec![offer],
            ..Profile::default()
        }),
    }
}

fn measure(anchors: u64) {
    println!("{anchors} anchors");
    let mut log = Log {
        rng: Xoshiro256PlusPlus::seed_from_u64(anchors),
        entries: MemoryLog::default(),
    };
    for anchor in 0..anchors {
        (log.entries).push(0, Event::anchor((anchor * (AGENTS / anchors) + 1).into()));
    }
    (0..OUTCOMES).for_each(|number| log.history(number));
    let (for_log, mut follows) = (resident_mb(), Vec::new());
    let (time, mut all) = log.followed(Reputation::default(), END_MS);
    println!(
        "  replay: {time:.2?}, and {} MB beside the log",
        resident_mb() - for_log
    );

    let task = Scope {
        role: Some(Role::Provider),
        capability: Some("task-0".into()),
    };
    let request = ScreeningRequest {
        capability: task.capability.clone(),
        ..ScreeningRequest::default()
    };
    for (name, agents) in [
        ("any", 0..AGENTS),
        ("middling", MIDDLING),
        ("busiest", 0..1),
    ] {
        let [mut queries, mut earlier, mut screenings] = [(); 3].map(|()| Vec::new());
        for round in 0..2000 {
            let [agent, buyer] = [agents.clone(), 0..AGENTS].map(|it| log.rng.random_range(it));
            log.outcome(END_MS, buyer, agent);
            // Late in the day, when the faults of the day are published.
            let time;
            (time, all) = log.followed(all, END_MS + DAY_MS - 1);
            follows.push(time);
            let buyer = Viewer::of([buyer]);
            let at = |as_of| Perspective::at(as_of, &all, &log.entries, &buyer);
            let scope = if round % 2 == 0 {
                &task
            } else {
                &Scope::default()
            };
            queries.push(timed(|| at(all.as_of()).score(&agent.into(), scope).unwrap()).0);
            if round % 20 == 0 {
                let then = AsOf {
                    log_size: anchors + OUTCOMES / 2 + 1,
                    time_ms: END_MS / 2,
                };
                earlier.push(timed(|| at(then).score(&agent.into(), scope).unwrap()).0);
            }
            let first = agent.min(agents.end.saturating_sub(100));
            let candidates: Vec<_> = (first..first + 100).map(candidate).collect();
            let (time, screening) = timed(|| screen(&request, &candidates, &at(all.as_of())));
            assert_eq!(screening.unwrap().eligible, 100);
            screenings.push(time);
        }
        report(&format!("query, {name} agent"), queries);
        report(&format!("earlier score, {name} agent"), earlier);
        report(&format!("screening of 100, {name} agents"), screenings);
    }
    report("following one outcome", follows);
    let (time, _all) = log.followed(all, END_MS + DAY_MS);
    println!(
        "  a new day: {time:.2?}, and {} MB with the cache",
        resident_mb() - for_log
    );
}

/// Few anchors make long sponsor chains; `cargo bench -- 100000` makes every agent one.
fn main() {
    let anchors = std::env::args().find_map(|argument| argument.parse().ok());
    measure(anchors.unwrap_or(10).clamp(1, AGENTS));
}
