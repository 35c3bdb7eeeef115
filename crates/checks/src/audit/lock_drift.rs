use std::collections::BTreeSet;

use mcpassay_model::Severity::High;
use mcpassay_model::masks::{MASK, without_seals};
use mcpassay_model::text::{and_list, change_strings};
use mcpassay_model::{Code, Package, ServerType};
use serde::Serialize;
use serde_json::json;

use crate::check::{Check, Owasp, Rule, ServerFacts, Verdict, check, rules};
use crate::diff::{Differ, flattened};
use crate::lock::{LockedTool, Observed, Offer, Pin, is_missing_code, is_published, observe};
use crate::seen::tools_of;

pub static CHECK: Check = check! {
    id: "lock.drift",
    title: "Lock drift",
    explanation: "With `audit --locked`: compares each server with what `mcpassay lock` recorded when you approved it. A \
        server can change its tools, and a tag its contents, long after you looked. The finding stays until you accept \
        the change. In a diff, [-this-] was removed and {+this+} added. If something that the lock holds cannot be \
        compared, the run is incomplete, unless `--offline` is why.",
    limits: "A package's hash covers no dependency, and only those that hold its server are locked beside it. A \
        script's does not cover those that are installed for it. A named secret \
        may change freely, since the lock never holds it. Prompts and resources are not locked.",
    applies_to: ServerType::ALL,
    cwe: Some(494),
    owasp: Some(Owasp::TOOL_POISONING),
};

const ACCEPT: &str = "Review the change. If it is sound, accept it with `mcpassay lock --server NAME`.";

rules! {
    SAME = note("LK-1.0", "the server is as the lock has it");
    UNLOCKED = danger("LK-1.1", High, "the server is not in the lock", ACCEPT);
    LAUNCH = danger("LK-1.2", High, "its launch changed", ACCEPT);
    TOOLS = danger("LK-1.3", High, "its tools or instructions changed", ACCEPT);
    CODE = danger("LK-1.4", High, "its code changed", ACCEPT);
    RELEASE = danger("LK-1.5", High, "an unpinned package has a new version", ACCEPT);
    UNRECORDED = danger("LK-1.6", High, "the lock has no record of something that is now known", ACCEPT);
    SWITCHED_ON = danger("LK-1.7", High, "it was approved while switched off, and is now on", ACCEPT);
    REMOVED = danger("LK-1.8", High, "the lock approves a server that is no longer configured", ACCEPT);
    OLD_FORMAT = note("LK-1.9", "it was locked in format 1, which leaves out some of its code; `mcpassay lock` adds that");
}

/// One difference from the lock.
struct Change {
    rule: &'static Rule,
    about: String,
    message: String,
    /// The values that differ.
    basis: Vec<String>,
}

impl Change {
    fn of(rule: &'static Rule) -> Self {
        Self::about(rule, "", rule.title.to_owned())
    }

    fn about(rule: &'static Rule, about: &str, message: String) -> Self {
        Self { rule, about: about.to_owned(), message, basis: vec![about.to_owned()] }
    }

    fn between(self, approved: impl Serialize, now: impl Serialize) -> Self {
        Self { basis: vec![json!(approved).to_string(), json!(now).to_string()], ..self }
    }
}

fn judge(subject: &ServerFacts<'_>, verdict: &mut Verdict<'_>) {
    let server = subject.server;
    let Some(entry) = subject.locked else { return };
    let changes = match &entry.approved {
        _ if entry.is_removed => {
            vec![Change::about(
                &REMOVED,
                &entry.config,
                format!("the lock approves it, and {} no longer has it", entry.config),
            )]
        }
        Some(pin) => compare(subject, pin, observe(subject, entry), verdict),
        None => vec![Change::of(&UNLOCKED)],
    };
    let receipts = receipts(subject);
    let remedy = ACCEPT.replace("NAME", &server.name);
    for Change { rule, about, message, basis } in changes {
        verdict
            .raise(rule, server.region, message)
            .about(about)
            .based_on(basis)
            .citing(&receipts)
            .remedy(remedy.clone());
    }
    if entry.has_unlocked_code {
        verdict.state(&OLD_FORMAT, server.region);
    }
    verdict.otherwise_citing(&SAME, server.region, &receipts);
}

