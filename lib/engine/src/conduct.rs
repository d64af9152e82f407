//! How a plan is carried out, as opposed to what it does.

use std::num::NonZeroUsize;
use std::str::FromStr;
use std::time::Duration;

use caulk_host::WhenRunning;

use crate::Cluster;

#[derive(Clone, Debug)]
pub struct Conduct {
    /// Bounds each line.
    pub timeout: Option<Duration>,
    /// How many hosts are at work at once.
    pub parallel: NonZeroUsize,
    /// How many hosts must end a step before the next ones begin it.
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
}

impl Default for Conduct {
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
        }
    }
}

impl Cluster<'_> {
    #[must_use]
    pub fn with_conduct(self, conduct: Conduct) -> Self {
        Self { conduct, ..self }
    }
}

/// Some of the hosts, written `3` or `10%`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Share {
    Hosts(usize),
    Percent(usize),
}

impl Share {
    /// Rounded down.
    pub fn of(self, hosts: usize) -> usize {
        match self {
            Self::Hosts(count) => count,
            Self::Percent(percent) => hosts * percent / 100,
        }
    }
}

impl FromStr for Share {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let share = match text.strip_suffix('%') {
            Some(percent) => percent.parse().ok().filter(|it| *it <= 100).map(Self::Percent),
            None => text.parse().ok().map(Self::Hosts),
        };
        share.ok_or("give a number of hosts, or a share of them from 0% to 100%")
    }
}
