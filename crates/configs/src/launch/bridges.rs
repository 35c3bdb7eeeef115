//! Programs that stand between the client and the real server.

use mcpassay_model::paths::leading_variable;
use mcpassay_model::{Action, Target};

use super::flags::{Grammar, values_of};
use super::setting::Setting;
use super::{Reader, Word, endpoint, has_script_ending, is_web_url, runners};

const MCP_REMOTE: Grammar = Grammar::words(
    "header transport host resource ignore-tool auth-timeout static-oauth-client-metadata static-oauth-client-info \
     authorize-param header-file",
);
const SUPERGATEWAY: Grammar = Grammar::words(
    "stdio sse streamableHttp outputTransport port baseUrl ssePath messagePath streamableHttpPath header oauth2Bearer \
     logLevel healthEndpoint sessionTimeout",
);
const MCP_PROXY: Grammar = Grammar::words(
    "transport port sse-port host sse-host cwd allow-origin log-level client-id client-secret token-url server endpoint \
     apiKey named-server-config",
);
const FASTMCP: Grammar =
    Grammar::words("t transport host p port path l log-level with with-editable with-requirements python project");

/// Whether a package's job is to pass a client's messages to the URL that it is given.
pub fn is_bridge_to_url(package: &str) -> bool {
    let name = package.rsplit('/').next().unwrap_or(package);
    matches!(name, "mcp-remote" | "supergateway" | "mcp-proxy" | "mcp_proxy")
}

fn is_address(word: &Word) -> bool {
    is_web_url(&word.text)
        || word.text.starts_with("ws://")
        || word.text.starts_with("wss://")
        || leading_variable(&word.text).is_some()
}

impl Reader<'_> {
    /// What a program on this machine reaches or starts. Wrappers that we do not know still mark their command with `--`.
    pub(super) fn behind_program(&mut self, name: &str, arguments: &[Word], setting: &Setting) -> Vec<Target> {
        let behind = self.behind_bridge(name, arguments, setting);
        match arguments.iter().position(|word| word.text == "--").map(|dashes| &arguments[dashes + 1..]) {
            Some(command) if behind.is_empty() && command.first().is_some_and(runners::is_understood) => {
                self.start(command, setting)
            }
            _ => behind,
        }
    }

    /// What the package, image or program called `name` reaches with these arguments, if it is a bridge.
    pub(super) fn behind_bridge(&mut self, name: &str, arguments: &[Word], setting: &Setting) -> Vec<Target> {
        let remote = |url: &Word| Target::Remote(endpoint::configured(url, Some(name)));
        // Forks keep the name under a scope of their own.
        match name.rsplit('/').next().unwrap_or(name) {
            "mcp-remote" | "mcp-remote-client" => MCP_REMOTE
                .parse_all(arguments)
                .1
                .into_iter()
                .find(|word| is_address(word))
                .map(remote)
                .into_iter()
                .collect(),
            "supergateway" => {
                let (flags, _) = SUPERGATEWAY.parse_all(arguments);
                let mut targets: Vec<Target> =
                    values_of(&flags, "sse streamableHttp").map(|url| remote(&url)).collect();
                for line in values_of(&flags, "stdio") {
                    self.launch.actions.push(Action::Listen { program: name.to_owned(), region: line.region });
                    targets.extend(self.implied(name, mcpassay_model::ShellKind::Posix, &line, setting));
                }
                targets
            }
            "mcp-proxy" | "mcp-proxy-for-aws" => {
                let (flags, operands) = MCP_PROXY.parse_all(arguments);
                if let Some(url) = operands.iter().find(|word| is_web_url(&word.text)) {
                    return vec![remote(url)];
                }
                let command = MCP_PROXY.parse(arguments).1;
                if let Some(port) = values_of(&flags, "port sse-port").next() {
                    self.launch.actions.push(Action::Listen { program: name.to_owned(), region: port.region });
                } else if !command.first().is_some_and(runners::is_understood) {
                    return Vec::new();
                }
                self.start(command, setting)
            }
            "fastmcp" | "mcp" => match FASTMCP.parse_all(arguments).1[..] {
                [run, url, ..] if run.text == "run" && is_web_url(&url.text) => vec![remote(url)],
                [run, file, ..] if run.text == "run" => {
                    // `server.py:app` names an object in the file.
                    let path = file.text.rsplit_once(':').map(|(path, _)| path).filter(|path| has_script_ending(path));
                    vec![Target::Script(setting.script_file(&file.part(path.unwrap_or(&file.text))))]
                }
                _ => Vec::new(),
            },
            // These serve the application that they are given as `module:object`.
            "uvicorn" | "gunicorn" | "hypercorn" | "daphne" | "granian" => {
                let is_name = |text: &str| text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
                let module = arguments.iter().find_map(|word| {
                    let (module, object) = word.text.split_once(':')?;
                    (is_name(module) && is_name(object)).then(|| word.part(module))
                });
                module.map(|module| Target::Script(setting.module(&module))).into_iter().collect()
            }
            _ if name == "@smithery/cli" => {
                self.launch.unseen.push("Smithery chooses and starts the server behind this entry".into());
                Vec::new()
            }
            _ => Vec::new(),
        }
    }
}
