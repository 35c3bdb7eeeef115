//! Go's handlers wrap each other, so a request is passed along them as it would be, from a listener to MCP.

use rustc_hash::FxHashMap;

use super::listeners::mcp_handler;
use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::marks::Mark;
use crate::engine::observed::{CheckKind, Strength};
use crate::engine::value::{Arguments, Atom, Facts, Library, Value};
use crate::ir::At;
use crate::mcp::http::app_of;
use crate::tables::listed;

const ROUTERS: &str = "github.com/gin-gonic/gin github.com/go-chi/chi github.com/gorilla/mux github.com/labstack/echo github.com/gofiber/fiber";
const ROUTING: &str =
    "Handle HandleFunc Handler HandlerFunc Mount Any All Match Method GET POST DELETE Get Post Delete NoRoute";
/// The most handlers that one request is passed through.
const LONGEST_WAY: usize = 24;

pub fn is_router(root: &str) -> bool {
    listed(ROUTERS, root)
}

/// chi gives a group to a function, where others are given the group's middleware.
fn takes_callback(method: &Library<'_>) -> bool {
    method.root.ends_with("/chi") && listed("Route Group", method.name)
}

#[derive(Default)]
pub struct Routers<'p> {
    routes: Vec<Route<'p>>,
    /// The handlers that the request is now in.
    entered: Vec<Atom<'p>>,
    /// Those that the current one has passed it to. Doing that again on another path would show nothing new.
    passed_to: Vec<Atom<'p>>,
    /// The request has come to something that is not known.
    is_lost: bool,
    /// What held where each closure was made.
    pub made_under: FxHashMap<Id, Facts<'p>>,
}

/// A route, or the middleware of a router.
#[derive(Clone, Copy)]
struct Route<'p> {
    method: &'p Library<'p>,
    given: Arguments<'p>,
    facts: Facts<'p>,
    is_served: bool,
}

impl<'p> Route<'p> {
    fn is_middleware(&self) -> bool {
        listed("Use Pre", self.method.name)
    }

    /// The calls that made its router and its groups, the latest first.
    fn groups(&self) -> impl Iterator<Item = &'p Arguments<'p>> + use<'p> {
        self.method.chain().filter_map(|link| link.arguments)
    }
}

