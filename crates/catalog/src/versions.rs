//! The rows as a registry serves them, with the earlier versions that were seen.

use std::time::Duration;

use jiff::Timestamp;
use mcpassay_checks::catalog::record::Record;
use mcpassay_collect::Collector;
use mcpassay_collect::mcp_registry::OFFICIAL;
use serde_json::Value;

use crate::database::{fields, list};
use crate::entries::{KEEP_VERSION, version_of};
use crate::{Catalog, Result};

/// A server's rows, the newest first.
pub struct Versions {
    pub record: Record,
    pub rows: Vec<Value>,
}

impl Catalog {
    /// The next names in the registry's order that hold a text, and whose rows changed after a time.
    pub async fn names_from(
        &self,
        first: &str,
        holding: &str,
        since: Option<Timestamp>,
        limit: usize,
    ) -> Result<Vec<String>> {
        let mut session = self.database.read().await?;
        let position = if session.is_postgres { "strpos" } else { "instr" };
        let sql = format!(
            "SELECT name FROM servers CROSS JOIN listings WHERE listings.id = servers.id \
            AND name >= ? AND {position}(lower(name), ?) > 0 AND updated_at >= ? ORDER BY name LIMIT ?"
        );
        let values = fields![first, holding.to_lowercase(), since.map_or(i64::MIN, |at| at.as_second()), limit as i64];
        session.rows(&sql, values).await?.iter().map(|row| row.text(0)).collect()
    }

    /// Of those of these servers that are listed, in the order of their names.
    pub async fn versions(&self, names: &[String]) -> Result<Vec<Versions>> {
        let mut session = self.database.snapshot().await?;
        let earlier = session.among("SELECT document FROM versions WHERE name IN (…)", Vec::new(), list(names)).await?;
        let mut earlier = earlier.iter().map(|row| row.json(0)).collect::<Result<Vec<Value>>>()?;
        earlier.sort_by_cached_key(|row| std::cmp::Reverse(crate::entries::age(row)));
        let mut all = Vec::new();
        for server in self.servers(&mut session, names, false).await? {
            let (entry, latest) = (&server.row.entry, self.chosen(&server.entries).map(|it| it.document.clone()));
            let own =
                earlier.extract_if(.., |row| row["server"]["name"] == entry.name && version_of(row) != entry.version);
            let rows = latest.into_iter().chain(own).filter(|row| row["_meta"][OFFICIAL]["status"] != "deleted");
            all.push(Versions { rows: rows.collect(), record: self.record(&server) });
        }
        all.sort_by(|a, b| a.record.name.cmp(&b.record.name));
        Ok(all)
    }

    /// Reads an earlier version's row from the registry, which also shows whether it has been deleted since.
    pub async fn fetch_version(&self, name: &str, version: &str) -> Result<()> {
        let gateway = self.gateway(false, Duration::from_secs(300))?;
        let lookup = Collector::new(&gateway, &self.config.services).row_of(name, version).await;
        let Some(row) = lookup.found().filter(|row| row["_meta"][OFFICIAL].is_object()) else { return Ok(()) };
        let sql = format!("INSERT INTO versions VALUES (?, ?, ?) {KEEP_VERSION}");
        self.database.change(&sql, fields![name, version, row.to_string()]).await.map(drop)
    }
}
