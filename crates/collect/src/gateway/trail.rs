//! One look-up: its requests, and the receipts that they leave.

use std::sync::{Arc, Mutex};

use mcpassay_model::{Answer, Lookup, ReceiptOutcome};
use serde::de::DeserializeOwned;

use super::{Exchange, Gateway, Request};
use crate::memo::lock;

pub struct Trail<'g> {
    gateway: &'g Gateway,
    receipts: Mutex<Vec<String>>,
}

/// A reply of any status. Failures, server errors and rate limits never become one.
pub struct Reply<'g> {
    gateway: &'g Gateway,
    pub status: u16,
    pub exchange: Arc<Exchange>,
}

impl<'g> Trail<'g> {
    pub(super) fn new(gateway: &'g Gateway) -> Self {
        Self { gateway, receipts: Mutex::default() }
    }

    pub async fn send(&self, request: &Request) -> Result<Reply<'g>, String> {
        self.reply(self.exchange(request).await?)
    }

    /// The exchange of a request, whatever its outcome.
    pub async fn exchange(&self, request: &Request) -> Result<Arc<Exchange>, String> {
        let exchange = self.gateway.exchange(request).await;
        let exchange = exchange.ok_or_else(|| format!("{}: offline, and not in the cache", request.service))?;
        self.cite(std::slice::from_ref(&exchange.digest));
        Ok(exchange)
    }

    pub fn reply(&self, exchange: Arc<Exchange>) -> Result<Reply<'g>, String> {
        let service = &exchange.receipt.service;
        let status = exchange.receipt.outcome.status().map_err(|reason| format!("{service}: {reason}"))?;
        Ok(Reply { gateway: self.gateway, status, exchange })
    }

    /// The JSON of a 200, or nothing for a 404.
    pub async fn json<T: DeserializeOwned>(&self, request: &Request) -> Result<Option<T>, String> {
        let reply = self.send(request).await?;
        if reply.status == 404 { Ok(None) } else { reply.json().map(Some) }
    }

    pub fn cite(&self, receipts: &[String]) {
        lock(&self.receipts).extend_from_slice(receipts);
    }

    /// Takes over another look-up's answer and receipts.
    pub fn adopt<T>(&self, lookup: Lookup<T>) -> Result<Option<T>, String> {
        self.cite(&lookup.receipts);
        lookup.answer.into_result()
    }

    /// Closes the look-up. `Ok(None)` is the service's word that there is no such thing.
    pub fn conclude<T>(&self, result: Result<Option<T>, String>) -> Lookup<T> {
        let mut receipts = std::mem::take(&mut *lock(&self.receipts));
        receipts.sort();
        receipts.dedup();
        Lookup {
            answer: result.map_or_else(Answer::Unknown, |found| found.map_or(Answer::Missing, Answer::Found)),
            receipts,
        }
    }
}

impl Reply<'_> {
    pub fn body(&self) -> &[u8] {
        &self.exchange.body
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let ReceiptOutcome::Reply { headers, .. } = &self.exchange.receipt.outcome else { return None };
        headers.get(name).map(String::as_str)
    }

    /// The body of a 200.
    pub fn content(&self) -> Result<&[u8], String> {
        if self.status == 200 { Ok(self.body()) } else { Err(self.unexpected()) }
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T, String> {
        serde_json::from_slice(self.content()?).map_err(|_| self.nonsense())
    }

    /// Whether this is the service's own 404, with this member in its JSON, and not that of something in between.
    pub fn is_own_404(&self, member: &str) -> bool {
        self.status == 404
            && serde_json::from_slice::<serde_json::Value>(self.body()).is_ok_and(|error| error.get(member).is_some())
    }

    /// Whether the body is markup. A 404 of that kind may come from a proxy or a portal, and not from a registry.
    pub fn is_web_page(&self) -> bool {
        self.body().trim_ascii_start().starts_with(b"<")
    }

    pub fn unexpected(&self) -> String {
        self.gateway.discard(&self.exchange.receipt.question);
        format!("{}: answered HTTP {}", self.exchange.receipt.service, self.status)
    }

    pub fn nonsense(&self) -> String {
        self.gateway.discard(&self.exchange.receipt.question);
        format!("{}: the reply is not in the expected form", self.exchange.receipt.service)
    }
}
