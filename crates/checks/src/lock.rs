//! The lock file's contents: what was approved of each server, and what is true of it now.

use std::collections::BTreeMap;

use mcpassay_model::{Code, Finding, Footprint, Target};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::check::ServerFacts;
use crate::seen::{Seen, sources_of, tools_of};

pub const FORMAT_VERSION: u32 = 2;

/// Every map in it is sorted, so the file is the same wherever it is written.
#[derive(Debug, Serialize, Deserialize)]
pub struct Lock {
    pub version: u32,
    /// By config file, then by server.
    pub configs: BTreeMap<String, BTreeMap<String, Pin>>,
}

/// A configured server as the lock sees it.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    /// The names that the lock gives its config and itself.
    pub config: String,
    pub name: String,
    /// The fields that decide what starts, with secrets masked.
    pub launch: BTreeMap<String, String>,
    pub footprint: Footprint,
    /// What the lock holds of it.
    pub approved: Option<Pin>,
    /// It runs local code that a lock of format 1 did not record, and that is left out of `footprint`.
    pub has_unlocked_code: bool,
    /// Only the lock has it: its config does not, or is gone.
    pub is_removed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pin {
    /// It was approved in format 1, and is compared only in what that recorded.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_format_1: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub disabled: bool,
    /// The fields that decide what starts, with secrets masked.
    pub launch: BTreeMap<String, String>,
    /// Packages, images and local code.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub code: BTreeMap<String, Code>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offer: Option<Offer>,
}

/// What a server gives a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Offer {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<LockedTool>,
    pub tools: BTreeMap<String, LockedTool>,
    /// The tools were read from code. They are then compared only with tools that were read so too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_source: bool,
    /// Some of what the server offers could not be listed when it was approved.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// The tools are those of the hosted server that its code is a proxy for.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub proxied: bool,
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
    fn hashes(&self) -> impl Iterator<Item = &String> {
        self.instructions.iter().chain(self.tools.values()).map(|text| &text.hash)
    }
}

/// What a run of `lock` did with a server.
#[derive(Clone, Copy, PartialEq, Serialize, schemars::JsonSchema, Default)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Added,
    Updated,
    #[default]
    Unchanged,
    Removed,
    /// It is not approved: it holds a danger, could not be looked up for malware, or its archive or script could not be read.
    LeftOut,
}

impl Lock {
    /// Approves one server, or leaves it out. An earlier approval of other code or tools then stays as it is. Also gives
    /// the number of its tools.
    pub fn settle(&mut self, observed: Observed, dangers: &[&Finding], has_gap: bool) -> (State, Option<usize>) {
        let pins = self.configs.entry(observed.config.clone()).or_default();
        let name = observed.name.clone();
        let earlier = pins.get(&name);
        let pin = observed.accepted_over(earlier);
        let tools = pin.offer.as_ref().map(|offer| offer.tools.len());
        if has_gap || !dangers.is_empty() {
            if earlier.is_some_and(|earlier| dangers.iter().any(|danger| earlier.covers(danger, &pin))) {
                pins.remove(&name);
            }
            return (State::LeftOut, tools);
        }
        let state =
            earlier.map_or(State::Added, |old| if old.is_same(&pin) { State::Unchanged } else { State::Updated });
        pins.insert(name, pin);
        (state, tools)
    }
}

/// What is true of a server now.
#[derive(Debug)]
pub struct Observed {
    /// The names that the lock gives its config and itself.
    pub config: String,
    pub name: String,
    pub pin: Pin,
    /// The code that could not be looked up, each with the reason.
    pub unknown: BTreeMap<String, String>,
    /// Why its tools may not all be there.
    pub tool_gap: Option<String>,
}

/// Whether a name in [`Pin::code`] is a package's, an image's or a repository's, which a service is asked about.
pub fn is_published(name: &str) -> bool {
    ["npm:", "pypi:", "oci:", "github:"].iter().any(|kind| name.starts_with(kind))
}

/// Whether a piece that could not be read is a file of code at a known path, without which an approval says nothing.
pub fn is_missing_code(subject: &ServerFacts<'_>, name: &str) -> bool {
    let path = name.strip_prefix("file:").or_else(|| name.strip_prefix("compose:"));
    let is_at_known_path = path.is_some_and(|path| mcpassay_model::paths::leading_variable(path).is_none());
    is_at_known_path && subject.records.is_online && !subject.server.disabled
}

impl Pin {
    fn is_same(&self, other: &Self) -> bool {
        (self.from_format_1, self.disabled, &self.launch, &self.code)
            == (other.from_format_1, other.disabled, &other.launch, &other.code)
            && self.has_same_tools(other)
    }

    /// A stored definition is masked, so tools are compared by their hashes.
    fn has_same_tools(&self, other: &Self) -> bool {
        match (&self.offer, &other.offer) {
            (Some(own), Some(other)) => own.hashes().eq(other.hashes()),
            (own, other) => own.is_none() && other.is_none(),
        }
    }

    /// Whether this earlier approval covers the very thing in which `danger` was found, in the server that is now `now`.
    fn covers(&self, danger: &Finding, now: &Self) -> bool {
        if danger.check_id == crate::audit::VULNERABILITY.id {
            let mut packages = now.code.iter().filter(|(name, _)| is_published(name));
            packages.all(|(name, code)| self.code.get(name).is_some_and(|held| held.version == code.version))
        } else if danger.check_id.starts_with("source.") {
            self.code == now.code
        } else {
            self.has_same_tools(now)
        }
    }
}

