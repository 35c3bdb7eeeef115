//! From a package to the official SDK that installing it would bring.

use std::collections::BTreeMap;

use mcpassay_model::records::{SdkChain, Tree};
use mcpassay_model::text::listed;
use mcpassay_model::{Ecosystem, Lookup};

use crate::Collector;
use crate::archives::requirement;

/// For each ecosystem, the packages that hold the markers, the newest line first; and those that only lead there.
const fn packages(ecosystem: Ecosystem) -> (&'static str, &'static str) {
    match ecosystem {
        Ecosystem::PyPi => ("mcp-types mcp", "fastmcp fastmcp-slim"),
        _ => (
            "@modelcontextprotocol/server @modelcontextprotocol/sdk",
            "fastmcp mcp-framework @modelcontextprotocol/node",
        ),
    }
}

/// Whether a package is an SDK, or a framework that serves through one.
pub fn is_link(ecosystem: Ecosystem, name: &str) -> bool {
    let (sdks, frameworks) = packages(ecosystem);
    listed(sdks, name) || listed(frameworks, name)
}

/// Whether a dependency, as a manifest writes it, is such a package.
pub fn requires_link(ecosystem: Ecosystem, written: &str) -> bool {
    requirement(ecosystem, written).is_some_and(|(name, ..)| is_link(ecosystem, &name))
}

/// What a package's own archive says of its SDK.
pub struct Declared<'a> {
    pub requirements: &'a [String],
    pub locked: &'a BTreeMap<String, String>,
    pub lock_binds: bool,
}

/// The nodes from the root to an SDK, through links alone.
fn direct_path(tree: &Tree, ecosystem: Ecosystem, sdk: &str) -> Option<Vec<usize>> {
    const LONGEST: usize = 6;
    let mut paths = std::collections::VecDeque::from([vec![0]]);
    while let Some(path) = paths.pop_front().filter(|path| path.len() <= LONGEST) {
        let node = tree.nodes.get(*path.last()?)?;
        if node.name == sdk {
            return Some(path);
        }
        let is_next =
            |at: &&usize| tree.nodes.get(**at).is_some_and(|it| is_link(ecosystem, &it.name)) && !path.contains(at);
        paths.extend(node.dependencies.iter().filter(is_next).map(|at| [&path[..], &[*at]].concat()));
    }
    None
}

impl Collector<'_> {
    /// Missing if the tree has no official SDK.
    pub async fn sdk_chain(&self, ecosystem: Ecosystem, tree: &Tree, declared: &Declared<'_>) -> Lookup<SdkChain> {
        let (trail, sdks) = (self.gateway.trail(), || packages(ecosystem).0.split(' '));
        let follow = async {
            let direct = sdks().find_map(|sdk| direct_path(tree, ecosystem, sdk));
            let anywhere = || Some(vec![0, sdks().find_map(|sdk| tree.nodes.iter().position(|it| it.name == sdk))?]);
            let Some(path) = direct.clone().or_else(anywhere) else { return Ok(None) };
            let nodes: Vec<_> = path.iter().filter_map(|at| tree.nodes.get(*at)).collect();
            let [root, .., last] = nodes[..] else { return Ok(None) };
            let mut chain = SdkChain {
                links: nodes.iter().map(|node| format!("{}@{}", node.name, node.version)).collect(),
                name: last.name.clone(),
                version: last.version.clone(),
                is_direct: direct.is_some(),
                is_open: false,
            };
            let (first, major) =
                (&nodes[1].name, nodes[1].version.split('.').next().and_then(|it| it.parse::<u32>().ok()));
            if let Some(major) = major.filter(|major| *major > 1 && chain.is_direct) {
                let written = declared.requirements.iter().filter_map(|written| requirement(ecosystem, written));
                let range =
                    written.filter(|(name, ..)| name == first).map(|(_, range, _)| range).next().unwrap_or_default();
                let joint = if range.is_empty() {
                    ""
                } else if ecosystem == Ecosystem::PyPi {
                    ","
                } else {
                    " "
                };
                // A pre-release of this major release is no earlier one.
                let earlier = format!("{range}{joint}<{}.999999.0", major - 1);
                let is_pinned =
                    range.starts_with("==") || range.starts_with(|c: char| c.is_ascii_digit() || c == '^' || c == '~');
                chain.is_open = !is_pinned
                    && trail
                        .adopt(self.project(ecosystem, first, Some(&earlier)).await)?
                        .is_some_and(|it| it.release.is_some());
            }
            let locked = sdks().find_map(|sdk| declared.locked.get_key_value(sdk));
            if let Some((name, version)) = locked.filter(|_| chain.is_open || declared.lock_binds) {
                chain.links =
                    vec![format!("{}@{}", root.name, root.version), format!("{name}@{version} by its lock file")];
                (chain.name, chain.version, chain.is_open) = (name.clone(), version.clone(), false);
            }
            Ok(Some(chain))
        };
        trail.conclude(follow.await)
    }
}
