//! The catalog: a copy of the registry that keeps itself current. This crate stores, schedules and searches. Its facts
//! come from `collect`, and its rules from `checks`.

mod approved;
mod budget;
mod database;
mod entries;
mod figures;
mod jobs;
mod load;
mod notes;
mod overview;
mod ranking;
mod receipts;
mod refresh;
mod relay;
mod schema;
mod search;
mod servers;
mod sync;
mod tool_lists;
mod transfer;
mod upgrade;
mod version_facts;
mod versions;
mod worker;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::future::LocalBoxFuture;
use jiff::{SignedDuration, Timestamp};
use mcpassay_checks::catalog::Operator;
use mcpassay_collect::gateway::{Cache, Gateway, NetworkOptions, SetupError};
use mcpassay_collect::{Analysed, Collector, Services};
use mcpassay_model::records::ImageRecord;
use mcpassay_model::source::Source;
use mcpassay_model::{Image, Lookup, Package};
use url::Url;

pub use budget::{RATES, Rate};
use database::Database;
pub use database::Location;
pub use entries::Tally;
pub use figures::Figures;
pub use overview::{Overview, Withheld};
pub use ranking::Ranked;
pub use refresh::statements::Submitted;
pub use relay::CatalogRelay;
pub use search::{AUTHORITIES, MAX_LIMIT, Results, SPECS, Search, categories, given};
pub use servers::{Dated, Details};
pub use version_facts::VersionId;
pub use versions::{Version, Versions};
pub use worker::{Progress, Until};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the database failed: {0}{cause}", cause = likely_cause(.0))]
    Database(sqlx::Error),
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("{0}")]
    Setup(#[from] SetupError),
    #[error("stored data is damaged: {0}")]
    Damaged(#[from] serde_json::Error),
    /// A service did not answer. Nothing was removed.
    #[error("{0}")]
    Upstream(String),
    #[error("another process took the job over")]
    LeaseLost,
    #[error("{0}")]
    Refused(String),
}

/// What SQLite's codes mean for an operator.
fn likely_cause(error: &sqlx::Error) -> &'static str {
    match database::sqlite_code(error) {
        Some(11 | 26) => "; the catalog's file is damaged: import a backup into a new one, or delete it and sync again",
        Some(8 | 10 | 13 | 14) => "; see whether its disk is full or read-only",
        _ => "",
    }
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

/// Fetches and analyses one version of a package, as every command does, with a cache for the analysis. The last
/// argument says whether the source of a compiled program is looked for.
pub type ReleaseReader = for<'a> fn(
    &'a Collector<'a>,
    Option<&'a Cache>,
    &'a Package,
    &'a str,
    bool,
) -> LocalBoxFuture<'a, Lookup<Analysed>>;
/// The same for the source of an image.
pub type ImageReader =
    for<'a> fn(&'a Collector<'a>, Option<&'a Cache>, &'a Image, &'a ImageRecord) -> LocalBoxFuture<'a, Source>;

pub struct Config {
    pub services: Services,
    pub network: NetworkOptions,
    /// Where replies of the package registries are kept for an hour, since most trees share their packages.
    pub cache_folder: Option<PathBuf>,
    pub operator: Operator,
    pub further_registries: Vec<Url>,
    /// A server that has one of these versions is shown in it, and not in its latest.
    pub approved: HashSet<VersionId>,
    /// Requests an hour, by the names in [`RATES`]. Zero is no limit.
    pub rates: BTreeMap<String, u64>,
    pub lease: Duration,
    /// How far the catalog's clock is ahead of the system's.
    pub skew: SignedDuration,
    pub read_release: ReleaseReader,
    pub read_image: ImageReader,
}

#[derive(Clone)]
pub struct Catalog {
    database: Database,
    config: Arc<Config>,
}

impl Catalog {
    /// Creates the tables, or migrates them, as needed.
    pub async fn open(location: &Location, config: Config) -> Result<Self> {
        let database = Database::connect(location).await?;
        schema::migrate(&database).await?;
        let catalog = Self { database, config: Arc::new(config) };
        catalog.upgrade_facts().await?;
        Ok(catalog)
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub async fn close(&self) {
        self.database.close().await;
    }

    /// In whole seconds.
    pub fn now(&self) -> Timestamp {
        time(self.millis() / 1000)
    }

    fn millis(&self) -> i64 {
        Timestamp::now().as_millisecond() + self.config.skew.as_secs() * 1000
    }

    /// A gateway remembers every answer, so each batch of work has its own. A request waits for its turn in the shared
    /// budget up to `patience`.
    fn gateway(&self, is_cached: bool, patience: Duration) -> Result<Gateway> {
        let gateway = Gateway::online(self.config.network.clone(), self.cache().filter(|_| is_cached))?;
        Ok(gateway
            .with_skew(self.config.skew)
            .with_budget(Arc::new(budget::Shared { catalog: self.clone(), patience })))
    }

    fn cache(&self) -> Option<Cache> {
        Some(Cache::new(self.config.cache_folder.as_ref()?, Cache::MAX_BYTES))
    }
}

const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;

fn time(seconds: i64) -> Timestamp {
    Timestamp::from_second(seconds).unwrap_or_default()
}