impl<'p> Machine<'_, 'p> {
    /// A call that adds a route, middleware or a group.
    pub(super) fn route(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        if callee.name == "ServeHTTP" && self.is_in_route() {
            return Some(self.serve(self.one(Atom::Library(callee.parent?))));
        }
        let is_of_mux = callee.root == "net/http" && listed("Handle HandleFunc", callee.name);
        if self.call.is_some() || !(is_of_mux || is_router(callee.root)) {
            return None;
        }
        let made = self.one(Atom::Library(self.called(callee, arguments)));
        let last = arguments.positional.last().copied().unwrap_or_default();
        let route = Route { method: callee, given: arguments, facts: self.facts, is_served: false };
        match callee.name {
            _ if takes_callback(callee) => _ = self.call(last, Value::NONE, self.arguments(&[made], arguments.at)),
            "Group" | "With" | "WrapH" | "WrapF" | "WrapHandler" | "WrapMiddleware" => {}
            "HandlerFunc" if callee.owner() == callee.root => return None,
            name if route.is_middleware() || listed(ROUTING, name) && last.texts().next().is_none() => {
                self.layer.routers.routes.push(route)
            }
            _ => return None,
        }
        Some(made)
    }

    /// Passes a request to a listener's handler. Gives whether that serves MCP, if that is known.
    pub(super) fn serve_listener(&mut self, handler: Value<'p>, at: At) -> Option<bool> {
        self.layer.routers.is_lost = false;
        self.layer.routers.passed_to.clear();
        let has_way = self.ways_from(Some(at), |this| match handler.is_given() {
            true => _ = this.serve(handler),
            false => this.serve_routes(None),
        });
        (has_way || !self.layer.routers.is_lost).then_some(has_way)
    }

    /// The routers that no listener was seen to serve.
    pub(in crate::mcp) fn serve_remaining_routes(&mut self) {
        for index in 0..self.layer.routers.routes.len() {
            let route = self.layer.routers.routes[index];
            if !route.is_served && !route.is_middleware() {
                self.within(self.scope, route.given.at, |this| {
                    this.ways_from(None, |this| this.serve_routes(app_of(route.method)))
                });
            }
        }
    }

    pub(in crate::mcp) fn serve(&mut self, handler: Value<'p>) -> Value<'p> {
        let handler = self.without_opting_out(handler);
        for atom in handler.atoms().filter(|it| !matches!(it, Atom::Null | Atom::Test(_) | Atom::Text(_))) {
            let Routers { entered, passed_to, .. } = &mut self.layer.routers;
            if entered.len() < LONGEST_WAY && !entered.iter().chain(&*passed_to).any(|it| it.is_identical(&atom)) {
                entered.push(atom);
                let earlier = std::mem::take(passed_to);
                let made_under =
                    if let Atom::Object(id) = atom { self.layer.routers.made_under.get(&id).copied() } else { None };
                let at = self.functions(self.one(atom)).next().map_or(self.here(), |(_, code)| code.at);
                self.as_step(made_under.unwrap_or_default(), at, |this| this.serve_one(atom));
                self.layer.routers.entered.pop();
                self.layer.routers.passed_to = [earlier, vec![atom]].concat();
            }
        }
        Value::NULL
    }

    /// Where the default settings wrap a handler, the bare one is what a user must ask for.
    fn without_opting_out(&self, handler: Value<'p>) -> Value<'p> {
        let now = self.facts_of_step();
        let adds = |facts, mark: Mark| mark.subjects(facts).any(|it| !mark.subjects(now).any(|known| known == it));
        let is_default = |id: &Id| {
            self.layer.routers.made_under.get(id).is_some_and(|it| adds(it, Mark::Unset) && !adds(it, Mark::Changed))
        };
        let Some(wrapper) = handler.objects().filter(is_default).max() else { return handler };
        self.join_all(handler.objects().filter(|id| *id >= wrapper).map(|id| self.object(id)))
    }

    fn serve_one(&mut self, atom: Atom<'p>) {
        let handler = self.one(atom);
        match atom {
            Atom::Library(library) => self.serve_library(library),
            Atom::Object(id) if let Some(kind) = self.heap.get(id, crate::engine::classes::BASE).libraries().next() => {
                self.serve_library(kind)
            }
            Atom::Object(id) if matches!(self.heap.kind(id), Kind::Instance { .. }) => {
                let method = self.member(handler, "ServeHTTP", self.here());
                self.serve(method);
            }
            _ if !self.is_function(handler) => self.layer.routers.is_lost = true,
            _ if self.follow_with_request(handler) => {}
            // Middleware that is given the next handler, and gives one.
            _ => {
                let wrapper = self.perhaps(|this| this.call(handler, Value::NONE, Arguments::unknown(this.here())));
                self.serve(wrapper);
            }
        }
    }

    /// Gives whether the value is a function that takes a request.
    pub(super) fn follow_with_request(&mut self, function: Value<'p>) -> bool {
        let Some(at) = self.functions(function).next().map(|(_, code)| code.at) else { return false };
        let Some(arguments) = self.http_arguments(function, at) else { return false };
        // However costly it was on another route, its checks count on this one too.
        self.costs.remove(&at);
        self.call_apart(at, |this| _ = this.call(function, Value::NONE, arguments));
        true
    }

    fn serve_library(&mut self, library: &'p Library<'p>) {
        if let Some(handler) = mcp_handler(library) {
            return self.reach_mcp(handler);
        }
        let is_mux = library.chain().any(|it| it.name.ends_with("ServeMux"));
        let made_by = library.chain().filter(|it| it.arguments.is_some()).last().map_or("", |it| it.name);
        if is_mux
            || (is_router(library.root)
                && listed("New Default NewRouter NewMux Engine Router RouterGroup Mux Echo Group App", made_by))
        {
            return self.serve_routes(app_of(library));
        }
        self.note_go_middleware(library);
        let mut inner = Vec::new();
        let given = library.chain().filter_map(|it| it.arguments).flat_map(Arguments::values);
        given.for_each(|value| {
            inner.extend(value.atoms().filter(|it| matches!(it, Atom::Library(_) | Atom::Object(_) | Atom::Bound(_))))
        });
        inner.retain(|atom| match *atom {
            Atom::Library(other) => other.chain().any(|it| it.arguments.is_some()) && !other.name.starts_with("With"),
            Atom::Object(id) if let Kind::Instance { class, .. } = self.heap.kind(id) => {
                !self.heap.get(class, "ServeHTTP").is_none()
            }
            _ => self.http_arguments(self.one(*atom), self.here()).is_some(),
        });
        self.layer.routers.is_lost |= inner.is_empty()
            && (library.name == "Handler" || !listed("net/http", library.root))
            && !library.root.contains("prom");
        inner.into_iter().for_each(|atom| _ = self.serve(self.one(atom)));
    }

    /// What a library's middleware checks, by its name.
    fn note_go_middleware(&mut self, library: &'p Library<'p>) {
        for (link, given) in library.chain().filter_map(|it| Some((it, it.arguments?))) {
            let is_named = |word| [link.name, link.root].iter().any(|it| it.to_ascii_lowercase().contains(word));
            let (kind, strength) = match link.name {
                "RequireBearerToken" | "BasicAuth" | "KeyAuth" | "KeyAuthWithConfig" => {
                    (CheckKind::Authentication, Strength::Always)
                }
                "NewCrossOriginProtection" | "CrossOriginProtection" => (CheckKind::Origin, Strength::Always),
                _ if is_named("cors") => {
                    let origins = self.any_option(given, "AllowedOrigins AllowOrigins AllowAllOrigins");
                    let is_open = listed("AllowAll Default CORS", link.name) && given.positional.is_empty();
                    self.note_cors(if is_open { self.one(Atom::Text("*")) } else { origins }, given.at);
                    continue;
                }
                _ if (is_named("auth") || is_named("jwt")) && !link.name.contains("Metadata") => {
                    (CheckKind::Authentication, Strength::Unclear)
                }
                _ => continue,
            };
            self.add_check(kind, strength, format!("uses {}", link.name), given.at);
        }
    }

    fn serve_routes(&mut self, app: Option<At>) {
        for index in 0..self.layer.routers.routes.len() {
            let route = self.layer.routers.routes[index];
            if app_of(route.method) != app || route.is_middleware() {
                continue;
            }
            self.layer.routers.routes[index].is_served = true;
            if !self.may_lead_to_mcp(&route) {
                continue;
            }
            // Only gin lets the order decide: it gives a route the middleware that is there by then.
            let is_in_time = |at: usize| at < index || !route.method.root.ends_with("gin");
            let stands_before = |(at, it): &(usize, &Route<'p>)| {
                let is_around = |own: &Arguments<'p>| route.groups().any(|group| group.at == own.at);
                it.is_middleware() && is_in_time(*at) && it.groups().next().is_some_and(is_around)
            };
            let used =
                self.layer.routers.routes.iter().enumerate().filter(stands_before).map(|(_, it)| (it.given, it.facts));
            let of_groups = route
                .method
                .chain()
                .filter(|it| !takes_callback(it))
                .filter_map(|it| Some((*it.arguments?, route.facts)));
            let all: Vec<_> = used.chain(of_groups).chain([(route.given, route.facts)]).collect();
            self.layer.routers.passed_to.clear();
            self.as_route(route.given.at, |this| {
                for (given, facts) in all {
                    for handler in
                        given.values().filter(|it| it.objects().next().is_some() || it.texts().next().is_none())
                    {
                        this.as_step(facts, given.at, |this| _ = this.serve(handler));
                    }
                }
            });
        }
    }

    /// A large application has many routes, and following them all would use up the budget.
    fn may_lead_to_mcp(&self, route: &Route<'p>) -> bool {
        let is_named =
            |text: &str| ["mcp", "MCP", "Mcp", "sse", "SSE", "ServeHTTP"].iter().any(|word| text.contains(word));
        let is_likely = |value: Value<'p>| {
            let mut code = self.functions(value).map(|(_, code)| self.program.source(code.at));
            let is_other = |atom| match atom {
                Atom::Object(id) => !matches!(self.heap.kind(id), Kind::Function { .. }),
                other => matches!(other, Atom::Library(_) | Atom::Unknown),
            };
            code.any(is_named) || value.texts().any(|path| path == "/" || is_named(path)) || value.atoms().any(is_other)
        };
        route.given.values().any(is_likely)
    }
}
