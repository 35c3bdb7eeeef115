//! Recognising registrations by their form, since the server is often just a parameter.

use crate::tables::listed;
use rustc_hash::FxHashSet;

use super::json_rpc::Reader;
use super::sdks;
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::observed::Offering;
use crate::engine::value::{Arguments, Atom, GLOBAL, Library, Value};
use crate::ir::At;
use crate::package::folder_of;

/// The members under which a definition keeps its handler, and its schema.
pub const HANDLERS: &str = "execute handler call run handle callback cb fn func function load invoke run_tool";
pub const SCHEMAS: &str = "inputSchema parameters input_schema schema paramsSchema argsSchema zodSchema";

/// The methods that register one thing.
const METHODS: &[(&str, Offering)] = &[
    ("tool registerTool registerToolTask registerAppTool addTool addTools add_tool", Offering::Tool),
    ("prompt registerPrompt addPrompt add_prompt", Offering::Prompt),
    ("resource registerResource addResource addResourceTemplate add_resource add_template", Offering::Resource),
];

/// The low-level handlers: by protocol method, by schema, and by Python's decorator.
const REQUESTS: &[(&str, Request)] = &[
    ("tools/list ListToolsRequestSchema list_tools on_list_tools", Request::List(Offering::Tool)),
    ("tools/call CallToolRequestSchema call_tool on_call_tool", Request::Call(Offering::Tool)),
    ("prompts/list ListPromptsRequestSchema list_prompts on_list_prompts", Request::List(Offering::Prompt)),
    ("prompts/get GetPromptRequestSchema get_prompt on_get_prompt", Request::Call(Offering::Prompt)),
    ("resources/list ListResourcesRequestSchema list_resources on_list_resources", Request::List(Offering::Resource)),
    ("resources/read ReadResourceRequestSchema read_resource on_read_resource", Request::Call(Offering::Resource)),
];

/// Calls whose tools come from somewhere other than the source.
const GENERATORS: &str = "from_openapi from_fastapi as_proxy create_proxy FastApiMCP FastMCPOpenAPI OpenAPIProvider";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    List(Offering),
    Call(Offering),
}

/// One thing that a server offers. A part that was not given is no value.
#[derive(Clone, Copy)]
pub struct Registration<'p> {
    pub kind: Offering,
    pub name: Value<'p>,
    pub description: Value<'p>,
    pub schema: Value<'p>,
    pub uri: Value<'p>,
    /// What holds its title and annotations.
    pub extras: Value<'p>,
    pub handler: Value<'p>,
    /// Where its server was made.
    pub server: Option<At>,
    pub at: At,
}

#[derive(Clone, Copy)]
pub struct RequestHandler<'p> {
    pub request: Request,
    pub handler: Value<'p>,
    pub convention: Convention<'p>,
    pub at: At,
}

/// How a low-level handler is given its request.
#[derive(Clone, Copy)]
pub enum Convention<'p> {
    /// As its language's SDK does it.
    Sdk,
    /// It takes a context and the request's parameters, as in the second Python SDK.
    WithContext,
    /// It is in the package's own table of methods.
    Table,
    /// The package's own code reads the message.
    Message(Reader<'p>),
}

impl Request {
    /// Its name in the protocol.
    pub fn method(self) -> &'static str {
        let names = REQUESTS.iter().find(|(_, request)| *request == self).map_or("", |(names, _)| names);
        names.split(' ').next().unwrap_or_default()
    }
}

pub fn request_of_method(method: &str) -> Option<Request> {
    if !matches!(method.split_once('/'), Some(("tools" | "prompts" | "resources", _))) {
        return None;
    }
    REQUESTS.iter().map(|(_, request)| *request).find(|request| request.method() == method)
}

