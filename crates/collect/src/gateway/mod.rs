//! The one way out. Every request is guarded, bounded, paced, cached, and leaves a receipt.

mod cache;
mod clients;
mod events;
mod guard;
mod hosts;
mod line;
mod live;
mod network;
mod patience;
mod shared;
mod trail;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use ipnet::IpNet;
use jiff::{SignedDuration, Timestamp};
use mcpassay_model::{Question, Receipt, ReceiptOutcome};
use url::Url;

pub use cache::Cache;
pub use clients::SetupError;
pub use hosts::probes_at_once;
pub use line::{Ask, Dial, Fault, Line, Step};
pub use mcpassay_model::sha256;
pub use patience::Patience;
pub use shared::{Budget, Relay};
pub use trail::{Reply, Trail};

use crate::Credentials;
use crate::memo::{Memo, lock};
use network::Network;

/// The largest reply that is read, after decompression.
pub const MAX_REPLY_BYTES: usize = 128 << 20;

#[derive(Clone)]
pub struct Request {
    pub service: &'static str,
    url: Url,
    question: Question,
    /// The user chose this origin for this service, so it need not be public.
    is_trusted: bool,
    /// How long a cached reply stands in for a new one.
    fresh_for: SignedDuration,
    max_bytes: usize,
    /// A 401 is answered with an anonymous token, as OCI registries expect.
    follows_challenge: bool,
    /// A redirect to another origin is a failure.
    stays_home: bool,
    /// The secrets in the reply's JSON are masked before anything is kept.
    is_masked: bool,
    /// The user's credentials for the service are not sent.
    is_anonymous: bool,
}

impl Request {
    /// A request to an address that came from data. It must be public, or lie in `--allow-private`.
    pub fn new(service: &'static str, url: Url) -> Self {
        let question = Question { url: url.to_string(), accept: "application/json".into(), body: None, revision: None };
        Self {
            service,
            url,
            question,
            is_trusted: false,
            fresh_for: SignedDuration::from_hours(1),
            max_bytes: 32 << 20,
            follows_challenge: false,
            stays_home: false,
            is_masked: false,
            is_anonymous: false,
        }
    }

    /// A request to a service at the address that the user's settings give it.
    pub fn trusted(service: &'static str, url: Url) -> Self {
        Self::new(service, url).trusted_if(true)
    }

    pub fn trusted_if(self, is_trusted: bool) -> Self {
        Self { is_trusted, ..self }
    }

    pub fn accepting(mut self, types: &str) -> Self {
        types.clone_into(&mut self.question.accept);
        self
    }

    pub fn posting(mut self, body: &serde_json::Value) -> Self {
        self.question.body = Some(body.to_string());
        self
    }

    /// For something that never changes within a revision.
    pub fn at_revision(mut self, revision: &str) -> Self {
        self.question.revision = Some(revision.to_owned());
        Self { fresh_for: SignedDuration::from_hours(24 * 30), ..self }
    }

    pub fn up_to(self, max_bytes: usize) -> Self {
        Self { max_bytes, ..self }
    }

    pub fn staying_home(self) -> Self {
        Self { stays_home: true, ..self }
    }

    pub fn masking(self) -> Self {
        Self { is_masked: true, ..self }
    }

    pub fn anonymous_if(self, is_anonymous: bool) -> Self {
        Self { is_anonymous, ..self }
    }

    pub fn question(&self) -> &Question {
        &self.question
    }

    pub fn is_trusted(&self) -> bool {
        self.is_trusted
    }

    /// The request that asks a question which another process had.
    pub fn repeating(service: &'static str, question: Question) -> Option<Self> {
        let url = question.url.parse().ok()?;
        Some(Self { question, ..Self::new(service, url).up_to(MAX_REPLY_BYTES) })
    }

    pub fn following_challenge(self) -> Self {
        Self { follows_challenge: true, ..self }
    }
}

/// A receipt with its body.
#[derive(Debug)]
pub struct Exchange {
    /// The SHA-256 of the receipt as JSON.
    pub digest: String,
    pub receipt: Receipt,
    pub body: Bytes,
}

