//! The review: grading the rubric's 14 checks from what the source and the public records show.
//!
//! A pass needs evidence and full coverage of the code that matters. Code that was not read leaves a check unknown.
//! A high flaw fails it. A lesser flaw, a lead or an unconfined capability is a medium concern, which the calculator
//! turns into USE WITH CAUTION at best. Popularity, annotations and the absence of complaints are never evidence.

pub mod abilities;
pub mod comparison;
pub mod conclusion;
mod grading;
pub mod guidance;
mod hosted;
pub mod leads;
pub mod merging;
mod privacy;
mod security;
pub mod sinks;
mod supply;
pub mod telemetry;
mod transport;
mod upkeep;

use jiff::Timestamp;
use mcpassay_model::records::{Entry, PackageRecord, RepositoryRecord};
use mcpassay_model::source::{Analysis, FlowClass, LockFile, Source, TransportKind};
use mcpassay_model::{Finding, Lookup};
use schemars::JsonSchema;

use crate::rubric::{CRITERIA, Kind, Status, Transport};
pub use grading::{Graded, Judge, some};

/// What is being reviewed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Material {
    /// An archive that has its registry's hash.
    Release,
    /// An archive from a file, which was not matched with a release.
    Archive,
    Repository,
    Folder,
    /// An image, by its digest.
    Image,
    /// A compiled program on this machine.
    Program,
    /// Only the documents of a hosted service.
    Documents,
}

impl Material {
    /// A published package's lock file binds an install only in some formats.
    pub fn deciding_lock(self, source: &Source) -> Option<&LockFile> {
        let is_checkout = matches!(self, Self::Folder | Self::Repository) || source.is_of_repository();
        source.analysis.lock.as_ref().filter(|it| it.binds_installs || is_checkout)
    }
}

/// All that the grades rest on.
#[derive(Clone, Copy)]
pub struct Case<'c> {
    pub reviewed: &'c conclusion::Reviewed,
    pub analysis: &'c Analysis,
    /// From [`leads::of`].
    pub leads: &'c [leads::Lead],
    /// Its documents, from [`searchable_documents`].
    pub documents: &'c str,
    /// Those of the checks on the source, the tools and the records.
    pub findings: &'c [Finding],
    pub transport: Transport,
    /// The user did not choose the transport.
    pub is_transport_assumed: bool,
    /// The launch names this exact revision.
    pub is_pinned: bool,
    pub package: Option<&'c PackageRecord>,
    /// The server's entry in the MCP registry.
    pub entry: Option<&'c Entry>,
    pub repository: &'c Lookup<RepositoryRecord>,
    pub now: Timestamp,
}

/// The transport that a server has unless it is told otherwise.
pub fn default_transport(analysis: &Analysis) -> Transport {
    let has = |kind| analysis.transports.iter().any(|it| it.kind == kind);
    let is_http = analysis.transports.iter().any(|it| it.kind == TransportKind::Http && it.is_default);
    if is_http || (has(TransportKind::Http) && !has(TransportKind::Stdio)) {
        Transport::LocalHttp
    } else {
        Transport::Stdio
    }
}

pub fn searchable_documents(analysis: &Analysis) -> String {
    analysis.docs.values().map(|text| text.to_ascii_lowercase() + "\n").collect()
}

/// The 14 grades, in the rubric's order.
pub fn grade(case: &Case<'_>) -> Vec<Graded> {
    const GRADERS: [fn(&Case<'_>, &mut grading::Grading); 14] = [
        transport::grade,
        security::authorization,
        security::inputs,
        security::tool_trust,
        security::credentials,
        privacy::destinations,
        privacy::logging,
        privacy::hosted,
        supply::launch,
        supply::dependencies,
        upkeep::resources,
        upkeep::maintenance,
        upkeep::disclosure,
        supply::identity,
    ];
    let graded = |(criterion, grader): (_, fn(&Case<'_>, &mut grading::Grading))| {
        let mut grading = grading::Grading::default();
        match case.reviewed.material {
            Material::Documents => hosted::grade(case, criterion, &mut grading),
            _ => grader(case, &mut grading),
        }
        grading.finish(criterion)
    };
    CRITERIA.iter().zip(GRADERS).map(graded).collect()
}

/// The one or two things that keep a core check open.
pub fn obstacles(analysis: &Analysis, grades: &[Graded]) -> Vec<String> {
    const MOST: usize = 2;
    let mut all = Vec::new();
    for (criterion, graded) in CRITERIA.iter().zip(grades) {
        if criterion.kind != Kind::Core || graded.grade.status != Status::Unknown {
            continue;
        }
        let unread = if graded.judge == Judge::Mcpassay { analysis.unread() } else { Vec::new() };
        if unread.is_empty() {
            all.push(format!("{} is open. {}", criterion.id, graded.grade.reason));
        }
        for reason in unread.iter().map(|reason| grading::sentence(reason)) {
            if !all.contains(&reason) {
                all.push(reason);
            }
        }
    }
    all.truncate(MOST);
    all
}

impl<'c> Case<'c> {
    fn leads_on(&self, topic: leads::Topic) -> impl Iterator<Item = &'c leads::Lead> {
        self.leads.iter().filter(move |lead| lead.topic == topic)
    }

    fn findings_of(&self, ids: &'static [&str]) -> impl Iterator<Item = &'c Finding> {
        self.findings.iter().filter(move |it| it.is_open() && ids.iter().any(|id| it.checklist_id.starts_with(id)))
    }

    fn argument_flows(&self) -> impl Iterator<Item = &'c mcpassay_model::source::Flow> + Clone {
        self.analysis.flows.iter().filter(|flow| flow.class != FlowClass::ExposedTransport)
    }

    /// Whether the documents hold this word, in any case.
    fn documents_mention(&self, word: &str) -> bool {
        self.documents.contains(&word.to_ascii_lowercase())
    }
}
