//! The results of the library calls that pass a text on, or that prove something of it.

use mcpassay_model::guards::{ENCODED, Guards};

use super::Machine;
use super::heap::Kind;
use super::text::Joining;
use super::value::{AMBIENT, Arguments, Atom, DECODED, Library, Marks, Origin, Taint, Value, View};
use crate::models::Known;
use crate::models::format::{Carrying, Proof, Slot, SourceKind};

/// The methods of plain data that put their arguments into the text that they give.
const FILLING_METHODS: [&str; 4] = ["replace", "replaceAll", "concat", "format"];

impl<'p> Machine<'_, 'p> {
    /// What a call gives by its model. Nothing means that it gives only some value of the library's.
    pub fn modelled_result(
        &mut self,
        known: &Known<'p>,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let result = if let Some(kind) = known.source {
            self.source(kind, callee, &arguments)?
        } else if let Some(sanitizer) = known.sanitizer {
            let subject = self.subject(&sanitizer.argument, &arguments);
            self.sanitize(sanitizer.proves, subject, &arguments)?
        } else if let Some(carrier) = known.carrier {
            let subject = self.subject(&carrier.argument, &arguments);
            self.carry(carrier.effect, subject, callee, arguments)?
        } else if known.is_on_data && FILLING_METHODS.contains(&callee.name) {
            // What `replace` looks for is not in its result.
            let skipped = usize::from(callee.name.starts_with("replace"));
            self.somewhere_inside(&Arguments { positional: arguments.positional.get(skipped..)?, ..arguments })?
        } else {
            return None;
        };
        Some(result.or(Value::UNKNOWN))
    }

    /// The argument that a row is about.
    fn subject(&mut self, slots: &'p [Slot], arguments: &Arguments<'p>) -> Value<'p> {
        if slots.is_empty() {
            arguments.get(0).or(arguments.keywords.first().map_or(Value::NONE, |(_, value)| *value))
        } else {
            self.in_slots(arguments, slots)
        }
    }

    fn source(&mut self, kind: SourceKind, callee: &'p Library<'p>, arguments: &Arguments<'p>) -> Option<Value<'p>> {
        match kind {
            SourceKind::Variable => {
                let variable = self.environment(arguments.get(0).literal()?, arguments.at);
                Some(self.join(variable, arguments.keyword("default").or(arguments.get(1))))
            }
            SourceKind::Caller if self.call.is_some() => {
                let name = self.string(&callee.label());
                Some(self.taint(Taint::new(Origin::Argument, name)))
            }
            SourceKind::Caller | SourceKind::Environment => None,
        }
    }

    /// A value as text with its taints changed. Its other alternatives become unknown.
    fn viewed(&mut self, value: Value<'p>, change: impl Fn(Taint<'p>) -> Taint<'p>) -> Value<'p> {
        let value = self.as_text(value);
        self.each(value, |this, atom| match atom {
            Atom::Taint(taint) => this.taint(change(*taint)),
            _ => Value::UNKNOWN,
        })
    }

    fn guarded(&mut self, value: Value<'p>, guards: Guards) -> Value<'p> {
        self.viewed(value, |taint| Taint { guards: taint.guards | guards, ..taint })
    }

    /// A text as a literal of a programming language, between double quotes.
    pub fn quoted_literal(&mut self, text: Value<'p>) -> Value<'p> {
        let inside = self.guarded(text, Guards::LITERAL | Guards::NO_LEADING_DASH | Guards::without("\""));
        let quote = self.one(Atom::Text("\""));
        if inside.taints().next().is_some() { self.concatenate(&[quote, inside, quote]) } else { inside }
    }

    fn sanitize(&mut self, proof: Proof, subject: Value<'p>, arguments: &Arguments<'p>) -> Option<Value<'p>> {
        let at = arguments.at;
        Some(match proof {
            Proof::Number => Value::ANY_NUMBER,
            Proof::Inert => self.guarded(subject, Guards::HARMLESS),
            Proof::PercentEncoded => self.guarded(subject, ENCODED),
            Proof::Url => self.guarded(subject, Guards::NO_LEADING_DASH | Guards::without("\"`|$\n <>\\")),
            Proof::QueryQuoted => self.guarded(subject, Guards::QUERY_QUOTED),
            Proof::Contained => self.guarded(subject, Guards::CONTAINED),
            Proof::ShellQuoted => {
                self.viewed(subject, |taint| Taint { guards: taint.guards | Guards::SHELL_QUOTED, before: "", ..taint })
            }
            Proof::Literal => self.quoted_literal(subject),
            Proof::FileName => self.each(subject, |this, atom| match atom {
                Atom::Taint(taint) => this.last_part(taint),
                _ => Value::UNKNOWN,
            }),
            Proof::IsInert => self.asserting(subject, Guards::HARMLESS, at),
            Proof::IsLocal => self.is_local(subject, at),
            Proof::IsAbsolute => self.is_absolute(subject, at),
            Proof::TestsAddress => self.address_test(subject, at),
            Proof::Unread => {
                let mut taints = Vec::new();
                self.taints_within(subject, &mut taints);
                taints.into_iter().for_each(|taint| self.note_asked(at, taint));
                return None;
            }
        })
    }

    fn carry(
        &mut self,
        effect: Carrying,
        subject: Value<'p>,
        callee: &'p Library<'p>,
        arguments: Arguments<'p>,
    ) -> Option<Value<'p>> {
        let at = arguments.at;
        let path = |this: &mut Self, joining| this.join_paths(arguments.positional, joining, at);
        Some(match effect {
            Carrying::Same => subject,
            Carrying::Text => self.as_text(subject),
            Carrying::Derived => {
                let mut taints = Vec::new();
                self.taints_within(subject, &mut taints);
                taints.first()?;
                self.join_all(taints.into_iter().map(|taint| self.one(Atom::Taint(taint))))
            }
            Carrying::Spliced => self.somewhere_inside(&arguments)?,
            Carrying::Parts => self.parts(subject)?,
            Carrying::QueryString => {
                let is_text =
                    |taint: &Taint<'p>| taint.view != View::Given || taint.shape.is_some_and(|shape| shape.is_text);
                if subject.chosen().any(is_text) { self.parts(subject)? } else { self.guarded(subject, ENCODED) }
            }
            Carrying::Decoded => self.each(subject, |this, atom| match atom {
                Atom::Taint(taint) if taint.guards != Guards::HARMLESS => this.taint(this.decoded(taint)),
                other => this.one(other),
            }),
            Carrying::Words => self.split(subject, None, true, at),
            Carrying::JoinedPath => path(self, Joining { normalizes: false, drops_root: true }),
            Carrying::NormalPath => path(self, Joining { normalizes: true, drops_root: false }),
            Carrying::AbsolutePath => path(self, Joining { normalizes: true, drops_root: true }),
            Carrying::Folder => self.each(subject, |this, atom| match atom {
                Atom::Taint(taint) if taint.is_whole() => this.taint(taint.parent()),
                Atom::Text(_) => Value::UNKNOWN,
                other => this.one(other),
            }),
            Carrying::RelativePath => self.viewed(subject, |taint| Taint { view: View::Relative, ..taint }),
            Carrying::CommonRoot => self.viewed(subject, |taint| Taint { view: View::CommonRoot, ..taint }),
            Carrying::AmbientFolder => self.text(&AMBIENT.to_string()),
            Carrying::Url => self.resolve_url(subject, arguments.get(1)),
            Carrying::UrlFromBase => self.resolve_url(arguments.get(1), subject),
            Carrying::Address => self.viewed(subject, |taint| Taint { view: View::Address, ..taint }),
            Carrying::LookedUp => {
                self.note_lookup(callee, &arguments);
                // A server resolves a caller's host in order to test the address, whether or not that test is understood.
                for (call, taint) in self.call.iter_mut().zip(subject.chosen()) {
                    *call.enforced.entry(taint.key).or_default() |= Guards::DOUBT & Guards::TESTED_ADDRESS;
                }
                let marks = |taint: &Taint<'p>| Marks { is_looked_up: true, ..taint.marks };
                self.viewed(subject, |taint| Taint { view: View::Address, marks: marks(&taint), ..taint })
            }
            Carrying::Instance => {
                let class = subject.objects().find(|id| matches!(self.heap.kind(*id), Kind::Class { .. }))?;
                self.instance_of(class, at)
            }
            Carrying::Calls => {
                let is_callable =
                    |it: &Value<'p>| self.is_function(*it) || it.libraries().any(|it| it.arguments.is_none());
                // A coroutine has been followed where it was made, and stands for its result.
                let Some(position) = arguments.positional.iter().position(is_callable) else { return Some(subject) };
                let rest = Arguments { positional: &arguments.positional[position + 1..], ..arguments };
                self.call(arguments.get(position), Value::NONE, rest)
            }
        })
    }

    fn decoded(&self, taint: &Taint<'p>) -> Taint<'p> {
        Taint { guards: Guards::NONE, promised: Guards::NONE, ..self.part_of(taint, DECODED) }
    }

    /// What a parser gives for a caller's text: an object, each member of which the caller chose.
    pub fn parts(&mut self, text: Value<'p>) -> Option<Value<'p>> {
        text.chosen().next()?;
        Some(self.each(text, |this, atom| match atom {
            Atom::Taint(taint) if taint.origin != Origin::Argument || taint.guards == Guards::HARMLESS => {
                this.one(atom)
            }
            Atom::Taint(taint) => {
                this.taint(Taint { view: View::Given, shape: None, before: "", after: "", ..this.decoded(taint) })
            }
            _ => Value::UNKNOWN,
        }))
    }

    /// A text of which only is known that these arguments stand somewhere in it.
    fn somewhere_inside(&mut self, arguments: &Arguments<'p>) -> Option<Value<'p>> {
        let mut taints = Vec::new();
        arguments.values().for_each(|value| self.taints_within(value, &mut taints));
        taints.first()?;
        let inside = self.join_all(taints.into_iter().map(|taint| self.one(Atom::Taint(taint))));
        Some(self.splice(&[Value::UNKNOWN, inside, Value::UNKNOWN], arguments.at))
    }
}
