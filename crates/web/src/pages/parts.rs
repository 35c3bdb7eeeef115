//! The pieces that pages share. Other people's text is escaped here for both forms.

use maud::{Markup, PreEscaped, Render, html};
use mcpassay_checks::catalog::record::Record;
use mcpassay_checks::catalog::warnings::{Warning, WarningKind};
use mcpassay_model::escape::{self, is_hidden};
use mcpassay_model::text::one_line;
use serde_json::Value;

use crate::Site;

#[derive(Default)]
pub struct Part {
    pub html: Markup,
    pub markdown: String,
}

impl Render for Part {
    fn render_to(&self, out: &mut String) {
        out.push_str(&self.html.0);
    }
}

/// Spells out the characters that would be invisible, or would reorder what follows them.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) && !c.is_ascii_whitespace() { shown.extend(c.escape_unicode()) } else { shown.push(c) }
    }
    shown
}

/// 12,345.
pub fn number(count: impl ToString) -> String {
    let digits = count.to_string();
    let commas = digits.char_indices().map(|(at, _)| (at > 0 && (digits.len() - at).is_multiple_of(3)).then_some(','));
    commas.zip(digits.chars()).flat_map(|(comma, digit)| comma.into_iter().chain([digit])).collect()
}

/// A filter's value in words.
pub fn worded(value: &str) -> String {
    match value {
        "needs_sign_in" => "needs sign-in".into(),
        "ai-and-agents" => "AI and agents".into(),
        "streamable-http" => "streamable HTTP".into(),
        "sse" => "SSE".into(),
        _ => value.replace(['_', '-'], " "),
    }
}

impl Part {
    pub fn html(html: Markup) -> Self {
        Self { html, markdown: String::new() }
    }

    pub fn markdown(markdown: String) -> Self {
        Self { markdown, ..Self::default() }
    }

    /// Markdown of our own. It must hold nobody else's text.
    pub fn prose(markdown: impl Into<String>) -> Self {
        let (markdown, mut html) = (markdown.into(), String::new());
        pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&markdown));
        Self { html: html! { div.prose { (PreEscaped(html)) } }, markdown }
    }

    pub fn heading(text: &str) -> Self {
        let id: String = text.to_lowercase().split(|c: char| !c.is_alphanumeric()).collect::<Vec<_>>().join("-");
        Self { html: html! { h2 id=(id) { (text) } }, markdown: format!("## {text}") }
    }

    pub fn text(text: impl ToString) -> Self {
        let text = one_line(&text.to_string());
        Self { html: html! { (visible(&text)) }, markdown: escape::markdown(&text) }
    }

    pub fn notice(text: &str) -> Self {
        let text = Self::text(text);
        Self { html: html! { p.notice { (text) } }, markdown: format!("**Note:** {}", text.markdown) }
    }

    /// Our own words for why nothing is shown.
    pub fn absence(why: &str) -> Self {
        Self { html: html! { p.empty { (why) } }, markdown: why.to_owned() }
    }

    /// The address must be one that we made.
    pub fn link(text: &str, address: &str) -> Self {
        Self {
            html: html! { a href=(address) { (visible(text)) } },
            markdown: format!("[{}]({address})", escape::markdown(text)),
        }
    }

    /// A link to a server. It takes the warnings so that no list can leave them out.
    pub fn server(name: &str, warnings: &[Warning]) -> Self {
        let address = format!("/servers/{name}");
        let labels: String = warnings.iter().map(|warning| format!(" **({})**", warning.kind)).collect();
        Self {
            html: html! {
                a.name href=(address) { (name) }
                @if !warnings.is_empty() { ul.chips { (warning_chips(warnings)) } }
            },
            markdown: Self::link(name, &address).markdown + &labels,
        }
    }

    pub fn warning(warning: &Warning) -> Self {
        let message = Self::text(&warning.message);
        let is_malware = warning.kind == WarningKind::Malware;
        let lead = if is_malware { "Do not install it." } else { "Warning:" };
        Self {
            html: html! { p.notice.malware[is_malware] { strong { (lead) } " " (message) } },
            markdown: format!("**{lead}** {}", message.markdown),
        }
    }

    pub fn json(value: &Value) -> Self {
        let text = visible(&format!("{value:#}"));
        Self { html: html! { pre tabindex="0" { (text) } }, markdown: escape::indented(&text) }
    }

    /// `instead` stands for a table without rows. Headers that start with `#` are over numbers.
    pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [Self; N]>, instead: &str) -> Self {
        let rows: Vec<_> = rows.into_iter().collect();
        if rows.is_empty() {
            return Self::absence(instead);
        }
        let (names, is_number) = (header.map(|it| it.trim_start_matches('#')), header.map(|it| it.starts_with('#')));
        let lines = rows.iter().map(|row| row.iter().map(|cell| cell.markdown.clone()).collect());
        let html = html! { div.table tabindex="0" { table {
            thead { tr { @for (name, is_number) in names.iter().zip(is_number) { th.number[is_number] scope="col" { (name) } } } }
            tbody { @for row in &rows { tr {
                @for ((cell, is_number), name) in row.iter().zip(is_number).zip(names) { td.number[is_number] data-name=(name) { (cell) } }
            } } }
        } } };
        Self { html, markdown: escape::table(&names, lines) }
    }

    pub fn servers(site: &Site, records: &[Record], instead: &str) -> Self {
        let row = |it: &Record| {
            [
                Self::server(&it.name, &it.warnings),
                Self::text(it.status.into_str()),
                Self::text(it.checks_in_brief()),
                Self::text(it.score.total),
                Self::text(&it.description),
            ]
        };
        let table = Self::table(
            ["Server", "Status", "Record checks", "Score", "Its own description"],
            records.iter().map(row),
            instead,
        );
        let cards = html! { ul.cards { @for record in records { (card(site, record, None)) } } };
        Self { html: if records.is_empty() { table.html } else { cards }, markdown: table.markdown }
    }
}

/// The part of a server's name that tells most.
pub fn short_name(record: &Record) -> &str {
    let (space, own) = record.name.split_once('/').unwrap_or_default();
    space
        .rsplit('.')
        .next()
        .filter(|it| !it.is_empty() && ["mcp", "server", "mcp-server"].contains(&own))
        .unwrap_or(own)
}

pub fn title_of(record: &Record) -> String {
    visible(record.title.as_deref().unwrap_or(short_name(record)))
}

fn warning_chips(warnings: &[Warning]) -> Markup {
    html! { @for warning in warnings {
        li class=(if warning.kind == WarningKind::Malware { "malware" } else { "warn" }) { (warning.kind) }
    } }
}

pub fn chips(site: &Site, record: &Record) -> Markup {
    let checks = &record.record_checks;
    let unread = record.unread_checks();
    html! { ul.chips {
        (warning_chips(&record.warnings))
        li class={ "status " (record.status.into_str()) } { (record.status.label()) }
        li { strong { (checks.met) " of " (checks.of) } " record checks" @if unread > 0 { ", " (unread) " not checked" } }
        @if record.authority == "first_party" { li { "first party" } }
        @if record.domain_verified { li { "domain verified" } }
        @if record.spec_status == "current" { li { "current spec" } }
        @if site.is_own(&record.name) { li.label { "run by this site's operator" } }
    } }
}

pub fn card(site: &Site, record: &Record, label: Option<&str>) -> Markup {
    html! { li.card.placed[label.is_some()] {
        @if let Some(label) = label { span.label { (label) } }
        a.title href={ "/servers/" (record.name) } { (title_of(record)) }
        span.name { (record.name) }
        p { (visible(&record.description)) }
        (chips(site, record))
    } }
}
