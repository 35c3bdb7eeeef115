//! Search and its order.

use serde_json::json;

use super::{Desk, package, remote};
use crate::home::texts;

on_both_databases!(results_come_in_the_published_order, paging_is_stable);

fn results_come_in_the_published_order(desk: Desk) {
    let rows = [
        ("com.other/ledger", json!({"description": "Reads Stripe invoices."})),
        ("io.github.fan/stripe", json!({"title": "Stripe", "remotes": remote("https://fan.dev/mcp")["remotes"]})),
        ("xyz.stri-pes/x", json!({})),
        ("com.stripe/mcp", json!({"description": "Payments."})),
        ("io.github.art/canvas", json!({"description": "Café façades, 日本語, and getUserName."})),
        (
            "io.github.dba/pg",
            json!({"description": "Queries Postgres databases.", "packages": package("pg", "1.0.0")["packages"]}),
        ),
    ];
    desk.load(&rows.map(|(name, server)| desk.row(name, "active", server)));
    assert_eq!(desk.names("stripe"), ["com.stripe/mcp", "io.github.fan/stripe", "com.other/ledger"]);
    for query in ["cafe", "FAÇADE", "日本", "username", "user name", "io.github.art/canvas", "canv"] {
        let found = desk.names(query);
        assert_eq!(found == ["io.github.art/canvas"], query != "username", "{query}: {found:?}");
    }
    for query in ["\"stripe\" OR (postgres'*", "stripe:* | pg", "%", "NEAR(a"] {
        assert_eq!(desk.names(query).len(), 0, "{query}");
    }
    for filter in ["--category databases", "--transport stdio", "--status local_install", "database --spec unknown"] {
        assert_eq!(desk.names(filter), ["io.github.dba/pg"], "{filter}");
    }
    assert_eq!(desk.names("--authority first_party"), ["com.stripe/mcp"]);
    assert_eq!(desk.names("--authority community"), ["io.github.fan/stripe"]);
    assert!(desk.run("search --status fine").says("`fine` is no status; give one of working,"));
}

fn paging_is_stable(desk: Desk) {
    let row = |name: String| desk.row(&name, "active", json!({"description": "Knows the law."}));
    let large = (0..10).map(|number| row(format!("eu.large/law-{number}")));
    desk.load(&large.chain((0..3).map(|number| row(format!("io.github.small{number}/x")))).collect::<Vec<_>>());
    let all = desk.names("law");
    let publishers: String = all.iter().map(|name| if name.starts_with("eu") { 'L' } else { 's' }).collect();
    assert_eq!(publishers, "LLLsssLLLLLLL");

    let (mut paged, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = desk.json(&format!("search law --limit 4 {cursor}"));
        paged.extend(texts(&page["servers"], "name").into_iter().map(str::to_owned));
        let Some(next) = page["next_cursor"].as_str() else { break };
        cursor = format!("--cursor {next}");
        // A newcomer whose place is on an earlier page shifts nothing.
        desk.load(&[row("com.newcomer/law".into())]);
    }
    assert_eq!(paged, all);
}

#[test]
fn the_listing_score_has_its_published_parts_and_orders_equal_matches() {
    use crate::world::{Reply, mcp::Mcp, mcp::tool};
    let desk = Desk::new();
    let refusing = |status| Mcp::with(json!([]), move |_, _| Some(Reply::of(status, ""))).url;
    desk.release("p@1.0.0", "io.github.c/x", json!({}), "");
    let cases = [
        (
            "com.a/x",
            remote(&Mcp::new(json!([tool("a", "Adds."), tool("b", "")])).url),
            [30.0, 15.0, 7.5, 10.0, 10.0, 5.0],
        ),
        ("io.github.c/x", package("p", "1.0.0"), [25.0, 15.0, 15.0, 13.3, 5.0, 0.0]),
        ("io.github.b/x", remote(&refusing(401)), [25.0, 15.0, 0.0, 10.0, 5.0, 0.0]),
        ("com.d/x", remote(&refusing(503)), [0.0, 0.0, 0.0, 10.0, 10.0, 0.0]),
    ];
    cases.iter().rev().for_each(|(name, server, _)| desk.list(name, server.clone()));
    desk.update();
    for (name, _, points) in &cases {
        assert_eq!(
            [0, 1, 2, 3, 4, 5].map(|at| desk.show(name)["score"]["parts"][at]["points"].take()),
            *points,
            "{name}"
        );
    }
    assert_eq!(desk.names("things"), cases.map(|it| it.0));
}
