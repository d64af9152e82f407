//! The loader as Clusterfiles use it. `e2e/tests/helmfile` compares helmfile's ways with helmfile.
#![cfg(test)]

mod memory;
mod plain;
mod properties;
