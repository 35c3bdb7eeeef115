//! The checks of where the code comes from: its launch, its dependencies and its origin.

use mcpassay_model::records::{Advisory, Attestation, Rating, Signer};
use mcpassay_model::source::{Built, LockFile};
use mcpassay_model::text::counted;
use mcpassay_model::{Answer, Ecosystem};

use super::comparison::CodeMatch;
use super::grading::{Grading, evidence, found, noted, receipt, sentence, some};
use super::{Case, Material};
use crate::rubric::Evidence;
use crate::rubric::Gravity::{Critical, High, Low, Medium};

const ONLINE: &str = "Review it as `npm:NAME@VERSION` or `pypi:NAME@VERSION`, with the network.";

impl<'c> Case<'c> {
    /// The signer of the release's verified provenance, with the receipts.
    fn signer(&self) -> Option<(&'c Signer, &'c [String])> {
        let provenance = &self.package?.provenance;
        Some((provenance.found()?.signer()?, &provenance.receipts))
    }

    fn proven_tie(&self) -> Option<&'c Built> {
        self.reviewed.source.built.as_ref().filter(|built| built.is_proven())
    }
}

fn tie(built: &Built) -> Evidence {
    receipt(&built.receipts, "tie", &built.sentence())
}

/// Leaves the check unknown if the source that was read may not be that of the program.
pub fn needs_proven_tie(case: &Case<'_>, grading: &mut Grading) {
    if let Some(built) = case.reviewed.source.unproven() {
        let step = "Build it from its source yourself, or ask the publisher for provenance that covers the program.";
        grading.unknown(sentence(&built.sentence()), step, (!built.receipts.is_empty()).then(|| tie(built)));
    }
}

fn compared(published: &CodeMatch) -> Evidence {
    receipt(&published.receipts, &format!("{} {}", published.release, published.is_same()), &published.sentence())
}

pub fn launch(case: &Case<'_>, grading: &mut Grading) {
    let analysis = case.analysis;
    case.findings_of(&["SR-3"]).for_each(|it| grading.weigh(it, format!("In this package {}.", it.message)));
    needs_proven_tie(case, grading);
    if let Some(built) = case.proven_tie() {
        let unread = if case.reviewed.material == Material::Image { "its base image" } else { "the program itself" };
        let reason =
            format!("Provenance ties it to its source, but the steps of its build and {unread} were not read.");
        grading.concern(Medium, reason, [tie(built)]);
    }
    let of_mcpb = case.findings_of(&["MB-2", "MB-3", "UC-1", "FA-1", "CT-1", "CT-2"]).filter(|it| it.is_danger());
    of_mcpb.for_each(|it| grading.weigh(it, format!("In this bundle: {}.", it.message)));
    match (case.reviewed.material, case.reviewed.published.as_ref()) {
        (Material::Release, _) if analysis.mcpb.is_some() => grading.concern(
            Low,
            "The bundle has its registry entry's hash, but no provenance ties it to its source.",
            [receipt(&case.reviewed.receipts, "unattested", "the bundle has no attestation")],
        ),
        (Material::Archive, _) if analysis.mcpb.is_some() => grading.unknown(
            "The bundle was not matched with the hash of a registry entry.",
            "Review it by its registry name, or compare its SHA-256 with the one that its publisher gives.",
            [],
        ),
        (Material::Release | Material::Image | Material::Program, _) => {}
        (_, Some(published)) if published.is_same() => {
            grading.pass(format!("Its code is that of {}, file for file.", published.release), [compared(published)]);
        }
        (_, Some(published)) => {
            let step = format!("Review {}, which is what a launch installs.", published.release);
            grading.unknown(published.sentence(), step, [compared(published)]);
        }
        (Material::Archive, None) => {
            grading.unknown("The archive was not matched with a published release.", ONLINE, [])
        }
        (_, None) => grading.unknown(
            "This is a source tree, and not the published package that a launch installs.",
            ONLINE,
            analysis.hooks.iter().map(noted),
        ),
    }
    if !case.is_pinned {
        grading.concern(
            Low,
            "The launch does not pin this version, so tomorrow it may start other code.",
            [evidence("the scope", "the launch names no exact version")],
        );
    }
    match (case.signer(), case.package.map(|it| &it.provenance)) {
        (Some((signer, receipts)), _) => grading.pass(
            "The archive has its registry's hash, verified provenance, and no install hook.",
            [receipt(receipts, "signer", &format!("built by {}", signer.identity))],
        ),
        (_, Some(lookup)) if lookup.answer == Answer::Missing => {
            let receipts = if lookup.receipts.is_empty() { &case.reviewed.receipts } else { &lookup.receipts };
            grading.concern(
                Low,
                "No provenance ties the archive to its source.",
                [receipt(receipts, "unattested", "the release has no attestation")],
            )
        }
        (_, Some(lookup)) => {
            let why = if let Some(Attestation::Present(why)) = lookup.found() {
                why
            } else {
                lookup.failure().unwrap_or_default()
            };
            grading.unknown(
                format!("Its provenance could not be verified: {why}."),
                "Verify the attestation, or compare the archive with a build of the source.",
                [],
            )
        }
        (None, None) => {}
    }
}