fn receipts(subject: &ServerFacts<'_>) -> Vec<String> {
    let (server, records) = (subject.server, subject.records);
    let of_packages = server
        .launch
        .packages()
        .filter_map(|package| Some(&subject.package_record(package).ok()?.project.receipts[..]));
    let of_images = server
        .launch
        .containers()
        .filter_map(|it| Some(&records.images.get(&it.image.as_ref()?.written)?.manifest.receipts[..]));
    of_packages.chain(of_images).chain(tools_of(server, records).map(|seen| seen.receipts)).collect::<Vec<_>>().concat()
}

fn compare(subject: &ServerFacts<'_>, pin: &Pin, mut now: Observed, verdict: &mut Verdict<'_>) -> Vec<Change> {
    let launch_change = |(field, diff): (String, String)| {
        Change::about(&LAUNCH, &field, format!("its launch changed in {field}: {diff}"))
            .between(pin.launch.get(&field), now.pin.launch.get(&field))
    };
    let mut changes: Vec<Change> =
        Differ::default().fields(&pin.launch, &now.pin.launch).into_iter().map(launch_change).collect();
    let is_relaunched = !changes.is_empty();
    if pin.disabled && !now.pin.disabled {
        changes.push(Change::of(&SWITCHED_ON));
    }

    let approved = comparable_offer(pin, &mut now);
    let tool_changes = match (approved, &now.pin.offer) {
        (Some(old), Some(new)) => offer_changes(old, new, now.tool_gap.is_none(), pin.from_format_1),
        (None, Some(_)) => vec![Change::about(&UNRECORDED, "tools", "the lock has no record of its tools".into())],
        (_, None) => Vec::new(),
    };
    let mut code_changes = code_changes(subject, pin, &now, verdict);
    // Of a launch that changed, it is no news that it starts other code.
    code_changes.retain(|change| {
        !is_relaunched || (pin.code.contains_key(&change.about) && now.pin.code.contains_key(&change.about))
    });
    changes.extend(code_changes);
    changes.extend(tool_changes);

    let misses_local_code = now.misses_local_code_of(pin);
    for (name, reason) in &now.unknown {
        let is_essential = if is_published(name) {
            pin.code.contains_key(name) && subject.records.is_online
        } else {
            misses_local_code || is_missing_code(subject, name)
        };
        verdict.leave_open(format!("{name}: {reason}"), is_essential);
    }
    let is_remote = subject.server.launch.endpoints().next().is_some();
    if let Some(gap) = now.tool_gap.as_ref().filter(|_| approved.is_some() || is_remote) {
        let is_essential = approved.is_some_and(|held| hides_approved_tools(subject, pin, held, &now));
        verdict.leave_open(format!("its tools were not all seen: {gap}"), is_essential);
    }
    changes
}

/// Whether a gap in the tools that were seen keeps those of the lock from being compared, for a reason that the user
/// did not choose.
fn hides_approved_tools(subject: &ServerFacts<'_>, pin: &Pin, held: &Offer, now: &Observed) -> bool {
    let could_be_probed = held.proxied || subject.server.launch.endpoints().any(|endpoint| endpoint.url.is_some());
    if subject.server.disabled || held.from_source || (could_be_probed && !subject.records.is_online) {
        return false;
    }
    // A server may never list all that it offers, and was then approved so.
    let had_gap = held.partial || pin.from_format_1;
    now.pin.offer.as_ref().is_none_or(|seen| !had_gap || held.tools.keys().any(|name| !seen.tools.contains_key(name)))
}

fn code_changes(subject: &ServerFacts<'_>, pin: &Pin, now: &Observed, verdict: &mut Verdict<'_>) -> Vec<Change> {
    let launch = &subject.server.launch;
    // Format 1 took a package runner that is started as a script for the server, and did not record the package.
    let took_runner_for_server =
        pin.from_format_1 && launch.scripts().next().is_none() && pin.code.keys().any(|name| !is_published(name));
    let mut changes = Vec::new();
    for (name, code) in &now.pin.code {
        let Some(held) = pin.code.get(name) else {
            if !took_runner_for_server {
                changes.push(Change::about(&UNRECORDED, name, format!("the lock has no record of {name}")));
            }
            continue;
        };
        let is_floating = |package: &Package| {
            package.exact_version().is_none()
                && *name == format!("{}:{}", package.ecosystem.prefix(), package.canonical_name())
        };
        let rule = if held.version != code.version && launch.packages().any(is_floating) { &RELEASE } else { &CODE };
        if is_published(name) && held.version == code.version && (held.integrity.is_none() || code.integrity.is_none())
        {
            if held.integrity.is_some() {
                verdict.leave_open(format!("the registry gives no hash for {name}"), subject.records.is_online);
            }
        } else if let Some(difference) = difference(held, code) {
            changes.push(Change::about(rule, name, format!("{name} {difference}")).between(held, code));
        }
    }
    if !now.misses_local_code_of(pin) {
        let gone = pin.code.keys().filter(|name| !is_published(name) && !now.pin.code.contains_key(*name));
        changes.extend(gone.map(|name| Change::about(&CODE, name, format!("{name} is gone, or is no longer loaded"))));
    }
    changes
}

