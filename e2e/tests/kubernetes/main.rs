//! Whole clusters on systemd containers with no route out. The tests take turns, and minutes each.

mod adoption;
mod debian13;
mod fan_out;
mod life_cycle;
mod network;
mod previous_release;
mod production;
mod recovery;
mod safeguards;
mod sealer;
mod sealos;
mod site_registry;
mod tutorial;
mod upkeep;
mod years;

use std::path::PathBuf;
use std::process::Command;

use caulk_e2e::{Cluster, Outcome, repo_file};

/// Gives the operator one of this suite's folders, with files in place of Bazel's links.
fn copy_recipe(cluster: &Cluster, name: &str) -> PathBuf {
    let (from, to) =
        (repo_file("e2e/tests/kubernetes").join(name), cluster.caulk.home().join(name));
    Outcome::of(Command::new("cp").arg("-RL").arg(from).arg(&to)).succeeds();
    to
}
