//! Images go both ways between caulk and Debian's docker-registry, skopeo and docker.

use caulk_e2e::{Caulk, Registry, WebServer};

use crate::operator::{BOTH_PLATFORMS, Operator, PASSWORD, foreign_platform, guarded_registry};

#[test]
fn an_image_keeps_its_digest_through_a_registry() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let hub = caulk.debian_registry();
    let digest = caulk.image("shop:1", "", "one");
    assert_eq!(
        caulk.line(&format!("push --digestfile pushed --rm shop:1 docker://{hub}/team/shop:1")),
        digest
    );
    assert_eq!(caulk.shell("cat pushed").stdout, digest);
    assert_eq!(caulk.names(), "");
    assert_eq!(caulk.digest_in_registry(&format!("{hub}/team/shop:1")), digest);

    assert_eq!(site.line(&format!("pull {hub}/team/shop:1")), digest);
    site.run(&format!("run {hub}/team/shop:1")).succeeds().says("one");
    assert_eq!(Caulk::new().line(&format!("pull {hub}/team/shop@{digest}")), digest);
}

#[test]
fn what_skopeo_converts_and_compresses_is_pulled_and_pushed_unchanged() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let hub = caulk.debian_registry();
    caulk.image("shop:1", "", "one");
    caulk.run("save -o shop.tar shop:1").succeeds();
    for (tag, flags) in [("docker", "--format v2s2"), ("zstd", "--dest-compress-format zstd")] {
        let name = format!("{hub}/{tag}:1");
        caulk
            .shell(&format!(
                "skopeo copy --dest-tls-verify=false {flags} oci-archive:shop.tar docker://{name}"
            ))
            .succeeds();
        let digest = site.line(&format!("pull {name}"));
        assert_eq!(digest, caulk.digest_in_registry(&name));
        site.run(&format!("run {name}")).succeeds().says("one");
        assert_eq!(site.line(&format!("push {name} {hub}/again:{tag}")), digest);
    }
    site.run(&format!("push --format oci {hub}/docker:1")).fails().says("cannot convert");
    site.run(&format!("push --sign-by me {hub}/docker:1"))
        .fails()
        .says("--sign-by is not supported");
}

#[test]
fn docker_takes_what_caulk_pushed_and_pushes_it_back() {
    let caulk = Caulk::new();
    let (debian, own) = (caulk.debian_registry(), Registry::caulk(&caulk, ""));
    caulk.image("shop:1", "", "through docker");
    caulk.run(&format!("push shop:1 {debian}/shop:1")).succeeds();
    for hub in [&debian, &own] {
        caulk.shell(&format!(
            "trap 'docker rmi {hub}/shop:1 {hub}/back:1' EXIT
             docker pull {hub}/shop:1; docker tag {hub}/shop:1 {hub}/back:1; docker push {hub}/back:1"
        )).succeeds();
        let site = Caulk::new();
        site.run(&format!("pull {hub}/back:1")).succeeds();
        site.run(&format!("run {hub}/back:1")).succeeds().says("through docker");
    }
}

#[test]
fn only_the_platforms_asked_for_are_pulled() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let (hub, foreign) = (caulk.debian_registry(), foreign_platform());
    let name = format!("{hub}/shop:1");
    let digest = caulk.image(&name, BOTH_PLATFORMS, "one");
    caulk.run(&format!("push {name}")).succeeds();

    assert_eq!(site.line(&format!("pull {name}")), digest);
    site.run("images").never_says(foreign);
    site.run(&format!("push {name} {hub}/part:1"))
        .succeeds()
        .says("has a new digest")
        .never_says(&digest);
    assert_eq!(
        caulk.manifest_in_registry(&format!("{hub}/part:1"))["manifests"].as_array().unwrap().len(),
        1
    );

    site.run(&format!("pull --arch s390x {name}"))
        .fails()
        .says("linux/amd64, linux/arm64, not for linux/s390x");
    site.run(&format!("pull --all-platforms {name}")).succeeds();
    site.run("images").prints(foreign);
    assert_eq!(site.line(&format!("push {name} {hub}/whole:1")), digest);
}

