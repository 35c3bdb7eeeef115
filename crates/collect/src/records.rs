//! Collecting all the public records on a set of launches, each question once and as many at a time as can be.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::{join, join_all, join3, join5};
use mcpassay_configs::Masker;
use mcpassay_model::records::{
    Advisory, ImageRecord, Listing, PackageKey, PackageRecord, Project, Records, Repository,
};
use mcpassay_model::tools::Probe;
use mcpassay_model::{
    Address, Container, Ecosystem, Image, Launch, Lookup, Package, Target, UserRegistries, registry_key,
};

use crate::gateway::{Dial, Gateway};
use crate::github::Ask;
use crate::mcp_registry::namespace_of;
use crate::memo::Memo;
use crate::screening::{Screening, no_release};
use crate::sigstore::Sigstore;
use crate::{Services, npm, oci, pypi, registries};

/// The most packages in one dependency tree.
pub const MAX_TREE_NODES: usize = 5000;

pub(crate) const PRIVATE: &str = "it is private, so no public service is asked about it";

const NOT_ASKED: &str = "it was not asked for";

pub struct Collector<'a> {
    pub(crate) gateway: &'a Gateway,
    pub(crate) services: &'a Services,
    pub(crate) sigstore: Sigstore,
    pub(crate) packuments: Memo<(String, bool), Lookup<Arc<npm::Packument>>>,
    pub(crate) indexes: Memo<String, Lookup<Arc<pypi::Index>>>,
    registries: UserRegistries,
}

/// How much is asked about a package.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Depth {
    /// Only what it resolves to.
    Identity,
    /// What it resolves to, and the malware and advisories in its tree.
    Screening,
    /// What the record checks need.
    RecordChecks,
    #[default]
    Full,
}

/// What a run wants to know about.
#[derive(Default)]
pub struct Wanted {
    packages: BTreeMap<PackageKey, Package>,
    images: BTreeMap<String, Image>,
    remotes: BTreeMap<String, Target>,
    repositories: Vec<Repository>,
    /// The user typed the target, so an image's registry is trusted, and the record checks are wanted even without an entry.
    is_typed: bool,
    /// An agent typed it, so its address is not trusted after all.
    pub must_be_public: bool,
    /// The entry that the run is about, if it is known already.
    named: Option<Listing>,
    /// The URLs to probe.
    probes: BTreeSet<String>,
    /// Their servers speak the newest revision, so no older one is tried.
    is_known_modern: bool,
    depth: Depth,
    withheld: Vec<Target>,
}

impl Wanted {
    pub fn about(named: Option<Listing>, is_typed: bool) -> Self {
        Self { named, is_typed, ..Self::default() }
    }

    fn is_trusted(&self) -> bool {
        self.is_typed && !self.must_be_public
    }

    /// Adds a repository that no package or entry need name.
    pub fn add_repository(&mut self, repository: Repository) {
        self.repositories.push(repository);
    }

    pub fn to_depth(depth: Depth) -> Self {
        Self { depth, ..Self::default() }
    }

    /// Only what a URL that the user typed serves.
    pub fn probing(is_known_modern: bool) -> Self {
        Self { is_typed: true, is_known_modern, ..Self::to_depth(Depth::Identity) }
    }

    /// Only what these URLs serve. They come from a package's code, so the guard keeps a probe from a private one.
    pub fn behind_proxies<'u>(urls: impl Iterator<Item = &'u String>, masker: &Masker) -> Self {
        let probes = urls.filter(|url| masker.mask(url) == **url).cloned().collect();
        Self { probes, ..Self::to_depth(Depth::Identity) }
    }

    /// Adds a launch's URLs, to be probed. The guard keeps a probe from a private one.
    pub fn probe(&mut self, launch: &Launch, masker: &Masker) {
        let urls = launch.endpoints().filter_map(|endpoint| endpoint.url.as_ref());
        self.probes.extend(urls.filter(|url| masker.mask(url) == **url).cloned());
    }

    /// Nothing is asked about a version that a variable decides, but its record says that it was not screened.
    fn notes_unscreened(&self, package: &Package) -> bool {
        self.depth != Depth::Identity && package.ecosystem.has_public_records() && package.has_variable_version()
    }

    /// Adds a launch's targets. What holds a secret, or could not be in any registry, is never sent anywhere.
    pub fn add(&mut self, launch: &Launch, masker: &Masker) {
        for target in &launch.targets {
            if holds_secret(target, masker) {
                let has_record = matches!(target, Target::Container(_))
                    || matches!(target, Target::Package(it) if it.ecosystem.has_public_records());
                self.withheld.extend(has_record.then(|| target.clone()));
                continue;
            }
            match target {
                Target::Package(package) if is_askable(package) || self.notes_unscreened(package) => {
                    _ = self.packages.insert(PackageKey::of(package), package.clone())
                }
                Target::Container(Container { image: Some(image), .. }) if oci::is_valid(image) => {
                    _ = self.images.insert(image.written.clone(), image.clone())
                }
                Target::Remote(endpoint) if !endpoint.address.is_local() => {
                    _ = self.remotes.insert(endpoint.shown.clone(), target.clone())
                }
                _ => {}
            }
        }
    }
}

