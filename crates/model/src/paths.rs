//! Paths from any operating system in one form, so that they can be judged on any other.
//!
//! A normal path has forward slashes and no `.` or inner `..`. It starts with `/` or a drive (`C:/`), with `~` (the
//! user's home), `.` (the project), [`TEMP`], or a variable that we cannot fill in. A program that is looked up on
//! `PATH` is its bare name.

use crate::text::listed;

/// Stands for the system's temporary folder, however the entry names it.
pub const TEMP: &str = "$TMPDIR";
/// The temporary folders of Linux and macOS.
pub const TEMPORARY_FOLDERS: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "/var/folders"];

const PROJECT_VARIABLES: &str = "workspaceFolder workspaceRoot workspacePath PWD CD cwd CLAUDE_PROJECT_DIR \
    CLAUDE_PLUGIN_ROOT COPILOT_PLUGIN_ROOT CURSOR_PLUGIN_ROOT PLUGIN_ROOT extensionPath __dirname";

/// Splits a variable, in any client's or shell's syntax, off the front of `text`. Gives its name and the rest.
pub fn leading_variable(text: &str) -> Option<(&str, &str)> {
    let name_end = |text: &str| text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len());
    let (name, rest) = if let Some(inner) = text.strip_prefix("${{").or_else(|| text.strip_prefix("{{")) {
        inner.split_once("}}")?
    } else if let Some(inner) = ["${", "{env:", "{file:"].iter().find_map(|open| text.strip_prefix(open)) {
        inner.split_once('}')?
    } else if let Some(inner) = text.strip_prefix("$(") {
        inner.split_once(')')?
    } else if let Some(inner) = text.strip_prefix("$env:").or_else(|| text.strip_prefix('$')) {
        inner.split_at(name_end(inner))
    } else {
        let (name, rest) = text.strip_prefix('%')?.split_once('%')?;
        // `%20a%20` is percent-encoding, not a variable.
        let is_name = name.len() > 1 && !name.starts_with(|c: char| c.is_ascii_digit()) && !name.contains(' ');
        is_name.then_some((name, rest))?
    };
    let name = name.trim();
    (!name.is_empty()).then(|| (name.strip_prefix("env:").or_else(|| name.strip_prefix("env.")).unwrap_or(name), rest))
}

fn known_folder(variable: &str) -> Option<&'static str> {
    match variable.to_ascii_uppercase().as_str() {
        "HOME" | "USERHOME" | "USERPROFILE" | "HOMEPATH" => Some("~"),
        "APPDATA" => Some("~/AppData/Roaming"),
        "LOCALAPPDATA" => Some("~/AppData/Local"),
        "XDG_CONFIG_HOME" => Some("~/.config"),
        "XDG_RUNTIME_DIR" => Some("/run/user/$UID"),
        "TMPDIR" | "TEMP" | "TMP" => Some(TEMP),
        "PROGRAMFILES" | "PROGRAMFILES(X86)" => Some("C:/Program Files"),
        "SYSTEMROOT" | "WINDIR" => Some("C:/Windows"),
        _ => listed(PROJECT_VARIABLES, variable).then_some("."),
    }
}

pub fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':'] | [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || has_drive(path)
}

/// Whether a word can only be a path, and not a name.
pub fn looks_like_path(word: &str) -> bool {
    let rooted = word.starts_with(['/', '\\', '~']) || has_drive(word);
    let dotted = matches!(word.split(['/', '\\']).next(), Some("." | ".."));
    let under_variable = leading_variable(word).is_some_and(|(name, rest)| {
        rest.starts_with(['/', '\\']) || rest.starts_with("${/}") || known_folder(name).is_some()
    });
    rooted || dotted || under_variable
}

