//! Collecting the facts on a subject: its servers, their public records, what they serve, and their code.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;

use anyhow::{Result, bail};
use futures::future::join_all;
use mcpassay_checks::{Purpose, stand_in};
use mcpassay_collect::gateway::Exchange;
use mcpassay_collect::{Analysed, Collector, Depth, Wanted, mcp_registry};
use mcpassay_configs::Masker;
use mcpassay_model::lists::grouped;
use mcpassay_model::records::{Listing, PackageKey, Records};
use mcpassay_model::source::Source;
use mcpassay_model::{Answer, ConfigFile, Launch, Lookup, Package, Server, Target};

use super::acquire;
use crate::input::Probed;
use crate::lookup::{Lookups, NOTHING_CACHED, Reach};
use crate::report::Acquired;
use crate::sources::{Reader, TURNS};
use crate::subject::{Inputs, Subject};

/// All that is known of a subject, before any judgement.
#[derive(Default)]
pub struct Facts {
    pub files: Vec<ConfigFile>,
    pub servers: Vec<Server>,
    pub records: Records,
    /// Present for a review.
    pub acquired: Option<Acquired>,
    pub reach: Reach,
    pub exchanges: Vec<Arc<Exchange>>,
}

impl Facts {
    /// Of one server that no config holds.
    pub fn of_one(typed: &str, name: &str, launch: Launch) -> Self {
        let (file, server) = stand_in(typed, name, launch);
        Self { files: vec![file], servers: vec![server], ..Self::default() }
    }
}

type Sources = BTreeMap<PackageKey, Lookup<Arc<Source>>>;

fn reader<'a>(inputs: &'a Inputs, lookups: &'a Lookups) -> Reader<'a> {
    Reader {
        models: &inputs.models,
        reads_mcpb: false,
        subfolder: inputs.review.subfolder.as_deref(),
        cache: lookups.analyses.as_ref(),
        is_offline: lookups.reach != Reach::Online,
        stops_at_programs: false,
    }
}

/// Has `inputs` keep the analyses of local code with its dependencies, which a replay cannot make without the files.
pub fn keep_local_analyses(inputs: &Inputs, lookups: &Lookups) -> Result<()> {
    for subject in std::iter::once(&inputs.subject).chain(&inputs.review.against) {
        if let Subject::Local(local) = subject {
            let reader = reader(inputs, lookups);
            lookups
                .with_collector(&inputs.services, async |collector| acquire::whole(local, collector, reader).await)?;
        }
    }
    Ok(())
}

/// Moves the servers of a config out of `inputs` and into the facts.
pub fn collect(inputs: &mut Inputs, lookups: &Lookups, masker: &Masker) -> Result<Facts> {
    let mut configured = Facts::default();
    if let Subject::Entries(entries) = &mut inputs.subject {
        (configured.files, configured.servers) = (take(&mut entries.files), take(&mut entries.servers));
    }
    // A review of documents contacts nothing, and a probe that has its answer nothing more.
    let is_silent = matches!(inputs.subject, Subject::Documents { .. } | Subject::Url(Probed { answer: Some(_), .. }));
    let silent = is_silent.then(|| Lookups::replaying(Reach::Nothing, Vec::new()));
    let lookups = silent.as_ref().unwrap_or(lookups);
    let reader = reader(inputs, lookups);
    let (asked, exchanges) = lookups.with_collector(&inputs.services, async |collector| {
        ask(inputs, configured, collector, reader, lookups, masker).await
    })?;
    reader.cache.inspect(|cache| cache.trim());
    let (mut facts, sources) = asked?;
    let unseen = facts.records.skipped.unwrap_or("its release was not found");
    for server in facts.servers.iter_mut().filter(|_| facts.acquired.is_none()) {
        for package in Vec::from_iter(server.own_packages().cloned()) {
            server.add_code(
                &package,
                sources.get(&PackageKey::of(&package)).cloned().unwrap_or_else(|| Lookup::unknown(unseen)),
            );
        }
    }
    facts.records.is_online = lookups.reach == Reach::Online;
    Ok(Facts { reach: lookups.reach, exchanges, ..facts })
}

