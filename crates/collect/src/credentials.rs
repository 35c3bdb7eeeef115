//! The user's secrets for services. They go on the wire, and into no receipt.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use mcpassay_configs::{MASK, without_secrets};
use url::{Origin, Url};

/// A shorter secret is not looked for in replies, where it would match ordinary text.
const SHORTEST_SCRUBBED: usize = 8;

#[derive(Clone, Default)]
pub struct Credentials {
    logins: Vec<Login>,
    parts: Vec<SecretPart>,
}

/// An `Authorization` value for one service and the addresses under one prefix.
#[derive(Clone)]
struct Login {
    service: &'static str,
    prefix: String,
    authorization: String,
}

/// A path segment or query parameter of a service's address that holds a token.
#[derive(Clone)]
struct SecretPart {
    service: &'static str,
    origin: Origin,
    masked: String,
    real: String,
}

impl Credentials {
    /// `prefix` is an address without its scheme, as `.npmrc` writes it: `host/path/`.
    pub fn add(&mut self, service: &'static str, prefix: &str, authorization: String) {
        self.logins.push(Login { service, prefix: format!("{}/", prefix.trim_end_matches('/')), authorization });
    }

    pub fn for_address(&self, service: &str, url: &Url) -> Option<&str> {
        let address = &url[url::Position::BeforeHost..];
        let fitting = self.logins.iter().filter(|login| login.service == service && address.starts_with(&login.prefix));
        fitting.max_by_key(|login| login.prefix.len()).map(|login| login.authorization.as_str())
    }

    /// Takes the tokens out of a service's address, and gives the address as receipts show it.
    pub fn conceal(&mut self, service: &'static str, url: Url) -> Url {
        let masked = without_secrets(url.as_str()).into_owned();
        let parts = |text| str::split(text, ['/', '?', '&']).collect::<Vec<_>>();
        let (shown, real) = (parts(&masked), parts(url.as_str()));
        match Url::parse(&masked) {
            Ok(concealed) if shown.len() == real.len() && concealed.origin() == url.origin() => {
                self.parts.extend(shown.into_iter().zip(real).filter(|(masked, real)| masked != real).map(
                    |(masked, real)| SecretPart {
                        service,
                        origin: url.origin(),
                        masked: masked.into(),
                        real: real.into(),
                    },
                ));
                concealed
            }
            _ => url,
        }
    }

    /// The address to put on the wire for a concealed one.
    pub(crate) fn reveal(&self, service: &str, url: &Url) -> Url {
        let own = self.parts.iter().filter(|part| part.service == service && part.origin == url.origin());
        own.fold(url.clone(), |url, part| url.as_str().replacen(&part.masked, &part.real, 1).parse().unwrap_or(url))
    }

    /// A reply without the secrets that it echoes, as refusals and the links of private indexes do.
    pub(crate) fn scrub(&self, service: &str, body: Bytes) -> Bytes {
        let parts = self.parts.iter().filter(|part| part.service == service);
        let mut changes: Vec<(String, &str)> = parts.map(|part| (part.real.clone(), part.masked.as_str())).collect();
        for login in self.logins.iter().filter(|login| login.service == service) {
            let (scheme, value) = login.authorization.split_once(' ').unwrap_or_default();
            let pair =
                STANDARD.decode(value).ok().filter(|_| scheme == "Basic").and_then(|it| String::from_utf8(it).ok());
            if let Some((name, password)) = pair.as_deref().and_then(|pair| pair.split_once(':')) {
                let encoded: String = url::form_urlencoded::byte_serialize(password.as_bytes()).collect();
                changes.extend([password, &encoded].map(|password| (format!("//{name}:{password}@"), "//")));
                changes.push((format!("//{name}@"), "//"));
            }
            changes.push((value.to_owned(), MASK));
        }
        changes.retain(|(secret, _)| secret.len() >= SHORTEST_SCRUBBED);
        changes.iter().fold(body, |body, (secret, shown)| match std::str::from_utf8(&body) {
            Ok(text) if text.contains(secret) => text.replace(secret, shown).into(),
            _ => body,
        })
    }
}
