//! What can go wrong.

use caulk_e2e::{Host, Running};

use crate::operator_disk::OperatorDisk;

const SESSIONS: &str = "pkill -KILL -f '^sshd: [a-z]' || :";
const LINK: &str = "busybox ip link set eth0";
const BALLAST: &str = "/var/lib/caulk/ballast";

/// The line of each job that has no status on the host's disk.
const UNFINISHED: &str = r#"for job in /var/lib/caulk/jobs/*/*; do
    [ -L "$job/status" ] || sed -n 's/^line //p' "$job/script" 2>/dev/null || :
done"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fault {
    Kill,
    Interrupt,
    CutLink,
    RestartSshd,
    RestartHost,
    FillHost,
    FillOperator,
}

impl Fault {
    pub(crate) const ALL: [Self; 7] = [
        Self::Kill,
        Self::Interrupt,
        Self::CutLink,
        Self::RestartSshd,
        Self::RestartHost,
        Self::FillHost,
        Self::FillOperator,
    ];

    /// Returns the lines that it killed before their success could reach the host's disk.
    pub(crate) fn strike(self, caulk: &Running, host: &Host, disk: &OperatorDisk) -> Vec<String> {
        match self {
            Self::Kill => caulk.signal("KILL"),
            Self::Interrupt => caulk.signal("INT"),
            // What is on the wire is lost, and caulk learns of it only when the link is back.
            Self::CutLink => _ = host.sh(&format!("{LINK} down; {SESSIONS}; sleep 0.3; {LINK} up")),
            Self::RestartSshd => _ = host.sh("pkill -KILL -x sshd; sleep 0.3; testhost start"),
            Self::RestartHost => {
                host.stop();
                let unfinished = host.sh(UNFINISHED);
                host.start();
                return unfinished.lines().map(str::to_owned).collect();
            }
            Self::FillHost => _ = host.try_sh(&format!("cat /dev/zero >{BALLAST}")).fails(),
            Self::FillOperator => disk.fill(),
        }
        Vec::new()
    }

    /// A disk stays full until the command has ended.
    pub(crate) fn clear(self, host: &Host, disk: &OperatorDisk) {
        match self {
            Self::FillHost => _ = host.sh(&format!("rm -f {BALLAST}")),
            Self::FillOperator => disk.empty(),
            _ => {}
        }
    }
}
