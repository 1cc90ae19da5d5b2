//! Choosing among candidates that share an id. Agents pick their own ids, so two sessions can have
//! the same ones, and then only the way that they were filed tells them apart.

use super::placement::Reason;

/// Candidates, each after the steps to where it was found, sorted by those steps.
pub(super) type Candidates<'a, T> = Vec<(&'a [String], T)>;

/// The one fitting candidate in the smallest value, file or folder around `steps` that has any.
/// Candidates with the same `identity` are copies of one.
pub(super) fn nearest<'a, T, I: PartialEq>(
    candidates: &'a [(&[String], T)],
    steps: &[String],
    fits: impl Fn(&T) -> bool,
    identity: impl Fn(&'a T) -> I,
) -> Result<Option<&'a T>, Reason> {
    for depth in (0..=steps.len()).rev() {
        let around = &steps[..depth];
        let start = candidates.partition_point(|(at, _)| *at < around);
        let inside = candidates[start..]
            .iter()
            .take_while(|(at, _)| at.starts_with(around));
        let mut fitting = inside.map(|(_, one)| one).filter(|one| fits(one));
        if let Some(first) = fitting.next() {
            let alone = fitting.all(|other| identity(other) == identity(first));
            return alone.then_some(Some(first)).ok_or(Reason::Ambiguous);
        }
    }
    Ok(None)
}
