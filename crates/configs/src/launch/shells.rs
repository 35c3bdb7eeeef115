//! Shells, and the lines that they are given.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcpassay_model::ShellKind::{self, Cmd, Posix, PowerShell};
use mcpassay_model::paths::looks_like_path;
use mcpassay_model::text::listed;
use mcpassay_model::{Action, ShellUse, Target};

use super::flags::{Grammar, values_of};
use super::lexer::{Command, SUBSTITUTED, lex};
use super::setting::Setting;
use super::{Call, MAX_COMMANDS, Reader, Word, inline_script, program_name};

const POSIX_SHELLS: &str = "sh bash zsh dash ash ksh mksh fish csh tcsh nu";
const POSIX_FLAGS: Grammar = Grammar::getopt("o O rcfile init-file");

const DOWNLOADERS: &str = "curl wget wget2 nc ncat netcat socat fetch aria2c axel tftp iwr irm invoke-webrequest \
    invoke-restmethod start-bitstransfer certutil bitsadmin mshta";
const DOWNLOAD_METHODS: [&str; 3] = [".downloadstring", ".downloadfile", ".downloaddata"];

const KEYWORDS: &str = "if then else elif fi do done while until esac ! { } try catch finally";

/// Commands that only prepare the surroundings.
const SET_UP: &str = "unset umask ulimit true false : exit test [ [[ chcp popd setlocal mkdir sleep wait shopt rem for";
const VERSION_SWITCHES: [&str; 6] =
    ["nvm use", "fnm use", "conda activate", "mamba activate", "pyenv shell", "sdk use"];

/// Commands that only print a path, a setting or a stored secret, when their output is substituted.
const LOOK_UPS: [&str; 22] = [
    "pwd",
    "dirname",
    "basename",
    "which",
    "realpath",
    "readlink",
    "id",
    "whoami",
    "hostname",
    "date",
    "printenv",
    "command -v",
    "join-path",
    "split-path",
    "git rev-parse",
    "gh auth token",
    "op read",
    "pass show",
    "npm root",
    "security find-generic-password",
    "secret-tool lookup",
    "gcloud auth print-access-token",
];

/// Commands that are never the server, wherever they stand in a line.
const UTILITIES: &str = "echo printf cat tee grep sed awk tr cut head tail base64 chmod cp mv rm ln tar unzip touch kill \
    pkill git jq start-sleep write-host write-output out-null new-object";

pub fn knows(name: &str) -> bool {
    listed(POSIX_SHELLS, name) || matches!(name, "cmd" | "powershell" | "pwsh")
}

pub fn is_downloader(name: &str) -> bool {
    listed(DOWNLOADERS, name)
}

/// The line that Windows or `ssh` makes of separate words. A word with spaces is quoted, so its operators are text;
/// but the first word is a line in itself unless it is a program's path.
pub fn join(words: &[Word]) -> Word {
    let has_operator = |word: &&Word| word.text.contains(['&', '|']);
    let parts = words.iter().enumerate().map(|(at, word)| {
        let is_line = at == 0 && (has_operator(&word) || !looks_like_path(&word.text) || words.len() == 1);
        let needs_quotes = word.text.is_empty() || (word.text.contains(char::is_whitespace) && !is_line);
        if needs_quotes { format!("\"{}\"", word.text.replace('"', "'")) } else { word.text.clone() }
    });
    let region = words.iter().find(has_operator).or(words.first()).map(|word| word.region).unwrap_or_default();
    Word { text: parts.collect::<Vec<_>>().join(" "), region }
}

fn starts_with_any(words: &[Word], phrases: &[&str]) -> bool {
    let starts = |phrase: &&str| {
        phrase
            .split(' ')
            .enumerate()
            .all(|(at, part)| words.get(at).is_some_and(|word| word.text.eq_ignore_ascii_case(part)))
    };
    phrases.iter().any(starts)
}

/// A command of a line that starts something.
struct Step {
    name: String,
    targets: Vec<Target>,
    /// How likely it is to be the server: 0 for a utility, 1 for an unknown program, 2 for what we recognise.
    rank: u8,
}

