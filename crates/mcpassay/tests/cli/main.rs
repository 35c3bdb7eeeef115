//! Tests that drive the built binary, as a user would.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod files;
mod formats;
mod home;
mod launches;
mod manual;
mod offline;
mod permissions;
mod policy;
mod secrets;
