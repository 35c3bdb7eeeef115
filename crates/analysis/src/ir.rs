//! The one small form that every language is lowered to. All of it lives in one arena, so it is cheap to copy.

/// A stretch of one file, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct At {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Expr<'p> {
    Unknown,
    Null,
    Bool(bool),
    Number(f64),
    Text(&'p str),
    Pattern(&'p Pattern<'p>),
    Name(&'p str),
    Member(&'p Member<'p>),
    /// An operator with two operands.
    Binary(&'p Binary<'p>),
    /// A part of a text or a list: from this index, if it is known and there is no end.
    Slice(&'p Expr<'p>, Option<u32>),
    Call(&'p Call<'p>),
    /// A template or an f-string.
    Splice(&'p (&'p [Expr<'p>], At)),
    Not(&'p Expr<'p>),
    TypeOf(&'p Expr<'p>),
    /// Test, then, otherwise.
    Choice(&'p [Expr<'p>; 3]),
    Assign(&'p (Target<'p>, Expr<'p>)),
    /// Evaluates each, and gives the last.
    Sequence(&'p [Expr<'p>]),
    List(&'p [Expr<'p>]),
    /// Only in a list, a call or an object.
    Spread(&'p Expr<'p>),
    /// Keys and values. The key of a spread is ignored.
    Object(&'p (&'p [(Expr<'p>, Expr<'p>)], At)),
    Function(&'p Function<'p>),
    Class(&'p Class<'p>),
    Comprehension(&'p Comprehension<'p>),
    /// A module, by the text that names it.
    Import(&'p (&'p str, At)),
    /// A library, or its member, that a bundler copied into the file.
    Inlined(&'p (&'p str, Option<&'p str>)),
    Yield(&'p Expr<'p>),
    /// What `with` binds.
    Entered(&'p Expr<'p>),
    Super,
    /// A step that the language follows itself, with its operands.
    Special(&'p (Special, &'p [Expr<'p>], At)),
}

/// The steps of a language with static types, pointers and several results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    /// A module, and the name that it gets, which is empty for its own.
    Import,
    /// A name and a function of the package, and for a method its type.
    Define,
    EmbeddedFile,
    PointerType,
    ListType,
    MapType,
    ChannelType,
    /// The names of its methods.
    InterfaceType,
    /// A generic function and its types, or else a table and a key.
    Instantiate,
    Zero,
    Make,
    New,
    Composite,
    /// A value and a type.
    Assert,
    Address,
    /// An address that is given to a call, which may write to it.
    Reference,
    Dereference,
    /// A value as another variable gets it.
    Copy,
    /// A variable that may hold a URL, and what its field `Host` is set to.
    NewHost,
    /// A pointer and a value.
    StoreThrough,
    /// A struct, and the name of its field that is about to be set.
    Holder,
    /// Several results as one value.
    Results,
    /// Such a value and a count.
    Unpack,
    /// A result that is an error or null.
    Outcome,
    /// Some error.
    Error,
    /// `list = append(list, …)`.
    Extend,
    /// What a loop is given of a list, a map or a channel.
    Values,
    Pairs,
    Send,
    Receive,
}

/// The one field of a class that gives a name to another type.
pub const UNDERLYING: &str = "<underlying>";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pattern<'p> {
    pub source: &'p str,
    pub is_global: bool,
    pub is_multiline: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Member<'p> {
    pub object: Expr<'p>,
    pub name: &'p str,
    pub at: At,
}

#[derive(Clone, Copy, Debug)]
pub struct Binary<'p> {
    pub operator: Operator,
    pub left: Expr<'p>,
    pub right: Expr<'p>,
    pub at: At,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Index,
    Add,
    /// In Python it also joins paths.
    Divide,
    /// In Python it also formats text.
    Percent,
    /// `|`, which in Python also joins types, sets and dictionaries.
    Union,
    Equal,
    In,
    Greater,
    And,
    Or,
    Coalesce,
    /// Any other operator whose result is a number.
    Arithmetic,
    /// Any other operator whose result is true or false.
    Comparison,
}

#[derive(Clone, Copy, Debug)]
pub struct Call<'p> {
    pub callee: Expr<'p>,
    pub arguments: &'p [Expr<'p>],
    /// An empty name spreads a dictionary.
    pub keywords: &'p [(&'p str, Expr<'p>)],
    pub form: CallForm,
    /// It stands directly after `await`.
    pub is_awaited: bool,
    pub at: At,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallForm {
    Plain,
    New,
    Decorator,
    /// A tagged template: the first argument lists the literal parts.
    Tagged,
}

