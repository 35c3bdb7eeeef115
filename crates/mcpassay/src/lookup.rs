//! Running the collectors: the choice of gateway, the runtime, and progress on a terminal.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use mcpassay_collect::gateway::{Cache, Dial, Exchange, Gateway};
use mcpassay_collect::{Collector, Services};
use mcpassay_model::tools::Probe;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::output::progress;
use crate::settings::Settings;

/// Where a run's answers came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Online,
    Cache,
    /// Offline with an empty cache, so that no question is worth asking.
    #[default]
    Nothing,
}

pub const NOTHING_CACHED: &str = "offline, and nothing is cached";

pub struct Lookups {
    pub reach: Reach,
    /// Where analyses are kept. A replay has none, since it is to recompute them.
    pub analyses: Option<Cache>,
    gateway: Gateway,
    has_network: bool,
    shows_progress: bool,
}

impl Lookups {
    pub fn new(settings: &Settings, is_offline: bool, is_quiet: bool) -> Result<Self> {
        let cache = || settings.cache_folder.as_ref().map(|folder| Cache::new(folder, Cache::MAX_BYTES));
        let (reach, gateway) = match cache() {
            cache if !is_offline => (Reach::Online, Gateway::online(settings.network.clone(), cache)?),
            Some(cache) if !cache.is_empty() => (Reach::Cache, Gateway::offline(cache)),
            _ => (Reach::Nothing, Gateway::replaying([])),
        };
        let (reach, gateway) = match &settings.relay {
            Some(relay) => (if is_offline { Reach::Cache } else { reach }, gateway.with_relay(relay.clone())),
            None => (reach, gateway),
        };
        let gateway = if settings.bundle.is_some() { gateway } else { gateway.dropping_archives() };
        Ok(Self { reach, analyses: cache(), gateway, has_network: !is_offline, shows_progress: !is_quiet })
    }

    /// For a run that writes a lock or compares with one. See [`Gateway::revalidating`].
    pub fn revalidating(self) -> Self {
        Self { gateway: self.gateway.revalidating(), ..self }
    }

    pub fn replaying(reach: Reach, exchanges: Vec<Exchange>) -> Self {
        Self {
            reach,
            analyses: None,
            gateway: Gateway::replaying(exchanges),
            has_network: false,
            shows_progress: false,
        }
    }

    /// Runs `work`, and gives its result with all its receipts. It has no collector where no question is worth asking.
    pub fn with_collector<T>(
        &self,
        services: &Services,
        work: impl AsyncFnOnce(Option<&Collector<'_>>) -> T,
    ) -> Result<(T, Vec<Arc<Exchange>>)> {
        if self.reach == Reach::Nothing {
            return Ok((futures::executor::block_on(work(None)), Vec::new()));
        }
        let collector = Collector::new(&self.gateway, services);
        Ok((self.block_on(work(Some(&collector)))?, self.gateway.finish()))
    }

    pub fn dial(&self, url: url::Url, services: &Services) -> Dial {
        self.gateway.terms(url, services)
    }

    pub async fn probe(&self, dial: &Dial) -> Probe {
        mcpassay_collect::mcp::probe(&self.gateway, dial).await
    }

    pub fn progress_bar(&self, what: &'static str, total: usize) -> ProgressBar {
        progress(self.shows_progress, what, Some(total))
    }

    /// Runs `work` with a spinner.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let spinner = progress(self.shows_progress && self.has_network, "Looking up", None);
        let spin = async {
            loop {
                tokio::time::sleep(Duration::from_millis(120)).await;
                spinner.set_message(format!("Looking up: {} answers", self.gateway.progress()));
            }
        };
        self.block_on_quietly(async {
            tokio::select! {
                done = work => done,
                never = spin, if !spinner.is_hidden() => never,
            }
        })
    }

    pub fn block_on_quietly<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        if self.has_network {
            builder.enable_all();
        }
        let runtime = builder.build().context("cannot start the network runtime")?;
        let done = runtime.block_on(work);
        // A name that never resolves must not hold up the exit.
        runtime.shutdown_background();
        Ok(done)
    }
}
