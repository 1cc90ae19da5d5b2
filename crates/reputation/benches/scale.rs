//! Latency and memory with 100,000 agents and a million outcomes, where one agent has
//! 50,000 counterparties. Every query is timed just after a new outcome of its agent, and is asked
//! by the other party.

use std::hint::black_box;
use std::time::{Duration, Instant};

use counterfoil_reputation::{
    Allegation, AsOf, Candidate, CandidateStatus, Deal, Entry, Event, Offer, Outcome, Perspective,
    Price, Profile, Reputation, Role, Scope, Scoreboard, ScreeningRequest, Viewer, screen,
};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

const AGENTS: u64 = 100_000;
const OUTCOMES: u64 = 1_000_000;
const DAY_MS: u64 = 86_400_000;
const END_MS: u64 = 365 * DAY_MS;
const BUSIEST: u64 = 0;
/// These have some 55 deals each, all of one kind: near the most that a query folds afresh.
const MIDDLING: std::ops::Range<u64> = 90_000..91_250;

struct Log {
    rng: Xoshiro256PlusPlus,
    size: u64,
}

impl Log {
    fn entry(&mut self, time_ms: u64, event: Event) -> Entry {
        self.size += 1;
        Entry {
            index: self.size - 1,
            time_ms,
            event,
        }
    }

    fn outcome(&mut self, time_ms: u64, requester: u64, provider: u64) -> Entry {
        let mut deal = Deal::new(self.size, requester, provider);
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
        self.entry(time_ms, Event::Outcome { deal, outcome })
    }

    /// Providers are skewed: the first hundred have a tenth of the ordinary deals.
    fn history(&mut self, number: u64) -> Entry {
        let anyone = self.rng.random_range(0..AGENTS);
        let (requester, provider) = match number % 20 {
            0 => (number / 20 + 1, BUSIEST),
            1 => (anyone, self.rng.random_range(MIDDLING)),
            _ => (
                anyone,
                (self.rng.random::<f64>().powi(3) * AGENTS as f64) as u64,
            ),
        };
        self.outcome(number * (END_MS / OUTCOMES), requester, provider)
    }

    fn as_of(&self, time_ms: u64) -> AsOf {
        AsOf {
            log_size: self.size,
            time_ms,
        }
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

fn print_memory() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    for line in status
        .lines()
        .filter(|it| it.starts_with("VmRSS") || it.starts_with("VmHWM"))
    {
        println!("  {line}");
    }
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
        size: 0,
    };
    let as_of = AsOf {
        log_size: anchors + OUTCOMES,
        time_ms: END_MS,
    };
    let entries = (0..as_of.log_size).map(|index| match index.checked_sub(anchors) {
        None => log.entry(0, Event::anchor((index * (AGENTS / anchors) + 1).into())),
        Some(number) => log.history(number),
    });
    let (time, board) = timed(|| Scoreboard::from(Reputation::replay(entries, as_of)));
    println!("  replay: {time:.2?}");
    print_memory();

    let mut follows = Vec::new();
    let mut deal_with = |log: &mut Log, agent| {
        let requester = log.rng.random_range(0..AGENTS);
        let entry = log.outcome(END_MS, requester, agent);
        follows.push(timed(|| board.follow(&[entry], log.as_of(END_MS))).0);
        Viewer::of([requester])
    };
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
        let (mut queries, mut screenings) = (Vec::new(), Vec::new());
        for round in 0..2000 {
            let agent = log.rng.random_range(agents.clone());
            let buyer = deal_with(&mut log, agent);
            // Late in the day, when the faults of the day are published.
            board.follow(&[], log.as_of(END_MS + DAY_MS - 1));
            let scope = if round % 2 == 0 {
                &task
            } else {
                &Scope::default()
            };
            queries.push(
                timed(|| Perspective::new(&board.read(), &buyer).score(&agent.into(), scope)).0,
            );
            let first = agent.min(agents.end.saturating_sub(100));
            let candidates: Vec<_> = (first..first + 100).map(candidate).collect();
            let (time, screening) = timed(|| {
                screen(
                    &request,
                    &candidates,
                    &Perspective::new(&board.read(), &buyer),
                )
            });
            assert_eq!(screening.map(|it| it.eligible), Ok(100));
            screenings.push(time);
        }
        report(&format!("query, {name} agent"), queries);
        report(&format!("screening of 100, {name} agents"), screenings);
    }
    report("following one outcome", follows);
    for (name, days) in [("day", 1), ("epoch", 8)] {
        let (time, _) = timed(|| board.follow(&[], log.as_of(END_MS + days * DAY_MS)));
        println!("  a new {name}: {time:.2?}");
    }
    print_memory();
}

/// Few anchors make long sponsor chains; `cargo bench -- 100000` makes every agent one.
fn main() {
    let anchors = std::env::args().find_map(|argument| argument.parse().ok());
    measure(anchors.unwrap_or(10).clamp(1, AGENTS));
}
