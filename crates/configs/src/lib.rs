//! Finds MCP client configs, reads them with the place of every value, and understands their launch lines.
//!
//! This crate collects facts. It judges nothing and runs nothing.

pub mod clients;
mod discover;
mod disk;
pub mod document;
pub mod edit;
mod entry;
mod excerpt;
mod inventory;
pub mod launch;
mod machine;
mod references;
mod secrets;

pub use disk::repository_root;
pub use entry::mcpb;
pub use excerpt::{Excerpt, Source};
pub use inventory::{Gatherer, Inventory, InventoryError, Origin, STANDARD_INPUT};
pub use machine::{Machine, Os};
pub use secrets::unnamed::is_uuid;
pub use secrets::{
    MASK, Masker, is_secret_name, is_unguessable, known_secrets, mask_opaque, mask_served, mask_served_text,
    mask_settings, secret_spans, without_secrets,
};
