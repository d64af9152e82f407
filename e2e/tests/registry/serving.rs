//! `caulk registry serve`, as skopeo, containerd and curl see it.

use std::process::Command;

use caulk_e2e::{Caulk, Daemon, Outcome, Registry};
use caulk_image::Digest;

use crate::operator::{BOTH_PLATFORMS, Operator, PASSWORD};

/// The status line, the headers and the body.
#[track_caller]
fn curl(caulk: &Caulk, hub: &Registry, path: &str, flags: &str) -> Outcome {
    caulk.shell(&format!("curl -sSi --path-as-is {flags} 'http://{hub}{path}'")).succeeds()
}

#[test]
fn skopeo_pulls_and_pushes_behind_tls_and_a_password() {
    let caulk = Caulk::new();
    caulk.make_certificates_and_users();
    let digest = caulk.image("team/shop:1", BOTH_PLATFORMS, "one");
    let hub = Registry::caulk(&caulk, "--tls-cert hub.crt --tls-key hub.key --htpasswd users");
    let pull = |login: &str| {
        caulk.shell(&format!(
            "skopeo copy --all --preserve-digests --src-cert-dir certs --src-creds '{login}' docker://{hub}/team/shop:1 oci:out:1"
        ))
    };
    pull("ops:wrong").fails().says("unauthorized");
    pull(&format!("nobody:{PASSWORD}")).fails().says("unauthorized");
    pull(&format!("ops:{PASSWORD}")).succeeds();
    caulk.shell("cat out/index.json").prints(&digest);

    caulk.shell(&format!("skopeo copy --all --dest-cert-dir certs --dest-creds 'ops:{PASSWORD}' oci:out:1 docker://{hub}/back:2")).succeeds();
    caulk.run("prune").succeeds();
    caulk.run("run back:2").succeeds().says("one");
    assert!(!hub.daemon.log().contains(PASSWORD));
}

#[test]
fn containerd_pulls_container_images_under_their_original_names() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let tagged = caulk.image("a.test/team/web:1", "", "of a");
    let namesake = caulk.image("b.test/team/web:1", "", "of b");
    let pinned = caulk.image("a.test/db:2", BOTH_PLATFORMS, "pinned");
    let list = format!("a.test/team/web:1\nb.test/team/web:1\na.test/db:2@{pinned}");
    caulk
        .build_app("", &[("Kubefile", "FROM scratch\nCMD true"), ("images/shim/list", &list)])
        .succeeds();
    let archive = caulk.home().join("app.tar");
    caulk.run(&format!("save -o {} app:1", archive.display())).succeeds();
    site.run(&format!("load -i {}", archive.display())).succeeds();

    let hub = Registry::caulk(&site, "--read-only");
    let _containerd = containerd(&site);
    for registry in ["a.test", "b.test"] {
        site.write(
            &format!("hosts/{registry}/hosts.toml"),
            format!("server = 'http://{hub}'\n[host.'http://{hub}']"),
        );
    }
    // The proxy keeps ctr on this machine even if it cannot read those files.
    let ctr = format!("HTTPS_PROXY=http://{hub} ctr --address containerd.sock");
    for (name, digest) in list.lines().zip([tagged, namesake, pinned]) {
        site.shell(&format!("{ctr} content fetch --hosts-dir hosts {name}")).succeeds();
        site.shell(&format!("{ctr} images check | grep -F '{name} '"))
            .succeeds()
            .prints(&digest)
            .prints(" complete");
    }
    curl(&site, &hub, "/v2/team/web/manifests/1", "").prints("404").prints("several registries");
    curl(&site, &hub, "/v2/b.test/team/web/manifests/1", "").prints("200 OK");
}

/// One of its own, with all its files in the home folder.
fn containerd(caulk: &Caulk) -> Daemon {
    let home = caulk.home().display().to_string();
    let owner = caulk.shell("echo \"uid = $(id -u)\ngid = $(id -g)\"").succeeds().stdout;
    let config = caulk.write(
        "containerd.toml",
        format!(
            "version = 2
             root = '{home}/root'
             state = '{home}/state'
             disabled_plugins = ['io.containerd.grpc.v1.cri', 'io.containerd.internal.v1.opt']
             [grpc]
             address = '{home}/containerd.sock'
             {owner}
             [ttrpc]
             address = '{home}/containerd.ttrpc'
             {owner}"
        ),
    );
    Daemon::start(Command::new("containerd").arg("--config").arg(config), "successfully booted")
}

