//! The way back out: a site's inventory, and updates that hold only what it lacks.

use std::fs;

use caulk_e2e::{Caulk, Hosts, Outcome, PASSWORD, repo_file, user};
use caulk_image::{Digest, Platform};
use serde_json::{Value, json};

use crate::desk::Desk;

fn foreign_architecture() -> &'static str {
    if cfg!(target_arch = "aarch64") { "amd64" } else { "arm64" }
}

/// Builds `shop:VERSION`, whose first layer is the same in every version.
fn build_shop(desk: &Desk, version: u32) {
    let kubefile = "FROM scratch\nCOPY large large\nCOPY v v\nCMD [\"cat v\"]";
    let files = [("large", &*"large ".repeat(200_000)), ("v", &format!("version {version}\n"))];
    desk.build(&format!("shop:{version}"), kubefile, &files);
}

#[test]
fn install_inventory_a_split_update_of_under_one_percent_and_install() {
    let hosts = Hosts::start(2);
    let [operator, master] = &hosts[..] else { unreachable!() };
    let desk = Desk::new();
    let release = |version: u32, flags: &str| {
        build_shop(&desk, version);
        let hosts = format!("hosts: [{{ips: ['{master}'], roles: [master]}}]");
        desk.clusterfile(&format!("{{{hosts}, image: [shop:{version}], env: [REGION=far-north]}}"));
        desk.run(&format!("bundle create --sign release.key {flags}")).succeeds()
    };
    let signer = desk.run("bundle keygen release").succeeds().stdout.trim().to_owned();
    let login = format!("-u {} -p '{PASSWORD}'", user::PASSWORD_SUDOER);
    let apply = |file: &str| {
        operator.try_sh(&format!("caulk apply --bundle {file} {login} --key {signer}"))
    };

    release(1, "-o site.tar");
    let first = desk.read("site.tar");
    operator.write("/media/site.tar", &first);
    operator
        .sh("tar -xf /media/site.tar --strip-components=2 -C /usr/local/bin --wildcards 'bin/*'");
    apply("/media/site.tar").succeeds().says("version 1");

    operator.sh("caulk inventory -o /media/site.json");
    let inventory = operator.read("/media/site.json");
    for private in [PASSWORD, user::PASSWORD_SUDOER, &master.address(), "far-north"] {
        assert!(!inventory.contains(private), "{private} in {inventory}");
    }
    desk.write("site.json", inventory);
    release(2, "--since site.json --split 8KiB -o update.tar").prints("MB left out");
    let names = (1..).map(|number| format!("update.tar.{number:03}"));
    let parts: Vec<String> = names.take_while(|name| desk.home().join(name).exists()).collect();
    let size: usize = parts.iter().map(|name| desk.read(name).len()).sum();
    assert!(parts.len() > 1 && size * 100 < first.len(), "{size} of {} bytes", first.len());
    let [binary] = &desk.listed("update.tar.001", "binary")[..] else { panic!("not one binary") };
    assert_eq!(binary["leftOut"], binary["size"]);

    parts.iter().for_each(|name| operator.write(&format!("/media/{name}"), desk.read(name)));
    apply("/media/update.tar.001").succeeds().says("version 2");

    let table = desk.shell("cat update.tar.0* | tar -xO bundle.json").succeeds().stdout;
    let digest = Digest::of(table.as_bytes());
    let runs = operator.try_sh("caulk history -o json").succeeds().json();
    assert_eq!(
        runs[1]["bundle"],
        json!({"digest": digest, "signer": signer, "signerTrusted": true})
    );
    assert_ne!(runs[0]["bundle"]["digest"], runs[1]["bundle"]["digest"]);
    operator.try_sh("caulk history").succeeds().prints(&digest.short()).prints(&signer);
}

#[test]
fn history_tells_a_signer_that_was_checked_from_one_that_was_not() {
    let desk = Desk::new();
    desk.run("bundle keygen release").succeeds();
    desk.create("-o plain.tar").succeeds();
    desk.image("shop:1", "", "shop two");
    desk.create("-o signed.tar --sign release.key").succeeds();
    desk.run("apply --bundle plain.tar").succeeds();
    desk.run("apply --bundle signed.tar").succeeds();
    desk.run("run shop:1").succeeds();
    desk.run("history 1").succeeds().prints("Signer: not signed");
    desk.run("history 2").succeeds().prints("(not checked)");
    assert_eq!(desk.run("history 3 -o json").succeeds().json().get("bundle"), None);
}

