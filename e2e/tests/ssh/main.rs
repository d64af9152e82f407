//! Logging in, becoming root, running jobs and copying files, against real sshd.
#![cfg(test)]

mod bastion;
mod certificates;
mod files;
mod host_keys;
mod jobs;
mod login;
mod operator;
mod security_key;
mod sudo;
