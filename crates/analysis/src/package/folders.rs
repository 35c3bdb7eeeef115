//! Reading a folder, or a script with what it imports. A folder's links are listed and not followed.

use std::io::Read;
use std::path::Path;

use walkdir::WalkDir;

use super::{Gathering, MAX_ENTRIES, MAX_FILE_BYTES, MAX_UNPACKED_BYTES, NoText, Part, Tree, UnpackError, roles};
use crate::footprint::LocalCode;

pub fn read(root: &Path) -> Result<Tree, UnpackError> {
    std::fs::read_dir(root)?;
    walk(root, WalkDir::new(root).min_depth(1))
}

/// Only one part of a folder. A link on the way to it counts only if it stays in `root`, as pnpm's do.
pub fn read_part(root: &Path, part: Part<'_>) -> Result<Tree, UnpackError> {
    let (folder, real_root) = (root.join(part.folder), root.canonicalize()?);
    let mut paths = [part.name.to_owned(), format!("{}.py", part.name)].into_iter().map(|name| folder.join(name));
    let found = paths.find(|path| path.canonicalize().is_ok_and(|real| real.starts_with(&real_root)));
    found.map_or(Ok(Tree::default()), |path| walk(&folder, WalkDir::new(&path).min_depth(path.is_dir().into())))
}

fn walk(root: &Path, entries: WalkDir) -> Result<Tree, UnpackError> {
    let (mut gathering, mut entries) = (Gathering::default(), entries.sort_by_file_name().into_iter());
    let relative = |path: &Path| relative(root, path);
    let (mut count, mut total) = (0, 0);
    while let Some(entry) = entries.next() {
        count += 1;
        match (count, total) {
            (count, _) if count > MAX_ENTRIES => return Err(UnpackError::TooManyEntries),
            (_, total) if total > MAX_UNPACKED_BYTES => return Err(UnpackError::TooLarge),
            _ => {}
        }
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let cause = error.io_error().map_or("an error".to_owned(), ToString::to_string);
                gathering
                    .list(&format!("{}/", error.path().map(relative).unwrap_or_default()), NoText::Unreadable(cause));
                continue;
            }
        };
        let (path, kind) = (relative(entry.path()), entry.file_type());
        if kind.is_dir() {
            let as_folder = format!("{path}/");
            let is_environment = entry.path().join("pyvenv.cfg").is_file().then_some("it is a Python environment");
            if let Some(reason) = roles::foreign_folder(&as_folder).map(|it| it.1).or(is_environment) {
                gathering.skip(&as_folder, reason);
                entries.skip_current_dir();
            }
        } else if !kind.is_file() {
            gathering.skip(
                &path,
                if kind.is_symlink() { "it is a link, which is not followed" } else { "it is not a regular file" },
            );
        } else {
            total += gathering.read(&path, entry.path());
        }
    }
    Ok(gathering.finish())
}

/// Reads a script's files alone.
pub fn read_script(script: &LocalCode) -> Tree {
    let mut gathering = Gathering::default();
    script.files.iter().for_each(|file| _ = gathering.read(&relative(&script.root, file), file));
    Tree { starts: script.starts.iter().map(|file| relative(&script.root, file)).collect(), ..gathering.finish() }
}

fn relative(root: &Path, path: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

impl Gathering {
    /// Adds a file as `path`, and gives the number of bytes that were read.
    fn read(&mut self, path: &str, file: &Path) -> u64 {
        let (size, mut bytes) = (file.metadata().map_or(0, |it| it.len()), Vec::new());
        if self.wants(path, size) {
            bytes.reserve(size as usize + 1);
            match std::fs::File::open(file).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
                Ok(_) => self.add(path, &bytes),
                Err(error) => self.list(path, NoText::Unreadable(error.to_string())),
            }
        }
        bytes.len() as u64
    }
}
