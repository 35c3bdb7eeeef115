//! CycloneDX 1.6: the servers, the trees that they install, and the advisories in those.

mod libraries;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use mcpassay_model::ServerType;
use mcpassay_model::records::{Advisory, PackageKey, Rating};
use serde_json::{Value, json};

use crate::report::{Report, ServerReport};
use libraries::Libraries;

#[derive(Default)]
struct Bill<'r> {
    components: BTreeMap<String, Value>,
    services: Vec<Value>,
    dependencies: BTreeMap<String, BTreeSet<String>>,
    vulnerabilities: BTreeMap<&'r str, (&'r Advisory, BTreeSet<String>)>,
    /// The servers whose trees are not known, or not in full.
    incomplete: Vec<String>,
    /// The packages whose trees are known.
    roots: BTreeMap<Owner<'r>, Root>,
}

/// What a tree is of.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner<'r> {
    Package(&'r PackageKey),
    /// The source under review, which is not itself a node of its tree.
    Source,
}

struct Root {
    /// What the server depends on directly.
    references: Vec<String>,
    is_whole: bool,
}

pub fn document(report: &Report) -> Value {
    let mut bill = Bill::default();
    bill.add_trees(report);
    for (at, server) in report.servers.iter().enumerate() {
        bill.add_server(report, server, format!("server-{:06}", at + 1));
    }
    let references = |affected: &BTreeSet<String>| affected.iter().map(|it| json!({"ref": it})).collect::<Vec<_>>();
    let vulnerabilities = bill.vulnerabilities.iter().map(|(id, (advisory, affected))| {
        let severity = match advisory.rating {
            _ if advisory.is_malware => "critical",
            Some(Rating::Critical) => "critical",
            Some(Rating::High) => "high",
            Some(Rating::Moderate) => "medium",
            Some(Rating::Low) => "low",
            None => "unknown",
        };
        let rating = advisory.score.map_or_else(|| json!({"severity": severity}), |score| json!({"severity": severity, "score": score}));
        json!({"id": id, "source": {"name": "OSV"}, "description": advisory.summary, "ratings": [rating], "affects": references(affected)})
    });
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "timestamp": report.clock.strftime("%FT%TZ").to_string(),
            "tools": {"components": [{"type": "application", "name": "mcpassay", "version": env!("CARGO_PKG_VERSION")}]},
            "properties": report.outcome.incomplete.iter().map(|reason| json!({"name": "mcpassay:incomplete", "value": reason})).collect::<Vec<_>>(),
        },
        "components": bill.components.values().collect::<Vec<_>>(),
        "services": bill.services,
        "dependencies": bill.dependencies.iter().map(|(from, to)| json!({"ref": from, "dependsOn": to})).collect::<Vec<_>>(),
        "compositions": Vec::from_iter((!bill.incomplete.is_empty()).then(|| json!({"aggregate": "incomplete", "dependencies": bill.incomplete}))),
        "vulnerabilities": vulnerabilities.collect::<Vec<_>>(),
    })
}

/// A property for each of a server's findings that a policy or a baseline silenced.
fn silenced(server: &ServerReport) -> impl Iterator<Item = Value> {
    server.judgement.findings.iter().filter_map(|finding| {
        let value =
            format!("{} {}: {}. {}", finding.severity, finding.checklist_id, finding.message, finding.silencing()?);
        Some(json!({"name": "mcpassay:silenced", "value": value}))
    })
}

