//! Pulls, pushes, logins, `registry serve` and builds that use the network, all on loopback.

mod builds;
mod compressed;
mod containers;
mod copies;
mod faults;
mod lists;
mod logins;
mod missing;
mod nodes;
mod odd_images;
mod operator;
mod resuming;
mod serving;
mod signatures;
mod site_registry;
mod transfers;
