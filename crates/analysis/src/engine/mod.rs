//! The flow engine: an abstract interpreter over the shared form.
//!
//! It follows start-up, and then the handlers that the [`layer`] finds, with arguments that are marked as the caller's.
//! Both arms of every open branch are followed and their states joined; calls are followed into the callee with the actual
//! arguments. It knows no language and no protocol: it asks [`Language`] and [`layer::Layer`].

mod branches;
pub mod budget;
pub mod calls;
mod carriers;
pub mod classes;
mod collection_methods;
mod collections;
mod commands;
mod conditions;
mod contents;
mod escapes;
pub mod expressions;
mod giving_up;
pub mod heap;
mod hits;
mod json;
pub mod layer;
pub mod library;
mod loops;
pub mod marks;
pub mod members;
pub mod modules;
pub mod observed;
mod opaque;
mod outcomes;
mod processes;
mod replacing;
mod settings;
pub mod shipped;
mod sinks;
mod slots;
mod start;
pub mod state;
mod statements;
pub mod text;
mod text_methods;
pub mod traces;
pub mod value;

use std::cell::RefCell;

use bumpalo::Bump;
use mcpassay_model::guards::Guards;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::At;
use crate::languages::{self, Language, Rules};
use crate::patterns::{Anchoring, Proof};
use crate::program::Program;
use budget::{BUNDLED_STATEMENT_STEPS, BYTES_PER_STEP, STATEMENT_STEPS};
use heap::{Heap, Id, Kind};
use observed::Observed;
use value::{Arguments, Atom, Facts, Library, Step, Taint, Test, Union, Value};

/// The deepest chain of calls that is followed.
pub const MAX_CALL_DEPTH: usize = 48;

/// Whether the path being followed goes on, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Path {
    Open,
    Returned,
    Thrown,
    /// By `break` or `continue`.
    Left,
}

pub struct Frame<'p> {
    pub function: Option<Id>,
    name: &'p str,
    called_at: At,
    clock: u64,
    language: &'static dyn Language,
    /// Scopes from this one on are the frame's own.
    pub first_scope: Id,
    facts_at_entry: Facts<'p>,
    result: Value<'p>,
    /// What holds on every path that has returned.
    facts_at_exit: Option<Facts<'p>>,
    yielded: Vec<Value<'p>>,
}

/// What the calls of one function have cost so far.
#[derive(Clone, Copy, Default)]
pub struct Cost<'p> {
    pub calls: u64,
    steps: u64,
    /// The steps since a call of it last found something.
    fruitless_steps: u64,
    has_registered: bool,
    /// A caller's text has reached a sink in it.
    has_hit: bool,
    last_result: Value<'p>,
}

pub struct Machine<'m, 'p> {
    pub arena: &'p Bump,
    pub program: &'m mut Program<'p>,
    pub heap: Heap<'p>,
    pub scope: Id,
    pub frames: Vec<Frame<'p>>,
    pub path: Path,
    /// What is proved on the path that is being followed.
    pub facts: Facts<'p>,
    exits: Exits<'p>,
    /// The call that ended last, if its function is `async`.
    latest_promise: Option<At>,
    /// The steps taken so far, which also order the events of a story.
    pub clock: u64,
    pub budget: budget::Budget,
    pub costs: FxHashMap<At, Cost<'p>>,
    /// Grows each time that the layer finds something, or a caller's text is used. Code that did neither may be skipped.
    pub progress: usize,
    caches: Caches<'p>,
    modules: modules::Modules<'p>,
    pub classes: classes::Classes<'p>,
    pub start: start::StartUp<'p>,
    /// Present while a handler is followed.
    pub call: Option<traces::Trace<'p>>,
    traces: traces::Traces<'p>,
    pub layer: crate::mcp::State<'p>,
    pub go: languages::go::State<'p>,
    pub seen: Observed<'p>,
}

/// For each enclosing loop or switch, what holds on every path that has left it.
#[derive(Default)]
struct Exits<'p> {
    breaks: Vec<Option<Facts<'p>>>,
    continues: Vec<Option<Facts<'p>>>,
    /// The first object of the innermost loop's second pass. From there on they only repeat those of the first.
    first_repeated: Option<Id>,
}

#[derive(Default)]
struct Caches<'p> {
    object_atoms: RefCell<Vec<&'p [Atom<'p>]>>,
    proofs: FxHashMap<(&'p str, Anchoring), Proof>,
    long_texts: FxHashSet<&'p str>,
}

impl<'m, 'p> Machine<'m, 'p> {
    pub fn new(program: &'m mut Program<'p>) -> Self {
        let mut heap = Heap::default();
        let scope = heap.allocate(Kind::Scope { parent: None });
        Self {
            arena: program.values,
            program,
            heap,
            scope,
            frames: Vec::new(),
            path: Path::Open,
            facts: &[],
            exits: Exits::default(),
            latest_promise: None,
            clock: 0,
            budget: Default::default(),
            costs: FxHashMap::default(),
            progress: 0,
            caches: Caches::default(),
            modules: Default::default(),
            classes: Default::default(),
            start: Default::default(),
            call: None,
            traces: Default::default(),
            layer: Default::default(),
            go: Default::default(),
            seen: Observed::default(),
        }
    }