pub fn dependencies(case: &Case<'_>, grading: &mut Grading) {
    let own_tree = case.package.and_then(|it| Some((it.tree.found()?, it.advisories.found()?)));
    // A program's dependencies are its repository's, and the package that starts it has its own besides.
    let is_built = case.reviewed.source.is_of_repository();
    let own = own_tree.iter().flat_map(|(tree, all)| {
        let found = all.found.iter().filter(|(node, _)| *node == 0 || is_built);
        found.map(|(node, it)| (*node == 0, tree.path(*node), it))
    });
    let resolved = case.reviewed.dependencies.found();
    let inherited =
        resolved.iter().flat_map(|(tree, all)| all.found.iter().map(|(node, it)| (false, tree.path(*node), it)));
    let mut advisories: Vec<(bool, String, &Advisory)> = own.collect();
    for found in inherited {
        advisories.extend((!advisories.iter().any(|it| it.2.id == found.2.id)).then_some(found));
    }
    for (is_own, path, advisory) in advisories {
        let release = path.rsplit(" > ").next().unwrap_or_default();
        let name = release.rsplit_once('@').map_or(release, |(name, _)| name);
        let is_indirect = case.analysis.lock.as_ref().is_some_and(|lock| lock.indirect.contains(name));
        let reason =
            format!("{} affects {release}{}.", advisory.id, if is_indirect { ", an indirect dependency" } else { "" });
        let cited =
            [receipt(&advisory.receipts, &advisory.id, &format!("{} in {path}: {}", advisory.id, advisory.summary))];
        // A dependency's flaw may lie in code that the server never reaches.
        match (advisory.rating, is_own) {
            _ if advisory.is_malware => grading.fail(Critical, format!("{} It is known malware.", reason), cited),
            (Some(Rating::Critical), true) => grading.fail(Critical, reason, cited),
            (Some(Rating::Low), true) | (Some(Rating::High), false) => grading.concern(Medium, reason, cited),
            (_, true) => grading.fail(High, reason, cited),
            (Some(Rating::Critical), false) => grading.fail(Medium, reason, cited),
            (_, false) => grading.concern(Low, reason, cited),
        }
    }
    if let Some(folder) = case.analysis.installed_folder() {
        let reason = format!("It holds its own copies of dependencies in {folder}, which were not read.");
        let step = "Compare those copies with the published releases, or review it without them.";
        if case.reviewed.material == Material::Folder {
            grading.concern(Low, reason, [evidence(folder, "is outside the revision")]);
        } else {
            grading.unknown(reason, step, [evidence(folder, "is shipped")]);
        }
    }
    let is_of_helpers = |lock: &LockFile| lock.ecosystem.has_public_records() || lock.ecosystem == Ecosystem::Go;
    if let Some(language) = &case.analysis.other_language
        && case.reviewed.material.deciding_lock(&case.reviewed.source).is_none_or(is_of_helpers)
    {
        let reason = format!("No lock file of its {language} dependencies was read.");
        grading.unknown(reason, "Audit them with that language's own tools.", []);
    }
    let own_failure = case.package.and_then(|it| it.advisories.failure());
    match (
        resolved,
        case.reviewed
            .dependencies
            .failure()
            .or(own_failure)
            .or(resolved.and_then(|(_, it)| it.gaps.first().map(String::as_str))),
    ) {
        (_, Some(why)) => grading.unknown(
            format!("Not every advisory could be looked up: {why}."),
            "Run the review again with the network, or audit an installed copy.",
            [],
        ),
        (Some((tree, _)), None) => {
            let basis =
                case.reviewed.lock.as_ref().map_or("as they resolve today".to_owned(), |file| format!("in {file}"));
            let reason = format!("No advisory is known for {} {basis}.", counted(tree.nodes.len(), "package"));
            grading.pass(&reason, [receipt(&case.reviewed.dependencies.receipts, "clean", &reason)]);
        }
        (None, None) => {}
    }
}

pub fn identity(case: &Case<'_>, grading: &mut Grading) {
    let imitations = || case.findings_of(&["PM-5"]).filter(|it| it.is_danger());
    grading.fail(
        High,
        format!("Its name is in doubt: {}.", some(imitations().map(|it| &it.message))),
        imitations().map(found),
    );
    let release = case.package.and_then(|it| it.release());
    let declared = release.and_then(|it| it.repository.as_ref());
    let entry = case.entry.filter(|entry| release.is_some_and(|it| it.server_names.contains(&entry.name)));
    match (case.signer(), declared, entry) {
        (Some((Signer { repository: Some(built_in), .. }, receipts)), declared, _) => {
            let cited = [receipt(receipts, "signer", &format!("the signer's repository is {built_in}"))];
            match declared.filter(|it| it.key() != built_in.key()) {
                Some(other) => grading.concern(
                    Medium,
                    format!("It names {other} as its source, but was built in {built_in}."),
                    cited,
                ),
                None => grading.pass(format!("Verified provenance shows that it was built in {built_in}."), cited),
            }
        }
        _ if let Some(built) = case.proven_tie() => {
            grading.pass(sentence(&built.sentence()), [tie(built)]);
        }
        (_, _, Some(entry)) => {
            let receipts = case.package.map_or(&case.reviewed.receipts, |it| &it.project.receipts);
            grading.pass(
                format!("The package and the registry entry {} name each other.", entry.name),
                [receipt(receipts, "entry", "the release declares the entry's name")],
            );
        }
        _ if let Some(published) = case
            .reviewed
            .published
            .as_ref()
            .filter(|it| it.is_same() && case.reviewed.material == Material::Repository) =>
        {
            grading.pass(format!("The commit's code is that of {}.", published.release), [compared(published)]);
        }
        _ => {
            let step = if case.package.is_some() {
                "Confirm from the vendor's own site that this is their package."
            } else {
                ONLINE
            };
            grading.unknown("No second source bears out who made this revision.", step, []);
        }
    }
}
