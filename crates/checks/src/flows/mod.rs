//! What it means that an argument reaches a sink: nothing, a guard that holds, the tool's purpose, a lead or a flaw.
//!
//! Nothing here goes by the name of an argument. Its purpose is read from where it stands, and from what the tool says.

mod addresses;
mod code;
mod commands;
mod headers;
mod listeners;
mod offers;
mod paths;
mod purpose;
mod queries;

use std::collections::BTreeMap;

use mcpassay_model::Severity::{self, Medium, Note};
use mcpassay_model::guards::Guards;
use mcpassay_model::reach::{DoubtKind, Judges, Judgment, Reach, Use};
use mcpassay_model::source::FlowKind;

use Meaning::{AnyPathOrLeakyRoot, Breach, Capability, Flaw, Guarded, Lead, Nothing, Undeclared};
use offers::Offers;

pub const JUDGES: Judges = Judges { reaches: judge, listener: listeners::exposure, open_route: listeners::OPEN_ROUTE };

#[derive(Clone, Copy)]
enum Meaning {
    /// The argument cannot steer this sink from where it stands.
    Nothing,
    Guarded(&'static str),
    Capability(&'static str),
    Lead {
        severity: Severity,
        message: &'static str,
        settle: &'static str,
    },
    /// It reads any path, unless the user sets a root, whose test does not hold.
    AnyPathOrLeakyRoot,
    /// A medium flaw, unless the tool declares another use of the same argument.
    Undeclared(&'static str),
    Flaw(Severity, &'static str),
    /// A flaw that crosses a limit which the server means to keep.
    Breach(Severity, &'static str, Limit),
}

#[derive(Clone, Copy, PartialEq)]
enum Limit {
    /// The tool says that it only reads.
    ReadOnly,
    /// The path starts with a folder of the server's.
    Root,
    /// These tests, which do not hold.
    Tests(Guards),
}

const fn lead(message: &'static str, settle: &'static str) -> Meaning {
    Lead { severity: Medium, message, settle }
}

/// Judges each argument of each tool at each sink.
fn judge(reaches: &[Reach<'_>]) -> Vec<Judgment> {
    let meanings: Vec<Meaning> = reaches.iter().map(|reach| meaning(reach, reach.guards)).collect();
    let offers = Offers::of(reaches, &meanings);
    let mut gravest = BTreeMap::new();
    for (index, (reach, alone)) in reaches.iter().zip(meanings).enumerate() {
        let Some(judgment) = judgment(index, reach, offers.weigh(reach, alone)) else { continue };
        let key = (reach.sink, reach.used_as.class(), reach.tool.name, reach.argument);
        let known = gravest.entry(key).or_insert(judgment);
        if gravity(&judgment) > gravity(known) {
            *known = judgment;
        }
    }
    gravest.into_values().collect()
}

fn gravity(judgment: &Judgment) -> impl Ord + use<> {
    (judgment.kind.map(std::cmp::Reverse), judgment.severity)
}

fn meaning(reach: &Reach<'_>, guards: Guards) -> Meaning {
    match under(&Reach { guards, ..*reach }) {
        Flaw(_, message) | Breach(_, message, _) | Undeclared(message) if is_sound(reach, guards | reach.promised) => {
            lead(
                message,
                "Its schema would make it harmless, but the server does not enforce that. Check that your client does.",
            )
        }
        other => other,
    }
}

fn is_sound(reach: &Reach<'_>, guards: Guards) -> bool {
    matches!(under(&Reach { guards, ..*reach }), Guarded(_) | Nothing)
}

fn under(reach: &Reach<'_>) -> Meaning {
    let meaning = at_sink(reach);
    if reach.is_header { headers::header(reach, meaning) } else { meaning }
}

fn at_sink(reach: &Reach<'_>) -> Meaning {
    match reach.used_as {
        _ if reach.guards.has(Guards::HARMLESS) => Guarded("it is a number, or one of the server's own values"),
        Use::Shell => commands::shell(reach),
        Use::Program => commands::program(reach),
        Use::Argument { program, previous, is_after_options } => {
            commands::argument(reach, program, previous, is_after_options)
        }
        Use::Read => paths::path(reach, false),
        Use::Write => paths::path(reach, true),
        Use::Request { follows_redirects } => addresses::address(reach, follows_redirects),
        Use::Browse => addresses::address(reach, true),
        Use::Query { is_single_statement, backslash_escapes } => {
            queries::query(reach, is_single_statement, backslash_escapes)
        }
        Use::Code => code::code(reach),
    }
}

/// A flaw that would vanish if the doubt on its path went the server's way is only a lead.
fn judgment(index: usize, reach: &Reach<'_>, meaning: Meaning) -> Option<Judgment> {
    let is_doubted = reach.guards.is_in_doubt() && is_sound(reach, reach.guards.at_best());
    let doubt = reach.doubt.filter(|_| is_doubted);
    // Services answer with names, paths and addresses of their own all the time.
    if doubt == Some(DoubtKind::Answer) && !is_run(reach.used_as) {
        return None;
    }
    let (kind, severity, message) = match meaning {
        Nothing => return None,
        AnyPathOrLeakyRoot => return judgment(index, reach, paths::LEAKY_ROOT),
        Undeclared(message) => return judgment(index, reach, Flaw(Medium, message)),
        Guarded(guard) => (None, Note, guard),
        Capability(message) if is_indirect(doubt) => (Some(FlowKind::Lead), Note, message),
        Capability(message) => (Some(FlowKind::Capability), Note, message),
        Lead { severity, message, .. } => (Some(FlowKind::Lead), severity, message),
        Flaw(severity, message) | Breach(severity, message, _) if is_doubted => {
            (Some(FlowKind::Lead), severity.min(Medium), message)
        }
        Flaw(severity, message) | Breach(severity, message, _) => (Some(FlowKind::Flaw), severity, message),
    };
    Some(Judgment {
        reach: index,
        kind,
        severity,
        message,
        breaks_boundary: matches!(meaning, Breach(..)),
        weak_tests: if let Breach(.., Limit::Tests(weak)) = meaning { weak } else { Guards::HOST_DENY_LIST },
        settle: if let Lead { settle, .. } = meaning { Some(settle) } else { None },
    })
}

fn is_run(used_as: Use<'_>) -> bool {
    matches!(used_as, Use::Shell | Use::Program | Use::Code)
}

/// Whether what arrives may not be the caller's text at all.
fn is_indirect(doubt: Option<DoubtKind>) -> bool {
    matches!(doubt, Some(DoubtKind::Answer | DoubtKind::Library | DoubtKind::Script | DoubtKind::Order))
}

/// A list of refused words makes an attack harder, and rarely impossible.
fn unless_filtered(reach: &Reach<'_>, severity: Severity) -> Severity {
    if reach.guards.has(Guards::DENY_LIST) { Medium } else { severity }
}
