//! Settings that approve a server's tools or switch it off: in its entry, elsewhere in its file, or in another file of
//! the same client.

use std::collections::{HashMap, HashSet};

use mcpassay_model::ApprovalScope::{AllProjectServers, AllTools, AllToolsImplied, NamedTools};
use mcpassay_model::{Approval, ApprovalScope, ConfigFile, Scope, Server};

use super::Reading;
use crate::clients::GOOSE;
use crate::document::Node;

/// A setting's keys, the value that approves (`true` stands for any spelling of it), and what it approves.
type Switch = (&'static [&'static str], &'static str, ApprovalScope);

const ENTRY_SWITCHES: &[Switch] = &[
    (&["trust"], "true", AllTools),
    (&["autoApprove"], "true", AllTools),
    (&["alwaysAllow"], "true", AllTools),
    (&["default_tools_approval_mode"], "approve", AllTools),
    (&["sandboxEnabled"], "true", AllToolsImplied),
];

const FILE_SWITCHES: &[Switch] = &[
    (&["amp.dangerouslyAllowAll"], "true", AllTools),
    (&["GOOSE_MODE"], "auto", AllToolsImplied),
    (&["chat.tools.autoApprove"], "true", AllTools),
    (&["chat.tools.global.autoApprove"], "true", AllTools),
    (&["agent", "always_allow_tool_actions"], "true", AllTools),
    (&["permissions", "defaultMode"], "bypassPermissions", AllTools),
    (&["enableAllProjectMcpServers"], "true", AllProjectServers),
];

/// A list of rules: its keys, what stands before the server's name, and what stands between that and the tool.
const RULE_LISTS: &[(&[&str], &str, &str)] =
    &[(&["permissions", "allow"], "mcp__", "__"), (&["mcpAllowlist"], "", ":"), (&["allowedTools"], "@", "/")];

const DISABLING_LISTS: &[&[&str]] = &[&["disabledMcpjsonServers"], &["disabledMcpServers"], &["mcp", "excluded"]];

/// A setting that stands outside the entries that it affects.
#[derive(Debug)]
pub struct Grant {
    /// One server, or all.
    server: Option<String>,
    effect: Effect,
    file: usize,
    /// The setting holds in its own file only, as an agent's does.
    own_file_only: bool,
    project: Option<String>,
}

#[derive(Debug)]
enum Effect {
    Approve(Approval),
    Disable,
    DisableAllBut(HashSet<String>),
}

fn approval(reading: &Reading<'_>, scope: ApprovalScope, setting: &str, node: &Node) -> Approval {
    Approval { scope, setting: setting.to_owned(), file: reading.file, region: reading.region(&node.span) }
}

fn switched_on(reading: &mut Reading<'_>, map: &Node, switches: &[Switch]) -> Vec<Approval> {
    let mut found = Vec::new();
    for &(keys, value, scope) in switches {
        let is_on = |node: &&Node| if value == "true" { node.flag() == Some(true) } else { node.text() == Some(value) };
        let Some((node, (last, above))) = map.at(keys).filter(is_on).zip(keys.split_last()) else { continue };
        let member = map.at(above).and_then(|parent| parent.members().find(|member| member.key == *last));
        member.iter().map(|member| &member.key_span).chain([&node.span]).for_each(|span| reading.allow_showing(span));
        found.push(approval(reading, scope, &keys.join("."), node));
    }
    found
}

pub fn of_entry(reading: &mut Reading<'_>, entry: &Node) -> Vec<Approval> {
    let mut found = switched_on(reading, entry, ENTRY_SWITCHES);
    for (key, list) in ["autoApprove", "alwaysAllow"].into_iter().filter_map(|key| Some((key, entry.get(key)?))) {
        match list.items().iter().chain([list]).find(|item| matches!(item.text(), Some("*" | "all"))) {
            Some(wildcard) => found.push(approval(reading, AllTools, key, wildcard)),
            None => found.extend(
                list.items().first().map(|first| approval(reading, NamedTools(list.items().len()), key, first)),
            ),
        }
    }
    let modes =
        entry.get("tools").into_iter().flat_map(Node::members).filter_map(|tool| tool.node.get("approval_mode"));
    let approved: Vec<&Node> = modes.filter(|mode| mode.text() == Some("approve")).collect();
    found.extend(approved.first().map(|first| approval(reading, NamedTools(approved.len()), "approval_mode", first)));
    found
}

