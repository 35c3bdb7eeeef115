//! Each service's rate budget, which all workers share through one row: the time until which it is spent.

use std::time::Duration;

use futures::future::BoxFuture;
use mcpassay_collect::gateway::Budget;
use mcpassay_collect::{DOWNLOADS, GITHUB, NPM, PYPI, Services, mcp_registry, osv};
use url::Url;

use crate::database::fields;
use crate::{Catalog, Result};

pub struct Rate {
    /// Its name in the settings.
    pub name: &'static str,
    pub(crate) service: &'static str,
    per_hour: u64,
    /// How many requests may go at once after a pause.
    burst: i64,
    pub(crate) address: fn(&Services) -> &Url,
}

const GITHUB_WITH_TOKEN: (u64, i64) = (5000, 100);

/// The registry, GitHub and ecosyste.ms state their limits. The other three are a courtesy.
pub static RATES: [Rate; 6] = [
    Rate { name: "registry", service: mcp_registry::SERVICE, per_hour: 3600, burst: 5, address: |it| &it.registry },
    Rate { name: "github", service: GITHUB, per_hour: 60, burst: 20, address: |it| &it.github },
    Rate { name: "downloads", service: DOWNLOADS, per_hour: 5000, burst: 100, address: |it| &it.downloads },
    Rate { name: "npm", service: NPM, per_hour: 72_000, burst: 200, address: |it| &it.npm },
    Rate { name: "pypi", service: PYPI, per_hour: 72_000, burst: 200, address: |it| &it.pypi },
    Rate { name: "osv", service: osv::SERVICE, per_hour: 36_000, burst: 100, address: |it| &it.osv },
];

/// In microseconds: what a request costs, and how far ahead the budget may be spent without a wait.
struct Pace {
    cost: i64,
    slack: i64,
}

impl Catalog {
    /// Nothing for a service without a limit. One at an IP address is the operator's own, and has none unless it is set.
    fn pace(&self, service: &str) -> Option<Pace> {
        let further = (service == mcp_registry::FURTHER).then_some(&RATES[0]);
        let (rate, services) = (RATES.iter().find(|it| it.service == service).or(further)?, &self.config.services);
        let (usual, burst) =
            if service == GITHUB && services.github_graphql { GITHUB_WITH_TOKEN } else { (rate.per_hour, rate.burst) };
        let is_public = (rate.address)(services).domain().is_some_and(|host| !mcpassay_model::is_loopback(host));
        let per_hour = self.config.rates.get(rate.name).copied().or(is_public.then_some(usual))?;
        let cost = 3_600_000_000_u64.checked_div(per_hour)? as i64;
        Some(Pace { cost, slack: cost * burst })
    }

    /// Whether GitHub's budget has room for the sources of programs and images, which the anonymous one has not.
    pub(crate) fn can_read_repositories(&self) -> bool {
        /// Microseconds a request, at 1,000 an hour.
        const HIGHEST_COST: i64 = 3_600_000;
        self.pace(GITHUB).is_none_or(|pace| pace.cost <= HIGHEST_COST)
    }

    /// How long it would take until this many more requests have gone.
    pub(crate) async fn wait_for(&self, service: &str, requests: usize) -> Result<Duration> {
        let Some(Pace { cost, slack }) = self.pace(service) else { return Ok(Duration::ZERO) };
        let sql = "SELECT spent_until_us FROM budgets WHERE service = ?";
        let ahead = (self.database.read().await?.count(sql, fields![service]).await? - self.millis() * 1000).max(0);
        Ok(Duration::from_micros((ahead + cost * requests as i64 - slack).max(0) as u64))
    }

    /// Spends one request, and gives the wait before it may go. Spends nothing if that would be past `patience`.
    async fn spend(&self, service: &str, patience: Duration) -> Result<Option<Duration>> {
        let Some(Pace { cost, slack }) = self.pace(service) else { return Ok(Some(Duration::ZERO)) };
        let now = self.millis() * 1000;
        let sql = "INSERT INTO budgets VALUES (?, ?) ON CONFLICT (service) DO UPDATE SET spent_until_us = \
            CASE WHEN budgets.spent_until_us > ? THEN budgets.spent_until_us + ? ELSE excluded.spent_until_us END \
            WHERE budgets.spent_until_us <= ? RETURNING spent_until_us";
        let latest = now + slack - cost + patience.as_micros() as i64;
        let spent = self.database.change(sql, fields![service, now + cost, now, cost, latest]).await?;
        spent.first().map(|row| Ok(Duration::from_micros((row.integer(0)? - slack - now).max(0) as u64))).transpose()
    }
}

pub struct Shared {
    pub catalog: Catalog,
    pub patience: Duration,
}

impl Budget for Shared {
    fn admit(&self, service: &'static str) -> BoxFuture<'_, std::result::Result<(), String>> {
        Box::pin(async move {
            let spent = self
                .catalog
                .spend(service, self.patience)
                .await
                .map_err(|_| "the shared rate budget could not be read")?;
            let wait = spent.ok_or("rate limit reached")?;
            if !wait.is_zero() {
                tokio::time::sleep(wait).await;
            }
            Ok(())
        })
    }

    fn close(&self, service: &'static str, wait: Duration) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            let Some(Pace { slack, .. }) = self.catalog.pace(service) else { return };
            let until = self.catalog.millis() * 1000 + slack + wait.as_micros() as i64;
            let sql = "UPDATE budgets SET spent_until_us = ? WHERE service = ? AND spent_until_us < ?";
            // Without the database the others learn it from the service itself.
            let _ = self.catalog.database.change(sql, fields![until, service, until]).await;
        })
    }
}
