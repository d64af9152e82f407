//! What goes into a bundle, what stays out, and what a site makes of it.

use caulk_e2e::{Caulk, Registry, WebServer, reply};
use serde_json::json;

use crate::desk::{Desk, clusterfile, position};

const BOTH: &str = "--platform linux/amd64,linux/arm64";

#[test]
fn plan_changes_nothing_and_apply_takes_a_corrected_file() {
    let (desk, site) = (Desk::new(), Caulk::new());
    desk.create("-o site.tar.zst").succeeds().prints("shop:1");
    desk.carry("site.tar.zst", &site);
    site.write("Clusterfile", "not: meant");
    site.run("plan --bundle site.tar.zst --check").exits(3).prints("cat data");
    assert_eq!(site.run("images -q").stdout, "");
    site.run("apply --bundle site.tar.zst").succeeds().says("shop one");

    site.write("corrected", clusterfile("{image: [shop:1], env: [EXTRA=mended]}"));
    site.run("apply --bundle site.tar.zst -f corrected").succeeds().says("shop onemended");
    site.write("corrected", clusterfile("{image: [shop:1, other:1]}"));
    site.run("apply --bundle site.tar.zst -f corrected")
        .fails()
        .says("other:1 is not in the store");
}

#[test]
fn the_same_inputs_give_the_same_bytes_which_other_tools_read() {
    let desk = Desk::new();
    desk.run("bundle keygen release").succeeds();
    for name in ["a.tar", "b.tar"] {
        desk.create(&format!("--sign release.key -o {name}")).succeeds();
    }
    assert!(desk.read("a.tar") == desk.read("b.tar"));
    desk.shell("skopeo inspect oci-archive:a.tar").succeeds();
    desk.run("rmi shop:1").succeeds();
    desk.run("load -i a.tar").succeeds().prints("shop:1");
}

#[test]
fn a_digest_in_a_name_is_kept_and_listed() {
    let (publisher, desk, site) = (Desk::new(), Desk::new(), Caulk::new());
    let hub = Registry::debian(&publisher.home().join("registry"));
    let publish = |name: &str, text: &str| {
        let digest = publisher.image(&format!("{hub}/{name}"), "", text);
        publisher.run(&format!("push {hub}/{name}")).succeeds();
        digest
    };
    let (container, tool) = (publish("x:1", "pinned container"), publish("tool:1", "pinned tool"));
    for name in ["x:1", "tool:1"] {
        publish(name, "the tag has moved");
    }
    desk.write("image/manifests/pod.yaml", format!("image: {hub}/x:1@{container}"));
    desk.image("shop:1", "", "shop one");
    let images = format!("image: [shop:1, '{hub}/tool:1@{tool}']");
    desk.clusterfile(&format!("{{{images}, registry: {{direct: true}}}}"));
    desk.create("-o site.tar").succeeds().says("Pulling").prints(&format!("x:1@{container}"));

    let [listed] = &desk.listed("site.tar", "container")[..] else { panic!("not one container") };
    let (name, size) = (format!("{hub}/x:1@{container}"), &listed["size"]);
    let expected = json!({"version": 1, "type": "container", "name": name, "digest": container, "size": size, "image": "shop:1"});
    assert_eq!(*listed, expected);
    drop(hub);
    desk.carry("site.tar", &site);
    site.run("apply --bundle site.tar").succeeds().says("pinned tool");
    let served = Registry::caulk(&site, "");
    Caulk::new().run(&format!("pull {served}/x:1@{container}")).succeeds().prints(&container);
}

