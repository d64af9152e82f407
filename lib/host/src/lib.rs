//! Runs jobs and places files on one host, over SSH or on this machine. Internal to caulk.
//!
//! A [`Host`] keeps one POSIX shell open and sends it the functions in `scripts/`, so both kinds of
//! host run the same code. They differ only in how that shell is started.

mod calls;
mod error;
mod facts;
mod files;
mod host;
mod job;
mod jobs;
mod launch;
mod lease;
mod local;
mod query;
mod shell;
mod ssh;
mod stop;

pub use calls::{Call, Reply};
pub use error::{ErrorKind, HostError};
pub use facts::{Facts, Identity};
pub use files::{
    Checkout, Compressor, Contents, Damage, Opener, PreservedFile, RenderedFile, Seed, Synced,
    Transfer, resolve_references,
};
pub use host::Host;
pub use job::{Exit, Job, JobEvent, Program};
pub use jobs::{JobOutput, WhenRunning};
pub use lease::{HeldLease, Holder, Lease, RunRevision};
pub use query::{Answer, Place, ScratchFile};
pub use ssh::{SshClient, SshOptions, SshTarget};
pub use stop::Stop;

/// Property tests try the same cases on every run.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
