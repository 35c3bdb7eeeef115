//! Getting the one revision that a review is about. Unlike an audit, it cannot go on without it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcpassay_analysis::package::{MAX_ARCHIVE_BYTES, name_of};
use mcpassay_checks::review::Material;
use mcpassay_checks::review::comparison::{CodeMatch, compare};
use mcpassay_checks::review::conclusion::Reviewed;
use mcpassay_checks::rubric::Transport;
use mcpassay_collect::{Analysed, Archive, Collector, Depth, Wanted, could_be_published};
use mcpassay_configs::Masker;
use mcpassay_model::records::{Entry, Listing, PackageKey, Records, Repository};
use mcpassay_model::source::{ListedHash, Mcpb, Source};
use mcpassay_model::{Answer, Container, Ecosystem, Image, Launch, Lookup, Package, Region, Target};

use super::collect::{Facts, listing};
use crate::launchers::Root;
use crate::lookup::NOTHING_CACHED;
use crate::report::Acquired;
use crate::sources::Reader;
use crate::subject::{Inputs, Local, Subject};

/// Also adds the repository that is worth asking about to `wanted`.
pub async fn for_review(
    inputs: &Inputs,
    named: Option<&Listing>,
    collector: Option<&Collector<'_>>,
    reader: Reader<'_>,
    wanted: &mut Wanted,
) -> Result<Facts> {
    let choice = inputs.review.package.as_deref();
    let mut acquired = acquire(&inputs.subject, named, choice, collector, reader).await?;
    let reviewed = &mut acquired.reviewed;
    let is_hosted = reviewed.material == Material::Documents;
    ensure!(
        !is_hosted || inputs.review.terms.transport.is_none_or(|it| it == Transport::RemoteHttp),
        "the transport of a URL is remote_http"
    );
    if let Some(other) = &inputs.review.against {
        let other = acquire(other, listing(other, collector).await.as_ref(), choice, collector, reader).await?.reviewed;
        ensure!(!is_hosted && other.material != Material::Documents, "--against compares source, and a URL has none");
        acquired.comparison =
            Some(compare(&reviewed.source.analysis, &other.source.analysis, other.identity, other.revision));
    }
    let is_unmatched = reviewed.material != Material::Release && reviewed.source.built.is_none();
    if let Some(collector) = collector.filter(|_| is_unmatched) {
        let reader = Reader { models: &[], subfolder: None, stops_at_programs: true, ..reader };
        reviewed.published = match_published(collector, reviewed, reader).await;
    }
    // The repository that a local tree names may be private, unless the tree is that of a public release.
    let is_public =
        reviewed.material == Material::Repository || reviewed.published.is_some() || reviewed.source.is_of_repository();
    reviewed.repository.iter().filter(|_| is_public).for_each(|it| wanted.add_repository(it.clone()));
    let launch = match &inputs.subject {
        Subject::Artifact(target) if reviewed.material == Material::Image => Launch::of((**target).clone()),
        _ if reviewed.material == Material::Image => {
            let containers = named.and_then(|it| it.entry.found()).into_iter().flat_map(|it| it.launch.containers());
            let listed = containers.filter(|it| it.image.is_some()).map(|it| Target::Container(it.clone()));
            listed.map(Launch::of).next().unwrap_or_default()
        }
        _ => reviewed.package.clone().map(Target::Package).map(Launch::of).unwrap_or_default(),
    };
    let mut facts = Facts::of_one(&reviewed.identity, &reviewed.identity, launch);
    let code = Lookup { answer: Answer::Found(reviewed.source.clone()), receipts: reviewed.receipts.clone() };
    facts.servers.iter_mut().filter(|_| !is_hosted).for_each(|server| server.code.push(code.clone()));
    Ok(Facts { acquired: Some(acquired), ..facts })
}

