//! The dependencies that a bundle ships. Each is read only when the server turns out to need it.

use std::path::PathBuf;

use mcpassay_model::Ecosystem;
use mcpassay_model::source::LockFile;

use crate::package::joining::{Joined, Start};
use crate::package::roles::NoText;
use crate::package::{File, Part, Tree, UnpackError, archives, folder_of, folders, locks, name_of, package_of};

/// Where a bundle's files can be read again.
pub enum Store<'s> {
    Zip(&'s [u8]),
    Folder(PathBuf),
}

pub struct Shelf<'s> {
    store: Store<'s>,
    /// The folders of installed dependencies, the innermost first.
    folders: Vec<String>,
    /// The Python distributions in them, with their versions.
    distributions: Vec<(String, String)>,
}

/// One npm package, or one top-level Python module.
pub struct Shipped {
    joined: Joined,
    files: Vec<File>,
}

fn is_for_node(folder: &str) -> bool {
    name_of(folder) == "node_modules"
}

impl<'s> Shelf<'s> {
    /// Takes out of `tree` the folders that pip has installed into. Those of other names are left out already.
    pub fn of(tree: &mut Tree, store: Store<'s>, own_code: &[String]) -> Self {
        let records = tree.files.iter().filter_map(|it| it.path.strip_suffix(".dist-info/METADATA"));
        let records: Vec<_> = records.filter(|it| it.contains('/')).collect();
        let distributions = records.iter().filter_map(|it| name_of(it).split_once('-'));
        let distributions =
            distributions.map(|(name, version)| (mcpassay_model::normalize_pypi_name(name), version.into())).collect();
        let mut targets: Vec<String> = records.iter().map(|it| format!("{}/", folder_of(it))).collect();
        targets.dedup();
        // A folder that is also the server's own stays.
        targets.retain(|folder| own_code.iter().all(|path| format!("{}/", folder_of(path)) != *folder));
        targets.truncate(super::MAX_FOLDERS);
        tree.files.retain(|file| !targets.iter().any(|folder| file.path.starts_with(folder)));
        let reason = || Err(NoText::Skipped("it holds installed dependencies".into()));
        tree.files.extend(targets.iter().map(|path| File { path: path.clone(), text: reason(), sha256: None }));
        tree.files.sort_by(|a, b| a.path.cmp(&b.path));
        let left_out = tree.files.iter().filter(|it| it.text == reason()).filter_map(|it| it.path.strip_suffix('/'));
        let mut folders: Vec<String> = left_out.take(super::MAX_FOLDERS).map(str::to_owned).collect();
        folders.sort_by_key(|folder| std::cmp::Reverse(folder.len()));
        Self { store, folders, distributions }
    }

    pub fn is_empty(&self) -> bool {
        self.folders.is_empty()
    }

    pub fn holds(&self, path: &str) -> bool {
        self.folders.iter().any(|folder| mcpassay_model::paths::within(path, folder).is_some())
    }

    /// The folders from which Python imports.
    pub fn python_folders(&self) -> impl Iterator<Item = &String> {
        self.folders.iter().filter(|it| !is_for_node(it))
    }

    fn read(&self, folder: &str, name: &str) -> Result<Vec<File>, UnpackError> {
        let part = Part { folder, name };
        let tree = match &self.store {
            _ if name.split('/').any(|it| matches!(it, "" | "." | "..")) || name.contains(['\\', ':']) => {
                Tree::default()
            }
            Store::Zip(bytes) => archives::unpack_part(bytes, part)?,
            Store::Folder(root) => folders::read_part(root, part)?,
        };
        Ok(tree.files.into_iter().map(|it| File { path: format!("{folder}/{}", it.path), ..it }).collect())
    }

    fn take_from(&self, folder: &str, name: &str) -> Result<Option<Shipped>, UnpackError> {
        let (ecosystem, own) = match is_for_node(folder) {
            true => (Ecosystem::Npm, format!("{folder}/{name}")),
            false => (Ecosystem::PyPi, folder.to_owned()),
        };
        let joined = Joined { ecosystem, name: name.to_owned(), folder: own, start: Start::Nothing };
        Ok(Some(Shipped { joined, files: self.read(folder, name)? }).filter(|it| !it.files.is_empty()))
    }

    /// What an import of `name` in the file `importer` finds.
    pub fn find(&self, name: &str, importer: &str) -> Result<Option<Shipped>, UnpackError> {
        let folders: Vec<String> = if importer.ends_with(".py") {
            self.python_folders().cloned().collect()
        } else {
            let above = std::iter::successors(Some(folder_of(importer)), |it| (!it.is_empty()).then(|| folder_of(it)));
            above.filter(|it| !is_for_node(it)).filter_map(|it| crate::package::joined(it, "node_modules")).collect()
        };
        folders.iter().find_map(|folder| self.take_from(folder, name).transpose()).transpose()
    }

    /// The one that a file lies in.
    pub fn holding(&self, path: &str) -> Result<Option<Shipped>, UnpackError> {
        let mut inside = self.folders.iter().filter_map(|it| Some((it, path.strip_prefix(it)?.strip_prefix('/')?)));
        inside
            .next()
            .map_or(Ok(None), |(folder, rest)| self.take_from(folder, package_of(rest).trim_end_matches(".py")))
    }

    /// The versions that npm or pip noted when it installed them.
    pub fn lock(&self) -> Option<LockFile> {
        let of_npm = self.folders.iter().filter(|it| is_for_node(it)).find_map(|folder| {
            let file = self.read(folder, ".package-lock.json").ok()?.pop()?;
            let tree = Tree::of([("package-lock.json", file.text.as_deref().ok()?)]);
            Some(LockFile { file: file.path, binds_installs: true, ..locks::of_formats(&tree, None)? })
        });
        of_npm.or_else(|| {
            Some(LockFile {
                file: format!("{}/", self.python_folders().next().filter(|_| !self.distributions.is_empty())?),
                ecosystem: Ecosystem::PyPi,
                packages: self.distributions.clone(),
                indirect: Default::default(),
                foreign: Default::default(),
                binds_installs: true,
                gap: None,
            })
        })
    }
}

impl Shipped {
    pub fn builds_on_sdk(&self) -> bool {
        const MARKS: [&str; 4] = ["@modelcontextprotocol/", "fastmcp", "from mcp", "import mcp"];
        self.files.iter().flat_map(|file| &file.text).any(|text| MARKS.iter().any(|mark| text.contains(mark)))
    }

    /// Says whether it was new to the tree.
    pub fn add_to(self, tree: &mut Tree, start: Start) -> Result<bool, UnpackError> {
        let is_new = self.files.iter().all(|file| tree.position(&file.path).is_none() || file.path.ends_with('/'));
        if is_new {
            tree.add(Joined { start, ..self.joined }, self.files)?;
        }
        Ok(is_new)
    }
}
