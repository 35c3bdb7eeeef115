//! Tool lists, from a probe or a saved file. One bad entry costs that entry.

use std::collections::BTreeMap;

use mcpassay_model::source::{Analysis, Declared};
use mcpassay_model::text::counted;
use mcpassay_model::tools::{Tool, ToolList};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::gateway::sha256;

/// The most tools, prompts or resources that are kept of one server.
pub const MAX_ITEMS: usize = 5000;

/// The lists beside the tools: the member of a result that holds each, and what one of its items is.
pub const OTHER_LISTS: [(&str, &str); 4] =
    [("prompts", "prompt"), ("resources", "resource"), ("resourceTemplates", "resource template"), ("skills", "skill")];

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

fn hash_of(canonical: &[u8]) -> String {
    format!("sha256:{}", sha256(canonical))
}

pub fn list_of(mut entries: Vec<Value>, instructions: Option<String>) -> ToolList {
    let (mut list, mut canonicals, mut unreadable) =
        (ToolList { instructions, ..ToolList::default() }, BTreeMap::new(), 0);
    list.gaps.extend((entries.len() > MAX_ITEMS).then(|| format!("it has more than {MAX_ITEMS} tools")));
    entries.truncate(MAX_ITEMS);
    for definition in entries {
        let Some(name) = definition["name"].as_str().map(str::to_owned) else {
            unreadable += 1;
            continue;
        };
        let canonical = serde_json_canonicalizer::to_vec(&definition).unwrap_or_default();
        match canonicals.get(&name) {
            // A client may take either of two tools with one name, so the second is judged too.
            Some(first) if *first != canonical => {
                list.others.entry("repeated tool".into()).or_default().push(definition)
            }
            Some(_) => {}
            None => {
                let hash = hash_of(&canonical);
                canonicals.insert(name.clone(), canonical);
                list.tools.push(Tool { name, definition, hash });
            }
        }
    }
    list.gaps
        .extend((unreadable > 0).then(|| format!("{} of its list could not be read", counted(unreadable, "item"))));
    // The canonical form of the tools as an array, in the order of their names.
    let sorted: Vec<Vec<u8>> = canonicals.into_values().collect();
    list.hash = hash_of(&[b"[", &sorted.join(&b',')[..], b"]"].concat());
    list
}

/// What a source declares.
pub fn declared_in(analysis: &Analysis) -> ToolList {
    let definitions = |all: &[Declared]| all.iter().map(|it| it.definition.clone()).collect::<Vec<_>>();
    let mut list = list_of(definitions(&analysis.tools), analysis.instructions.clone());
    for (kind, all) in [("prompt", &analysis.prompts), ("resource", &analysis.resources)] {
        list.others.extend((!all.is_empty()).then(|| (kind.to_owned(), definitions(all))));
    }
    if let Some(mcpb) = &analysis.mcpb {
        let texts = [
            ("manifest tool", definitions(mcpb.tools.as_deref().unwrap_or_default())),
            ("manifest prompt", definitions(&mcpb.prompts)),
            ("manifest response", Vec::from_iter(mcpb.static_responses.clone())),
        ];
        list.others.extend(texts.into_iter().filter(|(_, all)| !all.is_empty()).map(|(kind, all)| (kind.into(), all)));
    }
    list.gaps.extend(analysis.tool_gaps.iter().chain(&analysis.text_gaps).take(1).cloned());
    list
}

/// A saved `tools/list`: its result, the whole JSON-RPC reply, `probe --json`'s output, or the bare array.
pub fn saved_list(mut document: Value) -> Option<ToolList> {
    mcpassay_configs::mask_served(&mut document);
    let result = if document.get("result").is_some() { &mut document["result"] } else { &mut document };
    let entries =
        std::mem::take(if result.is_array() { &mut *result } else { result.get_mut("tools")? }.as_array_mut()?);
    let mut list = list_of(entries, result["instructions"].as_str().map(str::to_owned));
    for (key, kind) in OTHER_LISTS {
        list.others.extend(
            result[key].as_array().filter(|items| !items.is_empty()).map(|items| (kind.to_owned(), items.clone())),
        );
    }
    let lacks_texts = list.others.get("skill").is_some_and(|skills| skills.iter().any(|it| it.get("texts").is_none()));
    list.other_gaps.extend(lacks_texts.then(|| "the saved list lacks the texts of its skills".to_owned()));
    list.gaps.extend(
        result["nextCursor"]
            .as_str()
            .filter(|cursor| !cursor.is_empty())
            .map(|_| "the saved list is only its first page".to_owned()),
    );
    Some(list)
}

#[test]
fn a_list_is_hashed_as_the_canonical_array_of_its_sorted_tools() {
    let list = list_of(vec![serde_json::json!({"name": "b", "a": 1.0}), serde_json::json!({"name": "a"})], None);
    assert_eq!(list.hash, hash_of(br#"[{"name":"a"},{"a":1,"name":"b"}]"#));
    assert_eq!(list_of(Vec::new(), None).hash, hash_of(b"[]"));
}
