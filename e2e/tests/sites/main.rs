//! Layered Clusterfiles: one description for many sites, through the real binary.

mod desk;
mod example;
mod explain;
mod layers;
mod masking;
mod rotation;
mod secrets;
