//! What reading a server's source shows, without running it.

mod builds;
mod elsewhere;
mod flows;
mod mcpb;
mod outside;
mod places;

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Ecosystem;
use crate::tools::ToolList;
pub use builds::*;
pub use elsewhere::*;
pub use flows::*;
pub use mcpb::*;
pub use outside::*;
pub use places::*;

/// One package, folder or script, as it was read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Source {
    /// What its paths start from in a report on more than itself: a folder, or a release such as `npm:notes@1.0.0`.
    pub origin: String,
    pub analysis: Analysis,
    pub tools: ToolList,
    /// The dependencies that the analysis covers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub followed: Vec<Followed>,
    /// Those that it should cover and does not. Each is also one of its `tool_gaps`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unfollowed: Vec<Unfollowed>,
    /// Present for a compiled program or an image. If its source was read, the analysis is that source's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built: Option<Built>,
}

impl Source {
    /// A place of the analysis, with its path from `origin`.
    pub fn locate(&self, place: &Place) -> Place {
        let origin = match self.built.as_ref().and_then(|built| Some((built, built.target()?))) {
            _ if self.origin.is_empty() => return place.clone(),
            Some((built, _)) if place.file.starts_with(&format!("{}/", built.artifact)) => return place.clone(),
            Some((built, target)) => format!("{target}/{}", built.folder.as_deref().unwrap_or_default()),
            None => self.origin.clone(),
        };
        Place { file: format!("{}/{}", origin.trim_end_matches('/'), place.file), ..place.clone() }
    }

    /// Whether the analysis is that of a repository from which the artifact is said to be built.
    pub fn is_of_repository(&self) -> bool {
        self.built.as_ref().is_some_and(|built| built.commit.is_some())
    }

    /// It is a program or an image whose source was not looked for, or may yet be had.
    pub fn may_be_read_later(&self) -> bool {
        let is_passing = |built: &Built| matches!(built.cause, Some(NoSource::Unavailable | NoSource::Missing));
        self.built.as_ref().map_or(self.analysis.compiled.is_some(), is_passing)
    }

    /// Whether it is an MCPB bundle that holds or installs other packages.
    pub fn ships_dependencies(&self) -> bool {
        let analysis = &self.analysis;
        analysis.mcpb.is_some() && (analysis.lock.is_some() || !analysis.manifest.dependencies.is_empty())
    }

    /// The tie to its source, if that is not proven.
    pub fn unproven(&self) -> Option<&Built> {
        self.built.as_ref().filter(|built| !built.is_proven())
    }

    /// Its tools for showing by themselves, where an unproven tie is their first gap.
    pub fn qualified_tools(&self) -> ToolList {
        let mut list = self.tools.clone();
        list.gaps.splice(..0, self.unproven().map(Built::sentence));
        list
    }

    /// Those of the dependencies and the repository that were read with it.
    pub fn receipts(&self) -> Vec<String> {
        let followed = self.followed.iter().flat_map(|it| &it.receipts);
        followed.chain(self.built.iter().flat_map(|it| &it.receipts)).cloned().collect()
    }

    /// The address of the hosted server that it is a proxy for.
    pub fn proxied_url(&self) -> Option<&String> {
        self.analysis.proxy.as_ref()?.url.as_ref()
    }

    /// Why it shows no server at all, if so.
    pub fn why_no_server(&self) -> Option<&String> {
        self.analysis.tool_gaps.first().filter(|_| self.analysis.tools.is_empty())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    /// One SHA-256 over the paths and contents of the files.
    pub digest: String,
    pub manifest: Manifest,
    pub files: Vec<SourceFile>,
    /// In the order of registration. A name is repeated where alternative modules define it differently.
    pub tools: Vec<Declared>,
    pub prompts: Vec<Declared>,
    pub resources: Vec<Declared>,
    pub instructions: Option<String>,
    /// Why the list of tools may lack something.
    pub tool_gaps: Vec<String>,
    /// Those of `tool_gaps` that leave no code unread: the tool's handler was followed, but its name is not known.
    pub naming_gaps: Vec<String>,
    /// Why some text that a model gets may be missing from the definitions.
    pub text_gaps: Vec<String>,
    pub flows: Vec<Flow>,
    /// Sinks that an argument reaches only behind a guard that holds.
    pub guarded: Vec<Guarded>,
    /// Code that the search for flows did not reach.
    pub flow_gaps: Vec<Remark>,
    /// What the code does that may do harm, and whose effect cannot be read from it.
    pub doubts: Vec<Doubt>,
    /// Libraries that are given an argument, and whose use of it is not known.
    pub handoffs: Vec<Remark>,
    /// The names of the libraries among those. The others are described, as "an event or a queue" is.
    pub handoff_libraries: Vec<String>,
    pub transports: Vec<Transport>,
    /// Listeners that do not serve MCP. Each note is the address.
    pub side_listeners: Vec<Remark>,
    /// For each tool whose results hold fixed prose, the list of those texts.
    pub results: Vec<Declared>,
    pub hooks: Vec<Remark>,
    pub lock: Option<LockFile>,
    pub variables: Vec<Variable>,
    pub calls: Vec<OutsideCall>,
    /// Hosts in the code's URLs, whether or not a request to them was seen.
    pub named_hosts: Vec<Remark>,
    pub telemetry: Vec<Remark>,
    pub telemetry_switches: Vec<Switch>,
    pub secrets: Vec<Remark>,
    /// Where a tool's arguments are written to a log.
    pub logged_arguments: Vec<Remark>,
    /// The README and its like, by path.
    pub docs: BTreeMap<String, String>,
    #[serde(default)]
    pub needs: Vec<Need>,
    #[serde(default)]
    pub proxy: Option<Proxy>,
    #[serde(default)]
    pub compiled: Option<Compiled>,
    /// The server's language, if it is one that is not analysed.
    #[serde(default)]
    pub other_language: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mcpb: Option<Mcpb>,
}

impl Analysis {
    /// Why some of the code that matters was not read or followed. Empty if all of it was.
    pub fn unread(&self) -> Vec<String> {
        let mut reasons: Vec<String> =
            self.tool_gaps.iter().filter(|gap| !self.naming_gaps.contains(gap)).cloned().collect();
        for gap in &self.flow_gaps {
            // A file that was lost is a gap of both kinds.
            if !reasons.iter().any(|known| known.contains(&gap.note)) {
                reasons.push(gap.located());
            }
        }
        reasons
    }

