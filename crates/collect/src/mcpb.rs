//! Fetching an MCPB bundle from the address in its registry entry.

use mcpassay_model::source::ListedHash;
use mcpassay_model::{Lookup, Package};
use url::Url;

use crate::gateway::Request;
use crate::{Archive, Collector};

const SERVICE: &str = "the bundle's host";

pub fn listed_hash(bundle: &Package, archive: &Archive) -> ListedHash {
    match &bundle.version {
        Some(hash) if hash.eq_ignore_ascii_case(&archive.sha256) => ListedHash::Matches,
        Some(_) => ListedHash::Differs,
        None => ListedHash::Absent,
    }
}

impl Collector<'_> {
    /// Gives what is served even if it has another hash, since a client would install that.
    pub(crate) async fn mcpb_archive(&self, bundle: &Package, max_bytes: usize) -> Lookup<Archive> {
        let trail = self.gateway.trail();
        let fetch = async {
            let url = bundle.name.parse().ok().filter(|url: &Url| matches!(url.scheme(), "https" | "http"));
            let url = url.filter(|url| url.username().is_empty() && url.password().is_none());
            let url = url.ok_or("the bundle's address is not an HTTP URL without a login")?;
            let file_name = url.path().rsplit('/').next().unwrap_or_default().to_owned();
            let request = Request::new(SERVICE, url).anonymous_if(true).accepting("*/*").up_to(max_bytes);
            let reply = trail.send(&bundle.version.iter().fold(request, |it, hash| it.at_revision(hash))).await?;
            reply.content()?;
            let archive = Archive::of(&reply.exchange, file_name, None);
            if listed_hash(bundle, &archive) == ListedHash::Differs {
                // This keeps it out of the cache.
                reply.nonsense();
            }
            Ok(Some(archive))
        };
        trail.conclude(fetch.await)
    }
}
