//! Telling an MCPB bundle from other archives.

use std::path::Path;

use mcpassay_collect::Analysed;
use mcpassay_collect::mcpb::listed_hash;
use mcpassay_model::source::ListedHash;
use mcpassay_model::{Answer, Lookup, Package};

pub const NO_MANIFEST: &str = "it has no manifest.json with a `server` at its top, so it is no MCPB bundle";

pub fn is_named_as_one(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("mcpb") || ending.eq_ignore_ascii_case("dxt"))
}

/// Notes in a downloaded bundle's analysis how it compares with its entry's hash.
pub fn as_listed(bundle: &Package, mut lookup: Lookup<Analysed>) -> Lookup<Analysed> {
    if let Answer::Found(Analysed { archive, source }) = &mut lookup.answer {
        let hash = listed_hash(bundle, archive);
        match source.as_mut().map(|it| it.analysis.mcpb.as_mut()) {
            Ok(Some(mcpb)) => mcpb.listed_hash = Some(hash),
            _ if hash == ListedHash::Differs => {
                *source = Err("it does not have the hash that its registry entry gives, and is no bundle".into())
            }
            Ok(None) => *source = Err(NO_MANIFEST.into()),
            Err(_) => {}
        }
    }
    lookup
}
