//! What the rootfs and the Spec make of Kubernetes. The steps that get there are in `steps`.

pub(crate) mod builtins;
pub(crate) mod hooks;
mod images;
mod model;
pub(crate) mod plugins;
mod read;
mod registry;
mod safeguards;
mod seeds;
mod wanted;
mod work;

pub use model::{Convention, Kubernetes, Registry, RegistryKind};
pub use seeds::Seeds;
pub(crate) use wanted::Wanted;
pub use work::{DeliveredFile, Delivery, Grant, Login, NodeWork, Payload, RegistryAccess};
