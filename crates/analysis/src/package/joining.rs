//! Putting dependencies into a package's tree, each in a folder that names it.

use mcpassay_model::Ecosystem;
use serde::{Deserialize, Serialize};

use super::{File, MAX_TEXT_BYTES, Tree, UnpackError};

pub const MOST_ROUNDS: usize = 4;
pub const MOST_DEPENDENCIES: usize = 24;
/// A package that loads more dependencies than this, none of which builds on an SDK, is no launcher.
pub const MOST_GUESSES: usize = 4;

/// A dependency in a tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Joined {
    pub ecosystem: Ecosystem,
    pub name: String,
    /// Without a slash at its end.
    pub folder: String,
    pub start: Start,
}

/// What of a dependency runs as a process of its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Start {
    Nothing,
    Commands,
    /// A Python module, or a script by its path in the package.
    Module(String),
}

/// The folder for a release. A package's own files are never in it, since such folders are left out when it is read.
pub fn folder_for(ecosystem: Ecosystem, name: &str, version: &str) -> String {
    match ecosystem {
        Ecosystem::PyPi => format!("site-packages/{name}-{version}"),
        _ => format!("node_modules/{name}"),
    }
}

impl Tree {
    pub fn join(&mut self, joined: Joined, other: Self) -> Result<(), UnpackError> {
        let moved = other.files.into_iter().map(|it| File { path: format!("{}/{}", joined.folder, it.path), ..it });
        let moved = moved.collect();
        self.add(joined, moved)
    }

    /// Adds a dependency whose files have their paths in this tree.
    pub fn add(&mut self, joined: Joined, files: Vec<File>) -> Result<(), UnpackError> {
        self.files.extend(files);
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
        self.files.dedup_by(|a, b| a.path == b.path);
        self.joined.push(joined);
        let bytes: usize = self.files.iter().flat_map(|file| &file.text).map(String::len).sum();
        if bytes as u64 > MAX_TEXT_BYTES { Err(UnpackError::TooMuchText) } else { Ok(()) }
    }

    /// The dependency that a file is of, with the file's path in it.
    pub fn dependency_of<'t>(&self, path: &'t str) -> Option<(&Joined, &'t str)> {
        let holding = self.joined.iter().filter_map(|it| Some((it, path.strip_prefix(&it.folder)?.strip_prefix('/')?)));
        holding.min_by_key(|(_, inside)| inside.len())
    }
}
