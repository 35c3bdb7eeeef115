//! The package as a program: which files are its code, how they find each other, and what became of each.

use std::sync::LazyLock;

use crate::tables::listed;
use aho_corasick::AhoCorasick;
use bumpalo::Bump;
use rustc_hash::FxHashMap;

use crate::engine::value::HOLES;
use crate::front;
use crate::ir::{At, Language, Module};
use crate::package::manifests::Manifests;
use crate::package::{Tree, folder_of, joined, name_of, package_of, roles};

/// A larger file is read only if the server loads it, or if no server was found without it.
pub const LARGE_FILE_BYTES: usize = 400 << 10;
/// The most code that is parsed of one target.
pub const MAX_CODE_BYTES: usize = 48 << 20;

const SCRIPT_ENDINGS: [&str; 11] =
    ["", ".js", ".ts", ".mjs", ".cjs", ".tsx", ".jsx", ".json", "/index.js", "/index.ts", "/index.mjs"];

/// Texts that show a function to register something, to listen, or to test who calls.
static SET_UP_MARKS: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    let marks = ".tool( .tool\n registerTool registerAppTool .addTool add_tool( setRequestHandler .list_tools( .call_tool() .listen( \
        uvicorn. ServerTransport( (transport= _http_async( _sse_async( stdio_server( .prompt( .resource( registerPrompt registerResource \
        .get(\"authorization .get('authorization .get(b\"authorization .get(\"Authorization .get('Authorization \
        headers.authorization headers[\"authorization headers['authorization .get(\"x-api-key .get(\"X-API-Key .get(\"origin \
        .get(b\"origin headers.origin";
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
        module: Module<'p>,
        is_cut_short: bool,
    },
}

