//! Abstract values: a value is the set of things that an expression may be.

mod facts;
mod merging;

use std::mem::discriminant;

pub use facts::{Doubt, DoubtKind, EVERY_TEXT, Fact, Facts, both, doubt_in, either, guards_in, without};
pub use merging::{MOST_ITEMS, Union, join};

use mcpassay_model::guards::Guards;

use super::heap::Id;
use crate::ir::{At, CallForm, Pattern};
pub use mcpassay_model::reach::Marks;
pub use mcpassay_model::splices::{AMBIENT, CHOSEN, HOLE, HOLES};

#[derive(Clone, Copy, Debug)]
pub enum Atom<'p> {
    Unknown,
    Null,
    Bool(bool),
    /// NaN is any number.
    Number(f64),
    /// It may hold holes.
    Text(&'p str),
    Pattern(&'p Pattern<'p>),
    Object(Id),
    /// A function with its receiver and its first arguments.
    Bound(&'p Bound<'p>),
    Library(&'p Library<'p>),
    Taint(&'p Taint<'p>),
    Test(&'p Test<'p>),
    /// The result of `typeof`.
    TypeOf(&'p Value<'p>),
    /// Only in a list's own cell: its items, and whether each is certainly there.
    Items(&'p (&'p [Value<'p>], bool)),
    /// Only in a cell: another object's member, read when it is needed.
    Link(&'p (Value<'p>, &'p str)),
    /// Only in a cell: a function that gives the value.
    Getter(Id),
    /// A promise's `resolve`, which leaves its argument in this object.
    Resolver(Id),
}

#[derive(Clone, Copy, Debug)]
pub struct Bound<'p> {
    pub function: Value<'p>,
    pub receiver: Value<'p>,
    pub arguments: Option<&'p Arguments<'p>>,
}

/// Something that the package does not define: a module, a member of one, or the result of calling one.
#[derive(Clone, Copy, Debug)]
pub struct Library<'p> {
    /// The package, [`GLOBAL`], or empty where the receiver is not known.
    pub root: &'p str,
    pub name: &'p str,
    pub parent: Option<&'p Library<'p>>,
    /// Present once it has been called.
    pub arguments: Option<&'p Arguments<'p>>,
    pub depth: u8,
}

/// In a taint's key: it was decoded, so nothing that was proved of the encoded text holds.
pub const DECODED: &str = "<decoded>";
/// The part that is the keys of a map, which a test of its values does not cover either.
pub const KEYS: &str = "<keys>";

pub const GLOBAL: &str = "global";

impl<'p> Library<'p> {
    /// Whether it is only what some call gave, of which no table knows anything.
    fn is_plain_data(&self) -> bool {
        self.arguments.is_some()
            && matches!(self.root, "" | "datetime" | "time" | "json")
            && !self.name.starts_with(char::is_uppercase)
    }

    /// Whether it is a new instance of one of the language's own errors.
    pub fn is_error(&self) -> bool {
        self.root == GLOBAL && self.arguments.is_some() && (self.name.ends_with("Error") || self.name == "Exception")
    }

    /// Itself, then what it was reached from.
    pub fn chain(&'p self) -> impl Iterator<Item = &'p Library<'p>> {
        std::iter::successors(Some(self), |library| library.parent)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Arguments<'p> {
    pub positional: &'p [Value<'p>],
    pub keywords: &'p [(&'p str, Value<'p>)],
    /// What any further positional argument may be.
    pub more: Value<'p>,
    /// A dictionary of unknown keys that was spread into the keywords.
    pub spread: Value<'p>,
    pub form: CallForm,
    pub at: At,
}

impl<'p> Arguments<'p> {
    pub fn none(at: At) -> Self {
        Self { positional: &[], keywords: &[], more: Value::NONE, spread: Value::NONE, form: CallForm::Plain, at }
    }

    /// Arguments of which nothing is known, as a library gives a callback.
    pub fn unknown(at: At) -> Self {
        Self { more: Value::UNKNOWN, ..Self::none(at) }
    }

    pub fn get(&self, index: usize) -> Value<'p> {
        self.positional.get(index).copied().unwrap_or(self.more)
    }

    pub fn keyword(&self, name: &str) -> Value<'p> {
        self.keywords.iter().rfind(|(key, _)| *key == name).map_or(Value::NONE, |(_, value)| *value)
    }

    pub fn values(&self) -> impl Iterator<Item = Value<'p>> + use<'p> {
        let keywords = self.keywords.iter().map(|(_, value)| *value);
        self.positional.iter().copied().chain(keywords).chain([self.more, self.spread])
    }
}

