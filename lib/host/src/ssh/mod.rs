//! Hosts that are reached over SSH.

mod agent;
mod certificate;
mod client;
mod config;
mod config_file;
#[cfg(test)]
mod config_tests;
mod connection;
mod credentials;
mod dial;
mod gate;
mod known_hosts;
mod known_hosts_file;
mod login;
mod pattern;
mod proxy;
mod root_shell;
mod route;
mod terminal;
mod tokens;
mod tunnel;

pub use client::{SshClient, SshOptions, SshTarget};