#[derive(Clone, Copy, Debug)]
pub enum Target<'p> {
    Ignored,
    /// A variable of the current scope.
    Local(&'p str),
    /// The nearest variable of this name.
    Outer(&'p str),
    Key(&'p (Expr<'p>, Expr<'p>)),
    /// Items, and the rest.
    Items(&'p (&'p [Target<'p>], Target<'p>)),
    /// Members, and the rest.
    Members(&'p (&'p [(Expr<'p>, Target<'p>)], Target<'p>, At)),
    Default(&'p (Target<'p>, Expr<'p>)),
}

#[derive(Clone, Copy, Debug)]
pub enum Stmt<'p> {
    Expr(Expr<'p>),
    If(&'p (Expr<'p>, Body<'p>, Body<'p>)),
    Each(&'p Each<'p>),
    /// A body that may run, and that `break` leaves.
    Loop(&'p (Expr<'p>, Body<'p>)),
    /// A body that runs once, and that `break` leaves.
    Breakable(Body<'p>),
    /// The body, its handlers, and what runs afterwards in any case.
    Try(&'p (Body<'p>, &'p [Body<'p>], Body<'p>)),
    /// A body with a scope of its own.
    Block(Body<'p>),
    Return(Expr<'p>),
    Throw(Expr<'p>),
    Break,
    Continue,
    /// Binds a local name to a module's member, which may be defined later.
    Import(&'p (&'p str, Expr<'p>, &'p str)),
    /// Copies a module's members into this module.
    ImportAll(Expr<'p>),
    /// Exports a local name under another.
    Export(&'p (&'p str, &'p str)),
}

pub type Body<'p> = &'p [Stmt<'p>];

#[derive(Clone, Copy, Debug)]
pub struct Each<'p> {
    pub target: Target<'p>,
    pub source: Expr<'p>,
    /// JavaScript's `for … in`.
    pub is_over_keys: bool,
    pub body: Body<'p>,
    /// Python's `else`, which runs unless the loop is left by `break`.
    pub otherwise: Body<'p>,
}

#[derive(Clone, Copy, Debug)]
pub struct Comprehension<'p> {
    /// Each with its source and its filter.
    pub loops: &'p [(Target<'p>, Expr<'p>, Option<Expr<'p>>)],
    /// Present where it makes a dictionary.
    pub key: Option<Expr<'p>>,
    pub item: Expr<'p>,
}

#[derive(Clone, Copy, Debug)]
pub struct Function<'p> {
    pub name: &'p str,
    pub kind: FunctionKind,
    pub parameters: &'p [Parameter<'p>],
    /// JavaScript's `var` names, and `arguments` if it uses that. Go's type parameters.
    pub hoisted: &'p [&'p str],
    pub body: Body<'p>,
    pub is_generator: bool,
    pub is_async: bool,
    pub doc: Option<&'p str>,
    pub at: At,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FunctionKind {
    Plain,
    /// It takes `this` from where it is written.
    Arrow,
    Getter,
    Static,
    ClassMethod,
    /// A compiler's helper that wraps one kind of module as another.
    Interop,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter<'p> {
    /// Empty for a pattern.
    pub name: &'p str,
    pub kind: ParameterKind,
    pub target: Target<'p>,
    pub default: Option<Expr<'p>>,
    pub annotation: Option<Expr<'p>>,
    pub at: At,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    Positional,
    KeywordOnly,
    Rest,
    KeywordRest,
    /// A field of a Go struct whose own fields and methods count as the struct's.
    Embedded,
}

#[derive(Clone, Copy, Debug)]
pub struct Class<'p> {
    pub name: &'p str,
    pub bases: &'p [Expr<'p>],
    /// Its variables become the members of the class.
    pub body: Body<'p>,
    /// JavaScript's instance fields, Python's annotated ones, or those of a Go struct.
    pub fields: &'p [Parameter<'p>],
    pub doc: Option<&'p str>,
    pub at: At,
}

#[derive(Debug, Default)]
pub struct Module<'p> {
    pub body: Body<'p>,
    /// Where the files of a folder are one module: its name, and what runs after every file's `body`, stage by stage.
    pub package: &'p str,
    pub later_stages: &'p [Body<'p>],
    pub hoisted: &'p [&'p str],
    /// It has `import` or `export` statements.
    pub is_es_module: bool,
    /// Variables and members that change after they are first set, so that their value decides no branch.
    pub reassigned: Vec<&'p str>,
    /// Texts that start as a URL does.
    pub urls: Vec<(&'p str, At)>,
    /// The modules that it names, anywhere.
    pub imports: Vec<(&'p str, At)>,
    /// Names that are modules if such a module exists: Python's `from a import b`, and texts that name a file of code.
    pub possible_imports: Vec<&'p str>,
    /// It works out the name or the place of a module as it runs.
    pub has_computed_import: bool,
    /// The environment variables that it names, anywhere.
    pub variables: Vec<(&'p str, At)>,
    /// The libraries that a bundler copied in, and where.
    pub inlined: Vec<(&'p str, At)>,
    /// Why some of it is missing.
    pub loss: Option<String>,
}
