//! A release's core metadata, from a wheel or from the JSON API.

use mcpassay_model::records::{Release, Repository};
use mcpassay_model::text::listed;
use serde_json::Value;

/// The licence classifiers that name exactly one SPDX licence, or by convention do.
const CLASSIFIERS: [(&str, &str); 10] = [
    ("MIT License", "MIT"),
    ("MIT No Attribution License (MIT-0)", "MIT-0"),
    ("Apache Software License", "Apache-2.0"),
    ("ISC License (ISCL)", "ISC"),
    ("Mozilla Public License 2.0 (MPL 2.0)", "MPL-2.0"),
    ("The Unlicense (Unlicense)", "Unlicense"),
    ("GNU General Public License v3 (GPLv3)", "GPL-3.0-only"),
    ("GNU General Public License v3 or later (GPLv3+)", "GPL-3.0-or-later"),
    ("GNU Affero General Public License v3", "AGPL-3.0-only"),
    ("GNU Affero General Public License v3 or later (AGPLv3+)", "AGPL-3.0-or-later"),
];

#[derive(Clone, Debug, Default)]
pub struct Metadata {
    /// Absent where only building the release would tell.
    pub requires: Option<Vec<String>>,
    /// Without the fields that the index gives.
    pub release: Release,
}

#[derive(Default)]
struct Fields<'a> {
    summary: Option<&'a str>,
    licences: Vec<&'a str>,
    classifiers: Vec<&'a str>,
    /// Each with its label.
    links: Vec<(&'a str, &'a str)>,
    readme: &'a str,
}

impl Metadata {
    pub fn from_headers(text: &str) -> Option<Self> {
        let text = text.replace("\r\n", "\n");
        let (head, readme) = text.split_once("\n\n").unwrap_or((&text, ""));
        let all = |name: &'static str| {
            head.lines()
                .filter_map(move |line| line.split_once(':').filter(|(key, _)| key.eq_ignore_ascii_case(name)))
                .map(|(_, value)| value.trim())
        };
        all("Metadata-Version").next()?;
        let fields = Fields {
            summary: all("Summary").next(),
            licences: all("License-Expression").chain(all("License")).collect(),
            classifiers: all("Classifier").collect(),
            links: all("Project-URL")
                .filter_map(|link| link.split_once(','))
                .chain(all("Home-page").map(|url| ("", url)))
                .collect(),
            readme,
        };
        Some(Self { requires: Some(all("Requires-Dist").map(str::to_owned).collect()), release: fields.release() })
    }

    pub fn from_api(reply: &Value, has_wheel: bool) -> Option<Self> {
        let info = Some(&reply["info"]).filter(|info| info["version"].is_string())?;
        let texts =
            |key: &str| info[key].as_array().map(|list| list.iter().filter_map(Value::as_str).collect::<Vec<_>>());
        let labelled = info["project_urls"]
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(label, url)| Some((label.as_str(), url.as_str()?)));
        let fields = Fields {
            summary: info["summary"].as_str(),
            licences: ["license_expression", "license"].iter().filter_map(|key| info[key].as_str()).collect(),
            classifiers: texts("classifiers").unwrap_or_default(),
            links: labelled.chain(info["home_page"].as_str().map(|url| ("", url))).collect(),
            readme: info["description"].as_str().unwrap_or_default(),
        };
        // For a release without a wheel, null means unknown and not none.
        let requires = texts("requires_dist").or_else(|| has_wheel.then(Vec::new));
        Some(Self {
            requires: requires.map(|list| list.into_iter().map(str::to_owned).collect()),
            release: fields.release(),
        })
    }
}

/// The registry names that a README declares with `mcp-name:`.
pub fn declared_names(readme: &str) -> Vec<String> {
    let is_name_part = |c: char| c.is_ascii_alphanumeric() || "./_-".contains(c);
    let markers =
        readme.split("mcp-name:").skip(1).filter_map(|rest| rest.trim_start().split(|c| !is_name_part(c)).next());
    markers.map(|name| name.trim_end_matches(['.', '-']).to_owned()).filter(|name| name.contains('/')).collect()
}

impl Fields<'_> {
    fn release(&self) -> Release {
        let classified = self
            .classifiers
            .iter()
            .filter_map(|classifier| classifier.strip_prefix("License :: ")?.rsplit(" :: ").next());
        let classified =
            classified.map(|name| CLASSIFIERS.iter().find(|(known, _)| *known == name).map_or(name, |(_, id)| id));
        // `License` may hold a licence's whole text.
        let first_lines =
            self.licences.iter().filter_map(|text| text.lines().next()).filter(|line| !line.trim().is_empty());
        Release {
            description: self.summary.map(str::to_owned),
            licences: first_lines.chain(classified).map(str::to_owned).collect(),
            repository: self.repository(),
            server_names: declared_names(self.readme),
            ..Release::default()
        }
    }

    /// The link labelled as the source, or else any link into a forge.
    fn repository(&self) -> Option<Repository> {
        let links = || {
            self.links.iter().filter_map(|(label, url)| {
                Some((label.to_ascii_lowercase().replace([' ', '-', '_'], ""), Repository::parse(url)?))
            })
        };
        let labelled = links().find(|(label, _)| listed("source sourcecode repository code github", label));
        let on_forge = || {
            links().find(|(_, link)| {
                listed("github.com gitlab.com codeberg.org bitbucket.org", &link.host)
                    && !link.path.starts_with("sponsors/")
            })
        };
        labelled.or_else(on_forge).map(|(_, link)| link)
    }
}
