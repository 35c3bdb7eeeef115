//! The one way from a package's release to its analysed source, for every command and for the catalog.

use mcpassay_analysis::package::{MAX_ARCHIVE_BYTES, name_of};
use mcpassay_collect::{Analysed, Archive, Collector};
use mcpassay_model::{Answer, Ecosystem, Lookup, Package};

use crate::launchers::Root;
use crate::sources::{Reader, TURNS};

impl Reader<'_> {
    /// Fetches the archive of a release, and analyses it with the dependencies that hold its server, or in the
    /// place of its compiled program that program's source.
    pub async fn read_release(self, collector: &Collector<'_>, package: &Package, version: &str) -> Lookup<Analysed> {
        let _turn = TURNS.acquire().await;
        let fetched = collector.release_archive(package, version, MAX_ARCHIVE_BYTES).await;
        let is_bundle = package.ecosystem == Ecosystem::Mcpb;
        let release = (!is_bundle).then_some((package, version));
        let mut lookup = Reader { reads_mcpb: is_bundle, ..self }.analyse(collector, fetched, release).await;
        if let Answer::Found(Analysed { source: Ok(source), .. }) = &mut lookup.answer {
            let own = std::mem::take(source);
            *source = match release {
                Some(release) => self.with_built_source(own, collector, release).await,
                None => self.with_claimed_source(own, Some(collector), name_of(&package.name)).await,
            };
            lookup.receipts.extend(source.built.iter().flat_map(|it| it.receipts.clone()));
        }
        if is_bundle { crate::mcpb::as_listed(package, lookup) } else { lookup }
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
            receipts.extend(whole.receipts());
            source = Ok(whole);
        }
        Lookup { answer: Answer::Found(Analysed { source, archive }), receipts }
    }
}
