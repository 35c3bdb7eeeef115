//! Reading a ledger, and telling each of its faults with its place.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use mcpassay_checks::rubric::{self, Fault, Ledger};
use mcpassay_configs::document::{self, LineIndex, Node, Syntax, read_limited, read_text};
use mcpassay_model::Region;
use mcpassay_model::text::counted;

use crate::report::escape;

/// The most faults that are shown.
const MOST_SHOWN: usize = 200;

pub struct LedgerFile {
    name: String,
    /// By JSON pointer.
    places: BTreeMap<String, Region>,
}

/// The faults of a ledger, one to a line.
#[derive(Debug)]
pub struct Refusal(Vec<String>);

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the ledger has {}", counted(self.0.len(), "fault"))
    }
}

impl std::error::Error for Refusal {}

impl Refusal {
    pub fn tell(&self, out: &mut impl Write) -> std::io::Result<()> {
        self.0.iter().take(MOST_SHOWN).try_for_each(|line| writeln!(out, "{}", escape::terminal(line)))
    }
}

/// Reads a file, or standard input for `-`.
pub fn read(path: &Path) -> Result<(Ledger, LedgerFile)> {
    let is_input = path == Path::new("-");
    let name = if is_input { "standard input".to_owned() } else { path.display().to_string() };
    let text = if is_input { read_limited(std::io::stdin().lock()) } else { read_text(path) };
    let text = text.with_context(|| format!("cannot read {name}"))?;
    let lines = LineIndex::new(&text);
    let root =
        document::parse(&text, Syntax::Json).map_err(|error| crate::supplied::not_json(&name, &error, &lines))?;
    let (mut file, mut repeats) = (LedgerFile { name, places: BTreeMap::new() }, Vec::new());
    file.note(&root, String::new(), &lines, &mut repeats);
    match (rubric::validate(&root.to_json()), repeats.is_empty()) {
        (Ok(ledger), true) => Ok((ledger, file)),
        (faults, _) => Err(file.refusal([repeats, faults.err().unwrap_or_default()].concat()).into()),
    }
}

impl LedgerFile {
    fn note(&mut self, node: &Node, pointer: String, lines: &LineIndex, repeats: &mut Vec<Fault>) {
        for member in node.written_members() {
            let pointer = format!("{pointer}/{}", member.key);
            repeats.extend(
                member.shadowed.then(|| Fault { pointer: pointer.clone(), message: "is given more than once".into() }),
            );
            self.note(&member.node, pointer, lines, repeats);
        }
        node.items()
            .iter()
            .enumerate()
            .for_each(|(at, item)| self.note(item, format!("{pointer}/{at}"), lines, repeats));
        self.places.insert(pointer, lines.region(&node.span));
    }

    pub fn refusal(&self, faults: Vec<Fault>) -> Refusal {
        let mut placed: Vec<_> =
            faults.iter().map(|it| (self.places.get(&it.pointer).unwrap_or(&Region::FILE_START), it)).collect();
        placed.sort_by_key(|(region, _)| **region);
        let line = |(region, fault): (&Region, &Fault)| {
            let step = |key: &str| if key.parse::<usize>().is_ok() { format!("[{key}]") } else { format!(".{key}") };
            let path: String = fault.pointer.split('/').skip(1).map(step).collect();
            let what = path.strip_prefix('.').unwrap_or("the ledger");
            format!("{}:{}:{}: {what}: {}", self.name, region.line, region.column, fault.message)
        };
        Refusal(placed.into_iter().map(line).collect())
    }
}
