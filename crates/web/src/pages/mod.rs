//! The pages. Each is a list of parts that have a form in HTML and one in Markdown.

mod agents;
mod boards;
mod charts;
mod layout;
mod method;
mod parts;
mod playground;
mod receipt;
mod search;
mod server;
mod snippets;

use std::sync::Arc;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use maud::{Markup, html};

use crate::Site;
use crate::api::UNTRUSTED;
use crate::guard::{Caller, header_text};
use crate::problem::{Problem, Result};
use parts::Part;
pub use parts::visible;

struct Listed {
    path: &'static str,
    name: &'static str,
    handler: fn() -> MethodRouter<Arc<Site>>,
}

/// The pages that have an address of their own and a Markdown sibling.
static PAGES: [Listed; 9] = [
    Listed { path: "/", name: "Home", handler: || get(search::home) },
    Listed { path: "/search", name: "Search", handler: || get(search::results) },
    Listed { path: "/leaderboards", name: "Leaderboards", handler: || get(boards::leaderboards) },
    Listed { path: "/ranking", name: "Ranking", handler: || get(boards::ranking) },
    Listed { path: "/spec", name: "Spec tracker", handler: || get(boards::spec) },
    Listed { path: "/advisories", name: "Advisories", handler: || get(boards::advisories) },
    Listed { path: "/how-we-verify", name: "How we verify", handler: || get(method::verifying) },
    Listed { path: "/adoption-index", name: "Adoption index", handler: || get(method::adoption) },
    Listed { path: "/api", name: "API", handler: || get(method::api) },
];

fn sibling(path: &str) -> String {
    if path == "/" { "/index.md".into() } else { format!("{path}.md") }
}

pub fn routes() -> Router<Arc<Site>> {
    let both = |router: Router<_>, page: &Listed| {
        router.route(page.path, (page.handler)()).route(&sibling(page.path), (page.handler)())
    };
    PAGES
        .iter()
        .fold(Router::new(), both)
        .route("/servers/{*name}", get(server::show))
        .route("/check-again/{*name}", post(server::check_again))
        .route("/receipts/{digest}", get(receipt::show))
        .route("/playground", get(playground::show))
        .merge(agents::routes())
}

/// One request for a page.
struct Visit {
    site: Arc<Site>,
    caller: Caller,
    /// Without `.md`.
    path: String,
    query: String,
    accepts_markdown: bool,
    ends_in_md: bool,
}

impl FromRequestParts<Arc<Site>> for Visit {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self> {
        let (path, accept) = (parts.uri.path(), header_text(&parts.headers, header::ACCEPT));
        let place = |kind| accept.find(kind).unwrap_or(usize::MAX);
        Ok(Self {
            site: site.clone(),
            caller: parts.extensions.get().cloned().ok_or_else(|| Problem::bad("The request was not admitted."))?,
            path: if path == "/index.md" { "/" } else { path.strip_suffix(".md").unwrap_or(path) }.to_owned(),
            query: parts.uri.query().map(|query| format!("?{query}")).unwrap_or_default(),
            accepts_markdown: place("text/markdown") < place("text/html"),
            ends_in_md: path.ends_with(".md"),
        })
    }
}

#[derive(Default)]
struct Page {
    title: String,
    description: String,
    /// What its `head` holds besides the usual.
    head: Markup,
    parts: Vec<Part>,
}

impl Page {
    /// A page that opens with its title and its description, which are our own words.
    fn new(title: &str, description: &str) -> Self {
        let opening = Part {
            html: html! { header.opening { h1 { (title) } p.lead { (description) } } },
            markdown: format!("# {title}\n\n{description}"),
        };
        Self { title: title.to_owned(), description: description.to_owned(), parts: vec![opening], ..Self::default() }
    }

    fn with(mut self, parts: impl IntoIterator<Item = Part>) -> Self {
        self.parts.extend(parts);
        self
    }
}

fn markdown_reply(text: String) -> Response {
    ([(header::CONTENT_TYPE, "text/markdown; charset=utf-8"), (header::VARY, "accept")], text).into_response()
}

impl Visit {
    fn wants_markdown(&self) -> bool {
        self.accepts_markdown || self.ends_in_md
    }

    fn reply(&self, page: Page) -> Result<Response> {
        if self.wants_markdown() && self.path != "/playground" {
            let parts = page.parts.iter().map(|part| part.markdown.trim_end()).filter(|text| !text.is_empty());
            return Ok(markdown_reply(format!("> {UNTRUSTED}\n\n{}\n", parts.collect::<Vec<_>>().join("\n\n"))));
        }
        Ok(([(header::VARY, "accept")], axum::response::Html(layout::document(&self.site, Some(self), &page)))
            .into_response())
    }
}

pub fn error(site: &Site, title: &str, detail: &str) -> String {
    let page = Page::new(title, if detail.is_empty() { "There is no such page." } else { detail });
    layout::document(site, None, &page.with([Part::html(search::form(""))]))
}
