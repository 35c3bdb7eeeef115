//! Everything that mcpassay asks of outside services: one gateway, and a module for each service.
//!
//! This crate collects facts and judges nothing.

mod archives;
mod credentials;
mod downloads;
pub mod gateway;
mod github;
pub mod mcp;
pub mod mcp_registry;
mod memo;
mod npm;
mod oci;
pub mod osv;
mod pypi;
mod records;
pub mod registries;
mod services;
pub mod sigstore;
pub mod tools;

pub use archives::Archive;
pub use credentials::Credentials;
pub use downloads::SERVICE as DOWNLOADS;
pub use github::SERVICE as GITHUB;
pub use pypi::declared_names;
pub use records::{Collector, Wanted, could_be_published, holds_secret};
pub use services::{PrivatePattern, Services};