#[test]
fn credentials_stay_out_and_urls_come_along() {
    let (desk, site) = (Desk::new(), Caulk::new());
    let files =
        WebServer::start(|request| match (&*request.target, request.header("authorization")) {
            ("/web.yaml", Some(_)) => reply(200, &[], "replicas: 7\n"),
            ("/portal", _) => reply(200, &[], "<html>Log in</html>"),
            _ => reply(404, &[], ""),
        });
    desk.build(
        "web:1",
        "FROM scratch\nAPP web local://c\nLAUNCH web",
        &[("c/Chart.yaml", "name: web")],
    );
    let spec = |hosts: &str, path: &str| {
        format!(
            "{{{hosts} image: [web:1], env: [DB_PASSWORD=x], apps: [{{appName: web,
               launch: {{helm: {{valueFiles: ['http://me:hunter2@{files}/{path}']}}}}}}]}}"
        )
    };
    let hosts = "ssh: {passwd: hunter2, pkPasswd: hunter2}, registry: {externalRegistry: {domain: hub.test, username: me, password: hunter2}},
                 hosts: [{ips: [192.0.2.2], roles: [master], ssh: {pkData: hunter2}}],";
    desk.clusterfile(&spec(hosts, "web.yaml"));
    desk.create("-o site.tar")
        .succeeds()
        .says("without its passwords")
        .says("can read DB_PASSWORD")
        .never_says("hunter2");
    assert_eq!(position(&desk.read("site.tar"), "hunter2"), None);
    assert_eq!(desk.listed("site.tar", "url")[0]["name"], format!("http://{files}/web.yaml"));

    desk.carry("site.tar", &site);
    site.write("corrected", clusterfile(&spec("", "web.yaml")));
    let plan = "plan -v --bundle site.tar -f corrected";
    site.run(plan).succeeds().prints("replicas: 7").prints("--values").never_says("http://");
    site.write("corrected", clusterfile(&spec("", "new.yaml")));
    site.run(plan).succeeds().says("the bundle does not hold").never_says("hunter2");
    assert_eq!(files.requests().len(), 1);

    for (path, complaint) in [("absent", "404"), ("portal", "no mapping of values")] {
        desk.clusterfile(&spec("", path));
        desk.create("-o other.tar").fails().says(complaint).never_says("hunter2");
    }
    assert!(!desk.home().join("other.tar").exists());
}

#[test]
fn whatever_lacks_a_platform_fails_at_creation() {
    let desk = Desk::new();
    let binaries = "--binary linux/amd64=amd64 --binary linux/arm64=arm64";
    let create = |flags: &str| desk.create(&format!("-o site.tar {binaries} {flags}"));
    create("--platform linux/s390x").fails().says("no caulk binary for linux/s390x");
    create("--platform linux/s390x --binary linux/s390x=arm64")
        .fails()
        .says("arm64 is for linux/arm64");

    desk.image("shop:1", "--platform linux/amd64", "tied");
    desk.clusterfile("{image: [shop:1, absent:1]}");
    create(BOTH).fails().says("not for linux/arm64").says("absent:1 is not in the store");

    desk.clusterfile("{image: [shop:1], registry: {direct: true}}");
    desk.image("web:1", "--platform linux/amd64,linux/arm64", "container");
    desk.write("image/manifests/pod.yaml", "image: web:1");
    desk.image("web:1", "--save-image=false --platform linux/amd64,linux/arm64", "container");
    desk.image("shop:1", "", "runs anywhere, but its container image does not");
    create(BOTH).fails().says("its container image docker.io/library/web:1");

    desk.image("shop:1", BOTH, "whole");
    create(BOTH).succeeds();
    let names: Vec<_> =
        desk.listed("site.tar", "binary").iter().map(|it| it["name"].clone()).collect();
    assert_eq!(names, ["bin/linux-amd64/caulk", "bin/linux-arm64/caulk"]);

    let other = if cfg!(target_arch = "aarch64") { "amd64" } else { "arm64" };
    let kept = desk.state().join(format!("images/binaries/caulk-linux-{other}"));
    desk.run("plan --bundle site.tar").succeeds();
    assert!(!kept.exists());
    desk.run("apply --bundle site.tar").succeeds();
    assert_eq!(std::fs::read(kept).unwrap(), std::fs::read(desk.home().join(other)).unwrap());
}

#[test]
fn other_platforms_are_left_out_and_the_digest_stays() {
    let (desk, site) = (Desk::new(), Caulk::new());
    let digest = desk.image("shop:1", BOTH, "both");
    desk.create("-o site.tar --platform linux/arm64 --binary linux/arm64=arm64").succeeds();
    desk.carry("site.tar", &site);
    site.run("load -i site.tar").succeeds();
    site.run("images --digests").prints(&digest).prints("linux/arm64").never_says("amd64");
}

#[test]
fn since_leaves_out_what_earlier_bundles_brought() {
    let (desk, site, new_site) = (Desk::new(), Caulk::new(), Caulk::new());
    desk.image("base:1", "", &"large ".repeat(100_000));
    let mut since = String::new();
    for version in 1..=3 {
        desk.build("shop:1", &format!("FROM base:1\nCMD [\"echo version {version}\"]"), &[]);
        let name = format!("{version}.tar");
        desk.create(&format!("-o {name} {since}")).succeeds();
        assert_eq!(desk.read(&name).len() > 600_000, version == 1);
        desk.carry(&name, &site);
        site.run(&format!("apply --bundle {name}")).succeeds().says(&format!("version {version}"));
        since = format!("--since {name}");
    }
    desk.carry("3.tar", &new_site);
    new_site.run("bundle verify 3.tar").succeeds().says("the store lacks").says("of shop:1");
    new_site.run("apply --bundle 3.tar").fails().says("made with --since");
    assert_eq!(new_site.run("images -q").stdout, "");
}
