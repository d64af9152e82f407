//! `registry sync`, `copy` and `save`, between Debian's docker-registry and caulk's.

use caulk_e2e::{Caulk, Registry};

use crate::operator::{BOTH_PLATFORMS, Operator, foreign_platform};

fn publish(caulk: &Caulk, name: &str, flags: &str) -> String {
    caulk.image("new:1", flags, name);
    caulk.line(&format!("push new:1 {name}"))
}

#[test]
fn sync_copies_every_tag_with_its_digest_and_again_only_what_is_new() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let (source, target) = (caulk.debian_registry(), site.debian_registry());
    let images = [("team/web:1", BOTH_PLATFORMS), ("team/web:2", ""), ("tool:1", "")]
        .map(|(name, flags)| (name, publish(&caulk, &format!("{source}/{name}"), flags)));
    let sync = format!("registry sync {source} {target}/site");
    assert_eq!(site.line(&sync).lines().count(), 3);
    for (name, digest) in &images {
        assert_eq!(site.digest_in_registry(&format!("{target}/site/{name}")), *digest);
    }
    assert_eq!(site.names(), "");

    let downloads = || source.daemon.log().matches("\"GET /v2/team/web/blobs").count();
    let before = downloads();
    let moved = publish(&caulk, &format!("{source}/tool:1"), BOTH_PLATFORMS);
    site.run(&sync).succeeds();
    assert_eq!(site.digest_in_registry(&format!("{target}/site/tool:1")), moved);
    assert!(before > 0 && downloads() == before);

    let part = site.line(&format!("registry sync {source}/team {target}"));
    assert_eq!(part, format!("{target}/web:1\n{target}/web:2"));
}

#[test]
fn sync_goes_on_past_a_damaged_image_and_takes_the_platforms_that_are_there() {
    let (caulk, half, site) = (Caulk::new(), Caulk::new(), Caulk::new());
    let hub = caulk.debian_registry();
    publish(&caulk, &format!("{hub}/web:1"), BOTH_PLATFORMS);
    half.run(&format!("pull {hub}/web:1")).succeeds();
    let damaged = half.image("a-damaged:1", "", "lost");
    let manifest = half.state().join("images/blobs/sha256").join(&damaged["sha256:".len()..]);
    std::fs::write(manifest, "{}").unwrap();

    let (source, target) = (Registry::caulk(&half, ""), site.debian_registry());
    site.run(&format!("registry sync --retry 0 {source} {target}"))
        .fails()
        .says("cannot copy")
        .says("a-damaged:1")
        .says("has a new digest");
    site.run(&format!("run {target}/web:1 --yes")).succeeds().says("/web:1");
}

#[test]
fn copy_keeps_the_repository_and_narrows_only_when_told() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let (source, target) = (caulk.debian_registry(), site.debian_registry());
    let digest = publish(&caulk, &format!("{source}/library/web:1"), BOTH_PLATFORMS);
    let default = [("CAULK_DEFAULT_REGISTRY", &*source.to_string())];
    site.run_in(&default, &format!("registry copy web:1 {target}")).succeeds();
    assert_eq!(site.digest_in_registry(&format!("{target}/library/web:1")), digest);

    let copy = format!("registry copy {source}/library/web:1 {target}/arm --override-arch");
    site.run(&format!("{copy} s390x")).fails().says("not for linux/s390x");
    site.run(&format!("{copy} arm64")).succeeds().says("has a new digest");
    let index = site.manifest_in_registry(&format!("{target}/arm/library/web:1"));
    assert_eq!(index["manifests"].as_array().unwrap().len(), 1);
    assert_eq!(index["manifests"][0]["platform"]["architecture"], "arm64");
}

#[test]
fn save_writes_a_folder_that_dockers_registry_serves() {
    let (caulk, site) = (Caulk::new(), Caulk::new());
    let hub = caulk.debian_registry();
    let web = publish(&caulk, &format!("{hub}/team/web:1"), "");
    let wide = publish(&caulk, &format!("{hub}/wide:1"), BOTH_PLATFORMS);
    let tool = caulk.image("tool:1", "", "tool");
    caulk.run(&format!("save -o {}/tool.tar tool:1", site.home().display())).succeeds();

    site.run(&format!("registry save --images {hub}/wide:1,{hub}/absent:1")).fails().says("absent");
    assert!(!site.home().join("registry").exists());
    site.write("src/images/shim/list", format!("{hub}/team/web:1"));
    site.run("registry save src").succeeds().prints("team/web:1");
    site.run(&format!("registry save --all --images={hub}/wide:1")).succeeds();
    site.run("registry save --tars=oci-archive:tool.tar@team/tool:2").succeeds();
    assert_eq!(site.names(), "");
    let served = site.debian_registry();
    for (name, digest) in [("team/web:1", web), ("wide:1", wide), ("team/tool:2", tool)] {
        assert_eq!(Caulk::new().line(&format!("pull --all-platforms {served}/{name}")), digest);
    }

    let arch = foreign_platform().trim_start_matches("linux/");
    site.run(&format!("registry save --arch {arch} --images {hub}/wide:1")).succeeds();
    let inspect = format!("skopeo inspect --tls-verify=false docker://{served}/wide:1");
    assert_eq!(site.shell(&inspect).succeeds().json()["Architecture"], arch);
}
