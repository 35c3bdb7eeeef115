//! An entry's launch as the lock records it.

use std::collections::{BTreeMap, HashMap};

use mcpassay_model::text::listed;

use crate::MASK;
use crate::document::{Node, Span, Value};

/// Fields that a client changes as it is used, and that do not decide what starts. Any other field is recorded.
const INCIDENTAL: &str = "name description disabled enabled timeout autoApprove alwaysAllow disabledTools icon";

/// Each value by its path, with a list on one line.
pub fn launch_fields(entry: &Node, masked: &HashMap<Span, String>) -> BTreeMap<String, String> {
    let mut fields = BTreeMap::new();
    for member in entry.members().filter(|member| !listed(INCIDENTAL, &member.key)) {
        collect(&member.node, shown(&member.key_span, masked).to_owned(), masked, &mut fields);
    }
    fields
}

fn shown<'m>(span: &Span, masked: &'m HashMap<Span, String>) -> &'m str {
    masked.get(span).map_or(MASK, String::as_str)
}

fn collect(node: &Node, path: String, masked: &HashMap<Span, String>, fields: &mut BTreeMap<String, String>) {
    let is_word = |word: &str| !word.is_empty() && !word.contains(|c: char| c.is_whitespace() || c == '"');
    let quoted = |word: &str| if is_word(word) { word.to_owned() } else { format!("{word:?}") };
    match &node.value {
        Value::Null => {}
        Value::Bool(value) => _ = fields.insert(path, value.to_string()),
        Value::Text(_) | Value::Number(_) => _ = fields.insert(path, shown(&node.span, masked).to_owned()),
        Value::List(items) if items.iter().all(|item| matches!(item.value, Value::Text(_) | Value::Number(_))) => {
            let words: Vec<String> = items.iter().map(|item| quoted(shown(&item.span, masked))).collect();
            fields.insert(path, words.join(" "));
        }
        Value::List(items) => {
            items.iter().enumerate().for_each(|(at, item)| collect(item, format!("{path}.{at}"), masked, fields))
        }
        Value::Map(_) => node
            .members()
            .for_each(|it| collect(&it.node, format!("{path}.{}", shown(&it.key_span, masked)), masked, fields)),
    }
}
