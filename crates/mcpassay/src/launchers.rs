//! Following a package into the dependencies that hold its server, a round at a time.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use futures::future::join_all;
use mcpassay_analysis::isolated::Input;
use mcpassay_analysis::package::joining::{Joined, MOST_DEPENDENCIES, MOST_GUESSES, MOST_ROUNDS, Start, folder_for};
use mcpassay_collect::{Archive, ArchiveFault, Collector, Install, NoPick, Pick, sdk};
use mcpassay_model::source::{Followed, Hindrance, Need, Reliance, Source, Unfollowed, is_for_one_platform};
use mcpassay_model::text::and_list;
use mcpassay_model::{Ecosystem, Package, Region, sha256};
use serde::{Deserialize, Serialize};

use crate::sources::{Reader, read_archive};

const MAX_DEPENDENCY_BYTES: usize = 32 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;

/// The package whose dependencies are followed.
#[derive(Clone, Copy)]
pub enum Root<'r> {
    Release(&'r Archive, &'r Package, &'r str),
    Repository(&'r Archive),
    Local(&'r LocalRoot),
}

/// A folder or an archive on this machine. A bundle keeps its analyses and not its files.
#[derive(Default, Serialize, Deserialize)]
pub struct LocalRoot {
    /// Absent in a replay, which reads nothing here.
    #[serde(skip)]
    pub path: Option<PathBuf>,
    pub archive_sha256: Option<String>,
    /// By the dependencies that were joined to it.
    analyses: Mutex<BTreeMap<String, Result<Source, String>>>,
}

impl LocalRoot {
    pub fn new(path: PathBuf, archive_sha256: Option<String>) -> Self {
        Self { path: Some(path), archive_sha256, ..Self::default() }
    }

    async fn read_with(&self, reader: Reader<'_>, joined: Vec<(Joined, Archive)>) -> Result<Source, String> {
        let analyses = || self.analyses.lock().unwrap_or_else(PoisonError::into_inner);
        let key = Vec::from_iter(joined.iter().map(|(it, _)| it.folder.as_str())).join(" ");
        if let Some(known) = analyses().get(&key) {
            return known.clone();
        }
        let (path, hash) = (self.path.clone().ok_or("its files are not at hand")?, self.archive_sha256.clone());
        let read = move |reader: Reader<'_>| match hash {
            None => reader.read_with(Input::Folder(&path), &joined),
            Some(hash) => match read_archive(&path) {
                Ok(bytes) if sha256(&bytes) == hash => {
                    reader.read_with(crate::sources::packed(&bytes, crate::mcpb::is_named_as_one(&path)), &joined)
                }
                _ => Err("the archive changed during the review".into()),
            },
        };
        let source = reader.in_background(read).await;
        analyses().insert(key, source.clone());
        source
    }
}

struct Dependency {
    pick: Pick,
    joined: Joined,
    archive: Archive,
    receipts: Vec<String>,
}

struct Following {
    ecosystem: Ecosystem,
    is_offline: bool,
    source: Source,
    followed: Vec<Dependency>,
    unfollowed: Vec<Unfollowed>,
}

impl Reader<'_> {
    /// Analyses a package again with the dependencies that its analysis `own` needs, if any.
    pub async fn follow(self, root: Root<'_>, own: Source, collector: Option<&Collector<'_>>) -> Source {
        let Some(ecosystem) = own.analysis.manifest.ecosystem else { return own };
        let mut state = Following {
            ecosystem,
            is_offline: self.is_offline,
            source: own,
            followed: Vec::new(),
            unfollowed: Vec::new(),
        };
        match collector {
            _ if state.open_needs().is_empty() => {}
            Some(collector) => Box::pin(state.run(self, root, collector)).await,
            None => state.give_up(Hindrance::Offline, ""),
        }
        state.finish()
    }
}

