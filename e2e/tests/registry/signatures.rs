//! The real cosign signs container images, and verifies them wherever caulk has taken them.

use caulk_e2e::{Caulk, Outcome, Registry, WebServer, caulk_binary, reply, tool};
use caulk_image::Platform;
use serde_json::json;

use crate::nodes::{attach, stock};
use crate::operator::{BOTH_PLATFORMS, Operator};

/// The registry's address on cosign's network.
const HERE: &str = "127.0.0.1:5000";
const SIGN: &str = "--yes --tlog-upload=false --use-signing-config=false";
const AS_TAGS: &str = "--new-bundle-format=false";
const VERIFY: &str = "--insecure-ignore-tlog";

enum Server<'a> {
    /// docker-registry on the folder `registry`.
    Debian,
    /// `caulk registry serve` with these words.
    Caulk(&'a str),
}

/// Runs shell lines on a network that has this registry and no route out.
fn beside(caulk: &Caulk, server: Server<'_>, lines: &str) -> Outcome {
    let storage = json!({"filesystem": {"rootdirectory": "registry"}});
    let config = json!({"version": "0.1", "storage": storage, "http": {"addr": HERE}});
    caulk.write("registry.json", config.to_string());
    let server = match server {
        Server::Debian => "docker-registry serve registry.json".to_owned(),
        Server::Caulk(words) => format!("{} registry serve {words}", caulk_binary().display()),
    };
    let (state, cosign) = (caulk.state(), tool("cosign/bin/cosign"));
    let script = format!(
        "export CAULK_HOME={} COSIGN_PASSWORD=
         cosign() {{ {} \"$@\"; }}
         ip link set lo up
         {server} >server.log 2>&1 &
         trap \"kill $!\" EXIT
         for _ in $(seq 600); do curl -s {HERE}/v2/ >/dev/null && break; sleep 0.1; done
         {lines}",
        state.display(),
        cosign.display()
    );
    caulk.write("alone.sh", script);
    caulk.shell("PATH=$PATH:/usr/sbin unshare --map-root-user --net bash -e alone.sh")
}

/// Fills the folder `registry` with two images for two platforms, signed by `maker.key`. `web:1` has
/// a signature and an attestation under tags, and `tool:1` has a signature as a referrer.
fn signed_images(maker: &Caulk) -> [String; 2] {
    let hub = maker.debian_registry();
    let [web, tool] = ["web:1", "tool:1"].map(|name| {
        maker.image(name, BOTH_PLATFORMS, name);
        maker.line(&format!("push {name} {hub}/{name}"))
    });
    let lines = format!(
        "cosign generate-key-pair --output-key-prefix maker
         echo '{{\"reviewed\": true}}' >claim.json
         cosign sign --key maker.key {SIGN} {AS_TAGS} {HERE}/web@{web}
         cosign attest --key maker.key {SIGN} {AS_TAGS} --predicate claim.json {HERE}/web@{web}
         cosign sign --key maker.key {SIGN} {HERE}/tool@{tool}"
    );
    beside(maker, Server::Debian, &lines).succeeds();
    [web, tool]
}

#[test]
fn cosign_verifies_carried_images_from_every_registry_on_site() {
    let (maker, packer, site) = (Caulk::new(), Caulk::new(), Caulk::new());
    let [web, tool] = signed_images(&maker);
    let hub = maker.debian_registry();
    maker.run("rmi web:1 tool:1").succeeds();
    // One is in the store before the build, and the build pulls the other.
    maker.run(&format!("pull --all-platforms {hub}/tool:1")).succeeds();
    attach(&maker, &[&format!("{hub}/web:1"), &format!("{hub}/tool:1")]);
    let carried = maker.run("inspect app:1 -o json").succeeds().json()["containerImages"].take();
    assert_eq!(carried.as_array().map(Vec::len), Some(2), "{carried}");

    maker.run(&format!("push app:1 {hub}/app:1")).succeeds();
    packer.run(&format!("pull {hub}/app:1")).succeeds();
    packer.run(&format!("tag {hub}/app:1 app:1")).succeeds();
    drop(hub);
    let native = Platform::native();
    packer.run(&format!("save --platform {native} -o app.tar app:1")).succeeds();
    packer.run("load -i app.tar").succeeds();
    packer.bundle_app_for(&site);
    site.write("maker.pub", maker.shell("cat maker.pub").stdout);

    let verify = |server, prefix: &str| {
        let lines = format!(
            "cosign verify --key maker.pub {VERIFY} {AS_TAGS} {HERE}/{prefix}web:1
             cosign verify-attestation --key maker.pub {VERIFY} {AS_TAGS} {HERE}/{prefix}web:1
             cosign verify --key maker.pub {VERIFY} {HERE}/{prefix}tool:1"
        );
        beside(&site, server, &lines).succeeds().prints(&web).prints(&tool).prints("in-toto");
    };
    verify(Server::Caulk(""), "");
    stock(&site, true);
    verify(Server::Caulk("--read-only node/pristine"), "");

    // The site has signed both images in its own registry, and those signatures must stay.
    let own = site.debian_registry();
    for container in carried.as_array().into_iter().flatten() {
        let name = container["name"].as_str().unwrap();
        let (_, short) = name.split_once('/').unwrap();
        site.run(&format!("push --remove-signatures {name} {own}/site/{short}")).succeeds();
    }
    let lines = format!(
        "cosign generate-key-pair --output-key-prefix site
         cosign sign --key site.key {SIGN} {AS_TAGS} {HERE}/site/web@{web}
         cosign sign --key site.key {SIGN} {HERE}/site/tool@{tool}
         cosign verify --key maker.pub {VERIFY} {AS_TAGS} {HERE}/site/web:1 || echo unsigned"
    );
    beside(&site, Server::Debian, &lines).succeeds().prints("unsigned");
    site.shell("rm -r node").succeeds();
    stock(&site, false);
    let publish = format!("node publish node/pristine --to {own}/site");
    site.run(&publish).succeeds();
    let writes = || own.daemon.log().matches("\"PUT /v2/").count();
    let before = writes();
    site.run(&publish).succeeds();
    assert_eq!(writes(), before);
    verify(Server::Debian, "site/");
    let lines = format!(
        "cosign verify --key site.pub {VERIFY} {AS_TAGS} {HERE}/site/web:1
         cosign verify --key site.pub {VERIFY} {HERE}/site/tool:1"
    );
    beside(&site, Server::Debian, &lines).succeeds();
}

/// docker-registry has no referrers API. The relay stands in for a registry that has one, and so no
/// tag for them.
#[test]
fn referrers_are_taken_from_the_api_and_get_no_tag_where_there_is_one() {
    let (maker, caulk) = (Caulk::new(), Caulk::new());
    let Registry { daemon: _daemon, port } = maker.debian_registry();
    maker.image("web:1", BOTH_PLATFORMS, "one");
    maker.image("note:1", "", "about it");
    let web = maker.line(&format!("push web:1 127.0.0.1:{port}/web:1"));
    let note = maker.line(&format!("push note:1 127.0.0.1:{port}/web:note"));
    let raw = format!("skopeo inspect --raw --tls-verify=false docker://127.0.0.1:{port}/web:note");
    let referrer = json!({
        "mediaType": caulk_oci::media_type::MANIFEST, "digest": note,
        "size": maker.shell(&raw).stdout.len(), "artifactType": "application/example",
    });
    let listed = format!("/v2/web/referrers/{web}");
    let relay = WebServer::start(move |request| {
        let page = |all| json!({"schemaVersion": 2, "manifests": all}).to_string();
        match request.target.strip_prefix(&listed) {
            Some("") => reply(200, &[&format!("Link: <{listed}?2>; rel=next")], page(json!([]))),
            Some(_) => reply(200, &[], page(json!([referrer]))),
            None if request.target.contains("/referrers/") => reply(200, &[], page(json!([]))),
            None => request.forward(port),
        }
    });
    attach(&caulk, &[&format!("{relay}/web:1")]);
    let served = Registry::caulk(&caulk, "");
    assert_eq!(caulk.digest_in_registry(&format!("{served}/web:1")), web);
    let index = caulk.manifest_in_registry(&format!("{served}/web:{}", web.replace(':', "-")));
    assert_eq!(index["manifests"][0]["artifactType"], "application/example");

    caulk.run(&format!("push {relay}/web:1 {relay}/copy:1")).succeeds();
    assert_eq!(caulk.digest_in_registry(&format!("127.0.0.1:{port}/copy@{note}")), note);
    caulk.shell(&format!("curl -sS {relay}/v2/copy/tags/list")).prints(r#"["1"]"#);

    caulk.build_app("--remove-signatures", &[]).succeeds().never_says("with signatures");
    assert!(caulk.manifest_in_registry(&format!("{served}/web:1"))["layers"].is_array());
}
