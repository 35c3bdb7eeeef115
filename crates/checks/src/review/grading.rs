//! Collecting what is seen of one check, and letting the gravest of it decide.

use mcpassay_model::source::{Analysis, Place, Remark};
use mcpassay_model::text::counted;
use mcpassay_model::{Finding, Severity, sha256};
use schemars::JsonSchema;
use serde::Serialize;

use super::leads::{self, Lead};
use crate::rubric::{Criterion, Evidence, Grade, Gravity, Kind, Status};

/// The members that mark a piece of evidence as ours, and tie it to the grade that we gave.
pub const BY: &str = "by";
pub const SEAL: &str = "seal";
/// The member that says, without our words, which fact a receipt is cited for.
pub const FACT: &str = "fact";
const MOST_EVIDENCE: usize = 12;
const MOST_REASONS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Judge {
    Mcpassay,
    Reviewer,
}

#[derive(Clone, Debug)]
pub struct Graded {
    pub grade: Grade,
    pub judge: Judge,
    /// What would settle a check that is unknown, or the leads on it.
    pub next_step: Option<String>,
    /// Our own grade, where a reviewer's took its place.
    pub replaced: Option<Grade>,
}

struct Observation {
    status: Status,
    severity: Gravity,
    reason: String,
    next_step: Option<String>,
    evidence: Vec<Evidence>,
}

#[derive(Default)]
pub struct Grading(Vec<Observation>);

pub fn short_hash(text: &str) -> String {
    sha256(text.as_bytes())[..12].to_owned()
}

/// A hash of a grade, by which an edited one is told from one that we wrote.
pub fn seal_of(grade: &Grade) -> String {
    short_hash(&format!("{} {} {} {}", grade.id, grade.status.into_str(), grade.severity.into_str(), grade.reason))
}

pub fn evidence(source: &str, detail: &str) -> Evidence {
    Evidence::from_iter([("source".to_owned(), source.into()), ("detail".to_owned(), detail.into())])
}

pub fn at(place: &Place, detail: &str) -> Evidence {
    let mut item = evidence(if place.file.is_empty() { "the package" } else { &place.file }, detail);
    item.extend((!place.file.is_empty()).then(|| ("line_start".to_owned(), place.line.into())));
    item
}

pub fn noted(remark: &Remark) -> Evidence {
    at(&remark.place, &remark.note)
}

pub fn receipt(receipts: &[String], fact: &str, detail: &str) -> Evidence {
    let mut item =
        evidence(&receipts.first().map_or("public records".to_owned(), |it| format!("receipt:{it}")), detail);
    item.insert(FACT.to_owned(), short_hash(fact).into());
    item.extend(
        (receipts.len() > 1).then(|| ("receipts".to_owned(), receipts.iter().take(MOST_EVIDENCE).cloned().collect())),
    );
    item
}

/// A finding's place in the source if it has one, and otherwise its receipts.
pub fn found(finding: &Finding) -> Evidence {
    match &finding.place {
        Some(place) => at(place, &finding.message),
        None => receipt(&finding.receipts, &format!("{} {}", finding.checklist_id, finding.subject), &finding.message),
    }
}

/// The tools that were followed, as evidence of what was covered.
pub fn followed(analysis: &Analysis, detail: &str) -> Vec<Evidence> {
    let mut files = std::collections::BTreeSet::new();
    let declared = analysis.tools.iter().chain(&analysis.prompts).chain(&analysis.resources);
    declared.filter(|it| files.insert(&it.place.file)).map(|it| at(&it.place, detail)).collect()
}

/// Up to three names, and how many more there are.
pub fn some<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    up_to(3, names)
}

/// The first few distinct names, and how many more there are.
pub fn up_to<S: AsRef<str>>(most: usize, names: impl IntoIterator<Item = S>) -> String {
    let mut all =
        mcpassay_model::lists::distinct(names.into_iter().map(|name| name.as_ref().to_owned()), String::clone);
    let more = all.split_off(all.len().min(most)).len();
    if more > 0 {
        all.push(counted(more, "other"));
    }
    mcpassay_model::text::and_list(&all)
}

/// A clause with a capital and a full stop.
pub fn sentence(clause: &str) -> String {
    let mut letters = clause.chars();
    let first = letters.next().map(|letter| letter.to_ascii_uppercase());
    first.into_iter().chain(letters).chain(['.']).collect()
}

impl Grading {
    fn add(
        &mut self,
        status: Status,
        severity: Gravity,
        reason: impl Into<String>,
        evidence: impl IntoIterator<Item = Evidence>,
    ) {
        let evidence: Vec<_> = evidence.into_iter().take(MOST_EVIDENCE).collect();
        // A judgment without evidence is no judgment.
        if !evidence.is_empty() {
            self.0.push(Observation { status, severity, reason: reason.into(), next_step: None, evidence });
        }
    }

    pub fn pass(&mut self, reason: impl Into<String>, evidence: impl IntoIterator<Item = Evidence>) {
        self.add(Status::Pass, Gravity::None, reason, evidence);
    }