/// Whether naming a target to anyone would give away a secret.
fn holds_secret(target: &Target, masker: &Masker) -> bool {
    let text = target.describe();
    masker.mask(&text) != text || text.contains(mcpassay_configs::MASK)
}

/// Whether a target is one that some registry could hold.
pub fn could_be_published(target: &Target) -> bool {
    match target {
        Target::Package(package) => package.ecosystem.has_public_records() && is_askable(package),
        Target::Container(container) => container.image.as_ref().is_some_and(oci::is_valid),
        _ => false,
    }
}

fn is_askable(package: &Package) -> bool {
    !package.has_variable_version()
        && match package.ecosystem {
            Ecosystem::Npm => npm::is_valid_name(&package.name),
            Ecosystem::PyPi => pypi::is_valid_name(&package.canonical_name()),
            Ecosystem::Git | Ecosystem::Go => true,
            _ => false,
        }
}

fn github_namespace(repository: Option<&Repository>) -> Option<String> {
    Some(format!("io.github.{}", repository.filter(|it| it.is_on_github())?.path.split('/').next()?))
}

/// Why a later look-up cannot be made.
pub(crate) fn because<T, U>(earlier: &Lookup<T>, if_missing: &str) -> Lookup<U> {
    let reason = earlier.failure().unwrap_or(if_missing);
    Lookup { receipts: earlier.receipts.clone(), ..Lookup::unknown(reason) }
}

impl<'a> Collector<'a> {
    pub fn new(gateway: &'a Gateway, services: &'a Services) -> Self {
        let (sigstore, registries) = (Sigstore::new(services.trust_root.clone()), registries::of_user(services));
        Self { gateway, services, sigstore, packuments: Memo::default(), indexes: Memo::default(), registries }
    }

    pub async fn collect(&self, wanted: Wanted) -> Records {
        let probes =
            wanted.probes.iter().filter_map(|text| Some((text, text.parse().ok()?))).map(async |(text, url)| {
                (text.clone(), Box::pin(self.probe(url, wanted.is_trusted(), wanted.is_known_modern)).await)
            });
        let (records, probes) = join(self.public_records(&wanted), join_all(probes)).await;
        Records { probes: probes.into_iter().collect(), withheld: wanted.withheld, ..records }
    }

    pub async fn probe(&self, url: url::Url, is_trusted: bool, is_known_modern: bool) -> Probe {
        crate::mcp::probe(self.gateway, &Dial { is_trusted, is_known_modern, ..self.gateway.terms(url, self.services) })
            .await
    }

    async fn public_records(&self, wanted: &Wanted) -> Records {
        let searches = wanted.named.is_none() && wanted.depth == Depth::Full;
        let mut records = Records { named: wanted.named.clone(), ..Records::default() };
        let remotes = wanted
            .remotes
            .iter()
            .filter(|_| searches)
            .map(async |(url, target)| (url.clone(), self.remote_listing(target).await));
        let images = wanted
            .images
            .values()
            .map(async |image| (image.written.clone(), self.image(image, wanted.is_trusted(), searches).await));
        let (packages, images, remotes) =
            join3(self.packages(wanted.packages.values(), searches, wanted.depth), join_all(images), join_all(remotes))
                .await;
        (records.packages, records.images, records.remotes) =
            (packages.into_iter().collect(), images.into_iter().collect(), remotes.into_iter().collect());

        let (mut listed, named) = (Wanted::default(), wanted.repositories.iter().cloned());
        let asks = match wanted.depth {
            Depth::Identity | Depth::Screening => return records,
            Depth::RecordChecks => asks(named.map(|repository| (repository, true)), false),
            Depth::Full => {
                // The record checks are about the versions that an entry lists, which need not be those that are configured.
                listings(&records)
                    .filter_map(|listing| listing.entry.found())
                    .for_each(|entry| listed.add(&entry.launch, &Masker::default()));
                listed.packages.retain(|key, _| !records.packages.contains_key(key));
                let sources = wanted.packages.values().filter_map(Package::repository).chain(named);
                asks(repositories_in(&records, sources, wanted.is_typed), true)
            }
        };
        let (listed, repositories) =
            join(self.packages(listed.packages.values(), false, Depth::Full), self.repositories(&asks)).await;
        records.packages.extend(listed);
        records.repositories = asks.iter().map(|ask| ask.repository.key()).zip(repositories).collect();
        records
    }

