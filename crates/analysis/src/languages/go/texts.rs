//! The packages `strings`, `bytes`, `fmt` and `regexp`, in the terms of the engine's own operations on texts.

use mcpassay_model::guards::ENCODED;

use crate::engine::Machine;
use crate::engine::heap::Kind;
use crate::engine::value::{Arguments, Atom, DECODED, Library, Origin, Taint, Value, View};
use crate::ir::At;
use crate::patterns::Anchoring;

/// The cell of what has been written to a builder or a buffer.
const WRITTEN: &str = "text";
const EMPTY: Value<'static> = Value(&[Atom::Text("")]);

impl<'p> Machine<'_, 'p> {
    /// A shared method of texts. A setting stays the setting that it is.
    fn changed_text(&mut self, text: Value<'p>, method: &'p str, given: &[Value<'p>], at: At) -> Value<'p> {
        self.each(text, |this, atom| match atom {
            Atom::Text(_) | Atom::Taint(_) => this.text_method(this.one(atom), method, this.arguments(given, at)),
            other => this.one(other),
        })
    }

    pub(super) fn strings_call(&mut self, callee: &'p Library<'p>, arguments: Arguments<'p>) -> Option<Value<'p>> {
        if let Some(made) = callee.parent.filter(|it| it.arguments.is_some()) {
            return self.buffer_method(made, callee.name, arguments);
        }
        let (text, second, at) = (arguments.get(0), arguments.get(1), arguments.at);
        let mut changed =
            |method| self.changed_text(text, method, arguments.positional.get(1..).unwrap_or_default(), at);
        Some(match callee.name {
            "ToLower" => changed("lower"),
            "ToUpper" => changed("upper"),
            "TrimSpace" | "Trim" => changed("strip"),
            "TrimLeft" => changed("lstrip"),
            "TrimRight" => changed("rstrip"),
            "TrimPrefix" => changed("removeprefix"),
            "TrimSuffix" => changed("removesuffix"),
            "Clone" | "ToValidUTF8" | "NewReader" | "Title" | "TrimFunc" | "TrimLeftFunc" | "TrimRightFunc" => text,
            "HasPrefix" => self.starting(text, second, at),
            "HasSuffix" => self.ending(text, second, at),
            "Contains" | "ContainsRune" if text.chosen().next().is_none() && second.chosen().next().is_some() => {
                self.membership(second, Value::UNKNOWN, at)
            }
            "Contains" | "ContainsRune" => self.holding(text, second, at),
            "ContainsAny" => self.holding_any(text, second, at),
            "Index" | "IndexByte" | "IndexRune" | "IndexAny" => {
                let holds = if callee.name == "IndexAny" {
                    self.holding_any(text, second, at)
                } else {
                    self.holding(text, second, at)
                };
                let starts = self.starting(text, second, at);
                self.position(holds, starts)
            }
            "ContainsFunc" | "IndexFunc" => {
                self.test(self.unread_test(text.chosen(), "a function on its characters", at))
            }
            "EqualFold" | "Equal" => self.equality(text, second, at),
            "Fields" | "FieldsSeq" => self.split(text, None, true, at),
            "Split" | "SplitN" | "SplitSeq" | "SplitAfter" => {
                self.split(text, second.literal(), second.literal() == Some(" "), at)
            }
            "FieldsFunc" | "Lines" => self.split(text, None, false, at),
            "Cut" => {
                let pieces = self.split(text, second.literal(), false, at);
                let cut = [self.item(pieces, 0.0), self.item(pieces, 1.0), self.holding(text, second, at)];
                self.results(&cut)
            }
            "CutPrefix" | "CutSuffix" => {
                let method = if callee.name == "CutPrefix" { "removeprefix" } else { "removesuffix" };
                let rest = changed(method);
                let is_cut = if method == "removeprefix" {
                    self.starting(text, second, at)
                } else {
                    self.ending(text, second, at)
                };
                self.results(&[rest, is_cut])
            }
            "Join" => self.joined(text, second, at),
            "ReplaceAll" | "Replace" => {
                let is_global = !matches!(arguments.get(3).0, [Atom::Number(count)] if *count >= 0.0);
                self.replaced(text, second, arguments.get(2), is_global, at)
            }
            // Which characters it keeps is not read.
            "Map" => {
                let doubt = self.unread_test(second.chosen(), "strings.Map", at).truthy.unwrap_or_default();
                self.retaint(second, |taint| taint.under(doubt))
            }
            "NewBuffer" | "NewBufferString" => {
                let buffer = self.library_struct(callee, at);
                self.heap.set(buffer, WRITTEN, text);
                self.object(buffer)
            }
            "Count" | "LastIndex" | "LastIndexByte" | "LastIndexAny" | "Compare" => Value::ANY_NUMBER,
            _ => return None,
        })
    }

    fn holding_any(&mut self, text: Value<'p>, characters: Value<'p>, at: At) -> Value<'p> {
        let (each, _) = self.items(characters);
        let tests: Vec<_> = each.into_iter().map(|character| self.holding(text, character, at)).collect();
        self.quantified(&tests, false)
    }

    /// A method of a `Builder`, a `Buffer` or a `Replacer`.
    fn buffer_method(&mut self, made: &Library<'p>, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (given, first, at) = (made.arguments?, arguments.get(0), arguments.at);
        match name {
            "Replace" => Some(
                given
                    .positional
                    .as_chunks()
                    .0
                    .iter()
                    .fold(first, |text, [old, new]| self.replaced(text, *old, *new, true, at)),
            ),
            "Reset" => {
                given.get(0).objects().for_each(|id| self.heap.set(id, WRITTEN, EMPTY));
                Some(Value::NULL)
            }
            "String" | "Bytes" => Some(self.written_to(given.get(0))),
            _ if name.starts_with("Write") && name != "WriteTo" => Some(self.write_to(given.get(0), first, at)),
            _ => None,
        }
    }

    /// What a buffer holds. A library that was given it may have written more.
    pub fn written_to(&mut self, buffer: Value<'p>) -> Value<'p> {
        let written = self.join_all(buffer.objects().map(|id| self.heap.get(id, WRITTEN)));
        self.loaded(written, Value::UNKNOWN).or(Value::UNKNOWN)
    }

    pub(super) fn write_to(&mut self, buffer: Value<'p>, text: Value<'p>, at: At) -> Value<'p> {
        for id in buffer.objects() {
            let longer = self.splice(&[self.heap.get(id, WRITTEN).or(EMPTY), text], at);
            self.heap.set(id, WRITTEN, longer);
        }
        Value::UNKNOWN
    }

    pub(super) fn is_buffer(&self, value: Value<'p>) -> bool {
        let kinds = value.objects().flat_map(|id| self.heap.get(id, crate::engine::classes::BASE).libraries());
        kinds.into_iter().any(|kind| matches!(kind.root, "strings" | "bytes"))
    }

    pub(super) fn fmt_call(&mut self, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (first, at) = (arguments.get(0), arguments.at);
        let rest = arguments.positional.get(1..).unwrap_or_default();
        Some(match name {
            "Errorf" => self.error(),
            "Sprintf" => self.formatted(first, rest, at),
            "Sprint" | "Sprintln" => self.splice(arguments.positional, at),
            // A template writes its data somewhere into the text.
            "Fprintf" | "Fprint" | "Fprintln" | "WriteString" | "Copy" | "Execute" | "ExecuteTemplate"
                if self.is_buffer(first) =>
            {
                let text = match (name, rest) {
                    ("Fprintf", [format, values @ ..]) => self.formatted(*format, values, at),
                    ("Execute" | "ExecuteTemplate", [.., data]) => {
                        self.splice(&[Value::UNKNOWN, *data, Value::UNKNOWN], at)
                    }
                    _ => self.splice(rest, at),
                };
                self.write_to(first, text, at)
            }
            _ => return None,
        })
    }

    /// A struct that has a method for it is printed as that method's result.
    pub(super) fn as_printed(&mut self, value: Value<'p>, at: At) -> Value<'p> {
        self.each(value, |this, atom| {
            let method = match atom {
                Atom::Object(id) if let Kind::Instance { class, .. } = this.heap.kind(id) => {
                    ["LogValue", "Error", "String"].into_iter().find(|it| !this.heap.get(class, it).is_none())
                }
                _ => None,
            };
            let own = this.one(atom);
            method.map_or(own, |name| this.call_method(own, name, Arguments::none(at)).or(Value::UNKNOWN))
        })
    }

    fn formatted(&mut self, format: Value<'p>, values: &[Value<'p>], at: At) -> Value<'p> {
        // Where the format is not known, the values stand somewhere in it.
        if format.texts().next().is_none() {
            return self.splice(&[&[format], values].concat(), at);
        }
        self.fill(format, at, |this, rest, used| {
            let start = rest.find('%')?;
            let length = rest[start + 1..].find(|c: char| c.is_ascii_alphabetic() || c == '%')? + 2;
            let verb = &rest[start..start + length];
            let numbered = verb.split(['[', ']']).nth(1).and_then(|it| it.parse::<usize>().ok()?.checked_sub(1));
            let value = values.get(numbered.unwrap_or(used)).or(values.last()).copied().unwrap_or(Value::UNKNOWN);
            let filled = match &verb[length - 1..] {
                "%" => return Some((start..start + length, Value(&[Atom::Text("%")]), false)),
                "s" | "v" | "c" if verb.contains('#') => value,
                "s" | "v" | "c" => this.as_printed(value, at),
                "q" => this.quoted_literal(value),
                "d" if matches!(value.0, [Atom::Number(_)]) => value,
                _ => Value::UNKNOWN,
            };
            Some((start..start + length, filled, true))
        })
    }

    pub(super) fn regexp_call(&mut self, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let source = arguments.get(0);
        let is_multiline = source.texts().any(|it| it.starts_with("(?m"));
        match name {
            "MustCompile" | "Compile" if source.texts().next().is_some() => {
                Some(self.compiled(source, true, is_multiline))
            }
            "MatchString" | "Match" if arguments.positional.len() == 2 => {
                Some(self.matching(arguments.get(1), source, Anchoring::Free, arguments.at))
            }
            // A pattern that is not known.
            _ => self.go_pattern_method(Value::UNKNOWN, name, arguments),
        }
    }

    pub(super) fn go_pattern_method(
        &mut self,
        pattern: Value<'p>,
        name: &str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let (text, at) = (arguments.get(0), arguments.at);
        Some(match name {
            "MatchString" | "Match" => self.matching(text, pattern, Anchoring::Free, at),
            "FindString" | "Find" => {
                let parts = self.matched(text, pattern, Anchoring::Free, at);
                self.any_item(parts)
            }
            _ if name.starts_with("Find") => self.matched(text, pattern, Anchoring::Free, at),
            _ if name.starts_with("ReplaceAll") => self.replaced(text, pattern, arguments.get(1), true, at),
            "Split" => self.split(text, None, false, at),
            _ => return None,
        })
    }

    pub(super) fn go_text_method(
        &mut self,
        text: Value<'p>,
        name: &'p str,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let is_map = |taint: &Taint<'p>| {
            taint.view == View::Given && (taint.origin == Origin::Header || taint.key.contains(DECODED))
        };
        match name {
            "Get" | "Values" if text.taints().any(is_map) => Some(self.index(text, arguments.get(0), arguments.at)),
            "Set" | "Add" | "Del" | "Close" => Some(Value::NULL),
            "Has" => Some(Value::ANY_BOOL),
            "Encode" => Some(self.stamp(text, ENCODED)),
            "String" | "Username" => Some(text),
            _ => self.url_method(text, name, arguments),
        }
    }

    /// `left > right`, where one is a caller's character and the other a bound.
    pub(super) fn character_range(&mut self, left: Value<'p>, right: Value<'p>, at: At) -> Option<Value<'p>> {
        let bound =
            |value: Value<'p>, other: Value<'p>| other.chosen().next().and(value.literal())?.parse::<char>().ok();
        if let Some(upper) = bound(left, right) {
            return Some(self.precedes(right, upper, at));
        }
        let is_within = self.precedes(left, char::from_u32(u32::from(bound(right, left)?) + 1)?, at);
        Some(self.test(self.truth(is_within).negated()))
    }
}
