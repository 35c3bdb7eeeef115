//! A report as a list of blocks, which the terminal, Markdown, HTML and PDF each lay out in their own way.
//!
//! All its text is plain, except that what stands between backticks is code. Each format escapes it.

pub mod html;
pub mod markdown;
pub mod pdf;
pub mod terminal;

use mcpassay_model::Severity;
use mcpassay_model::source::Remark;
use serde::Serialize;

use crate::cli::{Format, OutputOptions};
use crate::output::{deliver, write_json};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Quiet,
    Good,
    Warning,
    Bad,
}

pub type Cell = (Tone, String);

#[derive(Debug, Default)]
pub struct Document {
    /// The verdict, and what it is of.
    pub headline: Cell,
    pub subject: String,
    pub blocks: Vec<Block>,
}

#[derive(Debug)]
pub enum Block {
    Heading(String),
    Paragraph(Tone, String),
    Facts(Vec<(&'static str, String)>),
    List(Vec<String>),
    Table(&'static [&'static str], Vec<Vec<Cell>>),
    /// A finding: its severity, what it says, the steps that show it, and what follows them.
    Finding {
        label: Cell,
        title: String,
        steps: Vec<Remark>,
        notes: Vec<(&'static str, String)>,
    },
}

impl Document {
    /// Adds blocks under a heading, unless they hold nothing.
    pub fn section(&mut self, heading: &str, blocks: impl IntoIterator<Item = Block>) {
        let has_content = |block: &Block| match block {
            Block::List(items) => !items.is_empty(),
            Block::Table(_, rows) => !rows.is_empty(),
            _ => true,
        };
        let blocks: Vec<_> = blocks.into_iter().filter(has_content).collect();
        self.blocks.extend((!blocks.is_empty()).then(|| Block::Heading(heading.to_owned())).into_iter().chain(blocks));
    }
}

pub fn plain(text: impl Into<String>) -> Cell {
    (Tone::Plain, text.into())
}

pub fn severity_cell(severity: Severity) -> Cell {
    (if severity >= Severity::High { Tone::Bad } else { Tone::Warning }, severity.to_string())
}

/// Writes a value as JSON, or else its document.
pub fn show(output: &OutputOptions, value: &impl Serialize, document: impl FnOnce() -> Document) -> anyhow::Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        schema: u32,
        #[serde(flatten)]
        value: T,
    }
    let format = output.format();
    anyhow::ensure!(
        matches!(format, Format::Text | Format::Json | Format::Markdown | Format::Html),
        "this command writes text, Markdown, HTML or JSON"
    );
    deliver(output.output.as_deref(), |out, screen| match format {
        Format::Json => write_json(out, screen, &Versioned { schema: super::SCHEMA, value }),
        Format::Markdown => markdown::write(&document(), out),
        Format::Html => html::write(&document(), out),
        _ => terminal::write(&document(), out, screen),
    })
}

/// A text's parts, each with whether it is code. Backticks that do not pair up are text.
fn spans(text: &str) -> impl Iterator<Item = (bool, &str)> {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    text.split(move |c| is_paired && c == '`').enumerate().map(|(index, part)| (index % 2 == 1, part))
}

/// An excerpt before, in and after its marked part.
fn around_mark(step: &Remark) -> [&str; 3] {
    let (text, (start, end)) = (step.place.excerpt.as_str(), step.place.marked);
    let start = text.floor_char_boundary(start);
    let end = text.floor_char_boundary(end).max(start);
    [&text[..start], &text[start..end], &text[end..]]
}

/// Shares out `room` among columns that want these widths: the narrow ones get theirs, and the wide ones equal shares.
fn column_widths(wanted: &[usize], room: usize) -> Vec<usize> {
    let fits = |most: &usize| wanted.iter().map(|width| width.min(most)).sum::<usize>() <= room;
    let most = (1..=room).rev().find(fits).unwrap_or(1);
    wanted.iter().map(|width| most.min(*width)).collect()
}
