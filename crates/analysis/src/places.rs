//! From offsets to lines, columns and excerpts that are safe to show.

use std::cell::RefCell;

use mcpassay_configs::document::LineIndex;
use mcpassay_configs::{MASK, secret_spans, without_secrets};
use mcpassay_model::source::{Place, Remark};
use rustc_hash::FxHashMap;

use crate::ir::At;
use crate::package::Tree;

/// How much of a long line is shown before a place, and in all.
const LEAD: usize = 40;
const WIDTH: usize = 150;
/// How far around an excerpt secrets are looked for, so that one which it cuts is still masked.
const MARGIN: usize = 2000;

pub struct Places<'t> {
    tree: &'t Tree,
    lines: RefCell<FxHashMap<u32, LineIndex>>,
}

impl<'t> Places<'t> {
    pub fn new(tree: &'t Tree) -> Self {
        Self { tree, lines: RefCell::default() }
    }

    pub fn place(&self, at: At) -> Place {
        let Some(file) = self.tree.files.get(at.file as usize).filter(|_| at != At::default()) else {
            return Place::of_file("");
        };
        let text = file.text.as_deref().unwrap_or_default();
        let start = text.floor_char_boundary(at.start as usize);
        let region =
            self.lines.borrow_mut().entry(at.file).or_insert_with(|| LineIndex::new(text)).region(&(start..start));
        let (excerpt, marked) = excerpt(text, start, at.end as usize);
        Place { file: file.path.clone(), line: region.line, column: region.column, excerpt, marked }
    }

    pub fn remark(&self, note: &str, at: At) -> Remark {
        Remark { note: without_secrets(note).into_owned(), place: self.place(at) }
    }

    /// The place of a text's first occurrence in a file.
    pub fn find(&self, path: &str, needle: &str) -> At {
        let start = self.tree.text(path).and_then(|text| text.find(needle)).unwrap_or(0);
        At {
            file: self.tree.position(path).unwrap_or(usize::MAX) as u32,
            start: start as u32,
            end: (start + needle.len().max(1)) as u32,
        }
    }
}

fn excerpt(text: &str, start: usize, end: usize) -> (String, (usize, usize)) {
    let (low, high) =
        (text.floor_char_boundary(start.saturating_sub(MARGIN)), text.floor_char_boundary(start + MARGIN));
    let line = text[low..start].rfind('\n').map_or(low, |at| low + at + 1)
        ..text[start..high].find('\n').map_or(high, |at| start + at);
    let indented = (line.end - text[line.clone()].trim_start().len()).min(start);
    let is_long = line.end - indented > WIDTH;
    let from = if is_long && start - indented > LEAD { text.ceil_char_boundary(start - LEAD) } else { indented };
    let to = text.floor_char_boundary((from + WIDTH).min(line.end));
    let secrets: Vec<_> =
        secret_spans(&text[line.clone()]).map(|span| line.start + span.start..line.start + span.end).collect();

    let (mut shown, mut marked) = (String::from(if from > indented { "…" } else { "" }), (0, 0));
    for (at, c) in text[from..to].char_indices().map(|(at, c)| (from + at, c)) {
        if at <= start {
            marked.0 = shown.len();
        }
        match secrets.iter().find(|span| span.contains(&at)) {
            Some(span) if at == span.start.max(from) => shown += MASK,
            Some(_) => {}
            None => shown.push(if c == '\t' { ' ' } else { c }),
        }
        if at < end {
            marked.1 = shown.len();
        }
    }
    shown += if to < line.end { "…" } else { "" };
    (shown, (marked.0, marked.1.max(marked.0)))
}
