//! The record checks and the counts of servers' repositories.

use std::collections::BTreeMap;

use mcpassay_checks::catalog::facts::{Count, RepositoryCounts};
use mcpassay_checks::record_checks::Topic;
use mcpassay_collect::github::{Ask, BLOCKED};
use mcpassay_model::records::Records;

use super::{Batch, Finding};
use crate::receipts::Evidence;
use crate::servers::Server;

impl Batch<'_> {
    pub async fn repositories(&self, servers: &[Server]) -> Vec<Finding> {
        let named = servers.iter().filter_map(|it| it.row.entry.repository.as_ref()).filter(|it| it.is_on_github());
        let named: BTreeMap<_, _> = named.map(|repository| (repository.key(), repository)).collect();
        let asks =
            named.values().map(|it| Ask { repository: (*it).clone(), with_policy: true, with_contributors: false });
        let found = self.collector.repositories(&asks.collect::<Vec<_>>()).await;
        let records = Records { repositories: named.into_keys().zip(found).collect(), ..Records::default() };
        let (receipts, now) = (Evidence::of(self.gateway), self.catalog.now());
        let finding = |server: &Server| {
            let Some(lookup) = server.row.entry.repository.as_ref().and_then(|it| records.repositories.get(&it.key()))
            else {
                return Finding::new(false, |_| ());
            };
            let (record, has_failed) = (lookup.found(), lookup.failure().is_some_and(|why| why != BLOCKED));
            let counts = record.map_or_else(RepositoryCounts::default, |it| RepositoryCounts {
                reachable: true,
                stars: Some(it.stars),
                forks: it.forks,
                pushed_at: it.pushed_at,
            });
            let counts =
                receipts.source(&lookup.receipts).filter(|_| !has_failed).and_then(|source| Count::new(counts, source));
            let owner = record.and_then(|it| it.full_name.split('/').next()).map(str::to_owned);
            let checks = server.row.record_checks(&records, now);
            Finding::new(has_failed || record.is_some_and(|it| it.security_policy.failure().is_some()), move |facts| {
                facts.checked.answer(Topic::Repository, &checks, now);
                facts.checked.repository_owner = owner.clone().or(facts.checked.repository_owner.take());
                facts.counted.repository = counts.clone().or(facts.counted.repository.take());
            })
        };
        servers.iter().map(finding).collect()
    }
}
