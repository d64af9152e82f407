//! What the rootfs and the Spec make of Kubernetes. The steps that get there are in `steps`.

pub(crate) mod builtins;
pub(crate) mod hooks;
pub(crate) mod kubeadm;
mod model;
pub(crate) mod plugins;
pub(crate) mod registry;
pub(crate) mod script;
mod version;
mod work;

pub use model::{
    API_NAME, BALANCER_PORT, CAULK_ON_HOSTS, Convention, Keeper, Kubernetes, Registry,
};
pub use script::call;
pub use version::Version;
pub use work::{Cargo, Delivery, Grant, HostFile, Login, NodeWork, RegistryAccess};
