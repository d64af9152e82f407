//! The images under a rootfs' `via`, in bundles and in updates.

use caulk_e2e::Outcome;
use serde_json::{Value, json};

use crate::desk::Desk;

/// It has `kubernetes:32` to `kubernetes:34`, which only state their versions.
fn desk() -> Desk {
    let desk = Desk::new();
    for minor in 32..=34 {
        let labels = format!("sealos.io.type=rootfs version=v1.{minor}.0");
        let kubefile = format!("FROM scratch\nLABEL {labels}\nCOPY minor minor");
        desk.build(&format!("kubernetes:{minor}"), &kubefile, &[("minor", &minor.to_string())]);
    }
    desk
}

fn create(desk: &Desk, via: &str, flags: &str) -> Outcome {
    let hosts = "[{ips: [192.0.2.1], roles: [master]}]";
    desk.clusterfile(&format!(
        "{{hosts: {hosts}, image: [{{name: kubernetes:34, via: [{via}]}}]}}"
    ));
    desk.create(&format!("-o site.tar {flags}"))
}

fn images(desk: &Desk) -> Vec<Value> {
    desk.listed("site.tar", "image").iter().map(|image| image["name"].clone()).collect()
}

/// Stands in for the inventory of a site whose nodes run these versions, and whose store is empty.
fn write_inventory(desk: &Desk, versions: &[&str]) {
    let mut inventory = desk.run("inventory").succeeds().json();
    inventory["blobs"] = json!([]);
    let kubernetes = json!({"versions": versions, "rootfsFromClusterfile": true});
    inventory["clusters"] =
        json!({"default": {"platforms": [], "images": {}, "kubernetes": kubernetes}});
    desk.write("site.json", inventory.to_string());
}

#[test]
fn a_bundle_carries_each_image_under_via() {
    let desk = desk();
    create(&desk, "kubernetes:32, kubernetes:33", "").succeeds().never_says("skip a minor");
    assert_eq!(images(&desk), ["kubernetes:32", "kubernetes:33", "kubernetes:34"]);
    create(&desk, "kubernetes:32", "").succeeds().says("no rootfs of 1.33");
    create(&desk, "kubernetes:31", "").fails().says("kubernetes:31");
    create(&desk, "shop:1", "").fails().says("shop:1 is no rootfs");
}

#[test]
fn an_update_names_each_version_that_the_site_would_miss() {
    let desk = desk();
    write_inventory(&desk, &["v1.30.3"]);
    create(&desk, "", "--since site.json").fails().says("no rootfs of 1.31, 1.32, 1.33");
    create(&desk, "kubernetes:32", "--since site.json").fails().says("no rootfs of 1.31, 1.33");
    assert!(!desk.home().join("site.tar").exists());
}

#[test]
fn an_update_leaves_out_the_versions_that_the_site_has_passed() {
    let desk = desk();
    for (versions, expected) in [
        (&["v1.31.4", "v1.32.0"][..], &["kubernetes:32", "kubernetes:33", "kubernetes:34"][..]),
        (&["v1.32.0"], &["kubernetes:33", "kubernetes:34"]),
        (&["v1.34.0"], &["kubernetes:34"]),
    ] {
        write_inventory(&desk, versions);
        create(&desk, "kubernetes:33, kubernetes:32", "--since site.json").succeeds();
        assert_eq!(images(&desk), expected, "for {versions:?}");
    }
}

#[test]
fn only_a_rootfs_has_a_via_and_only_a_rootfs_stands_in_one() {
    let desk = desk();
    for (entry, words) in [
        ("{name: shop:1, via: [kubernetes:33]}", "shop:1 is no rootfs"),
        ("{name: kubernetes:34, via: [shop:1]}", "shop:1 is under `via`, and is no rootfs"),
    ] {
        desk.clusterfile(&format!("{{image: [{entry}]}}"));
        desk.run("plan --offline").fails().says(words).says("Clusterfile:4");
    }
}
