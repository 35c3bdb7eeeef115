//! The checks on an author's own `server.json`, before it is published.

mod ownership;
mod schema;
mod shapes;

use std::collections::BTreeMap;

use mcpassay_model::{Ecosystem, Region};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Check;

pub static CHECKS: &[&Check] = &[&schema::CHECK, &ownership::CHECK];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Draft {
    pub document: Value,
    /// Where each value stands, by its JSON pointer.
    pub places: BTreeMap<String, Region>,
    pub local_markers: Vec<LocalMarker>,
}

/// The registry names that a file beside the `server.json` declares for the package that is built from it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LocalMarker {
    pub ecosystem: Ecosystem,
    pub package: String,
    pub file: String,
    pub names: Vec<String>,
}

impl Draft {
    pub fn place(&self, pointer: &str) -> Region {
        self.places.get(pointer).copied().unwrap_or(Region::FILE_START)
    }
}
