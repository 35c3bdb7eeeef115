//! The one way from a package's release to its analysed source, for every command and for the catalog.

use mcpassay_analysis::package::MAX_ARCHIVE_BYTES;
use mcpassay_collect::{Analysed, Archive, Collector};
use mcpassay_model::{Answer, Ecosystem, Lookup, Package};

use crate::launchers::Root;
use crate::sources::{Reader, TURNS};

impl Reader<'_> {
    /// Fetches the archive of a release, and analyses it with the dependencies that hold its server.
    pub async fn read_release(self, collector: &Collector<'_>, package: &Package, version: &str) -> Lookup<Analysed> {
        let _turn = TURNS.acquire().await;
        let fetched = collector.release_archive(package, version, MAX_ARCHIVE_BYTES).await;
        if package.ecosystem == Ecosystem::Mcpb {
            return crate::mcpb::as_listed(package, self.analyse(collector, fetched, None).await);
        }
        self.analyse(collector, fetched, Some((package, version))).await
    }

    /// Without `release`, the archive is a repository's or a bundle.
    pub async fn analyse(
        self,
        collector: &Collector<'_>,
        fetched: Lookup<Archive>,
        release: Option<(&Package, &str)>,
    ) -> Lookup<Analysed> {
        let Lookup { answer, mut receipts } = fetched;
        let archive = match answer {
            Answer::Found(archive) => archive,
            Answer::Missing => return Lookup { answer: Answer::Missing, receipts },
            Answer::Unknown(reason) => return Lookup { answer: Answer::Unknown(reason), receipts },
        };
        let mut source = self.source_of(&archive, Vec::new()).await;
        if let Ok(own) = source {
            let root = release.map_or(Root::Repository(&archive), |it| Root::Release(&archive, it.0, it.1));
            let whole = self.follow(root, own, Some(collector)).await;
            receipts.extend(whole.followed.iter().flat_map(|it| it.receipts.clone()));
            source = Ok(whole);
        }
        Lookup { answer: Answer::Found(Analysed { source, archive }), receipts }
    }
}
