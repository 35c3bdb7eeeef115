//! What a model's file may hold. docs/extending.md describes it for those who write one.

use std::collections::BTreeMap;

use mcpassay_model::source::FlowClass;
use serde::Deserialize;

use super::names::Name;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Written {
    pub packages: Vec<String>,
    pub role: Option<Role>,
    /// Functions that do nothing with a text, and whose result holds none of it.
    #[serde(default)]
    pub harmless: Vec<Name>,
    /// Harmless functions and members whose result is plain data, so that no row applies to its methods.
    #[serde(default)]
    pub data: Vec<Name>,
    /// Functions that write to a log.
    #[serde(default)]
    pub logs: Vec<Name>,
    pub follows_redirects: Option<Switch>,
    /// Its requests end by themselves after some time.
    #[serde(default)]
    pub has_timeout: bool,
    pub several_statements: Option<Switch>,
    /// Whether a backslash escapes a quote in a query's literals. Absent where that depends on the database.
    pub backslash_escapes: Option<bool>,
    #[serde(default, rename = "source")]
    pub sources: Vec<Source>,
    #[serde(default, rename = "sink")]
    pub sinks: Vec<Sink>,
    #[serde(default, rename = "carrier")]
    pub carriers: Vec<Carrier>,
    #[serde(default, rename = "sanitizer")]
    pub sanitizers: Vec<Sanitizer>,
    #[serde(default, rename = "service")]
    pub services: Vec<Service>,
    #[serde(default)]
    pub examples: Examples,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// It reads a command line.
    Options,
    /// It reports on a program's use.
    Telemetry,
}

