//! From the findings on a source to its scope, its ledger and its verdict.

use std::sync::Arc;

use mcpassay_model::records::{Advisories, PackageKey, Repository, Tree};
use mcpassay_model::source::{Source, TransportKind};
use mcpassay_model::{Ecosystem, Lookup, Package};
use serde::{Deserialize, Serialize};

use super::abilities::{self, Ability};
use super::comparison::CodeMatch;
use super::guidance::{self, DataRoute};
use super::leads::{self, Lead};
use super::telemetry::{self, Telemetry};
use super::{Case, Graded, Material, default_transport, grade, merging, obstacles, searchable_documents};
use crate::audit::judge_verdict;
use crate::rubric::{self, Basis, Fault, Ledger, LedgerTarget, Outcome, Transport, Verdict, calculate};
use crate::{Judgement, ServerFacts};

/// What the user said of how the server will be used, and a reviewer's own grades.
#[derive(Default, Serialize, Deserialize)]
pub struct Terms {
    pub transport: Option<Transport>,
    pub launch: Option<String>,
    pub deployment: Option<String>,
    pub data_scope: Option<String>,
    pub ledger: Option<Ledger>,
}

/// One revision of a server, and where it came from.
#[derive(Debug)]
pub struct Reviewed {
    pub material: Material,
    pub identity: String,
    pub revision: String,
    pub source: Arc<Source>,
    /// Those of the archive.
    pub receipts: Vec<String>,
    /// The release, at its exact version.
    pub package: Option<Package>,
    pub repository: Option<Repository>,
    pub dependencies: Lookup<(Tree, Advisories)>,
    /// The lock file that decided the dependencies.
    pub lock: Option<String>,
    /// How the code compares with that of the published release of the same name and version.
    pub published: Option<CodeMatch>,
}

#[derive(Debug)]
pub struct Scope {
    pub transport: Transport,
    pub launch: String,
    pub deployment: String,
    pub data: String,
}

#[derive(Debug)]
pub struct Conclusion {
    pub scope: Scope,
    pub grades: Vec<Graded>,
    pub ledger: Ledger,
    pub outcome: Outcome,
    /// The verdict before a reviewer's grades, where they changed it.
    pub own_verdict: Option<Verdict>,
    /// The verdict over each transport, where the user named none and it matters.
    pub by_transport: Vec<(Transport, Verdict)>,
    /// What keeps the verdict INCOMPLETE, if it is.
    pub obstacles: Vec<String>,
    pub abilities: Vec<Ability>,
    /// Those that are not flows.
    pub leads: Vec<Lead>,
    pub telemetry: Option<Telemetry>,
    pub data_map: Vec<DataRoute>,
    pub precautions: Vec<String>,
    pub set_up: Vec<String>,
}

/// The command that the user gave, or else the one that starts the release.
fn launch_of(terms: &Terms, reviewed: &Reviewed) -> Option<String> {
    let usual = reviewed.package.as_ref().and_then(|it| match (it.ecosystem, &it.name, it.version.as_ref()?) {
        (Ecosystem::Npm, name, version) => Some(format!("npx -y {name}@{version}")),
        (_, name, version) => Some(format!("uvx {name}=={version}")),
    });
    terms.launch.clone().or(usual)
}

fn scope_of(terms: &Terms, reviewed: &Reviewed) -> Scope {
    let is_hosted = reviewed.material == Material::Documents;
    let mut words = terms.launch.iter().flat_map(|it| it.split([' ', '=']));
    let transport = match terms.transport {
        _ if is_hosted => Transport::RemoteHttp,
        Some(chosen) => chosen,
        None if words.any(|it| matches!(it.trim_start_matches('-'), "http" | "sse" | "streamable-http")) => {
            Transport::LocalHttp
        }
        None => default_transport(&reviewed.source.analysis),
    };
    let no_launch = match reviewed.material {
        Material::Documents => "none; the operator runs it",
        Material::Image => "this image, by its digest",
        _ => "these files, as they are",
    };
    let (deployment, data) = match transport {
        Transport::RemoteHttp => ("hosted, for several users", "whatever the account that signs in can reach"),
        _ => ("one user's own machine", "all that this user's account and the given secrets can reach"),
    };
    Scope {
        transport,
        launch: launch_of(terms, reviewed).unwrap_or(no_launch.into()),
        deployment: terms.deployment.clone().unwrap_or(deployment.into()),
        data: terms.data_scope.clone().unwrap_or(data.into()),
    }
}