#[derive(Default)]
pub struct Registry<'p> {
    pub registrations: Vec<Registration<'p>>,
    pub requests: Vec<RequestHandler<'p>>,
    /// A server that is mounted, its prefix, and the server that it is mounted on.
    pub mounts: Vec<(At, &'p str, Option<At>)>,
    /// Objects that have the form of a tool, whether or not they were seen to be registered.
    pub look_alikes: Vec<(Value<'p>, At)>,
    /// In Go a schema is enforced only for these registrations, unless the server does it for all.
    pub enforced: FxHashSet<At>,
    pub enforces_all: bool,
    /// Go's middleware and hooks, by the place of their code.
    pub onlookers: std::collections::BTreeMap<At, super::sdks::Onlooker<'p>>,
    known: FxHashSet<(At, &'p str, Option<At>)>,
}

impl Registry<'_> {
    pub fn is_enforced(&self, registration: At) -> bool {
        self.enforces_all || self.enforced.contains(&registration)
    }

    /// Whether no tool has been given to an SDK.
    pub fn is_empty(&self) -> bool {
        let has_dispatcher = self.requests.iter().any(|it| it.request == Request::Call(Offering::Tool));
        !has_dispatcher && self.registrations.iter().all(|it| it.kind != Offering::Tool)
    }
}

pub fn is_registering(name: &str) -> bool {
    name == "setRequestHandler" || METHODS.iter().any(|(names, _)| listed(names, name))
}

pub fn is_mcp(root: &str) -> bool {
    root.contains("mcp") || root.contains("modelcontextprotocol")
}

/// Whether this is an SDK's server class, or an instance of one.
pub fn is_server(library: &Library<'_>) -> bool {
    listed("FastMCP McpServer MCPServer Server NewMCPServer NewServer", library.name) && is_mcp(library.root)
}

/// Where the server that a member belongs to was made.
pub fn server_of<'p>(library: &'p Library<'p>) -> Option<At> {
    library.chain().find(|it| is_server(it))?.arguments.map(|it| it.at)
}

