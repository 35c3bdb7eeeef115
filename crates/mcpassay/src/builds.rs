//! From a compiled program or an image to the repository that it is said to be built from.

use std::collections::BTreeSet;

use mcpassay_analysis::package::{MAX_ARCHIVE_BYTES, folder_of, name_of};
use mcpassay_collect::{Archive, ArchiveFault, Collector, Origin};
use mcpassay_model::records::ImageRecord;
use mcpassay_model::source::{Analysis, Built, Compiled, GoBuild, NoSource, Source, Tie};
use mcpassay_model::{Ecosystem, Image, Package, Region};

use crate::sources::{Reader, TURNS};

/// Why no source was read, with the service's own words if it failed.
type Failure = (NoSource, String);

/// One search for a source.
struct Search<'s> {
    reader: Reader<'s>,
    collector: Option<&'s Collector<'s>>,
    built: Built,
    /// The artifact's name without its version, by which its folder in a repository is known.
    name: &'s str,
    go: Option<GoBuild>,
}

impl Reader<'_> {
    /// The source of an image, or why it cannot be had.
    pub async fn read_image(self, collector: &Collector<'_>, image: &Image, record: &ImageRecord) -> Source {
        let _turn = TURNS.acquire().await;
        let mut search = Search::new(self, Some(collector), format!("oci:{}", image.written), &image.repository);
        search.built.receipts = [&record.manifest.receipts[..], &record.signatures.receipts].concat();
        let read = match (Origin::of_image(image, record), record.manifest.failure()) {
            (None, Some(reason)) => Err((NoSource::Unavailable, reason.to_owned())),
            (origin, _) => search.first_of(Vec::from_iter(origin)).await,
        };
        search.finish(Source::default(), read)
    }

    /// Puts the source of its program in the place of a release that only starts one.
    pub async fn with_built_source(
        self,
        own: Source,
        collector: &Collector<'_>,
        (package, version): (&Package, &str),
    ) -> Source {
        let Some(compiled) = self.program_of(&own) else { return own };
        let release = Package { version: Some(version.to_owned()), ..package.clone() };
        let reader = Reader { subfolder: None, ..self };
        let mut search = Search::new(reader, Some(collector), release.to_string(), &package.name);
        let read = Box::pin(search.of_release(collector, &release, version, compiled, &own)).await;
        search.finish(own, read)
    }

    /// The same for a program, an archive or a bundle of which no provenance is known.
    pub async fn with_claimed_source(self, own: Source, collector: Option<&Collector<'_>>, name: &str) -> Source {
        let Some(compiled) = self.program_of(&own) else { return own };
        let mut search = Search::new(self, collector, name.to_owned(), name);
        if let Compiled::Inside { go, .. } = compiled {
            search.go.clone_from(go);
        }
        let module = search.go.as_ref().map(|go| Package::new(Ecosystem::Go, &go.module, None, Region::FILE_START));
        let manifest = &own.analysis.manifest;
        let named = manifest.ecosystem.zip(manifest.name.as_deref());
        let package = named.map(|(ecosystem, name)| Package::new(ecosystem, name, None, Region::FILE_START));
        for (collector, package) in [module, package].iter().filter_map(|it| collector.zip(it.as_ref())) {
            if collector.is_private(package).await {
                return search.finish(own, Err((NoSource::Private, String::new())));
            }
        }
        let read = search.first_of(search.claims(&own.analysis)).await;
        search.finish(own, read)
    }

    fn program_of(self, own: &Source) -> Option<&Compiled> {
        own.analysis.compiled.as_ref().filter(|_| !self.stops_at_programs)
    }
}

impl<'s> Search<'s> {
    fn new(reader: Reader<'s>, collector: Option<&'s Collector<'s>>, artifact: String, name: &'s str) -> Self {
        let built = Built {
            artifact,
            tie: Tie::None,
            repository: None,
            revisions: Vec::new(),
            commit: None,
            folder: None,
            cause: None,
            gap: None,
            receipts: Vec::new(),
        };
        Self { reader, collector, built, name, go: None }
    }

    /// What the artifact says of itself.
    fn claims(&self, own: &Analysis) -> Vec<Origin> {
        let (repository, version) = (own.manifest.repository.as_deref(), own.manifest.version.as_deref());
        let by_build = self.go.as_ref().and_then(|go| Origin::of_go(go, repository));
        by_build.into_iter().chain(repository.zip(version).and_then(|it| Origin::of_version(it.0, it.1))).collect()
    }

