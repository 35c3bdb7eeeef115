//! Verifying Sigstore bundles offline: the certificate chain, its timestamp, the log entry, and the artifact's digest.

use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcpassay_model::records::{Attestation, Repository, Signer};
use serde_json::Value;
use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};
use sigstore_verify::types::{ArtifactDigest, Bundle, HashAlgorithm};
use sigstore_verify::{VerificationPolicy, Verifier};

pub struct Sigstore {
    trust_root: Option<String>,
    verifier: OnceLock<Result<Verifier, String>>,
}

impl Sigstore {
    /// Without a root of the user's, the public one that is built in is used.
    pub fn new(trust_root: Option<String>) -> Self {
        Self { trust_root, verifier: OnceLock::new() }
    }

    pub fn verifier(&self) -> Result<&Verifier, String> {
        let build = || {
            let root = TrustedRoot::from_json(self.trust_root.as_deref().unwrap_or(SIGSTORE_PRODUCTION_TRUSTED_ROOT));
            Verifier::new(&root.map_err(|error| error.to_string())?).map_err(|error| error.to_string())
        };
        self.verifier.get_or_init(build).as_ref().map_err(String::clone)
    }

    /// `digest` is the artifact's, as `sha256:HEX` or as npm's `sha512-BASE64`. Any signer verifies: the checks
    /// compare it with the claimed repository.
    pub fn verify(&self, bundle: &Value, digest: &str) -> Attestation {
        let verified = || -> Result<Signer, String> {
            let is_on_origin = states_origin(bundle);
            let bundle = Bundle::from_json(&bundle.to_string()).map_err(|_| "it is not a Sigstore bundle")?;
            let digest = parse_digest(digest).ok_or("the artifact has no usable digest")?;
            let result = self
                .verifier()?
                .verify(digest, &bundle, &VerificationPolicy::any_identity())
                .map_err(|error| error.to_string())?;
            let claims = result.certificate().map(|certificate| &certificate.ci_claims);
            let source = claims
                .and_then(|it| it.source_repository_uri.as_ref().or(it.deprecated_github.workflow_repository.as_ref()));
            Ok(Signer {
                identity: result.identity().ok_or("its certificate names no signer")?.as_str().to_owned(),
                repository: source.and_then(|link| Repository::parse(link)),
                commit: claims.and_then(|it| it.source_repository_digest.clone()).filter(|_| is_on_origin),
            })
        };
        verified().map_or_else(Attestation::Present, Attestation::Verified)
    }
}

/// Whether the signed statement is SLSA provenance or PyPI's record of an upload, and not an SBOM or a scan.
fn states_origin(bundle: &Value) -> bool {
    let payload = bundle["dsseEnvelope"]["payload"].as_str().and_then(|it| STANDARD.decode(it).ok());
    let statement: Value = payload.and_then(|it| serde_json::from_slice(&it).ok()).unwrap_or_default();
    let kind = statement["predicateType"].as_str().unwrap_or_default();
    kind.starts_with("https://slsa.dev/provenance/") || kind.ends_with("/attestations/publish/v1")
}

fn parse_digest(text: &str) -> Option<ArtifactDigest> {
    match text.strip_prefix("sha256:") {
        Some(hex) => ArtifactDigest::new(HashAlgorithm::Sha2256, hex::decode(hex).ok()?).ok(),
        None => {
            let encoded = text.split_whitespace().find_map(|hash| hash.strip_prefix("sha512-"))?;
            ArtifactDigest::new(HashAlgorithm::Sha2512, STANDARD.decode(encoded).ok()?).ok()
        }
    }
}
