//! What public records say of packages, images, repositories and registry entries.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::{Ecosystem, Launch, Lookup, Package, Target};

/// All that was looked up in one run.
#[derive(Debug, Default)]
pub struct Records {
    /// Why nothing at all was looked up, if so.
    pub skipped: Option<&'static str>,
    /// The run could use the network, so what it lacks is a failure and not the user's choice.
    pub is_online: bool,
    pub packages: HashMap<PackageKey, PackageRecord>,
    /// By the image as written.
    pub images: HashMap<String, ImageRecord>,
    /// The dependencies of MCPB bundles, by the bundle's origin.
    pub shipped: HashMap<String, Lookup<(Tree, Advisories)>>,
    /// Registry entries of remote servers, by URL.
    pub remotes: HashMap<String, Listing>,
    /// By [`Repository::key`].
    pub repositories: HashMap<String, Lookup<RepositoryRecord>>,
    /// The entry that was asked for by name or given as a file. It then stands for the subject's own.
    pub named: Option<Listing>,
    /// By URL.
    pub probes: HashMap<String, crate::tools::Probe>,
    /// The packages and images that were not looked up, because their names hold a secret.
    pub withheld: Vec<Target>,
    /// The tool lists that the user gave, by server name.
    pub supplied: std::collections::BTreeMap<String, crate::tools::ToolList>,
}

