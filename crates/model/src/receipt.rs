//! Receipts, and the answers that rest on them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// What was asked, of whom, when, and what came back. It never holds a credential.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receipt {
    pub service: String,
    pub question: Question,
    pub at: Timestamp,
    pub outcome: ReceiptOutcome,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Question {
    pub url: String,
    pub accept: String,
    /// The JSON that was posted. Without it the request was a GET.
    pub body: Option<String>,
    /// Tells apart states of one address, such as an advisory's revisions.
    pub revision: Option<String>,
}

impl Question {
    /// Whether it downloads an archive, which its revision identifies.
    pub fn is_archive(&self) -> bool {
        self.accept == "*/*" && self.revision.as_ref().is_some_and(|hash| !hash.is_empty())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum ReceiptOutcome {
    Reply {
        status: u16,
        /// Only the headers that a collector or the cache reads.
        headers: BTreeMap<String, String>,
        /// The SHA-256 under which the body is stored.
        body: String,
    },
    Failure(String),
    /// The reply is past this many bytes, as it will be at any other try.
    TooLarge(usize),
}

impl ReceiptOutcome {
    /// The status of the reply, or why there is none.
    pub fn status(&self) -> Result<u16, String> {
        match self {
            Self::Reply { status, .. } => Ok(*status),
            Self::Failure(reason) => Err(reason.clone()),
            Self::TooLarge(limit) => Err(format!("the reply is larger than the limit of {} MiB", limit >> 20)),
        }
    }

    pub fn body_hash(&self) -> Option<&str> {
        if let Self::Reply { body, .. } = self { Some(body) } else { None }
    }
}

/// What a look-up established, with the digests of its receipts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lookup<T> {
    pub answer: Answer<T>,
    pub receipts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer<T> {
    Found(T),
    /// The service said that there is no such thing.
    Missing,
    /// We could not tell, for this reason.
    Unknown(String),
}

impl<T> Answer<T> {
    /// `Ok(None)` is the service's word that there is no such thing.
    pub fn into_result(self) -> Result<Option<T>, String> {
        match self {
            Self::Found(value) => Ok(Some(value)),
            Self::Missing => Ok(None),
            Self::Unknown(reason) => Err(reason),
        }
    }
}

impl<T> Lookup<T> {
    pub fn of(result: Result<T, String>, receipts: Vec<String>) -> Self {
        Self { answer: result.map_or_else(Answer::Unknown, Answer::Found), receipts }
    }

    pub fn unknown(reason: impl Into<String>) -> Self {
        Self { answer: Answer::Unknown(reason.into()), receipts: Vec::new() }
    }

    /// Why the look-up failed, if it did.
    pub fn failure(&self) -> Option<&str> {
        if let Answer::Unknown(reason) = &self.answer { Some(reason) } else { None }
    }

    pub fn found(&self) -> Option<&T> {
        if let Answer::Found(value) = &self.answer { Some(value) } else { None }
    }
}
