//! Running an analysis in a process of its own. A stack overflow cannot be caught, so this is what lets a parser's
//! crash cost one file: the process names each file before it parses it, and is started again without the one that
//! it died on.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use mcpassay_model::source::Analysis;
use serde::{Deserialize, Serialize};

use crate::package::{Tree, UnpackError, archives, folders};

/// The most files of one target that may crash a parser before the analysis is given up.
pub const MAX_CRASHES: usize = 8;

#[derive(Clone, Copy)]
pub enum Input<'i> {
    Folder(&'i Path),
    Archive(&'i [u8]),
}

/// The first line of the process's input. An archive follows it.
#[derive(Serialize, Deserialize)]
struct Job {
    folder: Option<PathBuf>,
    subfolder: Option<String>,
    avoided: Vec<String>,
}

/// Each line of its output.
#[derive(Serialize, Deserialize)]
enum Message {
    Parsing(String),
    Done(Box<Analysis>),
    Failed(String),
}

/// Analyses `input`, or only one folder of it. `worker` makes a command that calls [`work`].
pub fn analyse(
    input: Input<'_>,
    subfolder: Option<&str>,
    worker: impl Fn() -> io::Result<Command>,
) -> Result<Analysis, String> {
    let (folder, archive) = match input {
        Input::Folder(path) => (Some(path.to_owned()), &[][..]),
        Input::Archive(bytes) => (None, bytes),
    };
    let mut job = Job { folder, subfolder: subfolder.map(str::to_owned), avoided: Vec::new() };
    loop {
        let last = worker().and_then(|command| attempt(command, &job, archive));
        match last.map_err(|error| format!("the analysis could not be started: {error}"))? {
            Some(Message::Done(analysis)) => return Ok(*analysis),
            Some(Message::Failed(reason)) => return Err(reason),
            Some(Message::Parsing(_)) if job.avoided.len() == MAX_CRASHES => {
                return Err(format!("more than {MAX_CRASHES} of its files crash the parser"));
            }
            Some(Message::Parsing(path)) if !path.is_empty() => job.avoided.push(path),
            _ => return Err("the analysis crashed or ran out of memory".into()),
        }
    }
}

/// Gives the process's last message.
fn attempt(mut command: Command, job: &Job, archive: &[u8]) -> io::Result<Option<Message>> {
    let line = serde_json::to_string(job)?;
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    // It reads all its input before it writes, and one that died early has nothing more to say.
    let _ = child.stdin.take().map(|mut input| writeln!(input, "{line}").and_then(|()| input.write_all(archive)));
    let output = child.wait_with_output()?.stdout;
    Ok(output.trim_ascii_end().rsplit(|byte| *byte == b'\n').next().and_then(|line| serde_json::from_slice(line).ok()))
}

/// The other end: reads a job from standard input, and writes its messages to standard output.
pub fn work() -> io::Result<()> {
    let tell = |message: &Message| io::stdout().write_all(&[serde_json::to_vec(message)?, vec![b'\n']].concat());
    let run = move || -> io::Result<()> {
        let (mut input, mut line, mut archive) = (io::stdin().lock(), String::new(), Vec::new());
        input.read_line(&mut line)?;
        input.read_to_end(&mut archive)?;
        let job: Job = serde_json::from_str(&line)?;
        tell(&match unpack(&job, archive) {
            Ok(tree) => Message::Done(Box::new(crate::analyse(&tree, &job.avoided, &|path| {
                _ = tell(&Message::Parsing(path.to_owned()))
            }))),
            Err(error) => Message::Failed(error.to_string()),
        })
    };
    let thread = std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn(run)?;
    thread.join().unwrap_or_else(|_| Err(io::Error::other("the analysis failed")))
}

fn unpack(job: &Job, archive: Vec<u8>) -> Result<Tree, UnpackError> {
    let tree = job.folder.as_ref().map_or_else(|| archives::unpack(&archive), |folder| folders::read(folder))?;
    match &job.subfolder {
        Some(folder) => tree.narrowed(folder),
        None => Ok(tree),
    }
}
