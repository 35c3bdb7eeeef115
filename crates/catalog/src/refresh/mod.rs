//! The jobs that learn something of a server. Each looks things up outside any transaction, and then merges what it
//! found with the facts as they are by then.

mod images;
mod packages;
mod probes;
mod repositories;
pub mod statements;

use std::collections::HashMap;
use std::time::Duration;

use mcpassay_checks::catalog::claims::Method;
use mcpassay_checks::catalog::facts::{Facts, ToolsSeen};
use mcpassay_collect::Collector;
use mcpassay_collect::gateway::Gateway;
use mcpassay_model::tools::ToolList;

use crate::database::Session;
use crate::jobs::{Kind, Lease};
use crate::receipts::Evidence;
use crate::servers::{Revision, Server};
use crate::version_facts::VersionId;
use crate::{Catalog, Error, Result};

const PATIENCE: Duration = Duration::from_secs(120);
/// The memory that the large replies to one batch of probes may take.
const ROOM_FOR_PROBES: usize = 64 << 20;
/// How often, a second apart, results are offered to a database that is away.
const TRIES: usize = 20;

/// What one job found.
struct Finding {
    merge: Box<dyn Fn(&mut Facts)>,
    tools: Option<(ToolsSeen, ToolList)>,
    /// A service failed, so the job is due again soon.
    is_incomplete: bool,
}

impl Finding {
    fn new(is_incomplete: bool, merge: impl Fn(&mut Facts) + 'static) -> Self {
        Self { merge: Box::new(merge), tools: None, is_incomplete }
    }
}

/// What a batch works with.
struct Batch<'b> {
    catalog: &'b Catalog,
    gateway: &'b Gateway,
    collector: Collector<'b>,
}

impl Batch<'_> {
    fn tools(&self, list: ToolList, method: Method, of: String, receipts: Vec<String>) -> (ToolsSeen, ToolList) {
        let (count, described) = crate::tool_lists::counts(&list);
        let (hash, gap, at) = (list.hash.clone(), list.gaps.first().cloned(), self.catalog.now());
        (ToolsSeen { method, of, hash, count, described, gap, at, receipts }, list)
    }
}

impl Catalog {
    /// Gives the number of jobs that are incomplete.
    pub(crate) async fn refresh(&self, lease: &Lease) -> Result<usize> {
        let servers = self.subjects_of(&mut self.database.read().await?, lease, false).await?;
        let gateway =
            self.gateway(lease.kind == Kind::Package, PATIENCE)?.with_room(ROOM_FOR_PROBES).dropping_archives();
        let batch =
            Batch { catalog: self, gateway: &gateway, collector: Collector::new(&gateway, &self.config.services) };
        let findings = match lease.kind {
            Kind::Probe => batch.probe(&servers).await,
            Kind::Repository => batch.repositories(&servers).await,
            Kind::Package => batch.packages(&servers).await?,
            _ => batch.statements(&servers).await,
        };
        let findings: HashMap<_, _> = servers.iter().map(Server::subject).zip(findings).collect();
        let (evidence, mut tries) = (Evidence::of(&gateway), 0);
        // Doing this twice is safe, since the first commit ends the lease.
        while let Err(error) = self.commit(lease, &findings, &evidence).await {
            tries += 1;
            if tries == TRIES || !matches!(error, Error::Database(_)) {
                return Err(error);
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        Ok(findings.values().filter(|it| it.is_incomplete).count())
    }

    /// The servers that a lease's jobs are about, each in its latest version or in an approved one.
    async fn subjects_of(&self, session: &mut Session, lease: &Lease, is_held: bool) -> Result<Vec<Server>> {
        let subjects = lease.subjects();
        let versions: Vec<_> = subjects.iter().filter_map(|subject| VersionId::parse(subject)).collect();
        let mut servers = self.servers(session, &subjects, is_held).await?;
        servers.extend(self.earlier_versions(session, &versions, is_held).await?);
        Ok(servers)
    }

    async fn commit(&self, lease: &Lease, findings: &HashMap<String, Finding>, evidence: &Evidence) -> Result<()> {
        self.keep(evidence, false).await?;
        let mut session = self.database.write().await?;
        // Servers are locked before jobs here, as in a sync.
        let servers = self.subjects_of(&mut session, lease, true).await?;
        let held = lease.held(&mut session).await?;
        let mut revisions = Vec::new();
        for server in servers.into_iter().filter(|server| held.contains(&server.subject())) {
            let Some(finding) = findings.get(&server.subject()) else { continue };
            let revision = self.revised(server, finding);
            if revision.server.is_earlier() {
                session.keep_facts(&revision.server, revision.new_tools).await?;
            } else {
                revisions.push(revision);
            }
        }
        self.publish(&mut session, revisions).await?;
        lease
            .release(&mut session, self.now().as_second(), |name| findings.get(name).is_some_and(|it| it.is_incomplete))
            .await?;
        session.commit().await
    }

    fn revised(&self, mut server: Server, finding: &Finding) -> Revision {
        let (before, mut new_tools) = (Some(self.record(&server)), None);
        (finding.merge)(&mut server.facts);
        let known = &mut server.facts.checked.tools;
        // What a live server lists goes before what its package shows.
        if let Some((seen, list)) =
            finding.tools.as_ref().filter(|(seen, _)| known.as_ref().is_none_or(|it| seen.method <= it.method))
        {
            new_tools = known
                .as_ref()
                .is_none_or(|it| it.hash != seen.hash || it.gap.is_some() || seen.gap.is_some())
                .then(|| list.clone());
            *known = Some(seen.clone());
        }
        Revision { server, before, new_tools, has_new_words: false }
    }
}
