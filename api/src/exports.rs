//! What a compliance export is to hold.

use std::ops::Range;

use counterfoil_custody::{Reader, have_parted};
use counterfoil_evidence::{Ending, Plan};
use counterfoil_governance::{Export, Whose};
use counterfoil_ledger::{Error, Listing, RetentionList, View};
use counterfoil_session::{Beside, World, access::Reach, time};
use counterfoil_statement::{Did, EntryIndex, StreamId, Subject};

use crate::{problem::Failure, scores::size_at};

const PAGE: usize = 10_000;

pub(crate) fn agents(view: &View, of: &Whose) -> Result<Vec<Did>, Error> {
    let mut agents = match of {
        Whose::Organisation(name) => view.members(name)?,
        Whose::Agent(did) => vec![did.clone()],
    };
    agents.sort_unstable();
    Ok(agents)
}

/// The entries that arrived in a period. [`View::is_active`] says which sessions are in it.
pub(crate) fn arrivals(
    view: &View,
    from_ms: Option<i64>,
    until_ms: Option<i64>,
) -> Result<Range<EntryIndex>, Error> {
    let size = view.head().size;
    let first_at = |time_ms: Option<i64>, open| {
        time_ms
            .map_or(Ok(open), |it| size_at(view, it, size))
            .map(EntryIndex)
    };
    Ok(first_at(from_ms, 0)?..first_at(until_ms, size)?)
}

/// The list of their sessions.
fn listing(view: &View, of: &Whose, limit: usize) -> Listing {
    match of {
        Whose::Organisation(name) => {
            // As the ledger, which holds no grants, so that only the members' own sessions are listed.
            let reach = Reach::Organisation(view.config().ledger.clone(), name.clone());
            Listing::of_all(reach, i64::MAX, limit)
        }
        Whose::Agent(did) => Listing::of_party(did, limit),
    }
}

/// An export shows what those whose affairs it holds may read, whoever asks for it.
pub(crate) fn reader(view: &View, of: &Whose, now_ms: i64) -> Reader {
    let reach = match of {
        Whose::Organisation(name) => {
            Reach::Organisation(view.config().ledger.clone(), name.clone())
        }
        Whose::Agent(did) => Reach::Own(did.clone()),
    };
    Reader { reach, now_ms }
}

fn has_entries(view: &View, did: &Did) -> Result<bool, Error> {
    let ids = view.consult(|world| {
        [Subject::Agent(did), Subject::Refusals(did)]
            .map(|it| world.streams(it))
            .concat()
    })?;
    ids.into_iter()
        .try_fold(false, |found, id| Ok(found || view.stream(id)?.is_some()))
}

pub(crate) fn is_known(view: &View, of: &Whose) -> Result<bool, Error> {
    Ok(match of {
        Whose::Organisation(name) => !view.members(name)?.is_empty(),
        Whose::Agent(did) => {
            has_entries(view, did)?
                || !view.sessions(&listing(view, of, 1))?.0.is_empty()
                || !view
                    .retention_list(RetentionList::Erased, &Reach::Own(did.clone()), None, 1)?
                    .is_empty()
        }
    })
}

/// The entries of a session's holds and releases, but for those that `reach` has lost sight of.
fn holds_within(view: &View, reach: &Reach, key: StreamId) -> Result<Vec<EntryIndex>, Error> {
    let mut shown = Vec::new();
    // An agent is not told of a hold, even its own organisation's.
    if let Reach::Own(_) = reach {
        return Ok(shown);
    }
    let streams = view.consult(|world| world.beside(key, Beside::Holds))?;
    let chains = streams
        .into_iter()
        .map(|id| view.chain(id, 0))
        .collect::<Result<Vec<_>, _>>()?;
    for index in chains.concat() {
        let ruling = match view.ruling(index) {
            Err(Error::Erased { .. }) => continue,
            ruling => ruling?,
        };
        let parted = |world: &dyn World| have_parted(world, &ruling.signer, ruling.author());
        if *reach == Reach::Everyone || !view.consult(parted)? {
            shown.push(index);
        }
    }
    Ok(shown)
}

/// `view` is as of the commit that has the last entry of `ending`.
pub(crate) fn plan(view: &View, request: &Export, ending: Ending) -> Result<Plan, Failure> {
    let bound = |text: &Option<String>| text.as_deref().and_then(time::parse_ms);
    let from_ms = bound(&request.from).unwrap_or(i64::MIN);
    let period = arrivals(view, bound(&request.from), bound(&request.until))?;
    let reach = view.consult(|world| Reach::of(world, &request.requester))?;
    let holds = |key| holds_within(view, &reach, key);

    let (mut sessions, mut retention) = (Vec::new(), Vec::new());
    let mut listing = Listing {
        until_ms: bound(&request.until),
        ..listing(view, &request.of, PAGE)
    };
    loop {
        let (page, next) = view.sessions(&listing)?;
        for key in page {
            let Some(stream) = view.stream(key)? else {
                continue;
            };
            if view.is_active(&stream, &period)? {
                sessions.push((key, stream.length));
            }
            retention.extend(holds(key)?);
        }
        listing.after = next;
        if next.is_none() {
            break;
        }
    }
    sessions.reverse();

    let concerned = listing.party.map_or(listing.reach, Reach::Own);
    let mut before = None;
    loop {
        let page = view.retention_list(RetentionList::Erased, &concerned, before, PAGE)?;
        let Some(&(oldest, _)) = page.last() else {
            break;
        };
        for (erasure, subject) in page {
            // What it took would be missing, and the export could not say why.
            if erasure > ending.last {
                let detail = "a session was erased as the export began; ask again";
                return Err(Failure::overloaded(detail));
            }
            retention.push(erasure);
            retention.extend(holds(subject)?);
        }
        if view.ruling(oldest)?.time_ms < from_ms {
            break;
        }
        before = Some(oldest);
    }
    Ok(Plan {
        ending,
        agents: agents(view, &request.of)?,
        sessions,
        retention,
        by_operator: reach == Reach::Everyone,
    })
}
