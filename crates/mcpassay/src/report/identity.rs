//! What is known of one server that the user named, before any judgement.

use mcpassay_configs::Masker;
use mcpassay_model::records::{PackageKey, Records};
use mcpassay_model::text::counted;
use mcpassay_model::{Image, Launch, Package, Target};
use schemars::JsonSchema;
use serde::Serialize;

use super::Report;

#[derive(Debug, Default, Serialize, JsonSchema)]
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
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PackageIdentity {
    pub package: String,
    /// The release that would be installed.
    pub resolved: Option<String>,
    pub published: Option<String>,
    pub dependencies: Option<usize>,
    pub monthly_downloads: Option<u64>,
}

#[derive(Debug, Serialize, JsonSchema)]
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
    /// Makes this the report on one server. That of `check` is incomplete if the server's own record could not be read.
    pub fn identify(&mut self, typed: &str, launch: &Launch, records: &Records, masker: &Masker) {
        let entry = records.listing(launch).and_then(|listing| listing.entry.found());
        let package = launch.packages().find_map(|package| records.packages.get(&PackageKey::of(package)));
        let images = || launch.containers().filter_map(|container| container.image.as_ref());
        let image = images().find_map(|image| records.images.get(&image.written));
        let mut own_links =
            package.iter().flat_map(|it| it.repositories()).chain(image.iter().flat_map(|it| it.repositories()));
        let repository = entry.and_then(|entry| entry.repository.as_ref()).or(own_links.next().map(|(_, it)| it));
        let image_identity = |image: &Image| {
            let manifest = records.images.get(&image.written).and_then(|record| record.manifest.found());
            ImageIdentity { image: image.written.clone(), digest: manifest.map(|it| it.digest.clone()) }
        };
        let named = entry.filter(|_| records.named.is_some());
        self.identity = Some(Identity {
            target: masker.mask(typed).into_owned(),
            name: entry.map(|entry| entry.name.clone()),
            version: entry.map(|entry| entry.version.clone()),
            status: entry.map(|entry| entry.status.into()),
            description: entry
                .map(|entry| entry.description.clone())
                .or_else(|| package?.release()?.description.clone()),
            repository: repository.map(ToString::to_string),
            packages: launch.packages().map(|package| package_identity(package, records)).collect(),
            images: images().map(image_identity).collect(),
            remotes: launch.endpoints().map(|endpoint| endpoint.shown.clone()).collect(),
            other_packages: named.map(|entry| entry.other_packages.clone()).unwrap_or_default(),
        });
        let unread = match (&records.named, launch.targets.first()) {
            _ if self.purpose != mcpassay_checks::Purpose::Check => None,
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
        let (version, status) = (self.version.as_deref().unwrap_or_default(), self.status.unwrap_or_default());
        let entry = self.name.as_ref().map(|name| format!("{name} {version} ({status})"));
        let head = [("About", self.description.clone()), ("Entry", entry), ("Repository", self.repository.clone())];
        let mut lines: Vec<_> = head.into_iter().filter_map(|(label, text)| Some((label, text?))).collect();
        lines.retain(|(_, text)| !text.is_empty());
        for it in &self.packages {
            let newer = it.resolved.iter().filter(|version| !it.package.ends_with(&format!("@{version}")));
            let mut facts = vec![it.package.clone()];
            facts.extend(newer.map(|version| format!("now {version}")));
            facts.extend(it.published.as_ref().map(|day| format!("published {day}")));
            facts.extend(it.dependencies.map(|count| format!("installs {}", counted(count, "other package"))));
            facts.extend(it.monthly_downloads.map(|count| format!("{count} downloads last month (ecosyste.ms)")));
            lines.push(("Package", facts.join(", ")));
        }
        for kind in &self.other_packages {
            let fate = if kind == "mcpb" { "has no public records" } else { "is not looked up" };
            lines.push(("Package", format!("of the kind {kind}, which {fate}")));
        }
        for ImageIdentity { image, digest } in &self.images {
            let digest = digest.as_deref().filter(|digest| !image.contains(digest)).unwrap_or_default();
            lines.push(("Image", format!("{image} {digest}")));
        }
        lines.extend(self.remotes.iter().map(|url| ("Remote", url.clone())));
        lines
    }
}
