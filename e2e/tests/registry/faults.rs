//! Bad links and bad servers, played by a relay in front of a real registry.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use caulk_e2e::{Caulk, Registry, WebRequest, WebServer, reply};

use crate::operator::Operator;

const QUICKLY: &str = "--retry-delay 1ms";
const LAYER_BYTES: usize = 100_000;

/// A registry that holds `shop:1`, whose digest follows.
fn stocked() -> (Caulk, Registry, String) {
    let caulk = Caulk::new();
    let hub = caulk.debian_registry();
    caulk.image("shop:1", "", &"0123456789".repeat(LAYER_BYTES / 10));
    let digest = caulk.line(&format!("push shop:1 {hub}/shop:1"));
    (caulk, hub, digest)
}

fn is_for_blob(request: &WebRequest) -> bool {
    request.target.contains("/blobs/sha256")
}

#[test]
fn a_download_goes_on_from_where_it_broke_however_often() {
    let (_caulk, Registry { daemon: _daemon, port }, digest) = stocked();
    let relay =
        WebServer::start(move |request| request.forward(port).into_iter().take(15_000).collect());
    assert_eq!(Caulk::new().line(&format!("pull --retry 1 {QUICKLY} {relay}/shop:1")), digest);
    let resumed = relay.requests().iter().filter(|it| it.header("range").is_some()).count();
    assert!((6..9).contains(&resumed), "{resumed} ranges");
}

#[test]
fn a_server_without_ranges_can_start_again() {
    let (content, calls) = ("0123456789".repeat(1000), AtomicUsize::new(0));
    let checksum = caulk_image::Digest::of(content.as_bytes());
    let files = WebServer::start(move |request| {
        let call = calls.fetch_add(1, Ordering::Relaxed);
        let version = format!("ETag: {}", if request.target == "/changing" { call } else { 0 });
        let mut answer = reply(200, &[&version], &content);
        answer.truncate(if call % 2 == 0 { 5000 } else { usize::MAX });
        answer
    });
    let add = |path: &str| {
        let kubefile = format!("FROM scratch\nADD --checksum={checksum} http://{files}/{path} .");
        Caulk::new().build_app(QUICKLY, &[("Kubefile", &kubefile)])
    };
    add("steady").succeeds();
    add("changing").fails().says("changed while it was downloaded");
}

#[test]
fn a_busy_registry_is_asked_again_as_often_as_allowed() {
    let (caulk, Registry { daemon: _daemon, port }, digest) = stocked();
    let (calls, bad_uploads) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let relay = WebServer::start(move |request| match &*request.method {
        _ if request.target.contains("/busy/") => reply(503, &["Retry-After: 0"], ""),
        "GET" if request.target != "/v2/" && calls.fetch_add(1, Ordering::Relaxed) < 2 => {
            reply(429, &[], "")
        }
        "PUT" if bad_uploads.fetch_add(1, Ordering::Relaxed) < 2 => Vec::new(),
        _ => request.forward(port),
    });
    assert_eq!(Caulk::new().line(&format!("pull {QUICKLY} {relay}/shop:1")), digest);
    assert_eq!(caulk.line(&format!("push {QUICKLY} shop:1 {relay}/copy:1")), digest);
    caulk.run(&format!("pull --retry 2 {relay}/busy:1")).fails().says("503");
    assert_eq!(relay.requests().iter().filter(|it| it.target.contains("/busy/")).count(), 3);
}

#[test]
fn a_silent_registry_is_given_up_by_the_name_of_the_setting() {
    let silent = WebServer::start(|request| {
        std::thread::sleep(Duration::from_secs(if request.target == "/v2/" { 0 } else { 600 }));
        reply(200, &[], "")
    });
    let pull = format!("pull --retry 0 {silent}/shop:1");
    Caulk::new().run_in(&[("CAULK_HTTP_TIMEOUT", "3s")], &pull).fails().says("CAULK_HTTP_TIMEOUT");
}

#[test]
fn a_changed_byte_in_any_answer_is_refused_and_is_not_kept() {
    let (_caulk, Registry { daemon: _daemon, port }, _) = stocked();
    for (original, changed) in
        [("3456", "3457"), ("cat data", "cat date"), (r#"Version":2"#, r#"Version":3"#)]
    {
        let relay = WebServer::start(move |request| {
            String::from_utf8(request.forward(port))
                .unwrap()
                .replacen(original, changed, 1)
                .into_bytes()
        });
        let site = Caulk::new();
        site.run(&format!("pull {relay}/shop:1")).fails().says("is damaged");
        // Only the intact blobs stay, for the next pull.
        let sums = site.shell("find ../caulk -type f -size +0 -exec sha256sum {} +").succeeds();
        for (sum, path) in sums.stdout.lines().filter_map(|line| line.split_once("  ")) {
            assert_eq!(path, format!("../caulk/images/downloads/{sum}"));
        }
    }
}

#[test]
fn a_blob_that_is_longer_than_its_descriptor_is_cut_off() {
    let (_caulk, Registry { daemon: _daemon, port }, _) = stocked();
    let relay = WebServer::start(move |request| match is_for_blob(request) {
        true => reply(200, &[], vec![0; 10 * LAYER_BYTES]),
        false => request.forward(port),
    });
    Caulk::new().run(&format!("pull {relay}/shop:1")).fails().says("holds more than");
}

#[test]
fn redirects_are_followed_without_taking_the_login_along() {
    let (_caulk, Registry { daemon: _daemon, port }, digest) = stocked();
    let storage = WebServer::start(move |request| request.forward(port));
    let elsewhere = format!("Location: http://{storage}");
    let front = WebServer::start(move |request| match request.header("authorization") {
        None => reply(401, &["WWW-Authenticate: Basic realm=\"x\""], ""),
        _ if request.target.contains("/loop/") => {
            reply(302, &[&format!("Location: {}", request.target)], "")
        }
        _ if is_for_blob(request) => {
            reply(307, &[&format!("{elsewhere}{}?signature=s3cret", request.target)], "")
        }
        _ => request.forward(port),
    });
    let site = Caulk::new();
    site.run(&format!("pull --creds a:b {front}/shop:1"))
        .succeeds()
        .prints(&digest)
        .never_says("s3cret");
    let authorizations: Vec<_> =
        storage.requests().iter().map(|it| it.header("authorization").is_some()).collect();
    assert_eq!(authorizations, [false, false]);
    site.run(&format!("pull --creds a:b {front}/loop:1")).fails().says("redirects more than");
}

#[test]
fn a_registrys_words_cannot_drive_the_terminal() {
    let rude =
        WebServer::start(|_| reply(403, &[], r#"{"errors": [{"message": "no\u001b[2Jway"}]}"#));
    Caulk::new().run(&format!("pull {rude}/shop:1")).fails().says("no\\u{1b}[2Jway");
}
