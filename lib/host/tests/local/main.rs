//! Tests of a host on this machine. `e2e/tests/ssh` tests hosts that are reached over SSH.
#![cfg(test)]

mod data_root;
mod facts;
mod fixture;
mod jobs;
mod trees;
mod upload;
mod working_copy;
