//! Which changes `fix` may make by itself.

use jiff::Timestamp;
use mcpassay_model::records::Release;

pub use crate::audit::credentials::variable_for;
use crate::review::comparison::Comparison;

/// Most hijacked releases are found and withdrawn within days.
pub const LEAST_AGE_DAYS: i64 = 7;

/// Whether a pin may move to a release. One without a date never may.
pub fn has_settled(release: &Release, now: Timestamp) -> bool {
    release.withdrawn.is_none()
        && release.published.is_some_and(|at| now.duration_since(at).as_hours() >= LEAST_AGE_DAYS * 24)
}

/// What a new release gained that a person must look at first.
pub fn objection(comparison: &Comparison) -> Option<String> {
    let change = comparison.changes.iter().find(|it| it.change == "gained" && ["flaw", "hook"].contains(&it.kind))?;
    Some(format!("it gains a {}: {}", change.kind, change.what))
}
