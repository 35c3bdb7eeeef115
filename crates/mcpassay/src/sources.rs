//! Reading source in processes of their own.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use indicatif::ProgressBar;
use mcpassay_analysis::imports::Imports;
use mcpassay_analysis::isolated::{Input, Worker};
use mcpassay_analysis::models::OwnModel;
use mcpassay_collect::gateway::Cache;
use mcpassay_collect::tools;
use mcpassay_model::source::Source;

/// The workers that no analysis is using.
static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());

fn start_worker() -> std::io::Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(crate::cli::WORKER);
    Ok(command)
}

fn with_worker<T>(work: impl FnOnce(&mut Worker) -> T) -> T {
    let idle = || IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    let mut worker = idle().pop().unwrap_or_default();
    let done = work(&mut worker);
    idle().push(worker);
    done
}

pub fn stop_workers() {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner).clear();
}

pub fn imports(name: &str, text: &str) -> Imports {
    with_worker(|worker| worker.imports(name, text, start_worker))
}

#[derive(Clone, Copy, Default)]
pub struct Reader<'a> {
    pub models: &'a [OwnModel],
    /// Only this folder of each input is read.
    pub subfolder: Option<&'a str>,
    /// Where the analyses of fetched archives are kept.
    pub cache: Option<&'a Cache>,
}

impl Reader<'_> {
    pub fn read(self, input: Input<'_>) -> Result<Source, String> {
        let analysis = with_worker(|worker| worker.analyse(input, self.subfolder, self.models, start_worker))?;
        Ok(Source { origin: String::new(), tools: tools::declared_in(&analysis), analysis })
    }
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Runs `read` on each item, on all cores.
pub fn read_all<T: Sync, R: Send + Sync>(items: &[T], progress: &ProgressBar, read: impl Fn(&T) -> R + Sync) -> Vec<R> {
    if items.is_empty() {
        return Vec::new();
    }
    let (next, results) = (AtomicUsize::new(0), Vec::from_iter(items.iter().map(|_| OnceLock::new())));
    let work = || {
        while let Some(at) = Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < items.len()) {
            results[at].get_or_init(|| read(&items[at]));
            progress.inc(1);
        }
    };
    std::thread::scope(|scope| (0..cores().min(items.len())).for_each(|_| _ = scope.spawn(work)));
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
