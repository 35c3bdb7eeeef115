//! The flow engine: an abstract interpreter over the shared form.
//!
//! It first follows what the server does at start-up, which shows its tools. Then it calls each tool's handler with
//! arguments that are marked as the caller's, and notes where the marks arrive. Both arms of every open branch are
//! followed and their states joined; calls are followed into the callee with the actual arguments.

mod branches;
mod builtins;
mod calls;
mod classes;
mod collection_methods;
mod collections;
mod conditions;
mod declarations;
mod dispatch;
mod escapes;
mod expressions;
mod heap;
mod library;
mod members;
mod modules;
pub mod observed;
mod registry;
mod schemas;
mod sinks;
mod start;
mod statements;
mod text;
mod text_methods;
mod transports;
pub mod value;

use std::cell::RefCell;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::guards::Guards;
use crate::ir::{At, Language};
use crate::patterns::{Anchoring, Proof};
use crate::program::Program;
use heap::{Heap, Id, Kind};
use observed::Observed;
use value::{Arguments, Atom, Facts, Library, Step, Taint, Test, Union, Value};

/// The steps that start-up may take, that one tool may, and that the whole analysis may. A step is one
/// expression, or 32 bytes of new values. The limits are counts and not times, so that the same source always gives the same result.
pub const START_UP_STEPS: u64 = 12_000_000;
/// Within start-up: one statement of a module, one of a bundle, and one callback.
pub const STATEMENT_STEPS: u64 = 2_000_000;
pub const BUNDLED_STATEMENT_STEPS: u64 = 250_000;
pub const CALLBACK_STEPS: u64 = 250_000;
pub const TOOL_STEPS: u64 = 1_500_000;
pub const TOTAL_STEPS: u64 = 30_000_000;
const BYTES_PER_STEP: usize = 32;
/// The most memory that values may take, beyond the code itself.
const MAX_VALUE_BYTES: usize = 400 << 20;
const MAX_OBJECTS: usize = 2_500_000;
/// The deepest chain of calls that is followed.
pub const MAX_CALL_DEPTH: usize = 48;

pub fn run<'p>(program: &mut Program<'p>) -> Observed<'p> {
    let mut machine = Machine::new(program);
    machine.start_up();
    machine.is_starting = false;
    machine.call_handlers();
    machine.seen
}

/// Whether the path being followed goes on, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Path {
    Open,
    Returned,
    Thrown,
    /// By `break` or `continue`.
    Left,
}

struct Frame<'p> {
    function: Option<Id>,
    name: &'p str,
    called_at: At,
    clock: u64,
    language: Language,
    /// Scopes from this one on are the frame's own.
    first_scope: Id,
    facts_at_entry: Facts<'p>,
    result: Value<'p>,
    /// What holds on every path that has returned.
    facts_at_exit: Option<Facts<'p>>,
    yielded: Vec<Value<'p>>,
}

/// What the calls of one function have cost so far.
#[derive(Clone, Copy)]
struct Cost<'p> {
    calls: u64,
    steps: u64,
    has_registered: bool,
    last_result: Value<'p>,
}

struct Machine<'m, 'p> {
    arena: &'p Bump,
    program: &'m mut Program<'p>,
    heap: Heap<'p>,
    object_atoms: RefCell<Vec<&'p [Atom<'p>]>>,
    scope: Id,
    frames: Vec<Frame<'p>>,
    path: Path,
    facts: Facts<'p>,
    /// For each enclosing loop or switch, what holds on every path that has left it; and the same for `continue`.
    breaks: Vec<Option<Facts<'p>>>,
    continues: Vec<Option<Facts<'p>>>,
    /// How deep the engine itself has recursed.
    nesting: usize,
    clock: u64,
    deadline: u64,
    charged_bytes: usize,
    is_starting: bool,
    allowance: u64,
    costs: FxHashMap<At, Cost<'p>>,
    proofs: FxHashMap<(&'p str, Anchoring), Proof>,
    reassigned: FxHashSet<&'p str>,
    long_texts: FxHashSet<&'p str>,
    modules: modules::Modules<'p>,
    classes: classes::Classes<'p>,
    start: start::StartUp<'p>,
    registry: registry::Registry<'p>,
    /// Present while a handler is followed.
    call: Option<dispatch::HandlerCall<'p>>,
    /// By tool: its latest call through a dispatcher.
    dispatched: FxHashMap<&'p str, Box<dispatch::HandlerCall<'p>>>,
    seen: Observed<'p>,
}

