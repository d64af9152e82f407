//! Kubernetes: what the rootfs and the Spec make of it, and the steps that get there.

mod model;
mod script;
mod version;
mod work;

pub use model::{
    API_NAME, BALANCER_PORT, CAULK_ON_HOSTS, Convention, Keeper, Kubernetes, Registry,
};
pub use script::call;
pub use version::Version;
pub use work::{Cargo, Delivery, Grant, HostFile, Login, NodeWork, RegistryAccess};
