//! A request as a value. Its headers and its query are the caller's, whatever the variables that hold them are called.

use crate::engine::Machine;
use crate::engine::value::{Arguments, Atom, GLOBAL, Library, Origin, Taint, Value};
use crate::ir::At;
use crate::tables::listed;

/// The library that a request's own methods belong to. Each is named for the part that it reads.
const REQUEST: &str = "<request>";
pub const HEADERS: &str = "headers";
/// The names of a request's path and of its method.
pub const REQUEST_LINE: [&str; 2] = ["url", "method"];
const QUERY: &str = "query";

impl<'p> Machine<'_, 'p> {
    fn request_part(&self, part: &'static str) -> Value<'p> {
        self.taint(Taint::new(Origin::Header, part))
    }

    pub fn request_headers(&self) -> Value<'p> {
        self.request_part(HEADERS)
    }

    /// A request's path and its method.
    pub fn request_line(&self) -> [Value<'p>; 2] {
        REQUEST_LINE.map(|part| self.request_part(part))
    }

    /// A function that gives the header of a name.
    pub fn header_reader(&self) -> Value<'p> {
        self.library_value(REQUEST, HEADERS, None)
    }

    pub fn query_reader(&self) -> Value<'p> {
        self.library_value(REQUEST, QUERY, None)
    }

    /// A request as Node, express, koa, fastify, the Fetch API, Starlette, Flask and aiohttp give it. It also serves as
    /// an ASGI scope.
    pub fn request(&mut self, at: At) -> Value<'p> {
        let headers = self.request_part(HEADERS);
        let query = self.request_part(QUERY);
        let read_header = self.header_reader();
        let mut members = vec![("headers", headers), ("query", query), ("query_params", query), ("args", query)];
        members.extend([("header", read_header), ("get", read_header), ("url", self.request_part("url"))]);
        let inner = self.record(&members, at);
        members.extend(["raw", "req", "request", "scope"].map(|name| (name, inner)));
        self.record(&members, at)
    }

    /// Hono's context, whose request has methods where others have members.
    pub fn hono_context(&mut self, at: At) -> Value<'p> {
        let members = [
            ("header", self.header_reader()),
            ("query", self.query_reader()),
            ("url", self.request_part("url")),
            ("raw", self.request(at)),
        ];
        let request = self.record(&members, at);
        self.record(&[("req", request)], at)
    }

    pub fn request_header(&mut self, name: &'p str, at: At) -> Value<'p> {
        self.keyed(self.request_part(HEADERS), name, at)
    }

    /// The calls that read a request, wrap one, or compare a part of one.
    pub fn request_call(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (first, at) = (arguments.get(0), arguments.at);
        let is_from_request = |value: Value<'p>| value.taints().any(|it| it.origin == Origin::Header);
        match (callee.root, callee.name) {
            (REQUEST, part) => {
                let part = self.request_part(if part == QUERY { QUERY } else { HEADERS });
                Some(if first.is_none() { part } else { self.index(part, first, at) })
            }
            ("fastmcp", "get_http_headers") => Some(self.request_part(HEADERS)),
            ("fastmcp" | "", "get_http_request") => Some(self.request(at)),
            ("starlette" | "fastapi", "Request" | "HTTPConnection") if !first.is_none() => Some(self.request(at)),
            ("starlette", "Headers") => Some(self.request_part(HEADERS)),
            (GLOBAL, "Headers" | "dict" | "fromEntries") if is_from_request(first) => Some(first),
            (_, "timingSafeEqual" | "compare_digest") if arguments.values().any(is_from_request) => {
                Some(self.equality(first, arguments.get(1), at))
            }
            _ => None,
        }
    }

    /// The members of Flask's global request.
    pub fn request_member(&mut self, object: Value<'p>, name: &'p str) -> Option<Value<'p>> {
        let [Atom::Library(Library { name: "request", root, .. })] = object.0 else { return None };
        match name {
            "headers" if listed("flask quart", root) => Some(self.request_part(HEADERS)),
            "args" if listed("flask quart", root) => Some(self.request_part(QUERY)),
            _ => None,
        }
    }
}
