//! The part of a week's snapshot that pages show.

use std::collections::BTreeMap;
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
            let read = || serde_json::from_reader(BufReader::new(flate2::read::GzDecoder::new(&packed[..])));
            let standings = Arc::new(tokio::task::block_in_place(read)?);
            if kept.len() == MOST_KEPT {
                kept.clear();
            }
            kept.insert(week.clone(), standings);
        }
        Ok(kept.get(week).cloned())
    }
}
