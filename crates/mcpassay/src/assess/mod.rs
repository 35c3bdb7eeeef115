//! The one path from a subject to its report: collect the facts, then judge them.

mod acquire;
mod collect;
mod judge;
mod shared;

use anyhow::Result;
use mcpassay_configs::Masker;

pub use collect::keep_local_analyses;

use crate::lookup::Lookups;
use crate::report::Report;
use crate::subject::Inputs;

pub fn assess(mut inputs: Inputs, lookups: &Lookups, masker: &Masker) -> Result<Report> {
    let facts = collect::collect(&mut inputs, lookups, masker)?;
    judge::judge(&inputs, facts, masker)
}
