//! OCI registries: manifests, labels, and cosign's signatures by tag and by referrers. Only anonymous access is used.

use futures::future::join3;
use mcpassay_model::lists::items;
use mcpassay_model::records::{Attestation, Manifest, Repository, Signatures};
use mcpassay_model::{Address, Image, Lookup};
use serde_json::Value;
use url::Url;

use crate::Collector;
use crate::gateway::{Request, Trail, sha256};
use crate::services::below;

pub const SERVICE: &str = "image registry";
const MAX_DOCUMENT_BYTES: usize = 8 << 20;
/// The most Sigstore bundles that are read for one image.
const MAX_BUNDLES: usize = 8;
const MAX_REFERRER_PAGES: usize = 10;

/// A registry answers "unknown", or with a child of another digest, if a type is left out.
const MANIFEST_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json";
const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const PLAIN_SIGNATURE: &str = "https://sigstore.dev/cosign/sign/v1";

pub fn is_valid(image: &Image) -> bool {
    let made_of = |text: &str, extra: &[u8]| {
        !text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || extra.contains(&b))
    };
    made_of(&image.registry, b".-:")
        && image.repository.split('/').all(|part| made_of(part, b"._-") && !part.starts_with('.'))
        && image.tag.as_ref().is_none_or(|tag| made_of(tag, b"._-") && !tag.starts_with('.'))
        && image.digest.as_deref().is_none_or(is_digest)
}

fn is_digest(text: &str) -> bool {
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit()))
}

/// The query of the next page that a `Link` header names. Its host and path are not used, so it can lead nowhere else.
fn next_page_query(link: &str) -> Option<&str> {
    let next = link.split('<').find(|entry| entry.replace('"', "").contains("rel=next"))?;
    let (address, _) = next.split_once('>')?;
    Some(address.split_once('?').map_or("", |(_, query)| query))
}

/// The kind of statement in a Sigstore bundle, where its manifest or descriptor says.
fn predicate_of(described: &Value) -> Option<&str> {
    described["annotations"]["dev.sigstore.bundle.predicateType"].as_str()
}

/// One repository of one registry, during one look-up.
struct Remote<'g> {
    base: Url,
    is_typed: bool,
    trail: &'g Trail<'g>,
}

impl Remote<'_> {
    fn request(&self, kind: &str, reference: &str) -> Request {
        self.request_to(below(&self.base, [kind, reference]))
    }

    fn request_to(&self, url: Url) -> Request {
        let request = Request::new(SERVICE, url).trusted_if(self.is_typed);
        request.accepting(MANIFEST_TYPES).up_to(MAX_DOCUMENT_BYTES).following_challenge()
    }

    /// A manifest or an index, with the digest of its bytes. The registry's own digest header is not relied on.
    async fn manifest(&self, reference: &str) -> Result<Option<(Value, String)>, String> {
        let reply = self.trail.send(&self.request("manifests", reference)).await?;
        match reply.status {
            _ if reply.is_own_404("errors") => Ok(None),
            401 | 403 => {
                Err("the registry asks for a login: the image is private, built locally, or does not exist".into())
            }
            _ => {
                let document = Some(reply.json::<Value>()?)
                    .filter(|document| document["schemaVersion"] == 2)
                    .ok_or_else(|| reply.nonsense())?;
                Ok(Some((document, format!("sha256:{}", sha256(reply.body())))))
            }
        }
    }

    /// The JSON document that a descriptor points to, checked against its digest.
    async fn described(&self, kind: &str, descriptor: &Value) -> Result<Value, String> {
        let digest =
            descriptor["digest"].as_str().filter(|digest| is_digest(digest)).ok_or("a manifest lacks a digest")?;
        let reply = self.trail.send(&self.request(kind, digest).at_revision("")).await?;
        Some(reply.json()?).filter(|_| digest.ends_with(&sha256(reply.body()))).ok_or_else(|| reply.nonsense())
    }

    /// The labels of the image, or of an index's first real image.
    async fn labels(&self, document: &Value) -> Result<Value, String> {
        let config = match items(&document["manifests"]).find(|child| child["platform"]["os"] != "unknown") {
            Some(child) => self.described("manifests", child).await?["config"].take(),
            None => document["config"].clone(),
        };
        Ok(self.described("blobs", &config).await?["config"]["Labels"].clone())
    }

    /// What refers to a digest, by the referrers API or else by its fall-back tag.
    async fn referrers(&self, digest: &str) -> Result<Vec<Value>, String> {
        let mut url = below(&self.base, ["referrers", digest]);
        let mut referrers = Vec::new();
        for page in 0..MAX_REFERRER_PAGES {
            let reply = self.trail.send(&self.request_to(url.clone())).await?;
            if page == 0 && matches!(reply.status, 400 | 404 | 405 | 406) {
                let (index, _) = self.manifest(&digest.replace(':', "-")).await?.unwrap_or_default();
                return Ok(items(&index["manifests"]).cloned().collect());
            }
            let index: Value = reply.json()?;
            referrers.extend(items(index.get("manifests").ok_or_else(|| reply.nonsense())?).cloned());
            match reply.header("link").and_then(next_page_query) {
                Some(query) => url.set_query(Some(query)),
                None => return Ok(referrers),
            }
        }
        Err(format!("{SERVICE}: more than {MAX_REFERRER_PAGES} pages refer to the image"))
    }
}

