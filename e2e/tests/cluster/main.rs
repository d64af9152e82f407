//! How `run`, `apply` and the commands around them change a cluster, and when they refuse to.

mod apply;
mod check;
mod data_root;
mod disks;
mod drift;
mod earlier_lines;
mod first_release;
mod kubelet_flags;
mod look;
mod lost_work;
mod merge;
mod operators;
mod prompts;
mod readdress;
mod refusals;
mod resume;
mod rollback;
mod rollout;
mod templates;
mod thin_link;
mod upkeep;
mod user_reports;
mod working_folders;
