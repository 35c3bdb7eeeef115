//! Programs that fetch a package and run it, and package managers that run a project's own code.

use mcpassay_model::paths::{file_name, looks_like_path};
use mcpassay_model::text::listed;
use mcpassay_model::{Ecosystem, Package, ShellKind, Target};

use super::flags::{Flag, Grammar, Values, after, values_of};
use super::setting::{Setting, registry_scope};
use super::specs::{self, Spec};
use super::{Call, Reader, Word, has_script_ending, interpreters, is_web_url, line, shells, split_arguments, wrappers};

/// npm's switches and their short forms. Any other flag takes the next word.
const NPM: Grammar = Grammar::words("").with_values(Values::GuessedBut(
    "y yes n no q quiet s silent verbose d dd ddd f force g global local offline prefer-offline prefer-online \
     prefer-dedupe ignore-scripts foreground-scripts legacy-peer-deps strict-peer-deps strict-ssl engine-strict audit \
     fund progress color unicode json timing update-notifier workspaces ws include-workspace-root iwr if-present \
     install-links bin-links package-lock optional production dev dry-run save a all l long v version h help \
     ignore-existing always-spawn shell-auto-fallback dangerously-allow-all-scripts strict-allow-scripts",
));
const PNPM: Grammar = Grammar::words("package p allow-build reporter registry C dir F filter cwd loglevel");
const BUNX: Grammar = Grammar::words("package p registry cwd");

const UV: Grammar = Grammar::getopt(
    "from w with with-editable with-requirements c constraints constraint b build-constraints overrides env-file \
     python-platform torch-backend index default-index i index-url extra-index-url f find-links index-strategy \
     keyring-provider P upgrade-package upgrade-group resolution prerelease prerelease-package fork-strategy \
     exclude-newer exclude-newer-package no-sources-package reinstall-package link-mode C config-setting \
     config-settings-package no-build-isolation-package no-build-package no-binary-package cache-dir refresh-package \
     p python python-preference color allow-insecure-host directory project config-file extra no-extra group no-group \
     only-group no-editable-package package",
);
const PIPX: Grammar = Grammar::getopt("spec python i index-url pip-args with backend");
const PIP_ARGUMENTS: Grammar = Grammar::getopt("i index-url extra-index-url f find-links");
const INDEX_FLAGS: &str = "index default-index i index-url extra-index-url f find-links";

const DNX: Grammar = Grammar::words("version source add-source configfile v verbosity");

/// npm packages that run the file or command that follows them, with the program that each provides.
const LAUNCHERS: [(&str, &str); 13] = [
    ("tsx", "tsx"),
    ("ts-node", "ts-node"),
    ("vite-node", "vite-node"),
    ("nodemon", "nodemon"),
    ("jiti", "jiti"),
    ("node", "node"),
    ("bun", "bun"),
    ("deno", "deno"),
    ("cross-env", "cross-env"),
    ("dotenv-cli", "dotenv"),
    ("env-cmd", "env-cmd"),
    ("envmcp", "envmcp"),
    ("@dotenvx/dotenvx", "dotenvx"),
];

pub fn knows(name: &str) -> bool {
    listed("npx npm bunx pnpx pnx pnpm yarn uvx uv pipx dnx nix", name)
}

/// The runner that a script is, where it lies as that runner installs it: `npm/bin/npx-cli.js` is `npx`. A project's own
/// script of the same name is none.
pub fn named_by_script(path: &str) -> Option<&'static str> {
    const RUNNERS: [&str; 6] = ["npx", "npm", "pnpm", "pnpx", "yarn", "pipx"];
    let mut names = path.rsplit(['/', '\\']);
    let file = names.next()?;
    let runner = RUNNERS.into_iter().find(|runner| file.starts_with(runner))?;
    let is_installed = match &file[runner.len()..] {
        "" => matches!(names.next(), Some("bin" | ".bin")),
        ".pyz" => runner == "pipx",
        "-cli.js" | ".js" | ".cjs" | ".mjs" => {
            // Corepack and Homebrew put a version's folder in between.
            let is_package = |folder: &str| listed("npm pnpm yarn corepack", folder) || folder.starts_with("yarn-v");
            names.take(4).any(is_package)
        }
        // A project keeps its own Yarn as `.yarn/releases/yarn-4.1.0.cjs`.
        _ => runner == "yarn" && names.take(2).eq(["releases", ".yarn"]),
    };
    is_installed.then_some(runner)
}

