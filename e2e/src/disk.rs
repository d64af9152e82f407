//! A host's small disk: a real ext4 in a file, which can fill up, lose power and go back in time.

use crate::Host;

/// What has reached the file is what would be on a real disk. The rest is in ext4's cache.
const IMAGE: &str = "/var/disk.img";
const FOLDER: &str = "/var/lib/caulk";
const BALLAST: &str = "/var/lib/caulk/ballast";
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// Lines that give a new host its disk.
pub(crate) fn setup() -> String {
    format!(
        "truncate -s 48M {IMAGE}; mkfs.ext4 -q -m 0 -N 1024 {IMAGE}
         mknod /dev/loop-control c 10 237; for n in $(seq 0 63); do mknod /dev/loop$n b 7 $n; done
         mkdir {FOLDER}; {}; rmdir {FOLDER}/lost+found
         touch /run/boot_id; {}; busybox mount --bind /run/boot_id {BOOT_ID}",
        mount(),
        new_boot_id()
    )
}

/// The journal is written every second, so that a short test finds it ahead of the files' data.
/// Hosts that start together may pick the same free loop device, so the loser tries again.
fn mount() -> String {
    let mount = format!("busybox mount -o loop,commit=1 {IMAGE} {FOLDER}");
    format!("tries=0; until {mount}; do [ $((tries += 1)) -lt 20 ]; sleep 0.2; done")
}

fn new_boot_id() -> &'static str {
    "cat /proc/sys/kernel/random/uuid >/run/boot_id"
}

/// For hosts with a [`crate::HostSpec::small_disk`].
impl Host {
    pub fn fill_disk(&self) {
        self.try_sh(&format!("mkdir -p {BALLAST}; cat /dev/zero >{BALLAST}/bytes")).fails();
    }

    pub fn use_up_inodes(&self) {
        self.try_sh(&format!("mkdir -p {BALLAST}; cd {BALLAST}; seq 1024 | xargs touch || exit 1"))
            .fails();
    }

    pub fn make_room(&self) {
        self.sh(&format!("rm -rf {BALLAST}"));
    }

    pub fn flush_disk(&self) {
        self.sh(&format!("sync -f {FOLDER}"));
    }

    /// Saves the disk with all that has been written, as a hypervisor does that freezes its guest.
    pub fn take_snapshot(&self) {
        self.sh(&format!("fsfreeze -f {FOLDER}; cp {IMAGE} {IMAGE}.saved; fsfreeze -u {FOLDER}"));
    }

    /// Saves only what has reached the disk of a host that is stopped, as a power cut would leave it.
    pub fn take_unflushed_snapshot(&self) {
        // A copy that ext4 has written into the middle of is one that no power cut could leave.
        self.sh(&format!(
            "until cp {IMAGE} {IMAGE}.saved && cmp -s {IMAGE} {IMAGE}.saved; do :; done"
        ));
    }

    /// Gives a host that is stopped the saved disk, and a new boot.
    pub fn restore_snapshot(&self) {
        self.sh(&format!(
            "busybox umount -ld {FOLDER}; mv {IMAGE}.saved {IMAGE}; {}; {}",
            mount(),
            new_boot_id()
        ));
    }
}
