//! Calls: finding the callee, and following the package's own functions.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::heap::{ANY_KEY, Id, Kind};
use super::layer::Layer;
use super::members::SPREAD;
use super::value::{Arguments, Atom, Bound, Library, Taint, Value, View, both};
use super::{Cost, Frame, MAX_CALL_DEPTH, Machine, Path};
use crate::ir::{At, Call, CallForm, Expr, Function, FunctionKind, ParameterKind, Stmt};
use crate::languages::Language;

/// The cell of a wrapper that leads to the function that it wraps.
pub const WRAPPED: &str = "__wrapped__";

impl<'p> Machine<'_, 'p> {
    pub fn call_expression(&mut self, call: &'p Call<'p>) -> Value<'p> {
        match call.callee {
            Expr::Super => {
                let arguments = self.call_arguments(call);
                self.call_super("constructor", arguments)
            }
            Expr::Member(member) if matches!(member.object, Expr::Super) => {
                let arguments = self.call_arguments(call);
                self.call_super(member.name, arguments)
            }
            Expr::Member(member) => {
                let (receiver, arguments) = (self.evaluate(member.object), self.call_arguments(call));
                self.call_method(receiver, member.name, arguments)
            }
            // TypeScript's `export *`.
            Expr::Name("__exportStar") if call.arguments.len() == 2 => {
                let arguments = self.call_arguments(call);
                self.export_all(arguments.get(0), arguments.get(1));
                Value::NULL
            }
            callee => {
                let (callee, arguments) = (self.evaluate(callee), self.call_arguments(call));
                self.call(callee, Value::NONE, arguments)
            }
        }
    }

    fn call_arguments(&mut self, call: &'p Call<'p>) -> Arguments<'p> {
        if call.keywords.is_empty() && !call.arguments.iter().any(|it| matches!(it, Expr::Spread(_))) {
            let arena = self.arena;
            let positional = arena.alloc_slice_fill_iter(call.arguments.iter().map(|it| self.evaluate(*it)));
            return Arguments { positional, form: call.form, ..Arguments::none(call.at) };
        }
        let (positional, is_certain) = self.spread_items(call.arguments);
        let spreads_from = call.arguments.iter().position(|it| matches!(it, Expr::Spread(_))).filter(|_| !is_certain);
        let more = spreads_from.map_or(Value::NONE, |from| self.join_all(positional.iter().skip(from).copied()));
        let (mut keywords, mut spread) = (Vec::new(), Value::NONE);
        for &(name, expression) in call.keywords {
            let value = self.evaluate(expression);
            if !name.is_empty() {
                keywords.push((name, value));
                continue;
            }
            let all = self.heap.allocate(Kind::Map);
            self.copy_members(value, all, |_| false);
            keywords.extend(self.heap.members(all));
            spread = self.join(spread, self.heap.get(all, SPREAD));
        }
        let keywords = self.arena.alloc_slice_copy(&keywords);
        Arguments { keywords, more, spread, form: call.form, ..self.arguments(&positional, call.at) }
    }

    /// Follows each thing that a callee may be as an arm of its own.
    fn alternatives(&mut self, value: Value<'p>, mut body: impl FnMut(&mut Self, Atom<'p>) -> Value<'p>) -> Value<'p> {
        // Beside something that can be called, a null or an unknown is only the state before it was set.
        let is_solid = |atom: &Atom<'p>| !matches!(atom, Atom::Null | Atom::Unknown | Atom::Test(_) | Atom::Bool(_));
        let has_solid = value.0.iter().any(is_solid);
        let atoms = value.atoms().filter(|atom| !has_solid || is_solid(atom));
        if self.path != Path::Open {
            return Value::NONE;
        }
        if !has_solid {
            return body(self, Atom::Unknown);
        }
        if let (Some(only), 1) = (atoms.clone().next(), atoms.clone().count()) {
            return self.deeper(|this| body(this, only));
        }
        let arms: Vec<_> = atoms.map(|atom| self.arm(|this| this.deeper(|this| body(this, atom)))).collect();
        self.merge(&arms)
    }

    pub fn call(&mut self, callee: Value<'p>, receiver: Value<'p>, arguments: Arguments<'p>) -> Value<'p> {
        self.alternatives(callee, |this, atom| match atom {
            Atom::Object(id) => this.call_object(id, receiver, arguments),
            Atom::Bound(bound) => {
                let Some(first) = bound.arguments else { return this.call(bound.function, bound.receiver, arguments) };
                let positional = [first.positional, arguments.positional].concat();
                let keywords = this.arena.alloc_slice_copy(&[first.keywords, arguments.keywords].concat());
                let positional = this.arena.alloc_slice_copy(&positional);
                this.call(bound.function, bound.receiver, Arguments { positional, keywords, ..arguments })
            }
            Atom::Library(library) => this.call_library(library, arguments),
            Atom::Resolver(id) => {
                // Not undone with its arm, since the promise outlives the callback that resolves it.
                this.start.resolved.push((id, arguments.get(0)));
                Value::NULL
            }
            _ => this.call_library(this.keep(Library::unnamed("")), arguments),
        })
    }

    fn call_object(&mut self, id: Id, receiver: Value<'p>, arguments: Arguments<'p>) -> Value<'p> {
        match self.heap.kind(id) {
            Kind::Function { .. } if arguments.form == CallForm::New => {
                let (made, prototype) =
                    (self.heap.allocate(Kind::Record { at: arguments.at }), self.heap.get(id, "prototype"));
                self.copy_members(prototype, made, |_| false);
                let result = self.invoke(id, self.object(made), arguments);
                if result.objects().next().is_some() { result } else { self.object(made) }
            }
            Kind::Function { .. } if arguments.form == CallForm::Decorator => {
                // A wrapper leads to its function even without `functools.wraps`.
                let (result, function) = (self.invoke(id, receiver, arguments), arguments.get(0));
                let is_wrapper =
                    |made: &Id| function.objects().all(|it| *made > it) && self.heap.get(*made, WRAPPED).is_none();
                let wrappers: Vec<Id> = self.functions(result).map(|(made, _)| made).filter(is_wrapper).collect();
                wrappers.into_iter().for_each(|made| self.heap.set(made, WRAPPED, function));
                Some(result).filter(|it| it.objects().next().is_some()).unwrap_or(function)
            }
            Kind::Function { .. } => self.invoke(id, receiver, arguments),
            Kind::Class { .. } if self.rules().has_static_types => arguments.get(0),
            Kind::Class { .. } => self.construct(id, arguments),
            Kind::Instance { class, .. } if !self.inherited(class, "__call__").is_none() => {
                self.call_method(self.object(id), "__call__", arguments)
            }
            _ => Value::UNKNOWN,
        }
    }

    pub fn call_method(&mut self, receiver: Value<'p>, name: &'p str, arguments: Arguments<'p>) -> Value<'p> {
        if let Some(result) = self.language().method(self, receiver, name, arguments) {
            return result;
        }
        if receiver.atoms().any(|atom| matches!(atom, Atom::Text(_) | Atom::Taint(_) | Atom::Pattern(_)))
            && receiver.atoms().all(|atom| !matches!(atom, Atom::Object(_) | Atom::Library(_)))
        {
            return self.text_method(receiver, name, arguments);
        }
        // Beside the empty default of some loaded data, the data itself may have any member.
        let is_loaded = name == "get" && receiver.atoms().any(|atom| matches!(atom, Atom::Unknown));
        self.alternatives(receiver, |this, atom| match atom {
            Atom::Object(id) if is_loaded && this.heap.cells(id).is_empty() => {
                let default = this.own_method(id, name, arguments);
                this.join(default, Value::UNKNOWN)
            }
            Atom::Object(id) => this.own_method(id, name, arguments),
            Atom::Library(library) => this.library_method(library, name, arguments),
            Atom::Text(_) | Atom::Taint(_) | Atom::Pattern(_) => this.text_method(this.one(atom), name, arguments),
            Atom::Bound(_) | Atom::Resolver(_) => this.function_method(this.one(atom), name, arguments),
            _ => this.unknown_method(this.one(atom), name, arguments),
        })
    }

    fn own_method(&mut self, id: Id, name: &'p str, arguments: Arguments<'p>) -> Value<'p> {
        let (receiver, kind) = (self.object(id), self.heap.kind(id));
        let is_dictionary =
            matches!(kind, Kind::Map) || (matches!(kind, Kind::Record { .. }) && !self.rules().keys_are_members);
        let is_defined = !is_dictionary
            && match kind {
                Kind::Instance { class, .. } => !self.heap.get(id, name).or(self.inherited(class, name)).is_none(),
                Kind::Class { .. } => !self.inherited(id, name).is_none(),
                Kind::Module { .. } | Kind::Inlined(_) => true,
                _ => !self.heap.get(id, name).is_none(),
            };
        let builtin = match kind {
            _ if is_defined => None,
            _ if matches!(name, "then" | "catch" | "finally") => self.promise_method(receiver, name, arguments),
            Kind::List => self.list_method(id, name, arguments),
            Kind::Function { .. } => Some(self.function_method(receiver, name, arguments)),
            Kind::Instance { .. } | Kind::Class { .. } => self.model_method(id, name, arguments),
            _ => self.dictionary_method(id, name, arguments),
        };
        builtin.unwrap_or_else(|| {
            let method = self.member(receiver, name, arguments.at);
            if method.atoms().all(|atom| matches!(atom, Atom::Null | Atom::Unknown)) {
                return self.unknown_method(Value::UNKNOWN, name, arguments);
            }
            self.call(method, if self.rules().binds_methods_when_read { Value::NONE } else { receiver }, arguments)
        })
    }

    fn function_method(&mut self, function: Value<'p>, name: &'p str, arguments: Arguments<'p>) -> Value<'p> {
        let rest = Arguments { positional: arguments.positional.get(1..).unwrap_or_default(), ..arguments };
        match name {
            "bind" => self.one(Atom::Bound(self.keep(Bound {
                function,
                receiver: arguments.get(0),
                arguments: Some(self.keep(rest)),
            }))),
            "call" => self.call(function, arguments.get(0), rest),
            "apply" => {
                let (items, _) = self.items(arguments.get(1));
                self.call(function, arguments.get(0), self.arguments(&items, arguments.at))
            }
            "fn" | "func" => self.call(function, Value::NONE, arguments),
            _ => self.promise_method(function, name, arguments).unwrap_or(Value::UNKNOWN),
        }
    }

    /// A promise is kept as its value.
    pub fn promise_method(&mut self, value: Value<'p>, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (callback, at) = (arguments.get(0), arguments.at);
        Some(match name {
            "then" if callback.is_none() => value,
            "then" => self.call(callback, Value::NONE, self.arguments(&[value], at)),
            "catch" | "finally" => {
                self.perhaps(|this| this.call(callback, Value::NONE, Arguments::unknown(at)));
                value
            }
            _ => return None,
        })
    }

    /// Follows one of the package's own functions.
    pub fn invoke(&mut self, id: Id, receiver: Value<'p>, arguments: Arguments<'p>) -> Value<'p> {
        let Kind::Function { code, scope, .. } = self.heap.kind(id) else { return Value::UNKNOWN };
        if code.kind == FunctionKind::Interop
            && arguments.get(0).atoms().any(|it| matches!(it, Atom::Object(_) | Atom::Library(_)))
        {
            return self.interop(arguments.get(0));
        }
        if self.was_given_up(code) {
            return self.unfollowed_result(code, &arguments);
        }
        let key = match self.without_following(id, code, receiver, &arguments) {
            Ok(result) => return result,
            Err(key) => key,
        };
        let (started, registered) = (self.clock, self.progress);
        let (hits, findings) = (self.seen.hits.len(), self.findings());
        let own = self.heap.allocate(Kind::Scope { parent: Some(scope) });
        let language = self.program.language(code.at);
        let (frame, ending) = self.in_frame(
            Frame { function: Some(id), name: code.name, ..self.frame(language, own, arguments.at) },
            |this| {
                this.bind_parameters(id, code, receiver, arguments);
                this.run(code.body);
                this.give_back(if this.is_spent() { Value::UNKNOWN } else { Value::NULL });
            },
        );
        self.heap.release(own);
        let (has_hit, has_found) = (self.seen.hits.len() > hits, self.findings() != findings);
        if self.ends_giving_up(code, has_hit) {
            self.facts = frame.facts_at_entry;
            return self.unfollowed_result(code, &arguments);
        }
        self.facts = frame.facts_at_exit.unwrap_or(frame.facts_at_entry);
        // Only a function that plainly always throws ends its caller, so that a path that was misjudged hides no code.
        if ending == Path::Thrown && frame.facts_at_exit.is_none() && always_throws(code) {
            self.path = Path::Thrown;
        }
        let result = if code.is_generator { self.list(&frame.yielded, false) } else { frame.result };
        self.latest_promise = code.is_async.then_some(arguments.at);
        let steps = self.clock - started;
        let cost = self.costs.entry(code.at).or_default();
        (cost.calls, cost.steps, cost.last_result) = (cost.calls + 1, cost.steps + steps, result);
        cost.has_registered |= self.progress > registered;
        cost.has_hit |= has_hit;
        self.charge_fruitless(code, steps, has_found);
        if let Some((call, key)) = self.call.as_mut().zip(key) {
            call.results.insert((id, key), (result, self.facts));
        }
        result
    }

    pub fn frame(&self, language: &'static dyn Language, first_scope: Id, called_at: At) -> Frame<'p> {
        Frame {
            function: None,
            name: "",
            called_at,
            clock: self.clock,
            language,
            first_scope,
            facts_at_entry: self.facts,
            result: Value::NONE,
            facts_at_exit: None,
            yielded: Vec::new(),
        }
    }

    /// Runs `body` in a frame, and gives the frame with the way in which its last path ended.
    pub fn in_frame(&mut self, frame: Frame<'p>, body: impl FnOnce(&mut Self)) -> (Frame<'p>, Path) {
        let outer = std::mem::replace(&mut self.scope, frame.first_scope);
        let exits = std::mem::take(&mut self.exits);
        let spare = self.frame(frame.language, frame.first_scope, frame.called_at);
        self.frames.push(frame);
        body(self);
        (self.exits, self.scope) = (exits, outer);
        (self.frames.pop().unwrap_or(spare), std::mem::replace(&mut self.path, Path::Open))
    }

    /// Gives the result of a call that is not worth following: a recursion, or costly code that has been seen with the
    /// same arguments. Otherwise it may give a key under which the result is worth keeping.
    fn without_following(
        &mut self,
        id: Id,
        code: &'p Function<'p>,
        receiver: Value<'p>,
        arguments: &Arguments<'p>,
    ) -> Result<Value<'p>, Option<u64>> {
        const COSTLY_CALL: u64 = 600;
        const COSTLY_IN_ALL: u64 = 24_000;
        let entries = self.frames.iter().filter(|frame| frame.function == Some(id)).count();
        // A bundle's `require` calls itself for each module, by its number or path.
        let is_lookup =
            self.call.is_none() && matches!(arguments.positional, [Value([Atom::Text(_) | Atom::Number(_)])]);
        // So does a loader of the package's own files, by their paths.
        let is_lookup = is_lookup
            || (self.call.is_none() && entries == 0 && arguments.get(0).texts().any(crate::locations::is_installed));
        let is_too_deep = self.frames.len() - self.modules.depth >= MAX_CALL_DEPTH;
        let is_recursion = is_too_deep || (entries >= 2 && !is_lookup);
        // Many cheap calls in handlers cost as much as a few dear ones.
        let is_costly = |cost: &Cost<'_>| {
            cost.steps / cost.calls
                > if self.call.is_some() && cost.steps > COSTLY_IN_ALL { COSTLY_CALL / 6 } else { COSTLY_CALL }
        };
        let cost = self.costs.get(&code.at).copied().filter(|cost| is_costly(cost) && !is_lookup);
        let is_in_itself = entries == 1 && self.call.is_some();
        if !is_recursion && !is_in_itself && cost.is_none() {
            return Err(None);
        }
        let mut chosen = Vec::new();
        arguments.values().for_each(|value| self.chosen_within(value, &mut chosen));
        // A second turn of a recursion can matter only for the caller's texts, or for a function that it is given.
        let takes_function = arguments.values().any(|value| self.is_function(value));
        if is_recursion || (is_in_itself && chosen.is_empty() && !takes_function && !self.holds_chosen(receiver)) {
            if is_too_deep && !chosen.is_empty() {
                self.seen.gap(format!("calls nest deeper than {MAX_CALL_DEPTH}"), arguments.at);
            }
            return Ok(self.join_all(chosen.iter().map(|taint| self.one(Atom::Taint(taint))).chain([Value::UNKNOWN])));
        }
        let cost = cost.filter(|_| !takes_function).ok_or(None)?;
        let Some(first_new) = self.call.as_ref().map(|call| call.first_object) else {
            // A function that is given nothing, as one that loads the package's data, gives the same again.
            let result =
                if code.parameters.is_empty() && receiver.is_none() { cost.last_result } else { Value::UNKNOWN };
            return if cost.steps > COSTLY_IN_ALL && !cost.has_registered { Ok(result) } else { Err(None) };
        };
        self.chosen_within(receiver, &mut chosen);
        let is_dispatch =
            arguments.values().any(|value| self.is_dispatching(value)) || self.frames.len() <= 2 || id >= first_new;
        if chosen.is_empty() && !is_dispatch && cost.steps > COSTLY_IN_ALL && !cost.has_registered {
            return Ok(cost.last_result);
        }
        if cost.steps / cost.calls <= COSTLY_CALL {
            return Err(None);
        }
        let mut hasher = FxHasher::default();
        for taint in &chosen {
            (taint.name, taint.guards_under(self.facts), taint.before).hash(&mut hasher);
        }
        arguments
            .values()
            .flat_map(Value::literals)
            .filter(|_| !chosen.is_empty())
            .for_each(|text| text.hash(&mut hasher));
        let key = hasher.finish();
        let (result, facts) = self.call.as_mut().and_then(|call| call.known_result((id, key))).ok_or(Some(key))?;
        // Only what it proved of its own arguments holds here too.
        let own: Vec<_> = facts.iter().copied().filter(|fact| chosen.iter().any(|it| it.key == fact.key)).collect();
        self.facts = both(self.arena, self.facts, self.arena.alloc_slice_copy(&own));
        Ok(result)
    }

    pub fn holds_chosen(&mut self, value: Value<'p>) -> bool {
        let mut taints = Vec::new();
        self.chosen_within(value, &mut taints);
        !taints.is_empty()
    }

    /// Adds the caller's texts that a value holds. Outside a handler there are none.
    pub fn chosen_within(&mut self, value: Value<'p>, found: &mut Vec<&'p Taint<'p>>) {
        if self.call.is_some() {
            self.taints_within(value, found);
            found.retain(|taint| taint.origin.is_caller());
        }
    }

    pub fn is_function(&self, value: Value<'p>) -> bool {
        self.functions(value).next().is_some()
    }

    /// The package's own functions that a value may be.
    pub fn functions(&self, value: Value<'p>) -> impl Iterator<Item = (Id, &'p Function<'p>)> {
        let ids = value.atoms().filter_map(|mut atom| {
            while let Atom::Bound(bound) = atom {
                atom = bound.function.atoms().next()?;
            }
            if let Atom::Object(id) = atom { Some(id) } else { None }
        });
        ids.filter_map(|id| if let Kind::Function { code, .. } = self.heap.kind(id) { Some((id, code)) } else { None })
    }

    fn bind_parameters(&mut self, id: Id, code: &'p Function<'p>, receiver: Value<'p>, arguments: Arguments<'p>) {
        let language = self.language();
        let arguments = language.bind_receiver(self, code, receiver, arguments);
        for (index, parameter) in code.parameters.iter().enumerate() {
            let given = match parameter.kind {
                ParameterKind::Rest => {
                    let items = arguments.positional.get(index..).unwrap_or_default();
                    let more = Some(arguments.more).filter(|more| !more.is_none() && items.is_empty());
                    self.list(&[items, more.as_slice()].concat(), arguments.more.is_none())
                }
                ParameterKind::KeywordRest => {
                    let is_extra = |(name, _): &(&str, _)| !code.parameters.iter().any(|it| it.name == *name);
                    let extra: Vec<_> = arguments.keywords.iter().copied().filter(is_extra).collect();
                    self.record(&[&extra[..], &[(SPREAD, arguments.spread)]].concat(), arguments.at)
                }
                ParameterKind::Positional | ParameterKind::Embedded => {
                    self.named_argument(&arguments, parameter.name).or(arguments.get(index))
                }
                ParameterKind::KeywordOnly => self.named_argument(&arguments, parameter.name).or(arguments.more),
            };
            let value = language.parameter(self, id, parameter, given);
            self.bind(parameter.target, value);
        }
    }

    pub fn named_argument(&mut self, arguments: &Arguments<'p>, name: &'p str) -> Value<'p> {
        let given = arguments.keyword(name);
        if !given.is_none()
            || arguments.spread.is_none()
            || matches!(name, "self" | "cls")
            || !arguments.positional.is_empty() && arguments.spread.chosen().next().is_none()
        {
            return given;
        }
        self.keyed(arguments.spread, name, arguments.at)
    }

    /// Every taint in a value, and in the objects and library calls that it holds.
    pub fn taints_within(&mut self, value: Value<'p>, found: &mut Vec<&'p Taint<'p>>) {
        const DEEPEST: u8 = 4;
        const MOST_VISITS: usize = 200;
        let is_constructor = self.rules().is_constructor;
        let is_record = |it: &Library<'p>| it.arguments.is_some() && is_constructor(it.name);
        let may_hold = |value: &Value<'p>| {
            value.0.iter().any(|atom| match atom {
                Atom::Library(library) => is_record(library),
                other => matches!(other, Atom::Taint(_) | Atom::Object(_) | Atom::Link(_)),
            })
        };
        let (mut pending, mut visits) = (smallvec::SmallVec::<[_; 16]>::new(), 0);
        let mut next = Some((value, 0)).filter(|_| may_hold(&value));
        while let Some((value, depth)) = next.take().or_else(|| pending.pop()).filter(|_| visits < MOST_VISITS) {
            found.extend(value.taints().filter(|taint| taint.view != View::Length));
            for atom in value.atoms().filter(|_| depth < DEEPEST) {
                let deeper = |inner: Value<'p>| (inner, depth + 1);
                let count = match atom {
                    Atom::Object(id) => match self.heap.kind(id) {
                        Kind::List => {
                            let items = self.own_items(id).0;
                            pending.extend(items.iter().copied().filter(may_hold).map(deeper));
                            items.len()
                        }
                        Kind::Record { .. } | Kind::Map | Kind::Instance { .. } => {
                            let is_held = |name: &str| !name.starts_with('<') || [SPREAD, ANY_KEY].contains(&name);
                            let cells = self.heap.cells(id);
                            let held = cells.iter().filter(|it| may_hold(&it.1) && is_held(it.0));
                            pending.extend(held.map(|it| deeper(it.1)));
                            cells.len()
                        }
                        _ => continue,
                    },
                    Atom::Library(library @ Library { arguments: Some(given), .. }) if is_record(library) => {
                        pending.extend(given.values().filter(may_hold).map(deeper));
                        given.positional.len() + given.keywords.len()
                    }
                    Atom::Link(&(holder, name)) => {
                        pending.extend(holder.objects().map(|id| deeper(self.heap.get(id, name))));
                        1
                    }
                    _ => continue,
                };
                visits += 1;
                self.clock += count as u64 / 4;
            }
        }
    }

    /// The place of the innermost call, for what has no place of its own.
    pub fn here(&self) -> At {
        self.frames.last().map(|frame| frame.called_at).unwrap_or_default()
    }
}

fn always_throws(code: &Function<'_>) -> bool {
    let is_stub = |error: &Expr<'_>| {
        matches!(
            error,
            Expr::Name("NotImplementedError") | Expr::Call(Call { callee: Expr::Name("NotImplementedError"), .. })
        )
    };
    matches!(code.body, [earlier @ .., Stmt::Throw(error)] if !is_stub(error) && earlier.iter().all(|it| matches!(it, Stmt::Expr(_))))
}
