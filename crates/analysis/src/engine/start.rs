//! Start-up: the entry points, the callbacks that libraries would call, and set-up code that nothing was seen to call.

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Machine;
use super::budget::{CALLBACK_STEPS, STATEMENT_STEPS};
use super::heap::{Id, Kind};
use super::layer::Layer;
use super::value::{Arguments, Atom, Value};
use crate::ir::{At, Function};

const MANY_MODULES: usize = 100;

#[derive(Default)]
pub struct StartUp<'p> {
    callbacks: Vec<(Value<'p>, At)>,
    /// Those that wait until the server's own modules have run, since the budget is running low.
    postponed: Vec<(Value<'p>, At)>,
    is_finishing: bool,
    /// How often each callback has been queued.
    queued: FxHashMap<At, u8>,
    /// The latest closure of each function.
    functions: FxHashMap<At, Id>,
    pub classes: Vec<Id>,
    /// How many files had been loaded, and the searches for calls that lead to set-up, the shortest ways first.
    near_set_up: (usize, Vec<AhoCorasick>),
    left_out: FxHashSet<At>,
    /// The defaults of the command line's options.
    pub options: FxHashMap<&'p str, Value<'p>>,
    pub resolved: Vec<(Id, Value<'p>)>,
}

impl StartUp<'_> {
    pub fn leave_out(&mut self, function: At) {
        self.left_out.insert(function);
    }
}

impl<'p> Machine<'_, 'p> {
    pub fn start_up(&mut self) {
        self.frames.push(self.frame(self.program.language(At::default()), self.scope, At::default()));
        for (file, function) in self.program.entry_points() {
            let module = self.load(file);
            if let Some(name) = function {
                let (main, at) = (self.member(module, name, At::default()), At { file, ..At::default() });
                self.within(self.scope, at, |this| this.call(main, Value::NONE, Arguments::none(at)));
            }
            self.run_callbacks();
        }
        let others = self.program.other_modules(self.progress > 0);
        let named = others.partition_point(|file| self.program.is_named_for_server(*file));
        let is_large = others.len() - named > MANY_MODULES;
        for (index, file) in others.into_iter().enumerate() {
            // The rest of a large package may use up the budget, so the server's own part is finished first.
            if is_large && index == named {
                self.call_unreached();
            }
            self.load(file);
            self.run_callbacks();
        }
        self.start.is_finishing = true;
        self.start.callbacks.append(&mut self.start.postponed);
        self.run_callbacks();
        self.call_unreached();
        if self.is_spent() {
            self.seen
                .tool_gaps
                .insert(("the budget ran out before start-up was followed to its end".into(), At::default()));
        }
    }

    pub fn note_function(&mut self, id: Id, code: &'p Function<'p>) {
        if self.call.is_none() {
            self.start.functions.insert(code.at, id);
            self.observe_function(id);
        }
    }

    pub fn note_class(&mut self, id: Id) {
        self.start.classes.push(id);
    }

    /// Queues the functions in a value, and in an object of options, for when the current module has run.
    pub fn call_back(&mut self, value: Value<'p>, at: At) {
        const MOST_CALLS: u8 = 3;
        if self.call.is_some() || !value.atoms().any(|atom| matches!(atom, Atom::Object(_) | Atom::Bound(_))) {
            return;
        }
        let records = value.objects().filter(|id| matches!(self.heap.kind(*id), Kind::Record { .. }));
        let options: Vec<_> = records.flat_map(|id| self.heap.members(id)).take(32).map(|(_, member)| member).collect();
        for callback in std::iter::once(value).chain(options) {
            let Some((_, code)) = self.functions(callback).next() else { continue };
            let count = self.start.queued.entry(code.at).or_default();
            if *count < MOST_CALLS {
                *count += 1;
                self.start.callbacks.push((callback, at));
            }
        }
    }

    fn run_callbacks(&mut self) {
        while !self.is_spent() && (self.run_deferred() || !self.start.callbacks.is_empty()) {
            let queued = std::mem::take(&mut self.start.callbacks).into_iter();
            let mut queued: Vec<_> =
                queued.map(|(it, at)| (it, at, self.functions(it).next().map_or(at, |(_, code)| code.at))).collect();
            queued.sort_by_cached_key(|(.., code)| self.calls_from_set_up(*code).unwrap_or(usize::MAX));
            for (callback, at, code) in queued {
                if self.is_start_up_half_spent()
                    && !self.start.is_finishing
                    && !self.program.is_named_for_server(code.file)
                {
                    self.start.postponed.push((callback, at));
                    continue;
                }
                let steps = if self.calls_from_set_up(code).is_some() { STATEMENT_STEPS } else { CALLBACK_STEPS };
                self.call_apart_for(steps, code, |this| _ = this.call(callback, Value::NONE, Arguments::unknown(at)));
            }
        }
    }

    /// How many calls lead from a function to one that sets a server up, where names tell that. In Go a whole server
    /// often runs in one callback of its command line, beside many that do something else.
    fn calls_from_set_up(&mut self, function: At) -> Option<usize> {
        const LONGEST_CHAIN: usize = 6;
        if !self.program.language(function).rules().has_static_types {
            return None;
        }
        if self.start.near_set_up.0 != self.modules.count() {
            let mut rest: Vec<_> = self.start.functions.iter().map(|(at, id)| (*at, *id)).collect();
            rest.sort_unstable();
            let mut level: Vec<_> = rest.iter().copied().filter(|(at, _)| self.program.sets_up(*at)).collect();
            let mut searches = Vec::new();
            while let Some(search) = self.calls_of(&level).filter(|_| searches.len() < LONGEST_CHAIN) {
                rest.retain(|it| level.binary_search(it).is_err());
                level = rest.iter().copied().filter(|(at, _)| search.is_match(self.program.source(*at))).collect();
                searches.push(search);
            }
            self.start.near_set_up = (self.modules.count(), searches);
        }
        let distance = self.start.near_set_up.1.iter().position(|it| it.is_match(self.program.source(function)));
        self.program.sets_up(function).then_some(0).or(distance)
    }

    /// Follows a function that no code of the package's was seen to call.
    pub fn call_apart(&mut self, function: At, body: impl FnOnce(&mut Self)) {
        self.call_apart_for(CALLBACK_STEPS, function, body);
    }

    fn call_apart_for(&mut self, steps: u64, function: At, body: impl FnOnce(&mut Self)) {
        let is_whole = self.with_allowance(steps, |this| {
            this.within(this.scope, function, |this| {
                this.perhaps(|this| {
                    body(this);
                    Value::NONE
                })
            });
        });
        if !is_whole && self.program.sets_up(function) {
            self.seen.tool_gaps.insert(("the budget ran out in a function that sets the server up".into(), function));
        }
    }

    /// Calls the functions that register or listen but that nothing was seen to call, their own callers first.
    fn call_unreached(&mut self) {
        const ROUNDS: usize = 4;
        for _ in 0..ROUNDS {
            let is_unreached = |at: &At| !self.costs.contains_key(at) && !self.start.left_out.contains(at);
            let mut unreached: Vec<_> =
                self.start.functions.iter().map(|(at, id)| (*at, *id)).filter(|it| is_unreached(&it.0)).collect();
            unreached.sort_unstable();
            let mut wanted: Vec<_> = unreached.iter().copied().filter(|(at, _)| self.program.sets_up(*at)).collect();
            if wanted.is_empty() {
                return;
            }
            // A handler is followed later, with the caller's arguments.
            let handlers = FxHashSet::from_iter(self.handlers());
            unreached.retain(|(at, _)| !handlers.contains(at));
            let mut level = wanted.clone();
            for _ in 0..ROUNDS {
                level = self.callers(&level, &unreached).into_iter().filter(|it| !wanted.contains(it)).collect();
                wanted.splice(0..0, level.iter().copied());
            }
            wanted.sort_by_key(|(at, _)| !self.program.is_named_for_server(at.file));
            for (at, id) in wanted {
                if !self.costs.contains_key(&at) && self.start.left_out.insert(at) {
                    self.call_unseen(id, at);
                }
            }
        }
    }

    /// The functions among `candidates` whose text calls one of `callees` by name.
    fn callers(&self, callees: &[(At, Id)], candidates: &[(At, Id)]) -> Vec<(At, Id)> {
        let Some(search) = self.calls_of(callees) else { return Vec::new() };
        candidates.iter().copied().filter(|(at, _)| search.is_match(self.program.source(*at))).collect()
    }

    /// A search for calls of these functions by name.
    fn calls_of(&self, callees: &[(At, Id)]) -> Option<AhoCorasick> {
        /// A shorter name is a minifier's, and means something else in each scope. Go's `Run` and `New` are not.
        const SHORTEST_NAME: usize = 4;
        let names =
            callees.iter().filter_map(|(_, id)| self.functions(self.object(*id)).next()).map(|(_, code)| code.name);
        let is_own =
            |name: &&str| name.len() >= SHORTEST_NAME || name.starts_with(char::is_uppercase) && name.len() == 3;
        let calls: Vec<_> = names.filter(is_own).map(|name| format!("{name}(")).collect();
        let search = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&calls);
        search.ok().filter(|_| !calls.is_empty())
    }

    fn call_unseen(&mut self, id: Id, at: At) {
        let Kind::Function { owner, code, .. } = self.heap.kind(id) else { return };
        self.call_apart(at, |this| {
            let receiver = owner.map(|class| this.instance_of(class, at));
            // Making the instance has called its constructor.
            if !matches!(code.name, "constructor" | "__init__") {
                let function =
                    receiver.map_or(this.object(id), |receiver| this.bound(this.object(id), receiver, false));
                this.call(function, Value::NONE, Arguments::unknown(at));
            }
        });
        self.run_callbacks();
    }
}