pub fn observe(subject: &ServerFacts<'_>, entry: &Entry) -> Observed {
    let (launch, records) = (&subject.server.launch, subject.records);
    let because = |reason: Option<&str>, otherwise: &str| reason.unwrap_or(otherwise).to_owned();
    let packages = launch.packages().filter(|package| package.ecosystem.has_public_records()).map(|package| {
        let found = subject.package_record(package).map_err(str::to_owned).and_then(|record| {
            let release = record
                .release()
                .ok_or_else(|| because(record.project.failure(), "the registry has no such release"))?;
            Ok(Code { version: Some(release.version.clone()), integrity: release.integrity.clone(), ..Code::default() })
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
            digest.map(|digest| Code { integrity: Some(digest), ..Code::default() }).ok_or_else(why),
        )
    });

    let mut observed = Observed {
        config: entry.config.clone(),
        name: entry.name.clone(),
        pin: Pin {
            disabled: subject.server.disabled,
            launch: entry.launch.clone(),
            code: entry.footprint.found.clone(),
            ..Pin::default()
        },
        unknown: entry.footprint.unknown.clone(),
        tool_gap: None,
    };
    for (name, found) in packages.chain(images) {
        match found {
            Ok(code) => _ = observed.pin.code.insert(name, code),
            Err(reason) => _ = observed.unknown.insert(name, reason),
        }
    }
    observed.add_dependencies(subject, entry);
    let unhashed =
        launch.packages().filter(|package| !package.ecosystem.has_public_records()).map(|package| package.to_string());
    observed.unknown.extend(unhashed.map(|name| (name, "only its launch line can be locked".to_owned())));
    match tools_of(subject.server, records) {
        Some(Seen { list, source, .. }) => {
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
                from_source: source.is_some(),
                proxied: source.is_none() && subject.server.proxied_urls().next().is_some(),
                partial: source.is_none() && !list.gaps.is_empty(),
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
    /// Adds the dependencies that hold the server's code, and the commit that a program is said to be built from.
    fn add_dependencies(&mut self, subject: &ServerFacts<'_>, entry: &Entry) {
        let mut gap = subject.server.code.iter().find_map(|code| code.failure());
        for (source, _) in sources_of(subject.server) {
            for dependency in &source.followed {
                // A second version is named after its place, as in `npm:dependent/node_modules/name`.
                let nested = dependency.path.trim_end_matches('/').strip_prefix("node_modules/");
                let name = format!("{}:{}", dependency.ecosystem.prefix(), nested.unwrap_or(&dependency.name));
                let (version, hash) = (dependency.version.clone(), format!("sha256:{}", dependency.sha256));
                let code = Code { version: Some(version), integrity: Some(hash), ..Code::default() };
                self.pin.code.entry(name).or_insert(code);
            }
            // A local program is locked by its hash if it is the project's, and otherwise differs between machines.
            let is_local = matches!(subject.server.launch.server(), Some(Target::Binary(_)));
            if let Some(built) = source.built.as_ref().filter(|_| !is_local) {
                if let Some((repository, commit)) = built.target().as_ref().and_then(|it| it.split_once('@')) {
                    let code = Code { version: Some(commit.to_owned()), ..Code::default() };
                    self.pin.code.insert(repository.to_ascii_lowercase(), code);
                }
                gap = gap.or(built.gap.as_deref());
            }
            for (folder, hash) in source.analysis.mcpb.iter().flat_map(|mcpb| &mcpb.shipped) {
                let code = Code { integrity: Some(format!("sha256:{hash}")), ..Code::default() };
                self.pin.code.insert(format!("shipped:./{folder}"), code);
            }
            for lost in &source.unfollowed {
                self.unknown.insert(format!("{}:{}", lost.ecosystem.prefix(), lost.name), lost.gap.clone());
                gap = gap.or(Some(&lost.gap));
            }
        }
        // What lies behind code that could not be read is out of sight with it.
        let Some((approved, gap)) = entry.approved.as_ref().filter(|it| it.launch == entry.launch).zip(gap) else {
            return;
        };
        for name in approved.code.keys().filter(|name| is_published(name) && !self.pin.code.contains_key(*name)) {
            self.unknown.entry(name.clone()).or_insert_with(|| gap.to_owned());
        }
    }

    /// Whether local code that the launch names, and that `earlier` recorded, cannot be read here.
    pub fn misses_local_code_of(&self, earlier: &Pin) -> bool {
        let has_lost_some = earlier.code.keys().any(|name| !is_published(name) && !self.pin.code.contains_key(name));
        has_lost_some && self.unknown.keys().any(|name| !is_published(name))
    }

    /// The pin to store. What could not be looked up keeps what the lock held.
    fn accepted_over(mut self, earlier: Option<&Pin>) -> Pin {
        let Some(earlier) = earlier else { return self.pin };
        // What a missing script imports is out of sight with it.
        let lacks_local_code = self.pin.launch == earlier.launch && self.misses_local_code_of(earlier);
        for (name, code) in &earlier.code {
            if self.unknown.contains_key(name) || (lacks_local_code && !is_published(name)) {
                self.pin.code.entry(name.clone()).or_insert_with(|| code.clone());
            }
        }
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
