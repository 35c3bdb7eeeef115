//! Commands and flags.

mod catalog;
mod review;

use std::net::IpAddr;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use ipnet::IpNet;
use mcpassay_checks::Check;
use mcpassay_model::Severity;

use catalog::CATALOG_STATUS;
pub use catalog::{CatalogArguments, CatalogCommand, CatalogOptions, McpArguments, SearchArguments, ServeArguments};
use review::REVIEW_STATUS;
pub use review::{ReviewArguments, ScopeOptions, ScoreArguments};

/// The hidden command that analyses source in a process of its own.
pub const WORKER: &str = "analysis-worker";

const PAGE_FORMATS: &str = "The form of the report: text, json, markdown, html or pdf";

const EXIT_STATUS: &str = "\
Exit status:
  0  nothing at or above --fail-on
  1  findings at or above --fail-on
  2  bad usage or input
  3  incomplete: a config or the target's record was unreadable, a PATH held no config, a package's malware
     and advisories could not be looked up, the lock could not be compared, or a required check was not checked";

/// Know what an MCP server is before you trust it.
#[derive(Debug, Parser)]
#[command(name = "mcpassay", version, after_help = "Start with `mcpassay audit`. No configured server is ever run.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Audit the MCP servers configured on this machine or in a repository
    #[command(after_help = EXIT_STATUS)]
    Audit(AuditArguments),
    /// List the configured servers, without checks
    List(ListArguments),
    /// Pin versions and take secrets out of configs; shows the changes unless --write is given
    #[command(
        after_help = "Exit status:\n  0  done, or nothing to do\n  2  bad usage or input\n  3  a config could not be read or written, or a look-up failed"
    )]
    Fix(FixArguments),
    /// Merge the JSON reports of many machines' audits into one view
    #[command(
        after_help = "Exit status:\n  0  no danger at or above --fail-on\n  1  one on some machine\n  2  bad usage\n  3  a report was unreadable or incomplete"
    )]
    Fleet(FleetArguments),
    /// Say what public records know of one server, before you install it
    #[command(after_help = EXIT_STATUS)]
    Check(CheckArguments),
    /// Connect to a remote server and list its tools, without calling any
    #[command(after_help = "Exit status:\n  0  up\n  1  down\n  2  bad usage or input\n  3  not checked")]
    Probe(ProbeArguments),
    /// Record the configured servers as approved, in mcpassay.lock
    #[command(
        after_help = "Exit status:\n  0  every server was approved\n  1  one was left out, since its code or tools hold a danger\n  2  bad usage or input\n  3  a config could not be read, or a package's malware and advisories could not be looked up",
        mut_arg("paths", |paths| paths.help("Folders to search, or files to read [default: the current folder]"))
    )]
    Lock(LockArguments),
    /// Read a server's source without running it, and grade it
    #[command(after_help = REVIEW_STATUS)]
    Review(ReviewArguments),
    /// Calculate the verdict of a review's ledger
    #[command(after_help = "Exit status:\n  0  the ledger is valid, whatever its verdict\n  2  it is not")]
    Score(ScoreArguments),
    #[command(name = WORKER, hide = true)]
    AnalysisWorker,
    /// Serve the catalog as a site and an API, and keep it current
    Serve(ServeArguments),
    /// Be a read-only MCP server on standard input and output
    Mcp(McpArguments),
    /// Copy, refresh, rank and search a catalog of the whole registry
    #[command(after_help = CATALOG_STATUS)]
    Catalog(CatalogArguments),
    /// Keep a catalog current until stopped; several workers can share one PostgreSQL
    Worker(CatalogOptions),
    /// Recompute a bundle's report from its receipts, or a ranking from its raw data, offline
    Verify(VerifyArguments),
    /// Say what a check or a checklist id means, and what to do about it
    Explain(ExplainArguments),
    /// Write the script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man page
    Man,
}

#[derive(Debug, Args)]
pub struct ListArguments {
    /// Folders to search, files to read whatever their name, or - for standard input [default: this user's and this
    /// system's configs, the projects that they name, and the current folder]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Do not count a PATH that holds no config as incomplete
    #[arg(long)]
    pub allow_empty: bool,
    /// Open no network connection, and answer from the cache
    #[arg(long)]
    pub offline: bool,
    #[command(flatten)]
    pub output: OutputOptions,
}

