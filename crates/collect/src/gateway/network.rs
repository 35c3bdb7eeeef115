//! Requests on the wire: redirects, tokens, retries and limits.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use mcpassay_model::ReceiptOutcome;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, IF_MODIFIED_SINCE, IF_NONE_MATCH};
use reqwest::{Client, Response};
use url::{Host, Url};

use super::clients::{Clients, SetupError, cause, causes};
use super::guard::{Refused, is_public};
use super::hosts::{self, Hosts, LONGEST_WAIT};
use super::patience::{Patience, TimedOut, Timer};
use super::{Budget, Dial, Exchange, NetworkOptions, Request, sha256};
use crate::memo::Memo;
use crate::{github, oci};

const MAX_REDIRECTS: usize = 5;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// The pause before each further attempt.
const BACK_OFF: [Duration; 2] = [Duration::from_millis(150), Duration::from_millis(450)];
const KEPT_HEADERS: [&str; 4] = ["content-type", "etag", "last-modified", "docker-content-digest"];

/// The most probes of one host at a time.
const PROBES_PER_HOST: usize = 4;

pub struct Network {
    pub options: NetworkOptions,
    pub clients: Clients,
    pub budget: Option<Arc<dyn Budget>>,
    /// The memory that is left for the large replies of all conversations.
    pub room: AtomicUsize,
    /// For each route, without and with TLS. Building one may read the system's certificates, so it waits until needed.
    pooled: [[OnceLock<Result<Client, String>>; 2]; 3],
    hosts: Hosts,
    probed_hosts: OnceLock<Hosts>,
    tokens: Memo<Url, Result<Option<String>, Failure>>,
    canaries: Memo<Url, bool>,
}

#[derive(Clone, Debug, derive_more::From)]
enum Failure {
    /// Another attempt may work.
    Passing(String),
    /// No connection could be made.
    Unreachable(String),
    #[from]
    TimedOut(TimedOut),
    /// The host asked us to wait this long.
    Limited(Duration),
    /// This request will never work, which says nothing about its host.
    Final(String),
    TooLarge(usize),
}

struct Raw {
    status: u16,
    headers: HeaderMap,
    body: Bytes,
}

fn until(time: Timestamp) -> Duration {
    Duration::try_from(time.duration_since(Timestamp::now())).unwrap_or_default()
}

/// The wait that a `Retry-After` header asks for, up to a day.
pub fn retry_after(value: &str) -> Option<Duration> {
    let wait = match value.trim().parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(_) => until(jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?),
    };
    Some(wait.min(Duration::from_secs(24 * 3600)))
}

impl Raw {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// How long the service asks us to stay away, by any of the signals in use.
    fn asked_wait(&self) -> Option<Duration> {
        let retry_after = self.header("retry-after").and_then(retry_after);
        let reset = || Some(until(Timestamp::from_second(self.header("x-ratelimit-reset")?.parse().ok()?).ok()?));
        let is_spent = self.header("x-ratelimit-remaining") == Some("0");
        let says_so =
            self.status == 403 && String::from_utf8_lossy(&self.body).to_ascii_lowercase().contains("rate limit");
        let wait = retry_after
            .or_else(|| (is_spent || says_so).then(|| reset().filter(|_| is_spent).unwrap_or(Duration::from_secs(60))));
        wait.or((self.status == 429).then_some(Duration::from_secs(1)))
            .map(|wait| wait.min(Duration::from_secs(24 * 3600)))
    }
}

impl Network {
    pub fn new(options: NetworkOptions) -> Result<Self, SetupError> {
        Ok(Self {
            clients: Clients::new(&options)?,
            budget: None,
            room: usize::MAX.into(),
            pooled: Default::default(),
            hosts: Hosts::with_room_for(hosts::MAX_UNDER_WAY),
            probed_hosts: OnceLock::new(),
            tokens: Memo::default(),
            canaries: Memo::default(),
            options,
        })
    }

    pub fn probed_host(&self, url: &Url) -> Arc<hosts::Host> {
        let hosts = self.probed_hosts.get_or_init(|| Hosts::with_room_for(hosts::probes_at_once()));
        hosts.get(url.host_str().unwrap_or_default().to_owned(), PROBES_PER_HOST)
    }

