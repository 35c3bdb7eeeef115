//! `mcpassay.toml`: finding the files that apply, and reading them with errors that name their place.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use jiff::civil::Date;
use mcpassay_checks::policy::{Exception, Level, Policies, Policy, SourceLists};
use mcpassay_configs::document::{LineIndex, Span, read_text};
use mcpassay_configs::{Machine, Origin, mask_opaque};
use mcpassay_model::Ecosystem;
use serde::Deserialize;
use toml::Spanned;

use crate::cli::{AuditArguments, check_named};

const FILE_NAME: &str = "mcpassay.toml";
const FORMAT_VERSION: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    #[serde(rename = "version")]
    _version: Option<i64>,
    #[serde(default)]
    accept: Vec<Spanned<WrittenException>>,
    #[serde(default)]
    severity: BTreeMap<Spanned<String>, Level>,
    #[serde(default)]
    allow: WrittenLists,
    #[serde(default)]
    deny: WrittenLists,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenException {
    server: String,
    check: Spanned<String>,
    subject: Option<String>,
    file: Option<String>,
    reason: Spanned<String>,
    expires: Option<Spanned<toml::Value>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenLists {
    packages: Option<Vec<Spanned<String>>>,
    images: Option<Vec<String>>,
    hosts: Option<Vec<Spanned<String>>>,
}

/// The policies of a run.
#[derive(Debug, Default)]
pub struct PolicySet {
    user: Option<Policy>,
    projects: Vec<Policy>,
    /// For each config file, the index of its project's policy.
    by_file: Vec<Option<usize>>,
    /// Why some policies could not be applied.
    pub unread: Vec<String>,
}

impl PolicySet {
    pub fn load(machine: &Machine, origins: &[Origin], arguments: &AuditArguments) -> Result<Self> {
        let user_path = machine
            .app_config()
            .map(|folder| folder.join("mcpassay").join(FILE_NAME))
            .filter(|path| path.symlink_metadata().is_ok());
        let mut set =
            Self { user: user_path.as_deref().map(|path| read(path, machine)).transpose()?, ..Self::default() };
        if let Some(path) = &arguments.policy {
            return Ok(Self { projects: vec![read(path, machine)?], by_file: vec![Some(0); origins.len()], ..set });
        }
        let mut known: HashMap<PathBuf, usize> = HashMap::new();
        for origin in origins.iter().filter(|_| !arguments.no_project_policy) {
            let path = project_policy(origin, machine).filter(|path| Some(path) != user_path.as_ref());
            if let Some(path) = path.as_ref().filter(|path| !known.contains_key(*path)) {
                known.insert(path.clone(), set.projects.len());
                // Some other project that a client once opened must not stop the audit of a whole machine.
                let is_asked_for = !arguments.common.paths.is_empty()
                    || path.parent().is_some_and(|folder| machine.current_folder.starts_with(folder));
                set.projects.push(match read(path, machine) {
                    Ok(policy) => policy,
                    Err(error) if is_asked_for => {
                        return Err(error.context("a project's policy is invalid (--no-project-policy ignores it)"));
                    }
                    Err(error) => {
                        set.unread.push(format!("a project's policy was ignored: {error:#}"));
                        Policy { path: crate::report::short_path(path, machine), ..Policy::default() }
                    }
                });
            }
            set.by_file.push(path.and_then(|path| known.get(&path).copied()));
        }
        Ok(set)
    }

    pub fn for_file(&self, file: usize) -> Policies<'_> {
        let project = self.by_file.get(file).and_then(|index| self.projects.get((*index)?));
        Policies { user: self.user.as_ref(), project }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Policy> {
        self.user.iter().chain(&self.projects)
    }
}

/// The outermost policy above a project's config, up to its repository's root or else to the folder being audited.
/// One further in could otherwise cancel it.
fn project_policy(origin: &Origin, machine: &Machine) -> Option<PathBuf> {
    let audited = origin.audited_folder.as_deref()?;
    let start = origin.path.as_deref().and_then(Path::parent).unwrap_or(audited);
    let is_project = |folder: &&Path| !machine.home.as_ref().is_some_and(|home| home.starts_with(folder));
    let current =
        Some(machine.current_folder.as_path()).filter(|current| audited.starts_with(current)).filter(is_project);
    let top = audited
        .ancestors()
        .take_while(is_project)
        .find(|folder| folder.join(".git").exists())
        .or(current)
        .unwrap_or(audited);
    start
        .ancestors()
        .take_while(|folder| folder.starts_with(top))
        .map(|folder| folder.join(FILE_NAME))
        .filter(|path| path.symlink_metadata().is_ok())
        .last()
}

fn read(path: &Path, machine: &Machine) -> Result<Policy> {
    let shown = crate::report::short_path(path, machine);
    let text = read_text(path).with_context(|| format!("cannot read the policy {shown}"))?;
    let lines = LineIndex::new(&text);
    parse(&text, &lines, shown.clone()).map_err(|(span, message)| {
        let place = lines.region(&span);
        anyhow!("{shown}:{}:{}: {}", place.line, place.column, mask_opaque(&message))
    })
}

type Mistake = (Span, String);

fn parse(text: &str, lines: &LineIndex, path: String) -> Result<Policy, Mistake> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Option<Spanned<i64>>,
    }
    let mistake = |error: toml::de::Error| (error.span().unwrap_or_default(), error.message().to_owned());
    if let Some(version) =
        toml::from_str::<Versioned>(text).map_err(mistake)?.version.filter(|it| *it.get_ref() != FORMAT_VERSION)
    {
        return Err((
            version.span(),
            format!("this release reads version {FORMAT_VERSION} of the format; upgrade mcpassay"),
        ));
    }
    let written: Written = toml::from_str(text).map_err(|error| {
        let (span, message) = mistake(error);
        let is_dotted =
            text.get(..span.start).is_some_and(|before| before.contains("[severity]")) && message.contains("variant");
        (
            span,
            if is_dotted {
                format!("{message}; an id with a dot needs quotes, as in \"CT-1.3\" = \"medium\"")
            } else {
                message
            },
        )
    })?;
    Ok(Policy {
        path,
        exceptions: written.accept.into_iter().map(|accept| exception(accept, lines)).collect::<Result<_, _>>()?,
        levels: written
            .severity
            .into_iter()
            .map(|(id, level)| Ok((known_check(id)?, level)))
            .collect::<Result<_, _>>()?,
        allow: lists(written.allow)?,
        deny: lists(written.deny)?,
    })
}