impl Following {
    async fn run(&mut self, reader: Reader<'_>, root: Root<'_>, collector: &Collector<'_>) {
        let (release, is_checkout) = match root {
            Root::Release(_, package, version) => (Some((package, version)), false),
            Root::Repository(_) => (None, true),
            Root::Local(local) => (None, local.archive_sha256.is_none()),
        };
        let analysis = &self.source.analysis;
        let lock =
            analysis.lock.as_ref().filter(|it| it.ecosystem == self.ecosystem && (it.binds_installs || is_checkout));
        let install = collector.install(self.ecosystem, release, &analysis.manifest, lock).await;
        let Some(install) = install.found() else {
            return self.give_up(Hindrance::Unavailable, install.failure().unwrap_or_default());
        };
        for round in 0.. {
            let mut wanted = self.choose(install);
            let room = if round < MOST_ROUNDS { MOST_DEPENDENCIES.saturating_sub(self.followed.len()) } else { 0 };
            for (pick, _) in wanted.split_off(room.min(wanted.len())) {
                self.hinder(&pick.name, Hindrance::PastLimit, "");
            }
            let before = self.followed.len();
            self.fetch(wanted, collector).await;
            if self.followed.len() == before {
                return;
            }
            let joined = self.followed.iter().map(|it| (it.joined.clone(), it.archive.clone())).collect();
            let source = match root {
                Root::Release(archive, ..) | Root::Repository(archive) => reader.source_of(archive, joined).await,
                Root::Local(local) => local.read_with(reader, joined).await,
            };
            match source {
                Ok(source) => self.source = source,
                Err(reason) => {
                    let lost = self.followed.split_off(before);
                    return lost.iter().for_each(|it| self.hinder(&it.pick.name, Hindrance::Unreadable, &reason));
                }
            }
        }
    }

    fn lacks_tools(&self) -> bool {
        self.source.why_no_server().is_some()
    }

    /// The needs that may be on the way to the tools. A package with tools of its own needs only what serves them.
    fn open_needs(&self) -> Vec<Need> {
        let is_launcher = self.lacks_tools() || !self.followed.is_empty();
        let is_open = |need: &&Need| {
            let mut met = self.followed.iter().map(|it| &it.pick.name).chain(self.unfollowed.iter().map(|it| &it.name));
            (is_launcher || need.reliance == Reliance::ServesThrough)
                && !is_for_one_platform(&need.name)
                && !sdk::is_link(self.ecosystem, &need.name)
                && !met.any(|name| *name == need.name)
        };
        let mut needs: Vec<_> = self.source.analysis.needs.iter().filter(is_open).cloned().collect();
        needs.sort_by(|a, b| a.name.cmp(&b.name).then(b.reliance.cmp(&a.reliance)));
        needs.dedup_by(|a, b| a.name == b.name);
        needs
    }

    /// The releases to add next. Those that serve, are started or build on an SDK come first, and guesses only after them.
    fn choose(&mut self, install: &Install) -> Vec<(Pick, Joined)> {
        let (mut sure, mut guesses) = (Vec::new(), Vec::new());
        for Need { name, declared_in, reliance, .. } in self.open_needs() {
            let dependent = self.followed.iter().find(|it| Some(&it.joined.folder) == declared_in.as_ref());
            let is_sure = reliance == Reliance::ServesThrough || (reliance != Reliance::Loads && self.lacks_tools());
            let start = match reliance {
                Reliance::Starts(module) => module.map_or(Start::Commands, Start::Module),
                _ => Start::Nothing,
            };
            match install.pick(dependent.map(|it| &it.pick), &name) {
                Ok(pick) => {
                    let folder = folder_for(self.ecosystem, &name, &pick.version);
                    let list = if is_sure || install.builds_on_sdk(&pick) { &mut sure } else { &mut guesses };
                    list.push((pick, Joined { ecosystem: self.ecosystem, name, folder, start }));
                }
                Err(NoPick::Failed(reason)) => self.hinder(&name, Hindrance::Unavailable, &reason),
                Err(NoPick::Unresolved(reason)) => self.hinder(&name, Hindrance::Missing, &reason),
                Err(NoPick::NotInstalled) if is_sure => {
                    self.hinder(&name, Hindrance::Missing, "an install leaves it out")
                }
                Err(NoPick::NotInstalled) => {}
            }
        }
        if sure.is_empty() && self.lacks_tools() && self.unfollowed.is_empty() && guesses.len() <= MOST_GUESSES {
            sure = guesses;
        }
        let other_versions = self.other_versions(install, &sure);
        sure.extend(other_versions);
        sure
    }

    /// Where npm gives a dependent another version than the one at the top, that one goes below the dependent.
    fn other_versions(&self, install: &Install, new: &[(Pick, Joined)]) -> Vec<(Pick, Joined)> {
        let all = || self.followed.iter().map(|it| (&it.pick, &it.joined)).chain(new.iter().map(|it| (&it.0, &it.1)));
        let mut found: Vec<(Pick, Joined)> = Vec::new();
        for (dependent, place) in all().filter(|_| self.ecosystem == Ecosystem::Npm) {
            for (top, at_top) in all().filter(|(it, at)| at.folder == folder_for(self.ecosystem, &it.name, "")) {
                let folder = format!("{}/{}", place.folder, at_top.folder);
                let is_new = all().all(|(_, it)| it.folder != folder) && self.unfollowed.is_empty();
                let own =
                    install.pick(Some(dependent), &top.name).ok().filter(|it| is_new && it.version != top.version);
                found.extend(own.map(|own| (own, Joined { folder, start: Start::Nothing, ..at_top.clone() })));
            }
        }
        found
    }