#[test]
fn a_sealos_registry_folder_is_served_from_the_disk_and_from_an_image() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let digest = caulk.image("web:1", "", "in a folder");
    let debian = Registry::debian(&site.home().join("src/registry"));
    caulk.run(&format!("push web:1 {debian}/library/web:1")).succeeds();
    drop(debian);
    let files = [("Kubefile", "FROM scratch\nCOPY . ."), ("manifests/pod.yaml", "image: web:1")];
    site.build_app("", &files).succeeds().never_says("Found");

    let layer = |hub: &Registry| {
        caulk.manifest_in_registry(&format!("{hub}/web:1"))["layers"][0]["digest"].take()
    };
    for folder in ["", "src", "filesystem src/registry"] {
        let hub = Registry::caulk(&site, folder);
        assert_eq!(Caulk::new().line(&format!("pull {hub}/library/web:1")), digest);
        let blob = format!("/v2/web/blobs/{}", layer(&hub).as_str().unwrap());
        curl(&site, &hub, &blob, "-r 512-522").prints("206").prints("\r\n\r\nin a folder");
        curl(&site, &hub, "/v2/web/manifests/1?ns=a.test", "").prints(&digest);
        assert_eq!(caulk.line(&format!("push web:1 {hub}/copy:1")), digest);
    }
    site.run("registry serve inmem").fails().says("not supported");
}

#[test]
fn a_link_in_a_served_folder_leads_to_nothing_outside() {
    let caulk = Caulk::new();
    let digest = Digest::of(b"private");
    let folder =
        format!("served/docker/registry/v2/blobs/sha256/{}/{}", &digest.hex()[..2], digest.hex());
    caulk
        .shell(&format!(
            "printf private >private; mkdir -p {folder}; ln -s ~/private {folder}/data"
        ))
        .succeeds();
    let hub = Registry::caulk(&caulk, "served");
    curl(&caulk, &hub, &format!("/v2/a/blobs/{digest}"), "").prints("BLOB_UNKNOWN");
    curl(&caulk, &hub, "/v2/../../private/tags/list", "").prints("NAME_INVALID");
    curl(&caulk, &hub, "/v2/a/blobs/sha256:..%2F..%2Fprivate", "")
        .prints("404")
        .never_says("private");
}

