//! Lists, sets, dictionaries and maps.

use rustc_hash::FxHashSet;

use super::Machine;
use super::expressions::TRUTH;
use super::heap::{ANY_KEY, CHOSEN_KEYS, ITEMS, Id, Kind};
use super::layer::Layer;
use super::members::SPREAD;
use super::value::{Atom, DoubtKind, HOLES, MOST_ITEMS, Marks, Origin, Taint, Test, Value, View};
use crate::ir::At;

/// The most texts that a handler adds to a list before the rest count as one.
const LONGEST_REPORT: usize = 48;

impl<'p> Machine<'_, 'p> {
    pub fn list(&mut self, items: &[Value<'p>], is_certain: bool) -> Value<'p> {
        let id = self.heap.allocate(Kind::List);
        self.set_items(id, items, is_certain);
        self.object(id)
    }

    pub fn is_list(&self, value: Value<'p>) -> bool {
        value.objects().any(|id| matches!(self.heap.kind(id), Kind::List))
    }

    fn set_items(&mut self, id: Id, items: &[Value<'p>], is_certain: bool) {
        const LONGEST_WITH_REPEATS: usize = 32;
        // Where it is open which items are there, an object that stands twice says no more than once.
        let (mut seen, distinct): (FxHashSet<Id>, Vec<_>);
        let items = if is_certain || items.len() <= LONGEST_WITH_REPEATS {
            items
        } else {
            seen = FxHashSet::default();
            let is_new = |item: &Value<'p>| if let [Atom::Object(id)] = item.0 { seen.insert(*id) } else { true };
            distinct = items.iter().copied().filter(is_new).collect();
            &distinct
        };
        let (kept, rest) = items.split_at(items.len().min(MOST_ITEMS));
        let overflow = Some(rest).filter(|rest| !rest.is_empty()).map(|rest| self.join_all(rest.iter().copied()));
        let items = &*match overflow {
            Some(last) => self.arena.alloc_slice_copy(&[kept, &[last]].concat()),
            None => self.arena.alloc_slice_copy(kept),
        };
        self.heap.set(id, ITEMS, self.one(Atom::Items(self.keep((items, is_certain && rest.is_empty())))));
    }

    /// A list with the test of whether it has any item.
    pub fn filtered(&mut self, items: &[Value<'p>], is_certain: bool, any: Test<'p>) -> Value<'p> {
        let (list, truth) = (
            self.list(items, is_certain),
            self.test(Test { falsy: any.falsy.or(Some(&[])), truthy: any.truthy.or(Some(&[])), ..any }),
        );
        list.objects().for_each(|id| self.heap.set(id, TRUTH, truth));
        list
    }

    pub fn own_items(&self, id: Id) -> (&'p [Value<'p>], bool) {
        if let [Atom::Items(items)] = self.heap.get(id, ITEMS).0 { **items } else { (&[], false) }
    }

    pub fn change_items(&mut self, id: Id, mut change: impl FnMut(&mut Self, Value<'p>) -> Value<'p>) {
        let (items, is_certain) = self.own_items(id);
        let items: Vec<_> = items.iter().map(|item| change(self, *item)).collect();
        self.set_items(id, &items, is_certain);
    }

    /// A list is taken to keep its first item as it grows, so a store to that place must be noted there.
    pub fn join_first_item(&mut self, id: Id, value: Value<'p>) {
        if let ([first, rest @ ..], is_certain) = self.own_items(id) {
            self.set_items(id, &[&[self.join(*first, value)], rest].concat(), is_certain);
        }
    }

    pub fn push(&mut self, id: Id, more: &[Value<'p>], is_certain: bool, at_front: bool) {
        let (items, was_certain) = self.own_items(id);
        let mut all = if at_front { [more, items] } else { [items, more] }.concat();
        // A handler's long list of texts is a report that it is writing, and the order of its later lines says nothing.
        let later = all.get(LONGEST_REPORT..).filter(|later| later.len() > 1 && self.call.is_some());
        let Some(later) = later.filter(|later| later.iter().all(|item| item.objects().next().is_none())) else {
            return self.set_items(id, &all, is_certain && was_certain);
        };
        all[LONGEST_REPORT] = self.join_all(later.iter().copied());
        self.set_items(id, &all[..=LONGEST_REPORT], false);
    }

    /// What iterating over a value gives, in order, and whether each item is certainly there.
    pub fn items(&mut self, value: Value<'p>) -> (Vec<Value<'p>>, bool) {
        let (mut items, mut is_certain, mut others) = (Vec::new(), value.0.len() == 1, Vec::new());
        let has_object = value.objects().next().is_some();
        for atom in value.atoms() {
            match atom {
                Atom::Object(id) => {
                    let (more, is_whole) = self.object_items(id);
                    let is_known =
                        |item: &Value<'p>, known: &[Value<'p>]| known.iter().any(|it| std::ptr::eq(it.0, item.0));
                    let more: Vec<_> = more.into_iter().filter(|item| !is_known(item, &items)).collect();
                    items.extend(more);
                    is_certain &= is_whole;
                }
                Atom::Text(text) if text.len() <= 64 && !text.contains(HOLES) => {
                    let characters =
                        text.char_indices().map(|(at, c)| self.one(Atom::Text(&text[at..at + c.len_utf8()])));
                    items.extend(characters);
                }
                Atom::Taint(taint) => others.push(self.tainted_item(taint)),
                Atom::Null | Atom::Test(_) | Atom::Bool(_) => {}
                Atom::Text(_) if has_object => {}
                _ => others.push(Value::UNKNOWN),
            }
        }
        self.clock += items.len() as u64 / 4;
        items.extend((!others.is_empty()).then(|| self.join_all(others.iter().copied())));
        (items.into_iter().map(|item| self.loaded(item, Value::UNKNOWN)).collect(), is_certain && others.is_empty())
    }

    fn object_items(&mut self, id: Id) -> (Vec<Value<'p>>, bool) {
        let value = self.object(id);
        let listed = match self.heap.kind(id) {
            Kind::List => value,
            Kind::Map => self.entries(value),
            Kind::Record { .. } => self.keys(value),
            Kind::Class { .. } => self.values(value),
            _ => return (vec![Value::UNKNOWN], false),
        };
        listed
            .objects()
            .next()
            .map(|id| self.own_items(id))
            .map_or((Vec::new(), false), |(items, it)| (items.to_vec(), it))
    }

    pub fn first_piece(&self, taint: &Taint<'p>) -> Value<'p> {
        self.taint(Taint { view: View::FirstPiece, ..self.part_of(taint, "0") })
    }

    pub fn tainted_item(&self, taint: &'p Taint<'p>) -> Value<'p> {
        match taint.view {
            View::Given if taint.name.is_empty() => self.taint(Taint { name: "*", key: "*", shape: None, ..*taint }),
            View::Given | View::Address | View::Piece => self.one(Atom::Taint(taint)),
            View::Parents => self.taint(Taint { view: View::Path, ..*taint }),
            _ => self.taint(Taint { view: View::Piece, ..*taint }),
        }
    }

    /// The items that a loop is followed with. A long list of data is followed once, with all its items together.
    pub fn turns(&mut self, value: Value<'p>) -> (Vec<Value<'p>>, bool) {
        const MOST_OWN_DATA: usize = 24;
        const MOST_TEXTS: usize = 96;
        let (items, is_certain) = self.items(value);
        // A list that was empty at start-up may have been filled since.
        if items.is_empty() && self.call.is_some() {
            return (vec![Value::UNKNOWN], false);
        }
        let most_texts = if self.call.is_some() { MOST_TEXTS } else { MOST_ITEMS };
        // Signs such as `;` and `..` stay apart, since a test for one proves something of its own.
        let is_sign = |item: &Value<'p>| item.literal().is_some_and(|it| it.len() <= 2);
        let is_own_data = |item: &Value<'p>| item.chosen().next().is_none() && !is_sign(item) && self.is_data(*item, 1);
        let is_long = (items.len() > most_texts && items.iter().all(|item| item.objects().next().is_none()))
            || (items.len() > MOST_OWN_DATA && self.call.is_some() && items.iter().all(is_own_data));
        if !is_long {
            return (items, is_certain);
        }
        let (mut turns, rest): (Vec<_>, Vec<_>) = items.into_iter().partition(is_sign);
        turns.extend((!rest.is_empty()).then(|| self.join_all(rest)));
        (turns, false)
    }

    /// Whether a value, to this depth, holds no code and does not name the handler that is being followed.
    fn is_data(&self, value: Value<'p>, depth: u8) -> bool {
        let is_data = |member: Value<'p>| depth == 0 || self.is_data(member, depth - 1);
        !self.is_dispatching(value)
            && !self.is_function(value)
            && value.objects().all(|id| match self.heap.kind(id) {
                Kind::List => self.own_items(id).0.iter().all(|item| is_data(*item)),
                Kind::Record { .. } | Kind::Instance { .. } => self.heap.cells(id).iter().all(|cell| is_data(cell.1)),
                _ => false,
            })
    }

    pub fn any_item(&mut self, value: Value<'p>) -> Value<'p> {
        let (items, _) = self.items(value);
        self.join_all(items).or(Value::UNKNOWN)
    }

    /// `value[index]`.
    pub fn item(&mut self, value: Value<'p>, index: f64) -> Value<'p> {
        self.each(value, |this, atom| match atom {
            Atom::Object(id) if matches!(this.heap.kind(id), Kind::List) => {
                let (items, is_certain) = this.own_items(id);
                // What matters of a root that a filter picked is that there is one.
                let is_proof = matches!(this.heap.get(id, TRUTH).0, [Atom::Test(Test { truthy: Some([_, ..]), .. })]);
                if is_proof && items.iter().all(|it| it.objects().next().is_none() && it.chosen().next().is_none()) {
                    return this.heap.get(id, TRUTH);
                }
                let position =
                    if index < 0.0 { items.len().checked_sub(-index as usize) } else { Some(index as usize) };
                match position.and_then(|at| items.get(at)) {
                    // A list keeps its first item however it has grown since.
                    Some(item) if is_certain || (index == 0.0 && item.literal().is_some() && this.call.is_some()) => {
                        this.loaded(*item, Value::UNKNOWN)
                    }
                    Some(item) if index == 0.0 && item.texts().next().is_some() && item.chosen().next().is_none() => {
                        let (any, order) =
                            (this.any_item(this.one(atom)), this.doubted_path(DoubtKind::Order, "", this.here()));
                        this.retaint(any, |taint| taint.under(order))
                    }
                    _ => {
                        let any = this.any_item(this.one(atom));
                        let stands_for_all = |taint: &Taint<'p>| taint.is_list() || taint.view == View::Piece;
                        this.each(any, |this, atom| match atom {
                            Atom::Taint(taint) if stands_for_all(taint) => this.one_item(taint, index),
                            other => this.one(other),
                        })
                    }
                }
            }
            Atom::Object(_) => {
                let name = this.string(&index.to_string());
                this.member(this.one(atom), name, At::default())
            }
            Atom::Taint(taint) if taint.view == View::Pieces && index == 0.0 => {
                match taint.before.trim_start().split_once(' ').filter(|_| taint.marks.is_split) {
                    Some((first, _)) => this.one(Atom::Text(first)),
                    None => this.first_piece(taint),
                }
            }
            Atom::Taint(taint) if taint.view == View::Pieces => this.taint(this.part_of(taint, &index.to_string())),
            Atom::Taint(taint)
                if taint.view == View::Given && index == 0.0 && taint.shape.is_some_and(|it| it.is_text) =>
            {
                this.first_piece(taint)
            }
            Atom::Taint(taint) if taint.view == View::Given && !taint.name.is_empty() => this.one_item(taint, index),
            Atom::Taint(taint) => this.tainted_item(taint),
            Atom::Library(library) => this.subscripted(library, this.one(Atom::Number(index)), At::default()),
            Atom::Null | Atom::Test(_) => Value::NONE,
            _ => Value::UNKNOWN,
        })
    }

    /// One item of a caller's list. What is proved of it is not proved of the others.
    fn one_item(&self, list: &Taint<'p>, index: f64) -> Value<'p> {
        let marks = Marks { is_first_item: index == 0.0, ..list.marks };
        let view = if list.view == View::Given { View::Given } else { View::Part };
        self.proven(self.keep(Taint { view, marks, ..self.part_of(list, &index.to_string()) }), self.facts)
    }

    /// A member by a key that is not known.
    pub fn any_value(&mut self, value: Value<'p>) -> Value<'p> {
        let is_list = value.objects().all(|id| matches!(self.heap.kind(id), Kind::List));
        let values = if is_list { value } else { self.values(value) };
        self.any_item(values)
    }

    pub fn slice(&mut self, value: Value<'p>, from: Option<u32>) -> Value<'p> {
        self.each(value, |this, atom| match atom {
            Atom::Object(id) => {
                let (items, is_certain) = this.own_items(id);
                let from = from
                    .filter(|from| is_certain || *from == 0 || items.first().is_some_and(|it| it.literal().is_some()));
                this.list(items.get(from.unwrap_or(0) as usize..).unwrap_or_default(), is_certain && from.is_some())
            }
            Atom::Text(text) => match from.and_then(|from| text.get(from as usize..)).filter(|_| !text.contains(HOLES))
            {
                Some(rest) => this.one(Atom::Text(rest)),
                None => Value::UNKNOWN,
            },
            // A few characters of a secret are how a log shows that it is set.
            Atom::Taint(taint) if taint.origin == Origin::Environment && from.is_none() => Value::UNKNOWN,
            Atom::Taint(_) => this.one(atom),
            // The command line without the program's name is still the command line.
            Atom::Library(library) if library.name == "argv" => this.one(atom),
            _ => Value::UNKNOWN,
        })
    }

    pub fn concatenated(&mut self, lists: &[Value<'p>]) -> Value<'p> {
        let parts: Vec<_> = lists.iter().map(|list| self.items(*list)).collect();
        let items: Vec<_> = parts.iter().flat_map(|(items, _)| items).copied().collect();
        self.list(&items, parts.iter().all(|(_, is_certain)| *is_certain))
    }

    /// The keys and values of a dictionary, and whether each is certainly there.
    pub fn pairs(&mut self, value: Value<'p>) -> (Vec<(Value<'p>, Value<'p>)>, bool) {
        let (mut pairs, mut is_certain) = (Vec::new(), value.0.len() == 1);
        for atom in value.atoms() {
            let open = match atom {
                Atom::Object(id) if matches!(self.heap.kind(id), Kind::List) => {
                    pairs.push((Value::ANY_NUMBER, self.any_item(self.object(id))));
                    continue;
                }
                Atom::Object(id) => {
                    let is_class = matches!(self.heap.kind(id), Kind::Class { .. });
                    for (name, member) in self.heap.members(id) {
                        if !(is_class && self.is_function(member)) && name != "__esModule" {
                            pairs.push((self.one(Atom::Text(name)), self.loaded(member, self.one(atom))));
                        }
                    }
                    let keys = self.join(Value::UNKNOWN, self.heap.get(id, CHOSEN_KEYS));
                    pairs.extend(Some((keys, self.heap.get(id, ANY_KEY))).filter(|(_, it)| !it.is_none()));
                    is_certain &= self.heap.get(id, ANY_KEY).is_none();
                    self.heap.get(id, SPREAD)
                }
                Atom::Null | Atom::Test(_) => continue,
                other => self.one(other),
            };
            for atom in open.atoms().filter(|atom| !matches!(atom, Atom::Object(_))) {
                is_certain = false;
                match atom {
                    Atom::Taint(taint) if taint.shape.is_some_and(|it| !it.members.is_empty()) => {
                        for (name, _) in taint.shape.map_or(&[][..], |it| it.members) {
                            pairs.push((self.one(Atom::Text(name)), self.argument_member(taint, name, self.here())));
                        }
                    }
                    Atom::Taint(taint) => pairs.push((self.tainted_item(taint), self.tainted_item(taint))),
                    _ => pairs.push((Value::UNKNOWN, Value::UNKNOWN)),
                }
            }
        }
        (pairs, is_certain)
    }

    pub fn keys(&mut self, value: Value<'p>) -> Value<'p> {
        let (pairs, is_certain) = self.pairs(value);
        self.list(&pairs.iter().map(|(key, _)| *key).collect::<Vec<_>>(), is_certain)
    }

    pub fn values(&mut self, value: Value<'p>) -> Value<'p> {
        let (pairs, is_certain) = self.pairs(value);
        self.list(&pairs.iter().map(|(_, value)| *value).collect::<Vec<_>>(), is_certain)
    }

    pub fn entries(&mut self, value: Value<'p>) -> Value<'p> {
        let (pairs, is_certain) = self.pairs(value);
        let entries: Vec<_> = pairs.into_iter().map(|(key, value)| self.list(&[key, value], true)).collect();
        self.list(&entries, is_certain)
    }

    /// A dictionary or a map from another, or from a list of pairs.
    pub fn dictionary(&mut self, kind: Kind<'p>, from: Value<'p>) -> Value<'p> {
        let id = self.heap.allocate(kind);
        if self.is_list(from) {
            for pair in self.items(from).0 {
                let (key, value) = (self.item(pair, 0.0), self.item(pair, 1.0));
                self.store(self.object(id), key, value);
            }
        } else {
            self.copy_members(from, id, |_| false);
        }
        self.object(id)
    }

    /// Calls `callback` with each item, and gives each item with its result.
    pub fn map(&mut self, list: Value<'p>, callback: Value<'p>, at: At) -> (Vec<(Value<'p>, Value<'p>)>, bool) {
        let ((items, is_certain), mut results) = (self.turns(list), Vec::new());
        self.until_loop_settles(|this| {
            results.clear();
            let mut has_grown = false;
            for item in items.iter().copied() {
                has_grown |= this.iteration(is_certain, |this| {
                    let arguments =
                        if this.rules().lists_take_callbacks { vec![item, Value::ANY_NUMBER] } else { vec![item] };
                    results.push((
                        item,
                        this.call(callback, Value::NONE, this.arguments(&arguments, at)).or(Value::UNKNOWN),
                    ));
                });
            }
            has_grown
        });
        (results, is_certain)
    }

    /// The items that pass a callback, and the test of whether any does.
    pub fn passing(&mut self, list: Value<'p>, callback: Value<'p>, at: At) -> (Vec<Value<'p>>, bool, Test<'p>) {
        let ((results, mut is_certain), mut any, mut kept) =
            (self.map(list, callback, at), Test::known(false), Vec::new());
        for (item, result) in results {
            let test = self.truth(result);
            any = self.any_of(any, test);
            is_certain &= test.falsy.is_none() || test.truthy.is_none();
            kept.extend(test.truthy.map(|facts| self.given(item, self.facts, facts)));
        }
        (kept, is_certain, Test { falsy: any.falsy.or(Some(&[][..]).filter(|_| !is_certain)), ..any })
    }
}
