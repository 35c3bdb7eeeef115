//! The analysis and the review that rests on it, called directly.
#![allow(clippy::unwrap_used)]

mod archives;
mod cases;
mod costly;
mod footprint;
mod go;
mod go_idioms;
mod ledgers;
mod own_models;
mod packages;
#[path = "../../../checks/tests/support/samples.rs"]
#[allow(dead_code)]
mod samples;
mod sources;
mod support;
mod verdicts;
