//! Config files and the server entries in them.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::source::Source;
use crate::{Launch, Lookup, Package, Region};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConfigFile {
    pub path: String,
    pub client: String,
    pub scope: Scope,
    pub status: FileStatus,
    pub problems: Vec<Problem>,
    /// Absent for standard input, and where the file system has no Unix modes.
    pub access: Option<Access>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    System,
    User,
    Project,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Read,
    Unreadable,
}

/// Something wrong with a file. One that concerns the whole file has no position.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    pub message: String,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl Problem {
    pub fn at(region: Region, message: impl Into<String>) -> Self {
        Self { message: message.into(), line: Some(region.line), column: Some(region.column) }
    }

    pub fn region(&self) -> Region {
        let (line, column) = (self.line.unwrap_or(1), self.column.unwrap_or(1));
        Region { line, column, end_line: line, end_column: column }
    }

    pub fn whole_file(message: impl Into<String>) -> Self {
        Self { message: message.into(), line: None, column: None }
    }
}

/// Who may read and write a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Access {
    pub mode: u32,
    /// The mode of the folder that holds the file.
    pub folder_mode: u32,
    /// The file's group is its owner's own, as on systems that give each user one.
    pub private_group: bool,
    /// A folder above the file lets only its owner through.
    pub shielded: bool,
}

impl Access {
    pub const fn world_writable(self) -> bool {
        self.mode & 0o002 != 0
    }

    pub const fn group_writable(self) -> bool {
        self.mode & 0o020 != 0
    }

    pub const fn readable_by_others(self) -> bool {
        self.mode & 0o004 != 0 || (self.mode & 0o040 != 0 && !self.private_group)
    }

    /// Anyone can swap the file for another: its folder is world-writable and not sticky.
    pub const fn replaceable(self) -> bool {
        self.folder_mode & 0o1002 == 0o002
    }
}

/// One entry of a config file, with all that the checks need to know of this machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Server {
    pub name: String,
    /// Index of the entry's file in the inventory.
    pub file: usize,
    /// Where the entry's name stands.
    pub region: Region,
    /// The folder of the project that the entry serves.
    pub project: Option<String>,
    pub disabled: bool,
    pub launch: Launch,
    /// The entry is the manifest of an MCPB bundle, whose files are in `project`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_mcpb: bool,
    /// The packages that its tasks and shell scripts run, which the entry does not name.
    pub started: Launch,
    /// Its local script and each of its packages, as they were read.
    pub code: Vec<Lookup<Arc<Source>>>,
    pub credentials: Vec<Credential>,
    pub approvals: Vec<Approval>,
    /// A hash of the entry's strings, which tells a baseline whether it changed. Empty for what is in no config.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fingerprint: String,
    /// Tells a baseline whether a secret that the fingerprint leaves out has changed. Empty if there is none.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub secrets_seal: String,
    /// The project under which a user's file lists the entry. Read for the lock only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub listed_under: Option<String>,
    /// The fields that decide what starts, with secrets masked. Read for the lock only.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub written: BTreeMap<String, String>,
}

impl Server {
    /// The packages that may hold its code. A bridge's does not.
    pub fn own_packages(&self) -> impl Iterator<Item = &Package> {
        let is_read = !self.disabled && self.launch.endpoints().all(|it| it.bridge.is_none());
        self.launch.packages().chain(self.started.packages()).filter(move |_| is_read)
    }

    /// The image that may hold its code. A bridge's does not.
    pub fn own_image(&self) -> Option<&crate::Image> {
        self.launch.own_image().filter(|_| !self.disabled && self.launch.endpoints().all(|it| it.bridge.is_none()))
    }

    /// The addresses of the hosted servers that its code is a proxy for.
    pub fn proxied_urls(&self) -> impl Iterator<Item = &String> {
        self.code.iter().filter_map(|code| code.found()?.proxied_url())
    }

    /// Adds the code of one of its packages. Of those that a task starts, most are build tools, so only a server counts.
    pub fn add_code(&mut self, package: &Package, code: Lookup<Arc<Source>>) {
        if self.launch.packages().any(|own| own == package)
            || code.found().is_some_and(|it| it.why_no_server().is_none() || it.proxied_url().is_some())
        {
            self.code.push(code);
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::VariantArray, Default)]
#[derive(derive_more::Display)]
#[serde(rename_all = "snake_case")]
#[display(rename_all = "lowercase")]
pub enum ServerType {
    #[display("package")]
    PackageManager,
    Container,
    Binary,
    Script,
    #[display("local")]
    LocalHttp,
    #[display("remote")]
    PublicHttp,
    #[default]
    Unknown,
}

impl ServerType {
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;
}

/// Where a credential is and of what kind. Its value is never kept here.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Credential {
    pub kind: CredentialKind,
    /// The issuer's name for it ("GitHub token"), where the format tells.
    pub label: Option<String>,
    /// The variable, header, flag or parameter that holds it. Empty for one that stands outside the entry.
    pub holder: String,
    pub region: Region,
    /// For a secret in an entry. It depends on this machine and on the other configs, so it is kept as a fact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<SecretRemedy>,
    /// Present for a secret that the entry's fingerprint leaves out. It is never written down as it is.
    #[serde(skip)]
    pub digest: Option<SecretDigest>,
}

/// How a secret can be taken out of its file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretRemedy {
    /// `fix` can put a reference in its place.
    Reference {
        variable: String,
        written: String,
        /// The file in which to set the variable, if the client does not take it from its environment.
        store: Option<String>,
        /// The value becomes part of a URL's login or query, so it must be percent-encoded.
        needs_encoding: bool,
    },
    /// No reference is safe there.
    ByHand { reason: String, instead: String },
    /// It seems to name a file, and so to be no secret.
    LikelyPath,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SecretDigest {
    pub sha256: String,
    /// A person may have chosen the secret, so that guesses could be tested against its hash.
    pub is_guessable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CredentialKind {
    /// A key in a known vendor's format.
    VendorKey,
    /// An access token in a known format that is usually scoped or short-lived.
    AccessToken,
    /// The password part of a URL.
    UrlPassword,
    /// A generated-looking literal under a sensitive name or with a key prefix.
    RandomLiteral,
    /// Any other literal under a sensitive name.
    Literal,
    /// A long generated value that stands where a key may, and that could also be an identifier.
    Suspected,
    /// A pointer to a variable, prompt or secret store.
    Reference,
    /// Sample text that was never filled in.
    Placeholder,
    /// A key that its issuer means to be published, as for a browser.
    Published,
}

impl CredentialKind {
    pub const fn is_secret(self) -> bool {
        !matches!(self, Self::Reference | Self::Placeholder | Self::Published)
    }
}

/// A setting that lets tools run without asking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub scope: ApprovalScope,
    pub setting: String,
    /// Index of the file that holds the setting, which need not be the entry's own.
    pub file: usize,
    pub region: Region,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ApprovalScope {
    AllTools,
    /// Every tool, because the client does so unless told otherwise or because it sandboxes the server.
    AllToolsImplied,
    NamedTools(usize),
    /// Any server that the project adds is started.
    AllProjectServers,
}
