//! Reviewing a scratch folder as an offline review does.

use std::path::Path;
use std::sync::Arc;

use mcpassay_analysis::models::Models;
use mcpassay_analysis::package::{Tree, folders};
use mcpassay_analysis::{STACK_BYTES, analyse};
use mcpassay_checks::flows::JUDGES;
use mcpassay_checks::review::Material;
use mcpassay_checks::review::conclusion::{Conclusion, Reviewed, Terms, conclude};
use mcpassay_checks::rubric::Fault;
use mcpassay_checks::{Judgement, Purpose, ServerFacts, judge, stand_in};
use mcpassay_model::records::Records;
use mcpassay_model::source::{Analysis, Declared, Source};
use mcpassay_model::tools::{Tool, ToolList};
use mcpassay_model::{Answer, Lookup, Severity};
use serde_json::json;

pub use crate::packages::{FLAWED, SOUND, server};

pub struct Folder(tempfile::TempDir);

pub struct Review {
    pub conclusion: Conclusion,
    judgement: Judgement,
}

/// A folder whose `index.js` is a server with these registrations.
pub fn folder(registrations: &str) -> Folder {
    Folder::of(&[("index.js", &server(registrations))])
}

pub fn analysed(tree: &Tree) -> Analysis {
    let work = || analyse(tree, &Models::default(), JUDGES, &[], &|_| ());
    let builder = std::thread::Builder::new().stack_size(STACK_BYTES);
    std::thread::scope(|scope| builder.spawn_scoped(scope, work).unwrap().join().unwrap())
}

impl Folder {
    pub fn of(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    pub fn analyse(&self) -> Analysis {
        analysed(&folders::read(self.path()).unwrap())
    }

    pub fn review(&self) -> Review {
        self.review_on(&Terms::default())
    }

    pub fn review_on(&self, terms: &Terms) -> Review {
        self.try_review(terms).unwrap()
    }

    /// Fails where a reviewer's ledger does not fit.
    pub fn try_review(&self, terms: &Terms) -> Result<Review, Vec<Fault>> {
        let analysis = self.analyse();
        let source = Arc::new(Source { tools: tools_of(&analysis), analysis: analysis.clone(), ..Source::default() });
        let (file, mut server) = stand_in("s", "s", Default::default());
        server.code.push(Lookup { answer: Answer::Found(source.clone()), receipts: Vec::new() });
        let reviewed = Reviewed {
            material: Material::Folder,
            identity: "s".into(),
            revision: analysis.digest.clone(),
            source,
            receipts: Vec::new(),
            package: None,
            repository: None,
            dependencies: Lookup::unknown("offline"),
            lock: None,
            published: None,
        };
        let (registries, records) = (Default::default(), Records { skipped: Some("offline"), ..Records::default() });
        let facts = ServerFacts::new(&server, &file, &registries, &records, Default::default());
        let facts = ServerFacts { purpose: Purpose::Review, ..facts };
        let mut judgement = judge(&facts);
        let conclusion = conclude(&facts, &reviewed, terms, &[], &mut judgement)?;
        Ok(Review { conclusion, judgement })
    }
}

/// Stands in for `collect::tools::declared_in`, without prompts, resources and hashes.
fn tools_of(analysis: &Analysis) -> ToolList {
    let tool = |it: &Declared| Tool { name: it.name.clone(), definition: it.definition.clone(), hash: String::new() };
    ToolList {
        tools: analysis.tools.iter().map(tool).collect(),
        instructions: analysis.instructions.clone(),
        gaps: analysis.tool_gaps.iter().chain(&analysis.text_gaps).take(1).cloned().collect(),
        ..ToolList::default()
    }
}

impl Review {
    pub fn verdict(&self) -> &'static str {
        self.conclusion.outcome.verdict.into_str()
    }

    /// The verdict is INCOMPLETE, which leaves the run so, and no finding fails it.
    pub fn is_incomplete(&self) -> bool {
        let Judgement { findings, not_checked, .. } = &self.judgement;
        self.verdict() == "INCOMPLETE"
            && not_checked.iter().any(|gap| gap.is_essential)
            && !findings.iter().any(|it| it.is_danger() && it.severity >= Severity::High)
    }

    /// The status and the severity of one of the rubric's checks.
    pub fn grade(&self, id: &str) -> String {
        let check = json!(self.conclusion.ledger.checks.iter().find(|check| check.id == id).unwrap());
        format!("{} {}", check["status"].as_str().unwrap(), check["severity"].as_str().unwrap())
    }
}