    pub fn concern(
        &mut self,
        severity: Gravity,
        reason: impl Into<String>,
        evidence: impl IntoIterator<Item = Evidence>,
    ) {
        self.add(Status::Concern, severity, reason, evidence);
    }

    /// What may be wrong and was not shown to be. It neither rejects the server nor lets it be approved.
    pub fn lead(&mut self, reason: impl Into<String>, settle: &str, evidence: impl IntoIterator<Item = Evidence>) {
        let before = self.0.len();
        self.concern(Gravity::Medium, reason, evidence);
        if let Some(added) = self.0.get_mut(before) {
            added.next_step = Some(settle.to_owned());
        }
    }

    /// Each kind among these leads once, with all its places.
    pub fn leads<'l>(&mut self, leads: impl Iterator<Item = &'l Lead>) {
        for alike in leads::by_kind(leads) {
            let places = alike.iter().map(|lead| at(&lead.place, &lead.message));
            self.lead(sentence(&alike[0].title), &alike[0].settle, places);
        }
    }

    pub fn fail(&mut self, severity: Gravity, reason: impl Into<String>, evidence: impl IntoIterator<Item = Evidence>) {
        self.add(Status::Fail, severity, reason, evidence);
    }

    /// A finding that is high or worse fails the check, and a lesser one is a concern.
    pub fn weigh(&mut self, finding: &Finding, reason: String) {
        let (status, severity) = match finding.severity {
            Severity::Critical => (Status::Fail, Gravity::Critical),
            Severity::High => (Status::Fail, Gravity::High),
            _ => (Status::Concern, Gravity::Medium),
        };
        self.add(status, severity, reason, [found(finding)]);
    }

    pub fn not_applicable(&mut self, reason: &str, evidence: Evidence) {
        self.add(Status::NotApplicable, Gravity::None, reason, [evidence]);
    }

    pub fn unknown(
        &mut self,
        reason: impl Into<String>,
        next_step: impl Into<String>,
        evidence: impl IntoIterator<Item = Evidence>,
    ) {
        let (reason, next_step, evidence) =
            (reason.into(), Some(next_step.into()), evidence.into_iter().take(MOST_EVIDENCE).collect());
        self.0.push(Observation { status: Status::Unknown, severity: Gravity::None, reason, next_step, evidence });
    }

    /// Leaves the check unknown unless every tool was found and followed to its end.
    pub fn needs_all_code(&mut self, analysis: &Analysis, what_to_read: &str) {
        if let Some(gap) = analysis.unread().first() {
            let step = format!("Read the code that was not followed for {what_to_read}.");
            self.unknown(format!("Not all the code was followed: {gap}."), step, analysis.flow_gaps.iter().map(noted));
        }
    }

    /// A failure decides even a check that was seen only in part; short of one, any part that was not seen does.
    pub fn finish(mut self, criterion: &Criterion) -> Graded {
        let rank = |it: &Observation| {
            let order = [Status::Fail, Status::Unknown, Status::Concern, Status::Pass, Status::NotApplicable];
            // An unknown has no severity, so it would lift the cap that this concern sets.
            let caps = criterion.kind != Kind::Core && it.status == Status::Concern && it.severity == Gravity::Medium;
            (
                it.status != Status::Fail,
                !caps,
                order.iter().position(|status| *status == it.status),
                std::cmp::Reverse(it.severity),
            )
        };
        if self.0.is_empty() {
            self.unknown("Nothing was found that bears on it.", criterion.question, []);
        }
        self.0.sort_by_key(rank);
        let (status, severity) = self.0.first().map_or((Status::Unknown, Gravity::None), |it| (it.status, it.severity));
        // The concerns that were seen are still worth telling where the check as a whole is open.
        self.0.retain(|it| it.status == status || (status == Status::Unknown && it.status == Status::Concern));
        let mut reasons: Vec<_> = self.0.iter().map(|it| it.reason.as_str()).collect();
        reasons.dedup();
        reasons.truncate(MOST_REASONS);
        let severity = if status == Status::Fail { severity.max(criterion.floor) } else { severity };
        let mut grade =
            Grade { id: criterion.id.to_owned(), status, severity, reason: reasons.join(" "), evidence: Vec::new() };
        let seal = seal_of(&grade);
        let deciding = self.0.iter().filter(|it| it.status == status);
        let mut steps: Vec<_> = deciding.filter_map(|it| it.next_step.as_deref()).collect();
        steps.dedup();
        let steps = steps.join(" ");
        grade.evidence = self.0.into_iter().flat_map(|it| it.evidence).take(MOST_EVIDENCE).collect();
        for item in &mut grade.evidence {
            item.extend([(BY.to_owned(), "mcpassay".into()), (SEAL.to_owned(), seal.as_str().into())]);
        }
        Graded { grade, judge: Judge::Mcpassay, next_step: Some(steps).filter(|it| !it.is_empty()), replaced: None }
    }
}
