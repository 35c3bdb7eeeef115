//! `mcpassay.toml`: reading it, with errors that name their place.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use jiff::civil::Date;
use mcpassay_checks::policy::{Exception, Level, Policy, SourceLists};
use mcpassay_configs::document::{LineIndex, Span, read_text};
use mcpassay_configs::{Machine, mask_opaque};
use mcpassay_model::Ecosystem;
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::cli::check_named;

pub const FILE_NAME: &str = "mcpassay.toml";
const FORMAT_VERSION: i64 = 1;

/// Only the user's own file may have `trusted_projects`, `models`, `lookups`, `catalog` and `site`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = FILE_NAME)]
pub struct Written {
    #[serde(rename = "version")]
    #[schemars(extend("const" = FORMAT_VERSION))]
    _version: Option<i64>,
    #[schemars(with = "Vec<WrittenException>")]
    accept: Vec<Spanned<WrittenException>>,
    #[schemars(with = "BTreeMap<String, Level>")]
    severity: BTreeMap<Spanned<String>, Level>,
    allow: WrittenLists,
    deny: WrittenLists,
    #[schemars(with = "Option<Vec<String>>")]
    trusted_projects: Option<Spanned<Vec<Spanned<String>>>>,
    #[schemars(with = "Option<String>")]
    models: Option<Spanned<String>>,
    #[schemars(with = "Option<Lookups>")]
    lookups: Option<Spanned<Lookups>>,
    #[schemars(with = "Option<super::catalog::Written>")]
    catalog: Option<Spanned<super::catalog::Written>>,
    #[schemars(with = "Option<super::site::Written>")]
    site: Option<Spanned<super::site::Written>>,
}