#[test]
fn what_a_site_has_lost_is_refused_by_name_and_the_next_update_brings_it() {
    let (desk, site) = (Desk::new(), Caulk::new());
    let other = foreign_architecture();
    let update = |flags: &str| {
        desk.create(&format!("-o site.tar --binary linux/{other}={other} {flags}")).succeeds();
        desk.carry("site.tar", &site);
        site.run("apply --bundle site.tar")
    };
    let take_stock = || {
        let inventory = site.run("inventory").succeeds();
        desk.write("site.json", &inventory.stdout);
        inventory
    };
    build_shop(&desk, 1);
    update("").succeeds();
    take_stock();

    build_shop(&desk, 2);
    desk.clusterfile("{image: [shop:2]}");
    let blobs = fs::read_dir(site.state().join("images/blobs/sha256")).unwrap().flatten();
    let layer = blobs.max_by_key(|blob| blob.metadata().unwrap().len()).unwrap();
    let named = format!("sha256:{} of shop:2", layer.file_name().display());
    let mut bytes = fs::read(layer.path()).unwrap();
    bytes[5000] ^= 1;
    fs::remove_file(layer.path()).unwrap();
    update("--since site.json").fails().says(&named);
    fs::write(layer.path(), bytes).unwrap();
    update("--since site.json").fails().says(&named);
    assert_eq!(site.run("images -q").stdout, "shop:1\n");

    let kept = site.state().join(format!("images/binaries/caulk-linux-{other}"));
    let binary = fs::read(&kept).unwrap();
    take_stock().says("damaged or missing").prints(Digest::of(&binary).hex());
    fs::remove_file(&kept).unwrap();
    update("--since site.json").fails().says(&format!("the caulk for linux/{other}"));
    take_stock();
    update("--since site.json").succeeds().says("version 2");
    assert_eq!(fs::read(kept).unwrap(), binary);
}

/// The site is the one whose record the first release wrote, with Kubernetes 1.34.3 on amd64.
#[test]
fn an_update_that_the_site_could_not_apply_is_not_made() {
    let desk = Desk::new();
    let stored = repo_file("e2e/tests/cluster/first-release/operator.tar.gz");
    desk.shell(&format!("mkdir north; tar -xzf '{}' --no-same-owner -C north", stored.display()))
        .succeeds();
    let mut inventory = desk.command("inventory -o site.json");
    Outcome::of(inventory.env("CAULK_HOME", desk.home().join("north/caulk"))).succeeds();

    let create = |images: &str, flags: &str| {
        let cluster = json!({"apiVersion": "caulk/v1", "kind": "Cluster", "metadata": {"name": "north"}, "spec": {"image": [images]}});
        desk.write("Clusterfile", cluster.to_string());
        let binaries = "--binary linux/amd64=amd64 --binary linux/arm64=arm64";
        desk.run(&format!("bundle create -o update.tar --since site.json {binaries} {flags}"))
    };
    let rootfs = |label: &str, documents: &str| {
        let kubefile = format!("FROM scratch\nLABEL sealos.io.type=rootfs {label}\nCOPY etc etc");
        desk.build("kubernetes:next", &kubefile, &[("etc/kubeadm.yml", documents)]);
        "kubernetes:next"
    };
    create(rootfs("version=v1.36.0", ""), "").fails().says("would skip a minor version");
    create(rootfs("version=v1.34.2", ""), "").fails().says("cannot be downgraded to v1.34.2");
    create(rootfs("", "kubernetesVersion: v1.33.0\n"), "").fails().says("cannot be downgraded");
    create("shop:1", "").fails().says("the Clusterfile has no rootfs");
    let next = rootfs("version=v1.35.1", "");
    create(next, "--platform linux/arm64").fails().says("the site has hosts of linux/amd64");
    assert!(!desk.home().join("update.tar").exists());
    create(next, "").succeeds().says("on linux/amd64");

    desk.clusterfile("{image: [shop:1]}");
    desk.create("-o update.tar --since site.json")
        .succeeds()
        .says("no cluster default")
        .says("north");
}

#[test]
fn an_inventory_is_read_however_it_was_saved_and_nothing_else_is_taken_for_one() {
    let desk = Desk::new();
    desk.run("apply").succeeds();
    let clean = desk.run("inventory -o -").succeeds().stdout;
    let create = |inventory: &[u8]| {
        desk.write("site.json", inventory);
        desk.create("-o update.tar --since site.json")
    };
    create(clean.as_bytes()).succeeds();
    let expected = desk.read("update.tar");
    let windows = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.as_bytes(), &utf16] {
        create(saved).succeeds();
        assert!(desk.read("update.tar") == expected);
    }

    let edited = |field: &str, value: Value| {
        let mut inventory: Value = serde_json::from_str(&clean).unwrap();
        inventory[field] = value;
        create(inventory.to_string().as_bytes())
    };
    edited("version", json!(2)).fails().says("has version 2");
    edited("blobs", json!(["sha256:12"])).fails().says("is not a digest");
    edited("madeBy", json!("999.0.0")).succeeds().says("the site has caulk 999.0.0");
    let elsewhere = format!("linux/{}", foreign_architecture());
    desk.write("site.json", clean.replace(&Platform::native().to_string(), &elsewhere));
    desk.create("-o update.tar --since site.json").fails().says(&format!("for {elsewhere}"));
    for other in [&clean.as_bytes()[..clean.len() / 2], b"", b"{}", b"kind: Cluster"] {
        create(other).fails().says("site.json").says("no inventory");
    }
}
