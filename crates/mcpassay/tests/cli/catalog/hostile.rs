//! Rows and servers that could cost more than themselves.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};

use super::{Desk, changes, outcome, package, remote, sharing::exported};
use crate::home::{random, texts};
use crate::world::mcp::{Mcp, result, tool};
use crate::world::{Reply, with};

#[test]
fn a_deep_or_heavy_list_costs_only_itself() {
    let desk = Desk::new();
    let nested = (0..124).fold(json!(1), |inner, _| json!([inner]));
    for (name, schema) in [("deep", nested), ("heavy", json!(vec![0; 700_000])), ("plain", json!({}))] {
        let mcp = Mcp::new(json!([with(tool("add", "Adds."), json!({"inputSchema": schema}))]));
        desk.list(&format!("com.acme/{name}"), remote(&mcp.url));
    }
    desk.update();
    assert_eq!(texts(&desk.show("com.acme/deep")["tools"], "name"), ["add"]);
    assert!(desk.show("com.acme/heavy")["status_reason"].as_str().unwrap().contains("larger than we have room for"));
    assert_eq!(desk.show("com.acme/plain")["status"], "working");
}

#[test]
fn a_list_that_is_read_in_part_loses_no_tool_and_hides_no_change() {
    let (desk, is_failing) = (Desk::new(), Arc::new(AtomicBool::new(false)));
    let fails = is_failing.clone();
    let mcp = Mcp::with(json!([tool("zebra", "")]), move |method, request| match request.body.contains("cursor") {
        _ if method != "tools/list" => None,
        false => Some(result(request, json!({"tools": [tool("alpha", "")], "nextCursor": "2"}))),
        true => fails.load(SeqCst).then(|| Reply::of(500, "")),
    });
    desk.list("com.acme/paged", remote(&mcp.url));
    for (fails, second, due) in [(false, "zebra", "zebra"), (true, "evil", "zebra"), (false, "evil", "evil")] {
        is_failing.store(fails, SeqCst);
        *mcp.tools.lock().unwrap() = json!([tool(second, "")]);
        desk.update();
        assert_eq!(texts(&desk.show("com.acme/paged")["tools"], "name"), ["alpha", due]);
        desk.pass_hours(7);
    }
    let record = desk.show("com.acme/paged");
    let seen: Vec<_> = changes(&record, "tools").iter().map(|it| json!([it["added"], it["removed"]])).collect();
    assert_eq!(seen, [json!([["evil"], ["zebra"]])]);

    let key = json!([{"name": "Authorization", "isSecret": true, "isRequired": true}]);
    desk.list("com.acme/paged", json!({"remotes": [{"type": "streamable-http", "url": mcp.url, "headers": key}]}));
    desk.update();
    assert_eq!([&record["access"], &desk.show("com.acme/paged")["access"]], ["open", "key"]);
}

#[test]
fn a_rows_secret_is_never_kept_or_sent() {
    let (desk, mcp, secret) = (Desk::new(), Mcp::new(json!([])), format!("ghp_{}", random(36)));
    let server = remote(&format!("{}?api_key={secret}", mcp.url));
    desk.list("com.acme/listed", server.clone());
    desk.load(&[desk.row("com.acme/loaded", "active", server)]);
    desk.update();
    let rows = exported(&desk);
    let body = |row: &Value| {
        let packed = base64::Engine::decode(&base64::prelude::BASE64_STANDARD, row[3].as_str().unwrap()).unwrap();
        std::io::read_to_string(flate2::read::GzDecoder::new(&packed[..])).unwrap()
    };
    let kept: String = rows.iter().map(|row| if row[0] == "bodies" { body(row) } else { row.to_string() }).collect();
    assert!(kept.matches("api_key=****").count() == 3 && !kept.contains(&secret));
    assert!(mcp.methods().is_empty());
}

#[test]
fn odd_bytes_large_pages_and_many_packages_stop_nothing() {
    let desk = Desk::new();
    let packages: Vec<_> =
        (0..100).map(|number| package(&format!("p{number}"), "1.0.0")["packages"][0].clone()).collect();
    (0..100).for_each(|number| desk.world.npm(&format!("p{number}@1.0.0"), json!({})));
    desk.list("com.acme/many", json!({"packages": packages, "description": "~"}));
    desk.world.fault("registry", |request, reply| match request.query["limit"].as_str() {
        "100" => Reply::of(200, " ".repeat(33 << 20)),
        _ => Reply { body: reply.body.iter().map(|byte| if *byte == b'~' { 0xff } else { *byte }).collect(), ..reply },
    });
    desk.update();
    assert_eq!((desk.world.requests("npm").len(), outcome(&desk.show("com.acme/many"), 7)), (8, "not_checked"));
}
