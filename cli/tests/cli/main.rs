//! The real binary, on clusters that are this machine. Whatever needs SSH is in `e2e`.

mod docs;
mod limits;
mod operator;
mod outputs;
mod sealos_and_sealer;
mod stored;
mod templates;
mod usage;
