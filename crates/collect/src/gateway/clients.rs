//! HTTP clients, and the choice among them that the address guard and the user's proxy make.

use std::error::Error;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hyper_util::client::proxy::matcher::Matcher;
use reqwest::Client;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use url::{Host, Url};

use super::NetworkOptions;
use super::guard::Guard;

#[derive(Debug, thiserror::Error)]
#[error("cannot use the certificates in {}: {cause}", path.display())]
pub struct SetupError {
    path: PathBuf,
    cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Direct,
    /// Direct, and only to addresses that the guard admits.
    Guarded,
    Proxied,
}

pub struct Clients {
    guard: Guard,
    proxies: Matcher,
    certificates: Vec<CertificateDer<'static>>,
    /// Without and with the system's certificates, which take a while to read.
    tls: [OnceLock<Result<ClientConfig, String>>; 2],
}

impl Clients {
    pub fn new(options: &NetworkOptions) -> Result<Self, SetupError> {
        let read = |path: &PathBuf| {
            let failed = |cause: String| SetupError { path: path.clone(), cause };
            let pem = std::fs::read(path).map_err(|error| failed(error.to_string()))?;
            let found = CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>();
            found.ok().filter(|found| !found.is_empty()).ok_or_else(|| failed("it holds no PEM certificate".into()))
        };
        Ok(Self {
            guard: Guard { allowed: options.allow_private.as_slice().into() },
            proxies: Matcher::from_system(),
            certificates: options.ca_file.as_ref().map(read).transpose()?.unwrap_or_default(),
            tls: Default::default(),
        })
    }

    /// How to reach an address, or why it is refused.
    pub async fn route(&self, url: &Url, is_trusted: bool) -> Result<Route, String> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err("the address is not HTTP".into());
        }
        let is_proxied = url.as_str().parse().is_ok_and(|uri| self.proxies.intercept(&uri).is_some());
        let vetted = match url.host().filter(|_| !is_trusted) {
            Some(Host::Ipv4(address)) => self.guard.vet(address.into()),
            Some(Host::Ipv6(address)) => self.guard.vet(address.into()),
            // The proxy resolves the name again and has the last word; we refuse what is private as seen from here.
            Some(Host::Domain(name)) if is_proxied => {
                let addresses = tokio::net::lookup_host((name, 0)).await;
                addresses.into_iter().flatten().try_for_each(|address| self.guard.vet(address.ip()))
            }
            _ => Ok(()),
        };
        vetted.map_err(|refused| refused.to_string())?;
        Ok(match (is_proxied, is_trusted) {
            (true, _) => Route::Proxied,
            (false, true) => Route::Direct,
            (false, false) => Route::Guarded,
        })
    }

    pub fn build(&self, route: Route, is_secure: bool, connect_timeout: Duration) -> Result<Client, String> {
        // The way to a proxy may use TLS even where the address does not.
        let needs_roots = is_secure || route == Route::Proxied;
        let tls = self.tls[usize::from(needs_roots)]
            .get_or_init(|| self.tls_config(needs_roots).map_err(|error| format!("cannot set up TLS: {error}")));
        let builder = Client::builder()
            .user_agent(concat!("mcpassay/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(connect_timeout)
            .tls_backend_preconfigured(tls.clone()?);
        let builder = match route {
            Route::Proxied => builder,
            Route::Direct => builder.no_proxy(),
            Route::Guarded => builder.no_proxy().dns_resolver(self.guard.clone()),
        };
        builder.build().map_err(|error| cause(&error))
    }

    fn tls_config(&self, with_roots: bool) -> Result<ClientConfig, rustls::Error> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let builder = if with_roots {
            // rustls calls any verifier but its own dangerous. This one is the platform's.
            let verifier =
                rustls_platform_verifier::Verifier::new_with_extra_roots(self.certificates.iter().cloned(), provider)?;
            builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier))
        } else {
            builder.with_root_certificates(RootCertStore::empty())
        };
        let mut config = builder.with_no_client_auth();
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config)
    }
}

pub fn causes<'e>(error: &'e (dyn Error + 'static)) -> impl Iterator<Item = &'e (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// The innermost cause, which names neither the URL nor a proxy's credentials.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}
