//! The kinds of error that a script can tell apart.

/// What kind of thing went wrong. Scripts match on [`Code::name`], so a name never changes, and an
/// error never moves from one code to another, except out of [`Code::Other`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Code {
    /// A file that the user wrote has a mistake, or asks for what cannot be done.
    InvalidFile,
    /// A bundle cannot be read, is damaged, or lacks the trusted signature.
    InvalidBundle,
    /// A file on this machine cannot be read or written.
    FileAccess,
    /// A disk of this machine is full.
    DiskFull,
    /// A registry or another HTTP server does not answer, or the transfer broke off.
    Network,
    ImageNotFound,
    ClusterNotFound,
    /// The command would go to a cluster that was not named, and needs its name.
    ClusterNotNamed,
    /// A file, a host or a kubeconfig belongs to another cluster than the record's.
    WrongCluster,
    /// The record is damaged, or a later release wrote it.
    RecordUnreadable,
    /// Another operator has made a run that this machine's record lacks.
    RecordStale,
    /// Another caulk, here or elsewhere, is changing the cluster.
    Locked,
    /// Another operator took the cluster over in the middle of the run.
    LeaseLost,
    /// A question got no yes.
    NotConfirmed,
    HostUnreachable,
    ConnectionLost,
    /// A host's key has changed, is revoked, or is new where new keys are not allowed.
    HostKey,
    LoginRefused,
    SudoRefused,
    /// A host could not do caulk's own work, such as storing a file.
    HostFailed,
    /// A host is not fit to be a Kubernetes node.
    PreflightFailed,
    /// A command on a host ended with a status other than 0.
    CommandFailed,
    /// A command on a host was stopped at the time limit.
    TimedOut,
    /// An app was launched, and did not become ready.
    NotReady,
    /// The run was stopped by a signal.
    Interrupted,
    /// An update failed, and the last good state is back.
    RolledBack,
    /// An update failed, and so did the return to the last good state.
    RollbackFailed,
    /// `plan --check` could not look at all that it must.
    CheckIncomplete,
    #[default]
    Other,
}

impl Code {
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidFile => "invalidFile",
            Self::InvalidBundle => "invalidBundle",
            Self::FileAccess => "fileAccess",
            Self::DiskFull => "diskFull",
            Self::Network => "network",
            Self::ImageNotFound => "imageNotFound",
            Self::ClusterNotFound => "clusterNotFound",
            Self::ClusterNotNamed => "clusterNotNamed",
            Self::WrongCluster => "wrongCluster",
            Self::RecordUnreadable => "recordUnreadable",
            Self::RecordStale => "recordStale",
            Self::Locked => "locked",
            Self::LeaseLost => "leaseLost",
            Self::NotConfirmed => "notConfirmed",
            Self::HostUnreachable => "hostUnreachable",
            Self::ConnectionLost => "connectionLost",
            Self::HostKey => "hostKey",
            Self::LoginRefused => "loginRefused",
            Self::SudoRefused => "sudoRefused",
            Self::HostFailed => "hostFailed",
            Self::PreflightFailed => "preflightFailed",
            Self::CommandFailed => "commandFailed",
            Self::TimedOut => "timedOut",
            Self::NotReady => "notReady",
            Self::Interrupted => "interrupted",
            Self::RolledBack => "rolledBack",
            Self::RollbackFailed => "rollbackFailed",
            Self::CheckIncomplete => "checkIncomplete",
            Self::Other => "other",
        }
    }
}
