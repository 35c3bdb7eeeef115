use std::collections::{BTreeMap, BTreeSet};

use mcpassay_model::Severity::{High, Medium};
use mcpassay_model::{Package, ServerType};
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::check::{Check, Owasp, Rule, Subject, Verdict, rules};
use crate::lock::{Observed, Offer, Pin, observe};
use crate::seen::tools_of;

pub static CHECK: Check = Check {
    id: "lock.drift",
    title: "Lock drift",
    explanation: "With `audit --locked`: compares each server with what `mcpassay lock` recorded when you approved it. A \
        server can change its tools, and a tag its contents, long after you looked. The finding stays until you accept \
        the change. In a diff, [-this-] was removed and {+this+} added.",
    limits: "A script's hash covers that file, not what it imports, and a package's not its dependencies. A secret may \
        change freely, since the lock never holds it. Prompts and resources are not locked.",
    example: None,
    applies_to: ServerType::ALL,
    cwe: Some(494),
    owasp: Some(Owasp::TOOL_POISONING),
    online: false,
    rules: RULES,
    judge,
};

const ACCEPT: &str = "Review the change. If it is sound, accept it with `mcpassay lock --server NAME`.";

rules! {
    SAME = note("LK-1.0", "the server is as the lock has it");
    UNLOCKED = danger("LK-1.1", High, "the server is not in the lock", ACCEPT);
    LAUNCH = danger("LK-1.2", High, "its launch changed", ACCEPT);
    TOOLS = danger("LK-1.3", High, "its tools or instructions changed", ACCEPT);
    CODE = danger("LK-1.4", High, "its code changed", ACCEPT);
    RELEASE = danger("LK-1.5", Medium, "an unpinned package has a new version", ACCEPT);
    UNRECORDED = danger("LK-1.6", High, "the lock has no record of something that is now known", ACCEPT);
}

