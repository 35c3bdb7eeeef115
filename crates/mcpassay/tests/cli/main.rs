//! Tests that drive the built binary, as a user would.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod builds;
mod bundles;
#[macro_use]
mod catalog;
mod check;
mod checklist;
mod ci;
mod code_scanning;
mod elsewhere;
mod failures;
mod files;
mod fix;
mod formats;
mod gateway;
mod go_modules;
mod home;
mod launches;
mod leaks;
mod lock;
mod lock_gates;
mod manual;
mod mcpb;
mod misleading;
mod offline;
mod one_answer;
mod online;
mod outages;
mod own_models;
mod permissions;
mod policy;
mod probe;
mod released;
mod review_reports;
mod review_sources;
mod review_verdicts;
mod score;
mod screening;
mod secrets;
mod services;
mod silencing;
mod site;
mod tools;
mod wording;
mod world;
