//! What each package and image should be pinned to.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use mcpassay_checks::remedies::{Unsafe, free_of_malware, has_settled, objection};
use mcpassay_collect::{Collector, Depth, Wanted};
use mcpassay_configs::Inventory;
use mcpassay_model::records::{PackageKey, Project, Records};
use mcpassay_model::{Answer, Ecosystem, Image, Launch, Lookup, Package, Target};

use crate::assess::assess;
use crate::cli::FixArguments;
use crate::commands::review;
use crate::lookup::Lookups;
use crate::report::Report;
use crate::settings::Settings;

/// The most releases that are passed over for being too young or withdrawn.
const MOST_PASSED_OVER: usize = 200;

pub struct Pin {
    /// A version or a digest, or why there is none.
    pub to: Result<String, String>,
    pub is_update: bool,
    pub review: Vec<String>,
}

#[derive(Default)]
pub struct Pins {
    packages: BTreeMap<PackageKey, Pin>,
    images: BTreeMap<String, Pin>,
    pub failures: usize,
}

fn pin(to: Result<String, String>, is_update: bool) -> Pin {
    Pin { to, is_update, review: Vec::new() }
}

/// The newest release after the pinned one that has settled, and is not past the one tagged as the latest.
async fn successor(
    collector: &Collector<'_>,
    package: &Package,
    pinned: &str,
    project: &Project,
) -> Result<Option<String>, String> {
    let Some((latest, _)) = &project.latest else { return Ok(None) };
    let (joint, mut bound) = (if package.ecosystem == Ecosystem::PyPi { "," } else { " " }, format!("<={latest}"));
    for _ in 0..MOST_PASSED_OVER {
        let lookup = collector
            .project(package.ecosystem, &package.canonical_name(), Some(&format!(">{pinned}{joint}{bound}")))
            .await;
        lookup.failure().map_or(Ok(()), |why| Err(why.to_owned()))?;
        match lookup.found().and_then(|it| it.release.as_ref()) {
            None => break,
            Some(release) if has_settled(release, Timestamp::now()) => return Ok(Some(release.version.clone())),
            Some(release) => bound = format!("<{}", release.version),
        }
    }
    Ok(None)
}

