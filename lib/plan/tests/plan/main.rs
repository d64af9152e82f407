//! Planning, against images in memory and an executor that only keeps the books.

mod convergence;
mod images;
mod kubeadm;
mod kubernetes;
mod placement;
mod world;
