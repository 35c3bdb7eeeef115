//! What a run is about, and all else that its report depends on besides its receipts.

mod code;
pub mod configured;
mod files;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use mcpassay_analysis::models::OwnModel;
use mcpassay_checks::Purpose;
use mcpassay_checks::preflight::Draft;
use mcpassay_checks::review::conclusion::Terms;
use mcpassay_collect::{Services, could_be_published, mcp_registry};
use mcpassay_configs::launch::{Spec, npm_spec, python_spec};
use mcpassay_configs::without_secrets;
use mcpassay_model::records::Repository;
use mcpassay_model::source::Source;
use mcpassay_model::text::listed;
use mcpassay_model::tools::ToolList;
use mcpassay_model::{Container, Image, Lookup, Region, Target};
use serde::{Deserialize, Serialize};

use crate::gate::Gate;
use crate::input::{Probed, parse_url, word};
use crate::settings::{PolicySet, Settings};
use crate::sources::Reader;
pub use code::Local;

const CODE_ENDINGS: &str = "js mjs cjs ts mts cts jsx tsx py";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Entries(Box<configured::Entries>),
    /// An entry of the MCP registry.
    Name(String),
    /// A package or an image.
    Artifact(Box<Target>),
    Repository {
        link: String,
        reference: Option<String>,
    },
    /// A folder, a script, an archive or a program on this machine.
    Local(Box<Local>),
    Url(Probed),
    /// A hosted service, of which only these documents are read.
    Documents {
        url: String,
        documents: Box<Source>,
    },
    /// A `server.json`.
    Draft(Draft),
    /// A saved list, and where each tool's name stands in it.
    Tools {
        list: ToolList,
        places: BTreeMap<String, Region>,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Inputs {
    pub purpose: Purpose,
    /// How reports name a subject that is one server.
    pub name: String,
    pub subject: Subject,
    /// An agent named the subject, so its address is trusted no more than one in a config.
    #[serde(default)]
    pub must_be_public: bool,
    pub review: ReviewInputs,
    pub clock: Timestamp,
    pub services: Services,
    pub gate: Gate,
    pub policies: PolicySet,
    /// Whole, so that a bundle is verified with them.
    pub models: Vec<OwnModel>,
}

/// What only a review is asked.
#[derive(Default, Serialize, Deserialize)]
pub struct ReviewInputs {
    pub terms: Terms,
    pub against: Option<Subject>,
    /// Which of a registry entry's packages, or its repository.
    pub package: Option<String>,
    pub subfolder: Option<String>,
}

impl Inputs {
    /// With the user's own policy, no models, and a gate that no finding closes.
    pub fn new(settings: &Settings, purpose: Purpose, name: String, subject: Subject) -> Self {
        Self {
            purpose,
            name,
            subject,
            must_be_public: false,
            review: ReviewInputs::default(),
            clock: Timestamp::now(),
            services: settings.services.clone(),
            gate: Gate::default(),
            policies: PolicySet::of_user(settings.policy.clone()),
            models: Vec::new(),
        }
    }

    /// The files of code on this machine that were read.
    pub fn code_files(&self) -> Vec<PathBuf> {
        let files = |folder: &Path, source: &Source| {
            Vec::from_iter(source.analysis.files.iter().filter(|it| it.is_code).map(|it| folder.join(&it.path)))
        };
        let of_subject = |subject: &Subject| match subject {
            Subject::Local(local) if local.archive_sha256.is_none() => {
                files(&local.folder.join(self.review.subfolder.as_deref().unwrap_or_default()), &local.source)
            }
            Subject::Entries(entries) => {
                let scripts = entries.servers.iter().flat_map(|server| &server.code).filter_map(Lookup::found);
                scripts.flat_map(|script| files(Path::new(&script.origin), script)).collect()
            }
            _ => Vec::new(),
        };
        [&self.subject].into_iter().chain(&self.review.against).flat_map(of_subject).collect()
    }

    pub fn entries(&self) -> Option<&configured::Entries> {
        if let Subject::Entries(entries) = &self.subject { Some(entries) } else { None }
    }
}

impl Subject {
    /// What `check` is given, and how reports name it.
    pub fn to_check(typed: &str, settings: &Settings) -> Result<(String, Self)> {
        const FORMS: &str = "a registry name (io.github.acme/notes), npm:NAME[@V], pypi:NAME[@V], oci:REF, a URL, a tool list, an MCPB bundle, or a server.json";
        let (path, shown) = (Path::new(typed), without_secrets(typed));
        let is_file = path.exists() && !matches!(typed.split_once(':'), Some(("npm" | "pypi" | "oci", _)));
        if is_file && crate::mcpb::is_named_as_one(path) {
            let reader = Reader { models: &settings.usable_models(&[]), ..Reader::default() };
            let local = code::read(path, reader, &settings.machine).with_context(|| format!("cannot check {shown}"))?;
            return Ok((shown.into_owned(), Self::Local(Box::new(local))));
        } else if is_file {
            let path = if path.is_dir() { path.join("server.json") } else { path.to_owned() };
            let is_code = path.extension().and_then(|it| it.to_str()).is_some_and(|it| listed(CODE_ENDINGS, it));
            ensure!(!is_code, "{shown} is code; use `mcpassay review {shown}`");
            return Ok((path.display().to_string(), files::read(&path)?));
        }
        match Self::published(typed)? {
            Some(Self::Url(probed)) => {
                ensure!(
                    probed.url.is_some(),
                    "the URL seems to hold a secret, which a receipt would keep; use `mcpassay probe`"
                );
                Ok((probed.shown.clone(), Self::Url(probed)))
            }
            Some(subject) => Ok((typed.to_owned(), subject)),
            None if typed.ends_with(".json") || crate::mcpb::is_named_as_one(path) => {
                bail!("cannot open {shown}: there is no such file")
            }
            None => bail!("cannot tell what `{shown}` is; give {FORMS}"),
        }
    }

    /// What `review` is given. `documents` are those of a hosted service.
    pub fn to_review(typed: &str, reader: Reader<'_>, documents: &[PathBuf], settings: &Settings) -> Result<Self> {
        const FORMS: &str = "a folder, a script, an archive, a program, npm:NAME[@V], pypi:NAME[@V], oci:REF, github:OWNER/REPO[@REF], a registry name, or a URL";
        let shown = without_secrets(typed);
        let is_archive = [".tgz", ".gz", ".whl", ".zip", ".mcpb", ".dxt"].iter().any(|ending| typed.ends_with(ending));
        let subject = if Path::new(typed).exists() {
            let local = code::read(Path::new(typed), reader, &settings.machine);
            Self::Local(Box::new(local.with_context(|| format!("cannot review {shown}"))?))
        } else if let Some(rest) = typed.strip_prefix("github:") {
            repository(rest.split_once('@').map_or((rest, None), |(path, it)| (path, Some(it))))?
        } else if let Some(path) = typed.strip_prefix("https://github.com/") {
            repository((path, None))
                .context("give that repository as github:OWNER/REPO[@REF], with --subfolder for a folder in it")?
        } else {
            match Self::published(typed)? {
                Some(Self::Url(_)) => {
                    return Ok(Self::Documents {
                        url: shown.into_owned(),
                        documents: Box::new(code::documents(documents)?),
                    });
                }
                Some(subject) if !(is_archive && matches!(subject, Self::Name(_))) => subject,
                _ => bail!("there is no file or folder `{shown}`; give {FORMS}"),
            }
        };
        ensure!(documents.is_empty(), "--docs is for a URL; a package's own documents are read from it");
        Ok(subject)
    }

    /// A package, an image, a URL or a registry name. Gives nothing for a text of another form.
    fn published(typed: &str) -> Result<Option<Self>> {
        let shown = without_secrets(typed);
        let package = |spec| if let Spec::Package(package) = spec { Some(Target::Package(package)) } else { None };
        let target = match typed.split_once(':') {
            Some(("npm", spec)) => package(npm_spec(&word(spec))),
            Some(("pypi", spec)) => package(python_spec(&word(spec))),
            Some(("oci", reference)) => {
                Some(Target::Container(Container::of(Image::parse(reference, Region::FILE_START))))
            }
            Some(("http" | "https", _)) => return Ok(Some(Self::Url(Probed::of(&parse_url(typed)?)))),
            _ => {
                // A namespace is a reversed domain, so it has a dot inside.
                let has_domain = typed.split('/').next().is_some_and(|space| space.trim_matches('.').contains('.'));
                return Ok((mcp_registry::is_valid_name(typed) && shown == typed && has_domain)
                    .then(|| Self::Name(typed.to_owned())));
            }
        };
        let target = target.filter(|target| could_be_published(target) && shown == typed);
        Ok(Some(Self::Artifact(Box::new(
            target.ok_or_else(|| anyhow!("`{shown}` is not a name that its registry could hold"))?,
        ))))
    }
}

fn repository((path, reference): (&str, Option<&str>)) -> Result<Subject> {
    let parsed =
        Repository::parse(&format!("github:{path}")).filter(|_| path.trim_end_matches('/').matches('/').count() == 1);
    let is_reference =
        |it: &str| !it.is_empty() && it.split('/').all(|part| !part.is_empty() && !part.starts_with('.'));
    let parsed = parsed
        .filter(|_| reference.is_none_or(is_reference))
        .context("expected github:OWNER/REPO or github:OWNER/REPO@REF")?;
    Ok(Subject::Repository { link: parsed.to_string(), reference: reference.map(str::to_owned) })
}
