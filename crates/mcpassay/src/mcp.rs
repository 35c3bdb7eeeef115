//! `mcp`: the MCP server on standard input and output. It checks and audits by running this program again.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Result, anyhow};
use mcpassay_web::mcp::{Errand, Server};
use serde_json::{Value, json};

use crate::cli::McpArguments;
use crate::gate::Exit;

/// The user's flags that each errand gets.
static FLAGS: OnceLock<Vec<String>> = OnceLock::new();

pub fn run(arguments: &McpArguments) -> Result<Exit> {
    let network = &arguments.options.network;
    let flags = (arguments.offline.then(|| "--offline".to_owned()).into_iter())
        .chain(network.timeout.map(|seconds| format!("--timeout={seconds}")))
        .chain(network.ca_file.iter().map(|path| format!("--ca-file={}", path.display())))
        .chain(network.allow_private.iter().map(|range| format!("--allow-private={range}")));
    FLAGS.get_or_init(|| flags.collect());
    let opened = crate::catalog::open(&arguments.options, false);
    let catalog = opened.as_ref().map(|it| it.catalog.clone()).map_err(|error| format!("{error:#}"));
    let server = Server { catalog, show_findings: true, run_errand: Some(run_errand) };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let served = runtime.block_on(server.serve_stdio());
    runtime.shutdown_background();
    served.map(|()| Exit::Done).map_err(|cause| anyhow!("the client did not speak MCP: {cause}"))
}

fn run_errand(errand: Errand) -> Result<Value, String> {
    let (command, subject, input) = match errand {
        // An agent's address is not one that the user typed. From a config it must be public.
        Errand::Check(url) if url.contains("://") => {
            ("audit", Some("-".into()), json!({"mcpServers": {"target": {"url": url}}}).to_string())
        }
        Errand::Check(target) => ("check", Some(target), String::new()),
        Errand::Audit(path) => ("audit", path, String::new()),
    };
    let run = || {
        let mut child = Command::new(std::env::current_exe()?);
        child.args([command, "--json"]).args(FLAGS.get().into_iter().flatten()).arg("--").args(subject);
        let mut child = child.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())).transpose()?;
        child.wait_with_output()
    };
    let output = run().map_err(|error| format!("mcpassay could not be run: {error}"))?;
    let mut report = serde_json::from_slice(&output.stdout)
        .map_err(|_| String::from_utf8_lossy(&output.stderr).trim().to_owned())?;
    shorten(&mut report);
    Ok(report)
}

/// Drops what would only fill an agent's context: skipped checks, and lists of receipts.
fn shorten(value: &mut Value) {
    match value {
        Value::Array(items) => {
            items.retain(|item| item["severity"] != "skip");
            items.iter_mut().for_each(shorten);
        }
        Value::Object(members) => {
            members.retain(|name, _| name != "receipts" && name != "schema");
            members.values_mut().for_each(shorten);
        }
        _ => {}
    }
}