/// The normal form of `written`. A relative path is taken from `folder`, itself normal, or else from the project.
pub fn normalize(written: &str, folder: Option<&str>) -> String {
    let mut text = written.replace('\\', "/");
    if text.contains("${") {
        text = text.replace("${/}", "/").replace("${pathSeparator}", "/");
    }
    let joined = match leading_variable(&text) {
        Some(("PWD" | "CD", rest)) => format!("{}{rest}", folder.unwrap_or(".")),
        Some((name, rest)) => known_folder(name).map_or_else(|| text.clone(), |known| format!("{known}{rest}")),
        None if is_absolute(&text) || text.starts_with('~') => text,
        None => format!("{}/{text}", folder.unwrap_or(".")),
    };
    let mut parts = joined.split('/');
    let root = parts.next().unwrap_or_default();
    let mut kept: Vec<&str> = Vec::new();
    for part in parts.filter(|part| !matches!(*part, "" | ".")) {
        match (part, kept.last()) {
            ("..", Some(last)) if *last != ".." => drop(kept.pop()),
            ("..", None) if root.is_empty() || has_drive(root) => {}
            _ => kept.push(part),
        }
    }
    match (root, kept.is_empty()) {
        ("", true) => "/".to_owned(),
        (_, true) => root.to_owned(),
        _ => format!("{root}/{}", kept.join("/")),
    }
}

/// What follows `folder` in `path`, without a leading slash, if `path` is that folder or lies in it.
pub fn within<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(folder)?;
    if rest.is_empty() || folder.ends_with('/') { Some(rest) } else { rest.strip_prefix('/') }
}

/// A normal path in lower case, with the spellings of drives and macOS's `/private` removed, and anybody's home
/// folder as `~`.
pub fn comparable(path: &str) -> String {
    let lower = path.to_ascii_lowercase();
    let mounted_drive = ["/mnt/", "/host_mnt/", "/"].iter().find_map(|mount| {
        let (letter, rest) = lower.strip_prefix(mount)?.split_at_checked(1)?;
        (letter.as_bytes()[0].is_ascii_alphabetic() && (rest.starts_with('/') || (rest.is_empty() && letter == "c")))
            .then_some(rest)
    });
    let path = match mounted_drive {
        _ if has_drive(&lower) => &lower[2..],
        Some(rest) => rest,
        None => lower.strip_prefix("/private").filter(|rest| rest.starts_with('/')).unwrap_or(&lower),
    };
    let in_home = ["/home/", "/users/", "/var/home/", "~"].iter().find_map(|homes| path.strip_prefix(homes));
    match (in_home, within(path, "/root")) {
        (Some(user), _) => format!("~{}", &user[user.find('/').unwrap_or(user.len())..]),
        (_, Some(_)) => path.replacen("/root", "~", 1),
        _ if path.is_empty() => "/".to_owned(),
        _ => path.to_owned(),
    }
}

/// The last part of a path written with either kind of slash.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_reaches_one_form() {
        for (written, folder, normal) in [
            (r"C:\Users\me\..\you\x.js", None, "C:/Users/you/x.js"),
            ("${userHome}/.ssh", None, "~/.ssh"),
            (r"%USERPROFILE%\.aws", None, "~/.aws"),
            ("${env:HOME}", None, "~"),
            (r"$env:TEMP\a.ps1", None, "$TMPDIR/a.ps1"),
            ("${workspaceFolder}${/}a", Some("/srv"), "./a"),
            ("a/./b.py", Some("/tmp/x"), "/tmp/x/a/b.py"),
            ("../../a", None, "./../../a"),
            ("/usr/../../tmp//a/", None, "/tmp/a"),
            ("//", None, "/"),
            ("${ROOT}/a", Some("/srv"), "${ROOT}/a"),
        ] {
            assert_eq!(normalize(written, folder), normal, "{written}");
        }
    }

    #[test]
    fn a_folder_holds_only_whole_names() {
        assert_eq!(within("/tmp/a", "/tmp"), Some("a"));
        assert_eq!(within("/tmp", "/tmp"), Some(""));
        assert_eq!(within("/tmpfiles/a", "/tmp"), None);
    }
}
