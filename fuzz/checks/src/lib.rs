//! What each fuzz target asserts of a parser. Internal to caulk; see `docs/internals/fuzzing.md`.
//!
//! A check panics at a finding, and otherwise says whether the parser took the input.

mod archive;
mod assignments;
mod clusterfile;
mod expansion;
mod http;
mod kubeadm;
mod kubefile;
mod kustomize;
mod layers;
mod listing;
mod names;
mod scratch;
mod secrets;
mod template;
mod yaml;

pub use archive::check as archive;
pub use assignments::check as assignments;
use caulk_base::Limits;
pub use clusterfile::check as clusterfile;
pub use expansion::check as expansion;
pub use http::check as http;
pub use kubeadm::check as kubeadm;
pub use kubefile::check as kubefile;
pub use kustomize::check as kustomize;
pub use layers::{check as layers, check_hcl as hcl};
pub use names::check as names;
pub use secrets::{check_mask as mask, check_reference as reference, check_sops as sops};
pub use template::check as template;
pub use yaml::check as yaml;

/// So low that a short input reaches them, and that whatever is slow has got round one.
fn low_limits() -> Limits {
    let mut limits = Limits::default();
    limits.file_bytes.value = 1 << 20;
    limits.nesting.value = 64;
    limits.nodes.value = 2_000;
    limits.template_depth.value = 64;
    limits.template_bytes.value = 1 << 16;
    // Less than making one key or hashing one password costs.
    limits.template_steps.value = 5_000;
    limits
}
