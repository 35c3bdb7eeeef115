//! What servers' packages show: record checks, advisories, counts, tools, and the SDK that they serve through.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::{join, join_all};
use mcpassay_analysis::markers;
use mcpassay_analysis::package::{MAX_ARCHIVE_BYTES, archives};
use mcpassay_checks::catalog::advisories::{self, KnownAdvisory};
use mcpassay_checks::catalog::claims::{Claim, Field, Method, Source};
use mcpassay_checks::catalog::evidence;
use mcpassay_checks::catalog::facts::{ArchiveSeen, Count, Downloads, PackageSeen, Releases, ToolsSeen, package_key};
use mcpassay_checks::record_checks::Topic;
use mcpassay_collect::downloads::{self, Usage};
use mcpassay_collect::{Depth, Wanted, sdk};
use mcpassay_model::records::{PackageKey, PackageRecord, Records};
use mcpassay_model::source::{Hindrance, ListedHash};
use mcpassay_model::tools::ToolList;
use mcpassay_model::{Answer, Ecosystem, Launch, Lookup, Package, Region, Target};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::{Batch, Finding};
use crate::Result;
use crate::receipts::Evidence;
use crate::servers::Server;

/// What is stored of an archive is its analysis, with the tools that `collect` makes of it, as the rules judge it.
pub const ANALYSIS_VERSION: u32 = mcpassay_analysis::VERSION + mcpassay_collect::VERSION + mcpassay_checks::VERSION;
/// The most packages of one server that are looked up, and whose archives are read.
const MOST_PACKAGES: usize = 8;
const MOST_ARCHIVES: usize = 2;

/// What an SDK's archive says, which is noted once for each of its releases.
#[derive(Serialize, Deserialize)]
struct Marker {
    revision: String,
    file: String,
    source: Source,
}

/// What was learnt of one package. Each absent part leaves the stored one as it is.
#[derive(Default)]
struct Learnt {
    seen: Option<PackageSeen>,
    /// The new ones, and those of the stored ones that are not gone.
    advisories: Vec<KnownAdvisory>,
    has_doubtful_advisory: bool,
    claims: Vec<Claim>,
    tools: Option<(ToolsSeen, ToolList)>,
    downloads: Option<Count<Downloads>>,
    releases: Option<Count<Releases>>,
    is_incomplete: bool,
}

struct Found {
    records: Records,
    usages: BTreeMap<(Ecosystem, String), Lookup<Usage>>,
    receipts: Evidence,
    /// One archive is fetched and analysed at a time, which bounds the memory.
    reader: Semaphore,
}

/// An entry may list two versions of one package, and then has the advisories of both.
fn store_advisories(packages: &mut BTreeMap<String, PackageSeen>, all: &[(String, Learnt)]) {
    for (key, _) in all {
        if let Some(seen) = packages.get_mut(key) {
            seen.advisories.clear();
        }
    }
    for (key, learnt) in all {
        for advisory in &learnt.advisories {
            let stored = &mut packages.entry(key.clone()).or_default().advisories;
            if !stored.iter().any(|known| known.is_same(advisory)) {
                stored.push(advisory.clone());
            }
        }
    }
}

