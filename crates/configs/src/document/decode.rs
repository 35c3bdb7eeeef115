//! Bytes to text, as editors and shells really save it.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

/// The largest file that is read.
pub const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("it is not a regular file")]
    NotAFile,
    #[error("the file holds NUL bytes: it is binary, UTF-32, or UTF-16 without a byte-order mark; save it as UTF-8")]
    NotText,
}

/// Reads a regular file. A pipe or a device, which could block or never end, is refused.
pub fn read_text(path: &Path) -> Result<String, ReadError> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(ReadError::NotAFile);
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }
    read_limited(File::open(path)?)
}

pub fn read_limited(reader: impl Read) -> Result<String, ReadError> {
    let mut bytes = Vec::new();
    if reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(ReadError::TooLarge);
    }
    decode(&bytes)
}

/// Decodes UTF-8, or UTF-16 with a byte-order mark. Stray bytes become U+FFFD, as they do in the clients, and every
/// line ends in a line feed.
pub fn decode(bytes: &[u8]) -> Result<String, ReadError> {
    // Decoding a compiled library only to refuse it is slow.
    if Encoding::for_bom(bytes).is_none() && memchr::memchr(0, bytes).is_some() {
        return Err(ReadError::NotText);
    }
    let (text, _, _) = UTF_8.decode(bytes);
    let has = |byte| memchr::memchr(byte, text.as_bytes()).is_some();
    if has(0) {
        return Err(ReadError::NotText);
    }
    Ok(if has(b'\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() })
}
