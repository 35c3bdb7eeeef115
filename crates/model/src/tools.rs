//! What a server offers a model, and what a probe of it saw.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The published revisions of the protocol, newest first.
pub const REVISIONS: [&str; 5] = ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolList {
    /// In the order served, each name once.
    pub tools: Vec<Tool>,
    /// Of the tools, whatever their order.
    pub hash: String,
    pub instructions: Option<String>,
    /// Everything else that a model may read, by kind: prompts, resources, and tools whose name was taken.
    pub others: BTreeMap<String, Vec<Value>>,
    /// Why the list may lack something.
    pub gaps: Vec<String>,
    /// Why `others` may lack something, which says nothing of the tools.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_gaps: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    /// As served.
    pub definition: Value,
    /// Of the definition's canonical form (RFC 8785).
    pub hash: String,
}

impl ToolList {
    /// Roughly what the list takes of a model's context, at four bytes of JSON to a token.
    pub fn estimated_tokens(&self) -> usize {
        let of_tool = |tool: &Tool| {
            ["name", "description", "inputSchema"]
                .iter()
                .filter_map(|key| tool.definition.get(key))
                .map(|part| part.to_string().len())
                .sum::<usize>()
        };
        (self.tools.iter().map(of_tool).sum::<usize>() + self.instructions.as_ref().map_or(0, String::len)).div_ceil(4)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Probe {
    pub status: ProbeStatus,
    pub reason: String,
    /// The server answered over HTTP without a server error, even if not as MCP.
    pub has_answered: bool,
    pub transport: Option<&'static str>,
    /// The revisions that it proved, newest first.
    pub revisions: Vec<String>,
    pub latency_ms: Option<u64>,
    pub server_info: Value,
    pub tools: Option<ToolList>,
    /// The issuer of valid OAuth metadata, or why the search for it failed.
    pub oauth: OAuth,
    pub receipts: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema, derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "lowercase")]
pub enum ProbeStatus {
    Working,
    #[display("needs sign-in")]
    NeedsSignIn,
    Paid,
    Down,
    #[default]
    #[display("not checked")]
    NotChecked,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum OAuth {
    Advertised {
        issuer: Option<String>,
        /// Whether the resource metadata is for this URL, if there is any.
        resource_matches: Option<bool>,
    },
    Absent,
    Undetermined(String),
    #[default]
    NotSought,
}

impl Probe {
    pub fn not_checked(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), ..Self::default() }
    }
}