    /// Whether our own network is known to work as far out as a server that did not answer.
    pub async fn is_working_for(&self, dial: &Dial) -> bool {
        let literal = |url: &Url| match url.host()? {
            Host::Ipv4(address) => Some(IpAddr::from(address)),
            Host::Ipv6(address) => Some(address.into()),
            Host::Domain(name) => (name == "localhost").then_some(Ipv4Addr::LOCALHOST.into()),
        };
        let is_private = |url: &Url| literal(url).is_some_and(|address| !is_public(address));
        let ask = async {
            let request = Request::trusted("canary", dial.canary.clone());
            matches!(Box::pin(self.fetch(&request, None)).await.0, ReceiptOutcome::Reply { .. })
        };
        literal(&dial.url).is_some_and(|address| address.is_loopback())
            || (is_private(&dial.url) || !is_private(&dial.canary)) && self.canaries.get(dial.canary.clone(), ask).await
    }

    pub async fn fetch(&self, request: &Request, earlier: Option<&Exchange>) -> (ReceiptOutcome, Bytes) {
        let mut answer = self.with_retries(request, earlier).await;
        if answer.as_ref().is_ok_and(|raw| self.may_answer_anonymously(request, raw)) {
            answer = Box::pin(self.with_retries(&request.clone().anonymous_if(true), earlier)).await;
        }
        match (answer, earlier) {
            (Ok(Raw { status: 304, .. }), Some(earlier)) => (earlier.receipt.outcome.clone(), earlier.body.clone()),
            (Ok(raw), _) => {
                // Only an image registry's lists are paged by this header. A mirror's might quote a token in its address.
                let paging = (request.service == oci::SERVICE).then_some("link");
                let names = KEPT_HEADERS.into_iter().chain(paging);
                let headers: BTreeMap<String, String> =
                    names.filter_map(|name| Some((name.to_owned(), raw.header(name)?.to_owned()))).collect();
                // A refusal may quote the credentials that were refused.
                let body = if matches!(raw.status, 401 | 407) {
                    Bytes::new()
                } else {
                    self.options.credentials.scrub(request.service, raw.body)
                };
                let body = request.is_masked.then(|| masked(&body)).flatten().unwrap_or(body);
                (ReceiptOutcome::Reply { status: raw.status, headers, body: sha256(&body) }, body)
            }
            (Err(failure), _) => (failure, Bytes::new()),
        }
    }

    /// The `Authorization` value that the user's settings give this request.
    fn authorization(&self, request: &Request) -> Option<&str> {
        if !request.is_trusted || request.is_anonymous {
            return None;
        }
        let credentials = &self.options.credentials;
        credentials.for_address(request.service, &credentials.reveal(request.service, &request.url))
    }

    /// Whether GitHub's REST API refused the user's token something that it may show to everyone.
    fn may_answer_anonymously(&self, request: &Request, raw: &Raw) -> bool {
        request.service == github::SERVICE
            && request.question.body.is_none()
            && github::Refusal::of(raw.status, &raw.body) == Some(github::Refusal::Forbidden)
            && self.authorization(request).is_some()
    }

