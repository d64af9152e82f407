//! Names, removal, and a store that outlasts kills, full disks and other caulks.

use std::fs;
use std::io::Write;
use std::process::{Child, Stdio};

use caulk_e2e::{Caulk, wait_until};
use serde_json::json;

use crate::crafted::{Crafted, Entry};
use crate::operator::{Operator, items, text};

fn blob_count(caulk: &Caulk) -> usize {
    fs::read_dir(caulk.state().join("images/blobs/sha256")).expect("the blobs").count()
}

fn large_archive() -> Vec<u8> {
    Crafted::new(&[&[Entry::File("large", 0o644, &vec![7; 2 << 20])]]).oci_archive()
}

/// A load that has been given `start`, and waits for the rest.
fn loading(caulk: &Caulk, start: &[u8]) -> Child {
    let mut load = caulk.command("load -q").stdin(Stdio::piped()).spawn().expect("a running caulk");
    load.stdin.as_mut().expect("a pipe").write_all(start).expect("a caulk that reads");
    load
}

#[test]
fn looking_at_an_empty_store_creates_nothing() {
    let caulk = Caulk::new();
    assert_eq!(caulk.run("images -o json").succeeds().json(), json!([]));
    caulk.run("inspect app:1").fails().says("app:1 is not in the store");
    caulk.run("prune").succeeds();
    assert!(!caulk.state().exists());
}

#[test]
fn an_image_is_found_by_any_spelling_of_its_name_or_by_its_digest() {
    let caulk = Caulk::new();
    caulk.build("localhost/app:1", "FROM scratch", &[]);
    caulk.build("other", "FROM scratch\nENV A=1", &[]);
    let digest = text(&caulk.inspect("app:1")["digest"]);
    for spelling in ["docker.io/library/app:1", &digest, &digest[7..19], &format!("app@{digest}")] {
        assert_eq!(caulk.inspect(spelling)["digest"], digest);
    }
    caulk.run("inspect app:2").fails().says("the store has app:1");
    caulk.run("inspect othre").fails().says("did you mean `other:latest`?");
    caulk.run("tag app:1 app:2 other").succeeds();
    assert_eq!(caulk.inspect(&digest)["names"], json!(["app:1", "app:2", "other:latest"]));
    assert_eq!(caulk.run("images -q app").stdout, "app:1\napp:2\n");
    assert_eq!(items(&caulk.run("images app:2 --json").json()).len(), 1);
    caulk.run("tag app:1 App").exits(2).says("lower-case");
    caulk.run(&format!("tag app:1 app@{digest}")).exits(2);
}

#[test]
fn rmi_frees_only_what_no_other_name_needs() {
    let caulk = Caulk::new();
    caulk.build("base:1", "FROM scratch\nCOPY a .", &[("a", "a")]);
    caulk.build("app:1", "FROM base:1\nCOPY b .", &[("b", "b")]);
    caulk.run("tag app:1 app:2").succeeds();
    assert_eq!(blob_count(&caulk), 6);
    caulk.run("rmi base:1 absent:1").fails().says("absent:1");
    let digest = text(&caulk.inspect("app:1")["digest"]);
    caulk.run(&format!("rmi {digest}")).fails().says("several names");
    assert_eq!(caulk.names().len(), 3);

    caulk.run("rmi base:1 app:1").succeeds();
    assert_eq!(blob_count(&caulk), 4);
    assert_eq!(caulk.paths("app:2"), ["a", "b"]);
    caulk.run("rmi --all").succeeds();
    assert_eq!(caulk.snapshot().len(), 2, "only index.json and oci-layout");
}

#[test]
fn prune_deletes_what_a_moved_name_left_behind() {
    let caulk = Caulk::new();
    caulk.build("app:1", "FROM scratch\nCOPY a .", &[("a", "old")]);
    let old = text(&caulk.inspect("app:1")["digest"]);
    caulk.build("app:1", "FROM scratch\nCOPY a .", &[("a", "new")]);
    caulk.run(&format!("inspect {old}")).succeeds();
    caulk.run("prune").succeeds().says("Freed");
    caulk.run(&format!("inspect app@{old}")).fails();
    assert_eq!(blob_count(&caulk), 3);
    caulk.run("save -o app.tar app:1").succeeds();
}

