//! `verify`: recomputing a bundle's report from its receipts, with no network.

mod ranking;

use std::io;

use anyhow::{Context, Result, bail, ensure};
use mcpassay_checks::METHOD_VERSION;
use mcpassay_collect::gateway::Exchange;
use mcpassay_configs::{MASK, Masker};
use mcpassay_model::ReceiptOutcome;
use mcpassay_model::text::counted;
use serde::Serialize;
use serde_json::Value;

use crate::assess::{Asked, Inputs, assess};
use crate::bundle::{self, Bundle};
use crate::cli::{Format, VerifyArguments};
use crate::gate::Exit;
use crate::lookup::Lookups;
use crate::output::{deliver, write_json};
use crate::report::escape::shorten;
use crate::report::text::page::{BOLD, DIM, GREEN, PLAIN, Page, RED};
use crate::report::{SCHEMA, json};

const MEANING: &str = "This shows that the report follows from the inputs and receipts in the bundle. It does not show \
    that the receipts are what those services really answered: whoever made the bundle could have written them.";

/// The most differences that are shown as text.
const MOST_SHOWN: usize = 20;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Follows,
    DoesNotFollow,
    OtherMethod,
}

#[derive(Serialize)]
struct Verification {
    schema: u32,
    status: Status,
    method: u32,
    clock: Value,
    receipts: usize,
    /// The services that the receipts name, by origin.
    sources: Vec<String>,
    /// The bundle brings a Sigstore trust root of its own.
    own_trust_root: bool,
    problems: Vec<String>,
    meaning: &'static str,
}

pub fn run(arguments: &VerifyArguments) -> Result<Exit> {
    let format = arguments.output.format();
    if !matches!(format, Format::Text | Format::Json) {
        bail!("`verify` writes text or JSON");
    }
    if let Some(snapshot) = ranking::read(&arguments.bundle)? {
        return ranking::run(&snapshot, &arguments.output);
    }
    let verification = verify(&bundle::read(&arguments.bundle)?)?;
    deliver(arguments.output.output.as_deref(), |out, screen| match format {
        Format::Json => write_json(out, screen, &verification),
        _ => describe(&verification, &mut Page::new(out, screen)),
    })?;
    Ok(match verification.status {
        Status::Follows => Exit::Done,
        Status::DoesNotFollow => Exit::Findings,
        Status::OtherMethod => Exit::Incomplete,
    })
}

fn verify(bundle: &Bundle) -> Result<Verification> {
    let exchanges = || {
        bundle.receipts.values().map(|receipt| {
            let body =
                if let ReceiptOutcome::Reply { body, .. } = &receipt.outcome { bundle.bodies.get(body) } else { None };
            Exchange::new(receipt.clone(), body.map(bundle::Body::bytes).unwrap_or_default().into())
        })
    };
    let broken =
        exchanges().zip(bundle.receipts.keys()).filter(|(it, digest)| it.digest != **digest || !it.is_intact());
    let mut problems: Vec<String> = broken
        .map(|(it, _)| format!("the receipt for {} does not match its digest", it.receipt.question.url))
        .collect();
    if problems.is_empty() && bundle.method == METHOD_VERSION {
        let inputs: Inputs =
            serde_json::from_value(bundle.inputs.clone()).context("the bundle's inputs are damaged")?;
        if let Asked::Audit { files, servers, .. } = &inputs.asked {
            let named = servers
                .iter()
                .flat_map(|server| server.approvals.iter().map(|approval| approval.file).chain([server.file]));
            ensure!(
                named.max().is_none_or(|last| last < files.len()),
                "the bundle's inputs are damaged: a server has no file"
            );
        }
        let replay = |masker: &Masker| -> Result<Value> {
            let lookups = Lookups::replaying(bundle.reach, exchanges().collect());
            let mut recomputed = match inputs.asked {
                Asked::Review(_) => crate::report::review::json(&crate::review::assess(&inputs, &lookups)?)?,
                _ => json::value(&assess(&inputs, &lookups, masker)?.report)?,
            };
            // A later release may have the same method.
            recomputed["version"] = bundle.report["version"].clone();
            Ok(recomputed)
        };
        // A config's secret is masked in fetched text too. The bundle does not hold it, but the masks show what it was.
        let recomputed = replay(&Masker::default()).and_then(|plain| {
            let mut secrets = Vec::new();
            masked_pieces(&bundle.report, &plain, &mut secrets);
            if secrets.is_empty() { Ok(plain) } else { replay(&Masker::new(&secrets)?) }
        });
        match recomputed {
            Ok(recomputed) => differences("report", &bundle.report, &recomputed, &mut problems),
            Err(error) => problems.push(format!("no report follows from the receipts: {error}")),
        }
    }
    let origins = bundle
        .receipts
        .values()
        .filter_map(|receipt| Some(url::Url::parse(&receipt.question.url).ok()?.origin().ascii_serialization()));
    Ok(Verification {
        schema: SCHEMA,
        status: match (problems.is_empty(), bundle.method) {
            (false, _) => Status::DoesNotFollow,
            (true, METHOD_VERSION) => Status::Follows,
            (true, _) => Status::OtherMethod,
        },
        method: bundle.method,
        clock: bundle.inputs["clock"].clone(),
        receipts: bundle.receipts.len(),
        sources: origins.collect::<std::collections::BTreeSet<_>>().into_iter().collect(),
        own_trust_root: !bundle.inputs["services"]["trust_root"].is_null(),
        problems,
        meaning: MEANING,
    })
}

