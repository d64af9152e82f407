//! `caulk kustomize` beside the real kustomize, in all that is more than a build of local files.

mod charts;
mod command_line;
mod create;
mod edit;
mod fix;
mod localize;
mod pair;
mod plugins;
mod remote;
mod repository;
