//! A document as Markdown.

use std::io::{self, Write};

use super::{Block, Document};
use crate::report::escape::{code, markdown, terminal};

/// Text that starts a line, where a few more characters would be markup.
fn at_start(text: &str) -> String {
    let text = markdown(text.trim_start());
    let number = text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len());
    match text[number..].chars().next() {
        Some('-' | '+' | '=') if number == 0 => format!("\\{text}"),
        Some('.' | ')') if number > 0 && text[number + 1..].starts_with(' ') => {
            format!("{}\\{}", &text[..number], &text[number..])
        }
        _ => text,
    }
}

pub fn write(document: &Document, out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "# {}\n\n{}", document.headline.1, code(&document.subject))?;
    for block in &document.blocks {
        writeln!(out)?;
        match block {
            Block::Heading(text) => writeln!(out, "## {}", markdown(text))?,
            Block::Paragraph(_, text) => writeln!(out, "{}", at_start(text))?,
            Block::Facts(facts) => {
                facts.iter().try_for_each(|(name, text)| writeln!(out, "- **{name}:** {}", markdown(text)))?
            }
            Block::List(items) => items.iter().try_for_each(|item| writeln!(out, "- {}", at_start(item)))?,
            Block::Table(header, rows) => {
                writeln!(out, "| {} |\n|{}", header.join(" | "), "---|".repeat(header.len()))?;
                for row in rows {
                    writeln!(
                        out,
                        "| {} |",
                        row.iter().map(|(_, text)| markdown(text)).collect::<Vec<_>>().join(" | ")
                    )?;
                }
            }
            Block::Finding { label, title, steps, notes } => {
                writeln!(out, "### {}: {}", markdown(&label.1), markdown(title))?;
                for step in steps {
                    writeln!(out, "\n{} {}", code(&step.place.to_string()), markdown(&step.note))?;
                    // An indented block has no fence that the excerpt could close.
                    if !step.place.excerpt.is_empty() {
                        writeln!(out, "\n    {}", terminal(&step.place.excerpt))?;
                    }
                }
                notes.iter().try_for_each(|(name, text)| writeln!(out, "\n*{name}:* {}", markdown(text)))?;
            }
        }
    }
    Ok(())
}
