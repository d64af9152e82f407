//! How `run`, `apply` and the commands around them change a cluster, and when they refuse to.

mod apply;
mod check;
mod look;
mod merge;
mod prompts;
mod refusals;
mod resume;
mod upkeep;
mod user_reports;
