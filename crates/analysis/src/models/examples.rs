//! Running a model's examples through the analysis, each as the body of a server's one tool.

use mcpassay_model::reach::Judges;
use mcpassay_model::source::{Analysis, FlowClass};

use super::Models;
use super::format::Examples;
use crate::languages::{go, python};
use crate::package::Tree;

#[derive(Clone, Copy)]
enum Expected {
    Flow(FlowClass),
    Nothing,
    OutsideCall,
    Handoff,
}

/// The analysis of a server whose tool has this body. It needs [`crate::STACK_BYTES`].
pub fn analysed(language: &str, setup: &str, body: &str, models: &Models, judges: Judges) -> Analysis {
    let (path, text) = if language == python::NAME {
        let start = "from mcp.server.fastmcp import FastMCP\nexample_server = FastMCP('example')";
        let body = body.replace('\n', "\n    ");
        ("server.py", format!("{start}\n{setup}\n@example_server.tool()\nasync def example(item: str):\n    {body}\n"))
    } else if language == go::NAME {
        let start = "package main\nimport protocol \"github.com/mark3labs/mcp-go/mcp\"";
        let tool =
            "func main() { server.AddTool(protocol.NewTool(\"example\"), func(request protocol.CallToolRequest) {";
        (
            "main.go",
            format!(
                "{start}\n{setup}\n{tool} item := request.GetString(\"item\", \"\")\n{body}\n}}) }}\nvar server any\n"
            ),
        )
    } else {
        let start = "import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';\nimport { z } from 'zod';";
        let tool = "new McpServer({ name: 'example' }).tool('example', { item: z.string() }, async ({ item }) => {";
        ("server.js", format!("{start}\n{setup}\n{tool}\n{body}\n}});\n"))
    };
    crate::analyse(&Tree::of([(path, text.as_str())]), models, judges, &[], &|_| ())
}

fn failure(analysis: &Analysis, expected: Expected) -> Option<String> {
    if analysis.tools.is_empty() || !analysis.tool_gaps.is_empty() {
        return Some("does not parse".into());
    }
    let is_sent = analysis.calls.iter().any(|call| call.carries_arguments);
    match (expected, analysis.flows.first(), analysis.handoffs.first()) {
        (Expected::Flow(class), ..) if analysis.flows.iter().any(|flow| flow.class == class) => None,
        (Expected::Flow(class), ..) => Some(format!("shows no {}", class.label())),
        (_, Some(flow), _) => Some(format!("shows {}", flow.class.label())),
        (Expected::Handoff, _, Some(_)) => None,
        (Expected::Handoff, _, None) => Some("is no handoff".into()),
        (_, _, Some(handoff)) => Some(format!("is a handoff to {}", handoff.note)),
        (Expected::OutsideCall, ..) if !is_sent => Some("sends nothing".into()),
        _ => None,
    }
}

/// A sentence for each example that does not hold.
pub fn failures(language: &str, examples: &Examples, models: &Models, judges: Judges) -> Vec<String> {
    let hits = examples.hits.iter().map(|(class, bodies)| (Expected::Flow(*class), bodies));
    let others = [
        (Expected::Nothing, &examples.misses),
        (Expected::OutsideCall, &examples.sent),
        (Expected::Handoff, &examples.unmodelled),
    ];
    let run = || {
        let mut failures = Vec::new();
        for (expected, bodies) in hits.chain(others) {
            for body in bodies {
                let failure = failure(&analysed(language, &examples.setup, body, models, judges), expected);
                failures.extend(failure.map(|cause| format!("the example `{body}` {cause}")));
            }
        }
        failures
    };
    let done = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(crate::STACK_BYTES).spawn_scoped(scope, run).ok()?.join().ok()
    });
    done.unwrap_or_else(|| vec!["its examples could not be run".into()])
}
