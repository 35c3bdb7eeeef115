//! The package as a program: which files are its code, how they find each other, and what became of each.

use std::sync::LazyLock;

use crate::tables::listed;
use aho_corasick::AhoCorasick;
use bumpalo::Bump;
use rustc_hash::FxHashMap;

use crate::front;
use crate::ir::{At, Module};
use crate::languages::{self, Language};
use crate::models::Models;
use crate::package::manifests::Manifests;
use crate::package::{Tree, folder_of, joined, name_of, roles};

/// A larger file is read only if the server loads it, or if no server was found without it.
pub const LARGE_FILE_BYTES: usize = 400 << 10;
/// The most code that is parsed of one target.
pub const MAX_CODE_BYTES: usize = 48 << 20;

/// Texts that show a function to register something, to listen, or to answer a call.
static SET_UP_MARKS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let marks = ".tool( .tool\n registerTool registerAppTool .addTool add_tool( register_tool( setRequestHandler .list_tools( .call_tool() .listen( \
        uvicorn. ServerTransport( (transport= _http_async( _sse_async( stdio_server( .prompt( .resource( registerPrompt registerResource \
        \"tools/call\" 'tools/call' .add_middleware( .Tool{ .NewTool( .AddTool( .AddTools( .RegisterTool( NewMCPServer( mcp.NewServer( .ListenAndServe";
    AhoCorasick::new(marks.split(' ').filter(|mark| !mark.is_empty())).ok()
});

pub enum Resolved<'p> {
    File(u32),
    /// A Python package without an `__init__.py`.
    Folder(&'p str),
    Data(u32),
    Library,
    /// A style sheet, an image or the like.
    Asset,
    Missing,
}

/// What became of a file of code.
pub enum Fate<'p> {
    Unread(String),
    /// It is code that may matter, and could not be read.
    Lost(String),
    Read {
        module: Box<Module<'p>>,
        is_cut_short: bool,
    },
}

pub struct Program<'p> {
    pub tree: &'p Tree,
    pub values: &'p Bump,
    code: &'p Bump,
    pub manifests: &'p Manifests,
    pub models: &'p Models,
    languages: Vec<Option<&'static dyn Language>>,
    pub fates: FxHashMap<u32, Fate<'p>>,
    pub script_resolver: std::cell::OnceCell<languages::javascript::Resolver>,
    parsed_bytes: usize,
    marks: std::cell::RefCell<FxHashMap<u32, Vec<u32>>>,
    /// The files that crashed the parser in an earlier attempt, and who is told of each file before it is parsed.
    avoided: &'p [String],
    announce: &'p dyn Fn(&str),
}

impl<'p> Program<'p> {
    pub fn new(
        tree: &'p Tree,
        manifests: &'p Manifests,
        models: &'p Models,
        [code, values]: &'p [Bump; 2],
        avoided: &'p [String],
        announce: &'p dyn Fn(&str),
    ) -> Self {
        let languages = tree.files.iter().map(languages::of_file).collect();
        Self {
            tree,
            values,
            code,
            manifests,
            models,
            languages,
            fates: FxHashMap::default(),
            script_resolver: Default::default(),
            parsed_bytes: 0,
            marks: Default::default(),
            avoided,
            announce,
        }
    }

    /// The commands of the manifests that are in no language that is read.
    pub fn foreign_commands(&self) -> impl Iterator<Item = u32> {
        let is_foreign = |file: &u32| self.language_of(*file).is_none() && !self.path(*file).ends_with(".json");
        (0..self.tree.files.len() as u32)
            .filter(is_foreign)
            .filter(|file| self.manifests.scripts.iter().any(|it| it == self.path(*file)))
    }

