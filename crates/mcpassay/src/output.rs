//! Where a report goes.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result};

pub const BUFFER_BYTES: usize = 64 << 10;

/// What is known of the reader.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub is_terminal: bool,
    pub colour: bool,
    pub width: usize,
}

impl Screen {
    const PLAIN: Self = Self { is_terminal: false, colour: false, width: 100 };

    fn of_standard_output() -> Self {
        let stdout = io::stdout();
        let width = terminal_size::terminal_size_of(&stdout).map(|(width, _)| usize::from(width.0).clamp(60, 120));
        Self {
            is_terminal: stdout.is_terminal(),
            colour: anstream::AutoStream::choice(&stdout) != anstream::ColorChoice::Never,
            width: width.unwrap_or(Self::PLAIN.width),
        }
    }
}

pub type Out = BufWriter<Box<dyn Write>>;

/// Runs `write` on the file, or else on standard output. A reader that stops early, as `head` does, is no error.
pub fn deliver(file: Option<&Path>, write: impl FnOnce(&mut Out, Screen) -> io::Result<()>) -> Result<()> {
    deliver_bytes(file, false, write)
}

/// The same for a report that may be binary, which a terminal's colour handling must not touch.
pub fn deliver_bytes(
    file: Option<&Path>,
    is_binary: bool,
    write: impl FnOnce(&mut Out, Screen) -> io::Result<()>,
) -> Result<()> {
    let file = file.filter(|path| *path != Path::new("-"));
    let failed =
        || format!("cannot write to {}", file.map_or("standard output".into(), |path| path.display().to_string()));
    let (sink, screen): (Box<dyn Write>, _) = match (file, Screen::of_standard_output()) {
        (Some(path), _) => (Box::new(File::create(path).with_context(failed)?), Screen::PLAIN),
        (None, screen) if screen.colour && !is_binary => (Box::new(anstream::stdout().lock()), screen),
        (None, screen) => (standard_output(), screen),
    };
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, sink);
    match write(&mut out, screen).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        done => done.with_context(failed),
    }
}

/// Standard output without its line buffer, which would search every block of a report for a line break.
fn standard_output() -> Box<dyn Write> {
    #[cfg(unix)]
    if let Ok(descriptor) = std::os::fd::AsFd::as_fd(&io::stdout()).try_clone_to_owned() {
        return Box::new(File::from(descriptor));
    }
    Box::new(io::stdout().lock())
}

/// Writes JSON: indented for a person at a terminal, compact for a program.
pub fn write_json(out: &mut Out, screen: Screen, value: &impl serde::Serialize) -> io::Result<()> {
    if screen.is_terminal {
        serde_json::to_writer_pretty(&mut *out, value)
    } else {
        serde_json::to_writer(&mut *out, value)
    }?;
    writeln!(out)
}