fn acquired(
    material: Material,
    identity: String,
    revision: String,
    source: Arc<Source>,
    reader: Reader<'_>,
) -> Acquired {
    let built_in = source.built.as_ref().filter(|_| source.is_of_repository()).and_then(|it| it.repository.as_ref());
    let reviewed = Reviewed {
        material,
        identity,
        revision,
        repository: built_in.or(source.analysis.manifest.repository.as_ref()).and_then(|it| Repository::parse(it)),
        source,
        receipts: Vec::new(),
        package: None,
        dependencies: Lookup::unknown(NOTHING_CACHED),
        lock: None,
        published: None,
    };
    let folder = PathBuf::from(reader.subfolder.unwrap_or_default().trim_matches('/'));
    Acquired { reviewed, folder, archive: None, comparison: None }
}

/// `choice` says which of a registry entry's packages is meant.
async fn acquire(
    subject: &Subject,
    named: Option<&Listing>,
    choice: Option<&str>,
    collector: Option<&Collector<'_>>,
    reader: Reader<'_>,
) -> Result<Acquired> {
    let online = |what: &dyn std::fmt::Display| {
        collector.with_context(|| {
            format!("cannot fetch {what}: {NOTHING_CACHED}; download its archive and review that file")
        })
    };
    match subject {
        Subject::Local(local) => {
            let analysis = &local.source.analysis;
            let identity = match (&analysis.manifest.name, &analysis.manifest.version) {
                (Some(name), Some(version)) => format!("{name}@{version}"),
                (name, _) => name.as_ref().unwrap_or(&local.path).clone(),
            };
            let (material, revision) = local
                .archive_sha256
                .as_ref()
                .map_or((Material::Folder, &analysis.digest), |hash| (Material::Archive, hash));
            let material = if local.is_program() { Material::Program } else { material };
            let source = local_source(local, collector, reader).await;
            let mut own = acquired(material, identity, revision.clone(), source, reader);
            own.reviewed.receipts = own.reviewed.source.receipts();
            Ok(Acquired { folder: local.folder.join(&own.folder), ..own })
        }
        Subject::Documents { url, documents } => {
            let label = match &documents.analysis.files[..] {
                [] => "no documents".to_owned(),
                _ => format!("documents with SHA-256 {}", documents.analysis.digest),
            };
            Ok(acquired(Material::Documents, url.clone(), label, Arc::new((**documents).clone()), reader))
        }
        Subject::Artifact(target) if let Target::Package(package) = &**target => {
            release(online(package)?, package, reader).await
        }
        Subject::Artifact(target) if let Target::Container(Container { image: Some(typed), .. }) = &**target => {
            let collector = collector.with_context(|| format!("cannot fetch {}: {NOTHING_CACHED}", typed.written))?;
            image(collector, typed, true, reader).await
        }
        Subject::Repository { link, reference } => {
            let repository = Repository::parse(link).context("the repository's name is damaged")?;
            commit(online(link)?, repository, reference.as_deref(), reader).await
        }
        Subject::Name(name) => {
            let collector = online(name)?;
            let entry = found(
                named.context("it was not looked up")?.entry.answer.clone(),
                &format!("the registry entry {name}"),
            )?;
            let is_wanted = choice.map_or(entry.releases().next().is_none(), |it| it == "oci");
            if let Some(listed) = entry.launch.containers().find_map(|it| it.image.as_ref()).filter(|_| is_wanted) {
                let read = image(collector, listed, false, reader).await;
                // Of an image that names no source, the entry's repository says more.
                let has_source = read.as_ref().is_ok_and(|it| it.reviewed.source.is_of_repository());
                if has_source || choose(&entry, choice).is_err() {
                    return read;
                }
            }
            match choose(&entry, choice)? {
                Ok(package) if package.ecosystem == Ecosystem::Mcpb => mcpb(collector, package, reader).await,
                Ok(package) => release(collector, package, reader).await,
                Err(repository) => {
                    let subfolder = reader.subfolder.or(entry.subfolder.as_deref());
                    commit(collector, repository.clone(), None, Reader { subfolder, ..reader }).await
                }
            }
        }
        _ => bail!("it holds no source to review"),
    }
}

