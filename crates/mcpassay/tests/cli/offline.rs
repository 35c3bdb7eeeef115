//! `--offline` opens no socket and starts no program.

use std::process::Command;

use serde_json::json;

use crate::formats::ordinary_setup;
use crate::home::{launch, needs};
use crate::world::World;

#[test]
fn offline_opens_no_socket_and_starts_no_program() {
    if !needs("strace") {
        return;
    }
    let world = World::new();
    world.npm("notes@1.0.0", json!({}));
    let home = world.home(json!({"a": launch("npx notes"), "b": launch("node a.js")}));
    home.online("");
    home.write("b.mcp.json", json!({"mcpServers": ordinary_setup().0}).to_string());
    let trace = home.root.join("trace");
    let mut command = Command::new("strace");
    command.args(["-f", "-e", "trace=%network,execve,execveat", "-o"]).arg(&trace);
    command
        .args([env!("CARGO_BIN_EXE_mcpassay"), "audit", "--offline", "."])
        .current_dir(&home.project)
        .env("HOME", &home.root);
    command.env("MCPASSAY_HOME", home.root.join("state")).envs(home.variables.clone());
    assert!(String::from_utf8(command.output().unwrap().stdout).unwrap().contains("the records come from the cache"));
    let trace = std::fs::read_to_string(trace).unwrap();
    let calls: Vec<&str> = trace.lines().filter(|line| line.contains('(')).collect();
    assert!(calls.len() == 1 && calls[0].contains("execve("), "{trace}");
}
