//! The parts of each language's standard library that move objects and functions about.

use super::heap::Kind;
use super::value::{Arguments, Atom, Bound, GLOBAL, Library, Taint, Test, Value, View};
use super::{Machine, Path};
use crate::ir::{At, CallForm};

impl<'p> Machine<'_, 'p> {
    pub(super) fn builtin(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        if matches!(
            (callee.root, callee.owner(), callee.name),
            (GLOBAL, "process", "exit") | ("sys" | "os", _, "exit" | "_exit")
        ) {
            self.path = Path::Thrown;
            return Some(Value::NONE);
        }
        if self.is_python() {
            self.python_builtin(callee, arguments)
        } else {
            self.javascript_builtin(callee, arguments)
        }
    }

    fn javascript_builtin(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (first, second, at) = (arguments.get(0), arguments.get(1), arguments.at);
        if arguments.form == CallForm::Tagged {
            return self.tagged(callee, arguments);
        }
        let owner = match (callee.root, callee.name) {
            (GLOBAL, _) => callee.owner(),
            ("module", "createRequire") => return Some(self.library_value(GLOBAL, "require", None)),
            _ => return None,
        };
        Some(match (owner, callee.name) {
            ("", "require") => self.import_computed(first, at),
            ("Object", "keys" | "getOwnPropertyNames") => self.keys(first),
            ("Object", "values") => self.values(first),
            ("Object", "entries") => self.entries(first),
            ("Object", "fromEntries") => self.dictionary(Kind::Record { at }, first),
            ("Object", "create") => self.dictionary(Kind::Record { at }, first),
            ("Object", "hasOwn") => self.membership(second, first, at),
            ("Object", "assign") => {
                for (id, from) in
                    first.objects().flat_map(|id| arguments.positional.iter().skip(1).map(move |it| (id, it)))
                {
                    self.copy_members(*from, id, |_| false);
                }
                first
            }
            ("Object", "defineProperty") => {
                let getter = self.option(&Arguments { positional: arguments.positional.get(2..)?, ..arguments }, "get");
                let value = getter.objects().next().map(|id| self.one(Atom::Getter(id)));
                let value = value.unwrap_or_else(|| self.member(arguments.get(2), "value", at));
                self.store(first, second, value);
                first
            }
            ("Array", "isArray") => self.test(self.type_test(first, "Array")),
            ("Array", "from") if self.is_function(second) => {
                let list = self.concatenated(&[first]);
                self.call_method(list, "map", self.arguments(&[second], at))
            }
            ("Array", "from") | ("", "Set") => self.concatenated(arguments.positional.get(..1).unwrap_or_default()),
            ("Promise", "all" | "allSettled") => first,
            ("Promise", "race" | "any") => self.any_item(first),
            ("", "Promise") => self.promise(first, at),
            ("", "Map" | "WeakMap") => self.dictionary(Kind::Map, first),
            ("", "RegExp") => {
                let flags = second.literal().unwrap_or_default();
                self.compiled(first, flags.contains('g'), flags.contains('m'))
            }
            ("", "Proxy") => first,
            ("", "Boolean") => self.test(self.truth(first)),
            ("", "isNaN") | ("Number", "isNaN") => {
                let test = self.asserting(first, crate::guards::Guards::HARMLESS, at);
                self.test(self.truth(test).negated())
            }
            ("JSON", "parse") => self.parsed(first, at),
            _ => return None,
        })
    }

    /// A tagged template. Only the tags that give plain text are followed; the others quote what they are given.
    fn tagged(&mut self, tag: &Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        if !["raw", "dedent", "ts-dedent", "outdent", "stripIndent", "oneLine"].contains(&tag.name)
            || tag.owner() == "sql"
        {
            return Some(Value::UNKNOWN);
        }
        let (texts, _) = self.items(arguments.get(0));
        let parts = texts.into_iter().enumerate().flat_map(|(index, text)| [text, arguments.get(index + 1)]);
        Some(self.splice(&parts.filter(|it| !it.is_none()).collect::<Vec<_>>(), arguments.at))
    }

    fn parsed(&mut self, text: Value<'p>, at: At) -> Value<'p> {
        self.each(text, |this, atom| match atom {
            Atom::Text(text) => this.json_value(text, at),
            Atom::Taint(taint) => this.taint(Taint { view: View::Given, shape: None, ..*taint }),
            _ => Value::UNKNOWN,
        })
    }

    fn promise(&mut self, executor: Value<'p>, at: At) -> Value<'p> {
        let (id, first) = (self.heap.allocate(Kind::Map), self.start.resolved.len());
        let arguments = self.arguments(&[self.one(Atom::Resolver(id)), Value::UNKNOWN], at);
        self.call(executor, Value::NONE, arguments);
        let resolved: Vec<_> = self.start.resolved.drain(first..).filter(|it| it.0 == id).map(|it| it.1).collect();
        self.join_all(resolved).or(Value::UNKNOWN)
    }

    fn python_builtin(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (first, second, at) = (arguments.get(0), arguments.get(1), arguments.at);
        let rest = Arguments { positional: arguments.positional.get(1..).unwrap_or_default(), ..arguments };
        Some(match (callee.root, callee.name) {
            ("os", "getenv") => {
                let all = self.library_value("os", "os", None);
                let all = self.member(all, "environ", at);
                self.call_method(all, "get", arguments)
            }
            ("re" | "regex", "compile") => {
                let flags = second.or(arguments.keyword("flags"));
                self.compiled(first, true, flags.libraries().any(|it| matches!(it.name, "M" | "MULTILINE")))
            }
            ("re" | "regex", "escape") => Value::UNKNOWN,
            ("re" | "regex", name) => self.pattern_method(first, name, rest),
            ("functools", "partial") => self.one(Atom::Bound(self.keep(Bound {
                function: first,
                receiver: Value::NONE,
                arguments: Some(self.keep(rest)),
            }))),
            ("typing" | "typing_extensions", "cast") => second,
            ("importlib", "import_module") | (GLOBAL, "__import__") => self.import_computed(first, at),
            ("json", "loads" | "load") => self.parsed(first, at),
            ("asyncio", "gather") => self.list(arguments.positional, arguments.more.is_none()),
            ("dataclasses", "asdict" | "replace") => first,
            ("itertools", "chain") => self.concatenated(arguments.positional),
            ("collections", "OrderedDict") | ("types", "SimpleNamespace" | "MappingProxyType") => {
                self.python_dictionary(arguments)
            }
            (GLOBAL, _) if callee.parent.is_none() => return self.python_function(callee.name, arguments),
            _ => return None,
        })
    }

    fn python_dictionary(&mut self, arguments: Arguments<'p>) -> Value<'p> {
        let dictionary =
            self.dictionary(Kind::Record { at: arguments.at }, self.join(arguments.get(0), arguments.spread));
        for id in dictionary.objects() {
            arguments.keywords.iter().for_each(|(name, value)| self.heap.set(id, name, *value));
        }
        dictionary
    }

    fn python_function(&mut self, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (first, second, at) = (arguments.get(0), arguments.get(1), arguments.at);
        Some(match name {
            "list" | "tuple" | "set" | "frozenset" | "sorted" => {
                self.concatenated(arguments.positional.get(..1).unwrap_or_default())
            }
            "dict" => self.python_dictionary(arguments),
            "len" => self.member(first, "length", at),
            "bool" => self.test(self.truth(first)),
            "vars" => first,
            "type" => self.member(first, "__class__", at),
            "any" | "all" => {
                let (items, _) = self.items(first);
                self.quantified(&items, name == "all")
            }
            "next" => {
                let item = self.any_item(first);
                self.join(item, second)
            }
            "enumerate" => {
                let (items, is_certain) = self.items(first);
                let pairs: Vec<_> = items.into_iter().map(|item| self.list(&[Value::ANY_NUMBER, item], true)).collect();
                self.list(&pairs, is_certain)
            }
            "zip" => {
                let items: Vec<_> = arguments.positional.iter().map(|it| self.any_item(*it)).collect();
                let row = self.list(&items, true);
                self.list(&[row], false)
            }
            "map" | "filter" if first.is_given() => {
                let list = self.concatenated(&[second]);
                self.call_method(list, if name == "map" { "map" } else { "filter" }, self.arguments(&[first], at))
            }
            "filter" => second,
            "getattr" => {
                let found = self.each(second, |this, key| match key {
                    Atom::Text(name) if !name.contains(super::value::HOLES) => this.member(first, name, at),
                    _ => this.members_fitting(first, key, at),
                });
                self.join(found, arguments.get(2))
            }
            "setattr" => {
                self.store(first, second, arguments.get(2));
                Value::NULL
            }
            "callable" if self.is_function(first) => {
                self.test(Test { falsy: Some(&[][..]).filter(|_| first.0.len() > 1), ..Test::OPEN })
            }
            "callable" => self.test(self.type_test(first, "function")),
            "isinstance" => {
                let kinds = if second.objects().any(|id| matches!(self.heap.kind(id), Kind::List)) {
                    self.any_item(second)
                } else {
                    second
                };
                let name = |kind| if let Atom::Library(Library { name, .. }) = kind { *name } else { "" };
                let tests = kinds.atoms().map(|kind| self.type_test(first, name(kind)));
                self.test(tests.reduce(|a, b| self.any_of(a, b)).unwrap_or(Test::OPEN))
            }
            _ => return None,
        })
    }

    /// `getattr(object, name)` for a name that is only partly known, such as `f"handle_{tool}"`.
    fn members_fitting(&mut self, object: Value<'p>, name: Atom<'p>, at: At) -> Value<'p> {
        let start = match name {
            Atom::Text(text) => text.split(super::value::HOLES).next().unwrap_or_default(),
            Atom::Taint(taint) => taint.before,
            _ => "",
        };
        let holders = object.objects().flat_map(|id| match self.heap.kind(id) {
            Kind::Instance { class, .. } => self.lineage(class).into_vec(),
            _ => vec![id],
        });
        let names: Vec<_> = holders
            .flat_map(|id| self.heap.members(id))
            .map(|it| it.0)
            .filter(|it| !start.is_empty() && it.starts_with(start))
            .collect();
        let members: Vec<_> = names.into_iter().map(|name| self.member(object, name, at)).collect();
        self.join_all(members).or(Value::UNKNOWN)
    }
}
