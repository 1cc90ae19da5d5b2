//! The load: whole sessions among thousands of agents, each message deposited by its author.
//!
//! Three sessions in four are A2CN negotiations of two to five rounds, and the fourth is an ACNBP
//! deal from request to commit. Half of the agents sign with EdDSA, and half with ES256.

use counterfoil_acnbp::Role;
use counterfoil_statement::{Algorithm, Protocol, Signer, Statement};
use counterfoil_testkit::{a2cn, acnbp};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use rayon::prelude::*;
use serde_json::json;

use crate::server::{ORIGIN, now_ms};

pub struct Mix {
    pub agents: Vec<Signer>,
    sessions: u64,
    statements: usize,
    bytes: usize,
}

/// Signed statements, in a lane for each connection. A session stays in one lane, in order.
pub struct Load(pub Vec<Vec<String>>);

impl Mix {
    pub fn new(agents: usize) -> Self {
        let algorithms = [Algorithm::EdDsa, Algorithm::Es256].into_iter().cycle();
        Self {
            agents: algorithms.take(agents).map(Signer::generate).collect(),
            sessions: 0,
            statements: 0,
            bytes: 0,
        }
    }

    pub fn agents(&self) -> &[Signer] {
        &self.agents
    }

    pub fn enrolments(&self, operator: &Signer) -> Load {
        Load::enrolling(operator, &self.agents, |n| format!("Firm {}", n / 10))
    }

    /// About this many statements, of sessions that no earlier load had.
    pub fn load(&mut self, statements: usize, lanes: usize) -> Load {
        let numbers = self.sessions..self.sessions + statements.div_ceil(7) as u64;
        self.sessions = numbers.end;
        let sessions: Vec<_> = numbers
            .into_par_iter()
            .map(|number| self.session(number))
            .collect();
        let mut load = vec![Vec::new(); lanes];
        for (n, session) in sessions.into_iter().enumerate() {
            self.statements += session.len();
            self.bytes += session.iter().map(String::len).sum::<usize>();
            load[n % lanes].extend(session);
        }
        Load(load)
    }

    /// With lanes of one length, so that the load does not tail off. A lane's last session may be cut.
    pub fn even_load(&mut self, statements: usize, lanes: usize) -> Load {
        let Load(mut load) = self.load(statements.next_multiple_of(7 * lanes), lanes);
        let shortest = load.iter().map(Vec::len).min().unwrap_or(0);
        load.iter_mut().for_each(|lane| lane.truncate(shortest));
        Load(load)
    }

    /// Sessions that get no further than their ack, all with the second agent, and time out at `due_ms`.
    pub fn openings(&self, sessions: usize, lanes: usize, due_ms: i64) -> Load {
        let open = |n: usize| {
            let (opener, now_ms) = (&self.agents[2 + n % (self.agents.len() - 2)], now_ms());
            let id = format!("{:032x}", rand::random::<u128>());
            let mut play = a2cn::play(opener, &self.agents[1], &id, now_ms);
            for name in ["session_timeout_seconds", "round_timeout_seconds"] {
                play.params[name] = ((due_ms - now_ms) / 1000).into();
            }
            let (iat, parties) = (now_ms / 1000, play.parties());
            [play.init(), play.ack()]
                .map(|it| Statement::sign(opener, ORIGIN, iat, Protocol::A2cn, Some(&parties), &it))
        };
        let lane = |lane| {
            (lane..sessions)
                .into_par_iter()
                .step_by(lanes)
                .flat_map_iter(open)
                .collect()
        };
        Load((0..lanes).map(lane).collect())
    }

    pub fn mean_bytes(&self) -> usize {
        self.bytes / self.statements.max(1)
    }

    fn session(&self, number: u64) -> Vec<String> {
        let mut rng = StdRng::seed_from_u64(number);
        let pair: Vec<&Signer> = self.agents.sample(&mut rng, 2).collect();
        let (id, now_ms) = (format!("{:032x}", rng.random::<u128>()), now_ms());
        let sign = |signer: &Signer, protocol, parties: &_, message: &_| {
            Statement::sign(
                signer,
                ORIGIN,
                now_ms / 1000,
                protocol,
                Some(parties),
                message,
            )
        };
        if number % 4 == 3 {
            let mut play = acnbp::play(pair[0], pair[1], &id, now_ms - 60_000);
            let moves = [
                play.request(),
                play.offer(),
                play.establish(Role::Requester),
                play.accept(),
                play.confirm(),
                play.report(Role::Provider, json!({"errorRate": 0.01})),
                play.commit(),
            ];
            return moves
                .map(|step| sign(&step.signer, Protocol::Acnbp, &step.session, &step.message))
                .into();
        }
        let mut play = a2cn::play(pair[0], pair[1], &id, now_ms - 60_000);
        let totals: Vec<i64> = (0..rng.random_range(2..=5))
            .map(|_| rng.random_range(10_000..200_000) * 100)
            .collect();
        // Init, ack and acts alternate between the sides, from the initiator.
        let by_turn = play.agree(&totals).into_iter().zip(pair.iter().cycle());
        by_turn
            .map(|(message, author)| sign(author, Protocol::A2cn, &play.parties(), &message))
            .collect()
    }
}

impl Load {
    /// The orders that enrol `agents`, each in the organisation for its position.
    pub fn enrolling(
        operator: &Signer,
        agents: &[Signer],
        organisation: fn(usize) -> String,
    ) -> Self {
        let enrol = |(n, agent): (usize, &Signer)| {
            let order = json!({"type": "enrol", "did": agent.did(), "organisation": organisation(n), "anchor": true});
            Statement::sign(
                operator,
                ORIGIN,
                now_ms() / 1000,
                Protocol::Ledger,
                None,
                &order,
            )
        };
        Self(vec![agents.iter().enumerate().map(enrol).collect()])
    }
}
