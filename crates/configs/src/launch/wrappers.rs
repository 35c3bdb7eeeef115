//! Programs that start another program.

use mcpassay_model::text::listed;
use mcpassay_model::{Action, ShellKind, Target};

use super::flags::{Grammar, after, values_of};
use super::setting::Setting;
use super::{Call, Reader, Word, shells, split_arguments};

struct Wrapper {
    names: &'static str,
    /// Words that must come first, such as `run`.
    subcommand: &'static str,
    grammar: Grammar,
    /// How many words stand between the flags and the command.
    operands: usize,
    /// The command follows `--`, whatever stands before that.
    needs_dashes: bool,
    folder_flags: &'static str,
    /// Flags whose value is a line for a shell.
    line_flags: &'static str,
    elevates: bool,
    /// The command is looked up in a project's own environment.
    runs_project: bool,
}

const fn plain(names: &'static str, valued: &'static str) -> Wrapper {
    Wrapper {
        names,
        subcommand: "",
        grammar: Grammar::getopt(valued),
        operands: 0,
        needs_dashes: false,
        folder_flags: "",
        line_flags: "",
        elevates: false,
        runs_project: false,
    }
}

const fn dashed(names: &'static str, subcommand: &'static str) -> Wrapper {
    Wrapper { subcommand, needs_dashes: true, ..plain(names, "") }
}

const fn elevating(names: &'static str, valued: &'static str) -> Wrapper {
    Wrapper { elevates: true, folder_flags: "D chdir", ..plain(names, valued) }
}

const fn project(
    names: &'static str,
    subcommand: &'static str,
    valued: &'static str,
    folder_flags: &'static str,
) -> Wrapper {
    Wrapper { subcommand, folder_flags, runs_project: true, ..plain(names, valued) }
}

const WRAPPERS: &[Wrapper] = &[
    Wrapper { folder_flags: "C chdir", ..plain("env", "u unset C chdir S split-string P a argv0") },
    elevating(
        "sudo sudo-rs",
        "u user g group C close-from D chdir h host p prompt R chroot r role t type T command-timeout U other-user",
    ),
    elevating("doas", "u C a"),
    elevating("pkexec", "user"),
    elevating("run0", "u user g group D chdir setenv unit property description slice nice background machine"),
    elevating("gsudo", "u user i integrity loglevel"),
    Wrapper { line_flags: "c command", ..elevating("su runuser", "c command s shell g group G supp-group u user w") },
    plain("nohup setsid command builtin busybox winpty chronic unbuffer cross-env call corepack", ""),
    plain("exec", "a"),
    plain("sshpass", "p f d P"),
    plain("systemd-run", "u unit p property E setenv uid gid slice description working-directory M machine"),
    Wrapper { line_flags: "run command", ..plain("nix-shell", "run command I A attr") },
    plain("time", "f format o output"),
    plain("nice ionice", "n adjustment c class classdata"),
    plain("stdbuf", "i input o output e error"),
    plain("caffeinate", "t w"),
    plain("xargs", "a d E I L n P s"),
    plain("xvfb-run", "e f n p s w server-args server-num auth-file error-file"),
    plain("flatpak-spawn firejail", ""),
    plain("proxychains proxychains4", "f"),
    plain("dotenv env-cmd envmcp", "e f v c file env-file environments"),
    Wrapper { grammar: Grammar::words("arch"), ..plain("arch", "") },
    Wrapper { operands: 1, ..plain("timeout gtimeout", "s signal k kill-after") },
    Wrapper { operands: 1, ..plain("taskset flock", "w timeout") },
    Wrapper { subcommand: "exec", operands: 1, ..plain("direnv nvm", "") },
    Wrapper { subcommand: "exec", ..plain("asdf fnm pyenv rbenv nodenv", "using") },
    Wrapper { subcommand: "run", ..plain("volta", "node npm pnpm yarn env") },
    Wrapper { subcommand: "run", folder_flags: "cwd", ..plain("conda mamba micromamba", "n name p prefix cwd") },
    dashed("op doppler infisical dotenvx bws teller devbox", "run"),
    dashed("mise aws-vault chamber", "exec"),
    dashed("mise", "x"),
    project("poetry", "run", "C directory P project", "C directory P project"),
    project("pdm", "run", "p project", "p project"),
    project("pipenv hatch rye", "run", "e env", ""),
    project("pixi", "run", "e environment manifest-path", "manifest-path"),
    project("bundle", "exec", "gemfile", ""),
];

