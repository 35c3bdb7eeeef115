//! Gathering every config that a run covers into one inventory.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use mcpassay_model::paths::{normalize, within};
use mcpassay_model::{ConfigFile, FileStatus, Problem, Scope, Server};

use crate::clients::UNKNOWN_CLIENT;
use crate::discover::{self, Candidate};
use crate::disk::{self, Disk};
use crate::document::{self, LineIndex, ReadError, Syntax};
use crate::edit::{self, Readers};
use crate::entry::{Contents, Grant, Reading, apply_grants};
use crate::excerpt::Source;
use crate::{Machine, Masker};

/// The name under which standard input is listed.
pub const STANDARD_INPUT: &str = "<stdin>";

#[derive(Debug, Default)]
pub struct Inventory {
    pub files: Vec<ConfigFile>,
    /// For each file, where it is and what of it may be shown.
    pub origins: Vec<Origin>,
    pub servers: Vec<Server>,
    /// The paths that the user named and that held no MCP config.
    pub empty_paths: Vec<String>,
    pub masker: Masker,
    /// The paths that the user named, made absolute.
    pub given_paths: Vec<PathBuf>,
}

#[derive(Debug, Default)]
pub struct Origin {
    /// Absolute. Absent for standard input.
    pub path: Option<PathBuf>,
    /// The folder that was audited for this file's sake: the one searched, or else the file's project.
    pub audited_folder: Option<PathBuf>,
    pub source: Source,
    pub literals: Vec<edit::Literal>,
    pub places: edit::places::Places,
    pub secret_edits: edit::SecretEdits,
}

#[derive(Debug, thiserror::Error)]
pub enum InventoryError {
    #[error("cannot open {path}: {cause}")]
    NoSuchPath { path: String, cause: std::io::Error },
    #[error("the configs hold too many secrets to mask: {0}")]
    Masking(#[from] aho_corasick::BuildError),
}

/// Builds an inventory, reading each file once however many ways lead to it.
pub struct Gatherer<'m> {
    machine: &'m Machine,
    disk: Disk<'m>,
    inventory: Inventory,
    /// For each file read, by its real path, whether it is an MCP config and the name that it was read by.
    seen: HashMap<PathBuf, (bool, PathBuf)>,
    readers: Readers,
    grants: Vec<Grant>,
    secrets: Vec<String>,
    /// Projects and workspace files that are named by files read, and not yet visited.
    named_projects: Vec<PathBuf>,
    /// The folder being read, and how the user wrote it.
    given: Option<(PathBuf, PathBuf)>,
    is_for_lock: bool,
}

