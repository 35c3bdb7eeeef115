//! What is published of a server: a pure function of its row, its facts and the time.

use jiff::Timestamp;
use mcpassay_model::records::{Entry, EntryStatus, Records};
use mcpassay_model::tools::REVISIONS;
use mcpassay_model::{Answer, Lookup};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::advisories::KnownAdvisory;
use super::claims::{self, Claim, Field, Method, Ruling, Source};
use super::facts::{Checked, Counted, Facts, ToolsSeen};
use super::health::{self, Health, Status};
use super::publishers::{Publisher, PublisherKind};
use super::score::Score;
use super::warnings::{self, Warning, WarningKind};
use super::{Operator, evidence, search, topics};
use crate::record_checks::{self, Outcome, RecordChecks};

/// A server's row, and where it came from.
#[derive(Clone, Debug)]
pub struct Row {
    pub entry: Entry,
    pub server: Value,
    pub origin: Origin,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, derive_more::Display)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    #[display("from the registry")]
    Registry,
    #[display("imported by the operator")]
    Imported,
    /// A further registry that the operator follows.
    #[display("from a further registry")]
    Further,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Record {
    pub name: String,
    /// The gravest first. Record check 9 says whether malware and advisories were looked up.
    pub warnings: Vec<Warning>,
    pub title: Option<String>,
    pub description: String,
    /// The package's latest, or else the entry's.
    pub version: String,
    /// The version of the entry that this record is about.
    pub listed_version: String,
    /// The entry's latest version, if this record is about an earlier one, which the operator approved.
    pub superseded_by: Option<String>,
    pub origin: Origin,
    pub deprecated: bool,
    pub status: Status,
    pub status_reason: String,
    /// `streamable-http`, `sse` and `stdio`, as declared.
    pub transports: Vec<&'static str>,
    pub categories: Vec<&'static str>,
    pub publisher: Publisher,
    pub domain_verified: bool,
    pub authority: String,
    pub spec_status: &'static str,
    pub spec_revision: Option<String>,
    pub access: String,
    /// Absent if no claim passes the gate.
    pub confidence: Option<f64>,
    pub verification_method: Option<Method>,
    pub verified_at: Option<Timestamp>,
    pub sources: Vec<Source>,
    pub claims: Vec<Published>,
    #[serde(rename = "recordChecks")]
    pub record_checks: RecordChecks,
    pub score: Score,
    pub health: Health,
    pub tools_seen: Option<ToolsSeen>,
    /// Why the tools of its package could not be read, if so.
    pub tools_gap: Option<String>,
    pub advisories: Vec<KnownAdvisory>,
    pub counted: Counted,
    /// For the operator alone: each claim under the threshold, with the reason.
    #[serde(skip)]
    pub withheld: Vec<(Claim, &'static str)>,
    #[serde(skip)]
    pub brand: Option<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Published {
    #[serde(flatten)]
    pub claim: Claim,
    pub confidence: f64,
    pub verified_at: Option<Timestamp>,
}

impl Row {
    pub fn title(&self) -> Option<&str> {
        self.server["title"].as_str().filter(|title| !title.trim().is_empty())
    }

    /// The nine checks over these records.
    pub fn record_checks(&self, records: &Records, now: Timestamp) -> RecordChecks {
        let receipts = Vec::from_iter(self.source.receipt.clone());
        record_checks::of_listed(&Lookup { answer: Answer::Found(self.entry.clone()), receipts }, records, now)
    }

    fn transports(&self) -> Vec<&'static str> {
        let items = |key: &str| self.server[key].as_array().into_iter().flatten();
        let declared = || items("remotes").chain(items("packages").map(|package| &package["transport"]));
        search::TRANSPORTS.into_iter().filter(|kind| declared().any(|it| it["type"] == *kind)).collect()
    }
}

impl Record {
    pub fn outcome(&self, check: &str) -> Option<Outcome> {
        self.record_checks.checks.iter().find(|it| it.id == check).map(|it| it.outcome)
    }

    pub fn malware(&self) -> Option<&Warning> {
        self.warnings.iter().find(|warning| warning.kind == WarningKind::Malware)
    }

    /// How many record checks could not be read. "N of M" leaves them out.
    pub fn unread_checks(&self) -> usize {
        self.record_checks.checks.iter().filter(|check| check.outcome == Outcome::NotChecked).count()
    }

    /// For a list, such as `1 of 2, 4 not checked`.
    pub fn checks_in_brief(&self) -> String {
        let count = format!("{} of {}", self.record_checks.met, self.record_checks.of);
        match self.unread_checks() {
            0 => count,
            unread => format!("{count}, {unread} not checked"),
        }
    }

    pub fn claim(&self, field: Field) -> Option<&Published> {
        self.claims.iter().find(|it| it.claim.field == field)
    }

    pub fn of(row: &Row, facts: &Facts, operator: &Operator, now: Timestamp) -> Self {
        Self { counted: facts.counted.clone(), ..Self::of_checked(row, &facts.checked, operator, now) }
    }

    fn of_checked(row: &Row, checked: &Checked, operator: &Operator, now: Timestamp) -> Self {
        let own_name = row.entry.name.split_once('/').unwrap_or_default().1;
        let words = search::whole_words([own_name, row.title().unwrap_or_default()]);
        let (claims, withheld) =
            gated(evidence::of_row(row, &words, operator).into_iter().chain(checked.claims.clone()));
        let of = |field| claims.iter().find(|it| it.claim.field == field);
        let value = |field| of(field).map(|it| it.claim.value.clone());
        let (spec, headline) = (value(Field::Spec), of(Field::Spec).or(of(Field::DomainVerified)).or(claims.first()));
        let is_fresh = |it: &&Published| {
            it.verified_at.is_some_and(|at| now.duration_since(at).as_hours() < claims::FRESH_DAYS * 24)
        };
        let is_full = of(Field::Spec).filter(is_fresh).is_some_and(|it| it.claim.method < Method::Artifact)
            && of(Field::Authority).filter(is_fresh).is_some();
        let mut sources: Vec<Source> = Vec::new();
        for source in claims.iter().flat_map(|it| &it.claim.sources) {
            sources.extend((!sources.contains(source)).then(|| source.clone()));
        }
        let mut publisher = Publisher::of(&row.entry.name);
        if of(Field::DomainVerified).is_none() {
            publisher.kind = PublisherKind::Unverified;
        }
        let (status, status_reason) = health::status(&row.entry, &checked.health, operator);
        let mut record = Self {
            name: row.entry.name.clone(),
            warnings: warnings::of(&row.entry, checked),
            title: row.title().map(str::to_owned),
            description: row.entry.description.clone(),
            version: value(Field::Version).unwrap_or_else(|| row.entry.version.clone()),
            listed_version: row.entry.version.clone(),
            superseded_by: None,
            origin: row.origin,
            deprecated: row.entry.status == EntryStatus::Deprecated,
            status,
            status_reason,
            transports: row.transports(),
            categories: topics::of(&words, &search::whole_words([row.entry.description.as_str()])),
            domain_verified: publisher.kind == PublisherKind::Domain,
            authority: value(Field::Authority).unwrap_or("unknown".into()),
            spec_status: spec.as_ref().map_or("unknown", |it| if it == REVISIONS[0] { "current" } else { "legacy" }),
            spec_revision: spec,
            access: value(Field::Access).unwrap_or("unknown".into()),
            confidence: headline.map(|it| if is_full { claims::FULL } else { it.confidence }),
            verification_method: headline.map(|it| it.claim.method),
            verified_at: headline.and_then(|it| it.verified_at),
            sources,
            record_checks: with_answers(row, checked, now),
            score: Score::default(),
            health: checked.health.clone(),
            tools_seen: checked.tools.clone(),
            tools_gap: checked.packages.values().find_map(|it| it.archive.as_ref()?.gap.clone()),
            advisories: checked.advisories(),
            counted: Counted::default(),
            brand: publisher.brand(&words, operator),
            publisher,
            claims,
            withheld,
        };
        record.score = Score::of(&record, now);
        record
    }
}

/// For each field the strongest claim that passes, and all that are withheld.
fn gated(claims: impl Iterator<Item = Claim>) -> (Vec<Published>, Vec<(Claim, &'static str)>) {
    let (mut published, mut withheld) = (Vec::new(), Vec::new());
    for claim in claims {
        match claim.ruling() {
            Ruling::Published => {
                published.push(Published { confidence: claim.confidence(), verified_at: claim.verified_at(), claim })
            }
            Ruling::Withheld(reason) => withheld.push((claim, reason)),
            Ruling::Rejected(_) => {}
        }
    }
    published.sort_by_key(|it| (it.claim.field, it.claim.method));
    published.dedup_by_key(|it| it.claim.field);
    (published, withheld)
}

/// What the row alone answers, and the stored answers for the rest.
fn with_answers(row: &Row, checked: &Checked, now: Timestamp) -> RecordChecks {
    let nothing = Records { skipped: Some("it has not been looked up yet"), ..Records::default() };
    let mut checks = row.record_checks(&nothing, now).checks;
    for (check, question) in checks.iter_mut().zip(&record_checks::QUESTIONS) {
        match checked.answers.get(check.id) {
            _ if check.outcome != Outcome::NotChecked => check.checked_at = row.source.accessed,
            Some(known) => {
                (check.outcome, check.reason) = (known.outcome, known.reason.clone());
                (check.receipts, check.checked_at) = (known.receipts.clone(), Some(known.at));
                check.remedy = (known.outcome == Outcome::NotMet).then_some(question.remedy);
            }
            None => {}
        }
    }
    RecordChecks::counting(checks)
}
