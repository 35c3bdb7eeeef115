//! What programs read: the contract for agents, linked data, feeds and the sitemap.

use std::sync::Arc;

use axum::Router;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use maud::{Markup, PreEscaped, html};
use mcpassay_checks::catalog::record::Record;
use mcpassay_model::sha256;
use serde_json::json;

use super::{PAGES, Visit, markdown_reply, sibling, visible};
use crate::Site;
use crate::api::UNTRUSTED;
use crate::problem::{Problem, Result};

const PER_SITEMAP: i64 = 10_000;
const SITEMAP: &str = "http://www.sitemaps.org/schemas/sitemap/0.9";

pub fn routes() -> Router<Arc<Site>> {
    let contract = async |visit: Visit| {
        markdown_reply(
            include_str!("../../assets/contract.md")
                .replace("{base}", &visit.caller.base)
                .replace("{untrusted}", UNTRUSTED),
        )
    };
    let robots = async |visit: Visit| {
        format!(
            "User-agent: *\nDisallow: /search\nDisallow: /receipts/\n\nSitemap: {}/sitemap.xml\n",
            visit.caller.base
        )
    };
    Router::new()
        .route("/AGENTS.md", get(contract))
        .route("/llms.txt", get(overview))
        .route("/robots.txt", get(robots))
        .route("/sitemap.xml", get(sitemaps))
        .route("/sitemaps/{part}", get(sitemap))
        .route("/feeds/{*name}", get(feed))
}

async fn overview(visit: Visit) -> String {
    let base = &visit.caller.base;
    let pages: String = PAGES.iter().map(|page| format!("- [{}]({base}{})\n", page.name, sibling(page.path))).collect();
    format!(
        "# {}\n\n> A catalog of MCP servers, with a receipt for each claim. No figure in it is a safety rating.\n\n{UNTRUSTED}\n\n\
        ## Start here\n\n- [The data model and what it promises]({base}/AGENTS.md)\n- [OpenAPI]({base}/api/v1/openapi.json)\n\n\
        ## Pages\n\n{pages}",
        visit.site.options.name
    )
}

pub fn linked_data(base: &str, record: &Record) -> Markup {
    let page = format!("{base}/servers/{}", record.name);
    let claims = record.claims.iter().map(|it| {
        let sources = it.claim.sources.iter().map(|source| {
            let receipt = source.receipt.as_ref().map(|digest| format!("{base}/api/v1/receipts/{digest}"));
            json!({"@type": "CreativeWork", "url": source.url, "dateModified": source.accessed, "archivedAt": receipt})
        });
        json!({
            "@type": "Claim",
            "about": {"@id": page},
            "name": it.claim.field.to_string(),
            "text": format!("{}: {}", it.claim.field, it.claim.value),
            "description": format!("By {}, with confidence {}: {}", it.claim.method.label(), it.confidence, it.claim.basis),
            "dateModified": it.verified_at,
            "citation": sources.collect::<Vec<_>>(),
        })
    });
    let server = json!({
        "@type": "SoftwareApplication",
        "@id": page,
        "name": record.name,
        "description": record.description,
        "disambiguatingDescription": UNTRUSTED,
        "softwareVersion": record.version,
        "applicationCategory": "DeveloperApplication",
    });
    let warnings = record.warnings.iter().map(
        |warning| json!({"@type": "Claim", "about": {"@id": page}, "name": warning.kind, "text": warning.message}),
    );
    let nodes: Vec<_> = std::iter::once(server).chain(claims).chain(warnings).collect();
    let mut graph = json!({"@context": "https://schema.org", "@graph": nodes});
    mcpassay_model::text::change_strings(&mut graph, &visible);
    html! { script type="application/ld+json" { (PreEscaped(graph.to_string().replace('<', "\\u003c"))) } }
}

fn xml(kind: &'static str, root: Markup) -> Response {
    // These are no characters of XML, even when escaped.
    let text = root.into_string().replace(['\u{c}', '\u{fffe}', '\u{ffff}'], " ");
    ([("content-type", kind)], format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{text}")).into_response()
}

async fn sitemaps(visit: Visit) -> Result<Response> {
    let parts = 0..=visit.site.figures().await?.last_id / PER_SITEMAP;
    Ok(xml(
        "application/xml",
        html! { sitemapindex xmlns=(SITEMAP) {
            @for part in parts { sitemap { loc { (visit.caller.base) "/sitemaps/" (part) ".xml" } } }
        } },
    ))
}

async fn sitemap(visit: Visit, Path(part): Path<String>) -> Result<Response> {
    let part = part.strip_suffix(".xml").and_then(|it| it.parse::<u32>().ok()).ok_or_else(|| Problem::missing(""))?;
    let first = i64::from(part) * PER_SITEMAP;
    let servers = visit
        .site
        .catalog
        .names_between(first..first + PER_SITEMAP)
        .await?
        .into_iter()
        .map(|name| format!("/servers/{name}"));
    let pages = PAGES.iter().filter(|page| part == 0 && page.path != "/search").map(|page| page.path.to_owned());
    Ok(xml(
        "application/xml",
        html! { urlset xmlns=(SITEMAP) { @for path in pages.chain(servers) { url { loc { (visit.caller.base) (path) } } } } },
    ))
}

async fn feed(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    let details = visit.site.details(&name).await?;
    let page = format!("{}/servers/{name}", visit.caller.base);
    let updated = details.changes.first().map(|it| it.at).or(details.record.verified_at).unwrap_or_default();
    Ok(xml(
        "application/atom+xml",
        html! { feed xmlns="http://www.w3.org/2005/Atom" {
            id { (page) }
            title { "Changes of " (name) }
            subtitle { (UNTRUSTED) }
            author { name { (visit.site.options.name) } }
            updated { (updated) }
            link href=(page) {}
            @for warning in &details.record.warnings {
                entry {
                    id { (page) "#warning-" (sha256(warning.message.as_bytes())[..12]) }
                    title { (visible(&warning.message)) }
                    updated { (updated) }
                    link href=(page) {}
                }
            }
            @for dated in &details.changes {
                @let sentence = visible(&dated.change.sentence());
                entry {
                    id { (page) "#" (dated.at.as_second()) "-" (sha256(sentence.as_bytes())[..12]) }
                    title { (sentence) }
                    updated { (dated.at) }
                    link href={ (page) "#changes" } {}
                }
            }
        } },
    ))
}