/// Text that comes from outside the program, with what has been done to it.
#[derive(Clone, Copy, Debug)]
pub struct Taint<'p> {
    pub origin: Origin,
    /// The argument's path, the variable, or the header. Empty for the arguments as a whole.
    pub name: &'p str,
    /// What tests of it are filed under: the name, and for a part of the text also which part.
    pub key: &'p str,
    pub view: View,
    /// The text around it.
    pub before: &'p str,
    pub after: &'p str,
    pub guards: Guards,
    /// What a schema promises that nothing enforces.
    pub promised: Guards,
    pub marks: Marks,
    /// Why its guards are in doubt.
    pub doubt: Option<&'p Doubt<'p>>,
    /// The text as it stood in a query, before that was put into something else.
    pub in_query: Option<&'p Taint<'p>>,
    pub shape: Option<&'p Shape<'p>>,
    pub steps: Option<&'p Step<'p>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Argument,
    /// The name of the tool being called, while the names that a dispatcher knows are collected.
    ToolName,
    Environment,
    /// A header of an HTTP request, or a part of its URL.
    Header,
    /// What is in a file that the argument of this name chose.
    File,
}

impl Origin {
    /// Whether whoever calls the server chooses it.
    pub fn is_caller(self) -> bool {
        matches!(self, Self::Argument | Self::Header)
    }
}

/// Which part of the text a value is. A test proves something of the text only if it sees the right part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    /// The argument as it was given, which may be an object.
    Given,
    Text,
    Path,
    /// The way from a root to it.
    Relative,
    /// What it and a root have in common.
    CommonRoot,
    Parents,
    Url,
    Host,
    Address,
    /// The list of its pieces, one of them, and the first.
    Pieces,
    Piece,
    FirstPiece,
    Part,
    /// Its length, which is zero if it is empty.
    Length,
}

/// What a schema says of an argument.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape<'p> {
    pub guards: Guards,
    pub is_enforced: bool,
    pub is_text: bool,
    pub is_list: bool,
    pub description: &'p str,
    pub members: &'p [(&'p str, Shape<'p>)],
    /// It allows no members but those listed.
    pub lists_all: bool,
    /// A member that is not listed never arrives.
    pub is_closed: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Step<'p> {
    pub earlier: Option<&'p Step<'p>>,
    /// Absent for the step at which the text comes from the caller.
    pub note: Option<&'p str>,
    pub at: At,
    pub clock: u64,
}

impl<'p> Taint<'p> {
    pub fn new(origin: Origin, name: &'p str) -> Self {
        Self {
            origin,
            name,
            key: name,
            view: View::Given,
            before: "",
            after: "",
            guards: Guards::NONE,
            promised: Guards::NONE,
            marks: Marks::default(),
            doubt: None,
            in_query: None,
            shape: None,
            steps: None,
        }
    }

    /// Whether it stands for all the items of a list.
    /// The folder above this path.
    pub fn parent(&self) -> Self {
        Self { view: View::Path, marks: Marks { is_parent: true, ..self.marks }, ..*self }
    }

    pub fn is_list(&self) -> bool {
        self.shape.is_some_and(|shape| shape.is_list) && !self.key.contains('#')
    }

