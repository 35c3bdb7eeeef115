//! CycloneDX 1.6: the servers, the trees that they install, and the advisories in those.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_model::records::{Advisory, PackageKey, Rating};
use mcpassay_model::{Ecosystem, ServerType};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{Report, ServerReport};

const IN_PURL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

fn purl(ecosystem: Ecosystem, name: &str, version: &str) -> String {
    format!(
        "pkg:{}/{}@{}",
        ecosystem.prefix(),
        utf8_percent_encode(name, IN_PURL),
        utf8_percent_encode(version, IN_PURL)
    )
}

#[derive(Default)]
struct Bill<'r> {
    components: BTreeMap<String, Value>,
    services: Vec<Value>,
    dependencies: BTreeMap<String, BTreeSet<String>>,
    vulnerabilities: BTreeMap<&'r str, (&'r Advisory, BTreeSet<String>)>,
    /// The servers whose trees are not known, or not in full.
    incomplete: Vec<String>,
}

pub fn document(report: &Report) -> Value {
    let mut bill = Bill::default();
    report
        .servers
        .iter()
        .enumerate()
        .for_each(|(at, server)| bill.add_server(report, server, format!("server-{:06}", at + 1)));
    let references = |purls: &BTreeSet<String>| purls.iter().map(|purl| json!({"ref": purl})).collect::<Vec<_>>();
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

impl<'r> Bill<'r> {
    fn add_server(&mut self, report: &'r Report, server: &'r ServerReport, reference: String) {
        let file = &report.files[server.file];
        let facts = [
            ("client", &file.client),
            ("file", &file.path),
            ("runs", &server.runs),
            ("disabled", &server.disabled.to_string()),
        ];
        let properties: Vec<Value> =
            facts.iter().map(|(name, value)| json!({"name": format!("mcpassay:{name}"), "value": value})).collect();
        let mut entry = json!({"bom-ref": reference, "name": server.name, "properties": properties});
        if matches!(server.kind, ServerType::LocalHttp | ServerType::PublicHttp) {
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
        let trees: Vec<_> = server.packages.iter().map(|key| self.add_tree(report, key)).collect();
        if server.kind != ServerType::PackageManager
            || trees.is_empty()
            || !trees.iter().all(|tree| matches!(tree, Some((_, true))))
        {
            self.incomplete.push(reference.clone());
        }
        self.dependencies.insert(reference, trees.into_iter().flatten().map(|(root, _)| root).collect());
    }

    /// Gives the tree's root, and whether the tree is whole.
    fn add_tree(&mut self, report: &'r Report, key: &PackageKey) -> Option<(String, bool)> {
        let record = report.records.packages.get(key)?;
        let tree = record.tree.found()?;
        let purls: Vec<String> = tree.nodes.iter().map(|node| purl(key.ecosystem, &node.name, &node.version)).collect();
        for (node, purl) in tree.nodes.iter().zip(&purls) {
            self.components.insert(
                purl.clone(),
                json!({"type": "library", "bom-ref": purl, "name": node.name, "version": node.version, "purl": purl}),
            );
            self.dependencies
                .entry(purl.clone())
                .or_default()
                .extend(node.dependencies.iter().map(|at| purls[*at].clone()));
        }
        for (at, advisory) in record.advisories.found().into_iter().flat_map(|advisories| &advisories.found) {
            self.vulnerabilities
                .entry(&advisory.id)
                .or_insert((advisory, BTreeSet::new()))
                .1
                .insert(purls[*at].clone());
        }
        Some((purls.into_iter().next()?, tree.gaps.is_empty()))
    }
}
