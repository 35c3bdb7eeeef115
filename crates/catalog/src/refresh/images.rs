//! What the source of a server's image shows, for an entry that lists no package.

use std::sync::Arc;

use mcpassay_checks::catalog::claims::Method;
use mcpassay_checks::catalog::facts::{ArchiveSeen, PackageSeen};
use mcpassay_checks::catalog::findings;
use mcpassay_collect::could_be_published;
use mcpassay_model::{Container, Image, Target};
use tokio::sync::Semaphore;

use super::packages::ANALYSIS_VERSION;
use super::{Batch, Finding};
use crate::servers::Server;

impl Batch<'_> {
    /// What cannot be had leaves the facts as they are, and is tried again at the next refresh.
    pub async fn of_image(&self, server: &Server, image: &Image, reader: &Semaphore) -> Finding {
        let nothing = || Finding::new(false, |_| {});
        if !self.catalog.can_read_repositories()
            || !could_be_published(&Target::Container(Container::of(image.clone())))
        {
            return nothing();
        }
        let (key, record) = (format!("oci:{}", image.full_name()), self.collector.image(image, false, false).await);
        let Some(digest) = record.manifest.found().map(|it| it.digest.clone()) else { return nothing() };
        let stored = server.facts.checked.packages.get(&key).and_then(|seen| seen.archive.as_ref());
        if stored.is_some_and(|it| it.version == digest && it.analysis_version == ANALYSIS_VERSION) {
            return nothing();
        }
        let (_turn, cache) = (reader.acquire().await, self.catalog.cache());
        let source = Arc::new((self.catalog.config.read_image)(&self.collector, cache.as_ref(), image, &record).await);
        let gap = source.why_no_server().cloned();
        let of = format!("{key}@{digest}");
        let tools =
            gap.is_none().then(|| self.tools(source.qualified_tools(), Method::Artifact, of, source.receipts()));
        let archive = ArchiveSeen {
            version: digest,
            analysis_version: if source.may_be_read_later() { 0 } else { ANALYSIS_VERSION },
            gap,
            flaws: findings::in_source(source),
            ..ArchiveSeen::default()
        };
        let seen = PackageSeen { archive: Some(archive), ..PackageSeen::default() };
        Finding {
            tools,
            ..Finding::new(false, move |facts| _ = facts.checked.packages.insert(key.clone(), seen.clone()))
        }
    }
}
