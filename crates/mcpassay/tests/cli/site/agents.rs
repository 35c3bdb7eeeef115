//! The MCP server on standard input and output.

use std::io::{BufRead, BufReader, Write};

use serde_json::{Value, json};

use super::{LIVE, NOTES, fill};
use crate::catalog::{Desk, Running};
use crate::home::{items, launch, random, texts};

#[test]
fn an_agent_can_search_check_and_audit() {
    let (desk, secret) = (Desk::new(), format!("ghp_{}", random(36)));
    let mcp = fill(&desk);
    desk.home.write(".mcp.json", json!({"mcpServers": {"a": launch(&format!("tool --token {secret}"))}}).to_string());
    let mut server = Running(desk.home.command("mcp").spawn().unwrap());
    let (mut input, mut lines) =
        (server.0.stdin.take().unwrap(), BufReader::new(server.0.stdout.take().unwrap()).lines());
    let mut ask = |method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})).unwrap();
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["result"].take()
    };
    ask(
        "initialize",
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}),
    );
    let tools = ask("tools/list", json!({}))["tools"].take();
    assert_eq!(texts(&tools, "name"), ["search_servers", "get_server", "check_target", "audit_config"]);
    assert!(items(&tools).iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));

    let mut call = |name: &str, arguments: Value| ask("tools/call", json!({"name": name, "arguments": arguments}));
    let found = call("search_servers", json!({"q": "juggle"}))["structuredContent"].take();
    assert!(texts(&found["servers"], "name") == [LIVE] && found["untrusted"].is_string());
    assert_eq!(call("check_target", json!({"target": NOTES}))["structuredContent"]["recordChecks"]["of"], 9);
    let audit = call("audit_config", json!({"path": "."})).to_string();
    assert!(audit.contains("critical") && !audit.contains(&secret));
    for (name, arguments) in [
        ("get_server", json!({"name": "no.such/x"})),
        ("check_target", json!({"target": "--output=x"})),
        ("get_server", json!({})),
    ] {
        assert_eq!(call(name, arguments)["isError"], true);
    }
    let asked = mcp.methods().len();
    let checked = call("check_target", json!({"target": mcp.url}));
    assert!(checked["isError"] == false && checked["structuredContent"]["subject"]["target"] == mcp.url.as_str());
    let refused = call("check_target", json!({"target": format!("{}?token={secret}", mcp.url)}));
    assert!(refused["isError"] == true && !refused.to_string().contains(&secret));
    assert_eq!(mcp.methods().len(), asked, "an agent's address must be public");

    let image = format!("oci:{}", desk.world.image("acme/notes", json!({})).0);
    assert_eq!(call("check_target", json!({"target": image}))["isError"], false);
    assert!(desk.world.requests("oci").is_empty(), "and so must the registry of its image");
    desk.home.run(&format!("check {image}"));
    assert!(!desk.world.requests("oci").is_empty(), "a user's need not be");
}
