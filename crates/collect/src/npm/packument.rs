//! A package's document, and npm's choice of a version from it.

use std::collections::{BTreeMap, HashMap};

use deno_semver::{Version, VersionReq};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// Manifests stay unparsed until asked for: a document may hold thousands, and one odd field must not cost the rest.
#[derive(Debug)]
pub struct Packument {
    tags: HashMap<String, Value>,
    times: HashMap<String, Value>,
    manifests: BTreeMap<String, Box<RawValue>>,
    newest_first: Vec<(Version, String)>,
}

pub fn deprecation(notice: &Value) -> Option<String> {
    notice.as_str().filter(|text| !text.is_empty()).or((notice == true).then_some("deprecated")).map(str::to_owned)
}

/// Whether a version is in a range. A tag takes whatever is installed.
pub fn satisfies(version: &str, range: &str) -> bool {
    let (Ok(version), Ok(range)) = (Version::parse_from_npm(version), VersionReq::parse_from_npm(range)) else {
        return false;
    };
    range.tag().is_some() || range.version_text() == "*" || range.matches(&version)
}

impl Packument {
    pub fn parse(bytes: &[u8], name: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Written {
            name: String,
            #[serde(default, rename = "dist-tags")]
            tags: HashMap<String, Value>,
            #[serde(default)]
            time: HashMap<String, Value>,
            versions: Option<BTreeMap<String, Box<RawValue>>>,
        }
        let written =
            serde_json::from_slice::<Written>(bytes).ok().filter(|written| written.name.eq_ignore_ascii_case(name))?;
        let manifests = written.versions.or_else(|| written.time.contains_key("unpublished").then(BTreeMap::new))?;
        let mut newest_first: Vec<_> =
            manifests.keys().filter_map(|text| Some((Version::parse_from_npm(text).ok()?, text.clone()))).collect();
        newest_first.sort_by(|a, b| b.cmp(a));
        Some(Self { tags: written.tags, times: written.time, manifests, newest_first })
    }

    pub fn is_empty(&self) -> bool {
        self.manifests.is_empty()
    }

    pub fn releases(&self) -> usize {
        self.manifests.len()
    }

    pub fn has_stable_release(&self) -> bool {
        self.newest_first.iter().any(|(version, _)| version.pre.is_empty())
    }

    pub fn time(&self, key: &str) -> Option<Timestamp> {
        self.times.get(key)?.as_str()?.parse().ok()
    }

    pub fn manifest(&self, version: &str) -> Value {
        self.read(version)
    }

    pub fn read<T: serde::de::DeserializeOwned + Default>(&self, version: &str) -> T {
        self.manifests.get(version).and_then(|raw| serde_json::from_str(raw.get()).ok()).unwrap_or_default()
    }

    fn tagged(&self, tag: &str) -> Option<&str> {
        Some(self.manifests.get_key_value(self.tags.get(tag)?.as_str()?)?.0)
    }

    /// The `latest` tag if it fits and is not deprecated; otherwise the highest fit, undeprecated ones first.
    pub fn pick(&self, wanted: &str) -> Result<Option<&str>, ()> {
        #[derive(Default, Deserialize)]
        struct Notice {
            #[serde(default)]
            deprecated: Value,
        }
        let wanted = if wanted.trim().is_empty() { "*" } else { wanted.trim() };
        let range = VersionReq::parse_from_npm(wanted).map_err(|_| ())?;
        if let Some(tag) = range.tag() {
            return Ok(self.tagged(tag));
        }
        let is_current = |version: &&str| deprecation(&self.read::<Notice>(version).deprecated).is_none();
        let latest = self.tagged("latest").filter(|latest| satisfies(latest, wanted));
        let fitting =
            || self.newest_first.iter().filter(|(version, _)| range.matches(version)).map(|(_, text)| text.as_str());
        Ok(latest.into_iter().chain(fitting()).find(is_current).or_else(|| fitting().next()).or(latest))
    }
}
