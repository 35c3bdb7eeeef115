//! OSV: advisories and malware reports, by version.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};

use cvss::Cvss;
use futures::future::join_all;
use mcpassay_model::lists::items;
use mcpassay_model::records::{Advisories, Advisory, Rating, Tree};
use mcpassay_model::{Ecosystem, Lookup, normalize_pypi_name};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::Collector;
use crate::gateway::{Request, Trail};
use crate::services::below;

pub const SERVICE: &str = "OSV";
const BATCH: usize = 1000;
const MAX_PAGES: usize = 20;

/// The version of a node whose package has no release left.
pub(crate) const ANY_VERSION: &str = "*";

/// Nothing for a package that was taken down, since only its name then leads to its record.
pub(crate) fn version_to_ask(version: &str) -> Option<&str> {
    (version != ANY_VERSION && !crate::npm::is_placeholder(version)).then_some(version)
}

/// One record of one database.
#[derive(Debug, Deserialize)]
pub struct Record {
    pub id: String,
    #[serde(default)]
    aliases: Option<Vec<String>>,
    pub withdrawn: Option<String>,
    #[serde(default)]
    published: Value,
    summary: Option<String>,
    details: Option<String>,
    #[serde(default)]
    severity: Value,
    #[serde(default)]
    affected: Value,
    #[serde(default)]
    database_specific: Value,
}

/// OSV has Go's versions without their `v`.
fn spelled(ecosystem: Ecosystem, version: &str) -> &str {
    if ecosystem == Ecosystem::Go { version.trim_start_matches('v') } else { version }
}

fn purl(ecosystem: Ecosystem, name: &str) -> String {
    format!("pkg:{}/{name}", ecosystem.purl_type())
}

fn compare(ecosystem: Ecosystem, a: &str, b: &str) -> Option<Ordering> {
    match ecosystem {
        Ecosystem::PyPi => Some(a.parse::<pep440_rs::Version>().ok()?.cmp(&b.parse().ok()?)),
        _ => Some(deno_semver::Version::parse_from_npm(a).ok()?.cmp(&deno_semver::Version::parse_from_npm(b).ok()?)),
    }
}

/// A vector's score: the base score for CVSS 3, and all that the vector says for CVSS 4.
pub fn score_of(vector: &str) -> Option<f64> {
    match vector.parse().ok()? {
        Cvss::CvssV30(vector) | Cvss::CvssV31(vector) => Some(vector.base_score().value()),
        Cvss::CvssV40(vector) => Some(vector.score().value()),
        _ => None,
    }
}

impl Record {
    fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.id).chain(self.aliases.iter().flatten())
    }

    /// CVSS 4 where there is one, as GitHub rates by it.
    pub fn score(&self) -> Option<f64> {
        let ratings =
            || items(&self.severity).chain(items(&self.affected).flat_map(|affected| items(&affected["severity"])));
        ["CVSS_V4", "CVSS_V3"]
            .iter()
            .find_map(|kind| ratings().filter(|it| it["type"] == *kind).find_map(|it| score_of(it["score"].as_str()?)))
    }

    fn label(&self) -> Option<Rating> {
        let labels = [
            ("LOW", Rating::Low),
            ("MODERATE", Rating::Moderate),
            ("MEDIUM", Rating::Moderate),
            ("HIGH", Rating::High),
            ("CRITICAL", Rating::Critical),
        ];
        labels.iter().find(|(label, _)| self.database_specific["severity"] == *label).map(|(_, rating)| *rating)
    }

    fn is_malware(&self) -> bool {
        self.names().any(|name| name.starts_with("MAL-"))
            || items(&self.database_specific["cwe_ids"]).any(|cwe| cwe == "CWE-506")
    }

    /// The lowest `fixed` above a version. Events may come in any order.
    fn fixed_after(&self, ecosystem: Ecosystem, name: &str, version: &str) -> Option<&str> {
        let is_named = |written: &str| {
            if ecosystem == Ecosystem::PyPi { normalize_pypi_name(written) == name } else { written == name }
        };
        let own = items(&self.affected).filter(|it| {
            (ecosystem.osv_name())
                .map_or(it["package"]["purl"] == purl(ecosystem, name), |own| it["package"]["ecosystem"] == own)
                && it["package"]["name"].as_str().is_some_and(is_named)
        });
        let events = own
            .flat_map(|it| items(&it["ranges"]))
            .filter(|range| range["type"] != "GIT")
            .flat_map(|range| items(&range["events"]));
        let later = events
            .filter_map(|event| event["fixed"].as_str())
            .filter(|fixed| compare(ecosystem, fixed, version) == Some(Ordering::Greater));
        later.min_by(|a, b| compare(ecosystem, a, b).unwrap_or(Ordering::Equal))
    }
}