impl Reader<'_> {
    pub(super) fn shell(&mut self, call: Call<'_>, setting: &Setting) -> Option<Vec<Target>> {
        match call.name {
            "cmd" => Some(self.cmd(call, setting)),
            "powershell" | "pwsh" => Some(self.powershell(call, setting)),
            name if listed(POSIX_SHELLS, name) => Some(self.posix_shell(call, setting)),
            _ => None,
        }
    }

    fn posix_shell(&mut self, call: Call<'_>, setting: &Setting) -> Vec<Target> {
        let (flags, rest) = POSIX_FLAGS.parse(call.arguments);
        values_of(&flags, "rcfile init-file").for_each(|file| self.preload(&file, setting));
        match rest.split_first() {
            Some((line, parameters)) if flags.iter().any(|flag| flag.is("c command")) => {
                // `sh -c 'exec "$@"' sh PROGRAM…` starts its own parameters.
                let skipped = usize::from(!line.text.contains("$0"));
                let passed = parameters.get(skipped..).filter(|passed| !passed.is_empty() && line.text.contains("$@"));
                let started = passed.map(|passed| self.start(passed, setting)).unwrap_or_default();
                [started, self.shell_line(call.name, Posix, line, setting)].concat()
            }
            Some((script, _)) if !flags.iter().any(|flag| flag.is("s")) => self.script_argument(call, script, setting),
            _ => self.script_argument(call, &call.program.part("-"), setting),
        }
    }

    fn cmd(&mut self, call: Call<'_>, setting: &Setting) -> Vec<Target> {
        let is_switch =
            |word: &Word| word.text.get(..2).is_some_and(|start| listed("/c /k /r", &start.to_ascii_lowercase()));
        let Some(at) = call.arguments.iter().position(is_switch) else {
            return self.script_argument(call, &call.program.part("-"), setting);
        };
        let attached = Some(call.arguments[at].text[2..].trim_start()).filter(|text| !text.is_empty());
        let words: Vec<Word> = attached
            .map(|text| call.arguments[at].part(text))
            .into_iter()
            .chain(call.arguments[at + 1..].iter().cloned())
            .collect();
        let mut line = join(&words);
        if let Some(inner) = line.text.strip_prefix('"').and_then(|text| text.strip_suffix('"'))
            && words.len() == 1
            && (!looks_like_path(inner) || inner.contains(['&', '|']))
        {
            line.text = inner.to_owned();
        }
        // Without an operator `cmd` only starts a program, and each word keeps its own place in the file.
        if words.len() > 1 && !words[0].text.contains(' ') && lex(&line.text, Cmd).operators.is_empty() {
            return self.start(&words, setting);
        }
        self.implied("cmd", Cmd, &line, setting)
    }

    fn powershell(&mut self, call: Call<'_>, setting: &Setting) -> Vec<Target> {
        const VALUED: [&str; 8] = [
            "executionpolicy",
            "windowstyle",
            "workingdirectory",
            "inputformat",
            "outputformat",
            "version",
            "configurationname",
            "settingsfile",
        ];
        let (mut rest, mut setting) = (call.arguments, setting.clone());
        while let Some((word, after)) = rest.split_first() {
            let Some(flag) = word.text.strip_prefix(['-', '/']).filter(|flag| !flag.is_empty() && !flag.contains('/'))
            else {
                break;
            };
            // A parameter may be cut to any prefix.
            let flag = flag.trim_start_matches('-').to_ascii_lowercase();
            rest = after;
            match after.first() {
                _ if "command".starts_with(&flag) => break,
                Some(script) if "file".starts_with(&flag) => return self.script_argument(call, script, &setting),
                Some(encoded) if flag == "ec" || "encodedcommand".starts_with(&flag) => {
                    let mut targets = self.inline_code(format!("`{} -EncodedCommand`", call.name), encoded.region);
                    if let Ok(bytes) = STANDARD.decode(&encoded.text) {
                        let line = encoded.part(&encoding_rs::UTF_16LE.decode(&bytes).0);
                        targets = self.shell_line(call.name, PowerShell, &line, &setting);
                    }
                    return targets;
                }
                Some(value)
                    if matches!(flag.as_str(), "ep" | "wd") || VALUED.iter().any(|name| name.starts_with(&flag)) =>
                {
                    setting.enter(Some(value).filter(|_| flag == "wd" || flag.starts_with("wo")));
                    rest = &after[1..];
                }
                _ => {}
            }
        }
        match rest.first() {
            None => self.script_argument(call, &call.program.part("-"), &setting),
            Some(first)
                if first.text == "-"
                    || (super::has_script_ending(&first.text) && !first.text.contains([';', '|', '(', ' '])) =>
            {
                if rest.iter().any(|word| word.text.contains([';', '|'])) {
                    return self.shell_line(call.name, PowerShell, &join(rest), &setting);
                }
                self.script_argument(call, first, &setting)
            }
            // PowerShell joins its words without quoting them.
            Some(first) => {
                let text = rest.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
                self.shell_line(call.name, PowerShell, &first.part(&text), &setting)
            }
        }
    }

    /// A line that reaches a shell without the entry asking for one. It counts as shell use only if it has operators.
    pub(super) fn implied_shell(&mut self, program: &str, line: &Word, setting: &Setting) -> Vec<Target> {
        self.implied(program, Posix, line, setting)
    }

    fn implied(&mut self, program: &str, shell: ShellKind, line: &Word, setting: &Setting) -> Vec<Target> {
        let (targets, used) = self.read_line(program, shell, line, setting);
        if used.operators.iter().any(|operator| operator != "${") {
            self.launch.actions.push(Action::Shell(used));
        }
        targets
    }

    pub(super) fn shell_line(
        &mut self,
        program: &str,
        shell: ShellKind,
        line: &Word,
        setting: &Setting,
    ) -> Vec<Target> {
        let (targets, used) = self.read_line(program, shell, line, setting);
        self.launch.actions.push(Action::Shell(used));
        targets
    }

    fn read_line(
        &mut self,
        program: &str,
        shell: ShellKind,
        line: &Word,
        setting: &Setting,
    ) -> (Vec<Target>, ShellUse) {
        let lexed = lex(&line.text, shell);
        let mut setting = setting.deeper();
        if lexed.commands.len() > MAX_COMMANDS {
            self.give_up(line.region);
        }
        let commands = lexed.commands.iter().take(MAX_COMMANDS);
        let mut steps: Vec<Step> =
            commands.filter_map(|command| self.step(command, shell, line, &mut setting)).collect();
        let server = (0..steps.len()).max_by_key(|&at| steps[at].rank).filter(|&at| steps[at].rank > 0);
        let mut targets = server.map_or_else(|| vec![inline_script(line.region)], |at| steps.remove(at).targets);

        let mut other_commands = Vec::new();
        for step in steps {
            for target in step.targets {
                match target {
                    Target::Binary(helper) => self.launch.helpers.push(helper),
                    Target::Unknown { .. } => {}
                    _ if targets.contains(&target) => {}
                    _ => targets.push(target),
                }
            }
            // An unquoted password can fall apart into "commands", so only a plain name is repeated.
            let is_plain =
                step.name.len() <= 24 && step.name.bytes().all(|b| b.is_ascii_lowercase() || b"-3264".contains(&b));
            let name =
                if is_plain && !step.name.is_empty() { format!("`{}`", step.name) } else { "another command".into() };
            if !other_commands.contains(&name) {
                other_commands.push(name);
            }
        }
        let operators = lexed.operators.iter().map(|operator| (*operator).to_owned()).collect();
        (targets, ShellUse { program: program.to_owned(), kind: shell, operators, other_commands, region: line.region })
    }

    /// Reads one command of a line. One that only sets things up changes `setting` and gives no step.
    fn step(&mut self, command: &Command, shell: ShellKind, line: &Word, setting: &mut Setting) -> Option<Step> {
        let region = line.region;
        let is_keyword = |word: &&String| listed(KEYWORDS, word);
        let words: Vec<Word> = command.words.iter().skip_while(is_keyword).map(|text| line.part(text)).collect();
        let uses_socket =
            command.redirections.iter().any(|file| file.starts_with("/dev/tcp/") || file.starts_with("/dev/udp/"));
        let calls_download = shell == PowerShell
            && words
                .iter()
                .any(|word| DOWNLOAD_METHODS.iter().any(|method| word.text.to_ascii_lowercase().contains(method)));
        if uses_socket || calls_download {
            let program = if uses_socket { "/dev/tcp" } else { "WebClient" }.to_owned();
            self.launch.actions.push(Action::Download { program, region });
        }
        let words = match shell {
            PowerShell => self.take_powershell_assignment(&words, setting),
            Posix => self.take_assignments(&words, setting),
            Cmd => &words,
        };
        let (first, arguments) = words.split_first()?;
        let name = program_name(&first.text);
        let operand =
            arguments.iter().find(|word| !word.text.starts_with('-') && !word.text.eq_ignore_ascii_case("/d"));
        let is_value =
            shell == PowerShell && command.substituted && (first.text.starts_with('$') || first.text.contains("://"));
        let targets = match name.as_str() {
            "cd" | "chdir" | "pushd" | "set-location" | "sl" => return self.set_up(|_| setting.enter(operand)),
            "export" | "set" | "declare" | "local" | "setenv" => {
                return self.set_up(|reader| _ = reader.take_assignments(arguments, setting));
            }
            "source" | "." if operand.is_some_and(|file| file.text != SUBSTITUTED && file.text != "/dev/stdin") => {
                return self.set_up(|reader| reader.launch.helpers.extend(operand.map(|file| setting.code_path(file))));
            }
            "source" | "." | "eval" | "iex" | "invoke-expression" => {
                self.evaluate(&name, shell, arguments, line, setting)
            }
            "start-process" | "saps" | "start" => {
                if let Some(verb) = arguments.iter().find(|word| word.text.eq_ignore_ascii_case("runas")) {
                    self.elevate("Start-Process -Verb RunAs", verb);
                }
                let is_own = |word: &&Word| {
                    word.text.is_empty()
                        || word.text.starts_with('-')
                        || listed("/b /min /wait", &word.text.to_ascii_lowercase())
                };
                self.start(&arguments.iter().skip_while(is_own).cloned().collect::<Vec<_>>(), setting)
            }
            _ if is_value || listed(SET_UP, &name) || starts_with_any(words, &VERSION_SWITCHES) => return None,
            _ if command.substituted && starts_with_any(words, &LOOK_UPS) => return None,
            _ => {
                setting.piped = command.piped;
                self.start(words, setting)
            }
        };
        let rank = match targets.first() {
            _ if command.substituted || listed(UTILITIES, &name) || is_downloader(&name) => 0,
            Some(Target::Unknown { .. }) if first.text.starts_with('$') => {
                return Some(Step { name, targets: vec![inline_script(region)], rank: 1 });
            }
            Some(Target::Binary(binary)) if !binary.path.contains('/') => 1,
            Some(target) if *target == inline_script(region) => 1,
            Some(Target::Unknown { .. }) | None => 1,
            Some(_) => 2,
        };
        Some(Step { name, targets, rank })
    }

    fn set_up(&mut self, change: impl FnOnce(&mut Self)) -> Option<Step> {
        change(self);
        None
    }

    /// `eval` and its kin. What they are given is read too, where it is plain text.
    fn evaluate(
        &mut self,
        name: &str,
        shell: ShellKind,
        arguments: &[Word],
        line: &Word,
        setting: &Setting,
    ) -> Vec<Target> {
        let inline = self.inline_code(format!("`{name}`"), line.region);
        let text = arguments.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        if text.is_empty() || text.contains(SUBSTITUTED) || setting.depth > super::MAX_WRAPPERS {
            return inline;
        }
        self.read_line(name, shell, &line.part(&text), setting).0
    }

    /// Applies `$name = value`, and gives the command on its right, if that is one.
    fn take_powershell_assignment<'w>(&mut self, words: &'w [Word], setting: &mut Setting) -> &'w [Word] {
        let Some(variable) = words.first().and_then(|first| first.text.strip_prefix('$')) else { return words };
        let (name, value, right) = match (variable.split_once('='), words) {
            (Some((name, value)), _) => (name, words[0].part(value), &words[1..]),
            (None, [_, equals, value, ..]) if equals.text == "=" => (variable, value.clone(), &words[2..]),
            _ => return words,
        };
        if let Some(name) = name.strip_prefix("env:") {
            self.assign(setting, name, &value);
        }
        if right.len() > 1 && !starts_with_any(right, &LOOK_UPS) { right } else { &[] }
    }
}
