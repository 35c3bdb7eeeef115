//! Following registries: what changed since the last sync, and once a day everything.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use jiff::Timestamp;
use mcpassay_checks::catalog;
use mcpassay_collect::Collector;
use mcpassay_collect::mcp_registry::Page;
use mcpassay_model::Answer;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::database::{Row, fields};
use crate::entries::{IMPORTED, Incoming, PRIMARY};
use crate::jobs::{Kind, Lease};
use crate::receipts::Evidence;
use crate::{Catalog, DAY, Error, Result, Tally, time};

const FULL_PASS_EVERY: i64 = DAY;
/// The list is in the order of names, so a row may change behind the cursor, and two clocks may differ.
const MARGIN: i64 = 600;
const MAX_PAGES: usize = 20_000;
/// The rows asked for in each try of a page. Large rows can make a full one too large.
const TRIES: [&str; 3] = ["100", "100", "10"];
const PATIENCE: Duration = Duration::from_secs(300);
/// More rows than this, and than a tenth of all, that vanish without being marked as deleted show a faulty list.
const MOST_VANISHED: usize = 20;
const RULES: &str = "rules";

/// When the last complete sync of a registry started, and its last complete full pass.
#[derive(Clone, Serialize, Deserialize)]
pub struct Synced {
    pub at: Timestamp,
    pub in_full_at: Timestamp,
    /// What decides which rows a pass keeps. If it changes, the next one is full.
    terms: String,
}

pub fn note_of(registry: &str) -> String {
    format!("sync {registry}")
}

impl Catalog {
    /// Each followed registry, under the name that its entries have.
    pub(crate) fn registries(&self) -> Vec<(String, &Url)> {
        let further = self.config.further_registries.iter().map(|url| (url.to_string(), url));
        std::iter::once((PRIMARY.to_owned(), &self.config.services.registry)).chain(further).collect()
    }

    /// Syncs every followed registry now. One that fails does not hold up the others.
    pub async fn sync(&self, is_full: bool) -> Result<Vec<(Url, Result<Tally>)>> {
        let mut results = Vec::new();
        self.announce(false).await?;
        for (registry, url) in self.registries() {
            let lease = self.claim_now(Kind::Sync, &registry).await?;
            let result = self.sync_leased(&lease, &registry, is_full).await;
            self.finish(&lease, result.is_err()).await?;
            results.push((url.clone(), result));
        }
        Ok(results)
    }

    pub(crate) async fn sync_leased(&self, lease: &Lease, registry: &str, is_full: bool) -> Result<Tally> {
        let mut tally = Tally::default();
        let Some((_, url)) = self.registries().into_iter().find(|(name, _)| name == registry) else { return Ok(tally) };
        let (started, terms) = (self.now(), serde_json::to_string(&(url, &self.config.operator.exclude))?);
        let earlier: Option<Synced> = self.database.read().await?.note(&note_of(registry)).await?;
        let is_recent = |it: &Synced| (0..FULL_PASS_EVERY).contains(&(started.as_second() - it.in_full_at.as_second()));
        let earlier = earlier.filter(|it| !is_full && it.terms == terms && is_recent(it));
        let since = earlier.as_ref().map(|it| time(it.at.as_second() - MARGIN));

        let (mut listed, mut deleted, mut cursors, mut cursor) =
            (HashSet::new(), BTreeSet::new(), HashSet::new(), None);
        loop {
            let (page, receipt) = self.page(url, since, cursor.as_deref()).await?;
            let mut rows = BTreeMap::new();
            for row in &page.rows {
                match self.read_incoming(row.get().as_bytes()) {
                    Incoming::Listed(name, document) => _ = rows.insert(name, Some(document)),
                    Incoming::Deleted(name) => _ = deleted.insert(name),
                    Incoming::Earlier(_) | Incoming::Skipped => tally.skipped += 1,
                    Incoming::Bad(name, why) => {
                        listed.extend(name);
                        tally.note_bad(why);
                    }
                }
            }
            listed.extend(rows.keys().cloned());
            self.apply_leased(lease, (registry, &receipt), rows, &mut tally).await?;
            cursor = match page.next {
                None => break,
                Some(_) if cursors.len() + 1 >= MAX_PAGES => {
                    return Err(Error::Upstream(format!("the registry's list has more than {MAX_PAGES} pages")));
                }
                Some(next) if cursors.insert(next.clone()) => Some(next),
                Some(_) => return Err(Error::Upstream("the registry's list does not end".into())),
            };
        }

        // Only a list that was read to its end removes anything.
        deleted.retain(|name| !listed.contains(name));
        let vanished =
            if earlier.is_none() { self.vanished(registry, &listed, &deleted, &mut tally).await? } else { Vec::new() };
        self.drop_entries(lease, registry, deleted.into_iter().chain(vanished).collect(), &mut tally).await?;
        if registry == PRIMARY {
            self.follow_settings(lease, &mut tally).await?;
        }
        let mut session = self.database.write().await?;
        let in_full_at = earlier.map_or(started, |it| it.in_full_at);
        session.set_note(&note_of(registry), &Synced { at: started, in_full_at, terms }).await?;
        lease.confirm(&mut session).await?;
        session.commit().await?;
        Ok(tally)
    }

