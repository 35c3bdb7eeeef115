use std::collections::HashSet;

use mcpassay_model::Severity::{High, Medium};
use mcpassay_model::source::{ListedHash, Mcpb, Place};
use mcpassay_model::text::counted;

use crate::check::{Check, Owasp, Read, ServerFacts, Verdict, check, rules};

pub static CHECK: Check = check! {
    id: "mcpb.manifest",
    title: "MCPB bundles",
    explanation: "Compares the tools that a bundle's manifest declares with those in its code. The manifest is what a client \
        shows you before you install it, and the model gets the others too. Also compares a downloaded bundle with the hash \
        in its registry entry, and reads how the manifest treats its sensitive settings.",
    limits: "Tools are compared by name. Those of a compiled program are not known. A signature is not verified.",
    applies_to: super::READABLE,
    cwe: Some(912),
    owasp: Some(Owasp::SUPPLY_CHAIN),
};

const DECLARE: &str = "Read what it does before you install the bundle. Its author should list it under `tools`.";

rules! {
    AGREES = note("MB-1.0", "the manifest accounts for every tool in the code");
    UNDECLARED = danger("MB-1.1", Medium, "a tool that the manifest does not declare", DECLARE);
    UNLISTED = advice("MB-1.1", Medium, "the manifest has no list of tools", "Read the tools with `mcpassay review` before you install the bundle.");
    LACKING = note("MB-1.2", "a declared tool is not in the code");
    HASHED = note("MB-2.0", "the bundle has the hash that its registry entry gives");
    WRONG_HASH = danger("MB-2.1", High, "the bundle does not have the hash that its registry entry gives", "Do not install it, and tell its publisher.");
    NO_HASH = danger("MB-2.2", Medium, "the registry entry gives no hash for the bundle", "Install only a copy that you have reviewed. Its publisher should add `fileSha256`.");
    SIGNED = note("MB-2.3", "the bundle has a signature, which was not verified");
    DEFAULT = danger("MB-3.1", Medium, "a sensitive setting has a default", "Give it a value of your own. If the default is a real secret, its owner should rotate it.");
    IN_ARGUMENTS = advice("MB-3.2", Medium, "a sensitive setting is passed as an argument", "Other users of the machine can read a command line. Its author should pass it in `env`.");
}

fn judge(subject: &ServerFacts<'_>, verdict: &mut Verdict<'_>) {
    for read in crate::seen::sources_of(subject.server) {
        let Some(mcpb) = &read.0.analysis.mcpb else { continue };
        compare_tools(read, mcpb, verdict);
        let hash = mcpb.listed_hash.map(|hash| match hash {
            ListedHash::Matches => &HASHED,
            ListedHash::Differs => &WRONG_HASH,
            ListedHash::Absent => &NO_HASH,
        });
        for rule in hash.into_iter().chain(mcpb.is_signed.then_some(&SIGNED)) {
            verdict.raise_in(read, rule, &Place::of_file(Mcpb::MANIFEST), rule.title.into());
        }
        for setting in &mcpb.sensitive {
            let rules = [setting.has_default.then_some(&DEFAULT), setting.is_in_arguments.then_some(&IN_ARGUMENTS)];
            for rule in rules.into_iter().flatten() {
                let message = format!("{}: `{}`", rule.title, setting.name);
                verdict.raise_in(read, rule, &setting.place, message).about(&setting.name);
            }
        }
    }
}

fn compare_tools(read: Read<'_>, mcpb: &Mcpb, verdict: &mut Verdict<'_>) {
    let (analysis, manifest) = (&read.0.analysis, Place::of_file(Mcpb::MANIFEST));
    let declared: HashSet<_> = mcpb.tools.iter().flatten().map(|tool| &tool.name).collect();
    // A name with `…` is partly made at run time.
    let is_undeclared = |name: &String| !mcpb.generates_tools && !declared.contains(name) && !name.contains('…');
    let undeclared: Vec<_> = analysis.distinct_tools().filter(|tool| is_undeclared(&tool.name)).collect();
    if mcpb.tools.is_some() {
        for tool in &undeclared {
            let message = format!("the manifest does not declare the tool `{}`", tool.name);
            verdict.raise_in(read, &UNDECLARED, &tool.place, message).about(&tool.name).tool = Some(tool.name.clone());
        }
    } else if !undeclared.is_empty() {
        let message = format!("{}, and the code has {}", UNLISTED.title, counted(undeclared.len(), "tool"));
        verdict.raise_in(read, &UNLISTED, &manifest, message);
    }
    if let Some(gap) = analysis.tool_gaps.first() {
        return verdict.cannot_tell(format!("not all its tools are known: {gap}"));
    }
    let real: HashSet<_> = analysis.tools.iter().map(|tool| &tool.name).collect();
    for tool in mcpb.tools.iter().flatten().filter(|tool| !real.contains(&tool.name)) {
        let message = format!("the manifest declares `{}`, which is not in the code", tool.name);
        verdict.raise_in(read, &LACKING, &tool.place, message).about(&tool.name);
    }
    if undeclared.is_empty() {
        verdict.raise_in(read, &AGREES, &manifest, AGREES.title.into());
    }
}