    /// The language of the code that is being followed.
    pub fn language(&self) -> &'static dyn Language {
        self.frames.last().map_or(languages::ALL[0], |frame| frame.language)
    }

    pub fn rules(&self) -> &'static Rules {
        self.language().rules()
    }

    pub fn keep<T>(&self, value: T) -> &'p T {
        self.arena.alloc(value)
    }

    pub fn one(&self, atom: Atom<'p>) -> Value<'p> {
        match atom {
            Atom::Unknown => Value::UNKNOWN,
            Atom::Null => Value::NULL,
            Atom::Object(id) => self.object(id),
            other => Value(std::slice::from_ref(self.keep(other))),
        }
    }

    /// One object is always the same slice, which saves memory and lets most joins end at once.
    pub fn object(&self, id: Id) -> Value<'p> {
        const BLOCK: usize = 64;
        let (mut blocks, id) = (self.caches.object_atoms.borrow_mut(), id as usize);
        while blocks.len() <= id / BLOCK {
            let first = blocks.len() * BLOCK;
            blocks.push(self.arena.alloc_slice_fill_with(BLOCK, |at| Atom::Object((first + at) as Id)));
        }
        Value(std::slice::from_ref(&blocks[id / BLOCK][id % BLOCK]))
    }

    pub fn text(&mut self, text: &str) -> Value<'p> {
        let text = self.string(text);
        self.one(Atom::Text(text))
    }

    pub fn string(&mut self, text: &str) -> &'p str {
        const LONG: usize = 512;
        if text.len() < LONG {
            return self.arena.alloc_str(text);
        }
        // Each tool builds the same long texts again. They cost their steps, but no more memory.
        if let Some(known) = self.caches.long_texts.get(text) {
            self.clock += (text.len() / BYTES_PER_STEP) as u64;
            return known;
        }
        let text = self.arena.alloc_str(text);
        self.caches.long_texts.insert(text);
        text
    }

    /// These texts as one.
    pub fn string_of(&self, parts: &[&str]) -> &'p str {
        let length = parts.iter().map(|part| part.len()).sum();
        let mut text = bumpalo::collections::String::with_capacity_in(length, self.arena);
        parts.iter().for_each(|part| text.push_str(part));
        text.into_bump_str()
    }

    /// The result of calling a library's function.
    pub fn called(&self, library: &Library<'p>, arguments: Arguments<'p>) -> &'p Library<'p> {
        self.keep(Library { arguments: Some(self.keep(arguments)), ..*library })
    }

    pub fn taint(&self, taint: Taint<'p>) -> Value<'p> {
        self.one(Atom::Taint(self.keep(taint)))
    }

    pub fn test(&self, test: Test<'p>) -> Value<'p> {
        self.one(Atom::Test(self.keep(test)))
    }

    pub fn join(&self, a: Value<'p>, b: Value<'p>) -> Value<'p> {
        value::join(self.arena, a, b)
    }

    pub fn join_all(&self, values: impl IntoIterator<Item = Value<'p>>) -> Value<'p> {
        let mut union = Union::default();
        values.into_iter().for_each(|value| union.extend(value));
        union.finish(self.arena)
    }

    /// Applies `change` to each alternative, and joins the results.
    pub fn each(&mut self, value: Value<'p>, mut change: impl FnMut(&mut Self, Atom<'p>) -> Value<'p>) -> Value<'p> {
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
    pub fn retaint(&mut self, value: Value<'p>, change: impl Fn(Taint<'p>) -> Taint<'p>) -> Value<'p> {
        if value.taints().next().is_none() {
            return value;
        }
        self.each(value, |this, atom| if let Atom::Taint(it) = atom { this.taint(change(*it)) } else { this.one(atom) })
    }

    pub fn stamp(&mut self, value: Value<'p>, guards: Guards) -> Value<'p> {
        self.retaint(value, |taint| Taint { guards: taint.guards | guards, ..taint })
    }

    /// Adds a step to the story of each of the caller's texts in a value.
    pub fn narrate(&mut self, value: Value<'p>, note: &'p str, at: At) -> Value<'p> {
        let (arena, clock) = (self.arena, self.clock);
        self.retaint(value, |taint| match taint.steps {
            Some(last) if last.at == at => taint,
            earlier => Taint { steps: Some(arena.alloc(Step { earlier, note: Some(note), at, clock })), ..taint },
        })
    }

    pub fn arguments(&self, positional: &[Value<'p>], at: At) -> Arguments<'p> {
        Arguments { positional: self.arena.alloc_slice_copy(positional), ..Arguments::none(at) }
    }

    pub fn record(&mut self, members: &[(&'p str, Value<'p>)], at: At) -> Value<'p> {
        let id = self.heap.allocate(Kind::Record { at });
        members.iter().for_each(|(name, value)| self.heap.set(id, name, *value));
        self.object(id)
    }

    /// Runs `body` in a new scope under the current one.
    pub fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, inner) = (self.scope, self.heap.allocate(Kind::Scope { parent: Some(self.scope) }));
        self.scope = inner;
        let result = body(self);
        self.scope = outer;
        self.heap.release(inner);
        result
    }
}
