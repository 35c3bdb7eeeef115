//! Running analyses in a process of their own. A stack overflow cannot be caught, so this is what lets a parser's
//! crash cost one file: after a crash the process names each file before it parses it, and is started again without
//! the one that it died on.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use mcpassay_model::reach::Judges;
use mcpassay_model::source::{Analysis, McpbForm};
use serde::{Deserialize, Serialize};

use crate::footprint::LocalCode;
use crate::imports::{self, Imports};
use crate::mcpb::{self, Store};
use crate::models::{Models, OwnModel};
use crate::package::joining::Joined;
use crate::package::{Tree, UnpackError, archives, folders};

/// The most files of one target that may crash a parser before the analysis is given up.
pub const MAX_CRASHES: usize = 8;

#[derive(Clone, Copy)]
pub enum Input<'i> {
    Folder(&'i Path),
    /// The folder into which a client has unpacked an MCPB bundle.
    Extension(&'i Path),
    Script(&'i LocalCode),
    Archive(&'i [u8]),
    /// An archive that is installed as an MCPB bundle. In any other, a bundle's manifest decides nothing.
    Mcpb(&'i [u8]),
}

/// A line of the process's input. The archive follows it, and then those of the dependencies.
#[derive(Default, Serialize, Deserialize)]
struct Job {
    /// What follows is one file of this name, and only its imports are wanted.
    imports_of: Option<String>,
    folder: Option<PathBuf>,
    /// The folder or the archive is known to be an MCPB bundle.
    is_mcpb: bool,
    script: Option<LocalCode>,
    archive_bytes: u64,
    /// Each with the size of its archive.
    dependencies: Vec<(Joined, u64)>,
    subfolder: Option<String>,
    models: Vec<OwnModel>,
    names_files: bool,
    avoided: Vec<String>,
}

/// Each line of its output.
#[derive(Serialize, Deserialize)]
enum Message {
    Parsing(String),
    Done(Box<Analysis>),
    Imports(Imports),
    Failed(String),
}

/// A process that serves one analysis after another, which spares each its start and its fresh memory.
#[derive(Default)]
pub struct Worker(Option<(Child, BufReader<ChildStdout>)>);

impl Worker {
    /// Analyses `input`, or only one folder of it, together with the archives of `dependencies`.
    /// If no process is running, `command` starts one that calls [`work`].
    pub fn analyse(
        &mut self,
        input: Input<'_>,
        dependencies: &[(&Joined, &[u8])],
        subfolder: Option<&str>,
        models: &[OwnModel],
        command: impl Fn() -> io::Result<Command>,
    ) -> Result<Analysis, String> {
        let (folder, script, archive) = match input {
            Input::Folder(path) | Input::Extension(path) => (Some(path.to_owned()), None, &[][..]),
            Input::Script(script) => (None, Some(script.clone()), &[][..]),
            Input::Archive(bytes) | Input::Mcpb(bytes) => (None, None, bytes),
        };
        let (archive_bytes, subfolder) = (archive.len() as u64, subfolder.map(str::to_owned));
        let mut job = Job { folder, script, archive_bytes, subfolder, models: models.to_vec(), ..Job::default() };
        job.is_mcpb = matches!(input, Input::Extension(_) | Input::Mcpb(_));
        job.dependencies = dependencies.iter().map(|(it, bytes)| ((*it).clone(), bytes.len() as u64)).collect();
        let archives: Vec<_> = std::iter::once(archive).chain(dependencies.iter().map(|(_, bytes)| *bytes)).collect();
        loop {
            let last = self.attempt(&command, &job, &archives);
            match last.map_err(|error| format!("the analysis could not be started: {error}"))? {
                Some(Message::Done(analysis)) => return Ok(*analysis),
                Some(Message::Failed(reason)) => return Err(reason),
                _ if !job.names_files => job.names_files = true,
                Some(Message::Parsing(_)) if job.avoided.len() == MAX_CRASHES => {
                    return Err(format!("more than {MAX_CRASHES} of its files crash the parser"));
                }
                Some(Message::Parsing(path)) if !path.is_empty() => job.avoided.push(path),
                _ => return Err("the analysis crashed or ran out of memory".into()),
            }
        }
    }

    /// The imports of one file. Those of a file that crashes the parser are not whole.
    pub fn imports(&mut self, name: &str, text: &str, command: impl Fn() -> io::Result<Command>) -> Imports {
        let job = Job { imports_of: Some(name.to_owned()), archive_bytes: text.len() as u64, ..Job::default() };
        match self.attempt(command, &job, &[text.as_bytes()]) {
            Ok(Some(Message::Imports(imports))) => imports,
            _ => Imports::default(),
        }
    }

    /// Gives the process's last message for this job.
    fn attempt(
        &mut self,
        command: impl Fn() -> io::Result<Command>,
        job: &Job,
        archives: &[&[u8]],
    ) -> io::Result<Option<Message>> {
        let mut line = serde_json::to_vec(job)?;
        line.push(b'\n');
        let (child, output) = match &mut self.0 {
            Some(running) => running,
            idle => {
                let mut child =
                    command()?.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
                let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
                idle.insert((child, BufReader::with_capacity(64 << 10, output)))
            }
        };
        // It reads a whole job before it writes, and one that died early has nothing more to say.
        let mut parts = std::iter::once(&line[..]).chain(archives.iter().copied());
        let _ = child.stdin.as_mut().map(|input| parts.try_for_each(|part| input.write_all(part)));
        let mut last = None;
        loop {
            line.clear();
            match output.read_until(b'\n', &mut line).ok().and_then(|_| serde_json::from_slice(&line).ok()) {
                Some(parsing @ Message::Parsing(_)) => last = Some(parsing),
                Some(answer) => return Ok(Some(answer)),
                None => break,
            }
        }
        self.stop();
        Ok(last)
    }

    fn stop(&mut self) {
        if let Some((mut child, _)) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The other end: reads jobs from standard input until that ends, and writes its messages to standard output.
pub fn work(judges: Judges) -> io::Result<()> {
    let tell = |message: &Message| {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        io::stdout().write_all(&line)
    };
    let run = move || -> io::Result<()> {
        let (mut input, mut line) = (io::stdin().lock(), String::new());
        while input.read_line(&mut line)? > 0 {
            let (job, mut archive): (Job, _) = (serde_json::from_str(&std::mem::take(&mut line))?, Vec::new());
            input.by_ref().take(job.archive_bytes).read_to_end(&mut archive)?;
            if let Some(name) = &job.imports_of {
                tell(&Message::Imports(imports::of(name, &String::from_utf8_lossy(&archive))))?;
                continue;
            }
            let announce = |path: &str| _ = job.names_files.then(|| tell(&Message::Parsing(path.to_owned())));
            let mut tree = unpack(&job, &archive).map_err(|error| error.to_string());
            for (joined, size) in &job.dependencies {
                let mut archive = Vec::new();
                input.by_ref().take(*size).read_to_end(&mut archive)?;
                tree = tree.and_then(|mut tree| {
                    let done = archives::unpack(&archive).and_then(|files| tree.join(joined.clone(), files));
                    done.map(|()| tree).map_err(|error| format!("{}: {error}", joined.name))
                });
            }
            tell(&match (tree, Models::with(&job.models)) {
                (Ok(tree), Ok(models)) => {
                    let analyse = |tree: &Tree| crate::analyse(tree, &models, judges, &job.avoided, &announce);
                    let done = match as_mcpb(&job, &archive) {
                        Some((store, form)) => mcpb::analyse(tree, store, form, &analyse),
                        None => Ok(analyse(&tree)),
                    };
                    done.map_or_else(|error| Message::Failed(error.to_string()), |it| Message::Done(Box::new(it)))
                }
                (Err(reason), _) | (_, Err(reason)) => Message::Failed(reason),
            })?;
        }
        Ok(())
    };
    let thread = std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn(run)?;
    thread.join().unwrap_or_else(|_| Err(io::Error::other("the analysis failed")))
}

/// Where the files are and what they would be, if the job can be about an MCPB bundle.
fn as_mcpb<'a>(job: &Job, archive: &'a [u8]) -> Option<(Store<'a>, McpbForm)> {
    let Some(folder) = &job.folder else {
        return (job.is_mcpb && archive.starts_with(b"PK") && job.subfolder.is_none())
            .then_some((Store::Zip(archive), McpbForm::Packed));
    };
    let folder = folder.join(job.subfolder.as_deref().unwrap_or_default().trim_matches('/'));
    Some((Store::Folder(folder), if job.is_mcpb { McpbForm::Installed } else { McpbForm::Folder }))
}

fn unpack(job: &Job, archive: &[u8]) -> Result<Tree, UnpackError> {
    let tree = match (&job.folder, &job.script) {
        (Some(folder), _) => folders::read(folder)?,
        (_, Some(script)) => folders::read_script(script),
        _ => archives::unpack(archive)?,
    };
    match &job.subfolder {
        Some(folder) => tree.narrowed(folder),
        None => Ok(tree),
    }
}
