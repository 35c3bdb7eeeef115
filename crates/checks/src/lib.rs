//! Every check, as a pure function of facts. Nothing here does I/O or reads the clock.

mod audit;
mod check;
mod places;
pub mod policy;

pub use audit::{CHECKS, Judgement, find, judge};
pub use check::{Check, Owasp, Rule, Subject};
