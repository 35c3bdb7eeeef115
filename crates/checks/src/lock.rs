//! The lock file's contents: what was approved of each server, and what is true of it now.

use std::collections::BTreeMap;

use mcpassay_model::paths::{normalize, within};
use mcpassay_model::{CodePath, Server};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::check::Subject;
use crate::seen::{Seen, tools_of};

pub const FORMAT_VERSION: u32 = 1;

/// Every map in it is sorted, so the file is the same wherever it is written.
#[derive(Debug, Serialize, Deserialize)]
pub struct Lock {
    pub version: u32,
    /// By config file, then by server.
    pub configs: BTreeMap<String, BTreeMap<String, Pin>>,
}

/// The lock, with the name that it gives one server's config file.
#[derive(Clone, Copy)]
pub struct Locked<'a> {
    pub lock: &'a Lock,
    pub config: &'a str,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pin {
    /// The fields that decide what starts, with secrets masked.
    pub launch: BTreeMap<String, String>,
    /// Packages, images and scripts.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub code: BTreeMap<String, Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offer: Option<Offer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Code {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub integrity: Option<String>,
}

/// What a server gives a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<LockedTool>,
    pub tools: BTreeMap<String, LockedTool>,
    /// The tools were read from the package's source. They are then compared only with tools that were read so too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_source: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LockedTool {
    pub hash: String,
    /// For the reviewer and for diffs. The hash alone decides.
    pub definition: Value,
}

impl LockedTool {
    fn of(definition: Value) -> Self {
        Self { hash: format!("sha256:{}", mcpassay_model::sha256(definition.to_string().as_bytes())), definition }
    }
}

impl Offer {
    pub fn instructions_hash(&self) -> Option<&String> {
        self.instructions.as_ref().map(|text| &text.hash)
    }
}

/// What is true of a server now.
pub struct Observed {
    pub pin: Pin,
    /// The code that could not be looked up, each with the reason.
    pub unknown: Vec<(String, String)>,
    /// Why its tools may not all be there.
    pub tool_gap: Option<String>,
}

/// A server's name in the lock. One that a user's file lists under a project has that project in front.
pub fn name_of(server: &Server) -> String {
    server.listed_under.as_ref().map_or_else(|| server.name.clone(), |project| format!("{project}: {}", server.name))
}

impl Locked<'_> {
    pub fn pin(&self, server: &Server) -> Option<&Pin> {
        self.lock.configs.get(self.config)?.get(&name_of(server))
    }
}

/// The files whose contents are locked. A binary outside the project differs from machine to machine.
pub fn hashed_files(server: &Server) -> impl Iterator<Item = &CodePath> {
    let launch = &server.launch;
    let own_binaries = launch
        .binaries()
        .chain(&launch.helpers)
        .filter(|code| code.path.contains(['/', '\\']) && within(&normalize(&code.path, None), ".").is_some());
    launch.scripts().filter_map(|script| script.path.as_ref()).chain(own_binaries)
}

/// Where a file is, as a key that two projects cannot share.
pub fn location(server: &Server, code: &CodePath) -> String {
    match (within(code.resolved(), "."), &server.project) {
        (Some(inside), Some(project)) => format!("{project}/{inside}"),
        _ => code.resolved().to_owned(),
    }
}

impl Pin {
    /// A stored definition is masked, so tools are compared by their hashes.
    pub fn is_same(&self, other: &Self) -> bool {
        let hashes = |pin: &Self| {
            pin.offer.as_ref().map(|offer| {
                (
                    offer.instructions_hash().cloned(),
                    offer.tools.values().map(|tool| tool.hash.clone()).collect::<Vec<_>>(),
                )
            })
        };
        (&self.launch, &self.code, hashes(self)) == (&other.launch, &other.code, hashes(other))
    }
}

