//! Which hosts an image is for.

use caulk_e2e::Caulk;
use caulk_image::Platform;
use serde_json::json;

use crate::operator::{Operator, digest_of};

const BOTH: &str = "--platform linux/arm64,linux/amd64";

fn with_tools() -> Caulk {
    let caulk = Caulk::new();
    caulk.sources(&["amd64/tool", "arm64/tool", "script"]);
    caulk.write("src/binary", b"\x7fELF and so on");
    caulk
}

#[test]
fn an_image_is_for_any_host_unless_something_ties_it_to_one() {
    let caulk = with_tools();
    caulk.try_build("FROM scratch\nCOPY script .", "-t scripts:1").succeeds();
    caulk.run("inspect app:1 --platform linux/s390x").succeeds();
    caulk.try_build("FROM scratch\nCOPY binary .", "-t binaries:1").succeeds();
    let native = Platform::native().to_string();
    caulk.run("inspect app:1 --platform linux/s390x").fails().says(&format!("is for {native}"));
    let cases = [
        ("FROM scripts:1\nCOPY script x", "", "any"),
        ("FROM --platform=$BUILDPLATFORM scratch", "", "any"),
        ("FROM scripts:1\nCOPY binary x", "", &native),
        ("FROM binaries:1", "", &native),
        ("FROM scratch\nCOPY ${ARCH}/tool .", "", &native),
        ("FROM scripts:1", "--platform linux/s390x", "linux/s390x"),
        ("FROM --platform=linux/s390x scratch", "", "linux/s390x"),
    ];
    for (kubefile, flags, expected) in cases {
        caulk.try_build(kubefile, flags).succeeds();
        assert_eq!(caulk.inspect("app:1")["platforms"], json!([expected]), "{kubefile}");
    }
    caulk
        .try_build("FROM binaries:1", "--platform linux/s390x")
        .fails()
        .says("not for linux/s390x");
}

#[test]
fn each_platform_gets_its_own_files_also_after_a_trip() {
    let (caulk, site) = (with_tools(), Caulk::new());
    caulk.try_build("FROM scratch\nARG TARGETARCH\nCOPY $TARGETARCH/tool .", BOTH).succeeds();
    caulk.run("save -o app.tar app:1").succeeds();
    site.write("app.tar", caulk.read("app.tar"));
    site.run("load -i app.tar").succeeds();
    assert_eq!(site.inspect("app:1")["platforms"], json!(["linux/amd64", "linux/arm64"]));
    for architecture in ["amd64", "arm64"] {
        let tool = site.file(&format!("app:1 --platform linux/{architecture}"), "tool");
        assert_eq!(tool["digest"], digest_of(&format!("{architecture}/tool")));
    }
    site.run("inspect app:1 --platform linux/s390x").fails().says("linux/amd64, linux/arm64");
}

#[test]
fn one_platform_can_be_saved_and_a_docker_archive_needs_that() {
    let caulk = with_tools();
    caulk.try_build("FROM scratch\nCOPY ${ARCH}/tool .", BOTH).succeeds();
    caulk.run("save --format docker-archive -o app.tar app:1").fails().says("--platform");
    caulk.run("save --format docker-archive --platform linux/arm64 -o app.tar app:1").succeeds();
    caulk.run("load -i app.tar -t arm:1").succeeds();
    assert_eq!(caulk.inspect("arm:1")["platforms"], json!(["linux/arm64"]));
    assert_eq!(caulk.file("arm:1", "tool")["digest"], digest_of("arm64/tool"));
}

#[test]
fn a_program_for_another_platform_is_warned_of() {
    let caulk = Caulk::new();
    caulk.write("src/tool", [&b"\x7fELF\x02\x01"[..], &[0; 12], &[183, 0, 1, 2]].concat());
    let kubefile = "FROM scratch\nCOPY tool bin/";
    caulk.try_build(kubefile, "--platform linux/arm64").succeeds().never_says("warning");
    caulk
        .try_build(kubefile, BOTH)
        .succeeds()
        .says("for linux/amd64, but `bin/tool` is a program for arm64");
}
