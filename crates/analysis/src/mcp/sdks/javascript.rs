//! The TypeScript SDK and the fastmcp library, served by Node, express, koa, fastify, hono, Bun or Deno.

use super::{CONTEXT, Sdk};
use crate::engine::Machine;
use crate::engine::observed::{CheckKind, Offering, Strength};
use crate::engine::value::{Arguments, Atom, GLOBAL, Library, Value};
use crate::ir::At;
use crate::mcp::http::{EVERY_INTERFACE, LOOPBACK, Listening, Role, app_of};
use crate::mcp::registry::{Registration, RequestHandler, SCHEMAS, is_mcp, is_server};
use crate::tables::listed;

const OVER_HTTP: &str = "SSEServerTransport StreamableHTTPServerTransport WebStandardStreamableHTTPServerTransport \
    NodeStreamableHTTPServerTransport StreamableHTTPTransport createMcpHandler";
const FRAMEWORKS: &str =
    "express http https http2 fastify koa @koa/router koa-router hono polka restify @hapi/hapi @nestjs/core";
/// The SDK's factories of apps, which check the Host header if they are made for loopback or given `allowedHosts`.
const APP_FACTORIES: &str = "createMcpExpressApp createMcpHonoApp createMcpFastifyApp";
const AUTHENTICATORS: &str = "requireBearerAuth bearerAuth basicAuth express-basic-auth expressjwt jwt jwk koa-jwt \
    express-oauth2-jwt-bearer authenticate @fastify/bearer-auth";

pub struct JavaScript;

/// Whether a method may be that of a web framework's app.
fn is_of_app<'p>(method: &'p Library<'p>) -> bool {
    method.root.is_empty() || listed(FRAMEWORKS, method.root) || method.chain().any(|it| listed(APP_FACTORIES, it.name))
}