pub fn observe(subject: &Subject<'_>) -> Observed {
    let (launch, records) = (&subject.server.launch, subject.records);
    let because = |reason: Option<&str>, otherwise: &str| reason.unwrap_or(otherwise).to_owned();
    let packages = launch.packages().filter(|package| package.ecosystem.has_public_records()).map(|package| {
        let found = subject.package_record(package).map_err(str::to_owned).and_then(|record| {
            let release = record
                .release()
                .ok_or_else(|| because(record.project.failure(), "the registry has no such release"))?;
            Ok(Code { version: Some(release.version.clone()), integrity: release.integrity.clone() })
        });
        (format!("{}:{}", package.ecosystem.prefix(), package.canonical_name()), found)
    });
    let images = launch.containers().filter_map(|container| container.image.as_ref()).map(|image| {
        let lookup = records.images.get(&image.written).map(|record| &record.manifest);
        let digest = image.digest.clone().or_else(|| Some(lookup?.found()?.digest.clone()));
        let why =
            || because(lookup.map_or(Some(subject.not_asked()), |it| it.failure()), "the registry has no such image");
        (
            format!("oci:{}", image.full_name()),
            digest.map(|digest| Code { version: None, integrity: Some(digest) }).ok_or_else(why),
        )
    });
    let files = hashed_files(subject.server).map(|code| {
        let hash = records.file_hashes.get(&location(subject.server, code)).cloned();
        (
            format!("file:{}", code.path),
            hash.map(|hash| Code { version: None, integrity: Some(hash) })
                .ok_or_else(|| "it is not a readable file of up to 256 MiB on this machine".to_owned()),
        )
    });

    let mut observed = Observed {
        pin: Pin { launch: subject.server.written.clone(), ..Pin::default() },
        unknown: Vec::new(),
        tool_gap: None,
    };
    for (name, found) in packages.chain(images).chain(files) {
        match found {
            Ok(code) => _ = observed.pin.code.insert(name, code),
            Err(reason) => observed.unknown.push((name, reason)),
        }
    }
    let unhashed =
        launch.packages().filter(|package| !package.ecosystem.has_public_records()).map(|package| package.to_string());
    let unhashed = unhashed
        .chain(launch.scripts().filter(|script| script.path.is_none()).map(|_| "its module or inline code".to_owned()));
    observed.unknown.extend(unhashed.map(|name| (name, "only its launch line can be locked".to_owned())));
    match tools_of(subject.server, records) {
        Some(Seen { list, is_from_source, .. }) => {
            let tools = list.tools.iter().map(|tool| {
                (tool.name.clone(), LockedTool { hash: tool.hash.clone(), definition: sorted(tool.definition.clone()) })
            });
            // A second tool of one name is approved under a name of its own.
            let repeated = list
                .others
                .get("repeated tool")
                .into_iter()
                .flatten()
                .map(|definition| sorted(definition.clone()))
                .enumerate();
            let repeated = repeated.map(|(at, definition)| {
                (
                    format!("{} (repeat {})", definition["name"].as_str().unwrap_or_default(), at + 1),
                    LockedTool::of(definition),
                )
            });
            observed.pin.offer = Some(Offer {
                instructions: list.instructions.as_deref().map(|text| LockedTool::of(text.into())),
                tools: tools.chain(repeated).collect(),
                from_source: is_from_source,
            });
            observed.tool_gap = list.gaps.first().cloned();
        }
        None => observed.tool_gap = Some(subject.why_no_tools().into_owned()),
    }
    observed
}

fn sorted(mut value: Value) -> Value {
    value.sort_all_objects();
    value
}

impl Observed {
    /// The pin to store. What could not be looked up keeps what the lock held.
    pub fn accepted_over(mut self, earlier: Option<&Pin>) -> Pin {
        let Some(earlier) = earlier else { return self.pin };
        let kept = self.unknown.into_iter().filter_map(|(name, _)| Some((earlier.code.get(&name)?.clone(), name)));
        self.pin.code.extend(kept.map(|(code, name)| (name, code)));
        // Tools that were served are better evidence than tools that were read.
        let is_read = self.pin.offer.as_ref().is_some_and(|offer| offer.from_source);
        if is_read && earlier.offer.as_ref().is_some_and(|held| !held.from_source) {
            self.pin.offer.clone_from(&earlier.offer);
        }
        let lacks_some =
            |held: &&Offer| self.tool_gap.is_some() && !is_read && (self.pin.offer.is_none() || !held.from_source);
        if let Some(held) = earlier.offer.as_ref().filter(lacks_some) {
            let offer = self.pin.offer.get_or_insert_with(|| held.clone());
            held.tools
                .iter()
                .for_each(|(name, tool)| _ = offer.tools.entry(name.clone()).or_insert_with(|| tool.clone()));
        }
        self.pin
    }
}
