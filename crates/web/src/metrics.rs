//! Liveness, and metrics in Prometheus's text format.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::extract::State;
use axum::response::IntoResponse;

use crate::Site;
use crate::problem::Result;

const BOUNDS: [f64; 7] = [0.005, 0.025, 0.1, 0.5, 2.5, 10.0, f64::INFINITY];

#[derive(Default)]
pub struct Metrics(Mutex<Counts>);

#[derive(Clone, Default)]
struct Counts {
    /// By the route's pattern, and the status.
    requests: BTreeMap<(String, u16), u64>,
    within: [u64; BOUNDS.len()],
    seconds: f64,
}

impl Metrics {
    pub fn note(&self, route: String, status: u16, took: Duration) {
        let counts = &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *counts.requests.entry((route, status)).or_default() += 1;
        counts.seconds += took.as_secs_f64();
        counts
            .within
            .iter_mut()
            .zip(BOUNDS)
            .for_each(|(count, bound)| *count += u64::from(took.as_secs_f64() <= bound));
    }
}

pub async fn health(State(site): State<Arc<Site>>) -> Result<&'static str> {
    Ok(site.catalog.ping().await.map(|()| "ok\n")?)
}

fn family(name: &str, kind: &str, help: &str, samples: impl Iterator<Item = String>) -> String {
    let head = format!("# HELP mcpassay_{name} {help}\n# TYPE mcpassay_{name} {kind}\n");
    samples.fold(head, |text, sample| text + &format!("mcpassay_{name}{sample}\n"))
}

pub async fn show(State(site): State<Arc<Site>>) -> Result<impl IntoResponse> {
    let (overview, counts) =
        (site.overview().await?, site.metrics.0.lock().unwrap_or_else(PoisonError::into_inner).clone());
    let requests = counts
        .requests
        .iter()
        .map(|((route, status), count)| format!("{{route=\"{route}\",status=\"{status}\"}} {count}"));
    let buckets = BOUNDS
        .iter()
        .zip(counts.within)
        .map(|(bound, count)| format!("_bucket{{le=\"{bound}\"}} {count}").replace("inf", "+Inf"));
    let totals = [format!("_sum {}", counts.seconds), format!("_count {}", counts.within[BOUNDS.len() - 1])];
    let servers = overview.statuses.iter().map(|(status, count)| format!("{{status=\"{}\"}} {count}", status.as_str()));
    let jobs = || overview.jobs.iter().map(|(kind, jobs)| (format!("{{kind=\"{kind}\"}}"), jobs));
    let synced = overview.synced.values().map(|at| at.map_or(0, |at| at.as_second())).min().unwrap_or(0);
    let families = [
        family("http_requests_total", "counter", "Requests answered.", requests),
        family("http_request_seconds", "histogram", "The time to answer.", buckets.chain(totals)),
        family("servers", "gauge", "Servers in the catalog.", servers),
        family(
            "jobs_due",
            "gauge",
            "Jobs that wait for a worker.",
            jobs().map(|(kind, it)| format!("{kind} {}", it.due)),
        ),
        family(
            "jobs_failing",
            "gauge",
            "Jobs whose last run was incomplete.",
            jobs().map(|(kind, it)| format!("{kind} {}", it.failing)),
        ),
        family(
            "synced_timestamp_seconds",
            "gauge",
            "The oldest last sync of any registry.",
            [format!(" {synced}")].into_iter(),
        ),
    ];
    Ok(([("content-type", "text/plain; version=0.0.4; charset=utf-8")], families.concat()))
}