impl<'r> Bill<'r> {
    fn add_server(&mut self, report: &'r Report, server: &'r ServerReport, reference: String) {
        let file = &report.files[server.file];
        let facts = [
            ("client", &file.client),
            ("file", &file.path),
            ("runs", &server.runs),
            ("disabled", &server.disabled.to_string()),
        ];
        let facts = facts.iter().map(|(name, value)| json!({"name": format!("mcpassay:{name}"), "value": value}));
        let properties: Vec<Value> = facts.chain(silenced(server)).collect();
        let mut entry = json!({"bom-ref": reference, "name": server.name, "properties": properties});
        if is_service(server) {
            entry["endpoints"] = server
                .url
                .iter()
                .filter_map(|url| url::Url::parse(url).ok())
                .map(String::from)
                .filter(|url| !url.contains(['{', '$', '*']))
                .collect();
            return self.services.push(entry);
        }
        entry["type"] = if server.kind == ServerType::Container { "container" } else { "application" }.into();
        self.components.insert(reference.clone(), entry);
        let roots: Vec<Option<&Root>> = match self.roots.get(&Owner::Source) {
            None => server.packages.iter().map(|key| self.roots.get(&Owner::Package(key))).collect(),
            source => vec![source],
        };
        let is_whole = !roots.is_empty() && roots.iter().all(|root| root.is_some_and(|root| root.is_whole));
        if (server.kind != ServerType::PackageManager && report.review.is_none()) || !is_whole {
            self.incomplete.push(reference.clone());
        }
        self.dependencies
            .insert(reference, roots.into_iter().flatten().flat_map(|root| root.references.clone()).collect());
    }

    /// Adds the trees of the servers that are components, and the advisories in them.
    fn add_trees(&mut self, report: &'r Report) {
        let local = report.servers.iter().filter(|server| !is_service(server));
        let keys: BTreeSet<&PackageKey> = local.flat_map(|server| &server.packages).collect();
        let mut libraries = Libraries::default();
        let mut trees = Vec::new();
        let reviewed = report.review.as_ref().map(|review| &review.acquired.reviewed);
        let source = reviewed.filter(|it| it.package.is_none() || it.lock.is_some());
        let lock = source.and_then(|it| it.material.deciding_lock(&it.source));
        if let Some(source) = source
            && let Some((tree, advisories)) = source.dependencies.found()
            && let Some(ecosystem) = lock.map(|it| it.ecosystem).or(source.source.analysis.manifest.ecosystem)
        {
            trees.push((Owner::Source, Some(advisories), tree, libraries.add(ecosystem, tree)));
        }
        for key in keys.into_iter().filter(|_| source.is_none()) {
            if let Some(record) = report.records.packages.get(key)
                && let Some(tree) = record.tree.found().filter(|tree| !tree.nodes.is_empty())
            {
                trees.push((Owner::Package(key), record.advisories.found(), tree, libraries.add(key.ecosystem, tree)));
            }
        }

        let references = libraries.references();
        let mut references_by_purl: HashMap<&str, BTreeSet<&String>> = HashMap::new();
        for (node, reference) in libraries.nodes.iter().zip(&references) {
            if !references_by_purl.entry(&node.purl).or_default().insert(reference) {
                continue;
            }
            let component = json!({"type": "library", "bom-ref": reference, "name": node.name, "version": node.version, "purl": node.purl});
            self.components.insert(reference.clone(), component);
            let dependencies = node.dependencies.iter().map(|at| references[*at].clone());
            self.dependencies.insert(reference.clone(), dependencies.collect());
        }

        for (owner, advisories, tree, root) in trees {
            let direct = tree.nodes.iter().enumerate().filter(|(at, node)| match owner {
                Owner::Package(_) => *at == 0,
                Owner::Source => node.parent.is_none() && lock.is_none_or(|it| !it.indirect.contains(&node.name)),
            });
            let direct = direct.map(|(at, _)| references[root + at].clone()).collect();
            self.roots.insert(owner, Root { references: direct, is_whole: tree.gaps.is_empty() });
            for (at, advisory) in advisories.into_iter().flat_map(|advisories| &advisories.found) {
                // An advisory is on a release, and so on each of its variants.
                let variants = &references_by_purl[libraries.nodes[root + at].purl.as_str()];
                let (_, affected) = self.vulnerabilities.entry(&advisory.id).or_insert((advisory, BTreeSet::new()));
                affected.extend(variants.iter().copied().cloned());
            }
        }
    }
}

fn is_service(server: &ServerReport) -> bool {
    matches!(server.kind, ServerType::LocalHttp | ServerType::PublicHttp)
}