    async fn with_retries(&self, request: &Request, earlier: Option<&Exchange>) -> Result<Raw, ReceiptOutcome> {
        let at_once = match request.service {
            "npm" | "PyPI" => 96,
            "OSV" | "ecosyste.ms" => 16,
            _ => 8,
        };
        // Anonymous requests have a quota of their own, and spending it must not hold up those with a token.
        let quota = if request.is_anonymous { "anonymous" } else { "own" };
        let origin = request.url.origin().ascii_serialization();
        let host = self.hosts.get(format!("{} {origin} {quota}", request.service), at_once);
        let close = async |wait| {
            host.close_for(wait, "rate limit reached");
            if let Some(budget) = &self.budget
                && !request.is_anonymous
            {
                budget.close(request.service, wait).await;
            }
        };
        let mut pauses = BACK_OFF.iter();
        loop {
            let turn = host.turn().await.map_err(ReceiptOutcome::Failure)?;
            if let Some(budget) = &self.budget {
                budget.admit(request.service).await.map_err(ReceiptOutcome::Failure)?;
            }
            let attempt = self.attempt(request, earlier).await;
            let failure = match attempt.map(|raw| (raw.asked_wait(), raw)) {
                Ok((Some(wait), Raw { status: 403 | 429 | 503, .. })) => Failure::Limited(wait),
                Ok((_, Raw { status: status @ (408 | 500..), .. })) => {
                    Failure::Passing(format!("answered HTTP {status}"))
                }
                Ok((wait, raw)) => {
                    // The last request that a quota allows still succeeds.
                    if let Some(wait) = wait.filter(|_| raw.header("x-ratelimit-remaining") == Some("0")) {
                        close(wait).await;
                    }
                    host.answered();
                    return Ok(raw);
                }
                Err(failure) => failure,
            };
            let (reason, may_retry) = match &failure {
                Failure::Final(reason) => return Err(ReceiptOutcome::Failure(reason.clone())),
                Failure::TooLarge(limit) => return Err(ReceiptOutcome::TooLarge(*limit)),
                Failure::Passing(reason) => (reason.clone(), true),
                Failure::Unreachable(reason) => (reason.clone(), false),
                Failure::TimedOut(cause) => (cause.to_string(), false),
                Failure::Limited(wait) => {
                    close(*wait).await;
                    ("rate limit reached".to_owned(), *wait <= LONGEST_WAIT)
                }
            };
            let Some(pause) = pauses.next().filter(|_| may_retry) else {
                host.failed(&reason, matches!(failure, Failure::Unreachable(_)));
                return Err(ReceiptOutcome::Failure(reason));
            };
            drop(turn);
            tokio::time::sleep(*pause).await;
        }
    }

    async fn attempt(&self, request: &Request, earlier: Option<&Exchange>) -> Result<Raw, Failure> {
        let raw = self.follow(request, self.authorization(request), earlier).await?;
        match token_address(&raw).filter(|_| request.follows_challenge && raw.status == 401) {
            None => Ok(raw),
            Some(address) => match self.tokens.get(address.clone(), self.token(request, address)).await? {
                Some(token) => self.follow(request, Some(&format!("Bearer {token}")), earlier).await,
                None => Ok(raw),
            },
        }
    }

    /// An anonymous token, unless the service grants none. It is kept in memory only.
    async fn token(&self, request: &Request, address: Url) -> Result<Option<String>, Failure> {
        let is_trusted = request.is_trusted && address.origin() == request.url.origin();
        let raw = self
            .follow(&Request::new(request.service, address).trusted_if(is_trusted).up_to(1 << 20), None, None)
            .await?;
        let reply: serde_json::Value = serde_json::from_slice(&raw.body).unwrap_or_default();
        match (raw.status, reply["token"].as_str().or(reply["access_token"].as_str())) {
            (200, Some(token)) => Ok(Some(token.to_owned())),
            (401 | 403, _) => Ok(None),
            (status, _) => Err(Failure::Final(format!("its token service answered HTTP {status} without a token"))),
        }
    }

    /// Follows redirects, vetting each hop. Trust and credentials hold for the first origin only.
    async fn follow(
        &self,
        request: &Request,
        authorization: Option<&str>,
        earlier: Option<&Exchange>,
    ) -> Result<Raw, Failure> {
        let (mut url, mut is_home) = (self.options.credentials.reveal(request.service, &request.url), true);
        let mut timer = Timer::start(Patience::of(request.service, self.options.timeout));
        for _ in 0..=MAX_REDIRECTS {
            is_home &= url.origin() == request.url.origin();
            let client = timer.wait(self.client_for(&url, is_home && request.is_trusted)).await??;
            let mut builder = match &request.question.body {
                Some(body) => client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(body.clone()),
                None => client.get(url.clone()),
            };
            builder = builder.header(ACCEPT, &request.question.accept);
            if let Some(authorization) = authorization.filter(|_| is_home) {
                builder = builder.header(AUTHORIZATION, authorization);
            }
            if let Some(ReceiptOutcome::Reply { status: 200, headers, .. }) =
                earlier.filter(|_| request.question.body.is_none()).map(|it| &it.receipt.outcome)
            {
                let mut validators = [("etag", IF_NONE_MATCH), ("last-modified", IF_MODIFIED_SINCE)].into_iter();
                if let Some((name, value)) = validators.find_map(|(kept, sent)| Some((sent, headers.get(kept)?))) {
                    builder = builder.header(name, value);
                }
            }
            let response = timer.wait(builder.send()).await?.map_err(describe)?;
            let location = response.headers().get("location").and_then(|value| url.join(value.to_str().ok()?).ok());
            match location.filter(|_| matches!(response.status().as_u16(), 301..=303 | 307 | 308)) {
                Some(next) if url.scheme() == "https" && next.scheme() != "https" => {
                    return Err(Failure::Final("redirected from TLS to plain HTTP".into()));
                }
                Some(next) if request.stays_home && next.origin() != url.origin() => {
                    return Err(Failure::Final(format!("it redirects to {}", next.origin().ascii_serialization())));
                }
                Some(next) => url = next,
                None => return read(response, request.max_bytes, &mut timer).await,
            }
        }
        Err(Failure::Final(format!("redirected more than {MAX_REDIRECTS} times")))
    }

