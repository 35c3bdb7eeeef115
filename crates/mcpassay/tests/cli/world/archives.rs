//! Releases that have an archive.

#[path = "../../../../analysis/tests/suite/packages.rs"]
mod packages;

use base64::prelude::*;
use serde_json::json;
use sha2::{Digest, Sha256, Sha512};

use super::World;
pub use packages::{FLAWED, SOUND, server, tarball, tarball_of_bytes, wheel};

pub fn manifest(version: &str) -> String {
    json!({"name": "notes", "version": version, "bin": "dist/index.js", "repository": "github:acme/good"}).to_string()
}

impl World {
    pub fn put_bytes(&self, service: &'static str, path: &str, bytes: &[u8]) {
        self.state().files.insert((service, path.to_owned()), bytes.to_vec());
    }

    /// Publishes a release whose archive holds only its manifest, which is enough for a lock to approve it.
    pub fn npm_release(&self, id: &str, changes: serde_json::Value) {
        let (name, version) = id.rsplit_once('@').unwrap();
        let manifest = json!({"name": name, "version": version}).to_string();
        self.npm_archive(id, &tarball(&[("package/package.json", &manifest)]), changes);
    }

    /// Publishes `notes` at a version, with this as its one file of code. Gives the archive.
    pub fn npm_server(&self, version: &str, code: &str) -> Vec<u8> {
        let readme = "It has one tool, count_words.";
        let archive = tarball(&[
            ("package/package.json", &manifest(version)),
            ("package/dist/index.js", code),
            ("package/README.md", readme),
        ]);
        self.npm_archive(&format!("notes@{version}"), &archive, json!({"mcpName": "io.github.acme/notes"}));
        archive
    }

    pub fn npm_archive(&self, id: &str, archive: &[u8], changes: serde_json::Value) {
        let (name, version) = id.rsplit_once('@').unwrap();
        let path = format!("{name}/-/{}-{version}.tgz", name.rsplit('/').next().unwrap());
        let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(archive)));
        let dist = json!({"signatures": [{}], "integrity": integrity, "tarball": format!("http://{}/{path}", self.addresses["npm"])});
        self.npm(id, super::with(json!({"dist": dist}), changes));
        self.put_bytes("npm", &path, archive);
    }

    pub fn pypi_server(&self, id: &str, code: &str) {
        let (name, version) = id.split_once('@').unwrap();
        let archive = wheel(&[
            (&format!("{name}/__init__.py"), code),
            (&format!("{name}-{version}.dist-info/METADATA"), &format!("Name: {name}\nVersion: {version}\n")),
        ]);
        self.pypi(id, json!({}));
        self.edit("pypi", &format!("simple/{name}/"), |page| {
            let file = page["files"].as_array_mut().unwrap().last_mut().unwrap();
            file["url"] = format!("{version}.whl").into();
            file["hashes"]["sha256"] = hex::encode(Sha256::digest(&archive)).into();
        });
        self.put_bytes("pypi", &format!("simple/{name}/{version}.whl"), &archive);
    }
}