/// All that stands for a local target: its own code, or the source of the program that it is or holds.
pub async fn local_source(local: &Local, collector: Option<&Collector<'_>>, reader: Reader<'_>) -> Arc<Source> {
    let source = whole(local, collector, reader).await;
    if local.archive_sha256.is_none() || source.analysis.compiled.is_none() {
        return source;
    }
    let reader = Reader { subfolder: reader.subfolder.filter(|_| local.is_program()), ..reader };
    Arc::new(reader.with_claimed_source((*source).clone(), collector, name_of(&local.path)).await)
}

/// Local code with the dependencies that hold its server.
pub async fn whole(local: &Local, collector: Option<&Collector<'_>>, reader: Reader<'_>) -> Arc<Source> {
    match local.root.as_ref().filter(|_| !local.source.analysis.needs.is_empty()) {
        Some(root) => Arc::new(reader.follow(Root::Local(root), (*local.source).clone(), collector).await),
        None => local.source.clone(),
    }
}

fn found<T>(answer: Answer<T>, what: &str) -> Result<T> {
    answer
        .into_result()
        .map_err(|reason| anyhow!("cannot fetch {what}: {reason}"))?
        .with_context(|| format!("{what} does not exist"))
}

/// The entry's package that was asked for or its first, or else its repository.
fn choose<'e>(entry: &'e Entry, wanted: Option<&str>) -> Result<Result<&'e Package, &'e Repository>> {
    let packages = || entry.releases();
    let package =
        packages().find(|it| wanted.is_none_or(|wanted| wanted == it.ecosystem.prefix() || wanted == it.name));
    let repository = entry.repository.as_ref().filter(|it| it.is_on_github());
    match (package, repository.filter(|_| wanted.is_none_or(|it| it == "repository"))) {
        (Some(package), _) => Ok(Ok(package)),
        (_, Some(repository)) => Ok(Err(repository)),
        _ if wanted.is_some() => {
            let choices: Vec<_> =
                packages().map(|it| it.name.as_str()).chain(repository.map(|_| "repository")).collect();
            bail!("{} has no such package; it has: {}", entry.name, choices.join(", "))
        }
        _ => bail!(
            "{} lists no npm, PyPI or MCPB package, no image and no GitHub repository; review its URL with --docs",
            entry.name
        ),
    }
}

/// The release that a package's version resolves to.
async fn release(collector: &Collector<'_>, package: &Package, reader: Reader<'_>) -> Result<Acquired> {
    let mut wanted = Wanted::to_depth(Depth::Identity);
    wanted.add(&Launch::of(Target::Package(package.clone())), &Masker::default());
    let record = collector
        .collect(wanted)
        .await
        .packages
        .remove(&PackageKey::of(package))
        .with_context(|| format!("{package} cannot be looked up"))?;
    let release = found(record.project.answer, &package.to_string())?.release;
    let version = release.with_context(|| format!("{package} has no such release"))?.version;
    let package = Package { version: Some(version.clone()), ..package.clone() };
    let Lookup { answer, receipts } = reader.read_release(collector, &package, &version).await;
    let (archive, source) = readable(found(answer, &package.to_string())?)?;
    let own = acquired(Material::Release, package.to_string(), archive.sha256.clone(), source, reader);
    let reviewed = Reviewed { receipts, package: Some(package), ..own.reviewed };
    Ok(Acquired { reviewed, archive: Some(archive), ..own })
}

/// An image with the source that it is said to be built from. Unless the user typed it, its registry must be public.
async fn image(collector: &Collector<'_>, image: &Image, is_typed: bool, reader: Reader<'_>) -> Result<Acquired> {
    let (identity, record) = (format!("oci:{}", image.written), collector.image(image, is_typed, false).await);
    let digest = found(record.manifest.answer.clone(), &identity)?.digest;
    let source = Arc::new(reader.read_image(collector, image, &record).await);
    let mut own = acquired(Material::Image, identity, digest, source, reader);
    own.reviewed.receipts = own.reviewed.source.receipts();
    Ok(own)
}

