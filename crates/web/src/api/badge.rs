//! The badge. It has one colour for every count, since the count is no rating.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::IntoResponse;
use maud::html;
use mcpassay_checks::record_checks::Outcome;

use crate::Site;
use crate::problem::{Problem, Result};

pub async fn show(State(site): State<Arc<Site>>, Path(name): Path<String>) -> Result<impl IntoResponse> {
    let checks =
        site.catalog.records(&[name]).await?.pop().ok_or_else(|| Problem::missing("Server not found"))?.record_checks;
    let unread = checks.checks.iter().filter(|it| it.outcome == Outcome::NotChecked).count();
    let text = format!("{} of {} record checks met", checks.met, checks.of);
    let remark = (unread > 0).then(|| format!("{unread} could not be read"));
    let label = remark.iter().fold(text.clone(), |text, remark| format!("{text}; {remark}"));
    let parts =
        [("mcpassay".to_owned(), "#3b434b"), (text, "#1f5f8b")].into_iter().chain(remark.map(|it| (it, "#6a6f76")));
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
