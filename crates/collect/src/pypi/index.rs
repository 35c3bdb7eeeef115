//! A project's page on an index, as JSON (PEP 691) or HTML (PEP 503), and pip's choice of a version from it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use mcpassay_model::normalize_pypi_name;
use pep440_rs::{Version, VersionSpecifiers};
use pubgrub::Ranges;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

pub const FORMATS: &str = "application/vnd.pypi.simple.v1+json, text/html; q=0.1";

#[derive(Debug)]
pub struct Index {
    pub name: String,
    pub base: Url,
    pub is_private: bool,
    page: Url,
    /// PEP 792's word, unless that is "active".
    status: Option<String>,
    /// The page is of a form that lists attestations.
    lists_provenance: bool,
    /// Each with its version as written.
    releases: BTreeMap<Version, (String, Vec<File>)>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    filename: String,
    url: String,
    hashes: BTreeMap<String, String>,
    requires_python: Option<String>,
    upload_time: Option<String>,
    /// False, true, or the reason.
    yanked: Value,
    core_metadata: Value,
    dist_info_metadata: Value,
    provenance: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Page {
    name: String,
    files: Vec<File>,
    #[serde(default)]
    meta: Value,
    #[serde(default)]
    project_status: Value,
}

fn is_set(value: &Value) -> bool {
    !matches!(value, Value::Null | Value::Bool(false))
}

impl File {
    fn is_wheel(&self) -> bool {
        self.filename.ends_with(".whl")
    }

    fn version(&self, project: &str) -> Option<&str> {
        let stem =
            [".whl", ".tar.gz", ".zip", ".tar.bz2"].iter().find_map(|ending| self.filename.strip_suffix(ending))?;
        let (at, _) = stem.match_indices('-').find(|(at, _)| normalize_pypi_name(&stem[..*at]) == project)?;
        if self.is_wheel() { stem[at + 1..].split('-').next() } else { Some(&stem[at + 1..]) }
    }

    fn runs_on(&self, python: &Version) -> bool {
        self.requires_python
            .as_ref()
            .and_then(|text| text.parse::<VersionSpecifiers>().ok())
            .is_none_or(|bounds| bounds.contains(python))
    }
}

fn from_html(text: &str, name: &str) -> Option<Page> {
    let page = tl::parse(text, tl::ParserOptions::default()).ok()?;
    let links = page.nodes().iter().filter_map(tl::Node::as_tag).filter(|tag| tag.name() == "a");
    let files = links.filter_map(|link| {
        let attribute = |name: &'static str| {
            let value = link.attributes().get(name)?.map(|value| value.as_utf8_str()).unwrap_or_default();
            Some(value.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
        };
        let href = attribute("href")?;
        let (url, hash) = href.split_once('#').unwrap_or((&href, ""));
        Some(File {
            filename: link.inner_text(page.parser()).trim().to_owned(),
            url: url.to_owned(),
            hashes: hash.split_once('=').map(|(kind, hash)| (kind.to_owned(), hash.to_owned())).into_iter().collect(),
            requires_python: attribute("data-requires-python"),
            yanked: attribute("data-yanked").into(),
            core_metadata: attribute("data-core-metadata").or_else(|| attribute("data-dist-info-metadata")).into(),
            provenance: attribute("data-provenance"),
            ..File::default()
        })
    });
    // Any web page is HTML, so only one with a file of this project is an index's.
    let files: Vec<File> = files.filter(|file| file.version(name).is_some()).collect();
    (!files.is_empty()).then(|| Page { name: name.to_owned(), files, ..Page::default() })
}

impl Index {
    pub fn parse(bytes: &[u8], name: &str, base: &Url, address: &Url, is_private: bool) -> Option<Self> {
        let page = serde_json::from_slice(bytes).ok().or_else(|| from_html(std::str::from_utf8(bytes).ok()?, name));
        let page: Page = page.filter(|page| normalize_pypi_name(&page.name) == name)?;
        let mut releases: BTreeMap<Version, (String, Vec<File>)> = BTreeMap::new();
        for file in page.files {
            if let Some((written, version)) =
                file.version(name).and_then(|text| Some((text.to_owned(), text.parse().ok()?)))
            {
                releases.entry(version).or_insert((written, Vec::new())).1.push(file);
            }
        }
        let api_version = page.meta["api-version"].as_str().and_then(|text| text.parse::<Version>().ok());
        Some(Self {
            name: name.to_owned(),
            base: base.clone(),
            is_private,
            page: address.clone(),
            status: page.project_status["status"].as_str().filter(|status| *status != "active").map(str::to_owned),
            lists_provenance: api_version.is_some_and(|version| version >= Version::new([1, 3])),
            releases,
        })
    }

    fn files(&self, version: &Version) -> impl Iterator<Item = &File> {
        self.releases.get(version).into_iter().flat_map(|(_, files)| files)
    }

