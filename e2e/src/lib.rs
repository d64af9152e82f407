//! The harness for the suites in `e2e/tests`: real SSH hosts, the real binary, a real API server.
//!
//! It is internal, and described in `docs/internals/testing.md`. Whatever goes wrong here panics,
//! with the command and its output, since that is how a test fails.

mod api_server;
mod caulk;
mod cluster;
mod containers;
mod cut_off;
mod daemon;
mod disk;
mod host;
mod host_spec;
mod hosts;
mod locate;
mod network;
mod outcome;
mod probe;
mod queue;
mod reaper;
mod registry;
mod relay;
mod site;
mod systemd;
mod token_issuer;
mod vagrant;
mod wait;
mod web_server;

pub use api_server::{ApiServer, Helm};
pub use caulk::{Caulk, Running};
pub use cluster::{Cluster, NEW_KUBERNETES, OLD_KUBERNETES, wait_for_turn};
pub use cut_off::CutOff;
pub use daemon::Daemon;
pub use host::{Host, PASSWORD, user};
pub use host_spec::{HostSpec, Shell};
pub use hosts::Hosts;
pub use locate::{cache, caulk_binary, previous_caulk_binary, repo_file, tool};
pub use outcome::Outcome;
pub use probe::Call;
pub use reaper::at_exit;
pub use registry::Registry;
pub use site::{Site, indented, noise};
pub use token_issuer::TokenIssuer;
pub use wait::wait_until;
pub use web_server::{WebRequest, WebServer, reply};