async fn mcpb(collector: &Collector<'_>, bundle: &Package, reader: Reader<'_>) -> Result<Acquired> {
    let Lookup { answer, receipts } = reader.read_release(collector, bundle, "").await;
    let (archive, source) = readable(found(answer, &bundle.name)?)?;
    let is_listed = source.analysis.mcpb.as_ref().is_some_and(|it| it.listed_hash == Some(ListedHash::Matches));
    let material = if is_listed { Material::Release } else { Material::Archive };
    let own = acquired(material, format!("mcpb:{}", bundle.name), archive.sha256.clone(), source, reader);
    Ok(Acquired { reviewed: Reviewed { receipts, ..own.reviewed }, archive: Some(archive), ..own })
}

fn readable(Analysed { archive, source }: Analysed) -> Result<(Archive, Arc<Source>)> {
    let source = source.map_err(|reason| anyhow!("cannot review {}: {reason}", archive.file_name))?;
    Ok((archive, Arc::new(source)))
}

async fn commit(
    collector: &Collector<'_>,
    repository: Repository,
    reference: Option<&str>,
    reader: Reader<'_>,
) -> Result<Acquired> {
    let lookup = reader
        .analyse(collector, collector.repository_archive(&repository, reference, MAX_ARCHIVE_BYTES).await, None)
        .await;
    let (archive, source) = readable(found(lookup.answer, &repository.to_string())?)?;
    let identity =
        format!("github:{}{}", repository.path, reader.subfolder.map(|it| format!(" ({it})")).unwrap_or_default());
    let own = acquired(Material::Repository, identity, archive.commit.clone().unwrap_or_default(), source, reader);
    let reviewed = Reviewed { receipts: lookup.receipts, repository: Some(repository), ..own.reviewed };
    Ok(Acquired { reviewed, archive: Some(archive), ..own })
}

/// Looks for the published release that a source says it is. A file that is that very archive becomes the release.
async fn match_published(collector: &Collector<'_>, own: &mut Reviewed, reader: Reader<'_>) -> Option<CodeMatch> {
    let manifest = &own.source.analysis.manifest;
    // A bundle's name is no package's.
    if manifest.file == Mcpb::MANIFEST {
        return None;
    }
    let package = Package::new(
        manifest.ecosystem?,
        manifest.name.as_ref()?,
        Some(manifest.version.as_ref()?),
        Region::FILE_START,
    );
    if !could_be_published(&Target::Package(package.clone())) {
        return None;
    }
    let Reviewed { identity, revision, source, receipts, package, .. } =
        release(collector, &package, reader).await.ok()?.reviewed;
    if revision == own.revision {
        (own.material, own.identity, own.receipts, own.package) = (Material::Release, identity, receipts, package);
        return None;
    }
    Some(CodeMatch::of(&own.source.analysis, &source, identity, receipts))
}

/// Those of its lock file where that decides, and otherwise those that an install would get today.
pub async fn add_dependencies(reviewed: &mut Reviewed, records: &Records, collector: &Collector<'_>) {
    let analysis = &reviewed.source.analysis;
    let lock = reviewed.material.deciding_lock(&reviewed.source);
    reviewed.lock = lock.map(|it| it.file.clone());
    reviewed.dependencies = match reviewed.package.as_ref().and_then(|it| records.packages.get(&PackageKey::of(it))) {
        Some(record) if lock.is_none() && !reviewed.source.is_of_repository() => {
            let both = record.tree.found().cloned().zip(record.advisories.found().cloned());
            let why = record.advisories.failure().unwrap_or("its tree could not be resolved");
            Lookup::of(both.ok_or(why.to_owned()), record.advisories.receipts.clone())
        }
        _ => collector.dependencies(&analysis.manifest, lock).await,
    };
}
