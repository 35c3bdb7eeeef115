//! `--offline` opens no socket and starts no program.

use std::process::Command;

use crate::formats::ordinary_setup;
use crate::home::{Home, needs};

#[test]
fn offline_opens_no_socket_and_starts_no_program() {
    if !needs("strace") {
        return;
    }
    let home = Home::with(ordinary_setup().0);
    let trace = home.root.join("trace");
    let mut command = Command::new("strace");
    command.args(["-f", "-e", "trace=%network,execve,execveat", "-o"]).arg(&trace);
    command
        .args([env!("CARGO_BIN_EXE_mcpassay"), "audit", "--offline", "."])
        .current_dir(&home.project)
        .env("HOME", &home.root);
    assert!(command.output().unwrap().status.success());
    let trace = std::fs::read_to_string(trace).unwrap();
    let calls: Vec<&str> = trace.lines().filter(|line| line.contains('(')).collect();
    assert!(calls.len() == 1 && calls[0].contains("execve("), "{trace}");
}