/// Grades a server by its judgement, and adds the verdict to that. A reviewer's ledger may cite the receipts in `digests`.
pub fn conclude(
    subject: &ServerFacts<'_>,
    reviewed: &Reviewed,
    terms: &Terms,
    digests: &[&str],
    judgement: &mut Judgement,
) -> Result<Conclusion, Vec<Fault>> {
    let (records, analysis, scope) = (subject.records, &reviewed.source.analysis, scope_of(terms, reviewed));
    let (is_hosted, launch) = (reviewed.material == Material::Documents, launch_of(terms, reviewed));
    let package = reviewed.package.as_ref().and_then(|it| records.packages.get(&PackageKey::of(it)));
    let named = package.and_then(|it| it.release()?.repository.as_ref()).or(reviewed.repository.as_ref());
    let unseen = Lookup::unknown(records.skipped.unwrap_or("it names no public repository on GitHub"));
    let version = reviewed.package.as_ref().and_then(|it| it.version.as_deref());
    let leads = leads::of(analysis);
    let case = Case {
        reviewed,
        analysis,
        leads: &leads,
        documents: &searchable_documents(analysis),
        findings: &judgement.findings,
        transport: scope.transport,
        is_transport_assumed: terms.transport.is_none(),
        is_pinned: version
            .is_none_or(|version| scope.launch.split([' ', '@', '=', '"', '\'']).any(|word| word == version)),
        package,
        entry: records.listing(&subject.server.launch).and_then(|it| it.entry.found()),
        repository: named.and_then(|it| records.repositories.get(&it.key())).unwrap_or(&unseen),
        now: subject.now,
    };
    let review_basis = if is_hosted { Basis::HostedDocs } else { Basis::Source };
    let chosen = [&terms.deployment, &launch, &terms.data_scope].map(Option::as_deref);
    let target = LedgerTarget {
        identity: reviewed.identity.clone(),
        transport: scope.transport,
        review_basis,
        revision: reviewed.revision.clone(),
        deployment: merging::stored_terms(scope.transport, review_basis, chosen),
    };
    let ledger_of = |grades: &[Graded]| Ledger {
        rubric_version: rubric::VERSION.into(),
        target: target.clone(),
        checks: grades.iter().map(|it| it.grade.clone()).collect(),
    };
    let mut grades = grade(&case);
    let own_verdict = calculate(&ledger_of(&grades)).verdict;
    if let Some(theirs) = &terms.ledger {
        merging::merge(&mut grades, &target, theirs, analysis, digests)?;
    }
    let ledger = ledger_of(&grades);
    let outcome = calculate(&ledger);
    let has_choice = case.is_transport_assumed && case.offers(TransportKind::Stdio) && case.offers(TransportKind::Http);
    let over = |transport| {
        (transport, calculate(&ledger_of(&grade(&Case { transport, is_transport_assumed: false, ..case }))).verdict)
    };
    let choices = [Transport::Stdio, Transport::LocalHttp].into_iter().filter(|_| has_choice);
    let telemetry = telemetry::of(&case);
    let conclusion = Conclusion {
        own_verdict: Some(own_verdict).filter(|own| *own != outcome.verdict),
        by_transport: choices.map(over).filter(|(_, verdict)| *verdict != outcome.verdict).collect(),
        obstacles: if outcome.verdict == Verdict::Incomplete { obstacles(analysis, &grades) } else { Vec::new() },
        abilities: if is_hosted { Vec::new() } else { abilities::of(analysis, telemetry.as_ref()) },
        data_map: guidance::data_map(&case),
        precautions: guidance::precautions(&case),
        set_up: guidance::set_up(&case),
        scope,
        grades,
        ledger,
        outcome,
        leads,
        telemetry,
    };
    judge_verdict(&ServerFacts { outcome: Some(&conclusion.outcome), ..*subject }, judgement);
    Ok(conclusion)
}
