//! One server's page.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::response::Response;
use jiff::Timestamp;
use maud::{Markup, html};
use mcpassay_catalog::Details;
use mcpassay_checks::catalog::changes::Change;
use mcpassay_checks::catalog::claims::{Field, http_address};
use mcpassay_checks::catalog::facts::{ADVISORY_CHECK, Count, Counted};
use mcpassay_checks::catalog::record::{Origin, Record};
use mcpassay_checks::catalog::{health, publishers::PublisherKind};
use mcpassay_checks::record_checks::Outcome;
use mcpassay_model::escape::indented;
use mcpassay_model::text::{counted, day};
use serde_json::{Value, json};

use super::parts::{Part, chips, number, title_of, visible, worded};
use super::{Page, Visit, agents, boards, charts, layout, receipt, snippets};
use crate::problem::{Problem, Result};

const MOST_TOOLS: usize = 200;
const MOST_CHANGES: usize = 20;

pub async fn show(mut visit: Visit, Path(name): Path<String>) -> Result<Response> {
    // A server whose own name ends in `.md` keeps its page.
    let details = match (visit.site.details(&name).await, name.strip_suffix(".md")) {
        (Err(problem), Some(name)) if problem.status == StatusCode::NOT_FOUND => visit.site.details(name).await?,
        (found, _) => {
            visit.ends_in_md = false;
            found?
        }
    };
    let (record, now) = (&details.record, visit.site.catalog.now());
    visit.path = format!("/servers/{}", record.name);
    let part = if visit.wants_markdown() {
        Part::markdown(markdown(&visit, &details))
    } else {
        Part::html(body(&visit, &details, now))
    };
    let head = html! {
        link rel="alternate" type="application/atom+xml" title="Changes" href={ "/feeds/" (record.name) };
        (agents::linked_data(&visit.caller.base, record))
        script type="module" src="/assets/copy.js" {}
    };
    // Search engines and previews of a link show this alone.
    let description = visible(record.malware().map_or(&record.description, |malware| &malware.message));
    visit.reply(Page { title: title_of(record), description, head, parts: vec![part] })
}

fn markdown(visit: &Visit, details: &Details) -> String {
    let (record, checks) = (&details.record, &details.record.record_checks);
    let rows = checks.checks.iter().map(|it| [it.title, it.outcome.label(), &it.reason].map(Part::text));
    let notices: String = notices(record).into_iter().map(|notice| notice.markdown + "\n\n").collect();
    format!(
        "# {}\n\n{notices}Status: {}. {} of {} record checks met, which is no safety rating.{}\n\n{}\n\n\
        ## Add it to a client\n\n{}\n\n## Raw fields\n\n{}\n",
        Part::text(&record.name).markdown,
        record.status.label(),
        checks.met,
        checks.of,
        if visit.site.is_own(&record.name) { " It is run by this site's operator." } else { "" },
        Part::table(["Check", "Outcome", "Reason"], rows, "").markdown,
        configs(&visit.site, details).markdown.trim_end(),
        Part::json(&json!(details)).markdown,
    )
}

/// What a visitor must read before anything else.
fn notices(record: &Record) -> Vec<Part> {
    let approved = record.superseded_by.iter().map(|latest| {
        let version = &record.listed_version;
        Part::notice(&format!("This page is about version {version}, which is approved here. The latest is {latest}."))
    });
    record.warnings.iter().map(Part::warning).chain(approved).collect()
}

fn section(heading: &str, content: Markup) -> Markup {
    html! { section { (Part::heading(heading)) (content) } }
}

