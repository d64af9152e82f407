//! What a Kubernetes step asks of the executor, beyond its lines.

use std::sync::Arc;

use caulk_image::Digest;
use caulk_kubeadm::services::HostFile;
use caulk_objects::relocation::Relocation;
use caulk_spec::record::HostId;
use caulk_spec::{Program, Secret};

use crate::{Line, Prune};

/// The delivery and the files come before the task's lines, also when it resumes.
#[derive(Clone, Debug, Default)]
pub struct NodeWork {
    pub delivery: Option<Delivery>,
    pub files: Vec<HostFile>,
    pub delivered_file: Option<DeliveredFile>,
    pub registry: Option<RegistryAccess>,
    /// Prints the host's relevant logs, if a line fails.
    pub diagnosis: Option<Program>,
    /// Whether the lines get a `sealos` that has `exec` and `scp`.
    pub answers_sealos: bool,
    /// The file that holds the step's grant while the lines run.
    pub grant_file: Option<String>,
    pub prune: Option<Prune>,
}

impl NodeWork {
    /// The folder of the wrappers that come first on the lines' PATH, and what they are to do.
    pub fn wrappers(&self) -> Option<(String, &Relocation)> {
        match &self.delivery {
            Some(Delivery { folder, payload: Payload::Wrappers(relocation) }) => {
                Some((format!("{folder}/pristine/bin"), relocation))
            }
            _ => None,
        }
    }
}

/// One of the Clusterfile's files. It goes to `place` in base64, and a line writes it to `path`.
#[derive(Clone, Debug)]
pub struct DeliveredFile {
    pub place: String,
    pub path: String,
    pub bytes: Arc<[u8]>,
    /// No part of it may be shown.
    pub is_private: bool,
}

/// Brings the payload to `<folder>/pristine`.
#[derive(Clone, Debug)]
pub struct Delivery {
    pub folder: String,
    pub payload: Payload,
}

#[derive(Clone, Debug)]
pub enum Payload {
    /// The caulk binary for the host's platform, as `caulk`.
    Caulk,
    /// An image's container images, added to `docker/registry/v2`.
    Containers {
        image: Digest,
        /// Whether a repository's name starts with the registry that it came from.
        keeps_origin: bool,
    },
    /// The snapshot that is being restored, as `snapshot.db`.
    Snapshot,
    /// That, and the backup's keys as `keys.tar`.
    Backup,
    /// The caulk binary, with a `bin/helm` and a `bin/kubectl` that call it.
    Wrappers(Arc<Relocation>),
}

/// The registry's secrets, which the lines get as `CAULK_REGISTRY_*`.
#[derive(Clone, Debug, Default)]
pub struct RegistryAccess {
    /// Gives `USERNAME`, `PASSWORD` and `AUTH`.
    pub login: Option<Login>,
    /// Gives `HTPASSWD`, where there is a login.
    pub htpasswd: bool,
    /// Gives `CA`.
    pub authority: bool,
    /// Unless it is empty, gives `CERT` and `KEY` for these names and addresses.
    pub serves_as: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Login {
    pub username: String,
    /// `None` is the cluster's generated password.
    pub password: Option<Secret>,
}

/// Gets a short-lived credential from a master as a step begins, so that no plan holds one.
///
/// The first line of each task gets the output as `CAULK_GRANT`, but an image's command only gets it
/// as its `grant_file`. The first line of that output is the secret.
#[derive(Clone, Debug)]
pub struct Grant {
    pub host: HostId,
    pub line: Line,
}
