//! Who can reach the server over HTTP, and what their requests carry.
//!
//! `listeners` finds the addresses that are bound. `attachments` finds the middleware and routes of each app, and calls
//! them with the values of `requests`. `checks` notes which requests they refuse, and decides what guards each listener.
//! `ways` does that where handlers wrap each other.

mod attachments;
mod checks;
mod listeners;
mod requests;
mod ways;

pub use attachments::{Role, app_of};
pub use checks::holds_credential;
pub use listeners::{EVERY_INTERFACE, LOOPBACK, Listening};

use crate::engine::observed::{Check, Settings};
use crate::ir::At;

#[derive(Default)]
pub struct Http<'p> {
    attachments: Vec<attachments::Attachment<'p>>,
    /// How many of the attachments have been followed.
    followed: usize,
    running: Option<attachments::Running>,
    /// Each check, with the index of the attachment that makes it, if that is known.
    checks: Vec<(Check, Option<usize>)>,
    /// An app, and one that it passes requests to.
    mounts: Vec<(At, At)>,
    /// The variables without which start-up may fail.
    required: Settings,
    ways: Vec<ways::Way>,
    /// For each step of a way, the last attachment that was followed within it.
    last_steps: rustc_hash::FxHashMap<usize, usize>,
    /// The steps that may pass a request on unchecked.
    passed_on: rustc_hash::FxHashSet<usize>,
}
