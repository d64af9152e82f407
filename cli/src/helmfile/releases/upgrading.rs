//! The flags of `apply` and `sync`.

use caulk_helmfile::run::{Flags, UpgradeFlags};
use clap::Args;

use super::flags::Comparing;

#[derive(Args)]
pub(in crate::helmfile) struct Upgrading {
    #[command(flatten)]
    pub(super) comparing: Comparing,

    /// More arguments for `helm upgrade`, in place of `syncArgs`
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true)]
    sync_args: Option<String>,

    /// Wait until each release's objects are ready
    #[arg(long)]
    wait: bool,

    /// Wait until its Jobs have finished, too
    #[arg(long)]
    wait_for_jobs: bool,

    /// How long helm waits, whatever `timeout` says
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,

    /// Install no CRDs
    #[arg(long)]
    skip_crds: bool,

    /// The description of each new revision
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,

    /// Do not show the charts' notes
    #[arg(long)]
    hide_notes: bool,

    /// Give each release's labels to helm
    #[arg(long)]
    sync_release_labels: bool,

    /// How a removed release's dependents go: background, foreground or orphan
    #[arg(long, value_name = "WAY")]
    cascade: Option<String>,

    /// How helm waits: helm, or helm-legacy
    #[arg(long, value_name = "MODE")]
    track_mode: Option<String>,

    // As in helmfile, these five count only in the track mode `kubedog`, which is refused.
    #[arg(long, hide = true)]
    track_logs: bool,

    #[arg(long, hide = true)]
    track_fail_on_error: bool,

    #[arg(long, hide = true)]
    track_timeout: Option<u32>,

    #[arg(long, hide = true)]
    track_failed_logs: bool,

    #[arg(long, hide = true)]
    helm_stuck_grace: Option<u32>,
}

impl Upgrading {
    pub(super) fn into_flags(self) -> Flags {
        let mut flags = self.comparing.into_flags();
        flags.render.skip_crds = self.skip_crds;
        flags.uninstall.cascade = self.cascade.unwrap_or_default();
        flags.upgrade = UpgradeFlags {
            args: self.sync_args.unwrap_or_default(),
            wait: self.wait,
            wait_for_jobs: self.wait_for_jobs,
            timeout: self.timeout.map_or(0, i64::from),
            description: self.description.unwrap_or_default(),
            hide_notes: self.hide_notes,
            sync_release_labels: self.sync_release_labels,
            track_mode: self.track_mode.unwrap_or_default(),
            ..flags.upgrade
        };
        flags
    }
}
