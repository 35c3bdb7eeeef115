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
    /// The Node for which npm's versions are chosen, where the user set one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub node: Option<String>,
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
        self.private_packages.iter().filter_map(|text| PrivatePattern::parse(text)).any(|it| it.covers(ecosystem, name))
    }
}

/// One of `private_packages`.
pub struct PrivatePattern<'a> {
    ecosystem: Option<Ecosystem>,
    name: &'a str,
}

impl<'a> PrivatePattern<'a> {
    /// Gives nothing if the text before a colon is not a registry that is looked up.
    pub fn parse(text: &'a str) -> Option<Self> {
        let Some((prefix, name)) = text.split_once(':') else { return Some(Self { ecosystem: None, name: text }) };
        let named = prefix.to_ascii_lowercase().parse().ok().filter(|it: &Ecosystem| it.is_in_osv())?;
        Some(Self { ecosystem: Some(named), name })
    }

    fn covers(&self, ecosystem: Ecosystem, name: &str) -> bool {
        let pattern = match self.name.trim().trim_end_matches('/') {
            pattern if ecosystem == Ecosystem::PyPi => normalize_pypi_name(pattern),
            scope if scope.starts_with('@') && !scope.contains('/') => format!("{scope}/*"),
            pattern => pattern.to_owned(),
        };
        let fits = |pattern: &str| WildMatch::new_case_insensitive(pattern).matches(name);
        // As in GOPRIVATE, a pattern covers the modules below it.
        self.ecosystem.is_none_or(|own| own == ecosystem)
            && (fits(&pattern) || (ecosystem == Ecosystem::Go && fits(&format!("{pattern}/*"))))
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
