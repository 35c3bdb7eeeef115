//! Following one call of a handler, from the state that start-up left.

use mcpassay_model::guards::Guards;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Machine;
use super::heap::Id;
use super::observed::{Handler, Use};
use super::state::SharedState;
use super::value::{Facts, Origin, Taint, Value, View};
use crate::ir::At;

/// The most handlers that are followed.
pub const MAX_HANDLERS: usize = 5000;

/// What tells one way of an argument to a sink from another.
#[derive(PartialEq, Eq, Hash)]
pub struct Way<'p> {
    pub sink: At,
    pub used_as: Use<'p>,
    pub argument: &'p str,
    pub guards: Guards,
    pub before: &'p str,
    pub next_character: Option<char>,
}

/// The state of following one handler.
#[derive(Default)]
pub struct Trace<'p> {
    pub index: usize,
    pub name: Option<String>,
    pub first_frame: usize,
    pub first_object: Id,
    /// The result of each costly call by its function and arguments, with what held after it.
    pub results: FxHashMap<(Id, u64), (Value<'p>, Facts<'p>)>,
    pub enforced: FxHashMap<&'p str, Guards>,
    weak_tests: Vec<(&'p str, Guards, At, u64)>,
    pub hits: FxHashSet<Way<'p>>,
    /// By call: the caller's texts on which its result depends in a way that is not known.
    pub asked: FxHashMap<At, Vec<&'p Taint<'p>>>,
    /// The arguments that chose files whose contents were put into a form or a request.
    pub collected_files: Vec<&'p str>,
    pub is_in_read_only_transaction: bool,
    /// The same handler's call by another way, as for another transport.
    twin: Option<Box<Self>>,
}

#[derive(Default)]
pub struct Traces<'p> {
    /// By name: the latest call that was followed to its end.
    latest: FxHashMap<String, Box<Trace<'p>>>,
    pub state: SharedState<'p>,
}

impl<'p> Trace<'p> {
    /// The result of a costly call that this handler has made before, with what held after it.
    pub fn known_result(&mut self, key: (Id, u64)) -> Option<(Value<'p>, Facts<'p>)> {
        if let Some(own) = self.results.get(&key) {
            return Some(*own);
        }
        let twin = self.twin.as_mut()?;
        let result = *twin.results.get(&key)?;
        twin.enforced.drain().for_each(|(name, guards)| *self.enforced.entry(name).or_default() |= guards);
        self.weak_tests.append(&mut twin.weak_tests);
        Some(result)
    }
}

impl<'p> Machine<'_, 'p> {
    /// Follows one call of a handler, and undoes what it wrote. What others may see of that is kept for a later round.
    pub fn trace(&mut self, mut handler: Handler<'p>, body: impl FnOnce(&mut Self) -> Value<'p>) {
        let next = self.seen.handlers.len();
        let Some(index) = self.traces.state.turn_of(&handler, next) else { return };
        if index >= MAX_HANDLERS {
            return self.seen.gap(format!("only the first {MAX_HANDLERS} handlers are followed"), At::default());
        }
        let (name, at, earlier_hits) = (handler.name.clone(), handler.at, self.seen.hits.len());
        self.begin_trace(index, name.clone());
        self.heap.watch();
        let arm = self.arm(|this| {
            this.facts = &[];
            let result = body(this);
            this.note_returned(result, name.as_deref().unwrap_or("a tool"), at);
            Value::NONE
        });
        let (reads, is_whole) = (self.heap.end_watch(), !self.is_spent());
        self.keep_for_others(index, &handler, reads, &arm.writes);
        let call = self.call.take().unwrap_or_default();
        (handler.enforced, handler.weak_tests) = (call.enforced.clone(), call.weak_tests.clone());
        match (index == next, is_whole) {
            (true, true) => self.seen.handlers.push(handler),
            (true, false) => {
                self.seen
                    .gap(format!("the budget ran out before {} was followed to its end", label(name.as_deref())), at);
                self.seen.handlers.push(handler);
            }
            (false, true) => {
                let later = self.seen.hits.split_off(earlier_hits);
                self.seen.hits.retain(|hit| hit.handler != index);
                self.seen.hits.extend(later);
                self.seen.handlers[index] = handler;
            }
            (false, false) => _ = self.seen.handoffs.entry("state that other calls read".into()).or_insert(at),
        }
        if let Some(name) = name.filter(|_| is_whole && index == next) {
            self.traces.latest.insert(name, Box::new(call));
        }
    }

    /// Follows code as a handler, and forgets all that it shows, though not what was given up.
    pub fn trace_quietly(&mut self, body: impl FnOnce(&mut Self) -> Value<'p>) {
        let seen = std::mem::take(&mut self.seen);
        self.begin_trace(0, None);
        self.arm(body);
        let unfollowed = std::mem::take(&mut self.seen.unfollowed);
        (self.seen, self.call) = (seen, None);
        self.seen.unfollowed.extend(unfollowed);
    }

    fn begin_trace(&mut self, index: usize, name: Option<String>) {
        self.renew_budget();
        let (first_frame, first_object) = (self.frames.len(), self.heap.len() as Id);
        self.call = Some(Trace { index, name, first_frame, first_object, ..Trace::default() });
    }

    /// Lets this call skip the costly calls that the same handler made when it was reached by another way.
    pub fn share_results_with_twin(&mut self) {
        let Some(call) = self.call.as_mut().filter(|call| call.index == self.seen.handlers.len()) else { return };
        call.twin = call.name.as_ref().and_then(|name| self.traces.latest.remove(name));
    }

    /// Whether the handler that is being followed made this object, so that all that was done to it has been seen.
    pub fn is_of_this_call(&self, id: Id) -> bool {
        self.call.as_ref().is_some_and(|call| id >= call.first_object) && !self.modules.made(id)
    }

    fn note_returned(&mut self, result: Value<'p>, tool: &str, at: At) {
        let mut taints = Vec::new();
        self.taints_within(result, &mut taints);
        self.note_result(result, tool, at);
        for taint in taints.into_iter().filter(|it| it.origin == Origin::Environment && it.view != View::Part) {
            self.seen.returned.entry(taint.name).or_default().insert((tool.to_owned(), at));
        }
    }

    pub fn note_weak_test(&mut self, taint: &Taint<'p>, guards: Guards, at: At) {
        const MOST: usize = 256;
        let weak =
            Guards::ROOT_PREFIX | Guards::URL_TEXT | Guards::HOST_DENY_LIST | Guards::FIRST_WORD | Guards::READING_WORD;
        let Some(call) = &mut self.call else { return };
        if guards.has_any(weak) && !guards.has(Guards::HARMLESS) && call.weak_tests.len() < MOST {
            call.weak_tests.push((taint.key, guards, at, self.clock));
        }
    }
}

pub fn label(name: Option<&str>) -> String {
    name.map_or("a tool".to_owned(), |name| format!("`{name}`"))
}
