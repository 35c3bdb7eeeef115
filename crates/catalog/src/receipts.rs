//! Receipts: each body compressed and stored once, and all of them pruned when nothing cites them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{Read, Write};
use std::sync::Arc;

use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use mcpassay_checks::catalog::claims::Source;
use mcpassay_collect::gateway::{Exchange, Gateway, sha256};
use mcpassay_collect::github;
use mcpassay_model::{Lookup, Question, Receipt, ReceiptOutcome};

use crate::database::{Row, fields, list, texts};
use crate::{Catalog, DAY, Result};

/// How long a receipt is kept without being cited, so that pruning cannot overtake the job that is about to cite it.
const GRACE: i64 = DAY;
const DAYS_OF_CHANGES: i64 = 365;

/// Every place that cites receipts.
const CITING: [&str; 6] = [
    "SELECT facts FROM servers",
    "SELECT source || facts FROM version_facts",
    "SELECT receipt FROM entries",
    "SELECT change FROM changes",
    "SELECT receipts FROM snapshots",
    "SELECT value FROM notes",
];

pub fn gzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(3));
    encoder.write_all(bytes)?;
    Ok(encoder.finish()?)
}

pub fn gunzip(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut plain = Vec::new();
    GzDecoder::new(bytes).read_to_end(&mut plain)?;
    Ok(plain)
}

pub fn key_of(question: &Question) -> Result<String> {
    Ok(sha256(&serde_json::to_vec(question)?))
}

/// The receipts of one batch of work.
pub struct Evidence(HashMap<String, Arc<Exchange>>);

impl Evidence {
    pub fn of(gateway: &Gateway) -> Self {
        Self(gateway.exchanges().into_iter().map(|exchange| (exchange.digest.clone(), exchange)).collect())
    }

    fn among<'e>(&'e self, digests: &'e [String]) -> impl Iterator<Item = &'e Arc<Exchange>> {
        digests.iter().filter_map(|digest| self.0.get(digest))
    }

    /// The source of a look-up. Of several requests, the others hang below the one with the shortest address.
    pub fn source(&self, digests: &[String]) -> Option<Source> {
        let Exchange { digest, receipt, .. } = &**self.among(digests).min_by_key(|it| it.receipt.question.url.len())?;
        Some(Source { url: receipt.question.url.clone(), accessed: Some(receipt.at), receipt: Some(digest.clone()) })
    }

    /// The source of a download, which is the last thing that its look-up asks for.
    pub fn archive_source(&self, digests: &[String]) -> Option<Source> {
        self.source(std::slice::from_ref(&self.among(digests).find(|it| it.receipt.question.is_archive())?.digest))
    }

    pub fn has_oversize(&self, digests: &[String]) -> bool {
        self.among(digests).any(|it| matches!(it.receipt.outcome, ReceiptOutcome::TooLarge(_)))
    }

    /// Why a look-up failed, unless GitHub blocks its repository, which asking again will not change.
    pub fn passing_failure<'l, T>(&self, lookup: &'l Lookup<T>) -> Option<&'l str> {
        lookup.failure().filter(|_| !self.among(&lookup.receipts).any(|it| github::is_blocked(it)))
    }

    /// Whether a service failed in a way that another try may mend.
    pub fn has_failure(&self, digests: &[String]) -> bool {
        self.among(digests).any(|it| match &it.receipt.outcome {
            ReceiptOutcome::Failure(_) => true,
            ReceiptOutcome::TooLarge(_) => false,
            ReceiptOutcome::Reply { status, .. } => matches!(status, 401 | 403 | 407),
        })
    }
}

fn body_digest(receipt: &Receipt) -> &str {
    receipt.outcome.body_hash().unwrap_or_default()
}