#[test]
fn policies_and_all_tags_decide_what_is_asked_for() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let hub = caulk.debian_registry();
    for tag in ["1", "2"] {
        caulk.image("shop:1", "", tag);
        caulk.run(&format!("push shop:1 {hub}/shop:{tag}")).succeeds();
    }
    site.run(&format!("pull --policy never {hub}/shop:1")).fails().says("not in the store");
    site.run(&format!("pull {hub}/shop:3")).fails().says("404").says("check the image's name");
    site.run(&format!("pull -a {hub}/shop")).succeeds();
    let name = format!("{hub}/shop:1");
    assert_eq!(site.names(), format!("{name}\n{hub}/shop:2"));
    drop(hub);
    site.run(&format!("pull --policy missing {name}")).succeeds();
    site.run(&format!("pull {name}")).fails().says("cannot reach");
}

#[test]
fn a_name_without_a_registry_goes_only_where_the_user_says() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let hub = caulk.debian_registry();
    let digest = caulk.image("shop:1", "", "one");
    caulk.run("push shop:1").fails().says("CAULK_DEFAULT_REGISTRY");
    site.run("pull shop:1").fails().says("CAULK_DEFAULT_REGISTRY");

    let default = [("CAULK_DEFAULT_REGISTRY", &*format!("{hub}/mirror"))];
    caulk.run_in(&default, "push shop:1").succeeds();
    assert_eq!(caulk.digest_in_registry(&format!("{hub}/mirror/library/shop:1")), digest);
    site.run_in(&default, "pull shop:1").succeeds();
    assert_eq!(site.names(), "shop:1");
}

#[test]
fn tls_is_verified_unless_the_user_says_otherwise() {
    let caulk = Caulk::new();
    let hub = guarded_registry(&caulk);
    caulk.image(&format!("{hub}/shop:1"), "", "one");
    let push = format!("push --creds ops:{PASSWORD} {hub}/shop:1");
    caulk.run(&push).fails().says("certificate is not trusted").says("--cert-dir");
    caulk.run(&format!("{push} --tls-verify=false")).succeeds();
    caulk.run(&format!("{push} --cert-dir certs")).succeeds();
    let other_name = format!("pull --cert-dir certs localhost:{}/shop:1", hub.port);
    caulk.run(&other_name).fails().says("hostname mismatch");
    caulk
        .shell(&format!(
            "mkdir -p .config/containers/certs.d; cp -r certs .config/containers/certs.d/{hub}"
        ))
        .succeeds();
    caulk.run(&push).succeeds();
}

#[test]
fn a_client_certificate_is_shown_to_a_registry_that_wants_one() {
    let caulk = Caulk::new();
    caulk.make_certificates_and_users();
    let file = |name: &str| caulk.home().join(name);
    let hub = Registry::debian_with(&file("registry"), |config| {
        config["http"]["tls"] = serde_json::json!({"certificate": file("hub.crt"), "key": file("hub.key"), "clientcas": [file("certs/ca.crt")]});
    });
    caulk.image("shop:1", "", "one");
    let push = format!("push --retry 0 --cert-dir certs shop:1 {hub}/shop:1");
    caulk.run(&push).fails();
    caulk.shell("cp hub.crt certs/me.cert; openssl ec -in hub.key -out certs/me.key").succeeds();
    caulk.run(&push).succeeds();
}

#[test]
fn a_proxy_carries_requests_for_other_hosts_and_plain_http_needs_leave() {
    let caulk = Caulk::new();
    let hub = caulk.debian_registry();
    let proxy = WebServer::proxy_to(hub.port);
    let digest = caulk.image("hub.test/shop:1", "", "one");
    let address = format!("http://me:s%40cret@{proxy}");
    let env = [("HTTPS_PROXY", &*address), ("http_proxy", &*address), ("CAULK_OFFLINE", "0")];

    caulk.run_in(&env[..2], "push hub.test/shop:1").fails().says("caulk is offline");
    assert!(proxy.requests().is_empty());
    caulk
        .run_in(&env, "push hub.test/shop:1")
        .fails()
        .says("does not speak TLS")
        .never_says("cret");
    caulk.run_in(&env, "push --tls-verify=false hub.test/shop:1").succeeds();
    assert_eq!(caulk.digest_in_registry(&format!("{hub}/shop:1")), digest);
    let first = &proxy.requests()[0];
    assert_eq!((&*first.method, &*first.target), ("CONNECT", "hub.test:443"));
    assert_eq!(first.header("proxy-authorization"), Some("Basic bWU6c0BjcmV0"));
}
