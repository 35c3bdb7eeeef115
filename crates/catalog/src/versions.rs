//! The rows as a registry serves them, with the earlier versions that were seen.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use mcpassay_checks::catalog::record::Record;
use mcpassay_collect::Collector;
use mcpassay_collect::mcp_registry::OFFICIAL;
use serde_json::Value;

use crate::database::{Session, fields, list};
use crate::entries::version_of;
use crate::{Catalog, Result};

/// A server's rows, the newest first and deleted ones among them.
pub struct Versions {
    pub name: String,
    /// Absent if it is not listed.
    pub record: Option<Record>,
    pub rows: Vec<Value>,
}

impl Session {
    pub async fn keep_versions(&mut self, rows: &[Value]) -> Result<()> {
        let keyed = rows.iter().filter_map(|row| Some(((row["server"]["name"].as_str()?, version_of(row)), row)));
        let keyed: BTreeMap<_, _> =
            keyed.filter(|((_, version), _)| !version.is_empty() && !version.contains('\0')).collect();
        let rows = keyed.into_iter().map(|((name, version), row)| fields![name, version, row.to_string()]).collect();
        self.insert("versions", rows, "ON CONFLICT (name, version) DO UPDATE SET document = excluded.document").await
    }
}

impl Catalog {
    /// The next names, of listed or deleted servers, in the registry's order that hold a text, and whose rows changed after a time.
    pub async fn names_from(
        &self,
        first: &str,
        holding: &str,
        since: Option<Timestamp>,
        limit: usize,
    ) -> Result<Vec<String>> {
        let mut session = self.database.read().await?;
        let position = if session.is_postgres { "strpos" } else { "instr" };
        let (holding, since) = (holding.to_lowercase(), since.map_or(i64::MIN, |at| at.as_second()));
        let mut names = std::collections::BTreeSet::new();
        for rows in [
            "servers CROSS JOIN listings WHERE listings.id = servers.id AND updated_at",
            "deletions WHERE document <> '' AND at",
        ] {
            let sql = format!(
                "SELECT name FROM {rows} >= ? AND name >= ? AND {position}(lower(name), ?) > 0 ORDER BY name LIMIT ?"
            );
            for row in session.rows(&sql, fields![since, first, &holding, limit as i64]).await? {
                names.insert(row.text(0)?);
            }
        }
        Ok(names.into_iter().take(limit).collect())
    }

    pub async fn versions(&self, names: &[String]) -> Result<Vec<Versions>> {
        let (mut session, mut others) = (self.database.snapshot().await?, Vec::<Value>::new());
        for table in ["deletions", "versions"] {
            let sql = format!("SELECT document FROM {table} WHERE document <> '' AND name IN (…)");
            for row in session.among(&sql, Vec::new(), list(names)).await? {
                others.push(row.json(0)?);
            }
        }
        others.sort_by_cached_key(|row| std::cmp::Reverse(crate::entries::age(row)));
        let servers = self.servers(&mut session, names, false).await?;
        let of = |name: &String| {
            let (server, mut seen) =
                (servers.iter().find(|it| it.row.entry.name == *name), std::collections::HashSet::new());
            let latest = server.and_then(|it| self.chosen(&it.entries)).map(|it| it.document.clone());
            let rows = latest.into_iter().chain(others.extract_if(.., |row| row["server"]["name"] == *name));
            let rows = rows.filter(|row| seen.insert(version_of(row).to_owned())).collect();
            Versions { name: name.clone(), record: server.map(|it| self.record(it)), rows }
        };
        Ok(names.iter().map(of).collect())
    }

    /// Reads an earlier version's row from the registry, which also shows whether it has been deleted since.
    pub async fn fetch_version(&self, name: &str, version: &str) -> Result<()> {
        let gateway = self.gateway(false, Duration::from_secs(300))?;
        let lookup = Collector::new(&gateway, &self.config.services).row_of(name, version).await;
        let Some(row) = lookup.found().filter(|row| row["_meta"][OFFICIAL].is_object()) else { return Ok(()) };
        let mut session = self.database.write().await?;
        session.keep_versions(std::slice::from_ref(row)).await?;
        session.commit().await
    }
}
