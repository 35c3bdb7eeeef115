//! What a release or an image says of the source that it was built from.

use futures::future::join_all;
use mcpassay_model::records::{Attestation, ImageRecord, Repository};
use mcpassay_model::source::{GoBuild, Tie};
use mcpassay_model::{Ecosystem, Image, Lookup, Package, Region};

use crate::Collector;
use crate::archives::requirement;

/// The most per-platform packages of one release whose provenance is verified.
const MOST_PLATFORMS: usize = 16;
const MAX_TAG_BYTES: usize = 128;

/// A repository with the names that the revision may have there.
#[derive(Clone, Debug, PartialEq)]
pub struct Origin {
    pub tie: Tie,
    pub repository: Repository,
    /// A commit, or tags as `tags/NAME`. Never empty.
    pub references: Vec<String>,
}

pub(crate) fn is_commit(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|it| it.is_ascii_hexdigit())
}

/// The usual tags of a version. It comes from an artifact, and so must not be able to add to a request's path.
fn tags_of(version: &str) -> Vec<String> {
    let number = version.trim_start_matches('v');
    let is_version = number.starts_with(|c: char| c.is_ascii_digit())
        && number.len() <= MAX_TAG_BYTES
        && number.bytes().all(|it| it.is_ascii_alphanumeric() || b".-_+".contains(&it));
    if is_version { vec![format!("tags/v{number}"), format!("tags/{number}")] } else { Vec::new() }
}

impl Origin {
    fn new(tie: Tie, repository: Repository, commit: Option<&str>, version: Option<&str>) -> Option<Self> {
        let references = match commit.filter(|it| is_commit(it)) {
            Some(commit) => vec![commit.to_ascii_lowercase()],
            None => tags_of(version?),
        };
        (!references.is_empty()).then_some(Self { tie, repository, references })
    }

    fn attested(attestation: &Attestation) -> Option<Self> {
        let signer = attestation.signer()?;
        Self::new(Tie::Provenance, signer.repository.clone()?, signer.commit.as_deref(), None)
    }

    pub fn of_version(repository: &str, version: &str) -> Option<Self> {
        Self::new(Tie::VersionTag, Repository::parse(repository)?, None, Some(version))
    }

    /// `declared` is the manifest's repository, which stands in for a module's path that is not on GitHub.
    pub fn of_go(build: &GoBuild, declared: Option<&str>) -> Option<Self> {
        let own = Repository::parse(&format!("https://{}", build.module));
        let repository =
            own.clone().filter(Repository::is_on_github).or(declared.and_then(Repository::parse)).or(own)?;
        let version = build.version.as_deref().and_then(|it| it.split('+').next());
        // A pseudo-version ends in twelve digits of its commit.
        let abbreviated = version.and_then(|it| it.rsplit('-').next()).filter(|it| it.len() == 12);
        let tie = if build.is_modified { Tie::ModifiedBuild } else { Tie::BuildInformation };
        Self::new(tie, repository, build.commit.as_deref().or(abbreviated), version)
    }

    /// A signature says who vouches for an image and not what it was built from, so only an attestation counts.
    pub fn of_image(image: &Image, record: &ImageRecord) -> Option<Self> {
        let attested = record.signatures.found().and_then(|it| Self::attested(it.attestation.as_ref()?));
        attested.or_else(|| {
            let manifest = record.manifest.found()?;
            let version = manifest.version.iter().chain(&image.tag).find(|it| !tags_of(it).is_empty());
            let (repository, commit) = (manifest.repository.clone()?, manifest.revision.as_deref());
            Self::new(Tie::ImageLabel, repository, commit, version.map(String::as_str))
        })
    }

    /// Whether a program's build information leaves it possible that it was built from this commit as it is.
    pub fn agrees_with(&self, build: &GoBuild) -> bool {
        let named = Repository::parse(&format!("https://{}", build.module)).filter(Repository::is_on_github);
        let is_same = match &build.commit {
            Some(commit) => self.references.contains(commit),
            None => named.is_none_or(|it| it.key() == self.repository.key()),
        };
        is_same && !build.is_modified
    }
}

impl Collector<'_> {
    pub async fn is_private(&self, package: &Package) -> bool {
        let name = package.canonical_name();
        match package.ecosystem {
            Ecosystem::Npm => self.is_private_on_npm(&name),
            Ecosystem::PyPi => self.is_private_on_pypi(&name).await,
            other => self.services.is_marked_private(other, &name),
        }
    }

    /// The release that holds the program for 64-bit Linux, or else the first. The choice is the same on any machine.
    pub async fn platform_release(&self, dependencies: &[String]) -> Lookup<Package> {
        let trail = self.gateway.trail();
        let read = async {
            let is_usual =
                |it: &&String| it.contains("linux") && ["x64", "amd64", "x86"].iter().any(|cpu| it.contains(cpu));
            let written = dependencies.iter().find(is_usual).or(dependencies.first());
            let Some((name, range, _)) = written.and_then(|it| requirement(Ecosystem::Npm, it)) else {
                return Ok(None);
            };
            let release = trail.adopt(self.npm_project(&name, Some(&range)).await)?.and_then(|it| it.release);
            Ok(release.map(|it| Package::new(Ecosystem::Npm, &name, Some(&it.version), Region::FILE_START)))
        };
        trail.conclude(read.await)
    }

    /// The commit that a release's verified provenance names. It is partial unless each of the `platforms` is pinned
    /// and has provenance of that same commit, or on PyPI unless each file is attested.
    pub async fn attested_origin(&self, package: &Package, version: &str, platforms: &[String]) -> Lookup<Origin> {
        let (trail, name) = (self.gateway.trail(), &package.canonical_name());
        let origin_in = |lookup: Lookup<Attestation>| Origin::attested(&trail.adopt(lookup).ok()??);
        let read = async {
            if package.ecosystem == Ecosystem::PyPi {
                let origin = origin_in(self.pypi_provenance(name, version).await)?;
                let (index, version) = self.release_files(&trail, name, version).await.ok()?;
                return Some((origin, index.is_wholly_attested(&version)));
            }
            let origin = origin_in(self.npm_provenance(name, version).await)?;
            let others = platforms.iter().take(MOST_PLATFORMS).map(async |written| {
                let (name, range, _) = requirement(Ecosystem::Npm, written)?;
                let pinned = Package::new(Ecosystem::Npm, &name, Some(&range), Region::FILE_START);
                origin_in(self.npm_provenance(&name, pinned.exact_version()?).await)
            });
            let is_whole = join_all(others).await.iter().all(|it| it.as_ref() == Some(&origin));
            Some((origin, is_whole && platforms.len() <= MOST_PLATFORMS))
        };
        let tied =
            |(origin, is_whole)| if is_whole { origin } else { Origin { tie: Tie::PartialProvenance, ..origin } };
        trail.conclude(Ok(read.await.map(tied)))
    }
}

#[test]
fn a_modules_version_names_a_tag_or_a_commit_and_never_a_path() {
    let references = |version: &str| {
        let build = GoBuild { module: "github.com/o/r/v2".into(), version: Some(version.into()), ..GoBuild::default() };
        Origin::of_go(&build, None).map(|it| it.references.join(" "))
    };
    assert_eq!(references("v2.1.0+dirty").unwrap(), "tags/v2.1.0 tags/2.1.0");
    assert_eq!(references("v2.0.0-20260101000000-0123456789ab").unwrap(), "0123456789ab");
    assert_eq!(references("v2/../../../user"), None);
}
