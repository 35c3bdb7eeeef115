//! Container engines.

use mcpassay_model::paths::{self, looks_like_path};
use mcpassay_model::text::listed;
use mcpassay_model::{Action, Container, ContainerSetting, Image, Launch, Mount, Target};

use super::endpoint::with_defaults;
use super::flags::{Flag, Grammar, Values, after, values_of};
use super::setting::Setting;
use super::{Call, Reader, Word, program_name, runners, shells, split_arguments};

const ENGINES: &str = "docker podman nerdctl finch container docker-compose podman-compose";

/// The flags of an engine that stand before its subcommand.
const GLOBAL: Grammar = Grammar::getopt(
    "H host c context config l log-level tlscacert tlscert tlskey connection url identity root runroot runtime \
     storage-driver cgroup-manager n namespace a address",
);
const COMPOSE: Grammar =
    Grammar::getopt("f file p project-name profile project-directory env-file progress ansi parallel");

/// `run` has few switches, and every other flag takes a value.
const RUN: Grammar = Grammar::getopt("").with_values(Values::AllBut(
    "d detach i interactive t tty T no-TTY no-tty P publish-all q quiet rm init privileged read-only no-healthcheck \
     oom-kill-disable sig-proxy disable-content-trust use-api-socket help env-host http-proxy no-hosts no-hostname \
     passwd read-only-tmpfs replace rmi rootfs tls-verify unsetenv-all no-deps service-ports use-aliases build \
     quiet-pull remove-orphans",
));

/// The flags that bear on isolation. Others, `--env` among them, are not kept.
const KEPT: &str =
    "privileged read-only cap-add cap-drop network pid ipc uts userns cgroupns security-opt device use-api-socket";

impl Reader<'_> {
    pub(super) fn container(&mut self, call: Call<'_>, setting: &Setting) -> Option<Vec<Target>> {
        if !listed(ENGINES, call.name) {
            return None;
        }
        let is_compose = call.name.ends_with("compose");
        let words = if is_compose { call.arguments } else { GLOBAL.parse(call.arguments).1 };
        let composed = if is_compose { Some(words) } else { after(words, "compose") };
        let words = composed.map_or_else(|| after(words, "container").unwrap_or(words), |words| COMPOSE.parse(words).1);
        if after(words, "mcp gateway").is_some() {
            self.launch.unseen.push("the servers behind this gateway are listed elsewhere".into());
        }
        let (subcommand, words) =
            words.split_first().filter(|(word, _)| listed("run exec start attach up", &word.text))?;
        let is_defined_here = subcommand.text == "run" && composed.is_none();
        // The engine would refuse `"-v /:/host"` as one argument, but what was meant is still worth judging.
        let is_joined = |word: &Word| {
            word.text.split_once(' ').is_some_and(|(flag, _)| flag.starts_with('-') && !flag.contains('='))
        };
        let words: Vec<Word> = words
            .iter()
            .flat_map(|word| if is_joined(word) { split_arguments(word) } else { vec![word.clone()] })
            .collect();
        let (mut flags, mut rest) =
            if listed("run exec", &subcommand.text) { RUN.parse(&words) } else { (Vec::new(), &words[..]) };
        let is_variable =
            |word: &Word| paths::leading_variable(&with_defaults(&word.text)).is_some_and(|(_, rest)| rest.is_empty());
        while let [variable, next, ..] = rest
            && is_variable(variable)
            && next.text.starts_with('-')
        {
            self.launch.unseen.push("a variable stands among the engine's flags".into());
            let more;
            (more, rest) = RUN.parse(&rest[1..]);
            flags.extend(more);
        }
        let image = match rest.first().filter(|word| is_defined_here && !is_variable(word)) {
            Some(word) => Some(Image::parse(&with_defaults(&word.text), word.region)),
            None if is_defined_here => None,
            None => {
                self.launch.unseen.push("the container is defined outside this entry".into());
                None
            }
        };
        let name = image.as_ref().map(|image| paths::file_name(&image.repository).to_owned());
        let container = Container {
            command: format!(
                "{} {}{}",
                call.name,
                if composed.is_some() && !is_compose { "compose " } else { "" },
                subcommand.text
            ),
            region: image.as_ref().map_or(subcommand.region, |image| image.region),
            image,
            settings: flags.iter().filter_map(kept_setting).collect(),
            mounts: flags.iter().filter_map(|flag| mount(flag, setting)).collect(),
        };
        let arguments = rest.get(1..).unwrap_or_default();
        let command: Vec<Word> = values_of(&flags, "entrypoint").chain(arguments.iter().cloned()).collect();
        let reached = self.inside_container(&name.unwrap_or_default(), &command, setting);
        Some(std::iter::once(Target::Container(container)).chain(reached).collect())
    }

    /// What follows the image belongs to the server. Only a bridge's URL, and code that a shell in the container
    /// downloads or evaluates, still concern the host's owner.
    fn inside_container(&mut self, image_name: &str, command: &[Word], setting: &Setting) -> Vec<Target> {
        let mut there = Setting::default();
        (there.depth, there.elsewhere) = (setting.depth, true);
        let outside = std::mem::take(&mut self.launch);
        let starts_shell = command.first().is_some_and(|program| shells::knows(&program_name(&program.text)));
        let mut reached = if command.first().is_some_and(runners::is_understood) {
            self.start(command, &there)
        } else {
            self.behind_bridge(image_name, command, &there)
        };
        let Launch { actions, .. } = std::mem::replace(&mut self.launch, outside);
        let concerns_host = |action: &Action| matches!(action, Action::Download { .. } | Action::DynamicCode { .. });
        self.launch.actions.extend(actions.into_iter().filter(|action| starts_shell && concerns_host(action)));
        reached.retain(|target| matches!(target, Target::Remote(_)));
        reached
    }
}