/// Collects the text that stands in `plain` where `claimed` has a mask.
fn masked_pieces(claimed: &Value, plain: &Value, found: &mut Vec<String>) {
    match (claimed, plain) {
        (Value::Object(a), Value::Object(_)) => a.iter().for_each(|(key, a)| masked_pieces(a, &plain[key], found)),
        (Value::Array(a), Value::Array(b)) => a.iter().zip(b).for_each(|(a, b)| masked_pieces(a, b, found)),
        (Value::String(a), Value::String(b)) if a != b => {
            let piece = a.split_once(MASK).and_then(|(before, after)| {
                let rest = b.strip_prefix(before)?;
                match after.split_once(MASK) {
                    Some((between, _)) => Some(rest.split_once(between)?.0),
                    None => rest.strip_suffix(after),
                }
            });
            found.extend(piece.filter(|piece| !piece.is_empty() && *piece != MASK).map(str::to_owned));
        }
        _ => {}
    }
}

/// What tells an item of a list from its neighbours.
fn label(item: &Value) -> Option<&str> {
    let names =
        [&item["name"], &item["metadata"]["checklist_id"], &item["check_id"], &item["id"], &item["url"], &item["path"]];
    names.into_iter().filter_map(Value::as_str).find(|name| !name.is_empty())
}

/// Names each claim that is not what the receipts give.
fn differences(path: &str, claimed: &Value, recomputed: &Value, found: &mut Vec<String>) {
    let brief = |value: &Value| shorten(&value.get("message").unwrap_or(value).to_string(), 160);
    match (claimed, recomputed) {
        _ if claimed == recomputed => {}
        (Value::Object(a), Value::Object(b)) => {
            for key in a.keys().chain(b.keys().filter(|key| !a.contains_key(*key))) {
                differences(&format!("{path}.{key}"), &claimed[key], &recomputed[key], found);
            }
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            for (at, (a, b)) in a.iter().zip(b).enumerate() {
                differences(
                    &format!("{path}[{}]", label(b).map_or_else(|| at.to_string(), str::to_owned)),
                    a,
                    b,
                    found,
                );
            }
        }
        (Value::Array(a), Value::Array(b)) => {
            let before = found.len();
            for (items, others, fault) in
                [(a, b, "is claimed, but does not follow"), (b, a, "follows, but is left out")]
            {
                let others: std::collections::HashSet<String> = others.iter().map(Value::to_string).collect();
                let odd = items.iter().filter(|item| !others.contains(&item.to_string()));
                found.extend(
                    odd.map(|item| format!("{path}[{}] {fault}: {}", label(item).unwrap_or_default(), brief(item))),
                );
            }
            found.extend(
                (found.len() == before).then(|| format!("{path} has {} items, but {} follow", a.len(), b.len())),
            );
        }
        _ => found.push(format!("{path} says {}, but the receipts give {}", brief(claimed), brief(recomputed))),
    }
}

fn describe(verification: &Verification, page: &mut Page<'_>) -> io::Result<()> {
    let Verification { problems, method, .. } = verification;
    problems
        .iter()
        .take(MOST_SHOWN)
        .try_for_each(|problem| page.labelled((RED, "does not follow: "), (PLAIN, problem)))?;
    page.gap();
    let (receipts, clock) = (
        counted(verification.receipts, "receipt"),
        verification.clock.as_str().and_then(|time| time.get(..10)).unwrap_or("an unknown day"),
    );
    match verification.status {
        Status::Follows => page.prose(GREEN, &format!("The report of {clock} follows from its {receipts}."))?,
        Status::DoesNotFollow => {
            return page.prose(RED, &format!("The bundle does not verify: {}.", counted(problems.len(), "problem")));
        }
        Status::OtherMethod => {
            let release = format!("was made by method {method}, and this release has method {METHOD_VERSION}");
            return page.prose(
                BOLD,
                &format!("The bundle's {receipts} are intact, but its report cannot be recomputed: it {release}."),
            );
        }
    }
    if !verification.sources.is_empty() {
        page.labelled((DIM, "Sources: "), (PLAIN, &verification.sources.join(", ")))?;
    }
    if verification.own_trust_root {
        page.prose(BOLD, "Its signatures were verified against a trust root of its own, not Sigstore's public one.")?;
    }
    page.prose(DIM, MEANING)
}
