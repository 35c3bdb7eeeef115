//! Reading source in processes of their own.

use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

use mcpassay_analysis::imports::Imports;
use mcpassay_analysis::isolated::{Input, Worker};
use mcpassay_analysis::models::OwnModel;
use mcpassay_collect::gateway::Cache;
use mcpassay_collect::tools;
use mcpassay_model::source::Source;
use tokio::sync::Semaphore;

/// The workers that no analysis is using.
static IDLE: Mutex<Vec<Worker>> = Mutex::new(Vec::new());
/// One for each core. An analysis takes its turn before it fetches anything, which bounds the archives in memory.
pub static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)));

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

    /// Has another thread wait for an analysis, so that this one goes on with its requests and with other analyses.
    pub async fn in_background(
        self,
        read: impl FnOnce(Reader<'_>) -> Result<Source, String> + Send + 'static,
    ) -> Result<Source, String> {
        let (models, subfolder) = (self.models.to_vec(), self.subfolder.map(str::to_owned));
        let read = move || read(Reader { models: &models, subfolder: subfolder.as_deref(), cache: None });
        tokio::task::spawn_blocking(read).await.map_err(|error| error.to_string())?
    }
}