#[derive(Debug, Args)]
pub struct AuditArguments {
    #[command(flatten)]
    pub common: ListArguments,
    #[command(flatten)]
    pub lookup: LookupOptions,
    #[command(flatten)]
    pub gate: GateOptions,
    #[command(flatten)]
    pub policy: PolicyOptions,
    /// Report what differs from mcpassay.lock in the current folder, which is then the default PATH
    #[arg(long, help_heading = "Gate")]
    pub locked: bool,
    /// The same with this lock, such as the base branch's
    #[arg(long, value_name = "FILE", help_heading = "Gate")]
    pub lock_file: Option<PathBuf>,
    /// Accept the findings that this earlier JSON report has, and fail only on new ones
    #[arg(long, value_name = "REPORT", help_heading = "Gate")]
    pub baseline: Option<PathBuf>,
    #[command(flatten)]
    pub supply: SupplyOptions,
}

#[derive(Debug, Args)]
#[command(
    mut_arg("format", |it| it.hide_possible_values(true).help(PAGE_FORMATS)),
    mut_arg("paths", |it| it.help("Folders to search, or files to change [default: the same configs as `audit`]"))
)]
pub struct FixArguments {
    #[command(flatten)]
    pub common: ListArguments,
    /// Make the changes, after keeping a backup of each file
    #[arg(long, help_heading = "Fix")]
    pub write: bool,
    /// Also move pinned packages to their newest release that is at least seven days old
    #[arg(long, help_heading = "Fix")]
    pub update: bool,
    #[command(flatten)]
    pub network: NetworkFlags,
}

#[derive(Debug, Args)]
#[command(mut_arg("format", |it| it.hide_possible_values(true).help(PAGE_FORMATS)))]
pub struct FleetArguments {
    /// What `audit --json` wrote on each machine, which goes by its file's name; or folders of such files
    #[arg(required = true, value_name = "REPORT")]
    pub reports: Vec<PathBuf>,
    /// Exit 1 on a danger of this severity or above
    #[arg(long, value_enum, default_value = "high", value_name = "SEVERITY")]
    pub fail_on: FailOn,
    #[command(flatten)]
    pub output: OutputOptions,
}

#[derive(Debug, Args)]
pub struct LockArguments {
    #[command(flatten)]
    pub common: ListArguments,
    /// Accept only this server, and leave the others as the lock has them (may be repeated)
    #[arg(long, value_name = "NAME", help_heading = "Lock")]
    pub server: Vec<String>,
    /// Leave out a server whose code or tools hold a danger of this severity or above, and exit 1
    #[arg(long, value_enum, default_value = "high", value_name = "SEVERITY", help_heading = "Gate")]
    pub fail_on: FailOn,
    #[command(flatten)]
    pub policy: PolicyOptions,
    #[command(flatten)]
    pub lookup: LookupOptions,
    #[command(flatten)]
    pub supply: SupplyOptions,
}

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Gate")]
pub struct PolicyOptions {
    /// Use this policy in place of the projects' own mcpassay.toml, and let it accept and lower findings
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Ignore the projects' own mcpassay.toml, which otherwise may tighten the gate
    #[arg(long, conflicts_with = "policy")]
    pub no_project_policy: bool,
}

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Tools")]
pub struct SupplyOptions {
    /// Take a server's tools from a saved tools/list result (may be repeated)
    #[arg(long, value_name = "SERVER=FILE", value_parser = for_server)]
    pub tools: Vec<(String, String)>,
    /// Probe one server with a header whose value is in a variable (may be repeated)
    #[arg(long, value_name = "SERVER=HEADER:VARIABLE", value_parser = for_server)]
    pub header_env: Vec<(String, String)>,
}

fn for_server(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(server, rest)| (server.to_owned(), rest.to_owned()))
        .ok_or_else(|| "expected the server's name and `=` first".into())
}

#[derive(Debug, Args)]
pub struct ProbeArguments {
    /// The server's http:// or https:// address
    #[arg(required_unless_present = "from")]
    pub url: Option<String>,
    /// Probe each URL in a file, or - for standard input; with --json, write one result to a line
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "header", "bundle"])]
    pub from: Option<PathBuf>,
    /// Send this header, to the URL's own origin only; it is never stored (may be repeated)
    #[arg(short = 'H', long, value_name = "NAME: VALUE")]
    pub header: Vec<String>,
    /// Start with server/discover, which some old servers do not survive
    #[arg(long)]
    pub known_modern: bool,
    /// Open no network connection, and answer from the cache
    #[arg(long)]
    pub offline: bool,
    #[command(flatten)]
    pub output: OutputOptions,
    #[command(flatten)]
    pub lookup: LookupOptions,
}