/// `collector` is absent where nothing can be asked.
async fn ask(
    inputs: &Inputs,
    configured: Facts,
    collector: Option<&Collector<'_>>,
    reader: Reader<'_>,
    lookups: &Lookups,
    masker: &Masker,
) -> Result<(Facts, Sources)> {
    let (typed, named) = (&inputs.name, listing(&inputs.subject, collector).await);
    let entry = named.as_ref().and_then(|listing| listing.entry.found());
    let is_typed = !matches!(inputs.subject, Subject::Name(_) | Subject::Draft(_)) || inputs.purpose == Purpose::Review;
    let mut wanted = match inputs.purpose {
        Purpose::Approval => Wanted::to_depth(Depth::Screening),
        Purpose::List | Purpose::Audit => Wanted::default(),
        Purpose::Probe => Wanted::probing(matches!(&inputs.subject, Subject::Url(probed) if probed.is_known_modern)),
        Purpose::Check | Purpose::Review => Wanted::about(named.clone(), is_typed),
    };
    wanted.must_be_public = inputs.must_be_public;
    let mut facts = match &inputs.subject {
        _ if inputs.purpose == Purpose::Review => {
            acquire::for_review(inputs, named.as_ref(), collector, reader, &mut wanted).await?
        }
        Subject::Entries(_) => configured,
        Subject::Local(local) => {
            let (mut facts, source) =
                (Facts::of_one(typed, typed, Launch::default()), acquire::local_source(local, collector, reader).await);
            let code =
                Lookup::of(Ok(Arc::new(Source { origin: typed.clone(), ..(*source).clone() })), source.receipts());
            facts.servers.iter_mut().for_each(|server| server.code.push(code.clone()));
            facts
        }
        Subject::Url(probed) => Facts::of_one(typed, typed, probed.launch()),
        Subject::Artifact(target) => Facts::of_one(typed, typed, Launch::of((**target).clone())),
        _ if named.as_ref().is_some_and(|it| it.entry.answer == Answer::Missing) => {
            bail!("the MCP registry has no entry named {typed}")
        }
        _ => Facts::of_one(
            typed,
            entry.map_or(typed, |it| &it.name),
            entry.map(|it| it.launch.clone()).unwrap_or_default(),
        ),
    };
    if let Some((collector, entry)) = collector.zip(entry).filter(|_| facts.acquired.is_none()) {
        let reads = entry
            .mcpbs
            .iter()
            .map(async |it| code_of(reader.read_release(collector, it, "").await, format!("mcpb:{}", it.name)));
        let code = join_all(reads).await;
        facts.servers.iter_mut().for_each(|server| server.code.extend(code.clone()));
    }
    let chosen = || facts.servers.iter().filter(|server| inputs.entries().is_none_or(|it| it.is_chosen(&server.name)));
    let mut records = match (collector, &inputs.subject) {
        (_, Subject::Tools { list, .. }) => {
            Records { supplied: [(typed.clone(), list.clone())].into(), ..Records::default() }
        }
        (_, Subject::Url(Probed { url: Some(url), answer: Some(probe), .. })) => {
            Records { probes: [(url.clone(), (**probe).clone())].into(), ..Records::default() }
        }
        (_, Subject::Local(_)) if facts.acquired.is_none() => Records::default(),
        (None, _) => Records { skipped: Some(NOTHING_CACHED), named, ..Records::default() },
        (Some(collector), _) => {
            chosen().flat_map(|server| [&server.launch, &server.started]).for_each(|launch| wanted.add(launch, masker));
            chosen().filter(|server| !server.disabled).for_each(|server| wanted.probe(&server.launch, masker));
            collector.collect(wanted).await
        }
    };
    records.supplied.extend(inputs.entries().iter().flat_map(|entries| entries.tools.clone()));
    let mut sources = Sources::new();
    match (collector, &mut facts.acquired) {
        (Some(collector), None) => sources = read_packages(chosen(), &records, collector, reader, lookups).await,
        (Some(collector), Some(acquired)) => {
            acquire::add_dependencies(&mut acquired.reviewed, &records, collector).await
        }
        (None, _) => {}
    }
    if let Some(collector) = collector {
        let own = chosen().filter(|server| !server.disabled).flat_map(Server::proxied_urls);
        let proxied = own.chain(sources.values().filter_map(|code| code.found()?.proxied_url()));
        let unasked = proxied.filter(|url| !records.probes.contains_key(*url));
        let probes = collector.collect(Wanted::behind_proxies(unasked, masker)).await.probes;
        records.probes.extend(probes);
        let code = chosen().filter(|it| !it.disabled && facts.acquired.is_none()).flat_map(|server| &server.code);
        for bundle in code.filter_map(Lookup::found).filter(|it| it.ships_dependencies()) {
            let found = collector.dependencies(&bundle.analysis.manifest, bundle.analysis.lock.as_ref()).await;
            records.shipped.insert(bundle.origin.clone(), found);
        }
    }
    if facts.acquired.is_none() {
        let chosen = facts.servers.iter_mut().filter(|it| inputs.entries().is_none_or(|all| all.is_chosen(&it.name)));
        join_all(chosen.map(|server| add_built_source(server, &records, collector, reader))).await;
    }
    Ok((Facts { records, ..facts }, sources))
}