const WSL: Grammar = Grammar::words("d distribution distribution-id u user cd shell-type").ending_at("e exec");
const SSH: Grammar = Grammar::getopt("B b c D E e F I i J L l m O o P p Q R S W w");

pub fn knows(name: &str) -> bool {
    matches!(name, "wsl" | "docker" | "podman") || WRAPPERS.iter().any(|wrapper| listed(wrapper.names, name))
}

impl Reader<'_> {
    pub(super) fn wrapper(&mut self, call: Call<'_>, setting: &Setting) -> Option<Vec<Target>> {
        match call.name {
            "wsl" => Some(self.wsl(call, setting)),
            "ssh" => Some(self.ssh(call, setting)),
            "runas" => {
                self.elevate(call.name, call.program);
                Some(self.start(&split_arguments(call.arguments.last()?), setting))
            }
            name => WRAPPERS
                .iter()
                .filter(|wrapper| listed(wrapper.names, name))
                .find_map(|wrapper| self.unwrap(wrapper, call, setting)),
        }
    }

    pub(super) fn elevate(&mut self, program: &str, word: &Word) {
        self.launch.actions.push(Action::Elevate { program: program.to_owned(), region: word.region });
    }

    fn unwrap(&mut self, wrapper: &Wrapper, call: Call<'_>, setting: &Setting) -> Option<Vec<Target>> {
        let (mut flags, mut rest) = wrapper.grammar.parse(call.arguments);
        if !wrapper.subcommand.is_empty() {
            let more;
            (more, rest) = wrapper.grammar.parse(after(rest, wrapper.subcommand)?);
            flags.extend(more);
        }
        if wrapper.needs_dashes
            && let Some(dashes) = call.arguments.iter().position(|word| word.text == "--")
        {
            rest = &call.arguments[dashes + 1..];
        }
        if wrapper.elevates {
            self.elevate(call.name, call.program);
        }
        let setting = setting.inside(values_of(&flags, wrapper.folder_flags));
        if !wrapper.line_flags.is_empty()
            && let Some(line) = values_of(&wrapper.grammar.parse_all(call.arguments).0, wrapper.line_flags).next_back()
        {
            return Some(self.shell_line(call.name, ShellKind::Posix, &line, &setting));
        }
        let rest = rest.get(wrapper.operands..).unwrap_or_default();
        let rest = after(rest, "-").or_else(|| after(rest, "--")).or_else(|| after(rest, "run --")).unwrap_or(rest);
        if call.name == "env"
            && let Some(line) = values_of(&flags, "S split-string").next()
        {
            return Some(self.start(&[split_arguments(&line), rest.to_vec()].concat(), &setting));
        }
        Some(if wrapper.runs_project { self.project_command(rest, &setting) } else { self.start(rest, &setting) })
    }

    fn wsl(&mut self, call: Call<'_>, setting: &Setting) -> Vec<Target> {
        let (flags, rest) = WSL.parse(after(call.arguments, "~").unwrap_or(call.arguments));
        if let Some(root) = values_of(&flags, "u user").find(|user| user.text == "root") {
            self.elevate("wsl --user root", &root);
        }
        let mut setting = setting.inside(values_of(&flags, "cd"));
        setting.elsewhere = true;
        let is_direct = flags.iter().any(|flag| flag.is("e exec"));
        if is_direct { self.start(rest, &setting) } else { self.words_through_shell("wsl", rest, &setting) }
    }

    /// `ssh` is the program that runs here. What it starts on the other host is read as well.
    fn ssh(&mut self, call: Call<'_>, setting: &Setting) -> Vec<Target> {
        let (_, after_flags) = SSH.parse(call.arguments);
        let (_, remote) = SSH.parse(after_flags.get(1..).unwrap_or_default());
        let mut there = Setting::default();
        (there.depth, there.elsewhere) = (setting.depth, true);
        let started = self.words_through_shell("ssh", remote, &there).into_iter();
        let others = started.filter(|target| !matches!(target, Target::Binary(_) | Target::Unknown { .. }));
        std::iter::once(Target::Binary(self.program_path(call.program, setting))).chain(others).collect()
    }

    /// Words that a program joins and hands to a shell on the other side.
    fn words_through_shell(&mut self, program: &str, words: &[Word], setting: &Setting) -> Vec<Target> {
        if words.is_empty() {
            Vec::new()
        } else {
            self.implied(program, ShellKind::Posix, &shells::join(words), setting)
        }
    }
}
