//! `caulk helmfile` drives the real helm, against a real kube-apiserver and beside the real helmfile.

mod arguments;
mod charts;
mod diff;
mod generated;
mod hooks;
mod lifecycle;
mod newer;
mod project;
mod references;
mod sops;
