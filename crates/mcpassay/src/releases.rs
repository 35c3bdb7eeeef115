//! The one way from a package's release to its analysed source, for every command and for the catalog.

use mcpassay_analysis::isolated::Input;
use mcpassay_analysis::package::MAX_ARCHIVE_BYTES;
use mcpassay_collect::{Analysed, Archive, Collector};
use mcpassay_model::source::Source;
use mcpassay_model::{Answer, Lookup, Package, sha256};

use crate::sources::{Reader, TURNS};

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

    /// From the cache if this analysis has seen the archive.
    async fn source_of(self, archive: &Archive) -> Result<Source, String> {
        let (analysis, collecting) = (mcpassay_analysis::VERSION, mcpassay_collect::VERSION);
        let key = serde_json::json!([analysis, collecting, archive.sha256, self.subfolder, self.models]);
        let key = sha256(key.to_string().as_bytes());
        if let Some(kept) = self.cache.and_then(|cache| serde_json::from_slice(&cache.kept(&key)?).ok()) {
            return Ok(kept);
        }
        let bytes = archive.bytes.clone();
        let source = self.in_background(move |reader| reader.read(Input::Archive(&bytes))).await?;
        if let Some(cache) = self.cache {
            cache.keep(&key, serde_json::to_vec(&source).unwrap_or_default().into());
        }
        Ok(source)
    }
}
