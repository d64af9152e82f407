//! Decides the steps that take a cluster from its Record to its Spec. Internal to caulk.
//!
//! [`plan`] is a pure function. It reads images only through the [`Catalog`] passed in, by digest,
//! and its result holds all that execution needs: every rendered file and every expanded line.

mod catalog;
mod delivery;
mod diff;
mod files;
mod goal;
pub mod kubernetes;
mod launch;
mod layout;
mod model;
mod planner;
mod selection;
mod steps;
mod unsupported;

pub use catalog::{Catalog, Image};
pub use diff::{FileDiff, file_diffs};
pub use goal::Goal;
pub use launch::{Effect, Release, Upgrade};
pub use layout::{Layout, Owned, workdir};
pub use model::{
    Damage, Drift, Line, Placement, Plan, Reason, Removal, RenderedFile, Repeat, Step, Task,
};
pub use planner::{Inputs, plan};
