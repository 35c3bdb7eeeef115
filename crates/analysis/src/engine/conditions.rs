//! Tests, and what each outcome proves about the caller's text. A guard counts for what it does, never for its name.

use mcpassay_model::guards::Guards;

use crate::tables::listed;

use super::Machine;
use super::expressions::TRUTH;
use super::heap::{CHOSEN_KEYS, Kind};
use super::layer::Layer;
use super::marks::Mark;
use super::outcomes::{Outcomes, contained, equal_to, folded, with_prefix};
use super::value::{Atom, DoubtKind, Fact, Facts, HOLE, HOLES, Origin, Taint, Test, Value, View, both, either};
use crate::ir::At;
use crate::patterns::{Anchoring, Proof, of_absent_text, prove};

/// The cells of what `indexOf` gives: whether the text holds the needle, and whether it starts with it.
const HOLDS: &str = "<holds>";
const STARTS: &str = "<starts>";
/// Marks the list of a pattern's match, which is null where there is none.
const MATCH: &str = "<match>";

impl<'p> Machine<'_, 'p> {
    fn facts_on(&self, taint: &Taint<'p>, guards: Guards) -> Facts<'p> {
        let is_tracked = taint.origin.is_caller();
        if guards == Guards::NONE || !is_tracked { &[] } else { self.arena.alloc([Fact::new(taint.key, guards)]) }
    }

    /// The test of a value, given what the outcomes prove of each taint that it may be.
    fn proving(&mut self, value: Value<'p>, at: At, outcomes: impl Fn(&Taint<'p>) -> Outcomes) -> Value<'p> {
        // The taints of one value are mostly parts of one text, so what is proved of each name adds up. Where one name
        // is there twice, the two are alternatives.
        let mut proved: Vec<(Taint<'p>, Outcomes)> = Vec::new();
        // A test of a first piece says something of that piece, and something else of the text that it starts.
        let both_ways = value.taints().flat_map(|taint| match (taint.view, taint.key.rsplit_once('#')) {
            (View::FirstPiece, Some((whole, _))) => {
                vec![Taint { key: whole, ..*taint }, Taint { view: View::Part, ..*taint }]
            }
            // A first item is to its list what a first word is to a line.
            (_, Some((whole, _))) if taint.marks.is_first_item => {
                vec![Taint { key: whole, view: View::FirstPiece, ..*taint }, *taint]
            }
            _ => vec![*taint],
        });
        for taint in &both_ways.collect::<Vec<_>>() {
            let (mut truthy, mut falsy) = outcomes(taint);
            if taint.marks.is_first_item && taint.view == View::FirstPiece {
                (truthy, falsy) = (truthy & Guards::FIRST_WORD, Guards::NONE);
            }
            match (taint.origin, taint.view) {
                (_, View::Host | View::Address) if taint.marks.is_looked_up => {
                    (truthy, falsy) = (truthy | Guards::TESTED_ADDRESS, falsy | Guards::TESTED_ADDRESS)
                }
                _ => {}
            }
            self.note_weak_test(taint, truthy | falsy, at);
            match proved.iter_mut().find(|(known, _)| known.key == taint.key) {
                _ if taint.guards == Guards::HARMLESS => {}
                Some((_, known)) => {
                    let shared =
                        |a: Guards, b: Guards| (a & b) | ((a | b) & (Guards::TESTED_ADDRESS | Guards::ROOT_PREFIX));
                    *known = (shared(known.0, truthy), shared(known.1, falsy));
                }
                None => proved.push((*taint, (truthy, falsy))),
            }
        }
        let all = |pick: fn(Outcomes) -> Guards| {
            Some(proved.iter().fold(&[][..], |all, (taint, it)| {
                let all = both(self.arena, all, self.facts_on(taint, pick(*it)));
                self.with_header_marks(all, taint, &[Mark::Tested, Mark::Compared])
            }))
        };
        self.test(Test { truthy: all(|it| it.0), falsy: all(|it| it.1), is_null: false })
    }

    fn one_of(&self, tests: impl IntoIterator<Item = Test<'p>>) -> Test<'p> {
        let joined = tests.into_iter().reduce(|a, b| Test {
            truthy: either(self.arena, a.truthy, b.truthy),
            falsy: either(self.arena, a.falsy, b.falsy),
            is_null: false,
        });
        joined.filter(|test| test.truthy.or(test.falsy).is_some()).unwrap_or(Test::OPEN)
    }

    /// `a || b`.
    pub fn any_of(&self, a: Test<'p>, b: Test<'p>) -> Test<'p> {
        let falsy = a.falsy.zip(b.falsy).map(|(a, b)| both(self.arena, a, b));
        Test { truthy: either(self.arena, a.truthy, b.truthy), falsy, is_null: false }
    }

    /// `all(values)` or `any(values)`.
    pub fn quantified(&mut self, values: &[Value<'p>], is_all: bool) -> Value<'p> {
        let flip = |test: Test<'p>| if is_all { test.negated() } else { test };
        let any = values.iter().fold(Test::known(false), |any, value| self.any_of(any, flip(self.truth(*value))));
        // The list may be empty, or lack the item that decides.
        self.test(flip(Test { falsy: any.falsy.or(Some(&[])), truthy: any.truthy.or(Some(&[])), ..any }))
    }

    /// The test of a text's being absent or empty, in which case it can do no harm.
    fn emptiness(&self, taint: &Taint<'p>) -> Test<'p> {
        let is_all_of_it = (taint.is_whole() && taint.view != View::Piece)
            || taint.view == View::FirstPiece
            || matches!(taint.view, View::Length | View::Host | View::Relative);
        let if_empty = self.facts_on(taint, Guards::HARMLESS.when(is_all_of_it));
        let truthy = Some(self.with_header_marks(if_empty, taint, &[Mark::Tested]));
        Test { truthy, falsy: Some(self.with_header_marks(&[], taint, &[Mark::Tested, Mark::Present])), is_null: false }
    }

    /// Adds to a test of one argument which way it came out.
    fn remembered(&self, test: Test<'p>, subject: Value<'p>, compared_with: &str) -> Test<'p> {
        let mut taints = subject.chosen().filter(|taint| taint.view == View::Given && !taint.name.is_empty());
        let (Some(taint), None) = (taints.next(), taints.next()) else { return test };
        let name = format!("{}{compared_with}", taint.key);
        let with_choice = |facts: Option<Facts<'p>>, outcome: bool| {
            facts.map(|facts| both(self.arena, facts, self.arena.alloc([Fact::choice(self.arena, &name, outcome)])))
        };
        Test { truthy: with_choice(test.truthy, true), falsy: with_choice(test.falsy, false), ..test }
    }

    pub fn truth(&self, value: Value<'p>) -> Test<'p> {
        if let Some(test) = self.setting_test(value, DoubtKind::Presence, |default| Some(self.truth(default))) {
            return test;
        }
        let test = self.plain_truth(value);
        // A text that is absent is harmless anyway, so only a switch is worth remembering.
        let is_switch = value.chosen().any(|taint| (taint.guards | taint.promised) == Guards::HARMLESS);
        if is_switch { self.remembered(test, value, "") } else { test }
    }

    fn plain_truth(&self, value: Value<'p>) -> Test<'p> {
        let has_taint = value.chosen().next().is_some();
        self.one_of(value.atoms().filter_map(|atom| {
            Some(match atom {
                Atom::Null if has_taint => return None,
                Atom::Null => Test::known(false),
                Atom::Bool(outcome) => Test::known(outcome),
                Atom::Number(number) if !number.is_nan() => Test::known(number != 0.0),
                Atom::Text("") if has_taint => return None,
                Atom::Text(text) if text.is_empty() || text.contains(|c| !HOLES.contains(&c)) => {
                    Test::known(!text.is_empty())
                }
                Atom::Test(test) => *test,
                Atom::Taint(taint) => self.emptiness(taint).negated(),
                Atom::Object(id) => match (self.heap.get(id, TRUTH).0, self.heap.kind(id)) {
                    ([Atom::Test(test)], _) => **test,
                    (_, Kind::List | Kind::Record { .. }) if self.rules().empty_collections_are_false => Test::OPEN,
                    _ => Test::known(true),
                },
                Atom::Bound(_) | Atom::Pattern(_) | Atom::Resolver(_) => Test::known(true),
                Atom::Library(library) if library.is_error() => Test::known(true),
                Atom::Library(library) => self.opaque_test(library),
                _ => Test::OPEN,
            })
        }))
    }

    pub fn nullness(&self, value: Value<'p>) -> Test<'p> {
        if let Some(test) = self.setting_test(value, DoubtKind::Presence, |default| Some(self.nullness(default))) {
            return test;
        }
        let has_taint = value.chosen().next().is_some();
        self.one_of(value.atoms().filter_map(|atom| {
            Some(match atom {
                Atom::Null if has_taint => return None,
                Atom::Null => Test::known(true),
                Atom::Test(test) if test.is_null || test.truthy.and(test.falsy).is_some() => test.negated(),
                Atom::Taint(taint) => self.emptiness(taint),
                Atom::Object(id) if !self.heap.get(id, MATCH).is_none() => self.truth(self.one(atom)).negated(),
                Atom::Library(library) if library.is_error() => Test::known(false),
                Atom::Unknown | Atom::Library(_) => Test::OPEN,
                Atom::Text(text) if text.chars().all(|c| c == HOLE) && !text.is_empty() => Test::OPEN,
                _ => Test::known(false),
            })
        }))
    }

    /// What `indexOf` gives.
    pub fn position(&mut self, holds: Value<'p>, starts: Value<'p>) -> Value<'p> {
        self.record(&[(HOLDS, holds), (STARTS, starts), (TRUTH, Value::ANY_BOOL)], At::default())
    }

    /// The test that a count or a position is above a number, where that means "not empty" or "found".
    fn exceeds(&self, value: Value<'p>, number: f64) -> Option<Test<'p>> {
        let is_count = |atom| matches!(atom, Atom::Test(_) | Atom::Taint(Taint { view: View::Length, .. }));
        match value.objects().next().map(|id| self.heap.get(id, HOLDS)).filter(|it| !it.is_none()) {
            Some(holds) => (number == -1.0).then(|| self.truth(holds)),
            None => (number == 0.0 && value.atoms().any(is_count)).then(|| self.truth(value)),
        }
    }

    /// `left > right`.
    pub fn ordering(&mut self, left: Value<'p>, right: Value<'p>) -> Value<'p> {
        let test = match (left.0, right.0) {
            (_, [Atom::Number(number)]) => self.exceeds(left, *number),
            ([Atom::Number(number)], _) => self.exceeds(right, number - 1.0).map(Test::negated),
            _ => None,
        };
        match test {
            Some(test) => self.test(test),
            None => self.proving(self.join(left, right), self.here(), |_| Default::default()),
        }
    }

    pub fn equality(&mut self, left: Value<'p>, right: Value<'p>, at: At) -> Value<'p> {
        let is_constant = |value: Value<'p>| {
            value.atoms().all(|it| matches!(it, Atom::Null | Atom::Bool(_) | Atom::Number(_) | Atom::Text(_)))
        };
        let has_subject = |value: Value<'p>| value.taints().any(|it| it.origin != Origin::Environment);
        let is_part = left
            .chosen()
            .zip(right.chosen())
            .any(|(part, whole)| part.key.strip_prefix(whole.key).is_some_and(|rest| rest.starts_with('#')));
        let swaps = (is_constant(left) && !is_constant(right)) || (has_subject(right) && !has_subject(left)) || is_part;
        let (subject, other) = if swaps { (right, left) } else { (left, right) };
        self.budget.giving_up.dispatches += usize::from(self.is_dispatching(left) || self.is_dispatching(right));
        if let Some(test) = self.intercept_comparison(subject, other) {
            return self.test(test);
        }
        let test = match (subject.0, other.0) {
            (_, [Atom::Null]) => Some(self.nullness(subject)),
            ([Atom::Null], _) => Some(self.nullness(other)),
            ([Atom::TypeOf(value)], [Atom::Text(kind)]) => Some(self.type_test(**value, kind)),
            (_, [Atom::Bool(outcome)]) if subject.taints().next().is_none() => {
                let test = self.truth(subject);
                Some(if *outcome {
                    Test { falsy: test.falsy.or(Some(&[])), ..test }
                } else {
                    Test { falsy: test.truthy.or(Some(&[])), ..test.negated() }
                })
            }
            ([Atom::Number(a)], [Atom::Number(b)]) if !(a + b).is_nan() => Some(Test::known(a == b)),
            ([Atom::Object(id)], [Atom::Number(0.0)]) if !self.heap.get(*id, STARTS).is_none() => {
                Some(self.truth(self.heap.get(*id, STARTS)))
            }
            (_, [Atom::Number(number)]) => self.exceeds(subject, *number).map(Test::negated),
            (_, [Atom::Text(text)]) => {
                let kind = if text.is_empty() { DoubtKind::Presence } else { DoubtKind::Setting };
                let by_default = |default: Value<'p>| match default.0 {
                    [Atom::Null] => Some(Test::known(text.is_empty())),
                    _ => folded(default, other),
                };
                self.setting_test(subject, kind, by_default).or(folded(subject, other))
            }
            _ => folded(subject, other),
        };
        if let Some(test) = test {
            return self.test(test);
        }
        self.observe_comparison(subject, other);
        let literal = other.literal();
        let test = self.proving(subject, at, |taint| match other.chosen().next() {
            // `basename(name) === name`
            Some(twin) => {
                ((twin.guards | taint.guards).when(twin.name == taint.name && twin.key != taint.key), Guards::NONE)
            }
            None => equal_to(taint, literal),
        });
        match literal {
            Some(literal) => self.test(self.remembered(self.truth(test), subject, &format!("={literal}"))),
            None => test,
        }
    }

    /// `typeof value === kind`, or Python's `isinstance`.
    pub fn type_test(&self, value: Value<'p>, kind: &str) -> Test<'p> {
        let is_text = matches!(kind, "string" | "str");
        let is_list = matches!(kind, "list" | "tuple" | "Array");
        let is_plain = is_text || is_list || listed("function object dict number int float boolean bool", kind);
        if kind == "undefined" {
            return self.nullness(value);
        }
        self.one_of(value.atoms().map(|atom| match atom {
            _ if !is_plain => Test::OPEN,
            Atom::Text(_) => Test::known(is_text),
            Atom::Null => Test { truthy: (kind == "object").then_some(&[]), ..Test::OPEN },
            Atom::Bound(_) => Test::known(kind == "function"),
            Atom::Object(id) => match self.heap.kind(id) {
                Kind::List => Test::known(is_list || kind == "object"),
                Kind::Function { .. } | Kind::Class { .. } => Test::known(kind == "function"),
                Kind::Record { .. } => Test::known(matches!(kind, "object" | "dict")),
                _ => Test::OPEN,
            },
            Atom::Taint(taint) if listed("number int float boolean bool", kind) => {
                Test { truthy: Some(self.facts_on(taint, Guards::HARMLESS)), ..Test::OPEN }
            }
            // A text fails a test for text only by being absent.
            Atom::Taint(taint) if taint.shape.is_some_and(|it| it.is_text) || matches!(taint.view, View::Text) => {
                match is_text {
                    true => self.emptiness(taint).negated(),
                    false => Test { truthy: Some(self.facts_on(taint, Guards::HARMLESS)), ..Test::OPEN },
                }
            }
            _ => Test::OPEN,
        }))
    }

    /// `item in container`.
    pub fn membership(&mut self, item: Value<'p>, container: Value<'p>, at: At) -> Value<'p> {
        let is_subject = |taint: &Taint<'_>| taint.origin != Origin::Environment && !taint.name.is_empty();
        if container.taints().any(is_subject) && item.chosen().next().is_none() {
            return self.holding(container, item, at);
        }
        let is_listed = |default: Value<'p>| {
            let listed = self.own_items(container.objects().next()?).0;
            let is_known = default.0.len() == 1 && (default.literal().is_some() || !default.is_given());
            is_known.then(|| {
                Test::known(listed.iter().any(|it| it.literal().is_some() && it.literal() == default.literal()))
            })
        };
        if let Some(test) =
            self.flag_test(item, container, at).or_else(|| self.setting_test(item, DoubtKind::Setting, is_listed))
        {
            return self.test(test);
        }
        let members = container.objects().flat_map(|id| self.own_items(id).0).copied();
        if members
            .chain(container.objects().map(|id| self.heap.get(id, CHOSEN_KEYS)))
            .flat_map(|member| member.chosen())
            .any(|member| !member.guards.has(Guards::HARMLESS) && !member.marks.is_stored && member.doubt.is_none())
            && item.chosen().next().is_some()
        {
            // A list that the caller fills vouches for nothing.
            return Value::ANY_BOOL;
        }
        // A tuple is in a set only if each of its parts is.
        let item = if self.is_list(item) { self.any_item(item) } else { item };
        if item.taints().any(|taint| taint.origin == Origin::ToolName) {
            self.observe_table(container);
        }
        if let (Some(name), [Atom::Object(id)], true) = (item.literal(), container.0, self.is_dispatching(item)) {
            let (members, is_certain) = match self.heap.kind(*id) {
                Kind::List => self.items(container),
                _ => {
                    let keys = self.keys(container);
                    self.items(keys)
                }
            };
            let is_there = members.iter().any(|it| it.literals().any(|it| it == name));
            if !members.is_empty() && members.iter().all(|it| it.literal().is_some()) && (is_certain || !is_there) {
                return self.test(Test::known(is_there));
            }
        }
        let first = container.objects().next().and_then(|id| self.own_items(id).0.first()?.literal());
        self.proving(item, at, |taint| {
            let (truthy, falsy) = equal_to(taint, first.filter(|_| taint.view == View::FirstPiece));
            (truthy, falsy | Guards::DENY_LIST)
        })
    }

    /// `text.includes(needle)`.
    pub fn holding(&mut self, text: Value<'p>, needle: Value<'p>, at: At) -> Value<'p> {
        if let (Some(text), Some(needle)) = (text.literal(), needle.literal()) {
            return self.test(Test::known(text.contains(needle)));
        }
        let needle = needle.literal();
        let names_host = needle.is_some_and(|it| it.trim_matches('.').contains('.') && !it.contains(' '));
        self.proving(text, at, |taint| match taint.view {
            View::Parents => (contained(taint), Guards::NONE),
            View::Relative => (Guards::NONE, Guards::CONTAINED.when(needle == Some(".."))),
            View::Host => (Guards::URL_TEXT, Guards::HOST_DENY_LIST),
            _ if taint.is_whole() => {
                let absent = needle.map_or(Guards::NONE, |it| of_absent_text(it, true));
                // Resolving has removed every `..`, wherever it led.
                let absent = absent.minus(
                    Guards::NO_CLIMBING
                        .when(taint.marks.is_normalized && (taint.marks.drops_root || !taint.before.is_empty())),
                );
                (Guards::URL_TEXT.when(names_host), absent | Guards::DENY_LIST)
            }
            _ => Default::default(),
        })
    }

    /// `text.startsWith(prefix)`, where the prefix may be a tuple of several.
    pub fn starting(&mut self, text: Value<'p>, prefix: Value<'p>, at: At) -> Value<'p> {
        if prefix.objects().next().is_some() {
            let tests: Vec<_> = self
                .items(prefix)
                .0
                .into_iter()
                .map(|it| {
                    self.starting(
                        text,
                        self.join_all(it.atoms().filter(|it| !matches!(it, Atom::Object(_))).map(|it| self.one(it))),
                        at,
                    )
                })
                .collect();
            return self.quantified(&tests, false);
        }
        if let (Some(text), Some(prefix)) = (text.literal(), prefix.literal()) {
            return self.test(Test::known(text.starts_with(prefix)));
        }
        if prefix.chosen().next().is_some() {
            return Value::ANY_BOOL;
        }
        // A root is often given its separator only where it lacks one.
        let spellings = self.spellings(prefix);
        let mut all = spellings.iter().copied().chain(prefix.texts());
        let prefix = all.find(|it| it.ends_with(['/', '\\'])).or(spellings.first().copied()).unwrap_or("\0");
        self.proving(text, at, |taint| with_prefix(taint, prefix))
    }

    pub fn ending(&mut self, text: Value<'p>, suffix: Value<'p>, at: At) -> Value<'p> {
        let suffix = if suffix.objects().next().is_some() { self.any_item(suffix) } else { suffix };
        let is_label = self.spellings(suffix).iter().all(|it| it.starts_with('.'));
        let proof = if is_label { Guards::KNOWN_HOST } else { Guards::URL_TEXT };
        self.proving(text, at, |taint| {
            if taint.view == View::Host { (proof, Guards::HOST_DENY_LIST) } else { Default::default() }
        })
    }

    /// A test whose truth proves `guards` of a whole text.
    pub fn asserting(&mut self, text: Value<'p>, guards: Guards, at: At) -> Value<'p> {
        self.proving(text, at, |taint| (guards.when(taint.is_whole()), Guards::NONE))
    }

    /// The test that a relative path stays in its folder.
    pub fn is_local(&mut self, path: Value<'p>, at: At) -> Value<'p> {
        self.proving(path, at, |it| (Guards::CONTAINED.when(it.is_whole() || it.view == View::Relative), Guards::NONE))
    }

    /// The test that a character comes before `bound`.
    pub fn precedes(&mut self, character: Value<'p>, bound: char, at: At) -> Value<'p> {
        let outcomes = [false, true].map(|is_before| {
            let is_absent = |it: char| (it < bound) == is_before;
            Guards::lacking(is_absent)
                | Guards::NO_LEADING_DASH.when(is_absent('-'))
                | Guards::NO_CLIMBING.when(is_absent('.'))
                | Guards::NOT_ABSOLUTE.when(is_absent('/'))
        });
        let outcomes = outcomes.into();
        self.proving(character, at, |taint| if taint.is_whole() { outcomes } else { Default::default() })
    }

    pub fn is_absolute(&mut self, path: Value<'p>, at: At) -> Value<'p> {
        self.proving(path, at, |taint| (Guards::NONE, Guards::NOT_ABSOLUTE.when(taint.is_whole())))
    }

    /// `path.is_relative_to(root)`.
    pub fn is_inside(&mut self, path: Value<'p>, at: At) -> Value<'p> {
        self.proving(path, at, |taint| (contained(taint), Guards::NONE))
    }

    /// `address.is_private`, and its like.
    pub fn address_test(&mut self, address: Value<'p>, at: At) -> Value<'p> {
        self.proving(address, at, |_| (Guards::HOST_DENY_LIST, Guards::HOST_DENY_LIST))
    }

    pub fn proof(&mut self, pattern: Value<'p>, anchoring: Anchoring) -> Option<Proof> {
        let (source, anchoring) = pattern.atoms().find_map(|atom| match atom {
            Atom::Pattern(it) if it.is_multiline && anchoring != Anchoring::Whole => {
                Some((it.source, Anchoring::Lines))
            }
            Atom::Pattern(it) => Some((it.source, anchoring)),
            Atom::Text(source) => Some((source, anchoring)),
            _ => None,
        })?;
        Some(*self.caches.proofs.entry((source, anchoring)).or_insert_with(|| prove(source, anchoring)))
    }

    /// Whether a pattern matches.
    pub fn matching(&mut self, text: Value<'p>, pattern: Value<'p>, anchoring: Anchoring, at: At) -> Value<'p> {
        if text.taints().all(|taint| taint.origin == Origin::Environment) {
            return Value::ANY_BOOL;
        }
        let Some(Proof { matched, unmatched, .. }) =
            self.proof(pattern, anchoring).filter(|it| *it != Proof::default())
        else {
            return self.test(self.unread_test(text.chosen(), "a pattern", at));
        };
        self.proving(text, at, |taint| match taint.view {
            View::Host => (Guards::KNOWN_HOST.when(matched.excludes("/;")), Guards::HOST_DENY_LIST),
            View::Relative => (Guards::NONE, Guards::CONTAINED.when(unmatched.has(Guards::NO_CLIMBING))),
            View::Piece => (
                matched | Guards::NO_DASHED_WORD.when(matched.has(Guards::NO_LEADING_DASH)),
                unmatched | Guards::NO_DASHED_WORD.when(unmatched.has(Guards::NO_LEADING_DASH)),
            ),
            _ if taint.is_whole() => (matched, unmatched),
            _ => Default::default(),
        })
    }

    /// A pattern's match: a list of the parts found, which is null where there are none.
    pub fn matched(&mut self, text: Value<'p>, pattern: Value<'p>, anchoring: Anchoring, at: At) -> Value<'p> {
        let test = self.matching(text, pattern, anchoring, at);
        let has_taint = text.chosen().next().is_some();
        let inside = Some(pattern)
            .filter(|_| has_taint)
            .and_then(|it| self.proof(it, anchoring))
            .map_or(Guards::NONE, |it| it.inside);
        let parts = self.each(text, |this, atom| match atom {
            Atom::Taint(it) => {
                this.taint(Taint { before: "", after: "", guards: it.guards | inside, ..this.part_of(it, "match") })
            }
            _ => Value::UNKNOWN,
        });
        let list = self.list(&[parts], false);
        for id in list.objects() {
            self.heap.set(id, TRUTH, test);
            self.heap.set(id, MATCH, Value::NULL);
        }
        list
    }
}