#[derive(Debug, Args)]
pub struct CheckArguments {
    /// A registry name (io.github.acme/notes), npm:NAME[@V], pypi:NAME[@V], oci:REF, a URL, a saved tool list, an MCPB bundle, or your own server.json
    pub target: String,
    /// Open no network connection, and answer from the cache
    #[arg(long)]
    pub offline: bool,
    #[command(flatten)]
    pub output: OutputOptions,
    #[command(flatten)]
    pub lookup: LookupOptions,
    #[command(flatten)]
    pub gate: GateOptions,
}

#[derive(Debug, Args)]
pub struct VerifyArguments {
    /// A file that --bundle or `catalog rank --json` wrote
    pub bundle: PathBuf,
    /// Accepted for symmetry: verify never uses the network
    #[arg(long = "offline", hide = true)]
    _offline: bool,
    #[command(flatten)]
    pub output: OutputOptions,
}

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Look-ups")]
pub struct LookupOptions {
    /// Also write the report, its inputs and its receipts to one file, for `verify`
    #[arg(long, value_name = "FILE")]
    pub bundle: Option<PathBuf>,
    /// Take public records from a catalog, and ask no public service
    #[arg(long)]
    pub catalog: bool,
    /// That catalog's SQLite file or postgres:// URL, which implies --catalog
    #[arg(long, value_name = "URL_OR_PATH")]
    pub database: Option<String>,
    #[command(flatten)]
    pub network: NetworkFlags,
}

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Look-ups")]
pub struct NetworkFlags {
    /// Give up on a request that is silent for this long, and on a probe that takes this long [default: 30 for a
    /// request, 75 for one to the MCP registry or OSV, 10 for a probe]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<f64>,
    /// Let addresses that come from configs and records lie in this private range (may be repeated)
    #[arg(long, global = true, value_name = "CIDR", value_delimiter = ',', value_parser = address_range)]
    pub allow_private: Vec<IpNet>,
    /// Trust the certificates in this PEM file, besides the system's
    #[arg(long, global = true, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|seconds| (0.01..=3600.0).contains(seconds))
        .ok_or_else(|| "expected 0.01 to 3600 seconds".into())
}

pub fn address_range(text: &str) -> Result<IpNet, String> {
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| format!("`{text}` is not a range such as 10.0.0.0/8"))
}

#[derive(Debug, Args)]
pub struct ExplainArguments {
    /// A check (container.volumes) or a checklist id (CT-2.3) [default: list them all]
    pub id: Option<String>,
    #[command(flatten)]
    pub output: OutputOptions,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct OutputOptions {
    /// The form of the report
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,
    /// Write the report to a file
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Also show notes, skipped checks, and each check that was not checked
    #[arg(short, long)]
    pub verbose: bool,
    /// Show only dangers, problems and the summary
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
}

impl OutputOptions {
    pub fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
    #[value(alias = "md")]
    Markdown,
    Cyclonedx,
    Html,
    Pdf,
    // Annotations for a pull request.
    Github,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Gate")]
pub struct GateOptions {
    /// Exit 1 on a danger of this severity or above
    #[arg(long, value_enum, default_value = "high", value_name = "SEVERITY")]
    pub fail_on: FailOn,
    /// Show advice in full, and count it for --fail-on
    #[arg(long)]
    pub pedantic: bool,
    /// Exit 3 if any check was not checked
    #[arg(long)]
    pub strict: bool,
    /// Exit 3 if this check was not checked (may be repeated)
    #[arg(long, value_name = "CHECK", value_delimiter = ',', value_parser = check_named)]
    pub require: Vec<&'static Check>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Note,
    Medium,
    #[default]
    High,
    Critical,
    Never,
}

impl FailOn {
    pub fn threshold(self) -> Option<Severity> {
        match self {
            Self::Note => Some(Severity::Note),
            Self::Medium => Some(Severity::Medium),
            Self::High => Some(Severity::High),
            Self::Critical => Some(Severity::Critical),
            Self::Never => None,
        }
    }
}

pub fn check_named(id: &str) -> Result<&'static Check, String> {
    mcpassay_checks::find(id)
        .ok_or_else(|| format!("no check or checklist id is called `{id}`; `mcpassay explain` lists them"))
}
