//! What a server entry starts or connects to, once its wrappers are peeled off.

use std::net::{IpAddr, Ipv4Addr};

use serde::{Deserialize, Serialize};

use crate::paths::{comparable, file_name};
use crate::{Access, Container, Package, Region, RegistryChoice, ServerType};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    /// The server itself first, then whatever else the entry starts or reaches.
    pub targets: Vec<Target>,
    pub actions: Vec<Action>,
    /// Wrappers, runners, interpreters and preloaded files: code that runs on the way to the server.
    pub helpers: Vec<CodePath>,
    /// Python indexes from which a local project's own dependencies are installed at each start.
    pub project_registries: Vec<RegistryChoice>,
    /// Parts of the launch that are defined somewhere that we do not read.
    pub unseen: Vec<String>,
    /// The paths that are given to the server.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub folders: Vec<GivenFolder>,
    /// Files other than code that decide what starts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub definitions: Vec<Definition>,
}

impl Launch {
    pub fn of(target: Target) -> Self {
        Self { targets: vec![target], ..Self::default() }
    }

    pub fn server_type(&self) -> ServerType {
        self.targets.first().map_or(ServerType::Unknown, Target::server_type)
    }

    /// The server itself: the URL behind a bridge, or else the first target.
    pub fn server(&self) -> Option<&Target> {
        self.targets
            .iter()
            .find(|target| matches!(target, Target::Remote(Endpoint { bridge: Some(_), .. })))
            .or(self.targets.first())
    }

    /// The first image, unless a package holds the server's code.
    pub fn own_image(&self) -> Option<&crate::Image> {
        self.containers().find_map(|it| it.image.as_ref()).filter(|_| self.packages().next().is_none())
    }

    /// The server as `npm:x@1`, `pypi:x@1` or `oci:x:tag`.
    pub fn package_id(&self) -> Option<String> {
        match self.targets.first()? {
            Target::Package(package) if package.ecosystem.has_public_records() => Some(package.to_string()),
            Target::Container(container) => Some(format!("oci:{}", container.image.as_ref()?.written)),
            _ => None,
        }
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.targets.iter().filter_map(|target| if let Target::Package(it) = target { Some(it) } else { None })
    }

    pub fn containers(&self) -> impl Iterator<Item = &Container> {
        self.targets.iter().filter_map(|target| if let Target::Container(it) = target { Some(it) } else { None })
    }

    pub fn binaries(&self) -> impl Iterator<Item = &CodePath> {
        self.targets.iter().filter_map(|target| if let Target::Binary(it) = target { Some(it) } else { None })
    }

    pub fn scripts(&self) -> impl Iterator<Item = &Script> {
        self.targets.iter().filter_map(|target| if let Target::Script(it) = target { Some(it) } else { None })
    }

    pub fn endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.targets.iter().filter_map(|target| if let Target::Remote(it) = target { Some(it) } else { None })
    }

    /// Every path from which code runs.
    pub fn code_paths(&self) -> impl Iterator<Item = &CodePath> {
        self.binaries().chain(self.scripts().filter_map(|script| script.path.as_ref())).chain(&self.helpers)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    Package(Package),
    Container(Container),
    Binary(CodePath),
    Script(Script),
    Remote(Endpoint),
    /// An editor extension, a hub or a company's registry supplies the launch, and the entry holds only its settings.
    Extension(Region),
    Unknown {
        reason: String,
        region: Region,
    },
}

impl Target {
    pub fn server_type(&self) -> ServerType {
        match self {
            Self::Package(_) => ServerType::PackageManager,
            Self::Container(_) => ServerType::Container,
            Self::Binary(_) => ServerType::Binary,
            Self::Script(_) => ServerType::Script,
            Self::Remote(Endpoint { address: Address::Invalid | Address::Placeholder, .. }) => ServerType::Unknown,
            Self::Remote(endpoint) if endpoint.address.is_local() => ServerType::LocalHttp,
            Self::Remote(_) => ServerType::PublicHttp,
            Self::Extension(_) | Self::Unknown { .. } => ServerType::Unknown,
        }
    }

    /// What runs, in a few words.
    pub fn describe(&self) -> String {
        match self {
            Self::Package(package) => package.to_string(),
            Self::Container(Container { image: Some(image), .. }) => format!("oci:{}", image.written),
            Self::Container(container) => container.command.clone(),
            Self::Binary(binary) => binary.path.clone(),
            Self::Script(script) => script.name.clone(),
            Self::Remote(endpoint) => endpoint.shown.clone(),
            Self::Extension(_) => "an extension, hub block or registry entry".into(),
            Self::Unknown { .. } => "?".into(),
        }
    }
}

/// Local code behind an interpreter or a build command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// The file, or a description of a module, an entry point or inline code.
    pub name: String,
    /// The file, or the folder that a named script is run from.
    pub path: Option<CodePath>,
    /// Present where a tool finds the code by a name, from the working folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub named: Option<Named>,
    pub region: Region,
}

/// A folder that an argument or a variable names to the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GivenFolder {
    /// In the form that [`crate::paths`] describes.
    pub path: String,
    /// The flag or variable whose value it is. Absent for a plain argument.
    pub setting: Option<String>,
    pub region: Region,
}

