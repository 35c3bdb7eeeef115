//! The search for credentials through every string of an entry, known field or not.

use mcpassay_model::Credential;

use super::Reading;
use super::maps::Entry;
use crate::document::{Node, Span, Value};
use crate::excerpt::Piece;
use crate::secrets::{self, mask_opaque, mask_spans};

/// Fields whose values are the names of variables.
const NAME_LISTS: [&str; 4] = ["env_vars", "env_keys", "env_http_headers", "bearer_token_env_var"];

struct Search<'r, 'a> {
    reading: &'r mut Reading<'a>,
    found: Vec<Credential>,
}

pub fn search(reading: &mut Reading<'_>, entry: &Entry<'_>) -> Vec<Credential> {
    let mut search = Search { reading, found: Vec::new() };
    // The name of an entry in a list is one of its own strings.
    if !entry.node.span.contains(&entry.name_span.start)
        || entry.node.get("name").is_none() && entry.name_span != entry.node.span
    {
        search.string(&entry.name, &entry.name_span, None, "the entry's name");
    }
    for node in std::iter::once(&entry.node).chain(&entry.overridden) {
        search.value(node, None, "the entry");
    }
    search.found
}

impl Search<'_, '_> {
    /// `name` may make the value sensitive. `place` says where it is, for a value that has no name.
    fn value(&mut self, node: &Node, name: Option<&str>, place: &str) {
        match &node.value {
            Value::Null | Value::Bool(_) => self.reading.allow_showing(&node.span),
            Value::Text(text) | Value::Number(text) => self.string(text, &node.span, name, place),
            Value::List(items) => {
                let mut flag = None;
                for item in items {
                    let text = item.text().unwrap_or_default();
                    let under_flag = flag.filter(|_| !text.starts_with("--"));
                    self.value(item, under_flag.or(name), place);
                    flag = Some(text).filter(|text| text.starts_with('-') && !text.contains(['=', ' ']));
                }
            }
            Value::Map(members) => {
                // Some clients write variables and headers as `{name, value}`.
                let own_name = node.get("name").or_else(|| node.get("key")).and_then(Node::text);
                for member in members {
                    if member.shadowed {
                        self.reading.report_duplicate(member);
                    }
                    self.string(&member.key, &member.key_span, None, place);
                    let holds_names = NAME_LISTS.contains(&member.key.as_str()) || NAME_LISTS.contains(&place);
                    let key =
                        if member.key == "value" { own_name.or(name).unwrap_or(&member.key) } else { &member.key };
                    self.value(&member.node, Some(key).filter(|_| !holds_names), key);
                }
            }
        }
    }

    fn string(&mut self, text: &str, span: &Span, name: Option<&str>, place: &str) {
        let hits = secrets::scan(text, name);
        let is_name =
            |name: &&str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
        let assigned = || text.get(..hits.first()?.span.start)?.split_once('=').map(|(name, _)| name).filter(is_name);
        for hit in &hits {
            let holder = hit.holder.as_deref().or_else(assigned).or(name).unwrap_or(place);
            self.found.push(Credential {
                kind: hit.kind,
                label: hit.label.map(str::to_owned),
                holder: mask_opaque(holder).into_owned(),
                region: self.reading.region(span),
            });
        }
        let secret_spans = || hits.iter().filter(|hit| hit.kind.is_secret()).map(|hit| hit.span.clone());
        self.reading.contents.secrets.extend(secret_spans().filter_map(|span| text.get(span)).map(str::to_owned));

        let written = self.reading.text.get(span.clone()).unwrap_or_default();
        let is_verbatim = written.len() <= text.len() + 2 && written.contains(text) && !written.contains('\n');
        let replacement = (!is_verbatim || secret_spans().next().is_some()).then(|| {
            let masked = mask_spans(text, secret_spans());
            if is_verbatim { written.replacen(text, &masked, 1) } else { format!("{masked:?}") }.into_boxed_str()
        });
        self.reading.contents.pieces.push(Piece { span: span.clone(), replacement });
    }
}

/// Reports keys left in lines that are commented out. They belong to no entry, but are still in the file.
pub fn search_comments(reading: &mut Reading<'_>) {
    let (text, mut start) = (reading.text, 0);
    for line in text.split_inclusive('\n') {
        if ["//", "/*", "#"].iter().any(|mark| line.trim_start().starts_with(mark)) {
            for hit in secrets::scan_known_formats(line) {
                let message =
                    format!("a comment holds a secret ({}); remove it and rotate it", hit.label.unwrap_or("key"));
                reading.problem(&(start + hit.span.start..start + hit.span.end), message);
            }
        }
        start += line.len();
    }
}
