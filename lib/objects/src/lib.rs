//! Kubernetes objects, as manifests declare them and as the API server has them. Internal to caulk.
//!
//! This crate does no I/O. Hosts return JSON, and the functions here decide what it means.

pub mod drift;
pub mod images;
pub mod live;
pub mod manifest;
pub mod network_policy;
mod owners;
pub mod pods;
pub mod quantity;
pub mod readiness;
pub mod release;
pub mod relocation;
