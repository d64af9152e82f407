//! Builds that pull their base and download their sources.

use caulk_e2e::{Caulk, WebServer, reply};
use caulk_image::Digest;

use crate::operator::{BOTH_PLATFORMS, Operator, foreign_platform};

#[test]
fn a_missing_base_is_pulled_once_and_further_platforms_by_its_digest() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let hub = caulk.debian_registry();
    let base = format!("{hub}/base:1");
    let digest = caulk.image(&base, BOTH_PLATFORMS, "from the base");
    caulk.run(&format!("push {base}")).succeeds();
    let kubefile = format!("FROM {base}");
    site.build_app("", &[("Kubefile", &kubefile)]).succeeds().says(&format!("Pulling {base}"));
    site.build_app("", &[]).succeeds().never_says("Pulling");
    site.run("run app:1").succeeds().says("from the base");

    caulk.image(&base, BOTH_PLATFORMS, "the tag has moved");
    caulk.run(&format!("push {base}")).succeeds();
    site.build_app(BOTH_PLATFORMS, &[]).succeeds().says("Pulling");
    site.run(&format!("images --digests {base}")).prints(&digest).prints(foreign_platform());
    site.build_app("", &[("Kubefile", &format!("FROM {hub}/absent:1"))])
        .fails()
        .says("Kubefile:1")
        .says("404");
}

#[test]
fn add_and_app_download_urls() {
    let files =
        WebServer::start(|request| match (&*request.target, request.header("authorization")) {
            ("/moved.sh", _) => reply(302, &["Location: /web.yaml"], ""),
            ("/web.yaml" | "/", _) | ("/private", Some("Basic bWU6aHVudGVyMg==")) => {
                reply(200, &[], "kind: List")
            }
            _ => reply(404, &[], ""),
        });
    let (caulk, digest) = (Caulk::new(), Digest::of(b"kind: List"));
    let build = |lines: &str| {
        caulk.build_app(BOTH_PLATFORMS, &[("Kubefile", &format!("FROM scratch\n{lines}"))])
    };
    build(&format!(
        "ADD --chmod=755 --checksum={digest} http://{files}/moved.sh bin/
         ADD http://me:hunter2@{files}/private etc/renamed
         APP web http://{files}/web.yaml"
    ))
    .succeeds()
    .never_says("hunter2");
    assert_eq!(files.requests().len(), 4, "each URL is fetched once for both platforms");
    let details = caulk.run("inspect --files -o json app:1").succeeds().json();
    let held =
        details["files"].as_array().unwrap().iter().filter(|it| it["digest"] == digest.to_string());
    let paths: Vec<_> = held.map(|file| file["path"].as_str().unwrap()).collect();
    assert_eq!(paths, ["application/apps/web/web.yaml", "bin/moved.sh", "etc/renamed"]);

    build(&format!("ADD http://me:hunter2@{files}/absent ."))
        .fails()
        .says("404")
        .never_says("hunter2");
    build(&format!("ADD --checksum={} http://{files}/web.yaml .", Digest::of(b"")))
        .fails()
        .says(&format!("is {digest}"));
    build(&format!("ADD http://{files}/ etc/")).fails().says("no file's name");
    build(&format!("COPY http://{files}/web.yaml .")).fails().says("ADD and APP take");
    build(&format!("ADD http://{files}/repository.git .")).fails().says("not supported");
}
