//! A shell's line: which command is the server, which only prepare for it, and what else runs.

use mcpassay_model::ShellKind::{self, Cmd, Posix, PowerShell};
use mcpassay_model::text::listed;
use mcpassay_model::{Action, ShellUse, Target};

use super::lexer::{Command, SUBSTITUTED, lex};
use super::setting::Setting;
use super::{MAX_COMMANDS, Reader, Word, inline_script, program_name};

const DOWNLOADERS: &str = "curl wget wget2 nc ncat netcat socat fetch aria2c axel tftp iwr irm invoke-webrequest \
    invoke-restmethod start-bitstransfer certutil bitsadmin mshta";
const DOWNLOAD_METHODS: [&str; 3] = [".downloadstring", ".downloadfile", ".downloaddata"];

const KEYWORDS: &str = "if then else elif fi do done while until esac ! { } try catch finally";

/// Commands that only prepare the surroundings.
const SET_UP: &str = "unset umask ulimit true false : exit test [ [[ chcp popd setlocal mkdir sleep wait shopt rem for \
    which type hash echo printf";
const PREPARATIONS: &[&str] = &[
    "command -v",
    "nvm use",
    "fnm use",
    "conda activate",
    "mamba activate",
    "pyenv shell",
    "sdk use",
    "docker rm",
    "docker stop",
    "docker kill",
    "docker pull",
    "npm install",
    "npm ci",
    "npm run build",
    "pnpm install",
    "uv sync",
];

/// Version managers' commands whose output is meant for `eval`.
const SHELL_HOOKS: &[&str] = &[
    "fnm env",
    "mise env",
    "mise activate",
    "conda shell.bash hook",
    "conda shell.zsh hook",
    "pyenv init",
    "rbenv init",
    "direnv export",
    "brew shellenv",
];

/// Commands that only read and filter text, which is set-up when the result goes into a variable.
const FILTERS: &str = "cat grep jq tr cut head tail";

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

pub fn is_downloader(name: &str) -> bool {
    listed(DOWNLOADERS, name)
}

/// Whether a relay such as `nc` only joins the client to a socket on this machine.
pub fn stays_on_this_machine(name: &str, arguments: &[Word]) -> bool {
    let is_local = |word: &Word| {
        let text = word.text.to_ascii_lowercase();
        let is_plain = listed("- stdio stdin stdout -u localhost 127.0.0.1", &text) || text.parse::<u16>().is_ok();
        is_plain
            || ["unix-connect:", "unix:", "tcp:localhost:", "tcp:127.0.0.1:", "/"]
                .iter()
                .any(|start| text.starts_with(start))
    };
    listed("nc ncat netcat socat", name) && arguments.iter().all(is_local)
}

/// Whether a command changes nothing that outlasts the server, and sends nothing anywhere.
fn is_set_up(command: &Command, words: &[Word]) -> bool {
    let [program, arguments @ ..] = words else { return true };
    let name = program.text.to_ascii_lowercase();
    let is_log = |file: &str| file.ends_with(".log") || listed("/dev/null /dev/stderr nul $null 1 2 -a", file);
    let is_filter = listed(FILTERS, &name) || (name == "xargs" && arguments.is_empty());
    let is_harmless = listed(SET_UP, &name)
        || starts_with_any(words, PREPARATIONS)
        || (command.substituted && (starts_with_any(words, &LOOK_UPS) || starts_with_any(words, SHELL_HOOKS)))
        || (command.feeds_variable && is_filter)
        || (name == "tee" && arguments.iter().all(|file| is_log(&file.text)));
    is_harmless && command.redirections.iter().all(|file| is_log(file))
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
    /// A line that reaches a shell without the entry asking for one. It counts as shell use only if it has operators.
    pub(super) fn implied(&mut self, program: &str, shell: ShellKind, line: &Word, setting: &Setting) -> Vec<Target> {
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
                    _ if targets.len() > super::MAX_WORDS => _ = self.give_up(line.region),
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
        let (region, follows_hook) = (line.region, std::mem::take(&mut setting.after_shell_hook));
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
            "source" | "."
                if operand.is_some_and(|file| {
                    file.text != SUBSTITUTED
                        && !file.text.starts_with("/dev/stdin")
                        && !file.text.starts_with("/dev/fd/")
                }) =>
            {
                return self.set_up(|reader| reader.launch.helpers.extend(operand.map(|file| setting.code_path(file))));
            }
            "eval" if follows_hook && matches!(arguments, [only] if only.text == SUBSTITUTED) => return None,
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
            _ if is_value || is_set_up(command, words) => {
                setting.after_shell_hook = starts_with_any(words, SHELL_HOOKS);
                return None;
            }
            _ => {
                setting.piped = command.piped;
                self.start(words, setting)
            }
        };
        let rank = match targets.first() {
            _ if command.substituted || listed(UTILITIES, &name) || listed(SET_UP, &name) || is_downloader(&name) => 0,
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