    /// A folder of installed dependencies among the files.
    pub fn installed_folder(&self) -> Option<&str> {
        let is_installed = |path: &&str| {
            // A bundle's versions may be those of a folder that pip has installed into.
            path.ends_with("node_modules/")
                || path.ends_with("site-packages/")
                || (path.ends_with('/') && self.lock.as_ref().is_some_and(|lock| lock.file == *path))
        };
        self.files.iter().map(|file| file.path.as_str()).find(is_installed)
    }

    /// Each tool once, by its first definition.
    pub fn distinct_tools(&self) -> impl Iterator<Item = &Declared> {
        let mut seen = std::collections::HashSet::new();
        self.tools.iter().filter(move |tool| seen.insert(&tool.name))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Manifest {
    /// Empty where the target has none.
    pub file: String,
    pub ecosystem: Option<Ecosystem>,
    pub name: Option<String>,
    pub version: Option<String>,
    pub repository: Option<String>,
    /// The commands that it installs.
    pub commands: Vec<String>,
    /// As written: `name@range` for npm, a requirement for Python, `path@version` for Go.
    pub dependencies: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SourceFile {
    pub path: String,
    pub status: Coverage,
    pub reason: String,
    /// Zero for a file that is not text.
    pub lines: u32,
    /// Absent where the contents were not unpacked.
    pub sha256: Option<String>,
    /// It is in a language that is analysed.
    pub is_code: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    Read,
    Partial,
    Skipped,
}

/// Something in the code that only a person can settle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    /// The id of its kind, and what holds for all of that kind.
    pub kind: String,
    pub title: String,
    /// The file or module that it is about, if any.
    pub about: String,
    pub note: String,
    /// What to read.
    pub settle: String,
    #[serde(flatten)]
    pub place: Place,
}

/// A variable, flag or option that turns telemetry on or off.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Switch {
    pub name: String,
    pub default: TelemetryDefault,
    #[serde(flatten)]
    pub place: Place,
}

/// Whether telemetry is sent when nothing is set. Of several signs, the greatest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TelemetryDefault {
    #[default]
    Unknown,
    Off,
    On,
}

/// A tool, prompt or resource.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Declared {
    pub name: String,
    #[serde(flatten)]
    pub place: Place,
    /// In the form of a listing's entry, as far as the source shows it. `…` stands for text that is made at run time.
    pub definition: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Transport {
    pub kind: TransportKind,
    #[serde(flatten)]
    pub place: Place,
    /// It is an HTTP transport that is used unless a setting says otherwise.
    pub is_default: bool,
    /// The address that it binds unless told otherwise, where the source shows one.
    pub bind: Option<String>,
    pub origin_check: Option<Remark>,
    pub authentication: Option<Remark>,
    /// The authentication is off unless it is configured.
    pub is_authentication_optional: bool,
    pub open_cors: Option<Remark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TransportKind {
    Stdio,
    Http,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LockFile {
    pub file: String,
    pub ecosystem: Ecosystem,
    /// Names and versions, without those for development alone where the file marks them.
    pub packages: Vec<(String, String)>,
    /// The names that the file marks as needed only by other dependencies.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub indirect: BTreeSet<String>,
    /// The names that it takes from outside the registry.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub foreign: BTreeSet<String>,
    /// Installing the published package honours it.
    pub binds_installs: bool,
    /// Why the list may lack something.
    pub gap: Option<String>,
}
