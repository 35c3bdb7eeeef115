//! A caller's text at a sink, or a listener, as the analysis saw it, and what the checks make of that.

use crate::Severity;
use crate::source::{FlowClass, FlowKind};

use crate::guards::Guards;

/// One way by which one argument of one tool reaches one sink.
#[derive(Clone, Copy, Debug)]
pub struct Reach<'r> {
    /// Tells one sink's place from another's.
    pub sink: usize,
    pub used_as: Use<'r>,
    pub tool: Purpose<'r>,
    /// Only tells the arguments apart, and finds this one in the tool's description.
    pub argument: &'r str,
    /// What the schema says of the argument.
    pub description: &'r str,
    /// The text around it, with holes.
    pub before: &'r str,
    pub after: &'r str,
    /// It is a header of the HTTP request, or a part of its URL, and no argument of the tool.
    pub is_header: bool,
    /// The sink is a request that carries a secret of the server's environment.
    pub sends_credential: bool,
    /// It is a list of texts.
    pub is_list: bool,
    /// It is only a part of the argument, such as a URL's host.
    pub is_part: bool,
    pub marks: Marks,
    pub guards: Guards,
    /// What a schema promises that nothing enforces.
    pub promised: Guards,
    /// The tests of it whose failure ended some path of the handler.
    pub enforced: Guards,
    /// Some test refuses hosts as they are written, beside any that compares them with allowed ones.
    pub refuses_hosts: bool,
    /// The tests of it anywhere in the handler that do not hold their boundary.
    pub weak_tests: Guards,
    pub doubt: Option<DoubtKind>,
    pub circumstances: Circumstances,
}

/// What a tool says of itself.
#[derive(Clone, Copy, Debug)]
pub struct Purpose<'r> {
    pub name: &'r str,
    pub description: &'r str,
    pub is_marked_read_only: bool,
}

/// What a sink does with a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Use<'p> {
    Shell,
    /// It names the program.
    Program,
    Argument {
        program: Option<&'p str>,
        /// The word before it, if that is known.
        previous: Option<&'p str>,
        /// A `--` stands earlier.
        is_after_options: bool,
    },
    Read,
    Write,
    Request {
        follows_redirects: bool,
    },
    Browse,
    Query {
        is_single_statement: bool,
        /// Whether a backslash escapes a quote in its literals, if the dialect is known.
        backslash_escapes: Option<bool>,
    },
    Code,
}

impl Use<'_> {
    pub fn class(self) -> FlowClass {
        match self {
            Self::Shell | Self::Program => FlowClass::CommandInjection,
            Self::Argument { .. } => FlowClass::ArgumentInjection,
            Self::Read | Self::Write => FlowClass::PathTraversal,
            Self::Request { .. } | Self::Browse => FlowClass::Ssrf,
            Self::Query { .. } => FlowClass::SqlInjection,
            Self::Code => FlowClass::CodeInjection,
        }
    }
}

/// What else the handler does that bears on a sink.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// The code can call only what its data offers.
    pub is_confined: bool,
    /// The contents of the file that is read go out in a request.
    pub is_sent_away: bool,
    /// The client runs code of the package's for each request or connection, which may refuse it.
    pub has_hook: bool,
    /// The query goes to a service or to a library without a model, and not to a known driver.
    pub is_posted: bool,
    /// An earlier statement opened a transaction that only reads.
    pub is_in_read_only_transaction: bool,
    /// The connection or the call has an option about reading only.
    pub has_read_only_option: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    /// Its `..` are resolved.
    pub is_normalized: bool,
    /// It was joined to a root by a function that drops the root for an absolute path.
    pub drops_root: bool,
    /// It is the folder above the path that was built.
    pub is_parent: bool,
    /// It was cut at white space, so that it may be several words.
    pub is_split: bool,
    /// White space was taken from its start.
    pub is_trimmed: bool,
    /// It is, or comes from, a resolved address.
    pub is_looked_up: bool,
    /// It is the first item of a list of the caller's.
    pub is_first_item: bool,
    /// An earlier call left it in the server's state.
    pub is_stored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DoubtKind {
    /// The path needs a setting to have a value other than its default.
    Setting,
    /// The path needs a setting to be there at all, which every user's may be.
    Presence,
    /// A call's target was guessed from the name of its method.
    Guess,
    /// The text passed a test that was not understood.
    UnreadTest,
    /// The text is what a library without a model made of the caller's.
    Library,
    /// The text is a service's or a model's answer to the caller's.
    Answer,
    /// The text is written to a script that was not seen to be run.
    Script,
    /// The text is in a list whose order is not certain, and is unlikely to be the item that is taken.
    Order,
}

/// The gravest of the ways by which one argument of one tool reaches one sink.
#[derive(Clone, Copy, Debug)]
pub struct Judgment {
    /// The index of that way.
    pub reach: usize,
    /// Absent where a guard holds on every way.
    pub kind: Option<FlowKind>,
    pub severity: Severity,
    pub message: &'static str,
    pub breaks_boundary: bool,
    /// The tests that were meant to hold the boundary.
    pub weak_tests: Guards,
    /// For a lead that does not come from the way's own doubt: what to read to settle it.
    pub settle: Option<&'static str>,
}

/// A listener that serves MCP, on default settings.
#[derive(Clone, Copy)]
pub struct Listening {
    pub is_on_every_interface: bool,
    /// The source gives it both a closed and an open address.
    pub has_either_address: bool,
    /// The server uses standard input and output unless it is told otherwise.
    pub is_optional: bool,
    pub has_open_cors: bool,
    pub authentication: Option<Strength>,
    pub host_check: Option<Strength>,
    pub origin_check: Option<Strength>,
}

/// How surely a check of requests holds, from the strongest down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    Always,
    /// Whether it holds was not established.
    Unclear,
    /// It holds only if it is configured.
    Configured,
}

#[derive(Clone, Copy)]
pub struct Exposure {
    pub severity: Severity,
    pub message: &'static str,
    /// What was not established, which makes it a lead.
    pub unsettled: Option<Unsettled>,
}

#[derive(Clone, Copy)]
pub enum Unsettled {
    Authentication,
    HostOrOrigin,
    Address,
}

/// The rules by which an analysis is judged. It is given them, and has none of its own.
#[derive(Clone, Copy)]
pub struct Judges {
    pub reaches: fn(&[Reach<'_>]) -> Vec<Judgment>,
    pub listener: fn(&Listening) -> Option<Exposure>,
    /// What it means that a route to MCP lacks the authentication of another.
    pub open_route: Exposure,
}