/// Where a call has an argument.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an argument's position from 0, or its name")]
pub enum Slot {
    Position(usize),
    /// A keyword, or a member of an object of options.
    Named(String),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a truth value, a number or a text")]
pub enum Constant {
    Bool(bool),
    Number(f64),
    /// A text, or the name of a library's class or constant.
    Text(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Condition {
    pub argument: Vec<Slot>,
    pub is: Vec<Constant>,
}

/// A behaviour that an option of a call, or of its client, turns on unless it has one of the values in `off`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    pub default: bool,
    #[serde(default)]
    pub option: Vec<Slot>,
    #[serde(default)]
    pub off: Vec<Constant>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub kind: SourceKind,
    pub functions: Vec<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    /// A member that is the whole environment.
    Environment,
    /// A function that gives the variable that its first argument names.
    Variable,
    /// A function that gives something that the tool's caller sent.
    Caller,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SinkKind {
    /// A line for a shell.
    Shell,
    /// A program, whose arguments are in `argv` or start at `rest`.
    Program,
    /// A list of a program and its arguments.
    Command,
    /// A line that is cut into words without a shell.
    Line,
    /// A function that runs `program` with its own name and its arguments.
    Subcommand,
    /// A tagged template whose values each become one word of a command.
    Template,
    Read,
    Write,
    /// A path, with a `mode` that tells reading from writing.
    Open,
    Request,
    /// A client's base address.
    Client,
    Browse,
    Query,
    Code,
    /// The name of a module that is loaded.
    Module,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sink {
    pub kind: SinkKind,
    pub functions: Vec<Name>,
    #[serde(default)]
    pub arguments: Vec<Slot>,
    /// The arguments are those of the call that made the receiver, as a script's text is.
    #[serde(default)]
    pub of_receiver: bool,
    /// It is a sink only if this may hold.
    pub when: Option<Condition>,
    /// It is no sink if this certainly holds.
    pub unless: Option<Condition>,

    #[serde(default)]
    pub argv: Vec<Slot>,
    /// The first item of `argv` is the name that the program is told it has.
    #[serde(default)]
    pub argv_names_program: bool,
    pub rest: Option<usize>,
    pub program: Option<String>,
    /// The option that gives the command to a shell.
    #[serde(default)]
    pub shell: Vec<Slot>,
    #[serde(default)]
    pub has_size_limit: bool,

    #[serde(default)]
    pub mode: Vec<Slot>,
    /// Its result is what the file holds.
    #[serde(default)]
    pub gives_contents: bool,

    /// These two replace the model's defaults.
    pub follows_redirects: Option<bool>,
    pub several_statements: Option<bool>,
    /// A list of values or a text that, if it is given and not empty, keeps a query to one statement.
    #[serde(default)]
    pub single_with: Vec<Slot>,
    /// The words of the query that the library puts before the text, if that is only a part.
    pub stands_after: Option<String>,
    /// It is a sink only for a text that starts as SQL does.
    #[serde(default)]
    pub needs_sql: bool,
    /// It applies only to a receiver of which nothing is known, and then makes a lead.
    #[serde(default)]
    pub is_guess: bool,
    /// The code becomes part of the server, so that a text that was not traced is a gap.
    #[serde(default)]
    pub runs_here: bool,
    /// The code can call only what its data offers, as a template of Go's can.
    #[serde(default)]
    pub is_confined: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Carrier {
    pub effect: Carrying,
    pub functions: Vec<Name>,
    /// The first, if none is given.
    #[serde(default)]
    pub argument: Vec<Slot>,
}

/// What a function's result is to its argument.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Carrying {
    Same,
    Text,
    /// Another form of it, or something out of it.
    Derived,
    /// A longer text that holds any of the arguments.
    Spliced,
    /// What a parser finds in it. Nothing that was proved of the whole holds of a part.
    Parts,
    /// It undoes an encoding, and with that what was proved of the encoded text.
    Decoded,
    /// The parts of a text, or the percent-encoded form of an object.
    QueryString,
    Words,
    /// All the arguments as one path. An absolute one drops those before it.
    JoinedPath,
    /// The same with `..` resolved, where an absolute one drops nothing.
    NormalPath,
    AbsolutePath,
    Folder,
    RelativePath,
    CommonRoot,
    /// The working or the home folder.
    AmbientFolder,
    /// A reference, then a base.
    Url,
    /// A base, then a reference.
    UrlFromBase,
    Address,
    LookedUp,
    /// It calls the first function among its arguments with those that follow.
    Calls,
    /// It gives an instance of the class that it is given, as a container of dependencies does.
    Instance,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sanitizer {
    pub proves: Proof,
    pub functions: Vec<Name>,
    /// The first, if none is given.
    #[serde(default)]
    pub argument: Vec<Slot>,
}

/// What holds of a function's result or, for a test, of its argument where the test is true.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    Number,
    /// Letters, digits and the like.
    Inert,
    PercentEncoded,
    /// A web address whose parts are percent-encoded. Its host is still free.
    Url,
    ShellQuoted,
    QueryQuoted,
    /// A literal of a programming language, between double quotes.
    Literal,
    FileName,
    /// A path under a root.
    Contained,
    IsInert,
    /// A relative path that does not lead out of its folder.
    IsLocal,
    IsAbsolute,
    TestsAddress,
    /// A test whose meaning depends on its pattern or its schema, and which a person must read.
    Unread,
}

/// Functions of a service's own client, which send their arguments to that service as data.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Service {
    pub functions: Vec<Name>,
    /// Absent for a service that each user runs.
    pub host: Option<String>,
    /// The client's argument that names another host.
    #[serde(default)]
    pub address: Vec<Slot>,
}

/// Bodies of a handler whose one argument is `item`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Examples {
    /// What stands at the top of the file.
    pub setup: String,
    pub hits: BTreeMap<FlowClass, Vec<String>>,
    /// No flow and no handoff.
    pub misses: Vec<String>,
    /// The same, with an outside call that carries the argument.
    pub sent: Vec<String>,
    /// A handoff.
    pub unmodelled: Vec<String>,
}

impl Sink {
    /// A mistake that the types do not rule out.
    pub fn mistake(&self) -> Option<&'static str> {
        let takes_all = matches!(self.kind, SinkKind::Subcommand | SinkKind::Template);
        if self.functions.is_empty() {
            Some("a sink needs `functions`")
        } else if self.arguments.is_empty() && !takes_all {
            Some("a sink needs `arguments`, as in [0, \"path\"]")
        } else if self.program.is_some() != (self.kind == SinkKind::Subcommand) {
            Some("a sink has `program` if its kind is `subcommand`, and only then")
        } else {
            None
        }
    }
}
