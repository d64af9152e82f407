//! All that caulk knows of a node that kubeadm sets up. Internal to caulk.
//!
//! This crate does no I/O. It gives the planner and the engine programs to run, and reads what
//! those print:
//!
//! - a [`NodeOp`] changes a node, and is one line of a plan;
//! - a [`probe::Probe`] asks a node something, and changes nothing;
//! - [`Documents`] are kubeadm's configuration, in the API version that a node's kubeadm reads.
//!
//! The shell functions in `scripts/` are private. Rust decides which of them run, on which node and
//! with which arguments. A function tests only what can change up to the moment at which it acts.

mod config;
pub mod etc_hosts;
mod etcd_upgrade;
mod firewall;
pub mod network_policy;
mod operation;
pub mod paths;
pub mod ports;
pub mod probe;
mod route;
mod script;
mod sections;
pub mod services;
pub mod survey;
mod version;
pub mod volumes;

pub use config::{Documents, NodeSettings, offline_config, safeguards};
pub use etcd_upgrade::EtcdUpgrade;
pub use operation::{
    DeliveredBackup, Diagnosis, EtcdRestore, JoinAs, Move, MovedTag, NodeOp, ReaddressOp,
};
pub use paths::NodePaths;
pub use route::stops_on_route;
pub use version::Version;

/// The name by which every node knows the API.
pub const API_NAME: &str = "apiserver.cluster.local";
