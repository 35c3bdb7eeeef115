//! Reading npm tarballs, wheels, source distributions and repository archives, in memory.

use std::io::{self, Cursor, Read};

use flate2::read::MultiGzDecoder;

use super::{
    Gathering, MAX_ENTRIES, MAX_FILE_BYTES, MAX_UNPACKED_BYTES, NoText, Part, Tree, UnpackError, joined, programs,
    roles,
};

const LINK: &str = "it is a link, which is not followed";

pub fn unpack(bytes: &[u8]) -> Result<Tree, UnpackError> {
    let mut gathering = Gathering::default();
    match bytes {
        [0x1f, 0x8b, ..] => read_tar(MultiGzDecoder::new(bytes), &mut gathering)?,
        [b'P', b'K', ..] => read_zip(bytes, None, &mut gathering)?,
        _ if bytes.get(257..262) == Some(b"ustar") => read_tar(bytes, &mut gathering)?,
        _ => return Err(UnpackError::NotAnArchive),
    }
    let tree = gathering.finish();
    // All but a wheel wrap their files in one folder. An entry that leads outside is listed as it was written.
    let mut tops =
        tree.files.iter().filter(|it| inside(&it.path).is_some()).map(|it| it.path.split_once('/').map(|it| it.0));
    let top = tops.next().flatten().filter(|top| tops.all(|it| it == Some(top))).map(|top| format!("{top}/"));
    let mut files = tree.files;
    for file in &mut files {
        file.path = top.as_ref().and_then(|top| file.path.strip_prefix(top)).unwrap_or(&file.path).to_owned();
    }
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Tree { files, ..Tree::default() })
}

/// Only one part of a zip file.
pub fn unpack_part(bytes: &[u8], part: Part<'_>) -> Result<Tree, UnpackError> {
    let mut gathering = Gathering::default();
    read_zip(bytes, Some(part), &mut gathering)?;
    Ok(gathering.finish())
}

/// An entry's path, unless it is absolute or has `..` in it.
fn inside(written: &str) -> Option<String> {
    let escapes = written.starts_with(['/', '\\'])
        || written.get(1..2) == Some(":")
        || written.split(['/', '\\']).any(|it| it == "..");
    joined("", written).filter(|path| !escapes && !path.is_empty())
}

fn add(gathering: &mut Gathering, written: &str, size: u64, is_link: bool, contents: impl Read) -> io::Result<u64> {
    let mut bytes = Vec::new();
    match inside(written) {
        None => gathering.skip(written, "its path leads out of the package"),
        Some(path) if is_link => gathering.skip(&path, LINK),
        Some(path) if gathering.wants(&path, size) => {
            // A zip file's word for an entry's size is not believed.
            contents.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
            if gathering.wants(&path, bytes.len() as u64) {
                gathering.add(&path, &bytes);
            }
        }
        // It is too large to keep, but may be the program that the package starts.
        Some(path) if size > MAX_FILE_BYTES && roles::foreign_folder(&path).is_none() => {
            let scan = programs::scan(contents)?;
            if scan.is_program {
                gathering.list(&path, NoText::Program(scan.go.map(Box::new)));
            }
            return Ok(scan.bytes_read);
        }
        Some(_) => {}
    }
    Ok(bytes.len() as u64)
}

fn damaged(error: impl std::fmt::Display) -> UnpackError {
    UnpackError::Damaged(error.to_string())
}

fn read_tar(stream: impl Read, gathering: &mut Gathering) -> Result<(), UnpackError> {
    let (mut archive, mut total) = (tar::Archive::new(stream.take(MAX_UNPACKED_BYTES + (64 << 20))), 0u64);
    for (count, entry) in archive.entries().map_err(damaged)?.enumerate() {
        let entry = entry.map_err(damaged)?;
        let (kind, size) = (entry.header().entry_type(), entry.size());
        total = total.saturating_add(size);
        match (count, total) {
            (MAX_ENTRIES.., _) => return Err(UnpackError::TooManyEntries),
            (_, total) if total > MAX_UNPACKED_BYTES => return Err(UnpackError::TooLarge),
            _ if kind.is_dir() || kind.is_pax_global_extensions() => continue,
            _ => {}
        }
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        add(gathering, &path, size, !kind.is_file() && !kind.is_contiguous(), entry).map_err(damaged)?;
    }
    // Reading to the end is what checks the stream's own checksum.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
    Ok(())
}

fn read_zip(bytes: &[u8], part: Option<Part<'_>>, gathering: &mut Gathering) -> Result<(), UnpackError> {
    let (mut archive, mut total) = (zip::ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?, 0);
    if archive.len() > MAX_ENTRIES {
        return Err(UnpackError::TooManyEntries);
    }
    for index in 0..archive.len() {
        let name = archive.name_for_index(index).unwrap_or_default();
        let path = match part {
            Some(part) => inside(name).and_then(|path| Some(part.own(&path)?.to_owned())),
            None => Some(name.to_owned()),
        };
        let Some(path) = path else { continue };
        let entry = archive.by_index(index).map_err(damaged)?;
        let (size, is_link) = (entry.size(), entry.is_symlink());
        if !entry.is_dir() {
            total += add(gathering, &path, size, is_link, entry).map_err(damaged)?;
        }
        if total > MAX_UNPACKED_BYTES {
            return Err(UnpackError::TooLarge);
        }
    }
    Ok(())
}
