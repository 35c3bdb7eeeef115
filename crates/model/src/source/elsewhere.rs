//! Where a server's code is when the package does not hold it: in a dependency, or with a vendor.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Place;
use crate::Ecosystem;

/// A declared dependency that start-up goes on in, and whose code was not at hand. SDKs and modelled libraries are none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    pub name: String,
    /// The folder of the dependency that declares it. Absent for the package itself.
    pub declared_in: Option<String>,
    pub reliance: Reliance,
    pub place: Place,
}

/// What start-up does with a dependency. Of several, the greatest counts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reliance {
    Loads,
    /// As a process: this module or file of it, or else its commands.
    Starts(Option<String>),
    /// It is given the server or the tools.
    ServesThrough,
}

/// A dependency that was analysed together with the package.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Followed {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub version: String,
    /// Of its archive, which has the registry's hash.
    pub sha256: String,
    /// What the paths of its files start with.
    pub path: String,
    pub receipts: Vec<String>,
}

impl Followed {
    pub fn release(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }
}

/// A dependency that was needed and could not be analysed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Unfollowed {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub cause: Hindrance,
    /// The cause in full, with what to do.
    pub gap: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Hindrance {
    Offline,
    /// No release of it can be installed from the registry.
    Missing,
    /// The registry did not give it.
    Unavailable,
    TooLarge,
    WrongHash,
    Unreadable,
    /// It lies past the limit on depth or number.
    PastLimit,
}

/// Code that has no tools of its own, and passes its client's messages to a hosted server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proxy {
    /// The address on default settings. Absent if it is given at run time, or holds a secret.
    pub url: Option<String>,
    pub by: Forwarding,
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Forwarding {
    SdkClient,
    /// It starts a program whose job that is.
    Bridge,
    /// Its own code posts what it reads from standard input.
    Requests,
}

impl Proxy {
    pub fn sentence(&self) -> String {
        let server = self.url.as_deref().unwrap_or("a server whose address is given at run time");
        format!("it is a proxy for {server}, so the code that matters is the vendor's and was not seen")
    }
}
