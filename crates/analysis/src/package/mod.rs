//! A target's files, and what its manifests say. Nothing is written to disk, and nothing is run.

pub mod archives;
pub mod folders;
pub mod go_modules;
pub mod go_versions;
pub mod joining;
pub mod locks;
pub mod manifests;
mod other_locks;
pub mod programs;
pub mod requirements;
pub mod roles;

use std::collections::BTreeMap;

use mcpassay_configs::document::decode;
use mcpassay_model::sha256;

use roles::NoText;

/// The most entries in an archive or a folder.
pub const MAX_ENTRIES: usize = 100_000;
/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
/// The most text that is kept of one target.
pub const MAX_TEXT_BYTES: u64 = 256 << 20;
/// The most that an archive may unpack to, counting what is not kept.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;
pub const MAX_ARCHIVE_BYTES: usize = 128 << 20;

#[derive(Debug, thiserror::Error)]
pub enum UnpackError {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("it is no gzipped tar archive, plain tar archive, wheel or zip file")]
    NotAnArchive,
    #[error("it has more than the limit of {MAX_ENTRIES} entries")]
    TooManyEntries,
    #[error("it unpacks to more than the limit of {} MiB", MAX_UNPACKED_BYTES >> 20)]
    TooLarge,
    #[error("with its dependencies it has more than the limit of {} MiB of text", MAX_TEXT_BYTES >> 20)]
    TooMuchText,
    #[error("it has no folder `{0}`")]
    NoSuchFolder(String),
    #[error("its manifest.json {0}")]
    BadManifest(String),
}

#[derive(Clone, Debug)]
pub struct File {
    /// From the package's root, with forward slashes.
    pub path: String,
    /// The text, or why there is none.
    pub text: Result<String, NoText>,
    pub sha256: Option<String>,
}

/// A target's files, in the order of their paths.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    pub files: Vec<File>,
    /// The paths of those that a launch starts.
    pub starts: Vec<String>,
    /// The dependencies whose files are among them.
    pub joined: Vec<joining::Joined>,
    /// It is a bundle that ships its dependencies, so it need not declare them, and only `starts` run.
    pub is_self_contained: bool,
}

/// One dependency in a folder of installed ones: a folder of that name, or a file with or without `.py`.
#[derive(Clone, Copy)]
pub struct Part<'p> {
    pub folder: &'p str,
    pub name: &'p str,
}

impl Part<'_> {
    /// A path from `folder`, if it is this part's.
    fn own<'t>(&self, path: &'t str) -> Option<&'t str> {
        let inside = path.strip_prefix(self.folder)?.strip_prefix('/')?;
        let rest = inside.strip_prefix(self.name)?;
        (matches!(rest, "" | ".py") || rest.starts_with('/')).then_some(inside)
    }
}

impl Tree {
    /// A tree of these paths and texts.
    pub fn of<'t>(files: impl IntoIterator<Item = (&'t str, &'t str)>) -> Self {
        let mut gathering = Gathering::default();
        files.into_iter().for_each(|(path, text)| gathering.add(path, text.as_bytes()));
        gathering.finish()
    }

    pub fn position(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.files[self.position(path)?].text.as_deref().ok()
    }

    /// The files whose paths start with `prefix`, each with its position.
    pub fn under<'t>(&'t self, prefix: &str) -> impl Iterator<Item = (usize, &'t File)> {
        let first = self.files.partition_point(|file| file.path.as_str() < prefix);
        self.files.iter().enumerate().skip(first).take_while(move |(_, file)| file.path.starts_with(prefix))
    }

    /// The files in a folder, at any depth.
    pub fn under_folder(&self, folder: &str) -> impl Iterator<Item = &File> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let first = self.files.partition_point(|file| file.path < prefix);
        self.files[first..].iter().take_while(move |file| file.path.starts_with(&prefix))
    }

    /// Only the files in one folder, with that as their root.
    pub fn narrowed(self, folder: &str) -> Result<Self, UnpackError> {
        let prefix = format!("{}/", folder.trim_start_matches("./").trim_matches('/'));
        let inside = self
            .files
            .into_iter()
            .filter_map(|it| Some(File { path: it.path.strip_prefix(&prefix)?.to_owned(), ..it }));
        Some(Self { files: inside.collect(), ..Self::default() })
            .filter(|it| !it.files.is_empty())
            .ok_or(UnpackError::NoSuchFolder(folder.to_owned()))
    }

    /// One hash over the path and the contents of every file that was unpacked.
    pub fn digest(&self) -> String {
        self.digest_of("")
    }

    /// The same for one folder.
    pub fn digest_of(&self, folder: &str) -> String {
        let lines =
            self.under_folder(folder).filter_map(|file| Some(format!("{}  {}\n", file.sha256.as_ref()?, file.path)));
        sha256(lines.collect::<String>().as_bytes())
    }
}

/// A tree that is being read. Of two entries with one path the later counts, as it would on disk.
#[derive(Default)]
struct Gathering {
    files: BTreeMap<String, File>,
    kept_bytes: u64,
}

impl Gathering {
    fn skip(&mut self, path: &str, reason: impl Into<String>) {
        self.list(path, NoText::Skipped(reason.into()));
    }

    fn list(&mut self, path: &str, reason: NoText) {
        self.files.insert(path.to_owned(), File { path: path.to_owned(), text: Err(reason), sha256: None });
    }

    /// Whether a file's contents are wanted. If not, it is listed with the reason.
    fn wants(&mut self, path: &str, size: u64) -> bool {
        match roles::foreign_folder(path) {
            Some((folder, reason)) => self.skip(folder, reason),
            None if size > MAX_FILE_BYTES => {
                self.skip(path, format!("it is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20))
            }
            None if self.kept_bytes + size > MAX_TEXT_BYTES => {
                self.skip(path, format!("the target's text is past the limit of {} MiB", MAX_TEXT_BYTES >> 20))
            }
            None => return true,
        }
        false
    }

    fn add(&mut self, path: &str, bytes: &[u8]) {
        let text = match decode(bytes) {
            // A NUL in a comment must not hide a script.
            Err(_) if crate::languages::of_path(path).is_some() => {
                Ok(String::from_utf8_lossy(bytes).replace('\0', " "))
            }
            other => other.map_err(|_| roles::binary_reason(path, bytes)),
        };
        self.kept_bytes += text.as_ref().map_or(0, |text| text.len() as u64);
        self.files.insert(path.to_owned(), File { path: path.to_owned(), text, sha256: Some(sha256(bytes)) });
    }

    fn finish(self) -> Tree {
        Tree { files: self.files.into_values().collect(), ..Tree::default() }
    }
}

/// The npm package of a module's name: `@scope/name` or `name`, without what follows.
pub fn package_of(module: &str) -> &str {
    let slashes = if module.starts_with('@') { 1 } else { 0 };
    module.match_indices('/').nth(slashes).map_or(module, |(at, _)| &module[..at])
}

/// `path` from `folder`, without `.` and `..`. Gives nothing if it leads out of the tree.
pub fn joined(folder: &str, path: &str) -> Option<String> {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
