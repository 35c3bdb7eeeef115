//! Loading modules, and linking their imports and exports.

use mcpassay_configs::document::Syntax;
use rustc_hash::{FxHashMap, FxHashSet};

use super::heap::{Id, Kind};
use super::members::SPREAD;
use super::value::{Atom, HOLES, Origin, Value};
use super::{Machine, Path};
use crate::ir::{At, Body, Expr};
use crate::languages::{Language, OpenModule};
use crate::program::Resolved;

/// The cell of a module's scope that leads to what it exports.
pub const EXPORTS: &str = "<exports>";
/// Marks exports whose default is a member like any other.
pub const ES_MODULE: &str = "<es>";

#[derive(Default)]
pub struct Modules<'p> {
    /// By file: a Python module, a Go package, or JavaScript's `module` object.
    loaded: FxHashMap<u32, Id>,
    /// Python packages without an `__init__.py`, by folder.
    namespaces: FxHashMap<&'p str, Id>,
    /// How many modules are being loaded.
    pub depth: usize,
    links_followed: usize,
    /// The objects that modules made which a handler was the first to load.
    late_objects: Vec<std::ops::Range<Id>>,
    /// The names of the variables and members that some function assigns.
    pub reassigned: FxHashSet<&'p str>,
}

impl Modules<'_> {
    /// How many files have been loaded.
    pub fn count(&self) -> usize {
        self.loaded.len()
    }

    pub fn made(&self, id: Id) -> bool {
        self.late_objects.iter().rev().any(|objects| objects.contains(&id))
    }
}

