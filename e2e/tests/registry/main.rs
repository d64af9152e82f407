//! Pulls, pushes, logins, `registry serve` and builds that use the network, all on loopback.

mod builds;
mod containers;
mod faults;
mod logins;
mod nodes;
mod operator;
mod serving;
mod transfers;
