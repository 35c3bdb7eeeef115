//! The user's settings: flags, then the environment, then their own `mcpassay.toml`.

mod catalog;
pub mod file;
mod policies;
mod site;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use mcpassay_analysis::models::{OwnModel, read_folder};
use mcpassay_catalog::CatalogRelay;
use mcpassay_checks::policy::Policy;
use mcpassay_collect::gateway::NetworkOptions;
use mcpassay_collect::registries::{self, address};
use mcpassay_collect::sigstore::Sigstore;
use mcpassay_collect::{Credentials, DOWNLOADS, GITHUB, PrivatePattern, Services, is_node_version, mcp_registry, osv};
use mcpassay_configs::document::read_text;
use mcpassay_configs::{Machine, Os};

pub use policies::PolicySet;

use crate::cli::{LookupOptions, NetworkFlags, address_range};

pub struct Settings {
    pub machine: Machine,
    pub policy: Option<Policy>,
    /// The folders whose own policies may accept and lower findings.
    trusted_projects: Vec<String>,
    /// The folder of the user's own models of libraries.
    models: Option<PathBuf>,
    pub services: Services,
    pub network: NetworkOptions,
    pub cache_folder: Option<PathBuf>,
    /// The catalog that answers in the place of the public services.
    pub relay: Option<Arc<CatalogRelay>>,
    /// Where the run's bundle is to be written.
    pub bundle: Option<PathBuf>,
    catalog: catalog::Written,
    site: site::Written,
}

impl Settings {
    pub fn load(flags: &LookupOptions) -> Result<Self> {
        let mut settings = Self { bundle: flags.bundle.clone(), ..Self::of_network(&flags.network)? };
        if flags.catalog || flags.database.is_some() {
            let location = settings.catalog_location(flags.database.as_deref())?;
            let opened = CatalogRelay::open(&location, settings.catalog_config()?);
            let (relay, services) = opened.with_context(|| format!("cannot open the catalog {location}"))?;
            (settings.relay, settings.services) = (Some(Arc::new(relay)), services);
        }
        Ok(settings)
    }

    /// The user's own models: those in `folder`, or else those that the settings name. A model can call a function
    /// harmless, so none may come from one of the `targets` that are being judged.
    pub fn own_models(&self, folder: Option<&Path>, targets: &[impl AsRef<Path>]) -> Result<Vec<OwnModel>> {
        let Some(folder) = folder.or(self.models.as_deref()) else { return Ok(Vec::new()) };
        let refusal = format!("cannot use the models in {}", folder.display());
        let resolved = folder.canonicalize().context(refusal.clone())?;
        let mut targets = targets.iter().filter_map(|target| target.as_ref().canonicalize().ok());
        ensure!(
            !targets.any(|target| resolved.starts_with(target)),
            "{refusal}: they lie in the folder under review; keep your own copy elsewhere"
        );
        read_folder(&resolved, mcpassay_checks::flows::JUDGES).map_err(|cause| anyhow!("{refusal}: {cause}"))
    }

    /// The same for a command that can do without them.
    pub fn usable_models(&self, targets: &[PathBuf]) -> Vec<OwnModel> {
        self.own_models(None, targets)
            .inspect_err(|error| crate::output::tell(&format!("warning: {error:#}")))
            .unwrap_or_default()
    }

