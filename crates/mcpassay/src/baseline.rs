//! `--baseline`: accepting the findings that an earlier report has.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use mcpassay_model::{Acceptance, Severity, sha256};
use serde::{Deserialize, Serialize};

use crate::report::Report;

/// What stands in the place of a policy's path.
pub const NAME: &str = "--baseline";

/// The severities of the findings with each key. A finding there covers one here.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Baseline(BTreeMap<String, Vec<Severity>>);

/// It outlasts moved lines, and the ages and counts in a message. It does not outlast a change of the server's entry.
fn key([file, server, entry, id, subject]: [&str; 5], message: &str) -> String {
    let words: String = message.chars().filter(|c| !c.is_ascii_digit()).collect();
    sha256([file, server, entry, id, subject, &words].join("\0").as_bytes())
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let mut known: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for server in crate::saved::read(path)?.servers {
            for it in server.findings.iter().filter(|it| it.severity >= Severity::Medium && !it.is_accepted_by_policy())
            {
                let parts = [
                    &it.location.file,
                    &server.name,
                    &server.fingerprint,
                    &it.metadata.checklist_id,
                    &it.metadata.subject,
                ];
                known.entry(key(parts.map(String::as_str), &it.message)).or_default().push(it.severity);
            }
        }
        Ok(Self(known))
    }

    pub fn accept(&self, report: &mut Report) {
        let mut left = self.0.clone();
        for server in report.servers.iter_mut().filter(|_| !self.0.is_empty()) {
            for finding in server.judgement.findings.iter_mut().filter(|it| it.is_open()) {
                let parts = [
                    &report.files[finding.file].path,
                    &server.name,
                    &server.fingerprint,
                    finding.checklist_id,
                    &finding.subject,
                ];
                let earlier = left.get_mut(&key(parts, &finding.message));
                if earlier
                    .is_some_and(|it| it.extract_if(.., |severity| *severity >= finding.severity).next().is_some())
                {
                    finding.accepted = Some(Box::new(Acceptance {
                        reason: "it is not new".into(),
                        expires: None,
                        policy: NAME.into(),
                    }));
                }
            }
        }
    }
}