#[test]
fn what_a_cluster_uses_outlasts_its_name() {
    let caulk = Caulk::new();
    caulk.build("app:1", "FROM scratch\nCOPY a .\nCMD cat a", &[("a", "in use")]);
    let digest = text(&caulk.inspect("app:1")["digest"]);
    caulk.run("run app:1").succeeds().says("in use");
    caulk.run("rmi app:1").fails().says("a cluster uses app:1");
    caulk.run("rmi --force app:1").succeeds();
    caulk.run("prune").succeeds();
    assert!(caulk.names().is_empty());
    caulk.run(&format!("tag {digest} back:1")).succeeds();
    assert_eq!(caulk.paths("back:1"), ["a"]);
}

#[test]
fn a_killed_load_changes_nothing_and_is_cleared_away() {
    let caulk = Caulk::new();
    caulk.build("app:1", "FROM scratch", &[]);
    let (before, listed) = (caulk.snapshot(), caulk.run("images").stdout);
    let mut load = loading(&caulk, &large_archive()[..1 << 20]);
    wait_until("a staged blob", || caulk.snapshot() != before);
    load.kill().and_then(|()| load.wait()).unwrap();
    assert_eq!(caulk.run("images").succeeds().stdout, listed);
    caulk.run("tag app:1 app:1").succeeds();
    assert_eq!(caulk.snapshot(), before);
}

#[test]
fn a_write_that_fails_changes_nothing() {
    let caulk = Caulk::new();
    caulk.write("large.tar", large_archive());
    caulk.write("Kubefile", "FROM scratch\nCOPY large.tar .");
    caulk.run("build -t kept:1").succeeds();
    caulk.write("old.tar", "old");
    let before = caulk.snapshot();
    // A limit on the size of files fails a write as a full disk does, and needs no root.
    for words in ["load -i large.tar", "build -t app:1", "save -o old.tar kept:1"] {
        caulk
            .shell(&format!("trap '' XFSZ; ulimit -f 1024; $CAULK {words}"))
            .fails()
            .says("too large");
        assert_eq!(caulk.snapshot(), before);
    }
    assert_eq!(caulk.read("old.tar"), b"old");
    assert_eq!(caulk.shell("ls").stdout.lines().count(), 3);
}

#[test]
fn caulks_that_write_at_once_lose_no_name() {
    let caulk = Caulk::new();
    caulk.write("Kubefile", "FROM scratch\nCOPY Kubefile .");
    let start = |n| [caulk.spawn(&format!("build -t app:{n} --label n={n}")), caulk.spawn("prune")];
    let running: Vec<_> = (0..8).flat_map(start).collect();
    running.into_iter().for_each(|running| _ = running.finish().succeeds());
    let names = caulk.names();
    assert_eq!(names.len(), 8);
    caulk.run(&format!("save -o all.tar {}", names.join(" "))).succeeds();
}

#[test]
fn a_load_under_way_is_safe_from_other_caulks() {
    let (caulk, archive) = (Caulk::new(), large_archive());
    let mut load = loading(&caulk, &archive[..1 << 20]);
    caulk.build("other:1", "FROM scratch", &[]);
    let said = caulk.home().join("said");
    let mut prune =
        caulk.command("prune").stderr(fs::File::create(&said).unwrap()).spawn().unwrap();
    wait_until("prune to wait", || fs::read_to_string(&said).unwrap().contains("Waiting"));
    load.stdin.take().unwrap().write_all(&archive[1 << 20..]).unwrap();
    assert!(load.wait().unwrap().success() && prune.wait().unwrap().success());
    assert_eq!(caulk.paths("app:1"), ["large"]);
}

#[test]
fn a_store_of_a_later_version_is_left_alone() {
    let caulk = Caulk::new();
    caulk.build("app:1", "FROM scratch", &[]);
    caulk
        .shell(r#"sed -i 's/version":"1"/version":"2"/' "$CAULK_HOME/images/index.json""#)
        .succeeds();
    let before = caulk.snapshot();
    for words in ["images", "prune", "tag app:1 app:2"] {
        caulk.run(words).fails().says("has version 2");
    }
    assert_eq!(caulk.snapshot(), before);
}
