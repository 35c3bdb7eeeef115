//! Which checks a run makes of one server, and making them.

use mcpassay_model::source::{Mcpb, McpbForm};
use mcpassay_model::{Finding, NotChecked, Server, Severity, Target};

use super::{
    CHECKS, PUBLISHED, SOURCE_CHECKS, all_checks, command_safety, container_isolation, container_volumes, file_access,
    lock_drift, mcpb_manifest, oauth, package_pinning, package_registry, policy_sources, review_verdict, tool_conflict,
    tool_description, typosquatting, vulnerability,
};
use crate::check::{Check, Purpose, ServerFacts, Verdict};
use crate::seen::sources_of;

#[derive(Debug, Default)]
pub struct Judgement {
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
    /// The checks that do not apply to this type of server.
    pub skipped: Vec<&'static Check>,
}

pub fn judge(subject: &ServerFacts<'_>) -> Judgement {
    let (mut judgement, server) = (Judgement::default(), subject.server);
    for check in all_checks().filter(|check| is_asked(check, subject)) {
        if applies(check, subject) { judgement.consult(check, subject) } else { judgement.skipped.push(check) }
    }
    judgement.findings.dedup();
    judgement.add_mcpb_launches(subject);
    if !server.started.targets.is_empty() {
        let server = Server { launch: server.started.clone(), ..server.clone() };
        for check in [&package_registry::CHECK, &vulnerability::CHECK] {
            judgement.skipped.retain(|skipped| skipped.id != check.id);
            judgement.findings.retain(|finding| finding.check_id != check.id || finding.severity != Severity::Skip);
            judgement.consult(check, &ServerFacts { server: &server, ..*subject });
        }
    }
    // Otherwise a config could hide a package from every look-up by using its name as a password.
    for target in server.launch.targets.iter().chain(&server.started.targets) {
        if subject.records.is_online && subject.records.withheld.contains(target) {
            let check =
                if let Target::Package(_) = target { &vulnerability::CHECK } else { &super::image_existence::CHECK };
            judgement
                .verdict(check, server)
                .leave_open("it is not looked up, since the package or image name holds a secret of the config", true);
        }
    }
    // An approval says nothing without the script that it is about.
    let unknown = subject.locked.filter(|_| subject.purpose == Purpose::Approval).map(|entry| &entry.footprint.unknown);
    for (name, why) in unknown.into_iter().flatten().filter(|(name, _)| crate::lock::is_missing_code(subject, name)) {
        judgement.verdict(&lock_drift::CHECK, server).leave_open(format!("{name}: {why}"), true);
    }
    judgement
}

/// Adds what follows from a review's verdict.
pub fn judge_verdict(subject: &ServerFacts<'_>, judgement: &mut Judgement) {
    judgement.consult(&review_verdict::CHECK, subject);
}

fn is_on_contents(check: &Check) -> bool {
    SOURCE_CHECKS.iter().chain([&&tool_description::CHECK]).any(|it| std::ptr::eq(*it, check))
}

fn is_asked(check: &Check, subject: &ServerFacts<'_>) -> bool {
    let is_among = |checks: &[&Check]| checks.iter().any(|it| std::ptr::eq(*it, check));
    let has_mcpb = sources_of(subject.server).any(|(source, _)| source.analysis.mcpb.is_some());
    match subject.purpose {
        _ if subject.locked.is_some_and(|entry| entry.is_removed) => is_among(&[&lock_drift::CHECK]),
        _ if is_among(&[&mcpb_manifest::CHECK]) && !has_mcpb => false,
        Purpose::List => false,
        Purpose::Check if has_mcpb && subject.records.named.is_none() && subject.server.launch.targets.is_empty() => {
            is_on_contents(check) || is_among(&[&vulnerability::CHECK])
        }
        Purpose::Audit => is_among(CHECKS) || is_on_contents(check),
        Purpose::Approval => {
            is_on_contents(check) || is_among(&[&package_registry::CHECK, &vulnerability::CHECK, &tool_conflict::CHECK])
        }
        Purpose::Probe => is_among(&[&tool_description::CHECK, &oauth::CHECK]),
        Purpose::Check if subject.tool_places.is_some() => is_among(&[&tool_description::CHECK]),
        Purpose::Review if subject.server.launch.targets.is_empty() => is_on_contents(check),
        Purpose::Check | Purpose::Review if check.applies_to.is_empty() => {
            subject.draft.is_some() && is_among(crate::preflight::CHECKS)
        }
        Purpose::Check | Purpose::Review => {
            check.online
                || is_on_contents(check)
                || is_among(&[&typosquatting::CHECK, &package_registry::CHECK, &policy_sources::CHECK])
        }
    }
}

fn applies(check: &'static Check, subject: &ServerFacts<'_>) -> bool {
    let (targets, is) = (&subject.server.launch.targets, |other: &Check| std::ptr::eq(check, other));
    if is(&lock_drift::CHECK) {
        return subject.locked.is_some();
    }
    check.applies_to.is_empty()
        || targets.iter().any(|target| check.applies_to.contains(&target.server_type()))
        || (is(&vulnerability::CHECK) && vulnerability::bundles(subject).next().is_some())
        || (subject.is_asked_by_url && is(&oauth::CHECK))
        || ((subject.tool_places.is_some() || !subject.server.code.is_empty()) && is_on_contents(check))
        // An entry that could not be read, or lists nothing, may still have a listing and a repository.
        || (targets.is_empty() && check.applies_to == PUBLISHED)
}

impl Judgement {
    fn verdict<'a>(&'a mut self, check: &'static Check, server: &'a Server) -> Verdict<'a> {
        Verdict { check, server, findings: &mut self.findings, not_checked: &mut self.not_checked }
    }

    /// Judges the launches in a bundle's manifest. That of an installed one is the server's own.
    fn add_mcpb_launches(&mut self, subject: &ServerFacts<'_>) {
        let checks = [
            &command_safety::CHECK,
            &file_access::CHECK,
            &container_isolation::CHECK,
            &container_volumes::CHECK,
            &package_pinning::CHECK,
        ];
        for (source, receipts) in sources_of(subject.server) {
            let Some(mcpb) = source.analysis.mcpb.as_ref().filter(|it| it.form != McpbForm::Installed) else {
                continue;
            };
            let mut own = Self::default();
            for launch in &mcpb.launches {
                let name = source.analysis.manifest.name.clone().unwrap_or_default();
                let server = Server { name, launch: launch.clone(), file: subject.server.file, ..Server::default() };
                let facts = ServerFacts { server: &server, ..*subject };
                checks.iter().filter(|it| applies(it, &facts)).for_each(|check| own.consult(check, &facts));
            }
            for mut finding in own.findings.into_iter().filter(|it| it.severity >= Severity::Medium) {
                finding.place = Some(Box::new(source.locate(&Mcpb::place(finding.region))));
                finding.region = subject.server.region;
                finding.citing(receipts);
                if !self.findings.contains(&finding) {
                    self.findings.push(finding);
                }
            }
            own.not_checked.dedup();
            self.not_checked.append(&mut own.not_checked);
        }
    }

    fn consult(&mut self, check: &'static Check, subject: &ServerFacts<'_>) {
        let first = self.findings.len();
        (check.judge)(subject, &mut self.verdict(check, subject.server));
        self.findings[first..].sort_by(|a, b| (a.region, &a.place, &a.message).cmp(&(b.region, &b.place, &b.message)));
    }
}
