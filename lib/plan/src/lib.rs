//! Decides the steps that take a cluster from its Record to its Spec. Internal to caulk.
//!
//! [`plan`] is a pure function of three values: the Record with the wanted Spec in it, a [`Goal`],
//! and what was [`Observed`]. It reads images only through the [`Catalog`] passed in, by digest.
//! Its result holds all that execution needs: every rendered file and every expanded line.

mod apps;
mod builder;
mod catalog;
mod delivery;
mod diff;
mod files;
mod goal;
mod inputs;
pub mod kubernetes;
mod launch;
mod layout;
mod model;
mod observed;
mod planner;
mod projected;
mod prune;
pub mod rendered;
mod route;
mod selection;
mod share;
mod site;
mod steps;
mod unsupported;

pub use apps::{AppDrift, AppWork, Manifest, PlannedApp};
pub use catalog::{Carried, Catalog, Image};
pub use diff::{FileDiff, file_diffs};
pub use goal::{Goal, Maintain, Operation, Rebuild, Restore};
pub use inputs::Inputs;
pub use launch::{Effect, Release, Upgrade};
pub use layout::{Layout, Owned, workdir};
pub use model::{
    Damage, Drift, Line, Placement, Plan, Reason, Removal, RenderedFile, Repeat, Step, Task,
};
pub use observed::{Fact, Observed};
pub use planner::plan;
pub use prune::{Garbage, ImageUses, Prune};
pub use share::Share;
pub use site::Push;
pub use steps::kubernetes::unenforced_policy;