/// Joins the records that are aliases of one another, directly or through a third name, and drops withdrawn ones.
fn advisories(
    records: Vec<(&Record, &[String])>,
    ecosystem: Ecosystem,
    name: &str,
    version: Option<&str>,
) -> Vec<Advisory> {
    let mut groups: Vec<(BTreeSet<&String>, Vec<_>)> = Vec::new();
    for (record, receipts) in records.into_iter().filter(|(record, _)| record.withdrawn.is_none()) {
        let (mut names, mut members): (BTreeSet<&String>, _) = (record.names().collect(), vec![(record, receipts)]);
        for (more_names, more_members) in
            groups.extract_if(.., |(known, _)| record.names().any(|name| known.contains(name)))
        {
            names.extend(more_names);
            members.extend(more_members);
        }
        groups.push((names, members));
    }
    let merge = |(names, mut members): (BTreeSet<&String>, Vec<(&Record, &[String])>)| {
        // GitHub's records sort first, and are the reviewed ones.
        members.sort_by_key(|(record, _)| &record.id);
        let records = || members.iter().map(|(record, _)| *record);
        let (id, score) = (members[0].0.id.clone(), records().find_map(Record::score));
        let by_score = score.map(|score| match score {
            9.0.. => Rating::Critical,
            7.0.. => Rating::High,
            4.0.. => Rating::Moderate,
            _ => Rating::Low,
        });
        let summary = records()
            .find_map(|it| it.summary.as_deref())
            .or_else(|| records().find_map(|it| it.details.as_deref()?.lines().next()))
            .unwrap_or_default();
        let (first, time) = (members[0].0, |value: &Value| value.as_str()?.parse::<jiff::Timestamp>().ok());
        let stated = first.database_specific["severity"].as_str().or(first.severity[0]["score"].as_str());
        let published = time(&first.published);
        Advisory {
            stated_severity: stated.map(str::to_owned),
            disclosed: time(&first.database_specific["nvd_published_at"]).filter(|it| Some(*it) < published),
            published,
            aliases: names.into_iter().filter(|name| **name != id).cloned().collect(),
            summary: summary[..summary.floor_char_boundary(160)].trim().trim_end_matches('.').to_owned(),
            is_malware: records().any(Record::is_malware),
            rating: by_score.or_else(|| records().find_map(Record::label)),
            fixed_in: version
                .and_then(|version| records().find_map(|it| it.fixed_after(ecosystem, name, version)))
                .map(str::to_owned),
            receipts: members.iter().flat_map(|(_, receipts)| receipts.iter().cloned()).collect(),
            id,
            score,
        }
    };
    groups.into_iter().map(merge).collect()
}

#[derive(Deserialize)]
struct Batch {
    results: Vec<Hits>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Hits {
    #[serde(default)]
    vulns: Vec<Hit>,
    next_page_token: Option<String>,
}

#[derive(Clone, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct Hit {
    id: String,
    #[serde(default)]
    modified: String,
}

