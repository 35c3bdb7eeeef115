//! Running the collectors: the choice of gateway, the runtime, and progress on a terminal.

use std::io::IsTerminal;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use mcpassay_collect::gateway::{Cache, Exchange, Gateway};
use mcpassay_collect::{Collector, Services};
use mcpassay_model::records::Records;
use serde::{Deserialize, Serialize};

use crate::settings::Settings;

/// Where a run's answers came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    Online,
    Cache,
    /// Offline with an empty cache, so that no question is worth asking.
    #[default]
    Nothing,
}

pub struct Lookups {
    pub reach: Reach,
    gateway: Gateway,
    has_network: bool,
    shows_progress: bool,
}

impl Lookups {
    pub fn new(settings: &Settings, is_offline: bool, is_quiet: bool) -> Result<Self> {
        let cache = settings.cache_folder.as_ref().map(|folder| Cache::new(folder, Cache::MAX_BYTES));
        let (reach, gateway) = match cache {
            cache if !is_offline => (Reach::Online, Gateway::online(settings.network.clone(), cache)?),
            Some(cache) if !cache.is_empty() => (Reach::Cache, Gateway::offline(cache)),
            _ => (Reach::Nothing, Gateway::replaying([])),
        };
        Ok(Self {
            reach,
            gateway,
            has_network: !is_offline,
            shows_progress: !is_offline && !is_quiet && std::io::stderr().is_terminal(),
        })
    }

    pub fn replaying(reach: Reach, exchanges: Vec<Exchange>) -> Self {
        Self { reach, gateway: Gateway::replaying(exchanges), has_network: false, shows_progress: false }
    }

    /// Runs `collect`, and gives its records with all their receipts.
    pub fn run(
        &self,
        services: &Services,
        collect: impl AsyncFnOnce(&Collector<'_>) -> Records,
    ) -> Result<(Records, Vec<Arc<Exchange>>)> {
        if self.reach == Reach::Nothing {
            return Ok((Records { skipped: Some("offline, and nothing is cached"), ..Records::default() }, Vec::new()));
        }
        let mut builder = tokio::runtime::Builder::new_current_thread();
        if self.has_network {
            builder.enable_all();
        }
        let runtime = builder.build().context("cannot start the network runtime")?;
        let collector = Collector::new(&self.gateway, services);
        let spinner = if self.shows_progress { ProgressBar::new_spinner() } else { ProgressBar::hidden() };
        spinner.set_style(ProgressStyle::with_template("{spinner} Looking up public records: {pos} answers")?);
        let spin = async {
            loop {
                tokio::time::sleep(Duration::from_millis(120)).await;
                spinner.set_position(self.gateway.progress() as u64);
                spinner.tick();
            }
        };
        let records = runtime.block_on(async {
            tokio::select! {
                records = collect(&collector) => records,
                records = spin, if self.shows_progress => records,
            }
        });
        spinner.finish_and_clear();
        // A name that never resolves must not hold up the exit.
        runtime.shutdown_background();
        Ok((records, self.gateway.finish()))
    }
}
