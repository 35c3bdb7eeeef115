//! Every check, as a pure function of facts. Nothing here does I/O or reads the clock.

mod audit;
pub mod catalog;
mod check;
mod diff;
pub mod flows;
pub mod lock;
mod lookalike;
mod lookups;
mod places;
pub mod poison;
pub mod policy;
pub mod powers;
pub mod preflight;
pub mod record_checks;
pub mod remedies;
pub mod review;
pub mod rubric;
pub mod seen;

pub use audit::{Judgement, LEAD_RULE, all_checks, find, flow_remedy, flow_rule, judge};
pub use check::{Check, Owasp, Purpose, Rule, ServerFacts, stand_in};

/// Raise it with any change to what follows from the same facts: a finding, a severity, a grade or a report's field.
pub const VERSION: u32 = 5;
/// Raise it with any change to a message. A bundle in other words is verified in all but those.
pub const WORDING_VERSION: u32 = 1;
