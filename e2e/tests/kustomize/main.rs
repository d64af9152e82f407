//! Holds `caulk kustomize build` to the real kustomize, in output and in refusals.
#![cfg(test)]

mod generated;
mod grammar;
mod judge;
mod origins;
mod programs;
mod written;