/// Whether we know what a program does with its arguments.
pub fn is_understood(program: &Word) -> bool {
    let name = super::program_name(&program.text);
    knows(&name) || interpreters::knows(&name) || shells::knows(&name) || wrappers::knows(&name)
}

impl Reader<'_> {
    pub(super) fn runner(&mut self, call: Call<'_>, setting: &Setting) -> Option<Vec<Target>> {
        let words = call.arguments;
        match call.name {
            "npx" => Some(self.npx(call, NPM.parse(words), setting)),
            "bunx" => Some(self.bunx(call, words, setting)),
            "pnpx" | "pnx" => Some(self.npx(call, PNPM.parse(words), setting)),
            "npm" => Some(self.node_package_manager(call, NPM, "exec x", setting)),
            "pnpm" | "yarn" => Some(self.node_package_manager(call, PNPM, "dlx", setting)),
            "uvx" => Some(self.python_tool(UV.parse(words), setting)),
            "uv" => self.uv(words, setting),
            "pipx" => Some(self.python_tool(PIPX.parse(after(PIPX.parse(words).1, "run")?), setting)),
            "dnx" => Some(self.dnx(words, setting)),
            "nix" => {
                let (_, rest) = Grammar::words("extra-experimental-features experimental-features").parse(words);
                if let Some(at) = rest
                    .iter()
                    .position(|word| listed("-c --command", &word.text))
                    .filter(|_| after(rest, "run").is_none())
                {
                    return Some(self.start(&rest[at + 1..], setting));
                }
                let flake = Grammar::words("").parse(after(rest, "run")?).1.first();
                Some(vec![target(specs::nix(flake.unwrap_or(&call.program.part("."))), setting)])
            }
            _ => None,
        }
    }

    pub(super) fn bunx(&mut self, call: Call<'_>, words: &[Word], setting: &Setting) -> Vec<Target> {
        self.npx(call, BUNX.parse(words), setting)
    }

    fn node_package_manager(
        &mut self,
        call: Call<'_>,
        grammar: Grammar,
        fetching: &str,
        setting: &Setting,
    ) -> Vec<Target> {
        let (mut flags, rest) = grammar.parse(call.arguments);
        let Some((subcommand, rest)) = rest.split_first() else { return Vec::new() };
        if listed(fetching, &subcommand.text) {
            // Unlike npx, `npm exec` takes its own flags after the package too, up to `--`.
            let late = grammar.parse_all(grammar.parse(rest).1).0;
            flags.extend(late.into_iter().filter(|flag| call.name == "npm" && flag.is("registry")));
            return self.npx(call, grammar.parse_after(flags, rest), setting);
        }
        let (more, operands) = grammar.parse_all(rest);
        flags.extend(more);
        let setting = setting.inside(values_of(&flags, "prefix C dir cwd"));
        if let ("yarn", "workspace", [package, command @ ..]) = (call.name, subcommand.text.as_str(), &operands[..])
            && let Some(task) = command.iter().find(|word| word.text != "run")
        {
            return vec![Target::Script(setting.task("yarn script", &in_workspace(Some((*package).clone()), task)))];
        }
        if subcommand.text == "exec" || is_understood(subcommand) {
            let command = &call.arguments[call.arguments.len() - rest.len() - usize::from(subcommand.text != "exec")..];
            return self.project_command(grammar.parse(command).1, &setting);
        }
        let task = operands.first().filter(|_| subcommand.text.starts_with("run")).unwrap_or(&subcommand);
        let selectors = if call.name == "npm" { "w workspace" } else { "F filter" };
        let task = in_workspace(values_of(&flags, selectors).next(), task);
        vec![Target::Script(setting.task(&format!("{} script", call.name), &task))]
    }

    fn npx(&mut self, call: Call<'_>, (flags, rest): (Vec<Flag<'_>>, &[Word]), setting: &Setting) -> Vec<Target> {
        let mut setting = setting.inside(values_of(&flags, "prefix C dir cwd"));
        for flag in flags.iter().filter(|flag| flag.is("registry reg") || registry_scope(flag.name).is_some()) {
            flag.word()
                .inspect(|url| setting.use_registry(Ecosystem::Npm, registry_scope(flag.name), &flag.written(), url));
        }
        flags
            .iter()
            .filter(|flag| flag.is("userconfig globalconfig"))
            .for_each(|flag| setting.use_unread_settings(Ecosystem::Npm, &flag.written(), flag.region));
        values_of(&flags, "node-options").for_each(|options| self.node_options_flag(&options, &setting));
        let named: Vec<Target> =
            values_of(&flags, "package p").map(|spec| target(specs::npm(&spec), &setting)).collect();
        if let Some(line) = values_of(&flags, "call c")
            .next_back()
            .or_else(|| rest.first().filter(|_| flags.iter().any(|flag| flag.is("c shell-mode"))).cloned())
        {
            return [named, self.shell_line(call.name, ShellKind::Posix, &line, &setting)].concat();
        }
        let Some((first, arguments)) = rest.split_first() else { return named };
        if !named.is_empty() {
            return self.program_of_packages(named, rest, &setting);
        }
        let spec = specs::npm(first);
        let launcher = match &spec {
            Spec::Package(package) => LAUNCHERS.iter().find(|(name, _)| *name == package.name && !arguments.is_empty()),
            Spec::Local(_) => None,
        };
        match launcher {
            Some((_, program)) => {
                let started = self.start(&[&[first.part(program)], arguments].concat(), &setting);
                [started, vec![target(spec, &setting)]].concat()
            }
            None => self.package(spec, arguments, &setting),
        }
    }

    fn uv(&mut self, words: &[Word], setting: &Setting) -> Option<Vec<Target>> {
        let (flags, rest) = UV.parse(words);
        if let Some(rest) = after(rest, "tool run").or_else(|| after(rest, "tool uvx")) {
            return Some(self.python_tool(UV.parse_after(flags, rest), setting));
        }
        let (flags, command) = UV.parse_after(flags, after(rest, "run")?);
        let mut setting = python_setting(&flags, setting);
        let added: Vec<Target> = added_packages(&flags, &setting).collect();
        let first = command.first()?;
        if added.is_empty() {
            self.launch.project_registries.extend(setting.registries_for(Ecosystem::PyPi, None));
        }
        if flags.iter().any(|flag| flag.is("m module")) {
            return Some([vec![Target::Script(setting.module(first))], added].concat());
        }
        // `--project` chooses the environment, but files are still found from the working folder.
        if !has_script_ending(&first.text) && !is_understood(first) {
            setting = setting.inside(values_of(&flags, "project"));
        }
        Some([self.project_command(command, &setting), added].concat())
    }

    fn python_tool(&mut self, (flags, rest): (Vec<Flag<'_>>, &[Word]), setting: &Setting) -> Vec<Target> {
        let mut setting = python_setting(&flags, setting);
        for arguments in values_of(&flags, "pip-args") {
            setting = python_setting(&PIP_ARGUMENTS.parse_all(&split_arguments(&arguments)).0, &setting);
        }
        let named: Vec<Target> =
            values_of(&flags, "from spec").map(|spec| target(specs::python(&spec), &setting)).collect();
        let started = match rest.split_first() {
            None => named,
            Some(_) if !named.is_empty() => self.program_of_packages(named, rest, &setting),
            Some((first, _)) if interpreters::is_python(&first.text) => self.start(rest, &setting),
            Some((first, arguments)) => self.package(specs::python(first), arguments, &setting),
        };
        started.into_iter().chain(added_packages(&flags, &setting)).collect()
    }

    pub(super) fn dnx(&mut self, words: &[Word], setting: &Setting) -> Vec<Target> {
        let (flags, operands) = DNX.parse_all(words);
        let Some(spec) = operands.first() else { return Vec::new() };
        self.note_folder_arguments(words, setting);
        let (name, version) = specs::split_version(&spec.text);
        let flagged = values_of(&flags, "version").next();
        let version = version.or(flagged.as_ref().map(|version| version.text.as_str()));
        vec![target(Spec::Package(Package::new(Ecosystem::NuGet, name, version, spec.region)), setting)]
    }

    /// A package, and what it reaches if it is a bridge.
    pub(super) fn package(&mut self, spec: Spec, arguments: &[Word], setting: &Setting) -> Vec<Target> {
        self.note_folder_arguments(arguments, setting);
        let behind = match &spec {
            Spec::Package(package) => self.behind_program(&package.canonical_name(), arguments, setting),
            Spec::Local(_) => Vec::new(),
        };
        std::iter::once(target(spec, setting)).chain(behind).collect()
    }

    /// A command run with packages named by flags. The command is only a program's name, never a package.
    fn program_of_packages(&mut self, mut packages: Vec<Target>, command: &[Word], setting: &Setting) -> Vec<Target> {
        let Some((program, arguments)) = command.split_first() else { return packages };
        let provides_program =
            |target: &Target| matches!(target, Target::Package(package) if file_name(&package.name) == program.text);
        if let Some(at) = packages.iter().position(provides_program) {
            packages[..=at].rotate_right(1);
        }
        if is_understood(program) || line::is_downloader(&program.text) {
            let started = self.start(command, setting);
            let runs_own_file = matches!(started.first(), Some(Target::Script(script)) if script.path.is_some());
            return if runs_own_file { [started, packages] } else { [packages, started] }.concat();
        }
        self.note_folder_arguments(arguments, setting);
        [packages, self.behind_program(&program.text, arguments, setting)].concat()
    }

    /// A command run in a project's environment, where an unknown name is one of the project's entry points.
    pub(super) fn project_command(&mut self, command: &[Word], setting: &Setting) -> Vec<Target> {
        let Some((first, arguments)) = command.split_first() else { return Vec::new() };
        if is_understood(first) || line::is_downloader(&first.text) {
            return self.start(command, setting);
        }
        self.note_folder_arguments(arguments, setting);
        if is_web_url(&first.text) {
            return self.remote_script(first);
        }
        if has_script_ending(&first.text) || looks_like_path(&first.text) {
            return vec![Target::Script(setting.script_file(first))];
        }
        let behind = self.behind_bridge(&first.text, arguments, setting);
        let entry_point = vec![Target::Script(setting.entry_point(first))];
        if matches!(behind.first(), Some(Target::Script(_))) { behind } else { [entry_point, behind].concat() }
    }
}

