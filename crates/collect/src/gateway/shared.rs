//! What a gateway can share with other processes: each service's rate budget, and its answers.

use std::time::Duration;

use futures::future::BoxFuture;

use super::{Exchange, Request};

pub trait Budget: Send + Sync {
    /// Waits until one more request may go to a service, or says why none may.
    fn admit(&self, service: &'static str) -> BoxFuture<'_, Result<(), String>>;

    /// The service asked us to stay away for this long.
    fn close(&self, service: &'static str, wait: Duration) -> BoxFuture<'_, ()>;
}

/// Answers in the place of the services.
pub trait Relay: Send + Sync {
    /// Gives nothing for a request that is not the relay's to answer.
    fn answer<'a>(&'a self, request: &'a Request) -> BoxFuture<'a, Option<Exchange>>;
}
