//! Options on how a change is carried out.

use std::num::NonZeroUsize;
use std::time::Duration;

use caulk_engine::{RunOptions, Share, WhenRunning};
use clap::Args;
use clap::builder::BoolishValueParser;

use super::KubeconfigChoice;
use crate::duration;

#[derive(Args, Default)]
pub(crate) struct Execution {
    /// Say yes to pulls, to removals, and to starting a step over on another master
    #[arg(short, long)]
    pub(crate) yes: bool,

    /// Record the step of this image or app as finished by hand, and run none of its lines
    #[arg(long, value_name = "NAME")]
    mark_done: Vec<String>,

    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    supervision: Supervision,

    /// Finish each step on this many hosts, such as 5 or 10%, before the next ones begin it; upgrade
    /// this many workers at a time [default for an upgrade: 10%]
    #[arg(long, value_name = "N", value_parser = batch, help_heading = "Rollout")]
    batch: Option<Share>,

    /// Go on without the hosts that fail, up to this many, such as 2 or 5% [default: 0]
    #[arg(long, value_name = "N", help_heading = "Rollout")]
    max_failures: Option<Share>,

    #[command(flatten)]
    pub(crate) kubeconfig: KubeconfigChoice,

    /// If the kubeconfig leads to another Kubernetes than the record's, forget what was made in that
    #[arg(long, help_heading = "Kubernetes by kubeconfig")]
    rebuilt: bool,
}

#[derive(Args, Default)]
pub(crate) struct Wait {
    /// End without waiting for the launched apps to be ready
    #[arg(long, env = "CAULK_NO_WAIT", value_parser = BoolishValueParser::new())]
    pub(crate) no_wait: bool,
}

/// The options that every run has, whatever it does.
#[derive(Args, Default)]
pub(crate) struct Supervision {
    /// Stop a line that runs for longer, such as 90s or 10m [default: no limit]
    #[arg(long, env = "CAULK_TIMEOUT", value_name = "TIME", value_parser = timeout)]
    timeout: Option<Duration>,

    /// Stop the lines of earlier runs that are still running, and do not wait for them
    #[arg(long)]
    stop_running: bool,

    /// How many hosts to work on at once [default: 64]
    #[arg(long, env = "CAULK_PARALLEL", value_name = "N", help_heading = "Rollout")]
    parallel: Option<NonZeroUsize>,

    /// How long to try a host again after its link has dropped [default: 2m]
    #[arg(long, env = "CAULK_RECONNECT_FOR", value_name = "TIME", value_parser = duration::parse)]
    #[arg(help_heading = "Rollout")]
    pub(crate) reconnect_for: Option<Duration>,

    /// Take the lease from an operator who still holds it
    #[arg(long, help_heading = "Other operators")]
    take_over: bool,

    /// Give the masters no copy of the images, which another operator then has to bring
    #[arg(long, env = "CAULK_NO_KEEP_IMAGES", value_parser = BoolishValueParser::new())]
    #[arg(help_heading = "Other operators")]
    no_keep_images: bool,
}

impl Execution {
    pub(crate) fn taking_over(take_over: bool) -> Self {
        Self::supervised(Supervision { take_over, ..Supervision::default() })
    }

    pub(crate) fn supervised(supervision: Supervision) -> Self {
        Self { supervision, ..Self::default() }
    }

    pub(crate) fn options(&self) -> RunOptions {
        let usual = self.supervision.options();
        RunOptions {
            batch: self.batch,
            max_failures: self.max_failures.unwrap_or(usual.max_failures),
            done_by_hand: self.mark_done.clone(),
            removes_unforeseen: self.yes,
            is_rebuilt: self.rebuilt,
            skips_wait: self.wait.no_wait,
            ..usual
        }
    }
}

impl Supervision {
    pub(crate) fn options(&self) -> RunOptions {
        let usual = RunOptions::default();
        RunOptions {
            timeout: self.timeout,
            parallel: self.parallel.unwrap_or(usual.parallel),
            reconnect_for: self.reconnect_for.unwrap_or(usual.reconnect_for),
            when_running: if self.stop_running { WhenRunning::Stop } else { WhenRunning::Wait },
            takes_over: self.take_over,
            keeps_images: !self.no_keep_images,
            ..usual
        }
    }
}

fn timeout(text: &str) -> Result<Duration, String> {
    Some(duration::parse(text)?)
        .filter(|it| !it.is_zero())
        .ok_or_else(|| "for no limit, leave it out".into())
}

pub(crate) fn batch(text: &str) -> Result<Share, &'static str> {
    Some(text.parse::<Share>()?).filter(|it| it.of(100) > 0).ok_or("for no batches, leave it out")
}
