//! The checks on a configured server. Adding one is a file here and a line in [`CHECKS`].

mod auto_approval;
mod binary_location;
mod binary_permissions;
mod chain;
mod command_safety;
mod config_permissions;
mod container_image;
mod container_isolation;
mod container_volumes;
pub mod credentials;
mod distribution;
pub mod file_access;
mod github_trust;
mod image_existence;
mod image_signature;
mod judging;
mod lock_drift;
mod mcpb_manifest;
mod oauth;
mod package_pinning;
mod package_registry;
mod policy_sources;
mod registry_listing;
mod repository;
mod review_verdict;
mod script_location;
mod script_permissions;
mod server_type;
mod source_flows;
mod source_hooks;
mod source_secrets;
mod tool_conflict;
pub(crate) mod tool_description;
mod typosquatting;
mod unscoped_variant;
mod vulnerability;

use mcpassay_model::ServerType;

use crate::check::Check;
pub(crate) use judging::judge_verdict;
pub use judging::{Judgement, judge};

pub(crate) static CHECKS: &[&Check] = &[
    &server_type::CHECK,
    &command_safety::CHECK,
    &credentials::CHECK,
    &script_location::CHECK,
    &script_permissions::CHECK,
    &binary_location::CHECK,
    &binary_permissions::CHECK,
    &file_access::CHECK,
    &container_isolation::CHECK,
    &container_volumes::CHECK,
    &container_image::CHECK,
    &package_pinning::CHECK,
    &package_registry::CHECK,
    &auto_approval::CHECK,
    &config_permissions::CHECK,
    &policy_sources::CHECK,
    &typosquatting::CHECK,
    &registry_listing::CHECK,
    &github_trust::CHECK,
    &vulnerability::CHECK,
    &distribution::CHECK,
    &repository::CHECK,
    &unscoped_variant::CHECK,
    &image_existence::CHECK,
    &image_signature::CHECK,
    &oauth::CHECK,
    &tool_description::CHECK,
    &tool_conflict::CHECK,
    &lock_drift::CHECK,
];

/// The checks on a server's code, which every command makes where it has that code.
static SOURCE_CHECKS: &[&Check] =
    &[&source_flows::CHECK, &source_secrets::CHECK, &source_hooks::CHECK, &mcpb_manifest::CHECK];

pub(crate) use chain::Roles;
pub use source_flows::{LEAD_RULE, remedy_of as flow_remedy, rule_of as flow_rule};

pub(crate) use policy_sources::CHECK as POLICY_SOURCES;
pub(crate) use vulnerability::CHECK as VULNERABILITY;

/// The types that start a process.
const STARTED: &[ServerType] =
    &[ServerType::PackageManager, ServerType::Container, ServerType::Binary, ServerType::Script, ServerType::Unknown];

/// The types whose code can be read.
const READABLE: &[ServerType] = &[ServerType::PackageManager, ServerType::Script];

/// The types that may have a public record.
const PUBLISHED: &[ServerType] = &[
    ServerType::PackageManager,
    ServerType::Container,
    ServerType::Binary,
    ServerType::Script,
    ServerType::PublicHttp,
];

/// Every check of every command.
pub fn all_checks() -> impl Iterator<Item = &'static Check> {
    CHECKS.iter().chain(crate::preflight::CHECKS).chain(SOURCE_CHECKS).copied().chain([&review_verdict::CHECK])
}

/// The check with this id, or with a rule of this checklist id (`CT-1.3`) or family (`CT-1`). Case does not matter.
pub fn find(id: &str) -> Option<&'static Check> {
    all_checks().find(|check| check.id.eq_ignore_ascii_case(id) || check.rules.iter().any(|rule| covers(id, rule.id)))
}

/// Whether `selector` is this checklist id or its family.
pub(crate) fn covers(selector: &str, checklist_id: &str) -> bool {
    selector.eq_ignore_ascii_case(checklist_id)
        || checklist_id.split_once('.').is_some_and(|(family, _)| selector.eq_ignore_ascii_case(family))
}
