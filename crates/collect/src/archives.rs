//! Fetching the archive of a release or of a repository, and the advisories on a source tree's dependencies.

use base64::prelude::*;
use bytes::Bytes;
use futures::future::join_all;
use mcpassay_model::records::{Advisories, Repository, Tree, TreeNode};
use mcpassay_model::source::{LockFile, Manifest, Source};
use mcpassay_model::{Ecosystem, Lookup, Package, ReceiptOutcome, normalize_pypi_name};
use serde_json::Value;
use sha2::Digest;
use url::Url;

use crate::gateway::{Exchange, Reply, Request, Trail};
use crate::origins::{Origin, is_commit};
use crate::records::MAX_TREE_NODES;
use crate::services::below;
use crate::{Collector, github, npm, pypi, registries};

#[derive(Clone, Debug)]
pub struct Archive {
    pub bytes: Bytes,
    pub sha256: String,
    pub file_name: String,
    /// The commit, for a repository. A release has been checked against its registry's hash.
    pub commit: Option<String>,
}

/// An archive with what its analysis showed, or why it could not be analysed.
pub struct Analysed {
    pub archive: Archive,
    pub source: Result<Source, String>,
}

impl Archive {
    pub(crate) fn of(exchange: &Exchange, file_name: String, commit: Option<String>) -> Self {
        let sha256 = exchange.receipt.outcome.body_hash().unwrap_or_default().to_owned();
        Self { bytes: exchange.body.clone(), sha256, file_name, commit }
    }
}

/// Whether `bytes` have a hash that is written as npm's `integrity` or `shasum`, or as `sha256:HEX`.
fn has_hash(bytes: &[u8], written: &str) -> bool {
    let digest = |kind: &str| match kind {
        "sha512" => sha2::Sha512::digest(bytes).to_vec(),
        "sha256" => sha2::Sha256::digest(bytes).to_vec(),
        _ => sha1::Sha1::digest(bytes).to_vec(),
    };
    // Of several hashes the strongest decides.
    let strongest =
        written.split(' ').max_by_key(|hash| ["sha1", "sha256", "sha512"].iter().position(|it| hash.starts_with(it)));
    match strongest.map(|hash| (hash.split_once('-'), hash.split_once(':'))) {
        Some((Some((kind, hash)), _)) => BASE64_STANDARD.decode(hash).is_ok_and(|hash| hash == digest(kind)),
        Some((_, Some((kind, hash)))) => hex::decode(hash).is_ok_and(|hash| hash == digest(kind)),
        _ => hex::decode(written).is_ok_and(|hash| hash == digest("sha1")),
    }
}

/// Why an archive was refused, where asking again would not help.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ArchiveFault {
    Gone,
    TooLarge,
    WrongHash,
}

struct Refusal {
    reason: String,
    fault: Option<ArchiveFault>,
}

impl<T: Into<String>> From<T> for Refusal {
    fn from(reason: T) -> Self {
        Self { reason: reason.into(), fault: None }
    }
}

async fn archive_reply<'g>(trail: &Trail<'g>, request: Request, revision: &str) -> Result<Reply<'g>, Refusal> {
    let exchange = trail.exchange(&request.accepting("*/*").at_revision(revision)).await?;
    let fault = match exchange.receipt.outcome {
        ReceiptOutcome::TooLarge(_) => Some(ArchiveFault::TooLarge),
        ReceiptOutcome::Reply { status: 404 | 410, .. } => Some(ArchiveFault::Gone),
        _ => None,
    };
    let reply = trail.reply(exchange).map_err(|reason| Refusal { reason, fault })?;
    reply.content().map_err(|reason| Refusal { reason, fault })?;
    Ok(reply)
}

async fn download(
    trail: &Trail<'_>,
    request: Request,
    file_name: &str,
    hash: Option<&str>,
) -> Result<Archive, Refusal> {
    let (service, hash) = (request.service, hash.ok_or("the registry gives no hash to check the archive against")?);
    let reply = archive_reply(trail, request, hash).await?;
    if !has_hash(reply.body(), hash) {
        reply.nonsense();
        let reason = format!("{service}: {file_name} does not have the hash that the registry gives for it");
        return Err(Refusal { reason, fault: Some(ArchiveFault::WrongHash) });
    }
    Ok(Archive::of(&reply.exchange, file_name.to_owned(), None))
}

