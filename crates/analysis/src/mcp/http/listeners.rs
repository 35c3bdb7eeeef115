//! The transports that a server starts, and the addresses that it binds.

use super::attachments::app_of;
use crate::engine::Machine;
use crate::engine::heap::Kind;
use crate::engine::value::{Atom, Value};
use crate::ir::At;

pub const LOOPBACK: [&str; 3] = ["127.0.0.1", "localhost", "::1"];
pub const EVERY_INTERFACE: &str = "0.0.0.0";

/// A call that binds an address.
pub struct Listening<'p> {
    pub host: Value<'p>,
    /// What the library binds when it is given no host.
    pub default_host: &'static str,
    /// The app that answers.
    pub served: Value<'p>,
    /// The SDK itself listens, so it certainly serves MCP.
    pub is_sdk: bool,
    /// It has no handler, as one that only tries a port.
    pub is_bare: bool,
    /// All that it serves was seen, and MCP is not among that.
    pub serves_other: bool,
    pub at: At,
}

impl<'p> Listening<'p> {
    pub fn new(host: Value<'p>, default_host: &'static str, served: Value<'p>, at: At) -> Self {
        Self { host, default_host, served, is_sdk: false, is_bare: false, serves_other: false, at }
    }
}

impl<'p> Machine<'_, 'p> {
    /// The addresses that a host is on default settings.
    pub fn default_hosts(&mut self, host: Value<'p>, fallback: &'static str) -> Vec<&'p str> {
        let host = self.by_default(host);
        if host.is_given() { host.literals().collect() } else { vec![fallback] }
    }

    pub fn add_listener(&mut self, listening: Listening<'p>) {
        let hosts = self.default_hosts(listening.host, listening.default_host);
        let mut parts = Vec::new();
        self.handlers_within(listening.served, 0, &mut parts);
        let parts = self.join_all(parts);
        // The package's own code may pass a request to any app.
        let is_opaque = listening.served.objects().any(|id| !matches!(self.heap.kind(id), Kind::List))
            || listening.served.libraries().any(|it| it.root.is_empty() || matches!(it.name, "createServer" | "http"))
                && self.is_function(parts);
        let settings = self.settings_needed();
        let is_default = !self.needs_setting();
        let network = &mut self.seen.network;
        let listeners = if self.call.is_some() { &mut network.late_listeners } else { &mut network.listeners };
        let listener = listeners.entry(listening.at).or_default();
        listener.hosts.extend(hosts.into_iter().map(str::to_owned));
        if !is_opaque && !listening.is_sdk {
            listener.apps.extend(parts.libraries().filter_map(app_of));
        }
        listener.settings.extend(settings);
        listener.is_default |= is_default;
        listener.is_sdk |= listening.is_sdk;
        listener.serves_other = listening.serves_other;
        listener.is_bare = listening.is_bare;
    }

    pub fn note_stdio(&mut self, at: At) {
        self.seen.network.is_stdio_default |= !self.needs_setting();
        self.seen.network.stdio.get_or_insert(at);
    }

    /// Notes a transport that is chosen by name, and gives whether it may be one over HTTP.
    pub fn note_named_transport(&mut self, name: Value<'p>, at: At) -> bool {
        let may_be_stdio = |name: Value<'p>| {
            name.is_none() || name.atoms().any(|it| !matches!(it, Atom::Text(name) if name != "stdio"))
        };
        if may_be_stdio(name) {
            let by_default = self.by_default(name);
            self.seen.network.is_stdio_default |= may_be_stdio(by_default) && !self.needs_setting();
            self.seen.network.stdio.get_or_insert(at);
        }
        name.atoms().any(|it| !matches!(it, Atom::Text("stdio") | Atom::Null))
    }
}
