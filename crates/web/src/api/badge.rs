//! The badge. It has one colour for every count, since the count is no rating. Known malware takes the count's place.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::IntoResponse;
use maud::html;
use mcpassay_checks::catalog::record::Record;

use crate::Site;
use crate::problem::{Problem, Result};

/// What follows our name, each part with its colour.
fn parts(record: &Record) -> Vec<(String, &'static str)> {
    if let Some(malware) = record.malware() {
        return vec![(malware.kind.to_string(), "#ac2f2a")];
    }
    let checks = &record.record_checks;
    let mut parts = vec![(format!("{} of {} record checks met", checks.met, checks.of), "#1f5f8b")];
    if record.unread_checks() > 0 {
        parts.push((format!("{} could not be read", record.unread_checks()), "#6a6f76"));
    }
    parts
}

/// What the badge says, in one line.
pub fn label(record: &Record) -> String {
    parts(record).into_iter().map(|(text, _)| text).collect::<Vec<_>>().join("; ")
}

pub async fn show(State(site): State<Arc<Site>>, Path(name): Path<String>) -> Result<impl IntoResponse> {
    let record = site.catalog.records(&[name]).await?.pop().ok_or_else(|| Problem::missing("Server not found"))?;
    let label = label(&record);
    let parts = std::iter::once(("mcpassay".to_owned(), "#3b434b")).chain(parts(&record));
    let mut width = 0;
    let parts: Vec<_> = parts
        .map(|(text, colour)| {
            let (left, length) = (width, text.len() * 25 / 4);
            width += length + 14;
            html! {
                rect x=(left) width=(length + 14) height="20" fill=(colour) {}
                text x=(left + 7) y="14" textLength=(length) fill="#fff" { (text) }
            }
        })
        .collect();
    let badge = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height="20" role="img" aria-label=(label) {
            title { (label) }
            clipPath id="round" { rect width=(width) height="20" rx="3" {} }
            g clip-path="url(#round)" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11" { @for part in parts { (part) } }
        }
    };
    Ok(([("content-type", "image/svg+xml"), ("cache-control", "max-age=1800")], badge.into_string()))
}
