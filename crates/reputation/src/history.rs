//! How one agent's score has moved. It folds only that agent's deals, so it needs no replay,
//! and it weighs the past by today's sponsors.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::cache::Selection;
use crate::event::AsOf;
use crate::fade::{DAY_MS, day_of};
use crate::roster::Agent;
use crate::score::{Assessment, Score};
use crate::tally::{Tally, WeightContext};

const POINTS: usize = 60;
/// Each point folds all of the agent's deals, so a busy agent gets fewer points.
const FOLDS: usize = 200_000;

/// When the points of a history are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = HistoryGrain)]
pub enum Grain {
    /// At the ends of UTC days. Exact times would show which two agents dealt together.
    Days,
    /// Just after the agent's own outcomes.
    Outcomes,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(as = HistoryPoint)]
pub struct Point {
    pub time_ms: u64,
    pub assessment: Assessment,
    pub score: f64,
    pub earned: f64,
    pub uncertainty: f64,
}

impl Point {
    pub(crate) fn of(score: &Score, time_ms: u64) -> Self {
        Self {
            time_ms,
            assessment: score.assessment,
            score: score.score,
            earned: score.earned,
            uncertainty: score.uncertainty,
        }
    }
}

/// Oldest first, and the last is now. Empty if the agent has no such deal in `context`.
pub(crate) fn points(
    context: WeightContext,
    agent: Agent,
    selection: Selection,
    grain: Grain,
    now: AsOf,
) -> Vec<Point> {
    let table = context.table;
    let deals = table.roster.deals(agent).iter().copied();
    let mut revisions: Vec<(u32, u32)> = deals
        .filter(|&deal| selection.holds(agent, table.row(deal)))
        .flat_map(|deal| {
            table
                .revisions_of(deal)
                .map(move |revision| (revision, deal))
        })
        .filter(|(revision, _)| *revision < context.revisions)
        .collect();
    revisions.sort_unstable();
    let revision = |number: u32| table.revision(number);
    let Some(&(first, _)) = revisions.first() else {
        return Vec::new();
    };
    let mut times: Vec<u64> = match grain {
        Grain::Outcomes => revisions.iter().map(|it| revision(it.0).time_ms).collect(),
        Grain::Days => (day_of(revision(first).time_ms)..context.day)
            .map(|day| (u64::from(day) + 1) * DAY_MS - 1)
            .collect(),
    };
    times.push(now.time_ms);
    times.dedup();
    let (last, points) = (times.len() - 1, (FOLDS / revisions.len()).clamp(2, POINTS));
    if times.len() > points {
        times = (0..points)
            .map(|at| times[at * last / (points - 1)])
            .collect();
    }

    let (mut rows, mut revisions) = (HashMap::default(), revisions.into_iter().peekable());
    let point = |time_ms| {
        while let Some((number, deal)) = revisions.next_if(|it| revision(it.0).time_ms <= time_ms) {
            rows.insert(deal, table.row_after(deal, number));
        }
        let day = day_of(time_ms);
        let tally = Tally::of(WeightContext { day, ..context }, agent, rows.values());
        Point::of(&Score::of(&tally.totals, now), time_ms)
    };
    times.into_iter().map(point).collect()
}
