//! Applications, from their files to their deletion, through the real binary.

mod app_files;
mod cluster;
mod configs;
mod data;
mod example;
mod failures;
mod helm;
mod helmfile;
mod helmfile_charts;
mod kube;
mod kustomize;
mod life_cycle;
mod local;
mod moves;
mod plan;
mod pruning;
mod removal;
mod right_cluster;
mod schema;
mod sealer;
mod sealos;
mod selection;
mod shell;
mod stuck;
mod workstation;