impl Sdk for JavaScript {
    fn register<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        kind: Offering,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let given = arguments.positional.get(usize::from(callee.name == "registerAppTool")..)?;
        let registration = match *given {
            [definitions] if callee.name.starts_with("add") => {
                let all = if callee.name == "addTools" { machine.items(definitions).0 } else { vec![definitions] };
                for definition in
                    all.iter().flat_map(|it| it.atoms()).filter(|it| !matches!(it, Atom::Null | Atom::Test(_)))
                {
                    let registration = machine.registration_of(kind, machine.one(definition), arguments.at);
                    machine.add(registration);
                }
                return Some(Value::NULL);
            }
            [definition, handler] if definition.objects().next().is_some() => {
                Registration { handler, ..machine.registration_of(kind, definition, arguments.at) }
            }
            [name, ref middle @ .., handler]
                if is_mcp(callee.root) || name.texts().next().is_some() || machine.is_function(handler) =>
            {
                let is_text = |it: &&Value<'p>| it.texts().next().is_some() || it.taints().next().is_some();
                let (uri, middle) = if kind == Offering::Resource {
                    middle.split_first().map_or((Value::NONE, middle), |it| (*it.0, it.1))
                } else {
                    (Value::NONE, middle)
                };
                let uri = uri.libraries().find_map(|template| Some(template.arguments?.get(0))).unwrap_or(uri);
                let mut objects = middle.iter().filter(|it| !is_text(it)).copied();
                let (first, second) = (objects.next().unwrap_or(Value::NONE), objects.next().unwrap_or(Value::NONE));
                let is_config = callee.name.starts_with("register") || kind == Offering::Resource;
                let is_hints = !machine.part(first, "readOnlyHint destructiveHint openWorldHint").is_none();
                let annotations = if is_hints { first } else { second };
                let handler = if machine.is_function(handler) {
                    handler
                } else {
                    machine.part(handler, "createTask").or(handler)
                };
                Registration {
                    kind,
                    name,
                    description: if is_config {
                        machine.part(first, "description")
                    } else {
                        middle.iter().find(is_text).copied().unwrap_or(Value::NONE)
                    },
                    schema: if is_config {
                        machine.part(first, SCHEMAS)
                    } else if is_hints {
                        Value::NONE
                    } else {
                        first
                    },
                    uri,
                    extras: if is_config {
                        first
                    } else {
                        machine.record(&[("annotations", annotations)], arguments.at)
                    },
                    handler: machine.unwrapped(handler),
                    server: None,
                    at: arguments.at,
                }
            }
            _ => return None,
        };
        machine.add(registration);
        Some(Value::UNKNOWN)
    }

    fn dispatcher_arguments<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        dispatcher: RequestHandler<'p>,
        parameters: Value<'p>,
    ) -> Vec<Value<'p>> {
        vec![machine.record(&[("params", parameters)], dispatcher.at), CONTEXT]
    }

    fn context_member<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        object: Value<'p>,
        name: &str,
        at: At,
    ) -> Option<Value<'p>> {
        let is_context = object.libraries().any(|it| CONTEXT.libraries().any(|context| context.name == it.name));
        match name {
            "requestInfo" => Some(machine.request(at)),
            // The second SDK has the request under `http.req`.
            "http" if is_context => Some(machine.request(at)),
            _ => is_context.then_some(Value::UNKNOWN),
        }
    }

    fn attach<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let (first, at) = (arguments.get(0), arguments.at);
        let has_path = first.texts().any(|it| it.starts_with(['/', '*']));
        let is_known_app = !callee.root.is_empty() && callee.chain().skip(1).any(|it| it.arguments.is_some());
        let has_handler = arguments.values().any(|it| machine.is_function(it));
        let role = match (callee.root, callee.name) {
            (GLOBAL | "@hono/node-server", "serve") => Role::Middleware,
            ("http" | "https" | "http2", "createServer" | "createSecureServer") => Role::Middleware,
            (_, "use" | "addHook" | "register" | "on" | "all" | "get" | "post" | "delete" | "route")
                if !is_of_app(callee) =>
            {
                return None;
            }
            (_, "use") if is_known_app || has_handler || has_path => Role::OrderedMiddleware,
            (_, "addHook")
                if first.literal().is_some_and(|it| listed("onRequest preParsing preValidation preHandler", it)) =>
            {
                Role::Middleware
            }
            ("fastify", "register") if !has_handler => Role::Middleware,
            (_, "on") if is_known_app && first.literal() == Some("request") => Role::Middleware,
            (_, "all" | "get" | "post" | "delete" | "route")
                if (is_known_app || has_path) && arguments.positional.len() > 1 =>
            {
                Role::Route
            }
            ("fastify", "route") => Role::Route,
            _ => return None,
        };
        machine.attach(role, callee, app_of(callee), arguments.positional, at);
        self.note_listener(machine, callee, &arguments);
        Some(machine.one(Atom::Library(machine.called(callee, arguments))))
    }

    fn request_handlers<'p>(&self, _: &mut Machine<'_, 'p>, attached: Value<'p>, _: At) -> Vec<Value<'p>> {
        vec![attached]
    }

    fn request_arguments<'p>(
        &self,
        machine: &mut Machine<'_, 'p>,
        handler: Value<'p>,
        framework: &str,
        at: At,
    ) -> Arguments<'p> {
        let request = if framework.ends_with("hono") { machine.hono_context(at) } else { machine.request(at) };
        // In express, a function of four parameters handles errors and sees no other request.
        let handles_errors = machine.functions(handler).any(|(_, code)| code.parameters.len() == 4);
        let first = if handles_errors { Value::UNKNOWN } else { request };
        Arguments { more: Value::UNKNOWN, ..machine.arguments(&[first], at) }
    }

    fn note_middleware<'p>(&self, machine: &mut Machine<'_, 'p>, middleware: &'p Library<'p>, at: At) {
        let kind = match middleware.name {
            "hostHeaderValidation" | "localhostHostValidation" => CheckKind::Host,
            "originValidation" | "localhostOriginValidation" => CheckKind::Origin,
            name if listed(AUTHENTICATORS, name) || listed(AUTHENTICATORS, middleware.root) => {
                CheckKind::Authentication
            }
            _ => return,
        };
        machine.add_check(kind, Strength::Always, format!("uses {}", middleware.name), at);
    }

    fn note_transport<'p>(&self, machine: &mut Machine<'_, 'p>, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        let (name, at) = (callee.name, arguments.at);
        let names_cors = |it: &str| it.eq_ignore_ascii_case("access-control-allow-origin");
        match name {
            "cors" => {
                let origins = machine.option(arguments, "origin").or(machine.one(Atom::Text("*")));
                machine.note_cors(origins, at);
            }
            "setHeader" | "header" | "set" if arguments.get(0).literal().is_some_and(names_cors) => {
                machine.note_cors(arguments.get(1), at);
            }
            "StdioServerTransport" | "serveStdio" => machine.note_stdio(at),
            "stdio" if is_mcp(callee.root) => machine.note_stdio(at),
            "handleRequest" | "handlePostMessage" => machine.note_mcp_route(),
            _ if listed(OVER_HTTP, name) => {
                machine.note_mcp_over_http(at);
                note_transport_options(machine, name, arguments);
            }
            _ if listed(APP_FACTORIES, name) => {
                let host = machine.option(arguments, "host");
                let is_for_loopback = machine.default_hosts(host, LOOPBACK[0]).iter().all(|it| LOOPBACK.contains(it));
                let has_list = machine.option(arguments, "allowedHosts").is_set();
                if (is_for_loopback || has_list) && !machine.option(arguments, "skipHostHeaderValidation").is_set() {
                    machine.add_check(CheckKind::Host, Strength::Always, format!("uses {name}"), at);
                }
            }
            _ if is_server(callee) => {
                let verifier = machine.any_option(arguments, "authenticate auth");
                machine.note_verifier(verifier, at);
            }
            _ => {}
        }
    }

    fn note_listener<'p>(&self, machine: &mut Machine<'_, 'p>, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        let at = arguments.at;
        let listening = match (callee.root, callee.name) {
            (root, "listen") if is_of_app(callee) => {
                let second = if machine.is_function(arguments.get(1)) { Value::NONE } else { arguments.get(1) };
                let host = machine.any_option(arguments, "host hostname").or(second);
                let default_host = if root == "fastify" { "localhost" } else { EVERY_INTERFACE };
                let served = callee.parent.map_or(Value::NONE, |it| machine.one(Atom::Library(it)));
                let is_made_bare = |it: &Library<'_>| {
                    it.name == "createServer" && it.arguments.is_some_and(|it| it.positional.is_empty())
                };
                Listening {
                    is_bare: callee.chain().any(is_made_bare),
                    ..Listening::new(host, default_host, served, at)
                }
            }
            ("@hono/node-server" | GLOBAL, "serve") => {
                Listening::new(machine.any_option(arguments, "host hostname"), EVERY_INTERFACE, Value::NONE, at)
            }
            (_, "start") if callee.chain().skip(1).any(is_server) => {
                let transport = machine.option(arguments, "transportType");
                if !machine.note_named_transport(transport, at) {
                    return;
                }
                let stream = machine.any_option(arguments, "httpStream sse");
                let host = machine.member(stream, "host", at);
                let host = if host.texts().next().is_some() { host } else { Value::NONE };
                Listening { is_sdk: true, ..Listening::new(host, "localhost", Value::NONE, at) }
            }
            // Another SDK's transport is known by the address that it is given.
            (root, _) if is_mcp(root) && machine.option(arguments, "port").is_given() => {
                let host = machine.any_option(arguments, "host hostname");
                if !host.is_given() {
                    return;
                }
                let verifier =
                    machine.any_option(arguments, "auth authenticate authentication apiKey token middleware");
                machine.note_verifier(verifier, at);
                let origins = machine.option(arguments, "cors");
                machine.note_cors(origins, at);
                machine.add_check(CheckKind::Origin, Strength::Unclear, format!("leaves that to {root}"), at);
                Listening { is_sdk: true, ..Listening::new(host, EVERY_INTERFACE, Value::NONE, at) }
            }
            _ => return,
        };
        machine.add_listener(listening);
    }
}

/// A transport's own protection against rebinding, which tests only the headers that it has a list for.
fn note_transport_options<'p>(machine: &mut Machine<'_, 'p>, name: &str, arguments: &Arguments<'p>) {
    let is_enabled = machine.option(arguments, "enableDnsRebindingProtection");
    let by_default = machine.by_default(is_enabled);
    let strength = match (by_default.is_set(), is_enabled.is_set()) {
        (true, _) => Strength::Always,
        (false, true) => Strength::Configured,
        (false, false) => return,
    };
    for (kind, list) in [(CheckKind::Host, "allowedHosts"), (CheckKind::Origin, "allowedOrigins")] {
        if machine.option(arguments, list).is_given() {
            machine.add_check(kind, strength, format!("uses {name}"), arguments.at);
        }
    }
}