impl Catalog {
    /// An archive is known by the hash in its receipt, and its bytes are kept only if `with_archives`.
    pub(crate) async fn keep(&self, evidence: &Evidence, with_archives: bool) -> Result<()> {
        let now = self.now().as_second();
        let (mut session, recent) = (self.database.read().await?, || fields![now - GRACE / 2]);
        let sql = "SELECT digest FROM receipts WHERE touched_at > ? AND digest IN (…)";
        let kept: HashSet<String> = texts(session.among(sql, recent(), list(evidence.0.keys())).await?)?;
        let new: BTreeMap<_, _> =
            evidence.0.iter().filter(|(digest, _)| with_archives || !kept.contains(*digest)).collect();
        let has_body = |it: &&Arc<Exchange>| {
            !body_digest(&it.receipt).is_empty() && (with_archives || !it.receipt.question.is_archive())
        };
        let bodies: BTreeMap<_, _> =
            new.values().copied().filter(has_body).map(|it| (body_digest(&it.receipt), &it.body)).collect();
        let known: HashSet<String> = texts(
            session
                .among("SELECT digest FROM bodies WHERE digest IN (…)", Vec::new(), list(bodies.keys().copied()))
                .await?,
        )?;
        drop(session);
        if new.is_empty() {
            return Ok(());
        }
        // Compressing comes before the transaction, which holds up other writers.
        let body_row = |digest: &str, bytes: &[u8]| Ok(fields![digest, now, gzip(bytes)?]);
        let unknown = bodies.iter().filter(|(digest, _)| !known.contains(**digest));
        let mut body_rows = unknown.map(|(digest, bytes)| body_row(digest, bytes)).collect::<Result<Vec<_>>>()?;
        let receipt_rows = new.values().map(|it| {
            let receipt = &it.receipt;
            let (question, text) = (key_of(&receipt.question)?, serde_json::to_string(receipt)?);
            Ok(fields![&it.digest, question, receipt.at.as_second(), body_digest(receipt), now, text])
        });
        let receipt_rows = receipt_rows.collect::<Result<Vec<_>>>()?;

        let mut session = self.database.write().await?;
        let lock = session.locking("FOR UPDATE");
        let sql = format!(
            "UPDATE bodies SET touched_at = ? WHERE digest IN (SELECT digest FROM bodies WHERE digest IN (…) ORDER BY digest {lock}) RETURNING digest"
        );
        let touched: HashSet<String> = texts(session.among(&sql, fields![now], list(&known)).await?)?;
        for pruned in known.difference(&touched) {
            body_rows.extend(bodies.get(pruned.as_str()).map(|bytes| body_row(pruned, bytes)).transpose()?);
        }
        session.insert("bodies", body_rows, "ON CONFLICT DO NOTHING").await?;
        session
            .insert("receipts", receipt_rows, "ON CONFLICT (digest) DO UPDATE SET touched_at = excluded.touched_at")
            .await?;
        session.commit().await
    }

    /// A receipt, with its body unless that is an archive.
    pub async fn receipt(&self, digest: &str) -> Result<Option<(Receipt, Option<Vec<u8>>)>> {
        let mut session = self.database.read().await?;
        let Some(row) = session.first("SELECT receipt, body FROM receipts WHERE digest = ?", fields![digest]).await?
        else {
            return Ok(None);
        };
        let body = session.first("SELECT gzip FROM bodies WHERE digest = ?", fields![row.text(1)?]).await?;
        Ok(Some((row.json(0)?, body.map(|body| gunzip(&body.blob(0)?)).transpose()?)))
    }

    pub(crate) async fn prune(&self) -> Result<()> {
        const AT_ONCE: usize = 2000;
        // Eight bytes of each digest keep the set small, and a collision only keeps a receipt.
        let short = |digest: &str| u64::from_str_radix(digest.get(..16).unwrap_or_default(), 16).unwrap_or_default();
        let (now, mut cited, mut unused) = (self.now().as_second(), HashSet::new(), Vec::new());
        self.database.change("DELETE FROM changes WHERE at < ?", fields![now - DAYS_OF_CHANGES * DAY]).await?;
        self.database.change("DELETE FROM budgets WHERE spent_until_us < ?", fields![(now - DAY) * 1_000_000]).await?;
        self.end_lapsed_jobs().await?;
        let mut session = self.database.snapshot().await?;
        for sql in CITING {
            let note = |row: Row| {
                let text = row.text(0)?;
                cited.extend(text.split(|c: char| !c.is_ascii_hexdigit()).filter(|it| it.len() == 64).map(short));
                Ok(())
            };
            session.each(sql, note).await?;
        }
        let sift =
            |row: Row| row.text(0).map(|digest| unused.extend((!cited.contains(&short(&digest))).then_some(digest)));
        session.each(&format!("SELECT digest FROM receipts WHERE touched_at < {}", now - GRACE), sift).await?;
        drop(session);
        for digests in unused.chunks(AT_ONCE) {
            let mut session = self.database.write().await?;
            let sql = "DELETE FROM receipts WHERE touched_at < ? AND digest IN (…) RETURNING body";
            let bodies: HashSet<String> = texts(session.among(sql, fields![now - GRACE], list(digests)).await?)?;
            let sql = "DELETE FROM bodies WHERE touched_at < ? AND digest IN (…) \
                AND NOT EXISTS (SELECT 1 FROM receipts WHERE receipts.body = bodies.digest)";
            session.among(sql, fields![now - GRACE], list(bodies)).await?;
            session.commit().await?;
        }
        Ok(())
    }
}
