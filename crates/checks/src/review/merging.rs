//! Merging a person's or an agent's ledger with ours.

use mcpassay_model::source::Analysis;

use super::grading::{BY, FACT, Graded, Judge, SEAL, seal_of};
use crate::rubric::{Basis, Evidence, Fault, Grade, HOSTED, Ledger, LedgerTarget, Status, Transport};

/// What follows the first term in a ledger that we wrote.
const BEFORE_LAUNCH: &str = "; launch: ";

/// The terms as a ledger stores them, for which its format has one text and no other room. A term is absent where nothing
/// chose it. Saved ledgers are compared by this form, so it takes no words from a report, and never changes.
pub(super) fn stored_terms(
    transport: Transport,
    basis: Basis,
    [deployment, launch, reach]: [Option<&str>; 3],
) -> String {
    let no_launch = if basis == Basis::Source { "these files, as they are" } else { "none; the operator runs it" };
    let (usual, all) = match transport {
        Transport::RemoteHttp => ("hosted, for several users", "whatever the account that signs in can reach"),
        _ => ("one user's own machine", "all that this user's account and the given secrets can reach"),
    };
    [deployment.unwrap_or(usual), BEFORE_LAUNCH, launch.unwrap_or(no_launch), "; reach: ", reach.unwrap_or(all)]
        .concat()
}

/// Puts each of their grades in the place of ours. One without evidence, or that we wrote and they left as it was,
/// changes nothing. `receipts` are the digests that may be cited.
pub fn merge(
    ours: &mut [Graded],
    target: &LedgerTarget,
    theirs: &Ledger,
    analysis: &Analysis,
    receipts: &[&str],
) -> Result<(), Vec<Fault>> {
    let mut faults = mismatches(target, &theirs.target);
    if !faults.is_empty() {
        return Err(faults);
    }
    let is_theirs = |grade: &Grade| {
        let seal = seal_of(grade);
        !grade.evidence.iter().all(|item| item.get(SEAL).is_some_and(|it| *it == seal))
    };
    for (index, grade) in theirs.checks.iter().enumerate().filter(|(_, grade)| is_theirs(grade)) {
        let Some(own) = ours.iter_mut().find(|it| it.grade.id == grade.id) else { continue };
        let mut grade = grade.clone();
        grade.evidence.iter_mut().for_each(|item| renew(item, &own.grade));
        let cited = grade
            .evidence
            .iter()
            .enumerate()
            .filter_map(|(at, item)| Some((at, false_citation(item, analysis, receipts)?)));
        faults.extend(cited.map(|(at, message)| Fault { pointer: format!("/checks/{index}/evidence/{at}"), message }));
        let cites_only_source = grade
            .evidence
            .iter()
            .all(|item| analysis.files.iter().any(|it| item["source"].as_str().map(file_path) == Some(&it.path)));
        if grade.id == HOSTED
            && grade.status == Status::Pass
            && target.review_basis == Basis::Source
            && cites_only_source
        {
            let message = "source alone cannot pass privacy.hosted; cite evidence of the running service".into();
            faults.push(Fault { pointer: format!("/checks/{index}/status"), message });
        }
        if grade.status != own.grade.status && grade.reason == own.grade.reason {
            let message = "the status was changed, but this is still mcpassay's reason; give your own".into();
            faults.push(Fault { pointer: format!("/checks/{index}/reason"), message });
        }
        for item in &mut grade.evidence {
            // Evidence of ours stays marked as ours under their judgment.
            let is_ours = own.grade.evidence.contains(item);
            item.shift_remove(SEAL);
            if !is_ours {
                item.insert(BY.to_owned(), "reviewer".into());
            }
        }
        *own = Graded { replaced: Some(own.grade.clone()), grade, judge: Judge::Reviewer, next_step: None };
    }
    if faults.is_empty() { Ok(()) } else { Err(faults) }
}

fn mismatches(ours: &LedgerTarget, theirs: &LedgerTarget) -> Vec<Fault> {
    let fields = [
        (true, "revision", ours.revision.as_str(), theirs.revision.as_str()),
        (true, "transport", ours.transport.into_str(), theirs.transport.into_str()),
        // A revision names its contents, so the same one may be reached by another name. A label for documents does not.
        (ours.review_basis == Basis::HostedDocs, "identity", &ours.identity, &theirs.identity),
        // A ledger from elsewhere describes its deployment in words of its own, which cannot be compared.
        (theirs.deployment.contains(BEFORE_LAUNCH), "deployment", &ours.deployment, &theirs.deployment),
    ];
    let differing =
        fields.into_iter().filter(|(counts, _, ours, theirs)| *counts && !ours.eq_ignore_ascii_case(theirs));
    let fault = |(_, field, ours, theirs)| Fault {
        pointer: format!("/target/{field}"),
        message: format!("the ledger was made for {theirs}, and this review is of {ours}"),
    };
    differing.map(fault).collect()
}

/// A receipt is dated, so evidence that we gave in an earlier run cites another one than the same evidence does now.
fn renew(item: &mut Evidence, ours: &Grade) {
    let cites_receipt = |it: &Evidence| it["source"].as_str().is_some_and(|it| it.starts_with("receipt:"));
    // Evidence of an earlier release names no fact, and has only its sentence.
    let key = if item.contains_key(FACT) { FACT } else { "detail" };
    let same = ours.evidence.iter().find(|own| cites_receipt(own) && own.get(key) == item.get(key));
    if let Some(own) = same.filter(|_| cites_receipt(item) && item.contains_key(SEAL)) {
        item.shift_remove("receipts");
        item.extend(own.clone().into_iter().filter(|(key, _)| key != "detail"));
    }
}

fn file_path(source: &str) -> &str {
    source.trim().trim_start_matches("./")
}

/// Why a citation does not hold, if it names a file, a line or a receipt that is not there.
fn false_citation(item: &Evidence, analysis: &Analysis, receipts: &[&str]) -> Option<String> {
    let source = item.get("source")?.as_str()?.trim();
    let last_line = item.get("line_end").or(item.get("line_start")).and_then(|it| it.as_u64());
    if let Some(digest) = source.strip_prefix("receipt:") {
        return (!receipts.contains(&digest)).then(|| "cites a receipt that this review does not have".into());
    }
    // Only an address, or words that describe evidence from elsewhere, can stand for something other than a file.
    let has_ending =
        source.rsplit_once('.').is_some_and(|(_, it)| !it.is_empty() && it.chars().all(char::is_alphabetic));
    let is_path = !source.contains("://") && (last_line.is_some() || !source.contains(' ') || has_ending);
    match analysis.files.iter().find(|it| it.path == file_path(source)) {
        Some(file) => last_line
            .filter(|line| *line > u64::from(file.lines))
            .map(|line| format!("cites line {line} of {source}, which has {}", file.lines)),
        None => is_path
            .then(|| format!("cites {source}, which is not a file of this revision (a line goes in `line_start`)")),
    }
}