    pub fn written(&self, version: &Version) -> &str {
        self.releases.get(version).map_or("", |(written, _)| written)
    }

    /// What the index says against the whole project. An archived one is finished, not withdrawn.
    pub fn notice(&self) -> Option<String> {
        self.status.as_ref().filter(|status| *status != "archived").map(|status| format!("the project is {status}"))
    }

    pub fn releases(&self) -> usize {
        self.releases.len()
    }

    pub fn has_stable_release(&self) -> bool {
        self.releases.keys().any(|version| !version.any_prerelease())
    }

    pub fn has_wheel(&self, version: &Version) -> bool {
        self.files(version).any(File::is_wheel)
    }

    pub fn runs_on(&self, version: &Version, python: &Version) -> bool {
        self.files(version).any(|file| file.runs_on(python))
    }

    pub fn upload(&self, version: &Version) -> Option<Timestamp> {
        self.files(version).filter_map(|file| file.upload_time.as_ref()?.parse().ok()).min()
    }

    pub fn first_upload(&self) -> Option<Timestamp> {
        self.releases.keys().filter_map(|version| self.upload(version)).min()
    }

    /// One hash over all the files of a release, so that an added wheel changes it too.
    pub fn integrity(&self, version: &Version) -> Option<String> {
        let mut hashes: Vec<&str> =
            self.files(version).map(|file| Some(file.hashes.get("sha256")?.as_str())).collect::<Option<_>>()?;
        hashes.sort_unstable();
        Some(format!("sha256:{}", crate::gateway::sha256(hashes.join("\n").as_bytes())))
    }

    fn is_yanked(&self, version: &Version) -> bool {
        self.files(version).all(|file| is_set(&file.yanked))
    }

    pub fn withdrawal(&self, version: &Version) -> Option<String> {
        let reason = self.files(version).find_map(|file| file.yanked.as_str()).filter(|reason| !reason.is_empty());
        let yanked =
            self.is_yanked(version).then(|| reason.map_or("yanked".to_owned(), |reason| format!("yanked: {reason}")));
        yanked.or_else(|| self.notice())
    }

    /// The highest version in range. A pre-release is taken only if nothing else fits, and a yanked one only if pinned.
    pub fn pick(&self, range: &Ranges<Version>, python: Option<&Version>) -> Option<&Version> {
        let fits =
            |version: &&Version| range.contains(*version) && python.is_none_or(|python| self.runs_on(version, python));
        let fitting = || self.releases.keys().rev().filter(fits);
        let current = || fitting().filter(|version| !self.is_yanked(version));
        current()
            .find(|version| !version.any_prerelease())
            .or_else(|| current().next())
            .or_else(|| fitting().find(|_| range.as_singleton().is_some()))
    }

    /// The address of a wheel's own metadata (PEP 658), a pure-Python wheel's for choice.
    pub fn metadata_url(&self, version: &Version) -> Option<Url> {
        let with_metadata = self
            .files(version)
            .filter(|file| file.is_wheel() && (is_set(&file.core_metadata) || is_set(&file.dist_info_metadata)));
        let file = with_metadata.min_by_key(|file| !file.filename.ends_with("-any.whl"))?;
        self.link(&format!("{}.metadata", file.url.split('#').next()?))
    }

    /// The address, name and hash of the file to read: a pure-Python wheel, or else any wheel, or else the source.
    pub fn archive(&self, version: &Version) -> Option<(Url, &str, Option<String>)> {
        let readable = self.files(version).filter(|file| !file.filename.ends_with(".bz2"));
        let file = readable.min_by_key(|file| (!file.filename.ends_with("-any.whl"), !file.is_wheel()))?;
        let hash = file.hashes.get("sha256").map(|hash| format!("sha256:{hash}"));
        Some((self.link(file.url.split('#').next()?)?, &file.filename, hash))
    }

    pub fn is_wholly_attested(&self, version: &Version) -> bool {
        self.files(version).all(|file| file.provenance.is_some())
    }

    /// The attestation's address and the SHA-256 of the file that it is for.
    pub fn provenance(&self, version: &Version) -> Result<Option<(Url, &str)>, String> {
        let attested = self.files(version).filter(|file| file.provenance.is_some()).min_by_key(|file| !file.is_wheel());
        match attested
            .and_then(|file| Some((self.link(file.provenance.as_ref()?)?, file.hashes.get("sha256")?.as_str())))
        {
            None if attested.is_some() || !self.lists_provenance => Err("this index does not show attestations".into()),
            found => Ok(found),
        }
    }

    /// A mirror may put the user's login into its links, and a receipt must not hold it.
    fn link(&self, written: &str) -> Option<Url> {
        let mut url = self.page.join(written).ok()?;
        let _ = (url.set_username(""), url.set_password(None));
        Some(url)
    }
}