    /// A project with the release that `wanted` would install.
    pub async fn project(&self, ecosystem: Ecosystem, name: &str, wanted: Option<&str>) -> Lookup<Project> {
        if ecosystem == Ecosystem::Npm {
            self.npm_project(name, wanted).await
        } else {
            self.pypi_project(name, wanted).await
        }
    }

    async fn packages(
        &self,
        packages: impl Iterator<Item = &Package>,
        searches: bool,
        depth: Depth,
    ) -> Vec<(PackageKey, PackageRecord)> {
        let recorded = packages.filter(|package| package.ecosystem.has_public_records());
        join_all(
            recorded
                .map(async |package| (PackageKey::of(package), Box::pin(self.package(package, searches, depth)).await)),
        )
        .await
    }

    async fn package(&self, package: &Package, searches: bool, depth: Depth) -> PackageRecord {
        let (ecosystem, name, wanted) = (package.ecosystem, &package.canonical_name(), package.version.as_deref());
        let is_npm = ecosystem == Ecosystem::Npm;
        if package.has_variable_version() {
            let reason = format!("a variable decides the version of {}", package.name);
            let is_private =
                self.services.is_marked_private(ecosystem, name) || (is_npm && self.is_private_on_npm(name));
            let unscreened = (!is_private).then(|| reason.clone());
            return PackageRecord { is_private, unscreened, ..PackageRecord::unknown(&reason) };
        }
        let is_default = |address: &String| {
            let own = self.registries.own.get(&ecosystem).and_then(|own| own.first());
            is_npm && *address == registry_key(self.npm_registry(name).as_str())
                || own == Some(address)
                || self.registries.public.get(&ecosystem) == Some(address)
        };
        if let Some(other) = package.registries.iter().find(|choice| !is_default(&choice.address)) {
            let reason =
                format!("{} names another registry, so the public records are not this package's", other.setting);
            // That registry may well be the public one, so hiding its address must not get a package past the look-up.
            let may_be_public = other.is_unknown() && !self.services.is_marked_private(ecosystem, name);
            let unscreened = may_be_public.then(|| format!("the registry that {} names is not known", other.setting));
            return PackageRecord { unscreened, ..PackageRecord::unknown(&reason) };
        }
        let is_private = if is_npm { self.is_private_on_npm(name) } else { self.is_private_on_pypi(name).await };
        let project = self.project(ecosystem, name, wanted).await;
        if depth == Depth::Identity {
            return PackageRecord { is_private, project, ..PackageRecord::unknown(NOT_ASKED) };
        }
        let release = project.found().and_then(|project| project.release.as_ref());
        let no_release = no_release(ecosystem);
        let screening = self.screen(package, &project, is_private);
        if depth == Depth::Screening {
            let Screening { tree, advisories, unscreened } = screening.await;
            return PackageRecord {
                is_private,
                project,
                tree,
                advisories,
                unscreened,
                ..PackageRecord::unknown(NOT_ASKED)
            };
        }

        let provenance = async {
            match release {
                Some(release) if is_npm => self.npm_provenance(name, &release.version).await,
                Some(release) => self.pypi_provenance(name, &release.version).await,
                None => because(&project, no_release),
            }
        };
        let refusal = is_private.then_some(PRIVATE).or((depth != Depth::Full).then_some(NOT_ASKED));
        let downloads = async {
            if let Some(why) = refusal { Lookup::unknown(why) } else { self.downloads(ecosystem, name).await }
        };
        let unscoped =
            async { if let Some(why) = refusal { Lookup::unknown(why) } else { self.unscoped(package).await } };
        let listing = async {
            match release {
                _ if is_private => Listing::unknown(PRIVATE),
                _ if !searches => Listing::unknown("its entry is known already"),
                Some(release) => {
                    let declared = release.server_names.first().or(release.latest_server_name.as_ref());
                    self.listing(
                        &Target::Package(package.clone()),
                        declared.map(String::as_str),
                        github_namespace(release.repository.as_ref()),
                    )
                    .await
                }
                None => Listing { entry: because(&project, no_release), declared: None },
            }
        };
        let (provenance, Screening { tree, advisories, unscreened }, downloads, unscoped, listing) =
            join5(provenance, screening, downloads, unscoped, listing).await;
        PackageRecord { is_private, project, provenance, tree, advisories, unscreened, downloads, unscoped, listing }
    }

