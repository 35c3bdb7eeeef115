//! Pointers and copies. A struct is shared until a field of it is set, and is copied then unless something points to it.

use crate::engine::Machine;
use crate::engine::classes::BASE;
use crate::engine::heap::{Id, Kind};
use crate::engine::value::{Atom, Value};
use crate::ir::{At, Expr, Special, Target};

impl<'p> Machine<'_, 'p> {
    pub fn addressed(&mut self, value: Value<'p>) -> Value<'p> {
        self.go.addressed.extend(value.objects());
        value
    }

    fn is_struct(&self, id: Id) -> bool {
        matches!(self.heap.kind(id), Kind::Instance { .. }) || self.is_library_struct(id)
    }

    /// `&place` as an argument: a link to the cell, unless that holds an object that can be written to.
    pub(super) fn reference(&mut self, place: Expr<'p>) -> Value<'p> {
        let (holder, name, value) = match place {
            Expr::Name(name) => {
                let scope = self.heap.variable(self.scope, name).map_or(Value::NONE, |(scope, _)| self.object(scope));
                (scope, name, self.variable(name))
            }
            Expr::Member(member) => {
                let holder = self.holder(member.object, member.name);
                (holder, member.name, self.member(holder, member.name, member.at))
            }
            other => (Value::NONE, "", self.evaluate(other)),
        };
        if holder.objects().next().is_none() || value.objects().any(|id| self.is_struct(id)) {
            return self.addressed(value);
        }
        // A link to a link would be a chain that nothing ends.
        let held = self.join_all(holder.objects().map(|id| self.heap.get(id, name)));
        if held.atoms().any(|atom| matches!(atom, Atom::Link(_))) {
            return held;
        }
        self.one(Atom::Link(self.keep((holder, name))))
    }

    /// Writes to the cells that a value links to. Gives whether there were any.
    pub(super) fn write_through(
        &mut self,
        pointer: Value<'p>,
        value: impl Fn(&mut Self, Value<'p>) -> Value<'p>,
    ) -> bool {
        let mut has_link = false;
        for atom in pointer.atoms() {
            let Atom::Link(&(holder, name)) = atom else { continue };
            for id in holder.objects() {
                let earlier = self.heap.get(id, name);
                let written = value(self, earlier);
                self.heap.set(id, name, written);
            }
            has_link = true;
        }
        has_link
    }

    /// A pointer as it is stored, since reading it would follow its link.
    pub(super) fn unfollowed(&mut self, pointer: Expr<'p>) -> Value<'p> {
        match pointer {
            Expr::Name(name)
                if let Some((_, value @ Value([Atom::Link(_)]))) = self.heap.variable(self.scope, name) =>
            {
                value
            }
            other => self.evaluate(other),
        }
    }

    /// `*pointer = value`.
    pub(super) fn store_through(&mut self, pointer: Expr<'p>, value: Expr<'p>, at: At) -> Value<'p> {
        let value = match value {
            Expr::Special(&(Special::Extend, operands, _)) => self.appended(operands),
            other => self.evaluate(other),
        };
        let target = self.unfollowed(pointer);
        if self.write_through(target, |_, _| value) {
            return value;
        }
        let structs: Vec<_> = target.objects().filter(|id| self.is_struct(*id)).collect();
        structs.iter().for_each(|id| self.copy_members(value, *id, |_| false));
        match pointer {
            Expr::Name(name) if structs.is_empty() => {
                self.hand_off("a pointer that was not followed".into(), [value], at);
                self.bind(Target::Outer(name), value)
            }
            Expr::Member(member) if structs.is_empty() => {
                let holder = self.holder(member.object, member.name);
                self.store(holder, self.one(Atom::Text(member.name)), value);
            }
            _ => {}
        }
        value
    }

    /// `*pointer`.
    pub(super) fn copied(&mut self, value: Value<'p>) -> Value<'p> {
        self.each(value, |this, atom| match atom {
            Atom::Object(id) if this.is_struct(id) => this.copy_of(id),
            other => this.one(other),
        })
    }

    /// `b := a`, which copies a struct unless `a` points to it.
    pub(super) fn assigned(&mut self, value: Value<'p>) -> Value<'p> {
        self.each(value, |this, atom| match atom {
            Atom::Object(id)
                if matches!(this.heap.kind(id), Kind::Instance { .. }) && !this.go.addressed.contains(&id) =>
            {
                this.copy_of(id)
            }
            other => this.one(other),
        })
    }

    fn copy_of(&mut self, id: Id) -> Value<'p> {
        let copy = match (self.heap.kind(id), self.heap.get(id, BASE).libraries().next()) {
            (Kind::Record { at }, Some(kind)) => self.library_struct(kind, at),
            (kind, _) => self.heap.allocate(kind),
        };
        self.clock += self.heap.cells(id).len() as u64;
        for (name, _) in self.heap.cells(id).to_vec().into_iter().filter(|(name, _)| *name != BASE) {
            self.heap.set(copy, name, self.heap.get(id, name));
        }
        self.object(copy)
    }

    /// The struct that a field is written in, which may be an embedded one.
    pub(super) fn holder(&mut self, object: Expr<'p>, field: &'p str) -> Value<'p> {
        let outer = if let Expr::Name(variable) = object { self.unshared(variable) } else { self.evaluate(object) };
        self.declaring(outer, field)
    }

    fn declaring(&mut self, outer: Value<'p>, field: &'p str) -> Value<'p> {
        self.each(outer, |this, atom| match atom {
            Atom::Object(id) if let Some(inner) = this.embedded_with(id, field) => {
                this.deeper(|it| it.declaring(inner, field))
            }
            other => this.one(other),
        })
    }

    /// The value of a variable whose field is about to be set.
    fn unshared(&mut self, variable: &'p str) -> Value<'p> {
        let (value, first_own) = (self.variable(variable), self.frames.last().map_or(0, |it| it.first_scope));
        let is_own_variable = self.heap.variable(self.scope, variable).is_some_and(|(scope, _)| scope >= first_own);
        let is_shared = |this: &Self, id| id < first_own && this.is_struct(id) && !this.go.addressed.contains(&id);
        if !is_own_variable || !value.objects().any(|id| is_shared(self, id)) {
            return value;
        }
        let own = self.each(value, |this, atom| match atom {
            Atom::Object(id) if is_shared(this, id) => this.copy_of(id),
            other => this.one(other),
        });
        self.bind(Target::Outer(variable), own);
        own
    }
}
