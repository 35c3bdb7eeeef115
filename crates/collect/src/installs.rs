//! Which release of a dependency an install would get.

use mcpassay_model::records::Tree;
use mcpassay_model::source::{LockFile, Manifest};
use mcpassay_model::{Ecosystem, Lookup, Package};

use crate::{Collector, sdk};

/// What installing a package brings.
pub struct Install {
    ecosystem: Ecosystem,
    tree: Tree,
    /// The nodes that the package itself declares.
    declared: Vec<usize>,
    locked: Vec<(String, String)>,
    foreign: std::collections::BTreeSet<String>,
}

/// One release in an install.
#[derive(Clone, Debug)]
pub struct Pick {
    pub name: String,
    pub version: String,
    node: usize,
}

/// Why an install holds no release of a dependency.
pub enum NoPick {
    /// It is optional, or for other systems.
    NotInstalled,
    /// No release in the registry fits.
    Unresolved(String),
    /// A look-up failed.
    Failed(String),
}

impl Collector<'_> {
    /// The tree of a published release, or else that of a manifest. The versions in `lock` go before the resolver's.
    pub async fn install(
        &self,
        ecosystem: Ecosystem,
        release: Option<(&Package, &str)>,
        manifest: &Manifest,
        lock: Option<&LockFile>,
    ) -> Lookup<Install> {
        let trail = self.gateway.trail();
        let resolve = async {
            let (tree, declared) = if let Some((package, version)) = release {
                let name = package.canonical_name();
                let tree = match ecosystem {
                    Ecosystem::Npm => self.npm_tree(&name, version).await,
                    _ => self.pypi_tree(&name, version, &package.extras).await,
                };
                let tree = trail.adopt(tree)?.unwrap_or_default();
                let declared = tree.nodes.first().map(|root| root.dependencies.clone()).unwrap_or_default();
                (tree, declared)
            } else {
                let tree = self.declared_tree(&trail, ecosystem, &manifest.dependencies).await;
                let declared = (0..tree.nodes.len()).filter(|at| tree.nodes[*at].parent.is_none()).collect();
                (tree, declared)
            };
            let locked = lock.map(|it| it.packages.clone()).unwrap_or_default();
            let foreign = lock.map(|it| it.foreign.clone()).unwrap_or_default();
            Ok(Some(Install { ecosystem, tree, declared, locked, foreign }))
        };
        trail.conclude(resolve.await)
    }
}

impl Install {
    /// The release of `name` that `dependent` gets, or else the package itself.
    pub fn pick(&self, dependent: Option<&Pick>, name: &str) -> Result<Pick, NoPick> {
        if self.foreign.contains(name) {
            return Err(NoPick::Unresolved("the lock file takes it from outside the registry".into()));
        }
        let nodes = &self.tree.nodes;
        let edges = dependent.and_then(|it| nodes.get(it.node)).map_or(&self.declared, |it| &it.dependencies);
        let Some((node, resolved)) =
            edges.iter().find_map(|at| Some((*at, nodes.get(*at).filter(|it| it.name == name)?)))
        else {
            let gap = self.tree.gaps.iter().find(|gap| gap.contains(name));
            let why = if self.tree.failure.is_some() { NoPick::Failed } else { NoPick::Unresolved };
            return Err(gap.cloned().map_or(NoPick::NotInstalled, why));
        };
        let locked: Vec<_> = self.locked.iter().filter(|(own, _)| own == name).map(|(_, version)| version).collect();
        let version = match locked[..] {
            [only] => only,
            [_, _, ..] if !locked.contains(&&resolved.version) => {
                return Err(NoPick::Unresolved("the lock file holds several versions of it".into()));
            }
            _ => &resolved.version,
        };
        Ok(Pick { name: name.to_owned(), version: version.clone(), node })
    }

    /// Whether a release depends on an MCP SDK, itself or through others.
    pub fn builds_on_sdk(&self, pick: &Pick) -> bool {
        let (mut pending, mut met) = (vec![pick.node], std::collections::HashSet::new());
        while let Some(node) = pending.pop().and_then(|at| self.tree.nodes.get(at)) {
            if sdk::is_link(self.ecosystem, &node.name) {
                return true;
            }
            pending.extend(node.dependencies.iter().filter(|at| met.insert(**at)));
        }
        false
    }
}
