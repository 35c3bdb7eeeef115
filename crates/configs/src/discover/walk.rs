//! Walking a folder tree without following links or entering other people's code.

use std::path::{Path, PathBuf};

use mcpassay_model::text::listed;
use walkdir::{DirEntry, WalkDir};

/// The most files and folders that one search looks at.
pub const MAX_ENTRIES: usize = 2_000_000;

/// Dependencies, caches and version-control data. A config in one of them is not the project's.
const LEFT_OUT: &str = "node_modules bower_components .git .hg .svn .jj .venv venv site-packages __pycache__ .tox \
    .nox .mypy_cache .pnpm-store .yarn .npm .cargo .rustup .gradle .m2 .terraform .next .nuxt .Trash";

fn is_left_out(entry: &DirEntry) -> bool {
    if entry.depth() == 0 || !entry.file_type().is_dir() {
        return false;
    }
    let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
    let parent_is = |name: &str| path.parent().is_some_and(|parent| parent.ends_with(name));
    listed(LEFT_OUT, &name)
        // Plugins that a marketplace offers are not installed.
        || (name == "marketplaces" && parent_is("plugins"))
        || (name == "target" && path.join("CACHEDIR.TAG").exists())
        || (name == "vendor" && ["autoload.php", "modules.txt"].iter().any(|marker| path.join(marker).exists()))
}

/// Everything below `root`, in a fixed order.
pub fn entries(root: &Path, max_depth: usize) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    WalkDir::new(root).max_depth(max_depth).sort_by_file_name().into_iter().filter_entry(|entry| !is_left_out(entry))
}

/// `root` and the folders below it, with links to folders, which are not entered.
pub fn folders(root: &Path, max_depth: usize) -> impl Iterator<Item = PathBuf> {
    let is_folder = |entry: &DirEntry| entry.file_type().is_dir() || (entry.path_is_symlink() && entry.path().is_dir());
    entries(root, max_depth).take(MAX_ENTRIES).flatten().filter(is_folder).map(DirEntry::into_path)
}