    /// As the manifest writes them.
    pub fn dependencies(&self) -> &'p [String] {
        &self.manifests.main.dependencies
    }

    pub fn path(&self, file: u32) -> &'p str {
        self.tree.files.get(file as usize).map_or("", |file| &file.path)
    }

    pub fn text(&self, file: u32) -> &'p str {
        self.tree.files.get(file as usize).and_then(|file| file.text.as_deref().ok()).unwrap_or_default()
    }

    pub fn source(&self, at: At) -> &'p str {
        self.text(at.file).get(at.start as usize..at.end as usize).unwrap_or_default()
    }

    /// Where a text stands, if it is a literal that is still a part of its file.
    pub fn place_of(&self, text: &str) -> Option<At> {
        self.fates.keys().find_map(|&file| {
            let start = text.as_ptr().addr().checked_sub(self.text(file).as_ptr().addr())?;
            (start < self.text(file).len()).then(|| At { file, start: start as u32, end: (start + text.len()) as u32 })
        })
    }

    pub fn language_of(&self, file: u32) -> Option<&'static dyn Language> {
        self.languages.get(file as usize).copied().flatten()
    }

    pub fn language(&self, at: At) -> &'static dyn Language {
        self.language_of(at.file).unwrap_or(languages::ALL[0])
    }

    /// Parses a file. The module that is given holds the code; the one that is kept holds the other facts.
    pub fn module(&mut self, file: u32) -> Option<Module<'p>> {
        if matches!(self.fates.get(&file), Some(Fate::Lost(_))) {
            return None;
        }
        let (path, language) = (self.path(file), self.language_of(file)?);
        let lowered = self.tree.files[file as usize].text.as_ref().map_err(ToString::to_string).and_then(|text| {
            self.parsed_bytes += text.len();
            if self.avoided.iter().any(|it| it == path) {
                return Err("it crashed the parser, as code that nests very deeply does".to_owned());
            } else if self.parsed_bytes > MAX_CODE_BYTES {
                return Err(format!("the target's code is past the limit of {} MiB", MAX_CODE_BYTES >> 20));
            }
            (self.announce)(path);
            let lowered = front::lower(self.code, language, file, path, text);
            (self.announce)("");
            lowered
        });
        let (fate, code) = match lowered {
            Ok(mut module) => {
                let Module { body, package, later_stages, hoisted, is_es_module, .. } = module;
                let code = Module {
                    body,
                    package,
                    later_stages,
                    hoisted,
                    is_es_module,
                    reassigned: std::mem::take(&mut module.reassigned),
                    ..Module::default()
                };
                (Fate::Read { module: Box::new(module), is_cut_short: false }, Some(code))
            }
            Err(reason) => (Fate::Lost(reason), None),
        };
        self.fates.insert(file, fate);
        code
    }

    pub fn cut_short(&mut self, file: u32) {
        if let Some(Fate::Read { is_cut_short, .. }) = self.fates.get_mut(&file) {
            *is_cut_short = true;
        }
    }

    /// The files that the launch or the manifests start, each with the function that is then called.
    pub fn entry_points(&self) -> Vec<(u32, Option<&'p str>)> {
        let mut all: Vec<_> = languages::ALL.iter().flat_map(|language| language.entry_points(self)).collect();
        for file in self.tree.starts.iter().filter_map(|path| self.tree.position(path)).map(|file| file as u32) {
            if all.iter().all(|(known, _)| *known != file) {
                all.push((file, None));
            }
        }
        all
    }

    /// The code that the entry points did not load, and that may still be a server. The rest is set aside with a reason.
    pub fn other_modules(&mut self, has_server: bool) -> Vec<u32> {
        let loaded: Vec<&str> = self.fates.keys().map(|file| self.path(*file)).collect();
        let runs_compiled = has_server && !loaded.iter().any(|path| roles::is_typescript(path));
        let builds: rustc_hash::FxHashSet<String> = loaded.iter().map(|path| without_build(path)).collect();
        let (page_scripts, mut wanted) = (self.page_scripts(), Vec::new());
        for file in (0..self.tree.files.len() as u32).filter(|it| self.languages[*it as usize].is_some()) {
            let path = self.path(file);
            let reason = roles::aside(path).map(|it| it.to_string()).or_else(|| match has_server {
                _ if let Some(reason) = self.language_of(file).and_then(|it| it.why_unused(self, file, has_server)) => {
                    Some(reason.into())
                }
                _ if self.tree.dependency_of(path).is_some() => {
                    Some("it is a dependency's, and the server was not seen to load it".into())
                }
                true if !self.tree.starts.is_empty() => {
                    Some("the script that is started was not seen to load it".into())
                }
                true if runs_compiled && roles::is_typescript(path) => {
                    Some("it is TypeScript, and the package runs its compiled code".into())
                }
                true if builds.contains(&without_build(path)) => {
                    Some("it is another build of a file that was read".into())
                }
                true if page_scripts.contains(&file) => {
                    Some("it is a web page's script, and the server does not load it".into())
                }
                true if self.text(file).len() > LARGE_FILE_BYTES => {
                    Some("it is large, and the server does not load it".into())
                }
                _ => None,
            });
            match reason {
                _ if self.fates.contains_key(&file) => {}
                Some(reason) => _ = self.fates.insert(file, Fate::Unread(reason)),
                None => wanted.push(file),
            }
        }
        // What starts a server comes first, so that the rest is reached as it would be.
        wanted.sort_by_key(|file| {
            !listed(
                "__main__ main server index cli app",
                name_of(self.path(*file)).split('.').next().unwrap_or_default(),
            )
        });
        wanted.sort_by_key(|file| !self.is_named_for_server(*file));
        wanted
    }

    /// The files that the package's HTML pages load.
    fn page_scripts(&self) -> Vec<u32> {
        let pages = self.tree.files.iter().filter(|file| roles::extension(&file.path) == "html");
        let scripts = pages.flat_map(|page| {
            let tags = page.text.as_deref().unwrap_or_default().split("<script").skip(1);
            tags.filter_map(|tag| {
                let (_, source) = tag.split('>').next()?.split_once("src=")?;
                self.tree.position(&joined(folder_of(&page.path), source.split(['"', '\'']).nth(1)?)?)
            })
        });
        scripts.map(|file| file as u32).collect()
    }

    /// Whether a file's path names the protocol. In a large package such files get the budget first.
    pub fn is_named_for_server(&self, file: u32) -> bool {
        self.path(file).contains("mcp")
    }

    /// Whether a function's text shows that it sets a server up.
    pub fn sets_up(&self, at: At) -> bool {
        let mut marks = self.marks.borrow_mut();
        let found = marks.entry(at.file).or_insert_with(|| {
            SET_UP_MARKS
                .iter()
                .flat_map(|search| search.find_iter(self.text(at.file)))
                .map(|it| it.start() as u32)
                .collect()
        });
        found.get(found.partition_point(|mark| *mark < at.start)).is_some_and(|mark| *mark < at.end)
    }

    pub fn resolve(&self, name: &str, at: At) -> Resolved<'p> {
        self.language(at).resolve(self, name, at.file)
    }

    /// Whether one of the package's shell scripts names a file, and runs some file with `source` or `.`.
    pub fn is_sourced(&self, name: &str) -> bool {
        let sources = |line: &str| {
            let mut commands =
                line.split([';', '&', '|']).map(|command| command.trim_start().trim_start_matches("then "));
            commands.any(|command| ["source ", ". "].iter().any(|word| command.starts_with(word)))
        };
        let scripts = self.tree.files.iter().filter_map(|file| {
            let text = file.text.as_deref().ok()?;
            let is_shell = text.starts_with("#!") && text.lines().next()?.ends_with("sh");
            (is_shell || listed("sh bash zsh", roles::extension(&file.path))).then_some(text)
        });
        name.trim_start_matches('.').len() > 2
            && scripts.into_iter().any(|text| text.contains(name) && text.lines().any(sources))
    }
}

/// A path without what tells a CommonJS build from an ES one.
fn without_build(path: &str) -> String {
    let stem = [".mjs", ".cjs", ".js"].iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    stem.split('/').filter(|part| !listed("cjs esm commonjs es mjs", part)).collect::<Vec<_>>().join("/")
}
