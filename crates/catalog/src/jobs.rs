//! The queue. A job is a row that is due again after each run. A worker holds it by a lease, which it renews; each of
//! its writes is made in one transaction with a test of the lease's token, so a job that was taken over counts once.

use std::hash::BuildHasher;
use std::time::Duration;

use mcpassay_model::records::Entry;
use tokio::task::JoinHandle;

use crate::database::{Session, fields, list, texts};
use crate::{Catalog, DAY, Error, HOUR, Result};

/// The first pause after a failure. It doubles up to the job's usual interval.
const FIRST_RETRY: i64 = 900;
/// The `priority` of a server in the week's ranking. All others have 1.
pub const RANKED: i64 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Kind {
    Sync,
    Probe,
    Repository,
    Package,
    Statement,
    Rank,
    Prune,
    /// One question of a client's, which is deleted once it is answered.
    Ask,
}

impl Kind {
    /// The seconds between runs.
    const fn interval(self, is_ranked: bool) -> i64 {
        match (self, is_ranked) {
            (Self::Sync, _) => HOUR / 2,
            (Self::Probe, true) | (Self::Rank | Self::Ask, _) => HOUR,
            (Self::Probe, false) => 6 * HOUR,
            (Self::Repository | Self::Package, true) | (Self::Prune, _) => DAY,
            (Self::Repository | Self::Package, false) => 3 * DAY,
            (Self::Statement, _) => 6 * DAY,
        }
    }

    pub fn needed_by(entry: &Entry) -> [(Self, bool); 3] {
        [
            (Self::Probe, entry.launch.endpoints().next().is_some()),
            (Self::Repository, entry.repository.as_ref().is_some_and(|it| it.is_on_github())),
            (Self::Package, entry.releases().next().is_some() || entry.launch.own_image().is_some()),
        ]
    }
}

pub struct Job {
    pub subject: String,
    pub detail: String,
    /// How often it was claimed since it last finished.
    pub claims: i64,
    is_ranked: bool,
    failures: i64,
}

/// Some jobs of one kind, held until this is dropped and the lease runs out.
pub struct Lease {
    pub kind: Kind,
    pub jobs: Vec<Job>,
    token: i64,
    renewal: JoinHandle<()>,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.renewal.abort();
    }
}

impl Lease {
    pub fn subjects(&self) -> Vec<String> {
        self.jobs.iter().map(|job| job.subject.clone()).collect()
    }

    /// The subjects that are still ours, which stay so until the transaction ends.
    pub async fn held(&self, session: &mut Session) -> Result<Vec<String>> {
        let lock = session.locking("FOR UPDATE");
        let sql =
            format!("SELECT subject FROM jobs WHERE kind = ? AND token = ? AND subject IN (…) ORDER BY subject {lock}");
        texts(session.among(&sql, fields![self.kind.into_str(), self.token], list(self.subjects())).await?)
    }

    pub async fn confirm(&self, session: &mut Session) -> Result<()> {
        if self.held(session).await?.len() == self.jobs.len() { Ok(()) } else { Err(Error::LeaseLost) }
    }

    /// Ends those of the jobs that are still ours, and makes each due again.
    pub async fn release(&self, session: &mut Session, now: i64, has_failed: impl Fn(&str) -> bool) -> Result<()> {
        let mut by_next = std::collections::BTreeMap::<_, Vec<_>>::new();
        for job in &self.jobs {
            let interval = self.kind.interval(job.is_ranked);
            let retry = (interval.min(FIRST_RETRY << job.failures.min(16)), job.failures + 1);
            by_next.entry(if has_failed(&job.subject) { retry } else { (interval, 0) }).or_default().push(&job.subject);
        }
        for ((pause, failures), subjects) in by_next {
            let (action, mut values) = match self.kind {
                Kind::Ask => ("DELETE FROM jobs", Vec::new()),
                _ => (
                    "UPDATE jobs SET due_at = ?, failures = ?, finished = finished + 1, claims = 0, lease_ms = 0, token = 0",
                    fields![now + pause, failures],
                ),
            };
            values.extend(fields![self.kind.into_str(), self.token]);
            session
                .among(&format!("{action} WHERE kind = ? AND token = ? AND subject IN (…)"), values, list(subjects))
                .await?;
        }
        Ok(())
    }
}

/// A server's name, whether it needs each kind of job, and whether it was known before.
pub(crate) type ChangedServer = (String, [(Kind, bool); 3], bool);

impl Catalog {
    /// Makes the jobs of servers whose rows changed due now. A run that is under way no longer counts.
    pub(crate) async fn reschedule(&self, session: &mut Session, servers: Vec<ChangedServer>) -> Result<()> {
        let now = self.now().as_second();
        for at in 0..3 {
            let Some(kind) = servers.first().map(|(_, kinds, _)| kinds[at].0.into_str()) else { break };
            let needless = servers.iter().filter(|(_, kinds, was_known)| *was_known && !kinds[at].1).map(|it| &it.0);
            session.among("DELETE FROM jobs WHERE kind = ? AND subject IN (…)", fields![kind], list(needless)).await?;
            let needed = servers.iter().filter(|(_, kinds, _)| kinds[at].1).map(|(name, ..)| fields![kind, name, now]);
            let restart = "ON CONFLICT (kind, subject) DO UPDATE SET due_at = excluded.due_at, lease_ms = 0, token = 0, claims = 0";
            session.insert("jobs (kind, subject, due_at)", needed.collect(), restart).await?;
        }
        Ok(())
    }

    /// Adds a job that is due now, unless it is there.
    pub(crate) async fn ensure_job(&self, kind: Kind, subject: &str, detail: &str) -> Result<()> {
        let sql = "INSERT INTO jobs (kind, subject, due_at, detail) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING";
        self.database.change(sql, fields![kind.into_str(), subject, self.now().as_second(), detail]).await.map(drop)
    }

