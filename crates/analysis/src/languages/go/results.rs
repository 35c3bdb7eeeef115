//! Several results, and errors. A null error carries what its function has proved, so `if err != nil` is a guard.

use mcpassay_model::guards::Guards;

use crate::engine::Machine;
use crate::engine::heap::{Id, Kind};
use crate::engine::value::{Arguments, Atom, GLOBAL, Library, Taint, Test, Value, View};
use crate::ir::At;

/// Marks a list that holds a call's results.
const RESULTS: &str = "<results>";

fn is_error(atom: Atom<'_>) -> bool {
    match atom {
        Atom::Library(library) => library.is_error(),
        other => matches!(other, Atom::Test(Test { is_null: true, falsy: None, .. })),
    }
}

/// Whether a library's name says that its error is a verdict on what it was given.
fn is_verdict(library: &Library<'_>) -> bool {
    ["Valid", "Check", "Verify"].iter().any(|word| library.name.contains(word)) || library.root.contains("valid")
}

impl<'p> Machine<'_, 'p> {
    pub fn error(&self) -> Value<'p> {
        self.one(Atom::Library(
            self.called(&Library { root: GLOBAL, ..Library::unnamed("Error") }, Arguments::none(At::default())),
        ))
    }

    /// Beside an error the other results mean nothing.
    pub fn results(&mut self, values: &[Value<'p>]) -> Value<'p> {
        let list = match values {
            [earlier @ .., last] if !last.is_none() && last.atoms().all(is_error) => {
                self.list(&[&vec![Value::NONE; earlier.len()][..], &[*last]].concat(), true)
            }
            _ => self.list(values, true),
        };
        list.objects().for_each(|id| self.heap.set(id, RESULTS, Value::NULL));
        list
    }

    pub(super) fn is_results(&self, id: Id) -> bool {
        matches!(self.heap.kind(id), Kind::List) && !self.heap.get(id, RESULTS).is_none()
    }

    /// A list of `count` results.
    pub(super) fn unpacked(&mut self, value: Value<'p>, count: Value<'p>) -> Value<'p> {
        let count = if let [Atom::Number(count)] = count.0 { *count as usize } else { 0 };
        let items: Vec<_> = (0..count).map(|at| self.result(value, at, at + 1 == count)).collect();
        self.list(&items, true)
    }

    /// One of a call's results. A library's call is modelled by its first, and its last is mostly an error.
    pub fn result(&mut self, value: Value<'p>, at: usize, is_last: bool) -> Value<'p> {
        self.each(value, |this, atom| match atom {
            Atom::Object(id) if this.is_results(id) => this.own_items(id).0.get(at).copied().unwrap_or(Value::UNKNOWN),
            Atom::Library(library) if !is_last || is_verdict(library) => this.one(atom),
            _ if at == 0 => this.one(atom),
            _ => Value::UNKNOWN,
        })
    }

    /// `f(g())`, where `g` has several results.
    pub(super) fn spread_results(&mut self, arguments: Arguments<'p>, count: usize) -> Arguments<'p> {
        match arguments.positional {
            [only] if count > 1 && only.objects().any(|id| self.is_results(id)) => {
                let given: Vec<_> = (0..count).map(|at| self.result(*only, at, at + 1 == count)).collect();
                Arguments { positional: self.arena.alloc_slice_copy(&given), ..arguments }
            }
            _ => arguments,
        }
    }

    /// An error as a test, to which a `return` can tie what has been proved.
    pub(super) fn outcome(&mut self, value: Value<'p>) -> Value<'p> {
        self.each(value, |this, atom| match atom {
            Atom::Null | Atom::Test(_) | Atom::Object(_) => this.one(atom),
            // Why a request was refused matters too.
            _ if is_error(atom) && this.is_in_route() => this.test(Test { is_null: true, ..Test::known(true) }),
            Atom::Library(library) if library.is_error() => this.one(atom),
            // One of a library's variables, as `io.EOF`.
            Atom::Library(library) if library.chain().all(|it| it.arguments.is_none()) => this.error(),
            Atom::Library(library) if is_verdict(library) => {
                this.test(Test { is_null: true, ..this.opaque_test(library) })
            }
            _ => this.test(Test { is_null: true, ..Test::OPEN }),
        })
    }

    /// The results of parsing a number, a time or the like, which only a harmless text can be.
    pub(super) fn parsed_strictly(&mut self, parsed: Value<'p>, text: Value<'p>, at: At) -> Value<'p> {
        let is_sound = self.asserting(text, Guards::HARMLESS, at);
        self.results(&[parsed, self.test(Test { is_null: true, ..self.truth(is_sound).negated() })])
    }

    /// `errors.Join`, which is nil if they all are.
    pub(super) fn joined_errors(&mut self, errors: &[Value<'p>]) -> Value<'p> {
        let outcomes: Vec<_> = errors.iter().map(|it| self.outcome(*it)).collect();
        let any = self.quantified(&outcomes, false);
        self.test(Test { is_null: true, ..self.truth(any) })
    }

    /// `value == nil`.
    pub(super) fn is_nil(&mut self, value: Value<'p>) -> Value<'p> {
        // What `net.ParseIP` accepts has only an address's characters.
        if let [Atom::Taint(address)] = value.0
            && address.view == View::Address
            && !address.marks.is_looked_up
        {
            let text = self.taint(Taint { view: View::Text, ..**address });
            let is_address = self.asserting(
                text,
                Guards::lacking(|it| !".:".contains(it)) | Guards::NO_LEADING_DASH | Guards::NO_CLIMBING,
                self.here(),
            );
            return self.test(self.truth(is_address).negated());
        }
        let has_null = value.atoms().any(|it| matches!(it, Atom::Null | Atom::Test(_)));
        let seen = self.each(value, |this, atom| match atom {
            Atom::Library(library) if is_verdict(library) => this.outcome(this.one(atom)),
            Atom::Library(library) if has_null && library.name.starts_with("New") => this.error(),
            // An empty list or map stands for a nil one too.
            Atom::Object(id) if !matches!(this.heap.kind(id), Kind::Instance { .. } | Kind::Function { .. }) => {
                if this.is_library_struct(id) { this.one(atom) } else { Value::UNKNOWN }
            }
            other => this.one(other),
        });
        let test = self.nullness(seen);
        // A function of which only failures were seen must not hide the code after it.
        let may_pass = test.truthy.or(value.atoms().any(is_error).then_some(&[]));
        self.test(Test { truthy: may_pass, ..test })
    }
}
