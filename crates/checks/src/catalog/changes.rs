//! What is recorded when a published record changes.

use std::collections::BTreeMap;

use mcpassay_model::tools::ToolList;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::claims::Field;
use super::health::Status;
use super::record::Record;
use crate::record_checks::Outcome;

/// The most names in one list of a change.
const MOST_NAMES: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change {
    Version {
        from: String,
        to: String,
    },
    Deprecation {
        deprecated: bool,
    },
    Status {
        from: String,
        to: String,
        reason: String,
    },
    Tools {
        added: Vec<String>,
        removed: Vec<String>,
        changed: Vec<String>,
        receipts: Vec<String>,
    },
    /// New evidence contradicts a published fact.
    Correction {
        fact: String,
        from: String,
        to: String,
        basis: String,
        receipts: Vec<String>,
    },
}

pub fn between(before: &Record, after: &Record) -> Vec<Change> {
    let mut changes = Vec::new();
    if before.listed_version != after.listed_version {
        changes.push(Change::Version { from: before.listed_version.clone(), to: after.listed_version.clone() });
    }
    if before.deprecated != after.deprecated {
        changes.push(Change::Deprecation { deprecated: after.deprecated });
    }
    if before.status != after.status {
        let [from, to] = [before, after].map(|record| record.status.into_str().to_owned());
        changes.push(Change::Status { from, to, reason: after.status_reason.clone() });
    }
    for (old, new) in before.claims.iter().flat_map(|old| after.claims.iter().map(|new| (&old.claim, &new.claim))) {
        if old.field == new.field && old.value != new.value && new.field != Field::Version {
            changes.push(Change::Correction {
                fact: new.field.to_string(),
                from: old.value.clone(),
                to: new.value.clone(),
                basis: new.basis.clone(),
                receipts: new.sources.iter().filter_map(|source| source.receipt.clone()).collect(),
            });
        }
    }
    for (old, new) in before.record_checks.checks.iter().zip(&after.record_checks.checks) {
        if !matches!((old.outcome, new.outcome), (Outcome::Met, Outcome::NotMet) | (Outcome::NotMet, Outcome::Met)) {
            continue;
        }
        changes.push(Change::Correction {
            fact: format!("record check {}", new.number),
            from: old.outcome.label().into(),
            to: new.outcome.label().into(),
            basis: new.reason.clone(),
            receipts: new.receipts.clone(),
        });
    }
    changes
}

/// Nothing if the tools are the same. A list that may lack something shows no tool to be gone.
pub fn of_tools(before: &ToolList, after: &ToolList, receipts: &[String]) -> Option<Change> {
    let [old, new] =
        [before, after].map(|list| list.tools.iter().map(|it| (&it.name, &it.hash)).collect::<BTreeMap<_, _>>());
    let only_in = |own: &BTreeMap<&String, _>, other: &BTreeMap<&String, _>, is_whole: bool| -> Vec<String> {
        own.keys()
            .filter(|name| is_whole && !other.contains_key(*name))
            .take(MOST_NAMES)
            .map(|it| (*it).clone())
            .collect()
    };
    let (added, removed) = (only_in(&new, &old, before.gaps.is_empty()), only_in(&old, &new, after.gaps.is_empty()));
    let differs = |(name, hash): &(&&String, &&String)| old.get(*name).is_some_and(|old| old != *hash);
    let changed: Vec<String> = new.iter().filter(differs).take(MOST_NAMES).map(|(name, _)| (*name).clone()).collect();
    (added.len() + removed.len() + changed.len() > 0).then(|| Change::Tools {
        added,
        removed,
        changed,
        receipts: receipts.to_vec(),
    })
}

impl Change {
    pub fn sentence(&self) -> String {
        match self {
            Self::Version { from, to } => format!("version {from} became {to}"),
            Self::Deprecation { deprecated: true } => "it was deprecated".into(),
            Self::Deprecation { deprecated: false } => "it is no longer deprecated".into(),
            Self::Status { from, to, reason } => {
                let [from, to] = [from, to].map(|name| name.parse().map_or("", Status::label));
                format!("{from} became {to}: {reason}")
            }
            Self::Tools { added, removed, changed, .. } => {
                let lists = [("added", added), ("removed", removed), ("changed", changed)];
                let parts = lists
                    .iter()
                    .filter(|it| !it.1.is_empty())
                    .map(|(how, names)| format!("{how} {}", names.join(", ")));
                format!("tools: {}", parts.collect::<Vec<_>>().join("; "))
            }
            Self::Correction { fact, from, to, basis, .. } => {
                format!("{fact} was corrected from {from} to {to}: {basis}")
            }
        }
    }
}
