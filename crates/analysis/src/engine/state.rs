//! State that one call leaves and another reads. Each handler is first followed alone. Those that read what others wrote are
//! then followed again, until nothing new is stored, so the order of the tools makes no difference.

use std::collections::{BTreeMap, BTreeSet};

use mcpassay_model::guards::Guards;
use mcpassay_model::source::STORED_BY;
use mcpassay_model::splices::{chooses_host, open_quote};
use rustc_hash::FxHashMap;

use super::Machine;
use super::heap::{Cell, ITEMS, Id, Kind, Reads};
use super::observed::Handler;
use super::value::{Atom, Marks, Step, Taint, Value, View};
use crate::ir::At;

/// A text moves on by one handler with each round.
const MOST_ROUNDS: usize = 6;
/// Where many tools store alike texts, as in a log of calls, those of a few are followed, and the rest is a lead.
const MOST_OF_ONE_KIND: usize = 4;
const UNFOLLOWED: &str = "state that other calls read";

/// A handler's name and place, and how many such came before it in the round.
type Turn = (Option<String>, At, usize);

#[derive(Default)]
pub struct SharedState<'p> {
    /// Absent in the first round, in which every handler is followed.
    wanted: Option<BTreeSet<usize>>,
    indices: FxHashMap<Turn, usize>,
    counts: FxHashMap<(Option<String>, At), usize>,
    /// By handler.
    accesses: BTreeMap<usize, Access>,
    pending: BTreeMap<Cell, Store<'p>>,
    /// The names of the texts that each cell has been given, by their kind.
    stored: FxHashMap<Cell, FxHashMap<TextKind<'p>, BTreeSet<&'p str>>>,
}

/// What the code that reads a stored text can tell of it, apart from its name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct TextKind<'p> {
    /// The member that holds it, and where that object was made.
    member: (&'p str, At),
    guards: Guards,
    marks: Marks,
    is_spliced: bool,
    quote: Option<char>,
    chooses_host: bool,
}

impl<'p> TextKind<'p> {
    fn of(text: &Taint<'p>, member: (&'p str, At)) -> Self {
        Self {
            member,
            guards: text.guards,
            marks: text.marks,
            is_spliced: !text.is_bare(),
            quote: open_quote(text.before, text.after),
            chooses_host: chooses_host(text.before),
        }
    }
}

type Texts<'p> = Vec<(TextKind<'p>, &'p str)>;

struct Access {
    reads: Reads,
    writes: BTreeSet<Cell>,
}

#[derive(Default)]
struct Store<'p> {
    values: Vec<Value<'p>>,
    has_callers_text: bool,
}

impl SharedState<'_> {
    /// The index of a handler, if it is to be followed in this round.
    pub fn turn_of(&mut self, handler: &Handler<'_>, next: usize) -> Option<usize> {
        let count = self.counts.entry((handler.name.clone(), handler.at)).or_default();
        let turn = (handler.name.clone(), handler.at, *count);
        *count += 1;
        match &self.wanted {
            None => Some(*self.indices.entry(turn).or_insert(next)),
            Some(wanted) => self.indices.get(&turn).copied().filter(|index| wanted.contains(index)),
        }
    }
}