impl<'m, 'p> Machine<'m, 'p> {
    fn new(program: &'m mut Program<'p>) -> Self {
        let mut heap = Heap::default();
        let scope = heap.allocate(Kind::Scope { parent: None });
        Self {
            arena: program.values,
            program,
            heap,
            object_atoms: RefCell::default(),
            scope,
            frames: Vec::new(),
            path: Path::Open,
            facts: &[],
            breaks: Vec::new(),
            continues: Vec::new(),
            nesting: 0,
            clock: 0,
            deadline: START_UP_STEPS,
            charged_bytes: 0,
            is_starting: true,
            allowance: START_UP_STEPS,
            costs: FxHashMap::default(),
            proofs: FxHashMap::default(),
            reassigned: FxHashSet::default(),
            long_texts: FxHashSet::default(),
            modules: Default::default(),
            classes: Default::default(),
            start: Default::default(),
            registry: Default::default(),
            call: None,
            dispatched: FxHashMap::default(),
            seen: Observed::default(),
        }
    }

    fn is_spent(&self) -> bool {
        self.clock > self.deadline
    }

    /// Counts one step. Gives false if the path has ended or the budget is spent.
    fn step(&mut self) -> bool {
        let used = self.arena.allocated_bytes() - self.arena.chunk_capacity();
        let owed = used.saturating_sub(self.charged_bytes) / BYTES_PER_STEP;
        (self.clock, self.charged_bytes) = (self.clock + 1 + owed as u64, self.charged_bytes + owed * BYTES_PER_STEP);
        // Start-up leaves some of the memory for the tools.
        let share = |limit: usize| if self.is_starting { limit / 3 * 2 } else { limit };
        if used > share(MAX_VALUE_BYTES) || self.heap.len() > share(MAX_OBJECTS) {
            self.deadline = 0;
        }
        self.path == Path::Open && !self.is_spent()
    }

    /// Runs one piece of start-up with a budget of its own, so that it cannot use up that of the rest. Each
    /// registration renews the budget. Gives whether the piece was followed to its end.
    fn with_allowance(&mut self, steps: u64, body: impl FnOnce(&mut Self)) -> bool {
        if !self.is_starting {
            body(self);
            return !self.is_spent();
        }
        let (left, outer) = (self.deadline.saturating_sub(self.clock), std::mem::replace(&mut self.allowance, steps));
        self.renew_allowance();
        body(self);
        let is_whole = !self.is_spent();
        (self.deadline, self.allowance) = ((self.clock + left).min(START_UP_STEPS), outer);
        is_whole
    }

    fn renew_allowance(&mut self) {
        if self.is_starting {
            self.deadline = (self.clock + self.allowance).min(START_UP_STEPS);
        }
    }

    /// Goes one level down, unless that could exhaust the stack. Every cycle of the engine's recursion passes here.
    fn deeper(&mut self, body: impl FnOnce(&mut Self) -> Value<'p>) -> Value<'p> {
        const DEEPEST: usize = 6000;
        if self.nesting == DEEPEST {
            self.seen.gap("its code or its objects nest too deeply to be followed".into(), self.here());
            return Value::UNKNOWN;
        }
        self.nesting += 1;
        let result = if self.step() { body(self) } else { Value::UNKNOWN };
        self.nesting -= 1;
        result
    }

    fn is_python(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.language == Language::Python)
    }

