//! How a plan is carried out, as opposed to what it does.

use std::num::NonZeroUsize;
use std::time::Duration;

use caulk_host::WhenRunning;
use caulk_plan::Share;

#[derive(Clone, Debug)]
pub struct RunOptions {
    /// How long each line may run.
    pub timeout: Option<Duration>,
    /// How many hosts are at work at once.
    pub parallel: NonZeroUsize,
    /// How many hosts must end a step before the next ones begin it, and how many workers are
    /// upgraded at a time.
    pub batch: Option<Share>,
    /// How many hosts may fail and be left behind.
    pub max_failures: Share,
    /// How long a host whose link has dropped is tried again.
    pub reconnect_for: Duration,
    /// What becomes of a line of an earlier run that is still running.
    pub when_running: WhenRunning,
    /// Takes the lease although its holder is still there.
    pub takes_over: bool,
    /// Whether the masters get a copy of the images.
    pub keeps_images: bool,
    /// Images, apps and titles of steps whose lines the user has done.
    pub done_by_hand: Vec<String>,
    /// Whether a launch may destroy data that the plan could not name.
    pub removes_unforeseen: bool,
    /// Takes a Kubernetes that is not the record's for the same cluster, rebuilt.
    pub is_rebuilt: bool,
    /// Whether a run ends without waiting for its apps to be ready.
    pub skips_wait: bool,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            timeout: None,
            parallel: const { NonZeroUsize::new(64).expect("it is not zero") },
            batch: None,
            max_failures: Share::Hosts(0),
            reconnect_for: Duration::from_secs(120),
            when_running: WhenRunning::Wait,
            takes_over: false,
            keeps_images: true,
            done_by_hand: Vec::new(),
            removes_unforeseen: false,
            is_rebuilt: false,
            skips_wait: false,
        }
    }
}
