//! What a cluster's nodes run: the registry's folder, its server, the balancer, and `node publish`.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use caulk_e2e::{Caulk, Daemon, Outcome, Registry, caulk_binary};
use caulk_host::{Host, Synced, Transfer};
use caulk_image::Platform;
use caulk_oci::Store;
use caulk_registry::layout::Stock;
use serde_json::json;

use crate::operator::{BOTH_PLATFORMS, Operator, PASSWORD, guarded_registry};

/// Builds `app:1` with these container images attached.
pub(crate) fn attach(caulk: &Caulk, names: &[&str]) {
    let files = [("Kubefile", "FROM scratch\nCMD true"), ("images/shim/list", &names.join("\n"))];
    caulk.build_app("", &files).succeeds();
}

/// Adds the container images of `app:1` to `node/pristine`, as the executor does on a node.
fn try_stock(caulk: &Caulk, keeps_origin: bool) -> Result<Synced, caulk_base::Diagnostic> {
    let store = Store::open(&caulk.state().join("images"))?;
    let digest = store.resolve(&"app:1".parse()?)?.expect("app:1 is built");
    let tree = Arc::new(store.tree(&store.image(&digest, &Platform::native())?)?);
    let stock = Stock::of(store.blobs(), &digest, tree, keeps_origin)?;
    let folder = caulk.home().join("node").display().to_string();
    let mut host = Host::local(vec![("PATH".to_owned(), "/usr/bin:/bin".to_owned())]);
    Ok(host.sync_tree(
        &folder,
        &stock.entries(),
        Transfer::Add,
        &|path| stock.open(path),
        &mut |_, _| (),
    )?)
}

#[track_caller]
pub(crate) fn stock(caulk: &Caulk, keeps_origin: bool) -> Synced {
    try_stock(caulk, keeps_origin).unwrap_or_else(|error| panic!("{error}"))
}

/// Every blob of it, by a client that checks them all.
#[track_caller]
fn copy_out(caulk: &Caulk, name: &str) {
    let copy = "skopeo copy --quiet --all --preserve-digests --src-tls-verify=false";
    caulk.shell(&format!("rm -rf out; {copy} docker://{name} oci:out:1")).succeeds();
}

#[test]
fn docker_registry_serves_a_stocked_folder_with_attached_and_sealos_images() {
    let caulk = Caulk::new();
    let sealos = caulk.image("old:1", "", "in a folder");
    let writer = Registry::debian(&caulk.home().join("src/registry"));
    caulk.run(&format!("push old:1 {writer}/team/old:1")).succeeds();
    let official = caulk.image("web:1", "", "official");
    let pinned = caulk.image("a.test/team/db:2", BOTH_PLATFORMS, "pinned");
    let list = format!("web:1\na.test/team/db@{pinned}");
    let files = [("Kubefile", "FROM scratch\nCOPY . ."), ("images/shim/list", &list)];
    caulk.build_app("", &files).succeeds();
    stock(&caulk, false);
    assert_eq!(stock(&caulk, false), Synced::default());

    let hub = Registry::debian(&caulk.home().join("node/pristine"));
    let by_digest = format!("team/db@{pinned}");
    for (name, digest) in
        [("library/web:1", official), ("team/old:1", sealos), (&by_digest, pinned)]
    {
        assert_eq!(caulk.digest_in_registry(&format!("{hub}/{name}")), digest);
        copy_out(&caulk, &format!("{hub}/{name}"));
    }
}

#[test]
fn namesakes_are_told_apart_by_their_origin_or_refused() {
    let caulk = Caulk::new();
    let names = ["a.test:5000/library/web:1", "web:1"];
    let digests = names.map(|name| caulk.image(name, "", name));
    attach(&caulk, &names);
    assert!(try_stock(&caulk, false).unwrap_err().message.contains("both be library/web:1"));
    stock(&caulk, true);
    let hub = Registry::caulk(&caulk, "--read-only node/pristine");
    let ask =
        |origin| caulk.shell(&format!("curl -sSI {hub}/v2/library/web/manifests/1?ns={origin}"));
    ask("a.test:5000").prints(&digests[0]);
    ask("docker.io").prints(&digests[1]);
    ask("b.test").prints("404");
}

#[test]
fn a_running_server_sees_its_folder_appear_and_its_tags_change() {
    let caulk = Caulk::new();
    let mut command =
        caulk.command("registry serve --read-only --address :: --port 0 node/pristine");
    let server = Daemon::start(command.env_remove("HOME").env_remove("CAULK_HOME"), "http://");
    let hub = format!("127.0.0.1:{}", server.log().trim().rsplit(':').next().unwrap());
    caulk.shell(&format!("curl -sS {hub}/v2/library/web/manifests/1")).prints("MANIFEST_UNKNOWN");
    let mut digests = Vec::new();
    for (name, content) in [("web:1", "first"), ("web:1", "second"), ("web:2", "third")] {
        digests.push(caulk.image(name, "", content));
        attach(&caulk, &[name]);
        stock(&caulk, true);
        assert_eq!(Some(&caulk.digest_in_registry(&format!("{hub}/{name}"))), digests.last());
    }
    copy_out(&caulk, &format!("{hub}/web@{}", digests[0]));
}

