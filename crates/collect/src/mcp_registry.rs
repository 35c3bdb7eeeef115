//! The official MCP registry. It can be searched by name only, so an entry is found through what a server declares,
//! and counts only if it lists that server back.

use jiff::Timestamp;
use mcpassay_configs::launch::{Word, endpoint};
use mcpassay_model::records::{Entry, EntryStatus, Listing, Repository};
use mcpassay_model::{Container, Ecosystem, Image, Lookup, Package, Region, RegistryChoice, Target, registry_key};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use url::Url;

use crate::Collector;
use crate::gateway::{Request, Trail};
use crate::services::below;

pub const SERVICE: &str = "MCP registry";
/// The service of a further registry that speaks the same API.
pub const FURTHER: &str = "further registry";
pub const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";
/// The most pages of one search that are read.
const MAX_PAGES: usize = 10;

pub fn is_valid_name(name: &str) -> bool {
    let made_of = |part: &str, extra: &[u8]| {
        !part.trim_matches('.').is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric() || extra.contains(&b))
    };
    name.len() <= 200
        && name.split_once('/').is_some_and(|(space, rest)| made_of(space, b".-") && made_of(rest, b"._-"))
}

/// Reads a `server.json` leniently, since many real ones fail the schema. `place` gives the region of a JSON pointer.
pub fn read_server(server: &Value, place: &dyn Fn(&str) -> Region) -> Entry {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut entry = Entry {
        name: text(&server["name"]),
        version: text(&server["version"]),
        description: text(&server["description"]),
        repository: server["repository"]["url"].as_str().and_then(Repository::parse),
        subfolder: server["repository"]["subfolder"].as_str().filter(|it| !it.is_empty()).map(str::to_owned),
        ..Entry::default()
    };
    let listed = |key: &str| server[key].as_array().into_iter().flatten().enumerate();
    for (at, package) in listed("packages") {
        let (Some(identifier), region) = (package["identifier"].as_str(), place(&format!("/packages/{at}/identifier")))
        else {
            continue;
        };
        let version = package["version"].as_str().filter(|version| !version.is_empty());
        let of = |ecosystem| {
            let base = package["registryBaseUrl"].as_str().filter(|url| !url.is_empty());
            let choice = base.map(|url| RegistryChoice {
                address: registry_key(url),
                setting: "registryBaseUrl".into(),
                region,
            });
            Target::Package(Package {
                registries: Vec::from_iter(choice),
                ..Package::new(ecosystem, identifier, version, region)
            })
        };
        match package["registryType"].as_str().or(package["registry_type"].as_str()).unwrap_or("unknown") {
            "npm" => entry.launch.targets.push(of(Ecosystem::Npm)),
            "pypi" => entry.launch.targets.push(of(Ecosystem::PyPi)),
            "oci" => {
                // Older rows give the tag as `version`.
                let image = match (Image::parse(identifier, region), version) {
                    (Image { tag: None, digest: None, .. }, Some(tag)) => {
                        Image::parse(&format!("{identifier}:{tag}"), region)
                    }
                    (image, _) => image,
                };
                entry.launch.targets.push(Target::Container(Container::of(image)));
            }
            "mcpb" => {
                let hash = package["fileSha256"].as_str().or(package["file_sha256"].as_str());
                let bundle = Package::new(Ecosystem::Mcpb, identifier, hash, region);
                entry.mcpbs.extend((entry.mcpbs.len() < Entry::MOST_MCPBS).then_some(bundle));
                entry.other_packages.push("mcpb".into());
            }
            other => entry.other_packages.push(other.to_owned()),
        }
    }
    for (at, url) in listed("remotes").filter_map(|(at, remote)| Some((at, remote["url"].as_str()?))) {
        entry.launch.targets.push(Target::Remote(endpoint(
            &Word { text: url.to_owned(), region: place(&format!("/remotes/{at}/url")) },
            None,
        )));
    }
    entry
}

