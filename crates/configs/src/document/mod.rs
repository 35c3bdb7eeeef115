//! JSON, JSONC, TOML and YAML as one tree in which every value knows its place.

mod decode;
mod front_matter;
mod json;
mod lines;
mod toml;
mod yaml;

use std::collections::HashMap;
use std::path::Path;

pub use decode::{MAX_FILE_BYTES, ReadError, decode, read_limited, read_text};
pub use front_matter::{SUBAGENT_KEYS, front_matter};
pub use lines::LineIndex;

/// The deepest nesting that is read.
pub const MAX_DEPTH: usize = 128;

/// A range of bytes in the decoded text.
pub type Span = std::ops::Range<usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "UPPERCASE")]
pub enum Syntax {
    Json,
    Toml,
    Yaml,
    /// The YAML at the start of a Markdown file.
    #[display("YAML")]
    FrontMatter,
}

impl Syntax {
    pub fn of_path(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "json" | "jsonc" | "code-workspace" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            "md" => Some(Self::FrontMatter),
            _ => None,
        }
    }

    /// Judges by the first line that is neither blank nor a `#` comment.
    pub fn of_text(text: &str) -> Self {
        let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or("{");
        match first.chars().find(|c| matches!(c, '{' | '/' | '[' | '=' | ':')) {
            Some('{' | '/') => Self::Json,
            Some('[') if !first.contains(']') || first.contains('{') => Self::Json,
            Some('[' | '=') => Self::Toml,
            _ => Self::Yaml,
        }
    }
}

#[derive(Debug)]
pub struct SyntaxError {
    pub message: String,
    pub offset: usize,
}

impl SyntaxError {
    fn too_deep(offset: usize) -> Self {
        Self { message: format!("values are nested more than {MAX_DEPTH} levels deep"), offset }
    }
}

/// Parses a document. An empty one is null.
pub fn parse(text: &str, syntax: Syntax) -> Result<Node, SyntaxError> {
    let parsed = match syntax {
        Syntax::Json => json::parse(text),
        Syntax::Toml => toml::parse(text),
        Syntax::Yaml => yaml::parse(text),
        Syntax::FrontMatter => front_matter::parse(text),
    };
    parsed.map_err(|error| match likely_cause(text, error.offset, syntax) {
        Some(cause) => SyntaxError { message: format!("{} ({cause})", error.message), ..error },
        None => error,
    })
}

/// The usual slips behind a syntax error, which a parser's own message does not name.
fn likely_cause(text: &str, offset: usize, syntax: Syntax) -> Option<&'static str> {
    let (before, after) = text.split_at_checked(offset)?;
    let nearby = || before.rsplitn(3, '\n').take(2).chain(after.lines().next());
    if text.trim_start().starts_with("```") {
        Some("the file starts with a Markdown code fence; remove it")
    } else if nearby().any(|line| line.contains('\u{a0}')) {
        Some("there is a no-break space here; use a plain one")
    } else if nearby().any(|line| line.contains(['\u{201c}', '\u{201d}'])) {
        Some("there are typographic quotes here; use plain ones")
    } else {
        match (syntax, after.chars().next()?) {
            (Syntax::Json, '#') => Some("`#` does not start a comment in JSON; use `//`"),
            (_, '\\') => Some("a backslash in a path must be doubled"),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub value: Value,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    /// A number or a date, as written.
    Number(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<Member>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub key: String,
    pub key_span: Span,
    pub node: Node,
    /// A later member has the same key, and clients take that one.
    pub shadowed: bool,
}

impl Member {
    fn new(key: String, key_span: Span, node: Node) -> Self {
        Self { key, key_span, node, shadowed: false }
    }
}

impl Node {
    /// Builds a map, marking each member that a later one overrides.
    fn map(mut members: Vec<Member>, span: Span) -> Self {
        const COMPARE_DIRECTLY: usize = 8;
        if members.len() <= COMPARE_DIRECTLY {
            for at in 0..members.len() {
                members[at].shadowed = members[at + 1..].iter().any(|later| later.key == members[at].key);
            }
        } else {
            let mut last = HashMap::with_capacity(members.len());
            let earlier: Vec<usize> =
                members.iter().enumerate().filter_map(|(at, member)| last.insert(member.key.as_str(), at)).collect();
            earlier.into_iter().for_each(|at| members[at].shadowed = true);
        }
        Self { value: Value::Map(members), span }
    }

    /// All members of a map, the overridden ones too.
    pub fn written_members(&self) -> &[Member] {
        if let Value::Map(members) = &self.value { members } else { &[] }
    }

    /// The members of a map that a client sees.
    pub fn members(&self) -> impl DoubleEndedIterator<Item = &Member> {
        self.written_members().iter().filter(|member| !member.shadowed)
    }

    pub fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    /// A member's value. Null counts as absent.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.members().find(|member| member.key == key).map(|member| &member.node).filter(|node| !node.is_null())
    }

    pub fn at(&self, path: &[&str]) -> Option<&Self> {
        path.iter().try_fold(self, |node, key| node.get(key))
    }

    pub fn is_null(&self) -> bool {
        self.value == Value::Null
    }

    pub fn is_map(&self) -> bool {
        matches!(self.value, Value::Map(_))
    }

    pub fn is_list(&self) -> bool {
        matches!(self.value, Value::List(_))
    }

    /// Any scalar, as the text that a process would receive.
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) | Value::Number(text) => Some(text),
            Value::Bool(value) => Some(if *value { "true" } else { "false" }),
            _ => None,
        }
    }

    /// A boolean, also where it is written as a word or a digit.
    pub fn flag(&self) -> Option<bool> {
        match self.text()?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        }
    }

    /// As JSON, without the members that are overridden.
    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Bool(value) => (*value).into(),
            Value::Number(text) => serde_json::from_str(text).unwrap_or_default(),
            Value::Text(text) => text.as_str().into(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Map(_) => self.members().map(|member| (member.key.clone(), member.node.to_json())).collect(),
        }
    }

    pub const fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::Text(_) => "a string",
            Value::List(_) => "a list",
            Value::Map(_) => "a map",
        }
    }
}