fn kept_setting(flag: &Flag<'_>) -> Option<ContainerSetting> {
    let name = if flag.name == "net" { "network" } else { flag.name };
    let value = || with_defaults(flag.value.unwrap_or_default()).into_owned();
    listed(KEPT, name).then(|| ContainerSetting { name: name.to_owned(), value: value(), region: flag.region })
}

/// The host's side of `--volume` or `--mount`. A named volume has none.
fn mount(flag: &Flag<'_>, setting: &Setting) -> Option<Mount> {
    let value = with_defaults(flag.value.filter(|_| flag.is("v volume mount"))?);
    let (source, read_only) = if flag.name == "mount" {
        let options = || {
            value
                .split(',')
                .map(|option| option.trim_matches('"'))
                .map(|option| option.split_once('=').unwrap_or((option, "true")))
        };
        let option = |names: &str| {
            options().rfind(|(name, _)| listed(names, &name.to_ascii_lowercase())).map(|(_, value)| value)
        };
        // A local volume can be a bind mount in disguise.
        let device = options().find_map(|(_, value)| value.strip_prefix("device="));
        let source = device
            .or_else(|| option("source src").filter(|_| matches!(option("type"), Some("bind" | "npipe" | "glob"))))?;
        (source, matches!(option("readonly ro"), Some("true" | "1")))
    } else {
        // The colon of a drive or of `${env:HOME}` does not end the source.
        let skipped = paths::leading_variable(&value).map_or(0, |(_, rest)| value.len() - rest.len());
        let is_drive = paths::has_drive(&value) && value[2..].contains(':');
        let end = value.match_indices(':').map(|(at, _)| at).find(|&at| at >= skipped && !(is_drive && at == 1))?;
        let is_path = looks_like_path(&value[..end]) || skipped > 0;
        (Some(&value[..end]).filter(|_| is_path)?, value[end..].split([':', ',']).any(|option| option == "ro"))
    };
    let source = source.replace("$(pwd)", "$PWD");
    Some(Mount { source: setting.normal(&source), read_only, region: flag.region })
}