pub struct Program<'p> {
    pub tree: &'p Tree,
    pub values: &'p Bump,
    code: &'p Bump,
    manifests: &'p Manifests,
    languages: Vec<Option<Language>>,
    pub fates: FxHashMap<u32, Fate<'p>>,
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
        [code, values]: &'p [Bump; 2],
        avoided: &'p [String],
        announce: &'p dyn Fn(&str),
    ) -> Self {
        let language = |file: &crate::package::File| {
            let first_line =
                file.text.as_deref().ok().filter(|it| it.starts_with("#!")).and_then(|it| it.lines().next());
            let by_line = first_line.filter(|_| roles::extension(&file.path).is_empty()).and_then(|line| {
                line.contains("python")
                    .then_some(Language::Python)
                    .or(["node", "bun", "deno"].iter().any(|it| line.contains(it)).then_some(Language::JavaScript))
            });
            front::language_of(&file.path).or(by_line)
        };
        let languages = tree.files.iter().map(language).collect();
        Self {
            tree,
            values,
            code,
            manifests,
            languages,
            fates: FxHashMap::default(),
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

    pub fn path(&self, file: u32) -> &'p str {
        self.tree.files.get(file as usize).map_or("", |file| &file.path)
    }

    pub fn text(&self, file: u32) -> &'p str {
        self.tree.files.get(file as usize).and_then(|file| file.text.as_deref().ok()).unwrap_or_default()
    }

    pub fn source(&self, at: At) -> &'p str {
        self.text(at.file).get(at.start as usize..at.end as usize).unwrap_or_default()
    }

    pub fn language_of(&self, file: u32) -> Option<Language> {
        self.languages.get(file as usize).copied().flatten()
    }

    pub fn language(&self, at: At) -> Language {
        self.language_of(at.file).unwrap_or(Language::JavaScript)
    }

    pub fn is_python(&self, at: At) -> bool {
        self.language(at) == Language::Python
    }

    /// Parses a file. The module that is given holds the code; the one that is kept holds the other facts.
    pub fn module(&mut self, file: u32) -> Option<Module<'p>> {
        if matches!(self.fates.get(&file), Some(Fate::Lost(_))) {
            return None;
        }
        let (path, language) = (self.path(file), self.language_of(file)?);
        let lowered = self.tree.files[file as usize].text.as_ref().map_err(String::clone).and_then(|text| {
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
                let Module { body, hoisted, is_es_module, .. } = module;
                let code = Module {
                    body,
                    hoisted,
                    is_es_module,
                    reassigned: std::mem::take(&mut module.reassigned),
                    ..Module::default()
                };
                (Fate::Read { module, is_cut_short: false }, Some(code))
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

    /// The files that the manifests start, each with the function that is then called.
    pub fn entry_points(&self) -> Vec<(u32, Option<&'p str>)> {
        let scripts = self.manifests.scripts.iter().filter_map(|path| Some((self.script_or_source(path)?, None)));
        let functions = self.manifests.functions.iter().filter_map(|(folder, module, function)| {
            match self.python_module(folder, module, u32::MAX)? {
                Resolved::File(file) => Some((file, Some(function.as_str()))),
                _ => None,
            }
        });
        scripts.chain(functions).collect()
    }

    /// The code that the entry points did not load, and that may still be a server. The rest is set aside with a reason.
    pub fn other_modules(&mut self, has_server: bool) -> Vec<u32> {
        let loaded: Vec<&str> = self.fates.keys().map(|file| self.path(*file)).collect();
        let runs_compiled = has_server && !loaded.iter().any(|path| roles::is_typescript(path));
        let builds: rustc_hash::FxHashSet<String> = loaded.iter().map(|path| without_build(path)).collect();
        let (page_scripts, mut wanted) = (self.page_scripts(), Vec::new());
        for file in (0..self.tree.files.len() as u32).filter(|it| self.languages[*it as usize].is_some()) {
            let path = self.path(file);
            let reason = roles::aside(path).map(str::to_owned).or_else(|| match has_server {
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
        let folder = folder_of(self.path(at.file));
        if self.is_python(at) {
            let module = name.trim_start_matches('.');
            return match name.len() - module.len() {
                0 => self.python_module(folder, name, at.file).unwrap_or(Resolved::Library),
                dots => {
                    let path = joined(folder, &("../".repeat(dots - 1) + &module.replace('.', "/")));
                    // Such an import fails, or is only for a type checker.
                    path.and_then(|path| self.python_at(&path)).unwrap_or(Resolved::Asset)
                }
            };
        }
        let is_relative = name.starts_with('.') || name.starts_with('/');
        let file = if is_relative {
            joined(folder, name).and_then(|path| self.script_or_source(&path))
        } else {
            self.aliased(name, folder)
        };
        match file {
            Some(file) if self.path(file).ends_with(".json") => Resolved::Data(file),
            Some(file) if self.language_of(file).is_some() => Resolved::File(file),
            None if !is_relative => Resolved::Library,
            None if !listed("json css html svg png md txt", roles::extension(name)) => Resolved::Missing,
            _ => Resolved::Asset,
        }
    }

    fn script(&self, path: &str) -> Option<u32> {
        // TypeScript names its own files by what they will be compiled to.
        let stem = [".js", ".mjs", ".cjs", ".jsx"].iter().find_map(|ending| path.strip_suffix(ending));
        let spellings =
            SCRIPT_ENDINGS.iter().map(|ending| format!("{path}{ending}").trim_start_matches('/').to_owned());
        let sources =
            stem.into_iter().flat_map(|stem| [".ts", ".tsx", ".mts", ".cts"].map(|ending| format!("{stem}{ending}")));
        spellings.chain(sources).find_map(|path| self.tree.position(&path)).map(|file| file as u32)
    }

    /// A script, or its source where a repository has not been built.
    fn script_or_source(&self, path: &str) -> Option<u32> {
        self.script(path).or_else(|| {
            let (outer, inner) =
                ["dist/", "build/", "lib/", "out/"].iter().find_map(|built| path.rsplit_once(built))?;
            self.script(&format!("{outer}src/{inner}")).or_else(|| self.script(&format!("{outer}{inner}")))
        })
    }

    /// A name that is not relative, but is one of the tree's own: a usual alias, or a package of a workspace.
    fn aliased(&self, name: &str, folder: &str) -> Option<u32> {
        let package = package_of(name);
        if let Some(inside) = ["@/", "~/", "#", "src/"].iter().find_map(|alias| name.strip_prefix(alias)) {
            let roots = std::iter::successors(Some(folder), |it| Some(folder_of(it)).filter(|_| !it.is_empty()));
            return roots
                .flat_map(|root| [format!("{root}/src/{inside}"), format!("{root}/{inside}")])
                .find_map(|path| self.script(&joined("", &path)?));
        }
        let (_, root) = self.manifests.packages.iter().find(|(own, _)| own == package)?;
        let inside = &name[package.len()..];
        ["", "/src", "/dist"].iter().find_map(|middle| self.script(&joined("", &format!("{root}{middle}{inside}"))?))
    }

    fn python_at(&self, path: &str) -> Option<Resolved<'p>> {
        let file = [format!("{path}/__init__.py"), format!("{path}.py")]
            .iter()
            .find_map(|it| self.tree.position(it.trim_start_matches('/')));
        let folder = || {
            let (_, inside) = self.tree.under(&format!("{path}/")).find(|(_, it)| it.path.ends_with(".py"))?;
            Some(Resolved::Folder(&inside.path[..path.len()]))
        };
        file.map(|file| Resolved::File(file as u32)).or_else(folder).or(path.is_empty().then_some(Resolved::Folder("")))
    }

    /// An absolute import, from each folder above the importer that is not itself a package.
    fn python_module(&self, folder: &str, name: &str, importer: u32) -> Option<Resolved<'p>> {
        let roots = std::iter::successors(Some(folder), |it| Some(folder_of(it)).filter(|_| !it.is_empty()));
        let is_package = |root: &&str| !root.is_empty() && self.tree.position(&format!("{root}/__init__.py")).is_some();
        let paths = roots
            .filter(|root| !is_package(root))
            .flat_map(|root| ["", "src/"].map(|middle| joined(root, &format!("{middle}{}", name.replace('.', "/")))));
        paths.flatten().find_map(|path| {
            self.python_at(&path).filter(|found| match found {
                Resolved::File(file) => *file != importer || self.package_folder(importer).is_some(),
                // An installed package wins over a mere folder of the same name.
                _ => !listed("mcp fastmcp", name),
            })
        })
    }

    pub fn submodule(&self, folder: &str, name: &str) -> Option<Resolved<'p>> {
        self.python_at(&joined(folder, name)?)
    }

    pub fn package_folder(&self, file: u32) -> Option<&'p str> {
        Some(self.path(file)).filter(|path| name_of(path) == "__init__.py").map(folder_of)
    }

    /// The modules that a computed name may be: those in the folder that its known part names.
    pub fn fitting(&self, pattern: &str, at: At) -> Vec<u32> {
        const MOST: usize = 400;
        let pattern = if self.is_python(at) { pattern.replace('.', "/") } else { pattern.to_owned() };
        let pieces: Vec<&str> = pattern.split(HOLES).collect();
        let folder = pieces
            .iter()
            .rev()
            .skip(1)
            .map(|piece| piece.trim_matches(['.', '/']).trim_start_matches("file:"))
            .find(|it| it.len() > 1);
        let fits = |file: &u32| {
            let path = self.path(*file);
            self.language_of(*file) == self.language_of(at.file)
                && *file != at.file
                && roles::aside(path).is_none()
                && folder.is_some_and(|it| path.contains(it))
        };
        (0..self.tree.files.len() as u32).filter(fits).take(MOST).collect()
    }

    /// The text of the one shipped file whose path ends as the known end of this path does.
    pub fn shipped_text(&self, path: &str) -> Option<&'p str> {
        const LONGEST: usize = 1 << 20;
        let known = path.rsplit(HOLES).next()?.rsplit("../").next()?.trim_start_matches("./").trim_start_matches('/');
        let fits = |path: &str| path.strip_suffix(known).is_some_and(|rest| rest.is_empty() || rest.ends_with('/'));
        let mut found = self.tree.files.iter().filter(|file| known.contains('.') && fits(&file.path));
        found.next().filter(|_| found.next().is_none())?.text.as_deref().ok().filter(|text| text.len() <= LONGEST)
    }
}

/// A path without what tells a CommonJS build from an ES one.
fn without_build(path: &str) -> String {
    let stem = [".mjs", ".cjs", ".js"].iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    stem.split('/').filter(|part| !listed("cjs esm commonjs es mjs", part)).collect::<Vec<_>>().join("/")
}
