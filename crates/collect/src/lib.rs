//! What mcpassay knows of outside services. This crate collects facts and judges nothing.

pub mod registries;