fn difference(held: &Code, now: &Code) -> Option<String> {
    let shown = |text: &Option<String>| text.clone().unwrap_or("nothing".into());
    if held.version != now.version {
        Some(format!("is now {}, and was {}", shown(&now.version), shown(&held.version)))
    } else if held.names != now.names {
        let [old, new] = [held, now].map(|code| code.names.iter().collect::<BTreeSet<_>>());
        let news = [("now sets", &new - &old), ("no longer sets", &old - &new)];
        let told = news
            .iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(verb, names)| format!("{verb} {}", and_list(&Vec::from_iter(names))));
        Some(told.collect::<Vec<_>>().join(", and "))
    } else if held.integrity != now.integrity {
        Some(format!("now hashes to {}, and hashed to {}", shown(&now.integrity), shown(&held.integrity)))
    } else {
        None
    }
}

/// The approved tools that those of now are to be compared with. Tools that are read from a package are compared only
/// where its code changed, so that a release of mcpassay which reads more of the same code raises nothing.
fn comparable_offer<'p>(pin: &'p Pin, now: &mut Observed) -> Option<&'p Offer> {
    let is_read = now.pin.offer.as_ref().is_some_and(|offer| offer.from_source);
    match pin.offer.as_ref() {
        Some(approved) if approved.from_source && is_read && pin.code != now.pin.code => Some(approved),
        approved => {
            if is_read {
                (now.pin.offer, now.tool_gap) = (None, Some("the lock has served tools, and none were given".into()));
            }
            approved.filter(|approved| !approved.from_source)
        }
    }
}

/// Format 1 hashed a text with the tokens in it, and stored it with plain masks.
fn is_same_text(old: &LockedTool, new: &LockedTool, is_format_1: bool) -> bool {
    let is_same_but_for_tokens = || {
        let mut plain = new.definition.clone();
        change_strings(&mut plain, &without_seals);
        plain == old.definition && plain.to_string().contains(MASK)
    };
    old.hash == new.hash || (is_format_1 && is_same_but_for_tokens())
}

/// Each tool that changed. A tool is missed only from a list that is whole.
fn offer_changes(old: &Offer, new: &Offer, is_whole: bool, is_format_1: bool) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut differ = Differ::default();
    for name in old.tools.keys().chain(new.tools.keys()).collect::<BTreeSet<_>>() {
        let (old, new) = (old.tools.get(name), new.tools.get(name));
        let message = match (old, new) {
            (Some(old), Some(new)) if !is_same_text(old, new, is_format_1) => {
                let fields = differ.fields(&flattened(&old.definition), &flattened(&new.definition));
                format!(
                    "`{name}` changed: {}",
                    fields.iter().map(|(field, diff)| format!("{field}: {diff}")).collect::<Vec<_>>().join("; ")
                )
            }
            (None, Some(new)) => format!(
                "`{name}` is new: {}",
                crate::poison::quoted(new.definition["description"].as_str().unwrap_or_default())
            ),
            (Some(_), None) if is_whole => format!("`{name}` is gone"),
            _ => continue,
        };
        changes.push(Change::about(&TOOLS, name, message).between(old.map(|it| &it.hash), new.map(|it| &it.hash)));
    }
    let are_instructions_same = match (&old.instructions, &new.instructions) {
        (Some(old), Some(new)) => is_same_text(old, new, is_format_1),
        (old, new) => old.is_none() && new.is_none(),
    };
    if !are_instructions_same {
        let [old, new] = [old, new]
            .map(|offer| offer.instructions.as_ref().and_then(|text| text.definition.as_str()).unwrap_or_default());
        let message = format!("its instructions changed: {}", differ.words(old, new));
        changes.push(Change::about(&TOOLS, "instructions", message).between(old, new));
    }
    changes
}