/// A task's name, with the package of the workspace whose task it is, if one was chosen.
pub fn in_workspace(package: Option<Word>, task: &Word) -> Word {
    match package {
        Some(package) => task.part(&format!("{}{}{}", package.text, super::WORKSPACE_MARK, task.text)),
        None => task.clone(),
    }
}

fn target(spec: Spec, setting: &Setting) -> Target {
    match spec {
        Spec::Local(path) => Target::Script(setting.script_file(&path)),
        Spec::Package(package) if package.name.is_empty() || package.name.starts_with(['$', '%', '<', '{']) => {
            Target::Unknown {
                reason: "a variable or a placeholder stands for the package".into(),
                region: package.region,
            }
        }
        Spec::Package(package) => Target::Package(Package {
            registries: setting.registries_for(package.ecosystem, package.scope()),
            ..package
        }),
    }
}

fn python_setting(flags: &[Flag<'_>], setting: &Setting) -> Setting {
    let mut setting = setting.inside(values_of(flags, "directory"));
    flags
        .iter()
        .filter(|flag| flag.is("config-file"))
        .for_each(|flag| setting.use_unread_settings(Ecosystem::PyPi, &flag.written(), flag.region));
    for flag in flags.iter().filter(|flag| flag.is(INDEX_FLAGS)) {
        flag.word().inspect(|url| setting.use_registry(Ecosystem::PyPi, None, &flag.written(), url));
    }
    setting
}

/// The packages of `--with`, which takes a list whose commas also separate extras and version bounds.
fn added_packages<'a>(flags: &'a [Flag<'_>], setting: &'a Setting) -> impl Iterator<Item = Target> + 'a {
    values_of(flags, "w with with-editable").flat_map(move |list| {
        let (mut specs, mut in_extras): (Vec<String>, bool) = (Vec::new(), false);
        for part in list.text.split(',').take(super::MAX_WORDS) {
            match specs.last_mut().filter(|_| in_extras || part.trim_start().starts_with(['<', '>', '=', '!', '~'])) {
                Some(last) => last.extend([",", part]),
                None => specs.push(part.to_owned()),
            }
            in_extras = (in_extras || part.contains('[')) && !part.contains(']');
        }
        specs.into_iter().map(move |spec| target(specs::python(&list.part(&spec)), setting))
    })
}