    /// A page, and the digest of its receipt.
    async fn page(&self, url: &Url, since: Option<Timestamp>, cursor: Option<&str>) -> Result<(Page, String)> {
        let mut failure = String::new();
        for rows in TRIES {
            let gateway = self.gateway(false, PATIENCE)?;
            let mut lookup =
                Collector::new(&gateway, &self.config.services).registry_page(url, since, cursor, rows).await;
            failure = lookup.failure().unwrap_or_default().to_owned();
            if let Answer::Found(page) = lookup.answer {
                self.keep(&Evidence::of(&gateway), false).await?;
                return Ok((page, lookup.receipts.pop().unwrap_or_default()));
            }
        }
        Err(Error::Upstream(failure))
    }

    async fn apply_leased(
        &self,
        lease: &Lease,
        origin: (&str, &str),
        rows: BTreeMap<String, Option<serde_json::Value>>,
        tally: &mut Tally,
    ) -> Result<()> {
        let mut session = self.database.write().await?;
        self.apply(&mut session, origin, rows, tally).await?;
        lease.confirm(&mut session).await?;
        session.commit().await
    }

    async fn drop_entries(&self, lease: &Lease, registry: &str, names: Vec<String>, tally: &mut Tally) -> Result<()> {
        for names in names.chunks(1000) {
            self.apply_leased(lease, (registry, ""), names.iter().map(|name| (name.clone(), None)).collect(), tally)
                .await?;
        }
        Ok(())
    }

    /// The names that a full pass did not show.
    async fn vanished(
        &self,
        registry: &str,
        listed: &HashSet<String>,
        deleted: &BTreeSet<String>,
        tally: &mut Tally,
    ) -> Result<Vec<String>> {
        let stored =
            self.database.read().await?.rows("SELECT name FROM entries WHERE registry = ?", fields![registry]).await?;
        let mut names = stored.iter().map(|row| row.text(0)).collect::<Result<Vec<_>>>()?;
        names.retain(|name| !listed.contains(name) && !deleted.contains(name) && !self.config.operator.excludes(name));
        // A row without a readable name may be one of them.
        let is_doubtful = listed.is_empty() || tally.bad > 0 && names.len() <= tally.bad;
        if !names.is_empty() && (is_doubtful || names.len() > MOST_VANISHED.max(stored.len() / 10)) {
            tally.problems.push(format!(
                "{} rows are gone from the list without being marked as deleted, and were kept",
                names.len()
            ));
            names.clear();
        }
        Ok(names)
    }

    /// Removes what is excluded or no longer followed, and derives every listing again, if the rules have changed.
    async fn follow_settings(&self, lease: &Lease, tally: &mut Tally) -> Result<()> {
        let rules = serde_json::json!([catalog::VERSION, self.config.operator, self.config.further_registries]);
        let mut session = self.database.read().await?;
        if session.note(RULES).await? == Some(rules.clone()) {
            return Ok(());
        }
        let followed: Vec<_> = self.registries().into_iter().map(|(name, _)| name).chain([IMPORTED.into()]).collect();
        let mut unwanted: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let sift = |row: Row| {
            let (name, registry) = (row.text(0)?, row.text(1)?);
            if !followed.contains(&registry) || self.config.operator.excludes(&name) {
                unwanted.entry(registry).or_default().push(name);
            }
            Ok(())
        };
        session.each("SELECT name, registry FROM entries", sift).await?;
        let is_all_new = session.count("SELECT count(*) FROM servers", Vec::new()).await? == tally.added as i64;
        drop(session);
        for (registry, names) in unwanted {
            self.drop_entries(lease, &registry, names, tally).await?;
        }
        let mut after = 0;
        loop {
            let mut session = self.database.write().await?;
            let names = self.next_names(&mut session, &mut after).await?;
            if names.is_empty() || is_all_new {
                session.set_note(RULES, &rules).await?;
                return session.commit().await;
            }
            self.republish(&mut session, &names).await?;
            session.commit().await?;
        }
    }
}
