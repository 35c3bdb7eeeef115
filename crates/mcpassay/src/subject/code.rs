//! Reading the code on this machine that a review is given or that a configured server runs.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use mcpassay_analysis::footprint::{LocalCode, Tracer};
use mcpassay_analysis::isolated::Input;
use mcpassay_analysis::package::programs;
use mcpassay_configs::document::read_text;
use mcpassay_configs::{Machine, without_secrets};
use mcpassay_model::paths::within;
use mcpassay_model::source::{Analysis, Compiled, Coverage, Manifest, Mcpb, Source, SourceFile};
use mcpassay_model::{Lookup, OnDisk, Server, Target, sha256};
use serde::{Deserialize, Serialize};
use sha2::Digest;

use crate::launchers::LocalRoot;
use crate::lookup::Lookups;
use crate::mcpb;
use crate::sources::{Reader, TURNS, imports, read_archive};

/// A bundle keeps the analysis, which is masked, and not the files.
#[derive(Serialize, Deserialize)]
pub struct Local {
    pub path: String,
    /// Where the analysis's paths start, unless it is an archive.
    pub folder: PathBuf,
    pub archive_sha256: Option<String>,
    pub source: Arc<Source>,
    /// Absent for a script, whose dependencies are those that are installed for it.
    #[serde(default)]
    pub root: Option<LocalRoot>,
}

impl Local {
    /// A program has a hash as an archive has, but no files.
    pub fn is_program(&self) -> bool {
        self.archive_sha256.is_some() && self.source.analysis.files.is_empty()
    }
}

fn tracer(machine: &Machine) -> Tracer<'static> {
    Tracer::for_analysis(machine.home.as_deref(), &machine.current_folder, &imports)
}

/// A script is not its project's package: it has no name or version, and nothing is installed to start it.
fn read_script(script: &LocalCode, reader: Reader<'_>) -> Result<Source, String> {
    let mut source = Reader { subfolder: None, ..reader }.read(Input::Script(script))?;
    source.analysis.hooks.clear();
    source.analysis.manifest = Manifest { name: None, version: None, ..source.analysis.manifest };
    Ok(source)
}

/// What a compiled program says of itself. Gives nothing for any other file.
fn read_program(path: &Path) -> Option<Source> {
    path.metadata().ok().filter(|it| it.is_file() && it.len() <= programs::MAX_PROGRAM_BYTES)?;
    let scan = programs::scan(File::open(path).ok()?).ok().filter(|it| it.is_program)?;
    let file = path.file_name()?.to_string_lossy().into_owned();
    let compiled = Compiled::Inside { file, go: scan.go };
    let analysis = Analysis { tool_gaps: vec![compiled.sentence()], compiled: Some(compiled), ..Analysis::default() };
    Some(Source { analysis, ..Source::default() })
}

/// A configured program, if it is written in Go for MCP. The module of any other is told to nobody.
fn configured_program(path: &Path) -> Option<Arc<Source>> {
    let source = read_program(path)?;
    let Some(Compiled::Inside { file, go: Some(go) }) = &source.analysis.compiled else { return None };
    let origin = go.mentions_mcp.then(|| file.clone())?;
    Some(Arc::new(Source { origin, ..source }))
}

pub fn read(path: &Path, reader: Reader<'_>, machine: &Machine) -> Result<Local> {
    ensure!(path.is_dir() || path.is_file(), "it is not a regular file");
    if let Some(source) = read_program(path) {
        let mut hasher = sha2::Sha256::new();
        let mut file = BufReader::new(File::open(path)?);
        while let chunk @ [_, ..] = file.fill_buf()? {
            hasher.update(chunk);
            let size = chunk.len();
            file.consume(size);
        }
        let (path, archive_sha256) = (path.display().to_string(), Some(hex::encode(hasher.finalize())));
        return Ok(Local { path, folder: PathBuf::new(), archive_sha256, source: Arc::new(source), root: None });
    }
    let (source, folder, archive_sha256) = if path.is_dir() {
        (reader.read(Input::Folder(path)), path.to_owned(), None)
    } else if let Some(script) = tracer(machine).script(path) {
        ensure!(reader.subfolder.is_none(), "a script has no subfolder");
        (read_script(&script, reader), script.root, None)
    } else {
        let bytes = read_archive(path)?;
        (reader.read(crate::sources::packed(&bytes, mcpb::is_named_as_one(path))), PathBuf::new(), Some(sha256(&bytes)))
    };
    let source = source.map_err(anyhow::Error::msg)?;
    ensure!(!source.analysis.files.is_empty(), "it holds no files");
    ensure!(source.analysis.mcpb.is_some() || path.is_dir() || !mcpb::is_named_as_one(path), mcpb::NO_MANIFEST);
    let root =
        (path.is_dir() || archive_sha256.is_some()).then(|| LocalRoot::new(path.to_owned(), archive_sha256.clone()));
    Ok(Local { path: path.display().to_string(), folder, archive_sha256, source: Arc::new(source), root })
}