impl Collector<'_> {
    /// The archive that installing this release would unpack.
    pub async fn release_archive(&self, package: &Package, version: &str, max_bytes: usize) -> Lookup<Archive> {
        if package.ecosystem == Ecosystem::Mcpb {
            return self.mcpb_archive(package, max_bytes).await;
        }
        self.checked_archive(package, version, max_bytes).await.0
    }

    /// The same, with the fault if that is why there is none.
    pub async fn checked_archive(
        &self,
        package: &Package,
        version: &str,
        max_bytes: usize,
    ) -> (Lookup<Archive>, Option<ArchiveFault>) {
        let (trail, name) = (self.gateway.trail(), &package.canonical_name());
        let fetch = async {
            if package.ecosystem == Ecosystem::PyPi {
                let (index, version) = self.release_files(&trail, name, version).await?;
                let (url, file_name, hash) =
                    index.archive(&version).ok_or("the release has no wheel or source archive")?;
                return download(&trail, Self::linked(&index, url).up_to(max_bytes), file_name, hash.as_deref()).await;
            }
            let packument = trail.adopt(self.packument(name, true).await)?.ok_or("npm has no such package")?;
            let (dist, registry) = (&packument.manifest(version)["dist"], self.npm_registry(name));
            let mut url: Url =
                dist["tarball"].as_str().and_then(|it| it.parse().ok()).ok_or("the release names no archive")?;
            let file_name = url.path().rsplit('/').next().unwrap_or_default().to_owned();
            // As npm does, a mirror is asked for what its documents place on the public registry.
            if registries::is_public(Ecosystem::Npm, &url) {
                url = below(registry, name.split('/').chain(["-", &file_name]));
            }
            let _ = (url.set_username(""), url.set_password(None));
            let request = Request::new(npm::SERVICE, url.clone()).trusted_if(url.origin() == registry.origin());
            download(
                &trail,
                request.up_to(max_bytes),
                &file_name,
                dist["integrity"].as_str().or(dist["shasum"].as_str()),
            )
            .await
        };
        let fetched: Result<_, Refusal> = fetch.await;
        let fault = fetched.as_ref().err().and_then(|it| it.fault);
        (trail.conclude(fetched.map(Some).map_err(|it| it.reason)), fault)
    }

    /// The archive of a branch, tag or commit, or else of the repository's own default branch.
    pub async fn repository_archive(
        &self,
        repository: &Repository,
        wanted: Option<&str>,
        max_bytes: usize,
    ) -> Lookup<Archive> {
        let trail = self.gateway.trail();
        let fetch = async {
            let Some(about) = self.about_repository(&trail, &repository.path).await? else { return Ok(None) };
            let name = wanted.or(about["default_branch"].as_str()).ok_or("GitHub names no default branch")?;
            let commit = self.commit_named(&trail, repository, name).await?;
            let commit = commit.ok_or_else(|| format!("{repository} has no branch, tag or commit `{name}`"))?;
            self.commit_archive(&trail, repository, commit, max_bytes).await.map(Some).map_err(|it| it.reason)
        };
        trail.conclude(fetch.await)
    }

    /// The archive of what an artifact names. A private repository is missing, even if the token could read it.
    pub async fn origin_archive(&self, origin: &Origin, max_bytes: usize) -> (Lookup<Archive>, Option<ArchiveFault>) {
        let (trail, repository) = (self.gateway.trail(), &origin.repository);
        let fetch = async {
            let about = self.about_repository(&trail, &repository.path).await?;
            if about.is_none_or(|it| it["private"] == true) {
                return Ok(None);
            }
            for name in &origin.references {
                // A branch can be named like a commit.
                let is_meant = |commit: &String| !is_commit(name) || commit.starts_with(name);
                if let Some(commit) = self.commit_named(&trail, repository, name).await?.filter(is_meant) {
                    return self.commit_archive(&trail, repository, commit, max_bytes).await.map(Some);
                }
            }
            Ok(None)
        };
        let fetched: Result<_, Refusal> = fetch.await;
        let fault = fetched.as_ref().err().and_then(|it| it.fault);
        (trail.conclude(fetched.map_err(|it| it.reason)), fault)
    }

    async fn commit_named(
        &self,
        trail: &Trail<'_>,
        repository: &Repository,
        name: &str,
    ) -> Result<Option<String>, String> {
        let parts: Vec<&str> = ["commits"].into_iter().chain(name.split('/')).collect();
        let request = Request::trusted(github::SERVICE, self.github_url(&repository.path, &parts));
        let reply = trail.send(&request.accepting("application/vnd.github+json")).await?;
        if matches!(reply.status, 404 | 409 | 422) {
            return Ok(None);
        }
        let commit = reply.json::<Value>()?["sha"].as_str().map(str::to_owned);
        commit.filter(|sha| matches!(sha.len(), 40 | 64) && is_commit(sha)).map(Some).ok_or_else(|| reply.nonsense())
    }

    async fn commit_archive(
        &self,
        trail: &Trail<'_>,
        repository: &Repository,
        commit: String,
        max_bytes: usize,
    ) -> Result<Archive, Refusal> {
        let request = Request::trusted(github::SERVICE, self.github_url(&repository.path, &["tarball", &commit]));
        let reply = archive_reply(trail, request.up_to(max_bytes), &commit).await?;
        Ok(Archive::of(&reply.exchange, format!("{commit}.tar.gz"), Some(commit)))
    }

    /// The dependencies of a source tree with their advisories: those of its lock file, or else what its manifest
    /// resolves to today. The tree itself is named to nobody.
    pub async fn dependencies(&self, manifest: &Manifest, lock: Option<&LockFile>) -> Lookup<(Tree, Advisories)> {
        let trail = self.gateway.trail();
        let read = async {
            let ecosystem =
                lock.map(|it| it.ecosystem).or(manifest.ecosystem).ok_or("it has no manifest or lock file")?;
            let mut tree = match lock {
                Some(lock) => self.locked_tree(lock).await,
                None if !ecosystem.has_public_records() => return Err("it has no lock file".to_owned()),
                None => self.declared_tree(&trail, ecosystem, &manifest.dependencies).await,
            };
            tree.gaps.extend(
                (tree.nodes.len() > MAX_TREE_NODES).then(|| format!("it has more than {MAX_TREE_NODES} dependencies")),
            );
            tree.nodes.truncate(MAX_TREE_NODES);
            tree.nodes.iter_mut().for_each(|node| node.dependencies.retain(|at| *at < MAX_TREE_NODES));
            let advisories = match tree.nodes.is_empty() {
                true => Advisories { found: Vec::new(), gaps: tree.gaps.clone(), failure: None },
                false => trail.adopt(self.advisories_in(ecosystem, &tree).await)?.unwrap_or_default(),
            };
            Ok(Some((tree, advisories)))
        };
        trail.conclude(read.await)
    }

    async fn locked_tree(&self, lock: &LockFile) -> Tree {
        let nodes = lock.packages.iter().take(MAX_TREE_NODES + 1).map(async |(name, version)| {
            let is_private = match lock.ecosystem {
                Ecosystem::Npm => self.is_private_on_npm(name),
                // Only an extra index can hold a private project that no setting marks.
                Ecosystem::PyPi if !self.services.pypi_extras.is_empty() => self.is_private_on_pypi(name).await,
                other => self.services.is_marked_private(other, name),
            };
            TreeNode { name: name.clone(), version: version.clone(), is_private, ..TreeNode::default() }
        });
        Tree { nodes: join_all(nodes).await, gaps: Vec::from_iter(lock.gap.clone()), failure: None }
    }

    /// Each dependency's own tree. They are resolved apart, so a shared package may appear in two versions.
    pub(crate) async fn declared_tree(&self, trail: &Trail<'_>, ecosystem: Ecosystem, dependencies: &[String]) -> Tree {
        let resolve = async |written: &String| {
            let (name, range, extras) = requirement(ecosystem, written).ok_or("it does not come from the registry")?;
            let (is_npm, project) = (ecosystem == Ecosystem::Npm, self.project(ecosystem, &name, Some(&range)).await);
            let version =
                trail.adopt(project)?.and_then(|it| it.release).ok_or("the registry has no such release")?.version;
            let tree = if is_npm {
                self.npm_tree(&name, &version).await
            } else {
                self.pypi_tree(&name, &version, &extras).await
            };
            Ok::<_, String>(trail.adopt(tree)?.unwrap_or_default())
        };
        let mut all = Tree::default();
        for (written, tree) in dependencies.iter().zip(join_all(dependencies.iter().map(resolve)).await) {
            let (first, tree) = (
                all.nodes.len(),
                tree.unwrap_or_else(|why| Tree { gaps: vec![format!("{written}: {why}")], ..Tree::default() }),
            );
            all.gaps.extend(tree.gaps);
            all.nodes.extend(tree.nodes.into_iter().map(|it| TreeNode {
                parent: it.parent.map(|at| at + first),
                dependencies: it.dependencies.iter().map(|at| at + first).collect(),
                ..it
            }));
        }
        all
    }
}

/// A dependency's name, its range, and its extras.
pub(crate) fn requirement(ecosystem: Ecosystem, written: &str) -> Option<(String, String, Vec<String>)> {
    if ecosystem == Ecosystem::Npm {
        let at = written.get(1..)?.find('@')? + 1;
        let (name, range) = (&written[..at], &written[at + 1..]);
        return (npm::is_valid_name(name) && !range.contains([':', '/']))
            .then(|| (name.to_owned(), range.to_owned(), Vec::new()));
    }
    let parsed: pep508_rs::Requirement = written.parse().ok()?;
    let range = match parsed.version_or_url {
        Some(pep508_rs::VersionOrUrl::Url(_)) => return None,
        Some(pep508_rs::VersionOrUrl::VersionSpecifier(bounds)) => bounds.to_string(),
        None => String::new(),
    };
    let name = Some(normalize_pypi_name(parsed.name.as_ref())).filter(|name| pypi::is_valid_name(name))?;
    Some((name, range, parsed.extras.iter().map(ToString::to_string).collect()))
}
