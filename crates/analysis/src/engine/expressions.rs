//! Expressions.

use super::heap::{Id, Kind};
use super::layer::Layer;
use super::value::{Atom, GLOBAL, Test, Value};
use super::{Machine, Path};
use crate::ir::{At, Binary, Comprehension, Expr, FunctionKind, Operator};

/// The cell of a filtered list that tells what follows from its being empty.
pub const TRUTH: &str = "<truth>";

impl<'p> Machine<'_, 'p> {
    pub fn evaluate(&mut self, expression: Expr<'p>) -> Value<'p> {
        self.deeper(|this| this.value_of_expression(expression))
    }

    fn value_of_expression(&mut self, expression: Expr<'p>) -> Value<'p> {
        match expression {
            Expr::Unknown | Expr::Super => Value::UNKNOWN,
            Expr::Null => Value::NULL,
            Expr::Bool(true) => Value(&[Atom::Bool(true)]),
            Expr::Bool(false) => Value(&[Atom::Bool(false)]),
            Expr::Number(number) => self.one(Atom::Number(number)),
            Expr::Text(text) => self.one(Atom::Text(text)),
            Expr::Pattern(pattern) => self.one(Atom::Pattern(pattern)),
            Expr::Name(name) => self.variable(name),
            Expr::Member(member) => {
                let object = self.evaluate(member.object);
                self.member(object, member.name, member.at)
            }
            Expr::Binary(binary) => self.binary(binary),
            Expr::Slice(object, from) => {
                let object = self.evaluate(*object);
                self.slice(object, from)
            }
            Expr::Call(call) => self.call_expression(call).or(Value::UNKNOWN),
            Expr::Splice(&(parts, at)) => {
                let parts: smallvec::SmallVec<[_; 4]> = parts.iter().map(|part| self.evaluate(*part)).collect();
                if parts.iter().all(|part| part.atoms().all(|atom| matches!(atom, Atom::Number(_)))) {
                    return Value::ANY_NUMBER;
                }
                self.splice(&parts, at)
            }
            Expr::Not(operand) => {
                let test = self.condition(*operand);
                self.test(test.negated())
            }
            Expr::TypeOf(operand) => {
                let operand = self.evaluate(*operand);
                self.one(Atom::TypeOf(self.keep(operand)))
            }
            Expr::Choice(&[test, then, otherwise]) => {
                self.choose(test, |this, outcome| this.evaluate(if outcome { then } else { otherwise }))
            }
            Expr::Assign(&(target, value)) => {
                let value = self.evaluate(value);
                if self.path == Path::Open {
                    self.bind(target, value);
                }
                value
            }
            Expr::Sequence([earlier @ .., last]) => {
                earlier.iter().for_each(|part| _ = self.unless_promised(*part));
                self.evaluate(*last)
            }
            Expr::Sequence([]) => Value::UNKNOWN,
            Expr::List(items) => {
                let (items, is_certain) = self.spread_items(items);
                self.list(&items, is_certain)
            }
            Expr::Spread(inner) => self.evaluate(*inner),
            Expr::Object(&(members, at)) => self.object_literal(members, at),
            Expr::Function(code) => {
                // A method does not see the other members of its class as variables.
                let (scope, owner) = match self.heap.kind(self.scope) {
                    Kind::Class { scope, .. } => (scope, Some(self.scope)),
                    _ => (self.scope, None),
                };
                let id = self.heap.allocate(Kind::Function { code, scope, owner });
                self.note_function(id, code);
                self.one(if code.kind == FunctionKind::Getter { Atom::Getter(id) } else { Atom::Object(id) })
            }
            Expr::Class(code) => self.define_class(code),
            Expr::Comprehension(comprehension) => self.scoped(|this| this.comprehension(comprehension)),
            Expr::Import(&(name, at)) => self.import(name, at),
            Expr::Inlined(&(package, member)) => {
                let module = self.library_module(package);
                member.map_or(module, |name| self.member(module, name, At::default()))
            }
            Expr::Yield(value) => {
                let value = self.evaluate(*value);
                self.frames.last_mut().into_iter().for_each(|frame| frame.yielded.push(value));
                value
            }
            Expr::Special(&(step, operands, at)) => self.language().special(self, step, operands, at),
            Expr::Entered(value) => {
                let value = self.evaluate(*value);
                self.each(value, Self::entered)
            }
        }
    }

    /// The current scope, then those around it.
    pub fn scopes(&self) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(self.scope), |scope| match self.heap.kind(*scope) {
            Kind::Scope { parent } => parent,
            Kind::Class { scope, .. } => Some(scope),
            _ => None,
        })
    }

    pub fn variable(&mut self, name: &'p str) -> Value<'p> {
        let Some((scope, value)) = self.heap.variable(self.scope, name) else {
            return self.library_value(GLOBAL, name, None);
        };
        let is_outer = self.frames.last().is_some_and(|frame| scope < frame.first_scope);
        let value = self.loaded(value, Value::UNKNOWN);
        if is_outer && !self.is_of_this_call(scope) { self.loosened(value, name) } else { value }
    }

    /// A setting or a piece of state may be other than it was at start-up, so its value must not decide a branch.
    pub fn loosened(&mut self, value: Value<'p>, name: &'p str) -> Value<'p> {
        if let [flag @ Atom::Bool(_)] = value.0
            && self.call.is_some()
            && !self.modules.reassigned.contains(name)
            && let Some(test) = self.settled_flag(*flag, name)
        {
            return self.test(test);
        }
        let is_flag = |atom| matches!(atom, Atom::Null | Atom::Bool(_) | Atom::Number(_) | Atom::Text(""));
        let is_text = |atom| matches!(atom, Atom::Text(_));
        let may_change = value.atoms().all(is_flag)
            || (value.atoms().all(|it| is_flag(it) || is_text(it))
                && !matches!(name, "name" | "value")
                && self.modules.reassigned.contains(name));
        if may_change { self.join(value, Value::UNKNOWN) } else { value }
    }

    fn binary(&mut self, binary: &'p Binary<'p>) -> Value<'p> {
        let (left, at) = (self.evaluate(binary.left), binary.at);
        if matches!(binary.operator, Operator::And | Operator::Or | Operator::Coalesce) {
            return self.logical(binary.operator, left, binary.right);
        }
        let right = self.evaluate(binary.right);
        if let Some(result) = self.language().operate(self, binary.operator, [left, right], at) {
            return result;
        }
        let is_number = |value: Value<'p>| value.atoms().any(|atom| matches!(atom, Atom::Number(_)));
        match binary.operator {
            Operator::Index => self.index(left, right, at),
            Operator::Add if is_number(left) && is_number(right) => Value::ANY_NUMBER,
            Operator::Add => self.splice(&[left, right], at),
            Operator::Equal => self.equality(left, right, at),
            Operator::In => self.membership(left, right, at),
            Operator::Greater => self.ordering(left, right),
            Operator::Comparison => Value::ANY_BOOL,
            _ => Value::ANY_NUMBER,
        }
    }

    /// `a && b`, `a || b` and `a ?? b`: the left value where it decides, and otherwise the right one.
    fn logical(&mut self, operator: Operator, left: Value<'p>, right: Expr<'p>) -> Value<'p> {
        let test = if operator == Operator::Coalesce { self.nullness(left).negated() } else { self.truth(left) };
        let keeps_on = operator != Operator::And;
        self.branch(test, |this, outcome| {
            if outcome != keeps_on {
                return this.evaluate(right);
            }
            this.each(left, |this, atom| {
                let test = this.truth(this.one(atom));
                match (atom, if keeps_on { test.truthy } else { test.falsy }) {
                    (Atom::Null | Atom::Test(Test { is_null: true, .. }), _) if keeps_on => Value::NONE,
                    _ if operator == Operator::Coalesce => this.one(atom),
                    (_, None) => Value::NONE,
                    (Atom::Test(_), _) => this.one(Atom::Bool(keeps_on)),
                    (_, _) if !keeps_on => this.one(Atom::Bool(false)),
                    _ => this.one(atom),
                }
            })
        })
    }

    /// The values of a list's or a call's expressions, and whether their positions are certain.
    pub fn spread_items(&mut self, expressions: &'p [Expr<'p>]) -> (Vec<Value<'p>>, bool) {
        let (mut items, mut is_certain) = (Vec::with_capacity(expressions.len()), true);
        for expression in expressions {
            let value = self.evaluate(*expression);
            if let Expr::Spread(_) = expression {
                let (more, is_whole) = self.items(value);
                items.extend(more);
                is_certain &= is_whole;
            } else {
                items.push(value);
            }
        }
        (items, is_certain)
    }

    fn object_literal(&mut self, members: &'p [(Expr<'p>, Expr<'p>)], at: At) -> Value<'p> {
        let id = self.heap.allocate(Kind::Record { at });
        for &(key, expression) in members {
            let value = self.evaluate(expression);
            match (key, expression) {
                (_, Expr::Spread(_)) => self.copy_members(value, id, |_| false),
                (Expr::Text(name), _) => self.define_member(id, name, value),
                _ => {
                    let key = self.evaluate(key);
                    self.store(self.object(id), key, value);
                }
            }
        }
        self.observe_object(id, at);
        self.object(id)
    }

    fn comprehension(&mut self, comprehension: &'p Comprehension<'p>) -> Value<'p> {
        let (mut pairs, mut any) = (Vec::new(), Test::known(false));
        let is_certain = self.comprehend(comprehension, 0, &mut pairs, &mut any);
        if comprehension.key.is_some() {
            let dictionary = self.record(&[], At::default());
            pairs.into_iter().for_each(|(key, value)| self.store(dictionary, key, value));
            return dictionary;
        }
        let items: Vec<_> = pairs.into_iter().map(|(_, item)| item).collect();
        self.filtered(&items, is_certain, any)
    }

    /// Runs the loops from `level` on. `any` becomes the test of whether some item passed the filters.
    fn comprehend(
        &mut self,
        comprehension: &'p Comprehension<'p>,
        level: usize,
        pairs: &mut Vec<(Value<'p>, Value<'p>)>,
        any: &mut Test<'p>,
    ) -> bool {
        let Some(&(target, source, filter)) = comprehension.loops.get(level) else {
            let key = comprehension.key.map_or(Value::NONE, |key| self.evaluate(key));
            pairs.push((key, self.evaluate(comprehension.item)));
            return true;
        };
        let source = self.evaluate(source);
        let (items, mut is_certain) = self.turns(source);
        for item in items {
            if !self.step() {
                break;
            }
            self.bind(target, item);
            let passes = filter.map_or(Test::known(true), |filter| self.condition(filter));
            *any = self.any_of(*any, if filter.is_some() { passes } else { Test::OPEN });
            is_certain &= passes.falsy.is_none();
            self.branch(passes, |this, outcome| {
                is_certain &= !outcome || this.comprehend(comprehension, level + 1, pairs, any);
                Value::NONE
            });
        }
        is_certain
    }

    /// What `with` binds: a generator's yield, the result of `__enter__`, or the thing itself.
    fn entered(&mut self, atom: Atom<'p>) -> Value<'p> {
        let (Atom::Object(id), value) = (atom, self.one(atom)) else { return self.one(atom) };
        match self.heap.kind(id) {
            Kind::List => self.any_item(value),
            Kind::Instance { class, at } => {
                let method = ["__enter__", "__aenter__"].into_iter().find(|it| !self.inherited(class, it).is_none());
                method.map_or(value, |name| self.call_method(value, name, self.arguments(&[], at)))
            }
            _ => value,
        }
    }
}
