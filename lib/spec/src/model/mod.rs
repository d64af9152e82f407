//! The `caulk/v1` Cluster. These types are that format: files, `config`, records and the schema
//! all use them, and their doc comments are what editors show.

mod app;
mod cluster;
mod config;
mod content;
mod duration;
mod entry;
mod etcd_snapshots;
mod host;
mod layering;
mod node_file;
mod registry;
mod ssh;
mod volume;

pub use app::{
    AppFile, AppSpec, Delete, HelmLaunch, HelmfileLaunch, KubeAction, KubeLaunch, Launch,
    PreProcessor, ShellLaunch, ValueType,
};
pub use cluster::{API_VERSION, Cluster, ClusterName, HostAlias, Profile, Spec};
pub use config::{Config, Plugin, Processor, Strategy};
pub use content::{Content, InnerPath};
pub use duration::Duration;
pub use entry::Entry;
pub use etcd_snapshots::EtcdSnapshots;
pub use host::{Host, MASTER, NODE, REGISTRY};
pub use node_file::{FileMode, HostPath, NodeFile};
pub use registry::{
    AltNames, ContainerRuntime, ExternalRegistry, LocalRegistry, Registry, RegistryCert, Runtime,
};
pub use ssh::Ssh;
pub use volume::{Size, Volume};
