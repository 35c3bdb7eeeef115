//! The language's own functions, and the parts of its standard library that a model cannot describe.

use mcpassay_model::guards::Guards;

use super::collections::YIELD;
use super::types::NUMBERS;
use crate::engine::heap::Kind;
use crate::engine::layer::Layer;
use crate::engine::value::{Arguments, Atom, GLOBAL, Library, Origin, Taint, Value, View};
use crate::engine::{Machine, Path};
use crate::ir::At;
use crate::tables::listed;

impl<'p> Machine<'_, 'p> {
    pub(super) fn go_builtin(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let result = match callee.root {
            GLOBAL => self.predeclared_call(callee.name, arguments),
            "strings" | "bytes" => self.strings_call(callee, arguments),
            "fmt" | "io" | "text/template" | "html/template" => self.fmt_call(callee.name, arguments),
            "path" | "path/filepath" => self.filepath_call(callee.name, arguments),
            "net/http" => self.note_on_request(callee, arguments),
            "regexp" => self.regexp_call(callee.name, arguments),
            "slices" | "golang.org/x/exp/slices" => self.slices_call(callee.name, arguments),
            "maps" | "golang.org/x/exp/maps" => self.maps_call(callee.name, arguments),
            "reflect" => self.reflect_call(callee.name, arguments),
            root if self.reads_command_line(root) => self.flag_call(callee, arguments),
            _ => None,
        };
        let result = result.or_else(|| self.standard_call(callee, arguments));
        if result.is_none() {
            // A library may write to whatever it is given the address of.
            for pointer in arguments.positional {
                self.write_through(*pointer, |this, earlier| this.join(earlier, Value::UNKNOWN));
            }
        }
        result
    }

    fn predeclared_call(&mut self, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let first = arguments.get(0);
        Some(match name {
            "len" => self.length(first, arguments.at),
            "append" => self.with_items(first, arguments.positional.get(1..)?, arguments.more.is_none()),
            "string" => self.as_text(first),
            "any" | "error" | "bool" | "rune" | "byte" => first,
            "copy" => {
                let (target, (items, _)) = (self.loaded(first, Value::UNKNOWN), self.items(arguments.get(1)));
                target.objects().for_each(|id| self.push(id, &items, false, false));
                // Bytes are kept as a text.
                if target.objects().next().is_none() {
                    self.write_through(first, |this, earlier| this.join(earlier, arguments.get(1)));
                }
                Value::ANY_NUMBER
            }
            YIELD => {
                self.go.yielded.push((first, *arguments.positional.last()?));
                Value::ANY_BOOL
            }
            "min" | "max" if arguments.values().flat_map(Value::chosen).any(|it| it.view != View::Length) => {
                self.join_all(arguments.values())
            }
            "delete" | "close" | "clear" | "recover" | "print" | "println" => Value::UNKNOWN,
            _ if listed(NUMBERS, name) || listed("cap min max", name) => Value::ANY_NUMBER,
            _ => return None,
        })
    }

    fn standard_call(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (first, second, at) = (arguments.get(0), arguments.get(1), arguments.at);
        let made_with = callee.parent.and_then(|it| it.arguments).map_or(Value::UNKNOWN, |it| it.get(0));
        Some(match (callee.root, callee.name) {
            ("os", "Exit") | ("log", "Fatal" | "Fatalf" | "Fatalln" | "Panic" | "Panicf") => {
                self.path = Path::Thrown;
                Value::NONE
            }
            ("os", "LookupEnv") => {
                let variable = self.environment(first.literal()?, at);
                self.results(&[variable, self.test(self.truth(variable))])
            }
            ("os", "Environ") => self.taint(Taint::new(Origin::Environment, "*")),
            ("errors", "Join") => self.joined_errors(arguments.positional),
            ("strconv", "Atoi" | "ParseInt" | "ParseUint" | "ParseFloat") | ("time", "ParseDuration") => {
                self.parsed_strictly(Value::ANY_NUMBER, Some(first).filter(|it| it.chosen().next().is_some())?, at)
            }
            ("time", "Parse" | "ParseInLocation") if first.chosen().next().is_none() => {
                let time = self.one(Atom::Library(self.called(callee, Arguments::none(at))));
                self.parsed_strictly(time, second, at)
            }
            ("github.com/google/uuid", "Parse") => {
                let identifier = self.stamp(first, Guards::HARMLESS);
                self.parsed_strictly(identifier, first, at)
            }
            ("errors", "New") | ("github.com/pkg/errors", "New" | "Errorf") => self.error(),
            ("github.com/pkg/errors", "Wrap" | "Wrapf" | "WithStack" | "WithMessage") => first,
            ("sort", "Strings") => self.reordered(first),
            ("cmp", "Or") => self.join_all(arguments.positional.iter().copied()),
            ("context", "WithValue") => {
                self.put_in_context(second, arguments.get(2));
                first
            }
            ("crypto/subtle", "ConstantTimeCompare") | ("crypto/hmac", "Equal") => self.equality(first, second, at),
            ("net", "JoinHostPort") => self.splice(&[first, self.one(Atom::Text(":")), second], at),
            ("net", "SplitHostPort") => {
                let host = self.each(first, |this, atom| match atom {
                    Atom::Text(address) => this.one(Atom::Text(address.rsplit_once(':').map_or(address, |it| it.0))),
                    other => this.one(other),
                });
                self.results(&[host, Value::UNKNOWN, Value::UNKNOWN])
            }
            ("net", "Contains") | ("net/netip", "Contains") => self.address_test(first, at),
            ("net/url", "JoinPath") if callee.owner() == callee.root => {
                self.joined_url(first, arguments.positional.get(1..)?, at)
            }
            ("net/url", "JoinPath") => self.joined_url(Value::UNKNOWN, arguments.positional, at),
            ("net/url", "String") if callee.owner() == "URL" => self.as_url(made_with, at),
            ("sync", "Do" | "Go") | ("golang.org/x/sync/errgroup", "Go") => {
                self.perhaps(|this| this.call(first, Value::NONE, Arguments::none(at)));
                Value::UNKNOWN
            }
            ("sync", "Store" | "LoadOrStore" | "Load") | ("sync/atomic", "Store" | "Load") => {
                let stored = arguments.positional.last().copied().filter(|_| callee.name != "Load").unwrap_or_default();
                let held = self.join_all(made_with.objects().map(|id| self.heap.get(id, "held")).chain([stored]));
                made_with.objects().filter(|_| !stored.is_none()).for_each(|id| self.heap.set(id, "held", held));
                let keys = self.join_all(made_with.objects().map(|id| self.heap.get(id, "keys")).chain([first]));
                made_with.objects().filter(|_| !second.is_none()).for_each(|id| self.heap.set(id, "keys", keys));
                let held = self.loaded(held, Value::UNKNOWN);
                self.join(held, Value::UNKNOWN)
            }
            ("sync", "Range") => {
                let given = ["keys", "held"].map(|cell| {
                    self.join_all(made_with.objects().map(|id| self.heap.get(id, cell)).chain([Value::UNKNOWN]))
                });
                self.perhaps(|this| this.call(first, Value::NONE, this.arguments(&given, at)))
            }
            (root, "Encode") if root.contains("json") && self.is_buffer(made_with) => {
                let text = self.quoted_literal(first);
                self.write_to(made_with, text, at)
            }
            // What is written to a program's input.
            ("fmt" | "io", "Fprint" | "Fprintf" | "Fprintln" | "Copy" | "WriteString")
                if let Some(pipe) = first.libraries().find(|it| it.name == "StdinPipe") =>
            {
                let text = self.splice(arguments.positional.get(1..)?, at);
                self.feed_command(pipe, text, at)
            }
            ("os/exec", "Write") if callee.owner() == "StdinPipe" => self.feed_command(callee, first, at),
            ("sync", "OnceFunc" | "OnceValue" | "OnceValues") => first,
            (_, name) if name.ends_with("HandlerFunc") && arguments.positional.len() == 1 => first,
            (root, "Marshal" | "MarshalIndent") if root.contains("json") => self.each(first, |this, atom| match atom {
                Atom::Taint(taint) if taint.view != View::Given || taint.shape.is_some_and(|it| it.is_text) => {
                    this.quoted_literal(this.one(atom))
                }
                Atom::Taint(_) | Atom::Object(_) | Atom::Library(_) => this.one(atom),
                _ => Value::UNKNOWN,
            }),
            (_, "Unmarshal" | "UnmarshalStrict" | "UnmarshalKey" | "Decode" | "WeakDecode" | "DecodeFile") => {
                let target = *arguments.positional.last().filter(|it| self.is_writable(**it))?;
                let source = if arguments.positional.len() == 1 { made_with } else { first };
                // These are given a key or a path, and not the text.
                let source = if matches!(callee.name, "UnmarshalKey" | "DecodeFile") { Value::UNKNOWN } else { source };
                self.decode_into(target, source, at);
                Value::UNKNOWN
            }
            _ => return None,
        })
    }

    /// Gives a text to the input of the command that a value comes from.
    pub fn feed_command(&mut self, from: &'p Library<'p>, text: Value<'p>, at: At) -> Value<'p> {
        let started = from.chain().find(|it| it.name.starts_with("Command")).and_then(|it| Some((it, it.arguments?)));
        let program =
            started.map_or(Value::NONE, |(call, given)| given.get(usize::from(call.name == "CommandContext")));
        // With `-c`, a shell's input goes to the program that its line starts.
        let has_line = started.is_some_and(|(_, given)| given.values().any(|it| it.literal() == Some("-c")));
        let (program, text) = (if has_line { Value::UNKNOWN } else { program }, self.as_text(text));
        self.feed(program, text, started.map_or(from, |it| it.0), &Arguments::none(at));
        Value::UNKNOWN
    }

    fn is_writable(&self, target: Value<'p>) -> bool {
        target.atoms().any(|atom| matches!(atom, Atom::Link(_) | Atom::Object(_)))
    }

    /// The methods that do not depend on what is known of their receiver.
    pub(super) fn go_method(
        &mut self,
        receiver: Value<'p>,
        name: &'p str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let is_own =
            receiver.objects().any(|id| matches!(self.heap.kind(id), Kind::Instance { .. } | Kind::Module { .. }));
        if let Some(result) = self.intercept_method(receiver, name, arguments) {
            return Some(result);
        }
        match (name, arguments.positional) {
            _ if receiver.atoms().any(|atom| matches!(atom, Atom::Pattern(_))) => {
                Some(self.go_pattern_method(receiver, name, arguments).unwrap_or(Value::UNKNOWN))
            }
            ("Value", [key]) if !is_own && receiver.chosen().next().is_none() => Some(self.taken_from_context(*key)),
            // pgx's `Identifier{…}`.
            ("Sanitize", []) if self.is_list(receiver) => {
                let parts = self.any_item(receiver);
                Some(self.stamp(parts, Guards::QUERY_QUOTED))
            }
            ("Error", []) if !is_own => Some(Value::UNKNOWN),
            ("Interface" | "Elem" | "Addr" | "Type" | "In" | "Call", _)
                if let Some(result) = self.reflected_method(receiver, name, arguments) =>
            {
                Some(result)
            }
            _ if is_own => None,
            _ => self.named_type_method(receiver, name, arguments),
        }
    }
}
