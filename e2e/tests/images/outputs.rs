//! Output files on real mounts, and of other owners.

use std::process::Command;

use caulk_e2e::{Caulk, Outcome};

/// Runs `script` as root of a namespace, with an image of 100 kB and `$save FILE` to save it.
#[track_caller]
fn with_mounts(script: &str) -> Outcome {
    let caulk = Caulk::new();
    caulk.build("app:1", "FROM scratch\nCOPY data data", &[("data", &"x".repeat(100_000))]);
    let binary = caulk.command("").get_program().to_string_lossy().into_owned();
    let mut shell = Command::new("unshare");
    shell.args(["--map-root-user", "--mount", "sh", "-ec"]).current_dir(caulk.home());
    shell.arg(format!("$save whole; mkdir disk; mount -t tmpfs -o size=160k none disk\n{script}"));
    Outcome::of(
        shell.env("CAULK_HOME", caulk.state()).env("save", format!("{binary} save app:1 -o")),
    )
}

#[test]
fn a_full_disk_leaves_the_old_file_and_nothing_else() {
    let script = "echo old > disk/out; head -c 100k /dev/zero > disk/fill
                  if $save disk/out; then exit 1; fi; cat disk/out; ls disk";
    assert_eq!(with_mounts(script).succeeds().says("No space left").stdout, "old\nfill\nout\n");
}

#[test]
fn a_file_that_is_a_mount_point_is_whole_or_untouched() {
    let script = "echo old > disk/file; touch out; mount --bind disk/file out
                  head -c 100k /dev/zero > disk/fill
                  if $save out; then exit 1; fi; cat out
                  rm disk/fill; $save out; cmp whole disk/file
                  head -c 150k /dev/zero > out; $save out; cmp whole disk/file";
    assert_eq!(with_mounts(script).succeeds().says("No space left").stdout, "old\n");
}

#[test]
fn a_file_keeps_its_owner() {
    let caulk = Caulk::new();
    caulk.build("app:1", "FROM scratch", &[]);
    // Only root can give a file away. Anybody else can choose among their groups.
    let give =
        "touch out; chown 12:34 out 2>/dev/null || chgrp \"$(id -G | awk '{print $NF}')\" out";
    let shell =
        |line| Outcome::of(Command::new("sh").args(["-ec", line]).current_dir(caulk.home()));
    shell(give).succeeds();
    let before = shell("stat -c %u:%g:%a out").succeeds().stdout;
    caulk.run("save app:1 -o out").succeeds();
    assert_eq!(shell("test -s out; stat -c %u:%g:%a out").succeeds().stdout, before);
}