impl Collector<'_> {
    /// The ids that each query hits. A batch gives no more than those, and pages each query by itself.
    async fn osv_hits(
        &self,
        trail: &Trail<'_>,
        ecosystem: Ecosystem,
        packages: &[(&str, Option<&str>)],
    ) -> Result<Vec<BTreeSet<Hit>>, String> {
        let mut found = vec![BTreeSet::new(); packages.len()];
        let mut open: Vec<(usize, Option<String>)> = (0..packages.len()).map(|at| (at, None)).collect();
        for _ in 0..MAX_PAGES {
            for chunk in std::mem::take(&mut open).chunks(BATCH) {
                let query = |(at, token): &(usize, Option<String>)| {
                    let (name, version) = packages[*at];
                    let mut query = match ecosystem.osv_name() {
                        Some(own) => json!({"package": {"ecosystem": own, "name": name}}),
                        None => json!({"package": {"purl": purl(ecosystem, name)}}),
                    };
                    [("version", version), ("page_token", token.as_deref())]
                        .into_iter()
                        .for_each(|(key, value)| value.into_iter().for_each(|value| query[key] = value.into()));
                    query
                };
                let body = json!({"queries": chunk.iter().map(query).collect::<Vec<_>>()});
                let reply = trail
                    .send(&Request::trusted(SERVICE, below(&self.services.osv, ["v1", "querybatch"])).posting(&body))
                    .await?;
                let results = Some(reply.json::<Batch>()?.results)
                    .filter(|results| results.len() == chunk.len())
                    .ok_or_else(|| reply.nonsense())?;
                for ((at, _), hits) in chunk.iter().zip(results) {
                    found[*at].extend(hits.vulns);
                    open.extend(hits.next_page_token.filter(|token| !token.is_empty()).map(|token| (*at, Some(token))));
                }
            }
            if open.is_empty() {
                return Ok(found);
            }
        }
        Err(format!("{SERVICE}: more than {MAX_PAGES} pages of advisories"))
    }

    async fn osv_record(&self, hit: &Hit) -> Lookup<Record> {
        let trail = self.gateway.trail();
        let read = async {
            let reply = trail
                .send(
                    &Request::trusted(SERVICE, below(&self.services.osv, ["v1", "vulns", &hit.id]))
                        .at_revision(&hit.modified),
                )
                .await?;
            Some(reply.json::<Record>()?).filter(|record| record.id == hit.id).map(Some).ok_or_else(|| reply.nonsense())
        };
        trail.conclude(read.await)
    }

    /// The advisories on each package, by its position. Without a version, those on any of its versions.
    pub(crate) async fn advisories_on(
        &self,
        ecosystem: Ecosystem,
        packages: &[(&str, Option<&str>)],
    ) -> Lookup<Advisories> {
        let trail = self.gateway.trail();
        let read = async {
            let hits = self.osv_hits(&trail, ecosystem, packages).await?;
            let distinct: BTreeSet<&Hit> = hits.iter().flatten().collect();
            let fetched = join_all(distinct.iter().map(|hit| self.osv_record(hit))).await;
            let records: BTreeMap<&Hit, Lookup<Record>> = distinct.into_iter().zip(fetched).collect();
            let mut result = Advisories::default();
            for (hit, lookup) in records.iter().filter(|(_, lookup)| lookup.found().is_none()) {
                trail.cite(&lookup.receipts);
                result.gaps.push(format!("{SERVICE} lists {}, which could not be read", hit.id));
            }
            result.failure = result.gaps.first().cloned();
            for (at, ((name, version), hits)) in packages.iter().zip(&hits).enumerate() {
                let own = hits
                    .iter()
                    .filter_map(|hit| records.get(hit))
                    .filter_map(|lookup| Some((lookup.found()?, &lookup.receipts[..])));
                result.found.extend(
                    advisories(own.collect(), ecosystem, name, *version).into_iter().map(|advisory| (at, advisory)),
                );
            }
            Ok(Some(result))
        };
        trail.conclude(read.await)
    }

    /// The advisories in a tree. Its private packages are not named to OSV.
    pub(crate) async fn advisories_in(&self, ecosystem: Ecosystem, tree: &Tree) -> Lookup<Advisories> {
        let mut seen = BTreeSet::new();
        let asked = tree
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| !node.is_private && seen.insert((&node.name, &node.version)));
        let (positions, packages): (Vec<usize>, Vec<_>) = asked
            .map(|(at, node)| (at, (node.name.as_str(), version_to_ask(spelled(ecosystem, &node.version)))))
            .unzip();
        let mut lookup = self.advisories_on(ecosystem, &packages).await;
        if let mcpassay_model::Answer::Found(advisories) = &mut lookup.answer {
            advisories.found.retain(|(at, advisory)| advisory.is_malware || packages[*at].1.is_some());
            advisories.found.iter_mut().for_each(|(at, _)| *at = positions[*at]);
            advisories.gaps.extend_from_slice(&tree.gaps);
            let private = tree.nodes.iter().find(|node| node.is_private);
            advisories
                .gaps
                .extend(private.map(|node| format!("{} is private, so it is not named to {SERVICE}", node.name)));
        }
        lookup
    }
}
