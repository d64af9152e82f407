//! Builds through the public API. `e2e/tests/kustomize` compares with kustomize itself.
#![cfg(test)]

mod api;
mod env_files;
mod laws;
mod refusals;
mod values;

use caulk_kustomize::{Diagnostic, Kustomizer, Memory, Output};

const TOP: &str = "top/kustomization.yaml";

fn build(files: &[(&str, &str)]) -> Result<Output, Diagnostic> {
    Kustomizer::default().build(&files.iter().copied().collect::<Memory>(), "top")
}

fn warnings(output: &Output) -> Vec<String> {
    output.warnings.iter().map(ToString::to_string).collect()
}
