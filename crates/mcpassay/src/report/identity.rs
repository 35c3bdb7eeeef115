//! What `check` knows of its subject, before any judgement.

use mcpassay_configs::Masker;
use mcpassay_model::records::{EntryStatus, PackageKey, Records};
use mcpassay_model::text::counted;
use mcpassay_model::{Launch, Package, Target};
use serde::Serialize;

use super::Report;

#[derive(Debug, Default, Serialize)]
pub struct Identity {
    /// As the user gave it.
    pub target: String,
    /// The registry's name for it.
    pub name: Option<String>,
    pub version: Option<String>,
    pub status: Option<&'static str>,
    pub description: Option<String>,
    pub repository: Option<String>,
    pub packages: Vec<PackageIdentity>,
    pub images: Vec<ImageIdentity>,
    pub remotes: Vec<String>,
    /// The kinds of its packages that have no records here.
    pub other_packages: Vec<String>,
    /// What a probe saw, as labelled lines.
    #[serde(skip)]
    pub seen: Vec<(&'static str, String)>,
}

#[derive(Debug, Serialize)]
pub struct PackageIdentity {
    pub package: String,
    /// The release that would be installed.
    pub resolved: Option<String>,
    pub published: Option<String>,
    pub dependencies: Option<usize>,
    pub monthly_downloads: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct ImageIdentity {
    pub image: String,
    pub digest: Option<String>,
}

fn package_identity(package: &Package, records: &Records) -> PackageIdentity {
    let record = records.packages.get(&PackageKey::of(package));
    let release = record.and_then(|record| record.release());
    PackageIdentity {
        package: package.to_string(),
        resolved: release.map(|release| release.version.clone()),
        published: release.and_then(|release| Some(release.published?.strftime("%F").to_string())),
        dependencies: record
            .and_then(|record| record.tree.found())
            .filter(|tree| tree.gaps.is_empty())
            .map(|tree| tree.nodes.len() - 1),
        monthly_downloads: record.and_then(|record| record.downloads.found().copied()),
    }
}

impl Report {
    /// Makes this the report of `check`. It is incomplete if the subject's own record could not be read.
    pub fn identify(&mut self, typed: &str, launch: &Launch, records: &Records, masker: &Masker) {
        let entry = records.listing(launch).and_then(|listing| listing.entry.found());
        let package = launch.packages().find_map(|package| records.packages.get(&PackageKey::of(package)));
        let images = || {
            launch
                .containers()
                .filter_map(|container| container.image.as_ref())
                .map(|image| (image, records.images.get(&image.written)))
        };
        let image = images().find_map(|(_, record)| record);
        let own_links = package
            .into_iter()
            .flat_map(|it| it.repositories())
            .chain(image.into_iter().flat_map(|it| it.repositories()));
        self.identity = Some(Identity {
            target: masker.mask(typed).into_owned(),
            seen: Vec::new(),
            name: entry.map(|entry| entry.name.clone()),
            version: entry.map(|entry| entry.version.clone()),
            status: entry.map(|entry| match entry.status {
                EntryStatus::Draft => "draft",
                EntryStatus::Active => "active",
                EntryStatus::Deprecated => "deprecated",
                EntryStatus::Deleted => "deleted",
            }),
            description: entry
                .map(|entry| entry.description.clone())
                .or_else(|| package?.release()?.description.clone()),
            repository: entry
                .and_then(|entry| entry.repository.as_ref())
                .into_iter()
                .chain(own_links.map(|(_, it)| it))
                .next()
                .map(ToString::to_string),
            packages: launch.packages().map(|package| package_identity(package, records)).collect(),
            images: images()
                .map(|(image, record)| ImageIdentity {
                    image: image.written.clone(),
                    digest: record.and_then(|it| Some(it.manifest.found()?.digest.clone())),
                })
                .collect(),
            remotes: launch.endpoints().map(|endpoint| endpoint.shown.clone()).collect(),
            other_packages: entry
                .filter(|_| records.named.is_some())
                .map(|entry| entry.other_packages.clone())
                .unwrap_or_default(),
        });
        let unread = match (&records.named, launch.targets.first()) {
            (Some(listing), _) => listing.entry.failure(),
            (None, Some(Target::Package(_))) => package.and_then(|record| record.project.failure()).or(records.skipped),
            (None, Some(Target::Remote(_))) => None,
            (None, _) => image.and_then(|record| record.manifest.failure()).or(records.skipped),
        };
        self.outcome.incomplete.extend(unread.map(|reason| format!("its own record could not be read ({reason})")));
    }
}

impl Identity {
    /// The facts as labelled lines.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        [self.recorded_lines(), self.seen.clone()].concat()
    }

    fn recorded_lines(&self) -> Vec<(&'static str, String)> {
        let entry = self.name.as_ref().map(|name| {
            format!("{name} {} ({})", self.version.as_deref().unwrap_or_default(), self.status.unwrap_or_default())
        });
        let packages = self.packages.iter().map(|it| {
            let facts = [
                it.resolved
                    .as_ref()
                    .filter(|version| !it.package.ends_with(&format!("@{version}")))
                    .map(|version| format!("now {version}")),
                it.published.as_ref().map(|day| format!("published {day}")),
                it.dependencies.map(|count| format!("installs {}", counted(count, "other package"))),
                it.monthly_downloads.map(|count| format!("{count} downloads last month (ecosyste.ms)")),
            ];
            (
                "Package",
                std::iter::once(it.package.clone()).chain(facts.into_iter().flatten()).collect::<Vec<_>>().join(", "),
            )
        });
        let images = self.images.iter().map(|it| {
            (
                "Image",
                format!(
                    "{} {}",
                    it.image,
                    it.digest.as_deref().filter(|digest| !it.image.contains(digest)).unwrap_or_default()
                ),
            )
        });
        let head = [("About", self.description.clone()), ("Entry", entry), ("Repository", self.repository.clone())];
        let head = head.into_iter().filter_map(|(label, text)| Some((label, text.filter(|text| !text.is_empty())?)));
        let others =
            self.other_packages.iter().map(|kind| ("Package", format!("of the kind {kind}, which is not looked up")));
        head.chain(packages)
            .chain(others)
            .chain(images)
            .chain(self.remotes.iter().map(|url| ("Remote", url.clone())))
            .collect()
    }
}
