//! A scratch home folder with a project in it.

use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

pub struct Home {
    _folder: TempDir,
    pub root: PathBuf,
    pub project: PathBuf,
    pub variables: Vec<(String, String)>,
}

pub struct Run {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Home {
    pub fn new() -> Self {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        let project = root.join("project");
        fs::create_dir(&project).unwrap();
        Self { _folder: folder, root, project, variables: Vec::new() }
    }

    /// A home whose project configures these servers in `.mcp.json`.
    pub fn with(servers: Value) -> Self {
        let home = Self::new();
        home.write(".mcp.json", format!("{:#}", json!({"mcpServers": servers})));
        home
    }

    /// Writes a file of the project, or of the home folder if its path starts with `~/`.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        self.write_with_mode(path, contents, 0o600)
    }

    pub fn write_with_mode(&self, path: &str, contents: impl AsRef<[u8]>, mode: u32) -> PathBuf {
        let path = path.strip_prefix("~/").map_or_else(|| self.project.join(path), |inside| self.root.join(inside));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        path
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mcpassay"));
        command.args(arguments.split_whitespace()).current_dir(&self.project).env_clear();
        command
            .env("HOME", &self.root)
            .env("XDG_CONFIG_HOME", self.root.join(".config"))
            .env("PATH", self.root.join("bin"));
        // Whatever is not for loopback goes to a proxy that is not there, so no test can reach another host.
        command
            .env("ALL_PROXY", "http://127.0.0.1:9")
            .env("NO_PROXY", "127.0.0.1,localhost")
            .env("MCPASSAY_HOME", self.root.join("state"));
        command
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Run {
        self.run_with_input(arguments, "")
    }

    pub fn run_with_input(&self, arguments: &str, input: impl AsRef<[u8]>) -> Run {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        Run::of(child.wait_with_output().unwrap())
    }

    pub fn audit(&self, arguments: &str) -> Run {
        self.run(&format!("audit --offline {arguments}"))
    }

    /// Audits the project with the network, which a `World` stands in for.
    pub fn online(&self, flags: &str) -> Value {
        self.run(&format!("audit --json --allow-private 127.0.0.1 {flags} .")).json()
    }

    pub fn report(&self, arguments: &str) -> Value {
        self.audit(&format!("--json {arguments}")).json()
    }
}

impl Run {
    pub fn of(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {}{}", self.out, self.err))
    }

    /// The output with its lines unwrapped.
    pub fn says(&self, text: &str) -> bool {
        format!("{} {}", self.out, self.err).split_whitespace().collect::<Vec<_>>().join(" ").contains(text)
    }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

pub fn texts<'v>(list: &'v Value, key: &str) -> Vec<&'v str> {
    items(list).iter().map(|item| item[key].as_str().unwrap()).collect()
}

/// The sorted checklist ids of a server's findings at medium or above that are advice, or that are not.
pub fn ids(server: &Value, advice: bool) -> String {
    let is_loud = |finding: &&Value| !["skip", "note"].contains(&finding["severity"].as_str().unwrap());
    let chosen =
        items(&server["findings"]).iter().filter(is_loud).filter(|finding| finding["metadata"]["advice"] == advice);
    let mut ids: Vec<&str> = chosen.map(|finding| finding["metadata"]["checklist_id"].as_str().unwrap()).collect();
    ids.sort_unstable();
    ids.dedup();
    ids.join(" ")
}

/// An entry from a line whose words are separated by spaces, with `·` for a space inside a word.
pub fn launch(line: &str) -> Value {
    let words: Vec<String> = line.split(' ').map(|word| word.replace('·', " ")).collect();
    json!({"command": words[0], "args": words[1..]})
}

/// Generated-looking text, so that no token-shaped literal stands in the source.
pub fn random(length: usize) -> String {
    "k3Vd8Qw1Zn6Hs4Jt9Xb".chars().cycle().take(length).collect()
}

/// Whether a program that a test needs is installed. Without it the test is skipped by name, except in CI.
pub fn needs(program: &str) -> bool {
    let is_there =
        std::env::split_paths(&std::env::var_os("PATH").unwrap()).any(|folder| folder.join(program).is_file());
    if !is_there {
        skip(program);
    }
    is_there
}

pub fn skip(missing: &str) {
    assert!(std::env::var_os("CI").is_none(), "CI must install {missing}");
    // Written past the test runner's capture, so that it shows.
    let _ = writeln!(std::io::stderr(), "skipped: {} needs {missing}", std::thread::current().name().unwrap());
}