impl<'m> Gatherer<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        Self {
            machine,
            disk: Disk::new(machine),
            inventory: Inventory::default(),
            seen: HashMap::new(),
            readers: Readers::default(),
            grants: Vec::new(),
            secrets: Vec::new(),
            named_projects: Vec::new(),
            given: None,
            is_for_lock: false,
        }
    }

    /// Also keeps each launch as it is written.
    pub fn for_lock(machine: &'m Machine) -> Self {
        Self { is_for_lock: true, ..Self::new(machine) }
    }

    /// The user's and the system's configs, the projects that they name, and the current folder.
    pub fn add_machine(&mut self) {
        let machine = self.machine;
        self.add_all(discover::on_machine(machine), None);
        let current = &machine.current_folder;
        // Searching a whole home folder or disk is for the user to ask for.
        if current.parent().is_some() && !machine.home.as_ref().is_some_and(|home| home.starts_with(current)) {
            self.search(current);
        }
        self.named_projects.extend(discover::recorded_projects(machine));
        self.named_projects.push(current.clone());
        self.visit_named_projects(true);
    }

    /// A folder to search, or a file to read whatever its name.
    pub fn add_path(&mut self, given: &Path) -> Result<(), InventoryError> {
        let path = self.machine.current_folder.join(given);
        let missing = |cause| InventoryError::NoSuchPath { path: given.display().to_string(), cause };
        self.inventory.given_paths.push(path.canonicalize().unwrap_or_else(|_| path.clone()));
        let holds_config = if path.metadata().map_err(missing)?.is_dir() {
            let folder = path.canonicalize().map_err(missing)?;
            self.given = Some((folder.clone(), given.to_owned()));
            self.search(&folder)
        } else {
            let folder = path.parent().unwrap_or(&path).canonicalize().map_err(missing)?;
            let candidate = discover::named(&folder.join(path.file_name().unwrap_or_default()));
            self.given = Some((folder, given.parent().unwrap_or(given).to_owned()));
            self.named_projects.clear();
            self.readers.add_project_of(&candidate);
            // The user may name a pipe, as `<(...)` does.
            let holds_config = self.add(&candidate, None, |path| document::read_limited(std::fs::File::open(path)?));
            let is_workspace = path.extension().is_some_and(|ending| ending == "code-workspace");
            holds_config | (is_workspace && self.visit_named_projects(false))
        };
        self.given = None;
        self.inventory.empty_paths.extend((!holds_config).then(|| given.display().to_string()));
        Ok(())
    }

    pub fn add_standard_input(&mut self, input: impl Read) {
        let root = Some(self.machine.current_folder.clone());
        let candidate = Candidate::new(STANDARD_INPUT.into(), &UNKNOWN_CLIENT, Scope::Project, root);
        if !self.add(&candidate, None, |_| document::read_limited(input)) {
            self.inventory.empty_paths.push(STANDARD_INPUT.to_owned());
        }
    }

    pub fn finish(mut self) -> Result<Inventory, InventoryError> {
        apply_grants(&self.grants, &mut self.inventory.servers, &self.inventory.files);
        self.inventory.masker = Masker::new(&self.secrets)?;
        edit::plan_secrets(&mut self.inventory, &self.readers, self.machine);
        Ok(self.inventory)
    }

    fn search(&mut self, folder: &Path) -> bool {
        let search = discover::search(folder);
        let holds_config = self.add_all(search.found, Some(folder));
        for (path, reason) in search.failures {
            let candidate = Candidate::new(path, &UNKNOWN_CLIENT, Scope::Project, None);
            self.record(&candidate, None, Err(Problem::whole_file(reason)));
        }
        holds_config
    }

    fn visit_named_projects(&mut self, with_parents: bool) -> bool {
        let (mut visited, mut holds_config) = (std::collections::HashSet::new(), false);
        while let Some(path) = self.named_projects.pop() {
            let Some(path) = path.canonicalize().ok().filter(|path| visited.insert(path.clone())) else { continue };
            let mut found = discover::in_project(&path);
            found.extend(discover::recognize(&path).filter(|_| path.is_file()));
            found.extend(if with_parents { discover::above_project(&path) } else { Vec::new() });
            holds_config |= self.add_all(found, None);
        }
        holds_config
    }

    fn add_all(&mut self, mut candidates: Vec<Candidate>, searched: Option<&Path>) -> bool {
        candidates.sort_by_key(Candidate::precedence);
        candidates.iter().fold(false, |any, candidate| self.add(candidate, searched, document::read_text) | any)
    }

    /// Reads a file unless it has been read. Says whether it is an MCP config.
    fn add(
        &mut self,
        candidate: &Candidate,
        searched: Option<&Path>,
        read: impl FnOnce(&Path) -> Result<String, ReadError>,
    ) -> bool {
        let real_path = candidate.path.canonicalize().unwrap_or_else(|_| candidate.path.clone());
        self.readers.add(&real_path, candidate);
        // Under another name, as through a link, a file that held no servers may be read differently.
        if let Some((is_config, _)) =
            self.seen.get(&real_path).filter(|(is_config, path)| *is_config || *path == candidate.path)
        {
            return *is_config;
        }
        self.disk.set_searched_folder(searched);
        let parsed = match read(&candidate.path) {
            Ok(text) => self.parse(candidate, text),
            Err(error) if candidate.is_ruled_out_by_error(&error) => Ok(None),
            Err(error) => Err(Problem::whole_file(format!("cannot read it: {error}"))),
        };
        let Some(mut parsed) = parsed.transpose() else {
            self.seen.insert(real_path, (false, candidate.path.clone()));
            return false;
        };
        let (mut is_config, mut includes) = (true, Vec::new());
        if let Ok((contents, _)) = &mut parsed {
            let is_blank = contents.is_blank && candidate.client.name != UNKNOWN_CLIENT.name;
            is_config = contents.has_server_map || is_blank;
            for written in std::mem::take(&mut contents.includes) {
                match included(candidate, &written) {
                    Some(path) => includes.push(path),
                    None => {
                        contents.has_lost_servers = true;
                        contents
                            .problems
                            .push(Problem::whole_file("it points to servers outside its plugin, which are not read"));
                    }
                }
            }
        }
        self.seen.insert(real_path, (is_config, candidate.path.clone()));
        self.record(candidate, searched, parsed);
        for path in includes {
            self.add(&candidate.include(path), searched, document::read_text);
        }
        is_config
    }

    /// Gives nothing for a tentative candidate that turns out to hold no servers.
    fn parse(&mut self, candidate: &Candidate, text: String) -> Result<Option<(Contents, Source)>, Problem> {
        let front_matter = document::front_matter(&text);
        let is_of_no_client = candidate.client.name == UNKNOWN_CLIENT.name;
        let (syntax, is_subagent) = match Syntax::of_path(&candidate.path) {
            Some(Syntax::FrontMatter) if is_of_no_client && front_matter.is_none() => (Syntax::of_text(&text), false),
            Some(syntax) => (syntax, discover::is_subagent(&candidate.path)),
            None => (Syntax::of_text(&text), false),
        };
        let lines = LineIndex::new(&text);
        let document = match document::parse(&text, syntax) {
            Ok(document) if candidate.is_ruled_out_by_document(&document) => return Ok(None),
            Ok(document) => document,
            Err(_) if candidate.is_ruled_out_by_text(&text) => return Ok(None),
            Err(error) => {
                let message = format!("not valid {syntax}: {}", crate::mask_opaque(&error.message));
                return Err(Problem::at(lines.region(&(error.offset..error.offset)), message));
            }
        };
        let name = candidate.path.file_name().unwrap_or_default().to_string_lossy();
        let reading = Reading {
            // The prompt after the front matter is prose, and no part of the config.
            text: if syntax == Syntax::FrontMatter { front_matter.unwrap_or_default() } else { &text },
            lines: &lines,
            file: self.inventory.files.len(),
            client: candidate.client,
            os: Some(self.machine.os),
            may_be_bare: name.contains("mcp") || is_of_no_client || candidate.included,
            is_subagent,
            root: candidate.root.as_deref(),
            contents: Contents::default(),
            dropped_fields: 0,
            masked_strings: self.is_for_lock.then(HashMap::new),
        };
        let mut contents = reading.read(&document, &mut self.disk);
        let has_servers = !contents.servers.is_empty() || !contents.includes.is_empty() || contents.has_lost_servers;
        if candidate.is_tentative && !has_servers {
            return Ok(None);
        }
        contents.is_blank &= !is_subagent;
        let pieces = std::mem::take(&mut contents.pieces);
        Ok(Some((contents, Source::new(text, lines, pieces))))
    }

    fn record(&mut self, candidate: &Candidate, searched: Option<&Path>, parsed: Result<(Contents, Source), Problem>) {
        let status = if parsed.as_ref().is_ok_and(|(contents, _)| !contents.has_lost_servers) {
            FileStatus::Read
        } else {
            FileStatus::Unreadable
        };
        let (contents, source) = parsed.unwrap_or_else(|problem| (Contents::only(problem), Source::default()));
        let path = Some(&candidate.path).filter(|path| path.is_absolute());
        self.inventory.files.push(ConfigFile {
            path: self.as_given(&candidate.path).display().to_string(),
            client: candidate.client.name.to_owned(),
            scope: candidate.scope,
            status,
            problems: contents.problems,
            access: path.and_then(|path| disk::access(&path.canonicalize().ok()?)),
        });
        let audited_folder = searched.or(candidate.root.as_deref().filter(|_| candidate.scope == Scope::Project));
        self.inventory.origins.push(Origin {
            path: path.cloned(),
            audited_folder: audited_folder.map(Path::to_owned),
            source,
            literals: contents.literals,
            places: contents.places,
            secret_edits: edit::SecretEdits::new(),
        });
        self.inventory.servers.extend(contents.servers);
        self.grants.extend(contents.grants);
        self.secrets.extend(contents.secrets);
        // Only the user's own files and workspace files send the audit to other folders.
        if candidate.scope != Scope::Project
            || candidate.path.extension().is_some_and(|ending| ending == "code-workspace")
        {
            let folder = candidate.path.parent().unwrap_or(&candidate.path);
            self.named_projects.extend(contents.projects.iter().map(|project| folder.join(project)));
        }
    }

    fn as_given(&self, path: &Path) -> PathBuf {
        let inside = self.given.as_ref().and_then(|(folder, given)| Some(given.join(path.strip_prefix(folder).ok()?)));
        let path = inside.as_deref().unwrap_or(path);
        path.strip_prefix(".").ok().filter(|rest| !rest.as_os_str().is_empty()).unwrap_or(path).to_owned()
    }
}

/// The file that a manifest points to, if that lies in the manifest's own plugin.
fn included(manifest: &Candidate, written: &str) -> Option<PathBuf> {
    let path = normalize(written, None);
    let inside = within(&path, ".").filter(|inside| !inside.starts_with(".."))?;
    Some(manifest.root.as_ref().filter(|_| !manifest.included)?.join(inside))
}