    async fn of_release(
        &mut self,
        collector: &Collector<'_>,
        release: &Package,
        version: &str,
        compiled: &Compiled,
        own: &Source,
    ) -> Result<Source, Failure> {
        if collector.is_private(release).await {
            return Err((NoSource::Private, String::new()));
        }
        let (is_covered, platforms) = match compiled {
            Compiled::Inside { file, go } => {
                self.go.clone_from(go);
                (own.followed.iter().all(|it| !file.starts_with(&it.path)), &[][..])
            }
            Compiled::PerPlatform(platforms) => (self.read_platform(collector, platforms).await?, &platforms[..]),
            Compiled::Downloaded => (false, &[][..]),
        };
        let attested = collector.attested_origin(release, version, platforms).await;
        let mut origins = self.claims(&own.analysis);
        if let Some(origin) = attested.found().cloned() {
            let agrees = self.go.as_ref().is_none_or(|go| origin.agrees_with(go));
            let tie = if is_covered && agrees { origin.tie } else { Tie::PartialProvenance };
            // A workflow may only have packed a program that was built elsewhere.
            let before = origins.iter().filter(|it| !agrees && it.tie != Tie::VersionTag).count();
            origins.insert(before, Origin { tie, ..origin });
        }
        self.built.receipts.extend(attested.receipts);
        self.first_of(origins).await
    }

    /// Reads the build information of one platform's program. Gives whether a program was seen.
    async fn read_platform(&mut self, collector: &Collector<'_>, platforms: &[String]) -> Result<bool, Failure> {
        let release = collector.platform_release(platforms).await;
        self.built.receipts.extend(release.receipts);
        let release = release.answer.into_result().map_err(|reason| (NoSource::Unavailable, reason))?;
        let Some(package @ Package { version: Some(version), .. }) = &release else { return Ok(false) };
        let (fetched, fault) = collector.checked_archive(package, version, MAX_ARCHIVE_BYTES).await;
        self.built.receipts.extend(fetched.receipts);
        let archive = match (fetched.answer.into_result(), fault) {
            (Ok(Some(archive)), _) => archive,
            (Err(reason), None | Some(ArchiveFault::WrongHash)) => return Err((NoSource::Unavailable, reason)),
            _ => return Ok(false),
        };
        let compiled = self.reader.source_of(&archive, Vec::new()).await.map(|it| it.analysis.compiled);
        let Ok(Some(Compiled::Inside { go, .. })) = compiled else { return Ok(false) };
        self.go = go;
        Ok(true)
    }

    /// Reads the first origin that exists. A failure is no reason to try a weaker one, or two runs would differ.
    async fn first_of(&mut self, origins: Vec<Origin>) -> Result<Source, Failure> {
        let mut failure = (NoSource::Unnamed, String::new());
        for origin in origins {
            (self.built.tie, self.built.repository) = (origin.tie, Some(origin.repository.to_string()));
            self.built.revisions.clone_from(&origin.references);
            match self.fetch(&origin).await {
                Ok(archive) => return self.analyse(&archive).await,
                Err(absent @ (NoSource::Missing | NoSource::NotOnGithub, _)) => failure = absent,
                Err(other) => return Err(other),
            }
        }
        Err(failure)
    }

    async fn fetch(&mut self, origin: &Origin) -> Result<Archive, Failure> {
        if !origin.repository.is_on_github() {
            return Err((NoSource::NotOnGithub, String::new()));
        }
        let collector = self.collector.ok_or((NoSource::Offline, String::new()))?;
        let (fetched, fault) = collector.origin_archive(origin, MAX_ARCHIVE_BYTES).await;
        self.built.receipts.extend(fetched.receipts);
        match (fetched.answer.into_result(), fault) {
            (Ok(Some(archive)), _) => Ok(archive),
            (Ok(None), _) | (_, Some(ArchiveFault::Gone)) => Err((NoSource::Missing, String::new())),
            (Err(reason), Some(_)) => Err((NoSource::Unreadable, reason)),
            (Err(reason), None) => Err((NoSource::Unavailable, reason)),
        }
    }

    /// Analyses the repository, or the folder of this server if it holds several.
    async fn analyse(&mut self, archive: &Archive) -> Result<Source, Failure> {
        let commit = archive.commit.clone().unwrap_or_default();
        let unreadable = |reason| (NoSource::Unreadable, reason);
        let mut source = self.reader.source_of(archive, Vec::new()).await.map_err(unreadable)?;
        let mut folder = self.reader.subfolder.map(str::to_owned);
        let projects = projects_with_tools(&source.analysis);
        if folder.is_none() && projects.len() > 1 && !projects.contains("") {
            let module = self.go.as_ref().map_or("", |go| &go.module);
            let is_named = |project: &&&str| [self.name, module].iter().any(|it| ends_with_word(it, name_of(project)));
            let [only] = Vec::from_iter(projects.iter().filter(is_named))[..] else {
                return Err((NoSource::Ambiguous, String::new()));
            };
            folder = Some((*only).to_owned());
            let narrowed = Reader { subfolder: folder.as_deref(), ..self.reader };
            source = narrowed.source_of(archive, Vec::new()).await.map_err(unreadable)?;
        }
        let tools = &source.analysis.tools;
        if self.go.is_some() && !tools.is_empty() && !tools.iter().any(|it| it.place.file.ends_with(".go")) {
            return Err((NoSource::Ambiguous, String::new()));
        }
        (self.built.commit, self.built.folder) = (Some(commit), folder);
        Ok(source)
    }