pub fn read_row(row: &Value) -> Option<Entry> {
    let official = &row["_meta"][OFFICIAL];
    let status = match official["status"].as_str()? {
        "active" => EntryStatus::Active,
        "deprecated" => EntryStatus::Deprecated,
        "deleted" => EntryStatus::Deleted,
        _ => return None,
    };
    let status_message = official["statusMessage"].as_str().map(str::to_owned);
    Some(Entry { status, status_message, ..read_server(&row["server"], &|_| Region::FILE_START) })
        .filter(|entry| !entry.name.is_empty())
}

/// Whether an entry lists this package, image or URL, at any version.
fn lists(entry: &Entry, wanted: &Target) -> bool {
    entry.launch.targets.iter().any(|listed| match (listed, wanted) {
        (Target::Package(a), Target::Package(b)) => {
            a.ecosystem == b.ecosystem && a.canonical_name() == b.canonical_name()
        }
        (Target::Container(a), Target::Container(b)) => {
            a.image.as_ref().map(Image::full_name) == b.image.as_ref().map(Image::full_name)
        }
        (Target::Remote(a), Target::Remote(b)) => {
            fits_template(a.shown.trim_end_matches('/'), b.shown.trim_end_matches('/'))
        }
        _ => false,
    })
}

/// A `{variable}` in a listed URL stands for one label or one segment.
fn fits_template(template: &str, url: &str) -> bool {
    let parts = |text| str::split(text, ['/', '.']);
    parts(template).count() == parts(url).count()
        && parts(template).zip(parts(url)).all(|(a, b)| a.eq_ignore_ascii_case(b) || a.starts_with('{'))
}

/// The namespace under which a domain's owner publishes: `com.example` for `mcp.example.com`.
pub fn namespace_of(host: &str) -> Option<String> {
    // A name under an unlisted suffix, such as `.corp`, is somebody's internal one.
    let is_public = psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known());
    let domain = psl::domain_str(host).filter(|_| is_public && !host.contains('*'))?;
    Some(domain.rsplit('.').collect::<Vec<_>>().join("."))
}

/// One page of a registry's list. Its rows stay unparsed, so that a bad one costs only itself.
pub struct Page {
    pub rows: Vec<Box<RawValue>>,
    pub next: Option<String>,
}

