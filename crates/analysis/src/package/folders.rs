//! Reading a folder. Links are listed and not followed.

use std::io::Read;
use std::path::Path;

use walkdir::WalkDir;

use super::{Gathering, MAX_ENTRIES, MAX_FILE_BYTES, MAX_UNPACKED_BYTES, Tree, UnpackError, roles};

pub fn read(root: &Path) -> Result<Tree, UnpackError> {
    std::fs::read_dir(root)?;
    let (mut gathering, mut entries) =
        (Gathering::default(), WalkDir::new(root).min_depth(1).sort_by_file_name().into_iter());
    let relative =
        |path: &Path| path.strip_prefix(root).unwrap_or(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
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
                gathering.skip(
                    &format!("{}/", error.path().map(relative).unwrap_or_default()),
                    format!("{}: {cause}", roles::UNREADABLE),
                );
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
        } else if let size = entry.metadata().map_or(0, |it| it.len())
            && gathering.wants(&path, size)
        {
            let mut bytes = Vec::with_capacity(size as usize + 1);
            match std::fs::File::open(entry.path()).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)) {
                Ok(_) => gathering.add(&path, &bytes),
                Err(error) => gathering.skip(&path, format!("{}: {error}", roles::UNREADABLE)),
            }
            total += bytes.len() as u64;
        }
    }
    Ok(gathering.finish())
}