fn body(visit: &Visit, details: &Details, now: Timestamp) -> Markup {
    let (site, record, server) = (&visit.site, &details.record, &details.server);
    let links = [("Website", &server["websiteUrl"]), ("Repository", &server["repository"]["url"])];
    let entry = mcpassay_collect::mcp_registry::read_server(server, &|_| mcpassay_model::Region::FILE_START);
    let address = site
        .options
        .playground
        .as_ref()
        .and_then(|_| health::addresses(&entry, &site.catalog.config().operator).first().copied());
    let badge = format!("[![Record checks]({0}/api/v1/badge/{1})]({0}/servers/{1})", visit.caller.base, record.name);
    let advisories = record.advisories.iter().map(boards::advisory_cells);
    html! {
        header.opening {
            h1 { (title_of(record)) }
            p.name { (record.name) " " (visible(&record.version)) }
            @for notice in notices(record) { (notice) }
            p.lead { (visible(&record.description)) }
            (chips(site, record))
            p.actions {
                @if let Some(address) = address {
                    a.button href={ "/playground?url=" (url::form_urlencoded::byte_serialize(address.as_bytes()).collect::<String>()) } { "Try it in the playground" }
                }
                @for (name, address) in links {
                    @if let Some(address) = address.as_str().and_then(http_address) { a rel="nofollow ugc noopener" href=(address.as_str()) { (name) } }
                }
                a href={ "/api/v1/servers/" (record.name) } { "JSON" }
            }
        }
        div.columns {
            div {
                (section("Status", status(record, now)))
                @if !record.advisories.is_empty() {
                    (section("Advisories", Part::table(["Advisory", "Severity", "#Fixed", "#Disclosed", "#Published"], advisories, "").html))
                }
                (section("Record checks", checks(record)))
                (section("Labels", labels(record, now)))
                (section("Tools", tools(details)))
                (section("Add it to a client", configs(site, details).html))
                (section("Changes", changes(details)))
            }
            aside aria-label="More about it" {
                (section("How it ranks", ranks(record)))
                (section("Counted", counts(&record.counted)))
                (section("Entry", about(record)))
                (section("For its publisher", html! {
                    p { img src={ "/api/v1/badge/" (record.name) } alt=(crate::api::badge::label(record)) height="20"; }
                    pre.copy.wrap { (badge) }
                    p { "Is a fact here wrong, or out of date?" @if let Some(contact) = layout::contact(site) { " Have it checked again, or write to " (contact) "." } }
                    form method="post" action={ "/check-again/" (record.name) } { button.quiet { "Check again" } }
                }))
            }
        }
    }
}

fn status(record: &Record, now: Timestamp) -> Markup {
    let last = record.health.last.as_ref().filter(|it| it.status == record.status);
    html! {
        p {
            strong.sentence { (record.status.label()) } ": " (visible(&record.status_reason)) "."
            @if let Some(last) = last { small { " Probed on " (last.at.strftime("%Y-%m-%d at %H:%M UTC")) ". " (receipt::links(&last.receipts)) } }
        }
        @if let Some(setback) = last.and(record.health.setback.as_ref()) { p.notice { "A later attempt showed nothing: " (visible(setback)) "." } }
        @if let Some(charts) = charts::of(&record.health, now) { (charts) }
    }
}

fn checks(record: &Record) -> Markup {
    let checks = &record.record_checks;
    html! {
        p.quiet { (checks.met) " of " (checks.of) " met. They describe the records around a server, not what its code does. " a href="/how-we-verify#record-checks" { "Method" } }
        ol.rows { @for check in &checks.checks {
            li {
                span class={ "outcome " (check.outcome.label().replace(' ', "-")) } { (check.outcome.label()) }
                div {
                    (check.title)
                    small { (visible(&check.reason)) @if let Some(at) = check.checked_at { " · " (day(Some(at))) } " " (receipt::links(&check.receipts)) }
                    @if let Some(remedy) = check.remedy { small { "To meet it: " (remedy.replace('`', "")) } }
                }
            }
        } }
    }
}