impl Collector<'_> {
    fn remote<'g>(trail: &'g Trail<'g>, image: &Image, is_typed: bool) -> Result<Remote<'g>, String> {
        let host = if image.registry == Image::DEFAULT_REGISTRY { "registry-1.docker.io" } else { &image.registry };
        // Like the engines, we speak plain HTTP to this machine alone.
        let is_loopback =
            Address::Host { host: host.split(':').next().unwrap_or(host).to_owned(), encrypted: false }.is_loopback();
        let origin = Url::parse(&format!("{}://{host}", if is_loopback { "http" } else { "https" }))
            .map_err(|_| "the registry's name is not a host")?;
        let base = below(&origin, ["v2"].into_iter().chain(image.repository.split('/')));
        Ok(Remote { base, is_typed, trail })
    }

    /// `is_typed` says that the user typed the reference, so its registry is trusted.
    pub(crate) async fn image_manifest(&self, image: &Image, is_typed: bool) -> Lookup<Manifest> {
        let trail = self.gateway.trail();
        let read = async {
            let remote = Self::remote(&trail, image, is_typed)?;
            let Some((document, digest)) =
                remote.manifest(image.digest.as_deref().or(image.tag.as_deref()).unwrap_or("latest")).await?
            else {
                return Ok(None);
            };
            let mut manifest = Manifest { digest, ..Manifest::default() };
            if let (Some(tag), Some(pin)) = (&image.tag, &image.digest)
                && let Ok(Some((tagged, now))) = remote.manifest(tag).await
            {
                // A pin may name an index, or one of its children.
                manifest.tag_moved_to = Some(now)
                    .filter(|now| now != pin && !items(&tagged["manifests"]).any(|child| child["digest"] == **pin));
            }
            if let Ok(labels) = remote.labels(&document).await {
                let label = |name: &str| labels[name].as_str().or(document["annotations"][name].as_str());
                manifest.repository = label("org.opencontainers.image.source").and_then(Repository::parse);
                manifest.revision = label("org.opencontainers.image.revision").map(str::to_owned);
                manifest.version = label("org.opencontainers.image.version").map(str::to_owned);
                manifest.server_names =
                    Some(label("io.modelcontextprotocol.server.name").map(str::to_owned).into_iter().collect());
            }
            Ok(Some(manifest))
        };
        trail.conclude(read.await)
    }

    pub(crate) async fn image_signatures(&self, image: &Image, digest: &str, is_typed: bool) -> Lookup<Signatures> {
        let trail = self.gateway.trail();
        let read = async {
            let remote = Self::remote(&trail, image, is_typed)?;
            let tag = |ending: &str| format!("{}.{ending}", digest.replace(':', "-"));
            let (signed, attested, referrers) =
                join3(remote.manifest(&tag("sig")), remote.manifest(&tag("att")), remote.referrers(digest)).await;
            let layers = |found: &Option<(Value, String)>| {
                found.iter().flat_map(|(manifest, _)| items(&manifest["layers"]).cloned()).collect::<Vec<_>>()
            };
            let by_tag = || Attestation::Present("cosign's older form is not verified here".into());
            let signatures: Vec<Value> = layers(&signed?)
                .into_iter()
                .filter(|layer| layer["annotations"]["dev.cosignproject.cosign/signature"].is_string())
                .collect();
            let mut found = Signatures {
                signature: signatures.first().map(|_| by_tag()),
                is_keyless: signatures
                    .iter()
                    .any(|layer| layer["annotations"]["dev.sigstore.cosign/certificate"].is_string()),
                attestation: layers(&attested?).first().map(|_| by_tag()),
            };
            // Signatures come first, so that many attestations cannot push one past the limit.
            let mut referrers = referrers?;
            referrers.sort_by_key(|referrer| predicate_of(referrer) != Some(PLAIN_SIGNATURE));
            // Some registries give a referrer's config type in place of its artifact type.
            let may_be_bundle = |it: &&Value| {
                it["artifactType"]
                    .as_str()
                    .is_none_or(|kind| kind.starts_with(BUNDLE_TYPE) || kind.contains("oci.empty"))
            };
            for referrer in referrers.iter().filter(may_be_bundle).take(MAX_BUNDLES) {
                let manifest = remote.described("manifests", referrer).await?;
                let Some(layer) = items(&manifest["layers"])
                    .find(|layer| layer["mediaType"].as_str().is_some_and(|kind| kind.starts_with(BUNDLE_TYPE)))
                else {
                    continue;
                };
                let bundle = remote.described("blobs", layer).await?;
                let predicate = predicate_of(&manifest).or(predicate_of(referrer));
                let is_signature = predicate.is_none_or(|predicate| predicate == PLAIN_SIGNATURE);
                found.is_keyless |= is_signature && bundle["verificationMaterial"]["publicKey"].is_null();
                let slot = if is_signature { &mut found.signature } else { &mut found.attestation };
                // One that is verified is better than one that is not, and provenance is best.
                let rank = |it: &Attestation| it.signer().map(|signer| signer.commit.is_some());
                let checked = self.sigstore.verify(&bundle, digest);
                if slot.as_ref().and_then(rank).is_none_or(|held| Some(held) < rank(&checked)) {
                    *slot = Some(checked);
                }
            }
            Ok(Some(found))
        };
        trail.conclude(read.await)
    }
}
