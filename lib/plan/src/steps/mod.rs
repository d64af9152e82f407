//! Each kind of step: whether it is needed, and what it does.
//!
//! A function here changes only what it is handed mutably: the plan, the projected state of
//! Kubernetes, or the apps' holdings.

mod app;
pub(crate) mod by_hand;
pub(crate) mod hosts;
pub(crate) mod image;
pub(crate) mod kubernetes;
pub(crate) mod maintenance;
mod mend;
mod objects;
mod progress;
pub(crate) mod readiness;
pub(crate) mod removal;
pub(crate) mod repeats;
mod scripts;
pub(crate) mod site;
mod target;

pub(crate) use progress::Progress;
pub(crate) use target::{Target, Targets};