fn known_check(id: Spanned<String>) -> Result<String, Mistake> {
    check_named(id.get_ref()).map_err(|message| (id.span(), message))?;
    Ok(id.into_inner())
}

fn exception(written: Spanned<WrittenException>, lines: &LineIndex) -> Result<Exception, Mistake> {
    let region = lines.region(&written.span());
    let WrittenException { server, check, subject, file, reason, expires } = written.into_inner();
    if reason.get_ref().trim().is_empty() {
        return Err((reason.span(), "an exception needs a reason".into()));
    }
    let date = |value: Spanned<toml::Value>| {
        let text =
            value.get_ref().as_str().map(str::to_owned).or_else(|| Some(value.get_ref().as_datetime()?.to_string()));
        text.and_then(|text| text.parse::<Date>().ok())
            .ok_or_else(|| (value.span(), "expected a date such as 2027-03-31".into()))
    };
    Ok(Exception {
        server,
        check: known_check(check)?,
        subject,
        file,
        reason: reason.into_inner(),
        expires: expires.map(date).transpose()?,
        region,
    })
}

fn lists(written: WrittenLists) -> Result<SourceLists, Mistake> {
    let checked = |list: Option<Vec<Spanned<String>>>, is_valid: fn(&str) -> bool, advice: &str| {
        let check = |item: Spanned<String>| {
            if is_valid(item.get_ref()) { Ok(item.into_inner()) } else { Err((item.span(), advice.to_owned())) }
        };
        list.map(|list| list.into_iter().map(check).collect::<Result<Vec<_>, _>>()).transpose()
    };
    let has_prefix = |pattern: &str| {
        let prefix = pattern.split_once(':').map(|(prefix, _)| prefix);
        pattern.starts_with('*') || Ecosystem::ALL.iter().any(|ecosystem| prefix == Some(ecosystem.prefix()))
    };
    let is_host = |pattern: &str| !pattern.contains('/') && pattern.matches(':').count() != 1;
    Ok(SourceLists::new(
        checked(
            written.packages,
            has_prefix,
            "start a package with its source, as in npm:@acme/*, pypi:acme-mcp or git:github.com/acme/*",
        )?,
        written.images,
        checked(written.hosts, is_host, "give a host without scheme, port or path, as in *.example.com")?,
    ))
}
