//! Probing servers' remote addresses.

use std::collections::{BTreeSet, HashMap};

use futures::future::join_all;
use mcpassay_checks::catalog::claims::Method;
use mcpassay_checks::catalog::evidence;
use mcpassay_checks::catalog::facts::ToolsSeen;
use mcpassay_checks::catalog::health::{self, is_up};
use mcpassay_configs::launch::endpoint_at;
use mcpassay_model::tools::{Probe, ProbeStatus, ToolList};

use super::{Batch, Finding};
use crate::receipts::Evidence;
use crate::servers::Server;

/// A host gets few probes at a time, so a slow one with many servers could hold up the batch.
const LONGEST_TURN: std::time::Duration = std::time::Duration::from_secs(45);

impl Batch<'_> {
    /// The tools of the hosted server that a package is a proxy for, unless the entry has an address of its own.
    pub(super) async fn proxied_tools(&self, server: &Server, url: &str) -> Option<(ToolsSeen, ToolList)> {
        let address = health::proxied_address(&server.row.entry, &endpoint_at(url), &self.catalog.config.operator)?;
        let probe = Box::pin(self.collector.probe(address.parse().ok()?, false, false));
        let probe = tokio::time::timeout(LONGEST_TURN, probe).await.ok()?;
        Some(self.tools(probe.tools?, Method::Probe, address, probe.receipts))
    }

    pub async fn probe(&self, servers: &[Server]) -> Vec<Finding> {
        let addresses: Vec<_> =
            servers.iter().map(|it| health::addresses(&it.row.entry, &self.catalog.config.operator)).collect();
        let mut probes: HashMap<&str, Probe> = HashMap::new();
        // A further address is tried only while none is up, and one that servers share is probed once.
        for turn in 0..health::MOST_ADDRESSES {
            let open = addresses.iter().filter(|own| !own.iter().any(|url| probes.get(url).is_some_and(is_up)));
            let urls: BTreeSet<&str> =
                open.filter_map(|own| own.get(turn).copied()).filter(|url| !probes.contains_key(url)).collect();
            let parsed = urls.into_iter().filter_map(|text| Some((text, text.parse().ok()?)));
            let probe = async |(text, url)| {
                let probe = tokio::time::timeout(LONGEST_TURN, Box::pin(self.collector.probe(url, false, false))).await;
                (text, probe.unwrap_or_else(|_| Probe::not_checked("other servers on its host took up the time")))
            };
            probes.extend(join_all(parsed.map(probe)).await);
        }
        // Asked afterwards, since the network may have failed in the middle of the batch.
        if probes.values().any(|it| it.status == ProbeStatus::Down) && !self.collector.is_connected().await {
            for probe in probes.values_mut().filter(|it| it.status == ProbeStatus::Down) {
                *probe = Probe::not_checked(format!("{}; our own network may be the cause", probe.reason));
            }
        }
        let (receipts, now) = (Evidence::of(self.gateway), self.catalog.now());
        let finding = |(server, own): (&Server, &Vec<&str>)| {
            let tried = own.iter().filter_map(|url| Some((*url, probes.get(url)?)));
            let Some((url, probe)) = health::deciding(tried) else {
                return Finding::new(false, |_| ());
            };
            let source = receipts.source(&probe.receipts).filter(|_| is_up(probe));
            let claims = source.map(|source| evidence::of_probe(probe, &server.row.server, source)).unwrap_or_default();
            let tools =
                probe.tools.clone().map(|list| self.tools(list, Method::Probe, url.to_owned(), probe.receipts.clone()));
            let probe = Probe { tools: None, ..probe.clone() };
            let finding = Finding::new(probe.status == ProbeStatus::NotChecked, move |facts| {
                facts.checked.note_probe(&probe, now);
                claims.iter().for_each(|claim| facts.checked.claim(claim.clone()));
            });
            Finding { tools, ..finding }
        };
        servers.iter().zip(&addresses).map(finding).collect()
    }
}