impl Batch<'_> {
    pub async fn packages(&self, servers: &[Server]) -> Result<Vec<Finding>> {
        let mut wanted = Wanted::to_depth(Depth::RecordChecks);
        for launch in servers.iter().map(|it| &it.row.entry.launch) {
            let targets = launch.packages().take(MOST_PACKAGES).cloned().map(Target::Package).collect();
            wanted.add(&Launch { targets, ..Launch::default() }, &Default::default());
        }
        let records = self.collector.collect(wanted).await;
        let public = records.packages.iter().filter(|(_, it)| !it.is_private && it.project.found().is_some());
        let names = Vec::from_iter(public.map(|(key, _)| (key.ecosystem, key.name.clone())).collect::<BTreeSet<_>>());
        let usages = join_all(names.chunks(downloads::BATCH).map(|names| self.collector.usages(names))).await;
        let usages = names.into_iter().zip(usages.into_iter().flatten()).collect();
        let found = Found { records, usages, receipts: Evidence::of(self.gateway), reader: Semaphore::new(1) };
        join_all(servers.iter().map(|server| self.of_server(server, &found))).await.into_iter().collect()
    }

    async fn of_server(&self, server: &Server, found: &Found) -> Result<Finding> {
        let entry = &server.row.entry;
        if let Some(image) = entry.launch.own_image().filter(|_| entry.releases().next().is_none()) {
            return Ok(Box::pin(self.of_image(server, image, &found.reader)).await);
        }
        let (now, mut all) = (self.catalog.now(), Vec::new());
        for package in server.row.entry.launch.packages() {
            if let Some(record) = found.records.packages.get(&PackageKey::of(package)) {
                let reads_archive = all.len() < MOST_ARCHIVES;
                let learning = Box::pin(self.of_package(server, package, record, found, reads_archive));
                let (learnt, advisories) = join(learning, self.advisories(server, package, record)).await;
                all.push((package_key(package), Learnt { advisories, ..learnt? }));
            }
        }
        for bundle in server.row.entry.mcpbs.iter().take(MOST_ARCHIVES.saturating_sub(all.len())) {
            let (key, mut learnt) = (package_key(bundle), Learnt::default());
            let mut seen = server.facts.checked.packages.get(&key).cloned().unwrap_or_default();
            let hash = bundle.version.as_deref().unwrap_or_default();
            if !seen.archive.as_ref().is_some_and(|it| it.version == hash && it.analysis_version == ANALYSIS_VERSION) {
                seen.archive = Some(Box::pin(self.archive(server, bundle, hash, &found.reader, &mut learnt)).await);
            }
            all.push((key, Learnt { seen: Some(seen), ..learnt }));
        }
        let (checks, first) = (server.row.record_checks(&found.records, now), all.first().map(|it| it.0.clone()));
        // The tools stay those of one package, so that two packages do not read as one that changes.
        let known = server.facts.checked.tools.as_ref().filter(|it| it.method == Method::Artifact).map(|it| &it.of);
        let owner =
            all.iter().map(|it| it.0.clone()).find(|key| known.is_some_and(|of| of.starts_with(&format!("{key}@"))));
        let tools = all
            .iter_mut()
            .filter(|(key, _)| owner.as_ref().is_none_or(|it| it == key))
            .find_map(|(_, it)| it.tools.take());
        let finding = Finding::new(all.iter().any(|(_, it)| it.is_incomplete), move |facts| {
            if all.iter().any(|(_, learnt)| learnt.has_doubtful_advisory) {
                facts.checked.withdraw_no_known_advisory();
            }
            facts.checked.answer(Topic::Package, &checks, now);
            // The first package's claims are made last, and so count.
            for (key, learnt) in all.iter().rev() {
                let own = learnt.claims.iter().filter(|it| it.field != Field::Version || first.as_ref() == Some(key));
                own.for_each(|claim| facts.checked.claim(claim.clone()));
                facts.checked.packages.extend(learnt.seen.clone().map(|it| (key.clone(), it)));
                facts.counted.downloads.extend(learnt.downloads.clone().map(|it| (key.clone(), it)));
                facts.counted.releases.extend(learnt.releases.clone().map(|it| (key.clone(), it)));
            }
            store_advisories(&mut facts.checked.packages, &all);
        });
        Ok(Finding { tools, ..finding })
    }

    async fn of_package(
        &self,
        server: &Server,
        package: &Package,
        record: &PackageRecord,
        found: &Found,
        reads_archive: bool,
    ) -> Result<Learnt> {
        let (key, receipts) = (package_key(package), &found.receipts);
        let usage = found.usages.get(&(package.ecosystem, package.canonical_name()));
        let asked =
            [&record.project.receipts, &record.provenance.receipts, &record.tree.receipts, &record.advisories.receipts];
        let is_incomplete = asked.into_iter().chain(usage.map(|it| &it.receipts)).any(|it| receipts.has_failure(it));
        let is_nonsense = record.project.failure().is_some()
            && !receipts.has_oversize(&record.project.receipts)
            && !record.project.receipts.is_empty();
        let osv_gave_no_answer = record.tree.found().is_some() && record.advisories.failure().is_some();
        let mut learnt = Learnt {
            is_incomplete: is_incomplete || is_nonsense || osv_gave_no_answer,
            has_doubtful_advisory: advisories::has_doubtful(record),
            ..Learnt::default()
        };
        let Some(source) = receipts.source(&record.project.receipts).filter(|_| record.project.failure().is_none())
        else {
            return Ok(learnt);
        };
        let mut seen = server.facts.checked.packages.get(&key).cloned().unwrap_or_default();
        seen.note_ownership(&server.row.entry.name, record);
        learnt.downloads = usage.and_then(|it| {
            Count::new(Downloads { last_month: it.found()?.downloads? }, receipts.source(&it.receipts)?)
        });
        if let Some(project) = record.project.found() {
            let latest_at = project.latest.as_ref().and_then(|it| it.1);
            learnt.releases = Count::new(
                Releases { count: project.releases, first_at: project.first_published, latest_at },
                source.clone(),
            );
            learnt.claims.extend(evidence::of_latest(&key, project, &seen, server.is_earlier(), source.clone()));
        }
        if reads_archive && let Some(release) = record.release() {
            let is_current =
                |it: &ArchiveSeen| it.version == release.version && it.analysis_version == ANALYSIS_VERSION;
            if !seen.archive.as_ref().is_some_and(is_current) {
                let was_incomplete = std::mem::take(&mut learnt.is_incomplete);
                let read = self.archive(server, package, &release.version, &found.reader, &mut learnt).await;
                // An outage does not erase what an earlier reading of this release showed.
                match seen.archive.as_ref().filter(|it| learnt.is_incomplete && it.version == read.version) {
                    Some(_) => learnt.tools = None,
                    None => seen.archive = Some(read),
                }
                learnt.is_incomplete |= was_incomplete;
            }
            self.chain(package.ecosystem, record, seen.archive.as_ref(), source, &found.reader, &mut learnt).await?;
        }
        Ok(Learnt { seen: Some(seen), ..learnt })
    }

    /// OSV is asked about an exact version even while the package's registry is down, and its answer counts.
    async fn advisories(&self, server: &Server, package: &Package, record: &PackageRecord) -> Vec<KnownAdvisory> {
        let key = package_key(package);
        let mut found = advisories::found_in(&key, record);
        for advisory in found.iter_mut().filter(|advisory| advisory.dependency.is_none()) {
            let Some(version) = &advisory.fixed_in else { continue };
            let fix = self.collector.project(package.ecosystem, &package.canonical_name(), Some(version)).await;
            advisory.fixed_at = fix.found().and_then(|project| project.release.as_ref()?.published);
            advisory.receipts.extend(fix.receipts);
        }
        let stored = server.facts.checked.packages.get(&key).map(|seen| seen.advisories.as_slice());
        advisories::merged(stored.unwrap_or_default(), found, record)
    }

    async fn archive(
        &self,
        server: &Server,
        package: &Package,
        version: &str,
        reader: &Semaphore,
        learnt: &mut Learnt,
    ) -> ArchiveSeen {
        let (turn, cache) = (reader.acquire().await, self.catalog.cache());
        let (read, with_builds) = (self.catalog.config.read_release, self.catalog.can_read_repositories());
        let lookup = read(&self.collector, cache.as_ref(), package, version, with_builds).await;
        drop(turn);
        let receipts = Evidence::of(self.gateway);
        let mut seen =
            ArchiveSeen { version: version.to_owned(), analysis_version: ANALYSIS_VERSION, ..ArchiveSeen::default() };
        let Answer::Found(analysed) = lookup.answer else {
            learnt.is_incomplete |= receipts.has_failure(&lookup.receipts);
            // Only its size is sure to be the same next time.
            let is_lasting = receipts.has_oversize(&lookup.receipts);
            return ArchiveSeen {
                gap: lookup.failure().map(str::to_owned),
                analysis_version: ANALYSIS_VERSION * u32::from(is_lasting),
                ..seen
            };
        };
        seen.source = receipts.archive_source(&lookup.receipts);
        let source = match analysed.source {
            Ok(source) => std::sync::Arc::new(source),
            Err(why) => return ArchiveSeen { gap: Some(why), ..seen },
        };
        let (ecosystem, analysis) = (package.ecosystem, &source.analysis);
        seen.flaws = mcpassay_checks::catalog::findings::in_source(source.clone());
        seen.requirements =
            analysis.manifest.dependencies.iter().filter(|it| sdk::requires_link(ecosystem, it)).cloned().collect();
        if let Some(lock) = analysis.lock.as_ref().filter(|it| it.ecosystem == ecosystem) {
            seen.locked = lock.packages.iter().filter(|(name, _)| sdk::is_link(ecosystem, name)).cloned().collect();
            seen.lock_binds = lock.binds_installs;
        }
        seen.gap = source.why_no_server().cloned();
        let of = format!("{}@{version}", package_key(package));
        learnt.tools =
            seen.gap.is_none().then(|| self.tools(source.qualified_tools(), Method::Artifact, of, lookup.receipts));
        // Its dependencies and the server that it forwards to change without it.
        if !source.followed.is_empty()
            || !source.unfollowed.is_empty()
            || source.proxied_url().is_some()
            || source.may_be_read_later()
        {
            seen.analysis_version = 0;
        }
        // So does a bundle that no hash pins.
        if analysis.mcpb.as_ref().is_some_and(|it| it.listed_hash != Some(ListedHash::Matches)) {
            seen.analysis_version = 0;
        }
        learnt.is_incomplete |= source.unfollowed.iter().any(|it| it.cause == Hindrance::Unavailable);
        learnt.is_incomplete |=
            source.built.as_ref().is_some_and(|it| it.cause == Some(mcpassay_model::source::NoSource::Unavailable));
        if let Some(url) = source.proxied_url() {
            learnt.tools = self.proxied_tools(server, url).await;
        }
        seen
    }

    /// From the package, to its SDK, to the markers in that SDK's archive.
    async fn chain(
        &self,
        ecosystem: Ecosystem,
        record: &PackageRecord,
        archive: Option<&ArchiveSeen>,
        source: Source,
        reader: &Semaphore,
        learnt: &mut Learnt,
    ) -> Result<()> {
        // After a failure the tree may lack its direct link, and the range its bounds.
        let Some((tree, archive)) = record.tree.found().zip(archive).filter(|_| !learnt.is_incomplete) else {
            return Ok(());
        };
        let declared = sdk::Declared {
            requirements: &archive.requirements,
            locked: &archive.locked,
            lock_binds: archive.lock_binds,
        };
        let lookup = self.collector.sdk_chain(ecosystem, tree, &declared).await;
        let Some(chain) = lookup.found() else { return Ok(()) };
        let (database, name) =
            (&self.catalog.database, format!("sdk {}:{}@{}", ecosystem.prefix(), chain.name, chain.version));
        let mut marker: Option<Marker> = database.read().await?.note(&name).await?;
        if marker.is_none() {
            let sdk = Package::new(ecosystem, &chain.name, None, Region::FILE_START);
            let _turn = reader.acquire().await;
            let lookup = self.collector.release_archive(&sdk, &chain.version, MAX_ARCHIVE_BYTES).await;
            let receipts = Evidence::of(self.gateway);
            learnt.is_incomplete |= receipts.has_failure(&lookup.receipts);
            let (bytes, source) =
                (lookup.found().map(|it| it.bytes.clone()), receipts.archive_source(&lookup.receipts));
            let read = move || {
                let tree = archives::unpack(&bytes?).ok()?;
                let (revision, file) = markers::newest_revision(&tree)?;
                Some(Marker { revision: revision.into(), file: file.into(), source: source? })
            };
            marker = tokio::task::spawn_blocking(read).await.map_err(std::io::Error::from)?;
            if let Some(marker) = &marker {
                self.catalog.keep(&receipts, false).await?;
                let mut session = database.write().await?;
                session.set_note(&name, marker).await?;
                session.commit().await?;
            }
        }
        if let Some(marker) = marker {
            let sources: Vec<_> =
                std::iter::once(source).chain(archive.source.clone()).chain([marker.source]).collect();
            learnt.claims.push(evidence::of_chain(chain, &marker.revision, &marker.file, &sources));
        }
        Ok(())
    }
}
