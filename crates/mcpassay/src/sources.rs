//! Reading source in processes of their own.

use std::io::Read;
use std::path::Path;
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

use mcpassay_analysis::imports::Imports;
use mcpassay_analysis::isolated::{Input, Worker};
use mcpassay_analysis::models::OwnModel;
use mcpassay_analysis::package::MAX_ARCHIVE_BYTES;
use mcpassay_analysis::package::joining::Joined;
use mcpassay_collect::gateway::Cache;
use mcpassay_collect::{Archive, tools};
use mcpassay_model::sha256;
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

pub fn read_archive(path: &Path) -> anyhow::Result<Vec<u8>> {
    let (limit, mut bytes) = (MAX_ARCHIVE_BYTES as u64, Vec::new());
    anyhow::ensure!(path.metadata()?.len() <= limit, "it is larger than the limit of {} MiB", limit >> 20);
    std::fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub fn packed(bytes: &[u8], is_mcpb: bool) -> Input<'_> {
    if is_mcpb { Input::Mcpb(bytes) } else { Input::Archive(bytes) }
}

#[derive(Clone, Copy, Default)]
pub struct Reader<'a> {
    pub models: &'a [OwnModel],
    /// Only this folder of each input is read.
    pub subfolder: Option<&'a str>,
    /// Where the analyses of fetched archives are kept.
    pub cache: Option<&'a Cache>,
    pub is_offline: bool,
    /// The source of a compiled program is not looked for.
    pub stops_at_programs: bool,
    /// The archives that it is given are MCPB bundles.
    pub reads_mcpb: bool,
}

impl Reader<'_> {
    pub fn read(self, input: Input<'_>) -> Result<Source, String> {
        self.read_with(input, &[])
    }

    /// Reads `input` and these dependencies as one tree.
    pub fn read_with(self, input: Input<'_>, joined: &[(Joined, Archive)]) -> Result<Source, String> {
        let joined: Vec<_> = joined.iter().map(|(joined, archive)| (joined, &archive.bytes[..])).collect();
        let analysis = with_worker(|worker| worker.analyse(input, &joined, self.subfolder, self.models, start_worker))?;
        Ok(Source { tools: tools::declared_in(&analysis), analysis, ..Source::default() })
    }

    /// From the cache if this analysis has seen the archive with these dependencies.
    pub async fn source_of(self, archive: &Archive, joined: Vec<(Joined, Archive)>) -> Result<Source, String> {
        let (analysis, collecting) = (mcpassay_analysis::VERSION, mcpassay_collect::VERSION);
        let dependencies: Vec<_> = joined.iter().map(|(joined, archive)| (joined, &archive.sha256)).collect();
        let key = serde_json::json!([
            analysis,
            collecting,
            archive.sha256,
            self.subfolder,
            self.models,
            self.reads_mcpb,
            dependencies
        ]);
        let key = sha256(key.to_string().as_bytes());
        if let Some(kept) = self.cache.and_then(|cache| serde_json::from_slice(&cache.kept(&key)?).ok()) {
            return Ok(kept);
        }
        let (bytes, is_mcpb) = (archive.bytes.clone(), self.reads_mcpb);
        let source = self.in_background(move |reader| reader.read_with(packed(&bytes, is_mcpb), &joined)).await?;
        if let Some(cache) = self.cache {
            cache.keep(&key, serde_json::to_vec(&source).unwrap_or_default().into());
        }
        Ok(source)
    }

    /// Has another thread wait for an analysis, so that this one goes on with its requests and with other analyses.
    pub async fn in_background(
        self,
        read: impl FnOnce(Reader<'_>) -> Result<Source, String> + Send + 'static,
    ) -> Result<Source, String> {
        let (models, subfolder) = (self.models.to_vec(), self.subfolder.map(str::to_owned));
        let read = move || read(Reader { models: &models, subfolder: subfolder.as_deref(), ..Reader::default() });
        tokio::task::spawn_blocking(read).await.map_err(|error| error.to_string())?
    }
}
