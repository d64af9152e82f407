//! What can go wrong.

use caulk_e2e::{Host, Running};

use crate::operator_disk::OperatorDisk;

const SESSIONS: &str = "pkill -KILL -f '^sshd: [a-z]' || :";
const LINK: &str = "busybox ip link set eth0";

/// The name of each job that was begun, whether it has a status, and its line if that is there.
const JOBS: &str = r#"for job in /var/lib/caulk/jobs/*/*; do
    [ -L "$job/owner" ] || continue
    if [ -L "$job/status" ]; then state=ended; else state=begun; fi
    echo "$job $state $(sed -n 's/^line //p' "$job/line" 2>/dev/null)"
done"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    Kill,
    Interrupt,
    CutLink,
    RestartSshd,
    RestartHost,
    CutPower,
    RestoreSnapshot,
    FillHost,
    UseUpInodes,
    FillOperator,
}

impl Fault {
    pub(crate) const ALL: [Self; 10] = [
        Self::Kill,
        Self::Interrupt,
        Self::CutLink,
        Self::RestartSshd,
        Self::RestartHost,
        Self::CutPower,
        Self::RestoreSnapshot,
        Self::FillHost,
        Self::UseUpInodes,
        Self::FillOperator,
    ];

    /// Whether the host may lose work that caulk has seen succeed.
    pub(crate) fn loses_work(self) -> bool {
        matches!(self, Self::CutPower | Self::RestoreSnapshot)
    }

    /// Returns the lines that had begun, and whose success is not on the host's disk afterwards.
    pub(crate) fn strike(self, caulk: &Running, host: &Host, disk: &OperatorDisk) -> Vec<String> {
        match self {
            Self::Kill => caulk.signal("KILL"),
            Self::Interrupt => caulk.signal("INT"),
            // What is on the wire is lost, and caulk learns of it only when the link is back.
            Self::CutLink => _ = host.sh(&format!("{LINK} down; {SESSIONS}; sleep 0.3; {LINK} up")),
            Self::RestartSshd => _ = host.sh("pkill -KILL -x sshd; sleep 0.3; testhost start"),
            Self::RestartHost => return restart(host, || (), || ()),
            Self::CutPower => {
                return restart(
                    host,
                    || host.take_unflushed_snapshot(),
                    || host.restore_snapshot(),
                );
            }
            Self::RestoreSnapshot => return restart(host, || (), || host.restore_snapshot()),
            Self::FillHost => host.fill_disk(),
            Self::UseUpInodes => host.use_up_inodes(),
            Self::FillOperator => disk.fill(),
        }
        Vec::new()
    }

    /// A disk stays full until the command has ended.
    pub(crate) fn clear(self, host: &Host, disk: &OperatorDisk) {
        match self {
            Self::FillHost | Self::UseUpInodes => host.make_room(),
            Self::FillOperator => disk.empty(),
            _ => {}
        }
    }
}

/// The list of the lines that ran is on another disk, so it is taken back here to match the jobs.
fn restart(host: &Host, once_stopped: impl Fn(), before_start: impl Fn()) -> Vec<String> {
    host.stop();
    once_stopped();
    let before = host.sh(JOBS);
    before_start();
    let after = host.sh(JOBS);
    let (mut cut_off, ran) = (Vec::new(), host.sh("touch /srv/ran; cat /srv/ran"));
    let mut ran: Vec<&str> = ran.lines().collect();
    for job in before.lines() {
        let [name, _, line] = job.splitn(3, ' ').collect::<Vec<_>>()[..] else { continue };
        if after.contains(&format!("{name} begun")) {
            cut_off.push(line.to_owned());
        } else if !after.contains(&format!("{name} ended")) {
            ran.retain(|other| *other != line);
        }
    }
    host.write("/srv/ran", ran.iter().flat_map(|line| [line, "\n"]).collect::<String>());
    host.start();
    cut_off
}
