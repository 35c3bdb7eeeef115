//! The registry's own API, over the whole catalog or over a company's approved versions.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Path, Query, State};
use jiff::Timestamp;
use mcpassay_catalog::{Version, Versions, given};
use mcpassay_checks::catalog::record::Record;
use mcpassay_checks::catalog::warnings::WarningKind;
use mcpassay_collect::mcp_registry::OFFICIAL;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::UNTRUSTED;
use super::servers::counted_checks;
use crate::Site;
use crate::problem::{Problem, Result};

const OUR_KEY: &str = "local.mcpassay/record";
const FETCH_EVERY: Duration = Duration::from_secs(3600);

pub struct Approval {
    pub name: String,
    pub version: String,
    /// The `server.json` of an internal server, which no registry has.
    pub server: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Listing {
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
    /// How many to give: 30 unless set, and up to 100.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
    /// A part of the name.
    search: Option<String>,
    /// Only rows that changed after this time.
    updated_since: Option<Timestamp>,
    /// `latest`, or one exact version.
    version: Option<String>,
    /// Also the last rows of deleted servers, as with `updated_since`.
    include_deleted: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Page {
    /// Each is `{server, _meta}`.
    servers: Vec<Value>,
    metadata: Metadata,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

fn page(servers: Vec<Value>, next_cursor: Option<String>) -> Json<Page> {
    Json(Page { metadata: Metadata { count: servers.len(), next_cursor }, servers })
}

fn text<'r>(row: &'r Value, key: &str) -> &'r str {
    row["server"][key].as_str().unwrap_or_default()
}

fn is_version(row: &Value, version: &str) -> bool {
    if version == "latest" { row["_meta"][OFFICIAL]["isLatest"] == true } else { text(row, "version") == version }
}

fn facts(record: &Record) -> Value {
    json!({
        "untrusted": UNTRUSTED,
        "of_version": record.listed_version,
        "warnings": record.warnings,
        "status": record.status,
        "recordChecks": counted_checks(record),
        "spec_status": record.spec_status,
        "authority": record.authority,
        "domain_verified": record.domain_verified,
        "confidence": record.confidence,
        "verified_at": record.verified_at,
    })
}

fn with_facts(Version { mut row, record }: Version) -> Value {
    if let Some(record) = record {
        row["_meta"][OUR_KEY] = facts(&record);
    }
    row
}

/// The registry has old rows that its own description forbids. This says the same in the form that it allows.
fn mend(server: &mut Value) {
    let Some(server) = server.as_object_mut() else { return };
    server.retain(|key, value| key != "repository" || value["url"].as_str().is_some_and(|url| !url.is_empty()));
    for package in
        server.get_mut("packages").and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
    {
        package.retain(|key, value| key != "version" || value != "latest");
        let lists = package
            .iter_mut()
            .filter(|(key, _)| key.ends_with("Arguments"))
            .filter_map(|(_, list)| list.as_array_mut());
        for argument in lists.flatten().filter(|it| it["type"] == "") {
            let is_named = argument["name"].as_str().is_some_and(|name| name.starts_with('-'));
            argument["type"] = if is_named { "named" } else { "positional" }.into();
        }
    }
}

impl Site {
    /// The rows that are served of each of these names, the newest first.
    async fn rows(&self, names: &[String], with_deleted: bool) -> Result<Vec<Value>> {
        let mut all = Vec::new();
        for Versions { name, is_listed, rows } in self.catalog.versions(names).await? {
            let mut rows: Vec<Value> = rows.into_iter().map(with_facts).collect();
            let is_deleted = |row: &Value| row["_meta"][OFFICIAL]["status"] == "deleted";
            rows.retain(|row| with_deleted || !is_deleted(row));
            if let Some(approved) = &self.options.approved {
                let approved = || approved.iter().filter(|it| it.name == name);
                rows.retain(|row| approved().any(|it| it.server.is_none() && it.version == text(row, "version")));
                // A public server of the same name lends an internal one no facts.
                let internal = approved().filter_map(|it| it.server.as_ref());
                internal.for_each(|server| {
                    rows.insert(0, json!({"server": server, "_meta": {OFFICIAL: {"status": "active"}}}))
                });
            } else if !is_listed {
                rows.retain(is_deleted);
            }
            let latest = rows.iter().position(|row| !is_deleted(row)).unwrap_or(0);
            for (at, mut row) in rows.into_iter().enumerate() {
                row["_meta"][OFFICIAL]["isLatest"] = (at == latest).into();
                mend(&mut row["server"]);
                all.push(row);
            }
        }
        Ok(all)
    }
}

pub async fn list(State(site): State<Arc<Site>>, Query(listing): Query<Listing>) -> Result<Json<Page>> {
    let limit = Some(listing.limit.unwrap_or(30)).filter(|it| (1..=100).contains(it));
    let limit = limit.ok_or_else(|| Problem::bad("the limit must be from 1 to 100"))?;
    let cursor = given(&listing.cursor).unwrap_or_default();
    let (after, holding) =
        (cursor.split_once(':').unwrap_or((cursor, "")), given(&listing.search).unwrap_or_default().to_lowercase());
    // The cursor's own server may have versions left.
    let names = match &site.options.approved {
        None => site.catalog.names_from(after.0, &holding, listing.updated_since, limit + 2).await?,
        Some(approved) => {
            let names = approved
                .iter()
                .map(|it| &it.name)
                .filter(|it| it.as_str() >= after.0 && it.to_lowercase().contains(&holding));
            BTreeSet::from_iter(names).into_iter().take(limit + 2).cloned().collect()
        }
    };
    let mut rows = site.rows(&names, listing.include_deleted.unwrap_or(listing.updated_since.is_some())).await?;
    rows.retain(|row| {
        let updated_at = row["_meta"][OFFICIAL]["updatedAt"].as_str().and_then(|it| it.parse::<Timestamp>().ok());
        (text(row, "name"), text(row, "version")) > after
            && given(&listing.version).is_none_or(|version| is_version(row, version))
            && (updated_at.is_none() || updated_at > listing.updated_since)
    });
    rows.sort_by(|a, b| (text(a, "name"), text(a, "version")).cmp(&(text(b, "name"), text(b, "version"))));
    let next_cursor = match rows.get(limit - 1).filter(|_| rows.len() > limit) {
        Some(last) => Some(format!("{}:{}", text(last, "name"), text(last, "version"))),
        // Filters left the page short. This goes on just past the last name that was looked at.
        None => names.get(limit + 1).map(|last| format!("{last} ")),
    };
    rows.truncate(limit);
    Ok(page(rows, next_cursor))
}

pub async fn versions(State(site): State<Arc<Site>>, Path(name): Path<String>) -> Result<Json<Page>> {
    let rows = site.rows(&[name], false).await?;
    if rows.is_empty() { Err(Problem::missing("Server not found")) } else { Ok(page(rows, None)) }
}

pub async fn version(
    State(site): State<Arc<Site>>,
    Path((name, version)): Path<(String, String)>,
) -> Result<Json<Value>> {
    let row = site.rows(&[name], false).await?.into_iter().find(|row| is_version(row, &version));
    row.map(Json).ok_or_else(|| Problem::missing("Server not found"))
}

/// Once an hour, has the catalog follow the approved versions, and logs those that cannot be served or install malware.
pub fn keep_approved(site: &Site, runtime: &tokio::runtime::Handle) {
    let Some(approved) = &site.options.approved else { return };
    loop {
        if let Err(error) = runtime.block_on(site.catalog.follow_approvals(!site.options.is_offline)) {
            tracing::error!(error = format!("the approved versions were not followed: {error}"));
        }
        for approval in approved.iter().filter(|it| it.server.is_none()) {
            if let Ok(Some(trouble)) = runtime.block_on(trouble_with(site, approval)) {
                let message = format!("{}@{} is approved, but {trouble}", approval.name, approval.version);
                tracing::warn!(warning = message);
            }
        }
        std::thread::sleep(FETCH_EVERY);
    }
}

async fn trouble_with(site: &Site, approval: &Approval) -> Result<Option<String>> {
    let rows = site.rows(std::slice::from_ref(&approval.name), false).await?;
    let Some(row) = rows.iter().find(|row| is_version(row, &approval.version)) else {
        return Ok(Some("is deleted, or not known to the catalog".into()));
    };
    let gravest = &row["_meta"][OUR_KEY]["warnings"][0]["kind"];
    Ok((*gravest == json!(WarningKind::Malware)).then_some(WarningKind::Malware.to_string()))
}
