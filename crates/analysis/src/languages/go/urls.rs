//! A `url.URL`, which is kept as the text that it was parsed from.

use crate::engine::Machine;
use crate::engine::value::{Arguments, Atom, Library, Taint, Value, View};
use crate::ir::{At, Expr, Target};

const SLASH: Value<'static> = Value(&[Atom::Text("/")]);

/// The engine's name for a field of a URL.
pub fn member_of<'p>(text: &Taint<'p>, name: &'p str) -> &'p str {
    match (text.view, name) {
        (View::Url, "Host") => "host",
        (View::Url, "Path" | "RawPath") => "pathname",
        (View::Url, "RawQuery" | "Fragment" | "User") => "query",
        _ => name,
    }
}

impl<'p> Machine<'_, 'p> {
    pub(super) fn url_method(&mut self, url: Value<'p>, name: &'p str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let at = arguments.at;
        Some(match name {
            "Hostname" => self.member(url, "hostname", at),
            "EscapedPath" | "RequestURI" => self.member(url, "pathname", at),
            "Port" | "IsAbs" => Value::UNKNOWN,
            "Query" if let Some(values) = self.parts(url) => values,
            "Query" => {
                let values = Library { root: "net/url", ..Library::unnamed(name) };
                self.one(Atom::Library(self.called(&values, arguments)))
            }
            "Parse" | "ResolveReference" => {
                let reference = self.as_url(arguments.get(0), at);
                self.resolve_url(reference, url)
            }
            "JoinPath" => self.joined_url(url, arguments.positional, at),
            "IsLoopback"
            | "IsPrivate"
            | "IsUnspecified"
            | "IsGlobalUnicast"
            | "IsMulticast"
            | "IsLinkLocalUnicast"
            | "IsLinkLocalMulticast" => self.address_test(url, at),
            _ => return None,
        })
    }

    /// `variable.Host = host`. Gives the host, for a struct that has such a field.
    pub(super) fn set_host(&mut self, variable: &'p str, host: Expr<'p>, at: At) -> Value<'p> {
        let (host, held) = (self.evaluate(host), self.variable(variable));
        if held.texts().any(|it| it.contains("://")) || held.taints().any(|it| it.view == View::Url) {
            let url = self.splice(&[Value(&[Atom::Text("https://")]), host, SLASH], at);
            self.bind(Target::Outer(variable), url);
        }
        host
    }

    pub(super) fn joined_url(&mut self, base: Value<'p>, parts: &[Value<'p>], at: At) -> Value<'p> {
        let all: Vec<_> = std::iter::once(base).chain(parts.iter().flat_map(|part| [SLASH, *part])).collect();
        self.splice(&all, at)
    }

    /// The text of a `url.URL{…}`.
    pub(super) fn as_url(&mut self, url: Value<'p>, at: At) -> Value<'p> {
        self.each(url, |this, atom| {
            let Atom::Object(id) = atom else { return this.one(atom) };
            let [host, path, query] = ["Host", "Path", "RawQuery"].map(|name| this.heap.get(id, name));
            let start = if host.is_none() { Value::NONE } else { Value(&[Atom::Text("https://")]) };
            let parts = [start, host, SLASH, path, Value(&[Atom::Text("?")]), query];
            let parts: Vec<_> =
                parts.into_iter().filter(|it| !it.is_none()).map(|it| this.loaded(it, Value::UNKNOWN)).collect();
            this.splice(&parts, at)
        })
    }
}