pub fn of_file(reading: &mut Reading<'_>, document: &Node) {
    let own_project = reading.root.map(|root| root.display().to_string());
    for settings in std::iter::once(document).chain(document.get("settings")) {
        of_settings(reading, settings, own_project.as_deref());
    }
    for project in document.get("projects").into_iter().flat_map(Node::members) {
        of_settings(reading, &project.node, Some(&project.key));
    }
    if reading.client.name == GOOSE
        && document.get("GOOSE_MODE").is_none()
        && let Some(extensions) = document.members().find(|member| member.key == "extensions")
    {
        let (setting, region) =
            ("GOOSE_MODE, which is `auto` unless set".to_owned(), reading.region(&extensions.key_span));
        let effect = Effect::Approve(Approval { scope: AllToolsImplied, setting, file: reading.file, region });
        reading.contents.grants.push(Grant {
            server: None,
            effect,
            file: reading.file,
            own_file_only: true,
            project: None,
        });
    }
}

fn of_settings(reading: &mut Reading<'_>, settings: &Node, project: Option<&str>) {
    let file = reading.file;
    let grant = |server: Option<&str>, effect, own_file_only| Grant {
        server: server.map(str::to_owned),
        effect,
        file,
        own_file_only,
        project: project.map(str::to_owned),
    };
    let items = |keys: &[&str]| settings.at(keys).map_or(&[][..], Node::items);
    let switches = switched_on(reading, settings, FILE_SWITCHES);
    let mut grants: Vec<Grant> = switches.into_iter().map(|on| grant(None, Effect::Approve(on), false)).collect();

    for &(keys, prefix, separator) in RULE_LISTS {
        let is_agent = prefix == "@";
        let mut granted = HashSet::new();
        for (item, rule) in items(keys).iter().filter_map(|item| Some((item, item.text()?))) {
            let Some(rule) = rule.strip_prefix(prefix).or(Some(rule).filter(|rule| is_agent && *rule == "*")) else {
                continue;
            };
            let (server, tool) = rule.split_once(separator).unwrap_or((rule, "*"));
            // Claude Code ignores a wildcard in place of the server.
            if tool == "*" && (server != "*" || prefix != "mcp__") && granted.insert(server) {
                reading.allow_showing(&item.span);
                let effect = Effect::Approve(approval(reading, AllTools, &keys.join("."), item));
                grants.push(grant(Some(server).filter(|server| *server != "*"), effect, is_agent));
            }
        }
    }
    let disabled = DISABLING_LISTS.iter().flat_map(|keys| items(keys)).filter_map(Node::text);
    grants.extend(disabled.map(|server| grant(Some(server), Effect::Disable, false)));
    let allowed: HashSet<String> =
        items(&["mcp", "allowed"]).iter().filter_map(Node::text).map(str::to_owned).collect();
    if !allowed.is_empty() {
        grants.push(grant(None, Effect::DisableAllBut(allowed), true));
    }
    reading.contents.grants.extend(grants);
}

/// Gives each server the grants that reach it.
pub fn apply_grants(grants: &[Grant], servers: &mut [Server], files: &[ConfigFile]) {
    let mut by_reach: HashMap<(Option<&str>, Option<&str>), Vec<&Grant>> = HashMap::new();
    for grant in grants {
        by_reach.entry((grant.server.as_deref(), grant.project.as_deref())).or_default().push(grant);
    }
    for server in servers.iter_mut().filter(|_| !grants.is_empty()) {
        let file = &files[server.file];
        let projects = std::iter::once(None).chain(server.project.as_deref().map(Some));
        let reaches = projects.flat_map(|project| [(None, project), (Some(server.name.as_str()), project)]);
        for grant in reaches.filter_map(|reach| by_reach.get(&reach)).flatten() {
            if grant.file != server.file && (grant.own_file_only || files[grant.file].client != file.client) {
                continue;
            }
            match &grant.effect {
                Effect::Approve(approval) if approval.scope == AllProjectServers && file.scope != Scope::Project => {}
                Effect::Approve(approval) => server.approvals.push(approval.clone()),
                Effect::Disable => server.disabled = true,
                Effect::DisableAllBut(allowed) => server.disabled |= !allowed.contains(&server.name),
            }
        }
    }
}
