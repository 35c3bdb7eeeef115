//! The flags of `review` and `score`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use mcpassay_checks::rubric::Transport;
use strum::VariantNames;

use super::{GateOptions, LookupOptions, OutputOptions};

pub const REVIEW_STATUS: &str = "\
Exit status:
  0  nothing at or above --fail-on
  1  findings at or above --fail-on; NOT RECOMMENDED counts as high, and DO NOT USE as critical
  2  bad usage or input, a target that cannot be fetched, or a ledger that is refused
  3  the verdict is INCOMPLETE, no server was found in the source, its malware and advisories could not
     be looked up, or a required check was not checked";

#[derive(Debug, Args)]
#[command(
    mut_arg("verbose", |it| it.help("Show every finding, the evidence, the tools and the files")),
    mut_arg("quiet", |it| it.help("Show only the verdict, its scope and the serious findings"))
)]
pub struct ReviewArguments {
    /// A folder, a script, an archive, an MCPB bundle, a program, npm:NAME[@V], pypi:NAME[@V], oci:REF, github:OWNER/REPO[@REF], a registry name, or a hosted server's URL
    #[arg(required_unless_present = "from")]
    pub target: Option<String>,
    /// Review each target in this file, one to a line (- for standard input)
    #[arg(long, value_name = "FILE", conflicts_with_all = ["target", "against", "ledger", "artifacts", "bundle", "docs", "launch"])]
    pub from: Option<PathBuf>,
    /// Also say what was gained and lost since this other release
    #[arg(long, value_name = "OTHER")]
    pub against: Option<String>,
    /// Merge a person's or an agent's grades with ours
    #[arg(long, value_name = "FILE")]
    pub ledger: Option<PathBuf>,
    /// Also use your own models of libraries in this folder [default: the `models` setting]
    #[arg(long, value_name = "DIR")]
    pub models: Option<PathBuf>,
    /// Open no network connection, and answer from the cache
    #[arg(long)]
    pub offline: bool,
    #[command(flatten)]
    pub scope: ScopeOptions,
    #[command(flatten)]
    pub output: OutputOptions,
    /// Save the ledger, the result and the reports in a fresh folder under DIR [default: beside the cache]
    #[arg(long, value_name = "DIR", help_heading = "Output")]
    pub artifacts: Option<Option<PathBuf>>,
    /// Put a PDF among the artifacts
    #[arg(long, requires = "artifacts", help_heading = "Output")]
    pub pdf: bool,
    #[command(flatten)]
    pub lookup: LookupOptions,
    #[command(flatten)]
    pub gate: GateOptions,
}

#[derive(Debug, Default, Args)]
#[command(next_help_heading = "Scope")]
pub struct ScopeOptions {
    /// How the server will be reached [default: as its code does unless told otherwise]
    #[arg(long, value_parser = transport())]
    pub transport: Option<Transport>,
    /// The command that will start it, which is never run [default: this exact version]
    #[arg(long, value_name = "COMMAND")]
    pub launch: Option<String>,
    /// Where it will run, in your words
    #[arg(long, value_name = "TEXT")]
    pub deployment: Option<String>,
    /// The data and permissions that it will have, in your words
    #[arg(long, value_name = "TEXT")]
    pub data_scope: Option<String>,
    /// For a registry name: which package, as npm, pypi, its name, or repository [default: the first]
    #[arg(long, value_name = "WHICH")]
    pub package: Option<String>,
    /// Review only this folder of a repository or an archive
    #[arg(long, value_name = "PATH")]
    pub subfolder: Option<String>,
    /// For a URL: a document of the service, as text (may be repeated)
    #[arg(long, value_name = "FILE")]
    pub docs: Vec<PathBuf>,
}

fn transport() -> impl TypedValueParser<Value = Transport> {
    let dashed = ["local-http", "remote-http"].map(|name| PossibleValue::new(name).hide(true));
    let names = Transport::VARIANTS.iter().map(PossibleValue::new).chain(dashed);
    PossibleValuesParser::new(names).try_map(|name| name.replace('-', "_").parse::<Transport>())
}

#[derive(Debug, Args)]
pub struct ScoreArguments {
    /// An evaluation.json, or - for standard input
    #[arg(required_unless_present = "template")]
    pub ledger: Option<PathBuf>,
    /// Write a ledger to fill in
    #[arg(long, conflicts_with_all = ["ledger", "markdown"])]
    pub template: bool,
    /// Short for --format markdown
    #[arg(long, conflicts_with_all = ["format", "json"])]
    pub markdown: bool,
    /// Accepted for symmetry: score never uses the network
    #[arg(long = "offline", hide = true)]
    _offline: bool,
    #[command(flatten)]
    pub output: OutputOptions,
}
