//! From a parsed document to server entries.

mod fields;
mod grants;
mod maps;
pub mod mcpb;
mod strings;
mod written;

use std::collections::HashMap;
use std::path::Path;

use mcpassay_model::lists::fit;
use mcpassay_model::{Problem, Region, Server};

pub use grants::{Grant, apply_grants};

use crate::clients::Client;
use crate::disk::Disk;
use crate::document::{LineIndex, Member, Node, Span};
use crate::edit::{Literal, places};
use crate::excerpt::Piece;
use crate::launch;
use crate::secrets::mask_opaque;

/// The most problems that are listed for one file.
const MAX_PROBLEMS: usize = 100;

/// What one file holds.
#[derive(Debug, Default)]
pub struct Contents {
    pub servers: Vec<Server>,
    /// The file has a place for servers, even if that is empty.
    pub has_server_map: bool,
    /// Where servers belong, something else stands.
    pub has_lost_servers: bool,
    /// The file holds nothing, or an empty map.
    pub is_blank: bool,
    pub problems: Vec<Problem>,
    pub grants: Vec<Grant>,
    /// Projects and workspace folders that the file names, as written.
    pub projects: Vec<String>,
    /// Other files of servers that a manifest points to, as written.
    pub includes: Vec<String>,
    pub secrets: Vec<String>,
    pub literals: Vec<Literal>,
    pub places: places::Places,
    pub pieces: Vec<Piece>,
    /// Parts that belong to no entry, but in which a key may have been left.
    leftovers: Vec<Span>,
}

impl Contents {
    pub fn only(problem: Problem) -> Self {
        Self { problems: vec![problem], ..Self::default() }
    }
}

/// One file while it is being read.
pub struct Reading<'a> {
    pub text: &'a str,
    pub lines: &'a LineIndex,
    /// The file's index in the inventory.
    pub file: usize,
    pub client: &'static Client,
    /// The system that it is read for, if that is known.
    pub os: Option<crate::Os>,
    /// Whether the document itself may be the map of servers.
    pub may_be_bare: bool,
    pub is_subagent: bool,
    pub root: Option<&'a Path>,
    pub contents: Contents,
    /// How many fields have been left out for their type.
    pub dropped_fields: usize,
    /// Each string with its secrets masked, where the entries are read for a lock.
    pub masked_strings: Option<HashMap<Span, String>>,
}

impl Reading<'_> {
    pub fn read(mut self, document: &Node, disk: &mut Disk<'_>) -> Contents {
        let entries = maps::entries(&mut self, document);
        self.contents.servers.reserve_exact(entries.len());
        for entry in entries {
            let region = self.region(&entry.name_span);
            let is_mcpb = mcpb::launch_node(document).is_some_and(|node| std::ptr::eq(node, entry.node));
            let effective = is_mcpb.then(|| mcpb::effective(document, self.os)).flatten();
            let fields = fields::read(&mut self, effective.as_ref().unwrap_or(entry.node), region);
            let root = entry.project.map(Path::new).or(self.root);
            let mut launch = launch::understand(&fields.request, &|path| disk.is_file(path, root));
            disk.observe(&mut launch, root);
            let (mut credentials, fingerprint) = strings::search(&mut self, &entry, &launch);
            fit(&mut credentials);
            fit(&mut launch.targets);
            fit(&mut launch.helpers);
            let approvals = grants::of_entry(&mut self, entry.node);
            let written = self.masked_strings.as_ref().map(|masked| written::launch_fields(entry.node, masked));
            self.contents.servers.push(Server {
                listed_under: entry.project.filter(|_| written.is_some()).map(str::to_owned),
                written: written.unwrap_or_default(),
                name: entry.name,
                file: self.file,
                region,
                project: root.map(|root| root.display().to_string()),
                disabled: fields.disabled,
                launch,
                is_mcpb,
                credentials,
                approvals,
                fingerprint,
                ..Server::default()
            });
        }
        self.contents.is_blank = document.is_null() || (document.is_map() && document.members().next().is_none());
        grants::of_file(&mut self, document);
        self.contents
            .leftovers
            .extend(document.get("inputs").or(document.at(&["mcp", "inputs"])).map(|inputs| inputs.span.clone()));
        strings::search_leftovers(&mut self);
        self.contents.places = places::of_literals(&self.contents.literals, document, self.text, self.lines);
        self.contents.problems.sort_by_key(|problem| (problem.line.is_none(), problem.line, problem.column));
        self.contents.problems.dedup();
        self.contents
    }

    fn region(&self, span: &Span) -> Region {
        self.lines.region(span)
    }

    fn problem(&mut self, span: &Span, message: String) {
        let problem = match self.contents.problems.len() {
            ..MAX_PROBLEMS => Problem::at(self.region(span), message),
            MAX_PROBLEMS => Problem::whole_file(format!("only the first {MAX_PROBLEMS} problems are listed")),
            _ => return,
        };
        self.contents.problems.push(problem);
    }

    fn report_duplicate(&mut self, overridden: &Member) {
        let key = mask_opaque(&overridden.key);
        self.problem(
            &overridden.key_span,
            format!("duplicate key `{key}`: the client takes the last and ignores this one"),
        );
    }

    /// Lets excerpts show a key or value that is known to hold no secret.
    fn allow_showing(&mut self, span: &Span) {
        self.contents.pieces.push(Piece { span: span.clone(), replacement: None, is_context: true });
    }
}
