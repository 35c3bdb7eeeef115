//! Reading what the user types or names, and naming files as the user would.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use mcpassay_configs::Machine;
use mcpassay_configs::document::{self, LineIndex, Node, Syntax, read_limited, read_text};
use mcpassay_configs::launch::{Word, endpoint};
use mcpassay_model::tools::Probe;
use mcpassay_model::{Endpoint, Launch, Region, Target};
use serde::{Deserialize, Serialize};
use url::Url;

/// A file's text, or that of standard input for `-`.
pub fn read(path: &Path) -> Result<String> {
    let text = if path == Path::new("-") { read_limited(std::io::stdin().lock()) } else { read_text(path) };
    text.with_context(|| format!("cannot read {}", path.display()))
}

/// The entries of a list with their line numbers, without blank lines and comments.
pub fn read_lines(path: &Path, what: &str) -> Result<Vec<(usize, String)>> {
    let text = read(path)?;
    let lines = (1..).zip(text.lines().map(|line| line.trim().to_owned()));
    let entries: Vec<_> = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).collect();
    ensure!(!entries.is_empty(), "{} holds no {what}", path.display());
    Ok(entries)
}

pub fn parse_json(name: &dyn std::fmt::Display, text: &str) -> Result<Node> {
    document::parse(text, Syntax::Json).map_err(|error| {
        let place = LineIndex::new(text).region(&(error.offset..error.offset));
        anyhow!("{name}:{}:{}: not valid JSON: {}", place.line, place.column, error.message)
    })
}

pub fn parse_url(text: &str) -> Result<Url> {
    let url = Url::parse(text.trim())
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && !text.contains(['{', '<', ' ']));
    url.context("expected a whole http:// or https:// URL, without placeholders")
}

pub fn parse_header(line: &str) -> Result<(String, String)> {
    let is_name =
        |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
    match line.split_once(':').map(|(name, value)| (name.trim(), value.trim())) {
        Some((name, value)) if is_name(name) && !value.is_empty() && !value.contains(char::is_control) => {
            Ok((name.to_owned(), value.to_owned()))
        }
        _ => bail!("expected a header as `Name: value`"),
    }
}

/// A URL that the user gave.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Probed {
    pub shown: String,
    /// Absent if it holds a secret.
    pub url: Option<String>,
    pub is_known_modern: bool,
    pub has_signed_in: bool,
    /// Present if it has been probed already, in a way that leaves no receipt.
    #[serde(skip)]
    pub answer: Option<Box<Probe>>,
}

impl Probed {
    pub fn of(url: &Url) -> Self {
        let Endpoint { shown, url, .. } = endpoint(&word(url.as_str()), None);
        Self { shown, url, ..Self::default() }
    }

    pub fn with_answer(self, probe: Probe) -> Self {
        Self { url: self.url.or_else(|| Some(self.shown.clone())), answer: Some(Box::new(probe)), ..self }
    }

    pub fn launch(&self) -> Launch {
        let shown = endpoint(&word(&self.shown), None);
        Launch::of(Target::Remote(Endpoint { url: self.url.clone(), ..shown }))
    }
}

pub fn word(text: &str) -> Word {
    Word { text: text.to_owned(), region: Region::FILE_START }
}

/// A path from the current folder or the home folder, where it lies in one.
pub fn short_path(path: &Path, machine: &Machine) -> String {
    let in_home = || Some(Path::new("~").join(path.strip_prefix(machine.home.as_ref()?).ok()?));
    let is_project = !machine.home.as_ref().is_some_and(|home| home.starts_with(&machine.current_folder));
    let in_current =
        path.strip_prefix(&machine.current_folder).ok().filter(|rest| is_project && !rest.as_os_str().is_empty());
    in_current.map(Path::to_owned).or_else(in_home).as_deref().unwrap_or(path).display().to_string()
}