/// What a configured server runs on this machine.
#[derive(PartialEq, Eq, Hash)]
enum Code {
    Script(LocalCode),
    /// The folder of an installed MCPB bundle.
    Extension(PathBuf),
}

/// The folder of the bundle that a server is, unless its launch runs code from elsewhere.
fn extension_of(server: &Server) -> Option<PathBuf> {
    let is_own = |target: &Target| match target {
        Target::Script(script) => script.path.iter().all(|code| within(&code.path, ".").is_some()),
        Target::Binary(code) => within(&code.path, ".").is_some(),
        _ => false,
    };
    let folder = server.project.as_ref().filter(|_| server.is_mcpb && server.launch.targets.iter().all(is_own));
    folder.map(PathBuf::from).filter(|folder| folder.join(Mcpb::MANIFEST).is_file())
}

/// Gives each server its local code, and the packages that its tasks and shell scripts run.
pub fn read_scripts(servers: &mut [Server], reader: Reader<'_>, machine: &Machine, lookups: &Lookups) -> Result<()> {
    let (mut tracer, mut users) = (tracer(machine), HashMap::<Code, Vec<usize>>::new());
    let mut programs = HashMap::new();
    for (at, server) in servers.iter_mut().enumerate() {
        let project = crate::lock::project_of(server, machine).to_owned();
        let (script, packages) = tracer.local_code(&server.launch, &project);
        for mut package in packages {
            package.region = server.region;
            package.registries.iter_mut().for_each(|choice| choice.region = server.region);
            server.started.targets.push(Target::Package(package));
        }
        match extension_of(server).map(Code::Extension).or(script.map(Code::Script)) {
            _ if server.disabled => {}
            Some(script) => users.entry(script).or_default().push(at),
            None if server.launch.scripts().next().is_some() => server
                .code
                .push(Lookup::unknown("no readable JavaScript, Python or Go of it was found on this machine")),
            None if let Some(Target::Binary(program)) = server.launch.server()
                && let OnDisk::Found { real_path, .. } = &program.on_disk
                && let Some(path) = tracer.locate(real_path, &project) =>
            {
                let source = programs.entry(path).or_insert_with_key(|path| configured_program(path));
                server.code.extend(source.clone().map(|it| Lookup::of(Ok(it), Vec::new())));
            }
            None => {}
        }
    }
    let progress = lookups.progress_bar("Reading scripts", users.len());
    let reads = users.into_iter().map(async |(script, users)| {
        let (Code::Script(LocalCode { root, .. }) | Code::Extension(root)) = &script;
        let origin = root.strip_prefix(&machine.current_folder).unwrap_or(root).display().to_string();
        let read = move |reader: Reader<'_>| match &script {
            Code::Script(script) => read_script(script, reader),
            Code::Extension(folder) => reader.read(Input::Extension(folder)),
        };
        let _turn = TURNS.acquire().await;
        let source = reader.in_background(read).await.map(|mut source| {
            // A bundle will hold this, and a password could be guessed from the hash of a small file.
            source.analysis.digest.clear();
            source.analysis.files.iter_mut().for_each(|file| file.sha256 = None);
            Arc::new(Source { origin, ..source })
        });
        progress.inc(1);
        (users, Lookup::of(source, Vec::new()))
    });
    for (users, code) in lookups.block_on_quietly(join_all(reads))? {
        users.iter().for_each(|at| servers[*at].code.push(code.clone()));
    }
    Ok(())
}

/// A hosted service's documents, as an analysis that holds nothing else.
pub fn documents(paths: &[PathBuf]) -> Result<Source> {
    let mut analysis = Analysis::default();
    for path in paths {
        let text = read_text(path).with_context(|| format!("cannot read {}", path.display()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        ensure!(!analysis.docs.contains_key(&name), "two documents are called {name}");
        analysis.files.push(SourceFile {
            path: name.clone(),
            status: Coverage::Read,
            reason: "read as documentation".into(),
            lines: text.lines().count() as u32,
            sha256: Some(sha256(text.as_bytes())),
            is_code: false,
        });
        analysis.docs.insert(name, text.lines().map(without_secrets).collect::<Vec<_>>().join("\n"));
    }
    analysis.files.sort_by(|a, b| a.path.cmp(&b.path));
    analysis.digest =
        sha256(analysis.files.iter().filter_map(|it| it.sha256.as_deref()).collect::<String>().as_bytes());
    Ok(Source { analysis, ..Source::default() })
}