impl Records {
    /// The search for a launch's registry entry. Behind a bridge, the server is the URL.
    pub fn listing(&self, launch: &Launch) -> Option<&Listing> {
        self.named.as_ref().or_else(|| match launch.server()? {
            Target::Package(package) => Some(&self.packages.get(&PackageKey::of(package))?.listing),
            Target::Container(container) => Some(&self.images.get(&container.image.as_ref()?.written)?.listing),
            Target::Remote(endpoint) => self.remotes.get(&endpoint.shown),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PackageKey {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub version: Option<String>,
    pub extras: Vec<String>,
    /// The registries that the launch names for it.
    pub registries: Vec<String>,
}

impl PackageKey {
    pub fn of(package: &Package) -> Self {
        Self {
            ecosystem: package.ecosystem,
            name: package.canonical_name(),
            version: package.version.clone(),
            extras: package.extras.clone(),
            registries: package.registries.iter().map(|choice| choice.address.clone()).collect(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct PackageRecord {
    /// It comes from a private registry or matches `private_packages`, so no public service was asked about it.
    pub is_private: bool,
    pub project: Lookup<Project>,
    pub provenance: Lookup<Attestation>,
    pub tree: Lookup<Tree>,
    pub advisories: Lookup<Advisories>,
    /// Why a public package of its tree could not be looked up for malware and advisories, if so.
    pub unscreened: Option<String>,
    /// Last month's.
    pub downloads: Lookup<u64>,
    /// For a scoped npm package, what is known against the package of the same name without the scope.
    pub unscoped: Lookup<Vec<Advisory>>,
    pub listing: Listing,
}

impl PackageRecord {
    pub fn unknown(reason: &str) -> Self {
        Self {
            is_private: false,
            project: Lookup::unknown(reason),
            provenance: Lookup::unknown(reason),
            tree: Lookup::unknown(reason),
            advisories: Lookup::unknown(reason),
            unscreened: None,
            downloads: Lookup::unknown(reason),
            unscoped: Lookup::unknown(reason),
            listing: Listing::unknown(reason),
        }
    }

    pub fn release(&self) -> Option<&Release> {
        self.project.found()?.release.as_ref()
    }

    /// The repositories that it is said to come from, each with who says so.
    pub fn repositories(&self) -> impl Iterator<Item = (&'static str, &Repository)> {
        let claimed = self.release().and_then(|release| Some(("the package", release.repository.as_ref()?)));
        claimed.into_iter().chain(self.provenance.found().and_then(Attestation::source))
    }
}

/// A package as its registry has it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    pub first_published: Option<Timestamp>,
    pub has_stable_release: bool,
    pub releases: usize,
    /// The version that an install without one gets, and when it was published.
    pub latest: Option<(String, Option<Timestamp>)>,
    /// What the registry says against the whole project, such as that it is quarantined.
    pub notice: Option<String>,
    /// The release that would be installed. Absent if none fits the version asked for.
    pub release: Option<Release>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Release {
    pub version: String,
    pub published: Option<Timestamp>,
    pub description: Option<String>,
    /// Each way in which it names its licence, the most formal first.
    pub licences: Vec<String>,
    pub repository: Option<Repository>,
    /// The notice, if it is deprecated or yanked.
    pub withdrawn: Option<String>,
    /// The registry's hash of its archive.
    pub integrity: Option<String>,
    /// The registry name that the package's newest release declares.
    pub latest_server_name: Option<String>,
    /// The registry names that it declares as its own.
    pub server_names: Vec<String>,
}

/// A Sigstore attestation or signature.
#[derive(Clone, Debug, PartialEq)]
pub enum Attestation {
    Verified(Signer),
    /// It exists, but we could not verify it, for this reason.
    Present(String),
}

impl Attestation {
    pub fn signer(&self) -> Option<&Signer> {
        if let Self::Verified(signer) = self { Some(signer) } else { None }
    }

    fn source(&self) -> Option<(&'static str, &Repository)> {
        Some(("its verified signer", self.signer()?.repository.as_ref()?))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Signer {
    /// The certificate's subject: for a CI build, its workflow.
    pub identity: String,
    pub repository: Option<Repository>,
    /// The commit that the workflow ran on, if the statement is one of how the artifact was built or published.
    pub commit: Option<String>,
}

/// What a package manager would install. The first node is the package itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tree {
    pub nodes: Vec<TreeNode>,
    /// Why the tree may lack something.
    pub gaps: Vec<String>,
    /// One of the gaps that a failed look-up left, as opposed to one that lies in the package.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TreeNode {
    pub name: String,
    pub version: String,
    /// The node that brought it in, which always comes earlier.
    pub parent: Option<usize>,
    pub dependencies: Vec<usize>,
    pub is_private: bool,
}

/// The way from a package to the official SDK that it serves through.
#[derive(Clone, Debug, PartialEq)]
pub struct SdkChain {
    /// Each as `name@version`.
    pub links: Vec<String>,
    pub name: String,
    pub version: String,
    /// Nothing but known frameworks lies between.
    pub is_direct: bool,
    /// The package's range also admits an earlier major release, which it may have been written for.
    pub is_open: bool,
}

impl Tree {
    /// `a@1 > b@2 > c@3`, from the package to a node.
    pub fn path(&self, node: usize) -> String {
        let chain = std::iter::successors(self.nodes.get(node), |node| self.nodes.get(node.parent?));
        let mut steps: Vec<String> = chain.map(|node| format!("{}@{}", node.name, node.version)).collect();
        steps.reverse();
        steps.join(" > ")
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Advisories {
    /// Each with the index of the node that it affects.
    pub found: Vec<(usize, Advisory)>,
    /// Why there may be more.
    pub gaps: Vec<String>,
    /// One of the gaps that a failed look-up left.
    pub failure: Option<String>,
}

/// One flaw, however many databases list it.
#[derive(Clone, Debug, PartialEq)]
pub struct Advisory {
    pub id: String,
    pub aliases: Vec<String>,
    pub summary: String,
    pub is_malware: bool,
    pub score: Option<f64>,
    pub rating: Option<Rating>,
    /// The first later version that is not affected.
    pub fixed_in: Option<String>,
    /// The discloser's own word for its severity, or else their vector.
    pub stated_severity: Option<String>,
    /// When the record was published, and when the flaw's CVE was, if that was earlier.
    pub published: Option<Timestamp>,
    pub disclosed: Option<Timestamp>,
    pub receipts: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rating {
    Low,
    Moderate,
    High,
    Critical,
}

#[derive(Clone, Debug)]
pub struct ImageRecord {
    /// Missing if the registry has no such tag or digest.
    pub manifest: Lookup<Manifest>,
    pub signatures: Lookup<Signatures>,
    pub listing: Listing,
}

impl ImageRecord {
    /// The repositories that it is said to come from, each with who says so.
    pub fn repositories(&self) -> impl Iterator<Item = (&'static str, &Repository)> {
        let claimed =
            self.manifest.found().and_then(|manifest| Some(("the image's label", manifest.repository.as_ref()?)));
        let signed = self.signatures.found().into_iter().flat_map(|it| it.attestation.iter().chain(&it.signature));
        claimed.into_iter().chain(signed.filter_map(Attestation::source))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Manifest {
    /// The digest of the bytes served.
    pub digest: String,
    /// With both a tag and a digest: what the tag names now, if that is something else.
    pub tag_moved_to: Option<String>,
    pub repository: Option<Repository>,
    /// What its labels say of the source's commit and version.
    pub revision: Option<String>,
    pub version: Option<String>,
    /// Absent if the image's labels could not be read.
    pub server_names: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Signatures {
    pub signature: Option<Attestation>,
    /// The signature comes with a Fulcio certificate.
    pub is_keyless: bool,
    pub attestation: Option<Attestation>,
}

/// The search for a server in the MCP registry. It is missing only where we could have found it.
#[derive(Clone, Debug)]
pub struct Listing {
    pub entry: Lookup<Entry>,
    /// The name that the package or image declares.
    pub declared: Option<String>,
}

impl Listing {
    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { entry: Lookup::unknown(reason), declared: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub name: String,
    pub version: String,
    pub description: String,
    pub status: EntryStatus,
    pub status_message: Option<String>,
    pub repository: Option<Repository>,
    /// Where in the repository the server is.
    pub subfolder: Option<String>,
    /// Its packages, images and remote addresses.
    pub launch: Launch,
    /// Packages of kinds that have no records here, such as `mcpb`.
    pub other_packages: Vec<String>,
    /// Those among them that are MCPB bundles.
    pub mcpbs: Vec<Package>,
}

impl Entry {
    /// The most bundles of one entry that are kept. Several are mostly one server, built for several systems.
    pub const MOST_MCPBS: usize = 4;

    /// Its packages and bundles.
    pub fn releases(&self) -> impl Iterator<Item = &Package> {
        self.launch.packages().chain(&self.mcpbs)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum EntryStatus {
    /// An author's own file, not yet in the registry.
    #[default]
    Draft,
    Active,
    Deprecated,
    Deleted,
}

/// A link to a source repository.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
#[display("{host}/{path}")]
pub struct Repository {
    pub host: String,
    /// `owner/name` on GitHub; elsewhere the whole path.
    pub path: String,
}

impl Repository {
    pub const GITHUB: &str = "github.com";

    /// Reads a URL, `git@host:path`, `github:owner/name` or `owner/name`.
    pub fn parse(link: &str) -> Option<Self> {
        let link = link.trim().trim_start_matches("git+");
        let place = match (link.split_once("://"), link.split_once(':')) {
            (Some((_, rest)), _) => crate::text::without_credentials(rest).replacen("github.com:", "github.com/", 1),
            (_, Some((forge @ ("github" | "gitlab"), path))) => format!("{forge}.com/{path}"),
            (_, Some((host, path))) => format!("{}/{path}", host.rsplit('@').next()?),
            _ if link.split('/').next()?.contains('.') => link.to_owned(),
            _ => format!("{}/{link}", Self::GITHUB),
        };
        let (host, path) = place.split('#').next()?.split_once('/')?;
        let host = host.to_ascii_lowercase().trim_start_matches("www.").to_owned();
        let parts = path.split('/').filter(|part| !part.is_empty());
        let parts: Vec<&str> = if host == Self::GITHUB {
            parts.take(2).collect()
        } else {
            parts.take_while(|part| *part != "-").collect()
        };
        let is_name = |part: &&str| {
            !part.trim_matches('.').is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b))
        };
        let is_whole =
            if host == Self::GITHUB { parts.len() == 2 && parts.iter().all(is_name) } else { !parts.is_empty() };
        is_whole.then(|| Self { path: parts.join("/").trim_end_matches(".git").to_owned(), host })
    }

    pub fn is_on_github(&self) -> bool {
        self.host == Self::GITHUB
    }

    pub fn key(&self) -> String {
        self.to_string().to_ascii_lowercase()
    }
}

/// A public GitHub repository.
#[derive(Clone, Debug, PartialEq)]
pub struct RepositoryRecord {
    /// Stays the same through renames and transfers.
    pub id: u64,
    pub full_name: String,
    pub is_archived: bool,
    pub pushed_at: Option<Timestamp>,
    pub stars: u64,
    pub forks: Option<u64>,
    pub has_licence: bool,
    pub has_several_contributors: Lookup<bool>,
    /// Where its security policy is.
    pub security_policy: Lookup<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_link_names_one_repository() {
        for link in [
            "git+https://github.com/o/r.git",
            "https://www.GitHub.com/o/r/tree/main/src#readme",
            "git+ssh://git@github.com:o/r.git",
            "git@github.com:o/r.git",
            "github:o/r",
            "github.com/o/r",
            "o/r",
        ] {
            assert_eq!(Repository::parse(link).unwrap().to_string(), "github.com/o/r", "{link}");
        }
        assert!(!Repository::parse("https://github.com.evil.example/o/r").unwrap().is_on_github());
        assert!(
            ["", "https://github.com/o", "https://github.com/../x"]
                .iter()
                .all(|link| Repository::parse(link).is_none())
        );
    }
}
