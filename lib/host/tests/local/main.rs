//! A host's work, done on this machine. `e2e/tests/ssh` does it on hosts that are reached over SSH.
#![cfg(test)]

mod data_root;
mod facts;
mod fixture;
mod jobs;
mod trees;
mod upload;
mod working_copy;
