//! The part of a week's snapshot that pages show.

use std::collections::{BTreeMap, HashSet};
use std::io::BufReader;
use std::sync::Arc;

use jiff::Timestamp;
use mcpassay_checks::catalog::adoption::{Rank, Signal};
use serde::Deserialize;

use crate::Site;
use crate::problem::{Problem, Result};

const MOST_KEPT: usize = 16;

#[derive(Deserialize)]
pub struct Standings {
    pub week: String,
    pub formula: u32,
    pub collected_at: Timestamp,
    pub void: BTreeMap<Signal, String>,
    pub notes: Vec<String>,
    pub ranks: Vec<Rank>,
    /// Only the ranked ones, once it is read.
    servers: Vec<Candidate>,
    packages: Vec<Downloaded>,
}

#[derive(Deserialize)]
struct Candidate {
    name: Box<str>,
    packages: Box<[usize]>,
}

#[derive(Deserialize)]
struct Downloaded {
    downloads: Option<u64>,
}

impl Standings {
    fn read(packed: &[u8]) -> Result<Self> {
        let mut all: Self = serde_json::from_reader(BufReader::new(flate2::read::GzDecoder::new(packed)))?;
        let ranked: HashSet<_> = all.ranks.iter().map(|it| it.name.as_str()).collect();
        all.servers.retain(|it| ranked.contains(&*it.name));
        all.servers.shrink_to_fit();
        Ok(all)
    }

    /// Last month's, of the packages that count for a ranked server.
    pub fn downloads(&self, name: &str) -> Option<u64> {
        let packages = &self.servers.iter().find(|it| *it.name == *name)?.packages;
        packages.iter().filter_map(|at| self.packages.get(*at)?.downloads).reduce(u64::saturating_add)
    }
}

impl Site {
    pub(crate) async fn packed_snapshot(&self, week: &str) -> Result<Vec<u8>> {
        self.catalog
            .packed_snapshot(week)
            .await?
            .ok_or_else(|| Problem::missing("No ranking of that week is published."))
    }

    /// A published week never changes, so it is read once.
    pub(crate) async fn standings(&self, week: Option<&String>) -> Result<Option<Arc<Standings>>> {
        let (Some(week), mut kept) = (week, self.standings.lock().await) else { return Ok(None) };
        if !kept.contains_key(week) {
            let packed = self.packed_snapshot(week).await?;
            let standings = Arc::new(tokio::task::block_in_place(|| Standings::read(&packed))?);
            if kept.len() == MOST_KEPT {
                kept.clear();
            }
            kept.insert(week.clone(), standings);
        }
        Ok(kept.get(week).cloned())
    }
}
