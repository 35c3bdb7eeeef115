//! A Sigstore of our own: a certificate authority and two logs, enough to sign bundles that really verify.

use base64::prelude::*;
use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CustomExtension, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PublicKeyData, SanType, SigningKey,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";
/// The commit that every workflow here runs on.
pub const COMMIT: &str = "c0ffee0000000000000000000000000000000001";

pub struct Sigstore {
    authority: CertifiedIssuer<'static, KeyPair>,
    /// Signs for the certificate log and the transparency log alike.
    log: KeyPair,
}

fn new_key() -> KeyPair {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap()
}

fn b64(bytes: impl AsRef<[u8]>) -> String {
    BASE64_STANDARD.encode(bytes)
}

fn sha256(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    Sha256::digest(bytes).to_vec()
}

/// Bytes behind their length in `width` bytes, as TLS encodes them.
fn sized(width: usize, bytes: &[u8]) -> Vec<u8> {
    [&bytes.len().to_be_bytes()[size_of::<usize>() - width..], bytes].concat()
}

fn der(tag: u8, bytes: &[u8]) -> Vec<u8> {
    [&[tag][..], if bytes.len() > 127 { &[0x81] } else { &[] }, &sized(1, bytes)].concat()
}

impl Sigstore {
    pub fn new() -> Self {
        let mut authority = CertificateParams::default();
        (authority.is_ca, authority.key_usages) =
            (IsCa::Ca(BasicConstraints::Unconstrained), vec![KeyUsagePurpose::KeyCertSign]);
        Self { authority: CertifiedIssuer::self_signed(authority, new_key()).unwrap(), log: new_key() }
    }

    fn log_id(&self) -> Vec<u8> {
        sha256(self.log.subject_public_key_info())
    }

    pub fn trust_root(&self) -> String {
        let valid = json!({"start": "2020-01-01T00:00:00Z"});
        let key = json!({"rawBytes": b64(self.log.subject_public_key_info()), "keyDetails": "PKIX_ECDSA_P256_SHA_256", "validFor": valid});
        let log = json!({"baseUrl": "https://log.example", "hashAlgorithm": "SHA2_256", "publicKey": key, "logId": {"keyId": b64(self.log_id())}});
        let chain = json!({"certificates": [{"rawBytes": b64(self.authority.der())}]});
        let authority = json!({"subject": {"organization": "test", "commonName": "test"}, "uri": "https://ca.example", "certChain": chain, "validFor": valid});
        json!({"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1", "tlogs": [log], "ctlogs": [log], "certificateAuthorities": [authority]}).to_string()
    }

    /// A certificate for a repository's release workflow, with a timestamp from the certificate log.
    fn certify(&self, key: &KeyPair, repository: &str) -> rcgen::Certificate {
        let (mut leaf, source) = (CertificateParams::default(), format!("https://github.com/{repository}"));
        leaf.subject_alt_names =
            vec![SanType::URI(format!("{source}/.github/workflows/release.yml@refs/heads/main").try_into().unwrap())];
        (leaf.key_usages, leaf.extended_key_usages) =
            (vec![KeyUsagePurpose::DigitalSignature], vec![ExtendedKeyUsagePurpose::CodeSigning]);
        for (claim, text) in [(8, "https://issuer.example"), (12, &source), (13, COMMIT)] {
            leaf.custom_extensions.push(CustomExtension::from_oid_content(
                &[1, 3, 6, 1, 4, 1, 57264, 1, claim],
                der(0x0c, text.as_bytes()),
            ));
        }
        let unlogged = leaf.signed_by(key, &self.authority).unwrap().der().to_vec();
        let signed_part = &unlogged[4..8 + usize::from(u16::from_be_bytes([unlogged[6], unlogged[7]]))];
        let (time, issuer) =
            (Timestamp::now().as_millisecond().to_be_bytes(), sha256(self.authority.key().subject_public_key_info()));
        let signature =
            self.log.sign(&[&[0, 0][..], &time, &[0, 1], &issuer, &sized(3, signed_part), &[0, 0]].concat()).unwrap();
        let stamp = [&[0][..], &self.log_id(), &time, &[0, 0, 4, 3], &sized(2, &signature)].concat();
        leaf.custom_extensions.push(CustomExtension::from_oid_content(
            &[1, 3, 6, 1, 4, 1, 11129, 2, 4, 2],
            der(0x04, &sized(2, &sized(2, &stamp))),
        ));
        leaf.signed_by(key, &self.authority).unwrap()
    }

    /// The only entry of a transparency log, with its promise and its proof.
    fn log_entry(&self, body: &str) -> Value {
        let (time, root) = (Timestamp::now().as_second() - 60, b64(sha256([&[0], body.as_bytes()].concat())));
        let promised =
            json!({"body": b64(body), "integratedTime": time, "logID": hex::encode(self.log_id()), "logIndex": 0});
        let note = format!("log.example - 1\n1\n{root}\n");
        let checkpoint = format!(
            "{note}\n\u{2014} log.example {}\n",
            b64([&self.log_id()[..4], &self.log.sign(note.as_bytes()).unwrap()].concat())
        );
        json!({
            "logIndex": "0", "logId": {"keyId": b64(self.log_id())}, "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": time.to_string(), "canonicalizedBody": b64(body),
            "inclusionPromise": {"signedEntryTimestamp": b64(self.log.sign(promised.to_string().as_bytes()).unwrap())},
            "inclusionProof": {"logIndex": "0", "rootHash": root, "treeSize": "1", "hashes": [], "checkpoint": {"envelope": checkpoint}},
        })
    }

    /// A bundle in which `repository` attests the artifact with this digest (`sha256:HEX` or `sha512:HEX`).
    pub fn attest(&self, repository: &str, digest: &str) -> Value {
        self.state(repository, digest, "https://slsa.dev/provenance/v1")
    }

    /// The same, for any kind of statement.
    pub fn state(&self, repository: &str, digest: &str, kind: &str) -> Value {
        let (key, (algorithm, hash)) = (new_key(), digest.split_once(':').unwrap());
        let certificate = self.certify(&key, repository);
        let subject = json!([{"name": "artifact", "digest": {algorithm: hash}}]);
        let statement = json!({"_type": "https://in-toto.io/Statement/v1", "subject": subject, "predicateType": kind, "predicate": {}}).to_string();
        let signature = b64(key
            .sign(format!("DSSEv1 {} {PAYLOAD_TYPE} {} {statement}", PAYLOAD_TYPE.len(), statement.len()).as_bytes())
            .unwrap());
        let envelope =
            json!({"payload": b64(&statement), "payloadType": PAYLOAD_TYPE, "signatures": [{"sig": signature}]});
        let hashed = |text: &str| json!({"algorithm": "sha256", "value": hex::encode(sha256(text))});
        let signatures = json!([{"signature": signature, "verifier": b64(certificate.pem())}]);
        let spec = json!({"envelopeHash": hashed(&envelope.to_string()), "payloadHash": hashed(&statement), "signatures": signatures});
        let entry = self.log_entry(&json!({"apiVersion": "0.0.1", "kind": "dsse", "spec": spec}).to_string());
        json!({
            "mediaType": "application/vnd.dev.sigstore.bundle.v0.3+json",
            "verificationMaterial": {"certificate": {"rawBytes": b64(certificate.der())}, "tlogEntries": [entry]},
            "dsseEnvelope": envelope,
        })
    }
}
