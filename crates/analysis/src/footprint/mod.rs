//! The code on this machine that a launch runs: its script, what that imports, and the files that decide what starts.
//!
//! Imports are followed where they can be read. Where they cannot, as in a compiled language or behind a computed name,
//! all code of that language in the project counts. Installed dependencies are not followed.

mod compose;
mod folders;
mod javascript;
mod literals;
mod local;
mod mounts;
mod python;
mod shell;
mod tools;
mod variables;

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use mcpassay_configs::document::{self, Node, Syntax};
use mcpassay_model::paths::within;
use mcpassay_model::{Action, Code, CodePath, DefinitionKind, Footprint, Launch, Named, OnDisk, Package, Script};

use crate::imports::Imports;
use folders::Language;
pub use local::LocalCode;

/// The most files of one server, and the largest file.
pub const MAX_FILES: usize = 10_000;
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// A larger file is hashed, and its folder stands for its imports.
const MAX_PARSED_BYTES: usize = 16 << 20;
/// The most tasks and shell scripts that may start one another.
const MAX_NESTING: usize = 16;
/// The largest shell script that is searched for the packages that it runs.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

const NOT_IN_PROJECT: &str = "its code was not found in the project, so only its launch line is locked";
const UNREADABLE: &str = "it is not a readable file of up to 256 MiB on this machine";

/// Finds the footprints of a run's servers, and reads each file once.
pub struct Tracer<'a> {
    home: Option<PathBuf>,
    /// The lock's folder. A file below it is named from its server's project, as it would be on any other machine.
    top: PathBuf,
    read_imports: &'a dyn Fn(&str, &str) -> Imports,
    /// Otherwise only tasks, shell scripts and the code that can be analysed are followed, and nothing is hashed.
    is_for_lock: bool,
    resolver: javascript::Resolver,
    files: HashMap<PathBuf, Option<Rc<File>>>,
}

struct File {
    code: Code,
    language: Option<Language>,
    imports: Imports,
    /// The words that follow `-m`, which may be Python modules that it starts.
    started_modules: Vec<String>,
    /// The folders of build output that it names.
    outputs: Vec<&'static str>,
}

impl File {
    fn read(path: &Path, read_imports: &dyn Fn(&str, &str) -> Imports, is_hashed: bool) -> Option<Self> {
        let bytes = read_bytes(path)?;
        let language = Language::of(path, &bytes);
        let mut file = Self {
            code: if is_hashed { hash_of_file(path, &bytes, language) } else { Code::default() },
            language,
            imports: Imports::default(),
            started_modules: Vec::new(),
            outputs: Vec::new(),
        };
        let name = language.and_then(|language| language.name_for_parser(path));
        if let Some(name) = name.filter(|_| bytes.len() <= MAX_PARSED_BYTES) {
            let text = String::from_utf8_lossy(&bytes);
            let words = || text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).filter(|it| !it.is_empty());
            file.imports = read_imports(&name, &text);
            if text.contains("-m") {
                let pairs = words().zip(words().skip(1));
                file.started_modules = pairs.filter(|(flag, _)| *flag == "-m").map(|(_, it)| it.to_owned()).collect();
            }
            if !file.imports.is_whole {
                file.outputs = ["dist", "build"].into_iter().filter(|name| words().any(|it| it == *name)).collect();
            }
        }
        Some(file)
    }
}

