//! What code takes from its environment, and what it sends or starts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, Remark};

/// An environment variable that the server reads. `*` is the whole environment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variable {
    pub name: String,
    pub is_secret: bool,
    #[serde(flatten)]
    pub place: Place,
    pub sent_to: Vec<Sending>,
    pub logged: Vec<Remark>,
    /// Each note is a tool whose result holds the value.
    pub returned: Vec<Remark>,
}

impl Variable {
    /// Whether it is the whole environment or a file of keys, and so is not the server's own secret.
    pub fn is_others(name: &str) -> bool {
        name == "*" || name.starts_with("~/")
    }

    pub fn label(&self) -> String {
        if self.name == "*" { "the whole environment".to_owned() } else { format!("`{}`", self.name) }
    }
}

/// Where a variable's value goes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sending {
    pub to: Destination,
    /// The destination in words.
    pub note: String,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, derive_more::Display)]
#[serde(rename_all = "snake_case")]
pub enum Destination {
    #[display("a host that the caller chooses")]
    CallersHost,
    #[display("a host that is set at run time")]
    UnknownHost,
    Host(String),
    #[display("the host in your settings")]
    ConfiguredHost,
    #[display("the library {_0}")]
    Library(String),
}

impl Destination {
    pub fn of_request(host: Option<String>, is_callers_choice: bool, is_configured: bool) -> Self {
        match host {
            Some(host) => Self::Host(host),
            None if is_callers_choice => Self::CallersHost,
            None if is_configured => Self::ConfiguredHost,
            None => Self::UnknownHost,
        }
    }

    pub fn library(&self) -> Option<&str> {
        if let Self::Library(name) = self { Some(name) } else { None }
    }
}

/// A request, or the start of a process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutsideCall {
    pub kind: CallKind,
    /// The host or the program, where the source shows it.
    pub target: Option<String>,
    /// The variables that can choose the target.
    pub set_by: Vec<String>,
    /// A tool's argument chooses the target.
    pub is_callers_choice: bool,
    /// Empty for a call that is made at start-up.
    pub tools: Vec<String>,
    /// A tool's arguments travel with it.
    pub carries_arguments: bool,
    pub has_timeout: bool,
    pub has_size_limit: bool,
    #[serde(flatten)]
    pub place: Place,
}

impl OutsideCall {
    /// Whether neither the code, a setting nor the caller was seen to choose its target.
    pub fn is_untraced(&self) -> bool {
        self.target.is_none() && self.set_by.is_empty() && !self.is_callers_choice
    }

    /// Where it goes, if it is a request.
    pub fn host(&self) -> Option<Destination> {
        (self.kind == CallKind::Request)
            .then(|| Destination::of_request(self.target.clone(), self.is_callers_choice, !self.set_by.is_empty()))
    }

    pub fn destination(&self) -> String {
        match (self.host(), &self.target) {
            (Some(host), _) => host.to_string(),
            (None, Some(program)) => format!("the program `{program}`"),
            (None, None) if self.is_callers_choice => "a program that the caller chooses".to_owned(),
            (None, None) => "a program that is named at run time".to_owned(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CallKind {
    Request,
    Process,
}
