//! Facts about files on this machine: where a program really is, and who may change it. Nothing is run.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use mcpassay_model::paths::{self, within};
use mcpassay_model::{Access, CodePath, Launch, OnDisk, Target};

use crate::{Machine, Os};

pub struct Disk<'m> {
    machine: &'m Machine,
    /// The home folder's normal path, as given and with links followed.
    homes: Vec<String>,
    programs: HashMap<String, Option<PathBuf>>,
    files: HashMap<PathBuf, Option<(String, Option<Access>)>>,
    real_roots: HashMap<PathBuf, String>,
    /// For a project's root, the top of the repository that holds it.
    repositories: HashMap<PathBuf, Option<String>>,
    searched_folder: Option<String>,
}

fn normal(path: &Path) -> String {
    let text = path.to_string_lossy();
    paths::normalize(text.strip_prefix(r"\\?\").unwrap_or(&text), None)
}

/// The normal path with links followed, as far as that can be done.
fn normal_real(path: &Path) -> String {
    normal(path.canonicalize().as_deref().unwrap_or(path))
}

/// The root of the nearest repository that holds this absolute path.
pub fn repository_root(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// A folder that belongs to everyone, and so is nobody's home or project.
fn is_shared(folder: &str) -> bool {
    matches!(folder.strip_prefix("/private").unwrap_or(folder), "/" | "/tmp" | "/var/tmp" | "/dev/shm")
}

fn is_in_temporary_folder(path: &str) -> bool {
    let path = path.strip_prefix("/private").unwrap_or(path);
    mcpassay_model::paths::TEMPORARY_FOLDERS.iter().any(|folder| within(path, folder).is_some())
}

/// The normal path that leads from the folder `root` to `path`. Both are absolute.
fn relative(path: &str, root: &str) -> String {
    let common = path.split('/').zip(root.split('/')).take_while(|(ours, theirs)| ours == theirs).count();
    let up = root.split('/').skip(common).map(|_| "..");
    std::iter::once(".").chain(up).chain(path.split('/').skip(common)).collect::<Vec<_>>().join("/")
}

impl<'m> Disk<'m> {
    pub fn new(machine: &'m Machine) -> Self {
        let spellings = machine.home.iter().flat_map(|home| [Some(home.clone()), home.canonicalize().ok()]).flatten();
        let homes = spellings.map(|home| normal(&home)).filter(|home| !is_shared(home)).collect();
        Self {
            machine,
            homes,
            programs: HashMap::new(),
            files: HashMap::new(),
            real_roots: HashMap::new(),
            repositories: HashMap::new(),
            searched_folder: None,
        }
    }

    /// Says in which folder the next configs were found. Like a repository, it counts as a checkout.
    pub fn set_searched_folder(&mut self, folder: Option<&Path>) {
        self.searched_folder = folder.map(normal);
    }

    pub fn is_file(&self, written: &str, root: Option<&Path>) -> bool {
        self.locate(&paths::normalize(written, None), root).is_some_and(|path| path.is_file())
    }

    /// Fills in what this machine knows of each path in a launch.
    pub fn observe(&mut self, launch: &mut Launch, root: Option<&Path>) {
        for target in &mut launch.targets {
            match target {
                Target::Binary(code) => self.look_at(code, root),
                Target::Script(script) => script.path.iter_mut().for_each(|code| self.look_at(code, root)),
                Target::Container(container) => {
                    container.mounts.iter_mut().for_each(|mount| self.settle(&mut mount.source, root));
                }
                _ => {}
            }
        }
        launch.helpers.iter_mut().for_each(|code| self.look_at(code, root));
        launch.folders.iter_mut().for_each(|folder| self.settle(&mut folder.path, root));
        // A secret may look like a path.
        launch.folders.iter_mut().for_each(|folder| folder.path = crate::mask_opaque(&folder.path).to_string());
    }

    fn look_at(&mut self, code: &mut CodePath, root: Option<&Path>) {
        if code.on_disk == OnDisk::Elsewhere {
            return;
        }
        let is_bare = !code.path.contains('/') && !paths::looks_like_path(&code.path);
        let Some(path) = (if is_bare { self.on_path(&code.path) } else { self.locate(&code.path, root) }) else {
            return;
        };
        self.settle(&mut code.path, root);
        self.keep_in_checkout(&mut code.path, root);
        let real = self.files.entry(path).or_insert_with_key(|path| {
            let real = path.canonicalize().ok()?;
            Some((normal(&real), access(&real)))
        });
        if let Some((mut real_path, access)) = real.clone() {
            // A file of the project stays one wherever the project is, also in a checkout under /tmp.
            let real_root = root.filter(|_| within(&code.path, ".").is_some()).map(|root| self.real_root(root));
            match real_root.as_deref().and_then(|root| within(&real_path, root)) {
                Some(inside) => real_path = paths::normalize(&format!("./{inside}"), None),
                None => self.settle(&mut real_path, None),
            }
            self.keep_in_checkout(&mut real_path, root);
            code.on_disk = OnDisk::Found { real_path, access };
        }
    }

    /// Where a checkout lies in a temporary folder, as in CI, makes the path of one of its own files relative, so that
    /// the file is judged as the project's.
    fn keep_in_checkout(&mut self, path: &mut String, root: Option<&Path>) {
        let Some(root) = root else { return };
        if !is_in_temporary_folder(path) {
            return;
        }
        let real_root = self.real_root(root);
        let repository = self
            .repositories
            .entry(root.to_owned())
            .or_insert_with(|| repository_root(Path::new(&real_root)).map(normal));
        let own_temporary_folder = self.machine.variable("TMPDIR").map(|folder| normal_real(Path::new(folder)));
        let is_checkout_of_both = |folder: &String| {
            !is_shared(folder)
                && own_temporary_folder.as_ref() != Some(folder)
                && within(&real_root, folder).is_some()
                && within(path, folder).is_some()
        };
        if repository.iter().chain(&self.searched_folder).chain([&real_root]).any(is_checkout_of_both) {
            *path = relative(path, &real_root);
        }
    }

    fn real_root(&mut self, root: &Path) -> String {
        self.real_roots.entry(root.to_owned()).or_insert_with(|| normal_real(root)).clone()
    }

    /// Makes a path that leaves its project or home absolute, and one in the home folder start with `~`.
    fn settle(&self, path: &mut String, root: Option<&Path>) {
        let in_shared_folder = within(path, ".").is_some() && root.is_some_and(|root| is_shared(&normal(root)));
        if (in_shared_folder || within(path, "./..").is_some() || within(path, "~/..").is_some())
            && let Some(absolute) = self.locate(path, root)
        {
            *path = normal(&absolute);
        }
        if let Some(inside) = self.homes.iter().find_map(|home| within(path, home)) {
            *path = paths::normalize(&format!("~/{inside}"), None);
        }
    }

    fn locate(&self, path: &str, root: Option<&Path>) -> Option<PathBuf> {
        match (within(path, "."), within(path, "~")) {
            (Some(inside), _) => Some(root?.join(inside)),
            (_, Some(inside)) => self.machine.in_home(inside),
            _ => Some(PathBuf::from(path)).filter(|path| path.is_absolute()),
        }
    }

    fn on_path(&mut self, name: &str) -> Option<PathBuf> {
        if let Some(known) = self.programs.get(name) {
            return known.clone();
        }
        let endings: &[&str] =
            if self.machine.os == Os::Windows { &[".exe", ".cmd", ".bat", ".com", ""] } else { &[""] };
        let folders = std::env::split_paths(self.machine.variable("PATH")?).filter(|folder| folder.is_absolute());
        let mut candidates =
            folders.flat_map(|folder| endings.iter().map(move |end| folder.join(format!("{name}{end}"))));
        let found = candidates.find(|path| is_executable(path));
        self.programs.insert(name.to_owned(), found.clone());
        found
    }
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
}

#[cfg(not(unix))]
fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file())
}

/// The modes of a file whose links have been followed.
#[cfg(unix)]
pub fn access(real_path: &Path) -> Option<Access> {
    use std::os::unix::fs::MetadataExt;
    // WSL shows every file of a Windows drive as writable by all.
    let drive = within(real_path.to_str().unwrap_or_default(), "/mnt").and_then(|rest| rest.split_once('/'));
    let file = fs::metadata(real_path).ok().filter(|file| file.is_file() || file.is_dir())?;
    if drive.is_some_and(|(name, _)| name.len() == 1) && file.mode() & 0o777 == 0o777 {
        return None;
    }
    let mut folder_modes =
        real_path.ancestors().skip(1).filter_map(|folder| Some(fs::metadata(folder).ok()?.mode() & 0o7777));
    let folder_mode = folder_modes.next().unwrap_or(0o755);
    Some(Access {
        mode: file.mode() & 0o7777,
        folder_mode,
        private_group: file.uid() == file.gid() && file.uid() != 0,
        shielded: std::iter::once(folder_mode).chain(folder_modes).any(|mode| mode & 0o011 == 0),
    })
}

#[cfg(not(unix))]
pub fn access(_real_path: &Path) -> Option<Access> {
    None
}