impl<'p> Machine<'_, 'p> {
    /// `round` calls [`Self::trace`] for every handler, in the same order each time.
    pub fn until_state_settles(&mut self, mut round: impl FnMut(&mut Self)) {
        for _ in 0..MOST_ROUNDS {
            self.costs.clear();
            self.traces.state.counts.clear();
            round(self);
            let readers = self.share_stores();
            if readers.is_empty() {
                return;
            }
            self.traces.state.wanted = Some(readers);
        }
        let reader = self.traces.state.wanted.iter().flatten().filter_map(|index| self.seen.handlers.get(*index));
        self.seen.handoffs.entry(UNFOLLOWED.into()).or_insert(reader.map(|it| it.at).min().unwrap_or_default());
    }

    /// Writes what the last round stored, and gives the handlers that would see it.
    fn share_stores(&mut self) -> BTreeSet<usize> {
        let mut readers = BTreeSet::new();
        for (cell, store) in std::mem::take(&mut self.traces.state.pending) {
            let joined = store.values.iter().fold(self.heap.read(cell), |all, value| self.join(all, *value));
            self.heap.write(cell, joined);
            // A handler that fills a cell itself when it is empty has already seen such a value.
            let sees = |access: &Access| {
                self.heap.was_read(cell, &access.reads) && (store.has_callers_text || !access.writes.contains(&cell))
            };
            readers
                .extend(self.traces.state.accesses.iter().filter(|(_, access)| sees(access)).map(|(index, _)| *index));
        }
        readers
    }

    /// Notes what a call read, and keeps those of its writes that another call could tell from the earlier state.
    pub fn keep_for_others(&mut self, index: usize, handler: &Handler<'p>, reads: Reads, writes: &[(Cell, Value<'p>)]) {
        // A request's context ends with the request.
        let context = self.go.context;
        for &(cell, value) in writes.iter().filter(|(cell, _)| Some(cell.0) != context) {
            let mut texts = Texts::new();
            let value =
                self.as_stored(value, handler.name.as_deref().unwrap_or("a tool"), Default::default(), 0, &mut texts);
            let is_first = !self.traces.state.stored.contains_key(&cell);
            let earlier = self.heap.read(cell);
            let adds_object = !value.or_items().all(|it| it.objects().next().is_none())
                && earlier.or_items().all(|it| it.objects().next().is_none());
            let is_change = is_first && (adds_object || earlier.is_outgrown_by(value));
            if texts.is_empty() && !is_change {
                continue;
            }
            let known = self.traces.state.stored.entry(cell).or_default();
            let (mut has_new_text, mut is_left_out) = (false, false);
            for (kind, name) in texts {
                let names = known.entry(kind).or_default();
                has_new_text |= names.len() < MOST_OF_ONE_KIND && names.insert(name);
                is_left_out |= !names.contains(name);
            }
            if has_new_text || is_change {
                let store = self.traces.state.pending.entry(cell).or_default();
                store.has_callers_text |= has_new_text;
                store.values.push(value);
            } else if is_left_out {
                self.seen.handoffs.entry(UNFOLLOWED.into()).or_insert(handler.at);
            }
        }
        let writes = writes.iter().map(|(cell, _)| *cell).collect();
        self.traces.state.accesses.insert(index, Access { reads, writes });
    }

    /// Renames the caller's texts in a value and in the new objects that it holds, so that no test of another call's
    /// argument is taken for one of them. Adds them to `texts`.
    fn as_stored(
        &mut self,
        value: Value<'p>,
        handler: &str,
        member: (&'p str, At),
        depth: u8,
        texts: &mut Texts<'p>,
    ) -> Value<'p> {
        const DEEPEST: u8 = 5;
        let first_new = self.call.as_ref().map_or(Id::MAX, |call| call.first_object);
        self.each(value, |this, atom| match atom {
            Atom::Taint(taint)
                if taint.origin.is_caller() && taint.guards != Guards::HARMLESS && taint.view != View::Length =>
            {
                let stored = this.stored(taint, handler);
                texts.push((TextKind::of(&stored, member), stored.name));
                this.taint(stored)
            }
            Atom::Items(&(items, _)) => {
                let items: Vec<_> =
                    items.iter().map(|item| this.as_stored(*item, handler, member, depth, texts)).collect();
                this.one(Atom::Items(this.keep((&*this.arena.alloc_slice_copy(&items), false))))
            }
            Atom::Object(id) if id >= first_new && depth < DEEPEST && this.step() => {
                let made_at = match this.heap.kind(id) {
                    Kind::Record { at } | Kind::Instance { at, .. } => at,
                    Kind::Map | Kind::List => member.1,
                    _ => return this.one(atom),
                };
                for (name, held) in this.heap.cells(id).to_vec() {
                    let member = if name == ITEMS { member } else { (name, made_at) };
                    let held = this.as_stored(held, handler, member, depth + 1, texts);
                    this.heap.set(id, name, held);
                }
                this.one(atom)
            }
            other => this.one(other),
        })
    }

    fn stored(&mut self, taint: &Taint<'p>, handler: &str) -> Taint<'p> {
        if taint.marks.is_stored {
            return *taint;
        }
        let name = self.string(&format!("{handler}{STORED_BY}{}", taint.name));
        let key = self.string(&format!("{handler}{STORED_BY}{}", taint.key));
        let note = self.string(&format!("is stored by `{handler}`, and read in a later call"));
        let at = taint.steps.map_or(At::default(), |step| step.at);
        let steps = Some(self.keep(Step { earlier: taint.steps, note: Some(note), at, clock: self.clock }));
        Taint { name, key, steps, marks: Marks { is_stored: true, ..taint.marks }, ..*taint }
    }
}
