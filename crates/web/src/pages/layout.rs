//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

use super::{PAGES, Page, Visit, sibling};
use crate::Site;

const IN_HEADER: [&str; 6] = ["/search", "/leaderboards", "/ranking", "/spec", "/advisories", "/how-we-verify"];

pub fn contact(site: &Site) -> Option<Markup> {
    let contact = site.options.contact.as_ref()?;
    Some(html! { a href={ @if !contact.contains("://") { "mailto:" } (contact) } { (contact) } })
}

pub fn document(site: &Site, visit: Option<&Visit>, page: &Page) -> String {
    let (name, path) = (&site.options.name, visit.map_or("", |it| &it.path));
    let markdown = visit
        .filter(|_| path != "/playground" && !path.starts_with("/check-again"))
        .map(|it| sibling(path) + &it.query);
    let in_header = PAGES.iter().filter(|it| IN_HEADER.contains(&it.path)).map(|it| (it.path, it.name));
    let playground = site.options.playground.as_ref().map(|_| ("/playground", "Playground"));
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="color-scheme" content="light dark";
                title { (page.title) " · " (name) }
                meta name="description" content=(page.description);
                link rel="stylesheet" href="/assets/site.css";
                link rel="icon" href="/assets/icon.svg";
                @if let Some(visit) = visit { link rel="canonical" href={ (visit.caller.base) (path) }; }
                @if let Some(markdown) = &markdown { link rel="alternate" type="text/markdown" href=(markdown); }
                (page.head)
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header.top { div.wide {
                    a.brand href="/" { img src="/assets/icon.svg" alt="" width="24" height="24"; (name) }
                    nav aria-label="Main" {
                        @for (own, name) in in_header.chain(playground) { a href=(own) aria-current=[(own == path).then_some("page")] { (name) } }
                    }
                } }
                main.wide #content { @for part in &page.parts { (part.html) } }
                footer { div.wide {
                    nav aria-label="More" {
                        a href="/adoption-index" { "Adoption index" }
                        a href="/api" { "API" }
                        a href="/AGENTS.md" { "For agents" }
                        @if let Some(markdown) = &markdown { a href=(markdown) { "This page as Markdown" } }
                        @if let Some(contact) = contact(site) { (contact) }
                    }
                    p {
                        "No figure here is a safety rating. This site is independent, and is not affiliated with the official MCP "
                        "registry or with any server that it lists. " (mcpassay_collect::downloads::CREDIT)
                    }
                } }
            }
        }
    }
    .into_string()
}
