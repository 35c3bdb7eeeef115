//! Packages that a runner fetches, and the registries that they come from.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Region;
use crate::records::Repository;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[derive(strum::EnumString, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Ecosystem {
    #[default]
    Npm,
    PyPi,
    Jsr,
    Go,
    NuGet,
    Nix,
    /// A repository, whichever runner fetches it.
    Git,
    /// An archive or a source file at a URL.
    Url,
    /// These four are known only from lock files.
    Cargo,
    Gem,
    Composer,
    Maven,
    /// An MCPB bundle at a URL, whose version is its SHA-256.
    Mcpb,
}

impl Ecosystem {
    /// What stands before the colon in `npm:notes`.
    pub fn prefix(self) -> &'static str {
        self.into()
    }

    /// The versions of its lock files are looked up in OSV. That needs no registry.
    pub const fn is_in_osv(self) -> bool {
        self.osv_name().is_some() || matches!(self, Self::Cargo)
    }

    /// Its name in OSV. Without one, a package is named there by its package URL.
    pub const fn osv_name(self) -> Option<&'static str> {
        match self {
            Self::Npm => Some("npm"),
            Self::PyPi => Some("PyPI"),
            Self::Go => Some("Go"),
            Self::NuGet => Some("NuGet"),
            Self::Gem => Some("RubyGems"),
            Self::Composer => Some("Packagist"),
            Self::Maven => Some("Maven"),
            _ => None,
        }
    }

    /// Its type in a package URL.
    pub fn purl_type(self) -> &'static str {
        if self == Self::Go { "golang" } else { self.prefix() }
    }

    /// Its registry is asked about packages, and gives their archives.
    pub const fn has_public_records(self) -> bool {
        matches!(self, Self::Npm | Self::PyPi)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Default)]
pub struct Package {
    pub ecosystem: Ecosystem,
    /// For a repository or an archive: host and path, without scheme or credentials.
    pub name: String,
    /// A version, range, tag, git ref or hash, as written.
    pub version: Option<String>,
    /// The optional features of a PyPI package that the launch asks for.
    pub extras: Vec<String>,
    /// A repository or archive is fetched without TLS.
    pub cleartext: bool,
    /// Registries that the launch or its project names for this package.
    pub registries: Vec<RegistryChoice>,
    pub region: Region,
}

impl Package {
    pub fn new(ecosystem: Ecosystem, name: &str, version: Option<&str>, region: Region) -> Self {
        let version = version.filter(|version| !version.is_empty()).map(str::to_owned);
        Self { ecosystem, name: name.to_owned(), version, region, ..Self::default() }
    }

    /// The name as its registry compares names.
    pub fn canonical_name(&self) -> String {
        match self.ecosystem {
            Ecosystem::PyPi => normalize_pypi_name(&self.name),
            _ => self.name.clone(),
        }
    }

    /// The one release that is named, if the version is not a range or a tag.
    pub fn exact_version(&self) -> Option<&str> {
        let number = self.version.as_ref()?.trim_start_matches(['=', 'v']);
        let mut parts = number.split(['-', '+']).next()?.split('.');
        // For npm, `1` and `1.2` are ranges.
        let is_whole = matches!(self.ecosystem, Ecosystem::PyPi | Ecosystem::NuGet)
            || (parts.clone().count() == 3 && parts.all(|part| part.parse::<u64>().is_ok()));
        Some(number).filter(|_| {
            is_whole && number.starts_with(|c: char| c.is_ascii_digit()) && !number.contains(['*', ',', ' ', '|'])
        })
    }

    pub fn has_variable_version(&self) -> bool {
        self.version.as_ref().is_some_and(|version| version.contains(['$', '{', '%']))
    }

    /// The repository that a git source or a Go module is fetched from.
    pub fn repository(&self) -> Option<Repository> {
        Repository::parse(&self.name).filter(|_| matches!(self.ecosystem, Ecosystem::Git | Ecosystem::Go))
    }

    /// The npm scope, without its `@`.
    pub fn scope(&self) -> Option<&str> {
        Some(self.name.strip_prefix('@')?.split_once('/')?.0)
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.ecosystem.prefix(), self.name)?;
        self.version.iter().try_for_each(|version| write!(f, "@{version}"))
    }
}

/// Lower case, with each run of `-`, `_` and `.` as one `-` (PEP 503).
pub fn normalize_pypi_name(name: &str) -> String {
    name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-").to_ascii_lowercase()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RegistryChoice {
    /// See [`registry_key`]. Empty where the setting is a file that could not be read.
    pub address: String,
    /// The flag, variable or file that names it.
    pub setting: String,
    pub region: Region,
}

impl RegistryChoice {
    /// A variable or an unread file decides the address.
    pub fn is_unknown(&self) -> bool {
        self.address.is_empty() || self.address.starts_with(['$', '%', '{'])
    }
}

/// The registries that this user's own settings name, each as a [`registry_key`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UserRegistries {
    /// The default registry first, then scoped registries and extra indexes.
    pub own: BTreeMap<Ecosystem, Vec<String>>,
    pub public: BTreeMap<Ecosystem, String>,
}

impl UserRegistries {
    pub fn is_own(&self, ecosystem: Ecosystem, address: &str) -> bool {
        self.own.get(&ecosystem).is_some_and(|own| own.iter().any(|own| own == address))
    }
}

/// A registry's URL in a form for comparing: no credentials, query, `/simple` or final slash.
pub fn registry_key(url: &str) -> String {
    let url = url.trim();
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let rest = crate::text::without_credentials(rest);
    let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let path = path.trim_end_matches('/');
    let origin = format!("{scheme}://{host}").to_ascii_lowercase();
    format!("{}{}", origin.strip_suffix(":443").unwrap_or(&origin), path.strip_suffix("/simple").unwrap_or(path))
}