fn judge(subject: &Subject<'_>, verdict: &mut Verdict<'_>) {
    let server = subject.server;
    let Some(locked) = &subject.locked else { return };
    let mut changes: Vec<(&Rule, String, String)> = Vec::new();
    let mut now = observe(subject);
    if let Some(pin) = locked.pin(server) {
        let approved = comparable_offer(pin, &mut now);
        let launch = differences(&pin.launch, &now.pin.launch).into_iter();
        changes.extend(launch.map(|(field, diff)| (&LAUNCH, format!("its launch changed in {field}: {diff}"), field)));
        let is_relaunched = !changes.is_empty();
        let tool_changes = approved
            .zip(now.pin.offer.as_ref())
            .map(|(old, new)| offer_changes(old, new, now.tool_gap.is_none()))
            .unwrap_or_default();
        for (name, code) in &now.pin.code {
            let is_floating =
                |package: &Package| package.exact_version().is_none() && name.ends_with(&package.canonical_name());
            let shown = |text: &Option<String>| text.clone().unwrap_or("nothing".into());
            changes.extend(match pin.code.get(name) {
                None if is_relaunched => None,
                None => Some((&UNRECORDED, format!("the lock has no record of {name}"), name.clone())),
                Some(old) if old.version != code.version => {
                    let rule = if tool_changes.is_empty() && server.launch.packages().any(is_floating) {
                        &RELEASE
                    } else {
                        &CODE
                    };
                    Some((
                        rule,
                        format!("{name} is now {}, and was {}", shown(&code.version), shown(&old.version)),
                        name.clone(),
                    ))
                }
                Some(old) if old.integrity.is_some() && code.integrity.is_some() && old.integrity != code.integrity => {
                    Some((
                        &CODE,
                        format!(
                            "{name} now hashes to {}, and hashed to {}",
                            shown(&code.integrity),
                            shown(&old.integrity)
                        ),
                        name.clone(),
                    ))
                }
                Some(old) => {
                    old.integrity
                        .iter()
                        .filter(|_| code.integrity.is_none())
                        .for_each(|_| verdict.cannot_tell(format!("the registry gives no hash for {name}")));
                    None
                }
            });
        }
        changes.extend(tool_changes.into_iter().map(|(tool, message)| (&TOOLS, message, tool)));
        if approved.is_none() && now.pin.offer.is_some() {
            changes.push((&UNRECORDED, "the lock has no record of its tools".into(), "tools".into()));
        }
        now.unknown.iter().for_each(|(name, reason)| verdict.cannot_tell(format!("{name}: {reason}")));
        if let Some(gap) = now.tool_gap.filter(|_| approved.is_some() || server.launch.endpoints().next().is_some()) {
            verdict.cannot_tell(format!("its tools were not all seen: {gap}"));
        }
    } else {
        changes.push((&UNLOCKED, UNLOCKED.title.to_owned(), String::new()));
    }
    let of_packages = server
        .launch
        .packages()
        .filter_map(|package| Some(&subject.package_record(package).ok()?.project.receipts[..]));
    let of_images = server
        .launch
        .containers()
        .filter_map(|it| Some(&subject.records.images.get(&it.image.as_ref()?.written)?.manifest.receipts[..]));
    let receipts = of_packages
        .chain(of_images)
        .chain(tools_of(server, subject.records).map(|seen| seen.receipts))
        .collect::<Vec<_>>()
        .concat();
    for (rule, message, about) in changes {
        verdict
            .raise(rule, server.region, message)
            .about(about)
            .citing(&receipts)
            .remedy(ACCEPT.replace("NAME", &server.name));
    }
    verdict.otherwise_citing(&SAME, server.region, &receipts);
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

/// Each tool that changed, with what to say of it. A tool is missed only from a list that is whole.
fn offer_changes(old: &Offer, new: &Offer, is_whole: bool) -> Vec<(String, String)> {
    let mut changes = Vec::new();
    for name in old.tools.keys().chain(new.tools.keys()).collect::<BTreeSet<_>>() {
        let message = match (old.tools.get(name), new.tools.get(name)) {
            (Some(old), Some(new)) if old.hash != new.hash => {
                let fields = differences(&flattened(&old.definition), &flattened(&new.definition));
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
        changes.push((name.clone(), message));
    }
    if old.instructions_hash() != new.instructions_hash() {
        let [old, new] = [old, new]
            .map(|offer| offer.instructions.as_ref().and_then(|text| text.definition.as_str()).unwrap_or_default());
        changes.push(("instructions".into(), format!("its instructions changed: {}", word_diff(old, new))));
    }
    changes
}

/// Each value of a definition by its path.
fn flattened(definition: &Value) -> BTreeMap<String, String> {
    fn walk(value: &Value, path: String, found: &mut BTreeMap<String, String>) {
        match value {
            Value::Object(members) if !members.is_empty() && path.len() < 200 => {
                members.iter().for_each(|(key, it)| walk(it, format!("{path}.{key}"), found))
            }
            _ => {
                _ = found.insert(
                    path.trim_start_matches('.').to_owned(),
                    value.as_str().map_or_else(|| value.to_string(), str::to_owned),
                )
            }
        }
    }
    let mut found = BTreeMap::new();
    walk(definition, String::new(), &mut found);
    found
}

fn differences(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> Vec<(String, String)> {
    let changed = old.keys().chain(new.keys()).filter(|key| old.get(*key) != new.get(*key)).collect::<BTreeSet<_>>();
    changed
        .into_iter()
        .map(|key| {
            (key.clone(), word_diff(old.get(key).map_or("", String::as_str), new.get(key).map_or("", String::as_str)))
        })
        .collect()
}

/// A diff by words, with long unchanged stretches cut.
fn word_diff(old: &str, new: &str) -> String {
    const CONTEXT: usize = 30;
    /// A diff takes quadratic time at worst, so only this much around the change is compared.
    const LONGEST: usize = 4000;
    let shared = old.floor_char_boundary(
        old.bytes().zip(new.bytes()).take_while(|(a, b)| a == b).count().saturating_sub(LONGEST / 2),
    );
    let [old, new] = [old, new].map(|text| &text[shared..text.floor_char_boundary(shared + LONGEST)]);
    let diff = TextDiff::from_words(old, new);
    let words: Vec<_> = diff.iter_all_changes().collect();
    let runs = words.chunk_by(|a, b| a.tag() == b.tag()).map(|run| {
        let text: String = run.iter().map(|word| word.value()).collect();
        match run[0].tag() {
            ChangeTag::Delete => format!("[-{text}-]"),
            ChangeTag::Insert => format!("{{+{text}+}}"),
            ChangeTag::Equal if text.len() > CONTEXT * 2 => format!(
                "{}…{}",
                &text[..text.floor_char_boundary(CONTEXT)],
                &text[text.ceil_char_boundary(text.len() - CONTEXT)..]
            ),
            ChangeTag::Equal => text,
        }
    });
    runs.collect()
}
