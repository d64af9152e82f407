//! The real binary, on clusters that are this machine. Whatever needs SSH is in `e2e`.

mod docs;
mod errors;
mod init;
mod limits;
mod only_cluster;
mod operator;
mod outputs;
mod plans;
mod screens;
mod sealos_and_sealer;
mod stored;
mod templates;
mod terminal;
mod usage;