    pub fn of_network(flags: &NetworkFlags) -> Result<Self> {
        let this_machine = Machine::current().context("cannot find the current folder")?;
        let machine = &this_machine;
        let (policy, file::Own { trusted_projects, models, lookups: own, catalog, site }) = file::read_users(machine)?;
        let chosen = |variable: &str, written: &Option<String>| {
            machine.variable(variable).map(str::to_owned).or_else(|| written.clone())
        };
        let (addresses, mut credentials) = (&own.addresses, Credentials::default());
        let (npm, pypi) = (chosen("MCPASSAY_NPM_URL", &addresses.npm), chosen("MCPASSAY_PYPI_URL", &addresses.pypi));
        let packages = registries::choose(machine, npm.as_deref(), pypi.as_deref(), &mut credentials)?;
        let mut service = |name, variable, written, default: &str| {
            address(name, chosen(variable, written).as_deref().unwrap_or(default), &mut credentials)
        };

        let trust_root = machine.variable("MCPASSAY_TRUST_ROOT").map(PathBuf::from).or(own.trust_root);
        let trust_root = trust_root.map(|path| {
            let text = read_text(&path).map_err(|error| error.to_string());
            let checked = text.and_then(|text| Sigstore::new(Some(text.clone())).verifier().map(|_| text));
            checked.map_err(|cause| anyhow!("cannot use the trust root {}: {cause}", path.display()))
        });
        let listed = machine.variable("MCPASSAY_PRIVATE_PACKAGES").into_iter().flat_map(|list| list.split([',', ' ']));
        let github = service(GITHUB, "MCPASSAY_GITHUB_URL", &addresses.github, Services::GITHUB)?;
        let token = github_token(machine, &github);
        let private_modules = machine.variable("GOPRIVATE").unwrap_or_default().split(',');
        let services = Services {
            registry: service(mcp_registry::SERVICE, "MCPASSAY_REGISTRY_URL", &addresses.registry, Services::REGISTRY)?,
            osv: service(osv::SERVICE, "MCPASSAY_OSV_URL", &addresses.osv, Services::OSV)?,
            github,
            downloads: service(DOWNLOADS, "MCPASSAY_DOWNLOADS_URL", &addresses.downloads, Services::DOWNLOADS)?,
            npm: packages.npm,
            npm_scopes: packages.npm_scopes,
            pypi: packages.pypi,
            pypi_extras: packages.pypi_extras,
            private_packages: listed
                .filter(|pattern| !pattern.is_empty())
                .map(str::to_owned)
                .chain(own.private_packages)
                .chain(private_modules.filter(|it| !it.trim().is_empty()).map(|it| format!("go:{it}")))
                .collect(),
            github_graphql: token.is_some(),
            python: chosen("MCPASSAY_PYTHON", &own.python),
            node: chosen("MCPASSAY_NODE", &own.node),
            platform: (std::env::consts::OS.to_owned(), std::env::consts::ARCH.to_owned()),
            trust_root: trust_root.transpose()?,
        };
        if let Some(odd) = services.private_packages.iter().find(|it| PrivatePattern::parse(it).is_none()) {
            anyhow::bail!(
                "the private package pattern `{odd}` has an unknown prefix; use one such as `npm:`, `pypi:` or `go:`, or none"
            );
        }
        if let Some(node) = &services.node {
            ensure!(is_node_version(node), "`{node}` is not a version of Node; give one such as 22 or 22.11.0");
        }
        if let Some(token) = token {
            credentials.add(
                GITHUB,
                &services.github[url::Position::BeforeHost..url::Position::AfterPort],
                format!("Bearer {token}"),
            );
        }

        let network = NetworkOptions {
            timeout: flags.timeout.map(Duration::from_secs_f64),
            probe_timeout: Duration::from_secs_f64(flags.timeout.unwrap_or(10.0)),
            allow_private: [flags.allow_private.clone(), ranges("allow_private", &own.allow_private)?].concat(),
            ca_file: flags.ca_file.clone().or(own.ca_file),
            credentials,
        };
        Ok(Self {
            policy,
            trusted_projects,
            models: models.map(|folder| machine.expand(&folder)),
            services,
            network,
            cache_folder: cache_folder(machine),
            relay: None,
            bundle: None,
            catalog,
            site,
            machine: this_machine,
        })
    }
}

fn ranges(setting: &str, texts: &[String]) -> Result<Vec<ipnet::IpNet>> {
    texts.iter().map(|text| address_range(text).map_err(|cause| anyhow!("in `{setting}`: {cause}"))).collect()
}

/// The token for look-ups at this address of GitHub's API.
///
/// In a workflow on GitHub Enterprise, `GITHUB_TOKEN` belongs to the server in `GITHUB_API_URL`, and goes to no other.
fn github_token<'m>(machine: &'m Machine, api: &url::Url) -> Option<&'m str> {
    if let Some(token) = machine.variable("MCPASSAY_GITHUB_TOKEN") {
        return Some(token.trim());
    }
    if let Some(issuer) = machine.variable("GITHUB_API_URL") {
        let issuer = url::Url::parse(issuer).ok()?.origin();
        if issuer != api.origin() && issuer.ascii_serialization() != Services::GITHUB {
            return None;
        }
    }
    machine.variable("GITHUB_TOKEN").map(str::trim)
}

pub fn data_folder(machine: &Machine) -> Option<PathBuf> {
    let usual = || platform_folder(machine, "XDG_DATA_HOME", ".local/share", "Library/Application Support");
    machine.variable("MCPASSAY_HOME").map(PathBuf::from).or_else(usual)
}

fn cache_folder(machine: &Machine) -> Option<PathBuf> {
    let usual = || platform_folder(machine, "XDG_CACHE_HOME", ".cache", "Library/Caches");
    machine.variable("MCPASSAY_HOME").map(|home| Path::new(home).join("cache")).or_else(usual)
}

fn platform_folder(machine: &Machine, xdg_variable: &str, on_linux: &str, on_macos: &str) -> Option<PathBuf> {
    let folder = match machine.os {
        Os::Linux => machine.variable(xdg_variable).map(PathBuf::from).or_else(|| machine.in_home(on_linux)),
        Os::MacOs => machine.in_home(on_macos),
        Os::Windows => machine.variable("LOCALAPPDATA").map(PathBuf::from),
    };
    Some(folder?.join("mcpassay"))
}