/// What only the user's own file may hold.
#[derive(Default)]
pub struct Own {
    pub trusted_projects: Vec<String>,
    pub models: Option<String>,
    pub lookups: Lookups,
    pub catalog: super::catalog::Written,
    pub site: super::site::Written,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Lookups {
    pub addresses: Addresses,
    pub private_packages: Vec<String>,
    pub allow_private: Vec<String>,
    pub ca_file: Option<PathBuf>,
    pub trust_root: Option<PathBuf>,
    pub python: Option<String>,
    pub node: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Addresses {
    pub registry: Option<String>,
    pub npm: Option<String>,
    pub pypi: Option<String>,
    pub osv: Option<String>,
    pub github: Option<String>,
    pub downloads: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenException {
    server: String,
    #[schemars(with = "String")]
    check: Spanned<String>,
    subject: Option<String>,
    file: Option<String>,
    #[schemars(with = "String")]
    reason: Spanned<String>,
    #[schemars(with = "Option<Date>")]
    expires: Option<Spanned<toml::Value>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct WrittenLists {
    #[schemars(with = "Option<Vec<String>>")]
    packages: Option<Vec<Spanned<String>>>,
    images: Option<Vec<String>>,
    #[schemars(with = "Option<Vec<String>>")]
    hosts: Option<Vec<Spanned<String>>>,
}

pub fn user_path(machine: &Machine) -> Option<PathBuf> {
    machine
        .app_config()
        .map(|folder| folder.join("mcpassay").join(FILE_NAME))
        .filter(|path| path.symlink_metadata().is_ok())
}

pub fn read_users(machine: &Machine) -> Result<(Option<Policy>, Own)> {
    let Some(path) = user_path(machine) else { return Ok(Default::default()) };
    read(&path, machine, true).map(|(policy, lookups)| (Some(policy), lookups))
}

pub fn read_policy(path: &Path, machine: &Machine) -> Result<Policy> {
    Ok(read(path, machine, false)?.0)
}

fn read(path: &Path, machine: &Machine, is_users: bool) -> Result<(Policy, Own)> {
    let shown = crate::input::short_path(path, machine);
    let text = read_text(path).with_context(|| format!("cannot read the policy {shown}"))?;
    let lines = LineIndex::new(&text);
    parse(&text, &lines, shown.clone(), is_users).map_err(|(span, message)| {
        let place = lines.region(&span);
        anyhow!("{shown}:{}:{}: {}", place.line, place.column, mask_opaque(&message))
    })
}

type Mistake = (Span, String);

fn parse(text: &str, lines: &LineIndex, path: String, is_users: bool) -> Result<(Policy, Own), Mistake> {
    #[derive(Deserialize)]
    struct Outline {
        version: Option<Spanned<i64>>,
        severity: Option<toml::Value>,
    }
    let mistake = |error: toml::de::Error| (error.span().unwrap_or_default(), error.message().to_owned());
    let Outline { version, severity } = toml::from_str(text).map_err(mistake)?;
    if let Some(version) = version.filter(|it| *it.get_ref() != FORMAT_VERSION) {
        return Err((
            version.span(),
            format!("this release reads version {FORMAT_VERSION} of the format; upgrade mcpassay"),
        ));
    }
    let written: Written = toml::from_str(text).map_err(mistake).map_err(|(span, message)| {
        let is_dotted = severity.iter().filter_map(toml::Value::as_table).flatten().any(|(_, level)| level.is_table());
        (span, message + if is_dotted { "; an id with a dot needs quotes, as in \"CT-1.3\" = \"medium\"" } else { "" })
    })?;
    let own = [
        ("trusted_projects", written.trusted_projects.as_ref().map(Spanned::span)),
        ("models", written.models.as_ref().map(Spanned::span)),
        ("lookups", written.lookups.as_ref().map(Spanned::span)),
        ("catalog", written.catalog.as_ref().map(Spanned::span)),
        ("site", written.site.as_ref().map(Spanned::span)),
    ];
    if let Some((table, span)) = own.into_iter().find_map(|(table, span)| Some((table, span?))).filter(|_| !is_users) {
        return Err((span, format!("this file may hold policy only; `{table}` belongs in your own mcpassay.toml")));
    }
    let policy = Policy {
        path,
        is_trusted: is_users,
        exceptions: written.accept.into_iter().map(|accept| exception(accept, lines)).collect::<Result<_, _>>()?,
        levels: written
            .severity
            .into_iter()
            .map(|(id, level)| Ok((known_check(id)?, level)))
            .collect::<Result<_, _>>()?,
        allow: lists(written.allow)?,
        deny: lists(written.deny)?,
    };
    let trusted = written.trusted_projects.map(Spanned::into_inner).unwrap_or_default();
    // A relative path would trust, or take models from, whichever folder the user happens to be in.
    let is_full = |path: &str| path.starts_with("~/") || Path::new(path).is_absolute();
    let trusted_folder =
        |it| checked(it, is_full, "give a project's folder in full or from `~/`, as in ~/work/app or ~/work/*");
    let models_folder = |it| checked(it, is_full, "give the folder in full or from `~/`, as in ~/models");
    let own = Own {
        trusted_projects: trusted.into_iter().map(trusted_folder).collect::<Result<_, _>>()?,
        models: written.models.map(models_folder).transpose()?,
        lookups: written.lookups.map(Spanned::into_inner).unwrap_or_default(),
        catalog: written.catalog.map(Spanned::into_inner).unwrap_or_default(),
        site: written.site.map(Spanned::into_inner).unwrap_or_default(),
    };
    Ok((policy, own))
}

fn checked(text: Spanned<String>, is_valid: fn(&str) -> bool, advice: &str) -> Result<String, Mistake> {
    if is_valid(text.get_ref()) { Ok(text.into_inner()) } else { Err((text.span(), advice.to_owned())) }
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
    let each = |list: Option<Vec<Spanned<String>>>, is_valid: fn(&str) -> bool, advice: &str| {
        list.map(|list| list.into_iter().map(|it| checked(it, is_valid, advice)).collect()).transpose()
    };
    let has_prefix = |pattern: &str| {
        pattern.starts_with('*')
            || pattern.split_once(':').is_some_and(|(prefix, _)| prefix.parse::<Ecosystem>().is_ok())
    };
    let is_host = |pattern: &str| !pattern.contains('/') && pattern.matches(':').count() != 1;
    Ok(SourceLists::new(
        each(
            written.packages,
            has_prefix,
            "start a package with its source, as in npm:@acme/*, pypi:acme-mcp or git:github.com/acme/*",
        )?,
        written.images,
        each(written.hosts, is_host, "give a host without scheme, port or path, as in *.example.com")?,
    ))
}
