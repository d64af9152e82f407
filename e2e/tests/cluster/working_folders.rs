//! Files that commands and people put in working folders stay until the user agrees to lose them.

use caulk_e2e::{Caulk, HostSpec, Outcome, Site, repo_file};
use serde_json::json;

const WORK: &str = "/var/lib/caulk/images/shop/work";
const EVERYWHERE: &str = "LABEL sealos.io.type=patch";

/// The new places that the run has named, in its order.
fn places(run: &Outcome) -> Vec<&str> {
    run.stderr.lines().filter_map(|line| Some(line.split_once(" is set aside as ")?.1)).collect()
}

#[test]
fn data_survives_reruns_env_changes_and_upgrades() {
    let site = Site::of(&[HostSpec::debian(), HostSpec::busybox()]);
    let command = "CMD [\"mkdir -p data; echo $V >>data/db\"]";
    site.image_with("shop:1", &format!("{EVERYWHERE}\nCOPY old old\n{command}"), &[("old", "1")]);
    site.image("shop:2", &format!("{EVERYWHERE}\n{command}"));
    site.apply("image: [shop:1]\nenv: [V=1]").succeeds();
    site.run("run shop:1").succeeds();
    site.apply("image: [shop:1]\nenv: [V=2]").succeeds();
    site.apply("image: [shop:2]\nenv: [V=3]").succeeds().never_says("set aside");
    for host in site.iter() {
        assert_eq!(host.sh(&format!("cd {WORK}; ls; cat data/db")), "data\nprobe\n1\n1\n2\n3\n");
    }
}

#[test]
fn an_apps_data_survives_a_relaunch_and_is_listed_before_it_is_deleted() {
    let site = Site::start(1);
    let app = "APP web local://up.sh\nLAUNCH [\"web\"]";
    site.image_with("shop:1", app, &[("up.sh", "echo $V >>db")]);
    let spec = "image: [shop:1]\napps: [{appName: web, delete: {cmds: ['true']}}]";
    site.apply(&format!("{spec}\nenv: [V=1]")).succeeds();
    site.apply(&format!("{spec}\nenv: [V=2]")).succeeds();
    let folder = site[0].sh(&format!("dirname $(find {WORK} -name db)"));
    let (folder, db) = (folder.trim(), format!("{}/db", folder.trim()));

    site.run("uninstall --app web").fails().says(folder).says("  db\n").never_says("up.sh");
    assert_eq!(site[0].read(&db), "1\n2\n");
    site.run("uninstall --app web --yes").succeeds();
    assert!(!site[0].exists(&db));
}

#[test]
fn what_a_delete_command_makes_was_not_listed_and_is_saved() {
    let site = Site::start(1);
    let app = "APP web local://up.sh\nLAUNCH [\"web\"]";
    site.image_with("shop:1", app, &[("up.sh", "echo order >db")]);
    let spec = "image: [shop:1]\napps: [{appName: web, delete: {cmds: ['cp db dump']}}]";
    site.apply(spec).succeeds();
    let removed = site.run("uninstall shop --yes").succeeds();
    let place = removed.stderr.lines().find_map(|line| Some(line.split_once(" is saved as ")?.1));
    let place = place.expect("the dump's place");
    assert!(place.ends_with("/dump") && !site[0].exists(WORK), "{removed}");

    site.apply("image: [shop:1]").succeeds();
    site.run("reset --yes").succeeds();
    assert_eq!(site[0].read(place), "order\n");
}

#[test]
fn a_changed_file_is_set_aside_and_stays_there() {
    for spec in [HostSpec::debian(), HostSpec::busybox()] {
        let site = Site::of(&[spec]);
        site.image_with("shop:1", "COPY shop.db shop.db\nCMD [\"true\"]", &[("shop.db", "seed\n")]);
        site.apply("image: [shop:1]").succeeds();
        site[0].sh(&format!("echo order >>{WORK}/shop.db"));
        let mended = site.run("apply").succeeds();
        assert_eq!(site[0].read(&format!("{WORK}/shop.db")), "seed\n");

        site.run("run shop:1").succeeds().never_says("set aside");
        site.apply("image: [shop:1]\nenv: [V=2]").succeeds();
        assert_eq!(site[0].read(places(&mended)[0]), "seed\norder\n");
        site.run("uninstall shop").fails().says("/images/shop/aside").says("/work/shop.db");
    }
}

#[test]
fn every_removal_lists_foreign_files_before_it_asks() {
    let site = Site::of(&[HostSpec::debian(), HostSpec::busybox()]);
    site.image("shop:1", &format!("{EVERYWHERE}\nCMD [\"mkdir data; echo order >data/db\"]"));
    site.image("other:1", "");
    site.apply("image: [shop:1, other:1]").succeeds();
    site[1].sh(&format!("cd {WORK}; mkdir cache; seq 100 | while read n; do touch cache/$n; done"));
    site.clusterfile("image: [other:1]");

    for removal in ["uninstall shop", "reset", "delete --nodes <host2>", "apply -f Clusterfile"] {
        let refused = site.run(removal).fails().says("needs a yes").says(WORK);
        refused.says("  data/db\n").says("  cache/ (100 files)\n").never_says("probe");
    }
    site.run("plan -f Clusterfile").succeeds().prints("  data/db\n");
    let plan = site.run("plan -f Clusterfile -o json").succeeds().json();
    let listed = json!({"host": site[0].address(), "folder": WORK, "paths": ["data/db"]});
    assert_eq!(plan["foreignFiles"][0], listed);
    for host in site.iter() {
        assert_eq!(host.read(&format!("{WORK}/data/db")), "order\n");
    }

    site.run("reset --yes").succeeds().says("  data/db\n");
    site.iter().for_each(|host| assert_eq!(host.sh("find /var/lib/caulk ! -type d"), ""));
}

#[test]
fn this_machine_keeps_its_data_too() {
    let caulk = Caulk::new();
    caulk.build("shop:1", "FROM scratch\nCMD [\"echo $V >>db; tr -d '\\\\n' <db\"]", &[]);
    caulk.run("run shop:1 -e V=1").succeeds();
    caulk.run("run shop:1 -e V=2").succeeds().prints("12");
    caulk.run("uninstall shop").fails().says("  db\n");
}

/// `kept-v1.tar.gz` is a master's `/var/lib/caulk` with no ledger, and with its address as `MASTER`.
#[test]
fn the_first_releases_working_folder_is_told_from_the_data_in_it() {
    let (site, image) = (Site::start(1), "/var/lib/caulk/images/base");
    let golden = std::fs::read(repo_file("e2e/tests/cluster/kept-v1.tar.gz")).unwrap();
    site[0].write("/tmp/kept.tar.gz", golden);
    site[0].sh(&site.fill(&format!(
        "tar -xzf /tmp/kept.tar.gz -C /var/lib; sed -i 's/MASTER/<host1>/' /var/lib/caulk/kept/record.json
         echo order >{image}/work/db"
    )));
    site.run("adopt --masters <host1> -i <key>").succeeds();
    site.run("uninstall base").fails().says("did not make:\n  db\nerror");

    site.run("run base:1 -e SITE=south").succeeds().never_says("set aside");
    assert_eq!(site[0].sh(&format!("cd {image}; cat work/db; stat -c %a .")), "order\n700\n");
    site.run("uninstall base").fails().says("did not make:\n  db\nerror");
}
