//! Reading the models that a user adds.

use std::path::Path;

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use mcpassay_model::reach::Judges;

use super::{Models, examples};

const MAX_FILES: usize = 256;
const MAX_FILE_BYTES: u64 = 64 << 10;

/// The text travels to the analysis's process, and into a bundle.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnModel {
    /// Below the folder, as `python/acme.toml`.
    pub path: String,
    pub text: String,
}

/// Reads the `.toml` files in a folder's `javascript`, `python` and `go`, and runs their examples.
pub fn read_folder(folder: &Path, judges: Judges) -> Result<Vec<OwnModel>, String> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).max_depth(2).sort_by_file_name() {
        let entry = entry.map_err(|error| error.to_string())?;
        if entry.path().extension().is_none_or(|extension| extension != "toml") {
            continue;
        }
        if files.len() == MAX_FILES {
            return Err(format!("it has more than {MAX_FILES} models"));
        }
        let path = entry.path().strip_prefix(folder).unwrap_or(entry.path()).to_string_lossy().replace('\\', "/");
        if super::language_of(&path).is_none() {
            return Err(format!("{path}: a model belongs in the subfolder `javascript`, `python` or `go`"));
        }
        let text = read_file(entry.path()).map_err(|cause| format!("{path}: {cause}"))?;
        files.push(OwnModel { path, text });
    }
    if files.is_empty() {
        return Err("it has no `.toml` file in a subfolder `javascript`, `python` or `go`".into());
    }
    let models = Models::with(&files)?;
    for (file, (language, model)) in files.iter().zip(&models.own) {
        if let Some(failure) = examples::failures(language, &model.written.examples, &models, judges).first() {
            return Err(format!("{}: {failure}", file.path));
        }
    }
    Ok(files)
}

fn read_file(path: &Path) -> Result<String, String> {
    let about = path.metadata().map_err(|error| error.to_string())?;
    if !about.is_file() {
        return Err("it is not a regular file".into());
    }
    if about.len() > MAX_FILE_BYTES {
        return Err(format!("it is larger than the limit of {} KiB", MAX_FILE_BYTES >> 10));
    }
    std::fs::read_to_string(path).map_err(|error| error.to_string())
}