/// The work on one server.
struct Trace<'t, 'a> {
    tracer: &'t mut Tracer<'a>,
    project: PathBuf,
    footprint: Footprint,
    /// Where Python looks for a module whose name is absolute.
    python_path: Vec<PathBuf>,
    /// Files that are still to be recorded, each with the working folder of the process that loads it.
    queue: Vec<(PathBuf, PathBuf)>,
    followed: HashSet<PathBuf>,
    whole_folders: HashSet<(PathBuf, Language)>,
    nesting: usize,
    /// The packages that tasks and shell scripts run.
    packages: Vec<Package>,
    /// The files that are started, and not only imported.
    starts: Vec<PathBuf>,
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn read_document(path: &Path) -> Option<Node> {
    document::parse(&document::read_text(path).ok()?, Syntax::of_path(path).unwrap_or(Syntax::Yaml)).ok()
}

/// The hash of a document's values. Its secrets are left out, since a password could be guessed from the hash.
fn hash_of_values(mut values: serde_json::Value) -> Code {
    mcpassay_configs::mask_settings(&mut values);
    Code::hashed(values.to_string().as_bytes())
}

fn hash_of_file(path: &Path, bytes: &[u8], language: Option<Language>) -> Code {
    if path.extension().is_some_and(|ending| ending == "json")
        && let Some(values) = read_document(path)
    {
        return hash_of_values(values.to_json());
    }
    match std::str::from_utf8(bytes) {
        Ok(text) if text.len() <= literals::MAX_SEARCHED_BYTES => {
            // A sourced file, such as `.envrc`, need not have a shell's ending or a `#!` line.
            let is_shell = language.is_none_or(|language| language == Language::Shell);
            Code::hashed(literals::without_secret_literals(text, is_shell).as_bytes())
        }
        _ => Code::hashed(bytes),
    }
}

/// A file's bytes. Line ends do not count in a text, since Git changes them on Windows.
fn read_bytes(path: &Path) -> Option<Vec<u8>> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= MAX_FILE_BYTES)?;
    Some(match String::from_utf8(std::fs::read(path).ok()?) {
        Ok(text) => text.replace("\r\n", "\n").into_bytes(),
        Err(binary) => binary.into_bytes(),
    })
}

impl<'a> Tracer<'a> {
    /// `read_imports` is given a file's name and its text, as [`crate::imports::of`] is.
    pub fn new(home: Option<&Path>, top: &Path, read_imports: &'a dyn Fn(&str, &str) -> Imports) -> Self {
        Self {
            home: home.map(real),
            top: real(top),
            read_imports,
            is_for_lock: true,
            resolver: javascript::Resolver::new(),
            files: HashMap::new(),
        }
    }

    /// `project` is the folder from which the launch's relative paths start.
    pub fn footprint(&mut self, launch: &Launch, project: &Path) -> Footprint {
        self.trace(launch, project).footprint
    }

    fn trace(&mut self, launch: &Launch, project: &Path) -> Trace<'_, 'a> {
        let mut trace = Trace {
            tracer: self,
            project: real(project),
            footprint: Footprint::default(),
            python_path: Vec::new(),
            queue: Vec::new(),
            followed: HashSet::new(),
            whole_folders: HashSet::new(),
            nesting: 0,
            packages: Vec::new(),
            starts: Vec::new(),
        };
        let start = trace.project.clone();
        trace.launch(launch, &start);
        trace.drain();
        trace
    }

    /// The hash of the file at a normal path, as it is and without what it imports.
    pub fn hash_of(&self, path: &str, project: &Path) -> Result<Code, String> {
        let bytes = self.locate(path, project).and_then(|path| read_bytes(&path));
        bytes.map(|bytes| Code::hashed(&bytes)).ok_or_else(|| UNREADABLE.to_owned())
    }

    /// Where a normal path is on this machine, if `start` is the project.
    pub fn locate(&self, path: &str, start: &Path) -> Option<PathBuf> {
        match (within(path, "."), within(path, "~")) {
            (Some(inside), _) => Some(start.join(inside)),
            (_, Some(inside)) => Some(self.home.as_ref()?.join(inside)),
            _ => Some(PathBuf::from(path)).filter(|path| path.is_absolute()),
        }
    }

    fn file(&mut self, path: &Path) -> Option<Rc<File>> {
        let (read_imports, is_for_lock) = (self.read_imports, self.is_for_lock);
        if !is_for_lock
            && Language::by_ending(path).is_none_or(|it| it == Language::Shell)
            && path.metadata().ok()?.len() > MAX_SCRIPT_BYTES
        {
            return None;
        }
        let read = || File::read(path, read_imports, is_for_lock).map(Rc::new);
        self.files.entry(path.to_owned()).or_insert_with(read).clone()
    }
}

