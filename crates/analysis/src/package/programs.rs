//! Compiled programs: telling one by its first bytes, and reading what Go's linker wrote into it. None is run.

use std::io::{self, Read};

use aho_corasick::AhoCorasick;
use mcpassay_model::source::GoBuild;

/// The most of one program that is searched.
pub const MAX_PROGRAM_BYTES: u64 = 512 << 20;
/// The largest block of build information. It has a line for each dependency.
const MAX_BLOCK_BYTES: usize = 256 << 10;
const MAX_FIELD_BYTES: usize = 256;
/// The most places in one chunk that are tried. A program that reads build information has the marker as a constant.
const MOST_MARKERS: usize = 16;
const CHUNK_BYTES: u64 = 4 << 20;
const MARKER: &[u8] = b"\xff Go buildinf:";

pub fn is_program(bytes: &[u8]) -> bool {
    const MAGIC: [&[u8]; 6] = [b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"\0asm", b"\xfe\xed\xfa"];
    // A text may start with `MZ` too.
    MAGIC.iter().any(|magic| bytes.starts_with(magic)) && bytes.iter().take(64).any(|byte| *byte == 0)
}

pub struct Scan {
    pub is_program: bool,
    pub go: Option<GoBuild>,
    pub bytes_read: u64,
}

/// Searches a file a chunk at a time, and stops after the first if it is no program.
pub fn scan(contents: impl Read) -> io::Result<Scan> {
    let (mut contents, mut window) = (contents.take(MAX_PROGRAM_BYTES), Vec::new());
    let mut scan = Scan { is_program: false, go: None, bytes_read: 0 };
    loop {
        let added = contents.by_ref().take(CHUNK_BYTES).read_to_end(&mut window)? as u64;
        scan.is_program |= scan.bytes_read == 0 && is_program(&window);
        scan.bytes_read += added;
        if scan.is_program {
            scan.go = go_build(&window);
        }
        if !scan.is_program || scan.go.is_some() || added < CHUNK_BYTES {
            return Ok(scan);
        }
        window.drain(..window.len().saturating_sub(MAX_BLOCK_BYTES));
    }
}

pub fn go_build(bytes: &[u8]) -> Option<GoBuild> {
    let search = AhoCorasick::new([MARKER]).ok()?;
    search.find_iter(bytes).take(MOST_MARKERS).find_map(|found| block(&bytes[found.start()..]))
}

/// The form of Go 1.18 and later: a header of 32 bytes, the toolchain's version, and lines between two 16-byte guards.
fn block(bytes: &[u8]) -> Option<GoBuild> {
    const HAS_INLINE_TEXTS: u8 = 2;
    if bytes.get(MARKER.len() + 1)? & HAS_INLINE_TEXTS == 0 {
        return None;
    }
    let (_toolchain, rest) = sized(bytes.get(32..)?)?;
    let (guarded, _) = sized(rest)?;
    let lines = String::from_utf8_lossy(guarded.get(16..guarded.len().checked_sub(16)?)?);
    let mut build = GoBuild::default();
    for line in lines.lines().filter(|line| line.len() <= MAX_FIELD_BYTES) {
        let fields: Vec<_> = line.split('\t').collect();
        match fields[..] {
            ["mod", path, version, ..] => {
                build.module = path.to_owned();
                build.version = version.starts_with('v').then(|| version.to_owned());
            }
            ["build", "vcs.modified=true"] => build.is_modified = true,
            ["build", setting] if let Some(commit) = setting.strip_prefix("vcs.revision=") => {
                build.commit = Some(commit.to_owned());
            }
            _ => {}
        }
        if let ["path" | "mod" | "dep", path, ..] = fields[..] {
            build.mentions_mcp |= path.contains("mcp") || path.contains("modelcontextprotocol");
        }
    }
    (!build.module.is_empty()).then_some(build)
}

/// The bytes behind a varint of their length, and what follows them.
fn sized(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (digits, rest) = bytes.split_at(bytes.iter().take(3).position(|byte| *byte < 0x80)? + 1);
    let length = digits.iter().rev().fold(0, |length, byte| length << 7 | usize::from(byte & 0x7f));
    rest.split_at_checked(length).filter(|_| length <= MAX_BLOCK_BYTES)
}

#[test]
fn a_block_is_found_across_chunks_and_never_in_part() {
    let lines = "mod\ta.test/notes\t(devel)\t\nbuild\tvcs.revision=abc\n";
    let texts = [&[2][..], b"go", &[lines.len() as u8 + 32], &[1; 16], lines.as_bytes(), &[1; 16]].concat();
    let whole = [MARKER, &[8, 2], &[0; 16], &texts].concat();
    assert!((0..whole.len()).all(|end| go_build(&whole[..end]).is_none()));
    let padding = vec![0; CHUNK_BYTES as usize - 60];
    let found = |start: &[u8]| scan(&[start, MARKER, &padding, &whole].concat()[..]).unwrap().go;
    let build = GoBuild { module: "a.test/notes".into(), commit: Some("abc".into()), ..GoBuild::default() };
    assert_eq!([found(b"\x7fELF"), found(b"text")], [Some(build), None]);
}
