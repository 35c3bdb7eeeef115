//! Go's transports, the calls that bind an address, and what the SDKs' own handlers check.

use crate::engine::Machine;
use crate::engine::observed::{CheckKind, Strength};
use crate::engine::value::{Arguments, Atom, HOLES, Library, Value};
use crate::mcp::http::{EVERY_INTERFACE, Listening};
use crate::mcp::registry::is_mcp;
use crate::tables::listed;

/// The SDKs' handlers, each with the release from which it tests the Host header of a request over loopback.
const HANDLERS: [(&str, (u32, u32)); 4] = [
    ("NewStreamableHTTPHandler", (1, 4)),
    ("NewSSEHandler", (1, 6)),
    ("NewStreamableHTTPServer", (0, 56)),
    ("NewSSEServer", (0, 56)),
];
const STDIO: &str = "ServeStdio NewStdioServer StdioTransport NewStdioTransport NewStdioServerTransport IOTransport";

/// The call that made the SDK's handler that a value is, or is a part of.
pub fn mcp_handler<'p>(library: &'p Library<'p>) -> Option<&'p Library<'p>> {
    let is_handler = |it: &&Library<'_>| it.arguments.is_some() && HANDLERS.iter().any(|(name, _)| *name == it.name);
    library.chain().find(is_handler).filter(|_| is_mcp(library.root))
}

/// What the options of these names were given.
fn options<'p>(handler: &Library<'p>, names: &'static str) -> impl Iterator<Item = &'p Arguments<'p>> {
    let given = handler.arguments.into_iter().flat_map(Arguments::values).flat_map(Value::libraries);
    given.filter(move |option| listed(names, option.name)).filter_map(|option| option.arguments)
}

impl<'p> Machine<'_, 'p> {
    pub(super) fn listen_in_go(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (first, last, at) =
            (arguments.get(0), arguments.positional.last().copied().unwrap_or_default(), arguments.at);
        let receiver = callee.parent.filter(|it| it.arguments.is_some());
        let field = |this: &mut Self, name| {
            receiver.and_then(|it| it.arguments).map_or(Value::NONE, |it| this.option(it, name))
        };
        let (address, handler) = match (callee.root, callee.name) {
            (root, name) if is_mcp(root) && listed(STDIO, name) => {
                self.note_stdio(at);
                return None;
            }
            (root, name) if is_mcp(root) && HANDLERS.iter().any(|(known, _)| *known == name) => {
                self.seen.network.http.insert(at);
                return None;
            }
            // Its handler is followed when it listens.
            ("net/http", "Server") => return Some(first),
            ("net/http", "ListenAndServe" | "ListenAndServeTLS") if receiver.is_none() => (first, last),
            ("net/http", "Serve" | "ServeTLS") if receiver.is_none() => (bound_address(first), arguments.get(1)),
            ("net/http", "ListenAndServe" | "ListenAndServeTLS") => (field(self, "Addr"), field(self, "Handler")),
            ("net/http", "Serve" | "ServeTLS") => (bound_address(first), field(self, "Handler")),
            (_, "Start") if let Some(made) = mcp_handler(callee) => {
                let own = options(made, "WithHTTPServer WithStreamableHTTPServer").map(|it| self.option(it, "Handler"));
                let own = own.collect::<Vec<_>>().into_iter().find(|it| it.is_given());
                (first, own.unwrap_or_else(|| self.one(Atom::Library(made))))
            }
            (root, "Run" | "RunTLS" | "Start" | "StartTLS" | "Listen") if super::routes::is_router(root) => {
                (first, self.one(Atom::Library(receiver?)))
            }
            // Another SDK's transport is known by the address that it is given.
            (root, "NewSSEServerTransport" | "NewStreamableHTTPServerTransport" | "WithAddr") if is_mcp(root) => {
                let listening = Listening::new(self.hosts_of(first), EVERY_INTERFACE, Value::NONE, at);
                self.add_listener(Listening { is_sdk: true, ..listening });
                return None;
            }
            _ => return None,
        };
        let serves_mcp = self.call.is_none().then(|| self.serve_listener(handler, at)).flatten();
        let listening = Listening::new(self.hosts_of(address), EVERY_INTERFACE, Value::NONE, at);
        self.add_listener(Listening {
            is_sdk: serves_mcp == Some(true),
            serves_other: serves_mcp == Some(false),
            ..listening
        });
        Some(Value::UNKNOWN)
    }

    /// The hosts of addresses such as `localhost:80` and `:80`. With no address at all, Go listens everywhere.
    fn hosts_of(&mut self, address: Value<'p>) -> Value<'p> {
        let address = self.by_default(address);
        let hosts = address.texts().filter_map(|it| Some(it.rsplit_once(':')?.0.trim_matches(['[', ']'])));
        let known =
            hosts.filter(|host| !host.contains(HOLES)).map(|host| if host.is_empty() { EVERY_INTERFACE } else { host });
        let known = self.join_all(known.map(|host| self.one(Atom::Text(host))));
        known.or(if address.is_given() { Value::UNKNOWN } else { Value::NULL })
    }

    /// A request has come to an SDK's handler.
    pub(super) fn reach_mcp(&mut self, handler: &'p Library<'p>) {
        let Some(given) = handler.arguments else { return };
        let at = given.at;
        self.note_way(at);
        let since = HANDLERS.iter().find(|(name, _)| *name == handler.name).map(|(_, version)| *version);
        let version = self.program.manifests.go_modules.iter().find_map(|module| module.version_of(handler.root));
        let mut switches =
            options(handler, "WithDisableLocalhostProtection WithSSEDisableLocalhostProtection").map(|it| it.get(0));
        let switch = switches.next().unwrap_or_else(|| self.option(given, "DisableLocalhostProtection"));
        if !self.by_default(switch).is_set() && version.is_none_or(|it| Some(it) >= since) {
            let strength = if version.is_some() { Strength::Always } else { Strength::Unclear };
            self.add_check(CheckKind::Host, strength, format!("uses {}", handler.name), at);
        }
        if self.option(given, "CrossOriginProtection").is_given() {
            self.add_check(CheckKind::Origin, Strength::Always, "uses CrossOriginProtection".into(), at);
        }
        // Unless it is told otherwise, mcp-go lets any page read its stream of events.
        if handler.name == "NewSSEServer" && options(handler, "WithSSECORS").next().is_none() {
            self.note_cors(self.one(Atom::Text("*")), at);
        }
        let readers = options(handler, "WithHTTPContextFunc WithSSEContextFunc").map(|it| it.get(0));
        for reader in readers.chain([given.get(0)]).flat_map(Value::atoms) {
            self.follow_with_request(self.one(reader));
        }
        // The tools may test a credential that is passed on to them.
        let mut passed = Vec::new();
        self.go.context.into_iter().for_each(|all| self.taints_within(self.object(all), &mut passed));
        if passed.iter().any(|it| crate::mcp::http::holds_credential(it)) {
            self.add_check(CheckKind::Authentication, Strength::Unclear, "passes a header's credential on".into(), at);
        }
    }
}

/// The address that `net.Listen` was given.
fn bound_address(listener: Value<'_>) -> Value<'_> {
    let mut calls = listener.libraries().filter(|it| it.name == "Listen").filter_map(|it| it.arguments);
    calls
        .next()
        .and_then(|it| it.positional.iter().rfind(|it| it.texts().any(|it| it.contains(':'))).copied())
        .unwrap_or(Value::UNKNOWN)
}