impl Trace<'_, '_> {
    /// Follows a launch whose relative paths begin at `start`.
    fn launch(&mut self, launch: &Launch, start: &Path) {
        let is_here = |code: &&CodePath| code.on_disk != OnDisk::Elsewhere;
        // A program from outside the project differs from machine to machine.
        let programs = launch.binaries().chain(&launch.helpers).filter(is_here);
        for path in programs.filter_map(|code| Some(start.join(within(&code.path, ".")?))).collect::<Vec<_>>() {
            let is_helper = !launch.binaries().any(|code| within(&code.path, ".").is_some_and(|it| path.ends_with(it)));
            let is_installed =
                tools::project_of_environment(&path).is_some() || folder_of(&path).ends_with("node_modules/.bin");
            if path.is_dir() {
                self.python_path.push(real(&path));
            } else if is_helper && is_installed {
                continue;
            } else if variables::is_file_of_variables(&path) {
                self.sourced_variables(&path);
            } else {
                self.script_path(&path, start);
            }
        }
        for action in &launch.actions {
            if let Action::Preload { code, .. } = action
                && let Some(path) = self.tracer.locate(code, start).filter(|_| within(code, "~").is_some())
            {
                self.script_path(&path, start);
            }
        }
        // A lock's record of a launch must not grow, so only an analysis looks for modules in `--project`.
        for project in
            launch.definitions.iter().filter(|it| it.kind == DefinitionKind::PythonProject && !self.tracer.is_for_lock)
        {
            let folder = self.tracer.locate(&project.path, start).map(|it| real(&it));
            self.python_path.extend(folder.into_iter().flat_map(|it| [it.join("src"), it]));
        }
        for script in launch.scripts() {
            self.script(script, start);
        }
        if !self.tracer.is_for_lock {
            return;
        }
        self.tool_files(launch, start);
        for container in launch.containers() {
            self.container(container, start);
        }
        for definition in &launch.definitions {
            let Some(path) = self.locate(&definition.path, start) else { continue };
            match definition.kind {
                DefinitionKind::Variables => self.variables(&path),
                DefinitionKind::Compose => self.compose(&path),
                DefinitionKind::PythonProject => self.python_project(&real(&path)),
            }
        }
    }

    /// Where a normal path is. One that a variable decides is noted as unknown.
    fn locate(&mut self, path: &str, start: &Path) -> Option<PathBuf> {
        let located = self.tracer.locate(path, start);
        if located.is_none() {
            self.miss(format!("file:{path}"), "a variable decides where it is");
        }
        located
    }

    fn script(&mut self, script: &Script, start: &Path) {
        let path = match &script.path {
            Some(code) if code.on_disk == OnDisk::Elsewhere => {
                return self.miss(script.name.clone(), "it is on another system");
            }
            Some(code) => self.locate(&code.path, start),
            None => script.named.as_ref().map(|_| start.to_owned()),
        };
        let Some(path) = path else { return };
        let is_found = match &script.named {
            Some(Named::Module(name)) => self.python_module(name, &real(&path)),
            Some(Named::Task(name)) => self.task(name, &real(&path)),
            Some(Named::EntryPoint(name)) => self.entry_point(name, &real(&path)),
            Some(Named::Project) => self.project_at(&real(&path)),
            None => return self.script_path(&path, start),
        };
        if !is_found {
            self.miss(script.name.clone(), NOT_IN_PROJECT);
        }
    }

    /// A script as an interpreter takes it: a file, a file without its ending, or a folder.
    fn script_path(&mut self, path: &Path, start: &Path) {
        if let Some(project) = tools::project_of_environment(path) {
            let name = path.file_stem().unwrap_or_default().to_string_lossy();
            if !self.entry_point(&name, &real(project)) {
                self.miss(format!("entry point {name}"), NOT_IN_PROJECT);
            }
            return;
        }
        if path.is_file() {
            self.named_file(path, start);
            // As in `--manifest-path Cargo.toml`.
            if Language::is_manifest(path) {
                self.project_at(&real(folder_of(path)));
            }
            return;
        }
        self.go_command(&real(path));
        let is_javascript = self.javascript_entry(path, start);
        let is_project =
            path.is_dir() && self.project_besides(&real(path), is_javascript.then_some(Language::JavaScript));
        if !is_javascript && !is_project {
            self.miss(self.key("file", path), UNREADABLE);
        }
    }

