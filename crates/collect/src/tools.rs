//! Tool lists, from a probe or a saved file. One bad entry costs that entry.

use std::collections::{BTreeMap, HashMap};

use mcpassay_model::text::counted;
use mcpassay_model::tools::{Tool, ToolList};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::gateway::sha256;

/// The most tools, prompts or resources that are kept of one server.
pub const MAX_ITEMS: usize = 5000;

/// Parses a message. Where a part cannot be parsed, as one nested too deeply, that part alone becomes null.
pub fn read_message(text: &str) -> Value {
    /// Enough to reach each tool in a batch of results.
    const LEVELS: usize = 4;
    fn salvage(text: &str, levels: usize) -> Value {
        let inner = |raw: &RawValue| salvage(raw.get(), levels - 1);
        match serde_json::from_str::<Value>(text) {
            Ok(value) => value,
            Err(_) if levels == 0 => Value::Null,
            Err(_) => match serde_json::from_str::<BTreeMap<String, &RawValue>>(text) {
                Ok(members) if members.contains_key("name") => Value::Null,
                Ok(members) => members.into_iter().map(|(key, raw)| (key, inner(raw))).collect(),
                Err(_) => serde_json::from_str::<Vec<&RawValue>>(text)
                    .map_or(Value::Null, |items| items.into_iter().map(inner).collect()),
            },
        }
    }
    salvage(text.trim_start_matches('\u{feff}'), LEVELS)
}

fn canonical_hash(value: &Value) -> String {
    format!("sha256:{}", sha256(&serde_json_canonicalizer::to_vec(value).unwrap_or_default()))
}

pub fn list_of(mut entries: Vec<Value>, instructions: Option<String>) -> ToolList {
    let (mut list, mut hashes, mut unreadable) = (ToolList { instructions, ..ToolList::default() }, HashMap::new(), 0);
    list.gaps.extend((entries.len() > MAX_ITEMS).then(|| format!("it has more than {MAX_ITEMS} tools")));
    entries.truncate(MAX_ITEMS);
    for definition in entries {
        let Some(name) = definition["name"].as_str().map(str::to_owned) else {
            unreadable += 1;
            continue;
        };
        let hash = canonical_hash(&definition);
        match hashes.get(&name) {
            // A client may take either of two tools with one name, so the second is judged too.
            Some(first) if *first != hash => list.others.entry("repeated tool".into()).or_default().push(definition),
            Some(_) => {}
            None => {
                hashes.insert(name.clone(), hash.clone());
                list.tools.push(Tool { name, definition, hash });
            }
        }
    }
    list.gaps
        .extend((unreadable > 0).then(|| format!("{} of its list could not be read", counted(unreadable, "item"))));
    let mut sorted: Vec<&Tool> = list.tools.iter().collect();
    sorted.sort_by_key(|tool| &tool.name);
    list.hash = canonical_hash(&sorted.iter().map(|tool| tool.definition.clone()).collect());
    list
}

/// A saved `tools/list`: its result, the whole JSON-RPC reply, `probe --json`'s output, or the bare array.
pub fn saved_list(mut document: Value) -> Option<ToolList> {
    let result = if document.get("result").is_some() { &mut document["result"] } else { &mut document };
    let entries = result.as_array().or(result["tools"].as_array())?.clone();
    let mut list = list_of(entries, result["instructions"].as_str().map(str::to_owned));
    for (key, kind) in [("prompts", "prompt"), ("resources", "resource")] {
        list.others.extend(
            result[key].as_array().filter(|items| !items.is_empty()).map(|items| (kind.to_owned(), items.clone())),
        );
    }
    list.gaps.extend(
        result["nextCursor"]
            .as_str()
            .filter(|cursor| !cursor.is_empty())
            .map(|_| "the saved list is only its first page".to_owned()),
    );
    Some(list)
}
