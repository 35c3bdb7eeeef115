//! What is said against a server wherever it is shown.

use mcpassay_model::records::{Entry, EntryStatus};
use schemars::JsonSchema;
use serde::Serialize;

use super::advisories::KnownAdvisory;
use super::facts::{ADVISORY_CHECK, Checked};
use crate::record_checks::Outcome;

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Warning {
    pub kind: WarningKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "lowercase")]
pub enum WarningKind {
    /// In its package, or in anything that its package installs.
    #[display("installs known malware")]
    Malware,
    /// Any on its package, or a high or critical one on what that installs.
    Advisory,
    Deprecated,
    Archived,
}

/// At most one of each kind, the gravest first. Having none does not show that anything was looked up.
pub fn of(entry: &Entry, checked: &Checked) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut warn = |kind, message| warnings.push(Warning { kind, message });
    let failed = |check: &str| checked.answers.get(check).filter(|answer| answer.outcome == Outcome::NotMet);
    let advisories = checked.advisories();
    let (malware, flaws): (Vec<_>, Vec<_>) = advisories.iter().partition(|advisory| advisory.is_malware);

    if let Some(malware) = named(&malware) {
        warn(WarningKind::Malware, format!("It installs known malware: {malware}."));
    }
    // Facts in version 1 of the format name an advisory on a dependency only in the check's reason.
    let reason = if advisories.is_empty() { failed(ADVISORY_CHECK).map(|it| it.reason.clone()) } else { None };
    if let Some(flaws) = named(&flaws).or(reason) {
        warn(WarningKind::Advisory, format!("It has a known advisory: {flaws}."));
    }
    if entry.status == EntryStatus::Deprecated {
        warn(WarningKind::Deprecated, "The registry marks it deprecated.".to_owned());
    }
    if failed("repository_not_archived").is_some() {
        warn(WarningKind::Archived, "Its repository is archived.".to_owned());
    }
    warnings
}

/// The first by name, and the number of the rest.
fn named(advisories: &[&KnownAdvisory]) -> Option<String> {
    let (first, rest) = advisories.split_first()?;
    Some(if rest.is_empty() { first.located() } else { format!("{}, and {} more", first.located(), rest.len()) })
}
