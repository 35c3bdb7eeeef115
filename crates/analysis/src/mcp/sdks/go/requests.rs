//! An HTTP request as Go's handlers are given it.

use crate::engine::Machine;
use crate::engine::value::{Arguments, Library, Value};
use crate::ir::At;
use crate::languages::go::Type;
use crate::tables::listed;

const fn type_named(root: &'static str, name: &'static str) -> Library<'static> {
    Library { root, name, parent: None, arguments: None, depth: 0 }
}

impl<'p> Machine<'_, 'p> {
    fn http_request(&mut self, at: At) -> Value<'p> {
        let (query, [path, method]) = (self.query_reader(), self.request_line());
        let url = self.struct_of(&type_named("net/url", "Received"), &[("Query", query), ("Path", path)], at);
        let members = [
            ("Header", self.request_headers()),
            ("Host", self.request_header("host", at)),
            ("URL", url),
            ("Method", method),
            ("FormValue", query),
        ];
        self.struct_of(&type_named("net/http", "Request"), &members, at)
    }

    /// What a function is given for a request, unless it takes neither a request nor a framework's context.
    pub(super) fn http_arguments(&mut self, function: Value<'p>, at: At) -> Option<Arguments<'p>> {
        let mut given = Vec::new();
        for kind in self.parameter_types(function) {
            given.push(match self.pointed_type(kind) {
                Type::Library(Library { root: "net/http", name: "Request", .. }) => self.http_request(at),
                Type::Library(context) if listed("Context Ctx", context.name) && context.root != "context" => {
                    let (header, query) = (self.header_reader(), self.query_reader());
                    let mut members = vec![("GetHeader", header), ("Query", query), ("QueryParam", query)];
                    members.extend((context.name == "Ctx").then_some(("Get", header)));
                    // It is a field in gin, and a method in echo.
                    let request = self.http_request(at);
                    members.push((if context.root.contains("gin") { "Request" } else { "<request>" }, request));
                    self.struct_of(context, &members, at)
                }
                _ => Value::UNKNOWN,
            });
        }
        given.iter().any(|it| it.objects().next().is_some()).then(|| self.arguments(&given, at))
    }

    /// The methods of such a request.
    pub(super) fn read_http_request(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        if !listed("Request WithContext Clone BasicAuth", callee.name) {
            return None;
        }
        let receiver = callee.parent?.arguments?.get(0);
        let held = |this: &Self, name| {
            Some(this.join_all(receiver.objects().map(|id| this.heap.get(id, name)))).filter(|it| !it.is_none())
        };
        match callee.name {
            "Request" => held(self, "<request>"),
            "BasicAuth" => {
                held(self, "FormValue")?;
                let credential = self.request_header("authorization", arguments.at);
                Some(self.results(&[credential, credential, self.test(self.truth(credential))]))
            }
            _ => held(self, "FormValue").map(|_| receiver),
        }
    }
}
