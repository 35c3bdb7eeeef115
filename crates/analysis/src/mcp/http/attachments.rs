//! The middleware and routes that are attached to an app. Only these are given a request, so a check that is written
//! and never attached counts for nothing.

use crate::engine::Machine;
use crate::engine::heap::Kind;
use crate::engine::value::{Arguments, Atom, Facts, Library, Value};
use crate::ir::At;
use crate::mcp::sdks;

/// The most attachments that are followed, and how deep a handler may lie in lists, options and wrappers.
const MAX_ATTACHMENTS: usize = 600;
const DEEPEST: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It sees every request below its path.
    Middleware,
    /// It sees those that no earlier route has answered, as in express.
    OrderedMiddleware,
    /// It is the SDK's kind of middleware, which refuses a message by raising an error.
    MessageFilter,
    /// It runs before the routes of its app, and not before the apps that are mounted there.
    Dependency,
    Route,
    /// A route that leads to another app.
    Mount,
}

#[derive(Clone, Copy)]
pub struct Attachment<'p> {
    pub role: Role,
    /// Where its app was made.
    pub app: Option<At>,
    pub path: Option<&'p str>,
    /// The framework's package.
    framework: &'p str,
    handlers: Value<'p>,
    /// What held where it was attached.
    pub facts: Facts<'p>,
    /// One of its handlers was seen to pass the request to MCP.
    pub serves_mcp: bool,
    pub at: At,
}

/// The attachment whose handler is being followed.
#[derive(Clone, Copy)]
pub struct Running {
    pub index: usize,
    pub function: At,
}

/// Where the app that a method belongs to was made.
pub fn app_of<'p>(method: &'p Library<'p>) -> Option<At> {
    if method.root.is_empty() {
        return None;
    }
    let calls = method.chain().filter_map(|it| Some((it.name, it.arguments?.at)));
    let calls: Vec<_> = calls.collect();
    // An app that an SDK's server makes is another thing than that server.
    calls.iter().find(|(name, _)| name.ends_with("_app")).or(calls.last()).map(|(_, at)| *at)
}

impl<'p> Machine<'_, 'p> {
    /// Attaches the functions and the libraries' middleware among `values`.
    pub fn attach(&mut self, role: Role, method: &'p Library<'p>, app: Option<At>, values: &[Value<'p>], at: At) {
        let path = values.iter().find_map(|it| it.literal()).filter(|it| it.starts_with('/'));
        let mut parts = Vec::new();
        values.iter().for_each(|value| self.handlers_within(*value, 0, &mut parts));
        let handlers = self.join_all(parts);
        let inner: Vec<At> = handlers.libraries().filter_map(app_of).collect();
        self.layer.http.mounts.extend(app.into_iter().flat_map(|app| inner.iter().map(move |it| (app, *it))));
        if self.layer.http.attachments.len() >= MAX_ATTACHMENTS {
            let reason = format!("only the first {MAX_ATTACHMENTS} routes are followed");
            return self.seen.gap(reason, At::default());
        }
        let framework = method.root;
        let attachment = Attachment { role, app, path, framework, handlers, facts: self.facts, serves_mcp: false, at };
        self.layer.http.attachments.push(attachment);
    }

    /// An attachment that is followed at once, as one step of a way.
    pub(super) fn add_step(&mut self, facts: Facts<'p>, at: At) -> usize {
        let (role, handlers, all) = (Role::Route, Value::NONE, &mut self.layer.http.attachments);
        all.push(Attachment { role, app: None, path: None, framework: "", handlers, facts, serves_mcp: false, at });
        all.len() - 1
    }

    /// The functions, instances and library objects in a value.
    pub(super) fn handlers_within(&mut self, value: Value<'p>, depth: usize, found: &mut Vec<Value<'p>>) {
        for atom in value.atoms() {
            let inner: Vec<Value<'p>> = match atom {
                Atom::Bound(_) => {
                    found.push(self.one(atom));
                    continue;
                }
                Atom::Library(library) => {
                    found.push(self.one(atom));
                    library.chain().filter_map(|it| it.arguments).flat_map(Arguments::values).collect()
                }
                Atom::Object(id) => match self.heap.kind(id) {
                    Kind::List => self.items(self.one(atom)).0,
                    Kind::Record { .. } => self.heap.members(id).into_iter().map(|(_, member)| member).collect(),
                    Kind::Function { .. } | Kind::Instance { .. } => {
                        found.push(self.one(atom));
                        continue;
                    }
                    _ => continue,
                },
                _ => continue,
            };
            if depth < DEEPEST {
                inner.into_iter().for_each(|value| self.handlers_within(value, depth + 1, found));
            }
        }
    }

    /// Calls the handlers that have been attached since the last time. Gives whether there were any.
    pub fn follow_attachments(&mut self) -> bool {
        let first = self.layer.http.followed;
        while let Some(attachment) = self.layer.http.attachments.get(self.layer.http.followed).copied() {
            let index = self.layer.http.followed;
            self.layer.http.followed += 1;
            for atom in attachment.handlers.atoms() {
                self.follow_handler(index, attachment, atom);
            }
        }
        self.layer.http.followed > first
    }

    fn follow_handler(&mut self, index: usize, attachment: Attachment<'p>, atom: Atom<'p>) {
        let sdk = sdks::of(self, attachment.at);
        let outer = self.layer.http.running;
        let facts = std::mem::take(&mut self.facts);
        if let Atom::Library(library) = atom {
            self.layer.http.running = Some(Running { index, function: attachment.at });
            sdk.note_middleware(self, library, attachment.at);
        }
        for handler in sdk.request_handlers(self, self.one(atom), attachment.at) {
            let Some((_, code)) = self.functions(handler).next() else { continue };
            self.layer.http.running = Some(Running { index, function: code.at });
            self.call_apart(code.at, |this| {
                let arguments = sdk.request_arguments(this, handler, attachment.framework, attachment.at);
                let answer = this.call(handler, Value::NONE, arguments);
                this.note_answer(answer, code.at);
            });
        }
        self.layer.http.running = outer;
        self.facts = facts;
    }

    /// Notes that MCP is put on HTTP here, and that the route being followed leads to it.
    pub fn note_mcp_over_http(&mut self, at: At) {
        self.seen.network.http.insert(at);
        self.note_mcp_route();
    }

    pub fn is_in_route(&self) -> bool {
        self.layer.http.running.is_some()
    }

    pub fn note_mcp_route(&mut self) {
        let http = &mut self.layer.http;
        if let Some(attachment) = http.running.and_then(|it| http.attachments.get_mut(it.index)) {
            attachment.serves_mcp = true;
        }
    }
}