#[test]
fn a_crowd_pulls_through_the_balancer_behind_tls_and_a_password() {
    const NODES: usize = 600;
    let caulk = Caulk::new();
    caulk.make_certificates_and_users();
    let digest = caulk.image("web:1", "", "wanted by all");
    attach(&caulk, &["web:1"]);
    stock(&caulk, true);
    let flags = "--tls-cert hub.crt --tls-key hub.key --htpasswd users";
    let hub = Registry::caulk(&caulk, &format!("--read-only --quiet {flags} node/pristine"));
    let listen: SocketAddr = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let listener = json!({"listen": listen, "backends": [hub.to_string()], "check": "tcp"});
    caulk.write("balancer.json", json!({"version": 1, "listeners": [listener]}).to_string());
    let _balancer = Daemon::start(&mut caulk.command("node balance balancer.json"), "listening");

    // One curl makes no more than 300 connections.
    let curl = format!(
        "curl -sSf --parallel --parallel-immediate --parallel-max 300 --cacert certs/ca.crt \
         -u 'ops:{PASSWORD}' 'https://{listen}/v2/library/web/manifests/1?node=[1-{}]'",
        NODES / 2
    );
    let count = format!("sha256sum got-* | grep -c {}", digest.trim_start_matches("sha256:"));
    let pulled =
        caulk.shell(&format!("{curl} -o 'got-a#1' & {curl} -o 'got-b#1'; wait $!; {count}"));
    assert_eq!(pulled.succeeds().stdout.trim(), NODES.to_string());
}

#[test]
fn connections_to_a_machine_without_power_end_and_new_ones_go_elsewhere() {
    let caulk = Caulk::new();
    caulk.write("power_cut.sh", include_str!("power_cut.sh"));
    let alone = "PATH=$PATH:/usr/sbin unshare --map-root-user --net";
    let cut = caulk.shell(&format!("{alone} bash power_cut.sh {}", caulk_binary().display()));
    println!("{}", cut.succeeds().prints("the busy connection ended").stdout);
}

#[test]
fn a_folder_is_published_whole_and_only_once() {
    let caulk = Caulk::new();
    let hub = guarded_registry(&caulk);
    let tagged = caulk.image("web:1", "", "tagged");
    let pinned = caulk.image("a.test/db:2", BOTH_PLATFORMS, "pinned");
    attach(&caulk, &["web:1", &format!("a.test/db@{pinned}")]);
    stock(&caulk, false);
    let publish = |password: &str, flags: &str| {
        let mut command =
            caulk.command(&format!("node publish node/pristine --to {hub}/site/a {flags}"));
        command.env_remove("HOME").env_remove("CAULK_HOME");
        Outcome::of(
            command.env("CAULK_REGISTRY_USERNAME", "ops").env("CAULK_REGISTRY_PASSWORD", password),
        )
    };
    publish(PASSWORD, "").fails().says("certificate");
    publish("wrong", "--insecure").fails().says(&format!("cannot push {hub}/site/a/db"));
    publish("", "--insecure").fails().says("only one of");
    publish(PASSWORD, "--insecure").succeeds().says("site/a/library/web:1").never_says(PASSWORD);

    let writes = || hub.daemon.log().matches("\"PUT /v2/").count();
    let reader = Registry::debian(&caulk.home().join("registry"));
    assert_eq!(caulk.digest_in_registry(&format!("{reader}/site/a/library/web:1")), tagged);
    copy_out(&caulk, &format!("{reader}/site/a/library/web:1"));
    copy_out(&caulk, &format!("{reader}/site/a/db@{pinned}"));
    let before = writes();
    publish(PASSWORD, "--insecure").succeeds();
    assert!(before > 0 && writes() == before, "{}", hub.daemon.log());
}

#[test]
fn an_index_that_lacks_a_platform_keeps_its_tag_and_a_lost_digest_is_told() {
    let (caulk, maker) = (Caulk::new(), Caulk::new());
    let (source, hub) = (maker.debian_registry(), caulk.debian_registry());
    let [tagged, pinned] = ["web:1", "db:1"].map(|name| {
        maker.image(name, BOTH_PLATFORMS, name);
        let digest = maker.line(&format!("push {name} {source}/{name}"));
        caulk.run(&format!("pull {source}/{name}")).succeeds();
        digest
    });
    attach(&caulk, &[&format!("{source}/web:1@{tagged}"), &format!("{source}/db@{pinned}")]);
    stock(&caulk, false);
    let published = caulk.run(&format!("node publish node/pristine --to {hub} --insecure"));
    published.succeeds().says(&format!("db@{pinned} lacks")).says(&format!("web@{tagged} lacks"));
    copy_out(&caulk, &format!("{hub}/web:1"));
    let index = caulk.manifest_in_registry(&format!("{hub}/web:1"));
    assert_eq!(index["manifests"].as_array().map(Vec::len), Some(1));

    caulk.run(&format!("node publish src --to {hub}")).fails().says("holds no docker/registry/v2");
    caulk.run(&format!("node publish src --to {hub}/Site")).exits(2).says("lower-case");
    caulk.run(&format!("node publish src --to http://{hub}")).exits(2).says("no scheme");
}
