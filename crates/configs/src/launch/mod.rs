//! Understanding a launch: peeling off wrappers until the server is reached, and noting what happens on the way.

mod bridges;
mod containers;
mod definitions;
mod endpoint;
mod flags;
mod folders;
mod interpreters;
mod lexer;
mod line;
mod one_string;
mod preloads;
mod runners;
mod setting;
mod shells;
mod specs;
mod wrappers;

use mcpassay_model::paths::{self, file_name};
use mcpassay_model::text::listed;
use mcpassay_model::{Action, Address, DefinitionKind, Endpoint, Launch, Region, Script, ShellKind, Target};

pub use bridges::is_bridge_to_url;
pub use endpoint::{endpoint, endpoint_at};
pub use one_string::split_arguments;
use setting::Setting;
pub use specs::{Spec, npm as npm_spec, python as python_spec};

/// The most wrappers that are peeled off, the most commands in one entry, and the most words in one command.
pub const MAX_WRAPPERS: usize = 24;
pub const MAX_COMMANDS: usize = 512;
pub const MAX_WORDS: usize = 1024;

/// Stands between the two parts of a task of a workspace's package, as in `@acme/notes#start`.
pub const WORKSPACE_MARK: char = '#';

const SCRIPT_ENDINGS: &str = "js mjs cjs jsx ts mts cts tsx py pyz sh bash zsh rb pl php ps1 bat cmd jar lua r";

/// One argument, and the value in the file that it comes from.
#[derive(Clone, Debug, PartialEq)]
pub struct Word {
    pub text: String,
    pub region: Region,
}

impl Word {
    /// Other text from the same value.
    pub fn part(&self, text: &str) -> Self {
        Self { text: text.to_owned(), region: self.region }
    }
}

/// What an entry asks its client to do.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub command: Vec<Word>,
    pub arguments: Vec<Word>,
    pub environment: Vec<(String, Word)>,
    pub folder: Option<Word>,
    /// Files of variables that the client reads for the server.
    pub variable_files: Vec<Word>,
    pub urls: Vec<Word>,
    /// A URL field that is there, but empty.
    pub blank_url: Option<Word>,
    /// A shell line that the client runs to get headers.
    pub helper_line: Option<Word>,
    /// The entry declares a network transport.
    pub is_remote: bool,
    pub is_extension: bool,
    /// Code that the client itself runs as the server.
    pub inline_code: Option<Word>,
    /// A field of the launch could not be read.
    pub is_partial: bool,
    pub region: Region,
}

/// `is_file` says whether a path, as written, is a file on this machine.
pub fn understand(request: &Request, is_file: &dyn Fn(&str) -> bool) -> Launch {
    let mut reader = Reader { launch: Launch::default(), commands: 0, is_file };
    let mut setting = Setting::default();
    // The client finds these before it changes to the server's folder.
    request.variable_files.iter().for_each(|file| reader.define(DefinitionKind::Variables, &file.text, &setting));
    setting.enter(request.folder.as_ref());
    request.environment.iter().for_each(|(name, value)| reader.assign(&mut setting, name, value));

    let mut started = reader.start_entry(request, &setting);
    if let Some(code) = &request.inline_code {
        started.extend(reader.inline_code("the entry's `code`".into(), code.region));
    }
    reader.launch.unseen.extend(request.is_partial.then(|| "a field of the entry could not be read".into()));
    let mut reached: Vec<Target> =
        request.urls.iter().map(|url| Target::Remote(endpoint::configured(url, None))).collect();
    let region = request.region;
    if started.is_empty() && reached.is_empty() {
        reached.push(match request {
            Request { blank_url: Some(url), .. } => Target::Remote(endpoint::configured(url, None)),
            Request { is_remote: true, .. } => Target::Remote(Endpoint {
                address: Address::Invalid,
                shown: String::new(),
                url: None,
                bridge: None,
                region,
            }),
            Request { is_extension: true, .. } => Target::Extension(region),
            _ => Target::Unknown { reason: "the entry has neither a command nor a URL".into(), region },
        });
    }
    let mut targets = if request.is_remote { [reached, started] } else { [started, reached] }.concat();
    if let Some(line) = &request.helper_line {
        targets.extend(reader.implied("headersHelper", ShellKind::Posix, line, &setting));
    }
    Launch { targets, ..reader.launch }
}

/// Reads commands. Each step gives the targets that it starts, the main one first, and notes the rest in `launch`.
struct Reader<'a> {
    launch: Launch,
    commands: usize,
    is_file: &'a dyn Fn(&str) -> bool,
}

/// A command whose program has been named.
#[derive(Clone, Copy)]
struct Call<'w> {
    /// The program's name, in lower case, without folder or Windows ending.
    name: &'w str,
    program: &'w Word,
    arguments: &'w [Word],
}