#[test]
fn uploads_come_in_order_and_match_their_digest() {
    let caulk = Caulk::new();
    let hub = Registry::caulk(&caulk, "");
    let curl = |path: &str, flags: &str| curl(&caulk, &hub, path, flags);
    let start = || {
        let started = curl("/v2/a/blobs/uploads/", "-X POST").prints("202").stdout;
        started.lines().find_map(|line| line.strip_prefix("Location: ")).unwrap().to_owned()
    };
    let (upload, digest) = (start(), Digest::of(b"abcdef"));
    let blob = format!("/v2/a/blobs/{digest}");
    curl(&upload, "-X PATCH -H 'Content-Range: 0-2' -d abc").prints("Range: 0-2");
    curl(&upload, "-X PATCH -H 'Content-Range: 4-5' -d ef").prints("416");
    curl(&upload, "-X PATCH -H 'Transfer-Encoding: chunked' -d d").prints("202");
    curl(&upload, "").prints("204").prints("Range: 0-3");
    curl(&blob, "").prints("404");
    curl(&format!("{upload}?digest={digest}"), "-X PUT -d ef").prints("201");
    curl(&blob, "-r 2-3").prints("Content-Range: bytes 2-3/6").prints("\r\n\r\ncd");
    curl(&blob, "-r 6-").prints("416");
    curl(&format!("/v2/b/blobs/uploads/?mount={digest}&from=a"), "-X POST").prints("201");

    let absent = Digest::of(b"other");
    curl(&format!("{}?digest={absent}", start()), "-X PUT -d wrong").prints("DIGEST_INVALID");
    let manifest =
        format!(r#"-X PUT -d '{{"schemaVersion":2,"config":{{"digest":"{absent}","size":5}}}}'"#);
    curl("/v2/a/manifests/1", &manifest).prints("MANIFEST_BLOB_UNKNOWN");
    curl("/v2/a/manifests/1", "-X PUT -d nonsense").prints("MANIFEST_INVALID");
    assert_eq!(caulk.names(), "");
}

#[test]
fn lists_follow_the_store_page_by_page() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    caulk.write("password", format!("{PASSWORD}\r\n"));
    let hub = Registry::caulk(&caulk, "--read-only --username ops --password-file password");
    let curl = |path: &str| curl(&caulk, &hub, path, &format!("-u 'ops:{PASSWORD}'"));
    curl("/v2/shop/tags/list").prints("NAME_UNKNOWN");
    caulk.image("shop:1", "-t shop:2 -t shop:3 -t web:1", "one");
    curl("/v2/shop/tags/list?n=2").prints(r#"["1","2"]"#).prints("</v2/shop/tags/list?n=2&last=2>");
    curl("/v2/shop/tags/list?n=2&last=2").prints(r#"["3"]"#).never_says("Link");
    curl("/v2/_catalog").prints(r#"["shop","web"]"#);

    site.run(&format!("pull {hub}/shop:1")).fails().says("wants a login");
    site.image("new:1", "", "new");
    site.run(&format!("push --creds ops:{PASSWORD} new:1 {hub}/new:1")).fails().says("read-only");
}

#[test]
fn a_blob_that_the_disk_has_damaged_is_neither_served_whole_nor_pushed() {
    let (caulk, other) = (Caulk::new(), Caulk::new());
    caulk.image("shop:1", "", "precious");
    caulk.shell("sed -i s/precious/previous/ ../caulk/images/blobs/sha256/*").succeeds();
    let (hub, debian) = (Registry::caulk(&caulk, ""), other.debian_registry());
    other.run(&format!("pull --retry 0 {hub}/shop:1")).fails();
    assert!(hub.daemon.log().contains("is damaged"), "{}", hub.daemon.log());
    caulk.run(&format!("push shop:1 {debian}/shop:1")).fails().says("is damaged");
}

#[test]
fn unusable_certificates_and_password_files_are_refused_at_the_start() {
    let caulk = Caulk::new();
    caulk.make_certificates_and_users();
    caulk.write("plain", "ops:hunter2\n");
    let serve = |flags: &str| caulk.run(&format!("registry serve --port 0 {flags}")).fails();
    serve("--tls-cert hub.crt --tls-key ca.key").says("cannot use hub.crt with ca.key");
    serve("--tls-cert users --tls-key hub.key").says("users holds no certificate");
    serve("--htpasswd plain").says("plain:1").never_says("hunter2");
    serve("absent").says("there is no folder absent");
}

#[test]
fn a_push_with_no_login_replaces_and_hides_none_of_the_operators_images() {
    let (operator, guest) = (Caulk::new(), Caulk::new());
    let with_container = |caulk: &Caulk, content: &str| {
        let container = caulk.image("a.test/team/web:1", "", content);
        let files =
            [("Kubefile", "FROM scratch\nCMD true"), ("images/shim/a", "a.test/team/web:1")];
        caulk.build_app("", &files).succeeds();
        caulk.run("rmi a.test/team/web:1").succeeds();
        container
    };
    let container = with_container(&operator, "reviewed");
    let own = operator.image("shop:1", "", "reviewed");
    with_container(&guest, "other");
    guest.image("other:1", "", "other");
    let hub = Registry::caulk(&operator, "");

    // The same image again is no change, and does not make the name the guest's.
    guest.line(&format!("pull {hub}/shop:1"));
    guest.line(&format!("push {hub}/shop:1"));
    for name in ["shop:1", "library/shop:1", "a.test/team/web:1", "team/web:1", "b.test/team/web:1"]
    {
        guest.run(&format!("push other:1 {hub}/{name}")).fails().says("no login cannot replace");
    }
    guest
        .run(&format!("push app:1 {hub}/aaa:1"))
        .fails()
        .says("a.test/team/web:1 is another image");
    curl(&guest, &hub, &format!("/v2/shop/manifests/{own}"), "-X DELETE").prints("405");
    assert_eq!(guest.digest_in_registry(&format!("{hub}/shop:1")), own);
    assert_eq!(guest.digest_in_registry(&format!("{hub}/team/web:1")), container);

    // A guest may move what guests have named, until the operator takes the name.
    guest.line(&format!("push other:1 {hub}/shop:dev"));
    guest.line(&format!("push {hub}/shop:1 {hub}/shop:dev"));
    operator.image("shop:dev", "", "the operator's now");
    guest.run(&format!("push other:1 {hub}/shop:dev")).fails().says("no login cannot replace");

    operator.write("password", "open-sesame");
    let hub = Registry::caulk(&operator, "--username ops --password-file password");
    let replaced = guest.line(&format!("push --creds ops:open-sesame other:1 {hub}/shop:1"));
    assert_eq!(Caulk::new().line(&format!("pull --creds ops:open-sesame {hub}/shop:1")), replaced);
}
