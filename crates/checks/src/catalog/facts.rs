//! What the catalog has learnt of a server. This is a stored format: a new field needs a default.
//!
//! Labels, confidence and dates of verification are derived from [`Checked`] alone, so no count can reach them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use mcpassay_model::records::{Attestation, Entry, PackageRecord};
use mcpassay_model::tools::{Probe, ProbeStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::advisories::KnownAdvisory;
use super::claims::{Claim, Field, Method, Source};
use super::health::Health;
use crate::record_checks::{Outcome, QUESTIONS, RecordChecks, Topic};

/// The id of record check 9.
pub const ADVISORY_CHECK: &str = "no_known_advisory";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Facts {
    pub checked: Checked,
    pub counted: Counted,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Checked {
    /// By the id of the record check.
    pub answers: BTreeMap<String, Answered>,
    pub health: Health,
    /// At most one for each field and method, whatever the gate says of it.
    pub claims: Vec<Claim>,
    pub tools: Option<ToolsSeen>,
    /// By `npm:NAME` or `pypi:NAME`, once each has been looked up.
    pub packages: BTreeMap<String, PackageSeen>,
    /// The repository's owner today, which a transfer can change.
    pub repository_owner: Option<String>,
    /// The statement that an operator submitted, as its address and its quotation.
    pub statement: Option<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answered {
    pub outcome: Outcome,
    pub reason: String,
    pub receipts: Vec<String>,
    pub at: Timestamp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolsSeen {
    /// A probe, or the package's archive.
    pub method: Method,
    /// The address, or the release.
    pub of: String,
    pub hash: String,
    pub count: usize,
    pub described: usize,
    /// Why the list may lack something.
    pub gap: Option<String>,
    pub at: Timestamp,
    pub receipts: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PackageSeen {
    pub names_server: bool,
    /// The repository that its verified provenance names.
    pub built_from: Option<String>,
    /// Those on the listed version, and on what it installs.
    pub advisories: Vec<KnownAdvisory>,
    /// What its archive showed, which never changes.
    pub archive: Option<ArchiveSeen>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ArchiveSeen {
    pub version: String,
    /// The version of the analysis that read it, or 0 if it is to be read again.
    #[serde(rename = "method_version")]
    pub analysis_version: u32,
    /// Why no tools could be read, if so.
    pub gap: Option<String>,
    /// Its requirements of an SDK or a framework, and the versions of those in its lock file.
    pub requirements: Vec<String>,
    pub locked: BTreeMap<String, String>,
    pub lock_binds: bool,
    pub flaws: Vec<super::findings::Heuristic>,
    pub source: Option<Source>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Counted {
    pub repository: Option<Count<RepositoryCounts>>,
    /// These two are by package.
    pub downloads: BTreeMap<String, Count<Downloads>>,
    pub releases: BTreeMap<String, Count<Releases>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "CountOf{T}")]
pub struct Count<T> {
    #[serde(flatten)]
    pub value: T,
    pub as_of: Timestamp,
    pub endpoint: String,
    pub receipt: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RepositoryCounts {
    pub reachable: bool,
    pub stars: Option<u64>,
    pub forks: Option<u64>,
    pub pushed_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Downloads {
    pub last_month: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Releases {
    pub count: usize,
    pub first_at: Option<Timestamp>,
    pub latest_at: Option<Timestamp>,
}

impl<T> Count<T> {
    pub fn new(value: T, source: Source) -> Option<Self> {
        Some(Self { value, as_of: source.accessed?, endpoint: source.url, receipt: source.receipt? })
    }
}

impl PackageSeen {
    /// Notes what ties the package to this server and to a repository. A failed look-up of provenance changes nothing.
    pub fn note_ownership(&mut self, server: &String, record: &PackageRecord) {
        self.names_server = record
            .release()
            .is_some_and(|it| it.server_names.contains(server) || it.latest_server_name.as_ref() == Some(server));
        match record.provenance.found() {
            Some(Attestation::Verified(signer)) => self.built_from = signer.repository.as_ref().map(|it| it.key()),
            _ if record.provenance.failure().is_none() => self.built_from = None,
            _ => {}
        }
    }
}

impl Checked {
    pub fn withdraw_no_known_advisory(&mut self) {
        self.answers.retain(|id, answer| id != ADVISORY_CHECK || answer.outcome != Outcome::Met);
    }

    /// Tools that are listed contradict an earlier refusal, and the row may now ask for a key.
    pub fn note_probe(&mut self, probe: &Probe, now: Timestamp) {
        self.health.note(probe, now);
        if probe.status == ProbeStatus::Working {
            self.claims.retain(|it| (it.method, it.field) != (Method::Probe, Field::Access));
        }
    }

    /// Takes the checks of one topic. One that was not checked leaves an earlier answer as it is.
    pub fn answer(&mut self, topic: Topic, checks: &RecordChecks, now: Timestamp) {
        for (check, _) in checks.checks.iter().zip(&QUESTIONS).filter(|(_, question)| question.topic() == topic) {
            let has_answer = self.answers.get(check.id).is_some_and(|known| known.outcome != Outcome::NotChecked);
            if check.outcome != Outcome::NotChecked || !has_answer {
                let answered = Answered {
                    outcome: check.outcome,
                    reason: check.reason.clone(),
                    receipts: check.receipts.clone(),
                    at: now,
                };
                self.answers.insert(check.id.to_owned(), answered);
            }
        }
    }

    pub fn claim(&mut self, claim: Claim) {
        self.claims.retain(|known| (known.field, known.method) != (claim.field, claim.method));
        self.claims.push(claim);
    }

    /// Those of all its packages: malware first, and those on dependencies last.
    pub fn advisories(&self) -> Vec<KnownAdvisory> {
        let mut all: Vec<_> = self.packages.values().flat_map(|seen| seen.advisories.clone()).collect();
        all.sort_by_key(|advisory| std::cmp::Reverse(advisory.weight()));
        all
    }

    fn forget(&mut self, topic: Topic) {
        QUESTIONS.iter().filter(|question| question.topic() == topic).for_each(|it| _ = self.answers.remove(it.id));
    }
}

/// `npm:NAME`, `pypi:NAME` or `mcpb:URL`.
pub fn package_key(package: &mcpassay_model::Package) -> String {
    format!("{}:{}", package.ecosystem.prefix(), package.canonical_name())
}

/// Whether both entries list one version of this package.
fn share_a_release(one: &Entry, other: &Entry, key: &str) -> bool {
    let is_in_other = |version| other.releases().any(|it| package_key(it) == key && it.version == version);
    one.releases().any(|package| package_key(package) == key && is_in_other(package.version.clone()))
}

fn have_same_artifacts(one: &Entry, other: &Entry) -> bool {
    let [own, others] = [one, other].map(|entry| entry.launch.own_image().map(|image| &image.written));
    one.releases().eq(other.releases()) && own == others
}

impl Facts {
    /// Those of these facts, which are about `latest`, that also hold for another version of the server.
    pub fn shared_with(&self, latest: &Entry, other: &Entry) -> Self {
        let mut facts = self.clone();
        facts.follow(latest, other);
        let checked = &mut facts.checked;
        checked.packages.retain(|key, _| share_a_release(latest, other, key));
        if !have_same_artifacts(latest, other) {
            checked.tools.take_if(|tools| tools.method == Method::Artifact);
            checked.packages.values_mut().for_each(|seen| seen.archive = None);
        }
        checked.statement = None;
        checked.claims.retain(|claim| claim.method != Method::VendorStatement && claim.field != Field::Version);
        facts
    }

    /// Drops what was about an address, a repository or a release that the entry no longer lists.
    pub fn follow(&mut self, before: &Entry, after: &Entry) {
        let (checked, counted) = (&mut self.checked, &mut self.counted);
        if before.repository.as_ref().map(|it| it.key()) != after.repository.as_ref().map(|it| it.key()) {
            checked.forget(Topic::Repository);
            (checked.repository_owner, counted.repository) = (None, None);
        }
        if !have_same_artifacts(before, after) {
            let is_listed = |key: &String| after.releases().any(|package| package_key(package) == *key);
            checked.forget(Topic::Package);
            checked.claims.retain(|claim| claim.method != Method::Artifact);
            checked.packages.retain(|key, _| is_listed(key));
            for (key, seen) in &mut checked.packages {
                if !share_a_release(before, after, key) {
                    seen.advisories.clear();
                }
            }
            counted.downloads.retain(|key, _| is_listed(key));
            counted.releases.retain(|key, _| is_listed(key));
            // The tools of an earlier release stay, under its name, until the new one's are read.
            checked.tools.take_if(|tools| tools.method == Method::Artifact && checked.packages.is_empty());
        }
        if !before.launch.endpoints().any(|old| after.launch.endpoints().any(|new| old.shown == new.shown)) {
            checked.health = Health::default();
            checked.claims.retain(|claim| claim.method != Method::Probe);
            checked.tools.take_if(|tools| tools.method == Method::Probe);
        }
    }
}
