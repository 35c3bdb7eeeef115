//! The checks on a configured server. Adding one is a file here and a line in [`CHECKS`].

mod auto_approval;
mod binary_location;
mod binary_permissions;
mod command_safety;
mod config_permissions;
mod container_image;
mod container_isolation;
mod container_volumes;
mod credentials;
mod online;
mod package_pinning;
mod package_registry;
mod policy_sources;
mod script_location;
mod script_permissions;
mod server_type;

use mcpassay_model::{Finding, NotChecked, ServerType};

use crate::check::{Check, Subject, Verdict};

pub static CHECKS: &[&Check] = &[
    &server_type::CHECK,
    &command_safety::CHECK,
    &credentials::CHECK,
    &script_location::CHECK,
    &script_permissions::CHECK,
    &binary_location::CHECK,
    &binary_permissions::CHECK,
    &container_isolation::CHECK,
    &container_volumes::CHECK,
    &container_image::CHECK,
    &package_pinning::CHECK,
    &package_registry::CHECK,
    &auto_approval::CHECK,
    &config_permissions::CHECK,
    &policy_sources::CHECK,
    &online::REGISTRY_LISTING,
    &online::GITHUB_TRUST,
    &online::VULNERABILITY,
    &online::TYPOSQUATTING,
    &online::DISTRIBUTION,
    &online::REPOSITORY,
    &online::UNSCOPED_VARIANT,
    &online::IMAGE_EXISTENCE,
    &online::IMAGE_SIGNATURE,
    &online::OAUTH,
];

pub(crate) use policy_sources::CHECK as POLICY_SOURCES;

/// The types that start a process.
const STARTED: &[ServerType] =
    &[ServerType::PackageManager, ServerType::Container, ServerType::Binary, ServerType::Script, ServerType::Unknown];

/// The check with this id, or with a rule of this checklist id (`CT-1.3`) or family (`CT-1`). Case does not matter.
pub fn find(id: &str) -> Option<&'static Check> {
    CHECKS
        .iter()
        .copied()
        .find(|check| check.id.eq_ignore_ascii_case(id) || check.rules.iter().any(|rule| covers(id, rule.id)))
}

/// Whether `selector` is this checklist id or its family.
pub(crate) fn covers(selector: &str, checklist_id: &str) -> bool {
    selector.eq_ignore_ascii_case(checklist_id)
        || checklist_id.split_once('.').is_some_and(|(family, _)| selector.eq_ignore_ascii_case(family))
}

#[derive(Debug, Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
    /// The checks that do not apply to this type of server.
    pub skipped: Vec<&'static Check>,
}

/// Runs each check that applies to anything that the entry starts or reaches.
pub fn judge(subject: &Subject<'_>) -> Judgement {
    let launch = &subject.server.launch;
    let mut types: Vec<ServerType> = ServerType::ALL.to_vec();
    types.retain(|kind| launch.targets.iter().any(|target| target.server_type() == *kind));
    let mut judgement = Judgement::default();
    for &check in CHECKS {
        if check.applies_to.iter().any(|kind| types.contains(kind)) {
            let Judgement { findings, not_checked, .. } = &mut judgement;
            let first = findings.len();
            (check.judge)(subject, &mut Verdict { check, file: subject.server.file, findings, not_checked });
            findings[first..].sort_by(|a, b| (a.region, &a.message).cmp(&(b.region, &b.message)));
        } else {
            judgement.skipped.push(check);
        }
    }
    judgement.findings.dedup();
    judgement
}
