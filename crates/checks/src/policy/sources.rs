//! A policy's lists of packages, images and hosts.

use mcpassay_model::{Address, Ecosystem, Image, Launch, Package, Region, normalize_pypi_name};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::Policy;

/// Patterns in which `*` stands for any text. A kind without a list is `None`, which differs from an empty list.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SourceLists {
    packages: Option<Vec<WildMatch>>,
    images: Option<Vec<WildMatch>>,
    hosts: Option<Vec<WildMatch>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Package,
    Image,
    Host,
}

/// A package, image or host that an entry uses.
pub(crate) struct Source {
    kind: Kind,
    /// The spellings that a pattern may match.
    names: Vec<String>,
    /// Only a deny list applies: to a loopback address, or to the host of a package or image.
    needs_no_allowance: bool,
    pub shown: String,
    pub region: Region,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Listing {
    Allowed,
    Denied,
    NotAllowed,
}

impl SourceLists {
    pub fn new(packages: Option<Vec<String>>, images: Option<Vec<String>>, hosts: Option<Vec<String>>) -> Self {
        let compile = |list: Option<Vec<String>>, normal: fn(&str) -> String| {
            list.map(|list| list.iter().map(|pattern| WildMatch::new_case_insensitive(&normal(pattern))).collect())
        };
        let package = |pattern: &str| match pattern
            .strip_prefix("pypi:")
            .map(|spec| spec.split_at(spec.find('@').unwrap_or(spec.len())))
        {
            Some((name, version)) => format!("pypi:{}{version}", normalize_pypi_name(name)),
            None => pattern.to_owned(),
        };
        Self {
            packages: compile(packages, package),
            images: compile(images, |pattern| pattern.trim_start_matches("oci:").to_owned()),
            hosts: compile(hosts, str::to_owned),
        }
    }

    /// Whether the list for the source's kind names it, if there is such a list.
    fn names(&self, source: &Source) -> Option<bool> {
        let list = match source.kind {
            Kind::Package => &self.packages,
            Kind::Image => &self.images,
            Kind::Host => &self.hosts,
        };
        Some(list.as_ref()?.iter().any(|pattern| source.names.iter().any(|name| pattern.matches(name))))
    }
}

impl Policy {
    pub(crate) fn has_lists(&self) -> bool {
        [&self.allow, &self.deny]
            .iter()
            .any(|lists| lists.packages.is_some() || lists.images.is_some() || lists.hosts.is_some())
    }

    pub(crate) fn listing(&self, source: &Source) -> Listing {
        match (self.deny.names(source), self.allow.names(source)) {
            (Some(true), _) => Listing::Denied,
            (_, Some(false)) if !source.needs_no_allowance => Listing::NotAllowed,
            _ => Listing::Allowed,
        }
    }
}

pub(crate) fn sources_of(launch: &Launch) -> Vec<Source> {
    let host = |address: &str, region, needs_no_allowance| {
        let name = address
            .rsplit("://")
            .next()
            .unwrap_or(address)
            .split(['/', ':'])
            .next()
            .unwrap_or_default()
            .trim_end_matches('.');
        Source { kind: Kind::Host, names: vec![name.to_owned()], needs_no_allowance, shown: name.to_owned(), region }
    };
    let mut sources = Vec::new();
    for package in launch.packages() {
        sources.push(package_source(package));
        sources.extend(package.registries.iter().map(|registry| host(&registry.address, registry.region, true)));
        if matches!(package.ecosystem, Ecosystem::Git | Ecosystem::Url | Ecosystem::Go) {
            sources.push(host(&package.name, package.region, true));
        }
    }
    for image in launch.containers().filter_map(|container| container.image.as_ref()) {
        sources.extend([image_source(image), host(&image.registry, image.region, true)]);
    }
    for endpoint in launch.endpoints() {
        if let Address::Host { host: name, .. } = &endpoint.address {
            let (names, shown) = (vec![name.clone()], name.clone());
            sources.push(Source { names, shown, ..host("", endpoint.region, endpoint.address.is_loopback()) });
        }
    }
    sources
}

fn package_source(package: &Package) -> Source {
    let name = format!("{}:{}", package.ecosystem.prefix(), package.canonical_name());
    let written = package.version.as_ref().map(|version| format!("{name}@{version}"));
    let versioned =
        package.version.as_ref().map(|version| format!("{name}@{}", version.trim_start_matches(['=', 'v'])));
    let names = std::iter::once(name).chain(written).chain(versioned).collect();
    Source { kind: Kind::Package, names, needs_no_allowance: false, shown: package.to_string(), region: package.region }
}

fn image_source(image: &Image) -> Source {
    let familiar =
        (image.registry == Image::DEFAULT_REGISTRY).then(|| image.repository.trim_start_matches("library/").to_owned());
    let mut names = Vec::new();
    for name in std::iter::once(image.full_name()).chain(familiar) {
        // With a digest, the tag says nothing about what runs.
        names.push(match &image.digest {
            Some(digest) => format!("{name}@{digest}"),
            None => format!("{name}:{}", image.tag.as_deref().unwrap_or("latest")),
        });
        names.push(name);
    }
    Source { kind: Kind::Image, names, needs_no_allowance: false, shown: image.written.clone(), region: image.region }
}
