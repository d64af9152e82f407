//! A small disk for the operator's records, mounted in a namespace so that it needs no root.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;

use caulk_e2e::{Caulk, Daemon};

pub(crate) struct OperatorDisk {
    ballast: PathBuf,
    _namespace: Daemon,
}

impl OperatorDisk {
    pub(crate) fn mount(caulk: &Caulk) -> Self {
        let hold = "mount -t tmpfs -o size=4m none /mnt && echo mounted $$ && exec sleep 86400";
        let mut unshare = Command::new("unshare");
        let namespace = Daemon::start(
            unshare.args(["--map-root-user", "--mount", "sh", "-c", hold]),
            "mounted",
        );
        let disk =
            PathBuf::from(namespace.log().trim().replace("mounted ", "/proc/")).join("root/mnt");
        fs::create_dir_all(caulk.state()).expect("the operator's folder");
        fs::create_dir(disk.join("clusters")).expect("a folder on the disk");
        symlink(disk.join("clusters"), caulk.state().join("clusters")).expect("a link to the disk");
        Self { ballast: disk.join("ballast"), _namespace: namespace }
    }

    pub(crate) fn fill(&self) {
        let filled =
            io::copy(&mut io::repeat(0), &mut File::create(&self.ballast).expect("a file"));
        assert_eq!(filled.expect_err("a full disk").kind(), ErrorKind::StorageFull);
    }

    pub(crate) fn empty(&self) {
        fs::write(&self.ballast, "").expect("an emptied file");
    }
}