    pub fn is_bare(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    /// Its guards, with what `facts` prove of it and of the text that it is a part of.
    pub fn guards_under(&self, facts: Facts<'_>) -> Guards {
        if matches!(self.origin, Origin::Environment | Origin::File) {
            return self.guards;
        }
        let is_apart = self.key.contains(DECODED) || self.key.contains(KEYS);
        let of_whole = guards_in(facts, self.name).when(self.key.len() > self.name.len() && !is_apart);
        self.guards | guards_in(facts, self.key) | of_whole
    }

    /// The taint with what `facts` prove of it.
    pub fn under(&self, facts: Facts<'p>) -> Self {
        let doubt = self.doubt.or_else(|| doubt_in(facts, self.key)).or_else(|| doubt_in(facts, self.name));
        Self { guards: self.guards_under(facts), doubt, ..*self }
    }

    /// Whether it holds all the text of its key, so that a test of its characters is a test of that text.
    pub fn is_whole(&self) -> bool {
        matches!(self.view, View::Given | View::Text | View::Path | View::Url | View::Pieces | View::Piece | View::Part)
    }

    fn lengths(&self) -> (usize, usize, usize) {
        (self.before.len(), self.key.len(), self.after.len())
    }

    /// Whether `other` is the same text in much the same place, with at least these guards.
    fn covers(&self, other: &Self) -> bool {
        self.key.len() == other.key.len()
            && other.guards.has(self.guards)
            && (self.view, self.marks, self.origin) == (other.view, other.marks, other.origin)
            && self.before.as_bytes().last() == other.before.as_bytes().last()
            && is_same_text(self.key, other.key)
    }
}

/// A truth value, with what follows from each outcome. An outcome that is absent cannot happen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test<'p> {
    pub truthy: Option<Facts<'p>>,
    pub falsy: Option<Facts<'p>>,
    /// It stands for a null, and is not false.
    pub is_null: bool,
}

impl<'p> Test<'p> {
    pub const OPEN: Self = Self { truthy: Some(&[]), falsy: Some(&[]), is_null: false };

    pub fn known(outcome: bool) -> Self {
        Self { truthy: outcome.then_some(&[]), falsy: (!outcome).then_some(&[]), is_null: false }
    }

    pub fn negated(self) -> Self {
        Self { truthy: self.falsy, falsy: self.truthy, is_null: false }
    }
}

/// Most texts of one length differ in their last byte, which is cheaper to see than to call `memcmp`.
pub fn is_same_text(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.as_bytes().last() == b.as_bytes().last() && (std::ptr::eq(a, b) || a == b)
}

impl Atom<'_> {
    /// Whether nothing at all tells the two apart.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Taint(a), Self::Taint(b)) => std::ptr::eq(*a, *b),
            (Self::Library(a), Self::Library(b)) => std::ptr::eq(*a, *b),
            _ => self.is_same(other),
        }
    }

    #[inline(always)]
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Object(a), Self::Object(b)) => a == b,
            (Self::Text(a), Self::Text(b)) => is_same_text(a, b),
            (Self::Taint(a), Self::Taint(b)) if std::ptr::eq(*a, *b) => true,
            (Self::Taint(a), Self::Taint(b)) if a.lengths() != b.lengths() => false,
            _ => discriminant(self) == discriminant(other) && self.is_same_of_kind(other),
        }
    }

    fn is_same_of_kind(&self, other: &Self) -> bool {
        use std::ptr::eq;
        match (self, other) {
            (Self::Unknown, Self::Unknown) | (Self::Null, Self::Null) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Number(a), Self::Number(b)) => a.to_bits() == b.to_bits(),
            (Self::Pattern(a), Self::Pattern(b)) => a == b,
            (Self::Getter(a), Self::Getter(b)) => a == b,
            (Self::Test(a), Self::Test(b)) => a == b,
            (Self::Bound(a), Self::Bound(b)) => eq(*a, *b),
            (Self::Link(a), Self::Link(b)) => eq(*a, *b),
            (Self::Library(a), Self::Library(b)) => {
                // One logger is as good as another, whatever it is called.
                let is_plain = |it: &Library<'_>| {
                    it.arguments.is_none_or(|it| it.positional.is_empty() && it.keywords.is_empty())
                        || matches!(it.name, "getLogger" | "get_logger")
                };
                let parent = |it: &Library<'_>| it.parent.map(|it| (it.name.len(), it.arguments.map(|it| it.at)));
                eq(*a, *b)
                    || (is_same_text(a.name, b.name) && a.arguments.is_some() == b.arguments.is_some())
                        && (is_plain(a) && is_plain(b))
                        && (a.root, parent(a)) == (b.root, parent(b))
            }
            (Self::Taint(a), Self::Taint(b)) => {
                a.guards == b.guards && a.covers(b) && (a.before, a.after) == (b.before, b.after)
            }
            _ => false,
        }
    }
}

