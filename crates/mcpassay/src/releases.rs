//! The one way from a package's release to its analysed source, for every command and for the catalog.

use std::sync::LazyLock;

use mcpassay_analysis::isolated::Input;
use mcpassay_analysis::package::MAX_ARCHIVE_BYTES;
use mcpassay_collect::{Analysed, Archive, Collector};
use mcpassay_model::source::Source;
use mcpassay_model::{Answer, Lookup, Package, sha256};
use tokio::sync::Semaphore;

use crate::sources::{Reader, cores};

/// A release is fetched only when a core is free to analyse it, which bounds the archives in memory.
static TURNS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(cores()));

impl Reader<'_> {
    /// Fetches the archive of a release and analyses it.
    pub async fn read_release(self, collector: &Collector<'_>, package: &Package, version: &str) -> Lookup<Analysed> {
        let _turn = TURNS.acquire().await;
        self.analyse(collector.release_archive(package, version, MAX_ARCHIVE_BYTES).await).await
    }

    pub async fn analyse(self, fetched: Lookup<Archive>) -> Lookup<Analysed> {
        let answer = match fetched.answer {
            Answer::Found(archive) => Answer::Found(Analysed { source: self.source_of(&archive).await, archive }),
            Answer::Missing => Answer::Missing,
            Answer::Unknown(reason) => Answer::Unknown(reason),
        };
        Lookup { answer, receipts: fetched.receipts }
    }

    /// From the cache if this analysis has seen the archive. Otherwise another thread waits for it, so that no request
    /// times out meanwhile.
    async fn source_of(self, archive: &Archive) -> Result<Source, String> {
        let (analysis, collecting) = (mcpassay_analysis::VERSION, mcpassay_collect::VERSION);
        let key = serde_json::json!([analysis, collecting, archive.sha256, self.subfolder, self.models]);
        let key = sha256(key.to_string().as_bytes());
        if let Some(kept) = self.cache.and_then(|cache| serde_json::from_slice(&cache.kept(&key)?).ok()) {
            return Ok(kept);
        }
        let (models, subfolder, bytes) =
            (self.models.to_vec(), self.subfolder.map(str::to_owned), archive.bytes.clone());
        let read = move || {
            Reader { models: &models, subfolder: subfolder.as_deref(), cache: None }.read(Input::Archive(&bytes))
        };
        let source = tokio::task::spawn_blocking(read).await.map_err(|error| error.to_string())??;
        if let Some(cache) = self.cache {
            cache.keep(&key, serde_json::to_vec(&source).unwrap_or_default().into());
        }
        Ok(source)
    }
}
