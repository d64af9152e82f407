//! Pulls, pushes, logins, `registry serve` and builds that use the network, all on loopback.

mod builds;
mod containers;
mod faults;
mod logins;
mod nodes;
mod odd_images;
mod operator;
mod serving;
mod signatures;
mod site_registry;
mod transfers;
