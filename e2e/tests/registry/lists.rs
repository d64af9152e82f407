//! `caulk manifest`.

use caulk_e2e::{Caulk, Registry};
use serde_json::Value;

use crate::operator::{BOTH_PLATFORMS, Operator};

/// The architectures of an index, without what is attached to it.
fn architectures(index: &Value) -> Vec<&str> {
    let entries = index["manifests"].as_array().expect("an index").iter();
    let all = entries.map(|entry| entry["platform"]["architecture"].as_str().expect("a platform"));
    all.filter(|architecture| *architecture != "unknown").collect()
}

#[test]
fn pushed_platforms_become_one_image_with_their_container_images() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let hub = caulk.debian_registry();
    caulk.image(&format!("{hub}/web:1"), BOTH_PLATFORMS, "a container");
    let name = format!("{hub}/shop:1");
    site.run(&format!("manifest create {name}")).succeeds();
    for arch in ["arm64", "amd64"] {
        let kubefile = format!("FROM scratch\nCMD [\"echo built-for-{arch}\"]");
        let files = [("Kubefile", &*kubefile), ("images/shim/list", &format!("{hub}/web:1"))];
        caulk.build_app(&format!("--platform linux/{arch}"), &files).succeeds();
        caulk.run(&format!("push app:1 {name}-{arch}")).succeeds();
        site.run(&format!("manifest add {name} docker://{name}-{arch}")).succeeds();
    }
    site.run(&format!("manifest push --all {name} docker://{name}")).succeeds();
    assert_eq!(architectures(&site.manifest_in_registry(&name)), ["amd64", "arm64"]);

    let user = Caulk::new();
    let native = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    user.run(&format!("run {name} --yes --direct-pulls"))
        .succeeds()
        .says(&format!("built-for-{native}"));
    let served = Registry::caulk(&user, "");
    let web = user.manifest_in_registry(&format!("{served}/web:1"));
    assert_eq!(architectures(&web), ["amd64", "arm64"]);
    user.run(&format!("manifest add {name} {name}-amd64")).fails().says("--all-platforms");
}

#[test]
fn a_list_is_edited_whole_or_not_at_all() {
    let caulk = Caulk::new();
    let amd = caulk.image("shop:amd", "--platform linux/amd64", "amd");
    caulk.image("shop:arm", "--platform linux/arm64", "arm");
    let inspect = || caulk.run("manifest inspect shop:1").succeeds().json();
    caulk.run("manifest add shop:1 shop:amd").fails().says("manifest create");
    caulk.run("manifest create shop:1 shop:amd shop:slip").fails().says("shop:slip");
    caulk.run("manifest exists shop:1").exits(1);
    caulk.run("manifest create shop:amd").fails().says("already has");
    caulk.run("manifest rm shop:amd").fails().says("not a list");

    caulk.run("alpha manifest add shop:arm shop:amd -t shop:1").succeeds();
    caulk.run("manifest exists shop:1").succeeds();
    caulk.run("manifest annotate --annotation A=B --variant v9 shop:1 shop:arm").succeeds();
    let newer = caulk.image("shop:amd", "--platform linux/amd64", "newer");
    caulk.run("manifest create --amend shop:1 shop:amd").succeeds().says("replaces");
    let list = inspect();
    assert_eq!(architectures(&list), ["amd64", "arm64"]);
    assert_eq!(list["manifests"][0]["digest"], *newer);
    assert_eq!(list["manifests"][1]["annotations"]["A"], "B");
    assert_eq!(list["manifests"][1]["platform"]["variant"], "v9");

    caulk.run(&format!("manifest remove shop:1 {amd}")).fails().says("is not in shop:1");
    caulk.run(&format!("manifest remove shop:1 {newer}")).succeeds();
    assert_eq!(architectures(&inspect()), ["arm64"]);
    caulk.run("manifest delete shop:1").succeeds();
    assert_eq!(caulk.names(), "shop:amd\nshop:arm");
}