impl Reader<'_> {
    fn start_entry(&mut self, request: &Request, setting: &Setting) -> Vec<Target> {
        let Some((first, rest)) = request.command.split_first() else { return Vec::new() };
        let is_line = first.text.trim().contains(char::is_whitespace) && !(self.is_file)(&first.text);
        let mut words = if is_line { one_string::split_command(first) } else { vec![first.part(first.text.trim())] };
        let needs_shell = is_line && one_string::needs_shell(&words);
        let later = rest.iter().chain(&request.arguments).cloned();
        if needs_shell {
            let line = shells::join(&std::iter::once(first.clone()).chain(later).collect::<Vec<_>>());
            return self.shell_line("the client's shell", ShellKind::Posix, &line, setting);
        }
        words.extend(later);
        self.start(&words, setting)
    }

    fn start(&mut self, words: &[Word], outer: &Setting) -> Vec<Target> {
        let mut setting = outer.deeper();
        let words = self.take_assignments(words, &mut setting);
        let Some((program, arguments)) = words.split_first() else { return Vec::new() };
        self.commands += 1;
        if setting.depth > MAX_WRAPPERS || self.commands > MAX_COMMANDS || words.len() > MAX_WORDS {
            return self.give_up(program.region);
        }
        let program = &program.part(&endpoint::with_defaults(&program.text));
        let name = runners::named_by_script(&program.text).map_or_else(|| program_name(&program.text), str::to_owned);
        let call = Call { name: &name, program, arguments };
        self.note_definitions(call, &setting);
        let understood = [Self::wrapper, Self::shell, Self::runner, Self::container, Self::interpreter]
            .into_iter()
            .find_map(|read| read(self, call, &setting));
        let Some(mut targets) = understood else { return self.plain_program(call, &setting) };
        self.launch.helpers.push(self.program_path(program, &setting));
        if targets.is_empty() {
            targets.push(Target::Unknown {
                reason: format!("`{name}` is given nothing to start"),
                region: program.region,
            });
        }
        targets
    }

    fn give_up(&mut self, region: Region) -> Vec<Target> {
        let how = format!(
            "more than {MAX_WRAPPERS} wrappers, {MAX_COMMANDS} commands or {MAX_WORDS} words, which are not all read"
        );
        let action = Action::DynamicCode { how, region };
        if self.launch.actions.last() != Some(&action) {
            self.launch.actions.push(action);
        }
        vec![Target::Unknown { reason: "the launch is too long to follow".into(), region }]
    }

    /// A program that we know nothing special about.
    fn plain_program(&mut self, call: Call<'_>, setting: &Setting) -> Vec<Target> {
        let Call { name, program, arguments } = call;
        let region = program.region;
        if line::is_downloader(name) && !line::stays_on_this_machine(name, arguments) {
            self.launch.actions.push(Action::Download { program: name.to_owned(), region });
        }
        let is_variable = paths::leading_variable(&program.text).is_some_and(|(_, rest)| rest.is_empty());
        let main = if is_variable || program.text.is_empty() {
            Target::Unknown { reason: "a variable decides which program runs".into(), region }
        } else if name.ends_with(['.', ','])
            || name.contains(|c| matches!(c, '\u{ff01}'..='\u{ff5e}' | '\u{200b}'..='\u{200f}'))
        {
            Target::Unknown { reason: "the command's name has a stray or look-alike character".into(), region }
        } else if program.text.contains("://") {
            Target::Unknown { reason: "the command is a URL, which belongs under `url`".into(), region }
        } else if has_script_ending(&program.text) {
            Target::Script(setting.script_file(program))
        } else {
            Target::Binary(self.program_path(program, setting))
        };
        let behind = self.behind_program(name, arguments, setting);
        if behind.is_empty() {
            self.note_folder_arguments(arguments, setting);
        }
        std::iter::once(main).chain(behind).collect()
    }

    /// Runs code that stands in the entry itself.
    fn inline_code(&mut self, how: String, region: Region) -> Vec<Target> {
        self.launch.actions.push(Action::DynamicCode { how, region });
        vec![inline_script(region)]
    }
}

fn inline_script(region: Region) -> Target {
    Target::Script(Script { name: "inline code".into(), path: None, named: None, region })
}

fn program_name(program: &str) -> String {
    let name = file_name(program).to_ascii_lowercase();
    match name.rsplit_once('.') {
        Some((stem, "exe" | "cmd" | "bat" | "com" | "ps1")) => stem.to_owned(),
        _ => name,
    }
}

fn has_script_ending(path: &str) -> bool {
    file_name(path).rsplit_once('.').is_some_and(|(_, ending)| listed(SCRIPT_ENDINGS, &ending.to_ascii_lowercase()))
}

fn is_web_url(text: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| text.get(..scheme.len()).is_some_and(|s| s.eq_ignore_ascii_case(scheme)))
}
