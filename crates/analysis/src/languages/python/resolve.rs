//! Finding the module that an import names.

use crate::package::{folder_of, joined, name_of};
use crate::program::{Program, Resolved};
use crate::tables::listed;

impl<'p> Program<'p> {
    pub(super) fn resolve_module(&self, name: &str, importer: u32) -> Resolved<'p> {
        let folder = folder_of(self.path(importer));
        let module = name.trim_start_matches('.');
        match name.len() - module.len() {
            0 => {
                self.python_module(folder, name, importer).or_else(|| self.installed(name)).unwrap_or(Resolved::Library)
            }
            dots => {
                let path = joined(folder, &("../".repeat(dots - 1) + &module.replace('.', "/")));
                // Such an import fails, or is only for a type checker.
                path.and_then(|path| self.python_at(&path)).unwrap_or(Resolved::Asset)
            }
        }
    }

    /// A module of a dependency in the tree. A library that has a model is known by that.
    fn installed(&self, name: &str) -> Option<Resolved<'p>> {
        let is_modelled = || !self.models.of(super::NAME, name.split('.').next().unwrap_or(name)).is_empty();
        let mut dependencies = self.tree.joined.iter().filter(|_| !is_modelled());
        dependencies.find_map(|it| self.python_module(&it.folder, name, u32::MAX))
    }

    fn python_at(&self, path: &str) -> Option<Resolved<'p>> {
        let file = [format!("{path}/__init__.py"), format!("{path}.py")]
            .iter()
            .find_map(|it| self.tree.position(it.trim_start_matches('/')));
        let folder = || {
            let (_, inside) = self.tree.under(&format!("{path}/")).find(|(_, it)| it.path.ends_with(".py"))?;
            Some(Resolved::Folder(&inside.path[..path.len()]))
        };
        file.map(|file| Resolved::File(file as u32)).or_else(folder).or(path.is_empty().then_some(Resolved::Folder("")))
    }

    /// An absolute import, from each folder above the importer that is not itself a package.
    pub(super) fn python_module(&self, folder: &str, name: &str, importer: u32) -> Option<Resolved<'p>> {
        let roots = std::iter::successors(Some(folder), |it| Some(folder_of(it)).filter(|_| !it.is_empty()));
        let is_package = |root: &&str| !root.is_empty() && self.tree.position(&format!("{root}/__init__.py")).is_some();
        let paths = roots
            .filter(|root| !is_package(root))
            .flat_map(|root| ["", "src/"].map(|middle| joined(root, &format!("{middle}{}", name.replace('.', "/")))));
        paths.flatten().find_map(|path| {
            self.python_at(&path).filter(|found| match found {
                Resolved::File(file) => *file != importer || self.package_folder(importer).is_some(),
                // An installed package wins over a mere folder of the same name.
                _ => !listed("mcp fastmcp", name),
            })
        })
    }

    pub(super) fn submodule(&self, folder: &str, name: &str) -> Option<Resolved<'p>> {
        self.python_at(&joined(folder, name)?)
    }

    pub(super) fn package_folder(&self, file: u32) -> Option<&'p str> {
        Some(self.path(file)).filter(|path| name_of(path) == "__init__.py").map(folder_of)
    }
}