impl Exchange {
    pub fn new(receipt: Receipt, body: Bytes) -> Self {
        Self { digest: sha256(&serde_json::to_vec(&receipt).unwrap_or_default()), receipt, body }
    }

    /// A reply that no service sent as it is.
    pub fn composed(service: &str, question: Question, at: Timestamp, status: u16, body: Bytes) -> Self {
        let outcome = ReceiptOutcome::Reply { status, headers: Default::default(), body: sha256(&body) };
        Self::new(Receipt { service: service.to_owned(), question, at, outcome }, body)
    }

    /// Whether the body is the one that the receipt names.
    pub fn is_intact(&self) -> bool {
        self.receipt.outcome.body_hash().map_or(self.body.is_empty(), |hash| hash == sha256(&self.body))
    }
}

#[derive(Clone)]
pub struct NetworkOptions {
    /// How long a request may be silent, where the user chose it. See [`Patience`].
    pub timeout: Option<Duration>,
    /// For a whole probe.
    pub probe_timeout: Duration,
    pub allow_private: Vec<IpNet>,
    pub ca_file: Option<PathBuf>,
    pub credentials: Credentials,
}

enum Origin {
    Network(Box<Network>, Option<Cache>),
    Cache(Cache),
    Recorded(HashMap<Question, Arc<Exchange>>),
}

pub struct Gateway {
    origin: Origin,
    asked: Memo<Question, Option<Arc<Exchange>>>,
    /// Present if archives are not held: the receipt of each, without its body.
    dropped_archives: Option<Mutex<Vec<Arc<Exchange>>>>,
    answered: AtomicUsize,
    relay: Option<Arc<dyn Relay>>,
    /// How far the clock that dates receipts is ahead of the system's.
    skew: SignedDuration,
    /// The services that are asked again whatever the age of their cached replies.
    always_asked: &'static [&'static str],
}

impl Gateway {
    fn new(origin: Origin) -> Self {
        Self {
            origin,
            asked: Memo::default(),
            dropped_archives: None,
            answered: AtomicUsize::new(0),
            relay: None,
            skew: SignedDuration::ZERO,
            always_asked: &[],
        }
    }

    pub fn online(options: NetworkOptions, cache: Option<Cache>) -> Result<Self, SetupError> {
        Ok(Self::new(Origin::Network(Box::new(Network::new(options)?), cache)))
    }

    /// Answers from the cache, however old, and opens no socket.
    pub fn offline(cache: Cache) -> Self {
        Self::new(Origin::Cache(cache))
    }

    /// Answers from receipts alone.
    pub fn replaying(exchanges: impl IntoIterator<Item = Exchange>) -> Self {
        Self::new(Origin::Recorded(
            exchanges.into_iter().map(|it| (it.receipt.question.clone(), Arc::new(it))).collect(),
        ))
    }

    pub fn with_relay(self, relay: Arc<dyn Relay>) -> Self {
        Self { relay: Some(relay), ..self }
    }

    pub fn with_budget(mut self, budget: Arc<dyn Budget>) -> Self {
        if let Origin::Network(network, _) = &mut self.origin {
            network.budget = Some(budget);
        }
        self
    }

    /// Once large replies have taken this much memory, the next conversation that gets one is not checked.
    pub fn with_room(mut self, bytes: usize) -> Self {
        if let Origin::Network(network, _) = &mut self.origin {
            network.room = bytes.into();
        }
        self
    }

    /// Never takes the cache's word for what a name means now, or for what is known against it. A lock rests on both.
    pub fn revalidating(self) -> Self {
        Self {
            always_asked: &[crate::npm::SERVICE, crate::pypi::SERVICE, crate::oci::SERVICE, crate::osv::SERVICE],
            ..self
        }
    }

    /// Keeps only the receipt of an archive, so that its bytes are freed once those who asked are done with them. A later
    /// request for it goes to the cache or the service again.
    pub fn dropping_archives(self) -> Self {
        Self { dropped_archives: Some(Mutex::default()), ..self }
    }