    /// What is known against the release that dropping the scope would install.
    async fn unscoped(&self, package: &Package) -> Lookup<Vec<Advisory>> {
        let trail = self.gateway.trail();
        let read = async {
            let Some((_, name)) = package.name.split_once('/').filter(|(_, name)| !self.is_private_on_npm(name)) else {
                return Ok(None);
            };
            let packument = trail.adopt(self.packument(name, false).await)?;
            // npm replaces removed malware with a stub, or with nothing. Only then does the name alone count.
            let version = packument
                .as_ref()
                .and_then(|it| it.pick("*", &self.runtimes()).ok()?)
                .filter(|version| !npm::is_placeholder(version));
            let advisories =
                trail.adopt(self.advisories_on(Ecosystem::Npm, &[(name, version)]).await)?.unwrap_or_default();
            let found = advisories
                .found
                .into_iter()
                .map(|(_, advisory)| advisory)
                .filter(|advisory| version.is_some() || advisory.is_malware);
            advisories.gaps.into_iter().next().map_or_else(|| Ok(Some(found.collect())), Err)
        };
        trail.conclude(read.await)
    }

    /// `searches` says that its entry in the MCP registry is wanted too.
    pub async fn image(&self, image: &Image, is_typed: bool, searches: bool) -> ImageRecord {
        let (manifest, no_image) = (self.image_manifest(image, is_typed).await, "the registry has no such image");
        let Some(found) = manifest.found() else {
            let listing = Listing { entry: because(&manifest, no_image), declared: None };
            return ImageRecord { signatures: because(&manifest, no_image), listing, manifest };
        };
        let listing = async {
            let declared = found.server_names.iter().flatten().next().map(String::as_str).filter(|_| searches);
            self.listing(
                &Target::Container(Container::of(image.clone())),
                declared,
                github_namespace(found.repository.as_ref()).filter(|_| searches),
            )
            .await
        };
        let (signatures, listing) = join(self.image_signatures(image, &found.digest, is_typed), listing).await;
        ImageRecord { manifest, signatures, listing }
    }

    async fn remote_listing(&self, target: &Target) -> Listing {
        match target {
            Target::Remote(mcpassay_model::Endpoint { address: Address::Host { host, .. }, .. }) => {
                self.listing(target, None, namespace_of(host)).await
            }
            _ => Listing::unknown("the server's host is not known"),
        }
    }
}

fn listings(records: &Records) -> impl Iterator<Item = &Listing> {
    let found = records.packages.values().map(|it| &it.listing).chain(records.images.values().map(|it| &it.listing));
    found.chain(records.remotes.values()).chain(&records.named)
}

/// Every repository that some record names, with whether its security policy is needed.
fn repositories_in(
    records: &Records,
    sources: impl Iterator<Item = Repository>,
    with_all_policies: bool,
) -> impl Iterator<Item = (Repository, bool)> {
    let public = || records.packages.values().filter(|record| !record.is_private);
    let links = public()
        .flat_map(PackageRecord::repositories)
        .chain(records.images.values().flat_map(ImageRecord::repositories));
    let named = links
        .map(|(_, repository)| repository.clone())
        .chain(sources)
        .map(move |repository| (repository, with_all_policies));
    let of_entries = listings(records).filter_map(|listing| Some((listing.entry.found()?.repository.clone()?, true)));
    named.chain(of_entries)
}

/// Each of those on GitHub once, in a fixed order.
fn asks(repositories: impl Iterator<Item = (Repository, bool)>, with_contributors: bool) -> Vec<Ask> {
    let mut asks: BTreeMap<String, Ask> = BTreeMap::new();
    for (repository, with_policy) in repositories.filter(|(repository, _)| repository.is_on_github()) {
        // GitHub ignores case, but one spelling must win for the questions to be the same on every run.
        let ask = asks.entry(repository.key()).or_insert(Ask {
            repository: repository.clone(),
            with_policy,
            with_contributors,
        });
        ask.with_policy |= with_policy;
        ask.repository.path = ask.repository.path.clone().max(repository.path);
    }
    asks.into_values().collect()
}