/// What lies open to a server that can read a folder.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Disk,
    Home,
    Keys,
}

impl GivenFolder {
    /// Nothing for an ordinary folder, such as a project's.
    pub fn reach(&self) -> Option<Reach> {
        let is_nobodys_home = ["Shared", "Public", "linuxbrew"].contains(&file_name(&self.path));
        match comparable(&self.path).as_str() {
            "/" => Some(Reach::Disk),
            "~" if is_nobodys_home => None,
            "~" | "/home" | "/users" => Some(Reach::Home),
            "~/.ssh" | "~/.aws" | "~/.kube" | "~/.gnupg" | "~/.azure" => Some(Reach::Keys),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Named {
    /// A Python module.
    Module(String),
    /// A script of `package.json`, or a task of `deno.json`.
    Task(String),
    /// A command that a project installs.
    EntryPoint(String),
    /// Whatever a build tool makes of the folder.
    Project,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub kind: DefinitionKind,
    /// In the form that [`crate::paths`] describes.
    pub path: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DefinitionKind {
    /// A file of environment variables.
    Variables,
    /// A Compose file, or the folder in which Compose looks for one.
    Compose,
    /// The folder of a project whose dependencies are installed at the start.
    PythonProject,
}

/// A file or folder from which code runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodePath {
    /// In the form that [`crate::paths`] describes.
    pub path: String,
    pub on_disk: OnDisk,
    pub region: Region,
}

impl CodePath {
    /// Where the code really is, if this machine can tell, and otherwise where the entry says it is.
    pub fn resolved(&self) -> &str {
        match &self.on_disk {
            OnDisk::Found { real_path, .. } => real_path,
            _ => &self.path,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnDisk {
    /// Nothing is there, or nothing says where to look.
    Missing,
    /// The path belongs to another system, such as WSL or an SSH host.
    Elsewhere,
    Found {
        /// After searching `PATH` and following links.
        real_path: String,
        access: Option<Access>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub address: Address,
    /// The URL without its credentials and query.
    pub shown: String,
    /// The whole URL, if it is HTTP and holds no secret or variable. No other is probed.
    pub url: Option<String>,
    /// The stdio bridge through which the URL is reached.
    pub bridge: Option<String>,
    pub region: Region,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Address {
    Host {
        /// Lower case, without brackets or a final dot.
        host: String,
        encrypted: bool,
    },
    /// A Unix socket or a named pipe.
    Socket,
    /// A variable decides the host.
    Variable,
    /// The URL is blank, or is text for the user to replace.
    Placeholder,
    Invalid,
}

/// Whether a host, as a URL or a listener names it, is for this machine alone. `0.0.0.0` is not: it listens to all.
pub fn is_loopback(host: &str) -> bool {
    let host = host.trim_matches(['[', ']']);
    let is_by_name = host == "localhost" || host.ends_with(".localhost");
    is_by_name || host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}

impl Address {
    /// On this machine, judged by the text alone.
    pub fn is_loopback(&self) -> bool {
        let Self::Host { host, .. } = self else { return *self == Self::Socket };
        is_loopback(host) || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_unspecified())
    }

    /// On this machine or a private network, judged by the text alone.
    pub fn is_local(&self) -> bool {
        const PRIVATE_SUFFIXES: [&str; 7] =
            [".ts.net", ".local", ".internal", ".lan", ".home.arpa", ".localdomain", ".svc"];
        let Self::Host { host, .. } = self else { return self.is_loopback() };
        let shared_address_space = |ip: Ipv4Addr| ip.octets()[0] == 100 && ip.octets()[1] & 0xc0 == 64;
        self.is_loopback()
            || match host.parse::<IpAddr>().map(|ip| ip.to_canonical()) {
                Ok(IpAddr::V4(ip)) => ip.is_private() || ip.is_link_local() || shared_address_space(ip),
                Ok(IpAddr::V6(ip)) => ip.is_unique_local() || ip.is_unicast_link_local(),
                Err(_) => !host.contains('.') || PRIVATE_SUFFIXES.iter().any(|suffix| host.ends_with(suffix)),
            }
    }
}

/// Something that the launch does besides starting the server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Elevate {
        program: String,
        region: Region,
    },
    Shell(ShellUse),
    Download {
        program: String,
        region: Region,
    },
    /// Runs code that is in no file, or that cannot be read from the entry.
    DynamicCode {
        how: String,
        region: Region,
    },
    /// A setting makes the server's process load other code before its own.
    Preload {
        /// The variable or flag.
        setting: String,
        /// A normal path, or the name of an installed module or library.
        code: String,
        region: Region,
    },
    /// Serves the stdio server on a network port.
    Listen {
        program: String,
        region: Region,
    },
}

/// A line of text that a shell reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellUse {
    pub program: String,
    pub kind: ShellKind,
    /// The operators in the line, each once.
    pub operators: Vec<String>,
    /// What the line runs besides the server and its set-up (`cd`, `export`, `source` and the like).
    pub other_commands: Vec<String>,
    pub region: Region,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShellKind {
    Posix,
    Cmd,
    PowerShell,
}
