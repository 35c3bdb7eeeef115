//! Where in a document its servers are.

use std::collections::{HashMap, HashSet};

use super::{Reading, fields, mcpb};
use crate::clients::{CLIENTS, UNKNOWN_CLIENT};
use crate::document::{Node, SUBAGENT_KEYS, Span};

pub struct Entry<'d> {
    pub name: String,
    pub name_span: Span,
    pub node: &'d Node,
    /// Earlier entries of the same name. No client starts them, but their secrets are still in the file.
    pub overridden: Vec<&'d Node>,
    /// The project under which a user's file lists the entry.
    pub project: Option<&'d str>,
}

struct Finder<'r, 'a, 'd> {
    reading: &'r mut Reading<'a>,
    entries: Vec<Entry<'d>>,
    /// The maps already read, so that none is read twice or taken for an entry of another.
    taken: HashSet<*const Node>,
}

pub fn entries<'d>(reading: &mut Reading<'_>, document: &'d Node) -> Vec<Entry<'d>> {
    let client = reading.client;
    let mut finder = Finder { reading, entries: Vec::new(), taken: HashSet::new() };
    if finder.reading.is_subagent {
        // A subagent may also just name servers that are defined elsewhere, so only what plainly is one counts.
        for key in &SUBAGENT_KEYS {
            finder.follow(document, std::slice::from_ref(key), None, false);
        }
        finder.entries.sort_by_key(|entry| entry.name_span.start);
        return finder.entries;
    }
    // People paste one client's shape into another's file, so every known key is tried. Under a key that is not this
    // client's, only what plainly is a server counts.
    let foreign = CLIENTS.iter().chain([&UNKNOWN_CLIENT]).flat_map(|client| client.server_maps);
    for (path, is_own) in client.server_maps.iter().map(|path| (path, true)).chain(foreign.map(|path| (path, false))) {
        finder.follow(document, path, None, is_own);
    }
    finder.named_projects(document);
    for member in document.members().filter(|member| !is_map_key(&member.key) && member.key != "mcp.servers") {
        if member.key.replace(['_', '-', ' '], "").trim_end_matches('s').eq_ignore_ascii_case("mcpserver")
            && member.node.is_map()
        {
            finder
                .reading
                .problem(&member.key_span, format!("no client reads `{}`; most call it `mcpServers`", member.key));
            finder.read_map(&member.node, None, false);
        }
    }
    if let Some(node) = mcpb::launch_node(document) {
        let name = document.get("name").filter(|name| name.text().is_some()).unwrap_or(node);
        // A default goes into the launch, so it is searched for secrets with it.
        finder.add(name.text().unwrap_or("extension"), &name.span, node, None).overridden =
            mcpb::settings(document).filter_map(|setting| setting.node.get("default")).collect();
    } else if finder.reading.may_be_bare && !finder.reading.contents.has_server_map {
        finder.read_map(document, None, false);
    }
    if !document.is_map() && !document.is_null() && finder.entries.is_empty() {
        finder.reading.problem(&document.span, format!("the file holds {}, not a map of settings", document.kind()));
    }
    finder.entries.sort_by_key(|entry| entry.name_span.start);
    finder.entries
}

impl<'d> Finder<'_, '_, 'd> {
    fn follow(&mut self, node: &'d Node, path: &[&str], project: Option<&'d str>, is_own: bool) {
        let Some((&key, rest)) = path.split_first() else { return self.read_map(node, project, is_own) };
        for member in node.written_members().iter().filter(|member| key == "*" || member.key == key) {
            if member.shadowed {
                self.reading.report_duplicate(member);
                self.reading.contents.leftovers.push(member.node.span.clone());
            } else {
                self.reading.allow_showing(&member.key_span);
                self.follow(&member.node, rest, if key == "*" { Some(&member.key) } else { project }, is_own);
            }
        }
    }

    fn read_map(&mut self, map: &'d Node, project: Option<&'d str>, is_own: bool) {
        if map.is_null() || !self.taken.insert(map) {
            return;
        }
        self.reading.contents.has_server_map |= is_own;
        if let Some(text) = map.text().filter(|_| is_own) {
            return self.include(map, text);
        }
        let mut overridden: HashMap<&str, Vec<&Node>> = HashMap::new();
        for member in map.written_members() {
            let is_comment = !member.node.is_map() && member.key.starts_with(['_', '/', '#', '$']);
            if is_comment || self.taken.contains(&(&raw const member.node)) || !counts(&member.node, is_own) {
                continue;
            }
            if member.shadowed {
                self.reading.report_duplicate(member);
                overridden.entry(&member.key).or_default().push(&member.node);
            } else if is_map_key(&member.key) && is_map_of_servers(&member.node) {
                self.reading.problem(
                    &member.key_span,
                    format!("`{}` is nested in the map of servers, where no client looks", member.key),
                );
                self.read_map(&member.node, project, is_own);
            } else {
                self.add(&member.key, &member.key_span, &member.node, project).overridden =
                    overridden.remove(member.key.as_str()).unwrap_or_default();
            }
        }
        for (number, item) in map.items().iter().enumerate() {
            // In a subagent or a manifest, an item may be `{name: entry}`.
            if (is_own || self.reading.is_subagent) && item.get("name").is_none() && is_map_of_servers(item) {
                self.read_map(item, project, is_own);
                continue;
            }
            if !counts(item, is_own) {
                continue;
            }
            let name = ["name", "uses", "id"].iter().find_map(|key| item.get(key).filter(|name| name.text().is_some()));
            match (item.text(), name) {
                (Some(text), _) => self.include(item, text),
                (_, Some(name)) => _ = self.add(name.text().unwrap_or_default(), &name.span, item, project),
                _ => _ = self.add(&format!("#{}", number + 1), &item.span, item, project),
            }
        }
    }

    fn add(&mut self, name: &str, name_span: &Span, node: &'d Node, project: Option<&'d str>) -> &mut Entry<'d> {
        self.reading.contents.has_server_map = true;
        self.entries.push_mut(Entry {
            name: name.to_owned(),
            name_span: name_span.clone(),
            node,
            overridden: Vec::new(),
            project,
        })
    }

    /// A plugin's manifest may give the path of a file in place of its servers.
    fn include(&mut self, node: &Node, text: &str) {
        if text.ends_with(".json") && !text.contains("://") {
            self.reading.contents.includes.push(text.to_owned());
        } else {
            self.reading.contents.has_lost_servers = true;
            self.reading.problem(
                &node.span,
                format!("expected servers or the path of a JSON file, but this is {}", node.kind()),
            );
        }
    }

    fn named_projects(&mut self, document: &Node) {
        let listed = document.get("projects").into_iter().flat_map(Node::members).map(|member| member.key.as_str());
        let folders =
            document.get("folders").into_iter().flat_map(Node::items).filter_map(|folder| folder.get("path")?.text());
        self.reading.contents.projects.extend(listed.chain(folders).map(str::to_owned));
    }
}

fn is_map_key(key: &str) -> bool {
    matches!(key, "mcpServers" | "mcp_servers" | "servers")
}

fn is_map_of_servers(node: &Node) -> bool {
    !fields::says_how_to_start(node) && node.members().any(|member| fields::says_how_to_start(&member.node))
}

fn counts(node: &Node, under_own_key: bool) -> bool {
    let is_built_in = matches!(node.get("type").and_then(Node::text), Some("builtin" | "platform" | "frontend"));
    fields::says_how_to_start(node) || (under_own_key && !is_built_in)
}
