//! Slices, maps and channels, with the packages `slices` and `maps`.

use crate::engine::Machine;
use crate::engine::heap::Kind;
use crate::engine::value::{Arguments, Atom, GLOBAL, KEYS, Taint, Value, View};
use crate::ir::{At, Expr};

/// Marks a map whose values are true or false.
pub const SET: &str = "<set>";
/// Marks a list that is a channel.
pub const CHANNEL: &str = "<channel>";

/// The function that an iterator is given.
pub const YIELD: &str = "<yield>";

impl<'p> Machine<'_, 'p> {
    /// `append(list, …)` as a new list.
    pub(super) fn appended(&mut self, operands: &'p [Expr<'p>]) -> Value<'p> {
        let Some((first, added)) = operands.split_first() else { return Value::UNKNOWN };
        let (list, (items, is_certain)) = (self.evaluate(*first), self.spread_items(added));
        self.with_items(list, &items, is_certain)
    }

    pub(super) fn with_items(&mut self, list: Value<'p>, items: &[Value<'p>], is_certain: bool) -> Value<'p> {
        // A field that was never set is an empty list.
        let start = if list.atoms().all(|it| matches!(it, Atom::Null | Atom::Unknown)) { Value::NULL } else { list };
        let more = self.list(items, is_certain && start.0.len() == list.0.len());
        self.concatenated(&[start, more])
    }

    /// `list = append(list, …)`. The list itself grows, so that the arms of a branch keep the order of its items.
    pub(super) fn extend(&mut self, operands: &'p [Expr<'p>]) -> Value<'p> {
        let Some((first, added)) = operands.split_first() else { return Value::UNKNOWN };
        let (list, (items, is_certain)) = (self.evaluate(*first), self.spread_items(added));
        // A variable may hold a list that others still use.
        let first_own = self.frames.last().map_or(0, |frame| frame.first_scope);
        let is_borrowed = |id| {
            let scope = if let Expr::Name(name) = first { self.heap.variable(self.scope, name) } else { None };
            id < first_own && scope.is_some_and(|(scope, _)| scope >= first_own) && !self.is_of_this_call(id)
        };
        let lists: Vec<_> = list.objects().filter(|id| matches!(self.heap.kind(*id), Kind::List)).collect();
        if lists.is_empty() || list.taints().next().is_some() || lists.iter().any(|id| is_borrowed(*id)) {
            return self.with_items(list, &items, is_certain);
        }
        lists.into_iter().for_each(|id| self.push(id, &items, is_certain, false));
        list
    }

    fn is_map(&self, value: Value<'p>) -> bool {
        value.objects().any(|id| matches!(self.heap.kind(id), Kind::Record { .. }))
    }

    /// What `for _, value := range` is given.
    pub(super) fn ranged_values(&mut self, source: Value<'p>, at: At) -> Value<'p> {
        if let Some(turns) = self.iterated(source, at) {
            return self.list(&Vec::from_iter(turns.into_iter().map(|(_, value)| value)), false);
        }
        let is_callers_map = source.taints().any(|it| it.shape.is_some_and(|it| !it.is_list && !it.members.is_empty()));
        if self.is_map(source) || is_callers_map { self.values(source) } else { source }
    }

    /// What `for key, value := range` is given.
    pub(super) fn ranged_pairs(&mut self, source: Value<'p>, at: At) -> Value<'p> {
        let (pairs, is_certain) = self.turn_pairs(source, at);
        let pairs: Vec<_> = pairs.into_iter().map(|(key, value)| self.list(&[key, value], true)).collect();
        self.list(&pairs, is_certain)
    }

    fn turn_pairs(&mut self, source: Value<'p>, at: At) -> (Vec<(Value<'p>, Value<'p>)>, bool) {
        if let Some(turns) = self.iterated(source, at) {
            return (turns, false);
        }
        let is_callers_map =
            source.taints().any(|it| it.view == View::Given && !it.shape.is_some_and(|it| it.is_list || it.is_text));
        if self.is_map(source) || is_callers_map {
            return self.keyed_pairs(source);
        }
        let is_channel = source.objects().any(|id| !self.heap.get(id, CHANNEL).is_none());
        let is_known = self.is_list(source) || source.taints().next().is_some();
        let (items, is_certain) = self.turns(source);
        let key = |item| match () {
            () if is_channel => item,
            () if is_known => Value::ANY_NUMBER,
            () => Value::UNKNOWN,
        };
        (items.into_iter().map(|item| (key(item), item)).collect(), is_certain)
    }

    /// What an iterator yields.
    fn iterated(&mut self, source: Value<'p>, at: At) -> Option<Vec<(Value<'p>, Value<'p>)>> {
        self.is_function(source).then(|| {
            let (first, receiver) = (self.go.yielded.len(), self.library_value(GLOBAL, YIELD, None));
            self.perhaps(|this| this.call(source, Value::NONE, this.arguments(&[receiver], at)));
            self.go.yielded.split_off(first)
        })
    }

    /// A map's keys and values. In a caller's map, a test of the one says nothing of the other.
    fn keyed_pairs(&mut self, map: Value<'p>) -> (Vec<(Value<'p>, Value<'p>)>, bool) {
        let (mut pairs, is_certain) = self.pairs(map);
        for (key, _) in &mut pairs {
            *key = self.each(*key, |this, atom| match atom {
                Atom::Taint(own) if map.chosen().any(|it| it.key == own.key) => {
                    this.taint(Taint { view: View::Text, ..this.part_of(own, KEYS) })
                }
                other => this.one(other),
            });
        }
        (pairs, is_certain)
    }

    /// An item of a caller's list at a computed index. Those that are written alike are the same item.
    pub(super) fn computed_item(&mut self, list: Value<'p>, at: At) -> Option<Value<'p>> {
        let [Atom::Taint(list)] = list.0 else { return None };
        let item = Taint { view: View::Given, ..self.part_of(list, self.program.source(at)) };
        list.is_list().then(|| self.proven(self.keep(item), self.facts))
    }

    /// `allowed[text]`, which tests that a caller's text is one of the server's own.
    pub(super) fn set_lookup(&mut self, map: Value<'p>, key: Value<'p>, at: At) -> Option<Value<'p>> {
        let is_set = map.objects().any(|id| !self.heap.get(id, SET).is_none());
        (is_set && key.chosen().next().is_some()).then(|| self.membership(key, map, at))
    }

    /// What reads a channel that start-up made is not followed again.
    pub(super) fn send(&mut self, channel: Value<'p>, value: Value<'p>, at: At) -> Value<'p> {
        if self.call.is_some() && !channel.objects().any(|id| self.is_of_this_call(id)) {
            self.hand_off("an event or a queue".into(), [value], at);
            return Value::NULL;
        }
        channel.objects().for_each(|id| self.push(id, &[value], false, false));
        Value::NULL
    }

    pub(super) fn length(&mut self, value: Value<'p>, at: At) -> Value<'p> {
        self.each(value, |this, atom| match atom {
            Atom::Taint(_) | Atom::Text(_) => this.member(this.one(atom), "length", at),
            Atom::Object(id) if matches!(this.heap.kind(id), Kind::List) => this.member(this.one(atom), "length", at),
            _ => Value::ANY_NUMBER,
        })
    }

    pub(super) fn slices_call(&mut self, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (list, second, at) = (arguments.get(0), arguments.get(1), arguments.at);
        Some(match name {
            "Contains" => self.membership(second, list, at),
            "Index" => {
                let holds = self.membership(second, list, at);
                self.position(holds, Value::ANY_BOOL)
            }
            "ContainsFunc" | "IndexFunc" => {
                let (items, is_certain) = self.turns(list);
                let own = self.list(&items, is_certain).objects().next()?;
                let any = self.list_method(own, "some", self.arguments(&[second], at))?;
                if name == "IndexFunc" { self.position(any, Value::ANY_BOOL) } else { any }
            }
            "Concat" => self.concatenated(arguments.positional),
            "Insert" if matches!(second.0, [Atom::Number(0.0)]) => {
                let first = self.list(arguments.positional.get(2..)?, arguments.more.is_none());
                self.concatenated(&[first, list])
            }
            "Insert" => self.with_items(list, arguments.positional.get(2..)?, false),
            "Delete" | "DeleteFunc" => {
                let rest = self.concatenated(&[list]);
                self.reordered(rest)
            }
            "Clone" | "Collect" | "Values" | "Sorted" | "SortedFunc" | "Compact" | "CompactFunc" | "Clip" | "Grow" => {
                self.concatenated(&[list])
            }
            _ if name.starts_with("Sort") || name == "Reverse" => self.reordered(list),
            _ if name.contains("Sort") || name.starts_with("Equal") => Value::UNKNOWN,
            _ => return None,
        })
    }

    /// After this, a caller's text may stand anywhere in a list that holds one.
    pub(super) fn reordered(&mut self, list: Value<'p>) -> Value<'p> {
        for id in list.objects().filter(|id| matches!(self.heap.kind(*id), Kind::List)).collect::<Vec<_>>() {
            let texts = self.own_items(id).0.iter().copied().filter(|item| item.chosen().next().is_some());
            let chosen = self.join_all(texts);
            self.change_items(id, |this, item| this.join(item, chosen));
        }
        list
    }

    pub(super) fn maps_call(&mut self, name: &str, arguments: Arguments<'p>) -> Option<Value<'p>> {
        let (map, at) = (arguments.get(0), arguments.at);
        Some(match name {
            "Keys" => {
                let (pairs, is_certain) = self.keyed_pairs(map);
                self.list(&Vec::from_iter(pairs.into_iter().map(|(key, _)| key)), is_certain)
            }
            "Values" => self.values(map),
            "Clone" => self.each(map, |this, atom| match atom {
                Atom::Object(_) => this.dictionary(Kind::Record { at }, this.one(atom)),
                other => this.one(other),
            }),
            "Copy" => {
                map.objects().for_each(|id| self.copy_members(arguments.get(1), id, |_| false));
                Value::NULL
            }
            _ => return None,
        })
    }
}
