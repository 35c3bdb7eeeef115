//! Noting where start-up leaves the package: for a library that gets its server, a process, or another server.

use mcpassay_model::source::CallKind;

use super::registry::is_mcp;
use crate::engine::Machine;
use crate::engine::heap::Kind;
use crate::engine::value::{Arguments, Library, Value};
use crate::tables::listed;

/// The SDKs' ways to reach a server by its URL.
const CLIENTS: &str = "StreamableHTTPClientTransport SSEClientTransport WebSocketClientTransport streamablehttp_client \
    streamable_http_client sse_client websocket_client StreamableHttpTransport SSETransport ProxyClient Client";
/// These also make the server that forwards.
const PROXIES: &str = "as_proxy create_proxy";

impl<'p> Machine<'_, 'p> {
    /// Looks at a library's call at start-up, which may open a client of another server.
    pub(super) fn note_departure(&mut self, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        let is_proxy = listed(PROXIES, callee.name);
        // In JavaScript a `Client` is given its name, and no address.
        let is_client = listed(CLIENTS, callee.name) && (callee.name != "Client" || self.is_python(arguments.at));
        if is_mcp(callee.root) && (is_proxy || is_client) {
            let mut texts = Vec::new();
            self.texts_within(arguments.get(0).or(arguments.keyword("url")), 0, &mut texts);
            self.seen.departures.clients.entry(arguments.at).or_default().extend(texts);
            self.seen.departures.serves_proxy |= is_proxy;
        }
    }

    pub(super) fn note_served_through(&mut self, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        self.seen.departures.served_through.entry(callee.root).or_insert(arguments.at);
    }

    /// Looks at a request or the start of a process.
    pub fn note_outside_call(&mut self, kind: CallKind, target: Value<'p>, arguments: &Arguments<'p>) {
        if self.call.is_some() {
            return;
        }
        let mut texts = Vec::new();
        if kind == CallKind::Request {
            self.texts_within(target, 0, &mut texts);
            self.seen.departures.requests.entry(arguments.at).or_default().extend(texts);
        } else {
            arguments.positional.iter().for_each(|value| self.texts_within(*value, 0, &mut texts));
            let words = texts.into_iter().flat_map(str::split_whitespace).collect();
            self.seen.departures.commands.insert((arguments.at, words));
        }
    }

    /// The texts of a value, of a list's items, and of what a library made it from, as in `require.resolve("name")`.
    fn texts_within(&mut self, value: Value<'p>, depth: u8, found: &mut Vec<&'p str>) {
        const DEEPEST: u8 = 3;
        const MOST: usize = 64;
        if depth > DEEPEST || found.len() > MOST {
            return;
        }
        found.extend(value.texts());
        let made_from = value.libraries().flat_map(Library::chain).filter_map(|it| Some(it.arguments?.get(0)));
        let mut inner: Vec<_> = made_from.collect();
        for id in value.objects() {
            match self.heap.kind(id) {
                Kind::List => inner.extend(self.items(self.object(id)).0),
                _ => inner.push(self.heap.get(id, "href")),
            }
        }
        inner.into_iter().for_each(|value| self.texts_within(value, depth + 1, found));
    }
}
