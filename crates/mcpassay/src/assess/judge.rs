//! Having each server of the facts judged, and making one report of it.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::tz::TimeZone;
use mcpassay_checks::policy::Enforcer;
use mcpassay_checks::powers::Powers;
use mcpassay_checks::review::conclusion::conclude;
use mcpassay_checks::seen::{Neighbour, tools_of};
use mcpassay_checks::{Purpose, ServerFacts, lock, record_checks};
use mcpassay_collect::registries;
use mcpassay_configs::Masker;
use mcpassay_model::records::PackageKey;

use super::collect::Facts;
use super::shared::SharedFindings;
use crate::ledger::Misfit;
use crate::report::probe::ToolsReport;
use crate::report::{Report, Review, mask};
use crate::subject::{Inputs, Subject};

pub fn judge(inputs: &Inputs, facts: Facts, masker: &Masker) -> Result<Report> {
    let Facts { files, mut servers, records, mut acquired, reach, exchanges } = facts;
    let Inputs { purpose, clock, ref subject, ref policies, .. } = *inputs;
    let (entries, registries) = (inputs.entries(), registries::of_user(&inputs.services));
    let mut report =
        Report { purpose, clock, reach, ..Report::new(&files, entries.map_or(&[], |it| &it.empty_paths), masker) };
    report.servers.reserve_exact(servers.len());
    let probed = if let Subject::Url(probed) = subject { Some(probed) } else { None };
    // The checks of one server read the others whose tools were seen. Each of the rest is freed once it is judged.
    let with_tools = servers.iter_mut().enumerate().filter(|(_, server)| tools_of(server, &records).is_some());
    let with_tools: BTreeMap<_, _> = with_tools.map(|(at, server)| (at, std::mem::take(server))).collect();
    let all_seen: Vec<_> =
        with_tools.values().filter_map(|it| Neighbour::of(it, &files[it.file].client, &records)).collect();
    let (mut enforcer, mut shared) = (Enforcer::new(clock.to_zoned(TimeZone::UTC).date()), SharedFindings::default());
    // Each gets a box, since the list itself would keep the room of them all to the end. `collect` would reuse it.
    let mut boxed = Vec::with_capacity(servers.len());
    boxed.extend(servers.into_iter().map(Box::new));
    for (at, server) in boxed.into_iter().enumerate() {
        let server = with_tools.get(&at).unwrap_or(&server);
        if entries.is_some_and(|it| !it.is_chosen(&server.name)) {
            continue;
        }
        let facts = ServerFacts {
            purpose,
            policies: policies.for_file(server.file),
            locked: entries.and_then(|it| it.locked.get(at)),
            all_seen: &all_seen,
            draft: if let Subject::Draft(draft) = subject { Some(draft) } else { None },
            tool_places: if let Subject::Tools { places, .. } = subject { Some(places) } else { None },
            is_asked_by_url: probed.is_some(),
            has_signed_in: probed.is_some_and(|it| it.has_signed_in),
            ..ServerFacts::new(server, &files[server.file], &registries, &records, clock)
        };
        let mut judgement = mcpassay_checks::judge(&facts);
        if let Some(acquired) = acquired.take() {
            let digests: Vec<_> = exchanges.iter().map(|it| it.digest.as_str()).collect();
            let conclusion =
                conclude(&facts, &acquired.reviewed, &inputs.review.terms, &digests, &mut judgement).map_err(Misfit)?;
            let unread = acquired.reviewed.source.why_no_server();
            report.outcome.incomplete.extend(unread.map(|gap| format!("the server was not reviewed, since {gap}")));
            let models = inputs.models.iter().map(|model| model.path.clone()).collect();
            report.review = Some(Box::new(Review { acquired, conclusion, models }));
        }
        // A lock decides on each server by itself.
        let repeats = (purpose == Purpose::Audit)
            .then(|| shared.take_repeats(&mut judgement.findings, &mut report, &masker.mask(&server.name)));
        enforcer.apply(&facts, &mut judgement.findings);

        let added = report.add(server, judgement, masker);
        added.shared_findings = repeats.unwrap_or_default();
        added.tools = tools_of(server, &records).map(|seen| Box::new(ToolsReport::of(seen)));
        added.packages = server.launch.packages().filter(|_| records.skipped.is_none()).map(PackageKey::of).collect();
        match purpose {
            Purpose::Audit => {
                added.record_checks = record_checks::of_entry(&facts);
                added.powers = Some(Box::new(Powers::of(server, &|text| masker.mask(text).into_owned())));
            }
            Purpose::Check if facts.tool_places.is_none() && !matches!(subject, Subject::Local(_)) => {
                added.record_checks = Some(record_checks::of_target(&facts))
            }
            Purpose::Approval => added.observed = facts.locked.map(|entry| Box::new(lock::observe(&facts, entry))),
            _ => {}
        }
        if entries.is_none() {
            report.identify(&files[0].path, &server.launch, &records, masker);
        }
    }
    if let Some(entries) = entries {
        entries.baseline.accept(&mut report);
        report.outcome.incomplete.extend(entries.missing.iter().map(|it| masker.mask(it).into_owned()));
    }
    if purpose == Purpose::Audit {
        enforcer.note_idle_exceptions(policies.iter());
    }
    probed.inspect(|probed| report.add_probe(probed, &records));
    report.policies = policies.iter().map(|policy| policy.path.clone()).collect();
    report.remarks = enforcer.remarks();
    report.remarks.iter_mut().for_each(|remark| mask(&mut remark.message, masker));
    report.outcome.incomplete.extend_from_slice(&policies.unread);
    (report.records, report.exchanges) = (records, exchanges);
    report.decide(&inputs.gate);
    Ok(report)
}