impl<'p> Machine<'_, 'p> {
    /// Gives the call's result if it registers something.
    pub(super) fn register(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let is_on_object = callee.chain().skip(1).any(|it| it.arguments.is_some());
        if self.call.is_some()
            || !(callee.root.is_empty() || is_mcp(callee.root) || (is_on_object && callee.root != GLOBAL))
        {
            return None;
        }
        let (name, first, at) = (callee.name, arguments.get(0), arguments.at);
        let request_named = |name: &str| REQUESTS.iter().find(|(names, _)| listed(names, name)).map(|it| it.1);
        if let Some((_, kind)) = METHODS.iter().find(|(names, _)| listed(names, name)) {
            return sdks::of(self, at).register(self, *kind, callee, arguments);
        }
        match name {
            "setRequestHandler" => {
                let request = first.libraries().map(|it| it.name).chain(first.literals()).find_map(request_named)?;
                self.add_request(request, *arguments.positional.last()?, Convention::Sdk, at);
                return Some(Value::NULL);
            }
            _ if callee.arguments.is_some() && self.is_function(first) => {
                self.add_request(request_named(name)?, first, Convention::Sdk, at);
                return Some(first);
            }
            "mount" | "import_server" => {
                let mounted = arguments.values().flat_map(|it| self.library_side(it)).find_map(server_of)?;
                let prefix = arguments.values().find_map(|it| it.literal()).unwrap_or_default();
                self.layer.registry.mounts.push((mounted, prefix, server_of(callee)));
                return Some(Value::NULL);
            }
            _ if listed(GENERATORS, name) => {
                _ = self.seen.tool_gaps.insert((format!("`{name}` makes tools at run time"), at))
            }
            _ if is_server(callee) && callee.arguments.is_none() => return self.make_server(callee, arguments),
            _ => {}
        }
        None
    }

    /// The library objects that a value is, or derives from.
    fn library_side(&self, value: Value<'p>) -> Vec<&'p Library<'p>> {
        value
            .libraries()
            .chain(value.objects().flat_map(|id| self.heap.get(id, crate::engine::classes::BASE).libraries()))
            .collect()
    }

    /// Reads what a server's constructor is given. Gives the server if that includes handlers, which are then not
    /// callbacks like any other.
    fn make_server(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let instructions = self.option(&arguments, "instructions");
        self.note_instructions(instructions, arguments.at);
        self.layer.lifespan = self.join(self.layer.lifespan, arguments.keyword("lifespan"));
        let before = self.progress;
        for (name, handler) in arguments.keywords {
            if let Some((_, request)) = REQUESTS.iter().find(|(names, _)| listed(names, name)) {
                self.add_request(*request, *handler, Convention::WithContext, arguments.at);
            }
        }
        for tool in
            Some(arguments.keyword("tools")).filter(|it| it.is_given()).map(|it| self.items(it).0).unwrap_or_default()
        {
            let one = self.arguments(&[tool], arguments.at);
            sdks::of(self, arguments.at).register(self, Offering::Tool, callee, one);
        }
        (self.progress > before).then(|| self.one(Atom::Library(self.called(callee, arguments))))
    }

    pub(super) fn note_instructions(&mut self, instructions: Value<'p>, at: At) {
        if let serde_json::Value::String(text) = self.described_by(instructions, at)
            && !self.seen.instructions.contains(&text)
        {
            self.seen.instructions.push(text);
        }
    }

    fn add_request(&mut self, request: Request, handler: Value<'p>, convention: Convention<'p>, at: At) {
        let handler = self.unwrapped(handler);
        let code = self.functions(handler).next().map(|(_, code)| code.at);
        code.into_iter().for_each(|at| self.start.leave_out(at));
        self.progress += 1;
        self.renew_allowance();
        // A factory that is called again registers the same handler, perhaps over better-known values.
        self.layer.registry.requests.retain(|it| (it.request, it.at) != (request, at) || code.is_none());
        self.layer.registry.requests.push(RequestHandler { request, handler, convention, at });
    }

    pub(super) fn add(&mut self, registration: Registration<'p>) {
        let code = self.functions(registration.handler).next().map(|(_, code)| code.at);
        code.into_iter().for_each(|at| self.start.leave_out(at));
        self.innermost(registration.handler).into_iter().for_each(|(_, code)| self.start.leave_out(code.at));
        self.progress += 1;
        self.renew_allowance();
        if self.layer.registry.known.insert((
            registration.at,
            registration.name.texts().next().unwrap_or_default(),
            code,
        )) {
            self.layer.registry.registrations.push(registration);
        }
    }

    /// A handler without the library wrappers around it.
    pub(super) fn unwrapped(&mut self, handler: Value<'p>) -> Value<'p> {
        self.each(handler, |this, atom| match atom {
            Atom::Library(Library { arguments: Some(given), .. }) => {
                given.values().find(|it| this.is_function(*it)).unwrap_or(handler)
            }
            other => this.one(other),
        })
    }

    /// The first of several members that a definition has.
    pub(super) fn part(&mut self, definition: Value<'p>, names: &'static str) -> Value<'p> {
        let mut found = Value::NONE;
        for atom in definition.atoms() {
            let own_name = |name: &'static str| match atom {
                Atom::Object(id) => match self.heap.kind(id) {
                    Kind::Instance { class, .. } if !self.inherited(class, name).is_none() => Some(name),
                    _ => self.member_named(id, name),
                },
                Atom::Library(it) => it.arguments.filter(|it| !it.keyword(name).is_none()).map(|_| name),
                _ => None,
            };
            let part = match (names.split(' ').find_map(own_name), atom) {
                (Some(name), Atom::Library(it)) => it.arguments.map_or(Value::NONE, |it| it.keyword(name)),
                (Some(name), _) => self.member(self.one(atom), name, At::default()),
                (None, _) => Value::NONE,
            };
            found = self.join(found, part);
        }
        found
    }

    /// An object's own name for a key of the protocol's. Go's fields start with a capital.
    pub(super) fn member_named(&self, id: Id, key: &'p str) -> Option<&'p str> {
        match self.heap.kind(id) {
            _ if !self.heap.get(id, key).is_none() => Some(key),
            Kind::Record { at } | Kind::Instance { at, .. } if self.program.language(at).rules().has_static_types => {
                self.heap.cells(id).iter().find(|it| it.0.eq_ignore_ascii_case(key) && !it.1.is_none()).map(|it| it.0)
            }
            _ => None,
        }
    }

    /// A registration from an object that holds all its parts.
    pub(super) fn registration_of(&mut self, kind: Offering, definition: Value<'p>, at: At) -> Registration<'p> {
        let handler = self.part(definition, HANDLERS).or(self.own_functions(definition));
        // Some keep the listing's entry in a member of its own.
        let inner = self.part(definition, "schema definition tool metadata spec");
        let definition = if self.part(definition, "name").is_none() && !self.part(inner, "name").is_none() {
            inner
        } else {
            definition
        };
        Registration {
            kind,
            name: self.part(definition, "name").or(Value::UNKNOWN),
            description: self.part(definition, "description"),
            schema: self.part(definition, SCHEMAS),
            uri: self.part(definition, "uriTemplate uri"),
            extras: definition,
            handler: self.unwrapped(handler),
            server: None,
            at: definition
                .objects()
                .find_map(|id| if let Kind::Record { at } = self.heap.kind(id) { Some(at) } else { None })
                .or(definition.libraries().find_map(|it| Some(it.arguments?.at)))
                .filter(|it| it.end > 0)
                .unwrap_or(at),
        }
    }

    /// The functions among a record's members. One of them is the handler, whatever the package calls it.
    fn own_functions(&self, definition: Value<'p>) -> Value<'p> {
        let records = definition.objects().filter(|id| matches!(self.heap.kind(*id), Kind::Record { .. }));
        let members = records.flat_map(|id| self.heap.members(id)).map(|(_, member)| member);
        self.join_all(members.filter(|member| self.functions(*member).any(|(_, code)| !code.parameters.is_empty())))
    }

    /// Notes an object that has a name, a description and a schema, as a listing's entry has.
    pub(super) fn note_object(&mut self, id: Id, at: At) {
        let has = |names: &'static str| names.split(' ').any(|name| self.member_named(id, name).is_some());
        if self.call.is_none()
            && ((has("name") && has("description") && has(SCHEMAS)) || (has("schema definition tool") && has(HANDLERS)))
        {
            self.layer.registry.look_alikes.push((self.object(id), at));
        }
    }

    /// The same for a library's `Tool(…)`. A server that is handed to another library may be given tools there.
    pub(super) fn note_library_object(&mut self, callee: &'p Library<'p>, made: Value<'p>, arguments: &Arguments<'p>) {
        const OBSERVERS: &str = "global @sentry/node @sentry/core @sentry/cloudflare uvicorn starlette fastapi asyncio anyio typing \
            logging atexit signal inspect contextlib dataclasses threading functools weakref opentelemetry";
        if self.call.is_some() {
            return;
        }
        if callee.name == "Tool" && !arguments.keyword("name").is_none() {
            self.layer.registry.look_alikes.push((made, arguments.at));
        }
        let is_sdk = matches!(callee.root, "mcp" | "fastmcp" | "") || callee.root.contains("modelcontextprotocol/");
        // In Go the server also goes to its own SDK's other packages, and to the standard library.
        let is_near = |server: &Library<'_>| {
            self.rules().has_static_types
                && (folder_of(server.root) == folder_of(callee.root) || !callee.root.contains('.'))
        };
        let is_handed = || {
            arguments
                .values()
                .flat_map(|it| it.libraries())
                .any(|it| is_server(it) && it.arguments.is_some() && !is_near(it))
        };
        if !is_sdk && is_handed() && !listed(OBSERVERS, callee.root) {
            self.note_served_through(callee, arguments);
            self.seen
                .tool_gaps
                .insert((format!("the server is handed to `{}`, which may add tools", callee.label()), arguments.at));
        }
    }
}
