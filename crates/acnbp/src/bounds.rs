//! How much a message may list.

use counterfoil_session::invalid;
use counterfoil_statement::{Finding, limits};

use crate::terms::{Context, SkillSet};

/// Each required skill is matched against each offered one, on the writer.
const SKILLS: usize = 128;

/// A shortlist stays in the session's state.
pub const CANDIDATES: usize = 1_000;

/// Each amendment stays in the session's state, so their number and their joint size are bounded.
pub const AMENDMENTS: usize = 64;

pub const AMENDMENT_BYTES: usize = 2 * limits::STATEMENT_BYTES;

pub fn within(count: usize, limit: usize, what: &str) -> Result<(), Finding> {
    if count <= limit {
        return Ok(());
    }
    Err(Finding::new(
        "LIMIT_EXCEEDED",
        format!("The limit is {limit} {what}."),
    ))
}

pub fn check_ids<'a>(ids: impl ExactSizeIterator<Item = &'a String>) -> Result<(), Finding> {
    within(ids.len(), SKILLS, "skills in a list")?;
    let longest = ids.map(String::len).max().unwrap_or(0);
    within(
        longest,
        limits::NAME_BYTES,
        "bytes in a skill's id or pattern",
    )
}

pub fn check_context(context: &Context) -> Result<(), Finding> {
    let required = context.required_skills.iter();
    check_ids(required.map(|it| &it.skill_id_pattern))
}

pub fn check_skills(set: &SkillSet) -> Result<(), Finding> {
    check_ids(set.skills.iter().map(|it| &it.skill_id))?;
    let mut neighbours = set.skills.windows(2);
    if neighbours.any(|pair| pair[0].skill_id == pair[1].skill_id) {
        return invalid("Two skills in the set have one id.");
    }
    Ok(())
}