    async fn fetch(&mut self, wanted: Vec<(Pick, Joined)>, collector: &Collector<'_>) {
        /// Bounds the bytes that are held before the total is tested.
        const AT_ONCE: usize = 4;
        for batch in wanted.chunks(AT_ONCE) {
            let packages: Vec<_> =
                batch.iter().map(|(it, _)| Package::new(self.ecosystem, &it.name, None, Region::FILE_START)).collect();
            let fetches = batch.iter().zip(&packages);
            let fetches =
                fetches.map(|(it, package)| collector.checked_archive(package, &it.0.version, MAX_DEPENDENCY_BYTES));
            for ((pick, joined), (lookup, fault)) in batch.iter().cloned().zip(join_all(fetches).await) {
                let held: usize = self.followed.iter().map(|it| it.archive.bytes.len()).sum();
                let cause = match (lookup.found().cloned(), fault) {
                    (Some(archive), _) if held + archive.bytes.len() <= MAX_TOTAL_BYTES => {
                        self.followed.push(Dependency { pick, joined, archive, receipts: lookup.receipts });
                        continue;
                    }
                    (Some(_), _) | (_, Some(ArchiveFault::TooLarge)) => Hindrance::TooLarge,
                    (_, Some(ArchiveFault::WrongHash)) => Hindrance::WrongHash,
                    (_, Some(ArchiveFault::Gone)) => Hindrance::Missing,
                    _ => Hindrance::Unavailable,
                };
                self.hinder(&pick.name, cause, lookup.failure().unwrap_or_default());
            }
        }
    }

    /// Nothing can be resolved. Code that has a transport of its own is not taken to need all that it loads.
    fn give_up(&mut self, cause: Hindrance, detail: &str) {
        let is_launcher = self.source.analysis.transports.is_empty();
        for need in self.open_needs().iter().filter(|it| is_launcher || it.reliance != Reliance::Loads) {
            self.hinder(&need.name, cause, detail);
        }
    }

    fn hinder(&mut self, name: &str, cause: Hindrance, detail: &str) {
        let cause = if self.is_offline && cause == Hindrance::Unavailable { Hindrance::Offline } else { cause };
        let gap = format!("its dependency {name} {}", explanation(cause, detail));
        self.unfollowed.push(Unfollowed { ecosystem: self.ecosystem, name: name.to_owned(), cause, gap });
    }

    fn finish(self) -> Source {
        let Self { ecosystem, mut source, followed, unfollowed, .. } = self;
        let (offline, others): (Vec<_>, Vec<_>) = unfollowed.iter().partition(|it| it.cause == Hindrance::Offline);
        let names = Vec::from_iter(offline.iter().map(|it| &it.name));
        let offline = (!names.is_empty()).then(|| {
            format!("start-up goes on in {}, which {}", and_list(&names), explanation(Hindrance::Offline, ""))
        });
        // They come first, since the other gaps may only follow from them.
        source.analysis.tool_gaps.splice(..0, others.iter().map(|it| it.gap.clone()).chain(offline));
        source.tools = mcpassay_collect::tools::declared_in(&source.analysis);
        let followed = followed.into_iter().map(|Dependency { pick, joined, archive, receipts }| Followed {
            ecosystem,
            name: pick.name,
            version: pick.version,
            sha256: archive.sha256,
            path: format!("{}/", joined.folder),
            receipts,
        });
        Source { followed: followed.collect(), unfollowed, ..source }
    }
}

fn explanation(cause: Hindrance, detail: &str) -> String {
    const BY_HAND: &str = "review that package by itself";
    match cause {
        Hindrance::Offline => "cannot be fetched offline; run this again without --offline".into(),
        Hindrance::Missing => format!("is missing ({detail}); check that it is published in your registry"),
        Hindrance::Unavailable => format!("could not be had ({detail}); check your registry, and try again"),
        Hindrance::TooLarge => format!(
            "is too large: the limits are {} MiB for one and {} MiB for all; {BY_HAND}",
            MAX_DEPENDENCY_BYTES >> 20,
            MAX_TOTAL_BYTES >> 20
        ),
        Hindrance::WrongHash => {
            "does not have the hash that the registry gives for it; do not install it, and tell the registry".into()
        }
        Hindrance::Unreadable => format!("could not be analysed with it ({detail}); {BY_HAND}"),
        Hindrance::PastLimit => {
            format!("is past the limit of {MOST_DEPENDENCIES} dependencies, {MOST_ROUNDS} deep; {BY_HAND}")
        }
    }
}
