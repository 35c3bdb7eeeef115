//! The ways from a caller's text to a sink.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, Remark};
use crate::Severity;

/// In the order in which flaws of one severity are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FlowClass {
    CommandInjection,
    CodeInjection,
    SqlInjection,
    ArgumentInjection,
    PathTraversal,
    Ssrf,
    ExposedTransport,
}

impl FlowClass {
    pub const fn label(self) -> &'static str {
        match self {
            Self::CommandInjection => "command injection",
            Self::ArgumentInjection => "argument injection",
            Self::PathTraversal => "path traversal",
            Self::Ssrf => "request forgery",
            Self::SqlInjection => "query injection",
            Self::CodeInjection => "code injection",
            Self::ExposedTransport => "exposed transport",
        }
    }

    /// What a tool can do where such a flow is its purpose.
    pub const fn power(self) -> &'static str {
        match self {
            Self::CommandInjection => "runs commands",
            Self::ArgumentInjection => "passes options to a program",
            Self::PathTraversal => "reaches any file",
            Self::Ssrf => "requests any address",
            Self::SqlInjection => "runs queries",
            Self::CodeInjection => "runs code",
            Self::ExposedTransport => "listens on the network",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FlowKind {
    /// Shown on default settings, with every call on its path resolved and every test on it read.
    Flaw,
    /// Possible, and for a person to settle.
    Lead,
    /// The tool's declared purpose.
    Capability,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Flow {
    pub class: FlowClass,
    pub kind: FlowKind,
    pub severity: Severity,
    /// The tool, prompt or resource. Absent for a transport, and where the list is made at run time.
    pub tool: Option<String>,
    pub argument: Option<String>,
    pub message: String,
    /// It crosses a limit that the server means to keep: a root, a list of hosts, or reading only.
    pub breaks_boundary: bool,
    /// For a lead: why it is not certain, and what to read to settle it.
    pub settle: Option<String>,
    /// The function that is reached, or the address that a transport listens on.
    pub sink: String,
    /// Where the sink is.
    #[serde(flatten)]
    pub place: Place,
    pub steps: Vec<Remark>,
    /// The step whose test does not hold the boundary.
    pub weak_test: Option<Place>,
}

/// What stands between a tool's name and its argument's, in the name of a text that the tool has stored.
pub const STORED_BY: char = ':';

impl Flow {
    pub fn sentence(&self) -> String {
        match (&self.argument, &self.tool) {
            (Some(argument), Some(tool)) => match argument.rsplit_once(STORED_BY) {
                Some((first, own)) => format!("`{own}` of `{first}` is stored, and in `{tool}` it {}", self.message),
                None => format!("`{argument}` of `{tool}` {}", self.message),
            },
            (Some(argument), None) => format!("`{argument}` {}", self.message),
            (None, _) => format!("the server {}", self.message),
        }
    }

    /// Where it would be mended: the test that does not hold, or else the sink.
    pub fn cause(&self) -> &Place {
        self.weak_test.as_ref().unwrap_or(&self.place)
    }

    /// Only such a flow rejects a server.
    pub fn is_high_flaw(&self) -> bool {
        self.kind == FlowKind::Flaw && self.severity >= Severity::High
    }

    pub fn is_serious_flaw(&self) -> bool {
        self.kind == FlowKind::Flaw && self.severity >= Severity::Medium
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Guarded {
    pub class: FlowClass,
    pub tool: Option<String>,
    pub argument: String,
    pub guard: String,
    #[serde(flatten)]
    pub place: Place,
}
