//! A document in a terminal.

use std::io;

use anstyle::Style;
use mcpassay_model::source::Remark;
use unicode_width::UnicodeWidthStr;

use super::{Block, Cell, Document, Tone, around_mark, column_widths};
use crate::output::{Out, Screen};
use crate::report::escape::{shorten, terminal};
use crate::report::text::page::{BOLD, CYAN, DIM, GREEN, PLAIN, Page, RED, YELLOW, wrapping};

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Quiet => DIM,
        Tone::Good => GREEN,
        Tone::Warning => YELLOW,
        Tone::Bad => RED,
    }
}

pub fn write(document: &Document, out: &mut Out, screen: Screen) -> io::Result<()> {
    let (page, (tone, verdict)) = (&mut Page::new(out, screen), &document.headline);
    page.labelled((style(*tone).bold(), &format!("{verdict}  ")), (BOLD, &document.subject))?;
    for block in &document.blocks {
        match block {
            Block::Heading(text) => {
                page.gap();
                page.prose(BOLD, text)?;
            }
            Block::Paragraph(tone, text) => page.prose(style(*tone), text)?,
            Block::Facts(facts) => facts
                .iter()
                .try_for_each(|(name, text)| page.labelled((DIM, &format!("  {name:<12}")), (PLAIN, text)))?,
            Block::List(items) => items.iter().try_for_each(|item| page.labelled((DIM, "  - "), (PLAIN, item)))?,
            Block::Table(header, rows) => table(page, header, rows)?,
            Block::Finding { label, title, steps, notes } => {
                page.labelled((style(label.0), &format!("{}: ", label.1)), (PLAIN, title))?;
                steps.iter().try_for_each(|it| step(page, it))?;
                notes
                    .iter()
                    .try_for_each(|(name, text)| page.labelled((DIM, &format!("  = {name}: ")), (PLAIN, text)))?;
                page.gap();
            }
        }
    }
    Ok(())
}

fn step(page: &mut Page<'_>, step: &Remark) -> io::Result<()> {
    const INDENT: usize = 6;
    page.labelled((CYAN, &format!("  {} ", shorten(&step.place.to_string(), 60))), (PLAIN, &step.note))?;
    let [before, marked, after] = around_mark(step).map(terminal);
    if marked.is_empty() {
        return Ok(());
    }
    let (room, bar) = (page.screen.width - INDENT, page.paint(DIM, "    | "));
    let before = if before.width() + marked.width() < room { before } else { shorten(&before, room / 2) };
    let rest: String = textwrap::core::break_words(
        [textwrap::core::Word::from(&format!("{marked}{after}"))],
        room - before.width() - 1,
    )
    .first()
    .map_or(String::new(), |it| it.word.to_owned());
    let is_cut = rest.len() < marked.len() + after.trim_end().len();
    page.raw(&format!("{bar}{before}{rest}{}", if is_cut { "…" } else { "" }))?;
    let carets = "^".repeat(marked.width().min(rest.width()).max(1));
    page.raw(&format!("{bar}{}{}", " ".repeat(before.width()), page.paint(YELLOW, &carets)))
}

/// A table whose cells wrap.
fn table(page: &mut Page<'_>, header: &[&str], rows: &[Vec<Cell>]) -> io::Result<()> {
    const GUTTER: usize = 2;
    let header: Vec<Cell> = header.iter().map(|name| (Tone::Quiet, name.to_uppercase())).collect();
    let rows: Vec<Vec<Cell>> = std::iter::once(&header)
        .chain(rows)
        .map(|row| row.iter().map(|(tone, text)| (*tone, terminal(text))).collect())
        .collect();
    let wanted: Vec<_> = (0..header.len())
        .map(|column| rows.iter().filter_map(|row| Some(row.get(column)?.1.width())).max().unwrap_or(0))
        .collect();
    let widths = column_widths(&wanted, page.screen.width - GUTTER * header.len());
    for row in &rows {
        let wrapped: Vec<_> =
            row.iter().zip(&widths).map(|((_, text), width)| textwrap::wrap(text, wrapping(*width))).collect();
        for line in 0..wrapped.iter().map(Vec::len).max().unwrap_or(0) {
            let cells = row.iter().zip(&wrapped).zip(&widths).map(|(((tone, _), lines), width)| {
                let text = terminal(lines.get(line).map_or("", |it| it));
                " ".repeat(GUTTER) + &page.paint(style(*tone), &text) + &" ".repeat(width.saturating_sub(text.width()))
            });
            page.raw(&cells.collect::<String>())?;
        }
    }
    Ok(())
}