    fn finish(self, mut own: Source, read: Result<Source, Failure>) -> Source {
        let mut built = self.built;
        built.receipts.sort();
        built.receipts.dedup();
        match read {
            Ok(source) => own.analysis = joined(source.analysis, own.analysis, &built.artifact),
            Err((cause, detail)) => {
                let is_offline = self.reader.is_offline && cause == NoSource::Unavailable;
                let cause = if is_offline { NoSource::Offline } else { cause };
                let compiled = own.analysis.compiled.as_ref();
                let what = compiled.map_or("it is an image".into(), Compiled::phrase);
                let gap = format!("{what}, {}", explanation(cause, &built, &detail));
                own.analysis.tool_gaps.retain(|known| compiled.is_none_or(|it| *known != it.sentence()));
                own.analysis.tool_gaps.insert(0, gap.clone());
                (built.cause, built.gap) = (Some(cause), Some(gap));
            }
        }
        if built.commit.is_some() {
            own.analysis.tool_gaps.extend(own.unfollowed.iter().map(|it| it.gap.clone()));
        }
        Source { tools: mcpassay_collect::tools::declared_in(&own.analysis), built: Some(built), ..own }
    }
}

fn ends_with_word(name: &str, word: &str) -> bool {
    name.strip_suffix(word).is_some_and(|rest| !rest.ends_with(char::is_alphanumeric))
}

/// For each tool, the nearest folder above it that has a manifest.
fn projects_with_tools(analysis: &Analysis) -> BTreeSet<&str> {
    let is_manifest = |path: &&str| matches!(name_of(path), "package.json" | "pyproject.toml" | "go.mod");
    let projects: BTreeSet<_> = analysis.files.iter().map(|it| &*it.path).filter(is_manifest).map(folder_of).collect();
    let nearest = analysis.tools.iter().map(|tool| {
        let folders = tool.place.file.rmatch_indices('/').map(|(at, _)| &tool.place.file[..at]);
        folders.into_iter().find(|it| projects.contains(it)).unwrap_or_default()
    });
    nearest.collect()
}

/// The source's analysis with what the artifact's own code does, since that runs too. Only its hooks run at an install.
fn joined(mut source: Analysis, mut own: Analysis, artifact: &str) -> Analysis {
    if let Some(Compiled::Inside { file, .. }) = &own.compiled {
        own.flow_gaps.retain(|gap| gap.place.file != *file);
    }
    let remarks = [&mut own.hooks, &mut own.secrets, &mut own.flow_gaps, &mut own.telemetry, &mut own.named_hosts];
    let paths = (remarks.into_iter().flatten().map(|it| &mut it.place.file))
        .chain(
            own.flows
                .iter_mut()
                .flat_map(|flow| flow.steps.iter_mut().map(|step| &mut step.place.file).chain([&mut flow.place.file])),
        )
        .chain(own.doubts.iter_mut().map(|it| &mut it.place.file))
        .chain(own.calls.iter_mut().map(|it| &mut it.place.file))
        .chain(own.variables.iter_mut().map(|it| &mut it.place.file))
        .chain(own.files.iter_mut().map(|it| &mut it.path));
    paths.for_each(|path| *path = format!("{artifact}/{path}"));
    (source.hooks, source.mcpb) = (own.hooks, own.mcpb);
    source.flows.extend(own.flows);
    source.secrets.extend(own.secrets);
    source.flow_gaps.extend(own.flow_gaps);
    source.telemetry.extend(own.telemetry);
    source.named_hosts.extend(own.named_hosts);
    source.doubts.extend(own.doubts);
    source.calls.extend(own.calls);
    source.variables.extend(own.variables);
    source.files.extend(own.files);
    source
}

fn explanation(cause: NoSource, built: &Built, detail: &str) -> String {
    const BY_HAND: &str = "get its source from the publisher, and review that";
    let why = match cause {
        NoSource::Unnamed => format!("is not named with a commit or a version; {BY_HAND}"),
        NoSource::NotOnGithub => "is not on GitHub; check it out, and review that folder".into(),
        NoSource::Private => "is not looked up, since it is private; review its repository".into(),
        NoSource::Offline => "cannot be fetched offline; run this again without --offline".into(),
        NoSource::Missing => format!("is not public, or does not exist; {BY_HAND}"),
        NoSource::Unavailable => {
            format!("could not be had ({detail}); try again, with GITHUB_TOKEN if GitHub's rate limit is spent")
        }
        NoSource::Unreadable => format!("could not be read ({detail}); check it out, and review the server's folder"),
        NoSource::Ambiguous => {
            "holds other servers, and this one's folder is not known; review it with --subfolder".into()
        }
    };
    let place = built.repository.as_ref().map(|it| format!(" ({it} at {})", built.revisions.join(" or ")));
    format!("whose source{} {why}", place.unwrap_or_default())
}