impl Pins {
    pub fn look_up(inventory: &Inventory, settings: &Settings, arguments: &FixArguments) -> Result<Self> {
        let (launches, is_offline) = (|| inventory.servers.iter().map(|it| &it.launch), arguments.common.offline);
        let packages: BTreeMap<_, _> =
            launches().flat_map(|it| it.packages()).map(|it| (PackageKey::of(it), it)).collect();
        let lookups = Lookups::new(settings, is_offline, arguments.common.output.quiet)?;
        let mut pins = Self::default();
        let plan = async |collector: Option<&Collector<'_>>| {
            let mut wanted = Wanted::to_depth(Depth::Identity);
            launches().for_each(|launch| wanted.add(launch, &inventory.masker));
            let records =
                if let Some(collector) = collector { collector.collect(wanted).await } else { Records::default() };
            let why_unasked = if is_offline { "offline, and not in the cache" } else { "it cannot be looked up" };
            for (key, package) in packages.iter().filter(|(_, it)| it.ecosystem.has_public_records()) {
                let pinned = package.exact_version();
                if pinned.is_some() && !arguments.update {
                    continue;
                }
                let project = pins.found(records.packages.get(key).map(|it| &it.project), why_unasked, is_offline);
                let project = project.and_then(|it| it.notice.clone().map_or(Ok(it), Err));
                let to = match (project, pinned.zip(collector)) {
                    (Err(why), _) => Some(Err(why)),
                    (Ok(project), Some((pinned, collector))) => {
                        let successor = successor(collector, package, pinned, project).await;
                        pins.failures += usize::from(successor.is_err() && !is_offline);
                        successor.transpose()
                    }
                    (Ok(Project { release: None, .. }), _) => Some(Err("no release fits".into())),
                    (Ok(Project { release: Some(it), .. }), _) => {
                        Some(it.withdrawn.as_ref().map_or(Ok(it.version.clone()), |notice| {
                            Err(format!("{} is withdrawn ({notice})", it.version))
                        }))
                    }
                };
                pins.packages.extend(to.map(|to| (key.clone(), pin(to, pinned.is_some()))));
            }
            if let Some(collector) = collector {
                pins.hold_back_malware(collector, &packages, inventory, is_offline).await;
            }
            for image in launches()
                .flat_map(|it| it.containers())
                .filter_map(|it| it.image.as_ref())
                .filter(|it| it.digest.is_none() || arguments.update)
            {
                let manifest =
                    pins.found(records.images.get(&image.written).map(|it| &it.manifest), why_unasked, is_offline);
                let to = match (manifest, &image.digest) {
                    (Ok(it), Some(_)) => it
                        .tag_moved_to
                        .as_ref()
                        .map(|new| Err(format!("its tag now names {new}, whose age and code cannot be checked"))),
                    (manifest, _) => Some(manifest.map(|it| it.digest.clone())),
                };
                pins.images.extend(to.map(|to| (image.written.clone(), pin(to, image.digest.is_some()))));
            }
        };
        lookups.with_collector(&settings.services, plan)?;
        for (package, pin) in pins
            .packages
            .iter_mut()
            .filter(|(_, pin)| pin.is_update)
            .filter_map(|(key, pin)| Some((packages.get(key)?, pin)))
        {
            pin.review_against(package, settings, is_offline);
        }
        Ok(pins)
    }

    /// Withdraws each pin whose release, or anything in its tree, is malware or could not be looked up.
    async fn hold_back_malware(
        &mut self,
        collector: &Collector<'_>,
        packages: &BTreeMap<PackageKey, &Package>,
        inventory: &Inventory,
        is_offline: bool,
    ) {
        let mut releases = Vec::new();
        for (key, pin) in &mut self.packages {
            if let (Some(&package), Ok(version)) = (packages.get(key), &pin.to) {
                releases.push((Package { version: Some(version.clone()), ..package.clone() }, pin));
            }
        }
        let targets = releases.iter().map(|(release, _)| Target::Package(release.clone())).collect();
        let mut wanted = Wanted::to_depth(Depth::Screening);
        wanted.add(&Launch { targets, ..Launch::default() }, &inventory.masker);
        let records = collector.collect(wanted).await;
        for (release, pin) in releases {
            let unasked = || Err(Unsafe::Unchecked("it cannot be asked about".to_owned()));
            match records.packages.get(&PackageKey::of(&release)).map_or_else(unasked, free_of_malware) {
                Ok(()) => {}
                Err(Unsafe::Malware(what)) => {
                    pin.to = Err(format!("{release} installs known malware ({what}); see `mcpassay check {release}`"));
                }
                Err(Unsafe::Unchecked(why)) => {
                    self.failures += usize::from(!is_offline);
                    pin.to = Err(format!("{release} could not be checked for malware ({why})"));
                }
            }
        }
    }

    fn found<'r, T>(
        &mut self,
        lookup: Option<&'r Lookup<T>>,
        why_unasked: &str,
        is_offline: bool,
    ) -> Result<&'r T, String> {
        match lookup.map(|it| (&it.answer, it.receipts.is_empty())) {
            Some((Answer::Found(found), _)) => Ok(found),
            Some((Answer::Missing, _)) => Err("its registry does not have it".into()),
            Some((Answer::Unknown(why), was_not_asked)) => {
                self.failures += usize::from(!was_not_asked && !is_offline);
                Err(why.clone())
            }
            None => Err(why_unasked.into()),
        }
    }

    pub fn of_package(&self, package: &Package) -> Option<&Pin> {
        self.packages.get(&PackageKey::of(package))
    }

    pub fn of_image(&self, image: &Image) -> Option<&Pin> {
        self.images.get(&image.written)
    }
}

impl Pin {
    /// Notes what the new release changes, and holds it back if a person must look first.
    fn review_against(&mut self, package: &Package, settings: &Settings, is_offline: bool) {
        let Ok(version) = self.to.clone() else { return };
        let new = Package { version: Some(version.clone()), ..package.clone() }.to_string();
        let review = || {
            let inputs = review::inputs(&new, Some(&package.to_string()), &Default::default(), None, settings)?;
            assess(inputs, &Lookups::new(settings, is_offline, true)?, &Default::default())
        };
        let objection = match review() {
            Ok(Report { review: Some(review), servers, .. }) => {
                let comparison = review.acquired.comparison.as_ref();
                self.review =
                    vec![format!("the verdict on {version} is {}", review.conclusion.outcome.verdict.into_str())];
                self.review.extend(
                    comparison
                        .iter()
                        .flat_map(|it| &it.changes)
                        .map(|it| format!("{} {}: {}", it.change, it.kind, it.what)),
                );
                self.review.extend(comparison.iter().flat_map(|it| it.gaps.clone()));
                objection(comparison, servers.iter().flat_map(|server| &server.judgement.findings))
            }
            other => Some(format!(
                "it could not be reviewed ({})",
                other.err().map(|it| format!("{it:#}")).unwrap_or_default()
            )),
        };
        if let Some(objection) = objection {
            self.to = Err(format!(
                "{version} is held back, since {objection}; see `mcpassay review {new} --against {package}`"
            ));
        }
    }
}
