//! A document as one HTML page that loads nothing and runs nothing.

use std::io::{self, Write};

use super::{Block, Document, Tone, around_mark, spans};
use crate::report::escape::terminal;

fn escaped(text: &str) -> String {
    terminal(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

fn inline(text: &str) -> String {
    spans(text)
        .map(|(is_code, part)| if is_code { format!("<code>{}</code>", escaped(part)) } else { escaped(part) })
        .collect()
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Plain => "",
        Tone::Quiet => " class=\"quiet\"",
        Tone::Good => " class=\"good\"",
        Tone::Warning => " class=\"warning\"",
        Tone::Bad => " class=\"bad\"",
    }
}

pub fn write(document: &Document, out: &mut impl Write) -> io::Result<()> {
    let ((tone, verdict), subject) = (&document.headline, escaped(&document.subject));
    let verdict = escaped(verdict);
    writeln!(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>{verdict}: {subject}</title>\n\
         <style>\n{}</style>\n</head>\n<body>\n<main>\n<header{}><h1>{verdict}</h1><p>{subject}</p></header>",
        include_str!("page.css"),
        class(*tone),
    )?;
    document.blocks.iter().try_for_each(|it| writeln!(out, "{}", block(it)))?;
    writeln!(out, "</main>\n</body>\n</html>")
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("<h2>{}</h2>", inline(text)),
        Block::Paragraph(tone, text) => format!("<p{}>{}</p>", class(*tone), inline(text)),
        Block::Facts(facts) => {
            format!(
                "<dl>{}</dl>",
                facts
                    .iter()
                    .map(|(name, text)| format!("<dt>{name}</dt><dd>{}</dd>\n", inline(text)))
                    .collect::<String>()
            )
        }
        Block::List(items) => {
            format!("<ul>{}</ul>", items.iter().map(|it| format!("<li>{}</li>\n", inline(it))).collect::<String>())
        }
        Block::Table(header, rows) => {
            let head: String = header.iter().map(|name| format!("<th scope=\"col\">{name}</th>")).collect();
            let cells = |row: &Vec<_>| {
                row.iter()
                    .map(|(tone, text): &(Tone, String)| format!("<td{}>{}</td>", class(*tone), inline(text)))
                    .collect::<String>()
            };
            let body: String = rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect();
            format!(
                "<div class=\"table\"><table>\n<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody></table></div>"
            )
        }
        Block::Finding { label, title, steps, notes } => {
            let steps = steps.iter().map(|step| {
                let [before, marked, after] = around_mark(step).map(escaped);
                let excerpt = if marked.is_empty() {
                    String::new()
                } else {
                    format!("<pre>{before}<mark>{marked}</mark>{after}</pre>")
                };
                format!(
                    "<li><span class=\"place\">{}</span> {}{excerpt}</li>\n",
                    escaped(&step.place.to_string()),
                    inline(&step.note)
                )
            });
            let notes = notes
                .iter()
                .map(|(name, text)| format!("<p><span class=\"quiet\">{name}:</span> {}</p>\n", inline(text)));
            let (steps, notes) = (steps.collect::<String>(), notes.collect::<String>());
            format!(
                "<article><h3><strong{}>{}</strong> {}</h3>\n<ol>{steps}</ol>{notes}</article>",
                class(label.0),
                escaped(&label.1),
                inline(title)
            )
        }
    }
}
