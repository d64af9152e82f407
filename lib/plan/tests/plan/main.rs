//! Planning, against images in memory and an executor that only writes the record.

mod convergence;
mod images;
mod kubeadm;
mod kubernetes;
mod maintenance;
mod placement;
mod production;
mod prune;
mod recovery;
mod route;
mod site;
mod tags;
mod world;
