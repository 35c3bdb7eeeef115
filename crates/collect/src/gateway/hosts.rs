//! Pacing for each host: how many requests at once, when it asked us to wait, and when to stop trying.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::memo::lock;

/// The longest that a request waits out a rate limit.
pub const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// After this many failed requests in a row, a host is left alone for `COOL_DOWN`.
const FAILURES_TO_TRIP: usize = 4;
const COOL_DOWN: Duration = Duration::from_secs(60);
/// The most requests under way to all hosts together, which keeps a run within the usual limit of open files.
pub const MAX_UNDER_WAY: usize = 160;

pub struct Hosts {
    hosts: Mutex<HashMap<String, Arc<Host>>>,
    slots: Arc<Semaphore>,
}

pub struct Host {
    slots: Arc<Semaphore>,
    all_slots: Arc<Semaphore>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    failures_in_a_row: usize,
    /// Until when no request may be sent, and why.
    closed: Option<(Instant, String)>,
}

/// How many probes may be under way. Each holds up to two sockets, so the limit of open files is raised as far as allowed.
pub fn probes_at_once() -> usize {
    const MOST: u64 = 512;
    const SPARE: u64 = 64 + MAX_UNDER_WAY as u64;
    let limit = rlimit::increase_nofile_limit(MOST * 2 + SPARE).unwrap_or(256);
    (limit.saturating_sub(SPARE) / 2).clamp(4, MOST) as usize
}

impl Hosts {
    pub fn with_room_for(under_way: usize) -> Self {
        Self { hosts: Mutex::default(), slots: Arc::new(Semaphore::new(under_way)) }
    }

    pub fn get(&self, key: String, at_once: usize) -> Arc<Host> {
        let new = || {
            Arc::new(Host {
                slots: Arc::new(Semaphore::new(at_once)),
                all_slots: self.slots.clone(),
                state: Mutex::default(),
            })
        };
        lock(&self.hosts).entry(key).or_insert_with(new).clone()
    }
}

impl Host {
    /// Waits for a turn. Fails at once while the host is closed for longer than is worth waiting.
    pub async fn turn(&self) -> Result<[OwnedSemaphorePermit; 2], String> {
        let acquire =
            async |slots: &Arc<Semaphore>| slots.clone().acquire_owned().await.map_err(|error| error.to_string());
        let permits = [acquire(&self.slots).await?, acquire(&self.all_slots).await?];
        let closed = lock(&self.state).closed.clone();
        match closed {
            Some((until, reason)) if until > Instant::now() + LONGEST_WAIT => return Err(reason),
            Some((until, _)) => tokio::time::sleep_until(until).await,
            None => {}
        }
        Ok(permits)
    }

    pub fn close_for(&self, duration: Duration, reason: &str) {
        let (until, mut state) = (Instant::now() + duration, lock(&self.state));
        if state.closed.as_ref().is_none_or(|(earlier, _)| *earlier < until) {
            state.closed = Some((until, reason.to_owned()));
        }
    }

    pub fn answered(&self) {
        lock(&self.state).failures_in_a_row = 0;
    }

    /// A host that cannot be reached at all is closed at once.
    pub fn failed(&self, reason: &str, is_unreachable: bool) {
        let failures = {
            let mut state = lock(&self.state);
            state.failures_in_a_row += 1;
            state.failures_in_a_row
        };
        if is_unreachable || failures >= FAILURES_TO_TRIP {
            self.close_for(COOL_DOWN, reason);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_rate_limit_is_waited_out_for_five_seconds_at_most() {
        for (millis, is_served) in [(5000, true), (5001, false)] {
            let host = Hosts::with_room_for(MAX_UNDER_WAY).get(String::new(), 1);
            host.close_for(Duration::from_millis(millis), "limited");
            assert_eq!(host.turn().await.is_ok(), is_served);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_fourth_failure_closes_a_host_for_a_minute() {
        let (host, started) = (Hosts::with_room_for(MAX_UNDER_WAY).get(String::new(), 1), Instant::now());
        for _ in 0..4 {
            assert!(host.turn().await.is_ok());
            host.failed("down", false);
        }
        assert_eq!(host.turn().await.unwrap_err(), "down");
        tokio::time::advance(Duration::from_secs(59)).await;
        assert!(host.turn().await.is_ok());
        assert_eq!(started.elapsed().as_secs(), 60);
    }
}