/// The registry entry that the subject is.
pub async fn listing(subject: &Subject, collector: Option<&Collector<'_>>) -> Option<Listing> {
    let entry = match subject {
        Subject::Name(name) => collector?.entry_named(name).await,
        Subject::Draft(draft) => {
            Lookup::of(Ok(mcp_registry::read_server(&draft.document, &|pointer| draft.place(pointer))), Vec::new())
        }
        _ => return None,
    };
    Some(Listing { entry, declared: None })
}

/// Gives a server that is an image or a local program the source that it is said to be built from.
async fn add_built_source(
    server: &mut Server,
    records: &Records,
    collector: Option<&Collector<'_>>,
    reader: Reader<'_>,
) {
    let cited = |source: Source| Lookup { receipts: source.receipts(), answer: Answer::Found(Arc::new(source)) };
    if let Some(image) = server.own_image() {
        let code = match collector.zip(records.images.get(&image.written)) {
            Some((collector, record)) => {
                let source = Box::pin(reader.read_image(collector, image, record)).await;
                cited(Source { origin: format!("oci:{}", image.written), ..source })
            }
            None => Lookup::unknown(records.skipped.unwrap_or("its image was not looked up")),
        };
        server.code.push(code);
    } else if let (Some(Target::Binary(_)), [code]) = (server.launch.server(), &mut server.code[..])
        && let Some(own) = code.found().cloned()
    {
        let _turn = TURNS.acquire().await;
        *code = cited(Box::pin(reader.with_claimed_source((*own).clone(), collector, &own.origin)).await);
    }
}

fn code_of(Lookup { answer, receipts }: Lookup<Analysed>, origin: String) -> Lookup<Arc<Source>> {
    let source = answer.into_result().and_then(|it| it.ok_or("the registry has no archive of it")?.source);
    Lookup::of(source.map(|it| Arc::new(Source { origin, ..it })), receipts)
}

/// Packages that resolve to one release share its source.
async fn read_packages(
    servers: impl Iterator<Item = &Server> + Clone,
    records: &Records,
    collector: &Collector<'_>,
    reader: Reader<'_>,
    lookups: &Lookups,
) -> Sources {
    let launched: BTreeSet<_> = servers.clone().flat_map(|it| it.launch.packages()).map(PackageKey::of).collect();
    let resolved = servers.flat_map(Server::own_packages).filter_map(|package| {
        let version = &records.packages.get(&PackageKey::of(package))?.release()?.version;
        Some((package, version, Package { version: Some(version.clone()), ..package.clone() }))
    });
    let releases = grouped(resolved, |(package, version, _)| (package.ecosystem, package.canonical_name(), *version));
    let progress = lookups.progress_bar("Reading packages", releases.len());
    let reads = releases.iter().map(async |alike| {
        let (package, version, release) = &alike[0];
        // The compiled programs that a task starts are mostly build tools.
        let stops_at_programs = !alike.iter().any(|(package, ..)| launched.contains(&PackageKey::of(package)));
        let reader = Reader { stops_at_programs, ..reader };
        let code = code_of(reader.read_release(collector, package, version).await, release.to_string());
        progress.inc(1);
        alike.iter().map(move |(package, ..)| (PackageKey::of(package), code.clone()))
    });
    join_all(reads).await.into_iter().flatten().collect()
}
