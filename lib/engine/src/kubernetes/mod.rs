//! Looking after Kubernetes: checking hosts, and the work that no plan holds.

mod check;
pub(crate) mod naming;
pub(crate) mod remote;
mod sections;
pub(crate) mod survey;

pub use check::{Check, CheckReport, Finding, Level};
