//! Where a report goes.

use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use schemars::JsonSchema;
use serde::Serialize;
use tempfile::NamedTempFile;

/// The version of every JSON report.
pub const SCHEMA: u32 = 1;
const BUFFER_BYTES: usize = 64 << 10;

/// What is known of the reader.
#[derive(Clone, Copy, Debug)]
pub struct Screen {
    pub is_terminal: bool,
    pub colour: bool,
    pub width: usize,
}

impl Screen {
    pub const PLAIN: Self = Self { is_terminal: false, colour: false, width: 100 };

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

/// It has no buffer, so that each result of many is out as soon as it is written.
pub type Out = dyn Write;

/// A line for the user beside the report. With standard error closed there is nobody to tell.
pub fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{}", crate::escape::terminal(line));
}

/// Progress on standard error, until it is dropped. It counts up to `total`, if that is known.
pub fn progress(is_wanted: bool, message: &'static str, total: Option<usize>) -> ProgressBar {
    /// Two bars at once get a line each.
    static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
    if !is_wanted || !io::stderr().is_terminal() || total == Some(0) {
        return ProgressBar::hidden();
    }
    let template = if total.is_some() { "{spinner} {msg}: {pos} of {len}" } else { "{spinner} {msg}" };
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_spinner());
    let bar = BARS.add(ProgressBar::new(total.unwrap_or_default() as u64)).with_style(style).with_message(message);
    bar.enable_steady_tick(std::time::Duration::from_millis(120));
    bar.with_finish(ProgressFinish::AndClear)
}

/// Replaces a file only with a whole new one, which only its owner may read unless `write` says otherwise.
pub fn replace<T>(path: &Path, write: impl FnOnce(&mut File) -> Result<T>) -> Result<T> {
    let mut file = successor(path)?;
    let written = write(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(written)
}

fn successor(path: &Path) -> io::Result<NamedTempFile> {
    NamedTempFile::new_in(std::path::absolute(path)?.with_file_name(""))
}

/// Refuses to write over any of a run's `inputs`, which are `what`.
pub fn protect<'p>(inputs: impl IntoIterator<Item = &'p Path>, outputs: &[Option<&Path>], what: &str) -> Result<()> {
    let outputs: Vec<_> = outputs.iter().flatten().filter_map(|path| path.canonicalize().ok()).collect();
    for input in inputs.into_iter().filter(|_| !outputs.is_empty()).filter_map(|path| path.canonicalize().ok()) {
        ensure!(!outputs.contains(&input), "the output would overwrite {what} {}", input.display());
    }
    Ok(())
}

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
    ensure!(
        !is_binary || file.is_some() || !io::stdout().is_terminal(),
        "this output is not for a terminal; give a file"
    );
    let done = match (file, Screen::of_standard_output()) {
        (Some(path), _) => write_file(path, |file| write(file, Screen::PLAIN)),
        (None, screen) => {
            let mut out =
                if screen.colour && !is_binary { Box::new(anstream::stdout().lock()) } else { standard_output() };
            write(&mut out, screen).and_then(|()| out.flush()).map_err(Into::into)
        }
    };
    match done {
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => Ok(()),
        done => done.with_context(|| {
            format!("cannot write to {}", file.map_or("standard output".into(), |path| path.display().to_string()))
        }),
    }
}

/// Replaces an earlier report. Links and devices are written as they are, and so is a file in a folder that we cannot
/// write to.
fn write_file(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let is_folder_closed = || successor(path).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied);
    match path.symlink_metadata() {
        Ok(earlier) if earlier.is_file() && earlier.len() > 0 && !is_folder_closed() => {
            // A report that is read-only stays.
            File::options().write(true).open(path)?;
            replace(path, |file| Ok(file.set_permissions(earlier.permissions()).and_then(|()| write(file))?))
        }
        _ => Ok(write(&mut File::create(path)?)?),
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

/// Runs a writer of many small pieces.
pub fn buffered<W: Write>(out: W, write: impl FnOnce(&mut BufWriter<W>) -> io::Result<()>) -> io::Result<()> {
    let mut buffer = BufWriter::with_capacity(BUFFER_BYTES, out);
    write(&mut buffer)?;
    buffer.flush()
}

/// A report, with the version of its form.
#[derive(Serialize, JsonSchema)]
pub struct Versioned<T> {
    #[schemars(extend("const" = SCHEMA))]
    schema: u32,
    #[serde(flatten)]
    value: T,
}

pub fn versioned<T>(value: T) -> Versioned<T> {
    Versioned { schema: SCHEMA, value }
}

/// Writes JSON: indented for a person at a terminal, compact for a program.
pub fn write_json(out: &mut Out, screen: Screen, value: &impl Serialize) -> io::Result<()> {
    buffered(LogSafeJson(out), |safe| {
        if screen.is_terminal {
            serde_json::to_writer_pretty(&mut *safe, value)
        } else {
            serde_json::to_writer(&mut *safe, value)
        }?;
        writeln!(safe)
    })
}

/// Writes JSON that a person will read or edit, wherever it goes.
pub fn write_indented(out: &mut Out, value: &impl Serialize) -> io::Result<()> {
    write_json(out, Screen { is_terminal: true, ..Screen::PLAIN }, value)
}

/// Passes JSON on with the bracket of `##[` as an escape, so that a CI runner does not take a string for a command. A
/// string must not be split inside such a mark, and neither `serde_json` nor a `BufWriter` does that.
struct LogSafeJson<W>(W);

impl<W: Write> Write for LogSafeJson<W> {
    fn write(&mut self, json: &[u8]) -> io::Result<usize> {
        let mut written = 0;
        for bracket in mcpassay_model::escape::log_commands(json) {
            self.0.write_all(&json[written..bracket])?;
            self.0.write_all(br"\u005b")?;
            written = bracket + 1;
        }
        self.0.write_all(&json[written..])?;
        Ok(json.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
