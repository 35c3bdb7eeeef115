//! Stand-ins for every outside service, each on a loopback port of its own.

pub mod archives;
pub mod http;
pub mod mcp;
mod services;
pub mod sigstore;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::*;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};

use crate::home::Home;
pub use http::{Reply, Request};

pub const SERVICES: [&str; 7] = ["registry", "npm", "pypi", "osv", "github", "downloads", "oci"];

pub const OFFICIAL: &str = "io.modelcontextprotocol.registry/official";

/// Changes or replaces a service's reply.
type Fault = Box<dyn Fn(&Request, Reply) -> Reply + Send>;

#[derive(Default)]
pub struct State {
    /// By service and path.
    pub documents: HashMap<(&'static str, String), Value>,
    pub files: HashMap<(&'static str, String), Vec<u8>>,
    pub entries: Vec<Value>,
    pub advisories: Vec<Value>,
    pub faults: HashMap<&'static str, Fault>,
    pub requests: Vec<(&'static str, Request)>,
}

pub struct World {
    state: Arc<Mutex<State>>,
    pub addresses: HashMap<&'static str, String>,
}

pub fn ago(days: i64) -> String {
    (Timestamp::now() - SignedDuration::from_hours(days * 24)).to_string()
}

/// `base` with the members of `changes`. A null removes one.
pub fn with(mut base: Value, changes: Value) -> Value {
    for (key, value) in changes.as_object().unwrap() {
        base[key] = value.clone();
    }
    base.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    base
}

pub fn digest_of(document: &Value) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(document.to_string())))
}

/// The SHA-512 of the archive of an npm package here.
pub fn archive_hash(name: &str) -> Vec<u8> {
    Sha512::digest(name).to_vec()
}

