//! The form in which a list of tools is kept.

use mcpassay_checks::catalog::facts::ToolsSeen;
use mcpassay_collect::tools::MAX_ITEMS;
use mcpassay_model::tools::ToolList;
use serde_json::{Value, json};

use crate::Result;

const MAX_BYTES: usize = 2 << 20;
/// Well within what a JSON parser reads, wherever the list is put.
const DEEPEST: usize = 64;

fn depth(value: &Value) -> usize {
    let inner = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    1 + inner.map(depth).max().unwrap_or(0)
}

/// Of a list that is too large or too deep, only the names and the starts of the descriptions are kept.
pub fn stored_form(mut list: ToolList) -> Result<String> {
    let whole = serde_json::to_string(&list)?;
    let mut definitions = list.tools.iter().map(|tool| &tool.definition).chain(list.others.values().flatten());
    if whole.len() <= MAX_BYTES && definitions.all(|it| depth(it) <= DEEPEST) {
        return Ok(whole);
    }
    (list.others, list.instructions) = Default::default();
    for tool in &mut list.tools {
        let description = tool.definition["description"].as_str().unwrap_or_default();
        tool.name.truncate(tool.name.floor_char_boundary(200));
        tool.definition =
            json!({"name": tool.name, "description": description[..description.floor_char_boundary(200)]});
    }
    Ok(serde_json::to_string(&list)?)
}

/// How many tools it has, and how many of those have a description.
pub fn counts(list: &ToolList) -> (usize, usize) {
    let descriptions = list.tools.iter().filter_map(|it| it.definition["description"].as_str());
    (list.tools.len(), descriptions.filter(|it| !it.trim().is_empty()).count())
}

/// A list that was read only in part shows no tool to be gone, so those of the one before stay.
pub fn complete(new: &mut ToolList, old: &ToolList, seen: &mut ToolsSeen) {
    let listed: std::collections::HashSet<_> = new.tools.iter().map(|it| it.name.clone()).collect();
    new.tools.extend(old.tools.iter().filter(|it| !listed.contains(&it.name)).cloned());
    new.tools.truncate(MAX_ITEMS);
    new.gaps.clone_from(&old.gaps);
    (seen.count, seen.described) = counts(new);
}
