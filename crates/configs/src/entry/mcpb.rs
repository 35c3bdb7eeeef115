//! The launch of an MCPB manifest, as a client puts it together.

use mcpassay_model::Launch;

use super::{Contents, Reading, fields};
use crate::clients::UNKNOWN_CLIENT;
use crate::document::{LineIndex, Member, Node, Value};
use crate::{Os, launch};

/// Each system, as `platform_overrides` names it.
const PLATFORMS: [(Os, &str); 3] = [(Os::MacOs, "darwin"), (Os::Windows, "win32"), (Os::Linux, "linux")];
/// The most settings whose defaults are filled in, and the longest that a value may become.
const MAX_SETTINGS: usize = 256;
const MAX_FILLED_BYTES: usize = 8 << 10;
/// The most that defaults add to one launch. Past it, a setting stays the variable that it is.
const MAX_ADDED_BYTES: usize = 256 << 10;

/// The part of a manifest that says how its server starts. One of the type `uv` may leave that to the client.
pub fn launch_node(document: &Node) -> Option<&Node> {
    let server = document.get("server")?;
    let is_for_uv = server.get("type").and_then(Node::text) == Some("uv") && server.get("entry_point").is_some();
    server.get("mcp_config").or(is_for_uv.then_some(server))
}

pub fn settings(document: &Node) -> impl Iterator<Item = &Member> {
    document.get("user_config").into_iter().flat_map(Node::members).take(MAX_SETTINGS)
}

pub fn is_sensitive(setting: &Member) -> bool {
    setting.node.get("sensitive").and_then(Node::flag) == Some(true)
}

/// The launch on one system, or on those without an override, with the defaults of its settings filled in.
pub(super) fn effective(document: &Node, os: Option<Os>) -> Option<Node> {
    let config = launch_node(document)?;
    let platform = PLATFORMS.iter().find(|(own, _)| Some(*own) == os);
    let own = platform.and_then(|(_, name)| config.at(&["platform_overrides", name]));
    let kept = config.members().filter(|it| own.and_then(|own| own.get(&it.key)).is_none());
    let mut members: Vec<Member> = kept.chain(own.into_iter().flat_map(Node::members)).cloned().collect();
    if let Some(entry) = config.get("entry_point").filter(|_| config.get("command").is_none()) {
        let node = |value| Node { value, span: entry.span.clone() };
        let words = ["uv", "run", entry.text()?].map(|word| node(Value::Text(word.into())));
        let command = node(Value::List(words.into()));
        members.push(Member { key: "command".into(), key_span: entry.span.clone(), node: command, shadowed: false });
    }
    let usable = settings(document).filter(|it| !is_sensitive(it));
    let defaults = usable.filter_map(|it| Some((format!("${{user_config.{}}}", it.key), it.node.get("default")?)));
    let defaults: Vec<_> = defaults.collect();
    let mut room = MAX_ADDED_BYTES;
    members.iter_mut().for_each(|member| fill(&mut member.node, &defaults, &mut room));
    config.is_map().then(|| Node { value: Value::Map(members), span: config.span.clone() })
}

/// Takes `bytes` out of `room`, if they fit.
fn fits(room: &mut usize, bytes: usize) -> bool {
    room.checked_sub(bytes).inspect(|left| *room = *left).is_some()
}

fn fill(node: &mut Node, defaults: &[(String, &Node)], room: &mut usize) {
    match &mut node.value {
        Value::Text(text) if text.contains("${user_config.") => {
            for (variable, value) in defaults.iter().filter_map(|(name, node)| Some((name, node.text()?))) {
                let added = text.matches(variable).count() * value.len();
                if text.len() + added <= MAX_FILLED_BYTES && fits(room, added) {
                    *text = text.replace(variable, value);
                }
            }
        }
        Value::List(items) => {
            // A setting with several values takes the place of a whole argument.
            for mut item in std::mem::take(items) {
                let several = defaults.iter().find(|(name, default)| item.text() == Some(name) && default.is_list());
                match several.filter(|(_, default)| fits(room, default.span.len())) {
                    Some((_, default)) => {
                        items.extend(default.items().iter().map(|it| Node { span: item.span.clone(), ..it.clone() }))
                    }
                    None => {
                        fill(&mut item, defaults, room);
                        items.push(item);
                    }
                }
            }
        }
        Value::Map(members) => members.iter_mut().for_each(|member| fill(&mut member.node, defaults, room)),
        _ => {}
    }
}

/// The distinct launches of a manifest that is not installed here, the usual one first.
pub fn launches(document: &Node, text: &str, lines: &LineIndex) -> Vec<Launch> {
    let mut reading = Reading {
        text,
        lines,
        file: 0,
        client: &UNKNOWN_CLIENT,
        os: None,
        may_be_bare: false,
        is_subagent: false,
        root: None,
        contents: Contents::default(),
        dropped_fields: 0,
        masked_strings: None,
    };
    let mut found = Vec::new();
    for node in [None].into_iter().chain(PLATFORMS.map(|(os, _)| Some(os))).filter_map(|os| effective(document, os)) {
        let request = fields::read(&mut reading, &node, lines.region(&node.span)).request;
        let launch = launch::understand(&request, &|_| false);
        if !found.contains(&launch) {
            found.push(launch);
        }
    }
    found
}