    fn keep<T>(&self, value: T) -> &'p T {
        self.arena.alloc(value)
    }

    fn one(&self, atom: Atom<'p>) -> Value<'p> {
        match atom {
            Atom::Unknown => Value::UNKNOWN,
            Atom::Null => Value::NULL,
            Atom::Object(id) => self.object(id),
            other => Value(std::slice::from_ref(self.keep(other))),
        }
    }

    /// One object is always the same slice, which saves memory and lets most joins end at once.
    fn object(&self, id: Id) -> Value<'p> {
        const BLOCK: usize = 64;
        let (mut blocks, id) = (self.object_atoms.borrow_mut(), id as usize);
        while blocks.len() <= id / BLOCK {
            let first = blocks.len() * BLOCK;
            blocks.push(self.arena.alloc_slice_fill_with(BLOCK, |at| Atom::Object((first + at) as Id)));
        }
        Value(std::slice::from_ref(&blocks[id / BLOCK][id % BLOCK]))
    }

    fn text(&mut self, text: &str) -> Value<'p> {
        let text = self.string(text);
        self.one(Atom::Text(text))
    }

    fn string(&mut self, text: &str) -> &'p str {
        const LONG: usize = 512;
        if text.len() < LONG {
            return self.arena.alloc_str(text);
        }
        // Each tool builds the same long texts again. They cost their steps, but no more memory.
        if let Some(known) = self.long_texts.get(text) {
            self.clock += (text.len() / BYTES_PER_STEP) as u64;
            return known;
        }
        let text = self.arena.alloc_str(text);
        self.long_texts.insert(text);
        text
    }

    /// These texts as one.
    fn string_of(&self, parts: &[&str]) -> &'p str {
        let length = parts.iter().map(|part| part.len()).sum();
        let mut text = bumpalo::collections::String::with_capacity_in(length, self.arena);
        parts.iter().for_each(|part| text.push_str(part));
        text.into_bump_str()
    }

    /// The result of calling a library's function.
    fn called(&self, library: &Library<'p>, arguments: Arguments<'p>) -> &'p Library<'p> {
        self.keep(Library { arguments: Some(self.keep(arguments)), ..*library })
    }

    fn taint(&self, taint: Taint<'p>) -> Value<'p> {
        self.one(Atom::Taint(self.keep(taint)))
    }

    fn test(&self, test: Test<'p>) -> Value<'p> {
        self.one(Atom::Test(self.keep(test)))
    }

    fn join(&self, a: Value<'p>, b: Value<'p>) -> Value<'p> {
        value::join(self.arena, a, b)
    }

    fn join_all(&self, values: impl IntoIterator<Item = Value<'p>>) -> Value<'p> {
        let mut union = Union::default();
        values.into_iter().for_each(|value| union.extend(value));
        union.finish(self.arena)
    }

    /// Applies `change` to each alternative, and joins the results.
    fn each(&mut self, value: Value<'p>, mut change: impl FnMut(&mut Self, Atom<'p>) -> Value<'p>) -> Value<'p> {
        if let [only] = value.0 {
            return change(self, *only);
        }
        self.clock += value.0.len() as u64;
        let (mut union, mut unchanged) = (Union::default(), 0);
        for (index, atom) in value.atoms().enumerate() {
            let changed = change(self, atom);
            if unchanged == index && matches!(changed.0, [only] if only.is_identical(&atom)) {
                unchanged += 1;
                continue;
            } else if unchanged == index {
                union.extend(Value(&value.0[..index]));
            }
            union.extend(changed);
        }
        if unchanged == value.0.len() { value } else { union.finish(self.arena) }
    }

    /// Changes a value's taints, and keeps its other alternatives.
    fn retaint(&mut self, value: Value<'p>, change: impl Fn(Taint<'p>) -> Taint<'p>) -> Value<'p> {
        if value.taints().next().is_none() {
            return value;
        }
        self.each(value, |this, atom| if let Atom::Taint(it) = atom { this.taint(change(*it)) } else { this.one(atom) })
    }

    fn stamp(&mut self, value: Value<'p>, guards: Guards) -> Value<'p> {
        self.retaint(value, |taint| Taint { guards: taint.guards | guards, ..taint })
    }

    /// Adds a step to the story of each of the caller's texts in a value.
    fn narrate(&mut self, value: Value<'p>, note: &'p str, at: At) -> Value<'p> {
        let (arena, clock) = (self.arena, self.clock);
        self.retaint(value, |taint| match taint.steps {
            Some(last) if last.at == at => taint,
            earlier => Taint { steps: Some(arena.alloc(Step { earlier, note, at, clock })), ..taint },
        })
    }

    fn arguments(&self, positional: &[Value<'p>], at: At) -> Arguments<'p> {
        Arguments { positional: self.arena.alloc_slice_copy(positional), ..Arguments::none(at) }
    }

    fn record(&mut self, members: &[(&'p str, Value<'p>)], at: At) -> Value<'p> {
        let id = self.heap.allocate(Kind::Record { at });
        members.iter().for_each(|(name, value)| self.heap.set(id, name, *value));
        self.object(id)
    }

    /// Runs `body` in a new scope under the current one.
    fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, inner) = (self.scope, self.heap.allocate(Kind::Scope { parent: Some(self.scope) }));
        self.scope = inner;
        let result = body(self);
        self.scope = outer;
        self.heap.release(inner);
        result
    }
}