    /// A file that the launch itself names. It keeps that name even if it is a link, and is missed if it is not there.
    fn named_file(&mut self, path: &Path, start: &Path) {
        let (key, real_path) = (self.key("file", path), real(path));
        match self.tracer.file(&real_path) {
            Some(file) => {
                self.footprint.found.insert(key, file.code.clone());
                self.starts.push(real_path.clone());
                if self.followed.insert(real_path.clone()) {
                    self.follow(&real_path, &file, start, true);
                }
            }
            None => self.miss(key, UNREADABLE),
        }
    }

    /// Notes a file that may be loaded. Says whether it exists.
    fn load(&mut self, path: &Path, start: &Path) -> bool {
        let exists = path.is_file() && tools::project_of_environment(path).is_none();
        if exists && self.followed.insert(real(path)) {
            self.queue.push((real(path), start.to_owned()));
        }
        exists
    }

    fn drain(&mut self) {
        while let Some((path, start)) = self.queue.pop() {
            if self.footprint.found.len() >= MAX_FILES {
                return self.miss("the rest of its code".to_owned(), "it has more than 10,000 files");
            }
            let key = self.key("file", &path);
            match self.tracer.file(&path) {
                Some(file) => {
                    self.footprint.found.insert(key, file.code.clone());
                    self.follow(&path, &file, &start, false);
                }
                None => self.miss(key, UNREADABLE),
            }
        }
    }

    fn follow(&mut self, path: &Path, file: &File, start: &Path, is_named: bool) {
        let Some(language) = file.language else { return };
        match language {
            Language::Shell => return self.shell_script(path, start),
            Language::JavaScript => self.javascript_imports(path, &file.imports, start),
            Language::Python => self.python_imports(path, &file.imports, start, is_named),
            _ => {
                let root = self.project_root(folder_of(path), language).unwrap_or_else(|| folder_of(path).to_owned());
                return self.whole_folder(&root, language);
            }
        }
        // A text that names a file of code may be handed to a worker or to another process.
        for name in file.imports.possible.iter().filter(|name| Language::by_ending(Path::new(name)).is_some()) {
            self.load(&folder_of(path).join(name), start);
            // As in `__dirname + "/../lib/main.js"`.
            self.load(&folder_of(path).join(name.trim_start_matches('/')), start);
        }
        for name in &file.started_modules {
            self.python_module(name, start);
            self.python_module(name, folder_of(path));
        }
        if !file.imports.is_whole {
            self.computed_imports(folder_of(path), language, &file.outputs);
        }
    }

    /// Only what the entry itself names is worth a remark. A script may well name files that are not there.
    fn miss(&mut self, name: String, reason: &str) {
        if self.nesting == 0 {
            self.footprint.unknown.insert(name, reason.to_owned());
        }
    }

    /// `folder` and the folders above it, but none that holds the whole home folder.
    fn upward<'p>(&self, folder: &'p Path) -> impl Iterator<Item = &'p Path> + use<'p> {
        let home = self.tracer.home.clone();
        let is_too_wide =
            move |above: &Path| above.parent().is_none() || home.as_ref().is_some_and(|home| home.starts_with(above));
        std::iter::once(folder).chain(folder.ancestors().skip(1).take_while(move |above| !is_too_wide(above)))
    }

    /// A piece's name in the lock: its kind, and its path from the project, from `~`, or in full.
    fn key(&self, kind: &str, path: &Path) -> String {
        // Only the last name may stay a link.
        let path = match path.parent().zip(path.file_name()) {
            Some((folder, name)) => real(folder).join(name),
            None => real(path),
        };
        let from_project = self.project.ancestors().enumerate().find_map(|(steps_up, above)| {
            let is_in_reach = steps_up == 0 || above.starts_with(&self.tracer.top);
            Some(format!(
                "./{}{}",
                "../".repeat(steps_up),
                slashed(path.strip_prefix(above).ok().filter(|_| is_in_reach)?)
            ))
        });
        let from_home = || Some(format!("~/{}", slashed(path.strip_prefix(self.tracer.home.as_ref()?).ok()?)));
        format!(
            "{kind}:{}",
            from_project.or_else(from_home).unwrap_or_else(|| path.display().to_string().replace('\\', "/"))
        )
    }
}

fn slashed(relative: &Path) -> String {
    let names =
        relative.components().filter(|part| *part != Component::CurDir).map(|part| part.as_os_str().to_string_lossy());
    names.collect::<Vec<_>>().join("/")
}