fn labels(record: &Record, now: Timestamp) -> Markup {
    html! { ul.rows { @for field in [Field::Spec, Field::Authority, Field::DomainVerified, Field::Access] {
        li {
            span.sentence { (field) }
            @if let Some(it) = record.claim(field) {
                div {
                    strong { @match (field, it.claim.value.as_str()) {
                        (Field::Spec, revision) => { (record.spec_status) ", " (revision) }
                        (_, "true") => "yes",
                        (_, "false") => "no",
                        (_, "oauth") => "OAuth",
                        (_, value) => (worded(value)),
                    } }
                    small { (visible(&it.claim.basis)) }
                    small {
                        (it.claim.method.label()) " · " (day(it.verified_at)) " · confidence " (it.confidence) " "
                        (receipt::links(&it.claim.sources.iter().filter_map(|source| source.receipt.clone()).collect::<Vec<_>>()))
                        @if record.origin == Origin::Imported && it.claim.sources.iter().any(|source| source.receipt.is_none()) { "· imported by the operator" }
                    }
                }
            } @else {
                div { "unknown" small { "no evidence that we hold passes the gate, as of " (day(Some(now))) } }
            }
        }
    } } }
}

fn tools(details: &Details) -> Markup {
    let (record, text) = (&details.record, |value: &Value| visible(value.as_str().unwrap_or_default()));
    let findings = details.findings.as_deref().unwrap_or_default();
    html! {
        @if let Some(seen) = &record.tools_seen {
            p.quiet {
                (counted(seen.count, "tool")) @if seen.of.starts_with("http") { " listed by " } @else { " read from the source of " }
                (visible(&seen.of)) " on " (day(Some(seen.at))) ". The words are the publisher's own. " (receipt::links(&seen.receipts))
            }
            @if let Some(gap) = &seen.gap { p.notice { "The list may lack something: " (visible(gap)) "." } }
        } @else {
            p.empty { "Its tools have not been seen" @if let Some(gap) = &record.tools_gap { ": " (visible(gap)) } "." }
        }
        @if !findings.is_empty() { div.notice {
            p { strong { "Heuristic findings." } " Rules over wording and source gave these. They can be wrong, and are not facts about the publisher." }
            ul { @for finding in findings { li { code { (finding.id) } " " (visible(&finding.message)) } } }
        } }
        @for tool in details.tools.iter().take(MOST_TOOLS) {
            @let description = text(&tool["description"]);
            details {
                summary { code { (text(&tool["name"])) } span { (description[..description.floor_char_boundary(160)]) } }
                p.lines { (description) }
                @if tool["inputSchema"].is_object() { pre tabindex="0" { (visible(&format!("{:#}", tool["inputSchema"]))) } }
            }
        }
        @if details.tools.len() > MOST_TOOLS { p.quiet { "The JSON has the other " (details.tools.len() - MOST_TOOLS) "." } }
    }
}

fn configs(site: &crate::Site, details: &Details) -> Part {
    let record = &details.record;
    if record.malware().is_some() {
        return Part::absence("No config is offered, because it installs known malware.");
    }
    let snippets = snippets::of(record, &details.server, &site.registries);
    if snippets.is_empty() {
        return Part::absence("No config is offered: its entry gives no launch that we can write out faithfully.");
    }
    let mut parts = Vec::new();
    let advisory_check = record.record_checks.checks.iter().find(|check| check.id == ADVISORY_CHECK);
    if let Some(check) = advisory_check.filter(|check| check.outcome == Outcome::NotChecked) {
        parts.push(Part::notice(&format!("The search for malware and advisories is not complete: {}.", check.reason)));
    }
    let (start, end) = (
        "Made from the publisher's entry, and not vetted: ",
        " tells you more. Set any variable that it names, and fill in any placeholder.",
    );
    parts.push(Part {
        html: html! { p.quiet { (start) code { "mcpassay check " (record.name) } (end) } },
        markdown: format!("{start}`mcpassay check {}`{end}", record.name),
    });
    for (at, snippet) in snippets.iter().enumerate() {
        parts.push(Part {
            html: html! { details name="client" open[at == 0] {
                summary { strong { (snippet.client) } span { (snippet.file) } }
                pre.copy tabindex="0" { (snippet.text) }
            } },
            markdown: format!("{}, in `{}`:\n\n{}", snippet.client, snippet.file, indented(&snippet.text)),
        });
    }
    Part {
        html: html! { @for part in &parts { (part) } },
        markdown: parts.iter().map(|part| format!("{}\n\n", part.markdown)).collect(),
    }
}