    async fn client_for(&self, url: &Url, is_trusted: bool) -> Result<&Client, Failure> {
        let (route, is_secure) =
            (self.clients.route(url, is_trusted).await.map_err(Failure::Final)?, url.scheme() == "https");
        let client = self.pooled[route as usize][usize::from(is_secure)]
            .get_or_init(|| self.clients.build(route, is_secure, CONNECT_TIMEOUT));
        client.as_ref().map_err(|reason| Failure::Final(reason.clone()))
    }
}

/// JSON with the secrets in its strings masked, if it has any. It goes string by string, so that a bad row spoils no other.
fn masked(json: &[u8]) -> Option<Bytes> {
    let text = String::from_utf8_lossy(json);
    let (mut rest, mut shown, mut has_secret) = (&*text, String::with_capacity(text.len()), false);
    while let Some(start) = rest.find('"') {
        let mut strings =
            serde_json::Deserializer::from_str(&rest[start..]).into_iter::<&serde_json::value::RawValue>();
        let literal = strings.next()?.ok()?.get();
        let plain: String = serde_json::from_str(literal).unwrap_or_default();
        let safe = mcpassay_configs::without_secrets(&plain);
        has_secret |= safe != plain;
        shown.push_str(&rest[..start]);
        shown.push_str(&if safe == plain { literal.to_owned() } else { serde_json::to_string(&safe).ok()? });
        rest = &rest[start + literal.len()..];
    }
    has_secret.then(|| (shown + rest).into())
}

/// The token service that a `Bearer` challenge names.
fn token_address(raw: &Raw) -> Option<Url> {
    let challenges = http_auth::parse_challenges(raw.header("www-authenticate")?).ok()?;
    let bearer = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
    let parameter = |name: &str| {
        bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
    };
    let mut address = Url::parse(&parameter("realm")?).ok()?;
    address
        .query_pairs_mut()
        .extend_pairs(["service", "scope"].iter().filter_map(|name| Some((name, parameter(name)?))));
    Some(address)
}

async fn read(mut response: Response, max_bytes: usize, timer: &mut Timer) -> Result<Raw, Failure> {
    let cut_short = |_| Failure::Passing("the reply was cut short".into());
    let mut body = Vec::new();
    while let Some(chunk) = timer.wait(response.chunk()).await?.map_err(cut_short)? {
        timer.received(chunk.len());
        if body.len() + chunk.len() > max_bytes {
            return Err(Failure::TooLarge(max_bytes));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Raw { status: response.status().as_u16(), headers: std::mem::take(response.headers_mut()), body: body.into() })
}

fn describe(error: reqwest::Error) -> Failure {
    let error = error.without_url();
    match causes(&error).find_map(|cause| cause.downcast_ref::<Refused>()) {
        Some(refused) => Failure::Final(refused.to_string()),
        None if error.is_connect() => Failure::Unreachable(format!("cannot connect: {}", cause(&error))),
        None if error.is_builder() => Failure::Final("the request cannot be made".into()),
        None => Failure::Passing(format!("the connection failed: {}", cause(&error))),
    }
}