impl World {
    /// A world with one healthy repository, `acme/good`.
    pub fn new() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let start = |service: &'static str| {
            let state = state.clone();
            let answer = move |request: &Request| {
                let mut state = state.lock().unwrap();
                state.requests.push((service, request.clone()));
                let reply = services::answer(&state, service, request);
                state.faults.get(service).map_or(reply.clone(), |fault| fault(request, reply))
            };
            (service, http::serve(answer))
        };
        let world = Self { addresses: SERVICES.map(start).into(), state };
        world.repository("acme/good", json!({}));
        world
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn put(&self, service: &'static str, path: &str, document: Value) {
        self.state().documents.insert((service, path.to_owned()), document);
    }

    pub fn fault(&self, service: &'static str, fault: impl Fn(&Request, Reply) -> Reply + Send + 'static) {
        self.state().faults.insert(service, Box::new(fault));
    }

    pub fn mend(&self, service: &str) {
        self.state().faults.remove(service);
    }

    pub fn requests(&self, service: &str) -> Vec<Request> {
        self.state().requests.iter().filter(|(own, _)| *own == service).map(|(_, request)| request.clone()).collect()
    }

    /// A home with these servers, whose settings point here.
    pub fn home(&self, servers: Value) -> Home {
        let mut home = Home::with(servers);
        let variable = |service: &&str| {
            (format!("MCPASSAY_{}_URL", service.to_uppercase()), format!("http://{}", self.addresses[service]))
        };
        home.variables.extend(SERVICES.iter().map(variable));
        home
    }

    pub fn repository(&self, name: &str, changes: Value) {
        let id = self.state().documents.len();
        let usual = json!({"id": id, "full_name": name, "archived": false, "pushed_at": ago(3), "stargazers_count": 900, "license": {}});
        self.put("github", &format!("repos/{name}"), with(usual, changes));
        self.put("github", &format!("repos/{name}/contributors"), json!([{}, {}]));
        self.put("github", &format!("repos/{name}/contents"), json!([{"name": "SECURITY.md", "type": "file"}]));
    }

    pub fn downloads(&self, name: &str, count: u64) {
        self.put("downloads", name, json!([{"name": name, "downloads": count, "downloads_period": "last-month"}]));
    }

    /// Publishes a release of an old, much-used package, and tags it `latest`.
    pub fn npm(&self, id: &str, changes: Value) {
        let (name, version) = id.rsplit_once('@').unwrap();
        let dist =
            json!({"signatures": [{}], "integrity": format!("sha512-{}", BASE64_STANDARD.encode(archive_hash(name)))});
        let usual =
            json!({"name": name, "version": version, "license": "MIT", "repository": "github:acme/good", "dist": dist});
        let mut document = self
            .state()
            .documents
            .remove(&("npm", name.to_owned()))
            .unwrap_or(json!({"name": name, "time": {"created": ago(900)}}));
        document["versions"][version] = with(usual, changes);
        document["dist-tags"] = json!({"latest": version});
        self.put("npm", name, document);
        self.downloads(name, 20_000);
    }

    pub fn edit(&self, service: &'static str, path: &str, edit: impl FnOnce(&mut Value)) {
        edit(self.state().documents.get_mut(&(service, path.to_owned())).unwrap());
    }

    pub fn npm_provenance(&self, name: &str, version: &str, bundle: Value) {
        self.edit("npm", name, |document| {
            document["versions"][version]["dist"]["attestations"] = json!({"url": "https://elsewhere.invalid"})
        });
        let attestations = json!([{"predicateType": "publish", "bundle": {}}, {"predicateType": "https://slsa.dev/provenance/v1", "bundle": bundle}]);
        self.put("npm", &format!("-/npm/v1/attestations/{name}@{version}"), json!({"attestations": attestations}));
    }

    pub fn pypi(&self, id: &str, changes: Value) {
        let (name, version) = id.split_once('@').unwrap();
        let info = with(
            json!({"version": version, "license_expression": "MIT", "project_urls": {"Source": "https://github.com/acme/good"}}),
            changes,
        );
        let file = json!({
            "filename": format!("{}-{version}-py3-none-any.whl", name.replace('-', "_")),
            "url": "file.whl",
            "hashes": {"sha256": "ab".repeat(32)},
            "upload-time": ago(900),
            "yanked": info["yanked"],
            "provenance": info["provenance"],
        });
        let path = format!("simple/{name}/");
        let mut page = self
            .state()
            .documents
            .remove(&("pypi", path.clone()))
            .unwrap_or(json!({"name": name, "meta": {"api-version": "1.4"}, "files": []}));
        page["files"].as_array_mut().unwrap().push(file);
        self.put("pypi", &path, page);
        self.put("pypi", &format!("pypi/{name}/{version}/json"), json!({"info": info}));
        self.downloads(name, 20_000);
    }

    /// An active entry that links `acme/good` and lists these packages (`npm:name@1`) and URLs.
    pub fn entry(&self, name: &str, listed: &[&str], changes: Value) {
        let package = |id: &&str| {
            let (kind, rest) = id.split_once(':')?;
            let (name, version) = rest.rsplit_once('@').unwrap_or((rest, ""));
            (kind != "https").then(|| json!({"registryType": kind, "identifier": name, "version": version, "transport": {"type": "stdio"}}))
        };
        let remotes: Vec<Value> =
            listed.iter().filter(|id| id.starts_with("https")).map(|url| json!({"type": "sse", "url": url})).collect();
        let usual = json!({
            "name": name, "description": "Notes.", "version": "1.0.0", "status": "active", "remotes": remotes,
            "repository": {"url": "https://github.com/acme/good", "source": "github"},
            "packages": listed.iter().filter_map(package).collect::<Vec<_>>(),
        });
        let server = with(usual, changes);
        let row = json!({"_meta": {OFFICIAL: {"status": server["status"]}}, "server": server});
        self.state().entries.push(row);
    }

    /// An advisory on one version (`npm:name@1`), with CVSS 3 impacts such as `C:H/I:N/A:N` if it is rated.
    pub fn advisory(&self, id: &str, on: &str, impacts: &str, changes: Value) {
        let (ecosystem, rest) = on.split_once(':').unwrap();
        let (name, version) = rest.rsplit_once('@').unwrap();
        let events = json!([{"fixed": "9.0.0"}, {"introduced": "0"}, {"fixed": "0.1.0"}, {"fixed": "2.0.0"}]);
        let affected = json!([{"package": {"ecosystem": ecosystem, "name": name}, "versions": [version], "ranges": [{"type": "SEMVER", "events": events}]}]);
        let vector = if impacts == "low" {
            "AV:L/AC:H/PR:H/UI:R/S:U/C:L/I:N/A:N".into()
        } else {
            format!("AV:N/AC:L/PR:N/UI:N/S:U/{impacts}")
        };
        let severity =
            (!impacts.is_empty()).then(|| json!([{"type": "CVSS_V3", "score": format!("CVSS:3.1/{vector}")}]));
        self.state().advisories.push(with(
            json!({"id": id, "modified": "1", "summary": "A flaw", "severity": severity, "affected": affected}),
            changes,
        ));
    }

    /// Stores a manifest or a blob under its digest, and gives its descriptor.
    pub fn oci_store(&self, name: &str, kind: &str, document: Value) -> Value {
        let digest = digest_of(&document);
        self.put("oci", &format!("v2/{name}/{kind}/{digest}"), document);
        json!({"digest": digest})
    }

    /// Pushes an image with an index under the tag `1`. Gives its reference and its digest.
    pub fn image(&self, name: &str, labels: Value) -> (String, String) {
        let config = self.oci_store(name, "blobs", json!({"config": {"Labels": labels}, "name": name}));
        let child = self.oci_store(name, "manifests", json!({"schemaVersion": 2, "config": config}));
        let index = json!({"schemaVersion": 2, "manifests": [child]});
        self.put("oci", &format!("v2/{name}/manifests/1"), index.clone());
        (
            format!("{}/{name}:1", self.addresses["oci"]),
            self.oci_store(name, "manifests", index)["digest"].as_str().unwrap().into(),
        )
    }

    /// Attaches Sigstore bundles, each with its predicate type, through the referrers API.
    pub fn refer(&self, name: &str, digest: &str, bundles: &[(&str, Value)]) {
        const KIND: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
        let referrer = |(predicate, bundle): &(&str, Value)| {
            let layer = with(self.oci_store(name, "blobs", bundle.clone()), json!({"mediaType": KIND}));
            let manifest = json!({"schemaVersion": 2, "layers": [layer], "annotations": {"dev.sigstore.bundle.predicateType": predicate}});
            with(self.oci_store(name, "manifests", manifest), json!({"artifactType": KIND}))
        };
        self.put(
            "oci",
            &format!("v2/{name}/referrers/{digest}"),
            json!({"manifests": bundles.iter().map(referrer).collect::<Vec<_>>()}),
        );
    }
}
