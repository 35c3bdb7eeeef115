//! What heuristics say of a server's tool text and source. These are no facts about its publisher, and bear on no
//! label or score.

use std::sync::Arc;

use mcpassay_model::source::Source;
use mcpassay_model::tools::ToolList;
use mcpassay_model::{Answer, Finding, Lookup, Severity};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::facts::Checked;
use crate::audit::tool_description;
use crate::{Purpose, ServerFacts, judge, stand_in};

const MOST_FINDINGS: usize = 50;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Heuristic {
    /// As `mcpassay explain` knows it.
    pub id: String,
    pub tool: Option<String>,
    pub message: String,
}

/// The gravest dangers that any command finds in a server of which only this is known. A lead is for a reviewer to settle,
/// and is not published about anybody's server.
fn dangers(source: Arc<Source>, is_wanted: impl Fn(&Finding) -> bool) -> Vec<Heuristic> {
    let ((file, mut server), registries, records) =
        (stand_in("", "", Default::default()), Default::default(), Default::default());
    server.code.push(Lookup { answer: Answer::Found(source), receipts: Vec::new() });
    let facts = ServerFacts::new(&server, &file, &registries, &records, Default::default());
    let mut findings = judge(&ServerFacts { purpose: Purpose::Review, ..facts }).findings;
    findings.retain(|it| it.is_danger() && is_wanted(it));
    findings.sort_by_key(|it| std::cmp::Reverse(it.severity));
    let heuristic = |it: Finding| {
        let place = it.place.map(|place| format!(" ({place})")).unwrap_or_default();
        Heuristic { id: it.checklist_id.to_owned(), tool: it.tool, message: format!("{}{place}", it.message) }
    };
    findings.into_iter().take(MOST_FINDINGS).map(heuristic).collect()
}

/// Without those in the text of its tools, for which [`of`] takes the list that is shown.
pub fn in_source(source: Arc<Source>) -> Vec<Heuristic> {
    let caveat = source.unproven().map(|built| format!("; {}", built.sentence())).unwrap_or_default();
    let found = dangers(source, |it| it.check_id != tool_description::CHECK.id);
    found.into_iter().map(|it| Heuristic { message: it.message + &caveat, ..it }).collect()
}

pub fn of(tools: &ToolList, checked: &Checked) -> Vec<Heuristic> {
    let listed = Arc::new(Source { tools: tools.clone(), ..Source::default() });
    // What the scorer only suspects is not published about anybody's server.
    let in_text = dangers(listed, |it| it.severity >= Severity::High);
    let archives = checked.packages.values().filter_map(|it| it.archive.as_ref());
    let in_source = archives.flat_map(|archive| {
        let dated =
            |it: &Heuristic| Heuristic { message: format!("In {}, {}", archive.version, it.message), ..it.clone() };
        archive.flaws.iter().map(dated)
    });
    in_text.into_iter().chain(in_source).collect()
}