    pub fn with_skew(self, skew: SignedDuration) -> Self {
        Self { skew, ..self }
    }

    /// In whole seconds.
    fn now(&self) -> Timestamp {
        Timestamp::from_second(Timestamp::now().as_second() + self.skew.as_secs()).unwrap_or_default()
    }

    /// Starts the record of one look-up.
    pub fn trail(&self) -> Trail<'_> {
        Trail::new(self)
    }

    /// Asks each question once in a run. Gives nothing if there is no network and no earlier answer.
    async fn exchange(&self, request: &Request) -> Option<Arc<Exchange>> {
        let answer = async {
            let relayed = if let Some(relay) = &self.relay { relay.answer(request).await } else { None };
            let exchange = match &self.origin {
                _ if relayed.is_some() => relayed.map(Arc::new),
                Origin::Network(network, cache) => Some(Arc::new(self.refresh(network, cache.as_ref(), request).await)),
                _ => self.recorded(&request.question),
            };
            self.count_answer();
            exchange
        };
        let exchange = self.asked.get(request.question.clone(), answer).await?;
        if let Some(dropped) = &self.dropped_archives
            && request.question.is_archive()
            && !exchange.body.is_empty()
        {
            self.asked.forget(&request.question);
            lock(dropped).push(Arc::new(Exchange::new(exchange.receipt.clone(), Bytes::new())));
        }
        Some(exchange)
    }

    fn recorded(&self, question: &Question) -> Option<Arc<Exchange>> {
        match &self.origin {
            Origin::Recorded(exchanges) => exchanges.get(question).cloned(),
            Origin::Cache(cache) => cache.load(question).map(Arc::new),
            Origin::Network(..) => None,
        }
    }

    fn count_answer(&self) {
        self.answered.fetch_add(1, Ordering::Relaxed);
    }

    /// A stale answer is only ever revalidated: if the service is down, the look-up fails.
    async fn refresh(&self, network: &Network, cache: Option<&Cache>, request: &Request) -> Exchange {
        let must_ask = request.question.revision.is_none() && self.always_asked.contains(&request.service);
        let is_fresh = |earlier: &Exchange| {
            !must_ask
                && (SignedDuration::ZERO..request.fresh_for).contains(&self.now().duration_since(earlier.receipt.at))
        };
        let earlier = match cache.and_then(|cache| cache.load(&request.question)) {
            Some(earlier) if is_fresh(&earlier) => return earlier,
            earlier => earlier,
        };
        // The future is large, and most questions never need it.
        let (outcome, body) = Box::pin(network.fetch(request, earlier.as_ref())).await;
        let at = self.now();
        let exchange = Exchange::new(
            Receipt { service: request.service.to_owned(), question: request.question.clone(), at, outcome },
            body,
        );
        if let (Some(cache), ReceiptOutcome::Reply { status: 200..300 | 404, .. }) = (cache, &exchange.receipt.outcome)
        {
            cache.store(&exchange);
        }
        exchange
    }

    /// Drops a reply that made no sense from the cache, so that the next run asks again.
    fn discard(&self, question: &Question) {
        if let Origin::Network(_, Some(cache)) = &self.origin {
            cache.remove(question);
        }
    }

    /// How many questions have been answered so far.
    pub fn progress(&self) -> usize {
        self.answered.load(Ordering::Relaxed)
    }

    /// Ends the run: trims the cache, and gives every receipt in the order of their digests.
    pub fn finish(&self) -> Vec<Arc<Exchange>> {
        if let Origin::Network(_, Some(cache)) = &self.origin {
            cache.trim();
        }
        self.exchanges()
    }

    /// Every receipt so far, in the order of their digests.
    pub fn exchanges(&self) -> Vec<Arc<Exchange>> {
        let mut exchanges: Vec<Arc<Exchange>> = self.asked.finished().into_iter().flatten().collect();
        exchanges.extend(self.dropped_archives.iter().flat_map(|it| lock(it).clone()));
        exchanges.sort_by(|a, b| a.digest.cmp(&b.digest));
        exchanges.dedup_by(|a, b| a.digest == b.digest);
        exchanges
    }
}
