//! Applying a model's sinks and services to a call, and noting where settings and arguments go.

use mcpassay_model::guards::Guards;
use mcpassay_model::source::{CallKind, Destination};
use mcpassay_model::splices::chooses_host;

use super::Machine;
use super::observed::{SeenCall, Use};
use super::value::{Arguments, Atom, Doubt, DoubtKind, GLOBAL, HOLES, Library, Origin, Taint, Value, View};
use crate::doubts::Question;
use crate::ir::CallForm;
use crate::models::Known;
use crate::models::format::{Service, Sink, SinkKind, Slot, Written};
use crate::surroundings::{host_of, starts_as_sql};
use crate::tables::{COMMON_METHODS, KEY_FILES, LOG_METHODS, SHELLS, TRUSTED_FILES, listed};

const TIMEOUTS: &str = "timeout signal timeoutMs headersTimeout Timeout";
const SIZE_LIMITS: &str = "maxBuffer maxContentLength size max_size limit";

impl<'p> Machine<'_, 'p> {
    /// Gives nothing if the call is no sink, and otherwise the text of the package's own file that it reads, if any.
    pub fn apply_sinks(
        &mut self,
        known: &Known<'p>,
        callee: &'p Library<'p>,
        arguments: &Arguments<'p>,
    ) -> Option<Value<'p>> {
        let mut result = None;
        for &(sink, model) in &known.sinks {
            // Any other tag keeps a template's values apart from its text.
            if arguments.form == CallForm::Tagged && sink.kind != SinkKind::Template {
                continue;
            }
            let given = if sink.of_receiver { callee.parent.and_then(|it| it.arguments) } else { Some(arguments) };
            let Some(given) = given else { continue };
            if sink.when.as_ref().is_some_and(|condition| !self.may_hold(condition, callee, given))
                || sink.unless.as_ref().is_some_and(|condition| self.must_hold(condition, callee, given))
            {
                continue;
            }
            let mut value = self.sunk_value(sink, given);
            if sink.is_guess {
                if result.is_some() || !callee.root.is_empty() || value.chosen().next().is_none() {
                    continue;
                }
                let doubt = Some(self.keep(Doubt { kind: DoubtKind::Guess, subject: callee.name, at: given.at }));
                value = self.retaint(value, |taint| Taint { guards: taint.guards | Guards::DOUBT, doubt, ..taint });
            }
            if sink.needs_sql && !value.chosen().any(|taint| starts_as_sql(taint.before)) {
                continue;
            }
            if let Some(start) = &sink.stands_after {
                value = self.concatenate(&[self.one(Atom::Text(start)), value]);
            }
            let named = callee.parent.filter(|_| sink.of_receiver).unwrap_or(callee);
            let text = self.apply_sink(sink, model, value, named, given);
            result = Some(text.or(result.unwrap_or(Value::NONE)));
        }
        if let Some(service) = known.service {
            self.call_service(service, callee, arguments);
        }
        result
    }

    /// What a call has in a sink's `arguments`.
    fn sunk_value(&mut self, sink: &'p Sink, arguments: &Arguments<'p>) -> Value<'p> {
        // An object that follows the sink's own argument is a body or a query's parameters.
        let position = |slot: &Slot| if let Slot::Position(position) = slot { Some(position + 1) } else { None };
        let count = sink.arguments.iter().filter_map(position).max().unwrap_or(usize::MAX);
        let leading = arguments.positional.get(..count).unwrap_or(arguments.positional);
        let value = self.in_slots(&Arguments { positional: leading, ..*arguments }, &sink.arguments);
        match sink.kind {
            SinkKind::Request => self.each(value, Self::address_of),
            SinkKind::Read | SinkKind::Write | SinkKind::Browse if self.is_list(value) => {
                self.each(value, |this, atom| match atom {
                    Atom::Object(_) => this.any_item(this.one(atom)),
                    other => this.one(other),
                })
            }
            _ => value,
        }
    }

    fn apply_sink(
        &mut self,
        sink: &'p Sink,
        model: &'p Written,
        value: Value<'p>,
        callee: &'p Library<'p>,
        arguments: &Arguments<'p>,
    ) -> Value<'p> {
        let used_as = match sink.kind {
            SinkKind::Shell
            | SinkKind::Program
            | SinkKind::Command
            | SinkKind::Line
            | SinkKind::Subcommand
            | SinkKind::Template => {
                self.start_process(sink, value, callee, arguments);
                return Value::NONE;
            }
            SinkKind::Open => {
                let mode = self.in_slots(arguments, &sink.mode);
                // `tarfile` names a compression after a colon, as in `r:xz`.
                let mut modes = mode.texts().filter_map(|mode| mode.split([':', '|']).next());
                if modes.any(|mode| mode.contains(['w', 'a', 'x', '+'])) { Use::Write } else { Use::Read }
            }
            SinkKind::Read => Use::Read,
            SinkKind::Write => Use::Write,
            SinkKind::Request | SinkKind::Client => {
                if sink.kind == SinkKind::Request {
                    self.note_call(CallKind::Request, value, callee, arguments);
                }
                let follows_redirects = match &model.follows_redirects {
                    Some(switch) => self.is_switched_on(switch, sink.follows_redirects, callee, arguments),
                    None => sink.follows_redirects.unwrap_or(false),
                };
                Use::Request { follows_redirects }
            }
            SinkKind::Browse => Use::Browse,
            SinkKind::Query => Use::Query {
                is_single_statement: !self.runs_several_statements(sink, model, callee, arguments),
                backslash_escapes: model.backslash_escapes,
            },
            SinkKind::Code => {
                let is_seen = |atom| match atom {
                    Atom::Text(text) => matches!(text.trim_end_matches(';'), "" | "return this"),
                    Atom::Taint(taint) => taint.origin == Origin::Argument,
                    other => matches!(other, Atom::Null | Atom::Number(_)),
                };
                if sink.runs_here && !value.atoms().all(is_seen) {
                    self.seen.doubt(Question::EvaluatedText, "", arguments.at);
                }
                Use::Code
            }
            SinkKind::Module => {
                self.load_module(value, callee, arguments);
                return Value::NONE;
            }
        };
        self.hit(value, used_as, callee, arguments);
        let is_trusted = |file: &&str| value.texts().any(|path| path.ends_with(file));
        if let Some(file) = TRUSTED_FILES.into_iter().filter(|_| used_as == Use::Write).find(is_trusted) {
            self.seen.doubt(Question::TrustedFileWritten, file, arguments.at);
        }
        if used_as != Use::Read || !sink.gives_contents {
            return Value::NONE;
        }
        let holds_keys = |file: &&str| value.texts().any(|path| path.contains(file.trim_start_matches("~/")));
        // Such a file is followed like a secret of the environment.
        if let Some(file) = KEY_FILES.into_iter().find(holds_keys) {
            return self.environment(file, arguments.at);
        }
        let shipped = value.texts().find_map(|path| self.program.shipped_text(path));
        shipped.map_or(Value::NONE, |text| self.one(Atom::Text(text)))
    }

    fn runs_several_statements(
        &mut self,
        sink: &'p Sink,
        model: &'p Written,
        callee: &'p Library<'p>,
        arguments: &Arguments<'p>,
    ) -> bool {
        for slot in sink.single_with.chunks(1) {
            let value = self.in_slots(arguments, slot);
            let (items, is_certain) = if self.is_list(value) { self.items(value) } else { (Vec::new(), false) };
            if value.literal().is_some() || (is_certain && !items.is_empty()) {
                return false;
            }
        }
        match &model.several_statements {
            Some(switch) => self.is_switched_on(switch, sink.several_statements, callee, arguments),
            None => sink.several_statements.unwrap_or(true),
        }
    }

    /// A whole name chooses any code, and one below a folder can climb out of it. One in a package stays there.
    fn load_module(&mut self, name: Value<'p>, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        for taint in name.chosen() {
            if taint.before.is_empty() {
                self.hit(self.taint(*taint), Use::Code, callee, arguments);
            } else if taint.before.contains('/') {
                self.hit(self.taint(*taint), Use::Read, callee, arguments);
            }
        }
    }

    /// The address in an object that describes a request, or in a pair of a host and a port.
    fn address_of(&mut self, atom: Atom<'p>) -> Value<'p> {
        let value = self.one(atom);
        match atom {
            Atom::Library(Library { name: "Request", arguments: Some(given), .. }) => {
                given.get(0).or(given.keyword("url"))
            }
            Atom::Object(_) if self.is_list(value) => self.items(value).0.first().copied().unwrap_or(Value::NONE),
            _ => value,
        }
    }

    /// Notes a request to a service: at the address that its client was made with, or else at its own host.
    fn call_service(&mut self, service: &'p Service, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        let made_with = callee.chain().filter_map(|link| link.arguments).last();
        let address = made_with.map_or(Value::NONE, |given| self.in_slots(given, &service.address));
        let own = service.host.as_ref().map_or(Value::UNKNOWN, |host| self.text(&format!("https://{host}")));
        let target = self.each(address.or(Value::NULL), |this, atom| match atom {
            Atom::Null => own,
            Atom::Text(host) if !host.contains("://") => this.text(&format!("https://{host}")),
            Atom::Taint(taint) if taint.origin == Origin::Environment => this.join(own, this.one(atom)),
            other => this.one(other),
        });
        self.note_call(CallKind::Request, target, callee, arguments);
    }

    /// Notes a request or a process, and the settings that travel with a request.
    pub fn note_call(&mut self, kind: CallKind, target: Value<'p>, callee: &'p Library<'p>, arguments: &Arguments<'p>) {
        if kind == CallKind::Process && target.texts().any(pipes_into_shell) {
            self.seen.doubt(Question::PipedIntoShell, "", arguments.at);
        }
        // A client's own settings count for each of its calls.
        let all: Vec<Arguments<'p>> =
            std::iter::once(*arguments).chain(callee.chain().filter_map(|it| it.arguments.copied())).collect();
        let mut setting =
            |names| all.iter().map(|it| self.any_option(it, names)).find(|it| it.is_given()).unwrap_or(Value::NONE);
        let (base, timeout, limit) = (setting("baseURL base_url prefixUrl"), setting(TIMEOUTS), setting(SIZE_LIMITS));
        let starts = |value: Value<'p>| value.texts().chain(value.taints().map(|it| it.before));
        let target = if starts(target).any(|it| it.contains("://")) { target } else { self.join(base, target) };
        self.note_outside_call(kind, target, arguments);
        let mut names: Vec<Option<String>> = match kind {
            CallKind::Request => starts(target).filter_map(host_of).map(|it| Some(it.to_owned())).collect(),
            CallKind::Process => starts(target).filter_map(program_name).map(|it| Some(it.to_owned())).collect(),
        };
        names.extend(names.is_empty().then_some(None));
        let mut taints = Vec::new();
        all.iter().flat_map(Arguments::values).for_each(|value| self.taints_within(value, &mut taints));
        let decides = |taint: &&Taint<'p>| {
            if kind == CallKind::Request { chooses_host(taint.before) } else { taint.before.is_empty() }
        };
        let setters: Vec<_> =
            target.taints().filter(decides).filter(|it| it.origin == Origin::Environment).map(|it| it.name).collect();
        let is_callers_choice = target.chosen().any(|it| decides(&it) && !it.guards.has(Guards::KNOWN_HOST));
        taints.iter().for_each(|taint| self.note_asked(arguments.at, taint));
        let has_deadline =
            arguments.get(0).libraries().any(|it| it.root == "context" && listed("WithTimeout WithDeadline", it.name));
        let has_own_timeout = has_deadline || self.models_of(callee.root).iter().any(|model| model.written.has_timeout);
        let has_own_limit = self.known(callee).sinks.iter().any(|(sink, _)| sink.has_size_limit);
        for name in names {
            for taint in taints.iter().filter(|it| {
                it.origin == Origin::Environment && kind == CallKind::Request && !setters.contains(&it.name)
            }) {
                let to = Destination::of_request(name.clone(), is_callers_choice, !setters.is_empty());
                self.seen.sent.entry(taint.name).or_default().insert((to, arguments.at));
            }
            let call = self.seen.calls.entry((arguments.at, name)).or_insert(SeenCall {
                kind,
                set_by: Default::default(),
                is_callers_choice,
                handlers: Default::default(),
                carries_arguments: false,
                has_timeout: !timeout.is_none() || has_own_timeout,
                has_size_limit: !limit.is_none() || has_own_limit,
            });
            call.set_by.extend(&setters);
            call.handlers.extend(self.call.as_ref().map(|call| call.index));
            call.is_callers_choice |= is_callers_choice;
            call.carries_arguments |= taints.iter().any(|it| it.origin == Origin::Argument);
        }
    }

    /// Notes what a library call that is no sink is given: for a log, or for a use that no model knows.
    pub fn note_use(&mut self, known: &Known<'p>, callee: &'p Library<'p>, arguments: &Arguments<'p>, is_sink: bool) {
        let may_hold = |atom| matches!(atom, Atom::Taint(_) | Atom::Object(_) | Atom::Library(_));
        if !arguments.values().flat_map(Value::atoms).any(may_hold)
            || (!is_sink && known.service.is_none() && self.note_escape(callee, arguments))
        {
            return;
        }
        let is_like_logger = callee.owner().as_bytes().windows(3).any(|it| it.eq_ignore_ascii_case(b"log"));
        let is_log = known.is_log || (is_like_logger && listed(LOG_METHODS, callee.name));
        let names_log = |path: Value<'p>| path.texts().any(|it| it.ends_with(".log"));
        let writes_log = listed("appendFile appendFileSync write", callee.name)
            && std::iter::once(arguments)
                .chain(callee.chain().filter_map(|it| it.arguments))
                .any(|it| names_log(it.get(0)));
        let is_log = is_log || writes_log;
        // A row for any receiver says nothing of a call to which it did not apply.
        let is_named = known.is_named && (!known.is_by_name_alone || known.sinks.is_empty());
        let is_known = is_sink || is_named || (callee.root.is_empty() && listed(COMMON_METHODS, callee.name));
        if is_known && !is_log {
            return;
        } else if !is_log {
            arguments.values().for_each(|value| self.note_escaped(value));
        }
        let mut taints = Vec::new();
        for value in arguments.values() {
            let value = if is_log { self.language().printed(self, value, arguments.at) } else { value };
            self.taints_within(value, &mut taints);
        }
        let is_modelled = !self.models_of(callee.root).is_empty();
        let library = || match callee.root {
            "" => format!("a function that could not be found (`{}`)", callee.name),
            GLOBAL if !callee.owner().is_empty() => format!("{}.{}", callee.owner(), callee.name),
            _ if is_modelled => callee.label(),
            root => root.to_owned(),
        };
        for taint in taints {
            match (taint.origin, is_log) {
                (Origin::Environment, true) if taint.view != View::Part => {
                    _ = self.seen.logged.entry(taint.name).or_default().insert((callee.label(), arguments.at))
                }
                (Origin::Environment, false) if !matches!(callee.root, "" | GLOBAL) => {
                    _ = self
                        .seen
                        .sent
                        .entry(taint.name)
                        .or_default()
                        .insert((Destination::Library(callee.root.to_owned()), arguments.at))
                }
                // What is logged below the usual level is not logged by default.
                (Origin::Argument, true)
                    if !is_below_usual_level(callee.name) && !is_below_usual_level(callee.owner()) =>
                {
                    let what = if taint.name.is_empty() {
                        "all the arguments".to_owned()
                    } else {
                        format!("`{}`", taint.name)
                    };
                    self.seen.logged_arguments.entry(arguments.at).or_insert(what);
                }
                (Origin::Argument, false) if !taint.guards_under(self.facts).has(Guards::HARMLESS) => {
                    self.seen.handoff_libraries.extend((!callee.root.is_empty()).then(library));
                    self.hand_to_library(library(), arguments.at, taint);
                }
                _ => {}
            }
        }
    }
}

fn is_below_usual_level(method: &str) -> bool {
    matches!(method, "debug" | "trace" | "V") || method.starts_with("Debug") || method.starts_with("Trace")
}

fn pipes_into_shell(line: &str) -> bool {
    let later = line.split('|').skip(1).map(|it| it.trim_start().trim_start_matches("sudo "));
    !line.contains("||") && later.filter_map(program_name).any(|it| listed(SHELLS, it))
}

/// The program that a command line or a path starts with, if that is known.
pub fn program_name(line: &str) -> Option<&str> {
    // Variables may be set before it. One in quotes may hold spaces, and a password.
    let is_assignment = |word: &&str| word.contains('=') && !word.contains(['"', '\'']);
    let first = line.split_whitespace().find(|word| !is_assignment(word)).filter(|word| !word.contains('='))?;
    let name = first.trim_matches(['"', '\'']).rsplit(['/', '\\']).next()?;
    Some(name.trim_end_matches(".exe")).filter(|name| !name.is_empty() && !name.contains(HOLES))
}
