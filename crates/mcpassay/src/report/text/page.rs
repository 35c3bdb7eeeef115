//! Writing to a terminal: colour, wrapping and tables. All text passes through [`escape::terminal`] here.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use mcpassay_model::Severity;
use unicode_width::UnicodeWidthStr;

use crate::output::{Out, Screen};
use crate::report::escape::{self, shorten};

/// Lines break at spaces alone, so that a path or an address can be copied whole.
pub fn wrapping(width: usize) -> textwrap::Options<'static> {
    textwrap::Options::new(width)
        .word_separator(textwrap::WordSeparator::AsciiSpace)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .wrap_algorithm(textwrap::WrapAlgorithm::FirstFit)
}

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::BrightRed.on_default().bold();
pub const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default().bold();

pub fn severity_style(severity: Severity) -> Style {
    match severity {
        Severity::Critical | Severity::High => RED,
        Severity::Medium => YELLOW,
        Severity::Note | Severity::Skip => DIM,
    }
}

pub struct Page<'o> {
    out: &'o mut Out,
    pub screen: Screen,
    has_text: bool,
    wants_gap: bool,
}

impl<'o> Page<'o> {
    pub fn new(out: &'o mut Out, screen: Screen) -> Self {
        Self { out, screen, has_text: false, wants_gap: false }
    }

    /// Asks for one blank line before whatever comes next.
    pub fn gap(&mut self) {
        self.wants_gap = self.has_text;
    }

    /// A line that is already escaped and styled.
    pub fn raw(&mut self, line: &str) -> io::Result<()> {
        self.has_text = true;
        writeln!(self.out, "{}{}", if std::mem::take(&mut self.wants_gap) { "\n" } else { "" }, line.trim_end())
    }

    pub fn paint(&self, style: Style, text: &str) -> String {
        if self.screen.colour { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    /// A label, then text that wraps under itself.
    pub fn labelled(&mut self, label: (Style, &str), text: (Style, &str)) -> io::Result<()> {
        const LEAST_ROOM: usize = 30;
        let (name, body) = (escape::terminal(label.1), escape::terminal(text.1));
        let room = self.screen.width.saturating_sub(name.width()).max(LEAST_ROOM);
        let options = wrapping(room).break_words(false);
        let mut lead = self.paint(label.0, &name);
        for line in textwrap::wrap(&body, options) {
            self.raw(
                &(std::mem::replace(&mut lead, " ".repeat(name.width()))
                    + &self.paint(text.0, &escape::terminal(&line))),
            )?;
        }
        Ok(())
    }

    pub fn prose(&mut self, style: Style, text: &str) -> io::Result<()> {
        self.labelled((PLAIN, ""), (style, text))
    }

    /// A table that fits the screen: the widest of the `shrinking` columns gives way first.
    pub fn table<const N: usize>(
        &mut self,
        header: [&str; N],
        rows: &[[(Style, String); N]],
        shrinking: &[usize],
    ) -> io::Result<()> {
        const GUTTER: usize = 2;
        const NARROWEST: usize = 12;
        let escaped = |row: &[(Style, String); N]| row.each_ref().map(|(style, text)| (*style, escape::terminal(text)));
        let rows: Vec<[(Style, String); N]> =
            std::iter::once(header.map(|name| (DIM, name.to_owned()))).chain(rows.iter().map(escaped)).collect();
        let widest = |column: usize| rows.iter().map(|row| row[column].1.width()).max().unwrap_or_default();
        let mut widths: [usize; N] = std::array::from_fn(|column| widest(column).min(self.screen.width));
        while widths.iter().sum::<usize>() + GUTTER * (N - 1) > self.screen.width
            && let Some(&column) =
                shrinking.iter().filter(|column| widths[**column] > NARROWEST).max_by_key(|column| widths[**column])
        {
            widths[column] -= 1;
        }
        for row in &rows {
            let cells = row.iter().zip(widths).map(|((style, text), width)| {
                let text = shorten(text, width);
                self.paint(*style, &text) + &" ".repeat((width + GUTTER).saturating_sub(text.width()))
            });
            self.raw(&cells.collect::<String>())?;
        }
        Ok(())
    }
}
