//! Every string that a model gets from a server, with where it stands.

use mcpassay_model::tools::ToolList;
use serde_json::Value;

/// A tool, a prompt, a resource or a skill, or with no name the server's instructions.
pub struct Item<'l> {
    pub name: &'l str,
    pub definition: &'l Value,
    /// What the places of its strings start with.
    kind: &'l str,
    instructions: Option<&'l str>,
}

#[derive(Default)]
pub struct Passage<'l> {
    pub place: String,
    /// The parameter that the text is about.
    pub parameter: Option<&'l str>,
    pub text: &'l str,
    pub is_key: bool,
    pub is_argument_name: bool,
}

pub fn items(list: &ToolList) -> impl Iterator<Item = Item<'_>> {
    let server = |text| Item { name: "", definition: &Value::Null, kind: "", instructions: Some(text) };
    let item = |name, definition, kind| Item { name, definition, kind, instructions: None };
    let tools = list.tools.iter().map(move |tool| item(&tool.name, &tool.definition, ""));
    let others = list.others.iter().flat_map(move |(kind, all)| {
        all.iter()
            .map(move |it| item(it["name"].as_str().or(it["frontmatter"]["name"].as_str()).unwrap_or(kind), it, kind))
    });
    list.instructions.as_deref().map(server).into_iter().chain(tools).chain(others)
}

impl<'l> Item<'l> {
    /// Its strings, keys included.
    pub fn passages(&self) -> Vec<Passage<'l>> {
        let of_server = |text| Passage { place: "instructions".into(), text, ..Passage::default() };
        let mut found = Vec::from_iter(self.instructions.map(of_server));
        walk(self.definition, self.kind, None, &mut found);
        found
    }
}

fn walk<'l>(value: &'l Value, place: &str, parameter: Option<&'l str>, found: &mut Vec<Passage<'l>>) {
    /// No instruction is shorter.
    const SHORTEST: usize = 12;
    let may_instruct = |text: &str| text.len() >= SHORTEST || text.contains('\x1b');
    match value {
        Value::String(text) if may_instruct(text) => {
            found.push(Passage {
                place: place.to_owned(),
                parameter,
                text,
                is_key: place.ends_with("name"),
                is_argument_name: false,
            });
        }
        Value::Array(items) => items.iter().for_each(|item| walk(item, place, parameter, found)),
        Value::Object(members) => {
            let are_parameters = place.ends_with("properties");
            for (key, member) in members {
                // A long path is cut, since each string below repeats it.
                let inner = match place.len() {
                    0 => key[..key.floor_char_boundary(60)].to_owned(),
                    1..=120 => [place, ".", &key[..key.floor_char_boundary(60)]].concat(),
                    _ => place.to_owned(),
                };
                found.extend(may_instruct(key).then(|| Passage {
                    place: inner.clone(),
                    parameter: None,
                    text: key,
                    is_key: true,
                    is_argument_name: are_parameters,
                }));
                walk(member, &inner, if are_parameters { Some(key) } else { parameter }, found);
            }
        }
        _ => {}
    }
}