fn changes(details: &Details) -> Markup {
    html! {
        ul.rows { @for dated in details.changes.iter().take(MOST_CHANGES) {
            li { span { (day(Some(dated.at))) } div {
                (visible(&dated.change.sentence())) " "
                @if let Change::Tools { receipts, .. } | Change::Correction { receipts, .. } = &dated.change { (receipt::links(receipts)) }
            } }
        } }
        p.quiet { @if details.changes.is_empty() { "None has been seen. " } a href={ "/feeds/" (details.record.name) } { "Follow its changes as a feed" } }
    }
}

fn ranks(record: &Record) -> Markup {
    html! {
        p { strong.large { (record.score.total) } " of 100 as a listing. It orders search results, and is no safety rating." }
        ul.parts { @for part in &record.score.parts { li {
            span.sentence { (worded(part.id)) } span { (part.points) " / " (part.of) }
            progress value=(part.points) max=(part.of) aria-hidden="true" {}
            small { (part.reason) }
        } } }
    }
}

fn count<T>(count: &Count<T>, text: String) -> Markup {
    html! { li { (visible(&text)) small { "as of " (day(Some(count.as_of))) " " (receipt::links(std::slice::from_ref(&count.receipt))) } } }
}

fn counts(counts: &Counted) -> Markup {
    let known = |count: Option<u64>| count.map_or("unknown".into(), number);
    html! {
        ul.plain {
            @if let Some(it) = &counts.repository {
                @if it.value.reachable { (count(it, format!("Stars: {}. Forks: {}.", known(it.value.stars), known(it.value.forks)))) }
                @else { (count(it, "Its repository cannot be reached.".into())) }
            }
            @for (key, it) in &counts.downloads { (count(it, format!("Downloads of {key} last month: {}.", number(it.value.last_month)))) }
            @for (key, it) in &counts.releases { (count(it, format!("Releases of {key}: {}. Latest: {}.", it.value.count, day(it.value.latest_at)))) }
        }
        p.quiet { @if *counts == Counted::default() { "Nothing has been counted. " } "Counts bear on no label and no score." }
    }
}

fn about(record: &Record) -> Markup {
    let kind = match record.publisher.kind {
        PublisherKind::Domain => "a verified domain",
        PublisherKind::HostedSubdomain => "a hosting service's subdomain",
        PublisherKind::Github => "a GitHub account",
        PublisherKind::Unverified => "not verified",
    };
    html! { dl {
        dt { "Publisher" } dd { (record.publisher.name) ", " (kind) }
        dt { "Version" } dd { (visible(&record.listed_version)) ", " (record.origin) }
        dt { "Transports" } dd { @if record.transports.is_empty() { "none declared" } (record.transports.iter().map(|it| worded(it)).collect::<Vec<_>>().join(", ")) }
        dt { "Categories" } dd { @for (at, name) in record.categories.iter().enumerate() { @if at > 0 { ", " } a href={ "/search?category=" (name) } { (worded(name)) } } }
        dt { "Confidence" } dd { @if let Some(it) = record.confidence { (it) ", as of " (day(record.verified_at)) } @else { "no claim passes the gate" } }
    } }
}

pub async fn check_again(visit: Visit, Path(name): Path<String>) -> Result<Response> {
    visit.site.actions.admit(visit.caller.address)?;
    let name = visit.site.details(&name).await?.record.name;
    if !visit.site.catalog.check_again(&name).await? {
        return Err(Problem::new(
            StatusCode::TOO_MANY_REQUESTS,
            "That server was put up for checking within the last hour.",
        ));
    }
    let page = Page::new(
        "It will be checked again",
        "Its probe and its look-ups are now first in this catalog's queue. A changed registry entry arrives with the next sync.",
    );
    visit.reply(page.with([Part::html(html! { p { a.button href={ "/servers/" (name) } { "Back to " (name) } } })]))
}