impl<'p> Machine<'_, 'p> {
    pub fn import(&mut self, name: &'p str, at: At) -> Value<'p> {
        match self.program.resolve(name, at) {
            Resolved::File(file) => self.load(file),
            Resolved::Folder(folder) => self.namespace(folder),
            Resolved::Data(file) => self.data_module(file, at),
            Resolved::Library => {
                if self.call.is_none() {
                    self.seen.departures.imports.entry((name, at.file)).or_insert(at);
                }
                self.library_module(name)
            }
            Resolved::Asset => Value::UNKNOWN,
            Resolved::Missing => {
                self.seen.missing_modules.entry(name).or_insert(at);
                Value::UNKNOWN
            }
        }
    }

    fn data_module(&mut self, file: u32, at: At) -> Value<'p> {
        let data = self.document(self.program.text(file), Syntax::Json, at).unwrap_or(Value::UNKNOWN);
        // `import()` gives a list as the default export.
        if self.is_list(data) {
            data.objects().for_each(|id| self.heap.set(id, "default", data));
        }
        data
    }

    fn namespace(&mut self, folder: &'p str) -> Value<'p> {
        let known = self.modules.namespaces.get(folder).copied();
        let id = known.unwrap_or_else(|| self.heap.allocate(Kind::Module { folder: Some(folder) }));
        self.modules.namespaces.insert(folder, id);
        self.object(id)
    }

    /// Runs a file's module once, and gives what importing it gives.
    pub fn load(&mut self, file: u32) -> Value<'p> {
        const DEEPEST: usize = 300;
        let language = self.program.language(At { file, ..At::default() });
        if !self.modules.loaded.contains_key(&file) && self.modules.depth < DEEPEST && !self.is_spent() {
            self.run_files(language, &language.files_of_module(self.program, file));
        }
        self.modules.loaded.get(&file).map_or(Value::UNKNOWN, |module| language.imported(self, *module))
    }

    fn run_files(&mut self, language: &dyn Language, files: &[u32]) {
        let (mut opened, mut shared) = (Vec::new(), None);
        for &file in files {
            let Some(code) = self.program.module(file) else { continue };
            let OpenModule { module, scope } = language.open_module(self, &code, file, shared);
            self.modules.reassigned.extend(&code.reassigned);
            opened.push((scope, [&[code.body], code.later_stages].concat(), At { file, ..At::default() }));
            shared = Some(module);
        }
        let Some(module) = shared else { return };
        self.modules.loaded.extend(files.iter().map(|file| (*file, module)));
        for stage in 0..opened[0].1.len() {
            for (scope, stages, at) in &opened {
                self.run_module(*scope, stages.get(stage).copied().unwrap_or_default(), *at);
            }
        }
        if self.call.is_some() {
            self.modules.late_objects.push(module..self.heap.len() as Id);
        }
    }

    fn run_module(&mut self, scope: Id, body: Body<'p>, at: At) {
        let language = self.program.language(at);
        // What a module does is the same whichever path first imports it.
        let (facts, call) = (std::mem::take(&mut self.facts), self.call.take());
        let is_bundle = self.program.text(at.file).len() > crate::program::LARGE_FILE_BYTES;
        let steps = if is_bundle { super::BUNDLED_STATEMENT_STEPS } else { super::STATEMENT_STEPS };
        self.modules.depth += 1;
        self.in_frame(self.frame(language, scope, at), |this| {
            for statement in body {
                this.path = Path::Open;
                if !this.with_allowance(steps, |this| this.statement(statement)) {
                    this.program.cut_short(at.file);
                }
            }
        });
        self.modules.depth -= 1;
        (self.facts, self.call) = (facts, call);
    }

    pub fn own_exports(&mut self) -> Value<'p> {
        self.variable(EXPORTS)
    }

    pub fn import_member(&mut self, local: &'p str, module: Expr<'p>, name: &'p str) {
        let at = if let Expr::Import((_, at)) = module { *at } else { self.here() };
        let module = self.evaluate(module);
        let value = self.each(module, |this, atom| match atom {
            Atom::Object(id) => match (this.heap.kind(id), this.heap.get(id, name)) {
                (Kind::Module { .. }, own) if !own.is_none() => own,
                (Kind::Module { folder }, _) => match folder.and_then(|folder| this.submodule(folder, name)) {
                    Some(_) => this.member(module, name, at),
                    None => this.one(Atom::Link(this.keep((module, name)))),
                },
                // The default import of a CommonJS module is the module.
                (_, own) if name == "default" && own.is_none() && this.heap.get(id, ES_MODULE).is_none() => module,
                _ => this.one(Atom::Link(this.keep((module, name)))),
            },
            other => this.member(this.one(other), name, at),
        });
        self.heap.set(self.scope, local, value.or(Value::UNKNOWN));
    }

    pub fn follow_link(&mut self, object: Value<'p>, name: &'p str) -> Value<'p> {
        const LONGEST_CHAIN: usize = 32;
        if self.modules.links_followed == LONGEST_CHAIN {
            return Value::UNKNOWN;
        }
        self.modules.links_followed += 1;
        let value = self.member(object, name, self.here());
        self.modules.links_followed -= 1;
        value
    }

    /// `export * from`, or `from … import *`.
    pub fn export_all(&mut self, module: Value<'p>, exports: Value<'p>) {
        for to in exports.objects() {
            let known = self.heap.members(to);
            let overrides = self.rules().imports_override;
            self.copy_members(module, to, |name| {
                let is_about_module = name.starts_with("__") && name.ends_with("__");
                name == "default" || is_about_module || (!overrides && known.iter().any(|it| it.0 == name))
            });
        }
    }

    /// A module as a compiler's helper wraps it: with itself as its default export, unless it has one.
    pub fn interop(&mut self, module: Value<'p>) -> Value<'p> {
        self.each(module, |this, atom| match atom {
            Atom::Object(id) if this.heap.get(id, "default").is_none() => {
                let module = this.object(id);
                let wrapped = this.record(&[("default", module), (SPREAD, module)], At::default());
                wrapped.objects().for_each(|to| this.copy_members(module, to, |_| false));
                wrapped
            }
            other => this.one(other),
        })
    }

    fn submodule(&self, folder: &str, name: &str) -> Option<Resolved<'p>> {
        crate::languages::ALL.iter().find_map(|language| language.submodule(self.program, folder, name))
    }

    pub fn missing_in_module(&mut self, id: Id, folder: Option<&'p str>, name: &'p str, at: At) -> Value<'p> {
        match folder.and_then(|folder| self.submodule(folder, name)) {
            Some(Resolved::File(file)) => self.load(file),
            Some(Resolved::Folder(folder)) => self.namespace(folder),
            _ => match self.heap.get(id, SPREAD) {
                spread if spread.is_none() => Value::UNKNOWN,
                spread => self.member(spread, name, at),
            },
        }
    }

    /// A module whose name is computed: each of the package's own files that fits what is known of the name.
    pub fn import_computed(&mut self, name: Value<'p>, at: At) -> Value<'p> {
        let is_shipped = name.texts().any(|text| self.program.shipped_module(text).is_some());
        self.each(name, |this, atom| match atom {
            Atom::Text(name) if !name.contains(HOLES) => this.import(name, at),
            Atom::Text(text) if let Some(path) = crate::locations::in_tree(text).filter(|it| !it.contains(HOLES)) => {
                let path = this.program.shipped_module(text).unwrap_or(path);
                this.import_path(&path, at)
            }
            // Only a setting can put another folder in the place of the package's own.
            Atom::Taint(taint) if is_shipped && taint.origin == Origin::Environment => Value::NONE,
            other => {
                let pattern = if let Atom::Text(pattern) = other { pattern } else { "" };
                let files = this.program.fitting(pattern, at);
                if files.is_empty() {
                    this.seen.computed_imports.push(at);
                }
                let modules: Vec<_> = files.into_iter().map(|file| this.load(file)).collect();
                this.join_all(modules).or(Value::UNKNOWN)
            }
        })
    }

    /// Imports by a path from the tree's root.
    fn import_path(&mut self, path: &str, at: At) -> Value<'p> {
        let file = self.program.tree.position(path).map(|file| file as u32);
        if let Some(file) = file.filter(|file| self.program.language_of(*file).is_some()) {
            return self.load(file);
        }
        // The language may know other spellings of it, or take it as data.
        let to_root = "../".repeat(self.program.path(at.file).matches('/').count());
        let name = self.string(&format!("./{to_root}{path}"));
        self.import(name, at)
    }
}
