//! What differs between two releases, or between a source tree and a release.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_model::source::{Analysis, Coverage, FlowKind, Source};
use mcpassay_model::text::counted;
use schemars::JsonSchema;
use serde::Serialize;

use super::grading::some;

/// How the code that a release runs compares with the files of the tree under review.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct CodeMatch {
    pub release: String,
    pub same: usize,
    pub different: Vec<String>,
    /// Files of the release that the tree lacks, such as compiled code.
    pub only_published: Vec<String>,
    pub receipts: Vec<String>,
}

impl CodeMatch {
    pub fn of(tree: &Analysis, published: &Source, release: String, receipts: Vec<String>) -> Self {
        // A wheel leaves out the `src/` that its repository has.
        let own: BTreeMap<&str, _> = tree
            .files
            .iter()
            .flat_map(|it| [(it.path.trim_start_matches("src/"), &it.sha256), (&it.path, &it.sha256)])
            .collect();
        let mut found = Self { release, same: 0, different: Vec::new(), only_published: Vec::new(), receipts };
        let is_own = |path: &str| published.followed.iter().all(|dependency| !path.starts_with(&dependency.path));
        let run = published.analysis.files.iter().filter(|it| it.is_code && it.status != Coverage::Skipped);
        for file in run.filter(|it| is_own(&it.path)) {
            match own.get(file.path.as_str()) {
                Some(hash) if **hash == file.sha256 => found.same += 1,
                Some(_) => found.different.push(file.path.clone()),
                None => found.only_published.push(file.path.clone()),
            }
        }
        found
    }

    pub fn is_same(&self) -> bool {
        self.same > 0 && self.different.is_empty() && self.only_published.is_empty()
    }

    pub fn sentence(&self) -> String {
        let release = &self.release;
        match (&self.different[..], &self.only_published[..]) {
            ([], []) if self.same == 0 => format!("{release} holds no code to compare."),
            ([], []) => format!("The code of {release} is the same, in {}.", counted(self.same, "file")),
            ([], built) => format!(
                "{release} runs code that is not in this tree ({}), so the two cannot be shown to match.",
                some(built)
            ),
            (different, _) => format!("The code of {release} differs from this, in {}.", some(different)),
        }
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Comparison {
    /// The other release.
    pub against: String,
    pub revision: String,
    pub changes: Vec<Change>,
    /// Why something may be missing from either side.
    pub gaps: Vec<String>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Change {
    pub kind: Aspect,
    pub change: Shift,
    pub what: String,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Aspect {
    Flaw,
    Lead,
    Capability,
    Hook,
    Destination,
    Telemetry,
    Variable,
    Tool,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Shift {
    Gained,
    Lost,
    /// Only of a tool.
    Changed,
}

impl Change {
    /// A person must look at it before the release is used.
    pub fn is_alarming(&self) -> bool {
        matches!((self.change, self.kind), (Shift::Gained, Aspect::Flaw | Aspect::Hook))
    }
}

/// What a release has of each kind, in words that do not depend on where in the code it stands.
fn traits(analysis: &Analysis) -> [(Aspect, BTreeSet<String>); 8] {
    let flows = |kind| {
        let flows =
            analysis.flows.iter().filter(move |it| it.kind == kind && (kind != FlowKind::Flaw || it.is_serious_flaw()));
        flows.map(move |it| {
            let what = if kind == FlowKind::Capability { it.class.power() } else { it.class.label() };
            it.tool.iter().chain(&it.argument).fold(what.to_owned(), |text, name| format!("{text}, `{name}`"))
        })
    };
    [
        (Aspect::Flaw, flows(FlowKind::Flaw).collect()),
        (Aspect::Lead, flows(FlowKind::Lead).chain(analysis.doubts.iter().map(|it| it.note.clone())).collect()),
        (Aspect::Capability, flows(FlowKind::Capability).collect()),
        (Aspect::Hook, analysis.hooks.iter().map(|it| it.note.clone()).collect()),
        (
            Aspect::Destination,
            analysis
                .calls
                .iter()
                .map(|it| it.destination())
                .chain(analysis.handoffs.iter().map(|it| it.note.clone()))
                .collect(),
        ),
        (Aspect::Telemetry, analysis.telemetry.iter().map(|it| it.note.clone()).collect()),
        (Aspect::Variable, analysis.variables.iter().map(|it| it.label()).collect()),
        (Aspect::Tool, analysis.tools.iter().map(|it| format!("`{}`", it.name)).collect()),
    ]
}

/// What `new` has gained and lost since `old`.
pub fn compare(new: &Analysis, old: &Analysis, against: String, revision: String) -> Comparison {
    let mut changes = Vec::new();
    for ((kind, now), (_, before)) in traits(new).into_iter().zip(traits(old)) {
        for (change, one, other) in [(Shift::Gained, &now, &before), (Shift::Lost, &before, &now)] {
            changes.extend(one.difference(other).map(|what| Change { kind, change, what: what.clone() }));
        }
    }
    for (tool, earlier) in
        new.distinct_tools().filter_map(|tool| Some((tool, old.tools.iter().find(|it| it.name == tool.name)?)))
    {
        let fields = ["title", "description", "inputSchema", "annotations"]
            .into_iter()
            .filter(|it| tool.definition[it] != earlier.definition[it]);
        let what =
            Some(some(fields)).filter(|it| !it.is_empty()).map(|fields| format!("`{}`: its {fields}", tool.name));
        changes.extend(what.map(|what| Change { kind: Aspect::Tool, change: Shift::Changed, what }));
    }
    changes.extend((new.instructions != old.instructions).then(|| Change {
        kind: Aspect::Tool,
        change: Shift::Changed,
        what: "the server's instructions".into(),
    }));
    let gap = |side: &str, it: &Analysis| {
        it.tool_gaps
            .first()
            .cloned()
            .or(it.flow_gaps.first().map(|it| it.located()))
            .map(|gap| format!("{side} was not read in full: {gap}"))
    };
    Comparison {
        gaps: gap("this release", new).into_iter().chain(gap(&against, old)).collect(),
        against,
        revision,
        changes,
    }
}
