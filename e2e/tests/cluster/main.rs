//! How `run`, `apply` and the commands around them change a cluster, and when they refuse to.

mod apply;
mod check;
mod drift;
mod look;
mod merge;
mod operators;
mod prompts;
mod refusals;
mod resume;
mod rollout;
mod upkeep;
mod user_reports;