    /// Makes a server's jobs due before all others, unless that was asked for within the hour.
    pub async fn check_again(&self, name: &str) -> Result<bool> {
        let (mut session, now) = (self.database.write().await?, self.millis() * 1000);
        let sql = "INSERT INTO budgets VALUES (?, ?) ON CONFLICT (service) DO UPDATE \
            SET spent_until_us = excluded.spent_until_us WHERE budgets.spent_until_us < ? RETURNING service";
        let is_granted =
            session.first(sql, fields![format!("again {name}"), now + HOUR * 1_000_000, now]).await?.is_some();
        if is_granted {
            let sql = "UPDATE jobs SET due_at = 0 WHERE kind IN ('probe', 'repository', 'package') AND subject IN (…)";
            let approved = self.config.approved.iter().filter(|id| id.name == name).map(ToString::to_string);
            session.among(sql, Vec::new(), list(approved.chain([name.to_owned()]))).await?;
        }
        session.commit().await.map(|()| is_granted)
    }

    /// How many jobs were due by a time, whoever holds them.
    pub(crate) async fn due(&self, kind: Kind, by: i64, at_most: i64) -> Result<i64> {
        let sql = "SELECT count(*) FROM (SELECT 1 FROM jobs WHERE kind = ? AND priority IN (0, 1) AND due_at <= ? LIMIT ?) AS due";
        self.database.read().await?.count(sql, fields![kind.into_str(), by, at_most]).await
    }

    /// How often the next free job was claimed without finishing.
    pub(crate) async fn claims_of_next(&self, kind: Kind, due_by: i64) -> Result<i64> {
        let sql = "SELECT claims FROM jobs WHERE kind = ? AND priority IN (0, 1) AND due_at <= ? AND lease_ms < ? \
            ORDER BY priority, due_at LIMIT 1";
        self.database.read().await?.count(sql, fields![kind.into_str(), due_by, self.millis()]).await
    }

    /// Takes up to `count` free jobs: those of ranked servers first, then the longest overdue. Only `subject`, if given.
    pub(crate) async fn claim(
        &self,
        kind: Kind,
        due_by: i64,
        count: usize,
        subject: Option<&str>,
    ) -> Result<Option<Lease>> {
        let (now, length) = (self.millis(), self.config.lease.as_millis() as i64);
        let token =
            (std::collections::hash_map::RandomState::new().hash_one((now, std::process::id())) >> 1 | 1) as i64;
        let lock = if self.database.is_postgres() { "FOR UPDATE SKIP LOCKED" } else { "" };
        let only = if subject.is_some() { "AND subject = ?" } else { "" };
        let sql = format!(
            "WITH free AS MATERIALIZED (
                SELECT subject FROM jobs WHERE kind = ? AND priority IN (0, 1) AND due_at <= ? AND lease_ms < ? {only}
                ORDER BY priority, due_at LIMIT {count} {lock}
            )
            UPDATE jobs SET lease_ms = ?, token = ?, claims = claims + 1 WHERE kind = ? AND subject IN (SELECT subject FROM free)
            RETURNING subject, detail, claims, priority, failures"
        );
        let values =
            [fields![kind.into_str(), due_by, now], list(subject), fields![now + length, token, kind.into_str()]]
                .concat();
        let job = |row: &crate::database::Row| {
            let (is_ranked, failures) = (row.integer(3)? == RANKED, row.integer(4)?);
            Ok(Job { subject: row.text(0)?, detail: row.text(1)?, claims: row.integer(2)?, is_ranked, failures })
        };
        let jobs = self.database.change(&sql, values).await?.iter().map(job).collect::<Result<Vec<_>>>()?;
        let subjects: Vec<_> = jobs.iter().map(|job| job.subject.clone()).collect();
        Ok((!jobs.is_empty()).then(|| Lease {
            kind,
            jobs,
            token,
            renewal: tokio::spawn(self.clone().renew(kind, token, subjects)),
        }))
    }

    async fn renew(self, kind: Kind, token: i64, subjects: Vec<String>) {
        loop {
            tokio::time::sleep(self.config.lease / 4).await;
            let renew = async {
                let mut session = self.database.write().await?;
                // A row that another transaction holds is being finished or restarted.
                let lock = session.locking("FOR UPDATE SKIP LOCKED");
                let sql = format!(
                    "UPDATE jobs SET lease_ms = ? WHERE kind = ? AND subject IN \
                    (SELECT subject FROM jobs WHERE kind = ? AND token = ? AND subject IN (…) {lock})"
                );
                let until = self.millis() + self.config.lease.as_millis() as i64;
                session.among(&sql, fields![until, kind.into_str(), kind.into_str(), token], list(&subjects)).await?;
                session.commit().await
            };
            // If the database is away, the next turn tries again.
            let _ = renew.await;
        }
    }

    /// Takes one job whether or not it is due, and waits for another holder to finish or to be gone.
    pub(crate) async fn claim_now(&self, kind: Kind, subject: &str) -> Result<Lease> {
        self.ensure_job(kind, subject, "").await?;
        for turn in 0_u64.. {
            if let Some(lease) = self.claim(kind, i64::MAX, 1, Some(subject)).await? {
                return Ok(lease);
            } else if turn == 0 {
                tracing::info!(jobs = format!("Waiting for the process that holds the {} job.", kind.into_str()));
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        Err(Error::LeaseLost)
    }

    pub(crate) async fn finish(&self, lease: &Lease, has_failed: bool) -> Result<()> {
        let mut session = self.database.write().await?;
        lease.release(&mut session, self.now().as_second(), |_| has_failed).await?;
        session.commit().await
    }
}
