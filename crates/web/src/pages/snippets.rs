//! Configs to copy for the main clients. A row is its publisher's text, so nothing of it may become a flag of the
//! launcher, or a reference that a client would fill with one of the user's secrets.

use mcpassay_checks::catalog::record::Record;
use mcpassay_checks::record_checks::Outcome;
use serde_json::{Map, Value, json};

/// A client, its file, the key of its servers, and how it starts a reference to a variable.
const JSON_CLIENTS: [(&str, &str, &str, &str); 3] = [
    ("Claude Code", ".mcp.json", "mcpServers", "${"),
    ("Cursor", ".cursor/mcp.json", "mcpServers", "${env:"),
    ("VS Code", ".vscode/mcp.json", "servers", "${env:"),
];

pub struct Snippet {
    pub client: &'static str,
    pub file: &'static str,
    pub text: String,
}

enum Launch {
    /// Each header has its name and its variable.
    Remote {
        kind: &'static str,
        url: String,
        headers: Vec<(String, String)>,
    },
    Local {
        command: &'static str,
        arguments: Vec<String>,
        variables: Vec<String>,
    },
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// Whether it is one word of these characters besides letters and digits, and no flag or path.
fn word<'v>(value: &'v Value, extra: &str) -> Option<&'v str> {
    let is_word =
        |text: &&str| text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c)) && !text.contains("..");
    value.as_str().filter(is_word).filter(|text| text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '@'))
}

fn required(inputs: &Value) -> Option<Vec<String>> {
    items(inputs).filter(|it| it["isRequired"] == true).map(|it| word(&it["name"], "_-").map(str::to_owned)).collect()
}

fn remote(remote: &Value, key: &str) -> Option<Launch> {
    let url = remote["url"].as_str().filter(|url| url.starts_with("https://") || url.starts_with("http://"))?;
    let variable = |header: String| (header.clone(), format!("MCP_{key}_{header}").to_uppercase().replace('-', "_"));
    let (kind, headers) = (if remote["type"] == "sse" { "sse" } else { "http" }, required(&remote["headers"])?);
    is_inert(url).then(|| Launch::Remote {
        kind,
        url: url.to_owned(),
        headers: headers.into_iter().map(variable).collect(),
    })
}

fn is_inert(text: &str) -> bool {
    text.chars().all(|c| (c.is_ascii_graphic() || c == ' ') && !"$`".contains(c))
}

fn local(package: &Value) -> Option<Launch> {
    let (variables, version) = (required(&package["environmentVariables"])?, word(&package["version"], ".+-_"));
    let (command, mut arguments) =
        match package["registryType"].as_str().filter(|_| package["transport"]["type"] == "stdio")? {
            "npm" => {
                // Without its `@`, a name with a slash is a repository.
                let name =
                    word(&package["identifier"], "@/._-").filter(|name| name.starts_with('@') == name.contains('/'))?;
                ("npx", vec!["-y".to_owned(), format!("{name}@{}", version?)])
            }
            "pypi" => ("uvx", vec![format!("{}@{}", word(&package["identifier"], "._-")?, version?)]),
            "oci" => {
                let image = word(&package["identifier"], "@/:._-")?;
                let image =
                    version.filter(|_| !image.contains(':')).map_or(image.to_owned(), |tag| format!("{image}:{tag}"));
                let passed = variables.iter().flat_map(|name| ["-e", name]);
                ("docker", ["run", "-i", "--rm"].into_iter().chain(passed).map(str::to_owned).chain([image]).collect())
            }
            _ => return None,
        };
    for argument in items(&package["packageArguments"]).filter(|it| it["isRequired"] == true || it["value"].is_string())
    {
        let value = argument["value"].as_str().or(argument["default"].as_str()).unwrap_or("YOUR_VALUE");
        arguments.extend(
            argument["name"]
                .as_str()
                .filter(|_| argument["type"] == "named")
                .into_iter()
                .chain([value])
                .map(str::to_owned),
        );
    }
    arguments.iter().all(|it| is_inert(it)).then_some(Launch::Local { command, arguments, variables })
}

/// None for what is known not to install, or to be malware.
pub fn of(record: &Record, server: &Value) -> Vec<Snippet> {
    let key: String = super::parts::short_name(record).chars().map(|c| if c == '.' { '-' } else { c }).collect();
    let is_withheld =
        record.outcome("version_installs") == Some(Outcome::NotMet) || record.advisories.iter().any(|it| it.is_malware);
    let packages = items(&server["packages"]).filter(|_| !is_withheld).filter_map(local);
    let Some(launch) = items(&server["remotes"]).filter_map(|it| remote(it, &key)).chain(packages).next() else {
        return Vec::new();
    };
    let in_json = JSON_CLIENTS.map(|(client, file, servers, opening)| {
        let reference =
            |name: &String, variable: &String| (name.clone(), Value::from(format!("{opening}{variable}}}")));
        let (mut entry, key_of_values, values): (_, _, Map<_, _>) = match &launch {
            Launch::Remote { kind, url, headers } => (
                json!({"type": kind, "url": url}),
                "headers",
                headers.iter().map(|(name, variable)| reference(name, variable)).collect(),
            ),
            Launch::Local { command, arguments, variables } => (
                json!({"command": command, "args": arguments}),
                "env",
                variables.iter().map(|name| reference(name, name)).collect(),
            ),
        };
        if !values.is_empty() {
            entry[key_of_values] = values.into();
        }
        Snippet { client, file, text: format!("{:#}", json!({servers: {&key: entry}})) }
    });
    // These strings and lists are written alike in JSON and in TOML.
    let lines = match &launch {
        Launch::Remote { kind: "sse", .. } => return in_json.into(),
        Launch::Remote { url, headers, .. } => {
            let headers = headers.iter().map(|(name, variable)| format!("\nenv_http_headers.{name} = \"{variable}\""));
            format!("url = {}{}", json!(url), headers.collect::<String>())
        }
        Launch::Local { command, arguments, variables } => {
            let variables =
                if variables.is_empty() { String::new() } else { format!("\nenv_vars = {}", json!(variables)) };
            format!("command = \"{command}\"\nargs = {}{variables}", json!(arguments))
        }
    };
    let codex =
        Snippet { client: "Codex", file: "~/.codex/config.toml", text: format!("[mcp_servers.{key}]\n{lines}") };
    in_json.into_iter().chain([codex]).collect()
}
