//! Everything that mcpassay asks of outside services: one gateway, and a module for each service.
//!
//! This crate collects facts and judges nothing.

mod archives;
mod credentials;
pub mod downloads;
pub mod gateway;
pub mod github;
mod installs;
pub mod mcp;
pub mod mcp_registry;
pub mod mcpb;
mod memo;
mod npm;
mod oci;
mod origins;
pub mod osv;
mod pages;
mod pypi;
mod records;
pub mod registries;
mod screening;
pub mod sdk;
mod services;
pub mod sigstore;
pub mod tools;

pub use archives::{Analysed, Archive, ArchiveFault};
pub use credentials::Credentials;
pub use downloads::SERVICE as DOWNLOADS;
pub use github::SERVICE as GITHUB;
pub use installs::{Install, NoPick, Pick};
pub use npm::{SERVICE as NPM, is_node_version};
pub use origins::Origin;
pub use pypi::{SERVICE as PYPI, declared_names};
pub use records::{Collector, Depth, Wanted, could_be_published};
pub use services::{PrivatePattern, Services, below};

/// Raise it with any change to the questions that a collector asks, or to the records that it makes of the answers.
pub const VERSION: u32 = 2;