/// With no atoms it is no value at all: an absent member, or the result of code that never ends.
#[derive(Clone, Copy, Debug, Default)]
pub struct Value<'p>(pub &'p [Atom<'p>]);

impl<'p> Value<'p> {
    pub const NONE: Self = Self(&[]);
    pub const UNKNOWN: Self = Self(&[Atom::Unknown]);
    pub const NULL: Self = Self(&[Atom::Null]);
    pub const ANY_NUMBER: Self = Self(&[Atom::Number(f64::NAN)]);
    pub const ANY_BOOL: Self = Self(&[Atom::Test(&Test::OPEN)]);

    pub fn atoms(self) -> impl Iterator<Item = Atom<'p>> + Clone {
        self.0.iter().copied()
    }

    pub fn is_none(self) -> bool {
        self.0.is_empty()
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_none() { other } else { self }
    }

    pub fn texts(self) -> impl Iterator<Item = &'p str> + Clone {
        self.atoms().filter_map(|atom| if let Atom::Text(text) = atom { Some(text) } else { None })
    }

    /// The texts without holes that it may be.
    pub fn literals(self) -> impl Iterator<Item = &'p str> + Clone {
        self.texts().filter(|text| !text.bytes().any(|byte| byte <= AMBIENT as u8))
    }

    /// The one text that it certainly is.
    pub fn literal(self) -> Option<&'p str> {
        self.literals().next().filter(|_| self.0.len() == 1)
    }

    pub fn objects(self) -> impl Iterator<Item = Id> + Clone {
        self.atoms().filter_map(|atom| if let Atom::Object(id) = atom { Some(id) } else { None })
    }

    pub fn libraries(self) -> impl Iterator<Item = &'p Library<'p>> + Clone {
        self.atoms().filter_map(|atom| if let Atom::Library(library) = atom { Some(library) } else { None })
    }

    pub fn taints(self) -> impl Iterator<Item = &'p Taint<'p>> + Clone {
        self.atoms().filter_map(|atom| if let Atom::Taint(taint) = atom { Some(taint) } else { None })
    }

    /// The taints that a tool's caller controls.
    pub fn chosen(self) -> impl Iterator<Item = &'p Taint<'p>> + Clone {
        self.taints().filter(|taint| taint.origin.is_caller() && taint.view != View::Length)
    }

    /// Whether the source shows that it can be true.
    pub fn is_set(self) -> bool {
        self.atoms().any(|atom| match atom {
            Atom::Bool(value) => value,
            Atom::Test(test) => test.falsy.is_none(),
            Atom::Text(text) => !text.is_empty(),
            Atom::Number(number) => number != 0.0,
            Atom::Object(_) | Atom::Library(_) => true,
            _ => false,
        })
    }

    /// Whether something other than null was given.
    pub fn is_given(self) -> bool {
        self.atoms().any(|atom| !matches!(atom, Atom::Null | Atom::Test(Test { is_null: true, .. })))
    }
}
