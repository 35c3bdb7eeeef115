//! What kind of place a path is, on any operating system.

use mcpassay_model::paths::{self, TEMP, TEMPORARY_FOLDERS, comparable, within};
use mcpassay_model::{Access, CodePath, OnDisk};

const WINDOWS_TEMPORARY: [&str; 3] = ["/temp", "/windows/temp", "~/appdata/local/temp"];
const SYSTEM: [&str; 16] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/snap",
    "/nix",
    "/system",
    "/library",
    "/applications",
    "/opt/homebrew",
    "/run/current-system",
    "/etc/profiles",
    "/var/lib/flatpak",
    "/windows",
    "/program files",
    "/program files (x86)",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Temporary,
    System,
    Opt,
    Home,
    Project,
    /// A bare name that was not found on `PATH`.
    Unresolved,
    /// Under a variable that we cannot fill in.
    Variable,
    Other,
}

pub fn place_of(path: &str) -> Place {
    let common = comparable(path);
    let under = |folders: &[&str]| folders.iter().any(|folder| within(&common, folder).is_some());
    if within(path, TEMP).is_some() || under(&TEMPORARY_FOLDERS) || under(&WINDOWS_TEMPORARY) {
        Place::Temporary
    } else if under(&["."]) {
        Place::Project
    } else if under(&["~"]) {
        Place::Home
    } else if under(&SYSTEM) {
        Place::System
    } else if under(&["/opt"]) {
        Place::Opt
    } else if paths::leading_variable(path).is_some() {
        Place::Variable
    } else if common.starts_with('/') {
        Place::Other
    } else {
        Place::Unresolved
    }
}

/// Where code runs from. A link in a temporary folder is as bad as a link into one.
pub fn place_of_code(code: &CodePath) -> (Place, &str) {
    match (place_of(&code.path), &code.on_disk) {
        (Place::Temporary, _) | (_, OnDisk::Missing | OnDisk::Elsewhere) => (place_of(&code.path), &code.path),
        (written, OnDisk::Found { real_path, .. }) => match place_of(real_path) {
            real if real == Place::Temporary || written == Place::Unresolved => (real, real_path),
            _ => (written, &code.path),
        },
    }
}

/// A file's modes, or why they are not known.
pub fn access_of(code: &CodePath) -> Result<Access, String> {
    let path = &code.path;
    match &code.on_disk {
        OnDisk::Found { access: Some(access), .. } => Ok(*access),
        OnDisk::Found { .. } => Err(format!("the file system of {path} has no Unix permissions")),
        OnDisk::Elsewhere => Err(format!("{path} is on another system")),
        OnDisk::Missing => Err(format!("{path} was not found on this machine")),
    }
}

/// How any user could change this code, and the command that stops it.
pub fn open_to_all(code: &CodePath, access: Access) -> Option<(String, String)> {
    let path = code.resolved();
    let is_sticky_folder = access.mode & 0o1000 != 0;
    if access.world_writable() && !is_sticky_folder {
        Some((format!("any user can change {path} (mode {:o})", access.mode), format!("Run `chmod go-w` on {path}.")))
    } else if access.replaceable() {
        let message = format!("any user can replace {path}: its folder has mode {:o}", access.folder_mode);
        Some((message, format!("Run `chmod go-w` on the folder that holds {path}.")))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn places_are_the_same_on_every_system() {
        for (place, paths) in [
            (Place::Temporary, &["/tmp/a", "/private/var/tmp/a", "C:/Users/me/AppData/Local/Temp/a", "$TMPDIR/a"][..]),
            (Place::Home, &["~/tmp/a", "/Users/me/a", "/root/a", "/mnt/c/Users/me/a", "D:/Users/me"]),
            (Place::System, &["/usr/local/bin/a", "C:/Program Files/a", "/opt/homebrew/bin/a"]),
            (Place::Project, &["./tmp/a", "."]),
            (Place::Other, &["/tmpfiles/a", "/srv/tmp/a", "/rootless/a", "D:/code/a"]),
            (Place::Unresolved, &["notes"]),
        ] {
            paths.iter().for_each(|path| assert_eq!(place_of(path), place, "{path}"));
        }
    }
}
