//! The packages of several dependency trees as one graph.
//!
//! One release can depend on different versions in different trees, or in two places of one npm tree. A component has
//! only one list of dependencies, so two nodes share a component only if all that lies below them is the same.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use mcpassay_model::Ecosystem;
use mcpassay_model::records::Tree;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const IN_PURL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub struct Library<'r> {
    pub name: &'r str,
    pub version: &'r str,
    pub purl: String,
    /// Positions among all the nodes.
    pub dependencies: Vec<usize>,
}

/// The nodes of every tree, one tree after another.
#[derive(Default)]
pub struct Libraries<'r> {
    pub nodes: Vec<Library<'r>>,
}

/// Numbers the keys from 0, so that equal keys get the same number.
fn numbered<K: Eq + Hash>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut numbers = HashMap::new();
    keys.map(|key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    })
    .collect()
}

impl<'r> Libraries<'r> {
    /// Gives the position of the tree's root.
    pub fn add(&mut self, ecosystem: Ecosystem, tree: &'r Tree) -> usize {
        let root = self.nodes.len();
        let escaped = |text| utf8_percent_encode(text, IN_PURL);
        // Maven's `group:name` is a namespace and a name.
        let path = |name: &'r str| match name.split_once(':') {
            Some((group, name)) => format!("{}/{}", escaped(group), escaped(name)),
            None => escaped(name).to_string(),
        };
        self.nodes.extend(tree.nodes.iter().map(|node| Library {
            name: &node.name,
            version: &node.version,
            purl: format!("pkg:{}/{}@{}", ecosystem.purl_type(), path(&node.name), escaped(&node.version)),
            dependencies: node.dependencies.iter().map(|at| root + at).collect(),
        }));
        root
    }

    /// Each node's `bom-ref`: its purl, with `#2`, `#3` and so on for the release's further variants.
    pub fn references(&self) -> Vec<String> {
        let mut variants_by_purl: HashMap<&str, HashMap<usize, usize>> = HashMap::new();
        let mut references = Vec::new();
        for (node, group) in self.nodes.iter().zip(self.groups()) {
            let variants = variants_by_purl.entry(&node.purl).or_default();
            let next = variants.len() + 1;
            references.push(match *variants.entry(group).or_insert(next) {
                1 => node.purl.clone(),
                variant => format!("{}#{variant}", node.purl),
            });
        }
        references
    }

    /// Groups the nodes by purl, and splits the groups until the members of each depend on the same groups.
    fn groups(&self) -> Vec<usize> {
        let mut groups = numbered(self.nodes.iter().map(|node| &node.purl));
        loop {
            let below = |node: &Library<'_>| node.dependencies.iter().map(|at| groups[*at]).collect::<BTreeSet<_>>();
            let finer = numbered(self.nodes.iter().zip(&groups).map(|(node, group)| (*group, below(node))));
            if finer == groups {
                return groups;
            }
            groups = finer;
        }
    }
}
