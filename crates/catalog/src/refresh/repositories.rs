//! The record checks and the counts of servers' repositories.

use mcpassay_checks::catalog::facts::{Count, RepositoryCounts};
use mcpassay_checks::record_checks::Topic;
use mcpassay_collect::{Depth, Wanted};

use super::{Batch, Finding};
use crate::receipts::Evidence;
use crate::servers::Server;

impl Batch<'_> {
    pub async fn repositories(&self, servers: &[Server]) -> Vec<Finding> {
        let mut wanted = Wanted::to_depth(Depth::RecordChecks);
        servers.iter().filter_map(|it| it.row.entry.repository.clone()).for_each(|it| wanted.add_repository(it));
        let records = self.collector.collect(wanted).await;
        let (receipts, now) = (Evidence::of(self.gateway), self.catalog.now());
        let finding = |server: &Server| {
            let Some(lookup) = server.row.entry.repository.as_ref().and_then(|it| records.repositories.get(&it.key()))
            else {
                return Finding::new(false, |_| ());
            };
            let (record, has_failed) = (lookup.found(), receipts.passing_failure(lookup).is_some());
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