impl Collector<'_> {
    /// The latest versions, deleted ones included, that changed since a time.
    pub async fn registry_page(
        &self,
        registry: &Url,
        since: Option<Timestamp>,
        cursor: Option<&str>,
        rows: &str,
    ) -> Lookup<Page> {
        #[derive(Deserialize)]
        struct Written {
            servers: Vec<Box<RawValue>>,
            #[serde(default)]
            metadata: Value,
        }
        let mut url = below(registry, ["v0.1", "servers"]);
        url.query_pairs_mut()
            .extend_pairs([("version", "latest"), ("include_deleted", "true"), ("limit", rows)])
            .extend_pairs(since.map(|since| ("updated_since", since.to_string())))
            .extend_pairs(cursor.map(|cursor| ("cursor", cursor)));
        let (trail, service) =
            (self.gateway.trail(), if *registry == self.services.registry { SERVICE } else { FURTHER });
        let read = async {
            let reply = trail.send(&Request::trusted(service, url).masking()).await?;
            let Written { servers, metadata } =
                serde_json::from_str(&String::from_utf8_lossy(reply.content()?)).map_err(|_| reply.nonsense())?;
            let next = metadata["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
            Ok(Some(Page { rows: servers, next }))
        };
        trail.conclude(read.await)
    }

    /// The row of one version, deleted or not.
    pub async fn row_of(&self, name: &str, version: &str) -> Lookup<Value> {
        let mut url = below(&self.services.registry, ["v0.1", "servers", name, "versions", version]);
        url.set_query(Some("include_deleted=true"));
        let trail = self.gateway.trail();
        let row = trail.json::<Value>(&Request::trusted(SERVICE, url).up_to(1 << 20).masking()).await;
        trail.conclude(
            row.map(|row| row.filter(|it| it["server"]["name"] == name && it["server"]["version"] == version)),
        )
    }

    /// Whether our own network works. The registry may be a copy in the same building, so OSV must answer too.
    pub async fn is_connected(&self) -> bool {
        let [registry, osv] =
            [below(&self.services.registry, ["v0.1", "health"]), below(&self.services.osv, ["v1", "vulns", "none"])];
        let ask = async |url| self.gateway.trail().send(&Request::trusted("canary", url)).await;
        ask(registry).await.is_ok_and(|reply| !reply.is_web_page()) && ask(osv).await.is_ok()
    }

    /// The latest version of an entry, deleted or not.
    pub async fn entry_named(&self, name: &str) -> Lookup<Entry> {
        let mut url = below(&self.services.registry, ["v0.1", "servers", name, "versions", "latest"]);
        url.set_query(Some("include_deleted=true"));
        let trail = self.gateway.trail();
        let read = async {
            let reply = trail.send(&Request::trusted(SERVICE, url)).await?;
            // The registry also answers 404 for a route that it does not have.
            let says_so = || String::from_utf8_lossy(reply.body()).to_ascii_lowercase().contains("server not found");
            if reply.is_own_404("detail") && says_so() {
                return Ok(None);
            }
            read_row(&reply.json()?).filter(|entry| entry.name == name).map(Some).ok_or_else(|| reply.nonsense())
        };
        trail.conclude(read.await)
    }

    /// The entry under a namespace that lists `wanted`, an active one for choice.
    async fn search(&self, trail: &Trail<'_>, namespace: &str, wanted: &Target) -> Result<Option<Entry>, String> {
        let is_inside = |name: &str| {
            name.to_ascii_lowercase()
                .strip_prefix(&namespace.to_ascii_lowercase())
                .is_some_and(|rest| rest.starts_with(['/', '.']))
        };
        let (mut cursor, mut found): (Option<String>, Vec<Entry>) = (None, Vec::new());
        for _ in 0..MAX_PAGES {
            let mut url = below(&self.services.registry, ["v0.1", "servers"]);
            let fixed = [("search", namespace), ("version", "latest"), ("include_deleted", "true"), ("limit", "100")];
            url.query_pairs_mut().extend_pairs(fixed).extend_pairs(cursor.iter().map(|cursor| ("cursor", cursor)));
            let reply = trail.send(&Request::trusted(SERVICE, url)).await?;
            let page: Value = reply.json()?;
            let rows = page["servers"].as_array().ok_or_else(|| reply.nonsense())?;
            found.extend(
                rows.iter().filter_map(read_row).filter(|entry| is_inside(&entry.name) && lists(entry, wanted)),
            );
            cursor = page["metadata"]["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()).map(str::to_owned);
            if cursor.is_none() || found.iter().any(|entry| entry.status == EntryStatus::Active) {
                break;
            }
        }
        Ok(found.into_iter().min_by_key(|entry| entry.status as u8))
    }

    /// Looks under the name that the server declares, or else in the namespace that its publisher would use. Only the
    /// first can show that it is not listed.
    pub(crate) async fn listing(&self, wanted: &Target, declared: Option<&str>, namespace: Option<String>) -> Listing {
        let (trail, declared) = (self.gateway.trail(), declared.filter(|name| is_valid_name(name)));
        let read = async {
            match (declared, namespace) {
                (Some(name), _) => Ok(trail.adopt(self.entry_named(name).await)?.filter(|entry| lists(entry, wanted))),
                (None, Some(namespace)) => {
                    let found = self.search(&trail, &namespace, wanted).await?;
                    found.map(Some).ok_or_else(|| {
                        format!("nothing under {namespace} lists it, and the registry can be searched by name only")
                    })
                }
                (None, None) => {
                    Err("it declares no registry name, and the registry can be searched by name only".into())
                }
            }
        };
        Listing { entry: trail.conclude(read.await), declared: declared.map(str::to_owned) }
    }
}
