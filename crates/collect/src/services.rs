//! Where the services are, and what may be said to them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;
use wildmatch::WildMatch;

use mcpassay_model::{Ecosystem, normalize_pypi_name};

/// All the settings that decide which questions are asked. It holds no credential, so a bundle can carry it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Services {
    pub registry: Url,
    pub osv: Url,
    pub github: Url,
    pub downloads: Url,
    pub npm: Url,
    /// The user's own registries for some npm scopes.
    pub npm_scopes: BTreeMap<String, Url>,
    /// The default index's `/simple` address.
    pub pypi: Url,
    pub pypi_extras: Vec<Url>,
    /// Patterns such as `npm:@acme/*`.
    pub private_packages: Vec<String>,
    /// A token is at hand, so GitHub is asked in batches.
    pub github_graphql: bool,
    /// The Python for which trees are resolved, where the user set one.
    pub python: Option<String>,
    /// The system for which trees are resolved, as Rust names it and its processor.
    pub platform: (String, String),
    /// A Sigstore trust root in place of the public one.
    pub trust_root: Option<String>,
}

impl Services {
    pub const REGISTRY: &str = "https://registry.modelcontextprotocol.io";
    pub const OSV: &str = "https://api.osv.dev";
    pub const GITHUB: &str = "https://api.github.com";
    pub const DOWNLOADS: &str = "https://packages.ecosyste.ms";

    pub fn is_marked_private(&self, ecosystem: Ecosystem, name: &str) -> bool {
        self.private_packages.iter().any(|pattern| {
            let pattern = match pattern.split_once(':') {
                Some((prefix, pattern)) if prefix == ecosystem.prefix() => pattern,
                Some(_) => return false,
                None => pattern,
            };
            let pattern = if ecosystem == Ecosystem::PyPi { normalize_pypi_name(pattern) } else { pattern.to_owned() };
            WildMatch::new_case_insensitive(&pattern).matches(name)
        })
    }
}

/// `Authorization` values, each for one service and the addresses under one prefix.
#[derive(Clone, Default)]
pub struct Credentials(Vec<(&'static str, String, String)>);

impl Credentials {
    /// `prefix` is an address without its scheme, as `.npmrc` writes it: `host/path/`.
    pub fn add(&mut self, service: &'static str, prefix: &str, authorization: String) {
        self.0.push((service, format!("{}/", prefix.trim_end_matches('/')), authorization));
    }

    pub fn for_address(&self, service: &str, url: &Url) -> Option<&str> {
        let address = &url[url::Position::BeforeHost..];
        let fitting = self.0.iter().filter(|(own, prefix, _)| *own == service && address.starts_with(prefix));
        fitting.max_by_key(|(_, prefix, _)| prefix.len()).map(|(.., authorization)| authorization.as_str())
    }
}

/// `base` with more path segments, each escaped whole.
pub fn below<'a>(base: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = base.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}
